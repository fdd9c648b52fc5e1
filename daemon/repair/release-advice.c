#include "repair/release-advice.h"

#include "attempt/gpu-code.h"
#include "attempt/hardware.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "health/driver-advice.h"
#include "index/owners.h"
#include "loader/search.h"
#include "repair/container-advice.h"
#include "repair/install.h"
#include "repair/missing-advice.h"

/* The loaded library that a function of this name belongs in, or NULL. */
static const Object *home_of_symbol(const Diagnosis *diagnosis, const char *symbol) {
    static const struct {
        const char *symbols;
        const char *library;
    } homes[] = {
        {"cuda[A-Z]*", "libcudart.so*"},  {"__cuda[A-Z]*", "libcudart.so*"}, {"cu[A-Z]*", "libcuda.so*"},
        {"cublasLt*", "libcublasLt.so*"}, {"cublas*", "libcublas.so*"},      {"cudnn*", "libcudnn.so*"},
        {"cufft*", "libcufft.so*"},       {"curand*", "libcurand.so*"},      {"cusolver*", "libcusolver.so*"},
        {"cusparse*", "libcusparse.so*"}, {"nccl*", "libnccl.so*"},          {"nvml*", "libnvidia-ml.so*"},
        {"nvrtc*", "libnvrtc.so*"},       {"cl[A-Z]*", "libOpenCL.so*"},     {"vk[A-Z]*", "libvulkan.so*"},
        {"hip[A-Z]*", "libamdhip64.so*"},
    };
    FOR_ROWS (row, homes) {
        if (!matches_any(symbol, STRINGS(row->symbols)))
            continue;
        FOR_EACH (need, diagnosis->fault.victim->needs)
            if (matches_any(need->name, STRINGS(row->library)))
                return need->object;
        break;
    }
    return NULL;
}

static void advise_unknown_provider(Adviser *adviser, const char *victim, const char *symbol) {
    const Attempt *attempt = adviser->diagnosis->attempt;
    const Object *home = home_of_symbol(adviser->diagnosis, symbol);
    bool host_is_known = attempt->inquiry->question.program || !attempt->load.root;
    if (home)
        say(adviser,
            "%s belongs in %s, so %s is older than the one that %s was built with. Install that release or a "
            "later one, or build %s again here.",
            symbol, object_name(home), home->library.node->path, victim, victim);
    else
        say(adviser,
            "Use the versions of its libraries that %s was built with, or link it against the library that "
            "defines %s.%s",
            victim, symbol,
            host_is_known ? "" : " If the program that loads it defines that, name the program with --for.");
}

void advise_binding(Adviser *adviser) {
    const Diagnosis *diagnosis = adviser->diagnosis;
    const char *victim = path_basename(object_name(diagnosis->fault.victim));
    Strings symbols = diagnosis->fault.symbols;
    const char *release = symbols.n > 0 ? cuda_release_of_symbol(adviser->arena, symbols.items[0]) : NULL;
    if (diagnosis->supplier)
        say(adviser, "Link %s against %s.", victim, path_basename(diagnosis->supplier));
    if (adviser->repaired)
        return;

    if (!diagnosis->fault.suspect)
        advise_unknown_provider(adviser, victim, symbols.items[0]);
    else if (matches_any(diagnosis->name, STRINGS("libc.so.6", "libm.so.6", "ld-linux*")))
        say(adviser,
            "Get a build of %s for this system, build it here, or run it in a container of a newer "
            "distribution. Do not replace glibc.",
            victim);
    else if (release)
        say(adviser, "Put the %s of CUDA %s or later in the place of this one.", diagnosis->name, release);
    else
        say(adviser,
            "Install a newer %s, from the release that %s was built with; or get a build of %s for the one "
            "that is here.",
            diagnosis->name, victim, victim);

    if (diagnosis->fault.suspect && cuda_majors_of(diagnosis->name).oldest) {
        Hints hints = install_hints(diagnosis->attempt, adviser->names);
        FOR_EACH (hint, hints)
            if (!hint.needs_root && diagnosis->blocker && diagnosis->blocker->source > SOURCE_RPATH)
                VEC_PUSH(adviser->arena, *adviser->hints, hint);
    }
}

