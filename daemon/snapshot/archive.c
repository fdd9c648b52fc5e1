#include "snapshot/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/lazy-library.h"
#include "snapshot/disk.h"
#include "snapshot/item-lines.h"

#define ZSTD(function) LAZY(LIBZSTD, ZSTD_##function)

#define MANIFEST "gpulib-snapshot.json"
#define TEXTS "texts"
#define TABLES "tables"

#define NO_SNAPSHOT "it is no snapshot of gpulib"
#define DAMAGED "it is damaged"
#define TOO_LARGE "it holds more than the 256 MiB that gpulib reads"

enum {
    FILE_BYTES_MAX = 64 << 20,
    MANIFEST_BYTES_MAX = 1 << 20,
    /* For the headers and the padding of a tar archive. */
    TAR_OVERHEAD_BYTES = 32 << 10,
    COMPRESSION_LEVEL = 3,
};

static const char *lacking_library(void) {
    if (!ARCHIVE(read_new))
        return "this host lacks " LIBARCHIVE ", which snapshots need";
    return ZSTD(compress2) ? NULL : "this host lacks " LIBZSTD " 1.4, which snapshots need";
}

static Span manifest_of(const Snapshot *snapshot) {
    _cleanup_(json_putp) json_object *manifest = json_object_new_object();
    json_set_integer(manifest, "format", SNAPSHOT_FORMAT);
    json_set_string(manifest, "release", snapshot->release);
    json_set_integer(manifest, "taken", snapshot->taken);
    json_set_boolean(manifest, "keeps_names", snapshot->keeps_names);
    json_set_strings(manifest, "things", snapshot->things);
    json_object_object_add(manifest, "context", json_object_get(snapshot->context));
    return span_of_text(arena_printf(snapshot->arena, "%s\n", json_format(manifest)));
}

static bool write_member(struct archive *archive, const char *name, Span bytes, int64_t time) {
    struct archive_entry *entry = ARCHIVE(entry_new)();
    ARCHIVE(entry_set_pathname)(entry, name);
    ARCHIVE(entry_set_mode)(entry, AE_IFREG | 0644);
    ARCHIVE(entry_set_size)(entry, (la_int64_t)bytes.size);
    ARCHIVE(entry_set_mtime)(entry, time, 0);
    bool is_written = ARCHIVE(write_header)(archive, entry) == ARCHIVE_OK &&
                      ARCHIVE(write_data)(archive, bytes.data, bytes.size) == (la_ssize_t)bytes.size;
    ARCHIVE(entry_free)(entry);
    return is_written;
}

static const char *make_tar(const Snapshot *snapshot, Arena *arena, Span *ret) {
    Span manifest = manifest_of(snapshot);
    Span texts = item_lines_format(arena, snapshot->items, false);
    Span tables = item_lines_format(arena, snapshot->items, true);
    size_t room = manifest.size + texts.size + tables.size + TAR_OVERHEAD_BYTES;
    if (room > SNAPSHOT_BYTES_MAX || snapshot->items.n > SNAPSHOT_ITEMS_MAX ||
        manifest.size > MANIFEST_BYTES_MAX)
        return "it would be larger than gpulib reads";

    unsigned char *bytes = arena_alloc(arena, room, 1);
    size_t size = 0;
    struct archive *archive = ARCHIVE(write_new)();
    bool is_written = ARCHIVE(write_set_format_ustar)(archive) == ARCHIVE_OK &&
                      ARCHIVE(write_open_memory)(archive, bytes, room, &size) == ARCHIVE_OK &&
                      write_member(archive, MANIFEST, manifest, snapshot->taken) &&
                      write_member(archive, TEXTS, texts, snapshot->taken) &&
                      write_member(archive, TABLES, tables, snapshot->taken) &&
                      ARCHIVE(write_close)(archive) == ARCHIVE_OK;
    const char *problem =
        is_written ? NULL : arena_strdup(snapshot->arena, ARCHIVE(error_string)(archive) ?: "");
    ARCHIVE(write_free)(archive);
    *ret = (Span){bytes, size};
    return problem;
}

