#include "formats/ld-cache.h"

#include <errno.h>

#define OLD_MAGIC "ld.so-1.7.0"
#define NEW_MAGIC "glibc-ld.so.cache1.1"
#define EXTENSION_MAGIC 0xeaa42174U
#define HWCAPS_ENTRY (UINT64_C(1) << 62)

/* Sizes, and the offsets of fields. */
enum {
    WORD = 4,
    OLD_COUNT = 12,
    OLD_HEADER = 16,
    OLD_ENTRY = 12,
    NEW_COUNT = 20,
    NEW_BYTE_ORDER = 28,
    NEW_EXTENSIONS = 32,
    NEW_HEADER = 48,
    NEW_ENTRY = 24,
    ENTRY_NAME = 4,
    ENTRY_PATH = 8,
    ENTRY_HWCAP = 16,
    EXTENSIONS_HEADER = 8,
    EXTENSION_OFFSET = 8,
    EXTENSION_SIZE = 12,
    EXTENSION = 16,
};

enum {
    MARK_LITTLE_ENDIAN = 2,
    MARK_BIG_ENDIAN = 3,
    TAG_HWCAPS = 1,
    ISA_LEVEL_SHIFT = 32,
    ISA_LEVEL_MASK = 0x3ff,
};

static uint64_t word(const LdCacheFile *layout, Span bytes, uint64_t offset) {
    return span_integer(bytes, offset, WORD, layout->big_endian);
}

static Span find_hwcaps_names(const LdCacheFile *layout, Span file, uint64_t offset) {
    Span extensions = span_from(file, offset);
    if (offset == 0 || word(layout, extensions, 0) != EXTENSION_MAGIC)
        return (Span){0};

    Span records = span_slice(extensions, EXTENSIONS_HEADER, word(layout, extensions, WORD) * EXTENSION);
    for (; records.size > 0; records = span_from(records, EXTENSION))
        if (word(layout, records, 0) == TAG_HWCAPS)
            return span_slice(file, word(layout, records, EXTENSION_OFFSET),
                              word(layout, records, EXTENSION_SIZE));
    return (Span){0};
}

static bool lay_out_new(LdCacheFile *layout, Span file, Span part) {
    uint64_t mark = span_integer(part, NEW_BYTE_ORDER, 1, false) & 3;
    layout->entries = span_slice(part, NEW_HEADER, word(layout, part, NEW_COUNT) * NEW_ENTRY);
    layout->entry_size = NEW_ENTRY;
    layout->strings = part;
    layout->hwcaps_names = find_hwcaps_names(layout, file, word(layout, part, NEW_EXTENSIONS));
    return layout->entries.data &&
           (mark == 0 || mark == (layout->big_endian ? MARK_BIG_ENDIAN : MARK_LITTLE_ENDIAN));
}

static bool lay_out(LdCacheFile *layout, Span file) {
    if (span_starts_with(file, NEW_MAGIC))
        return lay_out_new(layout, file, file);
    if (!span_starts_with(file, OLD_MAGIC))
        return false;

    uint64_t end = OLD_HEADER + word(layout, file, OLD_COUNT) * OLD_ENTRY;
    Span new_part = span_from(file, (end + 7) & ~UINT64_C(7));
    if (span_starts_with(new_part, NEW_MAGIC))
        return lay_out_new(layout, file, new_part);

    layout->entries = span_slice(file, OLD_HEADER, end - OLD_HEADER);
    layout->entry_size = OLD_ENTRY;
    layout->strings = span_from(file, end);
    return layout->entries.data;
}

static LdCacheEntry read_entry(const LdCacheFile *layout, Span record) {
    LdCacheEntry entry = {
        .flags = (int32_t)word(layout, record, 0),
        .name = span_string(layout->strings, word(layout, record, ENTRY_NAME)),
        .path = span_string(layout->strings, word(layout, record, ENTRY_PATH)),
    };
    uint64_t hwcap = span_integer(record, ENTRY_HWCAP, sizeof(uint64_t), layout->big_endian);
    if (!(hwcap & HWCAPS_ENTRY)) {
        entry.legacy_hwcaps = hwcap;
        return entry;
    }

    Span name = span_slice(layout->hwcaps_names, (hwcap & UINT32_MAX) * WORD, WORD);
    const char *hwcaps = name.data ? span_string(layout->strings, word(layout, name, 0)) : NULL;
    entry.hwcaps = hwcaps ? hwcaps : ""; /* which no processor supports */
    entry.isa_level = (hwcap >> ISA_LEVEL_SHIFT) & ISA_LEVEL_MASK;
    return entry;
}

