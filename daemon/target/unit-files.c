/* Finding a unit's file and its drop-ins, by the rules of systemd.unit(5). */
#include "base/path.h"
#include "formats/unit-excerpt.h"
#include "host/text-excerpt.h"
#include "target/unit.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS ":-_.\\@"

static const char *const system_directories[] = {"/etc/systemd/system.control",
                                                 "/run/systemd/system.control",
                                                 "/run/systemd/transient",
                                                 "/run/systemd/generator.early",
                                                 "/etc/systemd/system",
                                                 "/etc/systemd/system.attached",
                                                 "/run/systemd/system",
                                                 "/run/systemd/generator",
                                                 "/usr/local/lib/systemd/system",
                                                 "/usr/lib/systemd/system",
                                                 "/lib/systemd/system",
                                                 "/run/systemd/generator.late",
                                                 NULL};

static const char *const shared_user_directories[] = {"/etc/xdg/systemd/user", "/etc/systemd/user",
                                                      "/run/systemd/user",     "/usr/local/lib/systemd/user",
                                                      "/usr/lib/systemd/user", NULL};

typedef struct Finder {
    Host *host;
    Arena *arena;
    Strings directories; /* the first outranks the others */
} Finder;

/* a@b.service has the template a@.service. Any other name is its own. */
static const char *template_of(Arena *arena, const char *name) {
    const char *at = strchr(name, '@');
    return at ? arena_printf(arena, "%.*s@.service", (int)(at - name), name) : name;
}

static const char *find_file(const Finder *finder, const char *name) {
    FOR_STRINGS (wanted, STRINGS(name, template_of(finder->arena, name))) {
        FOR_EACH (directory, finder->directories) {
            const char *path = path_join(finder->arena, directory, wanted);
            if (host_entry(finder->host, path))
                return path;
        }
    }
    return NULL;
}

/* The most specific first: a-b.service has the drop-ins of a-.service and of all services too. */
static Strings drop_in_names(Arena *arena, const char *name) {
    Strings names = {0};
    VEC_PUSH(arena, names, name);
    strings_add(arena, &names, template_of(arena, name));
    for (size_t length = strcspn(name, "@"); length > 1; length--)
        if (name[length - 1] == '-')
            VEC_PUSH(arena, names, arena_printf(arena, "%.*s.service", (int)length, name));
    VEC_PUSH(arena, names, "service");
    return names;
}

static int compare_file_names(const void *a, const void *b) {
    return strcmp(path_basename(*(const char *const *)a), path_basename(*(const char *const *)b));
}

/* They apply in the order of their file names, and the first of one name hides the others. */
static Strings find_drop_ins(const Finder *finder, Unit *unit, Strings names) {
    Strings files = {0};
    Strings taken = {0};
    FOR_EACH (directory, finder->directories) {
        FOR_EACH (name, names) {
            const char *drop_ins = arena_printf(finder->arena, "%s/%s.d", directory, name);
            Strings found = host_glob_in(finder->host, drop_ins, "*.conf");
            unit->is_partly_unknown |= host_could_not_see(finder->host, drop_ins);
            FOR_EACH (file, found)
                if (strings_add(finder->arena, &taken, path_basename(file)))
                    VEC_PUSH(finder->arena, files, file);
        }
    }
    VEC_SORT(files, compare_file_names);
    return files;
}

static void read_settings(const Finder *finder, Unit *unit, Strings files, const char *section,
                          Settings *settings) {
    FOR_EACH (file, files) {
        const char *text = host_read_abridged_text(finder->host, file, "unit", abridge_unit);
        const Node *node = host_resolve(finder->host, file).node;
        unit->changed = MAX(unit->changed, node ? node->changed : 0);
        if (text)
            unit_file_parse(finder->arena, text, section, settings);
        else if (host_could_not_see(finder->host, file))
            unit->is_partly_unknown = true;
        else if (node && S_ISREG(node->mode))
            unchecked_add(finder->arena, &unit->unchecked, file,
                          "you may not read it, and it may set variables");
    }
}

