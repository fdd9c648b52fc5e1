/* Opening and reading files without side effects. */
#include "host/internal.h"

enum {
    MODULE_MILLISECONDS = 6000,
    SERVICE_MODULE_MILLISECONDS = 800,
    KERNEL_LOG_MILLISECONDS = 1500,
};

typedef struct DiskReader {
    Reader reader;
    Host *host;
    const char *path;
    Stored *store;
    DiskFile file;
} DiskReader;

/* A question sees one state of a file, also if that is "unreadable". But a snapshot may lack one part of a
 * file and hold another. */
int host_note_read_error(Host *host, const char *path, Stored *store, int error) {
    error = host_note_error(host, path, error);
    if (store && error_is_unknown(error) && error != ENOT_RECORDED)
        store->read_error = error;
    return error;
}

int host_check_readable(Host *host, const Node *node) {
    if (!S_ISREG(node->mode))
        return -ENXIO;
    if (node->store->closed) {
        host_refuse(host, node->path);
        return -EACCES;
    }
    return node->store->withheld & R_OK ? -EACCES : -node->store->read_error;
}

static bool is_mounted_noexec(Host *host, const Node *node) {
    const Mount *mount = host_mount_of(host, node->store->on_disk->path);
    return mount && mount->noexec;
}

int host_open_on_disk(Host *host, const Node *node, bool allow_kernel_files, DiskFile *ret) {
    Stored *store = node->store;
    store->opened = true;
    tree_touch(host->tree, store->on_disk);
    int r = DISK_CALL(host->tree, open, store->on_disk, allow_kernel_files, ret);
    /* Its process has ended since we looked. */
    if (r == -ESTALE && matches_any(node->path, STRINGS("/proc/[0-9]*")))
        return -ESRCH;
    if (r < 0)
        return -host_note_read_error(host, node->path, store, -r);
    store->noexec =
        host->options->mounted ? is_mounted_noexec(host, node) : ret->noexec && !host->options->offline;
    return 0;
}

static ssize_t read_piece(Reader *reader, void *buffer, size_t size, uint64_t offset) {
    DiskReader *open = (DiskReader *)reader;
    ssize_t got = DISK_CALL(open->host->tree, read, &open->file, buffer, size, offset);
    return got < 0 ? -host_note_read_error(open->host, open->path, open->store, (int)-got) : got;
}

static Reader *new_disk_reader(Host *host, const char *path, Stored *store, DiskFile file) {
    return &ARENA_NEW(host_arena(host), DiskReader, {.size = file.size, .read = read_piece}, host, path,
                      store, file)
                ->reader;
}

int host_open(Host *host, const Node *node, OpenFile *ret) {
    int r = host_check_readable(host, node);
    if (r < 0)
        return r;
    Stored *store = node->store;
    if (!store->on_disk || (store->content.data && !store->is_kernel_file)) {
        Reader reader = reader_of_bytes(store->content);
        *ret = (OpenFile){arena_copy(host_arena(host), &reader, sizeof(reader)), store->noexec};
        return 0;
    }

    DiskFile file;
    r = host_open_on_disk(host, node, false, &file);
    if (r == 0)
        *ret = (OpenFile){new_disk_reader(host, node->path, store, file), store->noexec};
    return r;
}

static DiskReader *disk_reader_of(const OpenFile *file) {
    return file->reader && file->reader->read ? (DiskReader *)file->reader : NULL;
}

void open_file_stop_read_ahead(const OpenFile *file) {
    DiskReader *open = disk_reader_of(file);
    if (open)
        DISK_CALL(open->host->tree, stop_read_ahead, &open->file);
}

void open_file_done(OpenFile *file) {
    DiskReader *open = disk_reader_of(file);
    if (open)
        DISK_CALL(open->host->tree, close, &open->file);
    file->reader = NULL;
}

/* This is how a driver says that an attribute has no value for its device. */
static bool means_no_value(int error) {
    return error == EINVAL || error == ENODATA || error == ENODEV || error == EOPNOTSUPP;
}

