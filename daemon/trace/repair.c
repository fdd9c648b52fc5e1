/* A command may have met several faults, each of which was a question of its own. The first finding's hints
 * are to repair the whole command, so they take in those of the others where the sum passes the simulation.
 */
#include "base/path.h"
#include "repair/plan.h"
#include "trace/parts.h"

enum {
    VICTIMS_MAX = 16,
};

static Hint *checked_hint(const Finding *finding, bool as_root) {
    for (size_t i = 0; finding->severity != SEVERITY_NOTE && i < finding->hints.n; i++) {
        Hint *hint = &finding->hints.items[i];
        if (hint->verified && hint->needs_root == as_root)
            return hint;
    }
    return NULL;
}

void remember_victim(Judge *judge, const Suspect *suspect, const Finding *finding) {
    Victim victim = {*suspect, finding->library, {checked_hint(finding, false), checked_hint(finding, true)}};
    FOR_EACH (known, judge->victims)
        if (streq(known.suspect.name, suspect->name) && streq_ptr(known.library, victim.library))
            return;
    if ((victim.has_repair[false] || victim.has_repair[true]) && judge->victims.n <= VICTIMS_MAX)
        VEC_PUSH(judge->arena, judge->victims, victim);
}

static bool cures(Judge *judge, const Victim *victim, Actions actions, bool as_root) {
    Inquiry *inquiry = inquiry_for(judge, &victim->suspect);
    World world;
    /* This tells which of the loaded libraries a new process would search for again. */
    attempt_run(inquiry, (World){inquiry->host, inquiry->question.environment}, ELF_HEADERS);
    if (!plan_simulate(inquiry, actions, as_root, &world))
        return false;

    const Attempt *attempt = attempt_run(inquiry, world, ELF_SYMBOLS);
    FOR_EACH (fault, attempt->faults)
        if (fault.severity != SEVERITY_NOTE &&
            (fault.stage == STAGE_LOAD ||
             streq_ptr(fault.finding ? fault.finding->library : path_basename(fault.name), victim->library)))
            return false;
    return !attempt->undecided && !inquiry->obstacle;
}

static void join_hints(Judge *judge, bool as_root) {
    Arena *arena = judge->arena;
    Hint *first = checked_hint(judge->answer.findings.items, as_root);
    Plan plan = {0};
    Strings others = {0};
    FOR_EACH (finding, judge->answer.findings) {
        const Hint *hint = first ? checked_hint(&finding, as_root) : NULL;
        if (!hint)
            continue;
        plan.actions = plans_join(arena, plan.actions, hint->actions);
        strings_add(arena, &plan.descriptions, hint->summary);
        if (hint != first)
            strings_add(arena, &others, finding.library);
    }
    if (others.n == 0)
        return;

    FOR_EACH (victim, judge->victims)
        if (victim.has_repair[as_root] && !cures(judge, &victim, plan.actions, as_root))
            return;
    first->actions = plan.actions;
    first->summary =
        arena_printf(arena, "%s This also repairs %s, below.", strings_join(arena, plan.descriptions, " "),
                     strings_summarize(arena, others, 4));
}

void repair_whole_command(Judge *judge) {
    if (judge->answer.findings.n < 2 || judge->victims.n > VICTIMS_MAX)
        return;
    join_hints(judge, true);
    join_hints(judge, false);
}
