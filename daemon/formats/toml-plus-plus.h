/* The door to toml++, which is C++: Debian 12 has no TOML library in C. Only toml.c goes through it. */
#pragma once

#include <json-c/json.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TomlError {
    char description[256];
    unsigned line;
    int is_too_deep;
} TomlError;

/* NULL on error. The parser recurses for each part of a dotted key, so the caller has to limit those. */
json_object *toml_to_json(const char *bytes, size_t size, unsigned depth_max, TomlError *error);

#ifdef __cplusplus
}
#endif
