#include "explain/java.h"

#include <dirent.h>

#include "answer/finding.h"
#include "base/escape.h"
#include "base/path.h"
#include "index/prefixes.h"
#include "inquiry/report.h"
#include "repair/adapt.h"
#include "repair/verify.h"

#define DEFAULT_ENTRY "/usr/java/packages/lib" /* in every default list, and hardly in any other */

enum {
    WALK_DEPTH_MAX = 6,
    WALK_DIRECTORIES_MAX = 3000,
    LISTED_MAX = 32,
    COPIES_MAX = 4,
    SEARCHES_MAX = 4,
};

typedef struct FileSearch {
    Explainer *explainer;
    Host *host;
    const char *name;
    Strings directories; /* that hold the file, the likeliest first */
    size_t n_walked;
} FileSearch;

static void look_in(FileSearch *search, const Node *directory) {
    const Node *file = directory ? host_resolve_at(search->host, directory, search->name).node : NULL;
    if (file && S_ISREG(file->mode) && search->directories.n < COPIES_MAX)
        strings_add(search->explainer->arena, &search->directories, directory->path);
}

static void look_in_each(FileSearch *search, Strings directories) {
    FOR_EACH (directory, directories)
        look_in(search, host_directory(search->host, directory));
}

static bool is_worth_entering(const Node *top, const Node *child) {
    return child && S_ISDIR(child->mode) && child->device == top->device && child->name[0] != '.' &&
           !streq(child->name, "node_modules");
}

/* Level by level, so that the limit cuts off what is deepest. */
static void look_below(FileSearch *search, const Node *top, int depth) {
    Arena *arena = search->explainer->arena;
    Nodes level = {0};
    if (top)
        VEC_PUSH(arena, level, top);
    for (; level.n > 0; depth--) {
        Nodes next = {0};
        FOR_EACH (directory, level) {
            look_in(search, directory);
            Entries entries = depth > 0 ? host_list(search->host, directory) : (Entries){0};
            FOR_EACH (entry, entries) {
                bool wanted = (entry.type == DT_DIR || entry.type == DT_UNKNOWN) &&
                              search->n_walked < WALK_DIRECTORIES_MAX;
                const Node *child = wanted ? host_child(search->host, directory, entry.name) : NULL;
                search->n_walked += wanted;
                if (is_worth_entering(top, child))
                    VEC_PUSH(arena, next, child);
            }
        }
        level = next;
    }
    if (top && search->n_walked == WALK_DIRECTORIES_MAX && search->directories.n == 0)
        report_unchecked(&search->explainer->answer, top->path,
                         "it has more directories than gpulib searches for a copy");
}

static Strings find_directories(Explainer *explainer, const char *name, Strings listed) {
    const Inquiry *inquiry = explainer->inquiry;
    Host *host = inquiry->host;
    FileSearch search = {explainer, host, name};
    look_below(&search, host_options(host)->directory ? host_directory(host, ".") : NULL, WALK_DEPTH_MAX);
    search.n_walked = 0;
    FOR_EACH (directory, listed)
        look_below(&search,
                   host_directory(
                       host, path_dirname(explainer->arena, path_strip_slashes(explainer->arena, directory))),
                   matches_any(directory, STRINGS("/lib", "/lib64", "/usr/lib*", "/lib/*")) ? 0 : 2);
    look_in_each(&search, inquiry_index(inquiry)->directories);
    look_in_each(&search, prefix_directories(host, explainer->inquiry->question.environment));
    FOR_STRINGS (pattern,
                 STRINGS("/usr/lib*/jni", "/usr/lib/*/jni", "/usr/local/lib*/*", "/opt/*/lib*", "/opt/*"))
        look_in_each(&search, host_glob(host, pattern));
    return search.directories;
}

Strings directories_below_current(Explainer *explainer, const char *name) {
    Host *host = explainer->inquiry->host;
    FileSearch search = {explainer, host, name};
    if (explainer->n_searches++ < SEARCHES_MAX && host_options(host)->directory)
        look_below(&search, host_directory(host, "."), WALK_DEPTH_MAX);
    return search.directories;
}

static const Answer *try_with_variable(Explainer *explainer, const char *name, const char *directory) {
    Question question = explainer->inquiry->question;
    const char *old = environment_get(question.environment, "LD_LIBRARY_PATH");
    question.name = path_join(explainer->arena, directory, name);
    question.environment =
        environment_with(explainer->arena, question.environment, "LD_LIBRARY_PATH",
                         is_empty(old) ? directory : arena_printf(explainer->arena, "%s:%s", directory, old));
    return ask_why(explainer, question);
}

static Hint variable_hint(const Inquiry *inquiry, const char *directory, const char *name,
                          bool reaches_java) {
    Arena *arena = inquiry->arena;
    Hint hint = {"Put its directory on LD_LIBRARY_PATH, from which Java fills java.library.path unless "
                 "-Djava.library.path is given."};
    VEC_PUSH(arena, hint.actions,
             (Action){ACTION_PREPEND_VARIABLE, .name = "LD_LIBRARY_PATH", .value = directory});
    if (reaches_java)
        VEC_PUSH(arena, hint.goals,
                 ARENA_NEW(arena, Goal, .inquiry = inquiry, .name = name, .variable = "LD_LIBRARY_PATH",
                           .has_to_load = true));
    return hint;
}

/* Of the variables that hold options, only _JAVA_OPTIONS outranks the command line. */
Action java_option(Arena *arena, const char *property, const char *value) {
    const char *option =
        arena_printf(arena, strpbrk(value, " '") ? "-D%s=\"%s\"" : "-D%s=%s", property, value);
    return (Action){ACTION_APPEND_VARIABLE, "_JAVA_OPTIONS", .value = option};
}

