#include "snapshot/values.h"

#include <inttypes.h>
#include <limits.h>

#include "base/string-set.h"
#include "base/times.h"
#include "formats/architecture.h"

enum {
    ISA_LEVEL_MAX = 3,
    UNUSABLE_NAMES_MAX = 10000,
    GROUPS_MAX = 65536, /* Linux's NGROUPS_MAX */
    OBJECT_VALUES_MAX = GROUPS_MAX + 64,
};

/* Decimal, with blanks between. A negative one wraps, as it did when it was written. */
static bool read_numbers(const char *text, uint64_t *numbers, size_t n) {
    for (size_t i = 0; i < n; i++) {
        char *end = NULL;
        numbers[i] = strtoull(text, &end, 10);
        if (end == text)
            return false;
        text = end;
    }
    return true;
}

const char *status_to_text(Arena *arena, const struct stat *status) {
    return arena_printf(arena, "%u %u %u %ju %ju %ju %jd %" PRId64 " %" PRId64, status->st_mode,
                        status->st_uid, status->st_gid, (uintmax_t)status->st_dev, (uintmax_t)status->st_rdev,
                        (uintmax_t)status->st_ino, (intmax_t)status->st_size, nanoseconds_of(status->st_mtim),
                        nanoseconds_of(status->st_ctim));
}

/* A real file may have any time, so one out of range is no damage. */
static struct timespec time_of(uint64_t number) {
    int64_t capped = MIN((int64_t)number, NANOSECONDS_MAX);
    int64_t nanoseconds = MAX(capped, -NANOSECONDS_MAX);
    return (struct timespec){nanoseconds / NANOSECONDS_PER_SECOND, nanoseconds % NANOSECONDS_PER_SECOND};
}

bool status_from_text(const char *text, struct stat *ret) {
    enum {
        MODE,
        USER,
        GROUP,
        DEVICE,
        SPECIAL,
        INODE,
        SIZE,
        MODIFIED,
        CHANGED,
        COUNT
    };
    uint64_t field[COUNT];
    if (!read_numbers(text, field, COUNT) || field[SIZE] > INT64_MAX)
        return false;
    *ret = (struct stat){.st_mode = (mode_t)field[MODE],
                         .st_uid = (uid_t)field[USER],
                         .st_gid = (gid_t)field[GROUP],
                         .st_dev = field[DEVICE],
                         .st_rdev = field[SPECIAL],
                         .st_ino = field[INODE],
                         .st_size = (off_t)field[SIZE],
                         .st_mtim = time_of(field[MODIFIED]),
                         .st_ctim = time_of(field[CHANGED])};
    return true;
}

const char *opened_to_text(Arena *arena, DiskFile file) {
    return arena_printf(arena, "%" PRIu64 " %d", file.size, file.noexec);
}

bool opened_from_text(const char *text, DiskFile *ret) {
    uint64_t field[2];
    if (!read_numbers(text, field, ARRAY_SIZE(field)) || field[0] > INT64_MAX)
        return false;
    *ret = (DiskFile){.size = field[0], .noexec = field[1]};
    return true;
}

/* "4 lib/10 lib64/": a slash is the one byte that no name holds. A listing that was cut ends with "+". */
const char *listing_to_text(Arena *arena, Entries entries, bool is_whole) {
    Buffer text = {0};
    FOR_EACH (entry, entries)
        buffer_add(arena, &text, arena_printf(arena, "%u %s/", entry.type, entry.name));
    buffer_add(arena, &text, is_whole ? "" : "+");
    return buffer_text(&text);
}

bool is_like_library(const char *name) {
    return strstr(name, ".so.") || ends_with(name, ".so");
}

const char *libraries_to_text(Arena *arena, Entries entries, bool is_whole) {
    Entries libraries = {0};
    FOR_EACH (entry, entries)
        if (is_like_library(entry.name))
            VEC_PUSH(arena, libraries, entry);
    return listing_to_text(arena, libraries, is_whole);
}

/* A real directory may give a name twice while it changes, and FUSE one that is too long to be used. */
bool listing_from_text(Arena *arena, const char *text, size_t n_max, Entries *entries) {
    _cleanup_(arena_done) Arena scratch = {0};
    StringSet seen = {0};
    size_t n_unusable = 0;
    for (const char *end; entries->n < n_max && (end = strchr(text, '/')); text = end + 1) {
        const char *start = text + strspn(text, DIGITS) + 1;
        if (start >= end || start[-1] != ' ')
            return false;
        const char *name = end - start <= NAME_MAX ? arena_strndup(arena, start, (size_t)(end - start)) : ".";
        if (!streq(name, ".") && !streq(name, "..") && string_set_add(&scratch, &seen, name))
            VEC_PUSH(arena, *entries, (Entry){name, (unsigned char)leading_number(text)});
        else if (++n_unusable > UNUSABLE_NAMES_MAX)
            return false;
    }
    return entries->n >= n_max || !*text || streq(text, "+");
}

