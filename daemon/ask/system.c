#include "ask/system.h"

#include "base/path.h"
#include "formats/settings.h"
#include "health/modules.h"
#include "inquiry/list.h"

enum {
    TOOLKIT_VALUES_MAX = 4096,
};

static const char *loader_name(const Inquiry *inquiry) {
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

static Strings toolkits(const Inquiry *inquiry) {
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
        if (value && !matches_any(name, STRINGS("HOME", "PATH", "XDG_*_HOME", "KUBERNETES_*", "SLURM_*")))
            VEC_PUSH(inquiry->arena, set, arena_printf(inquiry->arena, "%s=%s", name, value));
    }
    return set;
}

static void describe_gpus(const Inquiry *inquiry, json_object *gpus, json_object *drivers) {
    Strings names = {0};
    if (inquiry_machine(inquiry)->module_version)
        VEC_PUSH(inquiry->arena, names, "nvidia");
    FOR_EACH (card, inquiry_gpus(inquiry)->cards) {
        if (card.passthrough)
            continue;
        json_object *element = json_append_object(gpus);
        json_set_string(element, "address", card.address);
        json_set_string(element, "vendor", gpu_vendor_name(card.vendor));
        json_set_string(element, "driver", card.driver);
        if (card.driver)
            strings_add(inquiry->arena, &names, card.driver);
    }

    FOR_EACH (name, names) {
        /* A driver from the kernel's own tree has no version. */
        const char *version =
            streq(name, "nvidia")
                ? inquiry_machine(inquiry)->module_version
                : host_read_kernel_text(inquiry->host,
                                        arena_printf(inquiry->arena, "/sys/module/%s/version", name));
        json_object *element = json_append_object(drivers);
        json_set_string(element, "driver", name);
        json_set_string(element, "version", version ? text_trim(inquiry->arena, version, BLANKS) : NULL);
    }
}

static void describe_winners(const Inquiry *inquiry, json_object *array) {
    ListedLibraries libraries = list_host_libraries(inquiry);
    FOR_EACH (library, libraries) {
        if (!library.wins || !library.asked_for)
            continue;
        json_object *element = json_append_object(array);
        json_set_string(element, "library", library.name);
        json_set_string(element, "version", library.version);
        json_set_string(element, "path", library.path);
    }
}

void describe_system(const Inquiry *inquiry, json_object *object) {
    Host *host = inquiry->host;
    const char *release = host_read_text(host, "/etc/os-release") ?: host_read_text(host, "/usr/lib/os-release") ?: "";
    const Index *index = inquiry_index(inquiry);
    json_set_string(object, "distribution",
                    os_release_value(inquiry->arena, release, "PRETTY_NAME")
                        ?: os_release_value(inquiry->arena, release, "ID"));
    json_set_string(object, "kernel", running_kernel(host));
    json_set_string(object, "architecture", inquiry->native->name);
    json_set_string(object, "loader", loader_name(inquiry));
    json_set_string(object, "virtualization", virtualization(inquiry_machine(inquiry)));
    json_object *gpus = json_set_array(object, "gpus");
    describe_gpus(inquiry, gpus, json_set_array(object, "drivers"));
    describe_winners(inquiry, json_set_array(object, "libraries"));
    json_set_strings(object, "toolkits", toolkits(inquiry));
    json_set_strings(object, "variables", variables(inquiry));
    json_set_strings(object, "directories",
                     (Strings){.items = index->directories.items, .n = index->n_configured});
}
