#include "attempt/vendor.h"

#include "attempt/copies.h"
#include "base/path.h"
#include "catalog/families.h"
#include "health/kfd.h"
#include "loader/file-strings.h"

VendorState state_after_failure(const VendorSearch *search, const Load *load) {
    const Lookup *root = load->root;
    if (root->object || lookup_last_step(root))
        return VENDOR_FAILS;
    FOR_EACH (step, root->steps) {
        if (step.candidate.outcome == OUTCOME_WRONG_ARCHITECTURE)
            return VENDOR_OTHER_MACHINE;
        if (step.candidate.outcome != OUTCOME_ABSENT && step.candidate.outcome != OUTCOME_NOT_LISTED)
            return VENDOR_FAILS;
    }
    /* If the library is merely off the search path, the manifest is not what has to change. */
    Fault fault = {FAULT_LOOKUP, .name = root->name, .lookup = root, .victim = search->opener};
    Copies copies =
        has_slash(root->name) ? (Copies){0} : find_copies(search->attempt, &fault, root->name, root);
    if (copies.n > 0 && copies.items[0].kind == COPY_GOOD)
        return VENDOR_FAILS;
    bool comes_with_host = inquiry_machine(search->attempt->inquiry)->image &&
                           has_role(path_basename(root->name), ROLE_NVIDIA_DRIVER);
    return comes_with_host ? VENDOR_MAY_WORK : VENDOR_STALE;
}

/* The loader stops at the first library that it cannot map. */
bool load_is_fatal(const Load *load) {
    FOR_EACH (lookup, load->lookups)
        if (!lookup->object)
            return lookup_last_step(lookup) && candidate_is_fatal(&lookup_last_step(lookup)->candidate);
    return false;
}

bool vendor_is_for(const Vendor *vendor, const Card *gpu) {
    Chip chip = chip_of(gpu);
    return (!vendor->gpu || vendor->gpu == gpu) && vendor->known && stack_serves(vendor->known, &chip);
}

ReleaseTest vendor_release_test(const VendorSearch *search, const Vendor *vendor, const Card *gpu) {
    Chip chip = chip_of(gpu);
    if (gpu->vendor == PCI_VENDOR_AMD)
        chip.gfx = kfd_card(search->attempt->world.host, gpu).gfx;
    return stack_release_test(search->arena, vendor->known, &chip);
}

bool vendor_lacks_chip(const VendorSearch *search, const Vendor *vendor, const Card *gpu) {
    ReleaseTest test = vendor_release_test(search, vendor, gpu);
    return test.mark && vendor->code &&
           file_lacks_mark(search->attempt->world.host, vendor->code->library.node, test.mark, test.witness);
}

/* A list such as "iris,radeonsi:0". */
bool vendor_is_switched_off(Environment environment, const Vendor *vendor, const Card *gpu) {
    if (!vendor->known->enabling_variable || vendor->is_on_by_default)
        return false;
    Chip chip = chip_of(gpu);
    return !strstr(environment_get(environment, vendor->known->enabling_variable) ?: "",
                   gallium_driver_for(&chip)->name);
}

bool has_gpu_for(const VendorSearch *search, const Stack *stack) {
    FOR_GPUS (gpu, search)
        if (vendor_is_for(&(Vendor){.known = stack}, gpu))
            return true;
    return false;
}

bool has_working_twin(const VendorSearch *search, const Vendor *vendor) {
    FOR_EACH (other, search->vendors)
        if (other.state == VENDOR_WORKS && other.known && other.known == vendor->known)
            return true;
    return false;
}

void add_stack_fault(const VendorSearch *search, Cause cause, Severity severity, const char *subject,
                     StackFault fault) {
    FOR_EACH (other, search->attempt->faults)
        if (other.kind == FAULT_STACK && other.cause == cause && other.severity <= severity &&
            streq(other.name, subject))
            return;
    fault.search = *search;
    attempt_add_fault(search->attempt,
                      (Fault){FAULT_STACK, cause, STAGE_USE, severity, subject,
                              api_facts(search->loader.api)->loader, .victim = search->linked,
                              .stack = arena_copy(search->arena, &fault, sizeof(fault))});
}
