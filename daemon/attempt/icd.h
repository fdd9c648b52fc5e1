/* The vendor libraries behind an OpenCL, Vulkan or EGL loader: whether it will find one that works. */
#pragma once

#include "attempt/fault.h"
#include "loader/icd.h"

typedef enum VendorState {
    VENDOR_WORKS,
    VENDOR_MAY_WORK,   /* it loads, and is for hardware that we cannot see */
    VENDOR_NOT_FOR_US, /* for another architecture, or for hardware that is not here */
    VENDOR_UNREADABLE,
    VENDOR_MALFORMED,
    VENDOR_OTHER_MACHINE, /* its library is for another architecture */
    VENDOR_STALE,         /* its library is not found */
    VENDOR_FAILS,         /* its library is found, and does not load */
} VendorState;

typedef struct Vendor {
    Registration registration;
    const IcdVendor *known; /* NULL if it is not in the catalogue */
    VendorState state;
    bool optional; /* its being broken matters only if nothing else works */
    Load load;
} Vendor;

typedef VEC(Vendor) Vendors;

typedef struct VendorSearch {
    Attempt *attempt;
    Arena *arena;
    Object *opener;
    IcdLoader loader;
    Vendors vendors;
    Severity severity; /* of whatever is wrong with a vendor */
} VendorSearch;

typedef enum IcdTrouble {
    ICD_BROKEN,       /* `vendor` */
    ICD_UNREGISTERED, /* `library` of `vendor.known` is installed, and no manifest names it */
    ICD_HIDDEN,       /* by `variables` */
    ICD_ABSENT,
} IcdTrouble;

typedef struct IcdFault {
    IcdTrouble trouble;
    Vendor vendor;
    const char *library;
    Strings variables;
    VendorSearch search;
} IcdFault;

/* Adds the faults, and returns the loads of the vendors that work. `is_asked_about`: having no vendor at all
 * is an error. */
Vendors check_vendors(Attempt *attempt, Object *opener, Api api, bool is_asked_about);

/* The name under which the loader would find this vendor's library, or NULL. */
const char *installed_library(const VendorSearch *search, const IcdVendor *vendor);
/* Whether another manifest of the same vendor works. */
bool has_working_twin(const VendorSearch *search, const Vendor *vendor);

/* The libraries of the vendors for this host's cards. */
Strings libraries_for_cards(const VendorSearch *search);
