#include "explain/symptom-meanings.h"

#include "base/path.h"

#define CAUSES(...) ((const Cause[]){__VA_ARGS__, CAUSE_COUNT})
#define MACOS .platform = PLATFORM_MACOS
#define WINDOWS .platform = PLATFORM_WINDOWS

#define UNFOUND                                                                                              \
    CAUSE_NOT_INSTALLED, CAUSE_NOT_ON_SEARCH_PATH, CAUSE_STALE_CACHE, CAUSE_MISSING_SONAME_LINK,             \
        CAUSE_MISSING_DEV_LINK, CAUSE_DANGLING_SYMLINK, CAUSE_SYMLINK_LOOP, CAUSE_WRONG_VERSION,             \
        CAUSE_ENVIRONMENT_IGNORED, CAUSE_ENVIRONMENT_DIFFERS, CAUSE_WRONG_ARCHITECTURE,                      \
        CAUSE_PERMISSION_DENIED, CAUSE_NO_GPU, CAUSE_CONTAINER_WITHOUT_DRIVER
#define UNBOUND                                                                                              \
    CAUSE_WRONG_VERSION, CAUSE_WRONG_ARCHITECTURE, CAUSE_UNDEFINED_SYMBOL, CAUSE_MISSING_SYMBOL_VERSION,     \
        CAUSE_STUB_LIBRARY, CAUSE_SHADOWED, CAUSE_MIXED_VERSIONS, CAUSE_CPU_ONLY_BUILD,                      \
        CAUSE_PACKAGE_CONFLICT, CAUSE_FRAMEWORK_MISMATCH
#define NO_KERNEL_DRIVER                                                                                     \
    CAUSE_MODULE_NOT_LOADED, CAUSE_MODULE_NOT_BUILT, CAUSE_MODULE_BLACKLISTED,                               \
        CAUSE_MODULE_SIGNATURE_REJECTED, CAUSE_CONFLICTING_DRIVER, CAUSE_UNSUPPORTED_GPU

#define ADD_TO_RPATH                                                                                         \
    "Give the file that needs it the library's directory, with `install_name_tool -add_rpath DIRECTORY "     \
    "FILE`; "                                                                                                \
    "`otool -L FILE` shows what it needs. DYLD_LIBRARY_PATH does not reach programs started from the Dock."
#define ADD_TO_WINDOWS_PATH                                                                                  \
    "Install the CUDA toolkit or cuDNN in the version that the program was built for, and put its bin "      \
    "folder on "                                                                                             \
    "PATH (Python needs os.add_dll_directory instead). `dumpbin /dependents FILE` shows what a DLL needs."
#define MATCH_PYTORCH                                                                                        \
    "Install PyTorch and its extensions in one command from one index, so that their versions fit, or "      \
    "build the "                                                                                             \
    "extension again in this environment."

