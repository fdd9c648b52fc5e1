#include "health/pci.h"

#include "base/path.h"

enum {
    PCI_IDS_BYTES_MAX = 8 << 20,
};

/* Display controllers; and accelerators, which is what AMD's Instinct cards and Intel's NPUs call themselves.
 */
#define DISPLAY_CLASS "0x03"
#define ACCELERATOR_CLASS "0x1200"

static const char *attribute(Host *host, const char *device, const char *name) {
    const char *text = host_read_kernel_constant(host, path_join(host_arena(host), device, name));
    return text ? text : "";
}

static bool is_passthrough(Host *host, const char *device, const char *driver) {
    if (driver)
        return matches_any(driver, STRINGS("vfio*", "*-vfio-*", "*_vfio_*", "pci-stub", "pciback"));
    const char *override =
        host_read_kernel_text(host, path_join(host_arena(host), device, "driver_override"));
    return (override && *override != '\n' && !starts_with(override, "(null)")) ||
           host_entry(host, path_join(host_arena(host), device, "physfn"));
}

/* Intel's accelerators are no GPUs. */
bool pci_is_gpu(unsigned vendor, const char *class) {
    return gpu_vendor_name(vendor) && (starts_with(class, DISPLAY_CLASS) ||
                                       (vendor != PCI_VENDOR_INTEL && starts_with(class, ACCELERATOR_CLASS)));
}

Cards pci_cards(Host *host) {
    Arena *arena = host_arena(host);
    Cards cards = {0};
    Strings devices = host_glob(host, PCI_DEVICES "/*");
    FOR_EACH (device, devices) {
        const char *class = attribute(host, device, "class");
        if (!starts_with(class, DISPLAY_CLASS) && !starts_with(class, ACCELERATOR_CLASS))
            continue;
        Card card = {path_basename(device), (unsigned)strtoul(attribute(host, device, "vendor"), NULL, 16)};
        if (!pci_is_gpu(card.vendor, class))
            continue;

        const Node *driver = host_entry(host, path_join(arena, device, "driver"));
        card.device = (unsigned)strtoul(attribute(host, device, "device"), NULL, 16);
        card.driver = driver && driver->target ? path_basename(driver->target) : NULL;
        card.passthrough = is_passthrough(host, device, card.driver);
        VEC_PUSH(arena, cards, card);
    }
    return cards;
}

/* A vendor's line starts in the first column, and its devices follow, each after a tab. */
static const char *model_in(Arena *arena, const char *ids, const Card *card) {
    const char *wanted = arena_printf(arena, "\n\t%04x  ", card->device);
    const char *line = strstr(ids, arena_printf(arena, "\n%04x  ", card->vendor));
    while (line && (line = strchr(line + 1, '\n')) && (line[1] == '\t' || line[1] == '#')) {
        const char *model = starts_with(line, wanted);
        if (model)
            return arena_strndup(arena, model, strcspn(model, "\n"));
    }
    return NULL;
}

const char *card_name(Host *host, const Card *card) {
    Arena *arena = host_arena(host);
    FOR_STRINGS (path, STRINGS("/usr/share/hwdata/pci.ids", "/usr/share/misc/pci.ids")) {
        _cleanup_(arena_done) Arena scratch = {0};
        Span ids = {0};
        const char *model = host_read_into(host, &scratch, path, PCI_IDS_BYTES_MAX, &ids) == 0
                                ? model_in(arena, (const char *)ids.data, card)
                                : NULL;
        if (model)
            return arena_printf(arena, "%s %s", gpu_vendor_name(card->vendor), model);
    }
    return arena_printf(arena, "%s GPU %04x:%04x", gpu_vendor_name(card->vendor), card->vendor, card->device);
}

bool card_is_asleep(Host *host, const Card *card) {
    const char *status = host_read_kernel_text(
        host, arena_printf(host_arena(host), PCI_DEVICES "/%s/power/runtime_status", card->address));
    return status && starts_with(status, "suspended");
}

const char *card_render_node(Host *host, const Card *card) {
    Arena *arena = host_arena(host);
    Strings nodes = host_glob_in(host, path_join(arena, PCI_DEVICES, card->address), "drm/renderD*");
    return nodes.n > 0 ? path_join(arena, "/dev/dri", path_basename(nodes.items[0])) : NULL;
}
