/* The commands: which method each one calls, how its reply is shown, and what exit status that means. */
#pragma once

#include "arguments.h"
#include "base/json.h"
#include "terminal.h"

struct Command {
    const char *name;
    const char *method;
    const char *operand_key;
    bool needs_operand;
    bool takes_program;
    void (*show)(Terminal *terminal, const Arguments *arguments, json_object *reply);
    int (*exit_status)(json_object *reply);
};

const Command *command_by_name(const char *name);
