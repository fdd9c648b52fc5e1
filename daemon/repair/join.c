#include "repair/join.h"

#include "answer/finding.h"
#include "catalog/families.h"
#include "repair/plan.h"
#include "repair/verify.h"

enum {
    /* Each one simulates all that came before it again. */
    GOALS_MAX = 16,
};

typedef struct Join {
    const Inquiry *inquiry;
    const Finding *finding;
    size_t rank; /* of the hint among the finding's */
    Hint hint;
    Strings told;    /* the summaries of the hints in it */
    Strings covered; /* the libraries that its summary does not speak of */
} Join;

static bool goes_with(const Hint *hint, const Hint *other) {
    return hint->needs_root == other->needs_root && hint->verified == other->verified &&
           hint->in_target == other->in_target;
}

static Hint with_goals_of(Arena *arena, Hint hint, const Hint *other) {
    hint.goals = VEC_CLONE(hint.goals);
    FOR_EACH (goal, other->goals)
        VEC_PUSH(arena, hint.goals, goal);
    return hint;
}

/* Returns whether the hint now reaches the other's goals too. */
static bool join_repair(Join *join, const Hint *other, const char *library, bool is_absorbed) {
    Arena *arena = join->inquiry->arena;
    Hint sum = with_goals_of(arena, join->hint, other);
    if (verify(&sum)) {
        if (!is_absorbed)
            strings_add(arena, &join->covered, library);
    } else {
        sum.actions = actions_join(arena, sum.actions, other->actions);
        if (!verify(&sum))
            return false;
        if (strings_add(arena, &join->told, other->summary))
            sum.summary = arena_printf(arena, "%s For %s too: %s", sum.summary, library, other->summary);
        else
            strings_add(arena, &join->covered, library);
    }
    join->hint = sum;
    return true;
}

/* The hint of the same rank is tried first, since it is most likely of the same kind. */
static void join_first_repair(Join *join, const Finding *other, bool is_absorbed) {
    for (size_t i = 0; i < other->hints.n; i++) {
        Hint hint = other->hints.items[(join->rank + i) % other->hints.n];
        if (join->hint.goals.n >= GOALS_MAX || host_is_out_of_time(join->inquiry->host))
            return;
        if (verify(&hint) && goes_with(&join->hint, &hint) &&
            join_repair(join, &hint, other->library, is_absorbed))
            return;
    }
}

/* Where its package is not known, root's hint for a missing library is a search for that. */
static bool gets_library(const Finding *finding, const Hint *hint) {
    return hint_has_action(hint, ACTION_INSTALL_PACKAGE) ||
           (cause_has(finding->cause, TRAIT_NEEDS_INSTALL) && hint->needs_root &&
            hint_has_action(hint, ACTION_INSPECT));
}

/* Only from the hint of the same rank, since the others are other ways to get the library. */
static void join_installation(Join *join, const Finding *other) {
    const Hint *hint = join->rank < other->hints.n ? &other->hints.items[join->rank] : NULL;
    if (!hint || !goes_with(&join->hint, hint) || !gets_library(other, hint) || join->hint.actions.n == 0 ||
        streq_ptr(other->library, join->finding->library))
        return;
    join->hint.actions = actions_join(join->inquiry->arena, join->hint.actions, hint->actions);
    strings_add(join->inquiry->arena, &join->covered, other->library);
}

static bool lacks_gpu_library(const Finding *finding) {
    return cause_has(finding->cause, TRAIT_NEEDS_INSTALL) && library_kit(finding->library);
}

static void take_in(Join *join, const Finding *other, bool is_absorbed) {
    if (other->severity == SEVERITY_NOTE || !other->library)
        return;
    if (join->hint.verified)
        join_first_repair(join, other, is_absorbed);
    else if (is_absorbed || (lacks_gpu_library(join->finding) && lacks_gpu_library(other)))
        join_installation(join, other);
}

static Hint widened(const Inquiry *inquiry, const Finding *finding, size_t rank, Findings others) {
    Join join = {inquiry, finding, rank, finding->hints.items[rank]};
    join.told = strings_of_one(inquiry->arena, join.hint.summary);
    verify(&join.hint);
    /* Those of its own origin were repaired with it from the start. */
    FOR_EACH (absorbed, finding->absorbed)
        if (!finding->origin || absorbed->origin != finding->origin)
            take_in(&join, absorbed, true);
    FOR_EACH (other, others) {
        take_in(&join, &other, false);
        FOR_EACH (absorbed, other.absorbed)
            take_in(&join, absorbed, false);
    }
    if (join.covered.n > 0)
        join.hint.summary = arena_printf(inquiry->arena, "%s The commands cover %s too.", join.hint.summary,
                                         strings_summarize(inquiry->arena, join.covered, 4));
    return join.hint;
}

void join_hints(const Inquiry *inquiry, Answer *answer) {
    Findings findings = answer->findings;
    if (answer->obstacle.kind || host_refusal(inquiry->host))
        return;
    for (size_t i = 0; i < findings.n; i++) {
        Findings others = i == 0 ? (Findings){findings.items + 1, findings.n - 1} : (Findings){0};
        Hints hints = {0};
        for (size_t rank = 0; rank < findings.items[i].hints.n; rank++)
            VEC_PUSH(answer->arena, hints, widened(inquiry, &findings.items[i], rank, others));
        findings.items[i].hints = hints;
    }
}