bool listing_is_whole(Span text) {
    return text.size == 0 || text.data[text.size - 1] == '/';
}

json_object *object_from_text(Span text) {
    return text.size <= OBJECT_BYTES_MAX
               ? json_parse_capped((const char *)text.data, text.size, OBJECT_VALUES_MAX)
               : NULL;
}

const char *facts_to_text(Arena *arena, const HostFacts *facts) {
    _cleanup_(json_putp) json_object *object = json_object_new_object();
    json_set_integer(object, "now", facts->now);
    json_set_integer(object, "booted", facts->booted);
    json_set_integer(object, "tick", facts->tick);
    json_set_string(object, "architecture", facts->cpu.architecture);
    json_set_string(object, "platform", facts->cpu.platform);
    json_set_boolean(object, "is_x86", facts->cpu.is_x86);
    json_set_boolean(object, "is_intel", facts->cpu.is_intel);
    json_set_integer(object, "isa_level", facts->cpu.isa_level);
    json_set_integer(object, "user", facts->self.user);
    json_object *groups = json_set_array(object, "groups");
    FOR_EACH (group, facts->self.groups)
        json_object_array_add(groups, json_object_new_int64(group));
    return arena_strdup(arena, json_format(object));
}

bool facts_from_text(Arena *arena, const char *text, HostFacts *ret) {
    _cleanup_(json_putp) json_object *object = object_from_text(span_of_text(text));
    const Architecture *architecture = architecture_by_name(json_member_text(object, "architecture") ?: "");
    size_t n_groups = json_length(json_member(object, "groups"));
    uint64_t isa_level = (uint64_t)json_member_integer(object, "isa_level");
    HostFacts facts = {json_member_integer(object, "now"), json_member_integer(object, "booted"),
                       json_member_integer(object, "tick")};
    if (!architecture || n_groups == 0 || n_groups > GROUPS_MAX + 1 || isa_level > ISA_LEVEL_MAX ||
        facts.now < 0 || facts.now > NANOSECONDS_MAX || facts.booted < -NANOSECONDS_MAX ||
        facts.booted > NANOSECONDS_MAX || facts.tick <= 0 || facts.tick > NANOSECONDS_PER_SECOND)
        return false;

    facts.cpu = (Cpu){architecture->name, json_member_bytes(arena, object, "platform"),
                      json_member_is_true(object, "is_x86"), json_member_is_true(object, "is_intel"),
                      (unsigned)isa_level};
    facts.self.user = (uid_t)json_member_integer(object, "user");
    facts.self.overrides_modes = facts.self.user == 0;
    FOR_JSON (group, json_member(object, "groups"))
        VEC_PUSH(arena, facts.self.groups, (gid_t)json_object_get_int64(group.value));
    *ret = facts;
    return true;
}

const char *module_to_text(Arena *arena, const ModuleInfo *module) {
    _cleanup_(json_putp) json_object *object = json_object_new_object();
    json_set_string(object, "version", module->version);
    json_set_boolean(object, "open_source", module->open_source);
    json_set_boolean(object, "has_signature", module->has_signature);
    json_set_string(object, "signer", module->signer);
    json_object *serial = json_set_array(object, "key_serial");
    for (size_t i = 0; i < module->key_serial.size; i++)
        json_object_array_add(serial, json_object_new_int(module->key_serial.data[i]));
    return arena_strdup(arena, json_format(object));
}

bool module_from_text(Arena *arena, const char *text, ModuleInfo *ret) {
    _cleanup_(json_putp) json_object *object = object_from_text(span_of_text(text));
    VEC(unsigned char) serial = {0};
    FOR_JSON (byte, json_member(object, "key_serial"))
        VEC_PUSH(arena, serial, (unsigned char)json_object_get_int(byte.value));
    *ret = (ModuleInfo){json_member_bytes(arena, object, "version"),
                        json_member_is_true(object, "open_source"),
                        json_member_is_true(object, "has_signature"),
                        json_member_bytes(arena, object, "signer") ?: "",
                        {serial.items, serial.n}};
    return object;
}
