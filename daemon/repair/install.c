#include "repair/install.h"

#include "answer/finding.h"
#include "attempt/driver-age.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "health/branches.h"
#include "health/driver-advice.h"
#include "health/vgpu.h"
#include "index/owners.h"
#include "repair/container-advice.h"
#include "repair/lost-files.h"
#include "repair/plan.h"

static void add_search(Arena *arena, Hint *hint, const PackageManager *manager, const char *name) {
    Action search = {ACTION_INSPECT, .words = text_words(arena, manager->search, " ")};
    VEC_PUSH(arena, search.words, "--");
    VEC_PUSH(arena, search.words, arena_printf(arena, "%s%s", manager->search_prefix ?: "", name));
    VEC_PUSH(arena, hint->actions, search);
}

static bool wants_32_bits(const Attempt *attempt) {
    const Glibc *glibc = attempt_glibc(attempt);
    return streq_ptr(attempt->inquiry->native->companion, glibc->architecture->name) &&
           glibc->architecture->machine == EM_386;
}

static const char *system_package(const Attempt *attempt, System system, const char *name) {
    const Inquiry *inquiry = attempt->inquiry;
    const char *package = system_package_for(inquiry->arena, name, system.distribution, system.release,
                                             inquiry_machine(inquiry)->module_version);
    return package && wants_32_bits(attempt)
               ? multilib_name(inquiry->arena, inquiry_package_manager(inquiry), package)
               : package;
}

static const char *where_from(const Attempt *attempt, const char *name) {
    Arena *arena = attempt->inquiry->arena;
    const char *module_version = inquiry_machine(attempt->inquiry)->module_version;
    CudaMajors cuda = cuda_majors_of(name);

    if (cuda.oldest)
        return arena_printf(arena,
                            " It is part of CUDA %u%s; NVIDIA's repository has it in "
                            "cuda-libraries-%u-MINOR, which installs no driver.",
                            cuda.oldest,
                            cuda.newest > cuda.oldest ? arena_printf(arena, " to %u", cuda.newest) : "",
                            cuda.newest);
    if (intel_package_for(name))
        return arena_printf(arena, " Intel's own releases of its compute runtime have it in %s.",
                            intel_package_for(name));
    if (!has_role(name, ROLE_NVIDIA_DRIVER))
        return "";
    return arena_printf(
        arena, " It is part of NVIDIA's driver%s.",
        module_version
            ? arena_printf(arena, ", and must be version %s like the kernel module", module_version)
            : "");
}

static bool is_inside_environment(const Attempt *attempt) {
    const Python *python = inquiry_python(attempt->inquiry);
    return python && python->kind != PYTHON_SYSTEM;
}

static Hint ordinary_packages_hint(const Attempt *attempt, Strings names) {
    Arena *arena = attempt->inquiry->arena;
    System system = machine_system(attempt->world.host);
    const PackageManager *manager = package_manager_of(system.distribution);
    Hint hint = {.needs_root = true};
    Strings packages = {0};
    Strings unknown = {0};

    FOR_EACH (name, names) {
        const char *package = manager ? system_package(attempt, system, name) : NULL;
        strings_add(arena, package ? &packages : &unknown, package ?: name);
    }

    bool searches = manager && unknown.n > 0 && !is_inside_environment(attempt);
    if (wants_32_bits(attempt) && (searches || packages.n > 0))
        hint_add_fixed_commands(arena, &hint, manager->multilib_setup);
    bool installed = false;
    FOR_EACH (package, packages)
        installed |= system_package_is_installed(attempt->world.host, package);
    if (packages.n > 0)
        VEC_PUSH(arena, hint.actions,
                 action_installing(arena, installed ? manager->reinstall : manager->install, packages));
    if (searches)
        hint_add_fixed_commands(arena, &hint, manager->search_setup);
    for (size_t i = 0; searches && i < unknown.n; i++)
        add_search(arena, &hint, manager, unknown.items[i]);

    hint.summary =
        arena_printf(arena, "%s the %spackage that has %s.%s", unknown.n > 0 ? "Find and install" : "Install",
                     wants_32_bits(attempt) ? "32-bit " : "", strings_summarize(arena, names, 3),
                     unknown.n > 0 ? where_from(attempt, unknown.items[0]) : "");
    return hint;
}

static Hint system_hint(const Attempt *attempt, Strings names) {
    const Inquiry *inquiry = attempt->inquiry;
    Hint restoring = wants_32_bits(attempt) ? (Hint){0} : lost_files_hint(attempt, names);
    if (restoring.summary)
        return restoring;

    Strings parts = {0}, others = {0};
    FOR_EACH (name, names)
        strings_add(inquiry->arena, is_installable_part(inquiry->host, name) ? &parts : &others, name);
    if (parts.n == 0)
        return ordinary_packages_hint(attempt, others);

    Hint hint = missing_parts_hint(inquiry->host, parts, wants_32_bits(attempt));
    if (others.n > 0) {
        Hint more = ordinary_packages_hint(attempt, others);
        hint.summary = arena_printf(inquiry->arena, "%s %s", hint.summary, more.summary);
        hint.actions = actions_join(inquiry->arena, hint.actions, more.actions);
    }
    return hint;
}

