/* Excerpts: the little that is wanted of a large or binary file. */
#include "base/string-set.h"
#include "host/internal.h"
#include "host/what-if.h"

#define UNPACKS "unpacks"

typedef struct FileReader {
    Reader reader;
    Disk *disk;
    const DiskFile *file;
} FileReader;

static ssize_t read_piece(Reader *reader, void *buffer, size_t size, uint64_t offset) {
    const FileReader *open = (FileReader *)reader;
    return open->disk->ops->read(open->disk, open->file, buffer, size, offset);
}

int disk_make_excerpt(Disk *disk, const DiskFile *file, const Excerpt *excerpt, Arena *arena, Span *ret) {
    if (disk->ops->excerpt)
        return disk->ops->excerpt(disk, file, excerpt, arena, ret);
    if (excerpt->is_scattered)
        disk->ops->stop_read_ahead(disk, file);
    FileReader open = {{.size = file->size, .read = read_piece}, disk, file};
    *ret = excerpt->make(arena, &open.reader, excerpt->data);
    return -open.reader.error;
}

bool host_is_snapshot(const Host *host) {
    return host->tree->disk.ops->excerpt;
}

/* An excerpt of a member, which is made as one of its archive. */
typedef struct Nested {
    Stored *store;
    const Excerpt *excerpt; /* NULL to ask only whether it can be unpacked */
} Nested;

static Span make_nested(Arena *arena, Reader *archive, void *data) {
    const Nested *nested = data;
    Stored *store = nested->store;
    if (!store->content.data)
        store->content = store->member->unpack(arena, archive, store->member->data);
    if (!nested->excerpt)
        return span_of_text(store->content.data ? UNPACKS : "");
    Reader reader = reader_of_bytes(store->content);
    return nested->excerpt->make(arena, &reader, nested->excerpt->data);
}

static int ask_archive(Host *host, Nested nested, Span *ret) {
    _cleanup_(arena_done) Arena scratch = {0};
    const Member *member = nested.store->member;
    const char *name = nested.excerpt
                           ? arena_printf(&scratch, "member %s: %s", member->name, nested.excerpt->name)
                           : arena_printf(&scratch, "member %s", member->name);
    return host_excerpt(host, member->archive, (Excerpt){name, make_nested, &nested}, ret);
}

Stored *host_unpack_member(Host *host, const Member *member) {
    static const char key;
    Arena *arena = host_arena(host);
    StringMap *members = node_memo(host, member->archive, &key, sizeof(StringMap));
    Stored *store = string_map_get(members, member->name);
    if (!store) {
        store = ARENA_NEW(arena, Stored, .member = arena_copy(arena, member, sizeof(*member)));
        string_map_put(arena, members, member->name, store);
    }
    Span text = {0};
    return ask_archive(host, (Nested){store}, &text) == 0 && span_starts_with(text, UNPACKS) ? store : NULL;
}

static int make_excerpt(Host *host, const Node *node, const Excerpt *excerpt, Span *ret) {
    const Stored *store = node->store;
    if (store->member && host_is_snapshot(host))
        return ask_archive(host, (Nested){node->store, excerpt}, ret);
    bool is_in_memory = store->content.data && !store->is_kernel_file && !host_is_snapshot(host);
    if (!store->on_disk || is_in_memory) {
        Reader reader = reader_of_bytes(store->content);
        *ret = excerpt->make(host_arena(host), &reader, excerpt->data);
        return 0;
    }

    DiskFile file;
    int r = host_open_on_disk(host, node, false, &file);
    if (r < 0)
        return r;
    r = disk_make_excerpt(&host->tree->disk, &file, excerpt, host_arena(host), ret);
    DISK_CALL(host->tree, close, &file);
    return r < 0 ? -host_note_read_error(host, node->path, node->store, -r) : 0;
}

int host_excerpt(Host *host, const Node *node, Excerpt excerpt, Span *ret) {
    static const char key;
    int r = host_check_readable(host, node);
    if (r < 0)
        return r;
    Arena *arena = host_arena(host);
    StringMap *made = node_memo(host, node, &key, sizeof(StringMap));
    Span *bytes = string_map_get(made, excerpt.name);
    if (!bytes) {
        bytes = ARENA_NEW(arena, Span, 0);
        r = make_excerpt(host, node, &excerpt, bytes);
        if (r < 0)
            return r;
        string_map_put(arena, made, arena_strdup(arena, excerpt.name), bytes);
    }
    *ret = *bytes;
    return 0;
}

const char *host_excerpt_text(Host *host, const Node *node, Excerpt excerpt) {
    Span text = {0};
    return node && host_excerpt(host, node, excerpt, &text) == 0 ? (const char *)text.data : NULL;
}

int host_excerpt_of_program(Host *host, pid_t pid, Excerpt excerpt, Span *ret) {
    host_refuse(host, "another process");
    if (host_refusal(host))
        return -EACCES;

    /* The kernel executes regular files only. */
    const char *path = arena_printf(host_arena(host), "/proc/%d/exe", (int)pid);
    DiskFile file;
    int r = DISK_CALL(host->tree, open_kernel_path, path, &file);
    if (r == 0) {
        r = disk_make_excerpt(&host->tree->disk, &file, &excerpt, host_arena(host), ret);
        DISK_CALL(host->tree, close, &file);
    }
    return r < 0 ? -host_note_error(host, path, -r) : 0;
}

int host_reject_excerpt(Host *host, const Node *node) {
    host_add_blind_spot(host, node->path, "the snapshot's record of it is damaged");
    return -EBADMSG;
}
