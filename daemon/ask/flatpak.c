#include "ask/flatpak.h"

#include "answer/finding.h"
#include "ask/sandbox-causes.h"
#include "attempt/hardware.h"
#include "base/path.h"
#include "health/fitness.h"
#include "health/flatpak.h"
#include "inquiry/report.h"
#include "loader/search.h"

enum {
    SHOWN_MAX = 3
};

static bool has_card_on(const Inquiry *inquiry, bool nvidia) {
    FOR_EACH (card, inquiry_gpus(inquiry)->cards)
        if (card.driver && !card.passthrough && streq(card.driver, "nvidia") == nvidia)
            return true;
    return false;
}

static void add_other_versions(Arena *arena, Finding *finding, Strings ids, const char *verb) {
    Strings names = {0};
    FOR_EACH (id, ids)
        if (matches_any(id, STRINGS(FLATPAK_GL ".nvidia-*")) && !streq(id, finding->subject))
            strings_add(arena, &names, strrchr(id, '.') + 1);
    if (names.n > 0)
        finding_add_evidence(arena, finding, "It %s %s, and only the module's own version works.", verb,
                             strings_summarize(arena, names, SHOWN_MAX));
}

static void add_update(Host *host, Finding *finding, const FlatpakInstallation *installation, const char *id,
                       const char *summary) {
    Arena *arena = host_arena(host);
    const char *mask = flatpak_mask_of(host, installation, id);
    Hint *hint = finding_add_hint(arena, finding, !installation->is_users, "%s", summary);
    if (mask) {
        finding_add_evidence(arena, finding, "`flatpak mask` keeps it out, by the pattern %s.", mask);
        hint_add_command(arena, hint,
                         STRINGS("flatpak", "mask", installation->option, "--remove", "--", mask));
    }
    hint_add_command(arena, hint, STRINGS("flatpak", "update", installation->option));
}

static void add_patience(Arena *arena, Finding *finding) {
    finding_add_hint(
        arena, finding, false,
        "If the update does not bring it, `flatpak install %s` shows whether a remote has it. Until one "
        "does, only an earlier driver works in Flatpak.",
        finding->subject);
}

static Finding describe_gaps(const Inquiry *inquiry, FlatpakInstallations installations, FlatpakGaps gaps) {
    Arena *arena = inquiry->arena;
    bool is_32_bit = gaps.n == 1 && starts_with(gaps.items[0].id, FLATPAK_GL32);
    Finding finding = finding_new(
        arena, (Finding){CAUSE_FLATPAK_DRIVER_MISSING, SEVERITY_WARNING, .subject = gaps.items[0].id},
        "Flatpak lacks its %scopy of NVIDIA's driver %s, so its %s cannot use that GPU.",
        is_32_bit ? "32-bit " : "", inquiry_machine(inquiry)->module_version,
        is_32_bit ? "32-bit programs" : "applications");
    FOR_EACH (gap, gaps)
        finding_add_evidence(arena, &finding, "%s is not installed, and is used by %s.", gap.id,
                             strings_summarize(arena, gap.applications, SHOWN_MAX));
    if (!is_32_bit)
        add_other_versions(arena, &finding,
                           flatpak_installed_drivers(inquiry->host, installations, FLATPAK_GL), "has");

    Strings updated = {0};
    FOR_EACH (gap, gaps)
        if (strings_add(arena, &updated, gap.installation->option))
            add_update(inquiry->host, &finding, gap.installation, gap.id,
                       updated.n == 1 ? "Let Flatpak fetch it, and start the applications again."
                                      : "Update this installation too.");
    add_patience(arena, &finding);
    return finding;
}

/* With that variable, Flatpak no longer looks at the module. Returns whether it sets the module's driver
 * aside. */
