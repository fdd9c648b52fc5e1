#include "formats/gpu-code-excerpt.h"

#include "formats/offload-bundle.h"

/* Every text ends with one of these lines, so that a cut one is not taken for whole. */
static const char *const last_lines[] = {[CODE_NO_SECTION] = "no such section",
                                         [CODE_LISTED] = "end",
                                         [CODE_INCOMPLETE] = "incomplete",
                                         [CODE_DAMAGED] = ""};

enum {
    /* A library has a few dozen kinds of module. A file with more only gets a longer text. */
    GROUPS_COMPARED_MAX = 64,
    /* Beyond what the caps of the parsers let a file give. */
    MODULES_MAX = 1 << 18,
    TEXT_BYTES_MAX = 8 << 20,
};

/* `ret_lines` gets those above the last. */
static CodeExtent split_lines(Arena *arena, const char *text, Strings *ret_lines) {
    *ret_lines = text_words(arena, strnlen(text, TEXT_BYTES_MAX) < TEXT_BYTES_MAX ? text : "", "\n");
    const char *last = ret_lines->n > 0 ? ret_lines->items[--ret_lines->n] : "";
    CodeExtent extent = ret_lines->n > 0 ? CODE_LISTED : CODE_NO_SECTION;
    while (extent < CODE_DAMAGED && !streq(last, last_lines[extent]))
        extent++;
    return extent;
}

static bool has_same_targets(const ModuleGroup *group, const FatbinModule *module) {
    if (group->targets.n != module->n_targets)
        return false;
    for (size_t i = 0; i < module->n_targets; i++) {
        GpuTarget a = group->targets.items[i], b = module->targets[i];
        if (a.kind != b.kind || a.capability != b.capability || a.variant != b.variant ||
            a.ptx_version != b.ptx_version)
            return false;
    }
    return true;
}

void fatbin_summary_add(Arena *arena, FatbinSummary *summary, const FatbinModule *module) {
    for (size_t back = 1; back <= MIN(summary->groups.n, GROUPS_COMPARED_MAX); back++) {
        ModuleGroup *known = &summary->groups.items[summary->groups.n - back];
        if (has_same_targets(known, module)) {
            known->n_modules++;
            return;
        }
    }
    ModuleGroup group = {1};
    for (size_t i = 0; i < module->n_targets; i++)
        VEC_PUSH(arena, group.targets, module->targets[i]);
    VEC_PUSH(arena, summary->groups, group);
}

/* As in sm_90a and compute_75:808. */
static const char *target_to_word(Arena *arena, GpuTarget target) {
    const char *name = gpu_target_name(arena, target);
    return target.kind == GPU_PTX ? arena_printf(arena, "%s:%u", name, target.ptx_version) : name;
}

const char *fatbin_summary_to_text(Arena *arena, const FatbinSummary *summary) {
    Buffer text = {0};
    FOR_EACH (group, summary->groups) {
        _cleanup_(arena_done) Arena scratch = {0};
        buffer_add(arena, &text, arena_printf(&scratch, "%zu", group.n_modules));
        FOR_EACH (target, group.targets)
            buffer_add(arena, &text, arena_printf(&scratch, " %s", target_to_word(&scratch, target)));
        buffer_add(arena, &text, "\n");
    }
    buffer_add(arena, &text, last_lines[summary->extent]);
    return buffer_text(&text);
}

static bool target_from_word(Arena *arena, const char *word, GpuTarget *ret) {
    const char *ptx = starts_with(word, "compute_");
    const char *rest = ptx ?: starts_with(word, "sm_") ?: "";
    *ret = (GpuTarget){ptx ? GPU_PTX : GPU_MACHINE_CODE, leading_number(rest)};
    rest += strspn(rest, DIGITS);
    if (*rest == 'a' || *rest == 'f')
        ret->variant = *rest++;
    ret->ptx_version = leading_number(starts_with(rest, ":") ?: "");
    return streq(word, target_to_word(arena, *ret));
}

static bool group_from_line(Arena *arena, const char *line, ModuleGroup *ret) {
    _cleanup_(arena_done) Arena scratch = {0};
    if (strlen(line) > (FATBIN_TARGETS_MAX + 1) * sizeof(" compute_4294967295a:4294967295"))
        return false;
    Strings words = text_words(&scratch, line, " ");
    *ret = (ModuleGroup){leading_number(line)};
    for (size_t i = 1; i < words.n; i++) {
        GpuTarget target;
        if (!target_from_word(&scratch, words.items[i], &target))
            return false;
        VEC_PUSH(arena, ret->targets, target);
    }
    return ret->n_modules > 0 && ret->targets.n > 0 && ret->targets.n <= FATBIN_TARGETS_MAX;
}

FatbinSummary fatbin_summary_from_text(Arena *arena, const char *text) {
    _cleanup_(arena_done) Arena scratch = {0};
    Strings lines;
    FatbinSummary summary = {split_lines(&scratch, text, &lines)};
    size_t room = MODULES_MAX;
    FOR_EACH (line, lines) {
        ModuleGroup group;
        if (summary.extent == CODE_DAMAGED || !group_from_line(arena, line, &group) || group.n_modules > room)
            return (FatbinSummary){CODE_DAMAGED};
        room -= group.n_modules;
        VEC_PUSH(arena, summary.groups, group);
    }
    return summary;
}

const char *bundle_summary_to_text(Arena *arena, const BundleSummary *summary) {
    Buffer text = {0};
    FOR_EACH (target, summary->targets) {
        buffer_add(arena, &text, target);
        buffer_add(arena, &text, "\n");
    }
    buffer_add(arena, &text, last_lines[summary->extent]);
    return buffer_text(&text);
}

BundleSummary bundle_summary_from_text(Arena *arena, const char *text) {
    _cleanup_(arena_done) Arena scratch = {0};
    Strings lines;
    BundleSummary summary = {split_lines(&scratch, text, &lines)};
    FOR_EACH (line, lines)
        if (summary.extent == CODE_DAMAGED ||
            !offload_targets_add(arena, &summary.targets, span_of_text(line)))
            return (BundleSummary){CODE_DAMAGED};
    return summary;
}
