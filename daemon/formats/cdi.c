/* Checked on 2026-12-31 against pkg/cdi, pkg/parser and specs-go of cncf-tags/container-device-interface
 * 05ae4b5. It reads JSON as YAML, refuses unknown fields, takes their names in any letter case, and takes a
 * number where it wants a text. */

#include "formats/cdi.h"

#include <ctype.h>

#include "base/path.h"
#include "base/string-set.h"
#include "formats/document.h"

#define VERSIONS                                                                                             \
    "0.1.0", "0.2.0", "0.3.0", "0.4.0", "0.5.0", "0.6.0", "0.7.0", "0.8.0", "1.0.0", CDI_NEWEST_VERSION
#define OLDEST_USABLE_VERSION "0.3.0"

enum {
    KIND_BYTES_MAX = 512, /* each device's name repeats it */
};

typedef enum Shape {
    SHAPE_TEXT,
    SHAPE_INTEGER,
    SHAPE_UNSIGNED, /* of 32 bits */
    SHAPE_MAPPING,
    SHAPE_TEXTS, /* a mapping of them */
} Shape;

static const char *const shape_names[] = {"a text", "a number", "a number from 0 up", "a mapping",
                                          "a mapping of texts"};

typedef struct Field {
    const char *name;
    Shape shape;
    const struct Field *members; /* of a mapping; NULL if they are not judged */
    bool is_list;
    bool is_required;
    const char *since; /* the version that a file needs to use it */
    bool (*is_valid)(const char *text);
} Field;

static bool is_name(const char *text, size_t length, const char *punctuation) {
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && (i == 0 || i == length - 1 || !strchr(punctuation, text[i])))
            return false;
    return length > 0;
}

static bool is_kind(const char *text) {
    const char *slash = strchr(text, '/');
    return slash && is_name(text, (size_t)(slash - text), "_-.") && !is_digit(text[0]) &&
           is_name(slash + 1, strlen(slash + 1), "_-.") && !is_digit(slash[1]);
}

static bool is_device_name(const char *text) {
    return is_name(text, strlen(text), "_-.:");
}

static bool is_version(const char *text) {
    return matches_any(starts_with(text, "v") ?: text, STRINGS(VERSIONS));
}

static bool is_assignment(const char *text) {
    return *text != '=' && strchr(text, '=');
}

static bool is_node_type(const char *text) {
    return matches_any(text, STRINGS("", "[bcup]"));
}

static bool is_permission(const char *text) {
    return streq(text, "none") || !text[strspn(text, "rwm")];
}

static bool is_hook_name(const char *text) {
    return matches_any(text, STRINGS("prestart", "createRuntime", "createContainer", "startContainer",
                                     "poststart", "poststop"));
}

static const Field node_fields[] = {
    {"path", .is_required = true},
    {"hostPath", .since = "0.5.0"},
    {"type", .is_valid = is_node_type},
    {"major", SHAPE_INTEGER},
    {"minor", SHAPE_INTEGER},
    {"fileMode", SHAPE_UNSIGNED},
    {"permissions", .is_valid = is_permission},
    {"uid", SHAPE_UNSIGNED},
    {"gid", SHAPE_UNSIGNED},
    {0},
};

static const Field mount_fields[] = {
    {"hostPath", .is_required = true},
    {"containerPath", .is_required = true},
    {"options", .is_list = true},
    {"type", .since = "0.4.0"},
    {0},
};

static const Field hook_fields[] = {
    {"hookName", .is_required = true, .is_valid = is_hook_name},
    {"path", .is_required = true},
    {"args", .is_list = true},
    {"env", .is_list = true, .is_valid = is_assignment},
    {"timeout", SHAPE_INTEGER},
    {0},
};

static const Field edit_fields[] = {
    {"env", .is_list = true, .is_valid = is_assignment},
    {"deviceNodes", SHAPE_MAPPING, node_fields, .is_list = true},
    {"netDevices", SHAPE_MAPPING, .is_list = true, .since = "1.1.0"},
    {"hooks", SHAPE_MAPPING, hook_fields, .is_list = true},
    {"mounts", SHAPE_MAPPING, mount_fields, .is_list = true},
    {"intelRdt", SHAPE_MAPPING, .since = "0.7.0"},
    {"additionalGids", SHAPE_UNSIGNED, .is_list = true, .since = "0.7.0"},
    {0},
};

static const Field device_fields[] = {
    {"name", .is_required = true, .is_valid = is_device_name},
    {"annotations", SHAPE_TEXTS, .since = "0.6.0"},
    {"containerEdits", SHAPE_MAPPING, edit_fields, .is_required = true},
    {0},
};

