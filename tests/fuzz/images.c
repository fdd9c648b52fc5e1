/* Container images. */
#include "image/image.h"

#include <sys/mman.h>

#include "parsers.h"

enum {
    RECORD_BYTES = 512,
    CHECKSUM_AT = 148,
    CHECKSUM_BYTES = 8,
    MAGIC_AT = 257,
};

/* Or no change to a tar header would get past its checksum. */
Span with_tar_checksums(Arena *arena, Span tar) {
    unsigned char *bytes = arena_copy(arena, tar.data, tar.size);
    tar.data = bytes;
    for (size_t size = tar.size; size >= RECORD_BYTES; bytes += RECORD_BYTES, size -= RECORD_BYTES) {
        if (!span_starts_with((Span){bytes + MAGIC_AT, RECORD_BYTES - MAGIC_AT}, "ustar"))
            continue;
        memset(bytes + CHECKSUM_AT, ' ', CHECKSUM_BYTES);
        unsigned sum = 0;
        for (size_t i = 0; i < RECORD_BYTES; i++)
            sum += bytes[i];
        snprintf((char *)bytes + CHECKSUM_AT, CHECKSUM_BYTES, "%06o", sum);
    }
    return tar;
}

static void read_all(Host *host, const Node *directory) {
    Entries entries = host_list(host, directory);
    FOR_EACH (entry, entries) {
        promise(*entry.name && !strchr(entry.name, '/') && !streq(entry.name, ".") &&
                !streq(entry.name, ".."));
        const Node *node = host_child(host, directory, entry.name);
        promise(!node->error);
        host_resolve(host, node->path);
        _cleanup_(open_file_done) OpenFile file = {0};
        char last;
        if (S_ISDIR(node->mode))
            read_all(host, node);
        else if (S_ISREG(node->mode) && node->size > 0)
            promise(host_open(host, node, &file) == 0 &&
                    reader_read(file.reader, node->size - 1, &last, 1).size == 1);
    }
}

void fuzz_image(Arena *arena, Input input) {
    Span tar = with_tar_checksums(arena, input.bytes);
    _cleanup_close_ int fd = memfd_create("image", MFD_CLOEXEC);
    promise(write(fd, tar.data, tar.size) == (ssize_t)tar.size);

    ImageRefusal refusal;
    _cleanup_(image_closep) Image *image =
        image_open(arena, arena_printf(arena, "/proc/self/fd/%d", fd), NULL, &refusal);
    promise(!image != !refusal.reason);
    touch(refusal.reason);
    if (!image)
        return;
    touch(image->name);
    touch_all(image->other_platforms);
    touch_all(image->configuration.environment);

    _cleanup_(host_closep) Host *host = NULL;
    promise(host_new(arena,
                     &(HostOptions){.root = "/", .foreign = true, .offline = true, .disk = image->disk},
                     &host) == 0);
    read_all(host, host_directory(host, "/"));
}
