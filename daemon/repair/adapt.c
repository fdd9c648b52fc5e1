#include "answer/finding.h"
#include "base/path.h"
#include "repair/adapt-parts.h"
#include "repair/plan.h"

static const char *with_home(Arena *arena, const char *text, const char *home) {
    return text ? text_replace(arena, text, HOME_PLACEHOLDER, home) : NULL;
}

Change change_of(const Inquiry *inquiry, Actions actions, const char *home) {
    Arena *arena = inquiry->arena;
    Change change = {0};
    Environment environment = inquiry->question.environment;
    Strings names = {0};
    FOR_EACH (action, actions) {
        action.path = with_home(arena, action.path, home);
        action.value = with_home(arena, action.value, home);
        if (action_changes_variable(&action)) {
            environment = change_variable(arena, environment, &action);
            strings_add(arena, &names, action.name);
        } else {
            VEC_PUSH(arena, change.files, action);
        }
    }
    FOR_EACH (name, names)
        VEC_PUSH(arena, change.variables, (Variable){name, environment_get(environment, name)});
    return change;
}

bool fits_on_a_line(Environment variables) {
    FOR_EACH (variable, variables)
        if (variable.value && strpbrk(variable.value, "\r\n"))
            return false;
    return true;
}

const char *describe_variables(Arena *arena, Environment variables) {
    Strings names = {0};
    FOR_EACH (variable, variables)
        VEC_PUSH(arena, names, variable.name);
    return strings_summarize(arena, names, names.n);
}

static Hint adapt_to_target(const Inquiry *inquiry, Hint hint) {
    const Target *target = inquiry->question.target;
    const char *home = environment_get(target->environment, "HOME");
    if (is_empty(home) || !path_is_absolute(home))
        home = HOME_PLACEHOLDER;
    if (!hint_changes_variables(&hint)) {
        if (hint.actions.n > 0 && target->pid)
            hint.summary = arena_printf(inquiry->arena, "%s Then start %s again.", hint.summary,
                                        target->unit ? target->unit->name : "the program");
        return hint;
    }
    if (target->unit)
        return as_drop_in(inquiry, &hint, home);
    if (target->is_notebook && !target->foreign && !streq(home, HOME_PLACEHOLDER))
        return as_kernelspec(inquiry, &hint, home);
    Hint by_launcher = target->desktop_entry && !streq(home, HOME_PLACEHOLDER)
                           ? as_desktop_entry(inquiry, &hint, home)
                           : (Hint){0};
    return by_launcher.summary ? by_launcher : for_a_new_start(inquiry, hint, home);
}

void adapt_hints(Inquiry *inquiry, Finding *finding) {
    const Target *target = inquiry->question.target;
    Hints hints = {0};
    FOR_EACH (original, finding->hints) {
        Hint hint = target ? adapt_to_target(inquiry, original) : original;
        bool is_drop_in = target && target->unit && hint_changes_variables(&original);
        bool goes_first =
            target && (target->unit || target->is_notebook) && hint_changes_variables(&original) &&
            original.verified &&
            (finding->cause == CAUSE_ENVIRONMENT_DIFFERS || finding->cause == CAUSE_NOT_ON_SEARCH_PATH);
        hint.in_target = host_options(inquiry->host)->foreign && !is_drop_in &&
                         !cause_has(finding->cause, TRAIT_OUTSIDE_CONTAINERS);
        if (hint.summary)
            VEC_INSERT(inquiry->arena, hints, goes_first ? 0 : hints.n, hint);
    }

    /* Outside a shell, what lasts is better than what needs no root. */
    if (target && !target->unit && !target->is_notebook && !target->has_terminal && hints.n > 1 &&
        finding->cause == CAUSE_ENVIRONMENT_DIFFERS && hints.items[1].needs_root && hints.items[1].verified) {
        Hint by_root = hints.items[1];
        hints.items[1] = hints.items[0];
        hints.items[0] = by_root;
    }
    finding->hints = hints;
    if (hints.n == 0 && target)
        finding_add_hint(inquiry->arena, finding, true,
                         "Install %s in a place that only root can write to, such as /opt, and ask again.",
                         finding->library);
}
