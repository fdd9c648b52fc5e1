#include "explain/log-prefix.h"

#include "base/text.h"

enum {
    GROUP_BYTES_MAX = 100,
};

/* Each of these returns what follows its kind of prefix, or NULL. */

static const char *after_word(const char *text) {
    const char *end = text + strcspn(text, " \n");
    return *end == ' ' ? end + 1 : NULL;
}

static const char *after_one_of(const char *text, const char *const *words) {
    FOR_STRINGS (word, words)
        if (*text == *word && starts_with(text, word))
            return text + strlen(word);
    return NULL;
}

static const char *after_ornament(const char *text) {
    size_t n = strspn(text, ">|#!-");
    if (n > 0 && text[n] == ' ')
        return text + n + 1;
    return after_one_of(text, STRINGS("// ", "E "));
}

/* [ 12.345], [rank0]: or (Worker pid=7). Not a list of names, nor the name by which amdgpu speaks. */
static const char *after_group(const char *text) {
    if ((*text != '[' && *text != '(') || after_one_of(text, STRINGS("[drm", "['", "[/")))
        return NULL;
    const char *end = memchr(text, *text == '[' ? ']' : ')', strnlen(text, GROUP_BYTES_MAX));
    if (!end || (*text == '(' && !memmem(text, (size_t)(end - text), "pid=", strlen("pid="))))
        return NULL;
    end += end[1] == ':' ? 2 : 1;
    return end + (*end == ' ');
}

/* A date or a time, but not a version or a PCI address. */
static const char *after_stamp(const char *text) {
    size_t n = is_digit(*text) && !starts_with(text, "0000:") ? strspn(text, DIGITS ":.,/TZ+-") : 0;
    size_t n_separators = 0;
    for (size_t i = 0; i < n; i++)
        n_separators += text[i] == ':' || text[i] == '-' || text[i] == '/';
    return n_separators >= 2 && text[n] == ' ' ? text + n + 1 : NULL;
}

static const char *after_month_and_day(const char *text) {
    bool has_month = *text >= 'A' && *text <= 'Z' && strnlen(text, 4) == 4 && text[3] == ' ';
    const char *time = has_month && is_digit(text[4]) ? after_word(text + 4) : NULL;
    return time ? after_stamp(time) : NULL;
}

/* "web-1 | ", as Docker Compose writes it. */
static const char *after_service_name(const char *text) {
    const char *rest = after_word(text);
    return rest ? starts_with(rest, "| ") : NULL;
}

static const char *after_tag(const char *text) {
    const char *rest = text ? after_word(text) : NULL;
    return rest && (starts_with(text, "kernel: ") || (rest - text > 3 && starts_with(rest - 3, "]:"))) ? rest
                                                                                                       : NULL;
}

/* These are too much like ordinary words to be taken for a prefix unless a time stands before them. */
static const char *after_sender_or_level(const char *text) {
    const char *const *levels = STRINGS("DEBUG ", "INFO ", "WARNING ", "WARN ", "ERROR ", "FATAL ",
                                        "ERROR: ", "WARNING: ", "stderr F ", "stdout F ");
    return after_one_of(text, levels) ?: after_tag(text) ?: after_tag(after_word(text));
}

size_t log_prefix_length(const char *line) {
    bool stamped = false;
    for (const char *at = line;;) {
        const char *rest = after_group(at) ?: after_stamp(at) ?: after_month_and_day(at);
        stamped |= rest != NULL;
        rest = rest ?: after_ornament(at) ?: stamped ? after_sender_or_level(at) : NULL;
        if (!rest && at == line)
            rest = after_service_name(at);
        if (!rest)
            return (size_t)(at - line);
        at = rest;
    }
}
