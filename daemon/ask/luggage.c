#include "ask/luggage.h"

#include "attempt/back-ends.h"
#include "attempt/bundle.h"
#include "base/path.h"
#include "catalog/families.h"
#include "catalog/places.h"
#include "loader/program.h"

#define SYSTEM_TOPS                                                                                          \
    STRINGS("/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/proc", "/run",         \
            "/sbin", "/sys", "/usr")

static bool is_below_any(const char *path, const char *const *tops) {
    FOR_STRINGS (top, tops)
        if (path_below(path, top))
            return true;
    return false;
}

static bool is_systems(const char *path) {
    bool is = streq(path, "/") || is_below_any(path, SYSTEM_TOPS) || matches_any(path, vendor_trees);
    for (const GuessedPlace *place = guessed_places; place->top; place++)
        is |= path_below(path, place->top) != NULL;
    return is && !path_below(path, "/dev/shm") && !path_below(path, "/run/media");
}

/* A directory of the loader's, or one that holds much besides any one program. */
static bool is_shared(const Luggage *luggage, const Node *directory) {
    return strings_contain(luggage->shared, directory->path) || directory->mode & S_IWOTH;
}

static void claim_way(Luggage *luggage, const Node *directory) {
    for (; directory != directory->parent; directory = directory->parent) {
        if (!is_systems(directory->path))
            graft_claim_directory(luggage->graft, directory->path);
        else if (host_child(luggage->here->host, directory, "AppRun")->error)
            graft_add_entry(luggage->graft, path_join(luggage->here->arena, directory->path, "AppRun"));
    }
}

static void add_entry(Luggage *luggage, const Node *node) {
    if (graft_holds(luggage->graft, node->path))
        return;
    graft_add_entry(luggage->graft, node->path);
    claim_way(luggage, node->parent);
}

static void add_tree(Luggage *luggage, const Node *top) {
    if (!top || graft_holds(luggage->graft, top->path) || strings_contain(luggage->shared, top->path))
        return;
    graft_add_tree(luggage->graft, top->path);
    claim_way(luggage, top->parent);
    VEC_PUSH(luggage->here->arena, luggage->trees, top->path);
}

/* Returns what the path leads to, unless the way enters the system's directories. */
static const Node *add_links(Luggage *luggage, const char *path) {
    Resolution way = host_resolve(luggage->here->host, path);
    FOR_EACH (link, way.links) {
        if (is_systems(link->path) && !graft_holds(luggage->graft, link->path))
            return NULL;
        add_entry(luggage, link);
    }
    return way.node && (!is_systems(way.node->path) || graft_holds(luggage->graft, way.node->path)) ? way.node
                                                                                                    : NULL;
}

/* What was asked about travels wherever it lies. */
static const Node *add_all_links(Luggage *luggage, const char *path) {
    Resolution way = host_resolve(luggage->here->host, path);
    FOR_EACH (link, way.links) {
        /* As /bin and /lib, which are either links or directories there. */
        bool is_layout = is_systems(link->path) && link->parent == link->parent->parent;
        if (!is_layout)
            add_entry(luggage, link);
    }
    return way.node;
}

static void add_libraries_in(Luggage *luggage, const Node *directory) {
    Host *host = luggage->here->host;
    Arena *arena = luggage->here->arena;
    if (!directory || graft_holds(luggage->graft, directory->path) ||
        !string_set_add(arena, &luggage->directories, directory->path))
        return;
    graft_claim_directory(luggage->graft, directory->path);
    claim_way(luggage, directory);
    Entries entries = host_list(host, directory);
    FOR_EACH (entry, entries) {
        const Node *node = is_library_name(entry.name) ? host_child(host, directory, entry.name) : NULL;
        if (node && !node->error && !S_ISDIR(node->mode))
            add_entry(luggage, node);
    }
    Strings variants = host_glob_in(host, directory->path, "glibc-hwcaps/*");
    FOR_EACH (variant, variants)
        add_libraries_in(luggage, add_links(luggage, variant));
}

static void follow_file(Luggage *luggage, const Node *file);

static void add_needed_file(Luggage *luggage, const char *path) {
    const Node *node = add_links(luggage, path);
    if (node && S_ISREG(node->mode)) {
        add_entry(luggage, node);
        follow_file(luggage, node);
    }
}

