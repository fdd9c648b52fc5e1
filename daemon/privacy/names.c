#include "privacy/names.h"

#include <ctype.h>
#include <elf.h>
#include <inttypes.h>

#include "answer/acknowledgement.h"
#include "answer/environment.h"
#include "base/path.h"
#include "formats/elf-excerpt.h"
#include "formats/ld-cache.h"
#include "health/acknowledgements.h"
#include "privacy/renamer.h"
#include "snapshot/disk.h"
#include "snapshot/values.h"

#define UNIQUE_ID "\nunique_id "

enum {
    FIRST_PERSON = 1000, /* UID_MIN of login.defs(5) */
    NOBODY = 65534,
    ID_LENGTH = 32,
    OWN_DIRECTORY_DEPTH_MAX = 3,
};

/* Words by which gpulib finds or recognises something. A replay would look for them in vain. */
static const char vocabulary[] =
    " amdgpu anaconda app application apptainer apt base bin boot build cache cli code common compat conda "
    "config"
    " container containerd containers core crio cublas cudart cudnn cupy current data default desktop device"
    " devices dkms dnf docker dpkg dri driver drivers drm egl enroot env envs etc false file files firmware"
    " flatpak geforce gl glibc gnu graphics group hip home icd id include info instance jax jetson jupyter "
    "k3s kernel"
    " kfd ko kubernetes ld lib libs llama local log lua lxc machine main mamba master media mesa micromamba "
    "mig"
    " miniconda miniforge ml mnt module modules name nccl net node nodes none nouveau ns null nvcc ollama "
    "oneapi"
    " onnxruntime opencl opengl opt os package pacman path pci pip pixi platform pocl podman power proc py "
    "pyenv"
    " python pytorch quadro radeon rancher release rocm root rpm rtx run runner runtime sbin self server "
    "service"
    " services session share singularity site size slurm snap so source src srv stable status steam sys "
    "system"
    " systemd target tegra tensorflow tensorrt tesla test tests text tmp toolkit torch triton true type unit "
    "users usr"
    " uv var vendor venv version vm vulkan wsl x86 xorg ";

