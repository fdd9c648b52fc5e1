/* The profiles become a table with a line for each property and a cell for each side. Each line splits the
 * sides into camps, and lines that split them alike are told as one difference. */
#include "compare/compare.h"

#include <stdio.h>

enum {
    CELLS_MAX = 4 << 20,
    DIFFERENCES_MAX = 2000,
};

typedef struct Line {
    const Property *first;
    const Property **cells; /* NULL for a side that lacks it */
    bool rests_on_log;
    bool differs;
} Line;

typedef struct Comparer {
    Arena *arena;
    Comparison result;
    VEC(Line *) lines;
    /* Each by a spelling of what makes two the same. */
    StringMap lines_by_key;
    StringMap merged;
    StringMap gaps;
    StringMap cited; /* for a root cause, whether a verdict of each side has told it */
} Comparer;

/* A difference while it gains subjects. The first of each kit are named before the others. */
typedef struct Merged {
    Difference *difference;
    StringSet kits;
} Merged;

/* The texts are interned, so an address stands for one. */
typedef struct LineKey {
    char text[48];
} LineKey;

static LineKey line_key(Topic topic, const char *key) {
    LineKey spelling;
    snprintf(spelling.text, sizeof(spelling.text), "%u %p", topic, (const void *)key);
    return spelling;
}

static void enter_property(Comparer *comparer, size_t side, const Property *property) {
    Arena *arena = comparer->arena;
    size_t n_sides = comparer->result.sides.n;
    LineKey key = line_key(property->topic, property->key);
    Line *line = string_map_get(&comparer->lines_by_key, key.text);
    if (!line && comparer->lines.n * n_sides >= CELLS_MAX) {
        comparer->result.is_cut = true;
        return;
    }
    if (!line) {
        line = ARENA_NEW(arena, Line, property, arena_alloc(arena, n_sides, sizeof(const Property *)));
        string_map_put(arena, &comparer->lines_by_key, arena_strdup(arena, key.text), line);
        VEC_PUSH(arena, comparer->lines, line);
    }
    line->cells[side] = line->cells[side] ?: property;
    line->rests_on_log |= property->cause.is_logged;
}

static const char *name_of(const Line *line) {
    return line->first->name ?: line->first->key;
}

/* As the user gave them, or by weight. */
static bool has_own_order(Topic topic) {
    return topic < TOPIC_LIBRARY_VERDICT || topic == TOPIC_FINDING || topic == TOPIC_DRIVER_DETAIL ||
           topic == TOPIC_SYSTEM;
}

static int line_compare(const void *first, const void *second) {
    const Line *a = *(const Line *const *)first;
    const Line *b = *(const Line *const *)second;
    return version_compare(name_of(a), name_of(b)) ?: strcmp(a->first->key, b->first->key);
}

static bool is_unknown(const Side *side, const Line *line, const Property *cell) {
    bool may_hide_fault = line->rests_on_log && cell && !cell->cause.code;
    FOR_EACH (profile, side->profiles)
        if (may_hide_fault ? profile->is_unseen[TOPIC_LOGGED_FAULT]
                           : !cell && profile->is_unseen[line->first->topic])
            return true;
    return cell && !cell->value;
}

static int camp_compare(const void *first, const void *second) {
    const Camp *a = first;
    const Camp *b = second;
    if (a->sides.n != b->sides.n)
        return a->sides.n > b->sides.n ? -1 : 1;
    return a->sides.items[0] < b->sides.items[0] ? -1 : 1;
}

typedef struct Split {
    Camps camps;
    Indices unknown;
    size_t n_known;
    bool is_all_absence; /* or like it */
    bool is_all_on_cpu;  /* for whatever reasons */
} Split;

static Split split_sides(const Comparer *comparer, Arena *scratch, const Line *line) {
    const char *absence = topic_facts(line->first->topic)->absence;
    Split split = {.is_all_absence = true,
                   .is_all_on_cpu = topic_facts(line->first->topic)->section == SECTION_VERDICTS};
    StringMap by_value = {0};
    VEC(Camp *) camps = {0};
    for (size_t i = 0; i < comparer->result.sides.n; i++) {
        const Property *cell = line->cells[i];
        if (is_unknown(&comparer->result.sides.items[i], line, cell)) {
            VEC_PUSH(scratch, split.unknown, i);
            continue;
        }
        if (!cell && !absence)
            continue;
        Camp camp = cell ? (Camp){cell->value, .cause = cell->cause} : (Camp){absence, true};
        const char *key =
            arena_printf(scratch, "%p %p", (const void *)camp.value, (const void *)camp.cause.identity);
        Camp *known = string_map_get(&by_value, key);
        if (!known) {
            known = arena_copy(scratch, &camp, sizeof(camp));
            string_map_put(scratch, &by_value, key, known);
            VEC_PUSH(scratch, camps, known);
        }
        VEC_PUSH(scratch, known->sides, i);
        split.n_known++;
        split.is_all_absence &= !cell || cell->is_like_absence;
        split.is_all_on_cpu &= streq(camp.value, WORKS_ON_CPU);
    }
    FOR_EACH (camp, camps)
        VEC_PUSH(scratch, split.camps, *camp);
    VEC_SORT(split.camps, camp_compare);
    return split;
}

