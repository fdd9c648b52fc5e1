#include "scene.h"

#include "ask/finish.h"
#include "ask/why.h"
#include "base/path.h"
#include "host/disk.h"
#include "tiny-elf.h"

/* The value of KEY=VALUE among the words, or NULL. */
static const char *value_of(Strings words, const char *key) {
    FOR_EACH (word, words)
        if (starts_with(word, key))
            return starts_with(word, key);
    return NULL;
}

static const char *usual_soname(const char *path) {
    const char *name = path_basename(path);
    const char *version = strstr(name, ".so.");
    if (!version)
        return name;
    version += strlen(".so.");
    return arena_strndup(arena, name, (size_t)(version - name) + strspn(version, DIGITS));
}

static void add_elf(const char *path, Strings words) {
    bool is_program = strings_contain(words, "program");
    tree_bytes(path, tiny_elf(&(ElfRecipe){
                         .soname = is_program ? NULL : value_of(words, "soname=") ?: usual_soname(path),
                         .needs = value_of(words, "needs="),
                         .run_path = value_of(words, "run-path="),
                         .defines = value_of(words, "defines="),
                         .uses = value_of(words, "uses="),
                         .provides_version = value_of(words, "provides-version="),
                         .needs_version = value_of(words, "needs-version="),
                         .interpreter = is_program ? own_architecture()->interpreter : NULL,
                         .is_for_other_processor = strings_contain(words, "other-processor"),
                         .ignores_default_directories = strings_contain(words, "nodeflib"),
                         .has_executable_stack = strings_contain(words, "execstack"),
                         .has_large_static_tls = strings_contain(words, "static-tls"),
                     }));
}

static void add_entry(const char *line) {
    Strings words = text_words(arena, line, " ");
    const char *path = words.items[0];
    if (words.n == 3 && streq(words.items[1], "->"))
        tree_link(path, words.items[2]);
    else if (ends_with(path, ":"))
        tree_file(arena_strndup(arena, path, strlen(path) - 1), line + strlen(path) + (words.n > 1));
    else if (ends_with(path, "/"))
        tree_directory(path);
    else
        add_elf(path, words);
    const char *mode = value_of(words, "mode=");
    require(!mode || chmod(tree_path(path), (mode_t)strtoul(mode, NULL, 8)) == 0);
}

static void add_glibc(void) {
    static const char facts[] = "\0ld.so (GNU libc) stable release version 2.41.\0/usr/lib/";
    Span elf = tiny_elf(&(ElfRecipe){path_basename(own_architecture()->interpreter)});
    Buffer loader = {0};
    buffer_append(arena, &loader, (const char *)elf.data, elf.size);
    buffer_append(arena, &loader, facts, sizeof(facts));
    tree_bytes(own_architecture()->interpreter, (Span){(const unsigned char *)loader.items, loader.n});
    FOR_STRINGS (line,
                 STRINGS("/usr/lib/libc.so.6 defines=ioctl,dlopen", "/usr/local/lib/", "/etc/ld.so.conf.d/",
                         "/etc/ld.so.conf: include /etc/ld.so.conf.d/*.conf\n/usr/local/lib\n"))
        add_entry(line);
}

/* The real disk gives a foreign root this machine's /proc and /sys. A scene has its own. */
static int attach_whole_tree(Disk *disk) {
    HostOptions *options = arena_copy(arena, disk->options, sizeof(*options));
    options->foreign = false;
    disk->options = options;
    return real_disk_ops.attach(disk);
}

const Inquiry *scene_inquiry(const char *const *lines, Question question) {
    add_glibc();
    FOR_STRINGS (line, lines) {
        size_t length = strcspn(line, "=");
        if (path_is_absolute(line))
            add_entry(line);
        else
            VEC_PUSH(arena, question.environment,
                     (Variable){arena_strndup(arena, line, length), line + length + 1});
    }
    DiskOps *disk = arena_copy(arena, &real_disk_ops, sizeof(*disk));
    disk->attach = attach_whole_tree;
    const Identity *user = ARENA_NEW(arena, Identity, getuid() + 1);
    return inquiry_begin(
        tree_host((HostOptions){.foreign = true, .identity = user, .caller = user->user, .disk = disk}),
        question);
}

Answer scene_why(const Inquiry *inquiry) {
    Answer answer = why(inquiry);
    assert_text(answer.obstacle.detail, NULL);
    answer_finish(inquiry, &answer);
    return answer;
}

const char *alarms_of(const Answer *answer) {
    Strings alarms = {0};
    FOR_EACH (finding, answer->findings)
        if (finding.severity != SEVERITY_NOTE)
            VEC_PUSH(arena, alarms, arena_printf(arena, "%s %s", cause_code(finding.cause), finding.subject));
    return strings_join(arena, alarms, "; ");
}

const char *commands_of(const Hint *hint) {
    Strings commands = {0};
    FOR_EACH (action, hint->actions)
        VEC_PUSH(arena, commands, action_command(arena, &action));
    return strings_join(arena, commands, "; ");
}

static void run_scene(void **state) {
    const Scene *scene = *state;
    Answer answer = scene_why(scene_inquiry(scene->lines, (Question){scene->name, scene->program}));
    assert_text(alarms_of(&answer), scene->alarms);
    if (answer.findings.n == 0)
        assert_int_equal(answer.verdict, VERDICT_LOADS);
    if (!scene->says)
        return;
    require(answer.findings.n > 0);
    const Finding *first = &answer.findings.items[0];
    const char *text =
        arena_printf(arena, "%s %s", first->summary, strings_join(arena, first->evidence, " "));
    if (!strstr(text, scene->says))
        fail_msg("\"%s\" is not in: %s", scene->says, text);
}

int run_scenes(const Scene *scenes, size_t n) {
    _cleanup_(arena_done) Arena own = {0};
    struct CMUnitTest *tests = arena_alloc(&own, n, sizeof(*tests));
    for (size_t i = 0; i < n; i++)
        tests[i] = (struct CMUnitTest){scenes[i].title, run_scene, NULL, test_done,
                                       arena_copy(&own, &scenes[i], sizeof(*scenes))};
    return _cmocka_run_group_tests("scenes", tests, n, NULL, NULL);
}
