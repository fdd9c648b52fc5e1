#include "privacy/kernel-texts.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/sysmacros.h>

#include "base/notebook.h"
#include "base/path.h"
#include "base/redact.h"
#include "catalog/families.h"
#include "formats/proc-files.h"
#include "host/mounts.h"
#include "snapshot/values.h"
#include "target/processes.h"

/* In the place of a word that has to be there. */
#define NOTHING "-"
/* The processes that health/fabric.c and index/manager-activity.c look for. */
#define SOUGHT_PROCESSES STRINGS("nv-fabricmanage", "pacman*", "pamac*", "packagekitd*")
/* What target/container-search.c reads of a monitor's arguments. Each has a value. */
#define MONITOR_OPTIONS STRINGS("-[cbnM]", "--cid", "--bundle", "--name", "--machine")
#define BOOT_OPTIONS                                                                                         \
    STRINGS("nomodeset", "*blacklist=*", "module.sig*", "lockdown=*", "nvidia*", "nouveau.*", "amdgpu.*",    \
            "radeon.*", "i915.*", "xe.*", "vfio*", "pci-stub.*", "pci=*", "pcie[-_]*", "ibt=*", "nokaslr",   \
            "nomodule", "iommu*", "*[-_]iommu=*")

enum {
    CONTAINER_ID_LENGTH = 64,
    SERIAL_BYTES = 8,
};

typedef struct KernelText {
    Snapshot *snapshot;
    Arena *arena;
    const Item *item;
    const char *text;
} KernelText;

/* Another file of the same process; NULL if that was not read. */
static const Item *sibling(const KernelText *file, const char *name) {
    ItemKey key = file->item->key;
    return snapshot_find(
        file->snapshot,
        (ItemKey){ITEM_CONTENT, key.root, path_join(file->arena, path_dirname(file->arena, key.path), name)});
}

/* The status is read of the one that is asked about, and of those that hold the driver. */
static bool is_named_in_answers(const KernelText *file) {
    return sibling(file, "status");
}

static void add_word(Arena *arena, Buffer *words, const char *word) {
    buffer_append(arena, words, word, strlen(word) + 1);
}

static Span span_of_buffer(const Buffer *buffer) {
    return (Span){(const unsigned char *)buffer_text(buffer), buffer->n};
}

/* A search path may hold a "$NAME" that no shell has expanded, and the hint expands it. */
static bool is_referred_to(Arena *arena, const char *search_path, const char *assignment) {
    int length = (int)strcspn(assignment, "=");
    return strstr(search_path, arena_printf(arena, "$%.*s", length, assignment)) ||
           strstr(search_path, arena_printf(arena, "${%.*s}", length, assignment));
}

/* A word that is no assignment shows that the process has overwritten its variables. */
static Span abridge_variables(const KernelText *file) {
    Arena *arena = file->arena;
    Strings words = process_words_parse(arena, file->item->value);
    const char *search_path =
        environment_get(environment_of_assignments(arena, words), "LD_LIBRARY_PATH") ?: "";
    bool is_overwritten = words.n == 0;
    Buffer kept = {0};
    FOR_EACH (word, words) {
        if (!strchr(word, '='))
            is_overwritten = true;
        else if (is_used_assignment(arena, word) || is_referred_to(arena, search_path, word))
            add_word(arena, &kept, word);
    }
    if (is_overwritten)
        add_word(arena, &kept, NOTHING);
    return span_of_buffer(&kept);
}

static void add_monitors_options(Arena *arena, Strings words, Buffer *kept) {
    for (size_t i = 1; i < words.n && !streq(words.items[i], "--"); i++) {
        const char *word = words.items[i];
        bool is_read = matches_any(arena_strndup(arena, word, strcspn(word, "=")), MONITOR_OPTIONS);
        if (is_read || streq(word, "-e"))
            add_word(arena, kept, word);
        if (is_read && !strchr(word, '=') && i + 1 < words.n)
            add_word(arena, kept, words.items[++i]);
    }
}

