#include "explain/mention-words.h"

#include "answer/gpu-vendors.h"
#include "base/text.h"
#include "health/runtime-request.h"

#define SET(api) (1U << API_##api)
#define DRAWING (SET(OPENGL) | SET(EGL) | SET(VULKAN))
#define VIDEO (SET(VAAPI) | SET(VDPAU) | SET(NVENC) | SET(NVDEC))
#define API(api)                                                                                             \
    { MENTION_API, #api, SET(api) }
#define PRODUCT(stem, api)                                                                                   \
    { MENTION_PRODUCT, stem, SET(api) }
#define PACKAGE(name, apis)                                                                                  \
    { MENTION_PACKAGE, name, apis, .uses_gpu = true }
#define PROGRAM(name, apis, ...)                                                                             \
    { MENTION_PROGRAM, name, apis, .uses_gpu = true, __VA_ARGS__ }
#define ENGINE(name, family)                                                                                 \
    { MENTION_CONTAINER, name, .engines = FAMILY_##family }

static const MentionWords rows[] = {
    {STRINGS("no error*", "no problem*", "no issue*", "no running process*", "without error*", "error rate*",
             "error check*", "error handl*", "no module named"),
     .tone = TONE_CALM},

    {STRINGS("cudnn*"), PRODUCT("libcudnn", CUDA)},
    {STRINGS("cublas*"), PRODUCT("libcublas", CUDA)},
    {STRINGS("cufft*"), PRODUCT("libcufft", CUDA)},
    {STRINGS("curand*"), PRODUCT("libcurand", CUDA)},
    {STRINGS("cusolver*"), PRODUCT("libcusolver", CUDA)},
    {STRINGS("cusparse*"), PRODUCT("libcusparse", CUDA)},
    {STRINGS("cudart"), PRODUCT("libcudart", CUDA)},
    {STRINGS("nvrtc*"), PRODUCT("libnvrtc", CUDA)},
    {STRINGS("nccl*"), PRODUCT("libnccl", CUDA)},
    {STRINGS("tensorrt*"), PRODUCT("libnvinfer", CUDA)},
    {STRINGS("rocblas*"), PRODUCT("librocblas", ROCM)},
    {STRINGS("miopen*"), PRODUCT("libMIOpen", ROCM)},
    {STRINGS("rccl"), PRODUCT("librccl", ROCM)},

    {STRINGS("nvcc", "CUDA_HOME", "CUDA_PATH", "cuda toolkit", "cuda compiler"), {MENTION_COMPILER, "nvcc"}},
    {STRINGS("hipcc"), {MENTION_COMPILER, "hipcc"}},
    {STRINGS("build", "building", "compile", "compiling", "compilation"), {MENTION_BUILDING, "building"}},

    {STRINGS("cuda*", "cuinit", "cudevice^", "cuctx^", "optix*"), API(CUDA)},
    {STRINGS("nvml*", "pynvml", "nvidia-smi", "nvtop"), API(NVML)},
    {STRINGS("nvenc*"), API(NVENC)},
    {STRINGS("nvdec", "cuvid*"), API(NVDEC)},
    {STRINGS("rocm*", "HIP", "hip^", "HSA", "hsa_*"), API(ROCM)},
    {STRINGS("level zero", "level-zero", "level_zero", "zeinit", "ZE_RESULT*", "oneapi", "sycl"),
     API(LEVEL_ZERO)},
    {STRINGS("opencl*", "clinfo", "clget^", "clcreate^", "clbuild^", "CL_*", "rusticl"), API(OPENCL)},
    {STRINGS("vulkan*", "vkcube", "VK_*", "vkcreate^", "vkenumerate^", "dxvk", "vkd3d*", "radv"),
     API(VULKAN)},
    {STRINGS("opengl*", "glx*", "libgl", "glfw*", "webgl*"), API(OPENGL)},
    {STRINGS("egl", "egl^", "eglinfo", "libegl", "gles*"), API(EGL)},
    {STRINGS("gbm_*"), API(GBM)},
    {STRINGS("vaapi*", "va-api", "vainfo", "libva", "qsv", "quicksync", "quick sync"), API(VAAPI)},
    {STRINGS("vdpau*"), API(VDPAU)},

    /* To be on one of these is the complaint. */
    {STRINGS("llvmpipe", "softpipe", "swrast", "software render*", "software raster*"),
     {MENTION_GPU, "software rendering", DRAWING},
     TONE_DOUBT},
    {STRINGS("lavapipe"), API(VULKAN), TONE_DOUBT},
    {STRINGS("on cpu", "on the cpu", "on my cpu", "back to cpu", "back to the cpu", "cpu only", "only cpu",
             "only the cpu", "uses cpu", "uses the cpu", "using cpu", "using the cpu", "using my cpu",
             "sees cpu", "sees the cpu", "cpu instead"),
     {MENTION_GPU, "the CPU"},
     TONE_DOUBT},

    {STRINGS("hardware decod*", "hardware encod*", "hardware transcod*", "hardware video", "hwaccel*"),
     {MENTION_GPU, "video", VIDEO}},
    {STRINGS("mesa", "hardware accel*"), {MENTION_GPU, "graphics", DRAWING}},
    {STRINGS("nvidia", "geforce", "quadro", "rtx", "gtx", "nvrm", "nouveau"),
     {MENTION_GPU, "NVIDIA", .vendor = PCI_VENDOR_NVIDIA}},
    {STRINGS("amdgpu", "radeon*", "amd gpu*", "amd card*", "amd graphics", "amd driver*"),
     {MENTION_GPU, "AMD", .vendor = PCI_VENDOR_AMD}},
    {STRINGS("i915", "intel gpu*", "intel arc", "intel graphics", "intel igpu"),
     {MENTION_GPU, "Intel", .vendor = PCI_VENDOR_INTEL}},
    {STRINGS("gpu", "gpus", "igpu", "dgpu", "egpu", "graphics card*", "graphics driver*", "video card*"),
     {MENTION_GPU, "a GPU"}},

    {STRINGS("torch", "pytorch", "comfyui", "transformers"), PACKAGE("torch", COMPUTING_APIS)},
    {STRINGS("torchvision"), PACKAGE("torchvision", COMPUTING_APIS)},
    {STRINGS("torchaudio"), PACKAGE("torchaudio", COMPUTING_APIS)},
    {STRINGS("tensorflow", "tf.config", "tf.test"), PACKAGE("tensorflow", COMPUTING_APIS)},
    {STRINGS("jax", "jaxlib"), PACKAGE("jax", COMPUTING_APIS)},
    {STRINGS("cupy"), PACKAGE("cupy", COMPUTING_APIS)},
    {STRINGS("numba"), PACKAGE("numba", SET(CUDA))},
    {STRINGS("onnxruntime", "onnx runtime"), PACKAGE("onnxruntime", COMPUTING_APIS)},
    {STRINGS("triton"), PACKAGE("triton", COMPUTING_APIS)},
    {STRINGS("vllm"), PACKAGE("vllm", COMPUTING_APIS)},
    {STRINGS("bitsandbytes"), PACKAGE("bitsandbytes", COMPUTING_APIS)},
    {STRINGS("flash_attn", "flash-attn"), PACKAGE("flash_attn", COMPUTING_APIS)},
    {STRINGS("xformers"), PACKAGE("xformers", COMPUTING_APIS)},
    {STRINGS("paddle", "paddlepaddle"), PACKAGE("paddle", COMPUTING_APIS)},
    {STRINGS("ctranslate2", "faster-whisper", "faster_whisper"), PACKAGE("ctranslate2", SET(CUDA))},
    {STRINGS("llama_cpp", "llama-cpp-python"), PACKAGE("llama_cpp", COMPUTING_APIS)},
    {STRINGS("openmm"), PACKAGE("openmm", COMPUTING_APIS | SET(OPENCL))},
    {STRINGS("pyopencl"), PACKAGE("pyopencl", SET(OPENCL))},
    {STRINGS("mujoco"), PACKAGE("mujoco", SET(EGL) | SET(OPENGL))},

    {STRINGS("ollama"), PROGRAM("ollama", COMPUTING_APIS, .is_service = true)},
    {STRINGS("jellyfin"), PROGRAM("jellyfin", VIDEO, .is_service = true)},
    {STRINGS("llama-server"), PROGRAM("llama-server", COMPUTING_APIS)},
    {STRINGS("llama-cli", "llama.cpp"), PROGRAM("llama-cli", COMPUTING_APIS)},
    {STRINGS("gmx", "gromacs"), PROGRAM("gmx", COMPUTING_APIS | SET(OPENCL))},
    {STRINGS("blender", "for Cycles"), PROGRAM("blender", COMPUTING_APIS | SET(OPENGL))},
    {STRINGS("hashcat"), PROGRAM("hashcat", COMPUTING_APIS | SET(OPENCL))},
    {STRINGS("darktable"), PROGRAM("darktable", SET(OPENCL))},
    {STRINGS("davinci"), PROGRAM("resolve", SET(CUDA) | SET(OPENCL))},
    {STRINGS("ffmpeg"), PROGRAM("ffmpeg", VIDEO)},
    {STRINGS("mpv"), PROGRAM("mpv", VIDEO | DRAWING)},
    {STRINGS("OBS"), PROGRAM("obs", VIDEO | SET(EGL))},
    {STRINGS("steam", "proton"), PROGRAM("steam", DRAWING)},

    {STRINGS("docker*"), ENGINE("Docker", DOCKER)},
    {STRINGS("podman"), ENGINE("Podman", PODMAN)},
    {STRINGS("kubernetes", "kubectl", "kubelet", "k3s", "k8s", "rke2", "microk8s", "cri-o",
             "non-NVML platform"),
     ENGINE("Kubernetes", KUBERNETES)},
    {STRINGS("apptainer", "singularity"), ENGINE("Apptainer", APPTAINER)},
    {STRINGS("enroot", "pyxis"), ENGINE("enroot", ENROOT)},
    {STRINGS("lxc", "proxmox"), ENGINE("LXC", LXC)},
    {STRINGS("container*"), {MENTION_CONTAINER, "a container"}},
    {STRINGS("flatpak*", "flathub", "org.freedesktop.Platform*"), {MENTION_FLATPAK, "Flatpak"}},

    {STRINGS("not found", "not installed", "missing", "not find", "t find", "cannot find", "to find",
             "no such", "not load*", "t load", "cannot load", "to load", "not locate", "to locate",
             "cannot open"),
     .tone = TONE_ABSENCE},
    {STRINGS("error", "fail", "fails", "failed", "failing", "failure", "fatal", "cannot", "unable", "crash*",
             "segfault*", "segmentation fault", "core dumped", "abort*", "broken", "denied", "exception"),
     .tone = TONE_TROUBLE},
    /* The reader starts a word after an apostrophe, so "t" is the end of "doesn't". */
    {STRINGS("no", "not", "t", "doesnt", "dont", "cant", "wont", "isnt", "never", "none", "nothing", "false",
             "why", "wrong", "invalid", "unavailable", "unsupported", "incompatible", "mismatch*", "stopped",
             "stuck", "hangs", "disappear*", "slow", "problem*", "trouble", "refus*", "empty", "black screen",
             "falling back", "falls back", "fell back"),
     .tone = TONE_DOUBT},
};

_Static_assert(ARRAY_SIZE(rows) <= MENTION_ROWS_MAX, "the reader has no room for a row");

static const struct {
    const char *const *paths;
    Mention mention;
} devices[] = {
    {STRINGS("/dev/nvidia*", "/proc/driver/nvidia*"), API(CUDA)},
    {STRINGS("/dev/kfd"), API(ROCM)},
    {STRINGS("/dev/dri", "/dev/dri/*"), {MENTION_GPU, "a render node", DRAWING | SET(GBM) | SET(VAAPI)}},
    {STRINGS("/dev/dxg"), {MENTION_GPU, "a GPU"}},
};

const MentionWords *mention_words_at(size_t index) {
    return index < ARRAY_SIZE(rows) ? &rows[index] : NULL;
}

const Mention *mention_of_device(const char *path) {
    FOR_ROWS (device, devices)
        if (matches_any(path, device->paths))
            return &device->mention;
    return NULL;
}
