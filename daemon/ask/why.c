#include "ask/why.h"

#include "ask/findings.h"
#include "ask/target.h"
#include "attempt/use.h"
#include "cause/describe.h"
#include "crossos/crossos.h"
#include "inquiry/python-view.h"
#include "loader/search.h"

static Attempt *attempt_for_real(Inquiry *inquiry, ElfDepth depth) {
    return attempt_run(inquiry, (World){inquiry->host, inquiry->question.environment}, depth);
}

static Verdict verdict_of(const Attempt *attempt) {
    Verdict verdict = attempt->undecided ? VERDICT_UNKNOWN : VERDICT_LOADS;
    FOR_EACH (fault, attempt->faults)
        if (fault.severity == SEVERITY_ERROR)
            verdict = MIN(verdict, fault.stage == STAGE_LOAD ? VERDICT_FAILS : VERDICT_UNUSABLE);
    return verdict;
}

static Dependency dependency_of(const Lookup *lookup) {
    const Step *last = lookup->object
                           ? lookup_last_step(lookup->object->found_by ? lookup->object->found_by : lookup)
                           : NULL;
    return (Dependency){lookup->name, object_path(lookup->object), object_path(lookup->requester),
                        last ? source_name(last->source) : NULL};
}

static bool is_listed(Dependencies dependencies, const Dependency *wanted) {
    FOR_EACH (dependency, dependencies)
        if (dependency.path ? streq_ptr(dependency.path, wanted->path) : streq(dependency.name, wanted->name))
            return true;
    return false;
}

static void list_dependencies(const Attempt *attempt, Answer *answer) {
    Arena *arena = attempt->inquiry->arena;
    FOR_EACH (lookup, attempt->load.lookups)
        if (lookup != attempt->root)
            VEC_PUSH(arena, answer->dependencies, dependency_of(lookup));

    FOR_EACH (load, attempt->later_loads) {
        FOR_EACH (lookup, load.lookups) {
            Dependency dependency = dependency_of(lookup);
            if (!is_listed(answer->dependencies, &dependency) &&
                !is_listed(answer->opened_later, &dependency) && !streq_ptr(dependency.path, answer->path))
                VEC_PUSH(arena, answer->opened_later, dependency);
        }
    }
}

static bool has_reported_fault(const Attempt *attempt) {
    FOR_EACH (fault, attempt->faults)
        if (fault.finding)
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

    if (attempt->gpu_vendor && !has_reported_fault(attempt) && !attempt->inquiry->question.root)
        VEC_PUSH(arena, answer->checked, "the kernel driver and your access to the devices");
    const Object *driver = attempt->process ? loaded_driver(attempt->process) : NULL;
    const Machine *machine = driver ? inquiry_machine(attempt->inquiry) : NULL;
    if (driver && machine->module_version &&
        fitness_of(attempt->world.host, machine, &driver->library) == FIT)
        VEC_PUSH(arena, answer->checked,
                 arena_printf(arena, "the driver library against the kernel module (%s)",
                              machine->module_version));
}

Answer why(Inquiry *inquiry) {
    Answer foreign;
    if (crossos_why(inquiry, &foreign))
        return foreign;

    take_extensions_view(inquiry);
    inquiry->reads_gpu_code = !inquiry->question.unattended && !inquiry->question.loading_only;
    const Attempt *attempt = attempt_for_real(inquiry, ELF_SYMBOLS);
    Answer answer = {
        .query = inquiry->question.name, .verdict = verdict_of(attempt), .unchecked = attempt->unchecked};
    if (inquiry->obstacle || host_refusal(inquiry->host))
        return answer;

    const Step *last = attempt->root ? lookup_last_step(attempt->root) : NULL;
    if (last) {
        const Library *library = &last->candidate.library;
        answer.path = library->path;
        answer.real_path = library->node ? library->node->path : NULL;
    }
    answer.search = describe_search(inquiry->arena, attempt->root);
    list_dependencies(attempt, &answer);
    if (answer.verdict == VERDICT_LOADS)
        list_checks(attempt, &answer);
    add_findings(attempt, attempt->faults, &answer);
    answer.gpu_vendor = attempt->gpu_vendor;
    check_target(inquiry, attempt, &answer);
    describe_target(inquiry, &answer);
    describe_python(inquiry, &answer);
    /* A simulated world that grew too large says nothing about the real one. */
    inquiry->obstacle = OBSTACLE_NONE;
    return answer;
}

Resolved resolve(Inquiry *inquiry) {
    Resolved foreign;
    if (crossos_resolve(inquiry, &foreign))
        return foreign;

    inquiry->question.path_only = true;
    const Attempt *attempt = attempt_for_real(inquiry, ELF_HEADERS);
    const Step *last = attempt->root ? lookup_last_step(attempt->root) : NULL;
    Resolved resolved = {0};

    if (last && last->candidate.outcome == OUTCOME_FOUND)
        resolved = (Resolved){last->candidate.library.path, last->candidate.library.node->path, {0}};
    else if (last && last->candidate.outcome == OUTCOME_UNKNOWN)
        unchecked_add(inquiry->arena, &resolved.unchecked, last->candidate.library.path,
                      arena_printf(inquiry->arena, "it %s", last->candidate.reason));
    else if (attempt->undecided)
        resolved.unchecked = attempt->unchecked;
    return resolved;
}
