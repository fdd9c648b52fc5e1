#include "snapshot/disk.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>

#include "base/path.h"
#include "host/accounts.h"
#include "snapshot/values.h"

enum {
    LISTED_NAMES_MAX = 1 << 17,
    NAMES_BESIDE_MAX = 20000,
};

typedef struct Opened {
    const char *path;
    DiskFile in_source;
} Opened;

typedef struct Listed {
    bool is_whole;
    StringMap names;
} Listed;

typedef struct SnapshotDisk {
    DiskOps ops; /* first, so that a Disk leads here */
    Snapshot *snapshot;
    const DiskOps *source; /* NULL in a replay */
    VEC(Opened) opened;    /* by a DiskFile's handle */
    StringMap listings;    /* a Listed, by the address of its item */
} SnapshotDisk;

/* One operation, and the item that answers it. */
typedef struct Request {
    Snapshot *snapshot;
    ItemKey key;
    const Item *item; /* NULL while there is none */
    bool is_new;      /* the source has to be asked */
    Disk source;
} Request;

static SnapshotDisk *state_of(const Disk *disk) {
    return (SnapshotDisk *)disk->ops;
}

/* Its `ops` are NULL in a replay. */
static Disk source_of(const Disk *disk) {
    return (Disk){state_of(disk)->source, disk->options, disk->handle};
}

static Request request_for(const Disk *disk, ItemKind kind, const char *path, const char *detail) {
    const SnapshotDisk *state = state_of(disk);
    Request request = {state->snapshot, {kind, disk->options->root, path, detail}, .source = source_of(disk)};
    request.item = snapshot_find(state->snapshot, request.key);
    request.is_new = !request.item && state->source;
    return request;
}

#define ASK_SOURCE(request, operation, ...) ((request).source.ops->operation(&(request).source, __VA_ARGS__))

/* `result` is the source's: a negative errno, or anything else for success. */
static void keep(Request *request, ssize_t result, Span value) {
    request->item = snapshot_add(request->snapshot, request->key, result < 0 ? (int)-result : 0,
                                 result < 0 ? (Span){0} : value);
}

static void keep_text(Request *request, ssize_t result, const char *text) {
    keep(request, result, span_of_text(text));
}

static int result_of(const Request *request) {
    return request->item ? -request->item->error : -ENOT_RECORDED;
}

static ssize_t copy_out(Span value, void *buffer, size_t size) {
    size = MIN(size, value.size);
    if (size > 0)
        memcpy(buffer, value.data, size);
    return (ssize_t)size;
}

static int snapshot_attach(Disk *disk) {
    Request request = request_for(disk, ITEM_ROOT, NULL, NULL);
    if (!request.source.ops)
        return result_of(&request);
    int r = request.source.ops->attach(&request.source);
    disk->handle = request.source.handle;
    keep_text(&request, r, "");
    return r;
}

static void snapshot_detach(Disk *disk) {
    Disk source = source_of(disk);
    if (source.ops)
        source.ops->detach(&source);
    disk->handle = source.handle;
}

bool snapshot_facts(Snapshot *snapshot, Arena *arena, HostFacts *ret) {
    const Item *item = snapshot_find(snapshot, (ItemKey){ITEM_MACHINE});
    return item && facts_from_text(arena, item_text(item), ret);
}

/* A snapshot without them is refused when it is read. */
static HostFacts machine_facts(Disk *disk, Arena *arena) {
    const SnapshotDisk *state = state_of(disk);
    HostFacts facts = {0};
    if (snapshot_facts(state->snapshot, arena, &facts) || !state->source)
        return facts;
    Disk source = source_of(disk);
    facts = source.ops->facts(&source, arena);
    snapshot_add(state->snapshot, (ItemKey){ITEM_MACHINE}, 0, span_of_text(facts_to_text(arena, &facts)));
    return facts;
}

/* NULL unless the listing is whole and sound. */
static const StringMap *names_listed(const Disk *disk, const Item *listing) {
    SnapshotDisk *state = state_of(disk);
    Arena *arena = state->snapshot->arena;
    char key[32];
    snprintf(key, sizeof(key), "%p", (const void *)listing);
    Listed *listed = string_map_get(&state->listings, key);
    if (!listed) {
        Entries entries = {0};
        listed = ARENA_NEW(arena, Listed,
                           !listing->error && listing_is_whole(listing->value) &&
                               listing_from_text(arena, item_text(listing), LISTED_NAMES_MAX, &entries) &&
                               entries.n < LISTED_NAMES_MAX);
        FOR_EACH (entry, entries)
            string_map_put(arena, &listed->names, entry.name, listed);
        string_map_put(arena, &state->listings, arena_strdup(arena, key), listed);
    }
    return listed->is_whole ? &listed->names : NULL;
}

