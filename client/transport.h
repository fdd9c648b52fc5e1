/* Getting a request answered: by the system service if it can, and else by a private gpulibd. */
#pragma once

#include "base/json.h"

/* The reply or error message, or NULL after saying why there is none. */
json_object *ask(Arena *arena, json_object *request);
/* It inherits `stream`, unless that is negative, and may then take as long as reading that takes. */
json_object *ask_private_instance(Arena *arena, json_object *request, int stream);
json_object *ask_service_only(json_object *request);
/* A descriptor, or a negative number after saying why there is none. */
int connect_to_service(void);

/* The path of another of our programs, which lie beside this one wherever that is. */
const char *sibling_program(Arena *arena, const char *name);
