#include "image/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <elf.h>
#include <limits.h>

#include "base/lazy-library.h"
#include "base/times.h"
#include "image/decompressor.h"

#define ARCHIVE_BYTES_MAX (INT64_C(1) << 44)

enum {
    RECORD_BYTES = 512,
    MAGIC_AT = 257,
    /* Most files are small, so one read has the next header too. */
    READ_BYTES = 4 << 10,
    /* With long names, extended attributes and the map of a sparse file. libarchive keeps all of that. */
    HEADER_BYTES_MAX = 1 << 20,
    NAME_BYTES_MAX = 64 << 20,
    PADDING_BYTES_MAX = 16 << 20,
    LARGE_FILE_BYTES = 4 << 20,
};

typedef struct Listing {
    Arena *arena;
    Stream *stream;
    TarTally *tally;
    TarOptions options;
    struct archive *archive;
    uint64_t offset;       /* of libarchive's next read */
    uint64_t header_start; /* of the entry that it is in */
    uint64_t content_end;  /* of the last entry, without its padding */
    bool has_met_end;
    bool has_long_header;
    const char *directory; /* of the last entry */
    unsigned char buffer[READ_BYTES];
} Listing;

typedef struct Extent {
    uint64_t start; /* in the file */
    uint64_t size;
    uint64_t offset; /* in the archive */
} Extent;

typedef struct SparseFile {
    Reader reader;
    Reader *archive;
    VEC(Extent) extents; /* in order */
} SparseFile;

static la_ssize_t read_more(struct archive *archive, void *data, const void **ret) {
    (void)archive;
    Listing *listing = data;
    listing->has_long_header = listing->offset > listing->header_start + HEADER_BYTES_MAX;
    if (listing->has_long_header)
        return ARCHIVE_FATAL;
    Span bytes = reader_read(stream_reader(listing->stream), listing->offset, listing->buffer, READ_BYTES);
    listing->offset += bytes.size;
    listing->has_met_end |= bytes.size == 0;
    *ret = listing->buffer;
    return (la_ssize_t)bytes.size;
}

/* To skip past the end shows at the next read. libarchive skips a gigabyte at a time, so for a size of
 * exabytes that read has to come early. */
static la_int64_t skip(struct archive *archive, void *data, la_int64_t size) {
    (void)archive;
    Listing *listing = data;
    size = listing->offset < ARCHIVE_BYTES_MAX ? size : 0;
    listing->offset += (uint64_t)MIN(size, ARCHIVE_BYTES_MAX);
    return size;
}

static uint64_t position(const Listing *listing) {
    return (uint64_t)ARCHIVE(filter_bytes)(listing->archive, 0);
}

static const char *problem_of_reading(const Listing *listing) {
    if (stream_problem(listing->stream))
        return stream_problem(listing->stream);
    if (listing->has_long_header)
        return "has an entry whose header is longer than the 1 MiB that gpulib reads";
    if (listing->has_met_end)
        return CUT_SHORT;
    return arena_printf(listing->arena, "is damaged: the tar header at byte %ju is not valid",
                        (uintmax_t)listing->header_start);
}

/* Returns false if ".." leads above the root. */
static bool fold_path(const char *path, char folded[static PATH_MAX]) {
    size_t end = 0;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length == 2 && starts_with(path, "..")) {
            if (end == 0)
                return false;
            while (end > 0 && folded[--end] != '/')
                continue;
        } else if (length > 1 || *path != '.') {
            if (end > 0)
                folded[end++] = '/';
            memcpy(folded + end, path, length);
            end += length;
        }
    }
    folded[end] = '\0';
    return true;
}

static const char *check_length(const Listing *listing, const char *path) {
    if (is_empty(path))
        return "is damaged: an entry or the target of a link has no name";
    if (strlen(path) < PATH_MAX)
        return NULL;
    return arena_printf(listing->arena, "has a path that is longer than Linux allows: %.60s...", path);
}

static const char *take_path(const Listing *listing, const char *path, char folded[static PATH_MAX]) {
    const char *problem = check_length(listing, path);
    if (problem || fold_path(path, folded))
        return problem;
    return arena_printf(listing->arena, "has an entry that leads out of the image: %.200s", path);
}

static const char *keep_name(Listing *listing, const char *name) {
    listing->tally->n_name_bytes += strlen(name);
    return arena_strdup(listing->arena, name);
}

static const char *take_name(Listing *listing, struct archive_entry *header, TarEntry *entry) {
    char path[PATH_MAX];
    const char *problem = take_path(listing, ARCHIVE(entry_pathname)(header), path);
    if (problem)
        return problem;
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    if (!streq(listing->directory, slash ? path : ""))
        listing->directory = keep_name(listing, slash ? path : "");
    entry->directory = listing->directory;
    entry->name = keep_name(listing, slash ? slash + 1 : path);
    return NULL;
}

