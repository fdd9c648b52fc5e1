#include "privacy/renamer.h"

#include <ctype.h>
#include <limits.h>

#include "base/path.h"

#define NAME_ENDS WORD_ENDS "/\\<>[]{}*?"
/* gpulib looks for these by name. */
#define NOBODYS_HOMES STRINGS("kubernetes", "bin", "lib", "lib64")

enum {
    UUID_FIRST_DIGITS = 8,
    SHORT_NAME_MAX = 2,
};

/* A private part of a text. */
typedef struct Match {
    const char *at; /* the text's end if there is none */
    size_t length;
    const char *stand_in;
} Match;

void renamer_reserve(Renamer *renamer, const char *text) {
    FOR_STRINGS (stem, STRINGS("USER", "HOST")) {
        for (const char *at = text; (at = strstr(at, stem)); at++) {
            size_t length = name_length(stem, text, at);
            if (length > 0 && at > text && strchr("/ ", at[-1]) && at[length] != '_')
                string_set_add(renamer->arena, &renamer->taken, arena_strndup(renamer->arena, at, length));
        }
    }
}

const char *renamer_stand_in(Renamer *renamer, PrivateName name) {
    Arena *arena = renamer->arena;
    char *stand_in = string_map_get(&renamer->stand_ins, name.name);
    if (stand_in)
        return stand_in;
    unsigned *n = streq(name.stand_in, "HOST") ? &renamer->n_hosts : &renamer->n_users;
    do
        stand_in =
            ++*n == 1 ? arena_strdup(arena, name.stand_in) : arena_printf(arena, "%s%u", name.stand_in, *n);
    while (!string_set_add(arena, &renamer->taken, stand_in));
    string_map_put(arena, &renamer->stand_ins, name.name, stand_in);
    return stand_in;
}

static void expect_word(Renamer *renamer, const char *word) {
    renamer->starts_word[tolower((unsigned char)*word)] = true;
    renamer->starts_word[toupper((unsigned char)*word)] = true;
}

/* The longest comes first, so that "node.example.org" is one name. */
void renamer_add_word(Renamer *renamer, PrivateName name) {
    size_t place = 0;
    FOR_EACH (known, renamer->words) {
        if (streq(known.name, name.name))
            return;
        place += strlen(known.name) > strlen(name.name);
    }
    VEC_INSERT(renamer->arena, renamer->words, place, name);
    expect_word(renamer, name.name);
}

void renamer_add_id(Renamer *renamer, const char *id) {
    VEC_PUSH(renamer->arena, renamer->ids, id);
    expect_word(renamer, id);
}

/* The digits that were seen after one beginning get their stand-ins in turn. So these tell nothing of the
 * real ones, and two snapshots of a machine agree. */
const char *renamed_digits(Renamer *renamer, const char *digits, size_t length) {
    static const char stand_ins[] = "abcdef1234567890";
    Arena *arena = renamer->arena;
    char *out = arena_strndup(arena, digits, length);
    Buffer beginning = {0};
    for (char *at = out; *at; at++) {
        if (!isxdigit((unsigned char)*at))
            continue;
        char *seen = string_map_get(&renamer->digits, buffer_text(&beginning));
        if (!seen) {
            seen = arena_alloc(arena, sizeof(stand_ins), 1);
            string_map_put(arena, &renamer->digits, arena_strdup(arena, buffer_text(&beginning)), seen);
        }
        char digit = (char)tolower((unsigned char)*at);
        char *place = strchrnul(seen, digit);
        *place = digit;
        buffer_append(arena, &beginning, &digit, 1);
        *at = (char)(digit == *at ? stand_ins[place - seen] : toupper(stand_ins[place - seen]));
    }
    return out;
}

static bool is_entry(const char *at, const char *name) {
    const char *rest = starts_with(at, name);
    return rest && strchr(NAME_ENDS, *rest);
}

