#include "target/desktop.h"

#include "base/path.h"
#include "formats/unit-excerpt.h"
#include "formats/unit-file.h"
#include "host/text-excerpt.h"
#include "loader/program.h"

static Strings all_entries(Host *host, Environment environment) {
    Arena *arena = host_arena(host);
    Strings directories = text_words(
        arena, environment_get(environment, "XDG_DATA_DIRS") ?: "/usr/local/share:/usr/share", ":");
    const char *home = environment_get(environment, "HOME");
    if (home)
        VEC_INSERT(arena, directories, 0, path_join(arena, home, ".local/share"));

    Strings entries = {0};
    FOR_EACH (directory, directories) {
        Strings found = host_glob_in(host, directory, "applications/*.desktop");
        FOR_EACH (entry, found)
            VEC_PUSH(arena, entries, entry);
    }
    return entries;
}

/* Desktops put a program into a group such as app-gnome-NAME-4711.scope or app-NAME@1f3a.service. */
static bool is_named_by_group(Arena *arena, const char *entry, const char *group) {
    const char *file = path_basename(entry);
    Strings parts = text_split(arena, arena_strndup(arena, file, strlen(file) - strlen(".desktop")), "-");
    const char *id = arena_printf(arena, "-%s", strings_join(arena, parts, "\\x2d"));
    const char *at = starts_with(group, "app-") ? strstr(group, id) : NULL;
    return at && matches_any(at + strlen(id), STRINGS("-[0-9a-f]*.scope", "@*"));
}

static Settings settings_of(Host *host, const char *entry) {
    Settings settings = {0};
    unit_file_parse(host_arena(host),
                    host_read_abridged_text(host, entry, "desktop command", abridge_desktop_entry) ?: "",
                    "Desktop Entry", &settings);
    return settings;
}

static bool starts_program(Host *host, const char *entry, Environment environment, const Node *program) {
    Arena *arena = host_arena(host);
    Settings settings = settings_of(host, entry);
    FOR_EACH (setting, settings) {
        Strings words = streq(setting.key, "Exec") ? unit_words(arena, setting.value) : (Strings){0};
        const char *path = words.n == 0 || has_slash(words.items[0])
                               ? NULL
                               : program_on_path(host, words.items[0], environment);
        if (words.n > 0 && same_file(host_resolve(host, path ? path : words.items[0]).node, program))
            return true;
    }
    return false;
}

/* What is typed into a terminal inherits its variables and its group, and is not what its entry starts. */
static bool is_terminal(Host *host, const char *entry) {
    return strstr(host_read_abridged_text(host, entry, "desktop command", abridge_desktop_entry) ?: "",
                  "TerminalEmulator") ||
           matches_any(path_basename(entry), STRINGS("*[Tt]erminal*", "*[Kk]onsole*"));
}

const char *desktop_entry_of(Host *host, Environment environment, const char *cgroup, const char *program) {
    FOR_STRINGS (variable, STRINGS("GIO_LAUNCHED_DESKTOP_FILE", "BAMF_DESKTOP_FILE_HINT")) {
        const char *entry = environment_get(environment, variable);
        if (entry && ends_with(entry, ".desktop") &&
            host_read_abridged_text(host, entry, "desktop command", abridge_desktop_entry))
            return is_terminal(host, entry) ? NULL : entry;
    }

    Strings entries = all_entries(host, environment);
    FOR_EACH (entry, entries)
        if (cgroup && is_named_by_group(host_arena(host), entry, path_basename(cgroup)))
            return is_terminal(host, entry) ? NULL : entry;
    /* An interpreter's own entry says nothing about the script that it runs. */
    if (!program || is_shell(program) || matches_any(path_basename(program), STRINGS("python*", "java")))
        return NULL;
    FOR_EACH (entry, entries)
        if (starts_program(host, entry, environment, host_resolve(host, program).node))
            return entry;
    return NULL;
}

/* Translations are left out, to keep the command short. D-Bus activation would pass Exec= over. */
const char *desktop_entry_with(Host *host, const char *path, const char *words) {
    Arena *arena = host_arena(host);
    Strings lines = text_words(
        arena, host_read_abridged_text(host, path, "desktop entry", desktop_entry_unless_private) ?: "",
        "\r\n");
    Strings kept = {0};
    bool changed = false;
    FOR_EACH (line, lines) {
        const char *command = starts_with(line, "Exec=");
        changed |= command != NULL;
        if (command)
            VEC_PUSH(arena, kept, arena_printf(arena, "Exec=%s %s", words, command));
        else if (!matches_any(line, STRINGS("#*", "DBusActivatable*", "[A-Z]*[[]*]=*")))
            VEC_PUSH(arena, kept, line);
    }
    return changed ? strings_join(arena, kept, "\n") : NULL;
}

const char *desktop_entry_in_home(Arena *arena, const char *path, const char *home) {
    return arena_printf(arena, "%s/.local/share/applications/%s", home, path_basename(path));
}

/* One env may start another, and the later one has the last word. */
static Environment variables_of_command(Arena *arena, Strings words) {
    Environment variables = {0};
    for (size_t i = 0; i < words.n; i++) {
        const char *word = words.items[i];
        const char *equals = strchr(word, '=');
        if (i > 0 && streq(word, "-u") && i + 1 < words.n)
            VEC_INSERT(arena, variables, 0, (Variable){words.items[++i]});
        else if (i > 0 && equals)
            VEC_INSERT(arena, variables, 0,
                       (Variable){arena_strndup(arena, word, (size_t)(equals - word)), equals + 1});
        else if (!streq(path_basename(word), "env"))
            break;
    }
    return variables;
}

Environment desktop_entry_variables(Host *host, const char *path) {
    Arena *arena = host_arena(host);
    Settings settings = settings_of(host, path);
    FOR_EACH (setting, settings) {
        /* A value's own escapes and the field codes come off before the command's quotes. */
        const char *command =
            text_replace(arena, text_replace(arena, setting.value, "\\\\", "\\"), "%%", "%");
        if (streq(setting.key, "Exec"))
            return variables_of_command(arena, unit_words(arena, command));
    }
    return (Environment){0};
}
