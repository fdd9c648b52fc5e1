#include "health/selected-keys.h"

#include <fnmatch.h>

#include "host/text-excerpt.h"

/* Docker skips a byte order mark, and takes an empty file for no settings. */
static SelectedDocument parse(Arena *arena, Span bytes, DocumentParser *parser) {
    bytes = span_from(bytes, span_starts_with(bytes, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
    const char *text = bytes.size > 0 ? (const char *)bytes.data : "";
    bool is_blank = strspn(text, BLANKS) == bytes.size;
    return (SelectedDocument){is_blank ? (Document){0} : parser(arena, bytes), is_blank,
                              strstr(text, "nvidia")};
}

static Strings ways_below(Arena *arena, Strings ways, const char *key) {
    Strings below = {0};
    FOR_EACH (way, ways) {
        size_t length = strcspn(way, " ");
        if (fnmatch(arena_strndup(arena, way, length), key, 0) == 0)
            VEC_PUSH(arena, below, way + length + (way[length] == ' '));
    }
    return below;
}

static json_object *selected(Arena *arena, json_object *value, Strings ways) {
    if (strings_contain(ways, "") || !value)
        return json_object_get(value);
    if (json_object_is_type(value, json_type_array)) {
        json_object *array = json_object_new_array();
        FOR_JSON (element, value)
            json_object_array_add(array, selected(arena, element.value, ways));
        return array;
    }
    if (!json_object_is_type(value, json_type_object))
        return json_object_new_string("");

    json_object *object = json_object_new_object();
    json_object_object_foreach(value, key, member) {
        Strings below = ways_below(arena, ways, key);
        if (below.n > 0)
            json_object_object_add(object, key, selected(arena, member, below));
    }
    return object;
}

static const char *keep_selected(Arena *arena, const char *text, const void *data) {
    const SelectedKeys *selection = data;
    SelectedDocument file = parse(arena, span_of_text(text), selection->parse);
    _cleanup_(document_done) Document document = file.document;
    Strings ways = {0};
    FOR_STRINGS (way, selection->keys)
        VEC_PUSH(arena, ways, way);

    _cleanup_(json_putp) json_object *excerpt = json_object_new_object();
    json_object *top = selected(arena, document.top, ways);
    /* Whether a file has any setting at all counts for containerd. */
    if (json_object_is_type(top, json_type_object) &&
        json_object_object_length(top) < json_object_object_length(document.top))
        json_object_object_add(top, "...", NULL);
    json_object_object_add(excerpt, "values", top);
    json_set_string(excerpt, "error", document.error);
    json_set_integer(excerpt, "line", document.line);
    json_set_boolean(excerpt, "is_unchecked", document.is_unchecked);
    json_set_boolean(excerpt, "is_blank", file.is_blank);
    json_set_boolean(excerpt, "mentions_nvidia", file.mentions_nvidia);
    return arena_strdup(arena, json_format(excerpt));
}

static SelectedDocument from_excerpt(Arena *arena, const char *text, DocumentParser *parser) {
    _cleanup_(document_done) Document excerpt = document_parse_json(arena, span_of_text(text));
    json_object *top = excerpt.top;
    /* The top of a TOML file is always a table. */
    json_object *values = json_member(top, "values");
    if (!top || (parser == document_parse_toml && values && !json_object_is_type(values, json_type_object)))
        return (SelectedDocument){{.error = "the snapshot's record of it is damaged", .is_unchecked = true}};
    const char *error = json_member_bytes(arena, top, "error");
    Document document = {error ? NULL : json_object_get(values), error,
                         (unsigned)json_member_integer(top, "line"),
                         error && json_member_is_true(top, "is_unchecked")};
    return (SelectedDocument){document, json_member_is_true(top, "is_blank"),
                              json_member_is_true(top, "mentions_nvidia")};
}

int read_selected_keys(Host *host, const char *path, const SelectedKeys *selection, SelectedDocument *ret) {
    Arena *arena = host_arena(host);
    const char *text = NULL;
    Span bytes = {0};
    int r = host_is_snapshot(host)
                ? host_read_abridged(
                      host, arena, path,
                      (TextExcerpt){selection->name, DOCUMENT_BYTES_MAX, keep_selected, selection}, &text)
                : host_read(host, path, DOCUMENT_BYTES_MAX, &bytes);
    if (r == 0)
        *ret = text ? from_excerpt(arena, text, selection->parse) : parse(arena, bytes, selection->parse);
    return r;
}