static Span abridge_arguments(const KernelText *file) {
    Arena *arena = file->arena;
    Strings words = process_words_parse(arena, file->item->value);
    const Item *stat = sibling(file, "stat");
    bool is_monitor = stat && is_parent_launcher(process_stat_parse(arena, item_text(stat)).name ?: "");
    const char *first = words.n > 0 ? words.items[0] : "";
    /* A title that a process has given itself may hold all of its arguments. */
    bool is_python = sibling(file, "environ") && starts_with(path_basename(first), "python") &&
                     !strpbrk(path_basename(first), BLANKS) && !strstr(first, " -");
    Buffer kept = {0};
    add_word(arena, &kept, is_python || starts_with(first, "[lxc monitor] ") ? first : NOTHING);
    if (is_monitor)
        add_monitors_options(arena, words, &kept);
    if (sibling(file, "environ") && starts_notebook_kernel(words))
        add_word(arena, &kept, "ipykernel");
    return span_of_buffer(&kept);
}

static Span abridge_maps(const KernelText *file) {
    Arena *arena = file->arena;
    bool is_target = sibling(file, "environ");
    MappedFiles files = process_maps_parse(arena, file->text);
    Buffer kept = {0};
    FOR_EACH (mapped, files)
        if (is_target || has_role(path_basename(mapped.path), ROLE_NVIDIA_DRIVER))
            buffer_add(arena, &kept,
                       arena_printf(arena, "0-0 r-xp 0 0:0 0 %s%s\n", mapped.path,
                                    mapped.deleted ? " (deleted)" : ""));
    return span_of_buffer(&kept);
}

static const char *process_name(const KernelText *file, const char *name) {
    return is_named_in_answers(file) || only_hands_on(name) || matches_any(name, SOUGHT_PROCESSES) ? name
                                                                                                   : NOTHING;
}

static Span abridge_stat(const KernelText *file) {
    ProcessStat stat = process_stat_parse(file->arena, file->text);
    return span_of_text(!stat.name
                            ? ""
                            : arena_printf(file->arena,
                                           "%u (%s) %c %d 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 %" PRId64 "\n",
                                           leading_number(file->text), process_name(file, stat.name),
                                           stat.is_zombie ? 'Z' : 'S', (int)stat.parent, stat.start));
}

static Span abridge_name(const KernelText *file) {
    return span_of_text(
        arena_printf(file->arena, "%s\n", process_name(file, text_trim(file->arena, file->text, "\n"))));
}

/* Of other processes, it matters only which container they are in. */
static Span abridge_groups(const KernelText *file) {
    const char *group = process_cgroup_parse(file->arena, file->text) ?: "/";
    bool is_needed = is_named_in_answers(file) || !sibling(file, "stat");
    for (const char *at = group; *at; at++)
        is_needed |= strspn(at, DIGITS "abcdef") == CONTAINER_ID_LENGTH;
    return span_of_text(arena_printf(file->arena, "0::%s\n", is_needed ? group : "/"));
}

static Span abridge_descriptor(const KernelText *file) {
    return matches_any(file->text, STRINGS("/dev/nvidia*", "/dev/pts/*", "/dev/tty*"))
               ? file->item->value
               : span_of_text(NOTHING);
}

static const char *escaped_mount_point(Arena *arena, const char *point) {
    FOR_STRINGS (special, STRINGS("\\", " ", "\t", "\n"))
        point = text_replace(arena, point, special, arena_printf(arena, "\\%03o", (unsigned)*special));
    return point;
}

/* Sources and options name servers, users and disks. And a local mount that nobody looked at bears on
 * nothing. */
