#include "attempt/hardware.h"

#include "attempt/hip-code.h"
#include "attempt/image-use.h"
#include "attempt/wsl.h"
#include "catalog/families.h"
#include "health/fitness.h"
#include "health/mig.h"
#include "health/optimus.h"
#include "health/shared-memory.h"
#include "host/what-if.h"

typedef struct KnownCheckup {
    const Host *host;
    GpuUse use;
    Checkup checkup;
} KnownCheckup;

Checkup checkup_begin(const Inquiry *inquiry) {
    const HostOptions *options = host_options(inquiry->host);
    Checkup checkup = {inquiry->host, inquiry->arena, inquiry_machine(inquiry),
                       .for_a_user = !inquiry->question.unattended && !inquiry->question.for_nobody};
    if (inquiry->question.target)
        checkup.confinement = inquiry->question.target->confinement;
    else if (checkup.for_a_user && !options->public_only && !options->offline)
        checkup.confinement = own_confinement(inquiry->host);
    return checkup;
}

bool has_card_of(const Inquiry *inquiry, unsigned vendor) {
    const Machine *machine = inquiry_machine(inquiry);
    FOR_EACH (card, inquiry_gpus(inquiry)->cards)
        if (card.vendor == vendor && !card.passthrough)
            return true;
    return vendor == PCI_VENDOR_NVIDIA &&
           (machine->module_version || machine->tegra ||
            (machine->wsl && inquiry_gpus(inquiry)->nvidia == PRESENCE_PRESENT));
}

/* Once for the real host, and once for each what-if layer that has edits. */
static Checkup kernel_side(const Attempt *attempt, GpuUse use, const Library *file) {
    static const char key;
    const Inquiry *inquiry = attempt->inquiry;
    Host *host = what_if_edited_names(attempt->world.host).n > 0 ? attempt->world.host : inquiry->host;
    VEC(KnownCheckup) *known = host_memo(host, &key, sizeof(*known));
    Checkup checkup = checkup_begin(inquiry);
    FOR_EACH (earlier, *known)
        if (earlier.host == host && earlier.use.vendor == use.vendor &&
            earlier.use.computes == use.computes && earlier.checkup.for_a_user == checkup.for_a_user)
            return earlier.checkup;

    checkup.host = host;
    if (!checkup.machine->module_version && !is_forward_compatibility_library(file))
        checkup.library_version = driver_version_in_name(inquiry->arena, file->node->name);
    if (checkup.machine->wsl)
        check_wsl_device(&checkup, library_name(file));
    else if (checkup.machine->tegra && use.vendor->id == PCI_VENDOR_NVIDIA)
        check_tegra_devices(&checkup, NVIDIA_LIBRARY);
    else if (use.vendor->id != PCI_VENDOR_NVIDIA)
        check_compute_devices(&checkup, inquiry_gpus(inquiry)->cards, use.vendor->id, library_name(file));
    else if (check_nvidia_module(&checkup) || checkup.awaits_first_use)
        check_nvidia_devices(&checkup, use.computes);
    else
        explain_switched_off_gpu(&checkup);
    VEC_PUSH(inquiry->arena, *known, (KnownCheckup){host, use, checkup});
    return checkup;
}

static RocmClient rocm_client(const Object *object) {
    const char *name = library_name(&object->library);
    if (starts_with(name, "libamdocl64."))
        return ROCM_OPENCL;
    if (!starts_with(name, "libamdhip64."))
        return ROCM_HSA;
    /* CLR's commit b5799c4db, of October 2022, came after these. */
    return matches_any(object->library.node->name, STRINGS("*.so.[1-4].*", "*.so.5.[0-3].*")) ? ROCM_EARLY_HIP
                                                                                              : ROCM_HIP;
}

/* The HSA runtime beneath HIP or OpenCL has been judged with them, for the GPUs that they select. */
static bool is_beneath_client(const Attempt *attempt, const Object *object) {
    const Object *user = object->found_by ? object->found_by->requester : NULL;
    bool has_client = user && user->library.elf && rocm_client(user) != ROCM_HSA;
    FOR_EACH (other, attempt->load.closure)
        has_client |= other->library.elf && rocm_client(other) != ROCM_HSA;
    return has_client && rocm_client(object) == ROCM_HSA;
}

/* What depends on the process too: its variables, and its code. */
static void check_selection(Attempt *attempt, const Object *object, unsigned vendor, Checkup *checkup) {
    if (vendor == PCI_VENDOR_NVIDIA)
        check_visible_nvidia_gpus(checkup, attempt->world.environment);
    if (vendor == PCI_VENDOR_NVIDIA && checkup->findings.n == 0)
        check_mig_instances(checkup);
    if (vendor != PCI_VENDOR_AMD || is_beneath_client(attempt, object))
        return;
    if (!checkup->machine->wsl && !kfd_topology(checkup->host)->complete)
        unchecked_add(checkup->arena, &checkup->unchecked, "the AMD GPUs' targets and partitions",
                      "the topology in " KFD_TOPOLOGY " could not be read");
    /* Whoever names the API means HIP, which nearly all its programs use. */
    RocmClient client = rocm_client(object);
    if (client == ROCM_HSA && attempt->inquiry->question.api == API_ROCM)
        client = ROCM_HIP;
    RocmGpus gpus = check_rocm_variables(checkup, inquiry_gpus(attempt->inquiry)->cards,
                                         attempt->world.environment, client);
    if (checkup->findings.n == 0 && client != ROCM_OPENCL)
        check_hip_code(attempt, object, gpus, checkup);
}