static const Field spec_fields[] = {
    {"cdiVersion", .is_required = true, .is_valid = is_version},
    {"kind", .is_required = true, .is_valid = is_kind},
    {"annotations", SHAPE_TEXTS, .since = "0.6.0"},
    {"devices", SHAPE_MAPPING, device_fields, .is_list = true, .is_required = true},
    {"containerEdits", SHAPE_MAPPING, edit_fields},
    {0},
};

static json_object *member(json_object *mapping, const char *name) {
    if (!json_object_is_type(mapping, json_type_object))
        return NULL;
    json_object_object_foreach(mapping, key, value) {
        if (strcasecmp(key, name) == 0)
            return value;
    }
    return NULL;
}

static bool is_collection(json_object *value) {
    return json_object_is_type(value, json_type_object) || json_object_is_type(value, json_type_array);
}

/* Empty for null. */
static const char *text_of(json_object *value) {
    return value && !is_collection(value) ? json_object_get_string(value) : "";
}

static const char *member_text(Arena *arena, json_object *mapping, const char *name) {
    const char *text = text_of(member(mapping, name));
    return *text ? arena_strdup(arena, text) : NULL;
}

/* Whether it says no more than its absence would. */
static bool is_blank(const Field *field, json_object *value) {
    if (field->is_list)
        return json_length(value) == 0;
    if (!json_object_is_type(value, json_type_object))
        return !*text_of(value);
    for (const Field *inner = field->members; inner && inner->name; inner++)
        if (!is_blank(inner, member(value, inner->name)))
            return false;
    return field->members || json_object_object_length(value) == 0;
}

static void add_flaw(Arena *arena, CdiSpec *spec, const char *format, ...) _printf_(3, 4);
static void add_flaw(Arena *arena, CdiSpec *spec, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    spec->flaw = spec->flaw ?: arena_vprintf(arena, format, arguments);
    va_end(arguments);
}

static void require_version(Arena *arena, CdiSpec *spec, const char *version, const char *what) {
    if (spec->version && version_compare(spec->version, version) < 0)
        add_flaw(arena, spec, "%s needs cdiVersion %s, and the file has %s", what, version, spec->version);
}

static bool holds_only_texts(json_object *mapping) {
    json_object_iter entry;
    json_object_object_foreachC(mapping, entry) {
        if (is_collection(entry.val))
            return false;
    }
    return true;
}

static bool has_shape(json_object *value, Shape shape) {
    if (!value)
        return true;
    if (shape == SHAPE_TEXT)
        return json_object_is_type(value, json_type_string) ? json_text(value) != NULL
                                                            : !is_collection(value);
    if (shape == SHAPE_MAPPING || shape == SHAPE_TEXTS)
        return json_object_is_type(value, json_type_object) &&
               (shape == SHAPE_MAPPING || holds_only_texts(value));
    double number = json_object_get_double(value);
    bool is_whole = json_object_is_type(value, json_type_int) ||
                    (json_object_is_type(value, json_type_double) && number == json_object_get_int(value));
    return is_whole && (shape == SHAPE_INTEGER || (number >= 0 && number <= UINT32_MAX));
}

static void judge_mapping(Arena *arena, CdiSpec *spec, const Field *fields, json_object *mapping,
                          const char *place);

static void judge_value(Arena *arena, CdiSpec *spec, const Field *field, json_object *value) {
    const char *place = field->is_list ? arena_printf(arena, "an entry of %s", field->name) : field->name;
    if (!has_shape(value, field->shape))
        add_flaw(arena, spec, "%s is not %s", place, shape_names[field->shape]);
    else if (field->is_valid && !field->is_valid(text_of(value)))
        add_flaw(arena, spec, "\"%.80s\" is no valid %s", text_of(value), field->name);
    else if (field->members)
        judge_mapping(arena, spec, field->members, value, place);
}

static void judge_mapping(Arena *arena, CdiSpec *spec, const Field *fields, json_object *mapping,
                          const char *place) {
    if (mapping) {
        json_object_object_foreach(mapping, key, value) {
            const Field *field = fields;
            while (field->name && strcasecmp(field->name, key) != 0)
                field++;
            if (!field->name)
                add_flaw(arena, spec, "%s has the unknown field \"%.80s\"", place, key);
            else if (field->is_list && value && !json_object_is_type(value, json_type_array))
                add_flaw(arena, spec, "%s is not a list", field->name);
        }
    }
    for (const Field *field = fields; field->name; field++) {
        json_object *value = member(mapping, field->name);
        if (value && !field->is_list)
            judge_value(arena, spec, field, value);
        FOR_JSON (entry, field->is_list ? value : NULL)
            judge_value(arena, spec, field, entry.value);
        if (field->is_required && is_blank(field, value))
            add_flaw(arena, spec, "%s lacks %s", place, field->name);
        if (field->since && !is_blank(field, value))
            require_version(arena, spec, field->since, field->name);
    }
}