/* A Linux driver package would hide the driver that comes from outside, or drift away from it. */
static const char *driver_comes_from_outside(const Attempt *attempt, Strings names) {
    const Machine *machine = inquiry_machine(attempt->inquiry);
    FOR_EACH (name, names) {
        if (has_role(name, ROLE_NVIDIA_DRIVER) && machine->container)
            return container_driver_hint(attempt, strings_of_one(attempt->inquiry->arena, name)).summary;
        if (has_role(name, ROLE_NVIDIA_DRIVER) && machine->image)
            return "If this is a container's image, nothing is wrong: the host supplies the driver, as with "
                   "`docker run --gpus all`. Only a system that boots by itself needs NVIDIA's driver "
                   "installed.";
        if (has_role(name, ROLE_NVIDIA_DRIVER) && machine->tegra)
            return "Install it from the Jetson's own nvidia-l4t packages; libcuda is in nvidia-l4t-cuda. Do "
                   "not install a driver for PCs.";
        if (has_role(name, ROLE_NVIDIA_DRIVER) && is_vgpu_host(attempt->inquiry->host))
            return "Run this in a virtual machine that has a vGPU. Do not install another driver here: it "
                   "would replace the vGPU manager.";
        if (has_role(name, ROLE_NVIDIA_DRIVER) && has_grid_driver(attempt->inquiry->host))
            return "Install the guest driver of NVIDIA's vGPU software again. A distribution's usual driver "
                   "would replace it.";
        if (machine->wsl && streq(name, "libdxcore.so"))
            return machine->container ? container_words(attempt->inquiry->arena, machine->container,
                                                        GIVE_WSL_GPU, (ContainerBlanks){0})
                                      : "WSL supplies it in " WSL_LIBRARIES
                                        ". In Windows, run `wsl --update` and then `wsl --shutdown`.";
        if (machine->wsl && starts_with(name, "librocdxg.so"))
            return "Install AMD's librocdxg, from github.com/ROCm/librocdxg.";
        if (has_role(name, ROLE_NVIDIA_DRIVER) && machine->wsl)
            return "Install or update NVIDIA's driver in Windows, then run `wsl --shutdown`. Do not install "
                   "a Linux driver inside WSL.";
    }
    return NULL;
}

static Hints ways_to_install(const Attempt *attempt, Strings names) {
    Arena *arena = attempt->inquiry->arena;
    const char *outside = driver_comes_from_outside(attempt, names);
    const Python *conda =
        outside || wants_32_bits(attempt) ? NULL : conda_to_install_into(attempt, names.items[0]);
    if (conda)
        return conda_install_hints(attempt, conda, names);

    Hints hints = {0};
    VEC_PUSH(arena, hints, outside ? (Hint){.summary = outside} : system_hint(attempt, names));
    Hint by_user = wants_32_bits(attempt) ? (Hint){0} : user_install_hint(attempt, names);
    if (by_user.summary)
        VEC_INSERT(arena, hints, own_environment(attempt, names) ? 0 : hints.n, by_user);
    return fit_to_environment(attempt, names, hints);
}

bool cards_are_too_old_for(const Attempt *attempt, unsigned major) {
    unsigned last = major ? last_cuda_for_cards(attempt->inquiry->host) : 0;
    return last && last < major;
}

const char *install_caveat(const Attempt *attempt, Strings names) {
    Arena *arena = attempt->inquiry->arena;
    unsigned major = cuda_needed_by(names);
    if (cards_are_too_old_for(attempt, major))
        return arena_printf(
            arena, " CUDA %u has no code for this machine's GPU, so it would load and not run.", major);
    return driver_is_too_old_for(attempt, major)
               ? arena_printf(arena, " It runs only once the driver is %s or later.",
                              cuda_oldest_driver(major))
               : "";
}

Hints install_hints(const Attempt *attempt, Strings names) {
    Hints hints = ways_to_install(attempt, names);
    for (size_t i = 0; i < hints.n; i++)
        hints.items[i].summary = arena_printf(attempt->inquiry->arena, "%s%s", hints.items[i].summary,
                                              install_caveat(attempt, names));
    return hints;
}

Actions install_actions(const Attempt *attempt, Strings names, bool as_root) {
    Hints hints = install_hints(attempt, names);
    FOR_EACH (hint, hints)
        if (hint.needs_root == as_root)
            return hint.actions;
    return (Actions){0};
}
