#include "health/pci.h"

#include "base/path.h"
#include "base/string-set.h"
#include "host/text-excerpt.h"

enum {
    PCI_IDS_BYTES_MAX = 8 << 20,
};

/* Display controllers; and accelerators, which is what AMD's Instinct cards and Intel's NPUs call themselves.
 */
#define DISPLAY_CLASS "0x03"
#define ACCELERATOR_CLASS "0x1200"

static const char *const passthrough_drivers[] = {"*vfio*", "pci-stub", "pciback", NULL};

static const char *attribute(Host *host, const char *device, const char *name) {
    return host_read_kernel_constant(host, path_join(host_arena(host), device, name));
}

static unsigned hex_id(const char *text) {
    return text ? (unsigned)strtoul(text, NULL, 16) : 0;
}

/* A card without a driver may be waiting for its virtual machine to start. */
static bool is_passthrough(Host *host, const char *device, const Card *card) {
    /* A vGPU host binds them to NVIDIA's own module. NVIDIA/go-nvlib does not count them either. */
    if (card->virtual_function && card->vendor == PCI_VENDOR_NVIDIA)
        return true;
    if (card->driver)
        return matches_any(card->driver, passthrough_drivers);
    const char *override =
        host_read_kernel_text(host, path_join(host_arena(host), device, "driver_override"));
    return (override && *override != '\n' && !starts_with(override, "(null)")) || card->virtual_function;
}

/* Returns whether the device could be identified. */
static bool add_if_gpu(Host *host, const char *address, Cards *cards) {
    Arena *arena = host_arena(host);
    const char *device = path_join(arena, PCI_DEVICES, address);
    const char *class = attribute(host, device, "class");
    if (!class || (!starts_with(class, DISPLAY_CLASS) && !starts_with(class, ACCELERATOR_CLASS)))
        return class;
    const char *vendor_id = attribute(host, device, "vendor");
    const GpuVendor *vendor = gpu_vendor(hex_id(vendor_id));
    if (!vendor || (starts_with(class, ACCELERATOR_CLASS) && !vendor->accelerators_are_gpus))
        return vendor_id;

    const char *device_id = attribute(host, device, "device");
    const Node *driver = host_entry(host, path_join(arena, device, "driver"));
    /* Such a card would pass for one of the oldest, or for one without a driver. */
    if (host_could_not_see(host, path_join(arena, device, "device")) ||
        (!driver && host_could_not_see(host, path_join(arena, device, "driver"))))
        return false;
    Card card = {
        .address = address,
        .vendor = vendor->id,
        .device = hex_id(device_id),
        .driver = driver && driver->target ? path_basename(driver->target) : NULL,
        .virtual_function = host_entry(host, path_join(arena, device, "physfn")),
    };
    card.passthrough = is_passthrough(host, device, &card);
    VEC_PUSH(arena, *cards, card);
    return device_id;
}

PciBus pci_read_bus(Host *host) {
    const Node *directory = host_directory(host, PCI_DEVICES);
    PciBus bus = {.complete = directory && host_can_list(host, directory)};
    Entries entries = host_list(host, directory);
    FOR_EACH (entry, entries)
        bus.complete &= add_if_gpu(host, entry.name, &bus.cards);
    return bus;
}

/* A vendor's line starts in the first column, and its devices follow, each after a tab. */
static const char *keep_model(Arena *arena, const char *ids, const void *data) {
    const Card *card = data;
    const char *wanted = arena_printf(arena, "\n\t%04x  ", card->device);
    const char *line = strstr(ids, arena_printf(arena, "\n%04x  ", card->vendor));
    while (line && (line = strchr(line + 1, '\n')) && (line[1] == '\t' || line[1] == '#')) {
        const char *model = starts_with(line, wanted);
        if (model)
            return arena_strndup(arena, model, strcspn(model, "\n"));
    }
    return "";
}

static const char *model_by_pci_ids(Host *host, const Card *card) {
    const char *name = arena_printf(host_arena(host), "model %04x:%04x", card->vendor, card->device);
    FOR_STRINGS (path,
                 STRINGS("/usr/share/hwdata/pci.ids", "/usr/share/misc/pci.ids", "/usr/share/pci.ids")) {
        const char *model =
            host_text_excerpt(host, path, (TextExcerpt){name, PCI_IDS_BYTES_MAX, keep_model, card});
        if (!is_empty(model))
            return model;
    }
    return NULL;
}

static const char *rest_of_line(Arena *arena, const char *text, const char *start) {
    const char *line = text ? strstr(text, start) : NULL;
    const char *rest = line ? line + strlen(start) : NULL;
    return rest ? text_trim(arena, arena_strndup(arena, rest, strcspn(rest, "\n")), BLANKS) : NULL;
}

/* One device id of AMD's serves several products, which libdrm's list tells apart by the revision. The driver
 * keeps a server card's name from when it was bound. */
static const char *model_by_amd(Host *host, const Card *card) {
    Arena *arena = host_arena(host);
    const char *device = path_join(arena, PCI_DEVICES, card->address);
    const char *revision = attribute(host, device, "revision");
    const char *start = arena_printf(arena, "\n%04X,\t%02X,\t", card->device, hex_id(revision));
    FOR_STRINGS (path, STRINGS("/opt/amdgpu/share/libdrm/amdgpu.ids", "/usr/share/libdrm/amdgpu.ids")) {
        const char *model = revision ? rest_of_line(arena, host_read_text(host, path), start) : NULL;
        if (model)
            return model;
    }
    return rest_of_line(arena, host_read_kernel_text(host, path_join(arena, device, "product_name")), "");
}

/* udev has looked the card up at boot. Its note is small, and is there on servers that have no pci.ids. */
static const char *model_by_udev(Host *host, const Card *card) {
    Arena *arena = host_arena(host);
    return rest_of_line(arena,
                        host_read_text(host, arena_printf(arena, "/run/udev/data/+pci:%s", card->address)),
                        "E:ID_MODEL_FROM_DATABASE=");
}

static const char *find_model(Host *host, const Card *card) {
    static const char key;
    Arena *arena = host_arena(host);
    const char *model = card->vendor == PCI_VENDOR_AMD ? model_by_amd(host, card) : NULL;
    if (is_empty(model))
        model = model_by_udev(host, card);
    if (!is_empty(model))
        return model;

    StringMap *known = host_memo(host, &key, sizeof(StringMap));
    const char *ids = arena_printf(arena, "GPU %04x:%04x", card->vendor, card->device);
    if (!string_map_get(known, ids))
        string_map_put(arena, known, ids, arena_strdup(arena, model_by_pci_ids(host, card) ?: ids));
    return string_map_get(known, ids);
}

const char *card_name(Host *host, const Card *card) {
    const char *vendor = gpu_vendor_name(card->vendor);
    const char *model = find_model(host, card);
    return starts_with(model, vendor) ? model : arena_printf(host_arena(host), "%s %s", vendor, model);
}

/* "suspended" or "suspending" */
bool card_is_asleep(Host *host, const Card *card) {
    const char *status = host_read_kernel_text(
        host, arena_printf(host_arena(host), PCI_DEVICES "/%s/power/runtime_status", card->address));
    return status && starts_with(status, "suspend");
}

const char *card_render_node(Host *host, const Card *card) {
    Arena *arena = host_arena(host);
    Strings nodes = host_glob_in(host, path_join(arena, PCI_DEVICES, card->address), "drm/renderD*");
    return nodes.n > 0 ? path_join(arena, "/dev/dri", path_basename(nodes.items[0])) : NULL;
}
