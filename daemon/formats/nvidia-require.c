/* Follows src/cli/dsl.c and configure.c of libnvidia-container, as of 2026-12-31. A blank is "or" and a comma
 * "and". The judging stops once the result is known, so a malformed condition further on does no harm. */
#include "formats/nvidia-require.h"

#include <strings.h>

#define SIGNS "<>=!"

enum {
    LESS = 1 << 0,
    EQUAL = 1 << 1,
    GREATER = 1 << 2,
};

static const struct {
    const char *sign;
    unsigned accepts;
} comparisons[] = {{"=", EQUAL},         {"!=", LESS | GREATER}, {"!", LESS | GREATER},  {"<", LESS},
                   {"<=", LESS | EQUAL}, {">", GREATER},         {">=", GREATER | EQUAL}};

static bool is_version(const char *text) {
    return is_digit(text[0]) && !text[strspn(text, DIGITS ".")];
}

static unsigned long long take_number(const char **text) {
    unsigned long long number = strtoull(*text, NULL, 10);
    *text += strspn(*text, DIGITS);
    *text += strspn(*text, ".");
    return number;
}

/* A part that is left out counts as 0. */
static unsigned order_of_versions(const char *a, const char *b) {
    while (*a || *b) {
        unsigned long long first = take_number(&a);
        unsigned long long second = take_number(&b);
        if (first != second)
            return first < second ? LESS : GREATER;
    }
    return EQUAL;
}

static RequireResult judge_condition(Arena *arena, const char *condition, RequireFacts facts) {
    size_t length = strcspn(condition, SIGNS);
    const char *name = arena_strndup(arena, condition, length);
    const char *sign = arena_strndup(arena, condition + length, strspn(condition + length, SIGNS));
    const char *value = condition + length + strlen(sign);
    unsigned accepts = 0;
    FOR_ROWS (row, comparisons)
        accepts = streq(row->sign, sign) ? row->accepts : accepts;

    const char *version = strcasecmp(name, "cuda") == 0     ? facts.cuda
                          : strcasecmp(name, "driver") == 0 ? facts.driver
                          : strcasecmp(name, "arch") == 0   ? facts.arch
                                                            : NULL;
    unsigned order = 0;
    if (version && is_version(version) && is_version(value))
        order = order_of_versions(version, value);
    else if (strcasecmp(name, "brand") == 0 && *value && (accepts == EQUAL || accepts == (LESS | GREATER)))
        order = strcasecmp(facts.brand, value) == 0 ? EQUAL : LESS;
    if (!accepts || !order)
        return REQUIRE_INVALID;
    return accepts & order ? REQUIRE_MET : REQUIRE_UNMET;
}

RequireResult nvidia_require_judge(const char *expression, RequireFacts facts) {
    _cleanup_(arena_done) Arena arena = {0};
    RequireResult result = REQUIRE_MET;
    Strings alternatives = text_words(&arena, expression, " ");
    FOR_EACH (alternative, alternatives) {
        Strings conditions = text_words(&arena, alternative, ",");
        for (size_t i = 0; i < conditions.n && (i == 0 || result == REQUIRE_MET); i++)
            result = judge_condition(&arena, conditions.items[i], facts);
        if (result != REQUIRE_UNMET || conditions.n == 0)
            break;
    }
    return result;
}
