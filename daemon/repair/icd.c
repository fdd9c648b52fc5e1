/* Words and remedies for what is wrong with an API loader's vendors. */
#include <errno.h>

#include "answer/finding.h"
#include "attempt/hardware.h"
#include "attempt/icd.h"
#include "base/json.h"
#include "base/path.h"
#include "repair/advice.h"

static const char *title(const VendorSearch *search) {
    return api_facts(search->loader.api)->title;
}

static Finding head(const VendorSearch *search, Cause cause, const char *subject) {
    return (Finding){cause, search->severity, api_facts(search->loader.api)->loader, subject};
}

static void submit(const VendorSearch *search, const Finding *finding) {
    attempt_add_finding(search->attempt, *finding, search->opener);
}

static const char *manifest_text(const VendorSearch *search, const char *library) {
    if (search->loader.api == API_OPENCL)
        return library;

    _cleanup_(json_putp) json_object *top = json_object_new_object();
    json_set_string(top, "file_format_version", "1.0.0");
    json_object *driver = json_set_object(top, "ICD");
    json_object_object_add(driver, "library_path", json_object_new_string(library));
    if (search->loader.api == API_VULKAN)
        json_set_string(driver, "api_version", "1.3.0");
    return arena_strdup(search->arena, json_format(top));
}

static Action write_manifest(const VendorSearch *search, const char *path, const char *library) {
    return (Action){ACTION_WRITE_FILE, .path = path, .value = manifest_text(search, library)};
}

static const char *free_name(const VendorSearch *search, const char *path) {
    while (host_entry(search->attempt->world.host, path))
        path = arena_printf(search->arena, "%s.disabled", path);
    return path;
}

/* `old` is the manifest that is in the way, or NULL; `library` is what a new one should name, or NULL. */
static void propose_in_place(const VendorSearch *search, Finding *finding, const char *path, const char *old,
                             const char *library) {
    Arena *arena = search->arena;
    Host *host = search->attempt->world.host;
    const char *directory = path_dirname(arena, path);
    Resolution way = host_resolve(host, directory);
    const Node *nearest = way.node ? way.node : way.obstacle->parent;
    bool mine = !way.root_only && !way.exposed && nearest->uid == host_options(host)->caller;
    if (library && !mine && has_slash(library) && !host_resolve(host, library).root_only)
        return;

    Hint *hint = library ? finding_add_hint(arena, finding, !mine, "Write %s%s, naming %s.", path,
                                            old ? " afresh" : "", library)
                         : finding_add_hint(arena, finding, !mine, "Move %s aside.", path);
    if (old)
        VEC_PUSH(arena, hint->actions,
                 (Action){ACTION_MOVE_FILE, .path = old, .value = free_name(search, old)});
    else if (!way.node)
        VEC_PUSH(arena, hint->actions, (Action){ACTION_MAKE_DIRECTORY, .path = directory});
    if (library)
        VEC_PUSH(arena, hint->actions, write_manifest(search, path, library));
}

/* A directory of the caller's own, with the vendors that work and this one. */
static void propose_private(const VendorSearch *search, Finding *finding, const char *name,
                            const char *library) {
    static const char *const variables[API_COUNT] = {"OCL_ICD_VENDORS", "VK_DRIVER_FILES",
                                                     "__EGL_VENDOR_LIBRARY_DIRS"};
    Arena *arena = search->arena;
    const char *directory =
        arena_printf(arena, HOME_PLACEHOLDER "/.local/lib/gpulib/%s-vendors/", title(search));
    Hint *hint =
        finding_add_hint(arena, finding, false,
                         "Keep your own list of %s vendors, and use that in this shell.", title(search));

    VEC_PUSH(arena, hint->actions, (Action){ACTION_MAKE_DIRECTORY, .path = directory});
    FOR_EACH (vendor, search->vendors)
        if (vendor.state == VENDOR_WORKS && vendor.registration.file)
            VEC_PUSH(arena, hint->actions,
                     write_manifest(search,
                                    path_join(arena, directory, path_basename(vendor.registration.file)),
                                    vendor.registration.manifest.library));
    if (library)
        VEC_PUSH(arena, hint->actions, write_manifest(search, path_join(arena, directory, name), library));
    VEC_PUSH(arena, hint->actions,
             (Action){ACTION_SET_VARIABLE, variables[search->loader.api], .value = directory});
}

