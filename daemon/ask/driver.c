#include "ask/driver.h"

#include "attempt/hardware.h"
#include "base/path.h"
#include "health/container-driver.h"
#include "health/fitness.h"
#include "health/modules.h"
#include "health/optimus.h"
#include "health/runtime-toolkit.h"
#include "health/shared-memory.h"
#include "health/vgpu.h"
#include "inquiry/report.h"
#include "loader/file-strings.h"
#include "loader/search.h"

/* Beside another GPU that works, switching NVIDIA's off is how a laptop saves power. */
static void excuse_hybrid_laptop(Doctor *doctor) {
    bool has_other = false;
    bool is_off = true;
    FOR_EACH (card, inquiry_gpus(doctor->inquiry)->cards) {
        has_other |= card.vendor != PCI_VENDOR_NVIDIA && card.driver && !card.passthrough;
        is_off &= card.vendor != PCI_VENDOR_NVIDIA || !card.driver;
    }
    bool by_tool = has_other && is_off && nvidia_is_switched_off(doctor->inquiry->host);
    for (size_t i = 0; has_other && is_off && i < doctor->answer.findings.n; i++) {
        Finding *finding = &doctor->answer.findings.items[i];
        const Finding *surface = finding_on_the_surface(finding);
        bool is_by_choice =
            surface->cause == CAUSE_MODULE_BLACKLISTED ||
            (by_tool && (surface->cause == CAUSE_MODULE_NOT_LOADED || surface->cause == CAUSE_NO_GPU)) ||
            (finding->cause == CAUSE_WRONG_ALTERNATIVE && streq(surface->subject, MODULE_RULES_DIRECTORY));
        if (is_by_choice && has_role(finding->library, ROLE_NVIDIA_DRIVER))
            finding->severity = SEVERITY_NOTE;
    }
}

static bool has_only_idle_nvidia_cards(const Inquiry *inquiry) {
    FOR_EACH (card, inquiry_gpus(inquiry)->cards)
        if (card.driver || card.passthrough)
            return false;
    return has_card_of(inquiry, PCI_VENDOR_NVIDIA);
}

/* A desktop that only draws has no libcuda, nor has a container that only monitors, and neither misses it. */
static bool expects_cuda(const Doctor *doctor, ListedLibraries libraries, bool has_module) {
    const Inquiry *inquiry = doctor->inquiry;
    bool on_nouveau = false;
    FOR_EACH (card, inquiry_gpus(inquiry)->cards)
        on_nouveau |= streq_ptr(card.driver, "nouveau");
    /* Unasked, the service takes a library that is not there for one that nobody wants. */
    if (inquiry->question.unattended ||
        host_list(inquiry->host, host_directory(inquiry->host, DRIVER_CONTAINER)).n > 0 ||
        operator_brings_driver(inquiry->host) || (on_nouveau && !has_module) || is_vgpu_host(inquiry->host))
        return false;

    FOR_EACH (library, libraries)
        if (streq(library.name, NVIDIA_LIBRARY)
                ? has_module && !streq_ptr(library.problem, cause_code(CAUSE_STUB_LIBRARY))
                : library.on_search_path && (library.family->role == ROLE_CUDA_RUNTIME ||
                                             library.family->role == ROLE_CUDA_LIBRARY))
            return has_card_of(inquiry, PCI_VENDOR_NVIDIA);
    /* A host that is monitored for its GPUs, and does not draw with them, is meant to compute. */
    bool is_node = inquiry->question.for_nobody && !inquiry_machine(inquiry)->container;
    if (is_node && !has_module && has_only_idle_nvidia_cards(inquiry))
        return true;
    bool has_other_use =
        (!is_node && is_found(doctor, "libnvidia-ml.so.1")) || is_found(doctor, "libGLX_nvidia.so.0");
    return has_module && !has_other_use &&
           (!inquiry_machine(inquiry)->container ||
            is_meant_for_nvidia_gpu(inquiry->host, inquiry_machine(inquiry)));
}

/* A container is given NVML only if it asks, and then with nvidia-smi. A libcuda that knows of no other part
 * of the driver is not NVIDIA's, but something in its place. */
static bool misses_nvml(const Doctor *doctor, const Library *driver) {
    const Inquiry *inquiry = doctor->inquiry;
    const Machine *machine = inquiry_machine(inquiry);
    if (!driver || !driver->elf || is_found(doctor, api_facts(API_NVML)->loader) || machine->image ||
        machine->wsl || machine->tegra || !has_card_of(inquiry, PCI_VENDOR_NVIDIA) ||
        (machine->container && !host_exists(inquiry->host, "/usr/bin/nvidia-smi")) ||
        inquiry_architecture(inquiry) != inquiry->native)
        return false;
    return !is_unfit(fitness_of(inquiry->host, machine, driver)) &&
           file_mentions(inquiry->host, driver->node, "libnvidia-ptxjitcompiler.so");
}

/* modprobe's rules for the module are among them. */
static bool has_lost_its_links(const Doctor *doctor) {
    FOR_EACH (finding, doctor->answer.findings)
        if (finding.cause == CAUSE_BROKEN_ALTERNATIVE && streq_ptr(finding.library, NVIDIA_LIBRARY))
            return true;
    return false;
}