static Span abridge_mounts(const KernelText *file) {
    Arena *arena = file->arena;
    Strings roots = {0};
    FOR_EACH (item, file->snapshot->items)
        if (item->key.kind == ITEM_ROOT)
            VEC_PUSH(arena, roots, item->key.root);
    Mounts mounts = mounts_parse(arena, file->text);
    Buffer kept = {0};
    FOR_EACH (mount, mounts) {
        bool is_needed = mount.remote || is_system_place(mount.point) || streq(mount.point, "/");
        FOR_EACH (root, roots)
            is_needed |= snapshot_find(file->snapshot, (ItemKey){ITEM_STATUS, root, mount.point}) != NULL;
        if (is_needed)
            buffer_add(arena, &kept,
                       arena_printf(
                           arena, "%" PRIu64 " 0 %u:%u / %s rw%s%s - %s none rw%s\n", mount.id,
                           major(mount.device), minor(mount.device), escaped_mount_point(arena, mount.point),
                           mount.nosuid ? ",nosuid" : "", mount.noexec ? ",noexec" : "", mount.type,
                           mount.kilobytes ? arena_printf(arena, ",size=%uk", mount.kilobytes) : ""));
    }
    return span_of_buffer(&kept);
}

static Span parts_like(const KernelText *file, const char *separators, const char *const *patterns,
                       bool are_wanted) {
    Strings parts = text_words(file->arena, file->text, separators);
    Strings kept = {0};
    FOR_EACH (part, parts)
        if (matches_any(part, patterns) == are_wanted)
            VEC_PUSH(file->arena, kept, part);
    return span_of_text(
        arena_printf(file->arena, "%s\n", strings_join(file->arena, kept, (char[]){*separators, '\0'})));
}

static Span abridge_status(const KernelText *file) {
    return parts_like(
        file, "\n",
        STRINGS("State:*", "PPid:*", "[UG]id:*", "Groups:*", "CapEff:*", "CapBnd:*", "NoNewPrivs:*"), true);
}

static Span abridge_boot_options(const KernelText *file) {
    return parts_like(file, BLANKS, BOOT_OPTIONS, true);
}

static Span abridge_topology(const KernelText *file) {
    return parts_like(file, "\n", STRINGS("hive_id *"), false);
}

static Span abridge_udev_record(const KernelText *file) {
    return parts_like(file, "\n", STRINGS("E:ID_MODEL_FROM_DATABASE=*"), true);
}

/* A network adapter's product data has its serial number. */
static Span abridge_product_data(const KernelText *file) {
    return span_of_text(span_after(file->item->value, "SW_MNG").data ? "SW_MNG" : "");
}

/* The names of the kernel's own certificates, without their fingerprints. */
static Span abridge_keys(const KernelText *file) {
    Arena *arena = file->arena;
    Strings lines = text_words(arena, file->text, "\n");
    Buffer kept = {0};
    FOR_EACH (line, lines) {
        Strings fields = text_words(arena, line, " ");
        if (fields.n < 9 || strchr(fields.items[1], 'Q') || !streq(fields.items[7], "asymmetri"))
            continue;
        FOR_EACH (field, fields) {
            size_t n_digits = strspn(field, DIGITS "abcdef");
            bool is_id = n_digits >= SERIAL_BYTES && (!field[n_digits] || streq(field + n_digits, ":"));
            buffer_add(
                arena, &kept,
                arena_printf(arena, "%s ", is_id ? arena_printf(arena, "0%s", field + n_digits) : field));
        }
        buffer_add(arena, &kept, "\n");
    }
    return span_of_buffer(&kept);
}

/* Each serial number of a module's key becomes the text "KEY" and the first such module's place among them.
 */
static Span serial_stand_in(Snapshot *snapshot, Span serial) {
    unsigned place = 1;
    FOR_EACH (item, snapshot->items) {
        ModuleInfo module;
        if (item->key.kind != ITEM_MODULE || !module_from_text(snapshot->arena, item_text(item), &module))
            continue;
        if (module.key_serial.size == serial.size &&
            memcmp(module.key_serial.data, serial.data, serial.size) == 0)
            break;
        place++;
    }
    return span_of_text(arena_printf(snapshot->arena, "KEY%05u", place));
}

