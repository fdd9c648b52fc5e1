/* What systemd makes of a service's settings, as systemd.exec(5) has it. */
#include "target/service.h"

#include "base/path.h"
#include "formats/proc-files.h"
#include "formats/unit-excerpt.h"
#include "host/accounts.h"
#include "host/error-words.h"
#include "host/text-excerpt.h"
#include "loader/program.h"
#include "target/confinement.h"

#define SERVICE_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
    FIRST_DYNAMIC_USER = 61184,
    PROCESSES_MAX = 16,
};

typedef struct Starter {
    Host *host;
    Arena *arena;
    Unit *unit;
    Target *target;
    const char *home; /* of the manager's user, not of User= */
} Starter;

static const char *specifier_value(const Starter *starter, char letter) {
    Arena *arena = starter->arena;
    const char *name = starter->unit->name;
    const char *stem = arena_strndup(arena, name, strlen(name) - strlen(".service"));
    const char *instance = strchr(stem, '@') ? strchr(stem, '@') + 1 : "";
    const char *prefix = arena_strndup(arena, stem, strcspn(stem, "@"));
    const char *const values[] = {name,          stem,   instance,   instance, prefix, prefix,
                                  starter->home, "/etc", "/var/lib", "/run",   "%"};
    static const char letters[ARRAY_SIZE(values) + 1] = "nNiIpPhESt%";
    const char *known = letter ? strchr(letters, letter) : NULL;
    return known ? values[known - letters] : NULL;
}

static const char *expand(const Starter *starter, const char *text) {
    Buffer expanded = {0};
    for (; *text; text++) {
        const char *value = *text == '%' ? specifier_value(starter, text[1]) : NULL;
        buffer_append(starter->arena, &expanded, value ? value : text, value ? strlen(value) : 1);
        text += value != NULL;
    }
    return buffer_text(&expanded);
}

static const char *value_of(const Starter *starter, const char *key) {
    const char *value = unit_value(starter->unit, key);
    return value ? expand(starter, value) : NULL;
}

static void add_words(const Starter *starter, Settings settings, const char *key, Strings *all) {
    Strings values = settings_list(starter->arena, settings, key);
    FOR_EACH (value, values) {
        Strings words = unit_words(starter->arena, value);
        FOR_EACH (word, words)
            VEC_PUSH(starter->arena, *all, expand(starter, word));
    }
}

static Strings words_of(const Starter *starter, const char *key) {
    Strings words = {0};
    add_words(starter, starter->unit->settings, key, &words);
    return words;
}

static bool find_group(Host *host, const char *name, gid_t *ret) {
    if (!is_digit(*name))
        return host_find_group(host, name, ret) == 0;
    *ret = leading_number(name);
    return true;
}

static void add_groups(const Starter *starter, const Account *account) {
    Identity *identity = &starter->target->identity;
    const char *main_group = value_of(starter, "Group");
    gid_t group = account->name ? account->group : identity->user;
    if (main_group)
        find_group(starter->host, main_group, &group);
    VEC_PUSH(starter->arena, identity->groups, group);

    GroupIds memberships = account->name ? host_groups_of(starter->host, account->name) : (GroupIds){0};
    FOR_EACH (membership, memberships)
        VEC_PUSH(starter->arena, identity->groups, membership);
    Strings others = words_of(starter, "SupplementaryGroups");
    FOR_EACH (name, others)
        if (find_group(starter->host, name, &group))
            VEC_PUSH(starter->arena, identity->groups, group);
}

