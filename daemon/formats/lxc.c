/* Checked on 2026-12-31 against lxc.container.conf(5), common.conf and userns.conf of LXC 5.0.2, and against
 * published configurations of Proxmox. */
#include "formats/lxc.h"

#include <limits.h>

#include "base/path.h"

static void take_mount(Arena *arena, LxcConfig *config, const char *value) {
    Strings fields = text_words(arena, value, BLANKS);
    if (fields.n >= 4 && path_is_absolute(fields.items[0]))
        VEC_PUSH(arena, config->sources,
                 (LxcSource){fields.items[0],
                             strings_contain(text_words(arena, fields.items[3], ","), "optional")});
}

static void take_device(Arena *arena, LxcConfig *config, const char *value) {
    Strings fields = text_words(arena, value, ",");
    FOR_EACH (field, fields) {
        const char *path = starts_with(field, "path=") ?: field;
        if (path_is_absolute(path) && config->sources.n < LXC_ENTRIES_MAX)
            VEC_PUSH(arena, config->sources, (LxcSource){path, .is_managed = true});
    }
}

static void take_rule(Arena *arena, LxcConfig *config, LxcRule rule, const char *value) {
    Strings fields = text_words(arena, value, BLANKS);
    bool is_all = fields.n > 0 && streq(fields.items[0], "a");
    if (!is_all && (fields.n != 3 || !streq(fields.items[0], "c") || !strchr(fields.items[2], 'w')))
        return;
    rule.major = is_all || *fields.items[1] == '*'
                     ? LXC_ANY_MAJOR
                     : (int)MIN(leading_number(fields.items[1]), (unsigned)INT_MAX);
    VEC_PUSH(arena, config->rules, rule);
}

LxcConfig lxc_parse(Arena *arena, const char *text) {
    LxcConfig config = {0};
    Strings lines = text_split(arena, text, "\n");
    /* Proxmox keeps snapshots in the sections that follow. */
    for (size_t i = 0; i < lines.n && *lines.items[i] != '['; i++) {
        const char *line = lines.items[i] + strspn(lines.items[i], BLANKS);
        size_t length = strcspn(line, ":=");
        if (!line[length] || *line == '#')
            continue;
        config.is_cut_short = MAX(config.sources.n, config.rules.n) >= LXC_ENTRIES_MAX;
        if (config.is_cut_short)
            break;
        const char *key = text_trim(arena, arena_strndup(arena, line, length), BLANKS);
        const char *value = text_trim(arena, line + length + 1, BLANKS);
        if (streq(key, "lxc.mount.entry"))
            take_mount(arena, &config, value);
        else if (matches_any(key, STRINGS("dev[0-9]*")))
            take_device(arena, &config, value);
        else if (matches_any(key, STRINGS("lxc.cgroup.devices.allow", "lxc.cgroup2.devices.allow")))
            take_rule(arena, &config, (LxcRule){.line = (unsigned)i + 1, .key = key}, value);
        config.is_unprivileged |=
            streq(key, "lxc.idmap") || (streq(key, "unprivileged") && streq(value, "1"));
        config.is_template |= streq(key, "template") && streq(value, "1");
    }
    return config;
}

const char *abridge_lxc(Arena *arena, const char *text, const void *data) {
    (void)data;
    Strings lines = text_split(arena, text, "\n");
    Buffer kept = {0};
    for (size_t i = 0; i < lines.n && *lines.items[i] != '['; i++) {
        LxcConfig line = lxc_parse(arena, lines.items[i]);
        bool is_parsed = line.sources.n > 0 || line.rules.n > 0 || line.is_unprivileged || line.is_template;
        buffer_add(arena, &kept, arena_printf(arena, "%s\n", is_parsed ? lines.items[i] : ""));
    }
    return buffer_text(&kept);
}
