#include "compare/neutral.h"

#include "base/path.h"
#include "base/pci.h"
#include "host/accounts.h"

/* What follows these is a number that the kernel has handed out. */
static const char *const numbered[] = {"/proc/",        "process ",         "/run/user/",       "/dev/nvidia",
                                       "/dev/dri/card", "/dev/dri/renderD", "/dev/accel/accel", NULL};

static PrivateNames *added_names(const Host *host) {
    static const char key;
    return host_memo(host, &key, sizeof(PrivateNames));
}

void person_add_names(Host *host, PrivateNames names) {
    *added_names(host) = VEC_CLONE(names);
}

Person person_of(const Inquiry *inquiry) {
    Host *host = inquiry->host;
    const char *home = environment_get(inquiry->question.environment, "HOME");
    home = home && path_is_absolute(home) ? path_strip_slashes(inquiry->arena, home) : NULL;
    Person person = {home && strlen(home) > 1 ? home : NULL, *added_names(host)};

    const Identity *identity = host_options(host)->identity ?: &host_facts(host)->self;
    const char *name = identity->user == 0 ? NULL : user_name(host, identity->user);
    if (!is_empty(name))
        VEC_PUSH(inquiry->arena, person.names, (PrivateName){name, "USER"});
    return person;
}

/* These return how much of the text at `at` they match, or 0. */
static size_t own_home_length(const char *home, const char *text, const char *at) {
    const char *rest = home && (at == text || strchr(WORD_ENDS, at[-1])) ? starts_with(at, home) : NULL;
    return rest && strchr("/" WORD_ENDS, *rest) ? strlen(home) : 0;
}

/* A short form, such as 10:20, may be anything. */
static size_t address_length(const char *text, const char *at) {
    PciAddress address;
    const char *rest = at == text || !is_word_character(at[-1]) ? pci_address_parse(at, &address) : NULL;
    return rest && rest - at > 2 && rest[-2] == '.' ? (size_t)(rest - at) : 0;
}

static size_t number_length(const char *const *prefixes, const char *text, const char *at) {
    FOR_STRINGS (prefix, is_digit(*at) ? prefixes : NULL)
        if (text_follows(text, at, prefix))
            return strspn(at, DIGITS);
    return 0;
}

static size_t varying_part(Person person, const char *text, const char *at, const char **ret_stand_in) {
    const struct {
        size_t length;
        const char *stand_in;
    } parts[] = {
        {own_home_length(person.home, text, at), "~"},
        {address_length(text, at), "ADDRESS"},
        {number_length(numbered, text, at), "N"},
        /* A snapshot numbers its stand-ins in the order in which it met them. */
        {number_length(STRINGS("USER", "HOST"), text, at), ""},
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
    return redact(arena, person.names, buffer_text(&out));
}

/* Of those with one stand-in, the last is the user's own, or the host's short one. */
const char *personal_path(Arena *arena, Person person, const char *path) {
    Strings parts = text_split(arena, path, "/");
    for (size_t i = 1; i < parts.n; i++) {
        const char *stand_in = parts.items[i];
        FOR_EACH (name, person.names)
            if (streq(stand_in, name.stand_in) && !streq(parts.items[i - 1], "home"))
                parts.items[i] = name.name;
    }
    if (person.home && streq(parts.items[0], "~"))
        parts.items[0] = person.home;
    return strings_join(arena, parts, "/");
}

bool path_has_stand_in(const char *path) {
    return matches_any(path, STRINGS("~*", "*USER*", "*HOST*", "*UUID*"));
}
