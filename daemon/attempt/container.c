/* Checked on 2026-12-31 against NVIDIA/nvidia-container-toolkit d34b3046. Its hook mounts the libraries of
 * the capabilities that were asked for, and passes over those that the host does not have
 * (nvidia-container-runtime-hook/container_config.go). A CDI specification holds the whole driver whatever
 * the capabilities, and sets NVIDIA_VISIBLE_DEVICES to "void" (pkg/nvcdi/wrapper.go). From 1.18 the runtime
 * makes one for each container. On a Jetson it goes by lists of files, whatever the capabilities
 * (internal/modifier/csv.go). */
#include "attempt/container.h"

#include "base/path.h"
#include "catalog/driver-parts.h"
#include "health/container-driver.h"
#include "health/container.h"
#include "health/fitness.h"
#include "loader/search.h"

/* GKE's device plugin mounts the node's whole driver there, without the toolkit. */
#define WHOLE_DRIVER "/usr/local/nvidia"

/* Each capability brings one of these. */
static const char *const witnesses[] = {"libcuda.so.1",
                                        "libnvidia-ml.so.1",
                                        "libnvcuvid.so.1",
                                        "libnvidia-encode.so.1",
                                        "libGLX_nvidia.so.0",
                                        "libEGL_nvidia.so.0",
                                        NULL};

typedef struct Given {
    bool any;
    bool whole;
    Strings capabilities; /* that a mounted library shows */
} Given;

static Process *native_process(const Attempt *attempt) {
    if (attempt_glibc(attempt)->architecture == attempt->inquiry->native)
        return attempt->process;
    Question question = attempt->inquiry->question;
    question.architecture = NULL;
    return inquiry_plain_process(inquiry_vary(attempt->inquiry, question));
}

/* An image sets the variables too, so it takes a library of the host's to show that a runtime has acted. */
static Given given_to(const Attempt *attempt) {
    Host *host = attempt->world.host;
    const Machine *machine = inquiry_machine(attempt->inquiry);
    Process *process = attempt->process && !machine->image ? native_process(attempt) : NULL;
    bool has_nodes = machine->wsl || machine->tegra || host_exists(host, "/dev/nvidiactl");
    Given given = {0};
    FOR_STRINGS (name, witnesses) {
        const Library *library = process ? search_winner(process, name) : NULL;
        if (!library || !library->elf)
            continue;
        Fitness fitness = fitness_of(host, machine, library);
        bool is_mounted = !is_part_of_image(host, library->node);
        if (is_mounted ? is_unfit(fitness) : fitness != FIT || !has_nodes)
            continue;
        given.any = true;
        given.whole |= machine->tegra || path_below(library->node->path, WHOLE_DRIVER) != NULL;
        if (is_mounted)
            strings_add(host_arena(host), &given.capabilities, container_capability_for(name));
    }
    return given;
}

static Strings capabilities_asked(Arena *arena, const Machine *machine, const ContainerKind *kind) {
    bool is_set = reads_toolkit_variables(kind) && !is_empty(machine->driver_capabilities);
    return text_words(arena, is_set ? machine->driver_capabilities : kind->default_capabilities ?: "all", ",");
}

DriverGap driver_gap(const Attempt *attempt, const char *name) {
    const Machine *machine = inquiry_machine(attempt->inquiry);
    const ContainerKind *kind = machine->container ?: &container_kinds[CONTAINER_UNKNOWN];
    DriverGap gap = {GAP_INSIDE, kind, container_capability_for(name) ?: "all",
                     capabilities_asked(attempt->inquiry->arena, machine, kind)};
    gap.is_32_bit = attempt->process && attempt_glibc(attempt)->architecture != attempt->inquiry->native;
    if (kind->supply == SUPPLY_INSTALLED || kind->supply == SUPPLY_EXTENSION)
        return gap;

    Given given = given_to(attempt);
    if (!given.any) {
        gap.kind = asks_toolkit_for_gpus(machine) ? GAP_NOT_ACTED_ON : GAP_NOT_ASKED_FOR;
        return gap;
    }
    gap.by_cdi = kind->supply == SUPPLY_TOOLKIT && streq_ptr(machine->visible_devices, "void");
    if (gap.by_cdi || given.whole)
        gap.capabilities = strings_of_one(attempt->inquiry->arena, "all");
    FOR_EACH (capability, given.capabilities)
        if (!strings_contain(gap.capabilities, "all"))
            strings_add(attempt->inquiry->arena, &gap.capabilities, capability);
    if (gap.is_32_bit && strings_contain(gap.capabilities, gap.capability))
        gap.capability = "compat32";
    bool is_asked_for =
        strings_contain(gap.capabilities, "all") || strings_contain(gap.capabilities, gap.capability);
    gap.kind = is_asked_for ? GAP_ON_HOST : GAP_NO_CAPABILITY;
    return gap;
}