static void propose_replacement(const VendorSearch *search, Finding *finding, const Vendor *vendor) {
    const char *file = vendor->registration.file;
    const char *meant = vendor->registration.manifest.meant;
    const char *installed = installed_library(search, vendor->known);
    bool redundant = has_working_twin(search, vendor);
    const char *library = meant ? meant : installed;
    /* Giving up a GPU that is here is no repair. */
    bool for_gpu = vendor->known && vendor->known->hardware > FOR_OTHER_HARDWARE &&
                   has_card_of(search->attempt->inquiry, vendor->known->hardware);
    if (!file || (!library && for_gpu && !redundant))
        return;
    if (redundant) {
        propose_in_place(search, finding, file, file, NULL);
        return;
    }

    if (library)
        propose_in_place(search, finding, file, file, library);
    if (meant && installed && !streq(meant, installed))
        propose_in_place(search, finding, file, file, installed);
    if (!library)
        propose_in_place(search, finding, file, file, NULL);
    propose_private(search, finding, path_basename(file), library);
}

static void advise_installing(const VendorSearch *search, Finding *finding, const char *library) {
    Strings names = {0};
    VEC_PUSH(search->arena, names, library);
    Hints hints = install_hints(search->attempt, names);
    FOR_EACH (hint, hints)
        VEC_PUSH(search->arena, finding->hints, hint);
}

static void report_unreadable(const VendorSearch *search, const Vendor *vendor, Findings *findings) {
    Arena *arena = search->arena;
    const char *file = vendor->registration.file;
    Resolution way = host_resolve(search->attempt->world.host, file);
    if (vendor->registration.error != EACCES) {
        Cause cause = way.culprit ? CAUSE_DANGLING_SYMLINK : CAUSE_ICD_MALFORMED;
        Finding *finding =
            findings_add(arena, findings, head(search, cause, file), "The %s loader cannot read %s (%s).",
                         title(search), file, strerror(vendor->registration.error));
        propose_replacement(search, finding, vendor);
        return;
    }

    const Node *closed = way.node ? way.node : way.obstacle;
    Finding *finding = findings_add(arena, findings, head(search, CAUSE_PERMISSION_DENIED, closed->path),
                                    "You may not read %s, so %s works for root alone.", file, title(search));
    finding_add_evidence(arena, finding, "%s has mode %04o.", closed->path, closed->mode & ALLPERMS);
    Hint *hint =
        finding_add_hint(arena, finding, way.root_only, "Make %s readable for everyone.", closed->path);
    if (way.root_only && matches_any(closed->path, STRINGS("*/OpenCL*", "*/vulkan*", "*/glvnd*")))
        VEC_PUSH(arena, hint->actions,
                 (Action){S_ISDIR(closed->mode) ? ACTION_CHANGE_TREE_MODE : ACTION_CHANGE_MODE,
                          .path = closed->path, .value = S_ISDIR(closed->mode) ? "a+rX" : "a+r"});
    const char *library = installed_library(search, vendor->known);
    if (library)
        propose_private(search, finding, path_basename(file), library);
}

void report_vendor(const VendorSearch *search, const Vendor *vendor) {
    Arena *arena = search->arena;
    const Manifest *manifest = &vendor->registration.manifest;
    const char *file = vendor->registration.file ? vendor->registration.file : "The environment";
    Findings findings = {0};

    if (vendor->state == VENDOR_FAILS) {
        attempt_add_failures(search->attempt, &vendor->load,
                             (Fault){.stage = STAGE_USE, .severity = search->severity, .opened_later = true});
        return;
    }
    if (vendor->state == VENDOR_UNREADABLE) {
        report_unreadable(search, vendor, &findings);
    } else if (manifest->flaw) {
        Cause cause = vendor->state == VENDOR_FOREIGN ? CAUSE_WRONG_ARCHITECTURE : CAUSE_ICD_MALFORMED;
        Finding *finding =
            findings_add(arena, &findings, head(search, cause, file), "%s %s.", file, manifest->flaw);
        if (manifest->unparsable && search->loader.old_vulkan)
            finding_add_evidence(
                arena, finding,
                "This release of the Vulkan loader then fails altogether, with \"out of host memory\".");
        propose_replacement(search, finding, vendor);
        if (finding->hints.n == 0 && vendor->known && vendor->known->library)
            advise_installing(search, finding, vendor->known->library);
    } else {
        Finding *finding = findings_add(arena, &findings, head(search, CAUSE_ICD_STALE, file),
                                        "%s names %s, which is not there.", file, manifest->library);
        propose_replacement(search, finding, vendor);
        if (!installed_library(search, vendor->known))
            advise_installing(search, finding,
                              vendor->known && vendor->known->library ? vendor->known->library
                                                                      : path_basename(manifest->library));
    }
    submit(search, &findings.items[0]);
}

