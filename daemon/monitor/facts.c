#include "monitor/facts.h"

#define TEXT(field)                                                                                          \
    { #field, offsetof(Fact, field) }

static const struct {
    const char *key;
    size_t offset;
} texts[] = {TEXT(key), TEXT(name), TEXT(path), TEXT(version), TEXT(code), TEXT(detail)};

static const char **text_at(Fact *fact, size_t offset) {
    return (const char **)((char *)fact + offset);
}

/* Equal keys keep their order. */
static int fact_compare(const void *first, const void *second) {
    const Fact *a = *(const Fact *const *)first;
    const Fact *b = *(const Fact *const *)second;
    int order = strcmp(a->key, b->key);
    return order != 0 ? order : (a > b) - (a < b);
}

json_object *facts_to_json(Arena *arena, Facts facts) {
    VEC(Fact *) sorted = {0};
    for (size_t i = 0; i < facts.n; i++)
        VEC_PUSH(arena, sorted, &facts.items[i]);
    VEC_SORT(sorted, fact_compare);

    json_object *array = json_object_new_array();
    for (size_t i = 0; i < sorted.n; i++) {
        Fact *fact = sorted.items[i];
        if (i > 0 && streq(fact->key, sorted.items[i - 1]->key))
            continue;
        json_object *element = json_append_object(array);
        FOR_ROWS (text, texts)
            if (*text_at(fact, text->offset))
                json_set_string(element, text->key, *text_at(fact, text->offset));
        if (fact->flags)
            json_set_integer(element, "flags", fact->flags);
    }
    return array;
}

Facts facts_from_json(Arena *arena, json_object *array) {
    Facts facts = {0};
    FOR_JSON (element, array) {
        Fact fact = {.flags = (unsigned)json_member_integer(element.value, "flags")};
        FOR_ROWS (field, texts)
            *text_at(&fact, field->offset) = json_member_bytes(arena, element.value, field->key);
        if (!fact.key)
            continue;
        fact.name = fact.name ? fact.name : fact.key;
        VEC_PUSH(arena, facts, fact);
    }
    return facts;
}

const char *facts_format(Arena *arena, Facts facts) {
    _cleanup_(json_putp) json_object *array = facts_to_json(arena, facts);
    return arena_strdup(arena, json_format(array));
}

Facts facts_parse(Arena *arena, const char *text) {
    _cleanup_(json_putp) json_object *array = text ? json_parse(text, strlen(text)) : NULL;
    return facts_from_json(arena, array);
}

Fact *facts_find(Facts facts, const char *key) {
    for (size_t i = 0; i < facts.n; i++)
        if (streq(facts.items[i].key, key))
            return &facts.items[i];
    return NULL;
}
