/* A host without the vendor's GPU is taken for one that builds images, and all that it lacks is a note. */
#include "ask/image-needs.h"

#include "answer/finding.h"
#include "ask/baked-driver.h"
#include "ask/image-requirements.h"
#include "attempt/hardware.h"
#include "attempt/image-use.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "health/driver-advice.h"
#include "health/fitness.h"
#include "inquiry/list.h"
#include "inquiry/report.h"

enum {
    TARGETS_SHOWN_MAX = 16,
};

typedef struct Fit {
    const Inquiry *inquiry;
    const Inquiry *runner;
    Arena *arena;
    Answer *answer;
    ImageUse use;
    const Library *baked_driver;
} Fit;

static void add_need(const Fit *fit, HostNeed need) {
    VEC_PUSH(fit->arena, fit->answer->needs, need);
}

static const char *here_words(const Fit *fit, Strings here) {
    return here.n > 0
               ? arena_printf(fit->arena, "; this host has %s", strings_summarize(fit->arena, here, here.n))
               : "";
}

/* A toolkit off the search path counts only if there is nothing else. */
static void add_software(Fit *fit, bool takes_spares) {
    FOR_EACH (software, fit->answer->software)
        if (software.api == API_CUDA && software.release && software.standing != STANDING_IDLE &&
            software.is_spare == takes_spares)
            VEC_PUSH(fit->arena, fit->use.cuda,
                     (CudaUse){software.kind == SOFTWARE_TOOLKIT ? software.path : software.name,
                               leading_number(software.release), software.kind == SOFTWARE_FRAMEWORK});
}

/* Whoever asks about CUDA itself means the image's. */
static void add_installed_runtimes(Fit *fit) {
    ListedLibraries libraries = list_host_libraries(fit->inquiry);
    FOR_EACH (library, libraries)
        if (library.wins && library.asked_for && library.family->role == ROLE_CUDA_RUNTIME)
            VEC_PUSH(fit->arena, fit->use.cuda, (CudaUse){library.path, cuda_majors_of(library.name).oldest});
    Packages packages = inquiry_packages(fit->inquiry);
    FOR_EACH (package, packages) {
        const char *cuda =
            package->facts->libraries ? package_cuda_release(fit->inquiry->host, package) : NULL;
        if (cuda)
            VEC_PUSH(fit->arena, fit->use.cuda, (CudaUse){package->name, leading_number(cuda), true});
    }
}

static bool uses_vendor(const Fit *fit, unsigned vendor) {
    bool uses = streq_ptr(fit->answer->gpu_vendor, gpu_vendor_name(vendor));
    FOR_EACH (code, fit->use.code)
        uses |= code.vendor == vendor;
    FOR_EACH (software, fit->answer->software)
        uses |= api_facts(software.api)->vendor == vendor && software.standing != STANDING_IDLE;
    return uses || (vendor == PCI_VENDOR_NVIDIA &&
                    (fit->use.cuda.n > 0 || fit->use.links_driver ||
                     (fit->baked_driver && fit->answer->is_survey) || has_requirements(fit->inquiry)));
}

static void judge_processor(const Fit *fit, bool has_its_gpu) {
    const char *needed = fit->inquiry->native->name;
    const char *own = fit->runner->native->name;
    bool runs = inquiry_can_run(fit->runner, fit->inquiry->native);
    HostNeed need = {NEED_PROCESSOR, .needed = strings_of_one(fit->arena, needed),
                     .here = strings_of_one(fit->arena, own), .met = runs ? MET_YES : MET_NO};
    need.summary = arena_printf(fit->arena, "%s%s", needed, runs ? "" : here_words(fit, need.here));
    add_need(fit, need);
    if (runs)
        return;
    /* A sysroot is for another processor by its nature. */
    Severity severity = has_its_gpu && fit->inquiry->question.image ? SEVERITY_ERROR : SEVERITY_NOTE;
    Finding finding = finding_new(
        fit->arena, (Finding){CAUSE_WRONG_ARCHITECTURE, severity, needed, fit->inquiry->question.root},
        "The image is for %s, and this host is %s.", needed, own);
    finding_add_hint(fit->arena, &finding, false,
                     "Run it on a host of that kind, or pull or build it for this one, with --platform.");
    report_add(fit->answer, finding);
}

