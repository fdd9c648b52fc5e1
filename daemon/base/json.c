#include "base/json.h"

#include <limits.h>

#include "base/escape.h"

void json_putp(json_object **json) {
    json_object_put(*json);
}

json_object *json_parse(const char *bytes, size_t size) {
    json_tokener *tokener = size < INT_MAX ? json_tokener_new() : NULL;
    if (!tokener)
        return NULL;

    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *value = json_tokener_parse_ex(tokener, bytes, (int)size);
    bool whole = json_tokener_get_parse_end(tokener) == size;
    json_tokener_free(tokener);
    if (whole)
        return value;
    json_object_put(value);
    return NULL;
}

size_t json_count_values(const char *bytes, size_t size) {
    size_t count = 1;
    char quote = '\0'; /* json-c takes single-quoted keys even when strict */
    for (size_t i = 0; i < size; i++) {
        char c = bytes[i];
        if (quote && c == '\\')
            i++;
        else if (quote && c == quote)
            quote = '\0';
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else if (!quote && (c == ',' || c == '[' || c == '{'))
            count++;
    }
    return count;
}

json_object *json_parse_capped(const char *bytes, size_t size, size_t values_max) {
    return json_count_values(bytes, size) <= values_max ? json_parse(bytes, size) : NULL;
}

size_t json_length(json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *json_member(json_object *object, const char *key) {
    return json_object_is_type(object, json_type_object) ? json_object_object_get(object, key) : NULL;
}

const char *json_text(json_object *value) {
    if (!json_object_is_type(value, json_type_string))
        return NULL;
    const char *text = json_object_get_string(value);
    return strlen(text) == (size_t)json_object_get_string_len(value) ? text : NULL;
}

const char *json_member_text(json_object *object, const char *key) {
    return json_text(json_member(object, key));
}

bool json_member_is(json_object *object, const char *key, const char *text) {
    return streq_ptr(json_member_text(object, key), text);
}

bool json_member_is_true(json_object *object, const char *key) {
    json_object *value = json_member(object, key);
    return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

const char *json_member_bytes(Arena *arena, json_object *object, const char *key) {
    const char *text = json_member_text(object, key);
    return text ? wire_unescape(arena, text) : NULL;
}

Strings json_member_strings(Arena *arena, json_object *object, const char *key) {
    Strings strings = {0};
    FOR_JSON (entry, json_member(object, key)) {
        const char *text = json_text(entry.value);
        const char *bytes = text ? wire_unescape(arena, text) : NULL;
        if (bytes)
            VEC_PUSH(arena, strings, bytes);
    }
    return strings;
}

int64_t json_member_integer(json_object *object, const char *key) {
    json_object *value = json_member(object, key);
    return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : 0;
}

const char *json_format(json_object *value) {
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

void json_set_integer(json_object *object, const char *key, int64_t value) {
    json_object_object_add(object, key, json_object_new_int64(value));
}

static json_object *escaped_string(const char *bytes) {
    _cleanup_(arena_done) Arena arena = {0};
    return bytes ? json_object_new_string(wire_escape(&arena, bytes)) : NULL;
}

void json_set_string(json_object *object, const char *key, const char *bytes) {
    json_object_object_add(object, key, escaped_string(bytes));
}

void json_set_strings(json_object *object, const char *key, Strings strings) {
    json_object *array = json_set_array(object, key);
    FOR_EACH (string, strings)
        json_object_array_add(array, escaped_string(string));
}

void json_set_boolean(json_object *object, const char *key, bool value) {
    json_object_object_add(object, key, json_object_new_boolean(value));
}

json_object *json_set_array(json_object *object, const char *key) {
    json_object *array = json_object_new_array();
    json_object_object_add(object, key, array);
    return array;
}

json_object *json_set_object(json_object *object, const char *key) {
    json_object *member = json_object_new_object();
    json_object_object_add(object, key, member);
    return member;
}

json_object *json_append_object(json_object *array) {
    json_object *element = json_object_new_object();
    json_object_array_add(array, element);
    return element;
}
