#include "answer/finding.h"

Finding finding_new(Arena *arena, Finding head, const char *summary, ...) {
    va_list arguments;
    va_start(arguments, summary);
    head.summary = arena_vprintf(arena, summary, arguments);
    va_end(arguments);
    return head;
}

Finding *findings_add(Arena *arena, Findings *findings, Finding head, const char *summary, ...) {
    va_list arguments;
    va_start(arguments, summary);
    head.summary = arena_vprintf(arena, summary, arguments);
    va_end(arguments);
    VEC_PUSH(arena, *findings, head);
    return &VEC_LAST(*findings);
}

void finding_set_summary(Arena *arena, Finding *finding, const char *subject, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    finding->subject = subject;
    finding->summary = arena_vprintf(arena, format, arguments);
    va_end(arguments);
}

void finding_add_evidence(Arena *arena, Finding *finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    strings_add(arena, &finding->evidence, arena_vprintf(arena, format, arguments));
    va_end(arguments);
}

Hint *finding_add_hint(Arena *arena, Finding *finding, bool needs_root, const char *summary, ...) {
    va_list arguments;
    va_start(arguments, summary);
    VEC_PUSH(arena, finding->hints,
             (Hint){.summary = arena_vprintf(arena, summary, arguments), .needs_root = needs_root});
    va_end(arguments);
    return &VEC_LAST(finding->hints);
}

void hint_add_command(Arena *arena, Hint *hint, const char *const *words) {
    VEC_PUSH(arena, hint->actions, action_running(arena, ACTION_RUN_COMMAND, words));
}

void hint_add_managers_command(Arena *arena, Hint *hint, const char *const *words) {
    VEC_PUSH(arena, hint->actions, action_running(arena, ACTION_MANAGE_PACKAGES, words));
}

void hint_add_inspection(Arena *arena, Hint *hint, const char *const *words) {
    VEC_PUSH(arena, hint->actions, action_running(arena, ACTION_INSPECT, words));
}

/* They are those of the table of package managers. */
void hint_add_fixed_commands(Arena *arena, Hint *hint, const char *const *lines) {
    FOR_STRINGS (line, lines)
        VEC_PUSH(arena, hint->actions,
                 (Action){ACTION_MANAGE_PACKAGES, .words = text_words(arena, line, " ")});
}

bool hint_has_action(const Hint *hint, ActionKind kind) {
    FOR_EACH (action, hint->actions)
        if (action.kind == kind)
            return true;
    return false;
}

bool hint_changes_variables(const Hint *hint) {
    FOR_EACH (action, hint->actions)
        if (action_changes_variable(&action))
            return true;
    return false;
}

const Finding *finding_on_the_surface(const Finding *finding) {
    bool has_replaced = cause_has(finding->cause, TRAIT_UNDERLYING) && finding->absorbed.n > 0;
    return has_replaced ? finding->absorbed.items[0] : finding;
}

static bool comes_before(const Finding *a, const Finding *b) {
    if (a->severity != b->severity)
        return a->severity < b->severity;
    if ((a->cause == CAUSE_GPU_LOST) != (b->cause == CAUSE_GPU_LOST))
        return a->cause == CAUSE_GPU_LOST;
    return !a->from_text && b->from_text;
}

void findings_sort(Arena *arena, Findings *findings) {
    Findings sorted = {0};
    FOR_EACH (finding, *findings) {
        size_t position = sorted.n;
        while (position > 0 && comes_before(&finding, &sorted.items[position - 1]))
            position--;
        VEC_INSERT(arena, sorted, position, finding);
    }
    *findings = sorted;
}

bool findings_have_alarm(Findings findings) {
    FOR_EACH (finding, findings)
        if (finding.severity != SEVERITY_NOTE)
            return true;
    return false;
}
