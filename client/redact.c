#include "redact.h"

#include <fnmatch.h>
#include <limits.h>
#include <pwd.h>
#include <strings.h>

#include "base/path.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define HEX "[0-9A-Fa-f]"
#define HEX4 HEX HEX HEX HEX
#define WORD_ENDS BLANKS ":;=,\"'`()|"

enum {
    UUID_LENGTH = 36,
    TELLING_NAME_MIN = 4,
    FULL_NAME_MAX = 48,
};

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
    add_name(arena, &names, home ? path_basename(path_strip_slashes(arena, home)) : NULL, "USER");
    return names;
}

static bool is_word_character(char c) {
    return c && strchr(LETTERS DIGITS, c);
}

static bool follows(const char *word, const char *at, const char *prefix) {
    return (size_t)(at - word) >= strlen(prefix) && starts_with(at - strlen(prefix), prefix);
}

/* CUDA takes any beginning of a device's UUID. These return how much of the text at `at` is private, or 0. */
static size_t uuid_length(const char *word, const char *at) {
    if (at > word && is_word_character(at[-1]))
        return 0;
    if (fnmatch(HEX4 HEX4 "-" HEX4 "-" HEX4 "-" HEX4 "-" HEX4 HEX4 HEX4 "*", at, 0) == 0)
        return UUID_LENGTH;
    size_t length = strspn(at, DIGITS "abcdefABCDEF-");
    return (follows(word, at, "GPU-") || follows(word, at, "MIG-")) && !is_word_character(at[length]) ? length
                                                                                                      : 0;
}

static size_t home_length(const char *word, const char *at) {
    FOR_STRINGS (home, homes)
        if (follows(word, at, home) && !starts_with(at, "kubernetes/"))
            return strcspn(at, "/");
    return 0;
}

/* A long name is telling in any case, and with a number beside it. */
static size_t name_length(const char *name, const char *word, const char *at) {
    size_t length = strlen(name);
    bool is_long = length >= TELLING_NAME_MIN;
    if ((is_long ? strncasecmp(at, name, length) : strncmp(at, name, length)) != 0)
        return 0;
    if (matches_any(name, common_words))
        return follows(word, at, "/") && (!at[length] || at[length] == '/') &&
                       !matches_any(word, system_places)
                   ? length
                   : 0;
    length += is_long ? strspn(at + length, DIGITS) : 0;
    bool starts = at == word || !is_word_character(at[-1]) || (is_long && is_digit(at[-1]) && !is_digit(*at));
    return starts && !is_word_character(at[length]) ? length : 0;
}

static size_t private_part(PrivateNames names, const char *word, const char *at, const char **ret) {
    size_t length = uuid_length(word, at);
    *ret = length ? "UUID" : "USER";
    length = length ? length : home_length(word, at);
    for (size_t i = 0; i < names.n && !length; i++) {
        length = name_length(names.items[i].name, word, at);
        *ret = names.items[i].stand_in;
    }
    return length;
}

/* A home of Windows or macOS may be "John Smith" or "O'Brien", and is one word all the same. */
static size_t word_length(const char *text) {
    size_t length = strcspn(text, WORD_ENDS);
    const char *home = memmem(text, length, "/Users/", strlen("/Users/"));
    const char *name = home ? home + strlen("/Users/") : NULL;
    if (!name || name + strcspn(name, "/") < text + length)
        return length;

    size_t whole = strcspn(name, "/:;=,\"`|\n");
    if (name[whole] == '/' && whole > 0 && whole <= FULL_NAME_MAX && !strchr(" '.(", name[whole - 1]))
        return (size_t)(name - text) + whole + strcspn(name + whole, WORD_ENDS);
    while (text[length] && strchr(" '", text[length]) && text[length - 1] != '.' && text[length + 1] >= 'A' &&
           text[length + 1] <= 'Z')
        length += 1 + strcspn(text + length + 1, WORD_ENDS);
    return length;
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
    Buffer out = {0};
    while (*text) {
        size_t length = word_length(text);
        add_word(arena, names, arena_strndup(arena, text, length), &out);
        text += length;
        if (*text)
            buffer_append(arena, &out, text++, 1);
    }
    return buffer_text(&out);
}
