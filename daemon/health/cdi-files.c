/* Checked on 2026-12-31 against pkg/cdi/cache.go and spec-dirs.go of cncf-tags/container-device-interface
 * 05ae4b5; the kinds against NVIDIA/nvidia-container-toolkit d34b3046, ROCm/container-toolkit 192fe8e and
 * intel/intel-resource-drivers-for-kubernetes 1da939f. */

#include "health/cdi-files.h"

#include "answer/gpu-vendors.h"
#include "base/encoding.h"
#include "base/path.h"
#include "formats/document.h"

enum {
    FILES_MAX = 512, /* in Kubernetes, each claim of a pod has one */
    BYTES_MAX = 16 << 20,
};

static const struct {
    unsigned id;
    const char *mark; /* a part of each of its kinds */
    const char *const *file_names;
} vendors[] = {
    {PCI_VENDOR_NVIDIA, "nvidia.com/", STRINGS("*nvidia*")},
    {PCI_VENDOR_AMD, "amd.com/gpu", STRINGS("amd.*")},
    {PCI_VENDOR_INTEL, "intel.com/gpu", STRINGS("intel.com-gpu*")},
};

typedef struct Origin {
    const CdiFile *file;
    const CdiFile *rivals[2]; /* the first two of one directory that define it */
} Origin;

typedef struct Reading {
    Host *host;
    CdiFiles files;
    size_t n_files;
    size_t n_bytes;
} Reading;

static unsigned vendor_in(Span text) {
    FOR_ROWS (vendor, vendors)
        if (span_after(text, vendor->mark).data)
            return vendor->id;
    return 0;
}

static unsigned vendor_by_name(const char *name) {
    FOR_ROWS (vendor, vendors)
        if (matches_any(name, vendor->file_names))
            return vendor->id;
    return 0;
}

static CdiSpec parsed_once(Host *host, const Node *node, Span bytes) {
    static const char key;
    const CdiSpec **kept = node_memo(host, node, &key, sizeof(const CdiSpec *));
    if (!*kept) {
        CdiSpec spec = cdi_parse(host_arena(host), bytes);
        *kept = arena_copy(host_arena(host), &spec, sizeof(spec));
    }
    return **kept;
}

/* A conflict outlasts a later directory's definition. */
static void define_devices(Arena *arena, StringMap *origins, const CdiFile *file) {
    FOR_EACH (device, file->spec.devices) {
        Origin *origin = string_map_get(origins, device.name);
        if (!origin)
            string_map_put(arena, origins, device.name, ARENA_NEW(arena, Origin, file));
        else if (origin->file->priority < file->priority)
            origin->file = file;
        else if (!origin->rivals[0] && origin->file != file)
            *origin = (Origin){origin->file, {origin->file, file}};
    }
}

static void read_file(Reading *reading, const char *directory, const char *name, size_t priority) {
    Arena *arena = host_arena(reading->host);
    CdiFile file = {path_join(arena, directory, name), .priority = priority};
    const Node *node = host_resolve(reading->host, file.path).node;
    Span bytes = {0};
    int r = host_read(reading->host, file.path, DOCUMENT_BYTES_MAX, &bytes);
    reading->n_bytes += bytes.size;
    Span text = span_has_utf16_mark(bytes) ? span_of_text(text_decode(arena, bytes) ?: "") : bytes;
    file.vendor = vendor_in(text) ?: vendor_by_name(name);
    if (!file.vendor || r == -ENOENT || (node && !S_ISREG(node->mode)))
        return;

    if (r < 0)
        file.spec.unchecked = r == -EACCES ? "it may not be read" : blind_spot_reason(arena, -r);
    else
        file.spec = parsed_once(reading->host, node, bytes);
    if (file.spec.kind && !file.spec.flaw)
        file.vendor = vendor_in(span_of_text(file.spec.kind));
    if (!file.vendor)
        return;
    VEC_PUSH(arena, reading->files.files, arena_copy(arena, &file, sizeof(file)));
    if (!file.spec.flaw)
        define_devices(arena, &reading->files.origins, VEC_LAST(reading->files.files));
}

static void read_directory(Reading *reading, const char *path, size_t priority) {
    Resolution way = host_resolve(reading->host, path);
    const Node *directory = host_directory(reading->host, path);
    if (directory ? !host_can_list(reading->host, directory)
                  : way.error == EACCES || error_is_unknown(way.error))
        reading->files.unread_directory = path;
    Entries entries = directory ? host_list(reading->host, directory) : (Entries){0};
    FOR_EACH (entry, entries) {
        if (!ends_with(entry.name, ".yaml") && !ends_with(entry.name, ".json"))
            continue;
        if (++reading->n_files > FILES_MAX || reading->n_bytes > BYTES_MAX)
            reading->files.unread_directory = path;
        else
            read_file(reading, path, entry.name, priority);
    }
}

CdiFiles cdi_files_read_in(Host *host, Strings directories) {
    Reading reading = {host};
    for (size_t i = 0; i < directories.n; i++)
        read_directory(&reading, directories.items[i], i);
    return reading.files;
}

CdiFiles cdi_files_read(Host *host) {
    /* The library says /var/run/cdi, which nearly everywhere is /run/cdi. */
    const Node *dynamic = host_directory(host, "/var/run/cdi");
    const char *directories[] = {"/etc/cdi", dynamic ? dynamic->path : "/run/cdi"};
    return cdi_files_read_in(host, (Strings){directories, ARRAY_SIZE(directories)});
}

const CdiFile *cdi_file_of(const CdiFiles *files, const char *device) {
    const Origin *origin = string_map_get(&files->origins, device);
    return origin && !origin->rivals[0] ? origin->file : NULL;
}

const CdiFile *cdi_rival_of(const CdiFiles *files, const CdiFile *file, const char *device) {
    const Origin *origin = string_map_get(&files->origins, device);
    if (!origin || !origin->rivals[0] || origin->rivals[0]->priority != file->priority || file->spec.flaw)
        return NULL;
    return origin->rivals[origin->rivals[0] == file];
}

Strings cdi_resolvable_devices(Arena *arena, const CdiFiles *files, unsigned vendor) {
    Strings names = {0};
    FOR_EACH (file, files->files)
        FOR_EACH (device, file->spec.devices)
            if (file->vendor == vendor && cdi_file_of(files, device.name) == file)
                VEC_PUSH(arena, names, device.name);
    return names;
}

bool cdi_files_are_known(const CdiFiles *files, unsigned vendor) {
    FOR_EACH (file, files->files)
        if (file->vendor == vendor && file->spec.unchecked)
            return false;
    return !files->unread_directory;
}
