#include "health/clearances.h"

#include "base/path.h"

const char *boot_id_parse(Arena *arena, const char *text) {
    return strings_join(arena, text_words(arena, arena_strndup(arena, text, strcspn(text, BLANKS)), "-"), "");
}

Clearances clearances_read(Host *host, Arena *arena, const char *boot_id) {
    Clearances clearances = {0};
    Strings paths = host_glob_in(host, CLEARANCE_DIRECTORY, "[!.]*");
    FOR_EACH (path, paths) {
        const char *text = host_resolve(host, path).root_only ? host_read_text(host, path) : NULL;
        const char *time = text && streq_ptr(boot_id_parse(arena, text), boot_id) ? strchr(text, ' ') : NULL;
        if (text)
            VEC_PUSH(arena, clearances,
                     (Clearance){arena_strdup(arena, path_basename(path)),
                                 text_trim(arena, arena_strdup(arena, text), BLANKS),
                                 time ? strtoull(time, NULL, 10) : 0});
    }
    return clearances;
}

static bool applies(const Clearance *clearance, const char *device) {
    return streq(clearance->name, CLEARANCE_OF_ALL) || streq(clearance->name, device);
}

bool clearances_cover(Clearances clearances, const char *device, uint64_t microseconds) {
    FOR_EACH (clearance, clearances)
        if (applies(&clearance, device) && microseconds < clearance.microseconds)
            return true;
    return false;
}

const char *clearances_mark(Arena *arena, Clearances clearances, const char *device) {
    Strings texts = {0};
    FOR_EACH (clearance, clearances)
        if (applies(&clearance, device))
            VEC_PUSH(arena, texts, clearance.text);
    return strings_join(arena, texts, ", ");
}
