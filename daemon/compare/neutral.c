#include "compare/neutral.h"

#include "base/path.h"
#include "base/pci.h"
#include "host/accounts.h"

#define SEPARATORS BLANKS ":;,=\"'()"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define USER_STAND_IN "USER"

enum {
    UUID_LENGTH = 36,
};

/* What these are followed by is a number that the kernel has handed out. */
static const char *const numbered[] = {"/proc/",        "process ",         "/run/user/",       "/dev/nvidia",
                                       "/dev/dri/card", "/dev/dri/renderD", "/dev/accel/accel", NULL};

Person person_of(const Inquiry *inquiry) {
    Host *host = inquiry->host;
    const Identity *identity = host_options(host)->identity ?: &host_facts(host)->self;
    const char *home = environment_get(inquiry->question.environment, "HOME");
    home = home && path_is_absolute(home) ? path_strip_slashes(inquiry->arena, home) : NULL;
    return (Person){identity->user == 0 ? NULL : user_name(host, identity->user),
                    home && strlen(home) > 1 ? home : NULL};
}

static bool follows(const char *text, const char *at, const char *prefix) {
    return (size_t)(at - text) >= strlen(prefix) && starts_with(at - strlen(prefix), prefix);
}

/* These return how much of the text at `at` they match, or 0. */
static size_t whole_component(const char *at, const char *name) {
    const char *rest = is_empty(name) ? NULL : starts_with(at, name);
    return rest && strchr("/" SEPARATORS, *rest) ? strlen(name) : 0;
}

static size_t uuid_length(const char *text, const char *at) {
    size_t length = strspn(at, HEX_DIGITS "-");
    if (starts_with(at, "UUID"))
        return strlen("UUID") + strspn(at + strlen("UUID"), DIGITS);
    return length == UUID_LENGTH || follows(text, at, "GPU-") || follows(text, at, "MIG-") ? length : 0;
}

/* A short form, such as 10:20, may be anything. */
static size_t address_length(const char *at) {
    PciAddress address;
    const char *rest = pci_address_parse(at, &address);
    return rest && rest - at > 2 && rest[-2] == '.' ? (size_t)(rest - at) : 0;
}

static size_t number_length(const char *text, const char *at) {
    FOR_STRINGS (prefix, is_digit(*at) ? numbered : NULL)
        if (follows(text, at, prefix))
            return strspn(at, DIGITS);
    return 0;
}

static size_t user_length(Person person, const char *text, const char *at) {
    if (follows(text, at, "/home/"))
        return strcspn(at, "/" SEPARATORS);
    return follows(text, at, "/") ? whole_component(at, person.name) : 0;
}

static size_t varying_part(Person person, const char *text, const char *at, const char **ret_stand_in) {
    bool starts_word = at == text || strchr(SEPARATORS, at[-1]);
    bool starts_part = starts_word || strchr("/-_", at[-1]);
    const struct {
        size_t length;
        const char *stand_in;
    } parts[] = {
        {starts_word ? whole_component(at, person.home) : 0, "~"},
        {user_length(person, text, at), USER_STAND_IN},
        {starts_part ? uuid_length(text, at) : 0, "UUID"},
        {starts_part ? address_length(at) : 0, "ADDRESS"},
        {number_length(text, at), "N"},
    };
    FOR_ROWS (part, parts) {
        *ret_stand_in = part->stand_in;
        if (part->length > 0)
            return part->length;
    }
    return 0;
}

const char *neutral_text(Arena *arena, Person person, const char *text) {
    Buffer out = {0};
    for (const char *at = text; *at;) {
        const char *stand_in = NULL;
        size_t length = varying_part(person, text, at, &stand_in);
        buffer_append(arena, &out, length ? stand_in : at, length ? strlen(stand_in) : 1);
        at += MAX(length, 1);
    }
    return buffer_text(&out);
}

const char *personal_path(Arena *arena, Person person, const char *path) {
    Strings parts = text_split(arena, path, "/");
    if (person.home && streq(parts.items[0], "~"))
        parts.items[0] = person.home;
    for (size_t i = 1; person.name && i < parts.n; i++)
        if (streq(parts.items[i], USER_STAND_IN) && !streq(parts.items[i - 1], "home"))
            parts.items[i] = person.name;
    return strings_join(arena, parts, "/");
}

bool path_has_stand_in(Arena *arena, const char *path) {
    Strings parts = text_split(arena, path, "/");
    FOR_EACH (part, parts)
        if (matches_any(part, STRINGS("~", "*USER*", "*HOST*", "*UUID*")))
            return true;
    return false;
}