static const char *take_user(const Starter *starter, Strings *assignments) {
    Identity *identity = &starter->target->identity;
    const char *name = starter->unit->is_users
                           ? arena_printf(starter->arena, "%u", host_options(starter->host)->caller)
                           : value_of(starter, "User");
    bool dynamic = unit_is_on(starter->unit, "DynamicUser");
    Account account = {0};
    int r = name ? host_find_user(starter->host, name, &account) : -ENOENT;

    if (r == 0) {
        identity->user = account.user;
        VEC_PUSH(starter->arena, *assignments, arena_printf(starter->arena, "HOME=%s", account.home));
    } else if (r != -ENOENT) {
        return arena_printf(starter->arena, "Its user %s cannot be looked up (%s)", name, error_words(-r));
    } else if (dynamic) {
        identity->user = FIRST_DYNAMIC_USER;
    } else if (name && !is_digit(*name)) {
        return arena_printf(starter->arena, "Its user %s does not exist", name);
    } else {
        identity->user = name ? leading_number(name) : 0;
    }
    identity->overrides_modes = identity->user == 0;
    add_groups(starter, &account);
    return NULL;
}

static void add_environment_file(const Starter *starter, const char *file, Strings *assignments) {
    const char *text =
        host_read_abridged_text(starter->host, file, "environment file", abridge_environment_file);
    const Node *node = host_resolve(starter->host, file).node;
    starter->unit->changed = MAX(starter->unit->changed, node ? node->changed : 0);
    if (!text && host_could_not_see(starter->host, file))
        starter->unit->is_partly_unknown = true;
    else if (!text)
        unchecked_add(starter->arena, &starter->unit->unchecked, file,
                      "you may not read it, and it may set variables");
    Strings lines = environment_file_parse(starter->arena, text ? text : "");
    FOR_EACH (line, lines) {
        VEC_PUSH(starter->arena, *assignments, line);
        VEC_PUSH(starter->arena, starter->unit->set_by_files,
                 arena_strndup(starter->arena, line, strcspn(line, "=")));
    }
}

static Environment build_environment(const Starter *starter, Strings assignments) {
    Unit *unit = starter->unit;
    VEC_PUSH(starter->arena, assignments, "PATH=" SERVICE_PATH);
    add_words(starter, unit->manager, "DefaultEnvironment", &assignments);
    add_words(starter, unit->settings, "Environment", &assignments);

    Strings patterns = settings_list(starter->arena, unit->settings, "EnvironmentFile");
    FOR_EACH (pattern, patterns) {
        const char *path = expand(starter, pattern + (*pattern == '-'));
        Strings files = host_glob(starter->host, path);
        unit->is_partly_unknown |=
            path_is_absolute(path) && (host_could_not_see(starter->host, path) ||
                                       host_could_not_see(starter->host, path_dirname(starter->arena, path)));
        FOR_EACH (file, files)
            add_environment_file(starter, file, &assignments);
    }

    Environment environment = environment_of_assignments(starter->arena, assignments);
    Strings unset = words_of(starter, "UnsetEnvironment");
    FOR_EACH (name, unset)
        environment = environment_with(starter->arena, environment, name, NULL);
    return environment;
}

static void take_sandbox(const Starter *starter) {
    Target *target = starter->target;
    const char *root = value_of(starter, "RootDirectory");
    target->root = root ? root : "/";
    target->foreign = !streq(target->root, "/");

    if (unit_is_on(starter->unit, "ProtectHome") ||
        streq_ptr(unit_value(starter->unit, "ProtectHome"), "tmpfs"))
        target->identity.hidden = text_words(starter->arena, "/home /root /run/user", " ");
    Strings closed = words_of(starter, "InaccessiblePaths");
    FOR_EACH (path, closed)
        VEC_PUSH(starter->arena, target->identity.hidden,
                 path_strip_slashes(starter->arena, path + strspn(path, "-+")));

    FOR_STRINGS (key,
                 STRINGS("RootImage", "BindPaths", "BindReadOnlyPaths", "TemporaryFileSystem", "NoExecPaths"))
        if (unit_value(starter->unit, key))
            unchecked_add(starter->arena, &target->unchecked, key,
                          "mounts of its own are seen only while it runs, and by root");
}

