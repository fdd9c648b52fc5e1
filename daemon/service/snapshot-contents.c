/* What a snapshot holds, in sum and file by file: for `gpulibctl snapshot`, and its --list. */
#include "base/path.h"
#include "health/kernel-events.h"
#include "service/methods.h"
#include "service/replay.h"
#include "snapshot/archive.h"
#include "snapshot/values.h"

enum {
    /* Of each list, so that a reply stays within its limit. */
    LIST_BYTES_MAX = 8 << 20,
    ELEMENT_BYTES = 32,
    /* A listing repeats its directory's path for each name. */
    PATH_BYTES_MAX = 64 << 20,
};

typedef enum Holding {
    HOLDS_NAME,
    HOLDS_TEXT,
    HOLDS_TABLES,
    HOLDS_ERROR,
    HOLDING_COUNT,
} Holding;

static const char *const holding_keys[HOLDING_COUNT] = {"names", "texts", "tables", "unread"};

typedef struct Held {
    const char *path;
    size_t bytes;
    int error;
} Held;

typedef VEC(Held *) HeldList;

typedef struct Contents {
    Arena *arena;
    size_t listed_bytes;
    StringMap known[HOLDING_COUNT];
    HeldList lists[HOLDING_COUNT];
} Contents;

static void hold(Contents *contents, Holding holding, const char *path, size_t bytes, int error) {
    Held *held = string_map_get(&contents->known[holding], path);
    if (!held) {
        held = ARENA_NEW(contents->arena, Held, path, .error = error);
        string_map_put(contents->arena, &contents->known[holding], path, held);
        VEC_PUSH(contents->arena, contents->lists[holding], held);
    }
    held->bytes += bytes;
}

/* As it is named outside its root. */
static const char *full_path(Arena *arena, ItemKey key) {
    return streq(key.root, "/") ? key.path : arena_printf(arena, "%s%s", key.root, key.path);
}

static void hold_listing(Contents *contents, const Item *item) {
    Arena *arena = contents->arena;
    Entries entries = {0};
    listing_from_text(arena, item_text(item), SNAPSHOT_ITEMS_MAX, &entries);
    const char *directory = full_path(arena, item->key);
    FOR_EACH (entry, entries) {
        contents->listed_bytes += strlen(directory) + strlen(entry.name) + sizeof(Held) + ELEMENT_BYTES;
        if (contents->listed_bytes > PATH_BYTES_MAX)
            return;
        hold(contents, HOLDS_NAME, path_join(arena, directory, entry.name), 0, 0);
    }
}

static bool is_failure_to_read(const Item *item) {
    ItemKind kind = item->key.kind;
    bool reads = kind == ITEM_STATUS || kind == ITEM_LISTING || kind == ITEM_OPEN || kind == ITEM_CONTENT ||
                 kind == ITEM_EXCERPT || kind == ITEM_MOUNT ||
                 (kind == ITEM_ACCESS && streq(item->key.detail, "r--"));
    return reads && (error_is_unknown(item->error) || item->error == EACCES || item->error == EPERM);
}

static void hold_item(Contents *contents, const Item *item) {
    ItemKind kind = item->key.kind;
    const char *path = full_path(contents->arena, item->key);
    if (is_failure_to_read(item))
        hold(contents, HOLDS_ERROR, path, 0, item->error);
    if (item->error)
        return;
    if (kind == ITEM_STATUS)
        hold(contents, HOLDS_NAME, path, 0, 0);
    else if (kind == ITEM_LISTING && contents->listed_bytes <= PATH_BYTES_MAX)
        hold_listing(contents, item);
    else if (kind == ITEM_CONTENT)
        hold(contents, HOLDS_TEXT, path, item->value.size, 0);
    else if (kind == ITEM_EXCERPT || kind == ITEM_MODULE)
        hold(contents, HOLDS_TABLES, path, item->value.size, 0);
}

static int held_compare(const void *a, const void *b) {
    return strcmp((*(Held *const *)a)->path, (*(Held *const *)b)->path);
}

static void add_files(json_object *parameters, Holding holding, HeldList list) {
    if (list.n > 0)
        qsort(list.items, list.n, sizeof(Held *), held_compare);
    json_object *array = json_set_array(parameters, holding_keys[holding]);
    size_t room = LIST_BYTES_MAX;
    FOR_EACH (held, list) {
        size_t cost = strlen(held->path) + ELEMENT_BYTES;
        if (cost > room)
            break;
        room -= cost;
        json_object *element = json_append_object(array);
        json_set_string(element, "path", held->path);
        if (holding == HOLDS_ERROR)
            json_set_string(element, "reason", strerror(held->error));
        else if (holding != HOLDS_NAME)
            json_set_integer(element, "bytes", (int64_t)held->bytes);
    }
}

static void add_memory(const Call *call, json_object *parameters) {
    _cleanup_(json_putp) json_object *history = recorded_reply(call, RECORDED_HISTORY, NULL, NULL);
    json_object *described = history ? json_set_object(parameters, "history") : NULL;
    if (described) {
        json_set_integer(described, "events", (int64_t)json_length(json_member(history, "events")));
        json_set_boolean(described, "has_older", json_member_is_true(history, "has_older"));
    }

    _cleanup_(json_putp) json_object *log = recorded_reply(call, KERNEL_LOG, NULL, NULL);
    described = log ? json_set_object(parameters, "kernel_log") : NULL;
    if (described) {
        json_set_integer(described, "faults", (int64_t)json_length(json_member(log, "faults")));
        if (json_member(log, "gap"))
            json_set_string(described, "gap", json_member_bytes(call->arena, log, "reason"));
    }
}

/* `listed` has a bit for each Holding whose files are named, and not only counted. */
static void describe_contents(const Call *call, unsigned listed, json_object *parameters) {
    const Snapshot *snapshot = call->snapshot;
    Contents contents = {call->arena};
    FOR_EACH (item, snapshot->items)
        hold_item(&contents, item);

    json_set_integer(parameters, "taken", snapshot->taken);
    json_set_string(parameters, "release", snapshot->release);
    json_set_boolean(parameters, "keeps_names", snapshot->keeps_names);
    json_set_strings(parameters, "things", snapshot->things);
    json_object_object_add(parameters, "context", json_object_get(snapshot->context));
    add_memory(call, parameters);
    json_object *counts = json_set_object(parameters, "counts");
    for (Holding holding = 0; holding < HOLDING_COUNT; holding++) {
        json_set_integer(counts, holding_keys[holding], (int64_t)contents.lists[holding].n);
        if (listed & 1U << holding)
            add_files(parameters, holding, contents.lists[holding]);
    }
}

void summarize_snapshot(const Call *call, json_object *parameters) {
    describe_contents(call, 1U << HOLDS_ERROR, parameters);
}

json_object *method_snapshot_contents(Call *call) {
    bool with_names = call_boolean(call, "names");
    if (!call->snapshot)
        call->invalid = "context";
    if (call->invalid)
        return call_invalid_parameter(call);
    json_object *parameters = json_object_new_object();
    describe_contents(call, with_names ? ~0U : ~(1U << HOLDS_NAME), parameters);
    return varlink_reply(parameters);
}
