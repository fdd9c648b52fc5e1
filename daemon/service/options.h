/* gpulibd's command line, and the configuration files that it names. */
#pragma once

#include "formats/configuration.h"
#include "host/host.h"

typedef enum Mode {
    MODE_SERVICE,
    MODE_PRIVATE,
    MODE_CHECK_CONFIGURATION,
    MODE_RECORD_NAMESPACE,
    MODE_SCAN,
    MODE_SURVEY,
    MODE_DONE, /* the help or the version has been printed */
    MODE_BAD_USAGE,
} Mode;

typedef struct Options {
    Mode mode;
    const char *socket;
    const char *configuration_file;
    const char *state_directory;
    const char *namespace_file;
    const char *boot_id;
    Strings operands;
} Options;

Options options_parse(Arena *arena, int argc, char **argv);

/* The file and then its drop-ins, none of which has to exist. `disk` is as in HostOptions. */
Configuration configuration_load(Arena *arena, const Options *options, const DiskOps *disk);
/* Returns whether there were any. */
bool configuration_log_complaints(const Configuration *configuration);
