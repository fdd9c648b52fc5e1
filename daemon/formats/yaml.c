/* Builds the tree from libyaml's events. Its own loader has no limit on depth, and knows no types. */

#include <errno.h>
#include <yaml.h>

#include "base/lazy-library.h"
#include "base/string-set.h"
#include "formats/document.h"

#define YAML(function) LAZY(LIBYAML, function)
#define MERGE_KEY "<<"

enum {
    TAG_DIRECTIVES_MAX = 64, /* libyaml compares each with all before it */
};

/* Its aliases share it, so the counts say what a reader will meet below it. */
typedef struct Value {
    json_object *json;
    size_t n_values;
    size_t n_bytes;
    unsigned height;
} Value;

typedef struct Builder {
    Arena *arena;
    Span bytes;
    yaml_parser_t parser;
    yaml_event_t event;
    StringMap anchors; /* of Value */
    json_object *held; /* a reference to each of those */
    size_t n_values;
    size_t n_bytes;
    Document document;
} Builder;

static bool build_value(Builder *builder, unsigned depth, Value *ret);

static unsigned current_line(const Builder *builder) {
    return (unsigned)builder->event.start_mark.line + 1;
}

static bool give_up(Builder *builder, Document document) {
    builder->document = document;
    return false;
}

static bool reject(Builder *builder, const char *error) {
    return give_up(builder, (Document){.error = error, .line = current_line(builder)});
}

static bool next_event(Builder *builder) {
    yaml_parser_t *parser = &builder->parser;
    YAML(yaml_event_delete)(&builder->event);
    if (YAML(yaml_parser_parse)(parser, &builder->event))
        return true;

    const char *error = parser->problem ?: "out of memory";
    if (parser->context)
        error = arena_printf(builder->arena, "%s %s", error, parser->context);
    /* An error of the encoding has only an offset. */
    unsigned line = parser->error == YAML_READER_ERROR
                        ? document_line_at(builder->bytes, parser->problem_offset)
                        : (unsigned)parser->problem_mark.line + 1;
    return give_up(builder, (Document){.error = error, .line = line});
}

static bool is_one_of(const char *text, const char *const *words) {
    FOR_STRINGS (word, words)
        if (streq(text, word))
            return true;
    return false;
}

static json_object *number_of(Arena *arena, const char *text) {
    if (!strchr(DIGITS "+-.", *text))
        return NULL;
    const char *digits = text_replace(arena, text, "_", "");
    const char *octal = starts_with(digits, "0o");
    char *end = NULL;
    errno = 0;
    long long integer = strtoll(octal ?: digits, &end, octal ? 8 : 0);
    if (end > (octal ?: digits) && !*end && errno == 0)
        return json_object_new_int64(integer);
    double real = strtod(digits, &end);
    return !*end && errno == 0 && !digits[strspn(digits, DIGITS "+-.eE")]
               ? json_object_new_double_s(real, text)
               : NULL;
}

static json_object *scalar_of(Arena *arena, const yaml_event_t *event) {
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;
    bool has_type =
        tag ? matches_any(tag, STRINGS(YAML_NULL_TAG, YAML_BOOL_TAG, YAML_INT_TAG, YAML_FLOAT_TAG))
            : event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (has_type && is_one_of(text, STRINGS("", "~", "null", "Null", "NULL")))
        return NULL;
    if (has_type &&
        is_one_of(text, STRINGS("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON")))
        return json_object_new_boolean(true);
    if (has_type &&
        is_one_of(text, STRINGS("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF")))
        return json_object_new_boolean(false);
    json_object *number = has_type ? number_of(arena, text) : NULL;
    return number ?: json_object_new_string_len(text, (int)event->data.scalar.length);
}

static void count_member(Value *container, Value member) {
    container->height = MAX(container->height, member.height + 1);
}

