/* The variables of the caller's environment that bear on an answer. Only these travel in a request. */
#pragma once

#include "base/vec.h"

typedef struct Variable {
    const char *name;
    const char *value;
} Variable;

typedef VEC(Variable) Environment;

/* NULL-terminated. */
extern const char *const relevant_variables[];

/* Whether it may be one by which a Vulkan layer's manifest lets the user turn the layer on or off. Those
 * travel too. */
bool is_layer_switch(const char *name, const char *value);

/* Whether any answer about a process or a service may rest on it. A snapshot holds no other. */
bool is_used_variable(const char *name, const char *value);
/* The same for NAME=VALUE. */
bool is_used_assignment(Arena *arena, const char *assignment);

/* One of the relevant ones that no loader reads. */
bool is_build_variable(const char *name);

/* NULL if it is not set. */
const char *environment_get(Environment environment, const char *name);
/* A copy with one variable set, or unset if `value` is NULL. */
Environment environment_with(Arena *arena, Environment environment, const char *name, const char *value);

/* Whether both have the same variables, apart from those whose names match one of the patterns (or NULL). */
bool environment_equals(Environment a, Environment b, const char *const *ignored);
