#include "ask/doctor.h"

#include "ask/doctor-parts.h"
#include "ask/findings.h"
#include "ask/target.h"
#include "attempt/hardware.h"
#include "base/escape.h"
#include "base/path.h"
#include "base/string-set.h"
#include "catalog/families.h"
#include "catalog/icd-vendors.h"
#include "health/modules.h"
#include "health/probe-results.h"
#include "inquiry/list.h"
#include "inquiry/python-view.h"
#include "loader/program.h"
#include "loader/search.h"
#include "repair/advice.h"

void doctor_add_finding(Doctor *doctor, Finding finding) {
    Findings *findings = &doctor->answer.findings;
    for (size_t i = 0; i < findings->n; i++) {
        Finding *known = &findings->items[i];
        bool both_drivers = has_role(known->library, ROLE_NVIDIA_DRIVER) &&
                            has_role(finding.library, ROLE_NVIDIA_DRIVER) && !strchr(finding.subject, ':');
        if (known->cause == finding.cause && (streq(known->subject, finding.subject) || both_drivers)) {
            known->severity = MIN(known->severity, finding.severity);
            return;
        }
    }
    VEC_PUSH(doctor->inquiry->arena, *findings, finding);
}

static void add_checkup(Doctor *doctor, const Checkup *checkup) {
    FOR_EACH (finding, checkup->findings)
        doctor_add_finding(doctor, finding);
    FOR_EACH (entry, checkup->unchecked)
        unchecked_add(checkup->arena, &doctor->answer.unchecked, entry.what, entry.reason);
}

typedef enum Interest {
    ALL_FAULTS,   /* programs ask for this very name */
    INSTALLATION, /* it may be an optional library that nothing uses */
    STUB_ONLY,
} Interest;

bool doctor_knows(const Doctor *doctor, const Fault *fault) {
    FOR_EACH (finding, doctor->answer.findings)
        if (fault->finding
                ? finding.cause == fault->finding->cause && streq(finding.subject, fault->finding->subject)
                : streq_ptr(finding.library, fault->name))
            return true;
    return false;
}

/* What is wrong behind the driver library or an API loader is reported when that one is asked about. */
static bool is_of_interest(const Fault *fault, Interest interest) {
    if (interest == STUB_ONLY)
        return fault->kind == FAULT_STUB;
    return interest == ALL_FAULTS || (fault->kind != FAULT_REPORTED && fault->severity != SEVERITY_NOTE);
}

static bool is_excused(Doctor *doctor, const Finding *finding) {
    bool has_no_use =
        has_role(finding->library, ROLE_NVIDIA_DRIVER) &&
        (inquiry_machine(doctor->inquiry)->image ? cause_has(finding->cause, TRAIT_NEEDS_INSTALL)
                                                 : !has_card_of(doctor->inquiry, PCI_VENDOR_NVIDIA));
    bool no_vendor = finding->cause == CAUSE_NOT_INSTALLED && api_of_loader(finding->library) != API_COUNT;
    /* Images carry manifests for more than a container is given, and a host's spare GPU is seldom passed in.
     */
    bool not_passed_in =
        inquiry_machine(doctor->inquiry)->container &&
        (finding->cause == CAUSE_ICD_STALE ||
         (finding->cause == CAUSE_CONTAINER_WITHOUT_DRIVER && finding->severity != SEVERITY_ERROR));
    bool other_driver_by_choice =
        finding->cause == CAUSE_CONFLICTING_DRIVER && !has_role(finding->library, ROLE_NVIDIA_DRIVER);
    return has_no_use || no_vendor || not_passed_in || other_driver_by_choice ||
           finding->cause == CAUSE_NO_GPU;
}

/* A server's processor may have a GPU that is left without a driver on purpose. */
static bool is_about_a_spare_gpu(Doctor *doctor, const Finding *finding) {
    const Family *family = finding->library ? family_of(finding->library) : NULL;
    if (!cause_group(finding->cause) || !family || !matches_any(family->vendor, STRINGS("AMD", "Intel")))
        return false;
    bool has_own = false;
    bool has_other = false;
    FOR_EACH (card, inquiry_gpus(doctor->inquiry)->cards) {
        has_own |= card.driver && streq(gpu_vendor_name(card.vendor), family->vendor);
        has_other |= streq_ptr(card.driver, "nvidia");
    }
    return has_other && !has_own;
}

