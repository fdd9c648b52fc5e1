/* A record of what a machine has answered, item by item. disk.h fills it and replays it, and archive.h keeps
 * it in a file. docs/snapshot-format.md describes each kind's value.
 *
 * One that was read from a file is a stranger's: any value may be anything. */
#pragma once

#include "base/json.h"
#include "base/span.h"
#include "base/string-set.h"

typedef enum ItemKind {
    ITEM_MACHINE,
    ITEM_ROOT,
    ITEM_STATUS,
    ITEM_LINK,
    ITEM_ATTRIBUTE,
    ITEM_ACCESS,
    ITEM_LISTING,
    ITEM_OPEN,
    ITEM_CONTENT,
    ITEM_EXCERPT,
    ITEM_LOCK,
    ITEM_PROCESS,
    ITEM_MOUNT,
    ITEM_MODULE,
    ITEM_ACCOUNT,
    ITEM_REPLY,
    ITEM_KIND_COUNT,
} ItemKind;

/* What was asked. A text that does not apply may be NULL, and is "" in a stored item. */
typedef struct ItemKey {
    ItemKind kind;
    const char *root; /* of the host that asked */
    const char *path;
    const char *detail;
} ItemKey;

typedef struct Item {
    ItemKey key;
    int error;  /* an errno, or 0 */
    Span value; /* followed by a NUL that is not counted */
} Item;

typedef VEC(const Item *) Items;

typedef struct Snapshot {
    Arena *arena;
    bool is_recording; /* and else it is replayed */
    const char *file;  /* that it was read from, or NULL */

    const char *release; /* of the gpulib that took it */
    int64_t taken;       /* seconds since 1970 */
    bool keeps_names;
    Strings things;
    json_object *context; /* of the request, as in the socket's API. Owned */

    Items items;
    StringMap index; /* private, as is the next */
    Buffer spelling;
} Snapshot;

Snapshot *snapshot_new(Arena *arena);
void snapshot_donep(Snapshot **snapshot);

/* NULL if that was never asked. */
const Item *snapshot_find(Snapshot *snapshot, ItemKey key);
/* Copies the key and the value. The first item of a key stands, and is returned. */
const Item *snapshot_add(Snapshot *snapshot, ItemKey key, int error, Span value);
/* The same without copying: all of it has to last as long as the snapshot. */
const Item *snapshot_adopt(Snapshot *snapshot, Item item);
/* These change one of a snapshot's items, and copy nothing. */
void snapshot_set_value(const Item *item, Span value);
void snapshot_set_key(Snapshot *snapshot, const Item *item, ItemKey key);

/* As a file has it. ITEM_KIND_COUNT for a name that is none. */
const char *item_kind_name(ItemKind kind);
ItemKind item_kind_named(const char *name);

static inline const char *item_text(const Item *item) {
    return (const char *)item->value.data;
}
