#include "formats/modulefile.h"

#include <limits.h>

#include "base/path.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

enum {
    NESTING_MAX = 8,
    VARIABLES_MAX = 256,
    PATHS_MAX = 64,
    VALUE_BYTES_MAX = PATH_MAX,
};

/* A value is NULL where it cannot be told. */
typedef struct Script {
    Arena *arena;
    const char *at;
    const char *name;
    Environment variables; /* the newest last */
    Environment environment;
    unsigned depth;
    Modulefile result;
} Script;

static bool take(Script *script, const char *text) {
    const char *rest = starts_with(script->at, text);
    script->at = rest ? rest : script->at;
    return rest;
}

static const char *take_span(Script *script, size_t length) {
    script->at += length;
    return arena_strndup(script->arena, script->at - length, length);
}

static const char *take_until(Script *script, const char *end) {
    const char *text = take_span(script, strcspn(script->at, end));
    take(script, end);
    return text;
}

static const char *joined(const Script *script, const char *a, const char *between, const char *b) {
    return a && b && strlen(a) + strlen(b) < VALUE_BYTES_MAX
               ? arena_printf(script->arena, "%s%s%s", a, between, b)
               : NULL;
}

static const char *value_in(Environment variables, const char *name) {
    for (size_t i = variables.n; name && i-- > 0;)
        if (streq(variables.items[i].name, name))
            return variables.items[i].value;
    return NULL;
}

static void assign(Script *script, Environment *variables, const char *name, const char *value) {
    if (name && variables->n < VARIABLES_MAX)
        VEC_PUSH(script->arena, *variables, (Variable){name, value});
}

static void add_paths(Script *script, Strings *paths, const char *list, bool in_front) {
    Strings directories = text_words(script->arena, list ? list : "", ":");
    size_t position = in_front ? 0 : paths->n;
    FOR_EACH (directory, directories)
        if (path_is_absolute(directory) && paths->n < PATHS_MAX)
            VEC_INSERT(script->arena, *paths, position++, path_strip_slashes(script->arena, directory));
}

static void change_path(Script *script, Strings words, bool in_front) {
    Modulefile *result = &script->result;
    for (size_t i = 2; i < words.n; i++) {
        if (streq_ptr(words.items[1], "LD_LIBRARY_PATH"))
            add_paths(script, in_front ? &result->prepended : &result->appended, words.items[i], in_front);
        else if (streq_ptr(words.items[1], "MODULEPATH"))
            add_paths(script, &result->module_paths, words.items[i], false);
    }
}

static const char *join_path(const Script *script, Strings words, size_t first) {
    const char *path = first < words.n ? words.items[first] : NULL;
    for (size_t i = first + 1; i < words.n; i++)
        path = joined(script, path, "/", words.items[i]);
    return path;
}

/* The commands of both languages that give a value. */
static const char *evaluate(const Script *script, Strings words, const char *command) {
    const char *operand = words.n > 1 && words.items[1] ? words.items[1] : "";
    const char *last = VEC_LAST(words);
    if (streq(command, "pathJoin"))
        return join_path(script, words, 1);
    if (streq(command, "file") && streq(operand, "join"))
        return join_path(script, words, 2);
    if (streq(command, "file") && last && matches_any(operand, STRINGS("tail", "dirname")))
        return streq(operand, "tail") ? path_basename(last) : path_dirname(script->arena, last);
    if (streq(command, "myModuleFullName") || (streq(command, "module-info") && streq(operand, "name")))
        return script->name;
    if (streq(command, "myModuleVersion"))
        return path_basename(script->name);
    if (streq(command, "myModuleName"))
        return path_dirname(script->arena, script->name);
    return matches_any(command, STRINGS("getenv", "os.getenv")) ? value_in(script->environment, operand)
                                                                : NULL;
}

static const char *perform(Script *script, Strings words) {
    const char *command = words.n > 0 && words.items[0] ? words.items[0] : "";
    const char *operand = words.n > 1 ? words.items[1] : NULL;
    if (matches_any(command, STRINGS("prepend[-_]path", "append[-_]path")))
        change_path(script, words, *command == 'p');
    else if (matches_any(command, STRINGS("set", "setenv", "pushenv")) && words.n == 3)
        assign(script, streq(command, "set") ? &script->variables : &script->environment, operand,
               words.items[2]);
    else if (streq(command, "module") && streq_ptr(operand, "use"))
        add_paths(script, &script->result.module_paths, VEC_LAST(words), false);
    else if (streq(command, "prereq") && operand && script->result.prerequisites.n < PATHS_MAX)
        VEC_PUSH(script->arena, script->result.prerequisites, operand);
    return *command ? evaluate(script, words, command) : NULL;
}

