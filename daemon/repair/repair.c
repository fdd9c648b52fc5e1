#include "repair/repair.h"

#include "base/path.h"
#include "repair/advice.h"
#include "repair/remedies.h"
#include "repair/side-effects.h"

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
    Inquiry *inquiry;
    Means means;
    bool as_root;
    unsigned trials_left;
} Repairer;

static const char *culprit_path(const Fault *fault) {
    if (fault->finding)
        return cause_code(fault->finding->cause);
    if (fault->suspect)
        return fault->suspect->library.node->path;
    const Step *last = fault->lookup ? lookup_last_step(fault->lookup) : NULL;
    return last ? last->candidate.library.path : NULL;
}

static bool is_same_fault(const Fault *a, const Fault *b) {
    return a->kind == b->kind && streq(a->name, b->name) && streq_ptr(culprit_path(a), culprit_path(b));
}

static bool still_has(const Attempt *attempt, const Fault *fault) {
    FOR_EACH (other, attempt->faults)
        if (is_same_fault(&other, fault))
            return true;
    return false;
}

static bool still_troubles(const Attempt *attempt, const char *name) {
    FOR_EACH (fault, attempt->faults)
        if (streq(fault.name, name) && fault.severity != SEVERITY_NOTE && fault.kind != FAULT_DRIVER_TOO_OLD)
            return true;
    return false;
}

static Trial try_plan(Repairer *repairer, Plan plan, const Fault *fault) {
    World world;
    if (repairer->trials_left == 0 ||
        !plan_simulate(repairer->inquiry, plan.actions, repairer->as_root, &world))
        return (Trial){0};
    repairer->trials_left--;

    const Attempt *attempt = attempt_run(repairer->inquiry, world, ELF_SYMBOLS);
    if (attempt->undecided || still_has(attempt, fault) || still_has(attempt, repairer->fault))
        return (Trial){0};
    SideEffects effects = side_effects_of(repairer->diagnosis->attempt, world, &plan, repairer->as_root);
    return effects.unsafe ? (Trial){0} : (Trial){plan, attempt, effects};
}

/* Lower is better. Merely changing what is wrong with the library counts for less than any side effect. */
static size_t cost_of_step(const Trial *trial, const Fault *fault) {
    return still_troubles(trial->attempt, fault->name) ? SIZE_MAX : trial->effects.changed.n;
}

/* The best way to add a remedy for this fault to the plan so far. */
static Trial best_step(Repairer *repairer, const Trial *so_far, const Fault *fault) {
    Diagnosis diagnosis = diagnose(so_far->attempt, fault);
    Plans remedies = remedies_for(&diagnosis, repairer->means);
    Trial best = {0};

    FOR_EACH (remedy, remedies) {
        Trial trial = try_plan(repairer, plan_join(repairer->inquiry->arena, &so_far->plan, &remedy), fault);
        if (trial.attempt && (!best.attempt || cost_of_step(&trial, fault) < cost_of_step(&best, fault)))
            best = trial;
        if (best.attempt && cost_of_step(&best, fault) <= so_far->effects.changed.n)
            break;
    }
    return best;
}

/* Goes on to the faults that the first one hid, for as long as there is a remedy for one. */
static Trial settle(Repairer *repairer, Trial trial) {
    for (size_t i = 0; i < trial.attempt->faults.n;) {
        const Fault *fault = &trial.attempt->faults.items[i++];
        bool matters =
            fault->severity == SEVERITY_ERROR || fault->severity == repairer->diagnosis->fault.severity;
        Trial next = matters ? best_step(repairer, &trial, fault) : (Trial){0};
        if (next.attempt) {
            trial = next;
            i = 0;
        }
    }
    return trial;
}

/* Best first. */
typedef enum Result {
    RESULT_LOADS,
    RESULT_NEEDS_INSTALL, /* all that is left is a library which is nowhere on the host */
    RESULT_USELESS,
} Result;

static bool was_brought_by_change(const Repairer *repairer, const Attempt *after, const Fault *fault) {
    const Attempt *before = repairer->diagnosis->attempt;
    if (fault->finding)
        return repairer->fault->finding && !still_has(before, fault) &&
               streq(fault->finding->library, repairer->fault->finding->library);
    if (fault->kind == FAULT_DRIVER_TOO_OLD ||
        (fault->kind == FAULT_LOOKUP && !lookup_last_step(fault->lookup)))
        return false;
    return !still_has(before, fault) && !resolves_alike(before, after->world, fault->name);
}

