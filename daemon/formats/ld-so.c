#include "formats/ld-so.h"

#include <limits.h>

#include "base/json.h"
#include "base/path.h"

#define VERSION_MARK "release version 2."

enum {
    DIRECTORIES_MAX = 64,
    VALUES_MAX = 4096,
};

/* NULL for a string that is too long to be one of those sought. */
static const char *string_at(Span bytes, size_t offset) {
    Span rest = span_from(bytes, offset);
    return span_string(span_slice(rest, 0, MIN(rest.size, PATH_MAX)), 0);
}

static bool is_printable(unsigned char c) {
    return c >= ' ' && c <= '~';
}

static Span after_text(Span bytes) {
    size_t n = 0;
    while (n < bytes.size && is_printable(bytes.data[n]))
        n++;
    return span_from(bytes, n);
}

/* The default directories are adjacent strings that begin and end with a slash. */
static bool is_directory_entry(const char *text) {
    if (!text || text[0] != '/' || !ends_with(text, "/") || !strstr(text, "/lib"))
        return false;
    for (; *text; text++)
        if (*text <= ' ' || *text > '~')
            return false;
    return true;
}

/* The start of the printable text that ends at `end`: a string need not follow a NUL. */
static size_t text_start(Span bytes, size_t end) {
    while (end > 0 && is_printable(bytes.data[end - 1]))
        end--;
    return end;
}

/* The whole string around the first occurrence of the mark. */
static const char *string_with(Span bytes, const char *mark) {
    Span rest = span_after(bytes, mark);
    return rest.data ? string_at(bytes, text_start(bytes, bytes.size - rest.size)) : NULL;
}

static Strings find_default_directories(Arena *arena, Span bytes) {
    Strings longest = {0};
    for (Span rest = span_after(bytes, "/lib"); rest.data; rest = span_after(rest, "/lib")) {
        size_t at = text_start(bytes, bytes.size - rest.size);
        while (bytes.data[at] != '/')
            at++;

        Strings run = {0};
        for (const char *text; is_directory_entry(text = string_at(bytes, at)); at += strlen(text) + 1)
            if (run.n == DIRECTORIES_MAX || !strings_add(arena, &run, path_strip_slashes(arena, text)))
                break;
        if (run.n > longest.n)
            longest = run;
        rest = run.n > 0 ? span_from(bytes, at) : after_text(rest);
    }
    return longest;
}

/* $LIB is the tail of the first default directory: Debian keeps two components, upstream the last one. */
static const char *find_lib(Arena *arena, Span bytes, const char *directory) {
    const char *whole = strstr(directory, "/lib") + 1;
    const char *framed = arena_printf(arena, "%c%s", '\0', whole);
    return memmem(bytes.data, bytes.size, framed, strlen(whole) + 2) ? whole : path_basename(directory);
}

static unsigned minor_in(const char *banner) {
    const char *mark = banner ? strstr(banner, VERSION_MARK) : NULL;
    return mark ? leading_number(mark + strlen(VERSION_MARK)) : 0;
}

LdSoFacts ld_so_parse(Arena *arena, Span bytes) {
    LdSoFacts facts = {
        .banner = string_with(bytes, VERSION_MARK),
        .default_directories = find_default_directories(arena, bytes),
    };
    facts.minor = minor_in(facts.banner);
    if (facts.default_directories.n > 0)
        facts.lib = find_lib(arena, bytes, facts.default_directories.items[0]);

    /* The help text names the cache too, in a sentence. */
    for (Span rest = bytes; !facts.cache_path && rest.data; rest = span_after(rest, "/ld.so.cache")) {
        const char *text = string_with(rest, "/ld.so.cache");
        if (text && path_is_absolute(text) && ends_with(text, "/ld.so.cache") && !strchr(text, ' '))
            facts.cache_path = text;
    }
    return facts;
}

const char *ld_so_to_text(Arena *arena, const LdSoFacts *facts) {
    _cleanup_(json_putp) json_object *json = json_object_new_object();
    json_set_string(json, "banner", facts->banner);
    json_set_strings(json, "directories", facts->default_directories);
    json_set_string(json, "lib", facts->lib);
    json_set_string(json, "cache", facts->cache_path);
    return arena_strdup(arena, json_format(json));
}

static bool is_usable_path(const char *text) {
    return text && path_is_absolute(text) && strlen(text) < PATH_MAX;
}

LdSoFacts ld_so_from_text(Arena *arena, const char *text) {
    size_t size = strlen(text);
    _cleanup_(json_putp) json_object *json = json_parse_capped(text, size, VALUES_MAX);
    LdSoFacts facts = {.banner = json_member_bytes(arena, json, "banner")};
    facts.minor = minor_in(facts.banner);

    const char *lib = json_member_bytes(arena, json, "lib");
    facts.lib = lib && strlen(lib) < PATH_MAX ? lib : NULL;
    Strings directories = json_member_strings(arena, json, "directories");
    FOR_EACH (directory, directories)
        if (facts.lib && is_usable_path(directory) && facts.default_directories.n < DIRECTORIES_MAX)
            VEC_PUSH(arena, facts.default_directories, directory);
    const char *cache = json_member_bytes(arena, json, "cache");
    facts.cache_path = is_usable_path(cache) ? cache : NULL;
    return facts;
}
