/* The commands: which method each one calls, how its reply is shown, and what exit status that means. */
#pragma once

#include "arguments.h"
#include "base/json.h"
#include "terminal.h"

typedef enum AnswerSource {
    FROM_EITHER, /* the service, or else a private instance */
    FROM_SERVICE,
    FROM_STREAM, /* the service, for as long as it runs */
    FROM_PROBE,
    FROM_NOBODY, /* it calls no method */
} AnswerSource;

enum {
    NEEDS_OPERAND = 1 << 0,
    TAKES_PROGRAM = 1 << 1,
    TAKES_ARCHITECTURE = 1 << 2, /* and the rest of a context */
    TAKES_SINCE = 1 << 3,
};

struct Command {
    const char *name;
    const char *method;
    AnswerSource source;
    const char *operand_key; /* NULL if it takes none */
    unsigned takes;
    void (*show)(Terminal *terminal, const Arguments *arguments, json_object *reply);
    int (*exit_status)(json_object *reply);
};

const Command *command_by_name(const char *name);
