#include "ask/rocm.h"

#include "ask/findings.h"
#include "attempt/attempt.h"
#include "attempt/hardware.h"
#include "inquiry/report.h"

/* Its programs bring their own search path, so only what stands between it and the GPU is of interest. */
static void examine_prefix(Doctor *doctor, const char *prefix) {
    const Inquiry *inquiry = doctor->inquiry;
    Strings paths = host_glob_in(inquiry->host, prefix, "lib/libamdhip64.so.[0-9]");
    if (paths.n == 0)
        paths = host_glob_in(inquiry->host, prefix, "lib/libhsa-runtime64.so.1");
    if (paths.n == 0)
        return;

    const Attempt *attempt = attempt_run(inquiry_about(inquiry, VEC_LAST(paths)), ELF_SYMBOLS);
    Faults fresh = {0};
    FOR_EACH (fault, attempt->faults)
        if (fault.stage == STAGE_USE && !is_reported(&doctor->answer, &fault))
            VEC_PUSH(inquiry->arena, fresh, fault);
    report_add_all(&doctor->answer, findings_for(attempt, fresh, &doctor->answer));
    if (attempt->load.failures.n == 0)
        add_chains(doctor, attempt);
    report_all_unchecked(&doctor->answer, attempt->unchecked);
}

void examine_rocm(Doctor *doctor) {
    const Inquiry *inquiry = doctor->inquiry;
    if (inquiry->question.unattended)
        return;
    if (is_found(doctor, api_facts(API_ROCM)->loader))
        examine(doctor, api_facts(API_ROCM)->loader, ALL_FAULTS);
    if (!(has_card_of(inquiry, PCI_VENDOR_AMD) || inquiry_machine(inquiry)->wsl ||
          inquiry_machine(inquiry)->image))
        return;
    const Python *python = inquiry->question.python;
    if (python && python->kind == PYTHON_CONDA && python->is_chosen)
        examine_prefix(doctor, python->prefix);
    examine_prefix(doctor, "/opt/rocm");
}
