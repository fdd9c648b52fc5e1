#include "attempt/damage.h"

#include <errno.h>

#include "attempt/icd.h"
#include "base/path.h"
#include "health/container-driver.h"
#include "loader/search.h"

static void add_broken_vendor(const Judge *judge, const Vendor *vendor, Severity severity) {
    const VendorSearch *search = &judge->search;
    if (vendor->state == VENDOR_FAILS) {
        attempt_add_failures(search->attempt, &vendor->load,
                             (Fault){.stage = STAGE_USE, .severity = severity, .opened_later = true});
        return;
    }
    const char *subject = vendor->registration.file ?: "The environment";
    Cause cause = vendor->registration.manifest.flaw ? CAUSE_ICD_MALFORMED : CAUSE_ICD_STALE;
    if (vendor->is_plugin) {
        cause = CAUSE_UNDEFINED_SYMBOL;
    } else if (vendor->state == VENDOR_OTHER_MACHINE) {
        cause = CAUSE_WRONG_ARCHITECTURE;
    } else if (vendor->state == VENDOR_UNREADABLE) {
        Resolution way = host_resolve(search->attempt->world.host, subject);
        cause = way.culprit ? CAUSE_DANGLING_SYMLINK : CAUSE_ICD_MALFORMED;
        if (vendor->registration.error == EACCES) {
            cause = CAUSE_PERMISSION_DENIED;
            subject = (way.node ?: way.obstacle)->path;
        }
    }
    judge_add_fault(judge, cause, severity, subject, (StackFault){STACK_BROKEN, *vendor});
}

/* Beside a driver that works, only the one of a GPU that has no other is missed. */
static Severity severity_of_damage(const Judge *judge, const Vendor *vendor) {
    const VendorSearch *search = &judge->search;
    if (vendor->spoils_all)
        return severity_of_failure(judge);
    /* Removing a package leaves its files under /etc. Without a GPU that takes nothing from anybody. */
    if (search->demand == DEMAND_SURVEY && vendor->state == VENDOR_STALE &&
        !has_gpu_for(search, vendor->known))
        return SEVERITY_NOTE;
    bool is_mesas = vendor->is_plugin || (vendor->known && !gpu_use_of(vendor->known->library ?: "").vendor);
    bool is_missed = false;
    FOR_GPUS (gpu, search)
        is_missed |= vendor_is_for(vendor, gpu) && !driver_among(judge, search->vendors, gpu) &&
                     (!is_mesas || is_wanted(judge, gpu));
    if (judge->service == SERVICE_NONE && (is_missed || !vendor->gpu || is_asked_about(judge)))
        return severity_of_failure(judge);
    return is_missed ? SEVERITY_WARNING : SEVERITY_NOTE;
}

bool add_broken_vendors(const Judge *judge) {
    bool any = false;
    FOR_EACH (vendor, judge->search.vendors) {
        bool is_dispensable = vendor.optional && judge->service > SERVICE_NONE;
        /* Where one brings the loader down, the others are not what is in the way. */
        if (vendor.state <= VENDOR_ABSENT || (judge->is_spoilt ? !vendor.spoils_all : is_dispensable))
            continue;
        add_broken_vendor(judge, &vendor, severity_of_damage(judge, &vendor));
        any = true;
    }
    return any;
}

static bool is_registered(const Judge *judge, const Stack *stack) {
    FOR_EACH (vendor, judge->by_default)
        if (vendor.known == stack || vendor.state == VENDOR_UNREADABLE ||
            error_is_unknown(vendor.registration.error))
            return true;
    FOR_EACH (vendor, judge->search.vendors)
        if (vendor.known == stack)
            return true;
    return false;
}

/* NVIDIA's toolkit hands in the OpenCL library with CUDA's, but its manifest only with graphics
 * (internal/discover/graphics.go of d34b3046, read on 2026-12-31). Many an image has a loader that it never
 * calls. */
static bool came_unasked(const VendorSearch *search, const char *name) {
    const Attempt *attempt = search->attempt;
    const Library *library = search_winner(attempt->process, name);
    return library && inquiry_machine(attempt->inquiry)->container && !is_at_a_desktop(attempt->inquiry) &&
           is_mounted_from_host(attempt->world.host, library);
}

/* A GPU's driver counts wherever the card is. One for the CPU counts only if there is nothing else.  */
const Stack *add_unregistered_vendor(const Judge *judge) {
    const VendorSearch *search = &judge->search;
    bool none_works = judge->service == SERVICE_NONE;
    const Stack *stack = NULL;
    for (size_t i = 0; reads_manifests(search) && (stack = stack_at(i)); i++) {
        bool for_gpu = false;
        FOR_GPUS (gpu, search)
            for_gpu |=
                vendor_is_for(&(Vendor){.known = stack}, gpu) && !driver_among(judge, search->vendors, gpu);
        bool matters =
            stack->api == search->loader.api && is_for_this_host(search, stack) && (none_works || for_gpu);
        const char *library =
            matters && !is_registered(judge, stack) ? installed_library(search, stack) : NULL;
        /* A copy off the search path may be a spare that nobody means to use. */
        if (!library || (!none_works && has_slash(library)))
            continue;
        Severity severity = none_works ? SEVERITY_ERROR : SEVERITY_WARNING;
        /* Purging PoCL's package leaves its library until the next autoremove. */
        if (search->demand == DEMAND_SURVEY && (!for_gpu || came_unasked(search, library)))
            severity = SEVERITY_NOTE;
        judge_add_fault(judge, CAUSE_ICD_NOT_REGISTERED, severity,
                        path_join(search->arena, search->loader.directory, stack->manifest),
                        (StackFault){STACK_UNREGISTERED, {.known = stack}, library});
        return stack;
    }
    return NULL;
}
