/* The kernel log, the PCI bus and an administrator's acknowledgements on the event loop.
 *
 * The journal is closed between reads, so its directories are under an inotify of our own. While nothing is
 * logged, nothing runs. */
#pragma once

#include "service/live-index.h"
#include "service/log-reader.h"
#include "service/replies.h"

typedef struct GpuWatch {
    LiveIndex *live;
    Replies *replies;
    LogReader reader;
    Watcher watcher;

    uv_poll_t notifications;
    uv_poll_t kmsg;
    uv_timer_t next_read;
    uv_timer_t check;

    uint64_t last_read; /* loop time */
    bool survey_due;
    uint64_t state_published;
} GpuWatch;

/* `boot_id` is NULL for the one in /proc. */
void gpu_watch_start(GpuWatch *watch, uv_loop_t *loop, LiveIndex *live, Replies *replies,
                     const char *boot_id);
void gpu_watch_reconfigure(GpuWatch *watch);
void gpu_watch_close(GpuWatch *watch);
/* Follows the loop's last run. */
void gpu_watch_done(GpuWatch *watch);

/* Does now what has been put off, since somebody asks. It may clear the replies. */
void gpu_watch_catch_up(GpuWatch *watch);
/* The same, and looks at the bus, which sends no notifications. */
void gpu_watch_survey(GpuWatch *watch);
/* Why the faults may be incomplete, or NULL. */
const char *gpu_watch_gap(const GpuWatch *watch);
