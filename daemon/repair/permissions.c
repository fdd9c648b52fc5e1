#include "repair/permissions.h"

#include "base/path.h"
#include "catalog/families.h"
#include "catalog/places.h"

enum {
    SIBLINGS_MAX = 32,
};

static const char *const software_places[] = {"/opt/*", "/usr/*", "/lib*/*", NULL};

static Action change_mode(const Node *node, bool tree, const char *mode) {
    return (Action){tree ? ACTION_CHANGE_TREE_MODE : ACTION_CHANGE_MODE, .path = node->path, .value = mode};
}

static bool is_program(const Node *file) {
    return !is_library_name(file->name) && (file->mode & S_IXUSR) && matches_any(file->path, software_places);
}

static bool root_may_open(const Diagnosis *diagnosis, const Library *library, const Node *closed) {
    if (!library->resolution.root_only || matches_any(closed->path, private_places) ||
        (S_ISREG(closed->mode) && (closed->mode & (S_ISUID | S_ISGID))))
        return false;
    if (!S_ISDIR(closed->mode))
        return is_library_name(closed->name) || matches_any(closed->path, software_places);
    return diagnosis->blocker->source == SOURCE_CACHE || matches_any(closed->path, software_places);
}

/* The umask that closed one library has closed those that were unpacked with it. */
static void open_siblings(Host *host, const Node *file, const char *mode, Actions *actions) {
    Entries entries = host_list(host, file->parent);
    FOR_EACH (entry, entries) {
        const Node *sibling = is_library_name(entry.name) ? host_child(host, file->parent, entry.name) : NULL;
        if (sibling && sibling != file && sibling->mode == file->mode && sibling->uid == file->uid &&
            actions->n < SIBLINGS_MAX &&
            (family_of(entry.name) || !matches_any(file->path, STRINGS("/usr/lib*", "/lib*"))))
            VEC_PUSH(host_arena(host), *actions, change_mode(sibling, false, mode));
    }
}

static void put_on_search_path(const Diagnosis *diagnosis, const Library *library, Hint *hint) {
    Host *host = diagnosis->attempt->world.host;
    Arena *arena = host_arena(host);
    const Copy *copy = NULL;
    for (size_t i = 0; i < diagnosis->copies.n; i++)
        if (diagnosis->copies.items[i].candidate.library.path == library->path)
            copy = &diagnosis->copies.items[i];
    if (!copy)
        return;

    const char *link = path_join(arena, "/usr/local/lib", diagnosis->name);
    bool off_path = copy->place > PLACE_CONFIGURED;
    if (off_path && !hint->needs_root && !strpbrk(copy->directory, ":;\n"))
        VEC_PUSH(arena, hint->actions,
                 (Action){ACTION_PREPEND_VARIABLE, "LD_LIBRARY_PATH", .value = copy->directory});
    if (off_path && hint->needs_root && !host_entry(host, link) && host_resolve(host, link).root_only)
        VEC_PUSH(arena, hint->actions, (Action){ACTION_MAKE_LINK, .path = link, .value = library->path});
    if (hint->needs_root)
        VEC_PUSH(arena, hint->actions, (Action){.kind = ACTION_RUN_LDCONFIG});
    if (off_path)
        hint->summary = arena_printf(
            arena, "%s The loader does not look in that directory, so show it the way too.", hint->summary);
}

Hint permission_hint(const Diagnosis *diagnosis) {
    Host *host = diagnosis->attempt->world.host;
    Arena *arena = host_arena(host);
    const Library *library = &diagnosis->blocker->candidate.library;
    const Node *closed = library->node ? library->node : library->resolution.obstacle;
    bool mine = closed->uid == host_options(host)->caller;

    if (!mine && !root_may_open(diagnosis, library, closed))
        return (Hint){
            .summary = arena_printf(
                arena,
                "Ask the owner of %s (user %u) to let you use it%s, or to install it in a shared place.",
                closed->path, closed->uid,
                closed->gid != 0 && (closed->mode & S_IRGRP)
                    ? arena_printf(arena, ", as the members of group %u may", closed->gid)
                    : "")};

    bool directory = S_ISDIR(closed->mode);
    const char *mode =
        arena_printf(arena, "%s+r%s", mine ? "u" : "a", directory || is_program(closed) ? "X" : "");
    Hint hint = {.summary =
                     arena_printf(arena, "Make %s readable%s.", closed->path, mine ? "" : " for everyone"),
                 .needs_root = !mine};
    /* What a strict umask has closed, it has closed all the way down. */
    VEC_PUSH(arena, hint.actions,
             change_mode(closed, directory && (mine || matches_any(closed->path, software_places)), mode));
    if (!directory && is_library_name(closed->name))
        open_siblings(host, closed, mode, &hint.actions);
    put_on_search_path(diagnosis, library, &hint);
    return hint;
}
