/* What /proc says about one process. */
#pragma once

#include <sys/types.h>

#include "answer/environment.h"
#include "base/id-map.h"
#include "base/span.h"
#include "base/text.h"

typedef struct ProcessStatus {
    bool valid;
    bool is_zombie;
    pid_t parent;
    uid_t user; /* these two are the ids for file access */
    gid_t group;
    VEC(gid_t) groups;
    bool overrides_modes; /* CAP_DAC_OVERRIDE */
    bool no_new_privileges;
    uint64_t out_of_bounds; /* the capabilities that its bounding set lacks */
} ProcessStatus;

ProcessStatus process_status_parse(Arena *arena, const char *text);

typedef struct ProcessStat {
    const char *name; /* NULL if the text is not that of /proc/PID/stat */
    bool is_zombie;
    pid_t parent;
    int64_t start; /* the clock ticks between the boot and its start */
} ProcessStat;

ProcessStat process_stat_parse(Arena *arena, const char *text);

/* /proc/PID/uid_map or gid_map. */
IdMap id_map_parse(Arena *arena, const char *text);

typedef struct MappedFile {
    const char *path;
    bool deleted;
} MappedFile;

typedef VEC(MappedFile) MappedFiles;

/* Each file that is mapped as code, once. */
MappedFiles process_maps_parse(Arena *arena, const char *text);
/* The target of a link such as /proc/PID/exe. */
MappedFile process_link_parse(Arena *arena, const char *target);

/* The NUL-terminated words of cmdline or environ. */
Strings process_words_parse(Arena *arena, Span bytes);
/* Of a variable that stands twice, the loader takes the last. */
Environment environment_of_assignments(Arena *arena, Strings assignments);
/* The path of systemd's control group, or NULL for the top one. */
const char *process_cgroup_parse(Arena *arena, const char *text);
