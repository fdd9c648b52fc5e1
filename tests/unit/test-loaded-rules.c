/* The cause that is named when a file was found, and is the wrong one. */
#include "scene.h"

#define TOP "libtop.so.1"
#define CUDA "libcuda.so.1"
#define FIRST "/srv/a/libfft.so.3"
#define LATER "/usr/lib/libfft.so.3"
#define ELSEWHERE "/opt/cuda/lib64/libfft.so.3"
#define SEARCH_PATH "LD_LIBRARY_PATH=/srv/a"
#define USES_SYMBOL SEARCH_PATH, "/usr/lib/" TOP " needs=libfft.so.3 uses=plan"
#define NEEDS_VERSION SEARCH_PATH, "/usr/lib/" TOP " needs=libfft.so.3 needs-version=FFT_2"
#define DRIVER_IN(directory, version)                                                                        \
    directory "/libcuda.so." version DRIVER, directory "/" CUDA " -> libcuda.so." version

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a line is a path and its words
static const Scene scenes[] = {
    {"a symbol that is there", TOP, STRINGS(USES_SYMBOL, FIRST " defines=plan"), ""},
    {"a symbol that nothing has", TOP, STRINGS(USES_SYMBOL, FIRST, LATER), "undefined-symbol /usr/lib/" TOP,
     "none of the loaded libraries"},
    {"a copy elsewhere shows who lacks the symbol", TOP,
     STRINGS(USES_SYMBOL, FIRST, ELSEWHERE " defines=plan"), "undefined-symbol " FIRST,
     ELSEWHERE " is a good copy"},
    {"a neighbour has the symbol", TOP, STRINGS(USES_SYMBOL, FIRST, "/usr/lib/libplan.so.1 defines=plan"),
     "undefined-symbol /usr/lib/" TOP, "libplan.so.1 has what is missing"},
    {"a later copy has the symbol", TOP, STRINGS(USES_SYMBOL, FIRST, LATER " defines=plan"),
     "shadowed " FIRST, "through LD_LIBRARY_PATH"},
    {"a configured copy has the symbol", TOP,
     STRINGS(USES_SYMBOL, FIRST, "/usr/local/lib/libfft.so.3 defines=plan"), "shadowed " FIRST},
    {"a preloaded copy lacks the symbol", TOP,
     STRINGS(USES_SYMBOL, "LD_PRELOAD=" ELSEWHERE, ELSEWHERE, LATER " defines=plan"), "shadowed " ELSEWHERE,
     "LD_PRELOAD names it"},

    {"a version that is there", TOP, STRINGS(NEEDS_VERSION, FIRST " provides-version=FFT_2"), ""},
    {"a version that no copy has", TOP, STRINGS(NEEDS_VERSION, FIRST " provides-version=FFT_1"),
     "missing-symbol-version " FIRST, "The newest that it has is FFT_1"},
    {"a copy elsewhere has the version", TOP,
     STRINGS(NEEDS_VERSION, FIRST " provides-version=FFT_1", ELSEWHERE " provides-version=FFT_2"),
     "missing-symbol-version " FIRST},
    {"a later copy has the version", TOP,
     STRINGS(NEEDS_VERSION, FIRST " provides-version=FFT_1", LATER " provides-version=FFT_2"),
     "shadowed " FIRST, "lacks version FFT_2"},

    {"a link to another major version lacks the version", TOP,
     STRINGS(NEEDS_VERSION, FIRST " -> libfft.so.2", "/srv/a/libfft.so.2 provides-version=FFT_1"),
     "wrong-version /srv/a/libfft.so.2", "It is really libfft.so.2"},
    {"such a link hides a right copy", TOP,
     STRINGS(NEEDS_VERSION, FIRST " -> libfft.so.2", "/srv/a/libfft.so.2 provides-version=FFT_1",
             LATER " provides-version=FFT_2"),
     "shadowed /srv/a/libfft.so.2"},
    {"such a link that loads", "libnccl.so.2",
     STRINGS("/usr/lib/libnccl.so.2 -> libnccl.so.1", "/usr/lib/libnccl.so.1"),
     "wrong-version /usr/lib/libnccl.so.2", "another interface"},

    {"an executable stack", "libfft.so.3", STRINGS(SEARCH_PATH, FIRST " execstack", LATER),
     "executable-stack " FIRST, LATER " is a good copy"},
    {"too much static TLS", "libfft.so.3", STRINGS(SEARCH_PATH, FIRST " static-tls", LATER),
     "static-tls-exhausted " FIRST},

    {"a stub, though the driver comes later", CUDA,
     STRINGS(NVIDIA_MODULE, SEARCH_PATH, "/srv/a/" CUDA, DRIVER_IN("/usr/lib", "550.54.14")),
     "stub-library /srv/a/" CUDA, "error 34"},
    {"a driver of another release", CUDA, STRINGS(NVIDIA_MODULE, DRIVER_IN("/usr/lib", "535.183.01")),
     "driver-version-mismatch /usr/lib/libcuda.so.535.183.01", "550.54.14"},
    {"the right driver is anywhere else", CUDA,
     STRINGS(NVIDIA_MODULE, DRIVER_IN("/usr/lib", "535.183.01"), DRIVER_IN("/opt/nvidia/lib64", "550.54.14")),
     "shadowed /usr/lib/libcuda.so.535.183.01", "matches the running kernel module"},
    {"a Linux driver under WSL", CUDA, STRINGS("/dev/dxg:", DRIVER_IN("/usr/lib", "535.183.01")),
     "driver-version-mismatch /usr/lib/libcuda.so.535.183.01", "must come from Windows"},
    {"a driver that is too old for the runtime", "libcudart.so.13",
     STRINGS("/usr/lib/libcudart.so.13 needs=libc.so.6 uses=dlopen", DRIVER_IN("/usr/lib", "550.54.14")),
     "driver-too-old /usr/lib/libcuda.so.550.54.14", "CUDA 13"},

    {"a part of another release", "libcudnn.so.8",
     STRINGS("/usr/lib/libcudnn.so.8.9.7", "/usr/lib/libcudnn.so.8 -> libcudnn.so.8.9.7",
             "/usr/lib/libcudnn_ops_infer.so.8.6.0",
             "/usr/lib/libcudnn_ops_infer.so.8 -> libcudnn_ops_infer.so.8.6.0"),
     "mixed-versions /usr/lib/libcudnn_ops_infer.so.8.6.0"},
};
// NOLINTEND(bugprone-suspicious-missing-comma)

int main(void) {
    return run_scenes(scenes, ARRAY_SIZE(scenes));
}
