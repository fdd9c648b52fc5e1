#include "explain/plain-text.h"

#include "base/text.h"

enum {
    SEQUENCE_BYTES_MAX = 64, /* so this much waits in the block for what follows it */
    ESCAPE = 0x1b,
    GROUP_BYTES_MAX = 100,
};

/* Code points that stand for plain ASCII, or for nothing. */
static const struct {
    unsigned first, last;
    char plain;
} look_alikes[] = {
    {'\t', '\t', ' '},      {'\n', '\r', '\n'},     {0, 0x1f, 0},          {'"', '"', '\''},
    {'`', '`', '\''},       {0x91, 0x94, '\''}, /* Windows-1252's quotation marks */
    {0xa0, 0xa0, ' '},      {0xab, 0xab, '\''},     {0xad, 0xad, 0},       {0xb4, 0xb4, '\''},
    {0xbb, 0xbb, '\''},     {0x2000, 0x200a, ' '},  {0x200b, 0x200f, 0},   {0x2010, 0x2015, '-'},
    {0x2018, 0x201f, '\''}, {0x2028, 0x2029, '\n'}, {0x202f, 0x202f, ' '}, {0x2212, 0x2212, '-'},
    {0x2500, 0x259f, ' '}, /* box drawing */
    {0x3000, 0x3000, ' '},  {0x300c, 0x300f, '\''}, {0xfeff, 0xfeff, 0},   {0xff1a, 0xff1a, ':'},
};

/* As syslog, HTML and `cat -v` write characters. */
static const struct {
    const char *spelling;
    char character;
} spellings[] = {
    {"#012", '\n'}, {"#015", '\n'},   {"#011", ' '},   {"#033", ESCAPE}, {"^[", ESCAPE},
    {"^M", '\n'},   {"&quot;", '\''}, {"&#39;", '\''}, {"&#x27;", '\''}, {"&apos;", '\''},
    {"&gt;", '>'},  {"&lt;", '<'},    {"&nbsp;", ' '},
};

/* Each after_*() returns what follows its kind of log prefix, or NULL. */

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

