#include "python/builds.h"

#include "answer/finding.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "python/commands.h"
#include "python/reach.h"

enum {
    USUAL_CUDA_MAJOR = 12,
};

/* The newest that all packages have a build for, and that the driver runs. */
static unsigned suitable_cuda_major(const Inquiry *inquiry) {
    const char *driver = inquiry_machine(inquiry)->module_version;
    return driver ? MIN(cuda_newest_major_for(driver), USUAL_CUDA_MAJOR) : USUAL_CUDA_MAJOR;
}

static unsigned newest_capability(const Inquiry *inquiry) {
    unsigned newest = 0;
    FOR_EACH (card, inquiry_gpus(inquiry)->cards) {
        const GpuArchitecture *architecture =
            card.vendor == PCI_VENDOR_NVIDIA ? nvidia_architecture(card.device) : NULL;
        newest = MAX(newest, architecture ? architecture->capability : 0);
    }
    return newest;
}

/* Where ROCm can drive a card, and there is none of NVIDIA's. */
static bool is_rocm_host(const Inquiry *inquiry) {
    const Gpus *gpus = inquiry_gpus(inquiry);
    FOR_EACH (card, gpus->cards)
        if (card.vendor == PCI_VENDOR_AMD && !card.passthrough && suits_rocm_wheels(card.device))
            return gpus->nvidia == PRESENCE_ABSENT && host_exists(inquiry->host, "/dev/kfd");
    return false;
}

static const char *suitable_flavour(const Inquiry *inquiry, const char *version) {
    return is_rocm_host(inquiry)
               ? torch_rocm_flavour(version)
               : torch_flavour(version, suitable_cuda_major(inquiry), newest_capability(inquiry));
}

static Hint torch_wheel_hint(const Inquiry *inquiry, const Package *torch) {
    Arena *arena = inquiry->arena;
    const char *flavour = suitable_flavour(inquiry, torch->version);
    bool same_release = flavour;
    flavour = flavour ? flavour : suitable_flavour(inquiry, is_rocm_host(inquiry) ? "2.8" : "2.7");
    const char *cuda = package_cuda_release(inquiry->host, torch);
    if (cuda && same_release && streq(flavour + strlen("cu"), text_replace(arena, cuda, ".", "")))
        return (Hint){0};

    Strings words = {0};
    FOR_STRINGS (name, STRINGS("torchaudio", "torchvision", "torch")) {
        const Package *package = package_named(inquiry_packages(inquiry), name);
        const char *release = torch_companion_version(arena, name, torch->version)
                                  ?: package ? public_version(arena, package)
                                             : NULL;
        if (package && !is_distributions(package))
            VEC_PUSH(arena, words, same_release ? arena_printf(arena, "%s==%s", name, release) : name);
    }
    VEC_PUSH(arena, words, NULL);
    Hint hint = {
        arena_printf(arena, "Install PyTorch's %s build, which suits this driver and GPU.", flavour)};
    hint_add_pip(
        arena, &hint, inquiry_python(inquiry),
        (Order){words.items, STRINGS("--force-reinstall", "--index-url", torch_index(arena, flavour))});
    return hint;
}

static Hint conda_build_hint(const Inquiry *inquiry, const char *name, const char *conda_package) {
    Hint hint = {arena_printf(inquiry->arena, "Install the build of %s for CUDA %u.", name,
                              suitable_cuda_major(inquiry))};
    hint_add_conda(
        inquiry->arena, &hint, inquiry_python(inquiry),
        (Order){STRINGS(arena_printf(inquiry->arena, "cuda-version=%u", suitable_cuda_major(inquiry)),
                        conda_package)});
    return hint;
}

/* For a package with the CUDA major in its name. Its builds for two of them own the same files. */
static Hint other_cuda_hint(const Inquiry *inquiry, const Package *package, unsigned major) {
    Arena *arena = inquiry->arena;
    unsigned own = cuda_major_in_name(package->name);
    if (!own || own == major || !package->facts->with_cuda)
        return (Hint){0};

    Hint hint = {arena_printf(arena, "Replace it by its build for CUDA %u.", major)};
    const char *plugin = text_replace(arena, package->name, "-pjrt", "-plugin");
    hint_add_pip(
        arena, &hint, inquiry_python(inquiry),
        (Order){STRINGS(package->name, streq(plugin, package->name) ? NULL : plugin), .removes = true});
    hint_add_pip(arena, &hint, inquiry_python(inquiry),
                 (Order){STRINGS(with_cuda_wheels(arena, package, major))});
    return hint;
}

