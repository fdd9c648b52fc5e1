#include "formats/document.h"
#include "formats/toml-plus-plus.h"

/* toml++ limits neither of these, so they are counted beforehand, in strings and comments too. */
enum {
    DOTS_MAX = 4096,    /* each may nest a table, and tables are freed by recursion */
    HEADERS_MAX = 4096, /* it looks through all earlier tables for each */
};

static size_t count_of(Span bytes, const char *characters) {
    size_t n = 0;
    for (size_t i = 0; i < bytes.size; i++)
        n += bytes.data[i] && strchr(characters, bytes.data[i]);
    return n;
}

Document document_parse_toml(Arena *arena, Span bytes) {
    if (bytes.size > DOCUMENT_BYTES_MAX || count_of(bytes, ".") > DOTS_MAX ||
        count_of(bytes, "[{") > HEADERS_MAX || count_of(bytes, "=,") > DOCUMENT_VALUES_MAX)
        return DOCUMENT_TOO_LARGE;

    TomlError error = {0};
    json_object *top = toml_to_json((const char *)bytes.data, bytes.size, DOCUMENT_DEPTH_MAX, &error);
    if (top)
        return (Document){top};
    if (error.is_too_deep)
        return DOCUMENT_TOO_DEEP;
    return (Document){.error = arena_strdup(arena, error.description), .line = error.line};
}
