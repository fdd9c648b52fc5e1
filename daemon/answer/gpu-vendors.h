/* The makers of GPUs, and what each one's stack needs of the kernel side. A new vendor starts as a row here.
 */
#pragma once

#include "base/macros.h"

enum {
    PCI_VENDOR_AMD = 0x1002,
    PCI_VENDOR_INTEL = 0x8086,
    PCI_VENDOR_NVIDIA = 0x10de,
    GPU_VENDOR_COUNT = 3,
};

typedef struct GpuVendor {
    unsigned id;                          /* on the PCI bus */
    const char *name;                     /* as answers, metrics and the catalog spell it */
    bool accelerators_are_gpus;           /* its devices of the PCI class "processing accelerator" */
    const char *const *kernel_drivers;    /* the first is the one to load */
    const char *shared_node;              /* the device that all its cards need, or NULL */
    const char *const *compute_libraries; /* shell patterns for the sonames that open its cards to compute */
    const char *const *other_libraries;   /* and for those that open them to manage or draw; may be NULL */
} GpuVendor;

/* Sorted by name. */
extern const GpuVendor gpu_vendors[GPU_VENDOR_COUNT];

/* Both return NULL for a vendor whose display controllers do not compute, such as a server's console. */
const GpuVendor *gpu_vendor(unsigned id);
const char *gpu_vendor_name(unsigned id);
/* NULL for NULL, and for a name such as "Khronos" that makes no GPU. */
const GpuVendor *gpu_vendor_named(const char *name);

typedef struct GpuUse {
    const GpuVendor *vendor; /* NULL if the library opens no GPU itself */
    bool computes;
} GpuUse;

GpuUse gpu_use_of(const char *soname);
