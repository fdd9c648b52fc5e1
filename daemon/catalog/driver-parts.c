#include "catalog/driver-parts.h"

#define VERSION "VERSION"

/* Checked on 2026-12-26 against the names in the files of Debian's builds of NVIDIA's 470, 535 and 550 and of
 * Intel's 22.43, the dependencies of those packages, and root_device_environment.cpp of
 * intel/compute-runtime. NVIDIA's last libnvidia-compiler in Debian is 525's.
 *
 * What serves one feature, and is left out of sound installations, has no row: libnvidia-nvvm behind libcuda,
 * libcudadebugger, libnvidia-pkcs11 and libnvidia-rtcore. */
static const struct {
    const char *const *openers;
    const char *const *names;
    PartUse use;
    unsigned first_branch;
    unsigned last_branch;
} parts[] = {
    {STRINGS("nvidia-smi"), STRINGS("libnvidia-ml.so.1")},
    {STRINGS("libcuda.so.1", "libnvidia-opencl.so.1"), STRINGS("libnvidia-ptxjitcompiler.so.1")},
    {STRINGS("libnvidia-opencl.so.1"), STRINGS("libnvidia-compiler.so." VERSION), PART_FOR_KERNELS,
     .last_branch = 525},
    {STRINGS("libnvidia-opencl.so.1"), STRINGS("libnvidia-nvvm.so.4", "libnvidia-nvvm.so." VERSION),
     PART_FOR_KERNELS, .first_branch = 535},
    {STRINGS("libnvcuvid.so.1"), STRINGS("libcuda.so.1")},
    {STRINGS("libEGL_nvidia.so.0"), STRINGS("libnvidia-eglcore.so." VERSION)},
    {STRINGS("libnvidia-glcore.so.*", "libnvidia-eglcore.so.*"), STRINGS("libnvidia-glvkspirv.so." VERSION),
     PART_FOR_VULKAN},

    {STRINGS("libigdrcl*.so", "libze_intel_gpu*.so.1"), STRINGS("libigc.so.")},
    {STRINGS("libigdrcl*.so"), STRINGS("libigdfcl.so.")},
    {STRINGS("libze_intel_gpu*.so.1"), STRINGS("libigdfcl.so."), PART_OF_SOME_RELEASES},
};

static const struct {
    const char *const *names;
    const char *loss;
} losses[] = {
    {STRINGS("libnvidia-ml.so.1"), "Without it, nvidia-smi and every monitor of the GPUs fail."},
    {STRINGS("libnvidia-ptxjitcompiler.so.1"),
     "Without it the driver cannot compile PTX, so only code that was built for this very GPU runs. CUDA "
     "reports error 221."},
    {STRINGS("libnvidia-compiler.so.*", "libnvidia-nvvm.so.*"),
     "Without it, OpenCL lists the GPU and cannot build a kernel for it."},
    {STRINGS("libnvidia-glvkspirv.so.*"), "Without it, Vulkan cannot compile a shader for the GPU."},
    {STRINGS("libigc.so.*", "libigdfcl.so.*"), "Intel's compute runtime builds its kernels with it."},
};

/* From the lists in src/nvc_info.c of NVIDIA/libnvidia-container, 2026-12-26. */
static const struct {
    const char *capability;
    const char *const *names;
} capabilities[] = {
    {"utility", STRINGS("libnvidia-ml.so*", "libnvidia-cfg.so*", "libnvidia-nscq.so*", "nvidia-smi")},
    {"compute",
     STRINGS("libcuda.so*", "libcudadebugger.so*", "libnvidia-opencl.so*", "libnvidia-gpucomp.so*",
             "libnvidia-ptxjitcompiler.so*", "libnvidia-fatbinaryloader.so*", "libnvidia-allocator.so*",
             "libnvidia-compiler.so*", "libnvidia-pkcs11*", "libnvidia-nvvm.so*", "libnvidia-tileiras.so*")},
    {"video",
     STRINGS("libvdpau_nvidia.so*", "libnvidia-encode.so*", "libnvidia-opticalflow.so*", "libnvcuvid.so*")},
    {"graphics", STRINGS("lib*GL*_nvidia.so*", "libnvidia-*gl*", "libnvidia-tls.so*", "libnvidia-fbc.so*",
                         "libnvidia-ifr.so*", "libnvidia-rtcore.so*", "libnvidia-cbl.so*", "libnvoptix.so*")},
};

DriverParts driver_parts_of(Arena *arena, const char *opener, const char *version) {
    DriverParts found = {0};
    unsigned branch = version ? leading_number(version) : 0;
    FOR_ROWS (row, parts) {
        if (!matches_any(opener, row->openers) || branch < row->first_branch ||
            (row->last_branch && branch > row->last_branch))
            continue;
        DriverPart part = {.lacks_major = ends_with(row->names[0], "."), .use = row->use};
        FOR_STRINGS (name, row->names)
            if (version || !ends_with(name, VERSION))
                VEC_PUSH(arena, part.names, text_replace(arena, name, VERSION, version ?: ""));
        if (part.names.n > 0)
            VEC_PUSH(arena, found, part);
    }
    return found;
}

const char *driver_part_loss(const char *name) {
    FOR_ROWS (row, losses)
        if (matches_any(name, row->names))
            return row->loss;
    return NULL;
}

const char *container_capability_for(const char *name) {
    FOR_ROWS (row, capabilities)
        if (matches_any(name, row->names))
            return row->capability;
    return NULL;
}