void advise_mixed(Adviser *adviser) {
    if (!adviser->repaired)
        say(adviser, "Remove all but one release of %s, and install that one whole.",
            family_of(adviser->diagnosis->name)->title);
}

/* The module is the right one, then, and neither a reboot nor another module is the cure. */
static bool only_32_bit_copy_is_stale(const Adviser *adviser) {
    const Attempt *attempt = adviser->diagnosis->attempt;
    if (attempt_glibc(attempt)->architecture == attempt->inquiry->native)
        return false;
    Launch launch = {.glibc = inquiry_ldconfig_glibc(attempt->inquiry),
                     .environment = attempt->world.environment};
    const Process *native = process_start(adviser->host, &launch);
    FOR_STRINGS (name, STRINGS(adviser->diagnosis->name, "libcuda.so.1", "libGLX_nvidia.so.0")) {
        const Library *library = search_winner(native, name);
        if (library && library->elf)
            return fitness_of(adviser->host, inquiry_machine(attempt->inquiry), library) == FIT;
    }
    return false;
}

static void advise_32_bit_driver(Adviser *adviser) {
    const Node *file = adviser->diagnosis->fault.suspect->library.node;
    advise_installation(adviser);
    if (!owner_of(adviser->host, file).package)
        say(adviser,
            "If no 32-bit program needs the GPU, take the files of driver %s out of %s, and run ldconfig.",
            driver_version_of(adviser->host, &adviser->diagnosis->fault.suspect->library), file->parent->path)
            ->needs_root = true;
}

void advise_mismatch(Adviser *adviser) {
    const Diagnosis *diagnosis = adviser->diagnosis;
    const Machine *machine = inquiry_machine(diagnosis->attempt->inquiry);
    if (adviser->repaired)
        return;
    if (machine->tegra && !machine->container) {
        say(adviser, "Remove the packages of that driver. A Jetson's is in nvidia-l4t-cuda.");
        return;
    }
    if (machine->container) {
        advise_container_mismatch(adviser);
        return;
    }
    if (machine->wsl) {
        say(adviser, "Remove the NVIDIA driver packages from this WSL distribution. The driver must come "
                     "from Windows alone.");
        return;
    }
    if (only_32_bit_copy_is_stale(adviser)) {
        advise_32_bit_driver(adviser);
        return;
    }
    Checkup checkup = checkup_begin(diagnosis->attempt->inquiry);
    explain_version_mismatch(&checkup, adviser->finding, diagnosis->name,
                             driver_version_of(adviser->host, &diagnosis->fault.suspect->library));
}

void advise_newer_driver(Adviser *adviser) {
    advise_driver_for_cuda(adviser->diagnosis->attempt->inquiry->host, adviser->finding,
                           adviser->diagnosis->fault.cuda_major);
    advise_older_cuda(adviser);
}

void advise_gpu_code(Adviser *adviser) {
    Arena *arena = adviser->arena;
    const CodeGap *gap = adviser->diagnosis->fault.gap;
    const char *name = library_name(&adviser->diagnosis->fault.victim->library);
    unsigned capability = gap->architecture->capability;
    say(adviser, "Use a build of %s that includes sm_%u. That takes one for %s.", name, capability,
        gap->architecture->last_cuda
            ? arena_printf(arena, "CUDA %u or earlier", gap->architecture->last_cuda)
            : arena_printf(arena, "CUDA %s or later", gap->architecture->first_cuda));
    if (!has_role(name, ROLE_CUDA_LIBRARY))
        say(adviser,
            "Compile it with -gencode arch=compute_%u,code=sm_%u. CMake takes "
            "-DCMAKE_CUDA_ARCHITECTURES=%u, and a PyTorch extension TORCH_CUDA_ARCH_LIST=%u.%u.",
            capability, capability, capability, capability / 10, capability % 10);
    if (gap->other_gpus.n == 0)
        return;
    Hint *hint = say(adviser, "Keep to the other GPUs in this shell.");
    VEC_PUSH(arena, hint->actions, (Action){ACTION_SET_VARIABLE, "CUDA_DEVICE_ORDER", .value = "PCI_BUS_ID"});
    VEC_PUSH(arena, hint->actions,
             (Action){ACTION_SET_VARIABLE, "CUDA_VISIBLE_DEVICES",
                      .value = strings_join(arena, gap->other_gpus, ",")});
}
