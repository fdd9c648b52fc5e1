#include "snapshot/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <poll.h>
#include <zstd.h>

#include "base/lazy-library.h"
#include "base/path.h"
#include "base/times.h"
#include "snapshot/disk.h"
#include "snapshot/item-lines.h"
#include "snapshot/values.h"

#define ZSTD(function) LAZY(LIBZSTD, ZSTD_##function)

#define MANIFEST "gpulib-snapshot.json"
#define TEXTS "texts"
#define TABLES "tables"

#define NO_SNAPSHOT "it is no snapshot of gpulib"
#define DAMAGED "it is damaged"
#define CUT_SHORT DAMAGED " or cut short"
#define TOO_LARGE "it holds more than the 256 MiB that gpulib reads"
#define UNREADABLY_LARGE "it would be larger than gpulib reads"
#define FILE_TOO_LARGE "it is larger than the 64 MiB that a snapshot may have"

enum {
    FILE_BYTES_MAX = 64 << 20,
    /* A file that says it unpacks to more than so many times its size has to show it first. */
    BELIEVED_RATIO_MAX = 32,
    /* For the program at the other end of a named pipe to start. */
    WRITER_MILLISECONDS = 1000,
    PIPE_BYTES = 64 << 10,
    /* Level 3 takes twice as long, for a file that is 6% smaller. */
    COMPRESSION_LEVEL = 1,
};