static void weigh(Doctor *doctor, Finding *finding, Interest interest) {
    bool lacks_driver = has_role(finding->library, ROLE_NVIDIA_DRIVER) && finding->needed_by.n > 0 &&
                        !has_role(finding->needed_by.items[0], ROLE_NVIDIA_DRIVER);
    if (is_excused(doctor, finding)) {
        finding->severity = SEVERITY_NOTE;
    } else if (interest == STUB_ONLY || finding->cause == CAUSE_DRIVER_TOO_OLD ||
               is_about_a_spare_gpu(doctor, finding)) {
        finding->severity = MAX(finding->severity, SEVERITY_WARNING);
    } else if (interest != ALL_FAULTS && !cause_has(finding->cause, TRAIT_BROKEN_INSTALLATION) &&
               !lacks_driver) {
        finding->may_be_unused = finding->severity == SEVERITY_ERROR;
        finding->severity = SEVERITY_NOTE;
    }
}

static void examine(Doctor *doctor, const char *name, Interest interest) {
    Inquiry *inquiry = doctor->inquiry;
    inquiry->question.name = name;
    Attempt *attempt =
        attempt_run(inquiry, (World){inquiry->host, inquiry->question.environment}, ELF_SYMBOLS);
    Faults all = attempt->faults;
    Answer answer = {0};

    Faults fresh = {0};
    FOR_EACH (fault, all)
        if (is_of_interest(&fault, interest) && !doctor_knows(doctor, &fault))
            VEC_PUSH(inquiry->arena, fresh, fault);
    add_findings(attempt, fresh, &answer);
    FOR_EACH (finding, answer.findings) {
        weigh(doctor, &finding, interest);
        doctor_add_finding(doctor, finding);
    }
    doctor->answer.is_incomplete |= interest == ALL_FAULTS && attempt->undecided;
    FOR_EACH (entry, attempt->unchecked)
        if (interest == ALL_FAULTS)
            unchecked_add(inquiry->arena, &doctor->answer.unchecked, entry.what, entry.reason);
}

static bool is_found(const Doctor *doctor, const char *name) {
    return search_winner(doctor->plain, name);
}

/* Beside another GPU that works, switching NVIDIA's off is how a laptop saves power. */
static void excuse_hybrid_laptop(Doctor *doctor) {
    bool has_other = false;
    bool is_off = true;
    FOR_EACH (card, inquiry_gpus(doctor->inquiry)->cards) {
        has_other |= card.vendor != PCI_VENDOR_NVIDIA && card.driver && !card.passthrough;
        is_off &= card.vendor != PCI_VENDOR_NVIDIA || !card.driver;
    }
    for (size_t i = 0; has_other && is_off && i < doctor->answer.findings.n; i++) {
        Finding *finding = &doctor->answer.findings.items[i];
        if (finding->cause == CAUSE_MODULE_BLACKLISTED && has_role(finding->library, ROLE_NVIDIA_DRIVER))
            finding->severity = SEVERITY_NOTE;
    }
}

static bool has_only_idle_nvidia_cards(Inquiry *inquiry) {
    FOR_EACH (card, inquiry_gpus(inquiry)->cards)
        if (card.driver || card.passthrough)
            return false;
    return has_card_of(inquiry, PCI_VENDOR_NVIDIA);
}

/* A desktop that only draws has no libcuda, nor has a container that only monitors, and neither misses it. */
static bool expects_cuda(const Doctor *doctor, ListedLibraries libraries, bool has_module) {
    Inquiry *inquiry = doctor->inquiry;
    bool on_nouveau = false;
    FOR_EACH (card, inquiry_gpus(inquiry)->cards)
        on_nouveau |= streq_ptr(card.driver, "nouveau");
    /* Unasked, the service takes a library that is not there for one that nobody wants. */
    if (inquiry->question.unattended ||
        host_list(inquiry->host, host_directory(inquiry->host, DRIVER_CONTAINER)).n > 0 ||
        (on_nouveau && !has_module))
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
           (!inquiry_machine(inquiry)->container || host_exists(inquiry->host, "/dev/nvidiactl"));
}

static void examine_nvidia(Doctor *doctor, ListedLibraries libraries) {
    Inquiry *inquiry = doctor->inquiry;
    const Machine *machine = inquiry_machine(inquiry);
    Checkup checkup = checkup_begin(inquiry);
    bool has_card = has_card_of(inquiry, PCI_VENDOR_NVIDIA);
    bool has_module =
        machine->module_version || (has_card && kernels_with_nvidia_module(inquiry->host).n > 0);

    const Library *driver = search_winner(doctor->plain, NVIDIA_LIBRARY);
    if (driver && !is_forward_compatibility_library(driver))
        checkup.library_version = driver_version_in_name(inquiry->arena, driver->node->name);
    if (driver || expects_cuda(doctor, libraries, has_module))
        examine(doctor, NVIDIA_LIBRARY, ALL_FAULTS);
    if (has_card)
        examine(doctor, "libcuda.so", STUB_ONLY);
    if (machine->container || machine->image || machine->wsl || machine->tegra)
        return;
    if (!machine->module_version && !host_directory(inquiry->host, "/sys/bus")) {
        unchecked_add(inquiry->arena, &doctor->answer.unchecked, "the kernel driver", "/sys is not mounted");
        doctor->answer.is_incomplete = true;
    }
    if (!has_module)
        return;

    if (check_nvidia_module(&checkup)) {
        check_unbound_nvidia_cards(&checkup, inquiry_gpus(inquiry)->cards, true);
        check_next_kernel(&checkup);
    }
    check_container_specs(&checkup);
    add_checkup(doctor, &checkup);
    excuse_hybrid_laptop(doctor);
}

