#include "ask/findings.h"

#include "ask/target.h"
#include "cause/diagnose.h"
#include "inquiry/report.h"
#include "python/findings.h"
#include "repair/adapt.h"
#include "repair/advice.h"
#include "repair/cluster.h"
#include "repair/managed.h"
#include "repair/operator.h"
#include "repair/ownership.h"
#include "repair/repair.h"

enum {
    /* Each takes a search of the host. Past these, faults are only named. */
    FAULTS_DIAGNOSED_MAX = 32,
    FINDINGS_SIMULATED_MAX = 4,
    /* Each simulation keeps as many again. */
    STEPS_SIMULATED_MAX = 50000,
};

/* The faults that share one root cause. */
typedef struct Group {
    const Fault *fault;
    Diagnosis diagnosis;
    Strings names;
} Group;

typedef VEC(Group) Groups;

/* There is a group for each finding of `grouped`. The gravest faults come first, so none gives way to
 * another. */
static Groups group_faults(const Attempt *attempt, Faults faults, Answer *grouped) {
    Arena *arena = attempt->inquiry->arena;
    Groups groups = {0};
    Strings passed_over = {0};
    size_t n_diagnosed = 0;
    for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_NOTE; severity++) {
        for (const Fault *fault = faults.items; fault && fault < faults.items + faults.n; fault++) {
            if (fault->severity != severity)
                continue;
            if (n_diagnosed++ >= FAULTS_DIAGNOSED_MAX) {
                VEC_PUSH(arena, passed_over, fault->name);
                continue;
            }
            Diagnosis diagnosis = diagnose(attempt, fault);
            Finding finding = describe(&diagnosis);
            blame_package_manager(&diagnosis, fault, &finding);
            size_t position = report_add(grouped, finding);
            if (position == groups.n)
                VEC_PUSH(arena, groups, (Group){fault, diagnosis});
            strings_add(arena, &groups.items[position].names, diagnosis.name);
        }
    }
    if (passed_over.n > 0)
        report_unchecked(grouped, strings_summarize(arena, passed_over, 3),
                         "these fail too; mend the faults above and ask again");
    return groups;
}

static void note_unsearched_places(const Diagnosis *diagnosis, Answer *answer) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const char *reason = "you may not look into it, and it may hold the library";
    index_admit_limits(inquiry->arena, inquiry_index(inquiry), &answer->unchecked);
    Strings closed = inquiry_index(inquiry)->closed;
    FOR_EACH (directory, closed)
        report_unchecked(answer, directory, reason);
    FOR_EACH (step, diagnosis->fault.lookup->steps)
        if (step.directory && step.candidate.outcome == OUTCOME_DENIED)
            report_unchecked(answer, step.directory, reason);
}

/* Why no repair is sought for the finding at this position, or NULL. */
static const char *reason_not_to_simulate(const Attempt *attempt, size_t position) {
    if (position >= FINDINGS_SIMULATED_MAX)
        return "there are too many faults; mend those above and ask again";
    if (attempt->process && attempt->process->n_steps > STEPS_SIMULATED_MAX)
        return "the search paths are too long to simulate one";
    return host_is_out_of_time(attempt->world.host) ? OUT_OF_TIME : NULL;
}

static void add_hints(const Group *group, size_t position, Finding *finding, Answer *answer) {
    const Diagnosis *diagnosis = &group->diagnosis;
    const Attempt *attempt = diagnosis->attempt;
    const Inquiry *inquiry = attempt->inquiry;
    if (cause_has(finding->cause, TRAIT_UNDERLYING)) {
        adapt_hints(inquiry, finding);
        return;
    }
    if (advise_on_operators_node(diagnosis, finding))
        return;
    /* A refused answer is thrown away. */
    bool is_wanted = !host_refusal(inquiry->host) && !inquiry->question.unattended;
    bool simulate = is_wanted && !reason_not_to_simulate(attempt, position);
    if (blame_packages(diagnosis, finding) || (simulate && blame_target(diagnosis, finding)))
        return;

    if (simulate)
        finding->hints = find_repairs(diagnosis, ARENA_NEW(inquiry->arena, Goal, attempt, *group->fault));
    if (is_wanted && finding->hints.n == 0 && reason_not_to_simulate(attempt, position))
        report_unchecked(answer, arena_printf(inquiry->arena, "a repair for %s", diagnosis->name),
                         reason_not_to_simulate(attempt, position));
    add_advice(diagnosis, group->names, finding);
    if (simulate) {
        advise_through_owner(diagnosis, finding);
        add_python_advice(diagnosis, finding, answer);
    }
    advise_under_slurm(inquiry, finding);
    adapt_hints(inquiry, finding);
}

Findings findings_for(const Attempt *attempt, Faults faults, Answer *answer) {
    Answer grouped = {answer->arena};
    Groups groups = group_faults(attempt, faults, &grouped);
    report_all_unchecked(answer, grouped.unchecked);
    for (size_t i = 0; i < groups.n; i++) {
        const Group *group = &groups.items[i];
        Finding *finding = &grouped.findings.items[i];
        add_hints(group, i, finding, answer);
        if (cause_has(finding->cause, TRAIT_NEEDS_INSTALL) && group->fault->kind == FAULT_LOOKUP &&
            group->fault->severity != SEVERITY_NOTE)
            note_unsearched_places(&group->diagnosis, answer);
        if (!fault_is_settled(group->fault))
            advise_on_unread_modules(attempt->inquiry, finding, &answer->unchecked);
    }
    return grouped.findings;
}

bool is_reported(const Answer *answer, const Fault *fault) {
    if (!fault_is_settled(fault))
        return report_names(answer, fault->name);
    FOR_EACH (finding, answer->findings)
        if (finding.cause == fault->cause && streq(finding.subject, fault->name) &&
            (fault->kind != FAULT_STACK || finding.severity <= fault->severity))
            return true;
    return false;
}
