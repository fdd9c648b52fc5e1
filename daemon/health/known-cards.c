#include "health/known-cards.h"

#include "base/path.h"
#include "health/machine.h"

static const char *attribute(Host *host, const char *device, const char *name) {
    const char *text = host_read_kernel_constant(host, path_join(host_arena(host), device, name));
    return text ? text_trim(host_arena(host), text, BLANKS) : NULL;
}

/* False if the device cannot be read. Virtual functions come and go at an administrator's word. */
static bool add_if_gpu(Host *host, const char *device, KnownCards *cards) {
    const char *class = attribute(host, device, "class");
    if (!class || !matches_any(class, STRINGS("0x03*", "0x1200*")) ||
        host_entry(host, path_join(host_arena(host), device, "physfn")))
        return class;

    const char *id = attribute(host, device, "vendor");
    unsigned vendor = id ? (unsigned)strtoul(id, NULL, 16) : 0;
    if (pci_is_gpu(vendor, class))
        VEC_PUSH(host_arena(host), *cards,
                 (KnownCard){path_basename(device), gpu_vendor_name(vendor),
                             attribute(host, device, "device") ?: ""});
    return id;
}

/* False unless the whole bus was seen: a card that could not be looked at is not lost. */
static bool read_bus(Host *host, KnownCards *ret) {
    const Node *bus = host_directory(host, PCI_DEVICES);
    if (!bus || !host_can_list(host, bus))
        return false;
    Entries entries = host_list(host, bus);
    FOR_EACH (entry, entries)
        if (!add_if_gpu(host, path_join(host_arena(host), PCI_DEVICES, entry.name), ret))
            return false;
    return true;
}

/* Pairs each known card with at most one that is here, and returns those left over. */
static KnownCards unmatched(Arena *arena, KnownCards known, KnownCards here, bool *taken, bool in_place) {
    KnownCards left = {0};
    FOR_EACH (card, known) {
        size_t i = 0;
        while (i < here.n && (taken[i] || !streq(here.items[i].vendor, card.vendor) ||
                              !streq(here.items[i].model, card.model) ||
                              (in_place && !streq(here.items[i].address, card.address))))
            i++;
        if (i < here.n)
            taken[i] = true;
        else
            VEC_PUSH(arena, left, card);
    }
    return left;
}

/* A card that is new here, at the address of one that is gone, was put in its place. */
static bool is_replaced(const KnownCard *card, KnownCards here, const bool *taken) {
    for (size_t i = 0; i < here.n; i++)
        if (!taken[i] && streq(here.items[i].address, card->address))
            return true;
    return false;
}

KnownCards known_cards_update(Host *host, KnownCards before, Acknowledgements acknowledgements, int64_t now) {
    Arena *arena = host_arena(host);
    KnownCards cards = {0};
    /* A container sees the bus of whichever host it runs on. */
    if (machine_read(host).container)
        return cards;
    if (!read_bus(host, &cards))
        return before;
    for (size_t i = 0; i < cards.n; i++)
        cards.items[i].acknowledgement =
            acknowledgements_mark(arena, acknowledgements, cards.items[i].address);

    /* Addresses shift when any device is added, so a card of the same model at a new one is the same card. */
    bool *taken = arena_alloc(arena, cards.n + 1, sizeof(bool));
    KnownCards gone = unmatched(arena, unmatched(arena, before, cards, taken, true), cards, taken, false);
    KnownCards here = cards;
    FOR_EACH (card, gone) {
        if (is_replaced(&card, here, taken))
            continue;
        card.missed = card.missed ? card.missed : now;
        if (streq(card.acknowledgement, acknowledgements_mark(arena, acknowledgements, card.address)))
            VEC_PUSH(arena, cards, card);
    }
    return cards;
}

void known_cards_add_faults(Arena *arena, KnownCards cards, GpuEvents *faults) {
    FOR_EACH (card, cards) {
        GpuEvent fault = {{KERNEL_VANISHED, card.vendor}, 1, card.missed, card.missed};
        if (card.missed && pci_address_parse(card.address, &fault.event.device))
            VEC_PUSH(arena, *faults, fault);
    }
}

/* The stored history holds these keys, so they never change. */
const char *known_cards_format(Arena *arena, KnownCards cards) {
    _cleanup_(json_putp) json_object *array = json_object_new_array();
    FOR_EACH (card, cards) {
        json_object *element = json_append_object(array);
        json_set_string(element, "address", card.address);
        json_set_string(element, "vendor", card.vendor);
        json_set_string(element, "model", card.model);
        json_set_string(element, "clearance", card.acknowledgement);
        json_set_integer(element, "missed", card.missed);
    }
    return arena_strdup(arena, json_format(array));
}

KnownCards known_cards_parse(Arena *arena, const char *text) {
    _cleanup_(json_putp) json_object *array = text ? json_parse(text, strlen(text)) : NULL;
    KnownCards cards = {0};
    FOR_JSON (element, array) {
        KnownCard card = {json_member_bytes(arena, element.value, "address"),
                          json_member_bytes(arena, element.value, "vendor"),
                          json_member_bytes(arena, element.value, "model"),
                          json_member_bytes(arena, element.value, "clearance"),
                          json_member_integer(element.value, "missed")};
        if (card.address && card.vendor && card.model && card.acknowledgement)
            VEC_PUSH(arena, cards, card);
    }
    return cards;
}
