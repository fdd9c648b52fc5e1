#include "ask/doctor.h"

#include "ask/conda.h"
#include "ask/driver.h"
#include "ask/expectations.h"
#include "ask/flatpak.h"
#include "ask/image.h"
#include "ask/imports.h"
#include "ask/multilib.h"
#include "ask/rocm.h"
#include "ask/root-view.h"
#include "ask/runtimes.h"
#include "ask/target.h"
#include "ask/toolkits.h"
#include "attempt/attempt.h"
#include "attempt/hardware.h"
#include "base/path.h"
#include "health/probe-results.h"
#include "inquiry/list.h"
#include "inquiry/report.h"
#include "loader/program.h"
#include "python/findings.h"
#include "repair/adapt.h"
#include "repair/alternatives.h"
#include "repair/overwriting.h"

static Interest interest_in(const char *name) {
    return api_of_loader(name) != API_NONE ||
                   matches_any(name,
                               STRINGS("libhsa-runtime64.so.*", "libamdhip64.so.*", "libze_intel_gpu.so.1"))
               ? ALL_FAULTS
               : INSTALLATION;
}

/* A loader that is installed and damaged is not found, just as one that nobody has installed. */
static void examine_lost_loaders(Doctor *doctor, ListedLibraries libraries) {
    FOR_APIS (api) {
        const char *loader = api_facts(api)->loader;
        bool is_installed = false;
        FOR_EACH (library, libraries)
            is_installed |= library.on_search_path && library.asked_for && streq(library.name, loader);
        if (is_installed && (api_facts(api)->loaders || api == API_ROCM) && !is_found(doctor, loader))
            examine(doctor, loader, INSTALLATION);
    }
}

static void examine_libraries(Doctor *doctor, ListedLibraries libraries) {
    const Inquiry *inquiry = doctor->inquiry;
    Strings names = {0};
    FOR_APIS (api)
        if (api_facts(api)->loaders && is_found(doctor, api_facts(api)->loader))
            VEC_PUSH(inquiry->arena, names, api_facts(api)->loader);
    FOR_EACH (library, libraries)
        if (library.on_search_path && library.asked_for && !api_of_loader(library.name) &&
            !streq(library.name, api_facts(API_ROCM)->loader))
            VEC_PUSH(inquiry->arena, names, library.name);

    StringSet examined = {0};
    FOR_EACH (name, names)
        if (string_set_add(inquiry->arena, &examined, name) &&
            (!host_refusal(inquiry->host) || inquiry->question.unattended))
            examine(doctor, name, interest_in(name));
    examine_lost_loaders(doctor, libraries);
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
    started.reads_gpu_code = true;
    started.name =
        (has_slash(program) ? NULL : program_on_path(doctor->inquiry->host, program, question->environment))
            ?: program;
    examine_as(doctor, inquiry_vary(doctor->inquiry, started), ALL_FAULTS);
}

/* Unless another finding has come to the package manager already, whose repair then makes the links. */
static void examine_link_groups(Doctor *doctor) {
    Findings findings = find_lost_links(doctor->inquiry);
    FOR_EACH (finding, doctor->answer.findings)
        if (finding.severity != SEVERITY_NOTE && cause_has(finding.cause, TRAIT_UNDERLYING) &&
            has_role(finding.library, ROLE_NVIDIA_DRIVER))
            return;
    FOR_EACH (finding, findings) {
        adapt_hints(doctor->inquiry, &finding);
        report_add(&doctor->answer, finding);
    }
}

static void examine_toolkit_link(Doctor *doctor) {
    Finding finding;
    if (!doctor->inquiry->question.unattended && find_lost_toolkit_link(doctor->inquiry, &finding)) {
        adapt_hints(doctor->inquiry, &finding);
        report_add(&doctor->answer, finding);
    }
}

static void examine_driver_origin(Doctor *doctor) {
    Finding note;
    if (!doctor->inquiry->question.unattended && find_two_installations(doctor->inquiry, &note)) {
        adapt_hints(doctor->inquiry, &note);
        report_add(&doctor->answer, note);
    }
}

static void examine_runtimes(Doctor *doctor) {
    const Inquiry *inquiry = doctor->inquiry;
    const Machine *machine = inquiry_machine(inquiry);
    if (inquiry->question.target || machine->container || machine->image)
        return;
    RuntimeAnswer answer = ask_runtimes(inquiry, NULL);
    report_add_all(&doctor->answer, answer.findings);
    report_all_unchecked(&doctor->answer, answer.unchecked);
}

/* The overview lists the host's cards, which would pass for the container's. */
static void describe_container(Doctor *doctor) {
    const Inquiry *inquiry = doctor->inquiry;
    const Machine *machine = inquiry_machine(inquiry);
    if (!machine->container || machine->image || machine->tegra || inquiry_gpus(inquiry)->cards.n == 0)
        return;
    FOR_STRINGS (path, STRINGS("/dev/nvidiactl", "/dev/dri", "/dev/kfd", "/dev/dxg"))
        if (host_exists(inquiry->host, path) || host_could_not_see(inquiry->host, path))
            return;
    VEC_PUSH(inquiry->arena, doctor->answer.viewpoint,
             arena_printf(inquiry->arena, "This %s has no GPU. The hardware below is its host's.",
                          machine->container->noun));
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

    if (root_is_blank(inquiry)) {
        describe_root(inquiry, &doctor.answer);
        return doctor.answer;
    }

    doctor.plain = inquiry_plain_process(inquiry);
    /* The live index follows the other names one by one. */
    ListedLibraries libraries =
        inquiry->question.unattended ? (ListedLibraries){0} : list_host_libraries(inquiry);
    examine_nvidia(&doctor, libraries);
    examine_flatpak(&doctor);
    if (!host_options(inquiry->host)->foreign)
        add_stored_probe(&doctor.answer, inquiry->host);
    if ((!inquiry->question.program && !inquiry->question.target) || inquiry->question.python_is_named) {
        doctor.inquiry = inquiry_with_python(inquiry, inquiry_python(inquiry));
        if (doctor.inquiry->question.python)
            examine_imports(&(Imports){doctor.inquiry, &doctor.answer, inquiry_packages(doctor.inquiry)});
    }
    /* ROCm's fault is the graver one where both it and Mesa are kept from a GPU. */
    examine_rocm(&doctor);
    examine_libraries(&doctor, libraries);
    examine_program(&doctor);
    examine_image(&doctor, libraries);
    if (doctor.inquiry->question.python)
        examine_conda_users(doctor.inquiry, &doctor.answer);
    examine_toolkits(&doctor, libraries);
    examine_multilib(&doctor, libraries);
    if (has_card_of(inquiry, PCI_VENDOR_NVIDIA)) {
        examine_link_groups(&doctor);
        examine_toolkit_link(&doctor);
    }
    FOR_ROWS (vendor, gpu_vendors)
        if (vendor->id != PCI_VENDOR_NVIDIA && has_card_of(inquiry, vendor->id))
            examine_container_specs(&doctor, vendor->id);
    examine_driver_origin(&doctor);
    examine_runtimes(&doctor);
    examine_expectations(&doctor);

    if (!inquiry->question.unattended)
        index_admit_limits(inquiry->arena, inquiry_index(inquiry), &doctor.answer.unchecked);
    check_target(inquiry, NULL, &doctor.answer);
    describe_target(inquiry, &doctor.answer);
    describe_container(&doctor);
    doctor.answer.python = inquiry_consulted_python(doctor.inquiry);
    describe_python(&doctor.answer);
    report_rank(&doctor.answer);
    return doctor.answer;
}
