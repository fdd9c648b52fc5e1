#include "formats/manifest.h"

#include <limits.h>

#include "base/json.h"

#define UTF8_MARK "\xef\xbb\xbf"

static const char *first_real_line(Arena *arena, const char *text) {
    Strings lines = text_words(arena, starts_with(text, UTF8_MARK) ?: text, "\r\n");
    FOR_EACH (line, lines) {
        const char *trimmed = text_trim(arena, line, BLANKS "\"");
        if (*trimmed && *trimmed != '#')
            return trimmed;
    }
    return NULL;
}

static const char *flaw_of(const char *taken, const char *meant) {
    if (!meant)
        return "names no library";
    if (streq(taken, meant))
        return starts_with(meant, "libOpenCL.so") ? "names the OpenCL loader itself" : NULL;
    if (starts_with(taken, UTF8_MARK))
        return "begins with a byte order mark, which the loader takes as part of the name";
    if (strchr(taken, '\r'))
        return "has Windows line ends, and the loader takes the carriage return as part of the name";
    return "has blanks, quotes, a comment or further lines, which the loader takes as part of the name";
}

Manifest icd_file_parse(Arena *arena, Span bytes, bool first_line_only) {
    if (span_starts_with(bytes, "\xff\xfe") || span_starts_with(bytes, "\xfe\xff"))
        return (Manifest){.flaw = "is saved as UTF-16"};

    const char *text = arena_strndup(arena, (const char *)bytes.data, bytes.size);
    size_t length = first_line_only ? strcspn(text, "\n") : strlen(text) - ends_with(text, "\n");
    const char *taken = arena_strndup(arena, text, length);
    const char *meant = first_real_line(arena, text);
    const char *flaw = flaw_of(taken, meant);
    if (!flaw)
        return (Manifest){.library = taken};
    return (Manifest){.flaw = flaw, .meant = meant && !starts_with(meant, "libOpenCL.so") ? meant : NULL};
}

/* The loaders stop at the end of the first value, so what follows it does not matter. */
static json_object *parse_first_value(Span bytes) {
    json_tokener *tokener = bytes.size > 0 && bytes.size < INT_MAX ? json_tokener_new() : NULL;
    if (!tokener)
        return NULL;
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
    json_object *value = json_tokener_parse_ex(tokener, (const char *)bytes.data, (int)bytes.size);
    json_tokener_free(tokener);
    return value;
}

static const char *salvaged_library(Arena *arena, Span bytes) {
    Span rest = span_after(span_after(bytes, "\"library_path\""), "\"");
    const char *text = arena_strndup(arena, (const char *)rest.data, rest.size);
    return strchr(text, '"') && *text != '"' ? arena_strndup(arena, text, strcspn(text, "\"")) : NULL;
}

Manifest json_manifest_parse(Arena *arena, Span bytes, bool needs_api_version, bool lenient) {
    bool marked = span_starts_with(bytes, UTF8_MARK);
    _cleanup_(json_putp) json_object *top =
        parse_first_value(marked && lenient ? span_from(bytes, strlen(UTF8_MARK)) : bytes);
    if (!top)
        return (Manifest){.flaw = marked && !lenient ? "begins with a byte order mark" : "is not valid JSON",
                          .meant = salvaged_library(arena, bytes),
                          .unparsable = true};

    json_object *driver = json_member(top, "ICD");
    if (!driver && lenient)
        driver = json_member(top, "icd");
    const char *library = json_member_text(driver, "library_path");
    const char *missing = NULL;
    if (needs_api_version && !json_member_text(driver, "api_version"))
        missing = "ICD.api_version";
    if (is_empty(library))
        missing = "ICD.library_path";
    if (!json_member_text(top, "file_format_version"))
        missing = "file_format_version";
    if (missing)
        return (Manifest){.flaw = arena_printf(arena, "lacks %s", missing),
                          .meant = salvaged_library(arena, bytes)};

    const char *bits = json_member_text(driver, "library_arch");
    return (Manifest){.library = arena_strdup(arena, library),
                      .word_bits = bits ? leading_number(bits) : 0,
                      .portability = json_member_is_true(driver, "is_portability_driver")};
}