/* `at` follows a slash. */
static bool follows_some_homes(const Renamer *renamer, const char *text, const char *at) {
    FOR_EACH (homes, renamer->homes)
        if (text_follows(text, at - 1, homes.directory) && (!homes.only || is_entry(at, homes.only)))
            return true;
    return at - text > 1 && (at[-2] == 'e' || at[-2] == 's') && follows_homes(text, at) &&
           !(renamer->own_home && text_follows(text, at - 1, renamer->own_home));
}

bool renamer_is_home(const Renamer *renamer, const char *directory, const char *name) {
    _cleanup_(arena_done) Arena scratch = {0};
    const char *path = arena_printf(&scratch, "%s/%s", directory, name);
    return follows_some_homes(renamer, path, path + strlen(directory) + 1);
}

/* As in a link to "../bob/lib", or a run path of "$ORIGIN/../../bob/lib". */
static bool leads_to_homes(const Renamer *renamer, const char *text, const char *at, const char *directory) {
    _cleanup_(arena_done) Arena scratch = {0};
    const char *start = at;
    while (start > text && !strchr(WORD_ENDS, start[-1]))
        start--;
    const char *way = arena_strndup(&scratch, start, (size_t)(at - start));
    const char *below = starts_with(way, "$ORIGIN/") ?: starts_with(way, "${ORIGIN}/") ?: way;
    way = path_is_absolute(below) ? below : path_join(&scratch, directory ?: "/", below);
    return renamer_is_home(renamer, path_fold(&scratch, way),
                           arena_strndup(&scratch, at, strcspn(at, NAME_ENDS)));
}

static bool starts_home(const Renamer *renamer, const char *text, const char *at, const char *directory) {
    if (at == text)
        return directory && leads_to_homes(renamer, text, at, directory);
    if (at[-1] != '/')
        return false;
    bool is_roundabout = at - text > 1 && (at[-2] == '.' || at[-2] == '/');
    return follows_some_homes(renamer, text, at) ||
           ((is_roundabout || (directory && !path_is_absolute(text))) &&
            leads_to_homes(renamer, text, at, directory));
}

static const char *occupant(Renamer *renamer, const char *name) {
    const char *stand_in = string_map_get(&renamer->occupants, name);
    if (stand_in || !*name || matches_any(name, NOBODYS_HOMES))
        return stand_in;
    if (renamer->knows_all_homes)
        return string_map_get(&renamer->stand_ins, name);
    stand_in = renamer_stand_in(renamer, (PrivateName){name, "USER"});
    string_map_put(renamer->arena, &renamer->occupants, name, (char *)stand_in);
    return stand_in;
}

static bool can_start_name(char c) {
    return is_word_character(c) || c == '_' || (unsigned char)c > SCHAR_MAX;
}

void renamer_add_path(Renamer *renamer, const char *path) {
    for (const char *at = path; (at = strchr(at, '/'));)
        if (can_start_name(*++at) && follows_some_homes(renamer, path, at))
            occupant(renamer, arena_strndup(renamer->arena, at, strcspn(at, "/")));
}

static Match match_home(Renamer *renamer, const char *at) {
    FOR_STRINGS (ends, STRINGS("/\n\"", "/\n\":")) {
        const char *name = arena_strndup(renamer->arena, at, strcspn(at, ends));
        const char *stand_in = string_map_get(&renamer->occupants, name);
        if (stand_in)
            return (Match){at, strlen(name), stand_in};
    }
    const char *name = arena_strndup(renamer->arena, at, strcspn(at, NAME_ENDS));
    return (Match){at, strlen(name), occupant(renamer, name)};
}

/* Two letters are part of too many names of files, as in "cu-1" and ".so". */
static bool is_part_of_a_name(const char *text, const char *at, size_t length) {
    return length <= SHORT_NAME_MAX &&
           ((at > text && !strchr(NAME_ENDS, at[-1])) || !strchr(NAME_ENDS, at[length]));
}

