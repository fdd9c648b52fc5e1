/* The commands: which method each one calls, how its reply is shown, and what exit status that means. */
#pragma once

#include "arguments.h"
#include "base/json.h"
#include "terminal.h"

enum {
    NEEDS_OPERAND = 1 << 0,
    TAKES_PROGRAM = 1 << 1,
    TAKES_ARCHITECTURE = 1 << 2, /* and the rest of a context */
    TAKES_SINCE = 1 << 3,
    TAKES_TARGET = 1 << 4,     /* --pid, --unit, --container or --root */
    TAKES_WORDS = 1 << 5,      /* any number of operands */
    TAKES_COMMAND = 1 << 6,    /* and from the first on, options are theirs */
    TAKES_MONITORING = 1 << 7, /* --format and --blocking */
    TAKES_LIVE = 1 << 8,
    TAKES_APIS = 1 << 9, /* any number of them, as operands */
    TAKES_YES = 1 << 10,
    TAKES_REPAIRS = 1 << 11, /* --dry-run and --shell */
    TAKES_TOPIC = 1 << 12,   /* the name of a command, as its operand */
    TAKES_LIST = 1 << 13,
    TAKES_FROM = 1 << 14,
    TAKES_OUTPUT = 1 << 15, /* -o and --keep-names; and any number of operands */
    TAKES_ON = 1 << 16,
    TAKES_SNAPSHOTS = 1 << 17, /* any number of them, as operands */
};

struct Command {
    const char *name;
    int (*perform)(const Arguments *arguments); /* returns the exit status */
    const char *method;
    const char *operand_key; /* NULL if it takes none */
    unsigned takes;
    void (*show)(Terminal *terminal, const Arguments *arguments, json_object *reply);
    int (*exit_status)(json_object *reply);
    bool is_for_scripts; /* so its standard output has nothing but the result */
    bool streams;        /* so its JSON is a line for each reply */
};

const Command *command_by_name(const char *name);