static void judge_names(Arena *arena, CdiSpec *spec) {
    require_version(arena, spec, OLDEST_USABLE_VERSION, "every runtime");
    if (spec->kind && matches_any(spec->kind, STRINGS("*/*.*")))
        require_version(arena, spec, "0.6.0", "a dot in the kind's class");
    StringSet names = {0};
    FOR_EACH (device, spec->devices) {
        if (!string_set_add(arena, &names, device.name))
            add_flaw(arena, spec, "%s is defined twice", device.name);
        if (matches_any(device.name, STRINGS("*=[0-9]*")))
            require_version(arena, spec, "0.5.0", "a name that starts with a digit");
    }
}

static void add_path(Arena *arena, Strings *paths, const char *path) {
    if (path && path_is_absolute(path))
        VEC_PUSH(arena, *paths, path);
}

static CdiEdits edits_of(Arena *arena, json_object *owner) {
    json_object *source = member(owner, "containerEdits");
    CdiEdits edits = {0};
    FOR_JSON (entry, member(source, "deviceNodes")) {
        CdiNode node = {
            member_text(arena, entry.value, "hostPath") ?: member_text(arena, entry.value, "path"),
            member_text(arena, entry.value, "type"), json_object_get_int64(member(entry.value, "major")),
            json_object_get_int64(member(entry.value, "minor"))};
        if (node.path && path_is_absolute(node.path))
            VEC_PUSH(arena, edits.nodes, node);
    }
    FOR_JSON (entry, member(source, "mounts"))
        add_path(arena, &edits.mounts, member_text(arena, entry.value, "hostPath"));
    FOR_JSON (entry, member(source, "hooks"))
        /* The first is looked for in the container, and the second runs too late to matter. */
        if (!matches_any(text_of(member(entry.value, "hookName")), STRINGS("startContainer", "poststop")))
            add_path(arena, &edits.hooks, member_text(arena, entry.value, "path"));
    return edits;
}

bool cdi_is_newer_than_known(const CdiSpec *spec) {
    return spec->version && matches_any(spec->version, STRINGS("[0-9]*.[0-9]*.[0-9]*")) &&
           version_compare(spec->version, CDI_NEWEST_VERSION) > 0;
}

static CdiSpec spec_of(Arena *arena, json_object *top) {
    const char *version = member_text(arena, top, "cdiVersion");
    CdiSpec spec = {version ? starts_with(version, "v") ?: version : NULL, member_text(arena, top, "kind"),
                    edits_of(arena, top)};
    FOR_JSON (device, spec.kind ? member(top, "devices") : NULL) {
        const char *name = text_of(member(device.value, "name"));
        if (*name)
            VEC_PUSH(arena, spec.devices,
                     (CdiDevice){arena_printf(arena, "%.*s=%s", KIND_BYTES_MAX, spec.kind, name),
                                 edits_of(arena, device.value)});
    }
    return spec;
}

CdiSpec cdi_parse(Arena *arena, Span bytes) {
    _cleanup_(document_done) Document document = document_parse_yaml(arena, bytes);
    /* JSON needs no libyaml. */
    _cleanup_(document_done) Document json =
        document.is_unchecked ? document_parse_json(arena, bytes) : (Document){0};
    if (document.is_unchecked && !json.top)
        return (CdiSpec){.unchecked = document.error};
    if (document.error && !json.top)
        return (CdiSpec){.flaw = document_describe_error(arena, &document)};

    json_object *top = document.top ?: json.top;
    if (!json_object_is_type(top, json_type_object))
        return (CdiSpec){.flaw = top ? "it is not a mapping" : "it is empty"};
    CdiSpec spec = spec_of(arena, top);
    if (document.repeated_key)
        add_flaw(arena, &spec, "line %u: %s is there twice", document.repeated_line, document.repeated_key);
    if (!cdi_is_newer_than_known(&spec)) {
        judge_mapping(arena, &spec, spec_fields, top, "the top level");
        judge_names(arena, &spec);
    }
    return spec;
}
