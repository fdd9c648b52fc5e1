"""Vendors for the probe to meet: a libcuda that computes on the CPU, and ICDs that misbehave."""

# It has two devices. FAKE_CUDA is "FUNCTION CODE", "FUNCTION crash" or "wrong", and applies to the start and
# to device 0. FAKE_CUDA_MODE is that device's compute mode, and FAKE_CUDA_PTX a file that receives the PTX.
CUDA = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int current;
static const char *ptx;
static const char *setting(const char *name) { return current == 0 && getenv(name) ? getenv(name) : ""; }
static int answer(const char *function) {
    char name[64], what[64];
    if (sscanf(setting("FAKE_CUDA"), "%63s %63s", name, what) != 2 || strcmp(name, function) != 0)
        return 0;
    if (strcmp(what, "crash") == 0)
        abort();
    return atoi(what);
}
int cuInit(unsigned flags) { puts("{\"noise\": "); fflush(stdout); return answer("cuInit"); }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = current = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Fake GPU"); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = atoi(setting("FAKE_CUDA_MODE"));
    return attribute != 20;
}
int cuCtxCreate_v2(void **context, unsigned flags, int device) { return answer("cuCtxCreate"); }
int cuCtxSynchronize(void) { return answer("cuCtxSynchronize"); }
int cuCtxDestroy_v2(void *context) { return 0; }
int cuModuleLoadData(void **module, const char *image) {
    FILE *copy = fopen(setting("FAKE_CUDA_PTX"), "w");
    if (copy) {
        fputs(image, copy);
        fclose(copy);
    }
    ptx = image;
    return answer("cuModuleLoadData");
}
int cuModuleGetFunction(void **function, void *module, const char *name) {
    return strstr(ptx, name) ? 0 : 500;
}
int cuMemAlloc_v2(void **memory, size_t size) { *memory = malloc(size); return answer("cuMemAlloc"); }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuLaunchKernel(void *function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **parameters) {
    float *vectors = *(float **)parameters[0];
    unsigned n = blocks * threads;
    for (unsigned i = 0; i < n; i++)
        vectors[2 * n + i] = vectors[i] + vectors[n + i];
    if (strcmp(setting("FAKE_CUDA"), "wrong") == 0)
        vectors[3 * n - 1] = 7;
    return 0;
}
"""


def icd(statements):
    """An ICD that runs these when the loader first calls it, and then offers no platform."""
    headers = "".join(f"#include <{name}.h>\n" for name in ("signal", "stdio", "stdlib", "string", "unistd"))
    return f"{headers}void *clGetExtensionFunctionAddress(const char *name) {{ {statements} return 0; }}"
