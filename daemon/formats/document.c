#include "formats/document.h"

#include <string.h>

void document_done(Document *document) {
    json_object_put(document->top);
    document->top = NULL;
}

const char *document_describe_error(Arena *arena, const Document *document) {
    return document->line ? arena_printf(arena, "line %u: %s", document->line, document->error)
                          : document->error;
}

unsigned document_line_at(Span bytes, size_t offset) {
    unsigned line = 1;
    for (size_t i = 0; i < MIN(offset, bytes.size); i++)
        line += bytes.data[i] == '\n';
    return line;
}

/* Even when it is strict, json-c takes a key in single quotes, True, NaN and Infinity. The programs whose
 * files these are do not. Returns the offset of the first, or the size. */
static size_t find_extension(Span bytes) {
    bool in_string = false;
    for (size_t i = 0; i < bytes.size; i++) {
        char c = (char)bytes.data[i];
        if (!in_string && c && strchr("'TFNI", c))
            return i;
        in_string ^= c == '"';
        i += c == '\\';
    }
    return bytes.size;
}

Document document_parse_json(Arena *arena, Span bytes) {
    const char *text = bytes.size > 0 ? (const char *)bytes.data : "";
    if (bytes.size > DOCUMENT_BYTES_MAX || json_count_values(text, bytes.size) > DOCUMENT_VALUES_MAX)
        return DOCUMENT_TOO_LARGE;

    json_tokener *tokener = json_tokener_new_ex(DOCUMENT_DEPTH_MAX);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *top = json_tokener_parse_ex(tokener, text, (int)bytes.size);
    size_t end = json_tokener_get_parse_end(tokener);
    /* Only a NUL tells json-c that no more will come. */
    if (json_tokener_get_error(tokener) == json_tokener_continue)
        top = json_tokener_parse_ex(tokener, "", 1);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    if (error == json_tokener_success)
        end = MIN(end, find_extension(bytes));
    if (error == json_tokener_success && end == bytes.size)
        return (Document){top};

    json_object_put(top);
    if (error == json_tokener_error_depth)
        return DOCUMENT_TOO_DEEP;
    const char *words = json_tokener_error_desc(error ?: json_tokener_error_parse_unexpected);
    return (Document){.error = arena_strdup(arena, words), .line = document_line_at(bytes, end)};
}
