#include "index/apt-lists.h"

#include "catalog/driver-packages.h"
#include "formats/dpkg-database.h"
#include "host/text-excerpt.h"

enum {
    MAIN_LIST_BYTES_MAX = 8 << 20,
    ALL_BYTES_MAX = 192 << 20,
    OFFERS_MAX = 20000,
};

static bool is_of_free_software(const char *list) {
    return matches_any(list, STRINGS("*_main_binary-*", "*_universe_binary-*"));
}

static const char *keep_driver_packages(Arena *arena, const char *text, const void *data) {
    (void)data;
    return dpkg_stanzas_abridge(arena, text, driver_package_names);
}

SystemPackages apt_driver_offers(Host *host) {
    Strings lists = host_glob(host, "/var/lib/apt/lists/*_Packages*");
    SystemPackages offers = {0};
    size_t n_bytes_left = ALL_BYTES_MAX;
    FOR_EACH (list, lists) {
        const Node *file = host_resolve(host, list).node;
        bool is_plain = ends_with(list, "_Packages");
        if (!file || !S_ISREG(file->mode) || ends_with(list, ".diff_Index") ||
            (is_of_free_software(list) && (!is_plain || file->size > MAIN_LIST_BYTES_MAX)))
            continue;
        _cleanup_(arena_done) Arena scratch = {0};
        TextExcerpt excerpt = {"driver packages", n_bytes_left, keep_driver_packages};
        const char *text = NULL;
        /* Some of the lists alone would deny versions that are there. */
        if (!is_plain || host_read_abridged(host, &scratch, list, excerpt, &text) < 0)
            return (SystemPackages){0};
        n_bytes_left -= MIN(file->size, n_bytes_left);
        SystemPackages found = apt_list_parse(host_arena(host), text, driver_package_names);
        if (offers.n + found.n > OFFERS_MAX)
            return (SystemPackages){0};
        FOR_EACH (package, found)
            VEC_PUSH(host_arena(host), offers, package);
    }
    return offers;
}
