/* Opens an image, and prints as JSON what it says of itself and every file as a Host sees it; or the refusal.
 * Each file is read from its end to its start, and the last file first: the worst order for compressed bytes.
 */
#include <stdio.h>
#include <zlib.h>

#include "base/json.h"
#include "base/lazy-library.h"
#include "image/image.h"

enum {
    PIECE_BYTES = 300007,
};

static void add_checksum(Host *host, const Node *node, json_object *described) {
    _cleanup_(arena_done) Arena scratch = {0};
    _cleanup_(open_file_done) OpenFile file = {0};
    if (host_open(host, node, &file) < 0)
        return;
    unsigned char *content = arena_alloc(&scratch, node->size, 1);
    for (uint64_t end = node->size, size; end > 0; end -= size) {
        size = MIN(end, PIECE_BYTES);
        if (reader_read(file.reader, end - size, content + end - size, size).size < size)
            return;
    }
    json_set_integer(described, "crc", (int64_t)LAZY(LIBZ, crc32)(0, content, (uInt)node->size));
}

static void add_files(Host *host, const Node *directory, json_object *files) {
    Entries entries = host_list(host, directory);
    while (entries.n > 0) {
        const Node *node = host_child(host, directory, entries.items[--entries.n].name);
        json_object *described = json_append_object(files);
        json_set_string(described, "path", node->path);
        json_set_integer(described, "mode", node->mode);
        json_set_integer(described, "uid", node->uid);
        json_set_integer(described, "gid", node->gid);
        json_set_integer(described, "inode", (int64_t)node->inode);
        json_set_string(described, "target", node->target);
        json_set_boolean(described, "has_capabilities", host_has_capabilities(host, node));
        if (S_ISDIR(node->mode))
            add_files(host, node, files);
        else
            add_checksum(host, node, described);
    }
}

static void describe(Arena *arena, const Image *image, json_object *result) {
    const ImageConfiguration *configuration = &image->configuration;
    json_set_string(result, "format", image->format);
    json_set_string(result, "name", image->name);
    json_set_strings(result, "other_platforms", image->other_platforms);
    json_set_string(result, "platform", configuration->platform);
    json_set_strings(result, "environment", configuration->environment);
    json_set_strings(result, "entrypoint", configuration->entrypoint);
    json_set_strings(result, "command", configuration->command);
    json_set_string(result, "directory", configuration->directory);
    json_set_string(result, "user", configuration->user);

    HostOptions options = {
        .root = "/", .directory = "/", .foreign = true, .offline = true, .disk = image->disk};
    _cleanup_(host_closep) Host *host = NULL;
    if (host_new(arena, &options, &host) == 0)
        add_files(host, host_directory(host, "/"), json_set_array(result, "files"));
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: list-image PATH [ARCHITECTURE]\n");
        return 2;
    }
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(json_putp) json_object *result = json_object_new_object();
    ImageRefusal refusal;
    _cleanup_(image_closep) Image *image =
        image_open(&arena, argv[1], argc == 3 ? architecture_by_name(argv[2]) : NULL, &refusal);
    json_set_string(result, "refusal", refusal.reason);
    if (image)
        describe(&arena, image, result);
    puts(json_format(result));
    return 0;
}