static void judge_gpu(const Fit *fit, unsigned vendor) {
    const Gpus *gpus = inquiry_gpus(fit->runner);
    const char *name = gpu_vendor_name(vendor);
    HostNeed need = {NEED_GPU, name, strings_of_one(fit->arena, name)};
    FOR_EACH (card, gpus->cards)
        if (card.vendor == vendor && !card.passthrough)
            strings_add(fit->arena, &need.here, card_name(fit->runner->host, &card));
    bool is_unseen = inquiry_machine(fit->runner)->wsl || !pci_read_bus(fit->runner->host).complete;
    need.met = has_card_of(fit->runner, vendor) ? MET_YES : is_unseen ? MET_UNKNOWN : MET_NO;
    need.summary = arena_printf(fit->arena, "one of %s's%s", name,
                                need.met == MET_NO ? "; this host has none" : here_words(fit, need.here));
    add_need(fit, need);
    if (need.met != MET_NO)
        return;
    Finding finding = finding_new(fit->arena, (Finding){CAUSE_NO_GPU, SEVERITY_NOTE, name, name},
                                  "This host has no %s GPU. That is no fault of the image.", name);
    finding_add_hint(fit->arena, &finding, false, "Ask again on the host that is to run it.");
    report_add(fit->answer, finding);
}

/* That which asks for most, among what is wanted if anything is. */
static CudaUse most_demanding(CudaUses uses) {
    CudaUse most = {0};
    FOR_EACH (use, uses)
        if (!most.name || (use.is_wanted != most.is_wanted ? use.is_wanted : use.major > most.major))
            most = use;
    return most;
}

static const char *compat_refusal(const Fit *fit) {
    return has_only_geforce_cards(fit->runner->host) ? "a GeForce" : "this host's kernel module";
}

static void report_old_driver(const Fit *fit, CudaUse user, const ImageDriver *driver) {
    Arena *arena = fit->arena;
    const char *module = inquiry_machine(fit->runner)->module_version;
    Severity severity = gravest_mismatch(fit->inquiry);
    FOR_EACH (other, fit->use.cuda)
        if (!user.is_wanted && !cuda_is_past_driver(other.major, driver->version))
            severity = SEVERITY_WARNING;
    Finding finding = finding_new(arena, (Finding){CAUSE_DRIVER_TOO_OLD, severity, NVIDIA_LIBRARY, user.name},
                                  "%s is for CUDA %u, which needs driver %s or later; this host has %s.",
                                  user.name, user.major, cuda_oldest_driver(user.major), module);
    if (driver->compat_version && !driver->suits)
        finding_add_evidence(arena, &finding,
                             "The image's forward-compatibility library %s does not work with %s.",
                             driver->compat_version, compat_refusal(fit));
    finding_add_evidence(arena, &finding, "The driver belongs on the host, and never in the image.");
    advise_driver_for_cuda(fit->runner->host, &finding, user.major);
    if (cuda_newest_major_for(driver->version))
        finding_add_hint(arena, &finding, false, "Build the image for CUDA %u, which this driver can run.",
                         cuda_newest_major_for(driver->version));
    report_add(fit->answer, finding);
}

/* The host's own library would have served. */
static void report_harmful_compat(const Fit *fit, const ImageDriver *driver) {
    Arena *arena = fit->arena;
    const char *path = driver->compat.node->path;
    Severity severity = driver->is_forced ? gravest_mismatch(fit->inquiry) : SEVERITY_WARNING;
    Finding finding = finding_new(
        arena, (Finding){CAUSE_DRIVER_VERSION_MISMATCH, severity, NVIDIA_LIBRARY, path},
        "The forward-compatibility library %s does not work with %s, and %s.", path, compat_refusal(fit),
        driver->is_forced ? "the image's search path puts it before the host's"
                          : "NVIDIA's container toolkit prefers it to the host's older one");
    finding_add_evidence(arena, &finding, "This host's driver is %s. CUDA reports error 803 or 804.",
                         driver->version);
    VEC_PUSH(arena, finding.hints, driver_removal_hint(fit->inquiry, &driver->compat));
    if (!driver->is_forced)
        advise_newer_driver_than(fit->runner->host, &finding, driver->compat_version);
    report_add(fit->answer, finding);
}