static bool listing_lacks(const Disk *disk, const char *path, const char *detail) {
    _cleanup_(arena_done) Arena scratch = {0};
    const Item *listing = request_for(disk, ITEM_LISTING, path_dirname(&scratch, path), detail).item;
    const StringMap *names = listing && path[1] ? names_listed(disk, listing) : NULL;
    return names && !string_map_get(names, path_basename(path));
}

/* A directory that was listed answers for every name. */
static bool is_known_to_be_absent(const Disk *disk, const char *path) {
    return listing_lacks(disk, path, NULL) ||
           (is_like_library(path_basename(path)) && listing_lacks(disk, path, ONLY_LIBRARIES));
}

/* Where one library was sought, a replay will seek others. The other names may be private. */
static void list_libraries_beside(const Disk *disk, const char *path) {
    _cleanup_(arena_done) Arena scratch = {0};
    const char *directory = path_dirname(&scratch, path);
    Request request = request_for(disk, ITEM_LISTING, directory, ONLY_LIBRARIES);
    if (!request.is_new || request_for(disk, ITEM_LISTING, directory, NULL).item)
        return;
    Entries found = {0};
    int r = ASK_SOURCE(request, list, directory, &scratch, NAMES_BESIDE_MAX, &found);
    keep_text(&request, 0, libraries_to_text(&scratch, found, r == 0 && found.n < NAMES_BESIDE_MAX));
}

static int snapshot_access(Disk *disk, const char *path, int rights) {
    char letters[] = {rights & R_OK ? 'r' : '-', rights & W_OK ? 'w' : '-', rights & X_OK ? 'x' : '-', '\0'};
    Request request = request_for(disk, ITEM_ACCESS, path, letters);
    if (request.is_new)
        keep_text(&request, ASK_SOURCE(request, access, path, rights), "");
    return result_of(&request);
}

/* One that is closed answers for every name, too. */
static int access_to_directory_of(Disk *disk, const char *path) {
    _cleanup_(arena_done) Arena scratch = {0};
    return snapshot_access(disk, path_dirname(&scratch, path), X_OK);
}

static int snapshot_stat(Disk *disk, const char *path, struct stat *ret) {
    Request request = request_for(disk, ITEM_STATUS, path, NULL);
    if (request.is_new) {
        int r = ASK_SOURCE(request, stat, path, ret);
        keep_text(&request, r, r < 0 ? "" : status_to_text(request.snapshot->arena, ret));
        if (r == -ENOENT && is_like_library(path_basename(path)))
            list_libraries_beside(disk, path);
        if (r == -EACCES)
            (void)access_to_directory_of(disk, path);
    }
    if (!request.item && access_to_directory_of(disk, path) == -EACCES)
        return -EACCES;
    if (!request.item)
        return is_known_to_be_absent(disk, path) ? -ENOENT : -ENOT_RECORDED;
    return result_of(&request) ?: status_from_text(item_text(request.item), ret) ? 0 : -EBADMSG;
}

static ssize_t snapshot_read_link(Disk *disk, const char *path, char *buffer, size_t size) {
    Request request = request_for(disk, ITEM_LINK, path, NULL);
    if (request.is_new) {
        ssize_t r = ASK_SOURCE(request, read_link, path, buffer, size);
        keep(&request, r, (Span){(unsigned char *)buffer, (size_t)r});
    }
    return result_of(&request) ?: copy_out(span_of_text(item_text(request.item)), buffer, size);
}

/* Where only the size was asked for, only that is kept, as so many zeros. */
static ssize_t snapshot_read_attribute(Disk *disk, const char *path, const char *name, void *buffer,
                                       size_t size) {
    Request request = request_for(disk, ITEM_ATTRIBUTE, path, name);
    if (request.is_new) {
        _cleanup_(arena_done) Arena scratch = {0};
        ssize_t r = ASK_SOURCE(request, read_attribute, path, name, buffer, size);
        keep(&request, r,
             (Span){size > 0 || r <= 0 ? buffer : arena_alloc(&scratch, (size_t)r, 1), (size_t)r});
    }
    if (result_of(&request) < 0)
        return result_of(&request);
    Span value = request.item->value;
    if (size == 0)
        return (ssize_t)value.size;
    return value.size > size ? -ERANGE : copy_out(value, buffer, size);
}

