#include "crossos/binary-excerpt.h"

#include "base/json.h"
#include "crossos/binary-reader.h"

enum {
    VALUES_MAX = 1 << 19,
};

/* The format's words, by the values of the enums. */
static const char *const platforms[] = {
    [PLATFORM_NONE] = "none", [PLATFORM_MACOS] = "macOS", [PLATFORM_WINDOWS] = "Windows", NULL};
static const char *const defects[] = {[BINARY_SOUND] = "none",
                                      [BINARY_CUT_SHORT] = "cut short",
                                      [BINARY_DAMAGED] = "damaged",
                                      [BINARY_OVERSIZED] = "oversized",
                                      NULL};
static const char *const slice_kinds[] = {
    [SLICE_OTHER] = "other", [SLICE_LIBRARY] = "library", [SLICE_PROGRAM] = "program", NULL};
static const char *const import_kinds[] = {
    [IMPORT_NEEDED] = "needed", [IMPORT_WEAK] = "weak", [IMPORT_DELAYED] = "delayed", NULL};

static void write_slice(json_object *json, const Slice *slice) {
    json_set_string(json, "processor", slice->processor);
    json_set_string(json, "kind", slice_kinds[slice->kind]);
    json_object *imports = json_set_array(json, "imports");
    FOR_EACH (import, slice->imports) {
        json_object *entry = json_append_object(imports);
        json_set_string(entry, "name", import.name);
        json_set_string(entry, "kind", import_kinds[import.kind]);
        json_set_strings(entry, "procedures", import.procedures);
    }
    json_set_string(json, "install_name", slice->install_name);
    json_set_strings(json, "run_paths", slice->run_paths);
    json_set_integer(json, "sdk_major", slice->sdk_major);
    json_set_boolean(json, "signed", slice->is_signed);
    json_set_strings(json, "exports", slice->exports);
    json_set_boolean(json, "exports_known", slice->exports_known);
}

const char *binary_to_text(Arena *arena, const Binary *binary) {
    _cleanup_(json_putp) json_object *json = json_object_new_object();
    json_set_string(json, "platform", platforms[binary->platform]);
    json_set_string(json, "defect", defects[binary->defect]);
    json_set_integer(json, "size", (int64_t)binary->size);
    json_object *slices = json_set_array(json, "slices");
    FOR_EACH (slice, binary->slices)
        write_slice(json_append_object(slices), &slice);
    return arena_strdup(arena, json_format(json));
}

typedef struct TextReader {
    Arena *arena;
    bool is_damaged;
} TextReader;

static unsigned read_word(TextReader *reader, json_object *json, const char *key, const char *const *words) {
    for (unsigned i = 0; words[i]; i++)
        if (json_member_is(json, key, words[i]))
            return i;
    reader->is_damaged = true;
    return 0;
}

static const char *read_text(TextReader *reader, json_object *json, const char *key) {
    const char *text = json_member_bytes(reader->arena, json, key);
    reader->is_damaged |= text && strlen(text) >= BINARY_NAME_BYTES_MAX;
    return text;
}

static Strings read_texts(TextReader *reader, json_object *json, const char *key) {
    Strings texts = json_member_strings(reader->arena, json, key);
    FOR_EACH (text, texts)
        reader->is_damaged |= strlen(text) >= BINARY_NAME_BYTES_MAX;
    return texts;
}

static Slice slice_from_json(TextReader *reader, json_object *json) {
    Slice slice = {
        .processor = read_text(reader, json, "processor"),
        .kind = read_word(reader, json, "kind", slice_kinds),
        .install_name = read_text(reader, json, "install_name"),
        .run_paths = read_texts(reader, json, "run_paths"),
        .sdk_major = (unsigned)json_member_integer(json, "sdk_major"),
        .is_signed = json_member_is_true(json, "signed"),
        .exports = read_texts(reader, json, "exports"),
        .exports_known = json_member_is_true(json, "exports_known"),
    };
    slice_sort_exports(&slice);
    FOR_JSON (entry, json_member(json, "imports")) {
        Import import = {read_text(reader, entry.value, "name"),
                         read_word(reader, entry.value, "kind", import_kinds),
                         read_texts(reader, entry.value, "procedures")};
        reader->is_damaged |= !import.name;
        VEC_PUSH(reader->arena, slice.imports, import);
    }
    return slice;
}

/* What the loaders count on. Only a .NET assembly lacks a processor, and only Mach-O has several slices. */
static bool is_possible(const Binary *binary) {
    bool is_mach_o = binary->platform == PLATFORM_MACOS;
    FOR_EACH (slice, binary->slices)
        if ((is_mach_o && !slice.processor) ||
            (!binary->defect &&
             (slice.imports.n > BINARY_IMPORTS_MAX || slice.run_paths.n > BINARY_RUN_PATHS_MAX)))
            return false;
    if (binary->platform == PLATFORM_NONE)
        return binary->slices.n == 0;
    return binary->slices.n <= (is_mach_o ? BINARY_SLICES_MAX : 1) &&
           (binary->slices.n > 0 || binary->defect);
}

const Binary *binary_from_text(Arena *arena, const char *text) {
    size_t size = strlen(text);
    _cleanup_(json_putp) json_object *json = json_parse_capped(text, size, VALUES_MAX);
    TextReader reader = {arena};
    Binary *binary = ARENA_NEW(arena, Binary, .platform = read_word(&reader, json, "platform", platforms),
                               .defect = read_word(&reader, json, "defect", defects),
                               .size = (uint64_t)json_member_integer(json, "size"), .bytes_kept = size);
    FOR_JSON (slice, json_member(json, "slices"))
        VEC_PUSH(arena, binary->slices, slice_from_json(&reader, slice.value));
    return !reader.is_damaged && is_possible(binary) ? binary : NULL;
}