static const char *tcl_command(Script *script);

static const char *tcl_variable(Script *script) {
    if (take(script, "env(") || take(script, "::env("))
        return value_in(script->environment, take_until(script, ")"));
    return value_in(script->variables, take(script, "{")
                                           ? take_until(script, "}")
                                           : take_span(script, strspn(script->at, NAME_CHARACTERS)));
}

static const char *tcl_word(Script *script) {
    if (take(script, "{"))
        return take_until(script, "}");
    bool quoted = take(script, "\"");
    const char *ends = quoted ? "\"" : script->depth > 1 ? BLANKS ";]" : BLANKS ";";
    const char *word = "";
    while (*script->at && !strchr(ends, *script->at)) {
        const char *part = NULL;
        if (take(script, "$"))
            part = tcl_variable(script);
        else if (take(script, "["))
            part = tcl_command(script);
        else
            part = take_span(script, MAX(strcspn(script->at, "$[]\";" BLANKS), 1));
        word = joined(script, word, "", part);
    }
    if (quoted)
        take(script, "\"");
    return word;
}

static const char *tcl_command(Script *script) {
    Strings words = {0};
    script->depth++;
    while (*(script->at += strspn(script->at, BLANKS)) && script->depth <= NESTING_MAX &&
           !take(script, ";") && !take(script, "]"))
        VEC_PUSH(script->arena, words, tcl_word(script));
    script->depth--;
    return perform(script, words);
}

static const char *lua_expression(Script *script);

static bool take_token(Script *script, const char *token) {
    script->at += strspn(script->at, BLANKS);
    return take(script, token);
}

static const char *lua_term(Script *script) {
    FOR_STRINGS (quote, STRINGS("\"", "'"))
        if (take_token(script, quote))
            return take_until(script, quote);
    size_t length = strspn(script->at, NAME_CHARACTERS);
    if (starts_with(script->at, "os.getenv"))
        length = strlen("os.getenv");
    Strings words = {0};
    VEC_PUSH(script->arena, words, take_span(script, length));
    if (!take_token(script, "(") && !take_token(script, "{"))
        return value_in(script->variables, words.items[0]);

    while (*script->at && !take_token(script, ")") && !take_token(script, "}")) {
        VEC_PUSH(script->arena, words, lua_expression(script));
        if (!take_token(script, ",") && *script->at && !strchr(")}", *script->at))
            return NULL;
    }
    return perform(script, words);
}

static const char *lua_expression(Script *script) {
    if (script->depth == NESTING_MAX)
        return NULL;
    script->depth++;
    const char *value = lua_term(script);
    while (take_token(script, ".."))
        value = joined(script, value, "", lua_term(script));
    if (take_token(script, "or ")) {
        const char *otherwise = lua_expression(script);
        value = value ? value : otherwise;
    }
    script->depth--;
    return value;
}

static void lua_statement(Script *script) {
    take_token(script, "local ");
    script->at += strspn(script->at, BLANKS);
    size_t length = strspn(script->at, NAME_CHARACTERS);
    if (script->at[length + strspn(script->at + length, BLANKS)] != '=') {
        lua_expression(script);
        return;
    }
    const char *name = take_span(script, length);
    take_token(script, "=");
    const char *value = lua_expression(script);
    assign(script, &script->variables, name, value);
}

Modulefile modulefile_parse(Arena *arena, const char *text, bool is_lua, const char *name,
                            Environment environment) {
    environment.capacity = environment.n;
    Script script = {arena, .name = name, .environment = environment};
    /* A Tcl line goes on after a backslash, and a Lua one after a comma or an open bracket. */
    FOR_STRINGS (end, is_lua ? STRINGS(",\n", "(\n") : STRINGS("\\\n"))
        text = text_replace(arena, text, end, is_lua ? arena_strndup(arena, end, 1) : " ");

    Strings lines = text_words(arena, text, "\r\n");
    FOR_EACH (line, lines) {
        script.at = line;
        if (is_lua)
            lua_statement(&script);
        else if (!take_token(&script, "#"))
            tcl_command(&script);
    }
    return script.result;
}
