#include "snapshot/snapshot.h"

#include <stdio.h>

static const char *const kind_names[ITEM_KIND_COUNT] = {
    [ITEM_MACHINE] = "machine", [ITEM_ROOT] = "root",           [ITEM_STATUS] = "status",
    [ITEM_LINK] = "link",       [ITEM_ATTRIBUTE] = "attribute", [ITEM_ACCESS] = "access",
    [ITEM_LISTING] = "listing", [ITEM_OPEN] = "open",           [ITEM_CONTENT] = "content",
    [ITEM_EXCERPT] = "excerpt", [ITEM_LOCK] = "lock",           [ITEM_PROCESS] = "process",
    [ITEM_MOUNT] = "mount",     [ITEM_MODULE] = "module",       [ITEM_ACCOUNT] = "account",
    [ITEM_REPLY] = "reply",
};

const char *item_kind_name(ItemKind kind) {
    return kind_names[kind];
}

ItemKind item_kind_named(const char *name) {
    ItemKind kind = 0;
    while (kind < ITEM_KIND_COUNT && !streq(kind_names[kind], name))
        kind++;
    return kind;
}

Snapshot *snapshot_new(Arena *arena) {
    return ARENA_NEW(arena, Snapshot, arena);
}

void snapshot_donep(Snapshot **snapshot) {
    if (*snapshot)
        json_putp(&(*snapshot)->context);
}

static ItemKey completed(ItemKey key) {
    return (ItemKey){key.kind, key.root ?: "", key.path ?: "", key.detail ?: ""};
}

/* Valid until the next call. The lengths keep two keys from running together. */
static const char *spell(Snapshot *snapshot, ItemKey key) {
    char head[64];
    snprintf(head, sizeof(head), "%u %zu %zu ", key.kind, strlen(key.root), strlen(key.path));
    snapshot->spelling.n = 0;
    FOR_STRINGS (part, STRINGS(head, key.root, key.path, key.detail))
        buffer_add(snapshot->arena, &snapshot->spelling, part);
    return buffer_text(&snapshot->spelling);
}

const Item *snapshot_find(Snapshot *snapshot, ItemKey key) {
    return string_map_get(&snapshot->index, spell(snapshot, completed(key)));
}

const Item *snapshot_adopt(Snapshot *snapshot, Item item) {
    Arena *arena = snapshot->arena;
    item.key = completed(item.key);
    const char *spelling = spell(snapshot, item.key);
    Item *stored = string_map_get(&snapshot->index, spelling);
    if (stored)
        return stored;
    stored = arena_copy(arena, &item, sizeof(item));
    string_map_put(arena, &snapshot->index, arena_strdup(arena, spelling), stored);
    VEC_PUSH(arena, snapshot->items, stored);
    return stored;
}

const Item *snapshot_add(Snapshot *snapshot, ItemKey key, int error, Span value) {
    Arena *arena = snapshot->arena;
    key = completed(key);
    unsigned char *bytes = arena_alloc(arena, value.size + 1, 1);
    if (value.size > 0)
        memcpy(bytes, value.data, value.size);
    return snapshot_adopt(snapshot, (Item){{key.kind, arena_strdup(arena, key.root),
                                            arena_strdup(arena, key.path), arena_strdup(arena, key.detail)},
                                           error,
                                           {bytes, value.size}});
}

void snapshot_set_value(const Item *item, Span value) {
    ((Item *)item)->value = value;
}

void snapshot_set_key(Snapshot *snapshot, const Item *item, ItemKey key) {
    if (key.root == item->key.root && key.path == item->key.path && key.detail == item->key.detail)
        return;
    ((Item *)item)->key = key;
    string_map_put(snapshot->arena, &snapshot->index, arena_strdup(snapshot->arena, spell(snapshot, key)),
                   (Item *)item);
}
