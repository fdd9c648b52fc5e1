#include "catalog/packages.h"

#include "catalog/families.h"

#define APT_COMMANDS                                                                                         \
    .install = "apt-get install", .reinstall = "apt-get install --reinstall", .search = "apt-file search",   \
    .search_setup = STRINGS("apt-get install apt-file", "apt-file update"), .multilib_suffix = ":i386",      \
    .headers_prefix = "linux-headers-", .renew_initramfs = "update-initramfs -u -k all",                     \
    .how_to_hold = "list nvidia- and libnvidia- under Unattended-Upgrade::Package-Blacklist",                \
    .multilib_setup = STRINGS("dpkg --add-architecture i386", "apt-get update")
#define DNF_COMMANDS                                                                                         \
    .install = "dnf install", .reinstall = "dnf reinstall", .search = "dnf provides", .search_prefix = "*/", \
    .headers_prefix = "kernel-devel-", .renew_initramfs = "dracut --force",                                  \
    .how_to_hold = "pin them with `dnf versionlock add`"

static const PackageManager managers[DISTRIBUTION_COUNT] = {
    [DISTRIBUTION_DEBIAN] = {STRINGS("debian"), APT_COMMANDS, .nvidia_source = "the non-free component"},
    [DISTRIBUTION_UBUNTU] = {STRINGS("ubuntu"), APT_COMMANDS, .nvidia_source = "the restricted component"},
    [DISTRIBUTION_FEDORA] = {STRINGS("fedora"), DNF_COMMANDS, .nvidia_source = "RPM Fusion"},
    [DISTRIBUTION_RHEL] = {STRINGS("rhel", "centos"), DNF_COMMANDS, .nvidia_source = "NVIDIA's repository"},
    [DISTRIBUTION_ARCH] = {STRINGS("arch"), .install = "pacman -S", .reinstall = "pacman -S",
                           .search = "pacman -Fy", .multilib_prefix = "lib32-",
                           .renew_initramfs = "mkinitcpio -P"},
    [DISTRIBUTION_SUSE] = {STRINGS("suse", "opensuse*", "sles"), .install = "zypper install",
                           .reinstall = "zypper install --force", .search = "zypper search --provides",
                           .nvidia_source = "NVIDIA's repository", .multilib_suffix = "-32bit",
                           .renew_initramfs = "dracut --force"},
};