/* Below /usr, a program's private directory is told from the system's by the way in which it is named. */
static bool travels(const Luggage *luggage, const Node *file, const Node *directory, bool by_origin) {
    bool is_loaders = is_shared(luggage, directory) && is_systems(directory->path);
    if (by_origin && is_systems(file->path))
        return !is_loaders && !matches_any(directory->path, vendor_trees);
    return !is_systems(directory->path) &&
           (by_origin || directory == file->parent || !strings_contain(luggage->shared, directory->path) ||
            (!is_shared(luggage, file->parent->parent) &&
             path_below(directory->path, file->parent->parent->path)));
}

/* "a/b/../c" needs an a/b. */
static void add_detours(Luggage *luggage, const char *path) {
    for (const char *at = path; (at = strstr(at, "/..")); at++)
        luggage_add_directory(luggage, arena_strndup(luggage->here->arena, path, (size_t)(at - path) + 1));
}

static void follow_run_path(Luggage *luggage, const Node *file, const ElfFile *elf) {
    Host *host = luggage->here->host;
    Arena *arena = luggage->here->arena;
    Strings elements = text_words(arena, run_path_at(arena, elf, "$ORIGIN"), ":");
    FOR_EACH (element, elements) {
        bool by_origin = starts_with(element, "$ORIGIN");
        const char *path = text_replace(arena, element, "$ORIGIN", file->parent->path);
        path = text_replace(arena, text_replace(arena, path, "${LIB}", "$LIB"), "$LIB",
                            inquiry_glibc(luggage->here)->lib ?: "lib");
        const Node *directory = host_directory(host, path);
        if (!directory || !travels(luggage, file, directory, by_origin)) {
            if (path_is_absolute(path) && (!by_origin || is_systems(path)))
                graft_doubt(luggage->graft, path_fold(arena, path), luggage->is_hopeful);
            continue;
        }
        add_detours(luggage, path);
        add_all_links(luggage, path);
        add_libraries_in(luggage, directory);
        FOR_EACH (need, elf->needs) {
            const Node *entry = has_slash(need.name) ? NULL : host_child(host, directory, need.name);
            if (entry && !entry->error && !S_ISDIR(entry->mode)) {
                add_entry(luggage, entry);
                add_needed_file(luggage, entry->path);
            }
        }
    }
}

static void follow_file(Luggage *luggage, const Node *file) {
    Arena *arena = luggage->here->arena;
    if (luggage->followed.map.n >= PROCESS_OBJECTS_MAX ||
        !string_set_add(arena, &luggage->followed, file->path))
        return;
    const ElfFile *elf = sound_headers(luggage->here->host, file->path);
    if (!elf)
        return;
    if (elf->interpreter)
        add_needed_file(luggage, elf->interpreter);
    FOR_EACH (need, elf->needs)
        if (has_slash(need.name))
            add_needed_file(luggage, text_replace(arena, need.name, "$ORIGIN", file->parent->path));
    if (elf->runpath || elf->rpath)
        follow_run_path(luggage, file, elf);
}

/* An environment is too large to be gone through beforehand. */
static void on_read(void *data, const char *path) {
    Luggage *luggage = data;
    const Node *entry = host_entry(luggage->here->host, path);
    const Node *node = entry && S_ISLNK(entry->mode) ? add_links(luggage, path) : entry;
    if (!node)
        return;
    if (S_ISDIR(node->mode)) {
        FOR_EACH (tree, luggage->trees)
            if (path_below(path, tree) && !path_below(tree, node->path))
                add_tree(luggage, node);
        return;
    }
    add_entry(luggage, node);
    if (node != entry)
        return;
    follow_file(luggage, node);
    FOR_EACH (tree, luggage->trees)
        if (path_below(node->path, tree))
            return;
    strings_add(luggage->here->arena, &luggage->files, node->path);
}

static void add_shared(Luggage *luggage, const char *path) {
    const Node *directory = host_directory(luggage->here->host, path);
    if (directory)
        strings_add(luggage->here->arena, &luggage->shared, directory->path);
}