static bool examine_chosen_drivers(Doctor *doctor, const char *version) {
    Arena *arena = doctor->inquiry->arena;
    const char *value = environment_get(doctor->inquiry->question.environment, FLATPAK_DRIVERS_VARIABLE);
    const char *wanted = strrchr(flatpak_driver_id(arena, FLATPAK_GL, version), '.') + 1;
    if (is_empty(value) || strings_contain(text_words(arena, value, ":"), wanted))
        return false;
    if (strstr(value, "nvidia-")) {
        Finding finding = finding_new(
            arena,
            (Finding){CAUSE_FLATPAK_DRIVER_MISSING, SEVERITY_WARNING, .subject = FLATPAK_DRIVERS_VARIABLE},
            FLATPAK_DRIVERS_VARIABLE " makes Flatpak use %s, but NVIDIA's module is %s.", value, version);
        Hint *hint = finding_add_hint(arena, &finding, false, "Unset it, also where it is set at login.");
        VEC_PUSH(arena, hint->actions, (Action){ACTION_UNSET_VARIABLE, FLATPAK_DRIVERS_VARIABLE});
        report_add(&doctor->answer, finding);
    }
    return true;
}

/* The version of the host's own libraries, if it is newer than the module: an upgrade waits for a reboot. */
static const char *coming_version(const Doctor *doctor, const char *module_version) {
    FOR_STRINGS (name, STRINGS("libGLX_nvidia.so.0", "libnvidia-ml.so.1", "libcuda.so.1")) {
        const Library *library = search_winner(doctor->plain, name);
        const char *version = library ? driver_version_of(doctor->inquiry->host, library) : NULL;
        if (version)
            return version_compare(version, module_version) > 0 ? version : NULL;
    }
    return NULL;
}

void examine_flatpak(Doctor *doctor) {
    const Inquiry *inquiry = doctor->inquiry;
    const Question *question = &inquiry->question;
    const Machine *machine = inquiry_machine(inquiry);
    if (!machine->module_version || machine->container || question->unattended || question->program ||
        question->target || !has_card_on(inquiry, true))
        return;
    FlatpakInstallations installations = flatpak_installations(inquiry->host, question->environment);
    if (installations.n == 0 || host_refusal(inquiry->host) ||
        examine_chosen_drivers(doctor, machine->module_version))
        return;
    FlatpakGaps gaps = flatpak_gaps(inquiry->host, installations, machine->module_version);
    if (gaps.n == 0)
        return;

    Finding finding = describe_gaps(inquiry, installations, gaps);
    /* That has a finding of its own. Until the reboot, Flatpak would fetch the version that is about to go.
     */
    const char *coming = coming_version(doctor, machine->module_version);
    if (coming && flatpak_gaps(inquiry->host, installations, coming).n == 0)
        finding.severity = SEVERITY_NOTE;
    else if (coming)
        finding_add_evidence(inquiry->arena, &finding,
                             "The host's libraries are of %s. Load that module first, since Flatpak fetches "
                             "only the loaded version.",
                             coming);
    /* Another GPU draws, and NVIDIA's is there to compute. */
    if (has_card_on(inquiry, false) && !search_winner(doctor->plain, "libGLX_nvidia.so.0") &&
        !search_winner(doctor->plain, "libEGL_nvidia.so.0"))
        finding.severity = SEVERITY_NOTE;
    report_add(&doctor->answer, finding);
}

/* From inside, or by --pid. */

static bool is_without_nvidia_driver(const Inquiry *inquiry, const FlatpakSandbox *sandbox,
                                     const char *point) {
    const char *version = inquiry_machine(inquiry)->module_version;
    return version && has_card_of(inquiry, PCI_VENDOR_NVIDIA) &&
           flatpak_sandbox_lacks_driver(inquiry->host, sandbox, point, version);
}

static void advise_from_sandbox(const Inquiry *inquiry, const char *point, const char *owner,
                                Finding *finding) {
    Arena *arena = inquiry->arena;
    Host *outside = inquiry->question.callers_host;
    FlatpakInstallations installations =
        outside ? flatpak_installations(outside, inquiry->question.callers_environment)
                : (FlatpakInstallations){0};
    if (outside &&
        strings_contain(flatpak_installed_drivers(outside, installations, point), finding->subject)) {
        finding_add_hint(
            arena, finding, false,
            "The host has it now, so quit the application and start it again. Leave " FLATPAK_DRIVERS_VARIABLE
            " unset.");
        return;
    }
    const char *summary = "On the host, let Flatpak fetch it. Then start the application again.";
    FOR_EACH (installation, installations)
        if (owner && path_below(owner, installation.path) && finding->hints.n == 0)
            add_update(outside, finding, &installation, finding->subject, summary);
    if (finding->hints.n == 0)
        hint_add_command(arena, finding_add_hint(arena, finding, false, "%s", summary),
                         STRINGS("flatpak", "update"));
    add_patience(arena, finding);
}

