#include "health/card-binding.h"

#include "base/escape.h"
#include "health/branches.h"
#include "health/driver-advice.h"
#include "health/modprobe.h"
#include "health/module-advice.h"
#include "health/modules.h"

static Finding card_head(Cause cause, Severity severity, const Card *card) {
    return (Finding){cause, severity, NVIDIA_LIBRARY, card->address, .about_device = true};
}

bool report_other_driver(Checkup *checkup, const Card *card, Severity severity) {
    if (!card->driver || streq(card->driver, "nvidia"))
        return false;

    Arena *arena = checkup->arena;
    Finding *finding = findings_add(
        arena, &checkup->findings, card_head(CAUSE_CONFLICTING_DRIVER, severity, card),
        "%s holds the GPU at %s, so NVIDIA's driver cannot have it.", card->driver, card->address);
    const char *module =
        starts_with(card->driver, "Nova") || starts_with(card->driver, "nova") ? "nova_core" : card->driver;
    const char *conf = arena_printf(arena, "/etc/modprobe.d/blacklist-%s.conf", module);
    if (host_entry(checkup->host, conf))
        conf = arena_printf(arena, "/etc/modprobe.d/blacklist-%s-gpulib.conf", module);
    ModuleRule rule = rule_against_module(checkup->host, module);
    if (rule.file)
        finding_add_evidence(arena, finding,
                             "%s already says \"%s\", but the initramfs may be older than that.", rule.file,
                             rule.says.line);

    Hint *hint = finding_add_hint(arena, finding, true,
                                  "Keep %s from loading, rebuild the initramfs, and then reboot.", module);
    hint->needs_reboot = true;
    if (!rule.file && !host_entry(checkup->host, conf))
        VEC_PUSH(
            arena, hint->actions,
            (Action){ACTION_WRITE_FILE, .path = conf, .value = arena_printf(arena, "blacklist %s", module)});
    advise_new_initramfs(checkup, hint);
    return true;
}

static bool can_drive(ModuleInfo module, unsigned device) {
    const Generation *generation = nvidia_generation(device);
    unsigned branch = leading_number(module.version);
    return branch >= generation->first_branch &&
           (!generation->last_branch || branch <= generation->last_branch) &&
           generation->flavour != (module.open_source ? FLAVOUR_PROPRIETARY : FLAVOUR_OPEN);
}

/* The right module may be installed already, and only the old one be in memory. */
static bool advise_module_on_disk(Checkup *checkup, Finding *finding, const Card *card) {
    Host *host = checkup->host;
    const char *release =
        checkup->machine->module_version && !checkup->machine->container ? running_kernel(host) : NULL;
    const char *file = release ? nvidia_module_file(host, release) : NULL;
    ModuleInfo on_disk = file ? host_module_info(host, file) : (ModuleInfo){0};
    if (!on_disk.version || !can_drive(on_disk, card->device) || next_module_loses_card(host))
        return false;
    Hint *hint = finding_add_hint(
        checkup->arena, finding, true,
        "Rebuild the initramfs, and then reboot: the module on the disk is the %s one of %s.",
        on_disk.open_source ? "open" : "proprietary", on_disk.version);
    hint->needs_reboot = true;
    advise_new_initramfs(checkup, hint);
    return true;
}

bool report_unsupported(Checkup *checkup, const Card *card, ModuleInfo module, Severity severity) {
    if (!module.version || can_drive(module, card->device))
        return false;
    Arena *arena = checkup->arena;
    Finding *finding = findings_add(
        arena, &checkup->findings, card_head(CAUSE_UNSUPPORTED_GPU, severity, card),
        "The %s module %s cannot drive the %s at %s.", module.open_source ? "open" : "proprietary",
        module.version, card_name(checkup->host, card), card->address);
    finding_add_evidence(arena, finding, "By its device id, the card is %s.",
                         nvidia_generation(card->device)->name);
    if (streq_ptr(card->driver, "nvidia"))
        finding_add_evidence(arena, finding,
                             "The module has bound it all the same, and fails when a program opens it: "
                             "nvidia-smi finds no device.");
    if (!advise_module_on_disk(checkup, finding, card))
        advise_driver_for_card(checkup->host, finding, card);
    return true;
}

static const char *banner(Checkup *checkup) {
    return host_read_kernel_text(checkup->host, NVIDIA_BANNER) ?: "";
}