Luggage *luggage_new(const Inquiry *here, Host *there, bool is_hopeful) {
    Arena *arena = here->arena;
    Luggage *luggage = ARENA_NEW(arena, Luggage, here, .is_hopeful = is_hopeful);
    luggage->graft = graft_new(there, on_read, luggage);

    FOR_STRINGS (path, SYSTEM_TOPS)
        add_shared(luggage, path);
    FOR_STRINGS (path, STRINGS("/", "/home", "/opt", "/srv", "/tmp", "/var", "/usr/local", "/usr/local/bin"))
        add_shared(luggage, path);
    const char *home = environment_get(here->question.environment, "HOME");
    FOR_STRINGS (below, is_empty(home) ? NULL : STRINGS(".", ".local"))
        add_shared(luggage, path_join(arena, home, below));
    const Index *index = inquiry_index(here);
    for (size_t i = 0; i < index->directories.n; i++)
        if (i < index->n_configured ||
            matches_any(index->directories.items[i], STRINGS("/usr/lib", "/usr/*lib64", "/usr/local/lib")))
            add_shared(luggage, index->directories.items[i]);
    return luggage;
}

void luggage_add_directory(Luggage *luggage, const char *path) {
    const Node *directory = add_links(luggage, path);
    if (directory && S_ISDIR(directory->mode))
        claim_way(luggage, directory);
}

void luggage_add_site(Luggage *luggage, const char *site) {
    add_tree(luggage, add_all_links(luggage, site));
}

void luggage_add_python(Luggage *luggage, const Python *python) {
    Host *host = luggage->here->host;
    if (python->kind != PYTHON_SYSTEM || !is_systems(python->prefix))
        luggage_add_site(luggage, python->prefix);
    const Node *interpreter = python->interpreter ? add_links(luggage, python->interpreter) : NULL;
    /* As uv's and pyenv's. */
    if (interpreter && streq(interpreter->parent->name, "bin"))
        add_tree(luggage, interpreter->parent->parent);
    if (interpreter)
        add_needed_file(luggage, python->interpreter);

    const Python *alone = python_at(host, python->interpreter ?: python->prefix, (Environment){0}, "");
    for (size_t i = 0; alone && i < alone->sites.n; i++)
        add_tree(luggage, add_links(luggage, alone->sites.items[i]));
}

static void add_back_ends(Luggage *luggage, const Library *program) {
    Host *host = luggage->here->host;
    const BackEndUser *user = back_end_user_of(program);
    FOR_STRINGS (name, user ? user->directories : NULL) {
        const Node *directory = host_resolve_at(host, program->node->parent, name).node;
        if (directory && S_ISDIR(directory->mode) && user->has_subdirectories)
            add_tree(luggage, directory);
        else if (directory && S_ISDIR(directory->mode) && travels(luggage, program->node, directory, true))
            add_libraries_in(luggage, directory);
    }
}

/* Whether or not a search leads there, a program's own tree is copied as a whole. */
static void add_neighbours(Luggage *luggage, const Node *file) {
    Host *host = luggage->here->host;
    bool is_in_bin = streq(file->parent->name, "bin");
    const Node *top = is_in_bin ? file->parent->parent : file->parent;
    if (is_systems(top->path) || is_shared(luggage, top))
        return;
    add_libraries_in(luggage, file->parent);
    FOR_STRINGS (name, STRINGS("lib", "lib64")) {
        const char *path = path_join(luggage->here->arena, top->path, name);
        if (host_directory(host, path))
            add_libraries_in(luggage, add_links(luggage, path));
    }
}

const char *luggage_path_of(Host *here, const char *path) {
    Resolution way = host_resolve(here, path);
    FOR_EACH (link, way.links)
        if (way.node && is_systems(link->path) && host_directory(here, link->path))
            return way.node->path;
    return path;
}

void luggage_add_file(Luggage *luggage, const char *path) {
    Host *host = luggage->here->host;
    Environment environment = luggage->here->question.environment;
    add_detours(luggage, host_absolute(host, path));
    const Node *file = add_all_links(luggage, path);
    const char *bundle = bundle_at(host, path).top;
    if (bundle)
        add_tree(luggage, host_directory(host, bundle));
    if (!file || S_ISDIR(file->mode)) {
        luggage_add_directory(luggage, path);
        return;
    }
    add_entry(luggage, file);

    Library library = library_open(host, file->path, ELF_HEADERS);
    if (is_script(&library)) {
        add_needed_file(luggage, program_open(host, path, environment, ELF_HEADERS).path);
    } else if (sound_headers(host, file->path)) {
        follow_file(luggage, file);
        add_back_ends(luggage, &library);
        add_neighbours(luggage, file);
    }
}