static Result result_of(const Repairer *repairer, const Attempt *after, const Fault *original) {
    if (still_has(after, original) || still_troubles(after, original->name))
        return RESULT_USELESS;

    Result result = RESULT_LOADS;
    FOR_EACH (fault, after->faults) {
        if (fault.severity != SEVERITY_ERROR)
            continue;
        if (fault.stage == STAGE_USE ? was_brought_by_change(repairer, after, &fault)
                                     : !cause_has(diagnose(after, &fault).cause, TRAIT_NEEDS_INSTALL))
            return RESULT_USELESS;
        if (fault.stage == STAGE_LOAD)
            result = RESULT_NEEDS_INSTALL;
    }
    return result;
}

static bool survives_ldconfig(Repairer *repairer, const Trial *trial, const Fault *fault) {
    Actions actions = trial->plan.actions;
    actions.capacity = actions.n;
    VEC_PUSH(repairer->inquiry->arena, actions, (Action){.kind = ACTION_RUN_LDCONFIG});

    World world;
    return plan_simulate(repairer->inquiry, actions, true, &world) &&
           result_of(repairer, attempt_run(repairer->inquiry, world, ELF_SYMBOLS), fault) != RESULT_USELESS;
}

typedef struct Repair {
    Trial trial;
    Result result;
} Repair;

static bool is_better(const Repair *a, const Repair *b) {
    if (a->result != b->result)
        return a->result < b->result;
    return a->trial.effects.changed.n < b->trial.effects.changed.n;
}

static Repair best_repair(const Diagnosis *diagnosis, const Fault *fault, Means means) {
    bool as_root = means == FOR_ROOT;
    Repairer repairer = {diagnosis, fault, diagnosis->attempt->inquiry, means, as_root, 0};
    Repair best = {.result = RESULT_USELESS};
    Plans remedies = remedies_for(diagnosis, means);

    FOR_EACH (remedy, remedies) {
        repairer.trials_left = TRIALS_MAX;
        Repair repair = {try_plan(&repairer, remedy, fault), RESULT_USELESS};
        if (!repair.trial.attempt)
            continue;
        repair.trial = settle(&repairer, repair.trial);
        repair.result = result_of(&repairer, repair.trial.attempt, fault);
        if (repair.result != RESULT_USELESS && is_better(&repair, &best) &&
            (!as_root || survives_ldconfig(&repairer, &repair.trial, fault)))
            best = repair;
        if (best.result != RESULT_USELESS && best.trial.effects.changed.n == 0)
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

static Hint hint_from(Arena *arena, const Repair *repair, bool as_root) {
    const Trial *trial = &repair->trial;
    Hint hint = {plan_summary(arena, &trial->plan), trial->plan.actions, as_root,
                 repair->result == RESULT_LOADS};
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
    return hint;
}

Hints find_repairs(const Diagnosis *diagnosis, const Fault *fault) {
    Arena *arena = diagnosis->attempt->inquiry->arena;
    const Repair by_user = best_repair(diagnosis, fault, FOR_USER);
    const Repair by_root = best_repair(diagnosis, fault, FOR_ROOT);
    bool user_first =
        is_better(&by_user, &by_root) || (is_callers_own(diagnosis) && !is_better(&by_root, &by_user));

    Hints hints = {0};
    if (by_root.result != RESULT_USELESS)
        VEC_PUSH(arena, hints, hint_from(arena, &by_root, true));
    if (by_user.result != RESULT_USELESS)
        VEC_INSERT(arena, hints, user_first ? 0 : hints.n, hint_from(arena, &by_user, false));

    /* What starts a service or a notebook has no `module` command. */
    Repair by_modules = diagnosis->attempt->inquiry->question.target
                            ? (Repair){.result = RESULT_USELESS}
                            : best_repair(diagnosis, fault, FOR_MODULES);
    /* A module that adds stubs adds a toolkit with them, which is still wanted. */
    if (by_modules.result != RESULT_USELESS)
        VEC_INSERT(arena, hints, diagnosis->cause == CAUSE_STUB_LIBRARY ? hints.n : 0,
                   hint_from(arena, &by_modules, false));
    return hints;
}
