#include "loader/musl.h"

#include "base/path.h"

#define SEPARATORS ":\n"

enum {
    PATH_FILE_BYTES_MAX = 1 << 20,
};

bool is_musl_interpreter(const char *path) {
    return matches_any(path_basename(path), STRINGS("ld-musl-*.so.1"));
}

/* It lies in the etc beside the loader's own directory. */
const char *musl_path_file(Arena *arena, const char *interpreter) {
    const char *name = path_basename(interpreter);
    const char *prefix =
        path_is_absolute(interpreter) ? path_dirname(arena, path_dirname(arena, interpreter)) : "/";
    return path_join(arena, prefix,
                     arena_printf(arena, "etc/%.*s.path", (int)(strlen(name) - strlen(".so.1")), name));
}

static int read_path_file(Host *host, const char *interpreter, Span *ret) {
    return host_read(host, musl_path_file(host_arena(host), interpreter), PATH_FILE_BYTES_MAX, ret);
}

Strings musl_system_directories(Host *host, const char *interpreter) {
    Span list = span_of_text("");
    if (read_path_file(host, interpreter, &list) == -ENOENT)
        list = span_of_text("/lib:/usr/local/lib:/usr/lib");
    return text_words(host_arena(host), (const char *)list.data, SEPARATORS);
}

bool musl_answers_to(const char *name) {
    return matches_any(
        name, STRINGS("libc.*", "libpthread.*", "librt.*", "libm.*", "libdl.*", "libutil.*", "libxnet.*"));
}

SearchPath musl_search_path(const Process *process, const Object *object, const char *list) {
    Arena *arena = process->arena;
    bool ignored = false;
    if (object && list && strchr(list, '$')) {
        list = text_replace(arena, list, "${ORIGIN}", "$ORIGIN");
        /* Any other token voids the whole list. */
        if (strchr(text_replace(arena, list, "$ORIGIN", ""), '$'))
            return (SearchPath){0};
        ignored = process->launch.secure && object == process->program;
        list = text_replace(arena, list, "$ORIGIN", object->origin);
    }

    SearchPath path = {0};
    Strings directories = text_words(arena, list ? list : "", SEPARATORS);
    FOR_EACH (directory, directories)
        VEC_PUSH(arena, path, (PathElement){path_strip_slashes(arena, directory), ignored});
    return path;
}

typedef struct MuslSearch {
    const Process *process;
    const char *name;
    SearchMode mode;
    Steps steps;
    bool ended;
} MuslSearch;

static void try_path(MuslSearch *search, Step step, const char *path) {
    const Process *process = search->process;
    step.candidate = candidate_judge(process->host, process->launch.glibc,
                                     library_open(process->host, path, process->launch.depth));
    VEC_PUSH(process->arena, search->steps, step);
    search->ended = search->mode != SEARCH_EVERYWHERE &&
                    (outcome_ends_search(step.candidate.outcome) || step.candidate.outcome == OUTCOME_LOOP);
}

static void try_list(MuslSearch *search, Source source, const Object *owner, SearchPath list) {
    Arena *arena = search->process->arena;
    for (size_t i = 0; i < list.n && !search->ended; i++) {
        const char *path = path_join(arena, list.items[i].directory, search->name);
        Step step = {
            source, owner, list.items[i].directory, {.library.path = path, .outcome = OUTCOME_IGNORED}};
        if (list.items[i].ignored)
            VEC_PUSH(arena, search->steps, step);
        else
            try_path(search, step, path);
    }
}

static void try_system_path(MuslSearch *search) {
    const Process *process = search->process;
    const char *interpreter = process->launch.glibc->file.path;
    Span list = {0};
    int error =
        search->ended || process->system_path.n > 0 ? 0 : -read_path_file(process->host, interpreter, &list);
    if (error_is_unknown(error))
        VEC_PUSH(process->arena, search->steps,
                 (Step){SOURCE_DEFAULT,
                        .candidate = candidate_unknown(process->host,
                                                       musl_path_file(process->arena, interpreter), error)});
    try_list(search, SOURCE_DEFAULT, NULL, process->system_path);
}

/* RPATH and RUNPATH are one thing here: inherited, and outranked by LD_LIBRARY_PATH. */
Steps musl_search(const Process *process, const Object *requester, const char *name, SearchMode mode) {
    MuslSearch search = {process, name, mode};
    if (has_slash(name)) {
        try_path(&search, (Step){.source = SOURCE_PATH}, name);
        return search.steps;
    }

    try_list(&search, SOURCE_LD_LIBRARY_PATH, NULL, process->library_path);
    for (const Object *object = requester; object && object != process->program; object = object->parent)
        try_list(&search, SOURCE_RUNPATH, object, object->search_path);
    if (mode != SEARCH_PRELOAD)
        try_list(&search, SOURCE_RUNPATH, process->program, process->program->search_path);
    try_system_path(&search);
    return search.steps;
}

const char *libc_built_for(const ElfFile *elf) {
    for (size_t i = 0; elf && i < elf->needs.n; i++) {
        if (matches_any(elf->needs.items[i].name, STRINGS("libc.so.6", "ld-linux*")))
            return "glibc";
        if (matches_any(elf->needs.items[i].name, STRINGS("libc.so", "libc.musl-*")))
            return "musl";
    }
    return NULL;
}
