#include "image/image.h"

#include <fcntl.h>

#include "image/manifests.h"
#include "image/overlay.h"

typedef struct ImageFiles {
    Reader archive;
    int fd; /* of the archive, or -1 */
    Store *store;
} ImageFiles;

static bool looks_like_root(Host *host) {
    FOR_STRINGS (name, STRINGS("bin", "etc", "lib", "lib64", "opt", "sbin", "usr"))
        if (host_entry(host, name))
            return true;
    return false;
}

static bool holds_image(Host *host) {
    return manifests_are_present(host) && !looks_like_root(host);
}

bool image_is_layout(const char *path) {
    _cleanup_(arena_done) Arena scratch = {0};
    Store *store = image_store_new(&scratch);
    bool is_layout = !image_store_open_directory(store, path) && holds_image(image_store_host(store));
    image_store_done(store);
    return is_layout;
}

static ssize_t read_archive(Reader *reader, void *buffer, size_t size, uint64_t offset) {
    ssize_t got = TEMP_FAILURE_RETRY(pread(((ImageFiles *)reader)->fd, buffer, size, (off_t)offset));
    return got < 0 ? -errno : got;
}

static const char *about_itself(Arena *arena, const char *problem) {
    return problem ? arena_printf(arena, "it %s", problem) : NULL;
}

static const char *open_store(Arena *arena, ImageFiles *files, const char *path, bool *ret_is_other_format) {
    struct stat status;
    if (stat(path, &status) < 0)
        return strerror(errno);
    if (S_ISDIR(status.st_mode))
        return about_itself(arena, image_store_open_directory(files->store, path));
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        return "it is a pipe, and an image is not read from front to back; save it to a file first";
    if (!S_ISREG(status.st_mode))
        return "it is a device, and not an image's file";

    files->fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (files->fd < 0)
        return strerror(errno);
    files->archive = (Reader){.size = (uint64_t)status.st_size, .read = read_archive};
    return about_itself(arena, image_store_open_archive(files->store, &files->archive, ret_is_other_format));
}

static const char *add_layers(Arena *arena, Image *image, Blobs layers) {
    Overlay overlay = overlay_new(arena);
    for (size_t i = 0; i < layers.n; i++) {
        Tar tar = image_store_list_layer(image->files->store, layers.items[i]);
        const char *problem = tar.problem ?: overlay_add(&overlay, tar.first);
        if (problem)
            return arena_printf(arena, "its layer %zu of %zu (%.200s) %s", i + 1, layers.n,
                                layers.items[i].path, problem);
    }
    image->disk = file_tree_disk(overlay.tree);
    return NULL;
}

static const char *assemble(Arena *arena, Image *image, const Architecture *wanted) {
    Store *store = image->files->store;
    Host *host = image_store_host(store);
    bool is_archive = image->files->fd >= 0;
    if (holds_image(host)) {
        Blobs layers = {0};
        return manifests_read(store, is_archive, wanted, image, &layers) ?: add_layers(arena, image, layers);
    }
    if (!is_archive || !looks_like_root(host))
        return "it has no manifest.json or index.json, as an image does, and no /usr or /bin, as a root does";
    image->format = "a tar archive of a root";
    image->disk = host_options(host)->disk;
    return NULL;
}

Image *image_open(Arena *arena, const char *path, const Architecture *wanted, ImageRefusal *refusal) {
    ImageFiles *files = ARENA_NEW(arena, ImageFiles, .fd = -1, .store = image_store_new(arena));
    Image *image = ARENA_NEW(arena, Image, .files = files);
    *refusal = (ImageRefusal){0};
    refusal->reason =
        open_store(arena, files, path, &refusal->is_other_format) ?: assemble(arena, image, wanted);
    if (refusal->reason)
        image_closep(&image);
    return image;
}

void image_closep(Image **image) {
    if (!*image)
        return;
    image_store_done((*image)->files->store);
    closep(&(*image)->files->fd);
    *image = NULL;
}
