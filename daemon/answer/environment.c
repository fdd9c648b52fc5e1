#include "answer/environment.h"

#include "base/text.h"

/* By which builds and run-time compilers find the parts of a toolkit. */
#define BUILD_VARIABLES                                                                                      \
    "CUDACXX", "CUDAHOSTCXX", "CUDAToolkit_ROOT", "CMAKE_PREFIX_PATH", "CC", "CPATH", "LIBRARY_PATH",        \
        "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "XLA_FLAGS", "TRITON_PTXAS_PATH",           \
        "TRITON_PTXAS_BLACKWELL_PATH", "ROCM_HOME", "HIP_DEVICE_LIB_PATH"

const char *const relevant_variables[] = {
    /* Read by the loader. */
    "LD_LIBRARY_PATH", "LD_PRELOAD", "LD_BIND_NOW", "LD_AUDIT", "GLIBC_TUNABLES",
    /* Read by dyld, for a Mach-O file. */
    "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH",
    /* Prefixes under which a good copy may lie. */
    "HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDNN_PATH", "NVHPC_ROOT",
    "ROCM_PATH", "HIP_PATH", "ONEAPI_ROOT",
    /* Read by the OpenCL, Vulkan and EGL loaders. */
    "OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "OCL_ICD_FILENAMES", "VK_DRIVER_FILES", "VK_ICD_FILENAMES",
    "VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE", "XDG_CONFIG_HOME",
    "XDG_CONFIG_DIRS", "XDG_DATA_HOME", "XDG_DATA_DIRS", "__EGL_VENDOR_LIBRARY_FILENAMES",
    "__EGL_VENDOR_LIBRARY_DIRS",
    /* By which Vulkan's layers are found and chosen. */
    "VK_INSTANCE_LAYERS", "VK_LAYER_PATH", "VK_ADD_LAYER_PATH", "VK_IMPLICIT_LAYER_PATH",
    "VK_ADD_IMPLICIT_LAYER_PATH", "VK_LOADER_LAYERS_ENABLE", "VK_LOADER_LAYERS_DISABLE",
    "VK_LOADER_LAYERS_ALLOW",
    /* Read by libGLX, Mesa, libva, libvdpau and Level Zero's loader. */
    "__GLX_VENDOR_LIBRARY_NAME", "__GLX_FORCE_VENDOR_LIBRARY_0", "LIBGL_ALWAYS_INDIRECT",
    "GALLIUM_PIPE_SEARCH_DIR", "LIBGL_DRIVERS_PATH", "LIBGL_ALWAYS_SOFTWARE", "MESA_LOADER_DRIVER_OVERRIDE",
    "GALLIUM_DRIVER", "RUSTICL_ENABLE", "GBM_BACKENDS_PATH", "GBM_DRIVERS_PATH", "GBM_ALWAYS_SOFTWARE",
    "LIBVA_DRIVER_NAME", "LIBVA_DRIVERS_PATH", "VDPAU_DRIVER", "VDPAU_DRIVER_PATH", "ZE_ENABLE_ALT_DRIVERS",
    /* These show that graphics are wanted. */
    "XDG_SESSION_TYPE", "MUJOCO_GL", "PYOPENGL_PLATFORM",
    /* Where Python finds packages. */
    "PYTHONPATH", "PYTHONNOUSERSITE", "PYTHONUSERBASE", "PYENV_VERSION",
    /* Environment modules and Slurm. */
    "MODULEPATH", "MODULEPATH_ROOT", "LOADEDMODULES", "SLURM_JOB_ID", "SLURM_CONF",
    /* These hide GPUs. */
    "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
    /* Read by ROCm. An override's number is that of a node of its topology. */
    "GPU_DEVICE_ORDINAL", "HSA_XNACK", "HSA_ENABLE_SRAMECC", "HSA_ENABLE_DXG_DETECTION",
    "ROCBLAS_TENSILE_LIBPATH", "HIPBLASLT_TENSILE_LIBPATH", "HSA_OVERRIDE_GFX_VERSION",
    "HSA_OVERRIDE_GFX_VERSION_1", "HSA_OVERRIDE_GFX_VERSION_2", "HSA_OVERRIDE_GFX_VERSION_3",
    "HSA_OVERRIDE_GFX_VERSION_4", "HSA_OVERRIDE_GFX_VERSION_5", "HSA_OVERRIDE_GFX_VERSION_6",
    "HSA_OVERRIDE_GFX_VERSION_7", "HSA_OVERRIDE_GFX_VERSION_8", "HSA_OVERRIDE_GFX_VERSION_9",
    /* These tell Intel's compute runtime what it cannot ask the kernel. */
    "NEOReadDebugKeys", "OverrideGpuAddressSpace",
    /* Where Flatpak keeps things, and which drivers it takes; which snap this is. */
    "FLATPAK_GL_DRIVERS", "FLATPAK_USER_DIR", "FLATPAK_SYSTEM_DIR", "SNAP", "SNAP_INSTANCE_NAME",
    /* Which back ends a program tries. */
    "OLLAMA_LLM_LIBRARY", "OLLAMA_VULKAN", "GGML_BACKEND_PATH",
    /* Which GPUs, and which of the driver's libraries, a container has asked for. */
    "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES", BUILD_VARIABLES,
    /* A pod may have no other mark of being a container. */
    "KUBERNETES_SERVICE_HOST",
    /* For a script's interpreter. */
    "PATH", NULL};

