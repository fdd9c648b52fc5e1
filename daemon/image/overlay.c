/* A whiteout hides only what lower layers have made, wherever it stands in its own. So each entry of the tree
 * knows the last layer that wrote it, or anything below it. Links on the way to an entry are followed within
 * the image, as they are by a runtime that unpacks the layer in a chroot. */
#include "image/overlay.h"

#include <limits.h>

#include "base/path.h"

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"

enum {
    DEPTH_MAX = 256,
    LINKS_FOLLOWED_MAX = 40,
    /* Each is about one look-up of a short name. A real image takes a few for each entry. */
    STEPS_MAX = 30 * TAR_ENTRIES_MAX,
    BYTES_PER_STEP = 16,
};

typedef struct Walk {
    Overlay *overlay;
    bool makes_directories;
    unsigned n_links;
    const char *problem;
} Walk;

Overlay overlay_new(Arena *arena) {
    return (Overlay){arena, file_tree_new(arena)};
}

static FileEntry *stop(Walk *walk, const char *problem) {
    walk->problem = problem;
    return NULL;
}

static void mark_written(const Overlay *overlay, FileEntry *entry) {
    for (; entry->written_in != overlay->layer; entry = entry->parent)
        entry->written_in = overlay->layer;
}

static FileEntry *add(Walk *walk, FileEntry *directory, Span name, const FileInode *inode) {
    Overlay *overlay = walk->overlay;
    if (name.size > NAME_MAX)
        return stop(walk, "has a name that is longer than Linux allows");
    if (directory->depth == DEPTH_MAX)
        return stop(walk, "has more than the 256 levels of directories that gpulib reads");
    if (++overlay->n_entries > TAR_ENTRIES_MAX)
        return stop(walk, TOO_MANY_ENTRIES);
    FileEntry *entry = file_tree_add(overlay->tree, directory, name, inode);
    mark_written(overlay, entry);
    return entry;
}

static FileEntry *walk_to_directory(Walk *walk, FileEntry *at, const char *path);

static FileEntry *enter(Walk *walk, FileEntry *at, Span name) {
    if (name.size <= 2 && memcmp(name.data, "..", name.size) == 0)
        return name.size == 2 ? at->parent : at;
    FileEntry *entry = file_tree_child(walk->overlay->tree, at, name);
    if (entry && S_ISDIR(entry->inode->mode))
        return entry;
    if (entry && S_ISLNK(entry->inode->mode))
        return ++walk->n_links > LINKS_FOLLOWED_MAX ? stop(walk, "has an entry behind a loop of links")
                                                    : walk_to_directory(walk, at, entry->inode->target);
    if (!walk->makes_directories)
        return NULL;
    if (entry && entry->written_in == walk->overlay->layer)
        return stop(walk, "has an entry below a file");
    return add(walk, at, name, &plain_directory);
}

/* NULL without a problem if it is not there, and is not to be made. */
static FileEntry *walk_to_directory(Walk *walk, FileEntry *at, const char *path) {
    Overlay *overlay = walk->overlay;
    if (path_is_absolute(path))
        at = file_tree_root(overlay->tree);
    while (at && *path) {
        Span name = {(const unsigned char *)path, strcspn(path, "/")};
        overlay->n_steps += 1 + name.size / BYTES_PER_STEP;
        at = overlay->n_steps > STEPS_MAX
                 ? stop(walk, "has paths that take too long to follow, as a bomb does")
                 : enter(walk, at, name);
        path += name.size + (path[name.size] == '/');
    }
    return at;
}

static void hide_lower(Overlay *overlay, FileEntry *entry);

static void hide_lower_below(Overlay *overlay, FileEntry *directory) {
    if (directory->emptied_in == overlay->layer)
        return;
    directory->emptied_in = overlay->layer;
    for (FileEntry **link = &directory->first_child; *link;) {
        if ((*link)->inode)
            hide_lower(overlay, *link);
        if ((*link)->inode)
            link = &(*link)->next_sibling;
        else
            *link = (*link)->next_sibling;
    }
}

static void hide_lower(Overlay *overlay, FileEntry *entry) {
    if (entry->written_in == overlay->layer)
        hide_lower_below(overlay, entry);
    else
        file_tree_remove(overlay->tree, entry);
}

static void white_out(Overlay *overlay, FileEntry *directory, const char *name) {
    FileEntry *hidden = file_tree_child(overlay->tree, directory, span_of_text(name + strlen(WHITEOUT)));
    if (streq(name, OPAQUE))
        hide_lower_below(overlay, directory);
    else if (hidden)
        hide_lower(overlay, hidden);
}

static const FileInode *hard_link_target(Overlay *overlay, const char *path) {
    _cleanup_(arena_done) Arena scratch = {0};
    Walk walk = {overlay};
    FileEntry *at = walk_to_directory(&walk, file_tree_root(overlay->tree), path_dirname(&scratch, path));
    at = at ? file_tree_child(overlay->tree, at, span_of_text(path_basename(path))) : NULL;
    return at && !S_ISDIR(at->inode->mode) ? at->inode : NULL;
}

static void put(Walk *walk, FileEntry *directory, const TarEntry *entry) {
    Overlay *overlay = walk->overlay;
    const FileInode *inode =
        entry->is_hard_link ? hard_link_target(overlay, entry->inode.target) : &entry->inode;
    Span name = span_of_text(entry->name);
    FileEntry *old = name.size > 0 ? file_tree_child(overlay->tree, directory, name) : directory;
    if (!inode) {
        stop(walk, "has a hard link to a file that is not there");
    } else if (old && S_ISDIR(old->inode->mode) && S_ISDIR(inode->mode)) {
        old->inode = inode;
        mark_written(overlay, old);
    } else if (name.size == 0) {
        stop(walk, "has a root that is no directory");
    } else {
        add(walk, directory, name, inode);
    }
}

const char *overlay_add(Overlay *overlay, const TarEntry *entries) {
    const char *last_path = NULL;
    FileEntry *directory = NULL;
    overlay->layer++;

    for (const TarEntry *entry = entries; entry; entry = entry->next) {
        Walk walk = {overlay, .makes_directories = true};
        if (entry->directory != last_path)
            directory = walk_to_directory(&walk, file_tree_root(overlay->tree), entry->directory);
        /* An entry may replace a link that led to it. */
        last_path = walk.n_links == 0 ? entry->directory : NULL;

        if (++overlay->n_steps > STEPS_MAX && !walk.problem)
            stop(&walk, TOO_MANY_ENTRIES);
        else if (directory && starts_with(entry->name, WHITEOUT))
            white_out(overlay, directory, entry->name);
        else if (directory)
            put(&walk, directory, entry);
        if (walk.problem)
            return arena_printf(overlay->arena, "%s: %.200s", walk.problem,
                                path_join(overlay->arena, entry->directory, entry->name));
    }
    return NULL;
}