static int snapshot_list(Disk *disk, const char *path, Arena *arena, size_t n_max, Entries *entries) {
    Request request = request_for(disk, ITEM_LISTING, path, NULL);
    if (request.is_new) {
        _cleanup_(arena_done) Arena scratch = {0};
        Entries found = {0};
        int r = ASK_SOURCE(request, list, path, &scratch, n_max, &found);
        keep_text(&request, r, listing_to_text(&scratch, found, found.n < n_max));
    }
    return result_of(&request)
               ?: listing_from_text(arena, item_text(request.item), n_max, entries) ? 0
                                                                                    : -EBADMSG;
}

/* The source's file is opened each time, since more of it may be wanted. `r` is the result of that. */
static int finish_open(Disk *disk, Request *request, int r, DiskFile in_source, DiskFile *ret) {
    SnapshotDisk *state = state_of(disk);
    if (request->is_new)
        keep_text(request, r, opened_to_text(request->snapshot->arena, in_source));
    bool is_open = state->source && r == 0;
    r = r ?: result_of(request) ?: opened_from_text(item_text(request->item), ret) ? 0 : -EBADMSG;
    if (r < 0 && is_open)
        ASK_SOURCE(*request, close, &in_source);
    if (r < 0)
        return r;
    ret->handle = (int)state->opened.n;
    VEC_PUSH(state->snapshot->arena, state->opened, (Opened){request->item->key.path, in_source});
    return 0;
}

static int snapshot_open(Disk *disk, const Node *node, bool allow_kernel_files, DiskFile *ret) {
    Request request = request_for(disk, ITEM_OPEN, node->path, allow_kernel_files ? "kernel" : NULL);
    DiskFile file = {0};
    int r = request.source.ops ? ASK_SOURCE(request, open, node, allow_kernel_files, &file) : 0;
    return finish_open(disk, &request, r, file, ret);
}

static int snapshot_open_kernel_path(Disk *disk, const char *path, DiskFile *ret) {
    Request request = request_for(disk, ITEM_OPEN, path, "kernel");
    DiskFile file = {0};
    int r = request.source.ops ? ASK_SOURCE(request, open_kernel_path, path, &file) : 0;
    return finish_open(disk, &request, r, file, ret);
}

static Opened opened_as(const Disk *disk, const DiskFile *file) {
    return state_of(disk)->opened.items[file->handle];
}

/* Whatever is asked, the bytes of an ELF file are not kept: all that is known of one comes from excerpts. */
static int snapshot_read_whole(Disk *disk, const DiskFile *file, Arena *arena, size_t size_max, Span *ret) {
    Opened opened = opened_as(disk, file);
    Request request = request_for(disk, ITEM_CONTENT, opened.path, NULL);
    if (request.is_new) {
        int r = disk_read_whole(&request.source, &opened.in_source, arena, size_max, ret);
        /* Another caller may allow a larger file. */
        if (r != -EFBIG && (r < 0 || !span_starts_with(*ret, ELFMAG)))
            keep(&request, r, r < 0 ? (Span){0} : *ret);
        return r;
    }
    if (result_of(&request) < 0)
        return result_of(&request);
    *ret = request.item->value;
    return ret->size > size_max ? -EFBIG : 0;
}

/* A part of a file is never kept, since nothing says what it holds. The reader has to use an excerpt. */
static ssize_t snapshot_read(Disk *disk, const DiskFile *file, void *buffer, size_t size, uint64_t offset) {
    Opened opened = opened_as(disk, file);
    Request whole = request_for(disk, ITEM_CONTENT, opened.path, NULL);
    if (result_of(&whole) == 0)
        return copy_out(span_from(whole.item->value, offset), buffer, size);
    return whole.source.ops ? ASK_SOURCE(whole, read, &opened.in_source, buffer, size, offset)
                            : result_of(&whole);
}

/* Without the excerpt, a replay can still make it from a file that it has whole. */
static int snapshot_excerpt(Disk *disk, const DiskFile *file, const Excerpt *excerpt, Arena *arena,
                            Span *ret) {
    Opened opened = opened_as(disk, file);
    Request request = request_for(disk, ITEM_EXCERPT, opened.path, excerpt->name);
    if (request.is_new) {
        int r = disk_make_excerpt(&request.source, &opened.in_source, excerpt, arena, ret);
        /* Most of a snapshot's bytes are here, so they are not copied if they last. */
        request.key.detail = arena_strdup(request.snapshot->arena, excerpt->name);
        if (r == 0 && arena == request.snapshot->arena && ret->data)
            snapshot_adopt(request.snapshot, (Item){request.key, 0, *ret});
        else
            keep(&request, r, r < 0 ? (Span){0} : *ret);
        return r;
    }
    Request whole = request.item ? request : request_for(disk, ITEM_CONTENT, opened.path, NULL);
    if (result_of(&whole) < 0)
        return result_of(&whole);
    Reader reader = reader_of_bytes(whole.item->value);
    *ret = request.item ? request.item->value : excerpt->make(arena, &reader, excerpt->data);
    return 0;
}

