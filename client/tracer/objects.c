/* Two facts about an object that the loader has mapped. */
#include "tracer.h"

enum {
    TAG_STRINGS = 5,
    TAG_SYMBOLS = 6,
    TAG_FLAGS = 30,
    TAG_GNU_HASH = 0x6ffffef5,
    FLAG_STATIC_TLS = 0x10,
    SEGMENT_TLS = 7,
    SEGMENTS_MAX = 32,
};

typedef struct FileHeader {
    unsigned char identity[16];
    uint16_t type, machine;
    uint32_t version;
    uintptr_t entry, segments_at, sections_at;
    uint32_t flags;
    uint16_t size, segment_size, n_segments, section_size, n_sections, names_section;
} FileHeader;

typedef struct Segment {
#if UINTPTR_MAX > UINT32_MAX
    uint32_t type, flags;
    uintptr_t offset, address, physical_address, file_size, size, alignment;
#else
    uintptr_t type, offset, address, physical_address, file_size, size, flags, alignment;
#endif
} Segment;

typedef struct HashTable {
    uint32_t n_buckets, first_hashed, n_filter_words, filter_shift;
    uintptr_t filter[];
} HashTable;

static uintptr_t dynamic_value(const Object *object, intptr_t tag) {
    for (const Dynamic *entry = object->dynamic; entry && entry->tag; entry++)
        if (entry->tag == tag)
            return entry->value;
    return 0;
}

static void *at_address(uintptr_t address) {
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* The loader has added the base, unless the dynamic section is read-only. */
static const void *table(const Object *object, intptr_t tag) {
    uintptr_t value = dynamic_value(object, tag);
    return at_address(value && value < object->base ? value + object->base : value);
}

void *object_symbol(const Object *object, const char *name) {
    const HashTable *hashes = table(object, TAG_GNU_HASH);
    const Symbol *symbols = table(object, TAG_SYMBOLS);
    const char *strings = table(object, TAG_STRINGS);
    if (!hashes || !hashes->n_buckets || !symbols || !strings)
        return NULL;

    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    const uint32_t *buckets = (const uint32_t *)(hashes->filter + hashes->n_filter_words);
    const uint32_t *chains = buckets + hashes->n_buckets;
    for (uint32_t i = buckets[hash % hashes->n_buckets]; i;
         i = chains[i - hashes->first_hashed] & 1 ? 0 : i + 1)
        if (symbols[i].value && text_equals(strings + symbols[i].name, name))
            return at_address(object->base + symbols[i].value);
    return NULL;
}

static bool read_at(long fd, uintptr_t offset, void *to, size_t size) {
    return system_call(CALL_LSEEK, fd, (long)offset, 0, 0, 0) >= 0 &&
           system_call(CALL_READ, fd, (long)to, (long)size, 0, 0) == (long)size;
}

/* From the file, since nothing public says where the headers are mapped. */
static size_t tls_size(long fd) {
    static FileHeader header;
    static Segment segments[SEGMENTS_MAX];
    if (!read_at(fd, 0, &header, sizeof(header)) || header.n_segments > SEGMENTS_MAX ||
        !read_at(fd, header.segments_at, segments, header.n_segments * sizeof(*segments)))
        return 0;
    for (size_t i = 0; i < header.n_segments; i++)
        if (segments[i].type == SEGMENT_TLS)
            return segments[i].size + segments[i].alignment;
    return 0;
}

size_t object_static_tls(const Object *object) {
#if defined(__x86_64__) || defined(__i386__)
    /* The linkers of other processors do not always set it. */
    if (!(dynamic_value(object, TAG_FLAGS) & FLAG_STATIC_TLS))
        return 0;
#endif
    long fd = system_call(CALL_OPENAT, CURRENT_DIRECTORY, (long)object->path, OPEN_FOR_READING, 0, 0);
    if (fd < 0)
        return 0;
    size_t size = tls_size(fd);
    system_call(CALL_CLOSE, fd, 0, 0, 0, 0);
    return size;
}
