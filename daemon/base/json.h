/* Typed access to json-c, whose getters convert silently and whose output passes invalid UTF-8 through. */
#pragma once

#include <json-c/json.h>

#include "base/text.h"

/* Visits each element of an array; anything else, NULL included, counts as empty. */
#define FOR_JSON(item, array)                                                                                \
    for (struct {                                                                                            \
             json_object *list, *value;                                                                      \
             size_t next;                                                                                    \
         } item = {.list = (array)};                                                                         \
         item.next < json_length(item.list) &&                                                               \
         (item.value = json_object_array_get_idx(item.list, item.next++), true);)

void json_putp(json_object **json);

/* NULL unless the bytes are exactly one JSON value. */
json_object *json_parse(const char *bytes, size_t size);
/* The same, and NULL if they may hold more than `values_max` values. */
json_object *json_parse_capped(const char *bytes, size_t size, size_t values_max);
/* An upper bound on the values that parsing would allocate. */
size_t json_count_values(const char *bytes, size_t size);

size_t json_length(json_object *array);
/* NULL when absent, null, or when `object` is no object. */
json_object *json_member(json_object *object, const char *key);
/* NULL unless it is a string without a NUL inside. The text is as it was sent, still escaped. */
const char *json_text(json_object *value);
const char *json_member_text(json_object *object, const char *key);
bool json_member_is(json_object *object, const char *key, const char *text);
bool json_member_is_true(json_object *object, const char *key);

/* The member's own bytes, or NULL. */
const char *json_member_bytes(Arena *arena, json_object *object, const char *key);
/* The same for each string of an array. */
Strings json_member_strings(Arena *arena, json_object *object, const char *key);
/* 0 unless it is an integer. */
int64_t json_member_integer(json_object *object, const char *key);
/* On one line. Owned by `value`. */
const char *json_format(json_object *value);

/* These take any bytes and wire-escape them. NULL becomes null. */
void json_set_string(json_object *object, const char *key, const char *bytes);
void json_set_strings(json_object *object, const char *key, Strings strings);
void json_set_integer(json_object *object, const char *key, int64_t value);
void json_set_boolean(json_object *object, const char *key, bool value);
/* These return the new, empty container, which its parent owns. */
json_object *json_set_array(json_object *object, const char *key);
json_object *json_set_object(json_object *object, const char *key);
json_object *json_append_object(json_object *array);
