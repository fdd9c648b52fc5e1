#include "terminal.h"

#include <sys/ioctl.h>

#include "base/escape.h"

enum {
    WIDTH_MAX = 100, /* longer lines of prose are hard to read */
    WIDTH_MIN = 20,
};

static const char *const style_codes[] = {
    [STYLE_BOLD] = "1",       [STYLE_FAINT] = "2",  [STYLE_GOOD] = "1;32",
    [STYLE_CAUTION] = "1;33", [STYLE_BAD] = "1;31",
};

static size_t detect_width(void) {
    const char *variable = getenv("COLUMNS");
    size_t width = variable ? leading_number(variable) : 0;
    struct winsize size;
    if (width == 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        width = size.ws_col;
    return width == 0 ? WIDTH_MAX : MAX(width, WIDTH_MIN);
}

/* Reading the variables spares us loading a locale. */
static bool detect_unicode(void) {
    FOR_STRINGS (name, STRINGS("LC_ALL", "LC_CTYPE", "LANG")) {
        const char *locale = getenv(name);
        if (!is_empty(locale))
            return strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8");
    }
    return false;
}

Terminal terminal_detect(Arena *arena) {
    return (Terminal){
        .arena = arena,
        .width = detect_width(),
        .colour = isatty(STDOUT_FILENO) && is_empty(getenv("NO_COLOR")) && !streq_ptr(getenv("TERM"), "dumb"),
        .unicode = detect_unicode(),
        .is_for_root = geteuid() == 0,
    };
}

const char *shown(const Terminal *terminal, json_object *value) {
    return json_text(value) ? terminal_escape(terminal->arena, json_text(value)) : "";
}

const char *shown_member(const Terminal *terminal, json_object *object, const char *key) {
    return shown(terminal, json_member(object, key));
}

const char *styled(const Terminal *terminal, Style style, const char *text) {
    if (!terminal->colour || style == STYLE_PLAIN)
        return text;
    return arena_printf(terminal->arena, "\033[%sm%s\033[0m", style_codes[style], text);
}

const char *glyph(const Terminal *terminal, const char *unicode, const char *ascii) {
    return terminal->unicode ? unicode : ascii;
}

size_t text_width(const char *text) {
    size_t width = 0;
    for (bool in_colour = false; *text; text++) {
        in_colour |= *text == '\033';
        width += !in_colour && (*text & 0xc0) != 0x80;
        in_colour &= *text != 'm';
    }
    return width;
}

void print_wrapped(const Terminal *terminal, int indent, int hanging, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Strings words = text_split(terminal->arena, arena_vprintf(terminal->arena, format, arguments), " ");
    va_end(arguments);

    size_t column = (size_t)indent;
    printf("%*s", indent, "");
    for (size_t i = 0; i < words.n; i++) {
        size_t width = text_width(words.items[i]);
        if (i > 0 && column + 1 + width > MIN(terminal->width, WIDTH_MAX)) {
            printf("\n%*s", hanging, "");
            column = (size_t)hanging;
        } else if (i > 0) {
            putchar(' ');
            column++;
        }
        fputs(words.items[i], stdout);
        column += width;
    }
    putchar('\n');
}
