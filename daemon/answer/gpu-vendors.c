#include "answer/gpu-vendors.h"

#include "base/text.h"

const GpuVendor gpu_vendors[] = {
    {
        .id = PCI_VENDOR_AMD,
        .name = "AMD",
        .accelerators_are_gpus = true, /* Instinct */
        .kernel_drivers = STRINGS("amdgpu"),
        .shared_node = "/dev/kfd",
        .compute_libraries = STRINGS("libhsa-runtime64.so*", "libamdhip64.so*", "libamdocl64.so*"),
    },
    {
        .id = PCI_VENDOR_INTEL,
        .name = "Intel",
        .accelerators_are_gpus = false, /* they are NPUs */
        .kernel_drivers = STRINGS("i915", "xe"),
        .compute_libraries = STRINGS("libigdrcl*.so", "libze_intel_gpu*.so.1"),
    },
    {
        .id = PCI_VENDOR_NVIDIA,
        .name = "NVIDIA",
        .accelerators_are_gpus = true,
        .kernel_drivers = STRINGS("nvidia"),
        .shared_node = "/dev/nvidiactl",
        .compute_libraries = STRINGS("libcuda.so.1", "libnvidia-opencl.so.1"),
        .other_libraries = STRINGS("libnvidia-ml.so.1", "libGLX_nvidia.so.0", "libEGL_nvidia.so.0"),
    },
};

const GpuVendor *gpu_vendor(unsigned id) {
    FOR_ROWS (vendor, gpu_vendors)
        if (vendor->id == id)
            return vendor;
    return NULL;
}

const char *gpu_vendor_name(unsigned id) {
    const GpuVendor *vendor = gpu_vendor(id);
    return vendor ? vendor->name : NULL;
}

const GpuVendor *gpu_vendor_named(const char *name) {
    FOR_ROWS (vendor, gpu_vendors)
        if (streq_ptr(vendor->name, name))
            return vendor;
    return NULL;
}

GpuUse gpu_use_of(const char *soname) {
    FOR_ROWS (vendor, gpu_vendors) {
        bool computes = matches_any(soname, vendor->compute_libraries);
        if (computes || matches_any(soname, vendor->other_libraries))
            return (GpuUse){vendor, computes};
    }
    return (GpuUse){0};
}