static bool fill_sequence(Builder *builder, unsigned depth, Value *sequence) {
    while (next_event(builder)) {
        if (builder->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        Value item;
        if (!build_value(builder, depth + 1, &item))
            return false;
        json_object_array_add(sequence->json, item.json);
        count_member(sequence, item);
    }
    return false;
}

static bool merge_one(json_object *mapping, json_object *source) {
    if (!json_object_is_type(source, json_type_object))
        return false;
    json_object_object_foreach(source, key, value) {
        if (!json_object_object_get_ex(mapping, key, NULL))
            json_object_object_add(mapping, key, json_object_get(value));
    }
    return true;
}

/* The mapping's own keys win, and then those of the earlier source. */
static bool merge(Builder *builder, json_object *mapping, json_object *sources) {
    bool is_sound = json_object_is_type(sources, json_type_array) || merge_one(mapping, sources);
    FOR_JSON (source, sources)
        is_sound = is_sound && merge_one(mapping, source.value);
    json_object_put(sources);
    return is_sound || reject(builder, "only mappings can be merged");
}

static const char *build_key(Builder *builder, unsigned depth) {
    bool is_scalar = builder->event.type == YAML_SCALAR_EVENT;
    const char *text =
        is_scalar ? arena_strdup(builder->arena, (char *)builder->event.data.scalar.value) : NULL;
    Value key;
    if (!build_value(builder, depth, &key))
        return NULL;
    if (!text || json_object_is_type(key.json, json_type_string))
        text = json_text(key.json) ? arena_strdup(builder->arena, json_text(key.json)) : NULL;
    json_object_put(key.json);
    if (!text)
        reject(builder, "found a key that is no text");
    return text;
}

static bool fill_mapping(Builder *builder, unsigned depth, Value *mapping) {
    StringSet own_keys = {0};
    while (next_event(builder)) {
        if (builder->event.type == YAML_MAPPING_END_EVENT)
            return true;
        bool is_plain = builder->event.type == YAML_SCALAR_EVENT && builder->event.data.scalar.plain_implicit;
        const char *key = build_key(builder, depth + 1);
        unsigned line = current_line(builder);
        Value member;
        if (!key || !next_event(builder) || !build_value(builder, depth + 1, &member))
            return false;
        count_member(mapping, member);
        if (is_plain && streq(key, MERGE_KEY)) {
            if (!merge(builder, mapping->json, member.json))
                return false;
            continue;
        }
        if (!string_set_add(builder->arena, &own_keys, key) && !builder->document.repeated_key) {
            builder->document.repeated_key = key;
            builder->document.repeated_line = line;
        }
        json_object_object_add(mapping->json, key, member.json);
    }
    return false;
}

static bool charge(Builder *builder, unsigned depth, size_t values, size_t bytes) {
    builder->n_values += values;
    builder->n_bytes += bytes;
    if (depth > DOCUMENT_DEPTH_MAX)
        return give_up(builder, DOCUMENT_TOO_DEEP);
    return (builder->n_values <= DOCUMENT_VALUES_MAX && builder->n_bytes <= DOCUMENT_BYTES_MAX) ||
           give_up(builder, DOCUMENT_TOO_LARGE);
}

/* An anchor counts from the end of its value, so no value can hold itself. */
static bool follow_alias(Builder *builder, unsigned depth, Value *ret) {
    const Value *value = string_map_get(&builder->anchors, (const char *)builder->event.data.alias.anchor);
    if (!value)
        return reject(builder, "found undefined alias");
    if (!charge(builder, depth + value->height, value->n_values, value->n_bytes))
        return false;
    *ret = *value;
    json_object_get(ret->json);
    return true;
}

/* Starts at the value's first event, and ends at its last. The caller owns the result. */
static bool build_value(Builder *builder, unsigned depth, Value *ret) {
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(builder, depth, ret);

    bool is_scalar = event->type == YAML_SCALAR_EVENT, is_mapping = event->type == YAML_MAPPING_START_EVENT;
    const yaml_char_t *name = is_scalar    ? event->data.scalar.anchor
                              : is_mapping ? event->data.mapping_start.anchor
                                           : event->data.sequence_start.anchor;
    const char *anchor = name ? arena_strdup(builder->arena, (const char *)name) : NULL;
    size_t values_before = builder->n_values, bytes_before = builder->n_bytes;
    if (!charge(builder, depth, 1, is_scalar ? event->data.scalar.length : 0))
        return false;

    Value value = {is_scalar    ? scalar_of(builder->arena, event)
                   : is_mapping ? json_object_new_object()
                                : json_object_new_array()};
    if (!is_scalar && !(is_mapping ? fill_mapping : fill_sequence)(builder, depth, &value)) {
        json_object_put(value.json);
        return false;
    }
    value.n_values = builder->n_values - values_before;
    value.n_bytes = builder->n_bytes - bytes_before;
    if (anchor) {
        json_object_array_add(builder->held, json_object_get(value.json));
        string_map_put(builder->arena, &builder->anchors, anchor,
                       arena_copy(builder->arena, &value, sizeof(value)));
    }
    *ret = value;
    return true;
}

static void build_document(Builder *builder) {
    do {
        if (!next_event(builder) || builder->event.type == YAML_STREAM_END_EVENT)
            return;
    } while (builder->event.type == YAML_STREAM_START_EVENT ||
             builder->event.type == YAML_DOCUMENT_START_EVENT);

    Value top;
    if (!build_value(builder, 1, &top))
        return;
    if (next_event(builder))
        builder->document.top = top.json;
    else
        json_object_put(top.json);
}

/* Directives come first, and their percent signs look the same in UTF-16. */
static bool has_many_directives(Span bytes) {
    size_t n = 0;
    for (size_t i = 0; i + 2 < bytes.size; i++)
        n += bytes.data[i] == '%' && bytes.data[i + 1 + !bytes.data[i + 1]] == 'T';
    return n > TAG_DIRECTIVES_MAX;
}

Document document_parse_yaml(Arena *arena, Span bytes) {
    if (!YAML(yaml_parser_initialize))
        return (Document){.error = "reading YAML needs " LIBYAML ", which is not installed",
                          .is_unchecked = true};
    if (bytes.size > DOCUMENT_BYTES_MAX || has_many_directives(bytes))
        return DOCUMENT_TOO_LARGE;

    _cleanup_(arena_done) Arena scratch = {0};
    Builder builder = {&scratch, bytes, .held = json_object_new_array()};
    if (!YAML(yaml_parser_initialize)(&builder.parser))
        abort();
    YAML(yaml_parser_set_input_string)(&builder.parser, bytes.data ?: (const unsigned char *)"", bytes.size);
    build_document(&builder);
    YAML(yaml_event_delete)(&builder.event);
    YAML(yaml_parser_delete)(&builder.parser);
    json_object_put(builder.held);

    Document document = builder.document;
    document.error = document.error ? arena_strdup(arena, document.error) : NULL;
    document.repeated_key = document.repeated_key ? arena_strdup(arena, document.repeated_key) : NULL;
    return document;
}
