/* JSON, YAML and TOML, and the CDI files that are written in them. */
#include "formats/cdi.h"
#include "formats/document.h"
#include "parsers.h"

static size_t count_values(json_object *value, unsigned depth) {
    promise(depth <= DOCUMENT_DEPTH_MAX + 1);
    size_t n = 1;
    FOR_JSON (item, value)
        n += count_values(item.value, depth + 1);
    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach(value, key, member) {
            touch(key);
            n += count_values(member, depth + 1);
        }
    }
    return n;
}

static void check_document(Document document) {
    promise(!document.error || !document.top);
    promise(document.error ? *document.error : !document.is_unchecked);
    promise(count_values(document.top, 1) <= DOCUMENT_VALUES_MAX);
    touch(document.repeated_key);
    document_done(&document);
}

void fuzz_json(Arena *arena, Input input) {
    check_document(document_parse_json(arena, input.bytes));
}

void fuzz_yaml(Arena *arena, Input input) {
    check_document(document_parse_yaml(arena, input.bytes));
}

void fuzz_toml(Arena *arena, Input input) {
    check_document(document_parse_toml(arena, input.bytes));
}

static void check_edits(CdiEdits edits) {
    FOR_EACH (node, edits.nodes)
        promise(node.path[0] == '/');
    touch_all(edits.mounts);
    touch_all(edits.hooks);
}

void fuzz_cdi(Arena *arena, Input input) {
    CdiSpec spec = cdi_parse(arena, input.bytes);
    promise(spec.flaw || spec.unchecked || cdi_is_newer_than_known(&spec) || spec.devices.n > 0);
    touch(spec.flaw);
    check_edits(spec.edits);
    FOR_EACH (device, spec.devices) {
        promise(strchr(device.name, '='));
        check_edits(device.edits);
    }
}
