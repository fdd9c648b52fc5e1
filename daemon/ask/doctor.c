#include "ask/doctor.h"

#include "ask/findings.h"
#include "ask/imports.h"
#include "ask/target.h"
#include "attempt/attempt.h"
#include "attempt/hardware.h"
#include "base/path.h"
#include "catalog/icd-vendors.h"
#include "health/modules.h"
#include "health/probe-results.h"
#include "inquiry/list.h"
#include "inquiry/report.h"
#include "loader/program.h"
#include "loader/search.h"
#include "python/findings.h"

typedef struct Doctor {
    const Inquiry *inquiry;
    const Process *plain;
    Answer answer;
} Doctor;

typedef enum Interest {
    ALL_FAULTS,   /* programs ask for this very name */
    INSTALLATION, /* it may be an optional library that nothing uses */
    STUB_ONLY,
} Interest;

/* What is wrong behind the driver library or an API loader is reported when that one is asked about. */
static bool is_of_interest(const Fault *fault, Interest interest) {
    if (interest == STUB_ONLY)
        return fault_is(fault, CAUSE_STUB_LIBRARY);
    return interest == ALL_FAULTS || (!fault_is_settled(fault) && fault->severity != SEVERITY_NOTE);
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
    const GpuVendor *vendor = family ? gpu_vendor_named(family->vendor) : NULL;
    if (!cause_group(finding->cause) || !vendor || vendor->id == PCI_VENDOR_NVIDIA)
        return false;
    bool has_own = false;
    bool has_other = false;
    FOR_EACH (card, inquiry_gpus(doctor->inquiry)->cards) {
        has_own |= card.driver && card.vendor == vendor->id;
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

static void examine_as(Doctor *doctor, const Inquiry *inquiry, Interest interest) {
    const Attempt *attempt = attempt_run(inquiry, ELF_SYMBOLS);
    Faults fresh = {0};
    FOR_EACH (fault, attempt->faults)
        if (is_of_interest(&fault, interest) && !is_reported(&doctor->answer, &fault))
            VEC_PUSH(inquiry->arena, fresh, fault);

    Answer aside = {inquiry->arena};
    Findings findings = findings_for(attempt, fresh, &aside);
    FOR_EACH (finding, findings) {
        weigh(doctor, &finding, interest);
        report_add(&doctor->answer, finding);
        /* What was left open about an optional library would only bury the rest. */
        if (finding.severity != SEVERITY_NOTE)
            report_all_unchecked(&doctor->answer, aside.unchecked);
    }
    if (interest == ALL_FAULTS) {
        doctor->answer.is_incomplete |= attempt->undecided;
        report_all_unchecked(&doctor->answer, attempt->unchecked);
    }
    if (attempt->obstacle.kind == OBSTACLE_TOO_MANY_OBJECTS)
        host_add_blind_spot(inquiry->host, inquiry->question.name,
                            "it needs more libraries than gpulib follows");
}

static void examine(Doctor *doctor, const char *name, Interest interest) {
    if (host_is_out_of_time(doctor->inquiry->host))
        host_add_blind_spot(doctor->inquiry->host, "further libraries", OUT_OF_TIME);
    else
        examine_as(doctor, inquiry_about(doctor->inquiry, name), interest);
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
    const Inquiry *inquiry = doctor->inquiry;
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
        report_unchecked(&doctor->answer, "the kernel driver", "/sys is not mounted");
        doctor->answer.is_incomplete = true;
    }
    if (!has_module)
        return;

    if (check_nvidia_module(&checkup)) {
        check_unbound_nvidia_cards(&checkup, inquiry_gpus(inquiry)->cards, true);
        check_next_kernel(&checkup);
    }
    check_container_specs(&checkup);
    report_add_all(&doctor->answer, checkup.findings);
    report_all_unchecked(&doctor->answer, checkup.unchecked);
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
    const Inquiry *inquiry = doctor->inquiry;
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
        Finding finding = finding_new(
            arena, (Finding){CAUSE_NOT_ON_SEARCH_PATH, SEVERITY_NOTE, library.name, directory},
            "%s is in %s, off the search path. That is fine for programs that bring their own path.",
            library.name, directory);
        hint_add_inspection(
            arena, finding_add_hint(arena, &finding, false, "If a program does miss it, ask for the repair."),
            STRINGS("gpulibctl", "why", library.name));
        report_add(&doctor->answer, finding);
    }
}

/* What a program is known to need, and the GPU libraries that a process has shown that it does. */
static void examine_program(Doctor *doctor) {
    const Question *question = &doctor->inquiry->question;
    FOR_EACH (path, question->loaded) {
        Library library = library_open(doctor->inquiry->host, path, ELF_HEADERS);
        if (family_of(library_name(&library)))
            examine(doctor, library_name(&library), ALL_FAULTS);
    }

    const char *program = question->program;
    if (!program || question->loaded.n > 0)
        return;
    Question started = *question;
    started.program = NULL;
    started.name =
        (has_slash(program) ? NULL : program_on_path(doctor->inquiry->host, program, question->environment))
            ?: program;
    examine_as(doctor, inquiry_vary(doctor->inquiry, started), ALL_FAULTS);
}

static const Inquiry *as_survey(const Inquiry *inquiry) {
    Question question = inquiry->question;
    question.is_survey = true;
    return inquiry_vary(inquiry, question);
}

static void add_stored_probe(Answer *answer, Host *host) {
    StoredProbe probe = stored_probe_read(host);
    report_add_all(answer, probe.findings);
    report_all_unchecked(answer, probe.unchecked);
    answer->checked = probe.checked;
    answer->last_probe = probe.time;
}

Answer doctor(const Inquiry *asked) {
    const Inquiry *inquiry = as_survey(asked);
    Doctor doctor = {inquiry, .answer = report_begin(inquiry)};
    if (inquiry->question.program)
        doctor.answer.obstacle = attempt_run(inquiry_about(inquiry, "libc.so.6"), ELF_HEADERS)->obstacle;
    if (doctor.answer.obstacle.kind)
        return doctor.answer;

    doctor.plain = inquiry_plain_process(inquiry);
    /* The live index follows the other names one by one. */
    ListedLibraries libraries =
        inquiry->question.unattended ? (ListedLibraries){0} : list_host_libraries(inquiry);
    examine_nvidia(&doctor, libraries);
    if (!host_options(inquiry->host)->foreign)
        add_stored_probe(&doctor.answer, inquiry->host);
    if ((!inquiry->question.program && !inquiry->question.target) || inquiry->question.python_is_named) {
        doctor.inquiry = inquiry_with_python(inquiry, inquiry_python(inquiry));
        examine_imports(doctor.inquiry, &doctor.answer);
    }
    examine_libraries(&doctor, libraries);
    examine_program(&doctor);
    note_spare_toolkits(&doctor, libraries);

    if (!inquiry->question.unattended)
        index_admit_limits(inquiry->arena, inquiry_index(inquiry), &doctor.answer.unchecked);
    check_target(inquiry, NULL, &doctor.answer);
    describe_target(inquiry, &doctor.answer);
    doctor.answer.python = inquiry_consulted_python(doctor.inquiry);
    describe_python(&doctor.answer);
    report_rank(&doctor.answer);
    return doctor.answer;
}