static const char *driver_words(const Fit *fit, CudaUse user, const ImageDriver *driver,
                                const HostNeed *need) {
    Arena *arena = fit->arena;
    const char *needed =
        need->needed.n > 0 ? arena_printf(arena, "NVIDIA's %s or later, for CUDA %u in %s",
                                          need->needed.items[0], user.major, user.name)
        : user.name ? arena_printf(arena, "NVIDIA's, for CUDA %u in %s, a release that gpulib does not know",
                                   user.major, user.name)
                    : "NVIDIA's";
    const char *compat =
        !driver->compat_version ? ""
        : driver->is_taken && driver->suits
            ? arena_printf(arena, ", on which the image's forward-compatibility library %s runs",
                           driver->compat_version)
            : arena_printf(arena, "; the image has the forward-compatibility library %s",
                           driver->compat_version);
    return arena_printf(arena, "%s%s%s. The container runtime brings its libraries", needed,
                        here_words(fit, need->here), compat);
}

static void judge_driver(const Fit *fit) {
    CudaUse user = most_demanding(fit->use.cuda);
    ImageDriver driver = image_driver(fit->inquiry);
    const char *oldest = cuda_oldest_driver(user.major);
    const char *module = inquiry_machine(fit->runner)->module_version;
    HostNeed need = {NEED_DRIVER,
                     gpu_vendor_name(PCI_VENDOR_NVIDIA),
                     oldest ? strings_of_one(fit->arena, oldest) : (Strings){0},
                     user.name,
                     module ? strings_of_one(fit->arena, module) : (Strings){0},
                     driver.version && (oldest || !user.name) ? MET_YES : MET_UNKNOWN,
                     .forward_compatibility = driver.compat_version};
    if (cuda_is_past_driver(user.major, driver.version)) {
        need.met = MET_NO;
        report_old_driver(fit, user, &driver);
    } else if (driver.is_taken && !driver.suits) {
        need.met = MET_NO;
        report_harmful_compat(fit, &driver);
    } else if (driver.is_taken && !streq_ptr(driver.version, module)) {
        report_unchecked(fit->answer, "forward compatibility", FORWARD_COMPATIBILITY_LIMIT);
    } else if (!module && has_card_of(fit->runner, PCI_VENDOR_NVIDIA)) {
        report_unchecked(fit->answer, "this host's driver",
                         "no kernel module tells its version; `gpulibctl doctor` examines it");
    }
    need.summary = driver_words(fit, user, &driver, &need);
    add_need(fit, need);
}

static void add_code_needs(const Fit *fit, unsigned vendor) {
    FOR_EACH (code, fit->use.code)
        if (code.vendor == vendor)
            add_need(fit,
                     (HostNeed){NEED_GPU_CODE, gpu_vendor_name(vendor), code.targets, code.path, code.here,
                                code.met,
                                arena_printf(fit->arena, "%s has code for %s%s", path_basename(code.path),
                                             strings_summarize(fit->arena, code.targets, TARGETS_SHOWN_MAX),
                                             here_words(fit, code.here))});
}

void add_image_needs(const Inquiry *inquiry, Answer *answer) {
    if (!inquiry->question.runner || answer->is_blank || answer->obstacle.kind)
        return;
    Fit fit = {inquiry, inquiry->question.runner, inquiry->arena,
               answer,  *image_use(inquiry),      baked_driver(inquiry)};
    *image_use(inquiry) = (ImageUse){0};
    add_software(&fit, false);
    if (answer->api == API_CUDA || streq_ptr(answer->query, NVIDIA_LIBRARY) ||
        (answer->has_read_text && report_names(answer, NVIDIA_LIBRARY)))
        add_installed_runtimes(&fit);
    if (fit.use.cuda.n == 0)
        add_software(&fit, true);

    VEC(unsigned) vendors = {0};
    bool has_its_gpu = false;
    static const unsigned known[] = {PCI_VENDOR_NVIDIA, PCI_VENDOR_AMD};
    FOR_ROWS (vendor, known) {
        if (uses_vendor(&fit, *vendor)) {
            VEC_PUSH(fit.arena, vendors, *vendor);
            has_its_gpu |= has_card_of(fit.runner, *vendor);
        }
    }
    /* A directory may be a Mac's disk, or a sysroot that is asked about one library. */
    if (vendors.n == 0 && !inquiry->question.image && !answer->is_survey)
        return;

    judge_processor(&fit, has_its_gpu);
    FOR_EACH (vendor, vendors) {
        judge_gpu(&fit, vendor);
        if (vendor == PCI_VENDOR_NVIDIA) {
            if (fit.baked_driver)
                report_baked_driver(inquiry, fit.baked_driver, answer);
            judge_driver(&fit);
            judge_requirements(inquiry, answer);
        }
        add_code_needs(&fit, vendor);
    }
    report_rank(answer);
}
