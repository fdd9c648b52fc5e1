#include "index/prefixes.h"

#include "base/path.h"
#include "catalog/places.h"

static Strings matches_below(Host *host, const char *directory, const char *const *patterns) {
    Strings all = {0};
    FOR_STRINGS (pattern, patterns) {
        Strings matches = host_glob_in(host, directory, pattern);
        FOR_EACH (match, matches)
            VEC_PUSH(host_arena(host), all, match);
    }
    return all;
}

/* The site-packages directories below a prefix. */
static Strings site_package_directories(Host *host, const char *prefix) {
    return matches_below(host, prefix, site_package_places);
}

Strings wheel_directories(Host *host, const char *site_packages) {
    return matches_below(host, site_packages, wheel_places);
}

Strings python_directories(Host *host, const char *prefix, Strings sites) {
    Strings directories = {0};
    FOR_EACH (site, sites) {
        Strings wheels = wheel_directories(host, site);
        FOR_EACH (wheel, wheels)
            strings_add(host_arena(host), &directories, wheel);
    }
    Strings plain = prefix ? matches_below(host, prefix, prefix_places) : (Strings){0};
    FOR_EACH (directory, plain)
        strings_add(host_arena(host), &directories, directory);
    return directories;
}

static void add_prefix(Host *host, const char *prefix, Strings *directories) {
    Strings found = python_directories(host, prefix, site_package_directories(host, prefix));
    FOR_EACH (directory, found)
        strings_add(host_arena(host), directories, directory);
}

const char *named_prefix(Host *host, Environment environment, const char *variable) {
    const char *value = environment_get(environment, variable);
    if (is_empty(value) || !path_is_absolute(value))
        return NULL;
    host_refuse(host, variable);
    return host_refusal(host) ? NULL : path_strip_slashes(host_arena(host), value);
}

const char *data_home(Host *host, Environment environment) {
    const char *named = named_prefix(host, environment, "XDG_DATA_HOME");
    const char *home = named ? NULL : named_prefix(host, environment, "HOME");
    return home ? path_join(host_arena(host), home, ".local/share") : named;
}

Strings prefix_directories(Host *host, Environment environment) {
    Strings directories = {0};
    FOR_STRINGS (variable, prefix_variables) {
        const char *prefix = named_prefix(host, environment, variable);
        if (prefix)
            add_prefix(host, prefix, &directories);
    }

    const char *home = named_prefix(host, environment, "HOME");
    Strings prefixes = home ? matches_below(host, home, home_prefixes) : (Strings){0};
    FOR_EACH (prefix, prefixes)
        add_prefix(host, prefix, &directories);
    return directories;
}