static int read_from_disk(Host *host, Arena *arena, const Node *node, size_t size_max, bool is_kernel_file,
                          Span *ret) {
    DiskFile file;
    int r = host_open_on_disk(host, node, is_kernel_file, &file);
    if (r < 0)
        return r;
    r = disk_read_whole(&host->tree->disk, &file, arena, size_max, ret);
    DISK_CALL(host->tree, close, &file);
    if (is_kernel_file && means_no_value(-r))
        return -ENOENT;
    /* Another caller may allow a larger file. */
    if (r < 0)
        return -host_note_read_error(host, node->path, r == -EFBIG ? NULL : node->store, -r);

    if (arena == host_arena(host)) {
        node->store->content = *ret;
        node->store->is_kernel_file = is_kernel_file;
    }
    return 0;
}

static int read_whole(Host *host, Arena *arena, const char *path, size_t size_max, bool is_kernel_file,
                      Span *ret) {
    Resolution resolution = host_resolve(host, path);
    const Node *node = resolution.node;
    int r = node ? host_check_readable(host, node) : -resolution.error;
    if (!node || r < 0)
        return r;

    const Stored *store = node->store;
    if (MAX(node->size, store->content.size) > size_max)
        return -host_note_error(host, node->path, EFBIG);
    if (store->on_disk && (!store->content.data || (store->is_kernel_file && !is_kernel_file)))
        return read_from_disk(host, arena, node, size_max, is_kernel_file, ret);
    *ret = store->content;
    return 0;
}

int host_read_into(Host *host, Arena *arena, const char *path, size_t size_max, Span *ret) {
    return read_whole(host, arena, path, size_max, false, ret);
}

int host_read(Host *host, const char *path, size_t size_max, Span *ret) {
    return host_read_into(host, host_arena(host), path, size_max, ret);
}

const char *host_read_text(Host *host, const char *path) {
    Span content = {0};
    return host_read(host, path, TEXT_BYTES_MAX, &content) < 0 ? NULL : (const char *)content.data;
}

int host_read_kernel_file(Host *host, const char *path, Span *ret) {
    return host->options->offline
               ? -ENOENT
               : read_whole(host, host_arena(host), path, KERNEL_TEXT_BYTES_MAX, true, ret);
}

const char *host_read_kernel_constant(Host *host, const char *path) {
    Span content = {0};
    return host_read_kernel_file(host, path, &content) < 0 ? NULL : (const char *)content.data;
}

const char *host_read_kernel_text(Host *host, const char *path) {
    const char *text = host_read_kernel_constant(host, path);
    if (text)
        host_resolve(host, path).node->store->is_volatile = true;
    return text;
}

static ModuleInfo read_module(Host *host, const Node *node) {
    /* The service answers nobody meanwhile, and unpacking takes seconds. */
    bool is_service = host->options->public_only;
    if (is_service && !ends_with(node->name, ".ko")) {
        host_refuse(host, node->path);
        return (ModuleInfo){0};
    }
    ModuleInfo info = {0};
    _cleanup_(open_file_done) OpenFile file = {0};
    if (!node->store->on_disk || host_open(host, node, &file) < 0)
        return info;

    int r =
        DISK_CALL(host->tree, read_module, node->store->on_disk->path,
                  is_service ? SERVICE_MODULE_MILLISECONDS : MODULE_MILLISECONDS, host_arena(host), &info);
    if (r < 0 && r != -ENOPKG && r != -ENOEXEC) {
        host_refuse(host, node->path);
        host_add_blind_spot(host, node->path, blind_spot_reason(host_arena(host), -r));
    }
    return info;
}

typedef struct KnownModule {
    bool is_read;
    ModuleInfo info;
} KnownModule;

ModuleInfo host_module_info(Host *host, const char *path) {
    static const char key;
    const Node *node = host_resolve(host, path).node;
    if (!node)
        return (ModuleInfo){0};
    KnownModule *known = node_memo(host, node, &key, sizeof(KnownModule));
    if (!known->is_read)
        *known = (KnownModule){true, read_module(host, node)};
    return known->info;
}

LogCoverage host_read_kernel_log(Host *host, const char *boot_id, LogRecordHandler *handler, void *context) {
    if (host->options->foreign || host->options->public_only)
        return LOG_CLOSED;
    return DISK_CALL(host->tree, read_kernel_log, boot_id, KERNEL_LOG_MILLISECONDS, handler, context);
}
