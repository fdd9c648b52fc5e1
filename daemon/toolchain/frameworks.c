#include "toolchain/frameworks.h"

#include "base/path.h"
#include "loader/file-strings.h"

/* OpenMM 8.2's plugin imports nvrtcGetPTX and not nvrtcGetCUBIN, checked on 2026-12-29. */
#define OPENMM_PLUGIN "lib/plugins/libOpenMMCUDA.so"

const char *torch_release(const Inquiry *inquiry) {
    const Package *torch = package_named(inquiry_packages(inquiry), "torch");
    const char *release = torch ? package_cuda_release(inquiry->host, torch) : NULL;
    return is_empty(release) ? NULL : release;
}

BuildNeed extension_need(const Inquiry *inquiry, Api api) {
    const char *release = api == API_CUDA ? torch_release(inquiry) : NULL;
    return (BuildNeed){BUILDER_TORCH, toolkit_part(api, PART_COMPILER),
                       release ? RELEASE_SAME_MAJOR : RELEASE_ANY, release, .compiles = true};
}

static void add_xla(const Inquiry *inquiry, FrameworkNeeds *needs, const Package *package,
                    bool is_essential) {
    unsigned major = cuda_major_in_name(package->name);
    BuildNeed need = {BUILDER_XLA, toolkit_part(API_CUDA, PART_ASSEMBLER),
                      .release = major ? arena_printf(inquiry->arena, "%u", major) : NULL};
    VEC_PUSH(inquiry->arena, *needs, (FrameworkNeed){package->name, need, is_essential});
    need.part = toolkit_part(API_CUDA, PART_DEVICE_LIBRARY);
    VEC_PUSH(inquiry->arena, *needs, (FrameworkNeed){package->name, need, is_essential});
}

FrameworkNeeds framework_needs(const Inquiry *inquiry) {
    Arena *arena = inquiry->arena;
    const Python *python = inquiry_python(inquiry);
    Packages packages = inquiry_packages(inquiry);
    FrameworkNeeds needs = {0};
    FOR_EACH (package, packages) {
        if (matches_any(package->name, STRINGS("jax-cuda1?-pjrt")))
            add_xla(inquiry, &needs, package, true);
        else if (matches_any(package->name, STRINGS("tensorflow", "tensorflow-gpu", "tf-nightly")))
            add_xla(inquiry, &needs, package, false);
        else if (matches_any(package->name, STRINGS("triton", "pytorch-triton")))
            VEC_PUSH(arena, needs,
                     (FrameworkNeed){package->name,
                                     {triton_builder(inquiry), toolkit_part(API_CUDA, PART_ASSEMBLER),
                                      .output = OUTPUT_MACHINE_CODE}});
    }

    const Node *plugin =
        python ? host_resolve(inquiry->host, path_join(arena, python->prefix, OPENMM_PLUGIN)).node : NULL;
    if (plugin && !file_mentions(inquiry->host, plugin, "nvrtcGetCUBIN"))
        VEC_PUSH(arena, needs,
                 (FrameworkNeed){"openmm",
                                 {BUILDER_ENVIRONMENT, toolkit_part(API_CUDA, PART_RUNTIME_COMPILER),
                                  .output = OUTPUT_PTX},
                                 true});
    return needs;
}
