#include "index/conda.h"

#include "base/json.h"
#include "base/path.h"
#include "base/string-set.h"
#include "catalog/families.h"
#include "formats/python-metadata.h"
#include "host/text-excerpt.h"

/* In the place of a record's origin. */
#define DAMAGED "damaged"

enum {
    HEAD_BYTES = 16 << 10,
    RECORDS_MAX = 4096,
    RECORD_BYTES_MAX = 64 << 20,
    BINARIES_MAX = 4096,
};

static const char *keep_depends(Arena *arena, const char *head, const void *data) {
    (void)data;
    Strings specifications = conda_record_list(arena, head, "depends");
    Strings names = {0};
    FOR_EACH (specification, specifications)
        VEC_PUSH(arena, names, arena_strndup(arena, specification, strcspn(specification, " <>=")));
    return strings_join(arena, names, "\n");
}

/* The list of files, which can take megabytes, comes after "depends". */
static Strings read_depends(Host *host, const char *record) {
    const char *names = host_text_excerpt(
        host, record, (TextExcerpt){"depends", HEAD_BYTES, keep_depends, .part = TEXT_HEAD});
    return text_words(host_arena(host), names ?: "", "\n");
}

static CondaRecords read_packages(Host *host, const char *prefix) {
    Arena *arena = host_arena(host);
    Strings records = host_glob_in(host, prefix, "conda-meta/*-*-*.json");
    if (records.n > RECORDS_MAX)
        host_add_blind_spot(host, prefix, "it has more packages than gpulib reads");
    records.n = MIN(records.n, RECORDS_MAX);

    CondaRecords packages = {0};
    FOR_EACH (record, records) {
        /* NAME-VERSION-BUILD.json, and only the name can hold a dash. */
        Strings fields = text_split(arena, path_basename(record), "-");
        fields.n -= 2;
        VEC_PUSH(arena, packages,
                 (CondaRecord){record, strings_join(arena, fields, "-"), fields.items[fields.n],
                               text_replace(arena, fields.items[fields.n + 1], ".json", ""), prefix,
                               read_depends(host, record)});
    }
    return packages;
}

CondaRecords conda_records(Host *host, const char *prefix) {
    static const char key;
    StringMap *known = host_memo(host, &key, sizeof(StringMap));
    CondaRecords *packages = string_map_get(known, prefix);
    if (!packages) {
        CondaRecords read = read_packages(host, prefix);
        packages = arena_copy(host_arena(host), &read, sizeof(read));
        string_map_put(host_arena(host), known, prefix, packages);
    }
    return VEC_CLONE(*packages);
}

CondaRecord conda_record(Host *host, const char *prefix, const char *name) {
    CondaRecords records = conda_records(host, prefix);
    FOR_EACH (record, records)
        if (streq(record.name, name))
            return record;
    return (CondaRecord){0};
}

static const char *keep_channel(Arena *arena, const char *head, const void *data) {
    (void)data;
    const char *at = strstr(head, "\"channel\":");
    Strings parts = text_split(arena, at ? arena_strndup(arena, at, strcspn(at, ",")) : "", "\"");
    const char *channel = parts.n > 4 ? parts.items[3] : "";
    return matches_any(channel, STRINGS("?*/linux-*", "?*/noarch")) ? path_dirname(arena, channel) : channel;
}

const char *conda_channel_of(Host *host, const CondaRecord *record) {
    const char *channel = host_text_excerpt(
        host, record->path, (TextExcerpt){"channel", HEAD_BYTES, keep_channel, .part = TEXT_HEAD});
    return is_empty(channel) ? NULL : channel;
}

static const char *keep_origin(Arena *arena, const char *text, const void *data) {
    (void)data;
    _cleanup_(json_putp) json_object *object = json_parse(text, strlen(text));
    const char *address = json_member_text(object, "url") ?: "";
    const char *checksum = json_member_text(object, "sha256") ?: json_member_text(object, "md5") ?: "";
    /* An address with a password or a token is not for showing. */
    if (!matches_any(address, STRINGS("[a-z]*://*")) || strpbrk(address, "@#" BLANKS) ||
        strstr(address, "/t/"))
        return object ? "" : DAMAGED;
    bool has_checksum = *checksum && !checksum[strspn(checksum, DIGITS "abcdef")];
    return has_checksum ? arena_printf(arena, "%s#%s", address, checksum) : arena_strdup(arena, address);
}

CondaOrigin conda_origin_of(Host *host, const CondaRecord *record) {
    const char *origin =
        host_text_excerpt(host, record->path, (TextExcerpt){"origin", RECORD_BYTES_MAX, keep_origin}) ?: "";
    bool is_address = matches_any(origin, STRINGS("[a-z]*://*")) && !strpbrk(origin, BLANKS);
    return (CondaOrigin){is_address ? origin : NULL, .is_damaged = streq(origin, DAMAGED)};
}

static const char *keep_binaries(Arena *arena, const char *text, const void *data) {
    (void)data;
    Strings files = conda_record_list(arena, text, "files"), binaries = {0};
    FOR_EACH (file, files)
        if (!strstr(file, "site-packages/") &&
            (starts_with(file, "bin") || is_library_name(path_basename(file))))
            VEC_PUSH(arena, binaries, file);
    return strings_join(arena, binaries, "\n");
}

Strings conda_binaries(Host *host, const CondaRecord *package) {
    _cleanup_(arena_done) Arena scratch = {0};
    const char *text =
        host_text_excerpt(host, package->path, (TextExcerpt){"binaries", RECORD_BYTES_MAX, keep_binaries});
    Strings files = text_words(&scratch, text ?: "", "\n"), binaries = {0};
    FOR_EACH (file, files)
        if (binaries.n < BINARIES_MAX)
            VEC_PUSH(host_arena(host), binaries, path_join(host_arena(host), package->prefix, file));
        else
            host_add_blind_spot(host, package->path, "it lists more binaries than gpulib reads");
    return binaries;
}

/* The packages of a vendor's libraries are named after them, with or without "lib". */
static const Family *family_of_package(Arena *arena, const char *name) {
    const char *stem = arena_strndup(arena, name, strcspn(name, "-_"));
    return family_of(arena_printf(arena, "%s%s.so", starts_with(stem, "lib") ? "" : "lib", stem));
}

bool conda_is_part_of_cuda(Arena *arena, const char *name) {
    const Family *family = family_of_package(arena, name);
    return matches_any(name, STRINGS("cuda-*", "cudatoolkit*", "libnvjitlink*", "libnpp*")) ||
           (family && streq(family->vendor, "NVIDIA"));
}

/* conda-forge's names, checked on 2026-12-29. */
bool conda_is_part_of_an_api(Arena *arena, const char *name) {
    return conda_is_part_of_cuda(arena, name) ||
           matches_any(name, STRINGS("__cuda", "nsight-*", "gds-tools", "hip-runtime-*", "rocr-runtime",
                                     "rocm-*", "ocl-icd*", "pocl*", "libvulkan-loader", "level-zero"));
}