static void take_command(const Starter *starter) {
    Strings words = words_of(starter, "ExecStart");
    const char *directory = value_of(starter, "WorkingDirectory");
    directory = directory ? directory + (*directory == '-') : "/";
    if (streq(directory, "~"))
        directory = environment_get(starter->target->environment, "HOME") ?: starter->home;
    starter->target->directory = path_is_absolute(directory) ? directory : "/";
    if (words.n == 0)
        return;

    const char *program = words.items[0] + strspn(words.items[0], "@-:+!");
    Library file = library_open(starter->host, program, ELF_HEADERS);
    bool is_env = streq(path_basename(program), "env");
    bool is_shell_script =
        is_script(&file) &&
        is_shell(program_open(starter->host, program, starter->target->environment, ELF_HEADERS).path);
    starter->unit->has_start_script = is_env || is_shell(program) || is_shell_script;
    if (starter->unit->has_start_script && !is_env)
        unchecked_add(starter->arena, &starter->target->unchecked, program,
                      "a shell may set variables and start another program");
    for (size_t i = 1; streq(path_basename(program), "env") && i < words.n; i++) {
        const char *word = words.items[i];
        if (strchr(word, '='))
            starter->unit->environment = starter->target->environment = environment_with(
                starter->arena, starter->target->environment,
                arena_strndup(starter->arena, word, strcspn(word, "=")), strchr(word, '=') + 1);
        else if (*word != '-')
            program = word;
    }
    starter->target->program = program;
}

const char *service_as_written(Host *host, const char *name, Environment callers, Target *ret) {
    Arena *arena = host_arena(host);
    Unit *unit = ARENA_NEW(arena, Unit, .name = name);
    const char *problem = unit_load(host, name, callers, unit);
    if (problem)
        return problem;

    Target target = {.title = unit->name, .unit = unit};
    Starter starter = {host, arena, unit, &target,
                       unit->is_users ? environment_get(callers, "HOME") ?: "/" : "/root"};
    Strings assignments = {0};
    problem = take_user(&starter, &assignments);
    if (problem)
        return problem;

    unit->environment = target.environment = build_environment(&starter, assignments);
    take_sandbox(&starter);
    take_command(&starter);
    Confinement confinement = confinement_of_unit(host, unit, target.identity.user == 0);
    target.confinement = arena_copy(arena, &confinement, sizeof(confinement));
    FOR_EACH (entry, unit->unchecked)
        unchecked_add(arena, &target.unchecked, entry.what, entry.reason);
    *ret = target;
    return NULL;
}

static Strings members_of(Host *host, const Unit *unit) {
    Arena *arena = host_arena(host);
    const char *manager =
        unit->is_users ? arena_printf(arena, "user.slice/*/user@%u.service", host_options(host)->caller)
                       : ".";
    /* The last two are the places of cgroup v1 and of the hybrid layout. */
    FOR_STRINGS (top, STRINGS(".", "systemd", "unified")) {
        FOR_STRINGS (slices, STRINGS("*.slice", "*.slice/*.slice")) {
            Strings parents =
                host_glob(host, arena_printf(arena, "/sys/fs/cgroup/%s/%s/%s", top, manager, slices));
            FOR_EACH (parent, parents) {
                const char *text = host_read_kernel_text(
                    host, arena_printf(arena, "%s/%s/cgroup.procs", parent, unit->name));
                if (!is_empty(text))
                    return text_words(arena, text, BLANKS);
            }
        }
    }
    return (Strings){0};
}

/* A start script may stay on as the parent of the program that it has set the scene for. */
pid_t service_process(Host *host, const Unit *unit) {
    Strings members = members_of(host, unit);
    members.n = MIN(members.n, PROCESSES_MAX);
    FOR_EACH (member, members) {
        const char *name = host_read_kernel_text(
            host, arena_printf(host_arena(host), "/proc/%u/comm", leading_number(member)));
        const Node *program =
            host_entry(host, arena_printf(host_arena(host), "/proc/%u/exe", leading_number(member)));
        if (name && !(program && program->target && is_shell(program->target)))
            return (pid_t)leading_number(member);
    }
    return members.n > 0 ? (pid_t)leading_number(members.items[0]) : 0;
}
