/* The system service: the socket, the live index, and the signals and messages of a long-running daemon. */
#pragma once

#include "service/live-gpus.h"
#include "service/live-index.h"
#include "service/metrics-file.h"
#include "service/options.h"
#include "service/replies.h"
#include "service/server.h"

typedef struct Service {
    const Options *options;
    Arena configuration_arena;
    Configuration configuration;
    char *configuration_problem;
    char *host_namespace; /* NULL if it is not known */
    int64_t started;

    Server server;
    LiveIndex live;
    LiveGpus gpus;
    MetricsFile metrics;
    Replies replies;
    uv_pipe_t listener;
    uv_signal_t signals[3];
    uv_timer_t watchdog;
    uv_timer_t check;
    uv_timer_t trim;
} Service;

/* Listens on `inherited_fd`, or makes its own socket if that is -1. Returns the exit status. */
int service_run(const Options *options, int inherited_fd);
