#include "base/escape.h"

#include "base/encoding.h"
#include "base/text.h"

static bool is_printable(Character character) {
    /* C0, DEL and C1; then Unicode's direction marks, line separators and direction overrides. */
    static const struct {
        uint32_t first, last;
    } controls[] = {{0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},
                    {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}};

    FOR_ROWS (range, controls)
        if (character.code >= range->first && character.code <= range->last)
            return false;
    return character.length > 0;
}

static bool is_all_printable(const char *text) {
    _cleanup_(utf8_done) Utf8 utf8 = {0};
    for (Character character; *text; text += character.length) {
        character = utf8_read(&utf8, text);
        if (!is_printable(character))
            return false;
    }
    return true;
}

static void add_hex(Arena *arena, Buffer *buffer, char byte) {
    static const char digits[] = "0123456789abcdef";
    char escaped[] = {'\\', 'x', digits[(unsigned char)byte >> 4], digits[byte & 0xf]};
    buffer_append(arena, buffer, escaped, sizeof(escaped));
}

const char *wire_escape(Arena *arena, const char *bytes) {
    _cleanup_(utf8_done) Utf8 utf8 = {0};
    Buffer escaped = {0};
    while (*bytes) {
        size_t length = utf8_read(&utf8, bytes).length;
        if (length == 0)
            add_hex(arena, &escaped, *bytes);
        else if (*bytes == '\\')
            buffer_add(arena, &escaped, "\\\\");
        else
            buffer_append(arena, &escaped, bytes, length);
        bytes += MAX(length, 1);
    }
    return buffer_text(&escaped);
}

const char *wire_unescape(Arena *arena, const char *text) {
    char *bytes = arena_alloc(arena, strlen(text) + 1, 1);
    for (char *out = bytes; *text; out++) {
        if (text[0] != '\\' || text[1] == '\\') {
            *out = *text;
            text += *text == '\\' ? 2 : 1;
            continue;
        }
        if (text[1] != 'x' || !text[2])
            return NULL;
        char digits[] = {text[2], text[3], '\0'};
        *out = (char)strtol(digits, NULL, 16);
        if (strspn(digits, DIGITS "abcdefABCDEF") != 2 || !*out)
            return NULL;
        text += 4;
    }
    return bytes;
}

const char *terminal_escape(Arena *arena, const char *text) {
    _cleanup_(utf8_done) Utf8 utf8 = {0};
    Buffer escaped = {0};
    while (*text) {
        Character character = utf8_read(&utf8, text);
        if (is_printable(character)) {
            buffer_append(arena, &escaped, text, character.length);
            text += character.length;
        } else {
            add_hex(arena, &escaped, *text++);
        }
    }
    return buffer_text(&escaped);
}

static bool is_plain_in_shell(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || (c && strchr("_-+./:,@", c));
}

static const char *quote_with_printf(Arena *arena, const char *bytes) {
    Buffer word = {0};
    buffer_add(arena, &word, "\"$(printf '");
    for (const char *at = bytes; *at; at++) {
        bool looks_like_option = at == bytes && *at == '-';
        if (is_plain_in_shell(*at) && !looks_like_option)
            buffer_append(arena, &word, at, 1);
        else
            buffer_add(arena, &word, arena_printf(arena, "\\%03o", (unsigned char)*at));
    }
    buffer_add(arena, &word, "')\"");
    return buffer_text(&word);
}

const char *shell_quote(Arena *arena, const char *bytes) {
    const char *plain_end = bytes;
    while (is_plain_in_shell(*plain_end))
        plain_end++;
    if (*bytes && !*plain_end)
        return bytes;
    if (!is_all_printable(bytes))
        return quote_with_printf(arena, bytes);
    return arena_printf(arena, "'%s'", strings_join(arena, text_split(arena, bytes, "'"), "'\\''"));
}

bool shell_can_quote(const char *bytes) {
    return !ends_with(bytes, "\n");
}

const char *utf8_shorten(Arena *arena, const char *text, size_t size_max) {
    if (strlen(text) <= size_max)
        return text;
    size_t length = size_max - strlen("...");
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return arena_printf(arena, "%.*s...", (int)length, text);
}
