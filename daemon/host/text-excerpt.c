#include "host/text-excerpt.h"

#include "host/internal.h"

static Span make_text_excerpt(Arena *arena, Reader *file, void *data) {
    const TextExcerpt *excerpt = data;
    _cleanup_(arena_done) Arena scratch = {0};
    size_t size = MIN(file->size, excerpt->size_max);
    uint64_t start = excerpt->part == TEXT_TAIL ? file->size - size : 0;
    char *text = arena_alloc(&scratch, size + 1, 1);
    reader_read(file, start, text, size);
    return span_of_text(arena_strdup(
        arena, excerpt->filter(&scratch, start > 0 ? strchrnul(text, '\n') : text, excerpt->data)));
}

static int read_excerpt(Host *host, const char *path, TextExcerpt excerpt, Span *ret) {
    Resolution resolution = host_resolve(host, path);
    const Node *node = resolution.node;
    int r = node ? host_check_readable(host, node) : -resolution.error;
    if (!node || r < 0)
        return r;
    if (excerpt.part == TEXT_WHOLE && node->size > excerpt.size_max)
        return -host_note_error(host, node->path, EFBIG);
    return host_excerpt(host, node, (Excerpt){excerpt.name, make_text_excerpt, &excerpt}, ret);
}

const char *host_text_excerpt(Host *host, const char *path, TextExcerpt excerpt) {
    Span text = {0};
    return read_excerpt(host, path, excerpt, &text) < 0 ? NULL : (const char *)text.data;
}

int host_read_abridged(Host *host, Arena *arena, const char *path, TextExcerpt excerpt, const char **ret) {
    Span text = {0};
    int r = host_is_snapshot(host) ? read_excerpt(host, path, excerpt, &text)
                                   : host_read_into(host, arena, path, excerpt.size_max, &text);
    if (r == 0)
        *ret = text.data ? (const char *)text.data : "";
    return r;
}

const char *host_read_abridged_text(Host *host, const char *path, const char *name, TextFilter *filter) {
    const char *text = NULL;
    host_read_abridged(host, host_arena(host), path, (TextExcerpt){name, TEXT_BYTES_MAX, filter}, &text);
    return text;
}

static const char *next_line(const char *at) {
    at = strchrnul(at, '\n');
    return at + (*at != '\0');
}

/* For a short text, this is several times as quick as glibc's strstr() without AVX-512. */
static const char *find(const char *text, const char *wanted) {
    while (*wanted && (text = strchr(text, *wanted)) &&
           ((wanted[1] && text[1] != wanted[1]) || !starts_with(text, wanted)))
        text++;
    return text;
}

static const char *keep_lines_with(Arena *arena, const char *text, const void *wanted) {
    Buffer kept = {0};
    for (const char *line; *text && (line = find(text, wanted));) {
        while (line > text && line[-1] != '\n')
            line--;
        text = next_line(line);
        buffer_append(arena, &kept, line, (size_t)(text - line));
    }
    return buffer_text(&kept);
}

TextExcerpt excerpt_of_lines_with(Arena *arena, const char *wanted, size_t size_max) {
    return (TextExcerpt){arena_printf(arena, "lines with %s", wanted), size_max, keep_lines_with, wanted};
}

const char *keep_lines_starting_with(Arena *arena, const char *text, const void *data) {
    Buffer kept = {0};
    for (const char *line = text; *line; line = next_line(line))
        FOR_STRINGS (start, (const char *const *)data)
            if (starts_with(line, start))
                buffer_append(arena, &kept, line, (size_t)(next_line(line) - line));
    return buffer_text(&kept);
}