static void read_manager_settings(Finder finder, Unit *unit) {
    const char *name = unit->is_users ? "user.conf" : "system.conf";
    finder.directories =
        text_words(finder.arena, "/etc/systemd /run/systemd /usr/local/lib/systemd /usr/lib/systemd", " ");
    Strings files = find_drop_ins(&finder, unit, (Strings){.items = &name, .n = 1});
    VEC_INSERT(finder.arena, files, 0, path_join(finder.arena, "/etc/systemd", name));
    read_settings(&finder, unit, files, "Manager", &unit->manager);
}

static void add_directories(Finder *finder, const char *const *directories) {
    FOR_STRINGS (directory, directories)
        VEC_PUSH(finder->arena, finder->directories, directory);
}

static void use_user_directories(Finder *finder, Environment callers, Unit *unit) {
    Arena *arena = finder->arena;
    const char *home = environment_get(callers, "HOME") ?: "/nonexistent";
    const char *own =
        path_join(arena, environment_get(callers, "XDG_CONFIG_HOME") ?: path_join(arena, home, ".config"),
                  "systemd/user");
    finder->directories = (Strings){0};
    add_directories(finder, STRINGS(own,
                                    arena_printf(arena, "/run/user/%u/systemd/transient",
                                                 host_options(finder->host)->caller),
                                    path_join(arena, home, ".local/share/systemd/user")));
    add_directories(finder, shared_user_directories);
    unit->is_users = true;
    unit->drop_ins = own;
}

const char *unit_load(Host *host, const char *name, Environment callers, Unit *ret) {
    Arena *arena = host_arena(host);
    if (name[strspn(name, NAME_CHARACTERS)] ||
        matches_any(name, STRINGS("*.socket", "*.timer", "*.target", "*.scope", "*.mount", "[-.]*")))
        return "That is not the name of a service";

    Finder finder = {host, arena};
    Unit unit = {.name = ends_with(name, ".service") ? name : arena_printf(arena, "%s.service", name),
                 .drop_ins = "/etc/systemd/system"};
    add_directories(&finder, system_directories);
    if (!find_file(&finder, unit.name))
        use_user_directories(&finder, callers, &unit);
    unit.file = find_file(&finder, unit.name);
    if (!unit.file)
        return "Neither the system nor you have such a service";

    const Node *file = host_resolve(host, unit.file).node;
    if (!file || !S_ISREG(file->mode) || file->size == 0)
        return "It is masked, or its file is gone";
    if (!host_read_abridged_text(host, unit.file, "unit", abridge_unit))
        return arena_printf(arena, "You may not read %s", unit.file);
    /* A link of another name is an alias. */
    if (!strchr(unit.name, '@') && ends_with(file->name, ".service"))
        unit.name = file->name;

    Strings files = find_drop_ins(&finder, &unit, drop_in_names(arena, unit.name));
    VEC_INSERT(arena, files, 0, unit.file);
    read_settings(&finder, &unit, files, "Service", &unit.settings);
    read_settings(&finder, &unit, files, "Unit", &unit.dependencies);
    read_manager_settings(finder, &unit);
    unit.drop_ins = arena_printf(arena, "%s/%s.d", unit.drop_ins, unit.name);
    *ret = unit;
    return NULL;
}

const char *unit_value(const Unit *unit, const char *key) {
    for (size_t i = unit->settings.n; i-- > 0;)
        if (streq(unit->settings.items[i].key, key))
            return *unit->settings.items[i].value ? unit->settings.items[i].value : NULL;
    return NULL;
}

bool unit_is_on(const Unit *unit, const char *key) {
    return matches_any(unit_value(unit, key) ?: "",
                       STRINGS("1", "[Yy]", "[Yy][Ee][Ss]", "[Tt]", "[Tt][Rr][Uu][Ee]", "[Oo][Nn]"));
}

Strings settings_list(Arena *arena, Settings settings, const char *key) {
    Strings values = {0};
    FOR_EACH (setting, settings) {
        if (streq(setting.key, key) && *setting.value)
            VEC_PUSH(arena, values, setting.value);
        else if (streq(setting.key, key))
            values = (Strings){0};
    }
    return values;
}
