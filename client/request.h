/* From the command line and our own surroundings to a request. */
#pragma once

#include "answer/environment.h"
#include "arguments.h"
#include "base/json.h"

Environment own_environment(Arena *arena);
/* Puts those of the variables that bear on an answer into a `context`, in the place of any that it has. */
void describe_environment(Environment environment, json_object *context);
/* Fills in a request's `context`. */
void describe_context(Arena *arena, const Arguments *arguments, json_object *context);
/* A call of the command's own method. */
json_object *build_request(Arena *arena, const Arguments *arguments);