/* A distribution's ROCm runtime comes along with OpenCV, MPI and even the CUDA toolkit. Its BLAS does not. */
static bool came_unasked(const Attempt *attempt, const Object *object) {
    const Question *question = &attempt->inquiry->question;
    const Object *root = attempt->load.closure.items[0];
    const char *directory = object->library.node->parent->path;
    return question->is_survey && !question->package && question->loaded.n == 0 && root->library.elf &&
           gpu_use_of(library_name(&root->library)).vendor == gpu_vendor(PCI_VENDOR_AMD) &&
           matches_any(directory, STRINGS("/usr/lib*", "/lib*")) &&
           !rocblas_in(attempt->world.host, directory);
}

static Severity severity_of(const Attempt *attempt, const Object *object, const Finding *finding,
                            bool is_asked_about) {
    const Inquiry *inquiry = attempt->inquiry;
    unsigned vendor = gpu_use_of(library_name(&object->library)).vendor->id;
    /* An APU or a passed-through card may not show as we expect, so only NVIDIA's absence is taken as sure.
     */
    if (finding->cause == CAUSE_NO_GPU && (!is_asked_about || vendor != PCI_VENDOR_NVIDIA))
        return SEVERITY_NOTE;
    /* Without a card of another make, a closed or missing node hurts graphics too. */
    bool hurts_only_rocm = has_card_of(inquiry, PCI_VENDOR_NVIDIA) || inquiry_machine(inquiry)->wsl ||
                           finding->cause == CAUSE_UNSUPPORTED_GPU || finding->cause == CAUSE_RUNTIME_TOO_OLD;
    return vendor == PCI_VENDOR_AMD && came_unasked(attempt, object) && hurts_only_rocm ? SEVERITY_NOTE
                                                                                        : finding->severity;
}

/* A library that lacks code is not needed by the runtime, but the other way round. */
static const Object *victim_of(const Attempt *attempt, const Object *runtime, const Finding *finding) {
    FOR_EACH (object, attempt->load.closure)
        if (streq_ptr(object->library.path, finding->subject))
            return object;
    return runtime;
}

static void add_checkup(Attempt *attempt, const Object *object, const Checkup *checkup, bool is_asked_about) {
    FOR_EACH (entry, checkup->unchecked)
        attempt_add_unchecked(attempt, entry.what, entry.reason);
    FOR_EACH (finding, checkup->findings) {
        finding.severity = severity_of(attempt, object, &finding, is_asked_about);
        attempt_add_finding(attempt, victim_of(attempt, object, &finding), &finding);
    }
}

/* Of this host's side, only the kind of its GPUs is held against an image. */
static void check_rocm_of_image(Attempt *attempt, const Object *object, bool is_asked_about) {
    const Inquiry *runner = inquiry_of_gpus(attempt->inquiry);
    Checkup checkup = {runner->host, runner->arena, inquiry_machine(runner)};
    if (is_beneath_client(attempt, object) || rocm_client(object) == ROCM_OPENCL)
        return;
    /* The caller's choice among this host's GPUs says nothing of a directory. */
    Environment environment =
        attempt->inquiry->question.image ? attempt->world.environment : (Environment){0};
    RocmGpus gpus =
        has_card_of(runner, PCI_VENDOR_AMD)
            ? check_rocm_variables(&checkup, inquiry_gpus(runner)->cards, environment, rocm_client(object))
            : (RocmGpus){0};
    if (checkup.findings.n == 0)
        check_hip_code(attempt, object, gpus, &checkup);
    for (size_t i = 0; i < checkup.findings.n; i++)
        checkup.findings.items[i].severity =
            MAX(checkup.findings.items[i].severity, gravest_mismatch(attempt->inquiry));
    add_checkup(attempt, object, &checkup, is_asked_about);
}

static void check_nccl(Attempt *attempt, const Object *object) {
    Checkup checkup = checkup_begin(attempt->inquiry);
    if (checkup.for_a_user)
        check_shared_memory(&checkup);
    FOR_EACH (finding, checkup.findings)
        attempt_add_finding(attempt, object, &finding);
}

void check_hardware(Attempt *attempt, const Object *object, bool is_asked_about) {
    const Inquiry *inquiry = attempt->inquiry;
    GpuUse use = gpu_use_of(library_name(&object->library));
    if (starts_with(library_name(&object->library), "libnccl.so"))
        check_nccl(attempt, object);
    if (!use.vendor)
        return;
    if (inquiry_machine(inquiry)->image) {
        attempt->gpu_vendor = use.vendor->name;
        if (use.computes && use.vendor->id == PCI_VENDOR_AMD)
            check_rocm_of_image(attempt, object, is_asked_about);
        return;
    }

    Checkup kernel = kernel_side(attempt, use, &object->library);
    add_checkup(attempt, object, &kernel, is_asked_about);
    if (kernel.findings.n == 0 || kernel.findings.items[0].cause != CAUSE_NO_GPU ||
        use.vendor->id == PCI_VENDOR_NVIDIA)
        attempt->gpu_vendor = use.vendor->name;
    if (kernel.findings.n > 0)
        return;

    Checkup own = checkup_begin(inquiry);
    own.host = attempt->world.host;
    size_t n_faults = attempt->faults.n;
    if (own.machine->wsl)
        check_wsl_bridge(attempt, object, &own);
    for (size_t i = n_faults; i < attempt->faults.n && came_unasked(attempt, object); i++)
        attempt->faults.items[i].severity = SEVERITY_NOTE;
    if (use.computes && own.findings.n == 0)
        check_selection(attempt, object, use.vendor->id, &own);
    add_checkup(attempt, object, &own, is_asked_about);
}
