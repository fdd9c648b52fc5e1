#include "repair/advice.h"

#include "base/path.h"
#include "repair/container-advice.h"
#include "repair/file-advice.h"
#include "repair/install-environment.h"
#include "repair/missing-advice.h"
#include "repair/release-advice.h"
#include "repair/remedies.h"

static void no_advice(Adviser *adviser) {
    (void)adviser;
}

static void (*const advisers[CAUSE_COUNT])(Adviser *) = {
#define CAUSE(name, code, area, blocks, traits, rule, advice) advice,
#include "answer/causes.def"
#undef CAUSE
};

/* No change that we can vouch for works, as when the files belong to another user. */
static void advise_by_hand(Adviser *adviser) {
    const Diagnosis *diagnosis = adviser->diagnosis;
    if (diagnosis->good.n > 0)
        say(adviser, "Have %s load %s: put that file where it looks first for %s.",
            diagnosis->fault.victim ? path_basename(object_name(diagnosis->fault.victim)) : "the program",
            diagnosis->good.items[0].candidate.library.path, diagnosis->name);
    else
        say(adviser, "Ask whoever installed %s to restore it.", diagnosis->fault.name);
}

/* No search led to it, so no change to the host would keep it out. */
static bool holds_wrong_copy(const Adviser *adviser) {
    const Diagnosis *diagnosis = adviser->diagnosis;
    return !adviser->repaired && diagnosis->good.n > 0 && diagnosis->fault.suspect &&
           object_is_premapped(diagnosis->fault.suspect);
}

static void keep_unsimulated_hints(Adviser *adviser, Hints hints) {
    /* An exact fix that cannot be simulated, such as a chmod, is still better than a way round. */
    size_t position = adviser->diagnosis->cause == CAUSE_PERMISSION_DENIED ? 0 : adviser->hints->n;
    FOR_EACH (hint, hints)
        if (!is_left_to_simulation(&hint))
            VEC_INSERT(adviser->arena, *adviser->hints, position++, hint);
}

/* Any other copy is a stopgap for the one that the package was installed with. */
static bool restore_lost_file(Adviser *adviser) {
    const Diagnosis *diagnosis = adviser->diagnosis;
    Hint hint = diagnosis->fault.kind == FAULT_LOOKUP
                    ? conda_restoring_hint(diagnosis->attempt, adviser->names)
                    : (Hint){0};
    if (hint.summary)
        VEC_INSERT(adviser->arena, *adviser->hints, 0, hint);
    return hint.summary;
}

static void advise_on_library(Adviser *adviser) {
    const Diagnosis *diagnosis = adviser->diagnosis;
    if (restore_lost_file(adviser))
        return;
    if (diagnosis->fault.kind == FAULT_OTHER_LIBC)
        advise_other_libc(adviser);
    else if (holds_wrong_copy(adviser))
        say(adviser,
            "Start the program again. If it opens this file by its path, change that to %s in its settings.",
            diagnosis->good.items[0].place <= PLACE_CONFIGURED
                ? diagnosis->name
                : diagnosis->good.items[0].candidate.library.path);
    else if (diagnosis->fault.stage != STAGE_PRELOAD)
        advisers[diagnosis->cause](adviser);
    else if (!adviser->repaired)
        say(adviser, "Take %s out of LD_PRELOAD or /etc/ld.so.preload.", diagnosis->fault.name);
}

void add_advice(const Diagnosis *diagnosis, Strings names, Finding *finding) {
    const Attempt *attempt = diagnosis->attempt;
    Adviser adviser = {diagnosis, attempt->world.host, attempt->inquiry->arena, names,
                       finding,   &finding->hints,     finding->hints.n > 0};
    keep_unsimulated_hints(&adviser, own_hints(diagnosis));
    if (diagnosis->fault.kind != FAULT_KERNEL && diagnosis->fault.kind != FAULT_STACK)
        advise_on_library(&adviser);
    if (finding->hints.n == 0)
        advise_by_hand(&adviser);
}
