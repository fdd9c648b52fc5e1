#include "snapshot/item-lines.h"

#include <limits.h>

#include "base/escape.h"
#include "snapshot/archive.h"

enum {
    FIELD_KIND,
    FIELD_ROOT,
    FIELD_PATH,
    FIELD_DETAIL,
    FIELD_ERROR,
    FIELD_SIZE,
    FIELD_COUNT,
};

enum {
    ERRNO_MAX = 4095,
    LINE_BYTES_MAX = 256 << 10,
};

static const char *escaped(Arena *arena, const char *text) {
    if (!strpbrk(text, "\\\t\n"))
        return text;
    return text_replace(arena, text_replace(arena, wire_escape(arena, text), "\t", "\\x09"), "\n", "\\x0a");
}

static const char *line_of(Arena *arena, const Item *item) {
    return arena_printf(arena, "%s\t%s\t%s\t%s\t%d\t%zu\n", item_kind_name(item->key.kind),
                        escaped(arena, item->key.root), escaped(arena, item->key.path),
                        escaped(arena, item->key.detail), item->error, item->value.size);
}

ItemLines item_lines_format(Arena *arena, Items items, bool binary) {
    ItemLines lines = {0};
    FOR_EACH (item, items) {
        if ((strlen(item_text(item)) < item->value.size) != binary)
            continue;
        Span three[] = {span_of_text(line_of(arena, item)), item->value, span_of_text("\n")};
        FOR_ROWS (part, three) {
            VEC_PUSH(arena, lines.parts, *part);
            lines.size += part->size;
        }
    }
    return lines;
}

static bool split_line(Arena *arena, char *line, const char *fields[static FIELD_COUNT]) {
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        const char *field = strsep(&line, "\t");
        fields[i] = field && strchr(field, '\\') ? wire_unescape(arena, field) : field;
        if (!fields[i])
            return false;
    }
    return !line;
}

static bool is_number(const char *text) {
    return *text && strlen(text) < sizeof("999999999") && !text[strspn(text, DIGITS)];
}

/* Takes it off the front of `rest`. */
static bool take_item(Arena *arena, Span *rest, Item *ret) {
    char *line = (char *)rest->data;
    char *end = memchr(line, '\n', MIN(rest->size, LINE_BYTES_MAX));
    const char *fields[FIELD_COUNT];
    if (!end)
        return false;
    *end = '\0';
    if (!split_line(arena, line, fields) || !is_number(fields[FIELD_ERROR]) || !is_number(fields[FIELD_SIZE]))
        return false;

    size_t start = (size_t)(end - line) + 1;
    size_t size = leading_number(fields[FIELD_SIZE]);
    if (!span_holds(*rest, start, size + 1) || line[start + size] != '\n')
        return false;
    line[start + size] = '\0';
    *ret = (Item){
        {item_kind_named(fields[FIELD_KIND]), fields[FIELD_ROOT], fields[FIELD_PATH], fields[FIELD_DETAIL]},
        (int)leading_number(fields[FIELD_ERROR]),
        span_slice(*rest, start, size)};
    *rest = span_from(*rest, start + size + 1);
    return ret->error <= ERRNO_MAX;
}

const char *item_lines_parse(Span bytes, Snapshot *snapshot) {
    for (size_t n = snapshot->items.n; bytes.size > 0; n++) {
        Item item;
        if (n >= SNAPSHOT_ITEMS_MAX)
            return "it holds more items than gpulib reads";
        if (!take_item(snapshot->arena, &bytes, &item))
            return arena_printf(snapshot->arena, "it is damaged: item %zu cannot be read", n + 1);
        /* A later release may add a kind without a new format, if answers are right without it. */
        if (item.key.kind != ITEM_KIND_COUNT)
            snapshot_adopt(snapshot, item);
    }
    return NULL;
}
