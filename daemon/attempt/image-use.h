/* What an image's files ask of a GPU and a driver that are not its own. The attempts of one answer note it as
 * they go, and ask/image-needs.c sums it up. */
#pragma once

#include "attempt/fault.h"

#define SUPPLIED_BY_HOST "the host that runs this image supplies it"

typedef struct CudaUse {
    const char *name; /* a path, or a package's name */
    unsigned major;
    bool is_wanted; /* it was asked about, or is a package or the command; others are merely installed */
} CudaUse;

typedef VEC(CudaUse) CudaUses;

typedef struct CodeUse {
    unsigned vendor;
    const char *path;
    Strings targets; /* such as sm_80, compute_90 or gfx90a */
    Strings here;    /* those of this host's GPUs */
    Met met;
} CodeUse;

typedef struct ImageUse {
    CudaUses cuda;
    VEC(CodeUse) code;
    bool links_driver;
} ImageUse;

ImageUse *image_use(const Inquiry *inquiry);
/* These do nothing for a host that runs, nor in a simulation. */
void note_cuda_use(const Attempt *attempt, const Object *object, unsigned major);
void note_code_use(const Attempt *attempt, CodeUse use);

/* The inquiry whose GPUs the code would meet: for a root that this host can run, this host's. */
const Inquiry *inquiry_of_gpus(const Inquiry *inquiry);
/* The gravest that it can be if those GPUs, or their driver, do not suit. A directory may be the root of
 * another machine. */
Severity gravest_mismatch(const Inquiry *inquiry);

/* The CUDA driver library that a container of the image gets on this host. */
typedef struct ImageDriver {
    const char *version; /* NULL if it is not known */
    Library compat;      /* the image's forward-compatibility library; it has no node if there is none */
    const char *compat_version;
    bool is_forced; /* the image's own search path leads to that */
    bool is_taken;  /* in the place of the host's */
    bool suits;     /* this host's module and GPUs */
} ImageDriver;

ImageDriver image_driver(const Inquiry *inquiry);

/* Whether the search has found nothing, and rightly: the container runtime mounts the host's file. */
bool comes_with_runtime(const Inquiry *inquiry, const Lookup *lookup);
