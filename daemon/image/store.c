#include "image/store.h"

#include "base/path.h"
#include "image/decompressor.h"
#include "image/overlay.h"

enum {
    /* Registries take no larger manifest. */
    JSON_BYTES_MAX = 4 << 20,
    JSON_VALUES_MAX = 20000,
    ALL_JSON_BYTES_MAX = 32 << 20,
    JSON_FILES_MAX = 1024,
    EARLY_LAYERS_MAX = 1024,
};

typedef struct Layer {
    const FileInode *member; /* of an archive */
    const Node *node;        /* of a layout */
    bool has_stated_size;
    OpenFile file;
    Tar tar;
} Layer;

struct Store {
    Arena *arena;
    Streams *streams;
    Host *host;
    Stream *archive; /* NULL for a layout */
    const FileTree *members;
    VEC(Layer) layers;
    TarTally tally;
    size_t n_json_files;
    size_t n_json_bytes;
};

Store *image_store_new(Arena *arena) {
    return ARENA_NEW(arena, Store, arena, streams_new(arena));
}

void image_store_done(Store *store) {
    FOR_EACH (layer, store->layers)
        open_file_done(&layer.file);
    host_closep(&store->host);
    streams_done(store->streams);
}

Host *image_store_host(const Store *store) {
    return store->host;
}

static const char *cannot_be_read(const Store *store, int error) {
    return arena_printf(store->arena, "cannot be read (%s)", strerror(error));
}

static const char *open_host(Store *store, const char *root, const DiskOps *disk) {
    HostOptions options = {.root = root, .directory = "/", .foreign = true, .offline = true, .disk = disk};
    int r = host_new(store->arena, &options, &store->host);
    return r < 0 ? cannot_be_read(store, -r) : NULL;
}

const char *image_store_open_directory(Store *store, const char *path) {
    return open_host(store, arena_strdup(store->arena, path), NULL);
}

static Tar list_layer(Store *store, Layer layer) {
    const FileInode *member = layer.member;
    Stream *stream = member ? stream_of_member(store->archive, member->source, member->offset, member->size)
                            : stream_of_file(store->streams, layer.file.reader);
    /* tar's closing zeros are needed only where nothing else would show that the file was cut. */
    bool has_other_end = member || layer.has_stated_size || stream_is_compressed(stream);
    layer.tar = tar_list(store->arena, stream, &store->tally, (TarOptions){.may_lack_end = has_other_end});
    VEC_PUSH(store->arena, store->layers, layer);
    return layer.tar;
}

/* The manifest comes last. So that a compressed archive need not be unpacked twice, whatever may be a layer
 * is listed on the way. A problem counts only if the manifest names it. */
static bool list_early(void *context, const TarEntry *entry) {
    Store *store = context;
    bool may_be_layer = starts_with(entry->directory, "blobs/") ||
                        (ends_with(entry->name, ".tar") && !has_slash(entry->directory));
    if (!may_be_layer || store->layers.n >= EARLY_LAYERS_MAX)
        return false;
    return !list_layer(store, (Layer){&entry->inode}).is_other_format;
}

const char *image_store_open_archive(Store *store, Reader *file, bool *ret_is_other_format) {
    store->archive = stream_of_file(store->streams, file);
    TarOptions options = {.visitor = stream_is_compressed(store->archive) ? list_early : NULL,
                          .context = store};
    Tar tar = tar_list(store->arena, store->archive, &store->tally, options);
    *ret_is_other_format = tar.is_other_format;
    Overlay overlay = overlay_new(store->arena);
    store->members = overlay.tree;
    return tar.problem ?: overlay_add(&overlay, tar.first) ?: open_host(store, "/", file_tree_disk(overlay.tree));
}

static const char *find_blob(Store *store, Blob blob, const Node **ret) {
    _cleanup_(arena_done) Arena scratch = {0};
    if (path_is_absolute(blob.path) || strstr(arena_printf(&scratch, "/%s/", blob.path), "/../"))
        return "leads out of the image";
    Resolution way = host_resolve(store->host, blob.path);
    if (!way.node && way.error == ENOENT)
        return way.culprit ? "is a link to a file that is not part of the image" : "is missing";
    if (!way.node)
        return cannot_be_read(store, way.error);
    if (!S_ISREG(way.node->mode))
        return "is not a regular file";
    if (blob.size > 0 && way.node->size != (uint64_t)blob.size)
        return arena_printf(store->arena, "%s: it has %ju bytes, and should have %jd",
                            way.node->size < (uint64_t)blob.size ? CUT_SHORT : "is damaged",
                            (uintmax_t)way.node->size, (intmax_t)blob.size);
    *ret = way.node;
    return NULL;
}

const char *image_store_read_json(Store *store, Blob blob, json_object **ret) {
    const Node *node = NULL;
    const char *problem = find_blob(store, blob, &node);
    if (!node)
        return problem;
    if (node->size > JSON_BYTES_MAX)
        return "is larger than the 4 MiB of JSON that gpulib reads";
    store->n_json_bytes += node->size;
    if (++store->n_json_files > JSON_FILES_MAX || store->n_json_bytes > ALL_JSON_BYTES_MAX)
        return "exceeds the 1,024 manifests, or 32 MiB of them, that gpulib reads of an image";

    _cleanup_(arena_done) Arena scratch = {0};
    Span text = {0};
    int r = host_read_into(store->host, &scratch, node->path, JSON_BYTES_MAX, &text);
    if (r < 0)
        return cannot_be_read(store, -r);
    if (json_count_values((const char *)text.data, text.size) > JSON_VALUES_MAX)
        return "has more than the 20,000 JSON values that gpulib reads";
    *ret = json_parse((const char *)text.data, text.size);
    return *ret ? NULL : "is damaged or cut short: it is not valid JSON";
}

Tar image_store_list_layer(Store *store, Blob blob) {
    Layer layer = {.has_stated_size = blob.size > 0};
    const char *problem = find_blob(store, blob, &layer.node);
    if (!layer.node)
        return (Tar){problem};
    if (store->archive)
        layer.member = file_tree_find(store->members, layer.node->path)->inode;
    FOR_EACH (known, store->layers)
        if (layer.member ? known.member == layer.member : same_file(known.node, layer.node))
            return known.tar;

    int r = layer.member ? 0 : host_open(store->host, layer.node, &layer.file);
    return r < 0 ? (Tar){cannot_be_read(store, -r)} : list_layer(store, layer);
}
