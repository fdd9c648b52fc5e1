#include "explain/runtime-forms.h"

#include "health/runtime-request.h"

#define CUDA "libcuda.so.1"
#define NVML "libnvidia-ml.so.1"
#define TRIED(families, passage, stop)                                                                       \
    .request = &(const Request) {                                                                            \
        families, PASSAGE_##passage, STOP_##stop                                                             \
    }
#define DOCKER(passage, stop) TRIED(FAMILY_DOCKER, passage, stop)
#define POD(passage, stop) TRIED(FAMILY_KUBERNETES, passage, stop)
#define IN_TOOLKIT(stop) TRIED(FAMILY_ANY & ~FAMILY_LXC, ANY, stop)
#define BY_CDI TRIED(FAMILY_DOCKER | FAMILY_PODMAN | FAMILY_KUBERNETES, CDI, UNKNOWN)

/* Checked on 2026-12-31 against the sources that health/runtime-engines.c names, src/cli/configure.c of
 * NVIDIA/libnvidia-container 09df17a, internal/plugin/factory.go of NVIDIA/k8s-device-plugin 1b826ac, and
 * public reports. */
static const Form forms[] = {
    /* Docker */
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "could not select device driver cdi with capabilities", CUDA,
     DOCKER(CDI, REFUSED)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "could not select device driver %*with capabilities", CUDA,
     DOCKER(HOOK, REFUSED)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "failed to discover GPU vendor from CDI", CUDA, DOCKER(HOOK, REFUSED)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "unknown or invalid runtime name: nvidia", CUDA,
     DOCKER(NAMED_RUNTIME, REFUSED)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "Unknown runtime specified nvidia", CUDA, DOCKER(NAMED_RUNTIME, REFUSED)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "specified default runtime nvidia does not exist", CUDA,
     DOCKER(NAMED_RUNTIME, ENGINE_FILE)},
    {SYMPTOM_BAD_RUNTIME_SETTING, "unable to configure the Docker daemon with file",
     DOCKER(ANY, ENGINE_FILE)},

    /* Kubernetes, containerd and CRI-O */
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "no runtime for nvidia is configured", CUDA, POD(NAMED_RUNTIME, REFUSED)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "failed to find runtime handler nvidia", CUDA,
     POD(NAMED_RUNTIME, REFUSED)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "no corresponding runtime configured in %*default_runtime_name = nvidia",
     CUDA, POD(NAMED_RUNTIME, ENGINE_FILE)},
    {SYMPTOM_NO_RUNTIME_CLASS, "RuntimeClass nvidia not found", CUDA},
    {SYMPTOM_POD_WITHOUT_GPU, "Detected non-NVML platform", NVML, POD(DEFAULT_RUNTIME, UNKNOWN)},
    {SYMPTOM_POD_WITHOUT_GPU, "Incompatible strategy detected auto", NVML, POD(DEFAULT_RUNTIME, UNKNOWN)},
    {SYMPTOM_POD_WITHOUT_GPU, "If this is a GPU node, did you", NVML, POD(DEFAULT_RUNTIME, UNKNOWN)},
    {SYMPTOM_POD_WITHOUT_GPU, "invalid device discovery strategy", NVML, POD(DEFAULT_RUNTIME, UNKNOWN)},
    {SYMPTOM_NO_GPU_TO_SCHEDULE, "Insufficient nvidia.com/gpu", NVML, POD(DEFAULT_RUNTIME, SCHEDULER)},

    /* CDI */
    {SYMPTOM_MOUNT_SOURCE_MISSING, "cannot stat %l: No such file or directory: OCI", CUDA},
    {SYMPTOM_MOUNT_SOURCE_MISSING, "crun: cannot stat %l", CUDA},
    {SYMPTOM_MOUNT_SOURCE_MISSING, "failed to fulfil mount request: open %l", CUDA},
    {SYMPTOM_MOUNT_SOURCE_MISSING, "error mounting %l to rootfs", CUDA},
    {SYMPTOM_MOUNT_SOURCE_MISSING, "failed to stat CDI host device", CUDA},
    {SYMPTOM_MOUNT_SOURCE_MISSING, "unresolvable CDI devices nvidia.com", CUDA, BY_CDI},
    {SYMPTOM_MOUNT_SOURCE_MISSING, "unresolvable CDI devices", CUDA},

    /* NVIDIA's toolkit */
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "nvidia-container-%w: executable file not found", CUDA,
     IN_TOOLKIT(PROGRAM)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "nvidia-container-runtime: no such file or directory", CUDA,
     IN_TOOLKIT(PROGRAM)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "nvidia-container-runtime-hook: no such file or directory", CUDA,
     IN_TOOLKIT(PROGRAM)},
    {SYMPTOM_BAD_RUNTIME_SETTING, "nvidia-container-cli.ldconfig value %*is not host-relative",
     IN_TOOLKIT(LDCONFIG)},
    {SYMPTOM_BAD_RUNTIME_SETTING, "error getting hook config", IN_TOOLKIT(TOOLKIT)},
    {SYMPTOM_BAD_RUNTIME_SETTING, "failed to create NVIDIA Container Runtime", IN_TOOLKIT(TOOLKIT)},
    {SYMPTOM_BAD_RUNTIME_SETTING, "error executing hook /usr/bin/nvidia-container-", IN_TOOLKIT(TOOLKIT)},
    {SYMPTOM_HOOK_IN_OTHER_MODE, "invoking the NVIDIA Container Runtime Hook directly", CUDA},
    {SYMPTOM_BAD_RUNTIME_SETTING, "bpf_prog_query(BPF_CGROUP_DEVICE) failed: operation not permitted",
     IN_TOOLKIT(CGROUP)},
    {SYMPTOM_BAD_RUNTIME_SETTING, "ldcache error:", IN_TOOLKIT(LDCONFIG)},
    {SYMPTOM_DRIVER_TOO_OLD, "unsatisfied condition: cuda>=", CUDA},
    {SYMPTOM_LOAD_FAILED, "detection error: open failed: %l", NVML, IN_TOOLKIT(TOOLKIT)},
    {SYMPTOM_INIT_FAILED, "nvidia-container-cli: %w error:", NVML, IN_TOOLKIT(TOOLKIT)},
    {SYMPTOM_INIT_FAILED, "nvidia-container-cli.real: %w error:", NVML, IN_TOOLKIT(TOOLKIT)},

    /* Others */
    {SYMPTOM_NOT_PASSED_IN, "nvidia-smi: executable file not found", CUDA, TRIED(FAMILY_ANY, ANY, UNKNOWN)},
    {SYMPTOM_NOT_PASSED_IN, "NVIDIA Driver was not detected", CUDA, TRIED(FAMILY_ANY, ANY, UNKNOWN)},
    {SYMPTOM_DRIVER_UNREACHABLE, "Could not find any nv files on this host", NVML,
     TRIED(FAMILY_APPTAINER, CACHE, UNKNOWN)},
    {SYMPTOM_DRIVER_UNREACHABLE, "Could not find any nv libraries on this host", NVML,
     TRIED(FAMILY_APPTAINER, CACHE, UNKNOWN)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, "Command not found: nvidia-container-cli", CUDA,
     TRIED(FAMILY_ENROOT, CLI, UNKNOWN)},
    {SYMPTOM_INIT_FAILED, "Device /dev/nvidia%* does not exist", CUDA, TRIED(FAMILY_LXC, NODES, UNKNOWN)},
};

size_t runtime_form_count(void) {
    return ARRAY_SIZE(forms);
}

const Form *runtime_form_at(size_t index) {
    return &forms[index];
}
