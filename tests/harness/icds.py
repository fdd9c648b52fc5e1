"""The real machine's OpenCL and Vulkan loaders, and vendors that do just enough to be accepted by them."""

import json
from pathlib import Path

import pytest

from harness.image import LIBDIR
from harness.standins import MODULE

OPENCL = "libOpenCL.so.1"
VULKAN = "libvulkan.so.1"

OPENCL_VENDOR = r"""
#include <string.h>
static int platform_info(void *platform, unsigned what, size_t size, char *value, size_t *needed) {
    const char *text = what == 0x0901 ? "OpenCL 1.2 tiny" : "cl_khr_icd";
    if (value)
        strncpy(value, text, size);
    if (needed)
        *needed = strlen(text) + 1;
    return 0;
}
static int no_devices(void) { return -1; }
static void *dispatch[256] = {[1] = platform_info, [2] = no_devices};
static void *platform = dispatch;
static int platforms(unsigned room, void **found, unsigned *count) {
    if (found)
        *found = &platform;
    if (count)
        *count = 1;
    return 0;
}
void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return platforms;
    return strcmp(name, "clGetPlatformInfo") == 0 ? platform_info : 0;
}
"""

VULKAN_VENDOR = r"""
#include <string.h>
static unsigned long instance = 0x01CDC0DE;
static int create(void *info, void *allocator, void **made) { *made = &instance; return 0; }
static int extensions(char *layer, unsigned *count, void *found) { *count = 0; return 0; }
static int nothing(void) { return 0; }
int vk_icdNegotiateLoaderICDInterfaceVersion(unsigned *version) { *version = 2; return 0; }
void *vk_icdGetInstanceProcAddr(void *instance, const char *name) {
    if (strcmp(name, "vkCreateInstance") == 0)
        return create;
    if (strcmp(name, "vkEnumerateInstanceExtensionProperties") == 0)
        return extensions;
    return strcmp(name, "vkEnumerateInstanceVersion") == 0 ? 0 : nothing;
}
"""

# Added to try-load: a loader that was opened is also asked for a vendor, as a program would ask it.
FIRST_CALL = r"""
#include <unistd.h>
__attribute__((destructor)) static void first_call(void) {
    void *opencl = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *vulkan = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_NOLOAD);
    int error = 0, info[16] = {1};
    void *result;
    if (opencl)
        error = ((int (*)(unsigned, void *, void *))dlsym(opencl, "clGetPlatformIDs"))(0, 0, &result);
    if (vulkan)
        error = ((int (*)(void *, void *, void *))dlsym(vulkan, "vkCreateInstance"))(info, 0, &result);
    if (error) {
        fprintf(stderr, "error %d\n", error);
        _exit(EXIT_UNUSABLE);
    }
}
"""


def install_loader(host, soname):
    """Returns the path of its file."""
    real = Path(LIBDIR, soname).resolve()
    if not real.exists():
        pytest.skip(f"needs {soname} on this machine")
    host.write(f"{LIBDIR}/{real.name}", real)
    host.program("/usr/bin/try-load", FIRST_CALL)
    host.ldconfig()
    return real


def opencl_vendor(host, path=f"{LIBDIR}/libnvidia-opencl.so.{MODULE}", **recipe):
    host.library(path, OPENCL_VENDOR, **recipe)
    host.ldconfig()


def vulkan_vendor(host):
    host.library(f"{LIBDIR}/libGLX_nvidia.so.{MODULE}", VULKAN_VENDOR, soname="libGLX_nvidia.so.0")
    host.ldconfig()


def vulkan_manifest(library, **more):
    driver = {"library_path": library, "api_version": "1.3.0", **more}
    return json.dumps({"file_format_version": "1.0.1", "ICD": driver})