static const char *take_target(Listing *listing, struct archive_entry *header, TarEntry *entry) {
    char folded[PATH_MAX];
    const char *path = entry->is_hard_link ? ARCHIVE(entry_hardlink)(header) : ARCHIVE(entry_symlink)(header);
    const char *problem =
        entry->is_hard_link ? take_path(listing, path, folded) : check_length(listing, path);
    if (problem)
        return problem;
    entry->inode.target = keep_name(listing, entry->is_hard_link ? folded : path);
    entry->inode.size = strlen(entry->inode.target);
    return NULL;
}

static bool has_capabilities(struct archive_entry *header) {
    const char *name;
    const void *value;
    size_t size;
    ARCHIVE(entry_xattr_reset)(header);
    while (ARCHIVE(entry_xattr_next)(header, &name, &value, &size) == ARCHIVE_OK)
        if (streq(name, "security.capability"))
            return true;
    return false;
}

static FileInode attributes_of(struct archive_entry *header) {
    int64_t seconds = ARCHIVE(entry_mtime)(header);
    int64_t nanoseconds = ARCHIVE(entry_mtime_nsec)(header);
    return (FileInode){
        .mode = ARCHIVE(entry_mode)(header),
        .uid = (uid_t)ARCHIVE(entry_uid)(header),
        .gid = (gid_t)ARCHIVE(entry_gid)(header),
        .has_capabilities = has_capabilities(header),
        .modified = MIN(MAX(seconds, 0), UINT32_MAX) * NANOSECONDS_PER_SECOND + nanoseconds,
        .special = ARCHIVE(entry_rdev)(header),
    };
}