Hint build_for_this_host(const Inquiry *inquiry, const Package *package) {
    if (is_distributions(package))
        return (Hint){0};
    if (is_condas(package) && !streq(package->name, "torch") &&
        package_cuda_release(inquiry->host, package) &&
        leading_number(package_cuda_release(inquiry->host, package)) != suitable_cuda_major(inquiry))
        return conda_build_hint(inquiry, package->name, package->name);
    if (!streq(package->name, "torch"))
        return other_cuda_hint(inquiry, package, suitable_cuda_major(inquiry));
    return is_condas(package) ? conda_build_hint(inquiry, "torch", gpu_build_of("torch")->conda_package)
                              : torch_wheel_hint(inquiry, package);
}

/* Its own wheels would push out those that another package loads. */
static Hint coexistence_hint(const Inquiry *inquiry, const Package *package) {
    FOR_STRINGS (name, libraries_opened_by(package->name, package->version)) {
        const char *other =
            strchr(package->facts->with_cuda ?: "", '[') ? package_with_rival_wheel(inquiry, name) : NULL;
        if (other)
            return (Hint){arena_printf(
                inquiry->arena,
                "Give %s an environment of its own, or take a release of it that fits %s, which uses "
                "another version of %s. If it only does side jobs here, leave it.",
                package->name, other, family_of(name)->title)};
    }
    return (Hint){0};
}

Hint cuda_wheels_hint(const Inquiry *inquiry, const Package *package, bool has_other_cuda) {
    Arena *arena = inquiry->arena;
    Hint apart = coexistence_hint(inquiry, package);
    if (apart.summary)
        return apart;
    unsigned major = cuda_major_in_name(package->name) ?: suitable_cuda_major(inquiry);
    const char *requirement = is_condas(package) ? NULL : with_cuda_wheels(arena, package, major);
    /* Only an extra brings libraries along, and TensorFlow has had one since 2.14. */
    if (!requirement || !strchr(requirement, '[') ||
        (streq(package->name, "tensorflow") && version_compare(package->version, "2.14") < 0))
        return has_other_cuda ? other_cuda_hint(inquiry, package, suitable_cuda_major(inquiry)) : (Hint){0};

    Hint hint = {"Install the CUDA libraries that this release was built with, all at once."};
    hint_add_pip(
        arena, &hint, inquiry_python(inquiry),
        (Order){STRINGS(arena_printf(arena, "%s==%s", requirement, public_version(arena, package)))});
    return hint;
}

Hint compiling_hint(const Inquiry *inquiry, const Package *package, bool for_this_gpu) {
    Arena *arena = inquiry->arena;
    unsigned capability = for_this_gpu ? newest_capability(inquiry) : 0;
    Hint hint = {arena_printf(arena, "Compile %s in this environment, which needs the toolkit's nvcc.",
                              package->name)};
    Order order = {STRINGS(package->name), STRINGS("--force-reinstall", "--no-deps", "--no-cache-dir",
                                                   "--no-build-isolation", "--no-binary", package->name)};
    if (capability)
        order.setting = (Variable){"TORCH_CUDA_ARCH_LIST",
                                   arena_printf(arena, "%u.%u", capability / 10, capability % 10)};
    if (!is_distributions(package) && !is_condas(package) && !package->is_editable)
        hint_add_pip(arena, &hint, inquiry_python(inquiry), order);
    return hint;
}

void advise_on_hiding(const Inquiry *inquiry, const Package *package, Finding *finding) {
    const Python *python = inquiry_python(inquiry);
    if (!package->hidden || python->kind == PYTHON_SYSTEM ||
        !path_below(package->hidden->site, python->prefix) || !strstr(package->site, "/.local/lib"))
        return;
    finding_add_evidence(inquiry->arena, finding, "%s %s in %s hides the environment's own, which is %s.",
                         package->name, package->version, package->site, package->hidden->version);
    Hint hint = {"Keep your own site directory out of this environment, in this shell."};
    VEC_PUSH(inquiry->arena, hint.actions, (Action){ACTION_SET_VARIABLE, "PYTHONNOUSERSITE", .value = "1"});
    VEC_INSERT(inquiry->arena, finding->hints, 0, hint);
}

static Hint gpu_build_hint(const Inquiry *inquiry, const Package *package, const GpuBuild *build) {
    Arena *arena = inquiry->arena;
    if (is_distributions(package))
        return (Hint){arena_printf(arena,
                                   "The distribution's %s is for the CPU. Make a virtual environment, and "
                                   "install a GPU build there.",
                                   package->name)};
    if (is_condas(package) && is_rocm_host(inquiry))
        return (Hint){
            "Remove conda's PyTorch, and install the rocm build from download.pytorch.org with pip."};
    if (is_condas(package) && build->conda_package)
        return conda_build_hint(inquiry, build->name, build->conda_package);
    if (!build->requirement)
        return torch_wheel_hint(inquiry, package);

    const char *requirement = text_replace(arena, build->requirement, "%C",
                                           arena_printf(arena, "%u", suitable_cuda_major(inquiry)));
    Hint hint = {build->setting.name ? "Build it again with CUDA, which needs the toolkit's nvcc."
                                     : "Install its GPU build."};
    if (build->replaces)
        hint_add_pip(arena, &hint, inquiry_python(inquiry), (Order){STRINGS(package->name), .removes = true});
    hint_add_pip(arena, &hint, inquiry_python(inquiry),
                 (Order){STRINGS(requirement),
                         build->setting.name ? STRINGS("--force-reinstall", "--no-deps", "--no-cache-dir")
                                             : STRINGS("--upgrade"),
                         build->setting});
    return hint;
}

