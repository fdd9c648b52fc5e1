/* The container engines of a host, and what their files say of NVIDIA's runtime. An engine starts containers.
 * A runtime is the program, such as runc or NVIDIA's wrapper of it, that the engine runs for that. */
#pragma once

#include "formats/document.h"
#include "health/checkup.h"
#include "health/runtime-request.h"
#include "health/selected-keys.h"
#include "host/text-excerpt.h"

#define TOOLKIT_RUNTIME "nvidia-container-runtime"
#define TOOLKIT_HOOK "nvidia-container-runtime-hook"
#define TOOLKIT_CLI "nvidia-container-cli"
#define TOOLKIT_CTK "nvidia-ctk"
#define OPERATOR_TOOLKIT "/usr/local/nvidia/toolkit"
#define OPERATOR_RUNTIME (OPERATOR_TOOLKIT "/" TOOLKIT_RUNTIME)

typedef struct Engine Engine;

typedef struct EngineKind {
    const char *name;
    EngineFamily family;
    const char *const *programs;     /* one of them shows that it is installed */
    const char *const *pod_programs; /* one of them shows that it runs a node's pods */
    const char *file;                /* below the home directory if it is relative */
    void (*read)(Checkup *checkup, Engine *engine);
    unsigned passages;        /* a bit for each Passage; none if it runs in a virtual machine */
    const char *const *units; /* one of them runs it */
    const char *started;      /* a file that it makes when it starts */

    /* It gets NVIDIA's runtime in one of these ways. */
    const char *ctk_name;         /* for `nvidia-ctk runtime configure --runtime=` */
    const char *settings;         /* it looks for the runtime at each start, and has its drop-ins here */
    const char *const *own_lines; /* its own commands, which bring a toolkit too */

    bool is_confined; /* so it sees none of the host's programs */
} EngineKind;

/* One of another program's files. */
typedef struct SettingsFile {
    const char *path;
    bool is_read; /* and else it is absent or unknown */
    bool is_blank;
    bool mentions_nvidia;
    const char *error;   /* the parser's */
    const char *unknown; /* why nothing can be said of it; completes "not checked: PATH: ..." */
    bool is_closed;      /* which is one such reason */
} SettingsFile;

/* A runtime or a hook of NVIDIA's, as an engine's file names it. */
typedef struct Handler {
    const char *name; /* NULL for a hook */
    const char *program;
    const char *file;
} Handler;

struct Engine {
    const EngineKind *kind;
    const char *program;
    bool runs_pods;
    bool lists_runtimes;
    bool is_version_1; /* of containerd's format, which a file with settings and no `version` has */
    bool has_options;  /* from its unit, which is then `file` */
    SettingsFile file; /* the main one, or the first that is unknown or has an error */
    VEC(Handler) handlers;
    const char *default_name; /* NULL if the files name none */
    const char *default_file;
    bool has_default;         /* the files define a runtime of that name, NVIDIA's or not */
    const char *ignored;      /* a sentence on settings for NVIDIA that the engine passes over, or NULL */
    Presence cdi;             /* unknown if the files do not say */
    Strings spec_directories; /* empty for the usual ones */
    int64_t changed;          /* the newest of its files */
};

typedef VEC(Engine) Engines;

/* Those that are installed. Without a request, the caller's own are left out. */
Engines engines_find(Checkup *checkup, const Request *request, Environment environment);
bool engine_offers(const Engine *engine, Passage passage);
/* How one of its containers asks for the GPU, in whole sentences. */
const char *engine_usage(Arena *arena, const Engine *engine);
/* NULL unless the default runtime is NVIDIA's. */
const Handler *engine_default(const Engine *engine);
/* NULL if none of its NVIDIA runtimes has that name. */
const Handler *engine_handler(const Engine *engine, const char *name);
/* NULL if it has no unit. */
const char *engine_unit(Host *host, const Engine *engine);
/* When it last started; 0 if it is not running, or that cannot be seen. */
int64_t engine_start_time(Host *host, const Engine *engine);

/* Where a service of the system finds the program, which may be given by its path. NULL if it does not. */
const char *system_program(Host *host, const char *name);
/* Whether only root may look at it, and somebody else asks. The service then need not refuse the question. */
bool is_roots_alone(Host *host, const char *path);
SettingsFile settings_read(Host *host, const char *path, const SelectedKeys *keys, Document *ret);
/* For one that is no document. A snapshot keeps what the filter makes of it, under that name. */
SettingsFile settings_read_text(Host *host, const char *path, const char *name, TextFilter *filter,
                                const char **ret);
/* The absolute paths among the first few of a list. */
Strings directories_in(Arena *arena, json_object *list);
