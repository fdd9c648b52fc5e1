#include "privacy/secrets.h"

#include "base/path.h"
#include "base/redact.h"
#include "catalog/families.h"
#include "catalog/impostors.h"
#include "formats/elf-excerpt.h"
#include "privacy/kernel-texts.h"
#include "snapshot/values.h"

#define ADDRESS_ENDS BLANKS "\"'`<>\\"

/* Without "user:password@", conda's "/t/TOKEN", and a query, which may hold a signature. */
static const char *without_credentials(Arena *arena, const char *address) {
    size_t length = strcspn(address, "?");
    const char *sign = memrchr(address, '@', strcspn(address, "/?"));
    const char *start = sign ? sign + 1 : address;
    const char *plain = arena_strndup(arena, start, length - (size_t)(start - address));
    const char *token = path_is_absolute(plain) ? NULL : strstr(plain, "/t/");
    return token ? arena_printf(arena, "%.*s%s", (int)(token - plain), plain,
                                strchrnul(token + strlen("/t/"), '/'))
                 : plain;
}

static Span with_plain_addresses(Arena *arena, Span bytes) {
    const char *copied = (const char *)bytes.data;
    Buffer out = {0};
    for (Span rest = bytes; (rest = span_after(rest, "://")).data;) {
        const char *at = (const char *)rest.data;
        const char *address = arena_strndup(arena, at, strcspn(at, ADDRESS_ENDS));
        const char *plain = without_credentials(arena, address);
        if (path_is_absolute(address) || streq(plain, address))
            continue;
        buffer_append(arena, &out, copied, (size_t)(at - copied));
        buffer_add(arena, &out, plain);
        copied = at + strlen(address);
        rest = span_from(rest, strlen(address));
    }
    if (out.n == 0)
        return bytes;
    buffer_append(arena, &out, copied, bytes.size - (size_t)(copied - (const char *)bytes.data));
    return (Span){(const unsigned char *)buffer_text(&out), out.n};
}

/* Puts back the interpreter, and the program that env is to start. Other arguments may be secrets. */
static void keep_interpreter(const char *line, char *blank) {
    const char *end = strchrnul(line, '\n');
    memcpy(blank, line, strlen("#!"));
    bool follows_env = false;
    for (const char *at = line + strlen("#!"); (at += strspn(at, " \t")) < end;) {
        size_t length = strcspn(at, " \t\n");
        if (!follows_env || (*at != '-' && !memchr(at, '=', length))) {
            memcpy(blank + (at - line), at, length);
            if (follows_env || !text_follows(at, at + length, "/env"))
                break;
            follows_env = true;
        }
        at += length;
    }
    if (*end)
        blank[end - line] = '\n';
}

/* Of a file that is no ELF file, we ask which interpreter it names, or what it is instead. Its size counts
 * too. */
static Span with_blank_head(Arena *arena, Span excerpt) {
    Span head = span_after(excerpt, "\n");
    if (head.size == 0 || span_starts_with(head, "\177ELF"))
        return excerpt;
    const char *text = (const char *)head.data;
    const char *word = text_trim(arena, text, BLANKS);
    if (is_library_name(word) && !strpbrk(word, BLANKS))
        return excerpt;

    char *copy = arena_copy(arena, excerpt.data, excerpt.size + 1);
    char *blank = copy + (head.data - excerpt.data);
    memset(blank, ' ', head.size);
    if (starts_with(text, "#!"))
        keep_interpreter(text, blank);
    const Impostor *impostor = impostor_of(head);
    FOR_STRINGS (mark, impostor ? impostor->marks : NULL) {
        const char *at = memmem(text, head.size, mark, strlen(mark));
        if (at)
            memmove(blank + (at - text), at, strlen(mark));
    }
    return (Span){(unsigned char *)copy, excerpt.size};
}

/* Flatpak's metadata, overrides and instances have a group for variables, and its repository one for each
 * remote. */
static Span without_flatpaks_variables(Arena *arena, const char *text) {
    Strings lines = text_words(arena, text, "\n");
    Buffer kept = {0};
    bool is_private = false;
    FOR_EACH (line, lines) {
        if (*line == '[')
            is_private = matches_any(line, STRINGS("?Environment]*", "?remote *"));
        if (!is_private && *line != '#' && !starts_with(line, "extra-args="))
            buffer_add(arena, &kept, arena_printf(arena, "%s\n", line));
    }
    return span_of_text(buffer_text(&kept));
}

