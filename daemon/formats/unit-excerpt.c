#include "formats/unit-excerpt.h"

#include "answer/environment.h"
#include "base/path.h"
#include "formats/unit-file.h"

#define COMMAND_PREFIXES "@-:+!"

/* Those that target/ and ask/sandbox.c ask for, besides variables and commands. */
static const char *const plain_keys[] = {"User",
                                         "Group",
                                         "SupplementaryGroups",
                                         "DynamicUser",
                                         "EnvironmentFile",
                                         "UnsetEnvironment",
                                         "WorkingDirectory",
                                         "RootDirectory",
                                         "RootImage",
                                         "InaccessiblePaths",
                                         "Bind*Paths",
                                         "TemporaryFileSystem",
                                         "NoExecPaths",
                                         "Protect*",
                                         "Private*",
                                         "Restrict*",
                                         "SystemCall*",
                                         "Device*",
                                         "CapabilityBoundingSet",
                                         "NoNewPrivileges",
                                         "LockPersonality",
                                         "MemoryDenyWriteExecute",
                                         "Wants",
                                         "Requires",
                                         "BindsTo",
                                         NULL};

/* Unlike unit_quote(), it leaves specifiers such as %h in force. */
static const char *joined_words(Arena *arena, Strings words) {
    Strings quoted = {0};
    FOR_EACH (word, words)
        VEC_PUSH(arena, quoted,
                 text_replace(arena, text_replace(arena, unit_quote(arena, word), "%%", "%"), "\n", "\\n"));
    return strings_join(arena, quoted, " ");
}

/* The program; for env, also the variables that it sets or unsets and the program that it starts. */
static Strings start_of_command(Arena *arena, Strings words) {
    Strings kept = {0};
    for (size_t i = 0; i < words.n; i++) {
        const char *word = words.items[i];
        bool is_assignment = i > 0 && strchr(word, '=');
        if (!is_assignment || is_used_assignment(arena, word))
            VEC_PUSH(arena, kept, word);
        if (i > 0 && streq(word, "-u") && i + 1 < words.n)
            VEC_PUSH(arena, kept, words.items[++i]);
        else if (!is_assignment && (i == 0 || *word != '-') &&
                 !streq(path_basename(word + strspn(word, COMMAND_PREFIXES)), "env"))
            break;
    }
    return kept;
}

static const char *used_assignments(Arena *arena, Strings words) {
    Strings kept = {0};
    FOR_EACH (word, words)
        if (is_used_assignment(arena, word))
            VEC_PUSH(arena, kept, word);
    return kept.n > 0 ? joined_words(arena, kept) : NULL;
}

/* NULL to leave the setting out, since an empty value would reset it. */
static const char *abridged_value(Arena *arena, Setting setting) {
    const char *value = setting.value;
    if (matches_any(setting.key, plain_keys))
        return value;
    if (matches_any(setting.key, STRINGS("Environment", "DefaultEnvironment")))
        return *value ? used_assignments(arena, unit_words(arena, value)) : "";
    if (streq(setting.key, "ExecStart"))
        return joined_words(arena, start_of_command(arena, unit_words(arena, value)));
    if (streq(setting.key, "ExecStartPre") && (!*value || strstr(value, "nvidia")))
        return *value ? arena_printf(arena, "%.*snvidia", (int)strspn(value, COMMAND_PREFIXES), value) : "";
    return NULL;
}

const char *abridge_unit(Arena *arena, const char *text, const void *data) {
    (void)data;
    Buffer kept = {0};
    FOR_STRINGS (section, STRINGS("Unit", "Service", "Manager")) {
        Settings settings = {0};
        unit_file_parse(arena, text, section, &settings);
        buffer_add(arena, &kept, settings.n > 0 ? arena_printf(arena, "[%s]\n", section) : "");
        FOR_EACH (setting, settings) {
            const char *value = abridged_value(arena, setting);
            buffer_add(arena, &kept, value ? arena_printf(arena, "%s=%s\n", setting.key, value) : "");
        }
    }
    return buffer_text(&kept);
}

const char *abridge_environment_file(Arena *arena, const char *text, const void *data) {
    (void)data;
    Strings assignments = environment_file_parse(arena, text);
    Buffer kept = {0};
    FOR_EACH (assignment, assignments) {
        int length = (int)strcspn(assignment, "=");
        if (is_used_assignment(arena, assignment))
            buffer_add(arena, &kept,
                       arena_printf(arena, "%.*s=%s\n", length, assignment,
                                    environment_file_quote(arena, assignment + length + 1)));
    }
    return buffer_text(&kept);
}

static Strings desktop_words(Arena *arena, const char *command) {
    return unit_words(arena, text_replace(arena, text_replace(arena, command, "\\\\", "\\"), "%%", "%"));
}

const char *abridge_desktop_entry(Arena *arena, const char *text, const void *data) {
    (void)data;
    Settings settings = {0};
    unit_file_parse(arena, text, "Desktop Entry", &settings);
    Buffer kept = {0};
    buffer_add(arena, &kept, "[Desktop Entry]\n");
    buffer_add(arena, &kept, strstr(text, "TerminalEmulator") ? "Categories=TerminalEmulator\n" : "");
    FOR_EACH (setting, settings) {
        if (!streq(setting.key, "Exec"))
            continue;
        Strings words = start_of_command(arena, desktop_words(arena, setting.value));
        buffer_add(arena, &kept, "Exec=");
        FOR_EACH (word, words)
            buffer_add(arena, &kept, arena_printf(arena, "%s ", desktop_quote(arena, word)));
        buffer_add(arena, &kept, "\n");
    }
    return buffer_text(&kept);
}

static bool may_be_private(Arena *arena, const char *command) {
    Strings words = desktop_words(arena, command);
    size_t n_harmless = start_of_command(arena, words).n;
    FOR_EACH (word, words)
        n_harmless += matches_any(word, STRINGS("%?")) || (starts_with(word, "--") && !strchr(word, '='));
    return n_harmless < words.n;
}

const char *desktop_entry_unless_private(Arena *arena, const char *text, const void *data) {
    (void)data;
    Strings lines = text_words(arena, text, "\r\n");
    Strings kept = {0};
    FOR_EACH (line, lines) {
        if (starts_with(line, "Exec") && strchr(line, '=') && may_be_private(arena, strchr(line, '=') + 1))
            return "";
        if (*line != '#')
            VEC_PUSH(arena, kept, line);
    }
    return strings_join(arena, kept, "\n");
}
