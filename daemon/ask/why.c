#include "ask/why.h"

#include "ask/compilers.h"
#include "ask/dependencies.h"
#include "ask/findings.h"
#include "ask/gpu-support.h"
#include "ask/reading.h"
#include "ask/root-view.h"
#include "ask/target.h"
#include "attempt/attempt.h"
#include "attempt/chains.h"
#include "attempt/image-use.h"
#include "attempt/use.h"
#include "cause/diagnose.h"
#include "crossos/crossos.h"
#include "inquiry/python-view.h"
#include "inquiry/report.h"
#include "loader/search.h"
#include "python/findings.h"

static Verdict verdict_of(const Attempt *attempt) {
    Verdict verdict = attempt->undecided ? VERDICT_UNKNOWN : VERDICT_LOADS;
    FOR_EACH (fault, attempt->faults)
        if (fault.severity == SEVERITY_ERROR)
            verdict = MIN(verdict, fault.stage == STAGE_LOAD ? VERDICT_FAILS : VERDICT_UNUSABLE);
    bool is_unseen = attempt->gpu_vendor && kernel_side_is_unseen(attempt->world.host);
    return verdict == VERDICT_LOADS && is_unseen ? VERDICT_UNKNOWN : verdict;
}

static bool has_settled_fault(const Attempt *attempt) {
    FOR_EACH (fault, attempt->faults)
        if (fault_is_settled(&fault) && fault.cause != CAUSE_PTX_ONLY)
            return true;
    return false;
}

static void list_checks(const Attempt *attempt, Answer *answer) {
    Arena *arena = attempt->inquiry->arena;
    size_t n = answer->dependencies.n;
    const char *symbols = attempt->load.failures.n == 0 ? ", with every symbol and symbol version" : "";
    VEC_PUSH(arena, answer->checked,
             n == 0 ? arena_printf(arena, "the file, which needs no other library%s", symbols)
                    : arena_printf(arena, "the file and the %zu %s that it needs%s", n,
                                   n == 1 ? "library" : "libraries", symbols));
    if (answer->opened_later.n > 0)
        VEC_PUSH(arena, answer->checked, "the libraries that it is known to open later");

    if (attempt->gpu_vendor && !has_settled_fault(attempt) && !attempt->inquiry->question.root)
        VEC_PUSH(arena, answer->checked, "the kernel driver and your access to the devices");
    const Object *driver = attempt->process ? loaded_driver(attempt->process) : NULL;
    const Machine *machine = driver ? inquiry_machine(attempt->inquiry) : NULL;
    if (driver && machine->module_version &&
        fitness_of(attempt->world.host, machine, &driver->library) == FIT)
        VEC_PUSH(arena, answer->checked,
                 arena_printf(arena, "the driver library against the kernel module (%s)",
                              machine->module_version));
}

static const Inquiry *in_depth(const Inquiry *inquiry) {
    Question question = inquiry->question;
    question.reads_gpu_code = !question.unattended && !question.loading_only;
    return view_as_extension(inquiry_vary(inquiry, question));
}

Answer why(const Inquiry *asked) {
    Answer answer = report_begin(asked);
    if (crossos_why(asked, &answer))
        return answer;

    answer.query = asked->question.name;
    if (root_is_blank(asked)) {
        answer.verdict = VERDICT_UNKNOWN;
        describe_root(asked, &answer);
        return answer;
    }
    const Inquiry *meant = read_name(asked, &answer);
    if (!meant)
        return answer;

    const Inquiry *inquiry = in_depth(meant);
    const Attempt *attempt = attempt_run(inquiry, ELF_SYMBOLS);
    answer.api = inquiry->question.api;
    answer.verdict = verdict_of(attempt);
    answer.obstacle = attempt->obstacle;
    report_all_unchecked(&answer, attempt->unchecked);
    if (answer.obstacle.kind || host_refusal(inquiry->host))
        return answer;

    const Step *last = attempt->root ? lookup_last_step(attempt->root) : NULL;
    if (last) {
        const Library *library = &last->candidate.library;
        answer.path = library->path;
        answer.real_path = library->node ? library->node->path : NULL;
    }
    answer.search = describe_search(attempt, attempt->root);
    list_dependencies(attempt, &answer);
    if (comes_with_runtime(inquiry, attempt->root))
        note_runtimes_library(inquiry, &answer);
    else if (answer.verdict == VERDICT_LOADS)
        list_checks(attempt, &answer);
    report_add_all(&answer, findings_for(attempt, attempt->faults, &answer));
    check_compiler_file(inquiry, &answer);
    note_lack_of_gpu_support(attempt, &answer);
    FOR_EACH (remark, attempt->remarks)
        VEC_PUSH(answer.arena, answer.viewpoint, remark);
    answer.gpu_vendor = attempt->gpu_vendor;
    answer.chains = chains_of(attempt);
    check_target(inquiry, attempt, &answer);
    describe_target(inquiry, &answer);
    answer.python = inquiry_consulted_python(inquiry);
    describe_python(&answer);
    return answer;
}
