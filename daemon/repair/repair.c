#include "repair/repair.h"

#include "cause/diagnose.h"
#include "repair/install.h"
#include "repair/remedies.h"
#include "repair/side-effects.h"
#include "repair/simulate.h"

enum {
    TRIALS_MAX = 64, /* for one remedy and all that has to follow it */
};

/* A plan, and the world after it. */
typedef struct Trial {
    Plan plan;
    const Attempt *attempt; /* NULL if the plan is no good */
    SideEffects effects;
} Trial;

typedef struct Repairer {
    const Diagnosis *diagnosis;
    const Fault *fault; /* that it is about */
    Arena *arena;
    Means means;
    bool as_root;
    unsigned trials_left;
} Repairer;

static Trial try_plan(Repairer *repairer, Plan plan, const Fault *fault) {
    const Attempt *before = repairer->diagnosis->attempt;
    if (repairer->trials_left == 0 || host_is_out_of_time(before->world.host))
        return (Trial){0};
    const Attempt *attempt = simulate(before, plan.actions, repairer->as_root);
    repairer->trials_left -= attempt != NULL;
    if (!attempt || !fault_is_gone(fault, attempt) || !fault_is_gone(repairer->fault, attempt))
        return (Trial){0};
    SideEffects effects = side_effects_of(before, attempt->world, &plan, repairer->as_root);
    return effects.unsafe ? (Trial){0} : (Trial){plan, attempt, effects};
}

/* Lower is better. Merely changing what is wrong with the library counts for less than any side effect. */
static size_t cost_of_step(const Trial *trial, const Fault *fault) {
    return library_is_well(fault, trial->attempt) ? trial->effects.changed.n : SIZE_MAX;
}

/* The best way to add a remedy for this fault to the plan so far. */
static Trial best_step(Repairer *repairer, const Trial *so_far, const Fault *fault) {
    Diagnosis diagnosis = diagnose(so_far->attempt, fault);
    Plans remedies = remedies_for(&diagnosis, repairer->means);
    Trial best = {0};

    FOR_EACH (remedy, remedies) {
        Trial trial = try_plan(repairer, plan_join(repairer->arena, &so_far->plan, &remedy), fault);
        if (trial.attempt && (!best.attempt || cost_of_step(&trial, fault) < cost_of_step(&best, fault)))
            best = trial;
        if (best.attempt && cost_of_step(&best, fault) <= so_far->effects.changed.n)
            break;
    }
    return best;
}

typedef VEC(const Attempt *) Attempts;

static bool has_all_faults_of(const Attempt *attempt, const Attempt *other) {
    FOR_EACH (fault, other->faults)
        if (fault_is_gone(&fault, attempt))
            return false;
    return true;
}

/* Two remedies can undo each other for ever. */
static bool goes_in_a_circle(Attempts earlier, const Attempt *next) {
    FOR_EACH (attempt, earlier)
        if (has_all_faults_of(next, attempt) && has_all_faults_of(attempt, next))
            return true;
    return false;
}

/* Goes on to the faults that the first one hid, for as long as there is a remedy for one. */
static Trial settle(Repairer *repairer, Trial trial) {
    Attempts earlier = {0};
    for (size_t i = 0; i < trial.attempt->faults.n;) {
        const Fault *fault = &trial.attempt->faults.items[i++];
        bool matters =
            fault->severity == SEVERITY_ERROR || fault->severity == repairer->diagnosis->fault.severity;
        Trial next = matters ? best_step(repairer, &trial, fault) : (Trial){0};
        if (next.attempt && !goes_in_a_circle(earlier, next.attempt)) {
            VEC_PUSH(repairer->arena, earlier, trial.attempt);
            trial = next;
            i = 0;
        }
    }
    return trial;
}

typedef struct Repair {
    Trial trial;
    Cure cure;
} Repair;

static bool is_of_use(Cure cure) {
    return cure <= CURE_BUT_FOR_INSTALL;
}

static bool is_better(const Repair *a, const Repair *b) {
    if (a->cure != b->cure)
        return a->cure < b->cure;
    return a->trial.effects.changed.n < b->trial.effects.changed.n;
}

