#include "redact.h"

#include <fnmatch.h>
#include <limits.h>
#include <pwd.h>

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define HEX "[0-9A-Fa-f]"
#define HEX4 HEX HEX HEX HEX
#define WORD_ENDS BLANKS ":;=,\"'`()|"

static const char *const system_places[] = {
    "/usr/*",  "/lib*",      "/bin/*",       "/sbin/*",    "/etc/*",      "/dev/*", "/sys/*",
    "/proc/*", "/opt/cuda*", "/opt/nvidia*", "/opt/rocm*", "/opt/intel*", NULL};
static const char *const homes[] = {"/home/", "/Users/", "/users/", NULL};
/* Popular names of accounts and hosts that are also our own vocabulary. As bare words they tell nothing. */
static const char *const common_words[] = {"nvidia", "amd",    "intel",  "cuda",      "gpu",  "debian",
                                           "ubuntu", "fedora", "arch",   "linux",     "user", "host",
                                           "dev",    "video",  "render", "localhost", "?",    NULL};

static void add_name(Arena *arena, PrivateNames *names, const char *name, const char *stand_in) {
    if (!is_empty(name) && !streq(name, "root"))
        VEC_PUSH(arena, *names, (PrivateName){arena_strdup(arena, name), stand_in});
}

PrivateNames private_names(Arena *arena) {
    PrivateNames names = {0};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    add_name(arena, &names, host, "HOST");
    add_name(arena, &names, arena_strndup(arena, host, strcspn(host, ".")), "HOST");

    const struct passwd *account = getpwuid(getuid());
    add_name(arena, &names, account ? account->pw_name : NULL, "USER");
    FOR_STRINGS (variable, STRINGS("USER", "LOGNAME", "SUDO_USER"))
        add_name(arena, &names, getenv(variable), "USER");
    const char *home = getenv("HOME");
    add_name(arena, &names, home && strrchr(home, '/') ? strrchr(home, '/') + 1 : NULL, "USER");
    return names;
}

static bool is_word_character(char c) {
    return c && strchr(LETTERS DIGITS, c);
}

/* Returns how much of the text at `at` the stand-in replaces, or 0. */
static size_t private_part(PrivateNames names, const char *word, const char *at, const char **ret) {
    static const size_t uuid_length = 36;
    if (at > word && is_word_character(at[-1]))
        return 0;
    *ret = "UUID";
    if (fnmatch(HEX4 HEX4 "-" HEX4 "-" HEX4 "-" HEX4 "-" HEX4 HEX4 HEX4 "*", at, 0) == 0)
        return uuid_length;
    if (at - word == 4 && starts_with(word, "GPU-") && strspn(at, DIGITS "abcdef") >= 4)
        return strspn(at, DIGITS "abcdef-");

    *ret = "USER";
    FOR_STRINGS (home, homes)
        if ((size_t)(at - word) >= strlen(home) && starts_with(at - strlen(home), home) &&
            !starts_with(at, "kubernetes/"))
            return strcspn(at, "/");
    FOR_EACH (entry, names) {
        const char *rest = starts_with(at, entry.name);
        bool is_component = at > word && at[-1] == '/' && rest && (!*rest || *rest == '/');
        *ret = entry.stand_in;
        if (matches_any(entry.name, common_words) ? is_component && !matches_any(word, system_places)
                                                  : rest && !is_word_character(*rest))
            return strlen(entry.name);
    }
    return 0;
}

static void add_word(Arena *arena, PrivateNames names, const char *word, Buffer *out) {
    for (const char *at = word; *at;) {
        const char *stand_in = NULL;
        size_t length = private_part(names, word, at, &stand_in);
        buffer_append(arena, out, length ? stand_in : at, length ? strlen(stand_in) : 1);
        at += MAX(length, 1);
    }
}

const char *redact(Arena *arena, PrivateNames names, const char *text) {
    if (starts_with(text, "usermod "))
        return arena_printf(arena, "%.*s USER", (int)(strrchr(text, ' ') - text), text);

    Buffer out = {0};
    while (*text) {
        size_t length = strcspn(text, WORD_ENDS);
        add_word(arena, names, arena_strndup(arena, text, length), &out);
        text += length;
        if (*text)
            buffer_append(arena, &out, text++, 1);
    }
    return buffer_text(&out);
}
