/* The libraries that the OpenCL, Vulkan and EGL loaders open, and the hardware that each is for. */
#pragma once

#include "base/macros.h"

typedef enum Api {
    API_OPENCL,
    API_VULKAN,
    API_EGL,
    API_COUNT,
} Api;

typedef struct ApiFacts {
    const char *title;
    const char *loader;
    const char *const *entry_points; /* a vendor exports one of them */
    const char *const *variables;    /* that can hide vendors */
} ApiFacts;

const ApiFacts *api_facts(Api api);
/* API_COUNT if the library is no such loader. */
Api api_of_loader(const char *soname);

enum {
    FOR_ANY_MACHINE = 0,    /* it computes on the CPU, or drives whatever is there */
    FOR_OTHER_HARDWARE = 1, /* that we do not look for */
};

typedef struct IcdVendor {
    Api api;
    const char *const *marks; /* shell patterns for the name of its library or of its manifest */
    unsigned hardware;        /* a PCI vendor, or one of the above */
    const char *library;      /* its usual name, if a manifest can simply be written for it */
    const char *manifest;
} IcdVendor;

/* Either name may be NULL. Returns NULL for a vendor that we do not know. */
const IcdVendor *icd_vendor_of(Api api, const char *library, const char *manifest);
/* Walks the table: NULL past its end. */
const IcdVendor *icd_vendor_at(size_t index);
