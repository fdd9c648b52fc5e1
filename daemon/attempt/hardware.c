#include "attempt/hardware.h"

#include "catalog/families.h"
#include "health/fitness.h"
#include "host/what-if.h"

typedef struct KnownCheckup {
    const Host *host;
    GpuUse use;
    Checkup checkup;
} KnownCheckup;

Checkup checkup_begin(const Inquiry *inquiry) {
    return (Checkup){inquiry->host, inquiry->arena, inquiry_machine(inquiry),
                     .for_a_user = !inquiry->question.unattended && !inquiry->question.for_nobody};
}

static size_t count_cards(const Inquiry *inquiry, unsigned vendor) {
    size_t count = 0;
    FOR_EACH (card, inquiry_gpus(inquiry)->cards)
        count += card.vendor == vendor && !card.passthrough;
    return count;
}

bool has_card_of(const Inquiry *inquiry, unsigned vendor) {
    return count_cards(inquiry, vendor) > 0 ||
           (vendor == PCI_VENDOR_NVIDIA &&
            (inquiry_machine(inquiry)->module_version || inquiry_machine(inquiry)->tegra));
}

/* Once for the real host, and once for each what-if layer that has edits. */
static Checkup kernel_side(const Attempt *attempt, GpuUse use, const Library *file) {
    static const char key;
    const Inquiry *inquiry = attempt->inquiry;
    Host *host = what_if_edited_names(attempt->world.host).n > 0 ? attempt->world.host : inquiry->host;
    VEC(KnownCheckup) *known = host_memo(host, &key, sizeof(*known));
    FOR_EACH (earlier, *known)
        if (earlier.host == host && earlier.use.vendor == use.vendor && earlier.use.computes == use.computes)
            return earlier.checkup;

    Checkup checkup = checkup_begin(inquiry);
    checkup.host = host;
    if (!checkup.machine->module_version && !is_forward_compatibility_library(file))
        checkup.library_version = driver_version_in_name(inquiry->arena, file->node->name);
    if (use.vendor->id != PCI_VENDOR_NVIDIA)
        check_compute_devices(&checkup, inquiry_gpus(inquiry)->cards, use.vendor->id, library_name(file));
    else if (check_nvidia_module(&checkup))
        check_nvidia_devices(&checkup, use.computes);
    VEC_PUSH(inquiry->arena, *known, (KnownCheckup){host, use, checkup});
    return checkup;
}

static Findings hidden_devices(Attempt *attempt, unsigned vendor) {
    const Inquiry *inquiry = attempt->inquiry;
    Checkup checkup = checkup_begin(inquiry);
    if (vendor != PCI_VENDOR_NVIDIA)
        check_visible_devices(&checkup, attempt->world.environment, vendor, count_cards(inquiry, vendor));
    else if (environment_get(attempt->world.environment, "CUDA_VISIBLE_DEVICES"))
        check_visible_devices(&checkup, attempt->world.environment, vendor,
                              count_usable_nvidia_gpus(&checkup));
    return checkup.findings;
}

void check_hardware(Attempt *attempt, const Object *object, bool is_asked_about) {
    const Inquiry *inquiry = attempt->inquiry;
    GpuUse use = gpu_use_of(library_name(&object->library));
    if (!use.vendor)
        return;
    if (inquiry_machine(inquiry)->image) {
        attempt->gpu_vendor = use.vendor->name;
        return;
    }
    if (inquiry_machine(inquiry)->wsl || inquiry_machine(inquiry)->tegra) {
        attempt_add_unchecked(attempt, "the kernel driver",
                              inquiry_machine(inquiry)->wsl ? "under WSL it is Windows's"
                                                            : "a Jetson's is part of its kernel");
        return;
    }

    Checkup checkup = kernel_side(attempt, use, &object->library);
    FOR_EACH (entry, checkup.unchecked)
        attempt_add_unchecked(attempt, entry.what, entry.reason);
    Findings findings =
        checkup.findings.n == 0 && use.computes ? hidden_devices(attempt, use.vendor->id) : checkup.findings;
    FOR_EACH (finding, findings) {
        /* An APU or a passed-through card may not show as we expect, so only NVIDIA's absence is taken as
         * sure. */
        if (finding.cause == CAUSE_NO_GPU && (!is_asked_about || use.vendor->id != PCI_VENDOR_NVIDIA))
            finding.severity = SEVERITY_NOTE;
        attempt_add_fault(attempt, (Fault){FAULT_KERNEL, finding.cause, STAGE_USE, finding.severity,
                                           finding.subject, finding.library, .victim = object,
                                           .finding = arena_copy(inquiry->arena, &finding, sizeof(finding))});
    }
    if (findings.n == 0 || findings.items[0].cause != CAUSE_NO_GPU || use.vendor->id == PCI_VENDOR_NVIDIA)
        attempt->gpu_vendor = use.vendor->name;
}
