#include "attempt/hardware.h"

#include "catalog/families.h"

static const struct {
    const char *const *sonames;
    unsigned vendor;
    bool computes; /* as opposed to managing or drawing */
} users[] = {
    {STRINGS("libcuda.so.1", "libnvidia-opencl.so.1"), PCI_VENDOR_NVIDIA, true},
    {STRINGS("libnvidia-ml.so.1", "libGLX_nvidia.so.0", "libEGL_nvidia.so.0"), PCI_VENDOR_NVIDIA, false},
    {STRINGS("libhsa-runtime64.so.*", "libamdhip64.so.*", "libamdocl64.so*"), PCI_VENDOR_AMD, true},
    {STRINGS("libigdrcl*.so", "libze_intel_gpu*.so.1"), PCI_VENDOR_INTEL, true},
};

Checkup checkup_begin(Inquiry *inquiry) {
    return (Checkup){inquiry->host, inquiry->arena, inquiry_machine(inquiry),
                     .for_a_user = !inquiry->question.unattended && !inquiry->question.for_nobody};
}

static size_t count_cards(Inquiry *inquiry, unsigned vendor) {
    size_t count = 0;
    FOR_EACH (card, inquiry_gpus(inquiry)->cards)
        count += card.vendor == vendor && !card.passthrough;
    return count;
}

bool has_card_of(Inquiry *inquiry, unsigned vendor) {
    return count_cards(inquiry, vendor) > 0 ||
           (vendor == PCI_VENDOR_NVIDIA &&
            (inquiry_machine(inquiry)->module_version || inquiry_machine(inquiry)->tegra));
}

/* No simulated repair changes the kernel, so this is done once for all attempts. */
static const Checkup *kernel_side(Inquiry *inquiry, size_t row, const Library *file) {
    while (inquiry->checkups.n <= row)
        VEC_PUSH(inquiry->arena, inquiry->checkups, NULL);
    if (inquiry->checkups.items[row])
        return inquiry->checkups.items[row];

    Checkup checkup = checkup_begin(inquiry);
    if (!checkup.machine->module_version && !is_forward_compatibility_library(file))
        checkup.library_version = driver_version_in_name(inquiry->arena, file->node->name);
    if (users[row].vendor != PCI_VENDOR_NVIDIA)
        check_compute_devices(&checkup, inquiry_gpus(inquiry)->cards, users[row].vendor, library_name(file));
    else if (check_nvidia_module(&checkup))
        check_nvidia_devices(&checkup, users[row].computes);
    return inquiry->checkups.items[row] = arena_copy(inquiry->arena, &checkup, sizeof(checkup));
}

static Findings hidden_devices(Attempt *attempt, unsigned vendor) {
    Inquiry *inquiry = attempt->inquiry;
    Checkup checkup = checkup_begin(inquiry);
    if (vendor != PCI_VENDOR_NVIDIA)
        check_visible_devices(&checkup, attempt->world.environment, vendor, count_cards(inquiry, vendor));
    else if (environment_get(attempt->world.environment, "CUDA_VISIBLE_DEVICES"))
        check_visible_devices(&checkup, attempt->world.environment, vendor,
                              count_usable_nvidia_gpus(&checkup));
    return checkup.findings;
}

void check_hardware(Attempt *attempt, const Object *object, bool is_asked_about) {
    Inquiry *inquiry = attempt->inquiry;
    const char *soname = library_name(&object->library);
    size_t row = 0;
    while (row < ARRAY_SIZE(users) && !matches_any(soname, users[row].sonames))
        row++;
    if (row == ARRAY_SIZE(users))
        return;
    if (inquiry_machine(inquiry)->image) {
        attempt->gpu_vendor = gpu_vendor_name(users[row].vendor);
        return;
    }
    if (inquiry_machine(inquiry)->wsl || inquiry_machine(inquiry)->tegra) {
        attempt_add_unchecked(attempt, "the kernel driver",
                              inquiry_machine(inquiry)->wsl ? "under WSL it is Windows's"
                                                            : "a Jetson's is part of its kernel");
        return;
    }

    const Checkup *checkup = kernel_side(inquiry, row, &object->library);
    FOR_EACH (entry, checkup->unchecked)
        attempt_add_unchecked(attempt, entry.what, entry.reason);
    Findings findings = checkup->findings.n == 0 && users[row].computes
                            ? hidden_devices(attempt, users[row].vendor)
                            : checkup->findings;
    FOR_EACH (finding, findings) {
        /* An APU or a passed-through card may not show as we expect, so only NVIDIA's absence is taken as
         * sure. */
        if (finding.cause == CAUSE_NO_GPU && (!is_asked_about || users[row].vendor != PCI_VENDOR_NVIDIA))
            finding.severity = SEVERITY_NOTE;
        attempt_add_finding(attempt, finding, object);
    }
    if (findings.n == 0 || findings.items[0].cause != CAUSE_NO_GPU || users[row].vendor == PCI_VENDOR_NVIDIA)
        attempt->gpu_vendor = gpu_vendor_name(users[row].vendor);
}