/* What loggers and quoting put in front of each line would stand in the middle of a wrapped message. */
static size_t log_prefix_length(const char *line) {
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

static void pass_on(PlainText *text) {
    text->line[text->length] = '\0';
    size_t skipped = text->continued ? 0 : log_prefix_length(text->line);
    text->sink(text->data, text->line + skipped, text->length - skipped);
    text->continued = true;
    text->length = 0;
}

/* A path may hold blanks, so it is taken to go on until a file's extension shows. */
static bool has_left_path(const PlainText *text) {
    const char *backslash = memrchr(text->line, '\\', text->length);
    size_t n = backslash ? (size_t)(text->line + text->length - backslash) : 0;
    return backslash && (memchr(backslash, ':', n) || memmem(backslash, n, ".dll", strlen(".dll")));
}

static void end_line(PlainText *text) {
    /* A wrapped path goes on in the next line. */
    text->in_windows_path &=
        text->length == 0 || (memchr(text->line, '\\', text->length) && !has_left_path(text));
    if (text->length > 2 && memcmp(text->line + text->length - 2, " |", 2) == 0)
        text->length -= 2;
    if (text->length > 0 || text->continued) {
        text->line[text->length++] = '\n';
        pass_on(text);
    }
    text->continued = text->blank_due = false;
}

static void append(PlainText *text, const char *bytes, size_t size) {
    if (text->blank_due) {
        text->blank_due = false;
        if (text->length > 0 || text->continued)
            append(text, " ", 1);
    }
    while (size > 0) {
        size_t n = MIN(size, PLAIN_PIECE_MAX - text->length);
        memcpy(text->line + text->length, bytes, n);
        text->length += n;
        bytes += n;
        size -= n;
        if (text->length == PLAIN_PIECE_MAX)
            pass_on(text);
    }
}

/* `original` is what to keep if the character has no plainer form. */
static void put(PlainText *text, unsigned point, const char *original, size_t size) {
    char plain = (char)point;
    bool is_plain = point < 0x80;
    for (size_t i = 0; i < ARRAY_SIZE(look_alikes) && point != ' '; i++) {
        if (point >= look_alikes[i].first && point <= look_alikes[i].last) {
            plain = look_alikes[i].plain;
            is_plain = true;
            break;
        }
    }
    if (!is_plain)
        append(text, original, size);
    else if (plain == '\n')
        end_line(text);
    else if (plain == ' ')
        text->blank_due = true;
    else if (plain)
        append(text, &plain, 1);
    text->in_windows_path &= !is_plain || plain != '\'';
}

/* Each of the functions that take something returns what follows it. */

static const char *skip_terminal_control(const char *at) {
    size_t n = 1;
    if (*at == '(' && at[1])
        return at + 2;
    if (*at != '[')
        return at;
    while (n < SEQUENCE_BYTES_MAX / 2 && at[n] >= ' ' && at[n] <= '?')
        n++;
    return at[n] >= '@' && at[n] <= '~' ? at + n + 1 : at;
}

static const char *take_point(PlainText *text, unsigned point, const char *rest) {
    char bytes[UTF8_BYTES_MAX];
    if (point == ESCAPE)
        return skip_terminal_control(rest);
    put(text, point, bytes, utf8_write(&text->utf8, point, bytes));
    return rest;
}

static const char *take_number(PlainText *text, const char *at, size_t n_digits) {
    char digits[5] = "";
    for (size_t i = 0; i < n_digits; i++) {
        if (!at[i] || !strchr(DIGITS "abcdefABCDEF", at[i]))
            return NULL;
        digits[i] = at[i];
    }
    unsigned point = (unsigned)strtoul(digits, NULL, 16);
    if (n_digits > 2 || point < 0x80)
        return take_point(text, point, at + n_digits);
    append(text, &(char){(char)point}, 1);
    return at + n_digits;
}

static bool follows_drive_letter(const PlainText *text) {
    const char *end = text->line + text->length;
    return !text->blank_due && text->length >= 2 && end[-1] == ':' &&
           (text->length == 2 || strchr(" '([;=", end[-3]));
}

/* Go's and Docker's errors are quoted several times over, so any run of backslashes counts as one. */
static const char *take_backslashes(PlainText *text, const char *at) {
    const char *limit = at + SEQUENCE_BYTES_MAX / 4;
    while (*at == '\\' && at < limit)
        at++;
    if (*at == '"' || *at == '\'' || *at == '/' || *at == '\\')
        return at;

    text->in_windows_path = follows_drive_letter(text) || (text->in_windows_path && !has_left_path(text));
    if (!text->in_windows_path) {
        if (*at == 'n' || *at == 'r' || *at == 't')
            return take_point(text, *at == 't' ? ' ' : '\n', at + 1);
        if (starts_with(at, "033"))
            return skip_terminal_control(at + 3);
        const char *rest = *at == 'u' || *at == 'x' ? take_number(text, at + 1, *at == 'u' ? 4 : 2) : NULL;
        if (rest)
            return rest;
    }
    text->in_windows_path = true;
    append(text, "\\", 1);
    return at;
}

/* A byte that is no UTF-8 stays as it is, unless it is one of the look-alikes. */
static const char *take_beyond_ascii(PlainText *text, const char *at) {
    Character character = utf8_read(&text->utf8, at);
    if (character.length == 0)
        character = (Character){1, (unsigned char)*at};
    put(text, character.code, at, character.length);
    return at + character.length;
}

static const char *take_special(PlainText *text, const char *at) {
    if (*at == '\\')
        return take_backslashes(text, at);
    if (*at & 0x80)
        return take_beyond_ascii(text, at);
    FOR_ROWS (row, spellings)
        if (*at == *row->spelling && starts_with(at, row->spelling))
            return take_point(text, (unsigned char)row->character, at + strlen(row->spelling));
    return take_point(text, (unsigned char)*at, at + 1);
}

static const bool is_special[256] = {[0 ... ' '] = true, ['"'] = true, ['#'] = true, ['&'] = true,
                                     ['\\'] = true,      ['^'] = true, ['`'] = true, [0x80 ... 0xff] = true};

/* Most of a log needs no change, and is copied in runs. */
static const char *take_ordinary(PlainText *text, const char *start, const char *end) {
    const unsigned char *at = (const unsigned char *)start;
    while (at < (const unsigned char *)end && (!is_special[*at] || (*at == ' ' && !is_special[at[1]])))
        at++;
    append(text, start, (size_t)((const char *)at - start));
    return (const char *)at;
}

static void take_block(PlainText *text, size_t n_kept) {
    const char *at = text->block;
    const char *end = at + text->n_block - n_kept;
    text->block[text->n_block] = '\0';
    while (at < end)
        at = is_special[(unsigned char)*at] ? take_special(text, at) : take_ordinary(text, at, end);
    text->n_block -= (size_t)(at - text->block);
    memmove(text->block, at, text->n_block);
}

void plain_text_feed(PlainText *text, Span bytes) {
    while (bytes.size > 0) {
        size_t n = MIN(bytes.size, PLAIN_BLOCK_BYTES - text->n_block);
        memcpy(text->block + text->n_block, bytes.data, n);
        text->n_block += n;
        bytes = span_from(bytes, n);
        if (text->n_block == PLAIN_BLOCK_BYTES)
            take_block(text, SEQUENCE_BYTES_MAX);
    }
}

void plain_text_finish(PlainText *text) {
    take_block(text, 0);
    end_line(text);
    utf8_done(&text->utf8);
}
