#include "base/lazy-library.h"

#include <dlfcn.h>
#include <stddef.h>

void *lazy_function(void **found, const char *soname, const char *name) {
    void *library = *found ? NULL : dlopen(soname, RTLD_NOW);
    if (library)
        *found = dlsym(library, name);
    return *found;
}