static Span abridge_file(Arena *arena, const Item *item) {
    if (matches_any(item->key.path, STRINGS("/.flatpak-info", "*/.flatpak/*/info", "*/overrides/*",
                                            "*/metadata", "*/repo/config")) &&
        strchr(item_text(item), '['))
        return without_flatpaks_variables(arena, item_text(item));
    return item->value;
}

static const char *context_variable(const Snapshot *snapshot, const char *name) {
    return json_member_bytes(snapshot->arena, json_member(snapshot->context, "environment"), name) ?: "";
}

/* A home, a directory right below it, and the current one. They are listed in the search for a stray copy. */
static bool holds_documents(const Snapshot *snapshot, const char *directory) {
    Arena *arena = snapshot->arena;
    const char *home = path_strip_slashes(arena, context_variable(snapshot, "HOME"));
    bool holds = streq_ptr(directory, json_member_bytes(arena, snapshot->context, "directory"));
    FOR_STRINGS (path, STRINGS(directory, path_dirname(arena, directory)))
        holds |= (streq(path, home) && !streq(home, "/")) || streq(path, "/root") ||
                 follows_homes(path, path_basename(path));
    if (!holds || streq(directory, "/") || is_system_place(directory) ||
        matches_any(path_basename(directory), STRINGS("bin", "lib*", "*-packages", "conda-meta")))
        return false;
    FOR_STRINGS (variable, STRINGS("PATH", "LD_LIBRARY_PATH", "PYTHONPATH"))
        if (strstr(arena_printf(arena, ":%s:", context_variable(snapshot, variable)),
                   arena_printf(arena, ":%s:", directory)))
            return false;
    return true;
}

/* What was looked at stays, and so does what a search for a library or a package goes by. */
static Span abridged_listing(Snapshot *snapshot, const Item *item) {
    Arena *arena = snapshot->arena;
    Entries entries = {0}, kept = {0};
    listing_from_text(arena, item_text(item), SIZE_MAX, &entries);
    snapshot_add(
        snapshot, (ItemKey){ITEM_LISTING, item->key.root, item->key.path, ONLY_LIBRARIES}, 0,
        span_of_text(libraries_to_text(arena, entries, !item->error && listing_is_whole(item->value))));
    FOR_EACH (entry, entries)
        if (is_like_library(entry.name) || matches_any(entry.name, STRINGS("*.dist-info", "*.egg-info")) ||
            snapshot_find(snapshot, (ItemKey){ITEM_STATUS, item->key.root,
                                              path_join(arena, item->key.path, entry.name)}))
            VEC_PUSH(arena, kept, entry);
    return kept.n == entries.n ? item->value : span_of_text(listing_to_text(arena, kept, false));
}

static void clean_variables(Snapshot *snapshot) {
    json_object *variables = json_member(snapshot->context, "environment");
    if (!json_object_is_type(variables, json_type_object))
        return;
    json_object_object_foreach(variables, name, value) {
        Span text = span_of_text(json_text(value) ?: "");
        Span plain = with_plain_addresses(snapshot->arena, text);
        if (plain.data != text.data)
            json_object_object_add(variables, name, json_object_new_string((const char *)plain.data));
    }
}

void snapshot_remove_secrets(Snapshot *snapshot) {
    Arena *arena = snapshot->arena;
    snapshot_abridge_kernel_texts(snapshot);
    clean_variables(snapshot);
    FOR_EACH (item, snapshot->items) {
        ItemKey key = item->key;
        if (key.kind == ITEM_LISTING && !*key.detail && holds_documents(snapshot, key.path))
            snapshot_set_value(item, abridged_listing(snapshot, item));
        if (key.kind == ITEM_CONTENT)
            snapshot_set_value(item, abridge_file(arena, item));
        if (key.kind == ITEM_EXCERPT && streq(key.detail, ELF_HEADERS_EXCERPT))
            snapshot_set_value(item, with_blank_head(arena, item->value));
        else if (key.kind == ITEM_CONTENT || key.kind == ITEM_REPLY ||
                 (key.kind == ITEM_EXCERPT && !starts_with(key.detail, ELF_EXCERPTS)))
            snapshot_set_value(item, with_plain_addresses(arena, item->value));
    }
}
