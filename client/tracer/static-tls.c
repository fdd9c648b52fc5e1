/* With any audit library, glibc lays out static TLS before it loads the program's libraries, which must then
 * fit into the small reserve that is meant for dlopen(). A program with jemalloc or a sanitizer would not
 * start. So when they need more than auditing has added, the program is executed again with a reserve that is
 * larger by that much. None of its code has run by then. */
#include "tracer.h"

enum {
    RESERVE_BY_DEFAULT = 512,
    ADDED_FOR_AUDITING = 288,
    SURE_TO_FIT = 1024,
    RESERVE_MAX = 1 << 30,
};

static size_t parse_number(const char *text) {
    const char *hexadecimal = text_after(text, "0x");
    size_t number = 0;
    for (const char *at = hexadecimal ? hexadecimal : text; number < RESERVE_MAX / 16; at++) {
        bool is_letter = hexadecimal && *at >= 'a' && *at <= 'f';
        if (!is_letter && (*at < '0' || *at > '9'))
            break;
        number = number * (hexadecimal ? 16 : 10) + (size_t)(is_letter ? *at - 'a' + 10 : *at - '0');
    }
    return number;
}

/* The last setting counts. */
static size_t reserve_in(const char *tunables) {
    size_t reserve = RESERVE_BY_DEFAULT;
    for (; tunables && *tunables; tunables++)
        if (text_after(tunables, STATIC_TLS_TUNABLE))
            reserve = parse_number(text_after(tunables, STATIC_TLS_TUNABLE));
    return reserve;
}

static int execute(char *const *environment, const void *data) {
    const Start *start = data;
    return (int)system_call(CALL_EXECVE, (long)start->program, (long)start->arguments, (long)environment, 0,
                            0);
}

static void restart_with_reserve(const Start *start, const char *tunables, size_t reserve) {
    const char *setting = TRACER_TUNABLE;
    char digits[9];
    digits[8] = '\0';
    for (int i = 7; i >= 0; i--, reserve /= 16)
        digits[i] = "0123456789abcdef"[reserve % 16];
    record(RECORD_RESTARTED, NULL);
    launch_with(start->environment, "GLIBC_TUNABLES",
                FIELDS(tunables ? tunables : "", tunables ? ":" : "", setting, digits), execute, start);
}

void make_room_for(const Object *object, const Object *loader, const Start *start) {
    static size_t needed;
    needed += object_static_tls(object);
    const char *tunables = variable_in(start->environment, "GLIBC_TUNABLES");
    if (!start->program || needed + RESERVE_BY_DEFAULT <= reserve_in(tunables) + ADDED_FOR_AUDITING)
        return;

    /* This symbol marks glibc 2.34. The tunable is hardly older. */
    if (needed < RESERVE_MAX / 2 && loader && object_symbol(loader, "__rtld_version_placeholder"))
        restart_with_reserve(start, tunables, RESERVE_BY_DEFAULT + needed);
    if (needed > SURE_TO_FIT && after_own_entry(variable_in(start->environment, "LD_AUDIT"))) {
        record(RECORD_WITHDRAWN, NULL);
        launch_untraced(start->environment, execute, start);
    }
}