bool is_bound_in_vain(Checkup *checkup, unsigned device) {
    return nvidia_generation(device)->flavour == FLAVOUR_OPEN && strstr(banner(checkup), " Kernel Module") &&
           !nvidia_module_is_open(checkup->host);
}

static bool has_driven_twin(Cards cards, const Card *card) {
    FOR_EACH (other, cards)
        if (other.vendor == card->vendor && other.device == card->device && streq_ptr(other.driver, "nvidia"))
            return true;
    return false;
}

static void advise_binding(Checkup *checkup, Finding *finding, const Card *card, const char *otherwise) {
    Arena *arena = checkup->arena;
    if (checkup->machine->container) {
        finding_add_hint(arena, finding, true,
                         "Ask `gpulibctl doctor` on the host, which can offer the card to the module.");
        return;
    }
    const char *line =
        arena_printf(arena, "echo %s >/sys/bus/pci/drivers/nvidia/bind", shell_quote(arena, card->address));
    hint_add_command(arena, finding_add_hint(arena, finding, true, "Offer the card to the module again."),
                     STRINGS("sh", "-c", line));
    advise_reading_log(arena, finding, otherwise);
}

static void report_dropped_card(Checkup *checkup, const Card *card) {
    Finding *finding =
        findings_add(checkup->arena, &checkup->findings, card_head(CAUSE_GPU_FAULT, SEVERITY_ERROR, card),
                     "NVIDIA's module does not hold the GPU at %s, though it drives another of that model.",
                     card->address);
    finding_add_evidence(checkup->arena, finding,
                         "Either the card did not answer, or it was unbound by hand.");
    advise_binding(checkup, finding, card,
                   "Cut the power and start again; if that does not help, suspect the card or its slot.");
}

static void report_unbound(Checkup *checkup, const Card *card, Severity severity, bool is_alone) {
    Arena *arena = checkup->arena;
    const char *version = checkup->machine->module_version;
    /* The module does not stay loaded unless it has bound a GPU or an NVSwitch. */
    bool was_bound = is_alone && !holds_nvswitch(checkup->host);
    bool may_be_too_new = !was_bound && (!nvidia_architecture(card->device) ||
                                         leading_number(version) < branches_for(checkup->host, card).first);
    Finding *finding = findings_add(
        arena, &checkup->findings,
        card_head(may_be_too_new ? CAUSE_UNSUPPORTED_GPU : CAUSE_GPU_UNBOUND, severity, card),
        "NVIDIA's module %s is loaded, and does not hold the GPU at %s.", version, card->address);
    if (may_be_too_new) {
        advise_reading_log(arena, finding, "Most often the card is newer than the driver.");
        return;
    }
    finding_add_evidence(arena, finding,
                         was_bound
                             ? "The module stays loaded only if it has taken a card, so a card was unbound, "
                               "or removed and found again, since."
                             : "Either the module refused the card, or the card was unbound by hand.");
    advise_binding(checkup, finding, card, "It is there if the module refuses the card.");
}

void check_unbound_nvidia_cards(Checkup *checkup, Cards cards, bool another_works) {
    /* Beside a GPU that works, one that the module passes over is most often meant for the display. */
    Severity severity = another_works ? SEVERITY_NOTE : SEVERITY_ERROR;
    ModuleInfo loaded = {checkup->machine->module_version, nvidia_module_is_open(checkup->host)};
    bool holds_any = another_works;
    FOR_EACH (card, cards)
        holds_any |= streq_ptr(card.driver, "nvidia");
    FOR_EACH (card, cards) {
        if (card.vendor != PCI_VENDOR_NVIDIA || card.passthrough)
            continue;
        if (streq_ptr(card.driver, "nvidia")) {
            if (is_bound_in_vain(checkup, card.device))
                report_unsupported(
                    checkup, &card, loaded,
                    branches_for(checkup->host, &card).left_out ? severity : MIN(severity, SEVERITY_WARNING));
        } else if (!card.driver && has_driven_twin(cards, &card) && !is_bound_in_vain(checkup, card.device)) {
            report_dropped_card(checkup, &card);
        } else if (!report_unsupported(checkup, &card, loaded, severity) &&
                   !report_other_driver(checkup, &card, MIN(severity, SEVERITY_WARNING))) {
            report_unbound(checkup, &card, severity, !holds_any);
        }
    }
}

bool holds_nvswitch(Host *host) {
    return host_glob(host, "/sys/bus/pci/drivers/nvidia-nvswitch/*:*").n > 0;
}