static void snapshot_stop_read_ahead(Disk *disk, const DiskFile *file) {
    Disk source = source_of(disk);
    Opened opened = opened_as(disk, file);
    if (source.ops)
        source.ops->stop_read_ahead(&source, &opened.in_source);
}

static int snapshot_test_write_lock(Disk *disk, const DiskFile *file) {
    Opened opened = opened_as(disk, file);
    Request request = request_for(disk, ITEM_LOCK, opened.path, NULL);
    if (request.is_new) {
        int r = ASK_SOURCE(request, test_write_lock, &opened.in_source);
        keep_text(&request, r, r > 0 ? "held" : "free");
    }
    return result_of(&request) ?: streq(item_text(request.item), "held");
}

static void snapshot_close(Disk *disk, const DiskFile *file) {
    Disk source = source_of(disk);
    Opened opened = opened_as(disk, file);
    if (source.ops)
        source.ops->close(&source, &opened.in_source);
}

static int snapshot_find_process(Disk *disk, pid_t pid) {
    _cleanup_(arena_done) Arena scratch = {0};
    Request request = request_for(disk, ITEM_PROCESS, NULL, arena_printf(&scratch, "%d", (int)pid));
    if (request.is_new)
        keep_text(&request, ASK_SOURCE(request, find_process, pid), "");
    return result_of(&request);
}

static int snapshot_ping_mount(Disk *disk, const char *path, int milliseconds) {
    Request request = request_for(disk, ITEM_MOUNT, path, NULL);
    if (request.is_new)
        keep_text(&request, ASK_SOURCE(request, ping_mount, path, milliseconds), "");
    return result_of(&request);
}

static int snapshot_read_module(Disk *disk, const char *path, int milliseconds, Arena *arena,
                                ModuleInfo *ret) {
    Request request = request_for(disk, ITEM_MODULE, path, NULL);
    if (request.is_new) {
        ModuleInfo module = {0};
        int r = ASK_SOURCE(request, read_module, path, milliseconds, arena, &module);
        keep_text(&request, r, module_to_text(arena, &module));
    }
    return result_of(&request) ?: module_from_text(arena, item_text(request.item), ret) ? 0 : -EBADMSG;
}

static int snapshot_find_account(Disk *disk, AccountQuery query, const char *key, int milliseconds,
                                 Arena *arena, const char **ret) {
    Request request =
        request_for(disk, ITEM_ACCOUNT, NULL, arena_printf(arena, "%s %s", account_query_name(query), key));
    if (request.is_new) {
        const char *line = NULL;
        int r = ASK_SOURCE(request, find_account, query, key, milliseconds, arena, &line);
        keep_text(&request, r, line ?: "");
    }
    if (result_of(&request) == 0)
        *ret = item_text(request.item);
    return result_of(&request);
}

/* The log tells of much besides GPUs. So it is not kept, and the events that were found in it are. */
static LogCoverage snapshot_read_kernel_log(Disk *disk, const char *boot_id, int milliseconds,
                                            LogRecordHandler *handler, void *context) {
    Disk source = source_of(disk);
    return source.ops ? source.ops->read_kernel_log(&source, boot_id, milliseconds, handler, context)
                      : LOG_CLOSED;
}

const DiskOps *snapshot_disk(Snapshot *snapshot, const DiskOps *source) {
    static const DiskOps ops = {
        .attach = snapshot_attach,
        .detach = snapshot_detach,
        .facts = machine_facts,
        .stat = snapshot_stat,
        .read_link = snapshot_read_link,
        .read_attribute = snapshot_read_attribute,
        .access = snapshot_access,
        .list = snapshot_list,
        .open = snapshot_open,
        .open_kernel_path = snapshot_open_kernel_path,
        .read = snapshot_read,
        .read_whole = snapshot_read_whole,
        .excerpt = snapshot_excerpt,
        .stop_read_ahead = snapshot_stop_read_ahead,
        .test_write_lock = snapshot_test_write_lock,
        .close = snapshot_close,
        .find_process = snapshot_find_process,
        .ping_mount = snapshot_ping_mount,
        .read_module = snapshot_read_module,
        .find_account = snapshot_find_account,
        .read_kernel_log = snapshot_read_kernel_log,
    };
    return &ARENA_NEW(snapshot->arena, SnapshotDisk, ops, snapshot,
                      snapshot->is_recording ? source ?: &real_disk_ops : NULL)
                ->ops;
}