/* A trailing "-" stands for "-BRANCH". The columns: Debian, Ubuntu, Fedora, RHEL, Arch, openSUSE. */
static const struct {
    const char *const *sonames;
    const char *names[DISTRIBUTION_COUNT - 1];
} system_packages[] = {
    {STRINGS("libcuda.so", "libcuda.so.1"),
     {"libcuda1", "libnvidia-compute-", "xorg-x11-drv-nvidia-cuda-libs", "nvidia-driver-cuda-libs",
      "nvidia-utils", "nvidia-compute-G06"}},
    {STRINGS("libnvidia-ml.so.1"),
     {"libnvidia-ml1", "libnvidia-compute-", "xorg-x11-drv-nvidia-cuda-libs", "libnvidia-ml", "nvidia-utils",
      "nvidia-compute-G06"}},
    {STRINGS("libnvidia-opencl.so.1"),
     {"nvidia-opencl-icd", "libnvidia-compute-", "xorg-x11-drv-nvidia-cuda-libs", "nvidia-driver-cuda-libs",
      "opencl-nvidia", "nvidia-compute-G06"}},
    {STRINGS("libGLX_nvidia.so.0"),
     {"libglx-nvidia0", "libnvidia-gl-", "xorg-x11-drv-nvidia-libs", "nvidia-driver-libs", "nvidia-utils",
      "nvidia-gl-G06"}},
    {STRINGS("libEGL_nvidia.so.0"),
     {"libegl-nvidia0", "libnvidia-gl-", "xorg-x11-drv-nvidia-libs", "nvidia-driver-libs", "nvidia-utils",
      "nvidia-gl-G06"}},
    {STRINGS("libnvcuvid.so.1"),
     {"libnvcuvid1", "libnvidia-decode-", "xorg-x11-drv-nvidia-cuda-libs", NULL, "nvidia-utils"}},
    {STRINGS("libnvidia-encode.so.1"),
     {"libnvidia-encode1", "libnvidia-encode-", "xorg-x11-drv-nvidia-cuda-libs", NULL, "nvidia-utils",
      "nvidia-compute-G06"}},
    {STRINGS("libnvidia-ptxjitcompiler.so.1"), {"libnvidia-ptxjitcompiler1"}},
    {STRINGS("libnvidia-nvvm.so.4"), {"libnvidia-nvvm4"}},
    {STRINGS("nvidia-driver"), {"nvidia-driver", "nvidia-driver-", "xorg-x11-drv-nvidia"}},

    {STRINGS("libOpenCL.so.1"), {"ocl-icd-libopencl1", NULL, NULL, NULL, "ocl-icd"}},
    {STRINGS("libvulkan.so.1"), {"libvulkan1"}},
    {STRINGS("libGLdispatch.so.0"), {"libglvnd0"}},
    {STRINGS("libvulkan_radeon.so", "libvulkan_intel*.so", "libvulkan_lvp.so"), {"mesa-vulkan-drivers"}},
    {STRINGS("libRusticlOpenCL.so.1"),
     {"mesa-opencl-icd", NULL, NULL, NULL, "opencl-mesa", "Mesa-libRusticlOpenCL"}},
    {STRINGS("libpocl.so.2"), {"pocl-opencl-icd", NULL, NULL, NULL, "pocl"}},
    {STRINGS("libigdrcl.so"), {"intel-opencl-icd", NULL, "intel-opencl", NULL, "intel-compute-runtime"}},
    {STRINGS("libze_loader.so.1"), {"libze1"}},
    {STRINGS("libze_intel_gpu.so.1"), {NULL, NULL, "intel-level-zero"}},
    {STRINGS("libhsa-runtime64.so.1"), {"libhsa-runtime64-1"}},
    {STRINGS("libamdocl64.so"), {NULL, NULL, NULL, NULL, "rocm-opencl-runtime"}},
};

/* Packages named after a soname exist in one release only. */
static const struct {
    const char *release;
    const char *soname;
    const char *name;
} debian_packages[] = {
    {"12", "libcudart.so.11.0", "libcudart11.0"}, {"12", "libcublas.so.11", "libcublas11"},
    {"12", "libcublasLt.so.11", "libcublaslt11"}, {"12", "libcufft.so.10", "libcufft10"},
    {"12", "libcurand.so.10", "libcurand10"},     {"12", "libcusolver.so.11", "libcusolver11"},
    {"12", "libcusparse.so.11", "libcusparse11"}, {"12", "libnvrtc.so.11.2", "libnvrtc11.2"},
    {"12", "libnvvm.so.4", "libnvvm4"},           {"12", "libcupti.so.11.8", "libcupti11.8"},
    {"12", "libcudnn.so.8", "nvidia-cudnn"},      {"12", "libamdhip64.so.5", "libamdhip64-5"},
};

static const struct {
    const char *const *sonames;
    const char *name;
} conda_packages[] = {
    {STRINGS("libcudart.so.11.0", "libcublas*.so.11", "libcufft*.so.10", "libcusparse.so.11",
             "libnvrtc.so.11.2"),
     "cudatoolkit=11"},
    {STRINGS("libcudart.so.12"), "cuda-cudart=12"},
    {STRINGS("libcudart.so.13"), "cuda-cudart=13"},
    {STRINGS("libcublas*.so.12"), "libcublas=12"},
    {STRINGS("libcublas*.so.13"), "libcublas=13"},
    {STRINGS("libnvrtc.so.12"), "cuda-nvrtc=12"},
    {STRINGS("libnvrtc.so.13"), "cuda-nvrtc=13"},
    {STRINGS("libcusparse.so.12"), "libcusparse=12"},
    {STRINGS("libnvJitLink.so.12"), "libnvjitlink=12"},
    {STRINGS("libnvJitLink.so.13"), "libnvjitlink=13"},
    {STRINGS("libOpenCL.so.1"), "ocl-icd"},
};

/* From CUDA 13 on, the toolkit's wheels lose their -cuNN suffix and share one directory. Add-ons keep both.
 */
