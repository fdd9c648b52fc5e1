#include "index/watcher.h"

#include <errno.h>
#include <stdalign.h>
#include <sys/inotify.h>

enum {
    WATCH_MASK = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_MODIFY | IN_CLOSE_WRITE | IN_DELETE_SELF |
                 IN_MOVE_SELF | IN_ONLYDIR | IN_DONT_FOLLOW | IN_EXCL_UNLINK,
    READ_BYTES = 16 << 10,
    READS_MAX = 16, /* at a time, so that a flood of changes does not hold up the answers */
};

void watcher_init(Watcher *watcher) {
    *watcher = (Watcher){.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    if (watcher->fd < 0)
        watcher->shortage = errno;
}

void watcher_done(Watcher *watcher) {
    FOR_EACH (watch, watcher->watches)
        free(watch.path);
    arena_done(&watcher->arena);
    closep(&watcher->fd);
}

static size_t first_position(const Watcher *watcher, int descriptor) {
    size_t low = 0;
    for (size_t high = watcher->watches.n; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (watcher->watches.items[middle].descriptor < descriptor)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Watch *watch_at(const Watcher *watcher, size_t position, int descriptor) {
    bool matches = position < watcher->watches.n && watcher->watches.items[position].descriptor == descriptor;
    return matches ? &watcher->watches.items[position] : NULL;
}

void watcher_add(Watcher *watcher, const char *path) {
    if (watcher->fd < 0)
        return;
    int descriptor = inotify_add_watch(watcher->fd, path, WATCH_MASK);
    /* If it has gone or was closed meanwhile, its parent's watch has seen that. */
    if (descriptor < 0 && (errno == ENOSPC || errno == ENOMEM))
        watcher->shortage = errno;
    if (descriptor < 0)
        return;

    size_t position = first_position(watcher, descriptor);
    for (Watch *watch; (watch = watch_at(watcher, position, descriptor)); position++) {
        if (streq(watch->path, path)) {
            watch->wanted = true;
            return;
        }
    }
    VEC_INSERT(&watcher->arena, watcher->watches, position, (Watch){descriptor, xstrdup(path), true});
}

void watcher_begin_sweep(Watcher *watcher) {
    if (watcher->fd >= 0)
        watcher->shortage = 0;
    for (size_t i = 0; i < watcher->watches.n; i++)
        watcher->watches.items[i].wanted = false;
}

void watcher_end_sweep(Watcher *watcher) {
    Watch *watches = watcher->watches.items;
    size_t kept = 0;
    for (size_t i = 0; i < watcher->watches.n; i++) {
        int descriptor = watches[i].descriptor;
        if (watches[i].wanted) {
            watches[kept++] = watches[i];
            continue;
        }
        free(watches[i].path);
        bool shared =
            (kept > 0 && watches[kept - 1].descriptor == descriptor) || watch_at(watcher, i + 1, descriptor);
        if (!shared)
            inotify_rm_watch(watcher->fd, descriptor);
    }
    watcher->watches.n = kept;
}

static void hand_over(const Watcher *watcher, const struct inotify_event *event, ChangeHandler *handler,
                      void *context) {
    Change change = {.name = event->len > 0 ? event->name : "", .is_directory = event->mask & IN_ISDIR};
    if (event->mask & IN_Q_OVERFLOW)
        handler(context, &change);

    size_t position = first_position(watcher, event->wd);
    for (const Watch *watch; (watch = watch_at(watcher, position, event->wd)); position++) {
        change.directory = watch->path;
        handler(context, &change);
    }
}

void watcher_read(Watcher *watcher, ChangeHandler *handler, void *context) {
    alignas(struct inotify_event) char buffer[READ_BYTES];
    ssize_t size = 0;
    for (int i = 0;
         i < READS_MAX && watcher->fd >= 0 && (size = read(watcher->fd, buffer, sizeof(buffer))) > 0; i++) {
        for (const char *at = buffer; at < buffer + size;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            hand_over(watcher, event, handler, context);
            at += sizeof(*event) + event->len;
        }
    }
}