static ssize_t read_sparse(Reader *reader, void *buffer, size_t size, uint64_t offset) {
    SparseFile *file = (SparseFile *)reader;
    size_t low = 0;
    for (size_t high = file->extents.n; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (file->extents.items[middle].start + file->extents.items[middle].size <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    Extent next = low < file->extents.n ? file->extents.items[low] : (Extent){reader->size};
    if (offset < next.start) {
        size = MIN(size, next.start - offset);
        memset(buffer, 0, size);
        return (ssize_t)size;
    }
    uint64_t into = offset - next.start;
    size = reader_read(file->archive, next.offset + into, buffer, MIN(size, next.size - into)).size;
    return file->archive->error ? -file->archive->error : (ssize_t)size;
}

/* Returns how many bytes the archive holds of it. libarchive has checked the order and the range. */
static uint64_t map_sparse_file(Listing *listing, struct archive_entry *header, FileInode *inode) {
    SparseFile *file = ARENA_NEW(listing->arena, SparseFile, {.size = inode->size, .read = read_sparse},
                                 .archive = inode->source);
    uint64_t stored = 0;
    for (la_int64_t start, size; ARCHIVE(entry_sparse_next)(header, &start, &size) == ARCHIVE_OK;) {
        VEC_PUSH(listing->arena, file->extents,
                 (Extent){(uint64_t)start, (uint64_t)size, inode->offset + stored});
        stored += (uint64_t)size;
    }
    listing->tally->n_entries += file->extents.n;
    inode->source = &file->reader;
    inode->offset = 0;
    return stored;
}

/* Of the large files, a question reads programs, libraries and the package managers' databases. Most of the
 * others are models, data and static libraries. */
static bool is_seldom_read(const TarEntry *entry) {
    char head[SELFMAG];
    return entry->inode.size > LARGE_FILE_BYTES &&
           !matches_any(entry->directory, STRINGS("var/lib/*", "usr/lib/sysimage/*", "*/conda-meta")) &&
           !span_starts_with(reader_read(entry->inode.source, entry->inode.offset, head, SELFMAG), ELFMAG);
}

/* `ret_stored` is how many bytes the archive has to hold for it. */
static const char *take_file(Listing *listing, struct archive_entry *header, TarEntry *entry,
                             uint64_t *ret_stored) {
    FileInode *inode = &entry->inode;
    TarVisitor *visitor = listing->options.visitor;
    inode->source = stream_reader(listing->stream);
    inode->offset = position(listing);
    *ret_stored = inode->size = (uint64_t)MAX(ARCHIVE(entry_size)(header), 0);

    if (ARCHIVE(entry_sparse_reset)(header) > 0) {
        *ret_stored = map_sparse_file(listing, header, inode);
        if (!stream_may_expand(listing->stream, inode->size - *ret_stored))
            return arena_printf(listing->arena,
                                "has sparse files with more than 1 GiB of holes, as a bomb does: %.200s",
                                ARCHIVE(entry_pathname)(header));
    } else if (!(visitor && visitor(listing->options.context, entry)) && is_seldom_read(entry)) {
        /* Its start may be read, to see what it is. */
        stream_pass_over(listing->stream, inode->offset + READ_BYTES, inode->size - READ_BYTES);
    }
    return NULL;
}

static const char *take_entry(Listing *listing, struct archive_entry *header, TarEntry *entry) {
    uint64_t start = position(listing);
    uint64_t stored = 0;
    entry->inode = attributes_of(header);
    entry->is_hard_link = ARCHIVE(entry_hardlink)(header);
    const char *problem = take_name(listing, header, entry);
    if (!problem && (entry->is_hard_link || S_ISLNK(entry->inode.mode)))
        problem = take_target(listing, header, entry);
    else if (!problem && S_ISREG(entry->inode.mode))
        problem = take_file(listing, header, entry, &stored);
    if (problem)
        return problem;

    if (++listing->tally->n_entries > TAR_ENTRIES_MAX)
        return TOO_MANY_ENTRIES;
    if (listing->tally->n_name_bytes > NAME_BYTES_MAX)
        return "exceeds the 64 MiB of file names that gpulib reads of an image";
    listing->content_end = start + stored;
    if (ARCHIVE(read_data_skip)(listing->archive) != ARCHIVE_OK || position(listing) < listing->content_end)
        return problem_of_reading(listing);
    return NULL;
}

/* An archive ends with zeros. libarchive is content without them, and stops at the first. But the one is how
 * an archive looks that was cut between two entries, and the other how a lost block does. */
static const char *check_end(Listing *listing) {
    static const unsigned char zeros[READ_BYTES];
    uint64_t n_zeros = 0;
    for (Span bytes; (bytes = reader_read(stream_reader(listing->stream), listing->header_start + n_zeros,
                                          listing->buffer, READ_BYTES))
                         .size > 0;) {
        if (memcmp(bytes.data, zeros, bytes.size) != 0)
            return problem_of_reading(listing);
        n_zeros += bytes.size;
        if (n_zeros > PADDING_BYTES_MAX)
            return "is damaged or a bomb: more than 16 MiB of zeros follow its last entry";
    }
    bool is_whole = listing->options.may_lack_end
                        ? listing->content_end <= stream_reader(listing->stream)->size
                        : n_zeros >= RECORD_BYTES;
    return stream_problem(listing->stream) ?: is_whole ? NULL : CUT_SHORT;
}

static const char *take_entries(Listing *listing, const TarEntry **next) {
    for (;;) {
        struct archive_entry *header;
        listing->header_start = position(listing);
        int r = ARCHIVE(read_next_header)(listing->archive, &header);
        if (r == ARCHIVE_EOF)
            return check_end(listing);
        /* It warns of a name that is not ASCII, and hands its bytes over. */
        if (r != ARCHIVE_OK && !(r == ARCHIVE_WARN && ARCHIVE(errno)(listing->archive) == EILSEQ))
            return problem_of_reading(listing);

        TarEntry *entry = arena_alloc(listing->arena, 1, sizeof(TarEntry));
        const char *problem = take_entry(listing, header, entry);
        if (problem)
            return problem;
        *next = entry;
        next = &entry->next;
    }
}

static Tar refuse_start(Listing *listing) {
    Span head = reader_read(stream_reader(listing->stream), 0, listing->buffer, RECORD_BYTES);
    if (stream_problem(listing->stream) || span_starts_with(span_from(head, MAGIC_AT), "ustar"))
        return (Tar){problem_of_reading(listing)};
    if (head.size == 0 && listing->options.may_lack_end)
        return (Tar){0};
    return (Tar){head.size > 0 ? "is not a tar archive" : "is empty", .is_other_format = true};
}

Tar tar_list(Arena *arena, Stream *stream, TarTally *tally, TarOptions options) {
    if (!ARCHIVE(read_new))
        return (Tar){"cannot be read, since this host lacks " LIBARCHIVE};
    Listing listing = {arena, stream, tally, options, ARCHIVE(read_new)(), .directory = ""};
    if (!listing.archive || ARCHIVE(read_support_format_tar)(listing.archive) != ARCHIVE_OK)
        abort();

    Tar tar = {0};
    if (ARCHIVE(read_open2)(listing.archive, &listing, NULL, read_more, skip, NULL) == ARCHIVE_OK)
        tar.problem = take_entries(&listing, &tar.first);
    else
        tar = refuse_start(&listing);
    ARCHIVE(read_free)(listing.archive);
    return tar;
}