static const char *spell_indices(Arena *arena, Indices indices) {
    Buffer spelling = {0};
    FOR_EACH (index, indices) {
        char number[24];
        snprintf(number, sizeof(number), "%zx,", index);
        buffer_add(arena, &spelling, number);
    }
    return buffer_text(&spelling);
}

static Indices copy_indices(Arena *arena, Indices indices) {
    return (Indices){arena_copy(arena, indices.items, indices.n * sizeof(size_t)), indices.n};
}

/* A finding has a gap to itself, since it is worth knowing even if it cannot be compared. */
static void add_gap(Comparer *comparer, Arena *scratch, const Line *line, const Split *split) {
    Arena *arena = comparer->arena;
    Section section = topic_facts(line->first->topic)->section;
    const char *key =
        arena_printf(scratch, "%u %p %s", section, section == SECTION_FINDINGS ? (const void *)line : NULL,
                     spell_indices(scratch, split->unknown));
    Gap *gap = string_map_get(&comparer->gaps, key);
    if (!gap && comparer->result.gaps.n == DIFFERENCES_MAX) {
        comparer->result.is_cut = true;
        return;
    }
    if (!gap) {
        gap = ARENA_NEW(arena, Gap, section, .sides = copy_indices(arena, split->unknown));
        FOR_EACH (camp, split->camps)
            if (section == SECTION_FINDINGS && !camp.is_absence && !gap->finding.value)
                gap->finding =
                    (Camp){camp.value, .cause = camp.cause, .sides = copy_indices(arena, camp.sides)};
        string_map_put(arena, &comparer->gaps, arena_strdup(arena, key), gap);
        VEC_PUSH(arena, comparer->result.gaps, gap);
    }
    VEC_PUSH(arena, gap->subjects, name_of(line));
}

/* All verdicts with the same causes are one difference, and so are the parts of a kit. It does not matter who
 * makes up a majority. */
static const char *merging_key(Arena *scratch, const Line *line, Camps camps, bool has_majority) {
    Section section = topic_facts(line->first->topic)->section;
    const void *company = section == SECTION_VERDICTS ? NULL : (const void *)line->first->kit ?: line;
    Buffer key = {0};
    buffer_add(scratch, &key, arena_printf(scratch, "%u %p", section, company));
    for (size_t i = 0; i < camps.n; i++) {
        const Camp *camp = &camps.items[i];
        buffer_add(scratch, &key,
                   arena_printf(scratch, " %zu:%s %p %s", strlen(camp->value), camp->value,
                                (const void *)camp->cause.identity,
                                has_majority && i == 0 ? "" : spell_indices(scratch, camp->sides)));
    }
    return buffer_text(&key);
}

/* Both are in order. */
static void keep_common(Indices *indices, Indices others) {
    size_t n_kept = 0;
    size_t at = 0;
    FOR_EACH (index, *indices) {
        while (at < others.n && others.items[at] < index)
            at++;
        if (at < others.n && others.items[at] == index)
            indices->items[n_kept++] = index;
    }
    indices->n = n_kept;
}

static void add_subject(Arena *arena, Merged *merged, const Line *line) {
    Difference *difference = merged->difference;
    size_t n_leading = merged->kits.map.n;
    if (string_set_add(arena, &merged->kits, line->first->kit ?: name_of(line)))
        VEC_INSERT(arena, difference->subjects, n_leading, name_of(line));
    else
        VEC_PUSH(arena, difference->subjects, name_of(line));
    if (difference->kit != line->first->kit)
        difference->kit = NULL;
}

static void add_difference(Comparer *comparer, Arena *scratch, const Line *line, Camps camps,
                           bool has_majority) {
    Arena *arena = comparer->arena;
    const char *key = merging_key(scratch, line, camps, has_majority);
    Merged *merged = string_map_get(&comparer->merged, key);
    if (!merged && comparer->result.differences.n == DIFFERENCES_MAX) {
        comparer->result.is_cut = true;
        return;
    }
    if (!merged) {
        Difference *difference = ARENA_NEW(arena, Difference, topic_facts(line->first->topic)->section,
                                           .kit = line->first->kit, .has_majority = has_majority);
        FOR_EACH (camp, camps) {
            camp.sides = copy_indices(arena, camp.sides);
            VEC_PUSH(arena, difference->camps, camp);
        }
        merged = ARENA_NEW(arena, Merged, difference);
        string_map_put(arena, &comparer->merged, arena_strdup(arena, key), merged);
        VEC_PUSH(arena, comparer->result.differences, difference);
    }
    keep_common(&merged->difference->camps.items[0].sides, camps.items[0].sides);
    add_subject(arena, merged, line);
}

