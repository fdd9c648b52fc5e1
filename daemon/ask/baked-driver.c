#include "ask/baked-driver.h"

#include "answer/finding.h"
#include "attempt/image-use.h"
#include "base/path.h"
#include "catalog/families.h"
#include "health/checkup.h"
#include "health/container.h"
#include "health/fitness.h"
#include "index/owners.h"
#include "inquiry/report.h"
#include "loader/search.h"

static bool is_a_containers(const Inquiry *inquiry) {
    return inquiry->question.image || inquiry_machine(inquiry)->container;
}

/* It has a kernel, or is running. */
static bool is_a_machines(const Inquiry *inquiry) {
    Host *host = inquiry->host;
    return !is_a_containers(inquiry) &&
           (host_glob(host, "/lib/modules/*").n > 0 || host_glob(host, "/boot/vmlinu*").n > 0 ||
            host_entry(host, "/proc/self"));
}

const Library *baked_driver(const Inquiry *inquiry) {
    Host *host = inquiry->host;
    if (is_a_machines(inquiry))
        return NULL;
    const Process *plain = inquiry_plain_process(inquiry);
    FOR_STRINGS (name, STRINGS(NVIDIA_LIBRARY, api_facts(API_NVML)->loader)) {
        const Library *library = search_winner(plain, name);
        if (library && library->elf && !library->elf->defect && is_part_of_image(host, library->node) &&
            !is_forward_compatibility_library(library) &&
            fitness_of(host, inquiry_machine(inquiry), library) != UNFIT_STUB)
            return library;
    }
    return NULL;
}

static Strings parts_beside(const Inquiry *inquiry, const Library *library) {
    Strings parts = {0};
    const Node *link = host_entry(inquiry->host, library->path) ?: library->node;
    FOR_STRINGS (directory, STRINGS(link->parent->path, library->node->parent->path)) {
        Strings paths = host_glob_in(inquiry->host, directory, "lib*.so*");
        FOR_EACH (path, paths)
            if (has_role(path_basename(path), ROLE_NVIDIA_DRIVER))
                strings_add(inquiry->arena, &parts, path);
    }
    return parts;
}

static Strings system_packages_of(const Inquiry *inquiry, Strings paths) {
    Nodes files = {0};
    FOR_EACH (path, paths) {
        const Node *node = host_entry(inquiry->host, path);
        if (node && S_ISREG(node->mode))
            VEC_PUSH(inquiry->arena, files, node);
    }
    Strings packages = {0};
    Owners owners = owners_of(inquiry->host, files);
    FOR_EACH (owner, owners)
        if (owner.package && owner.installer == INSTALLER_SYSTEM)
            strings_add(inquiry->arena, &packages, owner.package);
    return packages;
}

Hint driver_removal_hint(const Inquiry *inquiry, const Library *library) {
    Arena *arena = inquiry->arena;
    Hint hint = {"Take it out of the image, so that the host's is used.", .needs_root = true,
                 .in_target = true};
    const PackageManager *manager = inquiry_package_manager(inquiry);
    Strings parts = parts_beside(inquiry, library);
    Strings packages = manager ? system_packages_of(inquiry, parts) : (Strings){0};
    if (packages.n > 0) {
        Action removal = action_installing(arena, manager->remove, packages);
        removal.kind = ACTION_REMOVE_PACKAGE;
        VEC_PUSH(arena, hint.actions, removal);
        return hint;
    }
    Action removal = action_running(arena, ACTION_RUN_COMMAND, STRINGS("rm", "-f"));
    FOR_EACH (part, parts)
        VEC_PUSH(arena, removal.words, part);
    VEC_PUSH(arena, hint.actions, removal);
    if (host_exists(inquiry->host, "/etc/ld.so.cache"))
        VEC_PUSH(arena, hint.actions, (Action){ACTION_RUN_LDCONFIG});
    return hint;
}

void report_baked_driver(const Inquiry *inquiry, const Library *library, Answer *answer) {
    Arena *arena = inquiry->arena;
    const char *version = driver_version_of(inquiry->host, library);
    const char *module = inquiry_machine(inquiry_of_gpus(inquiry))->module_version;
    bool differs = version && module && !streq(version, module);
    Severity severity = !is_a_containers(inquiry) ? SEVERITY_NOTE
                        : differs                 ? gravest_mismatch(inquiry)
                                                  : SEVERITY_WARNING;
    Finding finding = finding_new(
        arena, (Finding){CAUSE_DRIVER_IN_IMAGE, severity, library_name(library), library->node->path},
        "%s is a part of the image. A container must get NVIDIA's driver from its host%s.",
        library->node->path, differs ? arena_printf(arena, ", and this one has %s", module) : "");
    finding_add_evidence(arena, &finding,
                         "It works only with the kernel module of its own release, and can hide the library "
                         "that the container runtime brings.");
    VEC_PUSH(arena, finding.hints, driver_removal_hint(inquiry, library));
    report_add(answer, finding);
    /* A sysroot may have a driver, so this is no more than a note. But a note is easily missed. */
    if (severity == SEVERITY_NOTE)
        strings_add(
            arena, &answer->viewpoint,
            arena_printf(arena,
                         "It holds NVIDIA's driver%s%s. If it is a container's image, that is a mistake: "
                         "it can hide the host's own%s%s.",
                         version ? " " : "", version ?: "", differs ? ", which is " : "",
                         differs ? module : ""));
}
