#include "compare/kernel.h"

#include "ask/driver-origin.h"
#include "base/path.h"
#include "compare/neutral.h"
#include "health/card-model.h"
#include "health/modules.h"
#include "health/node-options.h"

#define LOADED_MODULES "/sys/module"

/* The drivers of GPUs, their parts, and what takes a GPU from them. */
static const char *const gpu_modules[] = {"nvidia*", "nv_peer_mem", "gdrdrv", "nouveau", "nova*",    "amdgpu",
                                          "radeon",  "i915",        "xe",     "nvgpu",   "vfio_pci", NULL};
/* A laptop's backlight and a chipset's framebuffer. */
static const char *const other_modules[] = {"nvidia_wmi*", "nvidiafb", NULL};
/* An idle machine lacks these. If they cannot be loaded, a verdict says so. */
static const char *const loaded_at_first_use[] = {"nvidia_uvm", "nvidia_modeset", NULL};

/* From Linux's Documentation/admin-guide/kernel-parameters.txt: those on mode setting, DMA, the PCI bus, and
 * which modules may load. */
static const char *const boot_options[] = {
    "nomodeset", "iommu",   "iommu.*",  "intel_iommu", "amd_iommu",          "pci", "pcie_*",
    "ibt",       "nokaslr", "nomodule", "lockdown",    "module.sig_enforce", NULL};
static const char *const boot_blacklists[] = {"module_blacklist", "modprobe.blacklist", "rd.driver.blacklist",
                                              NULL};

typedef struct Profiler {
    Host *host;
    Arena *arena;
    Person person;
    Profile *profile;
} Profiler;

static bool is_gpu_module(Arena *arena, const char *name) {
    name = text_replace(arena, name, "-", "_");
    return matches_any(name, gpu_modules) && !matches_any(name, other_modules);
}

/* Of one that is given twice, the last counts. */
static void set_last(const Profiler *profiler, Topic topic, const char *key, const char *value) {
    Profile *profile = profiler->profile;
    value = neutral_text(profiler->arena, profiler->person, text_trim(profiler->arena, value, BLANKS));
    for (size_t i = 0; i < profile->properties.n; i++) {
        Property *property = &profile->properties.items[i];
        if (property->topic == topic && streq(property->key, key)) {
            property->value = value;
            return;
        }
    }
    profile_set(profile, topic, key, value);
}

static void add_nvidia_driver(const Inquiry *inquiry, Profile *profile) {
    const char *version = inquiry_machine(inquiry)->module_version;
    if (version)
        profile_add(profile, (Property){TOPIC_DRIVER, "nvidia", version, "NVIDIA's kernel module"});
    profile->is_unseen[TOPIC_DRIVER] |= host_could_not_see(inquiry->host, NVIDIA_BANNER);

    if (version && host_read_kernel_text(inquiry->host, NVIDIA_BANNER))
        profile_set(profile, TOPIC_DRIVER_DETAIL, "kind of NVIDIA's module",
                    nvidia_module_is_open(inquiry->host) ? "open" : "proprietary");
    DriverOrigin origin = driver_origin(inquiry);
    if (origin.manager || origin.run)
        profile_set(profile, TOPIC_DRIVER_DETAIL, "NVIDIA's driver, installed by",
                    !origin.run      ? origin.manager
                    : origin.manager ? arena_printf(inquiry->arena, "%s and a .run file", origin.manager)
                                     : "a .run file");
}

static void add_parameters(const Profiler *profiler, const char *module) {
    Host *host = profiler->host;
    Arena *arena = profiler->arena;
    const char *directory = arena_printf(arena, LOADED_MODULES "/%s/parameters", module);
    Entries entries = host_list(host, host_directory(host, directory));
    FOR_EACH (entry, entries) {
        const char *key = arena_printf(arena, "%s.%s, as loaded", module, entry.name);
        const char *value = host_read_kernel_text(host, path_join(arena, directory, entry.name));
        if (value)
            set_last(profiler, TOPIC_PARAMETER, key, value);
        else
            profile_set(profiler->profile, TOPIC_PARAMETER, key, NULL);
    }
}

/* NVIDIA's main module keeps its parameters out of sysfs. */
static void add_nvidia_parameters(const Profiler *profiler) {
    Arena *arena = profiler->arena;
    Strings lines =
        text_words(arena, host_read_kernel_constant(profiler->host, NVIDIA_PARAMETERS) ?: "", "\n");
    FOR_EACH (line, lines) {
        const char *colon = strchr(line, ':');
        if (colon)
            set_last(profiler, TOPIC_PARAMETER,
                     arena_printf(arena, "nvidia.NVreg_%.*s, as loaded", (int)(colon - line), line),
                     colon + 1);
    }
}

static void add_loaded_modules(const Profiler *profiler) {
    Host *host = profiler->host;
    Arena *arena = profiler->arena;
    const Node *directory = host_directory(host, LOADED_MODULES);
    profiler->profile->is_unseen[TOPIC_MODULE] |= !directory || !host_can_list(host, directory);
    Entries entries = host_list(host, directory);
    FOR_EACH (entry, entries) {
        if (!is_gpu_module(arena, entry.name))
            continue;
        if (!matches_any(entry.name, loaded_at_first_use))
            profile_add(profiler->profile,
                        (Property){TOPIC_MODULE, entry.name, "loaded", .kit = "the modules"});
        add_parameters(profiler, entry.name);
        /* A driver from the kernel's own tree has no version. */
        if (!matches_any(entry.name, STRINGS("amdgpu", "i915", "xe")))
            continue;
        const char *path = arena_printf(arena, LOADED_MODULES "/%s/version", entry.name);
        const char *version = host_read_kernel_text(host, path);
        if (version || !host_could_not_see(host, path))
            set_last(profiler, TOPIC_DRIVER_DETAIL, entry.name, version ?: "the kernel's own");
    }
    add_nvidia_parameters(profiler);
}