static void cite_causes(Comparer *comparer, Camps camps) {
    FOR_EACH (camp, camps) {
        if (!camp.cause.identity)
            continue;
        bool *cited = string_map_get(&comparer->cited, camp.cause.identity)
                          ?: arena_alloc(comparer->arena, comparer->result.sides.n, sizeof(bool));
        string_map_put(comparer->arena, &comparer->cited, camp.cause.identity, cited);
        FOR_EACH (side, camp.sides)
            cited[side] = true;
    }
}

static bool is_told_already(const Comparer *comparer, const Line *line) {
    const TopicFacts *facts = topic_facts(line->first->topic);
    const Line *implying =
        string_map_get(&comparer->lines_by_key, line_key(facts->implied_by, line->first->key).text);
    /* With more sides, the other line may set other sides apart. */
    if (implying && implying->differs && comparer->result.sides.n == 2)
        return true;

    const bool *cited =
        facts->section == SECTION_FINDINGS ? string_map_get(&comparer->cited, line->first->key) : NULL;
    for (size_t i = 0; cited && i < comparer->result.sides.n; i++)
        if (line->cells[i] && !cited[i])
            return false;
    return cited;
}

/* Whether these sides are the very ones that the line which implies this one sets apart. */
static bool is_implied(const Comparer *comparer, const Line *line, Camp majority, Camp odd) {
    Topic topic = topic_facts(line->first->topic)->implied_by;
    const Line *implying = string_map_get(&comparer->lines_by_key, line_key(topic, line->first->key).text);
    if (!implying || !implying->differs)
        return false;
    const Property *usual = implying->cells[majority.sides.items[0]];
    FOR_EACH (side, odd.sides) {
        const Property *own = implying->cells[side];
        if (own && usual ? !own->value || !usual->value || own->value == usual->value : own == usual)
            return false;
    }
    return true;
}

/* That an API reaches no GPU on the one side does not say why it fails on the other. */
static void keep_cause_of_failure(Camps camps) {
    for (size_t i = 0; camps.n == 2 && i < 2; i++)
        if (streq(camps.items[1 - i].value, FAILS) && camps.items[1 - i].cause.code &&
            matches_any(camps.items[i].value, STRINGS(WORKS_ON_CPU, IS_IDLE)))
            camps.items[i].cause = (RootCause){0};
}

static void compare_line(Comparer *comparer, Line *line) {
    _cleanup_(arena_done) Arena scratch = {0};
    Topic topic = line->first->topic;
    Split split = split_sides(comparer, &scratch, line);
    /* Many a parameter is closed to all but root, and nobody has asked about it. */
    if (split.unknown.n > 0 && (split.n_known > 0 || topic != TOPIC_PARAMETER))
        add_gap(comparer, &scratch, line, &split);
    line->differs = split.camps.n > 1 && !split.is_all_absence && !split.is_all_on_cpu;
    if (!line->differs || is_told_already(comparer, line))
        return;

    if (topic == TOPIC_API_VERDICT)
        keep_cause_of_failure(split.camps);
    if (topic_facts(topic)->section == SECTION_VERDICTS)
        cite_causes(comparer, split.camps);
    Camp largest = split.camps.items[0];
    if (2 * largest.sides.n <= split.n_known) {
        add_difference(comparer, &scratch, line, split.camps, false);
        return;
    }
    for (size_t i = 1; i < split.camps.n; i++)
        if (!is_implied(comparer, line, largest, split.camps.items[i]))
            add_difference(comparer, &scratch, line, (Camps){(Camp[]){largest, split.camps.items[i]}, 2},
                           true);
}

static void compare_topic(Comparer *comparer, Topic topic) {
    VEC(Line *) lines = {0};
    FOR_EACH (line, comparer->lines)
        if (line->first->topic == topic)
            VEC_PUSH(comparer->arena, lines, line);
    if (!has_own_order(topic))
        VEC_SORT(lines, line_compare);
    FOR_EACH (line, lines)
        compare_line(comparer, line);
}

/* The differences are in order, so the groups are too. */
static void form_groups(Arena *arena, Comparison *comparison) {
    StringMap by_sides = {0};
    for (size_t i = 0; i < comparison->differences.n; i++) {
        const Difference *difference = comparison->differences.items[i];
        Indices sides = difference->has_majority ? difference->camps.items[1].sides : (Indices){0};
        const char *key = spell_indices(arena, sides);
        Group *group = string_map_get(&by_sides, key);
        if (!group) {
            group = ARENA_NEW(arena, Group, sides);
            string_map_put(arena, &by_sides, key, group);
            VEC_PUSH(arena, comparison->groups, group);
        }
        VEC_PUSH(arena, group->differences, i);
    }
}

Comparison compare(Arena *arena, Sides sides) {
    Comparer comparer = {arena, {sides}};
    for (size_t side = 0; side < sides.n; side++)
        FOR_EACH (profile, sides.items[side].profiles)
            for (size_t i = 0; i < profile->properties.n; i++)
                enter_property(&comparer, side, &profile->properties.items[i]);
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++)
        compare_topic(&comparer, topic);
    form_groups(arena, &comparer.result);
    return comparer.result;
}