static const char *version_file(Host *host, const Package *package) {
    return host_read_text(host,
                          arena_printf(host_arena(host), "%s/%s/version.py", package->site, package->name))
               ?: "";
}

/* "" unless conda installed it. The libraries of llama-cpp-python are a package of their own there. */
static const char *conda_build(Host *host, const Package *package, const GpuBuild *build) {
    const char *variant = build->conda_package ? strstr(build->conda_package, "=*=") : NULL;
    const char *name = variant ? arena_strndup(host_arena(host), build->conda_package,
                                               (size_t)(variant - build->conda_package))
                               : conda_name_of(package->name);
    return (is_condas(package) ? conda_build_of(host, package, name) : NULL) ?: "";
}

/* A build with CUDA linked in statically shows it in its version alone. */
static bool says_gpu(Host *host, const Package *package) {
    Arena *arena = host_arena(host);
    const char *text = version_file(host, package);
    FOR_STRINGS (key, STRINGS("cuda", "hip", "xpu"))
        if (!is_empty(assigned_value(arena, text, key)))
            return true;
    return matches_any(package->version, STRINGS("*+cu*", "*+rocm*", "*+xpu*")) ||
           (is_condas(package) &&
            host_glob_in(host, package->site, "../../../conda-meta/cuda-version-*").n > 0 && !*text);
}

bool is_cpu_only_build(const Inquiry *inquiry, const Package *package) {
    const GpuBuild *build = gpu_build_of(package->name);
    Packages packages = inquiry_packages(inquiry);
    FOR_EACH (other, packages)
        if (build && matches_any(other->name, build->signs))
            return false;
    const char *variant = build ? conda_build(inquiry->host, package, build) : "";
    if (matches_any(variant, STRINGS("*cpu*", "*cuda*")))
        return strstr(variant, "cpu");
    return build && package->files.n > 0 && !says_gpu(inquiry->host, package) &&
           !package_has_gpu_code(inquiry->host, package);
}

static bool is_cuda_build(Host *host, const Package *package) {
    return !is_empty(assigned_value(host_arena(host), version_file(host, package), "cuda"));
}

/* PyTorch is the one package whose build for AMD's cards we can name. */
static bool leaves_gpu_idle(const Inquiry *inquiry, const Package *package) {
    if (inquiry_gpus(inquiry)->nvidia == PRESENCE_PRESENT)
        return is_cpu_only_build(inquiry, package);
    return streq(package->name, "torch") && is_rocm_host(inquiry) &&
           (is_cuda_build(inquiry->host, package) || is_cpu_only_build(inquiry, package));
}

void report_cpu_only_build(const Inquiry *inquiry, const Package *package, Severity severity,
                           Findings *findings) {
    const GpuBuild *build = gpu_build_of(package->name);
    if (!build)
        return;
    Finding *finding = findings_add(
        inquiry->arena, findings, (Finding){CAUSE_CPU_ONLY_BUILD, severity, package->name, package->name},
        "%s %s in %s is built for %s, so it cannot use this host's %s GPU.", package->name, package->version,
        package->site, is_cuda_build(inquiry->host, package) ? "the CPU and CUDA" : "the CPU alone",
        is_rocm_host(inquiry) ? "AMD" : "NVIDIA");
    VEC_PUSH(inquiry->arena, finding->hints, gpu_build_hint(inquiry, package, build));
    advise_on_hiding(inquiry, package, finding);
}

/* Libraries pull in a small CPU runtime for side jobs. It matters where it is all that the environment has.
 */
static bool is_main_framework(const Inquiry *inquiry, const Package *package) {
    Packages packages = inquiry_packages(inquiry);
    FOR_EACH (other, packages)
        if (other != package && !streq(package->name, "torch") &&
            !gpu_build_of(package->name)->setting.name &&
            (other->facts->libraries || package_has_gpu_code(inquiry->host, other)))
            return false;
    return true;
}

void check_cpu_only_builds(const Inquiry *inquiry, Findings *findings) {
    Packages packages = inquiry_packages(inquiry);
    FOR_EACH (package, packages)
        if (leaves_gpu_idle(inquiry, package))
            report_cpu_only_build(inquiry, package,
                                  inquiry_python(inquiry)->is_chosen && is_main_framework(inquiry, package)
                                      ? SEVERITY_WARNING
                                      : SEVERITY_NOTE,
                                  findings);
}