int ld_cache_open(Span bytes, bool big_endian, LdCacheFile *ret) {
    LdCacheFile file = {.big_endian = big_endian};
    if (!lay_out(&file, bytes))
        return -EBADMSG;
    *ret = file;
    return 0;
}

static size_t count_entries(const LdCacheFile *file) {
    return file->entry_size > 0 ? file->entries.size / file->entry_size : 0;
}

static LdCacheEntry entry_at(const LdCacheFile *file, size_t index) {
    return read_entry(file, span_slice(file->entries, index * file->entry_size, file->entry_size));
}

LdCache ld_cache_entries(Arena *arena, const LdCacheFile *file) {
    LdCache cache = {0};
    for (size_t i = 0; i < count_entries(file); i++) {
        LdCacheEntry entry = entry_at(file, i);
        if (entry.name && entry.path)
            VEC_PUSH(arena, cache, entry);
    }
    return cache;
}

LdCache ld_cache_find(Arena *arena, const LdCacheFile *file, const char *name) {
    LdCache found = {0};
    size_t first = 0;
    for (size_t end = count_entries(file); first < end;) {
        size_t middle = first + (end - first) / 2;
        const char *other = entry_at(file, middle).name;
        if (!other)
            return found;
        if (version_compare(other, name) > 0)
            first = middle + 1;
        else
            end = middle;
    }

    for (; first < count_entries(file); first++) {
        LdCacheEntry entry = entry_at(file, first);
        if (!entry.name || version_compare(entry.name, name) != 0)
            break;
        if (entry.path)
            VEC_PUSH(arena, found, entry);
    }
    return found;
}

static void set_word(const LdCacheFile *layout, char *bytes, uint64_t value) {
    for (size_t i = 0; i < WORD; i++)
        bytes[layout->big_endian ? WORD - 1 - i : i] = (char)(value >> 8 * i);
}

typedef struct EditedEntry {
    const char *name;
    char record[NEW_ENTRY];
} EditedEntry;

Span ld_cache_edited(Arena *arena, Span bytes, const LdCacheFile *file, LdCacheEdit *edit, void *data) {
    Buffer out = {0};
    buffer_append(arena, &out, (const char *)bytes.data, bytes.size);
    size_t n = count_entries(file);
    size_t strings = (size_t)(file->strings.data - bytes.data);
    EditedEntry *entries = arena_alloc(arena, n + 1, sizeof(EditedEntry));
    bool has_new_name = false;
    for (size_t i = 0; i < n; i++) {
        LdCacheEntry old = entry_at(file, i);
        EditedEntry entry = {edit(data, old.name ?: "")};
        memcpy(entry.record, file->entries.data + i * file->entry_size, file->entry_size);
        const char *path = edit(data, old.path ?: "");
        bool is_renamed = old.name && !streq(entry.name, old.name);
        if (is_renamed) {
            set_word(file, entry.record + ENTRY_NAME, out.n - strings);
            buffer_append(arena, &out, entry.name, strlen(entry.name) + 1);
        }
        if (old.path && !streq(path, old.path)) {
            set_word(file, entry.record + ENTRY_PATH, out.n - strings);
            buffer_append(arena, &out, path, strlen(path) + 1);
        }

        /* The loader searches by bisection, and takes the first entry of a name. */
        has_new_name |= is_renamed;
        size_t place = i;
        for (; has_new_name && place > 0 && version_compare(entries[place - 1].name, entry.name) < 0; place--)
            entries[place] = entries[place - 1];
        entries[place] = entry;
    }
    for (size_t i = 0; i < n; i++)
        memcpy(out.items + (file->entries.data - bytes.data) + i * file->entry_size, entries[i].record,
               file->entry_size);
    return (Span){(const unsigned char *)buffer_text(&out), out.n};
}

bool ld_cache_entry_equals(const LdCacheEntry *a, const LdCacheEntry *b) {
    return a->flags == b->flags && streq(a->name, b->name) && streq(a->path, b->path) &&
           streq_ptr(a->hwcaps, b->hwcaps) && a->isa_level == b->isa_level &&
           a->legacy_hwcaps == b->legacy_hwcaps;
}
