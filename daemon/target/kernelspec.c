#include "target/kernelspec.h"

#include "base/json.h"
#include "base/path.h"

enum {
    VALUES_MAX = 4096,
};

static json_object *read_kernelspec(Host *host, const char *path) {
    const char *text = host_read_text(host, path);
    return text && json_count_values(text, strlen(text)) < VALUES_MAX ? json_parse(text, strlen(text)) : NULL;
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
    _cleanup_(json_putp) json_object *spec = read_kernelspec(host, path);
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