static Match match_word(Renamer *renamer, const char *text, const char *at) {
    FOR_EACH (id, renamer->ids)
        if (starts_with(at, id))
            return (Match){at, strlen(id), renamed_digits(renamer, id, strlen(id))};
    FOR_EACH (word, renamer->words) {
        size_t length = name_length(word.name, text, at);
        if (length > 0 && !is_part_of_a_name(text, at, length))
            return (Match){at, length,
                           renamer_stand_in(renamer, (PrivateName){arena_strndup(renamer->arena, at, length),
                                                                   word.stand_in})};
    }
    return (Match){0};
}

/* Most words are dismissed here, which is much quicker than uuid_length(). */
static bool may_be_uuid(const char *text, const char *at) {
    size_t n = 0;
    while (n < UUID_FIRST_DIGITS && (is_digit(at[n]) || ((at[n] | ' ') >= 'a' && (at[n] | ' ') <= 'f')))
        n++;
    return (n == UUID_FIRST_DIGITS && at[n] == '-') ||
           (n > 0 && at - text > 1 && at[-1] == '-' && (at[-2] == 'U' || at[-2] == 'G'));
}

static Match match_at(Renamer *renamer, const char *text, const char *at, const char *directory) {
    Match match = starts_home(renamer, text, at, directory) ? match_home(renamer, at) : (Match){0};
    size_t length = !match.stand_in && may_be_uuid(text, at) ? uuid_length(text, at) : 0;
    if (length > 0)
        return (Match){at, length, renamed_digits(renamer, at, length)};
    return !match.stand_in && renamer->starts_word[(unsigned char)*at] ? match_word(renamer, text, at)
                                                                       : match;
}

static Match next_match(Renamer *renamer, const char *text, const char *at, const char *directory) {
    while (*at) {
        /* In JSON, a word may follow the letter of an escape. */
        if (*at == '\\' && (at[1] == 'n' || at[1] == 't')) {
            text = at += 2;
            directory = NULL;
        } else if (!can_start_name(*at)) {
            at++;
        } else {
            Match match = match_at(renamer, text, at, directory);
            if (match.stand_in)
                return match;
            bool is_number = is_digit(*at);
            bool is_word = is_word_character(*at++);
            while (is_word && is_word_character(*at) && is_digit(*at) == is_number)
                at++;
        }
    }
    return (Match){at};
}

Span renamed_bytes(Renamer *renamer, Span bytes, const char *directory) {
    const char *start = (const char *)bytes.data;
    const char *end = start + bytes.size;
    const char *copied = start;
    Buffer out = {0};
    for (const char *text = start, *at = start; at < end;) {
        Match match = next_match(renamer, text, at, directory);
        if (!match.stand_in) {
            text = at = match.at + 1;
            continue;
        }
        buffer_append(renamer->arena, &out, copied, (size_t)(match.at - copied));
        buffer_add(renamer->arena, &out, match.stand_in);
        copied = at = match.at + match.length;
    }
    if (copied == start)
        return bytes;
    buffer_append(renamer->arena, &out, copied, (size_t)(end - copied));
    return (Span){(const unsigned char *)buffer_text(&out), out.n};
}

const char *renamed_text(Renamer *renamer, const char *text, const char *directory) {
    return (const char *)renamed_bytes(renamer, span_of_text(text), directory).data;
}

void renamer_overwrite(Renamer *renamer, char *bytes, size_t size) {
    const char *copy = arena_alloc(renamer->arena, size + 1, 1);
    memcpy((char *)copy, bytes, size);
    for (const char *text = copy, *at = copy; at < copy + size;) {
        Match match = next_match(renamer, text, at, NULL);
        memset(bytes + (match.at - copy), 'X', match.length);
        at = match.at + MAX(match.length, 1);
        text = match.stand_in ? text : at;
    }
}
