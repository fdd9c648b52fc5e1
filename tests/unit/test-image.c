/* An image's archive, cut at every length and with each read failing in turn. tests/images has the rest. */
#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

#include "base/lazy-library.h"
#include "image/store.h"
#include "support.h"

enum {
    RECORD_BYTES = 512,
    PACKED_BYTES_MAX = 4096,
};

typedef Span Packer(Span bytes);

typedef struct FailingReader {
    Reader reader;
    Span bytes;
    unsigned n_reads_left;
} FailingReader;

static Span tar_of(const char *name, Span content) {
    size_t size = RECORD_BYTES + roundup(content.size, RECORD_BYTES) + 2 * (size_t)RECORD_BYTES;
    char *bytes = arena_alloc(arena, size, 1);
    snprintf(bytes, 100, "%s", name);
    snprintf(bytes + 124, 12, "%011o", (unsigned)content.size);
    snprintf(bytes + 148, 10, "        0");
    snprintf(bytes + 257, 8, "ustar  ");
    unsigned sum = 0;
    for (size_t i = 0; i < RECORD_BYTES; i++)
        sum += (unsigned char)bytes[i];
    snprintf(bytes + 148, 8, "%06o", sum);
    memcpy(bytes + RECORD_BYTES, content.data, content.size);
    return (Span){(unsigned char *)bytes, size};
}

/* One record of zeros ends a tar archive, so without the second any cut loses something. */
static Span plain(Span bytes) {
    return span_slice(bytes, 0, bytes.size - RECORD_BYTES);
}

static Span with_gzip(Span bytes) {
    unsigned char *packed = arena_alloc(arena, PACKED_BYTES_MAX, 1);
    z_stream stream = {(Bytef *)bytes.data, (uInt)bytes.size, .next_out = packed,
                       .avail_out = PACKED_BYTES_MAX};
    LAZY(LIBZ, deflateInit2_)(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0, ZLIB_VERSION, sizeof(stream));
    assert_int_equal(LAZY(LIBZ, deflate)(&stream, Z_FINISH), Z_STREAM_END);
    LAZY(LIBZ, deflateEnd)(&stream);
    return (Span){packed, stream.total_out};
}

static Span with_zstd(Span bytes) {
    unsigned char *packed = arena_alloc(arena, PACKED_BYTES_MAX, 1);
    return (Span){packed, LAZY(LIBZSTD, ZSTD_compress)(packed, PACKED_BYTES_MAX, bytes.data, bytes.size, 1)};
}

static Packer *const packers[] = {plain, with_gzip, with_zstd};

static Span layer(void) {
    return tar_of("usr/lib/libcuda.so.1", BYTES("content"));
}

static const char *problem_of(Reader *archive) {
    _cleanup_(arena_done) Arena scratch = {0};
    Store *store = image_store_new(&scratch);
    bool is_other_format;
    Tar tar = {image_store_open_archive(store, archive, &is_other_format)};
    if (!tar.problem)
        tar = image_store_list_layer(store, (Blob){"layer.tar"});
    image_store_done(store);
    if (!tar.problem)
        assert_text(tar.first ? tar.first->name : NULL, "libcuda.so.1");
    return tar.problem ? arena_strdup(arena, tar.problem) : NULL;
}

static void assert_cut(Span archive, size_t length, size_t whole, bool is_plain) {
    Reader reader = reader_of_bytes(archive);
    /* Less than its mark does not tell what it was. */
    size_t mark_end = is_plain ? 262 : 4;
    const char *problem = problem_of(&reader);
    if (length < mark_end)
        assert_non_null(problem);
    else
        assert_text(problem, length < whole ? "is cut short" : NULL);
}

static void test_archive_cut_at_every_length(void **state) {
    (void)state;
    FOR_ROWS (pack, packers) {
        Span archive = (*pack)(tar_of("layer.tar", with_gzip(layer())));
        for (size_t length = 0; length <= archive.size; length++)
            assert_cut(cut_bytes(archive, length), length, archive.size, *pack == plain);
    }
}

static void test_layer_cut_at_every_length(void **state) {
    (void)state;
    FOR_ROWS (pack, packers) {
        Span packed = (*pack)(layer());
        for (size_t length = 1; length <= packed.size; length++) {
            /* A layer needs no closing zeros, so it may end anywhere in its last entry's padding. */
            size_t whole = *pack == plain && length <= 2 * (size_t)RECORD_BYTES
                               ? RECORD_BYTES + strlen("content")
                               : packed.size;
            assert_cut(tar_of("layer.tar", span_slice(packed, 0, length)), length, whole, *pack == plain);
        }
    }
}

static ssize_t read_or_fail(Reader *reader, void *buffer, size_t size, uint64_t offset) {
    FailingReader *failing = (FailingReader *)reader;
    if (failing->n_reads_left-- == 0)
        return -EIO;
    memcpy(buffer, failing->bytes.data + offset, size);
    return (ssize_t)size;
}

static void test_each_read_fails(void **state) {
    (void)state;
    FOR_ROWS (outer, packers) {
        FOR_ROWS (inner, packers) {
            Span archive = (*outer)(tar_of("layer.tar", (*inner)(layer())));
            FailingReader failing = {.reader.error = EIO};
            for (unsigned n = 0; failing.reader.error; n++) {
                failing = (FailingReader){{.size = archive.size, .read = read_or_fail}, archive, n};
                const char *problem = problem_of(&failing.reader);
                assert_text(problem, failing.reader.error ? "cannot be read (Input/output error)" : NULL);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_archive_cut_at_every_length),
        TEST(test_layer_cut_at_every_length),
        TEST(test_each_read_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
