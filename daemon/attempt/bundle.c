/* From AppRun.c of AppImageKit; 2026-12-29. */
#include "attempt/bundle.h"

#include "base/path.h"
#include "formats/unit-excerpt.h"
#include "formats/unit-file.h"
#include "host/text-excerpt.h"
#include "loader/file-strings.h"
#include "loader/program.h"

#define STOCK_LAUNCHER_MARK "LD_LIBRARY_PATH=%s/usr/lib/:"

enum {
    SCRIPT_BYTES_MAX = 1 << 20,
    /* As in usr/lib/NAME/bin/PROGRAM. */
    DEPTH_MAX = 5,
    DIRECTORIES_MAX = 64,
};

static const char *const stock_directories[] = {
    "usr/lib", "usr/lib/i386-linux-gnu", "usr/lib/x86_64-linux-gnu", "usr/lib32", "usr/lib64",
    "lib",     "lib/i386-linux-gnu",     "lib/x86_64-linux-gnu",     "lib32",     "lib64",
    NULL};

static void add_directory(Host *host, Bundle *bundle, const char *below) {
    const Node *directory = host_directory(host, path_join(host_arena(host), bundle->top, below));
    if (directory && path_below(directory->path, bundle->top) && bundle->directories.n < DIRECTORIES_MAX)
        strings_add(host_arena(host), &bundle->directories, directory->path);
}

/* A variable at the start of an element is taken for the bundle's top. An indented line may never run. */
static const char *keep_directories(Arena *arena, const char *script, const void *data) {
    (void)data;
    Strings lines = text_words(arena, script, "\n");
    Strings directories = {0};
    FOR_EACH (line, lines) {
        const char *value = starts_with(starts_with(line, "export ") ?: line, "LD_LIBRARY_PATH=");
        Strings elements = text_words(arena, text_replace(arena, value ?: "", "\"", ""), ": ");
        FOR_EACH (element, elements) {
            /* What follows comes after the caller's directories, and still before the system's. */
            if (element[0] == '$' && has_slash(element))
                VEC_PUSH(arena, directories, strchr(element, '/'));
        }
    }
    return strings_join(arena, directories, "\n");
}

static void read_script(Host *host, const char *path, Bundle *bundle) {
    const char *text =
        host_text_excerpt(host, path, (TextExcerpt){"search path", SCRIPT_BYTES_MAX, keep_directories});
    Strings directories = text_words(host_arena(host), text ?: "", "\n");
    FOR_EACH (directory, directories)
        add_directory(host, bundle, directory + 1);
}

static const char *program_of_desktop_entry(Host *host, const char *top) {
    Arena *arena = host_arena(host);
    Strings entries = host_glob_in(host, top, "*.desktop");
    Settings settings = {0};
    if (entries.n > 0)
        unit_file_parse(
            arena,
            host_read_abridged_text(host, entries.items[0], "desktop command", abridge_desktop_entry) ?: "",
            "Desktop Entry", &settings);
    FOR_EACH (setting, settings) {
        Strings words = streq(setting.key, "Exec") ? unit_words(arena, setting.value) : (Strings){0};
        FOR_STRINGS (directory, words.n > 0 ? STRINGS("usr/bin/", "bin/", "") : NULL) {
            const char *path = arena_printf(arena, "%s/%s%s", top, directory, path_basename(words.items[0]));
            if (host_exists(host, path) && !host_directory(host, path))
                return path;
        }
    }
    return NULL;
}

/* linuxdeploy's script runs its hooks, and then the launcher that it has renamed. */
static void follow_launcher(Host *host, Bundle *bundle) {
    FOR_STRINGS (name, STRINGS("AppRun", "AppRun.wrapped")) {
        Library file = library_open(host, path_join(host_arena(host), bundle->top, name), ELF_HEADERS);
        if (is_script(&file)) {
            read_script(host, file.path, bundle);
        } else if (file.elf && streq(file.node->name, name) &&
                   file_mentions(host, file.node, STOCK_LAUNCHER_MARK)) {
            FOR_STRINGS (directory, stock_directories)
                add_directory(host, bundle, directory);
            break;
        } else if (file.elf) {
            bundle->program = file.node->path;
            return;
        }
    }
    bundle->program =
        program_of_desktop_entry(host, bundle->top) ?: path_join(host_arena(host), bundle->top, "AppRun");
}

static bool is_top(Host *host, const Node *directory) {
    return directory && S_ISDIR(directory->mode) && directory != directory->parent &&
           !host_child(host, directory, "AppRun")->error;
}

Bundle bundle_at(Host *host, const char *path) {
    bool is_launcher = streq(path_basename(path), "AppRun");
    const Node *node = host_resolve(host, is_launcher ? path_dirname(host_arena(host), path) : path).node;
    if (is_top(host, node)) {
        Bundle bundle = {node->path};
        follow_launcher(host, &bundle);
        return bundle;
    }
    for (int depth = 0; node && depth < DEPTH_MAX; depth++, node = node->parent)
        if (is_top(host, node->parent))
            return (Bundle){node->parent->path};
    return (Bundle){0};
}

bool bundle_holds(const Bundle *bundle, const Node *file) {
    return bundle->top && file && path_below(file->path, bundle->top);
}

bool bundle_is_mounted(const Bundle *bundle) {
    return starts_with(path_basename(bundle->top), ".mount_");
}

/* Its type follows "AI" in the padding of the ELF header. */
bool is_packed_bundle(const Library *file) {
    Span padding = file->elf ? span_from(file->elf->head, EI_ABIVERSION) : (Span){0};
    return file->elf && span_starts_with(file->elf->head, ELFMAG) &&
           (span_starts_with(padding, "AI\1") || span_starts_with(padding, "AI\2"));
}
