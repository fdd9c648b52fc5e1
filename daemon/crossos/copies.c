#include "crossos/copies.h"

#include <dirent.h>
#include <strings.h>

#include "base/path.h"
#include "crossos/libraries.h"

enum {
    DEPTH_MAX = 8,
    NEARBY_DEPTH_MAX = 4,
    /* For each tree, so that a huge one does not starve the next. */
    DIRECTORIES_MAX = 3000,
    ENTRIES_MAX = 50000,
    COPIES_OPENED_MAX = 32,
};

/* The system's own trees, rubbish, and this host's kernel. */
static const char *const shunned[] = {"/System", "/private",  "/Volumes", "/[Ww][Ii][Nn][Dd][Oo][Ww][Ss]",
                                      "/proc",   "/sys",      "/dev",     "*/$R[Ee][Cc]*",
                                      "*/.git",  "*/.Trash*", NULL};

typedef struct Visit {
    const Node *directory;
    unsigned depth_left;
} Visit;

typedef VEC(Visit) Visits;

static void visit(const ForeignDisk *disk, Visit at, Entries entries, Visits *queue, Strings *found) {
    FOR_EACH (entry, entries) {
        const char *path = path_join(disk->arena, at.directory->path, entry.name);
        const Node *node = entry.type == DT_DIR || entry.type == DT_UNKNOWN
                               ? host_child(disk->host, at.directory, entry.name)
                               : NULL;
        if (node && S_ISDIR(node->mode)) {
            if (at.depth_left > 0 && !matches_any(path, shunned))
                VEC_PUSH(disk->arena, *queue, (Visit){node, at.depth_left - 1});
        } else if (platform_by_name(path) == disk->platform || ends_with(path, ".so")) {
            VEC_PUSH(disk->arena, *found, path);
        }
    }
}

/* Breadth first, and never through a link. */
static void walk(const ForeignDisk *disk, const Node *top, unsigned depth, Strings *found) {
    Visits queue = {0};
    size_t entries_left = ENTRIES_MAX;
    if (top)
        VEC_PUSH(disk->arena, queue, (Visit){top, depth});
    for (size_t i = 0; i < MIN(queue.n, DIRECTORIES_MAX) && entries_left > 0; i++) {
        Entries entries = host_list(disk->host, queue.items[i].directory);
        entries.n = MIN(entries.n, entries_left);
        entries_left -= entries.n;
        visit(disk, queue.items[i], entries, &queue, found);
    }
}

static void walk_near(const ForeignDisk *disk, const Module *module, Strings *found) {
    const Node *directory = module ? module->file.resolution.node->parent : NULL;
    if (!directory)
        return;
    walk(disk, directory, NEARBY_DEPTH_MAX, found);
    /* As for bin and lib; but /home and its like are no part of one program. */
    if (directory->parent && has_slash(directory->parent->path + 1))
        walk(disk, directory->parent, NEARBY_DEPTH_MAX, found);
}

Strings foreign_survey(const ForeignProcess *process) {
    const ForeignDisk *disk = process->disk;
    Strings found = {0};
    walk_near(disk, process->root->module, &found);
    if (process->program != process->root->module)
        walk_near(disk, process->program, &found);
    FOR_STRINGS (place, disk->whole ? foreign_places(disk->platform) : NULL)
        walk(disk, host_directory(disk->host, foreign_spelling(disk->host, place)), DEPTH_MAX, &found);
    return found;
}

/* What is left of libcudart.8.0.dylib or cudart64_110.dll without the version and the ending. */
static size_t stem_length(const char *name) {
    const char *ending = strrchr(name, '.');
    size_t length = ending ? (size_t)(ending - name) : strlen(name);
    while (length > 0 && strchr(DIGITS "._-", name[length - 1]))
        length--;
    return length;
}

static bool is_sibling(const char *a, const char *b) {
    size_t length = stem_length(a);
    return length > 0 && length == stem_length(b) && strncasecmp(a, b, length) == 0;
}

static const ForeignFile **slot_for(ForeignCopies *copies, const ForeignStep *step, const char *leaf) {
    bool exact = strcasecmp(path_basename(step->file.path), leaf) == 0;
    if (step->outcome != OUTCOME_FOUND)
        return exact && step->outcome == OUTCOME_WRONG_ARCHITECTURE ? &copies->other_processor : NULL;
    const char *install_name = step->slice->install_name;
    return exact || (install_name && streq(path_basename(install_name), leaf)) ? &copies->good
                                                                               : &copies->other_version;
}

ForeignCopies foreign_copies(const ForeignProcess *process, Strings survey, const char *name) {
    const char *leaf = path_basename(name);
    ForeignCopies copies = {0};
    size_t n_opened = 0;
    /* The very name first, so that it is not crowded out. */
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH (path, survey) {
            const char *other = path_basename(path);
            if (copies.good || n_opened == COPIES_OPENED_MAX)
                return copies;
            if (pass == 0 ? strcasecmp(other, leaf) != 0 : !is_sibling(other, leaf))
                continue;
            n_opened++;
            ForeignStep step = foreign_judge(process, foreign_open(process->disk, path));
            const ForeignFile **slot = slot_for(&copies, &step, leaf);
            if (slot && !*slot)
                *slot = arena_copy(process->disk->arena, &step.file, sizeof(step.file));
        }
    }
    return copies;
}
