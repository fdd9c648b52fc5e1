#include "diagnose/system.h"

#include "base/path.h"
#include "formats/settings.h"

enum {
    TOOLKIT_VALUES_MAX = 4096,
};

static const char *kernel_release(Host *host) {
    const char *text = host_read_kernel_constant(host, "/proc/sys/kernel/osrelease");
    return text ? text_trim(host_arena(host), text, BLANKS) : NULL;
}

static const char *loader_name(Inquiry *inquiry) {
    const Glibc *glibc = inquiry_glibc(inquiry);
    if (glibc->musl)
        return "musl";
    return glibc->recognised ? arena_printf(inquiry->arena, "glibc 2.%u", glibc->minor) : NULL;
}

static const char *virtualization(const Machine *machine) {
    if (machine->wsl)
        return machine->container ? "a container under WSL" : "WSL";
    return machine->container ? "a container" : NULL;
}

static const char *toolkit_version(Host *host, const char *top) {
    Arena *arena = host_arena(host);
    const char *text = host_read_text(host, path_join(arena, top, "version.json"));
    _cleanup_(json_putp) json_object *json =
        text && json_count_values(text, strlen(text)) < TOOLKIT_VALUES_MAX ? json_parse(text, strlen(text))
                                                                           : NULL;
    const char *version = json_member_text(json_member(json, "cuda"), "version")
                              ?: host_read_text(host, path_join(arena, top, ".info/version"));
    return version ? arena_printf(arena, " (%.32s)", text_trim(arena, version, BLANKS)) : "";
}

static Strings toolkits(Inquiry *inquiry) {
    Host *host = inquiry->host;
    Strings found = {0};
    FOR_STRINGS (pattern, STRINGS("/usr/local/cuda*", "/opt/cuda*", "/opt/rocm*", "/opt/intel/oneapi",
                                  "/opt/nvidia/hpc_sdk")) {
        Strings tops = host_glob(host, pattern);
        FOR_EACH (top, tops) {
            const Node *directory = host_directory(host, top);
            if (directory && !streq(directory->path, top))
                VEC_PUSH(inquiry->arena, found,
                         arena_printf(inquiry->arena, "%s leads to %s", top, directory->path));
            else if (directory)
                VEC_PUSH(inquiry->arena, found,
                         arena_printf(inquiry->arena, "%s%s", top, toolkit_version(host, top)));
        }
    }
    return found;
}

static Strings variables(const Inquiry *inquiry) {
    Strings set = {0};
    FOR_STRINGS (name, relevant_variables) {
        const char *value = environment_get(inquiry->question.environment, name);
        if (value && !matches_any(name, STRINGS("HOME", "PATH", "XDG_*_HOME", "KUBERNETES_*")))
            VEC_PUSH(inquiry->arena, set, arena_printf(inquiry->arena, "%s=%s", name, value));
    }
    return set;
}

void describe_system(Inquiry *inquiry, json_object *object) {
    Host *host = inquiry->host;
    const char *release = host_read_text(host, "/etc/os-release") ?: host_read_text(host, "/usr/lib/os-release") ?: "";
    const Index *index = inquiry_index(inquiry);
    json_set_string(object, "distribution",
                    os_release_value(inquiry->arena, release, "PRETTY_NAME")
                        ?: os_release_value(inquiry->arena, release, "ID"));
    json_set_string(object, "kernel", kernel_release(host));
    json_set_string(object, "architecture", inquiry->native->name);
    json_set_string(object, "loader", loader_name(inquiry));
    json_set_string(object, "virtualization", virtualization(inquiry_machine(inquiry)));
    json_set_strings(object, "toolkits", toolkits(inquiry));
    json_set_strings(object, "variables", variables(inquiry));
    json_set_strings(object, "directories",
                     (Strings){.items = index->directories.items, .n = index->n_configured});
}
