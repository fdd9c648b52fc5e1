#include "explain/symptom-pattern.h"

#include <strings.h>

#include "base/text.h"
#include "explain/wrapped-words.h"

enum {
    STRETCH_BYTES_MAX = 200,
    SEARCH_PATH_BYTES_MAX = 2048,
    NAMES_MAX = 16,
    REASON_BYTES_MIN = 16,
    NUMBER_DIGITS_MAX = 4,
};

const char *pattern_anchor(const char *pattern) {
    const char *mark = strchr(pattern, '^');
    if (mark)
        return mark + 1;
    while (!is_letter_or_digit(*pattern))
        pattern += *pattern == '%' ? 2 : 1;
    return pattern;
}

static const char *skip_filler(const char *at) {
    while (is_filler(*at))
        at++;
    return at;
}

bool symptom_set_error(Symptom *symptom, const ErrorTable *table, const ErrorCode *error) {
    symptom->kind = error->symptom;
    symptom->error = error;
    symptom->api = table->library;
    if (symptom->kind == SYMPTOM_NOT_FOUND)
        symptom->library = table->library;
    return symptom->kind != SYMPTOM_NONE;
}

static const char *library_of_stem(Arena *arena, Word stem) {
    const char *word = stem.text;
    /* PyTorch shows the pattern that it sought: libcublas.so.*[0-9]. */
    if (ends_with(word, ".so") && starts_with(stem.edge, ".*"))
        return arena_strndup(arena, word, strlen(word) - strlen(".so"));
    if (is_shared_object_name(word) || starts_with(word, "lib"))
        return word;
    char *name = arena_printf(arena, "lib%s", word);
    /* The product is cuBLAS, and its file libcublas. */
    for (char *at = name; starts_with(word, "cu") && *at; at++)
        *at = lower_case(*at);
    return name;
}

static bool is_gpu_module(const char *word) {
    return matches_any(word, STRINGS("nvidia*", "amdgpu*", "*/nvidia*.ko*", "*/amdgpu.ko*"));
}

static const char *store(Arena *arena, char field, Word word, Symptom *symptom) {
    if (!word.text || ((field == 'l' || field == 'n') && !is_shared_object_name(word.text)) ||
        (field == 'k' && !is_gpu_module(word.text)))
        return NULL;
    if (field == 'l' || field == 'j')
        symptom->library = word.text;
    else if (field == 'e')
        symptom->library = library_of_stem(arena, word);
    else if (field == 'n' || field == 'q')
        symptom->needed_by = word.text;
    else if (field == 'p')
        symptom->program = word.text;
    else if (field == 's')
        symptom->symbol = word.text;
    else if (field == 'v')
        symptom->version = word.text;
    return word.edge;
}

/* Every program has its own way from a call's name to the number: "(): failed with error code = 35". */
static const char *skip_to_number(const char *at) {
    const char *const *words = STRINGS("returned", "failed", "failure", "with", "error", "err", "code",
                                       "status", "result", "return", "ret", "value", "number");
    for (const char *start = at, *before = NULL; at != before && at - start < STRETCH_BYTES_MAX;) {
        before = at;
        at += strspn(at, " \n':=(),[#");
        FOR_STRINGS (word, words)
            at = match_forward(NULL, word, at, NULL) ?: at;
    }
    return at;
}

static const char *take_error(const ErrorTable *table, const char *at, Symptom *symptom) {
    at = skip_to_number(at);
    const char *digits = at + (*at == '-');
    size_t n = strspn(digits, DIGITS);
    bool goes_on =
        is_letter_or_digit(digits[n]) || (digits[n] && strchr(".:/-", digits[n]) && is_digit(digits[n + 1]));
    bool is_amount = digits[n] == '%' || starts_with(digits + n, " count:");
    if (n == 0 || n > NUMBER_DIGITS_MAX || goes_on || is_amount)
        return NULL;
    int code = (int)leading_number(digits);
    return symptom_set_error(symptom, table, error_by_code(table, *at == '-' ? -code : code)) ? digits + n
                                                                                              : NULL;
}

/* Of libx.so.9.1, libx.so.9 and libx.so, packages ship the soname. */
static const char *take_names(Arena *arena, const char *at, Symptom *symptom) {
    const char *end = NULL;
    for (int i = 0; i < NAMES_MAX; i++) {
        Word word = name_after(arena, at + strspn(at, " \n'{[,"));
        if (!word.text || !is_shared_object_name(word.text))
            break;
        const char *suffix = strstr(word.text, ".so.");
        if (i == 0 || (suffix && !strchr(suffix + strlen(".so."), '.')))
            symptom->library = word.text;
        at = end = word.edge;
        if (*skip_filler(at) != ',')
            break;
    }
    return end;
}

