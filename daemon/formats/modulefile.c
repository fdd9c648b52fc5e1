#include "formats/modulefile.h"

#include <limits.h>

#include "base/path.h"
#include "base/string-set.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS
#define PREFIX_VARIABLES STRINGS("*_HOME", "*_ROOT", "CUDA_PATH", "ROCM_PATH", "EBROOT*")

enum {
    NESTING_MAX = 8,
    VARIABLES_MAX = 256,
    PATHS_MAX = 64,
    VALUE_BYTES_MAX = PATH_MAX,
    /* A short line can copy a long value, or split it into an allocation for each byte. */
    COST_MAX = 32 << 20,
    COST_OF_SPLIT_BYTE = 64,
};

/* A value is NULL where it cannot be told. */
typedef struct Script {
    Arena *arena;
    const char *at;
    const char *name;
    bool is_lua;
    Environment variables; /* the newest last */
    Environment environment;
    unsigned depth;
    size_t cost; /* about the bytes allocated */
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

static bool can_afford(Script *script, size_t cost) {
    script->cost = MIN(script->cost + cost, COST_MAX);
    script->result.has_unknown_path |= script->cost == COST_MAX;
    return script->cost < COST_MAX;
}

static const char *joined(Script *script, const char *a, const char *between, const char *b) {
    return a && b && strlen(a) + strlen(b) < VALUE_BYTES_MAX && can_afford(script, strlen(a) + strlen(b))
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
    size_t at = 1;
    while (at < words.n && words.items[at] && words.items[at][0] == '-')
        at += matches_any(words.items[at], STRINGS("-d", "--delim")) ? 2 : 1;

    /* In Lua, further arguments are a delimiter and a priority. */
    for (size_t i = at + 1; i < (script->is_lua ? MIN(words.n, 3) : words.n); i++) {
        if (streq_ptr(words.items[at], "LD_LIBRARY_PATH")) {
            add_paths(script, in_front ? &result->prepended : &result->appended, words.items[i], in_front);
            result->has_unknown_path |= !words.items[i];
        } else if (streq_ptr(words.items[at], "MODULEPATH")) {
            add_paths(script, &result->module_paths, words.items[i], false);
        }
    }
}

static void add_names(Script *script, Strings *names, Strings words, size_t n_max) {
    for (size_t i = 1; i < words.n && i <= n_max && names->n < PATHS_MAX; i++)
        if (!is_empty(words.items[i]) && words.items[i][0] != '-')
            VEC_PUSH(script->arena, *names, words.items[i]);
}

static void set_variable(Script *script, const char *name, const char *value) {
    assign(script, &script->environment, name, value);
    if (name && matches_any(name, PREFIX_VARIABLES))
        add_paths(script, &script->result.prefixes, value, false);
}

/* A list is kept as its elements, each on a line. */
static const char *list_element(const Script *script, const char *list, const char *index) {
    Strings elements = text_split(script->arena, list, "\n");
    size_t position = streq(index, "end") ? elements.n - 1 : leading_number(index);
    return position < elements.n ? elements.items[position] : NULL;
}

static const char *join_path(Script *script, Strings words, size_t first) {
    const char *path = first < words.n ? words.items[first] : NULL;
    for (size_t i = first + 1; i < words.n; i++)
        path = joined(script, path, "/", words.items[i]);
    return path;
}

/* The commands of both languages that give a value. */
static const char *evaluate(Script *script, Strings words, const char *command) {
    const char *operand = words.n > 1 && words.items[1] ? words.items[1] : "";
    const char *last = VEC_LAST(words);
    if (streq(command, "pathJoin"))
        return join_path(script, words, 1);
    if (streq(command, "file") && streq(operand, "join"))
        return join_path(script, words, 2);
    if (streq(command, "file") && last && matches_any(operand, STRINGS("tail", "dirname")))
        return streq(operand, "tail") ? path_basename(last) : path_dirname(script->arena, last);
    if (streq(command, "split") && words.n == 3 && *operand && !is_empty(last))
        return text_replace(script->arena, operand, last, "\n");
    if (streq(command, "lindex") && words.n == 3 && *operand && last)
        return list_element(script, operand, last);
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
    FOR_EACH (word, words)
        if (word && !can_afford(script, strlen(word) * COST_OF_SPLIT_BYTE))
            return NULL;

    const char *command = words.n > 0 && words.items[0] ? words.items[0] : "";
    const char *operand = words.n > 1 ? words.items[1] : NULL;
    if (matches_any(command, STRINGS("prepend[-_]path", "append[-_]path")))
        change_path(script, words, *command == 'p');
    else if (streq(command, "set") && words.n == 3)
        assign(script, &script->variables, operand, words.items[2]);
    else if (matches_any(command, STRINGS("setenv", "pushenv")) && words.n == 3)
        set_variable(script, operand, words.items[2]);
    else if (streq(command, "module") && streq_ptr(operand, "use"))
        add_paths(script, &script->result.module_paths, VEC_LAST(words), false);
    else if (matches_any(command,
                         STRINGS("prereq", "prereq_any"))) /* only Lua's prereq() wants all of them */
        add_names(script, &script->result.prerequisites, words,
                  script->is_lua && streq(command, "prereq") ? PATHS_MAX : 1);
    else if (streq(command, "conflict"))
        add_names(script, &script->result.conflicts, words, PATHS_MAX);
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

static const char *tcl_braced(Script *script) {
    size_t length = 0;
    for (size_t open = 1;
         script->at[length] && (open += (script->at[length] == '{') - (script->at[length] == '}')) > 0;)
        length++;
    const char *text = take_span(script, length);
    take(script, "}");
    return text;
}

static const char *tcl_word(Script *script) {
    if (take(script, "{"))
        return tcl_braced(script);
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

/* The braces after an `if` hold commands. In any other place they hold text, such as a module's help. */
static void tcl_line(Script *script, const char *line, unsigned nesting) {
    for (script->at = line; *(script->at += strspn(script->at, BLANKS "}")) && *script->at != '#';) {
        if (!take(script, "if ") && !take(script, "else")) {
            tcl_command(script);
            continue;
        }
        while (nesting < NESTING_MAX && *(script->at += strcspn(script->at, "{")) && take(script, "{")) {
            const char *body = tcl_braced(script);
            const char *rest = script->at;
            tcl_line(script, body, nesting + 1);
            script->at = rest;
        }
    }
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
    const char *after = script->at + length + strspn(script->at + length, BLANKS);
    if (after[0] != '=' || after[1] == '=') {
        lua_expression(script);
        return;
    }
    const char *name = take_span(script, length);
    take_token(script, "=");
    const char *value = lua_expression(script);
    assign(script, &script->variables, name, value);
}

static void lua_line(Script *script, const char *line) {
    for (script->at = line; *script->at;) {
        const char *before = script->at;
        lua_statement(script);
        script->at += script->at == before;
    }
}

/* Returns the end of a comment or a long string that starts here, or NULL. */
static const char *lua_skipped(Arena *arena, const char *at) {
    const char *bracket = starts_with(at, "--") ?: at;
    size_t level = *bracket == '[' ? strspn(bracket + 1, "=") : 0;
    if (*bracket != '[' || bracket[1 + level] != '[')
        return bracket == at ? NULL : strchrnul(at, '\n');
    const char *closing = arena_printf(arena, "]%.*s]", (int)level, bracket + 1);
    const char *end = strstr(bracket, closing);
    return end ? end + strlen(closing) : at + strlen(at);
}

/* Without comments and long strings, and with each call on one line. */
static const char *lua_plain(Arena *arena, const char *text) {
    Buffer plain = {0};
    char quote = '\0';
    int open = 0;
    for (const char *at = text; *at;) {
        const char *end = quote ? NULL : lua_skipped(arena, at);
        if (end) {
            at = end;
            continue;
        }
        if (quote ? *at == quote || *at == '\n' : *at == '"' || *at == '\'')
            quote = (char)(quote ? '\0' : *at);
        open += quote ? 0 : (*at == '(') - (*at == ')');
        buffer_append(arena, &plain, open > 0 && strchr("\r\n", *at) ? " " : at, 1);
        at++;
    }
    return buffer_text(&plain);
}

static Strings lines_of(Arena *arena, const char *text, bool is_lua) {
    return text_words(arena, is_lua ? lua_plain(arena, text) : text_replace(arena, text, "\\\n", " "),
                      "\r\n");
}

Modulefile modulefile_parse(Arena *arena, const char *text, const char *path, const char *name,
                            Environment environment) {
    environment.capacity = environment.n;
    Script script = {arena, .name = name, .is_lua = ends_with(path, ".lua"), .environment = environment};
    assign(&script, &script.variables, "ModulesCurrentModulefile", path);

    Strings lines = lines_of(arena, text, script.is_lua);
    FOR_EACH (line, lines) {
        if (script.is_lua)
            lua_line(&script, line);
        else
            tcl_line(&script, line, 0);
    }
    return script.result;
}

/* `wanted` has the names that later lines use. */
static bool bears_on_result(Arena *arena, const char *line, StringMap *wanted) {
    Strings names = {0};
    bool bears = false;
    for (const char *at = line; *at; at += *at != '\0') {
        const char *name = arena_strndup(arena, at, strspn(at, NAME_CHARACTERS));
        at += strlen(name);
        if (!*name)
            continue;
        const char *before = names.n > 0 ? VEC_LAST(names) : "";
        bool is_set =
            matches_any(before, STRINGS("set", "setenv", "pushenv")) || at[strspn(at, " \t")] == '=';
        bears |=
            (is_set && (string_map_get(wanted, name) || matches_any(name, PREFIX_VARIABLES))) ||
            matches_any(name, STRINGS("LD_LIBRARY_PATH", "MODULEPATH", "prereq", "prereq_any", "conflict")) ||
            (streq(before, "module") && streq(name, "use"));
        VEC_PUSH(arena, names, name);
    }
    for (size_t i = 0; bears && i < names.n; i++)
        string_map_put(arena, wanted, names.items[i], wanted);
    return bears;
}

const char *abridge_modulefile(Arena *arena, const char *text, const void *path) {
    bool is_lua = ends_with(path, ".lua");
    Strings lines = lines_of(arena, text, is_lua);
    StringMap wanted = {0};
    for (size_t i = lines.n; i-- > 0;) {
        const char *line = lines.items[i];
        if (line[strspn(line, BLANKS)] == '#' || !bears_on_result(arena, line, &wanted))
            lines.items[i] = NULL;
    }
    Buffer kept = {0};
    buffer_add(arena, &kept, starts_with(text, TCL_MARK) ? TCL_MARK "\n" : "");
    FOR_EACH (line, lines)
        buffer_add(arena, &kept, line ? arena_printf(arena, "%s\n", line) : "");
    return buffer_text(&kept);
}
