/* Directories under inotify. libuv's wrapper is of no use here: it hides the overflow of the queue, and the
 * end of a watch. */
#pragma once

#include "base/text.h"

typedef struct Watch {
    int descriptor;
    char *path;
    bool wanted;
} Watch;

typedef struct Watcher {
    int fd; /* -1 if inotify is not to be had */
    Arena arena;
    VEC(Watch) watches; /* sorted by descriptor; one directory can have several paths */
    int shortage;       /* the errno that kept a directory from being watched, or 0 */
} Watcher;

typedef struct Change {
    const char *directory; /* NULL: events were lost, so anything may have changed */
    const char *name;      /* "" for the directory itself */
    bool is_directory;
} Change;

typedef void ChangeHandler(void *context, const Change *change);

void watcher_init(Watcher *watcher);
void watcher_done(Watcher *watcher);

/* Watches whatever directory has this path now. */
void watcher_add(Watcher *watcher, const char *path);
/* Between these two, add every directory that is still wanted. The other watches then end. */
void watcher_begin_sweep(Watcher *watcher);
void watcher_end_sweep(Watcher *watcher);

/* Hands over the events that are waiting. */
void watcher_read(Watcher *watcher, ChangeHandler *handler, void *context);
