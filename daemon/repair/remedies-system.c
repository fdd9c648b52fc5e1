/* Root's remedies, which change what the loader does for every program. */
#include "base/path.h"
#include "formats/settings.h"
#include "loader/ldconfig.h"
#include "loader/musl.h"
#include "repair/proposer.h"

void refresh_cache(Proposer *proposer) {
    if (proposer->copies.n > 0 && !is_for_musl(proposer))
        propose(proposer, ACTIONS({.kind = ACTION_RUN_LDCONFIG}),
                "let ldconfig renew the library links and the loader's cache");
}

static const char *conf_without(const Proposer *proposer, const char *file, const char *directory) {
    const char *text = host_read_text(proposer->host, file);
    Strings lines = text_words(proposer->arena, text ? text : "", "\n");
    Strings kept = {0};
    bool says_more = false;
    FOR_EACH (line, lines) {
        LdConfLines parsed = ld_conf_parse(proposer->arena, line);
        if (parsed.n == 1 && streq(parsed.items[0].text, directory))
            continue;
        VEC_PUSH(proposer->arena, kept, line);
        says_more |= parsed.n > 0;
    }
    return says_more ? strings_join(proposer->arena, kept, "\n") : NULL;
}

/* `rest` is what the file should hold afterwards, or NULL if nothing is left. */
static void rewrite_list(Proposer *proposer, const char *file, const char *rest, const char *dropped) {
    const Action actions[] = {
        {ACTION_MOVE_FILE, .path = file, .value = host_unused_path(proposer->host, file, ".disabled")},
        {ACTION_WRITE_FILE, .path = file, .value = rest},
    };
    propose(proposer, actions, rest ? 2 : 1, "take %s out of %s", dropped, file);
}

void unregister_directory(Proposer *proposer) {
    const Step *blocker = proposer->diagnosis->blocker;
    const Node *file = blocker ? blocker->candidate.library.node : NULL;
    if (!file || blocker->source != SOURCE_CACHE || !is_in_its_own_place(file))
        return;

    ConfiguredDirectories configured =
        ldconfig_directories(proposer->host, inquiry_glibc(proposer->diagnosis->attempt->inquiry));
    FOR_EACH (directory, configured) {
        if (!directory.file || !same_file(host_directory(proposer->host, directory.path), file->parent))
            continue;
        rewrite_list(proposer, directory.file, conf_without(proposer, directory.file, directory.path),
                     directory.path);
    }
}

void stop_preloading(Proposer *proposer) {
    const char *text = host_read_text(proposer->host, LD_SO_PRELOAD);
    Strings names = ld_preload_parse(proposer->arena, text ? text : "");
    Strings kept = {0};
    FOR_EACH (name, names)
        if (!streq(name, proposer->diagnosis->fault.name))
            VEC_PUSH(proposer->arena, kept, name);
    if (kept.n < names.n)
        rewrite_list(proposer, LD_SO_PRELOAD, kept.n > 0 ? strings_join(proposer->arena, kept, "\n") : NULL,
                     proposer->diagnosis->fault.name);
}

/* Whatever in it belongs to a user could become a library before the next ldconfig. */
static bool is_all_roots(const Proposer *proposer, const char *directory) {
    FOR_STRINGS (pattern, STRINGS(".", "l*.so*", "glibc-hwcaps", "glibc-hwcaps/*", "glibc-hwcaps/*/*", "tls",
                                  "x86_64", "haswell")) {
        Strings paths = host_glob_in(proposer->host, directory, pattern);
        FOR_EACH (path, paths)
            if (!host_resolve(proposer->host, path).root_only)
                return false;
    }
    return host_can_list(proposer->host, host_directory(proposer->host, directory));
}

/* The file replaces the built-in directories, so it has to name those too. */
static void register_with_musl(Proposer *proposer, const char *directory) {
    const char *interpreter = proposer->diagnosis->attempt->process->launch.glibc->file.path;
    const char *file = musl_path_file(proposer->arena, interpreter);
    Strings directories = musl_system_directories(proposer->host, interpreter);
    VEC_PUSH(proposer->arena, directories, directory);
    const Action actions[] = {
        {ACTION_MOVE_FILE, .path = file, .value = host_unused_path(proposer->host, file, ".disabled")},
        {ACTION_WRITE_FILE, .path = file, .value = strings_join(proposer->arena, directories, "\n")},
    };
    bool is_new = !host_entry(proposer->host, file);
    if (!strchr(directory, ':'))
        propose(proposer, actions + is_new, ARRAY_SIZE(actions) - is_new, "add %s to musl's directories",
                directory);
}

void register_directory(Proposer *proposer) {
    const char *name = arena_printf(proposer->arena, "/etc/ld.so.conf.d/%s",
                                    plain_stem(proposer->arena, proposer->diagnosis->name));
    FOR_EACH (copy, proposer->copies) {
        if (copy.kind != COPY_GOOD || !is_all_roots(proposer, copy.directory) || strchr(copy.directory, '\n'))
            continue;
        if (is_for_musl(proposer))
            register_with_musl(proposer, copy.directory);
        else
            propose(proposer,
                    ACTIONS({ACTION_WRITE_FILE, .path = host_unused_path(proposer->host, name, ".conf"),
                             .value = copy.directory}),
                    "add %s to the loader's directories", copy.directory);
    }
}

void link_into_system(Proposer *proposer) {
    Strings defaults = proposer->diagnosis->attempt->process->launch.glibc->default_directories;
    const char *name = proposer->diagnosis->name;
    FOR_EACH (copy, proposer->copies) {
        FOR_STRINGS (directory, STRINGS("/usr/local/lib", defaults.n > 0 ? defaults.items[0] : NULL)) {
            const char *path = path_join(proposer->arena, directory, name);
            if (!host_entry(proposer->host, path))
                propose(proposer, ACTIONS(make_link(path, lasting_path(proposer, &copy))),
                        "link %s alone into %s%s", library_name(&copy.candidate.library), directory,
                        streq(library_name(&copy.candidate.library), name)
                            ? ""
                            : arena_printf(proposer->arena, " as %s", name));
        }
    }
}
