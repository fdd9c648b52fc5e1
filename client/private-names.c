#include "private-names.h"

#include <limits.h>
#include <pwd.h>

#include "base/path.h"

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