/* The first row that fits counts, and each kind ends with one that always does. */
static const SymptomMeaning meanings[] = {
    {SYMPTOM_NOT_FOUND, CAUSE_NOT_ON_SEARCH_PATH, "is not where macOS's loader looks for it.", ADD_TO_RPATH,
     MACOS},
    {SYMPTOM_NOT_FOUND, CAUSE_NOT_ON_SEARCH_PATH, "is not on PATH, or a DLL that it needs is not.",
     ADD_TO_WINDOWS_PATH, WINDOWS},
    {SYMPTOM_NOT_FOUND, CAUSE_NOT_ON_SEARCH_PATH,
     "was not found: it is not installed, or lies outside the program's search path.",
     "Install it, or add its directory to /etc/ld.so.conf.d and run ldconfig.", CAUSES(UNFOUND)},
    {SYMPTOM_LOAD_FAILED, CAUSE_NOT_ON_SEARCH_PATH,
     "did not load, most often because it or a library that it needs is not found.", ADD_TO_RPATH,
     .vague = true, MACOS},
    {SYMPTOM_LOAD_FAILED, CAUSE_NOT_ON_SEARCH_PATH,
     "did not load, most often because it or a DLL that it needs is not found.", ADD_TO_WINDOWS_PATH,
     .vague = true, WINDOWS},
    {SYMPTOM_LOAD_FAILED, CAUSE_NOT_ON_SEARCH_PATH,
     "did not load, most often because it or a library that it needs is not found.",
     "Look further down the same output for the loader's own words, and explain those too.", .vague = true},
    {SYMPTOM_NOT_ON_JAVA_PATH, CAUSE_NOT_ON_SEARCH_PATH, "is in no directory of java.library.path.",
     "Start Java with -Djava.library.path=DIRECTORY. If a jar should bring the library, add the jar for this "
     "platform to the class path, and look further down the stack trace: this message is often only the "
     "first attempt."},
    {SYMPTOM_DEPENDENCY_NOT_FOUND, CAUSE_NOT_ON_SEARCH_PATH,
     "needs a DLL that is not on PATH. Windows does not say which.", ADD_TO_WINDOWS_PATH},
    {SYMPTOM_ACCESS_DENIED, CAUSE_PERMISSION_DENIED, "may not be read by the user who ran the program.",
     "Let that user read the file and enter every directory above it.", CAUSES(CAUSE_PERMISSION_DENIED)},
    {SYMPTOM_WRONG_ARCHITECTURE, CAUSE_WRONG_ARCHITECTURE,
     "is built for another processor or word size than the program that loads it.",
     "Use the library's build for the program's architecture: a 64-bit Java or Python needs 64-bit "
     "libraries, and a 32-bit one 32-bit libraries.",
     CAUSES(CAUSE_WRONG_ARCHITECTURE)},
    {SYMPTOM_INVALID_FILE, CAUSE_INVALID_FILE, "is empty, cut short or no library.",
     "Install its package again. An empty driver library in an image is a placeholder, which only starting "
     "the container with the GPU fills.",
     CAUSES(CAUSE_WRONG_VERSION, CAUSE_WRONG_ARCHITECTURE, CAUSE_INVALID_FILE,
            CAUSE_CONTAINER_WITHOUT_DRIVER)},
    {SYMPTOM_NOT_A_LINK, CAUSE_MISSING_SONAME_LINK,
     "is a copy where ldconfig expects a link, which is how Windows supplies its driver to WSL.",
     "This is normal, and needs no repair.", .harmless = true, .libraries = STRINGS("/usr/lib/wsl/*")},
    {SYMPTOM_NOT_A_LINK, CAUSE_MISSING_SONAME_LINK,
     "is a copy where ldconfig expects a link, so ldconfig will not keep it up to date.",
     "Move the copy aside and run ldconfig, if the file with the full version in its name is beside it.",
     CAUSES(CAUSE_SHADOWED, CAUSE_DRIVER_VERSION_MISMATCH)},
    {SYMPTOM_MAP_FAILED, CAUSE_NOEXEC_MOUNT,
     "could not be mapped: its file system is mounted noexec, or the process is at its limit of address "
     "space.",
     "See `findmnt -T FILE` for noexec, and `ulimit -v` for the limit. If the program unpacks the library, "
     "point TMPDIR (java.io.tmpdir for Java) at another file system.",
     CAUSES(CAUSE_NOEXEC_MOUNT)},
    {SYMPTOM_EXECUTABLE_STACK, CAUSE_EXECUTABLE_STACK,
     "asks for an executable stack, which glibc refuses from 2.41 on.",
     "Update the library, or clear its flag with `patchelf --clear-execstack FILE`.",
     CAUSES(CAUSE_EXECUTABLE_STACK)},
    {SYMPTOM_STATIC_TLS, CAUSE_STATIC_TLS_EXHAUSTED,
     "was opened too late to get the thread-local storage that it needs.",
     "Name it in LD_PRELOAD for this program, or import its package first.",
     CAUSES(CAUSE_STATIC_TLS_EXHAUSTED)},
    {SYMPTOM_UNDEFINED_SYMBOL, CAUSE_UNDEFINED_SYMBOL,
     "needs a function that the DLL found for it lacks, so that one is of another version.",
     "Use the CUDA version that the library was built for, and check with `where NAME.dll` that no other "
     "copy comes first on PATH.",
     WINDOWS},
    {SYMPTOM_UNDEFINED_SYMBOL, CAUSE_CPU_ONLY_BUILD,
     "is the package's CPU library, to which it fell back when it found no CUDA.",
     "Update the package, and see what `python -m bitsandbytes` misses. Do not copy its CUDA library over "
     "this one.",
     CAUSES(CAUSE_CPU_ONLY_BUILD), .libraries = STRINGS("libbitsandbytes_cpu.so")},
    {SYMPTOM_UNDEFINED_SYMBOL, CAUSE_FRAMEWORK_MISMATCH, "was built for another version of PyTorch.",
     MATCH_PYTORCH, CAUSES(UNBOUND),
     .symbols =
         STRINGS("_Z*N2at[0-9]*", "_Z*NK2at[0-9]*", "_Z*3c10[0-9]*", "_Z*5torch[0-9]*", "_Z*6caffe2[0-9]*")},
    {SYMPTOM_UNDEFINED_SYMBOL, CAUSE_FRAMEWORK_MISMATCH, "was built for another version of TensorFlow.",
     "Install the extension's release for this TensorFlow, or build it again in this environment.",
     CAUSES(UNBOUND), .symbols = STRINGS("_Z*10tensorflow[0-9]*", "_Z*3tsl[0-9]*")},
    {SYMPTOM_UNDEFINED_SYMBOL, CAUSE_MIXED_VERSIONS,
     "comes from another release of cuDNN than the other parts in the process.",
     "Keep one cuDNN on the search path. A wheel brings its own, so take the toolkit's directory off "
     "LD_LIBRARY_PATH.",
     CAUSES(UNBOUND), .libraries = STRINGS("libcudnn*")},
    {SYMPTOM_UNDEFINED_SYMBOL, CAUSE_SHADOWED,
     "is older than the library that needs it; another toolkit's copy usually comes first.",
     "A wheel brings its own copy, so take the toolkit's directory off LD_LIBRARY_PATH.", CAUSES(UNBOUND),
     .libraries = STRINGS("libnvJitLink.*", "libcublasLt.*", "libcudart.*")},
    {SYMPTOM_UNDEFINED_SYMBOL, CAUSE_UNDEFINED_SYMBOL,
     "needs a function that the NVIDIA driver there is too old to have.",
     "Update the driver, or use a build of the program for an older one.",
     CAUSES(UNBOUND, CAUSE_DRIVER_TOO_OLD), .symbols = STRINGS("nvml[A-Z]*", "cu[A-Z]*")},
    {SYMPTOM_UNDEFINED_SYMBOL, CAUSE_UNDEFINED_SYMBOL,
     "lacks a symbol: one library is of another version than expected, or was linked without one of its "
     "parts.",
     "Use the versions that were built together. If you built it, link it with -Wl,--no-undefined to see "
     "what is left out.",
     CAUSES(UNBOUND)},
    {SYMPTOM_VERSION_NOT_FOUND, CAUSE_MISSING_SYMBOL_VERSION,
     "is older than the one that its user was built against.",
     "Use a newer one, or a build for an older system. Conda, Julia and MATLAB bring a libstdc++ of their "
     "own, which may be the old one.",
     CAUSES(UNBOUND)},
    {SYMPTOM_SIGNATURE_INVALID, CAUSE_INVALID_FILE,
     "has a code signature that macOS does not accept in this process.",
     "Install it again, or sign your own build with `codesign --force --sign - FILE`."},
    {SYMPTOM_NOT_LINKABLE, CAUSE_MISSING_DEV_LINK, "is in none of the linker's directories.",
     "Install its development package, or give its directory with -L or in LIBRARY_PATH. The linker does not "
     "search LD_LIBRARY_PATH or ld.so.conf for it.",
     CAUSES(CAUSE_NOT_INSTALLED, CAUSE_MISSING_DEV_LINK, CAUSE_DANGLING_SYMLINK, CAUSE_SYMLINK_LOOP,
            CAUSE_WRONG_VERSION, CAUSE_WRONG_ARCHITECTURE, CAUSE_PERMISSION_DENIED)},
    {SYMPTOM_OPTIONAL_PART, CAUSE_NOT_INSTALLED, "was not found, and the program goes on without it.",
     "The GPU works without it. Install it only if you use it.", .harmless = true},

    {SYMPTOM_STUB, CAUSE_STUB_LIBRARY,
     "The program loaded a stub, which is only for linking, in place of the driver's library.",
     "Take the stubs directory off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d.",
     CAUSES(CAUSE_STUB_LIBRARY)},
    {SYMPTOM_DRIVER_MISMATCH, CAUSE_DRIVER_VERSION_MISMATCH,
     "The driver's libraries and its running kernel module differ in version.",
     "Compare /proc/driver/nvidia/version, the version that modinfo shows for the module's file, "
     "and the library's file name. A reboot "
     "helps only if the last two agree; "
     "otherwise take the other copy, such as a compat directory, off the search path.",
     CAUSES(CAUSE_SHADOWED, CAUSE_RESTART_NEEDED, CAUSE_DRIVER_VERSION_MISMATCH, CAUSE_STALE_INITRAMFS)},
    {SYMPTOM_DRIVER_INSUFFICIENT, CAUSE_DRIVER_TOO_OLD,
     "The driver is too old for the program's CUDA runtime, or the program did not find libcuda.so.1 at all.",
     "Use a build of the program for the CUDA version that nvidia-smi shows, or update the driver."},
    {SYMPTOM_DRIVER_TOO_OLD, CAUSE_DRIVER_TOO_OLD, "The program was built for a newer driver.",
     "Update the driver, or use a build for the CUDA version that nvidia-smi shows.",
     CAUSES(CAUSE_SHADOWED, CAUSE_DRIVER_TOO_OLD)},
    {SYMPTOM_DRIVER_UNREACHABLE, CAUSE_MODULE_NOT_LOADED,
     "The GPU's kernel module was not loaded: it was not built for the kernel, was refused, or was never "
     "asked for.",
     .vague = true},
    {SYMPTOM_INIT_FAILED, CAUSE_DEVICE_NODE_MISSING,
     "The driver could not start. A device node may be missing, or its module did not survive a suspend.",
     .vague = true},
    {SYMPTOM_NO_HANDLE, CAUSE_MIXED_VERSIONS,
     "cuDNN or cuBLAS could not start: it does not fit the driver or the other CUDA libraries, or the GPU's "
     "memory was used up.",
     "See with nvidia-smi whether memory is free. If it is, keep one CUDA on the search path: a wheel brings "
     "its own, so take the toolkit's directory off LD_LIBRARY_PATH.",
     CAUSES(CAUSE_STUB_LIBRARY, CAUSE_SHADOWED, CAUSE_MIXED_VERSIONS, CAUSE_DRIVER_VERSION_MISMATCH,
            CAUSE_DRIVER_TOO_OLD, CAUSE_GPU_FAULT, CAUSE_GPU_LOST, CAUSE_PACKAGE_CONFLICT,
            CAUSE_NO_CODE_FOR_GPU),
     .vague = true},
    {SYMPTOM_NO_SMI, CAUSE_NOT_INSTALLED, "nvidia-smi is not installed, or is not on PATH.",
     "It comes with the driver, often in a package of its own. WSL has it in /usr/lib/wsl/lib, and a Jetson "
     "may have none.",
     CAUSES(CAUSE_NOT_INSTALLED, CAUSE_NO_GPU, CAUSE_CONTAINER_WITHOUT_DRIVER)},
    {SYMPTOM_NO_COMPILER, CAUSE_NOT_INSTALLED,
     "The program compiles code for the GPU, and did not find the CUDA toolkit's compiler.",
     "Install the toolkit, and set CUDA_HOME to the directory that holds its bin/nvcc. TensorFlow and JAX "
     "take that from XLA_FLAGS=--xla_gpu_cuda_data_dir=DIRECTORY."},
    {SYMPTOM_NO_DEVELOPMENT_FILE, CAUSE_TOOLKIT_NOT_FOUND,
     "The compiler did not find a header or an archive of the toolkit.",
     "Give it the toolkit's directories with -I and -L."},
    {SYMPTOM_WRONG_TOOLKIT, CAUSE_WRONG_TOOLKIT, "The build got another release of CUDA than it needs.",
     "Put the bin directory of a toolkit of that release first on PATH. If the driver said this, update "
     "that."},
    {SYMPTOM_HOST_COMPILER, CAUSE_HOST_COMPILER_UNFIT,
     "The build found no C or C++ compiler that the toolkit accepts.",
     "Install one in a release that it accepts. nvcc takes it from -ccbin, CMake from CUDAHOSTCXX, and "
     "PyTorch and "
     "Triton from CC."},
    {SYMPTOM_NOT_LINKED, CAUSE_UNDEFINED_SYMBOL,
     "The program calls CUDA's runtime, and was linked without it.",
     "Link it with nvcc, or with -lcudart after the object files."},
    {SYMPTOM_CODE_REFUSED, CAUSE_COMPILER_NEWER_THAN_DRIVER,
     "The driver refused a kernel's machine code, as it does that of a later major release of CUDA.",
     "Use a build for the driver's CUDA release, or a newer driver.",
     CAUSES(CAUSE_COMPILER_NEWER_THAN_DRIVER, CAUSE_DRIVER_TOO_OLD, CAUSE_NO_CODE_FOR_GPU)},
    {SYMPTOM_NO_DEVICE, CAUSE_DEVICE_HIDDEN,
     "The program saw no GPU: a variable such as CUDA_VISIBLE_DEVICES hid it, its module was not loaded, or "
     "its device nodes were closed to it.",
     .vague = true},
    {SYMPTOM_BAD_DEVICE_NUMBER, CAUSE_DEVICE_HIDDEN,
     "The program asked for a GPU by a number that it cannot see.",
     "Give it a lower number, or more GPUs. The ones that it sees are numbered from 0, whatever their "
     "numbers on the host.",
     CAUSES(CAUSE_DEVICE_HIDDEN, CAUSE_GPU_LOST)},
    {SYMPTOM_DEVICE_DENIED, CAUSE_DEVICE_PERMISSION,
     "The program was not allowed to open the GPU's device nodes.",
     "Join the group that owns them, usually render or video, and log in again. A container needs them "
     "passed in.",
     CAUSES(CAUSE_CONTAINER_WITHOUT_DRIVER, CAUSE_DEVICE_NODE_MISSING, CAUSE_DEVICE_PERMISSION,
            CAUSE_DEVICE_HIDDEN, CAUSE_GPU_FAULT, CAUSE_GPU_LOST)},
    {SYMPTOM_DEVICE_FAILED, CAUSE_PROBE_FAILED, "The driver refused to run the program's work.",
     "Run `gpulibctl probe`, which tries a small computation on each device.",
     CAUSES(CAUSE_SHADOWED, CAUSE_DRIVER_VERSION_MISMATCH, CAUSE_DRIVER_TOO_OLD, CAUSE_DEVICE_NODE_MISSING,
            CAUSE_DEVICE_PERMISSION, CAUSE_DEVICE_HIDDEN, CAUSE_GPU_FAULT, CAUSE_GPU_LOST,
            CAUSE_PROBE_FAILED)},
    {SYMPTOM_FABRIC_NOT_READY, CAUSE_FABRIC_MANAGER_MISSING,
     "The machine has NVSwitches, and no fabric manager of the driver's version was running.",
     "Install the fabric manager in exactly the driver's version, and start nvidia-fabricmanager.",
     CAUSES(CAUSE_FABRIC_MANAGER_MISSING)},
    {SYMPTOM_NO_PLATFORM, CAUSE_ICD_NOT_REGISTERED,
     "The loader found no vendor's driver: none is registered, or the one that is does not load or sees no "
     "GPU.",
     .vague = true},
    {SYMPTOM_API_FAILED, CAUSE_NOT_INSTALLED,
     "The graphics or video API did not start. Most often no driver that works is found for the GPU; the "
     "display may also be at fault.",
     .vague = true},
    {SYMPTOM_MODULE_MISSING, CAUSE_MODULE_NOT_BUILT,
     "The GPU's kernel module has not been built for the kernel.",
     "Install that kernel's headers and run `dkms autoinstall`. If that fails, its make.log says why; a new "
     "kernel often needs a newer driver.",
     CAUSES(CAUSE_MODULE_NOT_LOADED, CAUSE_MODULE_NOT_BUILT, CAUSE_MODULE_MISSING_FOR_NEXT_KERNEL,
            CAUSE_MODULE_BLACKLISTED, CAUSE_MODULE_SIGNATURE_REJECTED)},
    {SYMPTOM_MODULE_REJECTED, CAUSE_MODULE_SIGNATURE_REJECTED,
     "The kernel demands signed modules, and does not trust this one's key.",
     "Install the distribution's signed module, or enrol the key that DKMS signs with (`mokutil --import`). "
     "Secure Boot can stay on.",
     CAUSES(CAUSE_MODULE_SIGNATURE_REJECTED)},
    {SYMPTOM_MODULE_SWITCHED_OFF, CAUSE_MODULE_BLACKLISTED,
     "An \"alias nvidia off\" in modprobe.d keeps the GPU's kernel module from loading.",
     "Switch the GPU on with the tool that wrote the line, as with `prime-select on-demand`, and reboot.",
     CAUSES(CAUSE_MODULE_BLACKLISTED)},
    {SYMPTOM_CARD_TAKEN, CAUSE_CONFLICTING_DRIVER,
     "Another kernel driver held the card, or this one does not drive it.",
     "See with `lspci -k` which driver has it, blacklist that one, and rebuild the initramfs.",
     CAUSES(CAUSE_CONFLICTING_DRIVER, CAUSE_UNSUPPORTED_GPU)},
    {SYMPTOM_CARD_UNSUPPORTED, CAUSE_UNSUPPORTED_GPU, "The kernel module does not drive this card.",
     "Install the driver's branch, and its open or proprietary module, as the message asks.",
     CAUSES(CAUSE_UNSUPPORTED_GPU)},
    {SYMPTOM_GPU_FAULT, CAUSE_GPU_FAULT, "A GPU reported a fault.",
     "Explain the kernel's whole log, as in `journalctl -k | gpulibctl explain`: the advice depends on the "
     "code.",
     CAUSES(CAUSE_GPU_FAULT, CAUSE_GPU_LOST)},
    {SYMPTOM_GPU_LOST, CAUSE_GPU_LOST, "A GPU has left the bus.",
     "Switch the machine off and on, and check the card's power, cooling and seating.",
     CAUSES(CAUSE_GPU_LOST)},
    {SYMPTOM_MOUNT_SOURCE_MISSING, CAUSE_STALE_CONTAINER_SPEC,
     "The container's device specification is missing, or names files that a driver upgrade has removed.",
     "Generate it again as root, with `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`.",
     CAUSES(CAUSE_STALE_CONTAINER_SPEC)},
    {SYMPTOM_NO_CONTAINER_TOOLKIT, CAUSE_CONTAINER_TOOLKIT_MISSING,
     "The container engine has nothing with which to pass the GPU in.",
     "On the host, install nvidia-container-toolkit, run `nvidia-ctk runtime configure`, and restart the "
     "engine.",
     CAUSES(CAUSE_CONTAINER_WITHOUT_DRIVER, CAUSE_NO_GPU)},
    {SYMPTOM_NOT_PASSED_IN, CAUSE_CONTAINER_WITHOUT_DRIVER,
     "The container was created without the host's driver.", NULL, /* the advice is in the runtime's words */
     CAUSES(CAUSE_CONTAINER_WITHOUT_DRIVER)},
    {SYMPTOM_POD_WITHOUT_GPU, CAUSE_CONTAINER_RUNTIME_NOT_SELECTED,
     "NVIDIA's device plugin was started without NVIDIA's runtime, so its pod has no driver.",
     "Put `runtimeClassName: nvidia` into its spec, or make that runtime the node's default. A node without "
     "a "
     "GPU should not run the plugin at all.",
     CAUSES(CAUSE_CONTAINER_WITHOUT_DRIVER, NO_KERNEL_DRIVER)},
    {SYMPTOM_NO_GPU_TO_SCHEDULE, CAUSE_CONTAINER_RUNTIME_NOT_CONFIGURED,
     "No node offers a free GPU: other pods hold them all, or NVIDIA's device plugin has announced none.",
     "See whether `kubectl describe node` lists nvidia.com/gpu as allocatable. If it does not, deploy the "
     "device plugin, or explain its log on that node.",
     CAUSES(NO_KERNEL_DRIVER, CAUSE_DRIVER_VERSION_MISMATCH, CAUSE_GPU_LOST)},
    {SYMPTOM_NO_RUNTIME_CLASS, CAUSE_CONTAINER_RUNTIME_NOT_CONFIGURED,
     "The cluster has no RuntimeClass named nvidia.",
     "Create one (node.k8s.io/v1) with the name and the handler nvidia. Where NVIDIA's runtime is the nodes' "
     "default, leave runtimeClassName out instead.",
     CAUSES(CAUSE_CONTAINER_RUNTIME_NOT_SELECTED)},
    {SYMPTOM_BAD_RUNTIME_SETTING, CAUSE_CONTAINER_CONFIG_INVALID,
     "A container engine or NVIDIA's toolkit failed on one of its settings.",
     "Correct what the message names. Docker's settings are in /etc/docker/daemon.json, and the toolkit's in "
     "/etc/nvidia-container-runtime/config.toml.",
     CAUSES(CAUSE_CONTAINER_RUNTIME_NOT_SELECTED)},
    {SYMPTOM_HOOK_IN_OTHER_MODE, CAUSE_CONTAINER_RUNTIME_NOT_SELECTED,
     "NVIDIA's toolkit is in a mode in which --gpus alone does not work, as it is on a Jetson.",
     "Start the container with --runtime=nvidia.", CAUSES(CAUSE_CONTAINER_RUNTIME_NOT_SELECTED)},
    {SYMPTOM_NCCL_FAILED, CAUSE_DRIVER_CALL_FAILED,
     "A call of NCCL's to CUDA or to the system failed. Its message does not say which.",
     "Run the job with NCCL_DEBUG=WARN, and explain what NCCL then prints.", .vague = true},
    {SYMPTOM_NO_SHARED_MEMORY, CAUSE_SHARED_MEMORY_TOO_SMALL,
     "NCCL found no room for its buffers in /dev/shm.",
     "Create the container with --shm-size=1g or --ipc=host. In a pod, mount an emptyDir of the medium "
     "Memory on /dev/shm.",
     CAUSES(CAUSE_SHARED_MEMORY_TOO_SMALL)},
    {SYMPTOM_COMPLAINT, CAUSE_DRIVER_CALL_FAILED, "Something went wrong with a GPU.", .vague = true},

    {SYMPTOM_OUT_OF_MEMORY, CAUSE_NOT_A_HOST_PROBLEM,
     "The program ran out of memory. That is no problem of the GPU's libraries or driver.",
     "Use a smaller batch or model, or end the other programs that hold memory.", .harmless = true},
    {SYMPTOM_FORKED, CAUSE_NOT_A_HOST_PROBLEM,
     "The program forked after it had started CUDA, which no host allows.",
     "Start its workers with multiprocessing's \"spawn\" method, or before the first use of CUDA.",
     .harmless = true},
    {SYMPTOM_PROGRAM_BUG, CAUSE_NOT_A_HOST_PROBLEM,
     "The program reached the GPU, and its own code went wrong there. That is no problem of the GPU's "
     "libraries "
     "or driver.",
     "Check its indices and on which device its data lies. CUDA_LAUNCH_BLOCKING=1 makes the error show at "
     "the "
     "call that causes it.",
     .harmless = true},

    /* JAX says this whatever has kept its plugin from starting. */
    {SYMPTOM_CPU_ONLY, CAUSE_CPU_ONLY_BUILD, "The installed build of the package has no GPU support.",
     "Replace it with the package's GPU build, in the same environment.", CAUSES(CAUSE_CPU_ONLY_BUILD),
     .vague = true},
    {SYMPTOM_NO_CODE_FOR_GPU, CAUSE_NO_CODE_FOR_GPU,
     "The library has no code for this GPU's architecture, which may be too new for it or too old.",
     "Use a build that includes the architecture, or build the library for it.",
     CAUSES(CAUSE_NO_CODE_FOR_GPU, CAUSE_WRONG_GFX_OVERRIDE, CAUSE_ENVIRONMENT_DIFFERS)},
    {SYMPTOM_FRAMEWORK_MISMATCH, CAUSE_FRAMEWORK_MISMATCH,
     "An extension and PyTorch were built for different versions of PyTorch or CUDA.", MATCH_PYTORCH,
     CAUSES(CAUSE_FRAMEWORK_MISMATCH)},
    {SYMPTOM_PACKAGE_CONFLICT, CAUSE_PACKAGE_CONFLICT,
     "Two builds of one package are installed over each other.",
     "Remove both, then install the one that is needed.", CAUSES(CAUSE_PACKAGE_CONFLICT)},
    {SYMPTOM_CUDNN_MISMATCH, CAUSE_MIXED_VERSIONS,
     "The cuDNN that was loaded is not the release that the program, or the rest of cuDNN, expects.",
     "Keep one cuDNN on the search path. A wheel brings its own, so take the toolkit's directory off "
     "LD_LIBRARY_PATH.",
     CAUSES(CAUSE_MIXED_VERSIONS, CAUSE_PACKAGE_CONFLICT)},
    {SYMPTOM_TOOLKIT_TOO_OLD, CAUSE_SHADOWED,
     "The CUDA libraries that the framework loaded are older than those that it was built for.",
     "Use the framework's own CUDA wheels, and take the toolkit's directory off LD_LIBRARY_PATH.",
     CAUSES(CAUSE_SHADOWED, CAUSE_MIXED_VERSIONS)},
};

static bool fits(const char *text, const char *const *patterns) {
    return !patterns || (text && matches_any(has_slash(*patterns) ? text : path_basename(text), patterns));
}

const SymptomMeaning *symptom_meaning(const Symptom *symptom) {
    FOR_ROWS (row, meanings)
        if (row->kind == symptom->kind &&
            (row->platform == PLATFORM_LINUX || row->platform == symptom->platform) &&
            fits(symptom->library, row->libraries) && fits(symptom->symbol, row->symbols))
            return row;
    return NULL;
}

bool symptom_may_have_cause(const SymptomMeaning *meaning, Cause cause) {
    for (const Cause *listed = meaning->causes; listed && *listed != CAUSE_COUNT; listed++)
        if (*listed == cause)
            return true;
    return !meaning->causes;
}