static Repair best_repair(const Diagnosis *diagnosis, const Fault *fault, Means means) {
    bool as_root = means == FOR_ROOT;
    Repairer repairer = {diagnosis, fault, diagnosis_arena(diagnosis), means, as_root, 0};
    Repair best = {.cure = CURE_NONE};
    Plans remedies = remedies_for(diagnosis, means);

    FOR_EACH (remedy, remedies) {
        repairer.trials_left = TRIALS_MAX;
        Repair repair = {try_plan(&repairer, remedy, fault), CURE_NONE};
        if (!repair.trial.attempt)
            continue;
        repair.trial = settle(&repairer, repair.trial);
        repair.cure = cure_of(diagnosis->attempt, fault, repair.trial.attempt);
        if (is_of_use(repair.cure) && is_better(&repair, &best) &&
            (!as_root ||
             is_of_use(cure_after_ldconfig(diagnosis->attempt, fault, repair.trial.plan.actions))))
            best = repair;
        if (is_of_use(best.cure) && best.trial.effects.changed.n == 0)
            break;
    }
    return best;
}

static Strings names_left(Arena *arena, const Attempt *attempt, Stage stage) {
    Strings names = {0};
    FOR_EACH (fault, attempt->faults)
        if (fault.severity == SEVERITY_ERROR && fault.stage == stage)
            strings_add(arena, &names, fault.name);
    return names;
}

static Hint hint_from(Arena *arena, const Goal *goal, const Repair *repair, bool as_root) {
    const Trial *trial = &repair->trial;
    Hint hint = {plan_summary(arena, &trial->plan), VEC_CLONE(trial->plan.actions), as_root};
    VEC_PUSH(arena, hint.goals, goal);
    Strings missing = names_left(arena, trial->attempt, STAGE_LOAD);
    Strings unusable = names_left(arena, trial->attempt, STAGE_USE);

    if (trial->effects.changed.n > 0)
        hint.summary = arena_printf(arena, "%s Beware: this also changes what %s for %s.", hint.summary,
                                    as_root ? "every program gets" : "programs in this shell get",
                                    strings_summarize(arena, trial->effects.changed, 4));
    if (unusable.n > 0)
        hint.summary =
            arena_printf(arena, "%s It then loads, but %s has a fault of its own: ask again afterwards.",
                         hint.summary, strings_summarize(arena, unusable, 4));
    if (missing.n > 0) {
        hint.summary = arena_printf(arena, "%s It also needs %s, which must be installed.", hint.summary,
                                    strings_summarize(arena, missing, 4));
        Actions install = install_actions(trial->attempt, missing, as_root);
        FOR_EACH (action, install)
            VEC_PUSH(arena, hint.actions, action);
    }
    verify(&hint);
    return hint;
}

Hints find_repairs(const Diagnosis *diagnosis, const Goal *goal) {
    const Fault *fault = &goal->fault;
    Arena *arena = diagnosis->attempt->inquiry->arena;
    const Repair by_user = best_repair(diagnosis, fault, FOR_USER);
    const Repair by_root = best_repair(diagnosis, fault, FOR_ROOT);
    bool user_first =
        is_better(&by_user, &by_root) || (is_callers_own(diagnosis) && !is_better(&by_root, &by_user));

    Hints hints = {0};
    if (is_of_use(by_root.cure))
        VEC_PUSH(arena, hints, hint_from(arena, goal, &by_root, true));
    if (is_of_use(by_user.cure))
        VEC_INSERT(arena, hints, user_first ? 0 : hints.n, hint_from(arena, goal, &by_user, false));

    /* What starts a service or a notebook has no `module` command. */
    Repair by_modules = diagnosis->attempt->inquiry->question.target
                            ? (Repair){.cure = CURE_NONE}
                            : best_repair(diagnosis, fault, FOR_MODULES);
    /* A module that adds stubs adds a toolkit with them, which is still wanted. */
    if (is_of_use(by_modules.cure))
        VEC_INSERT(arena, hints, diagnosis->cause == CAUSE_STUB_LIBRARY ? hints.n : 0,
                   hint_from(arena, goal, &by_modules, false));
    return hints;
}
