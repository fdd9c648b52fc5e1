/* The command line. */
#pragma once

#include "dialect.h"
#include "formats.h"

enum {
    EXIT_FINE = 0,
    EXIT_FAULT = 1,
    EXIT_NO_ANSWER = 2, /* bad usage too */
};

typedef struct Command Command;

typedef struct Arguments {
    const Command *command;
    Strings operands;
    const char *operand; /* the first, or NULL */
    const char *program;
    const char *root;
    const char *node;
    const char *from; /* a snapshot */
    const char *on;   /* likewise, for a local thing */
    const char *output;
    bool keeps_names;
    const char *unit;
    const char *container;
    pid_t pid;
    const char *architecture;
    bool has_since;
    int64_t since;
    const char *since_text; /* as it was given */
    const Format *format;   /* NULL for text and JSON */
    bool blocking_only;
    bool verbose;
    bool live;
    const char *timeout; /* of each child of the probe, as it was given; or NULL */
    bool no_live;
    bool no_capture;
    bool pass_status;
    bool json;
    bool yes;
    bool dry_run;
    const Dialect *shell; /* NULL without --shell */
    bool list;
    bool is_for_fix; /* of the question that `fix` asks, whose answer then does not point to `fix` */
} Arguments;

/* False if there is nothing more to do; *ret_status is then the exit status. */
bool arguments_parse(Arena *arena, int argc, char **argv, Arguments *ret, int *ret_status);
/* A value of --since, counted back from `now`. */
bool parse_since(Arena *arena, const char *text, int64_t now, int64_t *ret);
/* The first option that asks as somebody else than this shell, or NULL. */
const char *other_point_of_view(const Arguments *arguments);
/* How many of --pid, --unit, --container, --root and --node are given. */
unsigned count_targets(const Arguments *arguments);
