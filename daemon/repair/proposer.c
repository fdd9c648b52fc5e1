#include "repair/proposer.h"

#include "base/path.h"
#include "catalog/families.h"

void propose(Proposer *proposer, const Action *actions, size_t n, const char *format, ...) {
    Plan plan = {0};
    for (size_t i = 0; i < n; i++)
        plan_add(proposer->arena, &plan, actions[i]);
    if (proposer->as_root && actions[0].kind != ACTION_CHANGE_MODE && !is_for_musl(proposer))
        plan_add(proposer->arena, &plan, (Action){.kind = ACTION_RUN_LDCONFIG});

    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(proposer->arena, plan.descriptions, arena_vprintf(proposer->arena, format, arguments));
    va_end(arguments);
    VEC_PUSH(proposer->arena, plan.repaired, proposer->diagnosis->name);
    VEC_PUSH(proposer->arena, proposer->plans, plan);
}

bool is_for_musl(const Proposer *proposer) {
    const Process *process = proposer->diagnosis->attempt->process;
    return process && process->launch.glibc->musl;
}

Action make_link(const char *path, const char *target) {
    return (Action){ACTION_MAKE_LINK, .path = path, .value = target};
}

bool may_edit(const Proposer *proposer, const Node *directory) {
    if (!directory || proposer->as_root)
        return directory;
    Resolution way = host_resolve(proposer->host, directory->path);
    return directory->uid == host_options(proposer->host)->caller && (directory->mode & S_IWUSR) &&
           !way.root_only && !way.exposed;
}

const char *lasting_path(const Proposer *proposer, const Copy *copy) {
    const Library *library = &copy->candidate.library;
    const char *by_soname = path_join(proposer->arena, copy->directory, library_name(library));
    return same_file(host_resolve(proposer->host, by_soname).node, library->node) ? by_soname : library->path;
}

bool is_in_its_own_place(const Node *file) {
    return matches_any(file->parent->name, STRINGS("stubs", "*compat"));
}

const char *plain_stem(Arena *arena, const char *name) {
    char *stem = arena_printf(arena, "%.64s", library_stem(arena, name));
    for (char *at = stem; *at; at++)
        if (!is_digit(*at) && !((*at | ' ') >= 'a' && (*at | ' ') <= 'z') && *at != '-')
            *at = '_';
    return stem;
}