static const struct {
    const char *const *stems;
    const char *name;
    const char *directory;
    bool add_on;
} wheels[] = {
    {STRINGS("libcudart"), "cuda-runtime", "cuda_runtime", false},
    {STRINGS("libnvrtc", "libnvrtc-builtins"), "cuda-nvrtc", "cuda_nvrtc", false},
    {STRINGS("libcupti"), "cuda-cupti", "cuda_cupti", false},
    {STRINGS("libcublas", "libcublasLt", "libnvblas"), "cublas", "cublas", false},
    {STRINGS("libcufft", "libcufftw"), "cufft", "cufft", false},
    {STRINGS("libcurand"), "curand", "curand", false},
    {STRINGS("libcusolver", "libcusolverMg"), "cusolver", "cusolver", false},
    {STRINGS("libcusparse"), "cusparse", "cusparse", false},
    {STRINGS("libnpp*"), "npp", "npp", false},
    {STRINGS("libnvjpeg"), "nvjpeg", "nvjpeg", false},
    {STRINGS("libnvJitLink"), "nvjitlink", "nvjitlink", false},
    {STRINGS("libcufile"), "cufile", "cufile", false},
    {STRINGS("libcudnn", "libcudnn_*"), "cudnn", "cudnn", true},
    {STRINGS("libnccl"), "nccl", "nccl", true},
    {STRINGS("libnvshmem_host"), "nvshmem", "nvshmem", true},
};

enum {
    OLDEST_CUDA_IN_WHEELS = 11,
    OLDEST_CUDNN_IN_WHEELS = 8,
    FIRST_CUDA_WITHOUT_SUFFIX = 13,
};

Distribution distribution_by_ids(Strings ids) {
    FOR_EACH (id, ids)
        for (Distribution distribution = 0; distribution < DISTRIBUTION_COUNT; distribution++)
            if (matches_any(id, managers[distribution].ids))
                return distribution;
    return DISTRIBUTION_UNKNOWN;
}

const PackageManager *package_manager_of(Distribution distribution) {
    return distribution == DISTRIBUTION_UNKNOWN ? NULL : &managers[distribution];
}

const char *system_package_for(Arena *arena, const char *soname, Distribution distribution,
                               const char *release, const char *driver_version) {
    if (distribution == DISTRIBUTION_UNKNOWN)
        return NULL;
    FOR_ROWS (row, debian_packages)
        if (distribution == DISTRIBUTION_DEBIAN && streq_ptr(release, row->release) &&
            streq(soname, row->soname))
            return row->name;

    FOR_ROWS (row, system_packages) {
        const char *name = matches_any(soname, row->sonames) ? row->names[distribution - 1] : NULL;
        if (name && !ends_with(name, "-"))
            return name;
        if (name && driver_version)
            return arena_printf(arena, "%s%u", name, leading_number(driver_version));
    }
    return NULL;
}

const char *conda_package_for(const char *soname) {
    FOR_ROWS (row, conda_packages)
        if (matches_any(soname, row->sonames))
            return row->name;
    return NULL;
}

Wheel wheel_for(Arena *arena, const char *soname, unsigned cuda_major) {
    const char *stem = library_stem(arena, soname);
    const char *suffix = library_suffix(arena, soname);
    if (!suffix || cuda_major < OLDEST_CUDA_IN_WHEELS)
        return (Wheel){0};
    if (starts_with(stem, "libcudnn") && leading_number(suffix) < OLDEST_CUDNN_IN_WHEELS)
        return (Wheel){0};

    FOR_ROWS (row, wheels) {
        if (!matches_any(stem, row->stems))
            continue;
        if (!row->add_on && cuda_major >= FIRST_CUDA_WITHOUT_SUFFIX)
            return (Wheel){arena_printf(arena, "nvidia-%s", row->name),
                           arena_printf(arena, "nvidia/cu%u/lib", cuda_major)};
        const char *pin = row->add_on ? arena_printf(arena, "==%u.*", leading_number(suffix)) : "";
        return (Wheel){arena_printf(arena, "nvidia-%s-cu%u%s", row->name, cuda_major, pin),
                       arena_printf(arena, "nvidia/%s/lib", row->directory)};
    }
    return (Wheel){0};
}
