#include "probe/errors.h"

#define READ_THE_LOG "Look for an Xid in the kernel log, then reset the GPU or reboot."
#define MATCH_THE_MODULE                                                                                     \
    "Reboot if the driver was just upgraded; otherwise take the other libcuda off the search path."
#define REINSTALL_THE_COMPILER "Install the driver's libnvidia-ptxjitcompiler, in the version of libcuda."
#define CHECK_THE_COMPILER                                                                                   \
    "Check that the vendor's compiler is installed whole, and that it can write to its cache directory."

static const ErrorCode unknown = {0, ERROR_FAULT, "a code that gpulib does not know"};

static const ErrorCode cuda_errors[] = {
    {1, ERROR_FAULT, "invalid value"},
    {2, ERROR_BUSY, "out of memory"},
    {3, ERROR_FAULT, "the driver could not be initialised", READ_THE_LOG},
    {34, ERROR_STUB, "the library is a stub, which is only for linking",
     "Take the stub's directory off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d, or move the copy aside."},
    {46, ERROR_BUSY, "the device is busy or unavailable, as in exclusive mode"},
    {100, ERROR_NO_DEVICE, "no CUDA device is detected",
     "Check that the nvidia module is loaded, that you may open /dev/nvidia*, and CUDA_VISIBLE_DEVICES."},
    {101, ERROR_FAULT, "invalid device", "Check that CUDA_VISIBLE_DEVICES names each GPU only once."},
    {102, ERROR_FAULT, "the virtual GPU has no licence", "Check nvidia-gridd and its licence server."},
    {209, ERROR_FAULT, "there is no code for this GPU", "Check that CUDA_DISABLE_PTX_JIT is not set."},
    {214, ERROR_FAULT, "the GPU's memory has an uncorrectable ECC error", READ_THE_LOG},
    {218, ERROR_FAULT, "the driver could not compile the PTX", REINSTALL_THE_COMPILER},
    {220, ERROR_FAULT, "an NVLink has an uncorrectable error", READ_THE_LOG},
    {221, ERROR_FAULT, "the PTX compiler is not found", REINSTALL_THE_COMPILER},
    {222, ERROR_FAULT, "the PTX compiler does not take this version of PTX", REINSTALL_THE_COMPILER},
    {223, ERROR_FAULT, "compiling PTX is switched off", "Unset CUDA_DISABLE_PTX_JIT."},
    {304, ERROR_FAULT, "a system call failed",
     "Check whether a sandbox keeps the driver from /dev or /proc."},
    {700, ERROR_FAULT, "the kernel met an illegal address", READ_THE_LOG},
    {702, ERROR_FAULT, "the kernel timed out", READ_THE_LOG},
    {719, ERROR_FAULT, "the kernel failed on the device", READ_THE_LOG},
    {802, ERROR_FAULT, "the system is not yet initialised",
     "Start the fabric manager, which a machine with NVSwitch needs in the driver's version.",
     "systemctl enable --now nvidia-fabricmanager"},
    {803, ERROR_FAULT, "libcuda and the kernel module differ in version", MATCH_THE_MODULE},
    {804, ERROR_FAULT, "libcuda is newer than the kernel module, which this GPU does not allow",
     MATCH_THE_MODULE},
    {805, ERROR_FAULT, "the MPS server cannot be reached", "Restart nvidia-cuda-mps-control."},
    {808, ERROR_BUSY, "the MPS server has no room for another client"},
    {809, ERROR_BUSY, "the MPS server has no room for another connection"},
    {999, ERROR_FAULT, "unknown error, as when nvidia_uvm is missing or did not survive a suspend",
     "End the programs that use CUDA, and load nvidia_uvm afresh. If that does not help, reboot.",
     "sh -c 'modprobe -r nvidia_uvm; modprobe nvidia_uvm'"},
};

static const ErrorCode opencl_errors[] = {
    {-2, ERROR_BUSY, "the device is not available, as in exclusive mode"},
    {-3, ERROR_FAULT, "the vendor has no compiler", CHECK_THE_COMPILER},
    {-4, ERROR_BUSY, "out of device memory"},
    {-5, ERROR_FAULT, "out of resources, which is also how vendors report a fault on the device"},
    {-6, ERROR_FAULT, "out of host memory, which is also how vendors report a device that they cannot open"},
    {-11, ERROR_FAULT, "the kernel does not compile", CHECK_THE_COMPILER},
    {-30, ERROR_FAULT, "invalid value"},
    {-32, ERROR_FAULT, "invalid platform"},
    {-33, ERROR_FAULT, "invalid device"},
    {-36, ERROR_FAULT, "the command queue is no longer valid, as after a fault on the device"},
    {-1001, ERROR_NO_DEVICE, "no platform is found"},
};

static const ErrorCode *find(const ErrorCode *rows, size_t n, int code) {
    for (size_t i = 0; i < n; i++)
        if (rows[i].code == code)
            return &rows[i];
    return &unknown;
}

const ErrorCode *cuda_error(int code) {
    return find(cuda_errors, ARRAY_SIZE(cuda_errors), code);
}

const ErrorCode *opencl_error(int code) {
    return find(opencl_errors, ARRAY_SIZE(opencl_errors), code);
}
