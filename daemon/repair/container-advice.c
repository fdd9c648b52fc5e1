#include "repair/container-advice.h"

#include "attempt/container.h"
#include "catalog/driver-parts.h"
#include "catalog/families.h"
#include "health/container-driver.h"

#define NOT_INSIDE "Do not install a driver inside it."

static const char *words(const Attempt *attempt, const DriverGap *gap, ContainerRepair repair,
                         const char *value) {
    return container_words(
        attempt->inquiry->arena, gap->container, repair,
        (ContainerBlanks){.version = inquiry_machine(attempt->inquiry)->module_version, .value = value});
}

/* Those that it has, and those of the names. NULL if that adds none. */
static const char *wider_capabilities(const Attempt *attempt, const DriverGap *gap, Strings names) {
    Arena *arena = attempt->inquiry->arena;
    Strings all = VEC_CLONE(gap->capabilities);
    if (strings_contain(all, "all"))
        return NULL;
    FOR_EACH (name, names)
        if (has_role(name, ROLE_NVIDIA_DRIVER) || container_capability_for(name))
            strings_add(arena, &all, driver_gap(attempt, name).capability);
    if (gap->is_32_bit)
        strings_add(arena, &all, "compat32");
    if (strings_contain(all, "all"))
        return "all";
    return all.n > gap->capabilities.n ? strings_join(arena, all, ",") : NULL;
}

static const char *ask_for_gpu(const Attempt *attempt, const DriverGap *gap, Strings names) {
    Arena *arena = attempt->inquiry->arena;
    const char *request = words(attempt, gap, nvidia_request_for(inquiry_machine(attempt->inquiry)), NULL);
    const char *capabilities = wider_capabilities(attempt, gap, names);
    if (!capabilities || gap->container->gives_all_capabilities || inquiry_machine(attempt->inquiry)->tegra)
        return request;
    if (gap->container->hides_request)
        return arena_printf(arena, "%s %s", request, words(attempt, gap, GIVE_CAPABILITY, capabilities));
    return arena_printf(arena, "%s Set NVIDIA_DRIVER_CAPABILITIES=%s for it too.", request, capabilities);
}

static const char *install_on_host(const Attempt *attempt, const DriverGap *gap, const char *name) {
    Arena *arena = attempt->inquiry->arena;
    const Machine *machine = inquiry_machine(attempt->inquiry);
    if (machine->wsl || machine->tegra)
        return arena_printf(arena, "%s %s",
                            machine->wsl
                                ? "Update NVIDIA's driver in Windows, and run `wsl --shutdown`."
                                : "On the Jetson itself, install the nvidia-l4t package that has it.",
                            words(attempt, gap, RENEW_DRIVER, NULL));
    /* pkg/lookup/ldcache.go of NVIDIA/nvidia-container-toolkit d34b3046, read on 2026-12-31. */
    if (gap->by_cdi && gap->is_32_bit)
        return "NVIDIA's CDI files list no 32-bit library. Install the 32-bit driver on the host, mount its "
               "libraries into the container yourself, and put their folder on LD_LIBRARY_PATH.";
    const char *version = machine->module_version;
    const char *debian = system_package_for(arena, name, DISTRIBUTION_DEBIAN, NULL, version);
    const char *ubuntu = system_package_for(arena, name, DISTRIBUTION_UBUNTU, NULL, version);
    return arena_printf(
        arena,
        "On the host, install the package that has %s%s%s. `gpulibctl why %s%s` there gives the command. "
        "%s%s",
        gap->is_32_bit ? "the 32-bit " : "", name,
        debian && ubuntu && !gap->is_32_bit
            ? arena_printf(arena, ": %s on Debian, %s on Ubuntu", debian, ubuntu)
            : "",
        name, gap->is_32_bit ? " --arch i386" : "",
        gap->by_cdi ? "Where a CDI file lists the driver, make it anew with `nvidia-ctk cdi generate`. " : "",
        words(attempt, gap, RENEW_DRIVER, NULL));
}

static const char *install_inside(const Attempt *attempt, const DriverGap *gap) {
    if (inquiry_machine(attempt->inquiry)->wsl)
        return words(attempt, gap, GIVE_WSL_GPU, NULL);
    const char *driver = words(attempt, gap, MATCH_DRIVER, NULL);
    if (host_exists(attempt->world.host, "/dev/nvidiactl") || inquiry_machine(attempt->inquiry)->image)
        return driver;
    return arena_printf(attempt->inquiry->arena, "%s %s", words(attempt, gap, GIVE_NVIDIA_GPU, NULL), driver);
}

Hint container_driver_hint(const Attempt *attempt, Strings names) {
    DriverGap gap = driver_gap(attempt, names.items[0]);
    if (gap.kind == GAP_INSIDE)
        return (Hint){install_inside(attempt, &gap), .needs_root = gap.container->boots};
    const char *repair = gap.kind == GAP_ON_HOST ? install_on_host(attempt, &gap, names.items[0])
                         : gap.kind == GAP_NO_CAPABILITY
                             ? words(attempt, &gap, GIVE_CAPABILITY, wider_capabilities(attempt, &gap, names))
                             : ask_for_gpu(attempt, &gap, names);
    return (Hint){arena_printf(attempt->inquiry->arena, "%s " NOT_INSIDE, repair),
                  .needs_root = gap.kind == GAP_ON_HOST, .is_for_host = true};
}

void advise_container(Adviser *adviser) {
    Strings names = strings_of_one(adviser->arena, adviser->diagnosis->name);
    FOR_EACH (name, adviser->names)
        strings_add(adviser->arena, &names, name);
    VEC_PUSH(adviser->arena, *adviser->hints, container_driver_hint(adviser->diagnosis->attempt, names));
}

void advise_container_mismatch(Adviser *adviser) {
    const Attempt *attempt = adviser->diagnosis->attempt;
    const Library *library = &adviser->diagnosis->fault.suspect->library;
    DriverGap gap = driver_gap(attempt, adviser->diagnosis->name);
    if (gap.container->supply != SUPPLY_EXTENSION && is_mounted_from_host(adviser->host, library)) {
        say(adviser,
            "Run `gpulibctl doctor` on the host, whose libraries and module differ after an upgrade until it "
            "reboots. Once they agree, start the %s anew.",
            gap.container->noun)
            ->is_for_host = true;
        return;
    }
    const char *repair = words(attempt, &gap, MATCH_DRIVER, NULL);
    bool lacks_hosts = gap.kind == GAP_NOT_ASKED_FOR || gap.kind == GAP_NOT_ACTED_ON;
    if (lacks_hosts && !gap.container->words[MATCH_DRIVER])
        repair = arena_printf(adviser->arena, "%s %s", repair, ask_for_gpu(attempt, &gap, (Strings){0}));
    say(adviser, "%s", repair)->needs_root = gap.container->boots;
}
