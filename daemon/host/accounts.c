#include "host/accounts.h"

enum {
    FIELD_NAME = 0,
    FIELD_ID = 2,
};

/* In the first line whose field `known` is `text`, the field `wanted`; or NULL. */
static const char *look_up(Host *host, const char *file, size_t known, const char *text, size_t wanted) {
    Strings lines = text_words(host_arena(host), host_read_text(host, file) ?: "", "\n");
    FOR_EACH (line, lines) {
        Strings fields = text_split(host_arena(host), line, ":");
        if (fields.n > FIELD_ID && streq(fields.items[known], text))
            return fields.items[wanted];
    }
    return NULL;
}

const char *user_name(Host *host, uid_t user) {
    return look_up(host, "/etc/passwd", FIELD_ID, arena_printf(host_arena(host), "%u", user), FIELD_NAME);
}

const char *group_name(Host *host, gid_t group) {
    const char *number = arena_printf(host_arena(host), "%u", group);
    return look_up(host, "/etc/group", FIELD_ID, number, FIELD_NAME) ?: number;
}

uid_t user_named(Host *host, const char *name) {
    return leading_number(look_up(host, "/etc/passwd", FIELD_NAME, name, FIELD_ID) ?: "0");
}