static bool is_served_by_a_gpu(const Answer *answer) {
    FOR_EACH (chain, answer->chains)
        if (chain.reach == REACH_GPU)
            return true;
    return false;
}

static void check_extension(const Inquiry *inquiry, const Attempt *attempt, const FlatpakSandbox *sandbox,
                            Answer *answer) {
    Arena *arena = inquiry->arena;
    bool is_32_bit = inquiry_architecture(inquiry) != inquiry->native;
    if (!attempt && !is_without_nvidia_driver(inquiry, sandbox, FLATPAK_GL))
        is_32_bit = true;
    const char *point = is_32_bit ? FLATPAK_GL32 : FLATPAK_GL;
    if (!is_without_nvidia_driver(inquiry, sandbox, point))
        return;

    const char *version = inquiry_machine(inquiry)->module_version;
    bool is_spare = sandbox->lacks_gpu_permission || (attempt && is_served_by_a_gpu(answer));
    Finding head = {CAUSE_FLATPAK_DRIVER_MISSING, is_spare ? SEVERITY_NOTE : SEVERITY_WARNING,
                    .subject = flatpak_driver_id(arena, point, version)};
    Finding finding =
        finding_new(arena, head, "This Flatpak was started without its %scopy of NVIDIA's driver %s.",
                    is_32_bit ? "32-bit " : "", version);
    finding_add_evidence(arena, &finding,
                         "A Flatpak never gets the host's libraries. It takes them from the extension %s.",
                         finding.subject);
    add_other_versions(arena, &finding, is_32_bit ? (Strings){0} : sandbox->extensions, "was given");
    advise_from_sandbox(inquiry, point, is_32_bit ? sandbox->application_path : sandbox->runtime_path,
                        &finding);
    report_sandbox_cause(answer, finding, misses_nvidia_library);
}

static void check_permission(const Inquiry *inquiry, const Attempt *attempt, const FlatpakSandbox *sandbox,
                             Answer *answer) {
    Arena *arena = inquiry->arena;
    if (!sandbox->lacks_gpu_permission || inquiry_gpus(inquiry)->cards.n == 0)
        return;
    /* The loaders pass over a GPU without nodes, so no other finding need show that it is missed. */
    Severity severity =
        attempt && attempt->inquiry->question.api != API_NONE ? SEVERITY_WARNING : SEVERITY_NOTE;
    FOR_EACH (other, answer->findings)
        if (other.cause == CAUSE_FLATPAK_DRIVER_MISSING)
            severity = MIN(severity, other.severity);
    Finding finding = finding_new(
        arena, (Finding){CAUSE_CONTAINER_WITHOUT_DRIVER, severity, .subject = sandbox->application},
        "The Flatpak %s has no permission to use a GPU.", sandbox->application);
    finding_add_evidence(arena, &finding, "Its devices include neither dri nor all.");
    Hint *hint = finding_add_hint(
        arena, &finding, false,
        "On the host, as the user who runs it, give it that permission. Then start it again.");
    hint_add_command(arena, hint,
                     STRINGS("flatpak", "override", "--user", "--device=dri", "--", sandbox->application));
    report_sandbox_cause(answer, finding, misses_device);
}

void check_flatpak_sandbox(const Inquiry *inquiry, const Attempt *attempt, Answer *answer) {
    if (!asks_for_gpu(attempt, answer))
        return;
    FlatpakSandbox sandbox = flatpak_sandbox_read(inquiry->host);
    check_extension(inquiry, attempt, &sandbox, answer);
    check_permission(inquiry, attempt, &sandbox, answer);
}