static Interest interest_in(const char *name) {
    return api_of_loader(name) != API_COUNT ||
                   matches_any(name,
                               STRINGS("libhsa-runtime64.so.*", "libamdhip64.so.*", "libze_intel_gpu.so.1"))
               ? ALL_FAULTS
               : INSTALLATION;
}

static void examine_libraries(Doctor *doctor, ListedLibraries libraries) {
    Inquiry *inquiry = doctor->inquiry;
    Strings names = {0};
    for (Api api = 0; api < API_COUNT; api++)
        if (is_found(doctor, api_facts(api)->loader))
            VEC_PUSH(inquiry->arena, names, api_facts(api)->loader);
    FOR_EACH (library, libraries)
        if (library.on_search_path && library.asked_for)
            VEC_PUSH(inquiry->arena, names, library.name);

    StringSet examined = {0};
    FOR_EACH (name, names)
        if (string_set_add(inquiry->arena, &examined, name) &&
            (!host_refusal(inquiry->host) || inquiry->question.unattended))
            examine(doctor, name, interest_in(name));
}

static void note_spare_toolkits(Doctor *doctor, ListedLibraries libraries) {
    Arena *arena = doctor->inquiry->arena;
    FOR_EACH (library, libraries) {
        if (library.family->role != ROLE_CUDA_RUNTIME || library.on_search_path || library.problem ||
            is_found(doctor, library.name))
            continue;
        const char *directory = path_dirname(arena, library.path);
        Findings findings = {0};
        Finding *finding = findings_add(
            arena, &findings, (Finding){CAUSE_NOT_ON_SEARCH_PATH, SEVERITY_NOTE, library.name, directory},
            "%s is in %s, off the search path. That is fine for programs that bring their own path.",
            library.name, directory);
        hint_add_inspection(
            arena, finding_add_hint(arena, finding, false, "If a program does miss it, ask for the repair."),
            STRINGS("gpulibctl", "why", library.name));
        doctor_add_finding(doctor, *finding);
    }
}

/* What a program is known to need, and the GPU libraries that a process has shown that it does. */
static void examine_program(Doctor *doctor) {
    Question *question = &doctor->inquiry->question;
    FOR_EACH (path, question->loaded) {
        Library library = library_open(doctor->inquiry->host, path, ELF_HEADERS);
        if (family_of(library_name(&library)))
            examine(doctor, library_name(&library), ALL_FAULTS);
    }

    const char *program = question->program;
    if (!program || question->loaded.n > 0)
        return;
    question->program = NULL;
    examine(doctor, has_slash(program) ? program : program_on_path(doctor->inquiry->host, program, question->environment) ?: program, ALL_FAULTS);
    question->program = program;
}

static bool has_bad_program(Inquiry *inquiry) {
    inquiry->question.name = "libc.so.6";
    if (inquiry->question.program)
        attempt_run(inquiry, (World){inquiry->host, inquiry->question.environment}, ELF_HEADERS);
    return inquiry->obstacle == OBSTACLE_BAD_PROGRAM;
}

Answer doctor(Inquiry *inquiry) {
    if (has_bad_program(inquiry))
        return (Answer){0};
    Launch launch = {.glibc = inquiry_glibc(inquiry), .environment = inquiry->question.environment};
    Doctor doctor = {inquiry, process_start(inquiry->host, &launch)};
    /* The live index follows the other names one by one. */
    ListedLibraries libraries =
        inquiry->question.unattended ? (ListedLibraries){0} : list_host_libraries(inquiry);
    examine_nvidia(&doctor, libraries);
    if (!host_options(inquiry->host)->foreign)
        add_probe_results(inquiry->host, &doctor.answer);

    examine_python(&doctor);

    examine_libraries(&doctor, libraries);
    examine_program(&doctor);
    note_spare_toolkits(&doctor, libraries);
    check_target(inquiry, NULL, &doctor.answer);
    describe_target(inquiry, &doctor.answer);
    describe_python(inquiry, &doctor.answer);
    findings_sort(inquiry->arena, &doctor.answer.findings);
    inquiry->obstacle = OBSTACLE_NONE;
    return doctor.answer;
}