static Hint option_hint(Arena *arena, const char *directory, const char *searched) {
    const char *list = searched ? arena_printf(arena, "%s:%s", directory, searched) : directory;
    Hint hint = {arena_printf(arena,
                              "Where Java is started with -Djava.library.path, add %s to that. This "
                              "overrides the option for every Java program of this shell.",
                              directory)};
    VEC_PUSH(arena, hint.actions, java_option(arena, "java.library.path", list));
    return hint;
}

static bool can_be_offered(Explainer *explainer, const char *directory, const char *name) {
    return !host_resolve(explainer->inquiry->host, path_join(explainer->arena, directory, name)).exposed &&
           !strpbrk(directory, ":;$\"") && shell_can_quote(directory);
}

static void add_hints(Explainer *explainer, Finding *finding, const Symptom *symptom) {
    Arena *arena = explainer->arena;
    const char *directory = finding->subject;
    if (!can_be_offered(explainer, directory, symptom->library)) {
        finding_add_hint(
            arena, finding, false,
            "Any user could have put it there, or a search path cannot hold that name. If you trust the "
            "file, move it to a directory of your own, and give that as -Djava.library.path.");
        return;
    }
    bool has_option = symptom->searched && !strstr(symptom->searched, DEFAULT_ENTRY);
    Hint variable = variable_hint(explainer->inquiry, directory, symptom->library, !has_option);
    Hint option = option_hint(arena, directory, has_option ? symptom->searched : NULL);
    /* The options that another process has are not known, so a command could only replace them. */
    if (explainer->inquiry->question.target)
        option = (Hint){arena_printf(arena, "Where Java is started with -Djava.library.path, add %s to that.",
                                     directory)};
    VEC_PUSH(arena, finding->hints, has_option ? option : variable);
    VEC_PUSH(arena, finding->hints, has_option ? variable : option);
}

static Examination blame_search_path(Explainer *explainer, const Symptom *symptom, Strings directories) {
    const char *name = symptom->library;
    const char *directory = directories.items[0];
    const Answer *answer = try_with_variable(explainer, name, directory);
    for (size_t i = 1; i < directories.n && answer && answer->verdict != VERDICT_LOADS; i++) {
        const Answer *other = try_with_variable(explainer, name, directories.items[i]);
        if (other && other->verdict == VERDICT_LOADS) {
            answer = other;
            directory = directories.items[i];
        }
    }

    Examination examination = {.source = answer};
    Finding *finding = findings_add(explainer->arena, &examination.findings,
                                    (Finding){CAUSE_NOT_ON_SEARCH_PATH, SEVERITY_ERROR, name, directory},
                                    "%s is in %s, which is not on java.library.path.", name, directory);
    finding_add_evidence(explainer->arena, finding,
                         "Java searches that list itself, so ld.so.conf and ldconfig do not help.");
    add_hints(explainer, finding, symptom);
    adapt_hints(explainer->inquiry, finding);
    /* These are what Java would meet next. */
    for (size_t i = 0; answer && i < answer->findings.n; i++)
        if (answer->findings.items[i].severity == SEVERITY_ERROR)
            VEC_PUSH(explainer->arena, examination.findings, answer->findings.items[i]);
    return examination;
}

Examination examine_java_path(Explainer *explainer, const Symptom *symptom) {
    Arena *arena = explainer->arena;
    const char *name = symptom->library;
    if (!may_look_at(explainer, "java.library.path") || has_slash(name) ||
        explainer->n_searches++ >= SEARCHES_MAX)
        return (Examination){0};

    Strings listed = text_words(arena, symptom->searched ?: "", ":");
    listed.n = MIN(listed.n, LISTED_MAX);
    FOR_EACH (directory, listed)
        if (host_exists(explainer->inquiry->host, path_join(arena, directory, name)))
            return (Examination){.remark = arena_printf(arena, "On this host, %s does hold it.", directory)};

    Strings directories = find_directories(explainer, name, listed);
    if (directories.n > 0)
        return blame_search_path(explainer, symptom, directories);
    return (Examination){.remark =
                             "No copy was found below the current directory, beside the listed ones, or "
                             "where libraries are usually installed."};
}

/* Downloads often hold a directory for each architecture. The text does not show how the list was made, and
 * the option serves either way. */
void consider_java_copies(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    Arena *arena = explainer->arena;
    if (examination->findings.n == 0 || !symptom->is_javas || !symptom->library ||
        !has_slash(symptom->library) || symptom->needed_by || symptom->program_bits == 32 ||
        explainer->inquiry->question.target || explainer->n_searches++ >= SEARCHES_MAX)
        return;

    const char *name = path_basename(symptom->library);
    const char *wrong = path_dirname(arena, symptom->library);
    Strings directories = find_directories(explainer, name, (Strings){&wrong, 1, 1});
    FOR_EACH (directory, directories) {
        const Answer *answer =
            can_be_offered(explainer, directory, name) ? try_with_variable(explainer, name, directory) : NULL;
        if (!answer || answer->verdict != VERDICT_LOADS)
            continue;
        Hint hint = option_hint(arena, directory, can_be_offered(explainer, wrong, name) ? wrong : NULL);
        hint.summary =
            arena_printf(arena,
                         "Use the copy in %s, which loads. This replaces java.library.path for every Java "
                         "program of this shell; it does not help one that gives System.load() a path.",
                         directory);
        Hints *hints = &examination->findings.items[0].hints;
        *hints = VEC_CLONE(*hints);
        VEC_INSERT(arena, *hints, 0, hint);
        return;
    }
}
