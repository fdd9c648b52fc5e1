#include "ask/runtimes.h"

#include "ask/findings.h"
#include "attempt/attempt.h"
#include "attempt/hardware.h"
#include "loader/cache.h"
#include "loader/program.h"

/* What keeps it from loading for an engine, which has none of the caller's variables. */
static Findings load_failures(const Inquiry *inquiry, const char *name) {
    Question question = {name, .root = inquiry->question.root, .for_nobody = inquiry->question.for_nobody,
                         .unattended = inquiry->question.unattended, .loading_only = true};
    const Attempt *attempt = attempt_run(inquiry_vary(inquiry, question), ELF_SYMBOLS);
    Faults faults = {0};
    FOR_EACH (fault, attempt->faults)
        if (fault.stage == STAGE_LOAD && fault.severity == SEVERITY_ERROR)
            VEC_PUSH(inquiry->arena, faults, fault);
    Findings findings = findings_for(attempt, faults, &(Answer){inquiry->arena});
    for (size_t i = 0; i < findings.n; i++) {
        Hints of_root = {0};
        FOR_EACH (hint, findings.items[i].hints)
            if (!hint_changes_variables(&hint))
                VEC_PUSH(inquiry->arena, of_root, hint);
        findings.items[i].hints = of_root;
    }
    return findings;
}

static void check_loading(const Inquiry *inquiry, RuntimeCheck *check) {
    FOR_EACH (path, check->programs) {
        /* The GPU Operator's are scripts that set a search path. */
        Library file = library_open(inquiry->host, path, ELF_HEADERS);
        Findings findings = file.elf && !is_script(&file) ? load_failures(inquiry, path) : (Findings){0};
        FOR_EACH (finding, findings) {
            finding.severity =
                check->request && !check->request->is_presumed ? SEVERITY_ERROR : SEVERITY_WARNING;
            finding_add_evidence(inquiry->arena, &finding, "Containers get the GPU through %s.", path);
            VEC_PUSH(inquiry->arena, check->checkup->findings, finding);
        }
    }
}

/* A driver that programs find by a variable, or in a default directory, is lost to the engines. */
static void check_cache(const Inquiry *inquiry, RuntimeCheck *check) {
    const Glibc *glibc = inquiry_glibc(inquiry);
    const Machine *machine = inquiry_machine(inquiry);
    if (!glibc->recognised || machine->wsl || machine->tegra || driver_is_in_container(inquiry->host))
        return;
    Cache cache = cache_read(inquiry->host, glibc);
    FOR_STRINGS (name, STRINGS("libnvidia-ml.so.1", NVIDIA_LIBRARY)) {
        if (cache_lookup(inquiry->arena, glibc, &cache, name) ||
            host_could_not_see(inquiry->host, "/etc/ld.so.cache"))
            continue;
        Findings findings = load_failures(inquiry, name);
        if (findings.n == 0) {
            Finding *finding =
                findings_add(inquiry->arena, &findings,
                             (Finding){CAUSE_STALE_CACHE, check->severity, name, "/etc/ld.so.cache"},
                             "/etc/ld.so.cache does not list %s.", name);
            Hint *hint = finding_add_hint(inquiry->arena, finding, true, "Rebuild the cache.");
            VEC_PUSH(inquiry->arena, hint->actions, (Action){ACTION_RUN_LDCONFIG});
        }
        finding_add_evidence(inquiry->arena, findings.items,
                             "A container is given only what the host's ld.so.cache lists.");
        VEC_PUSH(inquiry->arena, check->checkup->findings, findings.items[0]);
        return;
    }
}

RuntimeAnswer ask_runtimes(const Inquiry *inquiry, const Request *request) {
    Checkup checkup = checkup_begin(inquiry);
    RuntimeCheck check = {&checkup, request, inquiry->question.environment};
    if (inquiry_gpus(inquiry)->nvidia == PRESENCE_PRESENT) {
        check_runtimes(&check);
        check_loading(inquiry, &check);
    }
    if (request && check.needs_cache && checkup.findings.n == 0)
        check_cache(inquiry, &check);
    check_lxc_containers(&check);
    return (RuntimeAnswer){checkup.findings, checkup.unchecked, check.remarks, check.hints};
}
