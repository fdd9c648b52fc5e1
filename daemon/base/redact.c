#include "base/redact.h"

#include <fnmatch.h>
#include <strings.h>

#define HEX "[0-9A-Fa-f]"
#define HEX4 HEX HEX HEX HEX

enum {
    UUID_LENGTH = 36,
    TELLING_NAME_MIN = 4,
    FULL_NAME_MAX = 48,
    NAME_BYTES_MAX = 255,
    NAMES_MAX = 64,
};

static const char *const system_places[] = {
    "/usr/*",  "/lib*",      "/bin/*",       "/sbin/*",    "/etc/*",      "/dev/*", "/sys/*",
    "/proc/*", "/opt/cuda*", "/opt/nvidia*", "/opt/rocm*", "/opt/intel*", NULL};
static const char *const homes[] = {"/home/", "/Users/", "/users/", NULL};
static const char *const common_words[] = {"nvidia", "amd",    "intel",  "cuda",      "gpu",  "debian",
                                           "ubuntu", "fedora", "arch",   "linux",     "user", "host",
                                           "dev",    "video",  "render", "localhost", "?",    NULL};

bool is_common_word(const char *name) {
    return matches_any(name, common_words);
}

bool is_system_place(const char *path) {
    return matches_any(path, system_places);
}

bool text_follows(const char *word, const char *at, const char *prefix) {
    return (size_t)(at - word) >= strlen(prefix) && starts_with(at - strlen(prefix), prefix);
}

/* CUDA takes any beginning of a device's UUID. */
size_t uuid_length(const char *word, const char *at) {
    if (at > word && is_word_character(at[-1]))
        return 0;
    if (fnmatch(HEX4 HEX4 "-" HEX4 "-" HEX4 "-" HEX4 "-" HEX4 HEX4 HEX4 "*", at, 0) == 0)
        return UUID_LENGTH;
    size_t length = strspn(at, DIGITS "abcdefABCDEF-");
    return (text_follows(word, at, "GPU-") || text_follows(word, at, "MIG-")) &&
                   !is_word_character(at[length])
               ? length
               : 0;
}

bool follows_homes(const char *text, const char *at) {
    FOR_STRINGS (home, homes)
        if (text_follows(text, at, home))
            return true;
    return false;
}

static size_t home_length(const char *word, const char *at) {
    return follows_homes(word, at) && !starts_with(at, "kubernetes/") ? strcspn(at, "/") : 0;
}

/* A long name is telling in any case, and with a number beside it. */
size_t name_length(const char *name, const char *word, const char *at) {
    size_t length = strlen(name);
    bool is_long = length >= TELLING_NAME_MIN;
    if ((is_long ? strncasecmp(at, name, length) : strncmp(at, name, length)) != 0)
        return 0;
    length += is_long ? strspn(at + length, DIGITS) : 0;
    bool starts = at == word || !is_word_character(at[-1]) || (is_long && is_digit(at[-1]) && !is_digit(*at));
    return starts && !is_word_character(at[length]) ? length : 0;
}

static size_t telling_length(const char *name, const char *word, const char *at) {
    size_t length = name_length(name, word, at);
    if (length == 0 || !is_common_word(name))
        return length;
    bool is_component =
        length == strlen(name) && text_follows(word, at, "/") && (!at[length] || at[length] == '/');
    return is_component && !is_system_place(word) ? length : 0;
}

static size_t private_part(PrivateNames names, const char *word, const char *at, const char **ret) {
    size_t length = uuid_length(word, at);
    *ret = length ? "UUID" : "USER";
    length = length ? length : home_length(word, at);
    for (size_t i = 0; i < names.n && !length; i++) {
        length = telling_length(names.items[i].name, word, at);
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

json_object *private_names_to_json(PrivateNames names) {
    json_object *list = json_object_new_array();
    FOR_EACH (name, names) {
        json_object *entry = json_append_object(list);
        json_set_string(entry, "name", name.name);
        json_set_string(entry, "stand_in", name.stand_in);
    }
    return list;
}

PrivateNames private_names_from_json(Arena *arena, json_object *list) {
    PrivateNames names = {0};
    FOR_JSON (entry, list) {
        const char *name = json_member_bytes(arena, entry.value, "name");
        if (!is_empty(name) && strlen(name) <= NAME_BYTES_MAX && names.n < NAMES_MAX)
            VEC_PUSH(arena, names,
                     (PrivateName){name, json_member_is(entry.value, "stand_in", "HOST") ? "HOST" : "USER"});
    }
    return names;
}