const PlatformDriver *platform_driver_of(const Inquiry *inquiry) {
    const Question *question = &inquiry->question;
    if (question->program || question->target)
        return NULL;
    for (const PlatformDriver *place = platform_drivers; place->directory; place++) {
        const char *driver = path_join(inquiry->arena, place->directory, NVIDIA_LIBRARY);
        if ((!place->is_by_variable || (question->for_nobody && inquiry_machine(inquiry)->container)) &&
            !host_is_behind_remote_mount(inquiry->host, driver) && host_entry(inquiry->host, driver))
            return place;
    }
    return NULL;
}

const Inquiry *view_of_platform(const Inquiry *inquiry, const PlatformDriver *place) {
    Question question = inquiry->question;
    question.environment =
        environment_with(inquiry->arena, question.environment, "LD_LIBRARY_PATH", place->directory);
    return inquiry_vary(inquiry, question);
}

static void examine_platform(Doctor *doctor, const PlatformDriver *place) {
    Arena *arena = doctor->inquiry->arena;
    VEC_PUSH(arena, doctor->answer.viewpoint,
             arena_printf(arena, "The driver is in %s. Programs reach it %s.", place->directory, place->how));
    examine_as(doctor, inquiry_about(view_of_platform(doctor->inquiry, place), NVIDIA_LIBRARY), ALL_FAULTS);
}

void examine_container_specs(Doctor *doctor, unsigned vendor) {
    Checkup checkup = checkup_begin(doctor->inquiry);
    if (checkup.machine->container || checkup.machine->image)
        return;
    check_container_specs(&checkup, vendor);
    report_add_all(&doctor->answer, checkup.findings);
    report_all_unchecked(&doctor->answer, checkup.unchecked);
}

/* Many images ask for every capability and use few, so only one that is named counts, and only for a note. */
static void examine_what_container_got(Doctor *doctor) {
    const Inquiry *inquiry = doctor->inquiry;
    Strings capabilities =
        text_words(inquiry->arena, inquiry_machine(inquiry)->driver_capabilities ?: "", ",");
    if (strings_contain(capabilities, "video") && !is_found(doctor, "libnvcuvid.so.1"))
        examine(doctor, "libnvcuvid.so.1", INSTALLATION);

    Checkup checkup = checkup_begin(inquiry);
    if (checkup.for_a_user && is_found(doctor, "libnccl.so.2"))
        check_shared_memory(&checkup);
    report_add_all(&doctor->answer, checkup.findings);
}

void examine_nvidia(Doctor *doctor, ListedLibraries libraries) {
    const Inquiry *inquiry = doctor->inquiry;
    const Machine *machine = inquiry_machine(inquiry);
    Checkup checkup = checkup_begin(inquiry);
    bool has_card = has_card_of(inquiry, PCI_VENDOR_NVIDIA);
    bool has_module =
        machine->module_version || (has_card && kernels_with_nvidia_module(inquiry->host).n > 0);

    const Library *driver = search_winner(doctor->plain, NVIDIA_LIBRARY);
    if (driver && !is_forward_compatibility_library(driver))
        checkup.library_version = driver_version_in_name(inquiry->arena, driver->node->name);
    /* First, since a finding about the driver takes in the later ones of its cause, and this one blocks the
     * host. */
    if (misses_nvml(doctor, driver))
        examine(doctor, api_facts(API_NVML)->loader, ALL_FAULTS);
    const PlatformDriver *platform = driver ? NULL : platform_driver_of(inquiry);
    if (platform)
        examine_platform(doctor, platform);
    else if (driver || expects_cuda(doctor, libraries, has_module))
        examine(doctor, NVIDIA_LIBRARY, ALL_FAULTS);
    if (has_card)
        examine(doctor, "libcuda.so", STUB_ONLY);
    if (machine->container && !machine->image && driver)
        examine_what_container_got(doctor);
    if (machine->container || machine->image)
        return;
    if (machine->wsl || machine->tegra) {
        examine_container_specs(doctor, PCI_VENDOR_NVIDIA);
        return;
    }
    if (!machine->module_version && !host_directory(inquiry->host, "/sys/bus")) {
        report_unchecked(&doctor->answer, "the kernel driver", "/sys is not mounted");
        doctor->answer.is_incomplete = true;
    }
    if (!has_module || has_lost_its_links(doctor))
        return;

    if (check_nvidia_module(&checkup)) {
        check_unbound_nvidia_cards(&checkup, inquiry_gpus(inquiry)->cards, true);
        check_next_kernel(&checkup);
    }
    if (has_grid_driver(inquiry->host))
        unchecked_add_entry(
            inquiry->arena, &checkup.unchecked,
            (Unchecked){"the vGPU licence", "only `nvidia-smi -q` can tell", .is_minor = true});
    report_add_all(&doctor->answer, checkup.findings);
    report_all_unchecked(&doctor->answer, checkup.unchecked);
    examine_container_specs(doctor, PCI_VENDOR_NVIDIA);
    excuse_hybrid_laptop(doctor);
}
