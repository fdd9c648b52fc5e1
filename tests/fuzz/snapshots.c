/* Snapshots: the file, and its items. */
#include <zstd.h>

#include "base/lazy-library.h"
#include "parsers.h"
#include "snapshot/archive.h"
#include "snapshot/item-lines.h"
#include "snapshot/values.h"

static void unpack(Arena *arena, Span file) {
    _cleanup_(snapshot_donep) Snapshot *snapshot = NULL;
    const char *problem = snapshot_unpack(arena, file, &snapshot);
    promise(!snapshot != !problem);
    touch(problem);
    if (!snapshot)
        return;
    touch(snapshot->release);
    touch_all(snapshot->things);

    _cleanup_(snapshot_donep) Snapshot *again = NULL;
    if (!snapshot_pack(snapshot, &file))
        promise(!snapshot_unpack(arena, file, &again) && again->items.n == snapshot->items.n);
}

/* As the file, and as the tar archive in it. */
void fuzz_snapshot_archive(Arena *arena, Input input) {
    unpack(arena, input.bytes);

    Span tar = with_tar_checksums(arena, input.bytes);
    size_t room = ZSTD_COMPRESSBOUND(tar.size);
    unsigned char *file = arena_alloc(arena, room, 1);
    unpack(arena, (Span){file, LAZY(LIBZSTD, ZSTD_compress)(file, room, tar.data, tar.size, 1)});
}

static void read_as_each_kind(Arena *arena, const char *text) {
    struct stat status;
    if (status_from_text(text, &status))
        promise(status.st_size >= 0 && status_from_text(status_to_text(arena, &status), &status));
    opened_from_text(text, &(DiskFile){0});

    Entries entries = {0};
    listing_from_text(arena, text, SIZE_MAX, &entries);
    FOR_EACH (entry, entries)
        promise(*entry.name && !strchr(entry.name, '/') && !streq(entry.name, ".."));

    HostFacts facts;
    if (facts_from_text(arena, text, &facts))
        promise(facts.self.groups.n > 0 && facts_from_text(arena, facts_to_text(arena, &facts), &facts));
    ModuleInfo module;
    if (module_from_text(arena, text, &module))
        touch(module_to_text(arena, &module));
}

static bool same_bytes(Span a, Span b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static Span joined(Arena *arena, ItemLines lines) {
    unsigned char *bytes = arena_alloc(arena, lines.size, 1);
    unsigned char *end = bytes;
    FOR_EACH (part, lines.parts)
        end = mempcpy(end, part.data, part.size);
    return (Span){bytes, lines.size};
}

void fuzz_snapshot_items(Arena *arena, Input input) {
    read_as_each_kind(arena, input.text);

    Snapshot *read = snapshot_new(arena);
    touch(item_lines_parse((Span){arena_copy(arena, input.bytes.data, input.bytes.size), input.bytes.size},
                           read));
    Snapshot *again = snapshot_new(arena);
    for (int binary = 0; binary <= 1; binary++)
        promise(!item_lines_parse(joined(arena, item_lines_format(arena, read->items, binary)), again));
    promise(again->items.n == read->items.n);
    FOR_EACH (item, read->items) {
        const Item *same = snapshot_find(again, item->key);
        promise(item->value.data[item->value.size] == '\0');
        promise(same && same->error == item->error && same_bytes(same->value, item->value));
    }
}
