/* A text raises several questions, and each has hints for itself alone. People paste the first hint and no
 * more, so it takes in the others' steps. Simulated repairs are simulated again as a whole. */
#include "base/path.h"
#include "catalog/families.h"
#include "explain/questions.h"
#include "repair/advice.h"
#include "repair/plan.h"

enum {
    /* Each one simulates all that came before it again. */
    JOINED_MAX = 8,
};

typedef struct Joiner {
    Explainer *explainer;
    Hint hint;
    VEC(const Mendable *) mended;
    Strings covered; /* the libraries that its summary does not speak of */
} Joiner;

static bool is_its_fault(const Fault *fault, const Finding *finding) {
    if (fault->severity == SEVERITY_NOTE || fault->kind == FAULT_DRIVER_TOO_OLD)
        return false;
    if (fault->finding)
        return fault->finding->cause == finding->cause;
    return fault->stage == STAGE_LOAD ||
           streq(path_basename(fault->name), path_basename(finding->library ?: ""));
}

static bool mends(Joiner *joiner, Actions actions, const Mendable *mendable) {
    Explainer *explainer = joiner->explainer;
    Inquiry *inquiry = inquiry_about(explainer, mendable->asked->view);
    World world;
    const Attempt *attempt = plan_simulate(inquiry, actions, joiner->hint.needs_root, &world)
                                 ? attempt_run(inquiry, world, ELF_SYMBOLS)
                                 : NULL;
    bool is_mended = attempt && !attempt->undecided && !inquiry->obstacle;
    for (size_t i = 0; is_mended && i < attempt->faults.n; i++)
        is_mended = !is_its_fault(&attempt->faults.items[i], &mendable->finding);
    explainer->inquiry->question = explainer->question;
    explainer->inquiry->obstacle = OBSTACLE_NONE;
    return is_mended;
}

static bool goes_with(const Hint *hint, const Hint *other) {
    return hint->needs_root == other->needs_root && hint->verified == other->verified &&
           hint->in_target == other->in_target;
}

static void join_repair(Joiner *joiner, const Mendable *mendable) {
    Arena *arena = joiner->explainer->arena;
    Hint *hint = &joiner->hint;
    if (!mendable->asked || joiner->mended.n >= JOINED_MAX || mends(joiner, hint->actions, mendable))
        return;
    FOR_EACH (other, mendable->finding.hints) {
        if (!goes_with(hint, &other) || !can_be_simulated(other.actions))
            continue;
        Actions actions = plans_join(arena, hint->actions, other.actions);
        bool mends_all = mends(joiner, actions, mendable);
        FOR_EACH (earlier, joiner->mended)
            mends_all = mends_all && mends(joiner, actions, earlier);
        if (!mends_all)
            continue;
        hint->actions = actions;
        if (strstr(hint->summary, other.summary))
            strings_add(arena, &joiner->covered, mendable->finding.library);
        else
            hint->summary = arena_printf(arena, "%s For %s too: %s", hint->summary, mendable->finding.library,
                                         other.summary);
        VEC_PUSH(arena, joiner->mended, mendable);
        return;
    }
}

/* Only from the hint of the same rank, since the others are other ways to get the library. */
static void join_installation(Joiner *joiner, const Mendable *mendable, size_t rank) {
    Hint *hint = &joiner->hint;
    const Hint *other = rank < mendable->finding.hints.n ? &mendable->finding.hints.items[rank] : NULL;
    if (!other || !goes_with(hint, other) || !hint_has_action(other, ACTION_INSTALL_PACKAGE) ||
        hint->actions.n == 0)
        return;
    hint->actions = plans_join(joiner->explainer->arena, hint->actions, other->actions);
    strings_add(joiner->explainer->arena, &joiner->covered, mendable->finding.library);
}

static bool lacks_gpu_library(const Finding *finding) {
    return cause_has(finding->cause, TRAIT_NEEDS_INSTALL) && finding->library && family_of(finding->library);
}

static Hint widened(Explainer *explainer, size_t position, size_t rank, bool for_all) {
    const Finding *finding = &explainer->answer.findings.items[position];
    Joiner joiner = {explainer, finding->hints.items[rank]};
    bool is_repair = joiner.hint.verified && can_be_simulated(joiner.hint.actions);
    const Mendable *all = explainer->mendables.items;

    for (const Mendable *own = all; own < all + explainer->mendables.n; own++)
        if (own->finding.summary == finding->summary && own->asked && joiner.mended.n == 0)
            VEC_PUSH(explainer->arena, joiner.mended, own);
    for (const Mendable *other = all; other < all + explainer->mendables.n; other++) {
        if (other->finding.summary == finding->summary || (other->position != position && !for_all))
            continue;
        if (is_repair && joiner.mended.n > 0)
            join_repair(&joiner, other);
        else if (!joiner.hint.verified && other->finding.library &&
                 !streq_ptr(other->finding.library, finding->library) &&
                 (other->position == position ||
                  (lacks_gpu_library(finding) && lacks_gpu_library(&other->finding))))
            join_installation(&joiner, other, rank);
    }
    if (joiner.covered.n > 0)
        joiner.hint.summary =
            arena_printf(explainer->arena, "%s The commands cover %s too.", joiner.hint.summary,
                         strings_summarize(explainer->arena, joiner.covered, 4));
    return joiner.hint;
}

/* The one that will be shown first: the worst, and what the host shows before a guess. */
static size_t leading_position(Findings findings) {
    size_t first = 0;
    for (size_t i = 1; i < findings.n; i++) {
        const Finding *best = &findings.items[first];
        const Finding *other = &findings.items[i];
        if (other->severity == best->severity ? best->from_text && !other->from_text
                                              : other->severity < best->severity)
            first = i;
    }
    return first;
}

void join_hints(Explainer *explainer) {
    Findings findings = explainer->answer.findings;
    size_t first = leading_position(findings);
    if (explainer->inquiry->obstacle || host_refusal(explainer->inquiry->host))
        return;

    for (size_t i = 0; i < findings.n; i++) {
        Hints hints = {0};
        for (size_t rank = 0; rank < findings.items[i].hints.n; rank++)
            VEC_PUSH(explainer->arena, hints, widened(explainer, i, rank, i == first));
        findings.items[i].hints = hints;
    }
}
