/* The environment modules under MODULEPATH that put a directory on LD_LIBRARY_PATH. */
#pragma once

#include "formats/modulefile.h"
#include "host/host.h"

typedef struct EnvironmentModule {
    const char *name;
    Modulefile file;
    Strings first; /* the modules to load before it: its prerequisites, and those above it in a hierarchy */
    bool loaded;
} EnvironmentModule;

typedef VEC(EnvironmentModule) EnvironmentModules;

/* Of one package, the newest first. */
EnvironmentModules environment_modules(Host *host, Environment environment);
Strings module_directories(Arena *arena, const EnvironmentModule *module);
bool module_leads_to(Host *host, const EnvironmentModule *module, const char *directory);
