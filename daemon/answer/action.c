#include "answer/action.h"

#include "base/escape.h"
#include "base/path.h"

static const struct {
    const char *name;
    const char *value_key;
} kinds[] = {
    [ACTION_MAKE_DIRECTORY] = {"make-directory", NULL},
    [ACTION_MAKE_LINK] = {"make-link", "target"},
    [ACTION_WRITE_FILE] = {"write-file", "text"},
    [ACTION_MOVE_FILE] = {"move-file", "destination"},
    [ACTION_COPY_FILE] = {"copy-file", "destination"},
    [ACTION_CHANGE_MODE] = {"change-mode", "mode"},
    [ACTION_CHANGE_TREE_MODE] = {"change-tree-mode", "mode"},
    [ACTION_RUN_LDCONFIG] = {"run-ldconfig", NULL},
    [ACTION_SET_VARIABLE] = {"set-variable", "value"},
    [ACTION_PREPEND_VARIABLE] = {"set-variable", "prepend"},
    [ACTION_UNSET_VARIABLE] = {"unset-variable", NULL},
    [ACTION_INSTALL_PACKAGE] = {"install-package", NULL},
    [ACTION_RUN_COMMAND] = {"run-command", NULL},
};

static const char *quote_path(Arena *arena, const char *path) {
    const char *in_home = path_below(path, HOME_PLACEHOLDER);
    if (in_home)
        return arena_printf(arena, "\"$HOME\"/%s", shell_quote(arena, in_home));
    return shell_quote(arena, path[0] == '-' ? path_join(arena, ".", path) : path);
}

static const char *quote_list(Arena *arena, const char *list) {
    Strings elements = text_split(arena, list, ":");
    for (size_t i = 0; i < elements.n; i++)
        if (!is_empty(elements.items[i]))
            elements.items[i] = quote_path(arena, elements.items[i]);
    return strings_join(arena, elements, ":");
}

static const char *quote_lines(Arena *arena, const char *text) {
    Strings lines = text_words(arena, text, "\n");
    for (size_t i = 0; i < lines.n; i++)
        lines.items[i] = shell_quote(arena, lines.items[i]);
    return strings_join(arena, lines, " ");
}

const char *action_command(Arena *arena, const Action *action) {
    const char *path = action->path ? quote_path(arena, action->path) : "";
    const char *name = action->name;

    switch (action->kind) {
    case ACTION_MAKE_DIRECTORY:
        return arena_printf(arena, "mkdir -p %s", path);
    case ACTION_MAKE_LINK:
        return arena_printf(arena, "ln -sfn %s %s", quote_path(arena, action->value), path);
    case ACTION_WRITE_FILE:
        /* tee, since sudo does not reach a redirection. */
        return arena_printf(arena, "printf '%%s\\n' %s | tee %s", quote_lines(arena, action->value), path);
    case ACTION_MOVE_FILE:
        return arena_printf(arena, "mv %s %s", path, quote_path(arena, action->value));
    case ACTION_COPY_FILE:
        return arena_printf(arena, "cp %s %s", path, quote_path(arena, action->value));
    case ACTION_CHANGE_MODE:
        return arena_printf(arena, "chmod %s %s", action->value, path);
    case ACTION_CHANGE_TREE_MODE:
        return arena_printf(arena, "chmod -R %s %s", action->value, path);
    case ACTION_RUN_LDCONFIG:
        return "ldconfig";
    case ACTION_SET_VARIABLE:
        return arena_printf(
            arena, "export %s=%s", name,
            (strstr(action->value, HOME_PLACEHOLDER) ? quote_list : shell_quote)(arena, action->value));
    case ACTION_PREPEND_VARIABLE:
        /* An empty element would mean the current directory. */
        return arena_printf(arena, "export %s=%s\"${%s:+:$%s}\"", name, quote_list(arena, action->value),
                            name, name);
    case ACTION_UNSET_VARIABLE:
        return arena_printf(arena, "unset %s", name);
    case ACTION_INSTALL_PACKAGE:
    case ACTION_RUN_COMMAND:
        break;
    }
    return action->value;
}

const char *show_home(Arena *arena, const char *text) {
    return text_replace(arena, text, HOME_PLACEHOLDER, "~");
}

void action_to_json(Arena *arena, const Action *action, json_object *object) {
    json_set_string(object, "kind", kinds[action->kind].name);
    if (action->name)
        json_set_string(object, "name", action->name);
    if (action->path)
        json_set_string(object, "path", show_home(arena, action->path));
    if (kinds[action->kind].value_key)
        json_set_string(object, kinds[action->kind].value_key, show_home(arena, action->value));
}
