/* Lists of directories, and the dynamic string tokens in them. */
#include "base/path.h"
#include "loader/search.h"

static bool continues_name(char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* What follows $NAME or ${NAME}, or NULL if the text starts with neither. */
static const char *after_token(const char *text, const char *name) {
    if (*text++ != '$')
        return NULL;
    bool braces = *text == '{';
    const char *rest = starts_with(text + braces, name);
    if (!rest)
        return NULL;
    if (braces)
        return *rest == '}' ? rest + 1 : NULL;
    return continues_name(*rest) ? NULL : rest;
}

typedef struct Expansion {
    const char *text; /* NULL if a token has no value */
    bool used_origin;
    bool origin_misplaced; /* it is not the whole first component */
} Expansion;

static Expansion expand(const Process *process, const Object *object, const char *text) {
    if (!strchr(text, '$'))
        return (Expansion){text};
    const Glibc *glibc = process->launch.glibc;
    const Variable tokens[] = {
        {"ORIGIN", object->origin}, {"LIB", glibc->lib}, {"PLATFORM", glibc->processor.platform}};
    Expansion expansion = {0};
    Buffer expanded = {0};

    for (const char *at = text; *at;) {
        const Variable *token = tokens;
        const char *rest = NULL;
        while (token < tokens + ARRAY_SIZE(tokens) && !(rest = after_token(at, token->name)))
            token++;
        if (!rest) {
            buffer_append(process->arena, &expanded, at++, 1);
            continue;
        }
        if (!token->value)
            return expansion;
        if (token == &tokens[0]) {
            expansion.used_origin = true;
            expansion.origin_misplaced |= at != text || (*rest && *rest != '/');
        }
        buffer_add(process->arena, &expanded, token->value);
        at = rest;
    }
    expansion.text = buffer_text(&expanded);
    return expansion;
}

/* A user can hard-link a privileged program anywhere, so its own $ORIGIN counts only in system directories.
 */
static bool is_ignored(const Process *process, const Object *object, Expansion expansion) {
    if (!process->launch.secure || !expansion.used_origin)
        return false;
    return expansion.origin_misplaced ||
           (object == process->program &&
            !glibc_is_below_default_directory(process->launch.glibc,
                                              path_fold(process->arena, expansion.text)));
}

const char *expand_tokens(const Process *process, const Object *object, const char *text) {
    Expansion expansion = expand(process, object, text);
    return expansion.text && !is_ignored(process, object, expansion) ? expansion.text : NULL;
}

static SearchPath parse(const Process *process, const Object *object, const char *list,
                        const char *separators) {
    SearchPath path = {0};
    StringSet seen = {0};
    Strings elements = text_split(process->arena, list, separators);

    FOR_EACH (element, elements) {
        Expansion expansion = expand(process, object, element);
        if (!expansion.text)
            continue;
        const char *directory = path_strip_slashes(process->arena, expansion.text);
        bool ignored = is_ignored(process, object, expansion);
        if (ignored || elements.n == 1 || string_set_add(process->arena, &seen, directory))
            VEC_PUSH(process->arena, path, (PathElement){directory, ignored});
    }
    return path;
}

SearchPath search_path_parse(const Process *process, const Object *object, const char *list,
                             const char *separators) {
    if (is_empty(list))
        return (SearchPath){0};
    if (strpbrk(list, "$;"))
        return parse(process, object, list, separators);

    /* Such a list means the same for every object in every process. */
    static const char memo_key;
    StringMap *known = host_memo(process->host, &memo_key, sizeof(StringMap));
    SearchPath *path = string_map_get(known, list);
    if (!path) {
        path = arena_alloc(process->arena, 1, sizeof(SearchPath));
        *path = parse(process, object, list, separators);
        string_map_put(process->arena, known, arena_strdup(process->arena, list), path);
    }
    return (SearchPath){path->items, path->n, path->n};
}
