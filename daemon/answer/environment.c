#include "answer/environment.h"

#include "base/text.h"

const char *const relevant_variables[] = {
    /* Read by the loader. */
    "LD_LIBRARY_PATH", "LD_PRELOAD", "LD_BIND_NOW", "LD_AUDIT", "GLIBC_TUNABLES",
    /* Prefixes under which a good copy may lie. */
    "HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDNN_PATH", "NVHPC_ROOT",
    "ROCM_PATH", "HIP_PATH", "ONEAPI_ROOT",
    /* For a script's interpreter. */
    "PATH", NULL};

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