const char *snapshot_pack(const Snapshot *snapshot, Span *ret) {
    _cleanup_(arena_done) Arena scratch = {0};
    Span tar = {0};
    const char *problem = lacking_library() ?: make_tar(snapshot, &scratch, &tar);
    if (problem)
        return problem;

    size_t room = MIN(ZSTD(compressBound)(tar.size), FILE_BYTES_MAX);
    unsigned char *bytes = arena_alloc(snapshot->arena, room, 1);
    ZSTD_CCtx *compressor = ZSTD(createCCtx)();
    ZSTD(CCtx_setParameter)(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD(CCtx_setParameter)(compressor, ZSTD_c_checksumFlag, true);
    size_t size = ZSTD(compress2)(compressor, bytes, room, tar.data, tar.size);
    ZSTD(freeCCtx)(compressor);
    *ret = (Span){bytes, size};
    return ZSTD(isError)(size) ? ZSTD(getErrorName)(size) : NULL;
}

/* What `tar | zstd` has packed does not say its size. Memory that is not written to costs nothing. */
static const char *decompress(Arena *arena, Span file, Span *ret) {
    if (span_integer(file, 0, sizeof(uint32_t), false) != ZSTD_MAGICNUMBER)
        return file.size == 0 ? "it is empty" : NO_SNAPSHOT;
    unsigned long long room = ZSTD(getFrameContentSize)(file.data, file.size);
    if (room == ZSTD_CONTENTSIZE_ERROR)
        return DAMAGED " or cut short";
    if (room == ZSTD_CONTENTSIZE_UNKNOWN)
        room = SNAPSHOT_BYTES_MAX;
    if (room > SNAPSHOT_BYTES_MAX)
        return TOO_LARGE;

    unsigned char *bytes = arena_alloc(arena, room + 1, 1);
    size_t size = ZSTD(decompress)(bytes, room, file.data, file.size);
    *ret = (Span){bytes, size};
    if (!ZSTD(isError)(size))
        return NULL;
    bool is_full = room == SNAPSHOT_BYTES_MAX && ZSTD(getErrorCode)(size) == ZSTD_error_dstSize_tooSmall;
    return is_full ? TOO_LARGE : DAMAGED " or cut short";
}

typedef struct Members {
    Span manifest;
    Span texts;
    Span tables;
} Members;

/* The members stay where they are in the tar. */
static Members find_members(Span tar) {
    Members members = {0};
    struct archive *archive = ARCHIVE(read_new)();
    ARCHIVE(read_support_format_tar)(archive);
    bool is_open = ARCHIVE(read_open_memory)(archive, tar.data, tar.size) == ARCHIVE_OK;
    for (struct archive_entry *entry; is_open && ARCHIVE(read_next_header)(archive, &entry) == ARCHIVE_OK;) {
        const char *name = ARCHIVE(entry_pathname)(entry) ?: "";
        name = starts_with(name, "./") ?: name;
        Span bytes = span_slice(tar, (uint64_t)ARCHIVE(filter_bytes)(archive, 0),
                                (uint64_t)ARCHIVE(entry_size)(entry));
        if (streq(name, MANIFEST))
            members.manifest = bytes;
        else if (streq(name, TEXTS))
            members.texts = bytes;
        else if (streq(name, TABLES))
            members.tables = bytes;
    }
    ARCHIVE(read_free)(archive);
    return members;
}

static const char *read_manifest(Span text, Snapshot *snapshot) {
    Arena *arena = snapshot->arena;
    if (!text.data)
        return NO_SNAPSHOT;
    _cleanup_(json_putp) json_object *manifest =
        text.size <= MANIFEST_BYTES_MAX ? json_parse((const char *)text.data, text.size) : NULL;
    int64_t format = json_member_integer(manifest, "format");
    if (format > SNAPSHOT_FORMAT)
        return arena_printf(arena, "a newer gpulib has written it in format %jd, and this one reads up to %d",
                            (intmax_t)format, SNAPSHOT_FORMAT);
    if (format < 1 || !json_object_is_type(json_member(manifest, "context"), json_type_object))
        return DAMAGED ": its manifest cannot be read";

    snapshot->release = json_member_bytes(arena, manifest, "release") ?: "";
    snapshot->taken = json_member_integer(manifest, "taken");
    snapshot->keeps_names = json_member_is_true(manifest, "keeps_names");
    snapshot->things = json_member_strings(arena, manifest, "things");
    snapshot->context = json_object_get(json_member(manifest, "context"));
    return NULL;
}

static const char *read_items(Members members, Snapshot *snapshot) {
    if (!members.texts.data || !members.tables.data)
        return DAMAGED ": a part of it is missing";
    const char *problem =
        item_lines_parse(members.texts, snapshot) ?: item_lines_parse(members.tables, snapshot);
    if (problem)
        return problem;
    return snapshot_facts(snapshot, snapshot->arena, &(HostFacts){0}) ? NULL
                                                                      : DAMAGED
               ": it does not tell of a processor and a user that gpulib knows";
}

const char *snapshot_unpack(Arena *arena, Span file, Snapshot **ret) {
    Span tar = {0};
    const char *problem = lacking_library() ?: decompress(arena, file, &tar);
    if (problem)
        return problem;
    Members members = find_members(tar);
    Snapshot *snapshot = snapshot_new(arena);
    problem = read_manifest(members.manifest, snapshot) ?: read_items(members, snapshot);
    if (problem)
        snapshot_donep(&snapshot);
    else
        *ret = snapshot;
    return problem;
}

const char *snapshot_read_file(Arena *arena, const char *path, Snapshot **ret) {
    _cleanup_close_ int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        return S_ISDIR(status.st_mode) ? strerror(EISDIR) : "it is no regular file";

    _cleanup_(arena_done) Arena scratch = {0};
    size_t room =
        (S_ISREG(status.st_mode) ? MIN((size_t)status.st_size, FILE_BYTES_MAX) : FILE_BYTES_MAX) + 1;
    unsigned char *bytes = arena_alloc(&scratch, room, 1);
    size_t size = 0;
    for (ssize_t got; size < room && (got = TEMP_FAILURE_RETRY(read(fd, bytes + size, room - size))) != 0;) {
        if (got < 0)
            return strerror(errno);
        size += (size_t)got;
    }
    if (size > FILE_BYTES_MAX)
        return "it is larger than the 64 MiB that a snapshot may have";
    const char *problem = snapshot_unpack(arena, (Span){bytes, size}, ret);
    if (!problem)
        (*ret)->file = path;
    return problem;
}
