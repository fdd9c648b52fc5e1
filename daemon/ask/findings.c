#include "ask/findings.h"

#include "ask/target.h"
#include "catalog/families.h"
#include "cause/describe.h"
#include "python/findings.h"
#include "repair/adapt.h"
#include "repair/advice.h"
#include "repair/cluster.h"
#include "repair/repair.h"

enum {
    /* Each takes a search of the host. Past these, faults are only named. */
    FAULTS_DIAGNOSED_MAX = 32,
    FINDINGS_SIMULATED_MAX = 4,
    /* Each simulation searches them all again. */
    PATHS_SIMULATED_MAX = 50000,
};

/* The faults that share one root cause. */
typedef struct Group {
    const Fault *fault;
    Diagnosis diagnosis;
    Finding finding;
    Strings names;
} Group;

typedef VEC(Group) Groups;

static bool shares_root_cause(const Group *group, const Diagnosis *diagnosis, const Finding *finding) {
    const Diagnosis *first = &group->diagnosis;
    bool both_absent =
        cause_has(first->cause, TRAIT_NEEDS_INSTALL) && cause_has(diagnosis->cause, TRAIT_NEEDS_INSTALL);
    if ((first->cause != diagnosis->cause && !both_absent) ||
        (first->fault.stage == STAGE_PRELOAD) != (diagnosis->fault.stage == STAGE_PRELOAD))
        return false;
    return streq(group->finding.subject, finding->subject) ||
           (!diagnosis->fault.finding && come_together(first->name, diagnosis->name));
}

static void add_to_groups(Arena *arena, Groups *groups, const Attempt *attempt, const Fault *fault) {
    Diagnosis diagnosis = diagnose(attempt, fault);
    Finding finding = describe(&diagnosis);

    for (size_t i = 0; i < groups->n; i++) {
        Group *group = &groups->items[i];
        if (shares_root_cause(group, &diagnosis, &finding)) {
            strings_add(arena, &group->names, diagnosis.name);
            if (!streq(finding.summary, group->finding.summary))
                strings_add(arena, &group->finding.evidence,
                            arena_printf(arena, "Likewise: %s", finding.summary));
            return;
        }
    }
    VEC_PUSH(arena, *groups, (Group){fault, diagnosis, finding, {0}});
    VEC_PUSH(arena, VEC_LAST(*groups).names, diagnosis.name);
}

static Groups group_faults(const Attempt *attempt, Faults faults, Answer *answer) {
    Arena *arena = attempt->inquiry->arena;
    Groups groups = {0};
    Strings passed_over = {0};
    size_t n_diagnosed = 0;

    for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_NOTE; severity++) {
        for (size_t i = 0; i < faults.n; i++) {
            const Fault *fault = &faults.items[i];
            if (fault->severity == severity && n_diagnosed++ < FAULTS_DIAGNOSED_MAX)
                add_to_groups(arena, &groups, attempt, fault);
            else if (fault->severity == severity)
                VEC_PUSH(arena, passed_over, fault->name);
        }
    }
    if (passed_over.n > 0)
        unchecked_add(arena, &answer->unchecked, strings_summarize(arena, passed_over, 3),
                      "these fail too; mend the faults above and ask again");
    return groups;
}

static void note_closed_directories(const Diagnosis *diagnosis, Answer *answer) {
    Inquiry *inquiry = diagnosis->attempt->inquiry;
    const char *reason = "you may not look into it, and it may hold the library";
    Strings closed = inquiry_index(inquiry)->closed;
    FOR_EACH (directory, closed)
        unchecked_add(inquiry->arena, &answer->unchecked, directory, reason);
    FOR_EACH (step, diagnosis->fault.lookup->steps)
        if (step.directory && step.candidate.outcome == OUTCOME_DENIED)
            unchecked_add(inquiry->arena, &answer->unchecked, step.directory, reason);
}

static bool is_worth_simulating(const Attempt *attempt, const Answer *answer) {
    /* A refused answer is thrown away. */
    return answer->findings.n < FINDINGS_SIMULATED_MAX && !host_refusal(attempt->world.host) &&
           !attempt->inquiry->question.unattended &&
           (!attempt->process || attempt->process->n_paths_tried <= PATHS_SIMULATED_MAX);
}

static void add_hints(Group *group, bool simulate) {
    if (blame_packages(&group->diagnosis, &group->finding))
        return;
    if (simulate && blame_target(&group->diagnosis, &group->finding))
        return;
    if (simulate)
        group->finding.hints = find_repairs(&group->diagnosis, group->fault);
    add_advice(&group->diagnosis, group->names, &group->finding);
    if (simulate)
        add_python_advice(&group->diagnosis, &group->finding);
    advise_under_slurm(group->diagnosis.attempt->inquiry, &group->finding);
    adapt_hints(group->diagnosis.attempt->inquiry, &group->finding);
}

/* Several faults may turn out to have one deeper cause. */
static bool is_repeated(const Answer *answer, const Finding *finding) {
    FOR_EACH (earlier, answer->findings)
        if (earlier.cause == finding->cause && streq(earlier.summary, finding->summary))
            return true;
    return false;
}

void add_findings(const Attempt *attempt, Faults faults, Answer *answer) {
    Groups groups = group_faults(attempt, faults, answer);
    FOR_EACH (group, groups) {
        add_hints(&group, is_worth_simulating(attempt, answer));
        if (cause_has(group.diagnosis.cause, TRAIT_NEEDS_INSTALL) && group.fault->kind == FAULT_LOOKUP &&
            group.fault->severity != SEVERITY_NOTE)
            note_closed_directories(&group.diagnosis, answer);
        advise_on_unread_modules(attempt->inquiry, &group.finding, &answer->unchecked);
        if (!is_repeated(answer, &group.finding))
            VEC_PUSH(attempt->inquiry->arena, answer->findings, group.finding);
    }
}
