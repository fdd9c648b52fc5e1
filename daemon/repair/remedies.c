#include "repair/remedies.h"

#include "base/path.h"
#include "repair/proposer.h"

enum {
    BY_NAME = 1 << 3, /* it works through the search, so not for a library that is asked for by its path */
};

static const struct {
    Remedy *propose;
    unsigned when;
} remedies[] = {
    {unload_module, FOR_MODULES},
    {load_module, FOR_MODULES | BY_NAME},
    {make_executable, FOR_ROOT | FOR_USER},
    {refresh_cache, FOR_ROOT},
    {unregister_directory, FOR_ROOT},
    {stop_preloading, FOR_ROOT},
    {replace_file_by_link, FOR_ROOT | FOR_USER},
    {repoint_link, FOR_ROOT | FOR_USER},
    {repoint_directory_link, FOR_ROOT | FOR_USER},
    {restore_directory_link, FOR_ROOT | FOR_USER},
    {add_missing_link, FOR_ROOT | FOR_USER},
    {drop_from_environment, FOR_USER},
    {move_blocker_aside, FOR_ROOT},
    {register_directory, FOR_ROOT | BY_NAME},
    {link_into_system, FOR_ROOT | BY_NAME},
    {prepend_directory, FOR_USER | BY_NAME},
    {link_privately, FOR_USER | BY_NAME},
    {move_blocker_aside, FOR_USER},
    {preload, FOR_USER},
    {allow_executable_stack, FOR_USER},
};

static Plans plans_in_hints(Arena *arena, Hints hints, bool as_root) {
    Plans plans = {0};
    FOR_EACH (hint, hints) {
        if (hint.needs_root != as_root || hint.needs_reboot || !can_be_simulated(hint.actions))
            continue;
        VEC_PUSH(arena, plans, (Plan){.actions = hint.actions});
        VEC_PUSH(arena, VEC_LAST(plans).descriptions, text_trim(arena, hint.summary, "."));
    }
    return plans;
}

static bool is_schedulers_choice(const Diagnosis *diagnosis) {
    return diagnosis->cause == CAUSE_DEVICE_HIDDEN &&
           environment_get(diagnosis->attempt->world.environment, "SLURM_JOB_ID");
}

Plans remedies_for(const Diagnosis *diagnosis, Means means) {
    bool as_root = means == FOR_ROOT;
    Arena *arena = diagnosis->attempt->inquiry->arena;
    if (diagnosis->fault.finding)
        return means == FOR_MODULES || is_schedulers_choice(diagnosis)
                   ? (Plans){0}
                   : plans_in_hints(arena, diagnosis->fault.finding->hints, as_root);
    Proposer proposer = {
        .diagnosis = diagnosis, .host = diagnosis->attempt->world.host, .arena = arena, .as_root = as_root};
    Copies usable =
        diagnosis->good.n > 0 ? diagnosis->good : copies_of_kind(arena, diagnosis->copies, COPY_STAND_IN);
    FOR_EACH (copy, usable)
        if (proposer.copies.n < COPIES_TRIED_MAX &&
            (!as_root || (copy.candidate.library.resolution.root_only && copy.place != PLACE_MODULE)))
            VEC_PUSH(arena, proposer.copies, copy);

    bool by_name = !has_slash(diagnosis->fault.name) && diagnosis->attempt->process;
    FOR_ROWS (remedy, remedies)
        if ((remedy->when & means) && (by_name || !(remedy->when & BY_NAME)))
            remedy->propose(&proposer);
    return proposer.plans;
}

bool is_callers_own(const Diagnosis *diagnosis) {
    const Step *blocker = diagnosis->blocker;
    if (blocker)
        return blocker->source == SOURCE_LD_LIBRARY_PATH || !blocker->candidate.library.resolution.root_only;
    const Copy *best = diagnosis->good.n > 0 ? &diagnosis->good.items[0] : NULL;
    return best && (best->place == PLACE_BESIDE || best->place == PLACE_PREFIX);
}