static bool is_listed(Arena *arena, const char *name) {
    char *stem = arena_strdup(arena, name);
    for (char *at = stem; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    /* "node" would be found in "node7". But a host that is called "gpu7" is not found in "gpu". */
    if (is_common_word(stem) || strstr(vocabulary, arena_printf(arena, " %s ", stem)) ||
        matches_any(stem, STRINGS("python[0-9]*", "*conda3", "miniforge3", "lib32", "lib64", "amd64", "arm64",
                                  "aarch64", "x86_64", "nvidia[0-9]", "card[0-9]", "cuda-[0-9]*",
                                  "cuda1[0-9]", "gfx[0-9]*", "i915")))
        return true;
    FOR_STRINGS (variable, relevant_variables)
        for (const char *at = variable; *at; at++)
            if (name_length(name, variable, at))
                return true;
    return false;
}

static bool is_the_distributions(const char *directory) {
    return matches_any(directory, STRINGS("/usr/bin", "/usr/sbin", "/bin", "/sbin", "/dev", "/sys/module"));
}

/* As that of a distribution, or of a program that has an account of its own. */
static bool is_the_systems(Arena *arena, const Snapshot *snapshot, const char *name) {
    FOR_EACH (item, snapshot->items) {
        ItemKey key = item->key;
        if (item->error)
            continue;
        if (key.kind == ITEM_STATUS && streq(path_basename(key.path), name) &&
            is_the_distributions(path_dirname(arena, key.path)))
            return true;
        if (key.kind != ITEM_CONTENT || !ends_with(key.path, "/os-release"))
            continue;
        for (const char *at = item_text(item); *at; at++)
            if (name_length(name, item_text(item), at))
                return true;
    }
    return false;
}

static bool is_telling(Arena *arena, const Snapshot *snapshot, const char *name) {
    return strlen(name) > 1 && name[strspn(name, DIGITS ".-")] && !is_listed(arena, name) &&
           !is_the_systems(arena, snapshot, name);
}

PrivateNames snapshot_private_names(const Snapshot *snapshot, PrivateNames given) {
    PrivateNames names = VEC_CLONE(given);
    FOR_EACH (item, snapshot->items) {
        if ((item->key.kind != ITEM_ACCOUNT && item->key.kind != ITEM_EXCERPT) ||
            !starts_with(item->key.detail, "user "))
            continue;
        Strings fields = text_split(snapshot->arena, item_text(item), ":");
        unsigned id = fields.n > 2 ? leading_number(fields.items[2]) : 0;
        if (id >= FIRST_PERSON && id != NOBODY && *fields.items[0])
            VEC_PUSH(snapshot->arena, names, (PrivateName){fields.items[0], "USER"});
    }
    return names;
}

/* /home may be a link to another directory, and another may be a link to it. */
static void follow_links_of_homes(Renamer *renamer, const Snapshot *snapshot) {
    Arena *arena = renamer->arena;
    FOR_EACH (item, snapshot->items) {
        if (item->key.kind != ITEM_LINK || item->error || is_system_place(item->key.path))
            continue;
        const char *path = item->key.path;
        const char *target = item_text(item);
        target = path_fold(
            arena, path_is_absolute(target) ? target : path_join(arena, path_dirname(arena, path), target));
        bool from_homes = renamer_is_home(renamer, path, "");
        if (from_homes != renamer_is_home(renamer, target, "") && !streq(target, "/"))
            VEC_PUSH(arena, renamer->homes, (Homes){from_homes ? target : path});
    }
}

/* Of a user who is called "dev", /data/dev is private and /dev is not. */
static void add_own_directories(Renamer *renamer, const Snapshot *snapshot, const char *name, uid_t user) {
    Arena *arena = renamer->arena;
    FOR_EACH (item, snapshot->items) {
        const char *path = item->key.path;
        struct stat status;
        if (item->key.kind != ITEM_STATUS || !streq(path_basename(path), name) ||
            !status_from_text(item_text(item), &status) || user == 0 || status.st_uid != user)
            continue;
        size_t depth = text_words(arena, path, "/").n;
        if (depth > 1 && depth <= OWN_DIRECTORY_DEPTH_MAX && !is_system_place(path) &&
            !matches_any(path, STRINGS("/home/*", "/opt/*", "/var/*", "/run/*", "/snap/*")))
            VEC_PUSH(arena, renamer->homes, (Homes){path_dirname(arena, path), name});
    }
}

static void add_id(Renamer *renamer, const char *text) {
    const char *id = boot_id_parse(renamer->arena, text);
    if (strlen(id) == ID_LENGTH)
        renamer_add_id(renamer, id);
}

static void learn_names(Renamer *renamer, Snapshot *snapshot, PrivateNames names) {
    Arena *arena = renamer->arena;
    FOR_EACH (item, snapshot->items) {
        if (item->key.kind == ITEM_STATUS || item->key.kind == ITEM_LISTING)
            renamer_reserve(renamer, item->key.kind == ITEM_STATUS ? item->key.path : item_text(item));
        if (item->key.kind == ITEM_CONTENT && streq(item->key.path, BOOT_ID_PATH))
            add_id(renamer, item_text(item));
    }
    const char *home = json_member_bytes(arena, json_member(snapshot->context, "environment"), "HOME") ?: "";
    home = path_strip_slashes(arena, home);
    renamer->own_home = text_words(arena, home, "/").n > 1 ? home : NULL;
    follow_links_of_homes(renamer, snapshot);

    HostFacts facts = {0};
    snapshot_facts(snapshot, arena, &facts);
    FOR_EACH (name, names) {
        renamer_stand_in(renamer, name);
        if (is_telling(arena, snapshot, name.name))
            renamer_add_word(renamer, name);
        else
            add_own_directories(renamer, snapshot, name.name, facts.self.user);
    }
    FOR_EACH (item, snapshot->items)
        if (item->key.kind == ITEM_STATUS && !item->error)
            renamer_add_path(renamer, item->key.path);
}

static Span renamed_listing(Renamer *renamer, const Item *item) {
    Arena *arena = renamer->arena;
    const char *directory = item->key.path;
    bool holds_homes = renamer_is_home(renamer, directory, "");
    FOR_EACH (homes, renamer->homes)
        holds_homes |= ends_with(directory, homes.directory);
    if (!holds_homes)
        return renamed_bytes(renamer, item->value, NULL);

    Entries entries = {0};
    listing_from_text(arena, item_text(item), SIZE_MAX, &entries);
    for (size_t i = 0; i < entries.n; i++) {
        const char *path = path_join(arena, directory, entries.items[i].name);
        renamer_add_path(renamer, path);
        entries.items[i].name = path_basename(renamed_text(renamer, path, NULL));
    }
    return span_of_text(listing_to_text(arena, entries, listing_is_whole(item->value)));
}

static const char *edit_cache_text(void *renamer, const char *text) {
    return renamed_text(renamer, text, NULL);
}

static bool open_cache(Span bytes, LdCacheFile *ret) {
    return ld_cache_open(bytes, false, ret) == 0 || ld_cache_open(bytes, true, ret) == 0;
}

static Span overwritten(Renamer *renamer, Span bytes, size_t start, size_t end) {
    char *copy = arena_copy(renamer->arena, bytes.data, bytes.size + 1);
    renamer_overwrite(renamer, copy + start, end - start);
    return (Span){(unsigned char *)copy, bytes.size};
}

static Span renamed_cache(Renamer *renamer, Span bytes) {
    LdCacheFile cache;
    if (!open_cache(bytes, &cache))
        return overwritten(renamer, bytes, 0, bytes.size);
    size_t texts = (size_t)(cache.entries.data - bytes.data) + cache.entries.size;
    return overwritten(renamer, ld_cache_edited(renamer->arena, bytes, &cache, edit_cache_text, renamer),
                       texts, bytes.size);
}

static Span joined(Arena *arena, Span first, Span second) {
    unsigned char *bytes = arena_alloc(arena, first.size + second.size + 1, 1);
    memcpy(mempcpy(bytes, first.data, first.size), second.data, second.size);
    return (Span){bytes, first.size + second.size};
}

/* Some linkers put the run path among the names of the symbols. */
static void overwrite_run_path(Renamer *renamer, Snapshot *snapshot, const Item *headers) {
    Arena *arena = renamer->arena;
    const Item *symbols = snapshot_find(
        snapshot, (ItemKey){ITEM_EXCERPT, headers->key.root, headers->key.path, ELF_SYMBOLS_EXCERPT});
    const ElfFile *elf = symbols ? elf_unpack_headers(arena, headers->value) : NULL;
    if (!elf)
        return;
    Strings paths = strings_of_one(arena, elf->runpath ?: elf->rpath ?: "");
    FOR_EACH (need, elf->needs)
        VEC_PUSH(arena, paths, need.name);
    FOR_EACH (path, paths) {
        Span bytes = symbols->value;
        const unsigned char *at = has_slash(path) ? memmem(bytes.data, bytes.size, path, strlen(path)) : NULL;
        if (at)
            snapshot_set_value(symbols, overwritten(renamer, bytes, (size_t)(at - bytes.data),
                                                    (size_t)(at - bytes.data) + strlen(path)));
    }
}

/* The names of symbols stay. The start of a script may name its interpreter. */
static Span renamed_elf_excerpt(Renamer *renamer, const Item *item) {
    Arena *arena = renamer->arena;
    Span line = span_of_text(arena_strndup(arena, item_text(item), strcspn(item_text(item), "\n")));
    Span rest = span_from(item->value, line.size);
    Span new_line =
        renamed_bytes(renamer, line,
                      strstr((const char *)line.data, "ORIGIN") ? path_dirname(arena, item->key.path) : NULL);
    bool is_text = streq(item->key.detail, ELF_HEADERS_EXCERPT) && !span_starts_with(rest, "\n" ELFMAG);
    Span new_rest = is_text ? renamed_bytes(renamer, rest, NULL) : rest;
    return new_line.data == line.data && new_rest.data == rest.data ? item->value
                                                                    : joined(arena, new_line, new_rest);
}

/* ROCm spells this number as "GPU-" and 16 hexadecimal digits. */
static Span renamed_unique_id(Renamer *renamer, Span properties) {
    Arena *arena = renamer->arena;
    const char *text = (const char *)properties.data;
    const char *number = (const char *)span_after(properties, UNIQUE_ID).data;
    char *rest = NULL;
    uint64_t id = number ? strtoull(number, &rest, 10) : 0;
    if (id == 0)
        return properties;
    const char *digits = arena_printf(arena, "%016" PRIx64, id);
    return span_of_text(arena_printf(arena, "%.*s%llu%s", (int)(number - text), text,
                                     strtoull(renamed_digits(renamer, digits, strlen(digits)), NULL, 16),
                                     rest));
}

/* The firmware's variables are named by UUIDs that are the same on every machine. */
static bool is_the_firmwares(const char *path) {
    return starts_with(path, "/sys/firmware/efi/");
}

static Span renamed_content(Renamer *renamer, const Item *item) {
    if (span_starts_with(item->value, "glibc-ld.so.cache") || span_starts_with(item->value, "ld.so-1.7.0") ||
        ends_with(item->key.path, "/ld.so.cache"))
        return renamed_cache(renamer, item->value);
    if (ends_with(item->key.path, "/properties") && strstr(item->key.path, "/kfd/"))
        return renamed_unique_id(renamer, item->value);
    return renamed_bytes(renamer, item->value, NULL);
}

static Span renamed_value(Renamer *renamer, const Item *item) {
    if (item->value.size == 0)
        return item->value;
    switch (item->key.kind) {
    case ITEM_MACHINE:
    case ITEM_STATUS:
    case ITEM_ATTRIBUTE:
    case ITEM_OPEN:
    case ITEM_LOCK:
        return item->value;
    case ITEM_LINK:
        return renamed_bytes(renamer, item->value,
                             is_system_place(item->key.path) && !strstr(item_text(item), "../../")
                                 ? NULL
                                 : path_dirname(renamer->arena, item->key.path));
    case ITEM_LISTING:
        return is_the_firmwares(item->key.path) ? item->value : renamed_listing(renamer, item);
    case ITEM_CONTENT:
        return renamed_content(renamer, item);
    default:
        return starts_with(item->key.detail, ELF_EXCERPTS) ? renamed_elf_excerpt(renamer, item)
                                                           : renamed_bytes(renamer, item->value, NULL);
    }
}

static json_object *renamed_json(Renamer *renamer, json_object *value) {
    if (!json_object_is_type(value, json_type_object))
        return json_text(value) ? json_object_new_string(renamed_text(renamer, json_text(value), NULL))
                                : json_object_get(value);
    json_object *object = json_object_new_object();
    json_object_object_foreach(value, key, member)
        json_object_object_add(object, key, renamed_json(renamer, member));
    return object;
}

static void rename_request(Renamer *renamer, Snapshot *snapshot) {
    Strings things = {0};
    FOR_EACH (thing, snapshot->things)
        VEC_PUSH(renamer->arena, things,
                 renamed_text(renamer, thing,
                              has_slash(thing) ? json_member_text(snapshot->context, "directory") : NULL));
    snapshot->things = things;
    _cleanup_(json_putp) json_object *context = snapshot->context;
    snapshot->context = renamed_json(renamer, context);
}

/* One who reads a file in pieces goes by the size that it was opened with. */
static void mend_size(Snapshot *snapshot, const Item *content) {
    const Item *opened = snapshot_find(snapshot, (ItemKey){ITEM_OPEN, content->key.root, content->key.path});
    DiskFile file;
    if (!opened || !opened_from_text(item_text(opened), &file))
        return;
    file.size = content->value.size;
    snapshot_set_value(opened, span_of_text(opened_to_text(snapshot->arena, file)));
}

/* The keys come last. By then every home has been met, and what is left below /home are the names that gpulib
 * tries in any directory, such as conda-meta. */
void snapshot_replace_names(Snapshot *snapshot, PrivateNames names, const char *machine_id) {
    Renamer renamer = {snapshot->arena};
    learn_names(&renamer, snapshot, names);
    add_id(&renamer, machine_id ?: "");
    rename_request(&renamer, snapshot);
    FOR_EACH (item, snapshot->items) {
        Span value = renamed_value(&renamer, item);
        if (value.data == item->value.data)
            continue;
        if (streq(item->key.detail, ELF_HEADERS_EXCERPT))
            overwrite_run_path(&renamer, snapshot, item);
        snapshot_set_value(item, value);
        if (item->key.kind == ITEM_CONTENT)
            mend_size(snapshot, item);
    }

    renamer.knows_all_homes = true;
    FOR_EACH (item, snapshot->items) {
        ItemKey key = item->key;
        if (!is_the_firmwares(key.path))
            snapshot_set_key(snapshot, item,
                             (ItemKey){key.kind, renamed_text(&renamer, key.root, NULL),
                                       renamed_text(&renamer, key.path, NULL),
                                       renamed_text(&renamer, key.detail, NULL)});
    }
}