/* All that is asked of the firmware's certificates is whether they hold a module's signer and serial number.
 */
static Span abridge_certificates(const KernelText *file) {
    Arena *arena = file->arena;
    Span list = file->item->value;
    Strings kept = {0};
    FOR_EACH (item, file->snapshot->items) {
        ModuleInfo module;
        if (item->key.kind != ITEM_MODULE || !module_from_text(arena, item_text(item), &module))
            continue;
        if (span_after(list, module.signer).data)
            strings_add(arena, &kept, module.signer);
        if (module.key_serial.size > 0 &&
            memmem(list.data, list.size, module.key_serial.data, module.key_serial.size))
            strings_add(arena, &kept, (const char *)serial_stand_in(file->snapshot, module.key_serial).data);
    }
    return span_of_text(arena_printf(arena, "%s\n", strings_join(arena, kept, "\n")));
}

static void replace_serials(Snapshot *snapshot) {
    VEC(Item) changed = {0};
    FOR_EACH (item, snapshot->items) {
        ModuleInfo module;
        if (item->key.kind != ITEM_MODULE || !module_from_text(snapshot->arena, item_text(item), &module) ||
            module.key_serial.size == 0)
            continue;
        module.key_serial = serial_stand_in(snapshot, module.key_serial);
        VEC_PUSH(snapshot->arena, changed,
                 (Item){item->key, 0, span_of_text(module_to_text(snapshot->arena, &module))});
    }
    FOR_EACH (item, changed)
        snapshot_set_value(snapshot_find(snapshot, item.key), item.value);
}

static const struct {
    ItemKind kind;
    const char *pattern;
    Span (*abridge)(const KernelText *file);
} texts[] = {
    {ITEM_CONTENT, "/proc/cmdline", abridge_boot_options},
    {ITEM_CONTENT, "/proc/keys", abridge_keys},
    {ITEM_CONTENT, "/proc/[0-9s]*/environ", abridge_variables},
    {ITEM_CONTENT, "/proc/[0-9s]*/cmdline", abridge_arguments},
    {ITEM_CONTENT, "/proc/[0-9s]*/maps", abridge_maps},
    {ITEM_CONTENT, "/proc/[0-9s]*/status", abridge_status},
    {ITEM_CONTENT, "/proc/[0-9s]*/stat", abridge_stat},
    {ITEM_CONTENT, "/proc/[0-9s]*/comm", abridge_name},
    {ITEM_CONTENT, "/proc/[0-9s]*/cgroup", abridge_groups},
    {ITEM_CONTENT, "/proc/[0-9s]*/mountinfo", abridge_mounts},
    {ITEM_LINK, "/proc/[0-9s]*/fd/*", abridge_descriptor},
    {ITEM_CONTENT, "/sys/*/vpd", abridge_product_data},
    {ITEM_CONTENT, "/sys/*/kfd/*/properties", abridge_topology},
    {ITEM_CONTENT, "/sys/firmware/efi/*/Mok*", abridge_certificates},
    {ITEM_CONTENT, "/sys/firmware/efi/efivars/db-*", abridge_certificates},
    {ITEM_CONTENT, "/run/udev/data/*", abridge_udev_record},
};

void snapshot_abridge_kernel_texts(Snapshot *snapshot) {
    FOR_EACH (item, snapshot->items) {
        FOR_ROWS (row, texts) {
            if (item->key.kind != row->kind || item->value.size == 0 ||
                fnmatch(row->pattern, item->key.path, 0) != 0)
                continue;
            snapshot_set_value(item,
                               row->abridge(&(KernelText){snapshot, snapshot->arena, item, item_text(item)}));
            break;
        }
    }
    replace_serials(snapshot);
}