/* Each manifest names its own, so they are known by their shape. A longer value is no switch, and may be a
 * secret. */
bool is_layer_switch(const char *name, const char *value) {
    return strlen(value) <= strlen("false") && !matches_any(name, relevant_variables) &&
           matches_any(name, STRINGS("DISABLE_*", "*_DISABLE", "*_DISABLED", "ENABLE_*", "*_ENABLE",
                                     "NODEVICE_SELECT"));
}

/* These tell who has started a process, and what its image asks for. No request carries them. */
static const char *const observed_variables[] = {"INVOCATION_ID",          "SYSTEMD_EXEC_PID",
                                                 "JPY_PARENT_PID",         "GIO_LAUNCHED_DESKTOP_FILE",
                                                 "BAMF_DESKTOP_FILE_HINT", "TMPDIR",
                                                 "CUDA_VERSION",           "NVIDIA_REQUIRE_*",
                                                 "NVIDIA_DISABLE_REQUIRE", NULL};

bool is_used_variable(const char *name, const char *value) {
    return matches_any(name, relevant_variables) || matches_any(name, observed_variables) ||
           is_layer_switch(name, value);
}

bool is_used_assignment(Arena *arena, const char *assignment) {
    const char *equals = strchr(assignment, '=');
    return equals &&
           is_used_variable(arena_strndup(arena, assignment, (size_t)(equals - assignment)), equals + 1);
}

bool is_build_variable(const char *name) {
    return matches_any(name, STRINGS(BUILD_VARIABLES));
}

const char *environment_get(Environment environment, const char *name) {
    FOR_EACH (variable, environment)
        if (streq(variable.name, name))
            return variable.value;
    return NULL;
}

Environment environment_with(Arena *arena, Environment environment, const char *name, const char *value) {
    Environment changed = {0};
    FOR_EACH (variable, environment)
        if (!streq(variable.name, name))
            VEC_PUSH(arena, changed, variable);
    if (value)
        VEC_PUSH(arena, changed, (Variable){name, value});
    return changed;
}

static bool is_within(Environment part, Environment whole, const char *const *ignored) {
    FOR_EACH (variable, part)
        if (!streq_ptr(environment_get(whole, variable.name), variable.value) &&
            !matches_any(variable.name, ignored))
            return false;
    return true;
}

bool environment_equals(Environment a, Environment b, const char *const *ignored) {
    return is_within(a, b, ignored) && is_within(b, a, ignored);
}
