#include "target/kernelspec.h"

#include "base/json.h"
#include "base/path.h"
#include "host/text-excerpt.h"

enum {
    VALUES_MAX = 4096,
};

static json_object *parse_kernelspec(const char *text) {
    return text ? json_parse_capped(text, strlen(text), VALUES_MAX) : NULL;
}

static json_object *used_variables(json_object *spec) {
    json_object *kept = json_object_new_object();
    if (json_object_is_type(json_member(spec, "env"), json_type_object)) {
        json_object_object_foreach(json_member(spec, "env"), name, value) {
            if (is_used_variable(name, json_text(value) ?: ""))
                json_object_object_add(kept, name, json_object_get(value));
        }
    }
    return kept;
}

static const char *keep_program_and_variables(Arena *arena, const char *text, const void *data) {
    (void)data;
    _cleanup_(json_putp) json_object *spec = parse_kernelspec(text);
    _cleanup_(json_putp) json_object *kept = json_object_new_object();
    json_object *words = json_member(spec, "argv");
    if (json_length(words) > 0)
        json_object_array_add(json_set_array(kept, "argv"),
                              json_object_get(json_object_array_get_idx(words, 0)));
    json_object_object_add(kept, "env", used_variables(spec));
    return arena_strdup(arena, json_format(kept));
}

/* A hint writes it anew, and must not lose a variable. So a snapshot has all of it or nothing. */
static const char *keep_unless_private(Arena *arena, const char *text, const void *data) {
    (void)arena;
    (void)data;
    _cleanup_(json_putp) json_object *spec = parse_kernelspec(text);
    _cleanup_(json_putp) json_object *used = used_variables(spec);
    FOR_JSON (word, json_member(spec, "argv"))
        if (strchr(json_text(word.value) ?: "", '='))
            return "";
    return spec && (!json_member(spec, "env") || json_object_equal(used, json_member(spec, "env"))) ? text
                                                                                                    : "";
}

static json_object *read_kernelspec(Host *host, const char *path) {
    return parse_kernelspec(
        host_read_abridged_text(host, path, "kernel command", keep_program_and_variables));
}

/* The one that comes with ipykernel says just "python", and means that of its own prefix. */
static bool starts(Host *host, const char *path, const char *interpreter, bool is_in_its_prefix) {
    Arena *arena = host_arena(host);
    _cleanup_(json_putp) json_object *spec = read_kernelspec(host, path);
    json_object *words = json_member(spec, "argv");
    const char *program = json_length(words) > 0 ? json_text(json_object_array_get_idx(words, 0)) : NULL;
    if (!program || !starts_with(path_basename(program), "python"))
        return false;
    return has_slash(program) ? streq(path_dirname(arena, program), path_dirname(arena, interpreter))
                              : is_in_its_prefix;
}

const char *kernelspec_of(Host *host, Environment environment, const char *interpreter) {
    Arena *arena = host_arena(host);
    const char *own = path_dirname(arena, path_dirname(arena, interpreter));
    FOR_STRINGS (prefix,
                 STRINGS(path_join(arena, environment_get(environment, "HOME") ?: "/nonexistent", ".local"),
                         own, "/usr/local", "/usr")) {
        Strings paths = host_glob_in(host, prefix, "share/jupyter/kernels/*/kernel.json");
        FOR_EACH (path, paths)
            if (starts(host, path, interpreter, streq(prefix, own) || streq(own, "/usr")))
                return path;
    }
    return NULL;
}

const char *kernelspec_with(Host *host, const char *path, Environment variables) {
    Arena *arena = host_arena(host);
    _cleanup_(json_putp) json_object *spec =
        parse_kernelspec(host_read_abridged_text(host, path, "kernelspec", keep_unless_private));
    if (!json_object_is_type(spec, json_type_object))
        return NULL;
    json_object *settings = json_member(spec, "env");
    if (!json_object_is_type(settings, json_type_object))
        settings = json_set_object(spec, "env");
    /* Jupyter expands $NAME in them. */
    FOR_EACH (variable, variables)
        json_object_object_add(settings, variable.name,
                               json_object_new_string(text_replace(arena, variable.value ?: "", "$", "$$")));
    return arena_strdup(arena, json_format(spec));
}

Environment kernelspec_variables(Host *host, const char *path) {
    Arena *arena = host_arena(host);
    _cleanup_(json_putp) json_object *spec = path ? read_kernelspec(host, path) : NULL;
    Environment variables = {0};
    FOR_STRINGS (name, relevant_variables) {
        const char *value = json_member_text(json_member(spec, "env"), name);
        if (value)
            VEC_PUSH(arena, variables, (Variable){name, text_replace(arena, value, "$$", "$")});
    }
    return variables;
}