static const char *before(Arena *arena, const char *text, const char *separators) {
    return arena_strndup(arena, text, strcspn(text, separators));
}

static const char *setting_value(const char *setting) {
    const char *sign = strchr(setting, '=');
    return sign ? sign + 1 : "set";
}

static void add_rule(const Profiler *profiler, ModprobeRule rule) {
    static const char *const commands[] = {[MODPROBE_ALIAS] = "alias",
                                           [MODPROBE_BLACKLIST] = "blacklist",
                                           [MODPROBE_INSTALL] = "install",
                                           [MODPROBE_OPTIONS] = "options",
                                           [MODPROBE_SOFTDEP] = "softdep"};
    Arena *arena = profiler->arena;
    const char *key = arena_printf(arena, "modprobe.d: %s %s", commands[rule.command], rule.name);
    Strings words = text_words(arena, rule.value ?: "set", BLANKS);
    if (rule.command != MODPROBE_OPTIONS) {
        set_last(profiler, TOPIC_MODULE_RULE, key, strings_join(arena, words, " "));
        return;
    }
    FOR_EACH (setting, words)
        set_last(profiler, TOPIC_MODULE_RULE, arena_printf(arena, "%s %s", key, before(arena, setting, "=")),
                 setting_value(setting));
}

static void add_rules(const Profiler *profiler) {
    RuleBook book = module_rules(profiler->host);
    if (book.unread) {
        profiler->profile->is_unseen[TOPIC_MODULE_RULE] = true;
        unchecked_add(profiler->arena, &profiler->profile->unchecked, book.unread, "it cannot be read");
    }
    FOR_EACH (rule, book.rules)
        if (!streq(rule.file, KERNEL_COMMAND_LINE) && is_gpu_module(profiler->arena, rule.says.name))
            add_rule(profiler, rule.says);
}

static void add_boot_options(const Profiler *profiler) {
    Arena *arena = profiler->arena;
    profiler->profile->is_unseen[TOPIC_BOOT_OPTION] |=
        !host_read_kernel_text(profiler->host, KERNEL_COMMAND_LINE);
    Strings options = kernel_options(profiler->host);
    FOR_EACH (option, options) {
        const char *name = text_replace(arena, before(arena, option, "="), "-", "_");
        const char *key = arena_printf(arena, "command line: %s", name);
        Strings barred =
            text_words(arena, matches_any(name, boot_blacklists) ? setting_value(option) : "", ",");
        FOR_EACH (module, barred)
            if (is_gpu_module(arena, module))
                set_last(profiler, TOPIC_BOOT_OPTION, arena_printf(arena, "%s=%s", key, module), "set");
        if (matches_any(name, boot_options) ||
            (strchr(name, '.') && is_gpu_module(arena, before(arena, name, "."))))
            set_last(profiler, TOPIC_BOOT_OPTION, key, setting_value(option));
    }
}

static const char *binding_of(const Card *card) {
    return card->driver ?: "no driver";
}

static bool is_same_model(const Card *a, const Card *b) {
    return a->vendor == b->vendor && a->device == b->device;
}

/* Such as "7 with nvidia, 1 with vfio-pci". */
static const char *count_model(Arena *arena, Cards cards, const Card *model) {
    Strings bindings = {0};
    FOR_EACH (card, cards)
        if (is_same_model(&card, model))
            VEC_PUSH(arena, bindings, binding_of(&card));
    strings_sort_unique(&bindings);

    Strings counts = {0};
    FOR_EACH (binding, bindings) {
        size_t n = 0;
        FOR_EACH (card, cards)
            n += is_same_model(&card, model) && streq(binding_of(&card), binding);
        VEC_PUSH(arena, counts, arena_printf(arena, "%zu with %s", n, binding));
    }
    return strings_join(arena, counts, ", ");
}

/* By their ids, since the names come from lists that differ between hosts. */
static void add_gpus(const Profiler *profiler) {
    Arena *arena = profiler->arena;
    PciBus bus = pci_read_bus(profiler->host);
    profiler->profile->is_unseen[TOPIC_GPU] |= !bus.complete;
    StringSet seen = {0};
    FOR_EACH (card, bus.cards) {
        const char *ids = arena_printf(arena, "%04x:%04x", card.vendor, card.device);
        if (string_set_add(arena, &seen, ids))
            profile_add(profiler->profile,
                        (Property){TOPIC_GPU, ids, bus.complete ? count_model(arena, bus.cards, &card) : NULL,
                                   card_model(profiler->host, &card).name});
    }
}

void profile_kernel_side(const Inquiry *inquiry, Profile *profile) {
    Profiler profiler = {inquiry->host, inquiry->arena, person_of(inquiry), profile};
    add_rules(&profiler);
    if (inquiry_machine(inquiry)->image) {
        static const Topic topics[] = {TOPIC_DRIVER, TOPIC_MODULE, TOPIC_BOOT_OPTION, TOPIC_GPU};
        FOR_ROWS (topic, topics)
            profile->is_unseen[*topic] = true;
        return;
    }
    add_nvidia_driver(inquiry, profile);
    add_loaded_modules(&profiler);
    add_boot_options(&profiler);
    add_gpus(&profiler);
}