static const char *lacking_library(void) {
    if (!ARCHIVE(read_new))
        return "this host lacks " LIBARCHIVE ", which snapshots need";
    return ZSTD(compressStream2) ? NULL : "this host lacks " LIBZSTD " 1.4, which snapshots need";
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

typedef struct Contents {
    ItemLines manifest;
    ItemLines texts;
    ItemLines tables;
    int64_t time;
} Contents;

/* The tar is compressed as it is written, since to hold it whole would cost a tenth of a snapshot's time. */
typedef struct Sink {
    Arena *arena;
    ZSTD_CCtx *compressor; /* NULL to count alone */
    ZSTD_outBuffer block;
    size_t n_taken;
    Buffer file;
} Sink;

static bool feed(Sink *sink, ZSTD_inBuffer in, ZSTD_EndDirective directive) {
    size_t held_back = 0;
    do {
        sink->block.pos = 0;
        held_back = ZSTD(compressStream2)(sink->compressor, &sink->block, &in, directive);
        buffer_append(sink->arena, &sink->file, sink->block.dst, sink->block.pos);
        if (ZSTD(isError)(held_back))
            return false;
    } while (in.pos < in.size || (directive == ZSTD_e_end && held_back > 0));
    return true;
}

static la_ssize_t take_bytes(struct archive *archive, void *data, const void *bytes, size_t size) {
    (void)archive;
    Sink *sink = data;
    sink->n_taken += size;
    return !sink->compressor || feed(sink, (ZSTD_inBuffer){bytes, size}, ZSTD_e_continue) ? (la_ssize_t)size
                                                                                          : -1;
}

static bool write_member(struct archive *archive, const char *name, ItemLines lines, int64_t time) {
    struct archive_entry *entry = ARCHIVE(entry_new)();
    ARCHIVE(entry_set_pathname)(entry, name);
    ARCHIVE(entry_set_mode)(entry, AE_IFREG | 0644);
    ARCHIVE(entry_set_size)(entry, (la_int64_t)lines.size);
    ARCHIVE(entry_set_mtime)(entry, time, 0);
    bool is_written = ARCHIVE(write_header)(archive, entry) == ARCHIVE_OK;
    FOR_EACH (part, lines.parts)
        is_written =
            is_written && ARCHIVE(write_data)(archive, part.data, part.size) == (la_ssize_t)part.size;
    ARCHIVE(entry_free)(entry);
    return is_written;
}

static bool write_tar(const Contents *contents, Sink *sink) {
    struct archive *archive = ARCHIVE(write_new)();
    bool is_written = ARCHIVE(write_set_format_ustar)(archive) == ARCHIVE_OK &&
                      ARCHIVE(write_set_bytes_per_block)(archive, 0) == ARCHIVE_OK &&
                      ARCHIVE(write_open)(archive, sink, NULL, take_bytes, NULL) == ARCHIVE_OK &&
                      write_member(archive, MANIFEST, contents->manifest, contents->time) &&
                      write_member(archive, TEXTS, contents->texts, contents->time) &&
                      write_member(archive, TABLES, contents->tables, contents->time) &&
                      ARCHIVE(write_close)(archive) == ARCHIVE_OK;
    ARCHIVE(write_free)(archive);
    return is_written;
}

/* The file says its size, which spares its reader a pass. */
static bool write_compressed(const Contents *contents, size_t tar_size, Arena *arena, Span *ret) {
    Sink sink = {arena, ZSTD(createCCtx)(), {arena_alloc(arena, ZSTD_BLOCKSIZE_MAX, 1), ZSTD_BLOCKSIZE_MAX}};
    ZSTD(CCtx_setParameter)(sink.compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD(CCtx_setParameter)(sink.compressor, ZSTD_c_checksumFlag, true);
    ZSTD(CCtx_setPledgedSrcSize)(sink.compressor, tar_size);
    bool is_written = write_tar(contents, &sink) && feed(&sink, (ZSTD_inBuffer){"", 0}, ZSTD_e_end);
    ZSTD(freeCCtx)(sink.compressor);
    *ret = (Span){(const unsigned char *)sink.file.items, sink.file.n};
    return is_written;
}

const char *snapshot_pack(const Snapshot *snapshot, Span *ret) {
    if (lacking_library())
        return lacking_library();
    _cleanup_(arena_done) Arena scratch = {0};
    Span manifest = manifest_of(snapshot);
    Contents contents = {{{&manifest, 1}, manifest.size},
                         item_lines_format(&scratch, snapshot->items, false),
                         item_lines_format(&scratch, snapshot->items, true),
                         snapshot->taken};
    Sink counter = {0};
    if (!write_tar(&contents, &counter))
        return "libarchive has failed";
    if (counter.n_taken > SNAPSHOT_BYTES_MAX || snapshot->items.n > SNAPSHOT_ITEMS_MAX ||
        manifest.size > OBJECT_BYTES_MAX)
        return UNREADABLY_LARGE;
    if (!write_compressed(&contents, counter.n_taken, snapshot->arena, ret))
        return "libzstd has failed";
    return ret->size > FILE_BYTES_MAX ? UNREADABLY_LARGE : NULL;
}

/* pzstd starts with a skippable frame. */
static bool is_zstd(Span file) {
    uint64_t magic = span_integer(file, 0, sizeof(uint32_t), false);
    return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

/* Unpacks it and keeps nothing, so that a compression bomb is refused before it has cost memory. */
static const char *measure(Span file, size_t *ret) {
    _cleanup_(arena_done) Arena scratch = {0};
    ZSTD_inBuffer in = {file.data, file.size};
    ZSTD_outBuffer out = {arena_alloc(&scratch, ZSTD_BLOCKSIZE_MAX, 1), ZSTD_BLOCKSIZE_MAX};
    ZSTD_DCtx *decompressor = ZSTD(createDCtx)();
    size_t size = 0;
    size_t lacking = 0;
    do {
        out.pos = 0;
        lacking = ZSTD(decompressStream)(decompressor, &out, &in);
        size += out.pos;
    } while (!ZSTD(isError)(lacking) && size <= SNAPSHOT_BYTES_MAX &&
             (in.pos < in.size || (lacking > 0 && out.pos == out.size)));
    ZSTD(freeDCtx)(decompressor);
    *ret = size;
    return size > SNAPSHOT_BYTES_MAX ? TOO_LARGE : lacking > 0 ? CUT_SHORT : NULL;
}

/* What `tar | zstd` has packed does not say its size, and a frame says only its own. */
static const char *find_unpacked_size(Span file, size_t *ret) {
    size_t first_frame = ZSTD(findFrameCompressedSize)(file.data, file.size);
    if (ZSTD(isError)(first_frame))
        return CUT_SHORT;
    unsigned long long stated = ZSTD(getFrameContentSize)(file.data, file.size);
    if (stated != ZSTD_CONTENTSIZE_UNKNOWN && stated > SNAPSHOT_BYTES_MAX)
        return TOO_LARGE;
    if (first_frame < file.size || stated / BELIEVED_RATIO_MAX > file.size)
        return measure(file, ret);
    *ret = (size_t)stated;
    return NULL;
}

static const char *decompress(Arena *arena, Span file, Span *ret) {
    if (!is_zstd(file))
        return file.size == 0 ? "it is empty" : NO_SNAPSHOT;
    size_t size = 0;
    const char *problem = find_unpacked_size(file, &size);
    if (problem)
        return problem;
    unsigned char *bytes = arena_alloc(arena, size + 1, 1);
    *ret = (Span){bytes, size};
    return ZSTD(decompress)(bytes, size, file.data, file.size) == size ? NULL : CUT_SHORT;
}

typedef struct Members {
    Span manifest;
    Span texts;
    Span tables;
} Members;

/* libarchive warns of a name that the locale cannot spell, such as an owner's. */
static bool next_header(struct archive *archive, struct archive_entry **ret) {
    int r = ARCHIVE(read_next_header)(archive, ret);
    return r == ARCHIVE_OK || r == ARCHIVE_WARN;
}

/* The members stay where they are in the tar. Whoever packed it again may have put them in a directory. */
static Members find_members(Span tar) {
    Members members = {0};
    struct archive *archive = ARCHIVE(read_new)();
    ARCHIVE(read_support_format_tar)(archive);
    bool is_open = ARCHIVE(read_open_memory)(archive, tar.data, tar.size) == ARCHIVE_OK;
    for (struct archive_entry *entry; is_open && next_header(archive, &entry);) {
        if (ARCHIVE(entry_filetype)(entry) != AE_IFREG || ARCHIVE(entry_sparse_count)(entry) > 0)
            continue;
        const char *name = path_basename(ARCHIVE(entry_pathname)(entry) ?: "");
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
    _cleanup_(json_putp) json_object *manifest = object_from_text(text);
    int64_t taken = json_member_integer(manifest, "taken");
    int64_t format = json_member_integer(manifest, "format");
    if (format > SNAPSHOT_FORMAT)
        return arena_printf(arena, "a newer gpulib has written it in format %jd, and this one reads up to %d",
                            (intmax_t)format, SNAPSHOT_FORMAT);
    if (format < 1 || taken < 0 || taken > NANOSECONDS_MAX / NANOSECONDS_PER_SECOND ||
        !json_object_is_type(json_member(manifest, "context"), json_type_object))
        return DAMAGED ": its manifest cannot be read";

    snapshot->release = json_member_bytes(arena, manifest, "release") ?: "";
    snapshot->taken = taken;
    snapshot->keeps_names = json_member_is_true(manifest, "keeps_names");
    snapshot->things = json_member_strings(arena, manifest, "things");
    snapshot->context = json_object_get(json_member(manifest, "context"));
    return NULL;
}

/* A Host takes for granted that a root which can be attached is a directory. */
static bool has_sound_roots(Snapshot *snapshot) {
    size_t n_roots = 0;
    FOR_EACH (root, snapshot->items) {
        if (root->key.kind != ITEM_ROOT || root->error)
            continue;
        const Item *top = snapshot_find(snapshot, (ItemKey){ITEM_STATUS, root->key.root, "/"});
        struct stat status;
        if (!top || (!top->error && !(status_from_text(item_text(top), &status) && S_ISDIR(status.st_mode))))
            return false;
        n_roots += !top->error;
    }
    return n_roots > 0;
}

static const char *read_items(Members members, Snapshot *snapshot) {
    if (!members.texts.data || !members.tables.data)
        return DAMAGED ": a part of it is missing";
    const char *problem =
        item_lines_parse(members.texts, snapshot) ?: item_lines_parse(members.tables, snapshot);
    if (problem)
        return problem;
    if (!snapshot_facts(snapshot, snapshot->arena, &(HostFacts){0}))
        return DAMAGED ": it does not tell of a clock, a processor and a user that gpulib knows";
    return has_sound_roots(snapshot) ? NULL : DAMAGED ": it has no root directory";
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

static const char *unfit_file(const struct stat *status) {
    if (S_ISREG(status->st_mode))
        return status->st_size > FILE_BYTES_MAX ? FILE_TOO_LARGE : NULL;
    if (S_ISDIR(status->st_mode))
        return strerror(EISDIR);
    return S_ISFIFO(status->st_mode) ? NULL : "it is no regular file";
}

static const char *read_to_end(Arena *arena, int fd, size_t expected, Span *ret) {
    size_t room = expected + 1;
    unsigned char *bytes = arena_alloc(arena, room, 1);
    size_t size = 0;
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, bytes + size, room - size))) != 0;) {
        if (got < 0)
            return strerror(errno);
        size += (size_t)got;
        if (size > FILE_BYTES_MAX)
            return FILE_TOO_LARGE;
        if (size < room)
            continue;
        if (size >= sizeof(uint32_t) && !is_zstd((Span){bytes, size}))
            return NO_SNAPSHOT;
        /* Memory that is not written to costs nothing. */
        room = FILE_BYTES_MAX + 1;
        bytes = memcpy(arena_alloc(arena, room, 1), bytes, size);
    }
    *ret = (Span){bytes, size};
    return NULL;
}

/* Not by /dev/stdin, which cannot open a socket, or the pipe of another user. */
static const char *read_standard_input(Arena *arena, Span *ret) {
    return isatty(STDIN_FILENO) ? "it is a terminal" : read_to_end(arena, STDIN_FILENO, PIPE_BYTES, ret);
}

static const char *read_file(Arena *arena, const char *path, Span *ret) {
    if (streq(path, "-"))
        return read_standard_input(arena, ret);
    /* To open a device may already have an effect. */
    struct stat status;
    if (stat(path, &status) < 0)
        return strerror(errno);
    if (unfit_file(&status))
        return unfit_file(&status);
    _cleanup_close_ int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0)
        return strerror(errno);
    if (S_ISREG(status.st_mode))
        return read_to_end(arena, fd, (size_t)status.st_size, ret);

    /* After that, a read waits only if the pipe has a writer. */
    poll(&(struct pollfd){fd, POLLIN}, 1, WRITER_MILLISECONDS);
    return read_to_end(arena, fd, PIPE_BYTES, ret)
               ?: ret->size == 0 ? "it is a pipe that nothing is written to"
                                 : NULL;
}

const char *snapshot_read_file(Arena *arena, const char *path, Snapshot **ret) {
    _cleanup_(arena_done) Arena scratch = {0};
    Span file = {0};
    const char *problem = read_file(&scratch, path, &file) ?: snapshot_unpack(arena, file, ret);
    if (!problem)
        (*ret)->file = path;
    return problem;
}
