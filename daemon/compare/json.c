/* A comparison as docs/diff.md describes it. */
#include "compare/compare.h"

/* Each name is one object, however many lists have it. */
static void set_sides(json_object *object, json_object *all, Indices sides) {
    json_object *array = json_set_array(object, "sides");
    FOR_EACH (side, sides)
        json_object_array_add(array,
                              json_object_get(json_member(json_object_array_get_idx(all, side), "name")));
}

static void describe_sides(Sides sides, json_object *array) {
    FOR_EACH (side, sides) {
        json_object *element = json_append_object(array);
        json_set_string(element, "name", side.name);
        json_set_boolean(element, "this_host", side.is_this_host);
        json_set_integer(element, "taken", side.taken);
        json_set_string(element, "viewpoint", side.viewpoint);
        if (side.is_this_host)
            json_set_strings(element, "options", side.options);
    }
}

static void describe_camp(Camp camp, json_object *all, json_object *object) {
    json_set_string(object, "value", camp.value);
    json_set_boolean(object, "absent", camp.is_absence);
    set_sides(object, all, camp.sides);
    if (!camp.cause.code)
        return;
    json_object *cause = json_set_object(object, "cause");
    json_set_string(cause, "code", camp.cause.code);
    json_set_string(cause, "summary", camp.cause.summary);
    json_set_string(cause, "query", camp.cause.query);
}

static void describe_difference(const Difference *difference, json_object *all, json_object *object) {
    json_set_string(object, "section", section_name(difference->section));
    json_set_strings(object, "subjects", difference->subjects);
    json_set_string(object, "kit", difference->kit);
    json_set_boolean(object, "has_majority", difference->has_majority);
    json_object *values = json_set_array(object, "values");
    FOR_EACH (camp, difference->camps)
        describe_camp(camp, all, json_append_object(values));
}

static void describe_groups(Arena *arena, const Comparison *comparison, json_object *all,
                            json_object *object) {
    bool *is_odd = arena_alloc(arena, comparison->sides.n, sizeof(bool));
    json_object *groups = json_set_array(object, "groups");
    FOR_EACH (group, comparison->groups) {
        json_object *element = json_append_object(groups);
        set_sides(element, all, group->sides);
        json_object *places = json_set_array(element, "differences");
        FOR_EACH (place, group->differences)
            json_object_array_add(places, json_object_new_int64((int64_t)place));
        FOR_EACH (side, group->sides)
            is_odd[side] = true;
    }

    Strings odd_ones = {0};
    for (size_t i = 0; i < comparison->sides.n; i++)
        if (is_odd[i])
            VEC_PUSH(arena, odd_ones, comparison->sides.items[i].name);
    json_set_strings(object, "odd_ones", odd_ones);
}

/* What is to be said of some sides. */
typedef struct Remark {
    Unchecked words;
    Indices sides;
} Remark;

typedef struct Remarks {
    VEC(Remark *) all;
    StringMap by_words;
} Remarks;

static void add_remark(Arena *arena, Remarks *remarks, Unchecked words, size_t side) {
    const char *key = arena_printf(arena, "%p %p", (const void *)words.what, (const void *)words.reason);
    Remark *remark = string_map_get(&remarks->by_words, key);
    if (!remark) {
        remark = ARENA_NEW(arena, Remark, words);
        string_map_put(arena, &remarks->by_words, key, remark);
        VEC_PUSH(arena, remarks->all, remark);
    }
    if (remark->sides.n == 0 || VEC_LAST(remark->sides) != side)
        VEC_PUSH(arena, remark->sides, side);
}

static void describe_remarks(Arena *arena, Sides sides, json_object *all, json_object *object) {
    Remarks viewpoints = {0};
    Remarks unchecked = {0};
    for (size_t i = 0; i < sides.n; i++) {
        add_remark(arena, &viewpoints, (Unchecked){sides.items[i].viewpoint}, i);
        FOR_EACH (profile, sides.items[i].profiles)
            FOR_EACH (entry, profile->unchecked)
                add_remark(arena, &unchecked, entry, i);
    }

    json_object *array = json_set_array(object, "viewpoints");
    FOR_EACH (remark, viewpoints.all) {
        json_object *element = json_append_object(array);
        json_set_string(element, "viewpoint", remark->words.what);
        set_sides(element, all, remark->sides);
    }
    array = json_set_array(object, "unchecked");
    FOR_EACH (remark, unchecked.all) {
        json_object *element = json_append_object(array);
        json_set_string(element, "what", remark->words.what);
        json_set_string(element, "reason", remark->words.reason);
        json_set_boolean(element, "minor", remark->words.is_minor);
        set_sides(element, all, remark->sides);
    }
}

void comparison_to_json(Arena *arena, const Comparison *comparison, json_object *object) {
    json_object *all = json_set_array(object, "sides");
    describe_sides(comparison->sides, all);
    json_object *differences = json_set_array(object, "differences");
    FOR_EACH (difference, comparison->differences)
        describe_difference(difference, all, json_append_object(differences));
    describe_groups(arena, comparison, all, object);

    json_object *unknown = json_set_array(object, "unknown");
    FOR_EACH (gap, comparison->gaps) {
        json_object *element = json_append_object(unknown);
        json_set_string(element, "section", section_name(gap->section));
        json_set_strings(element, "subjects", gap->subjects);
        set_sides(element, all, gap->sides);
        if (gap->finding.value)
            describe_camp(gap->finding, all, json_set_object(element, "finding"));
    }
    describe_remarks(arena, comparison->sides, all, object);
    json_set_boolean(object, "cut_short", comparison->is_cut);
}
