/* One thing that a text says has gone wrong. */
#pragma once

#include "answer/error-codes.h"
#include "base/vec.h"
#include "explain/mention.h"
#include "formats/kernel-log.h"

typedef enum Platform {
    PLATFORM_LINUX,
    PLATFORM_MACOS,
    PLATFORM_WINDOWS,
} Platform;

/* Every string but `quote` is NULL where the text does not show it. */
typedef struct Symptom {
    SymptomKind kind;
    Platform platform;
    const char *quote;     /* the words that were recognised, on one line */
    const char *library;   /* that is blamed: a name or a path. Without ".so" if only its stem is given */
    const char *needed_by; /* the library that was being loaded */
    const char *program;   /* that was being started */
    const char *symbol;
    const char *version;       /* of a symbol */
    const char *searched;      /* java.library.path, with colons */
    const char *site_packages; /* the Python directory that it, or the traceback above it, names */
    const char *api;           /* for a message that blames no library: the one whose user prints it */
    unsigned program_bits;     /* 32 or 64, or 0 */
    const ErrorCode *error;
    const struct BuildStep *step;  /* that has failed, or NULL */
    const struct Request *request; /* of a container's GPU, that has failed; or NULL */
    KernelEvent event;
    bool is_javas;        /* it is part of an UnsatisfiedLinkError */
    bool names_no_vendor; /* so `api` is only the likeliest */
    bool superseded;      /* a decoy or a summary: another symptom tells the reason */
} Symptom;

/* A vector, with what else the text has shown. */
typedef struct Symptoms {
    Symptom *items;
    size_t n;
    size_t capacity;
    Mentions mentions;
    bool are_from_run; /* the command that printed them has just been watched */
} Symptoms;

/* Whether a library's name has to do with GPUs. */
typedef bool GpuTest(const char *library);

/* Whether it is about a library that has nothing to do with GPUs. Without a test, every library is such. */
static inline bool symptom_is_unrelated(const Symptom *symptom, GpuTest *is_gpus) {
    return symptom->library &&
           !(is_gpus && (is_gpus(symptom->library) || (symptom->needed_by && is_gpus(symptom->needed_by))));
}