/* Java 11 prints a list as "[a, b]", and later ones as "a:b". */
static const char *take_search_path(Arena *arena, const char *at, Symptom *symptom) {
    at += *at == '\n' || *at == ' ';
    size_t length = MIN(strcspn(at, "\n"), SEARCH_PATH_BYTES_MAX);
    const char *list = text_trim(arena, arena_strndup(arena, at, length), "[]' ");
    if (starts_with(list, "at "))
        return NULL;

    Strings listed = text_words(arena, list, ",");
    Strings directories = {0};
    FOR_EACH (directory, listed)
        VEC_PUSH(arena, directories, text_trim(arena, directory, " "));
    symptom->searched = strings_join(arena, directories, ":");
    return at + length;
}

/* A few plain words, of which one is another language's for "object". */
static bool is_translated_in_ascii(const char *at, const char *colon) {
    bool has_object = false;
    for (; at < colon; at++) {
        if (!is_filler(*at) && *at != '-' && (is_digit(*at) || !is_letter_or_digit(*at)))
            return false;
        FOR_STRINGS (stem,
                     STRINGS("objek", "objet", "objectb", "objecte", "objecto", "obie", "obxe", "ogget"))
            has_object |= strncasecmp(at, stem, strlen(stem)) == 0 && !starts_with(at, "objected");
    }
    return has_object;
}

/* glibc says "what failed: why". A terminal in another encoding shows the colon as a question mark. */
static const char *take_foreign_reason(const char *at) {
    bool foreign = false;
    const char *colon = NULL;
    for (size_t n = 0, n_lines = 0; n < STRETCH_BYTES_MAX && at[n] && n_lines < 2; n++) {
        foreign |= n_lines == 0 && (at[n] & 0x80);
        n_lines += at[n] == '\n';
        if (!colon && (at[n] == ':' || at[n] == '?'))
            colon = at + n;
    }
    return colon && colon - at >= REASON_BYTES_MIN && (foreign || is_translated_in_ascii(at, colon)) ? colon
                                                                                                     : NULL;
}

static const char *take_field(Arena *arena, char field, const char *at, Symptom *symptom) {
    switch (field) {
    case 'c':
        return take_error(&cuda_error_table, at, symptom);
    case 'm':
        return take_error(&nvml_error_table, at, symptom);
    case 'o':
        return take_error(&opencl_error_table, at, symptom);
    case 'd':
        at = skip_filler(at);
        return is_digit(*at) ? at + strspn(at, DIGITS) : NULL;
    case '.':
        return at[0] == ' ' && at[1] >= 'a' && at[1] <= 'z' ? NULL : at;
    case 'a':
        return take_names(arena, at, symptom);
    case 'r':
        return take_search_path(arena, at, symptom);
    case 't':
        return take_foreign_reason(skip_filler(at));
    case 's':
        return store(arena, field, symbol_after(arena, skip_filler(at)), symptom);
    default:
        return store(arena, field, name_after(arena, skip_filler(at)), symptom);
    }
}

static const char *match_after_stretch(Arena *arena, const char *pattern, const char *at, Symptom *symptom) {
    for (size_t n = 0; n < STRETCH_BYTES_MAX && at[n]; n++) {
        const char *end = is_filler(at[n]) ? NULL : match_forward(arena, pattern, at + n, symptom);
        if (end)
            return end;
    }
    return NULL;
}

const char *match_forward(Arena *arena, const char *pattern, const char *at, Symptom *symptom) {
    char last = 0;
    for (; at && *pattern; pattern++) {
        last = *pattern;
        if (last == '%' && pattern[1] == '*')
            return match_after_stretch(arena, pattern + 2, at, symptom);
        if (last == '%') {
            at = take_field(arena, *++pattern, at, symptom);
        } else if (!is_filler(last)) {
            at = skip_filler(at);
            at = lower_case(*at) == lower_case(last) ? at + 1 : NULL;
        }
    }
    return at && is_digit(last) && is_letter_or_digit(*at) ? NULL : at;
}

const char *match_backward(Arena *arena, const char *pattern, size_t length, const char *at,
                           Symptom *symptom) {
    while (at && length > 0) {
        char c = pattern[--length];
        if (is_filler(c) || c == '^')
            continue;
        while (is_filler(at[-1]))
            at--;
        if (length > 0 && pattern[length - 1] == '%') {
            at = store(arena, c, name_before(arena, at), symptom);
            length--;
        } else {
            at = lower_case(at[-1]) == lower_case(c) ? at - 1 : NULL;
        }
    }
    return at;
}