static void advise_gpu_drivers(const VendorSearch *search, Finding *finding) {
    const IcdVendor *vendor = NULL;
    for (size_t i = 0; (vendor = icd_vendor_at(i)); i++)
        if (vendor->api == search->loader.api && vendor->library && vendor->hardware != FOR_ANY_MACHINE &&
            has_card_of(search->attempt->inquiry, vendor->hardware))
            advise_installing(search, finding, vendor->library);
}

void report_unregistered(const VendorSearch *search, const IcdVendor *vendor, const char *library) {
    Findings findings = {0};
    const char *path = path_join(search->arena, search->loader.directory, vendor->manifest);
    Finding *finding = findings_add(search->arena, &findings, head(search, CAUSE_ICD_NOT_REGISTERED, path),
                                    "%s is installed, but no file in %s tells the %s loader of it.", library,
                                    search->loader.directory, title(search));
    propose_in_place(search, finding, path, NULL, library);
    propose_private(search, finding, vendor->manifest, library);
    size_t n_hints = finding->hints.n;
    if (vendor->hardware == FOR_ANY_MACHINE)
        advise_gpu_drivers(search, finding);
    if (finding->hints.n > n_hints)
        finding_add_evidence(search->arena, finding,
                             "That one runs on the CPU. The driver for this machine's GPU is not installed.");
    submit(search, finding);
}

void report_hiding_variables(const VendorSearch *search, Strings variables) {
    Arena *arena = search->arena;
    Findings findings = {0};
    const char *names = strings_summarize(arena, variables, variables.n);
    Finding *finding =
        findings_add(arena, &findings, head(search, CAUSE_ICD_HIDDEN, variables.items[0]),
                     "%s keeps the %s loader from the drivers that are installed.", names, title(search));
    Hint *hint =
        finding_add_hint(arena, finding, false, "Let the loader look in its usual places, in this shell.");

    FOR_EACH (variable, variables) {
        const char *value = environment_get(search->attempt->world.environment, variable);
        finding_add_evidence(arena, finding, "%s is \"%s\", which leads to no driver that works.", variable,
                             value);
        /* Much else depends on this one, so it is only completed. */
        if (streq(variable, "XDG_DATA_DIRS"))
            VEC_PUSH(arena, hint->actions,
                     (Action){ACTION_SET_VARIABLE, variable,
                              .value = arena_printf(arena, "%s:/usr/local/share:/usr/share", value)});
        else
            VEC_PUSH(arena, hint->actions, (Action){ACTION_UNSET_VARIABLE, variable});
    }
    submit(search, finding);
}

void report_no_vendor(const VendorSearch *search, Severity severity) {
    Findings findings = {0};
    Finding *finding = findings_add(
        search->arena, &findings,
        head(search, CAUSE_NOT_INSTALLED, arena_printf(search->arena, "%s driver", title(search))),
        "The %s loader is here, but no driver for this machine's hardware.", title(search));
    finding->severity = severity;
    finding_add_evidence(
        search->arena, finding,
        "The loader only passes calls on to the drivers that the files in %s and the like name.",
        search->loader.directory);

    advise_gpu_drivers(search, finding);
    if (finding->hints.n == 0)
        finding_add_hint(search->arena, finding, true,
                         "Install the %s driver for your GPU; or, without a GPU, %s.", title(search),
                         search->loader.api == API_OPENCL ? "PoCL" : "Mesa's");
    submit(search, finding);
}
