/* Reading ld.so.conf and what it includes. */
#include "base/path.h"
#include "formats/settings.h"
#include "loader/ldconfig.h"

enum {
    CONF_FILES_MAX = 4096,
};

typedef struct ConfReader {
    Host *host;
    const Glibc *glibc;
    Strings files_read; /* by real path; an include can run in a circle */
    ConfiguredDirectories directories;
} ConfReader;

/* An older ldconfig takes what follows "=" for the type of the libraries, a newer one for part of the name.
 */
static ConfiguredDirectory directory_of(const ConfReader *reader, const char *line, const char *file) {
    Arena *arena = host_arena(reader->host);
    const char *type = reader->glibc->minor < GLIBC_ASSUMES_LIBC6 ? strchr(line, '=') : NULL;
    if (!type)
        return (ConfiguredDirectory){line, file};
    const char *path = text_trim(arena, arena_strndup(arena, line, (size_t)(type - line)), BLANKS);
    return (ConfiguredDirectory){path_strip_slashes(arena, path), file, streq(type, "=libc6")};
}

static void read_conf(ConfReader *reader, const char *file) {
    Arena *arena = host_arena(reader->host);
    const Node *node = host_resolve(reader->host, file).node;
    if (node && reader->files_read.n >= CONF_FILES_MAX) {
        host_add_blind_spot(reader->host, LD_SO_CONF, "it includes more files than gpulib reads");
        return;
    }
    if (!node || !strings_add(arena, &reader->files_read, node->path))
        return;

    const char *text = host_read_text(reader->host, file);
    LdConfLines lines = ld_conf_parse(arena, text ? text : "");
    FOR_EACH (line, lines) {
        if (!line.include) {
            /* A relative one would depend on where ldconfig happens to be run. */
            if (path_is_absolute(line.text))
                VEC_PUSH(arena, reader->directories, directory_of(reader, line.text, file));
            continue;
        }
        Strings files = host_glob_in(
            reader->host, path_is_absolute(line.text) ? "/" : path_dirname(arena, file), line.text);
        FOR_EACH (included, files)
            read_conf(reader, included);
    }
}

ConfiguredDirectories ldconfig_directories(Host *host, const Glibc *glibc) {
    ConfReader reader = {.host = host, .glibc = glibc};
    if (!glibc->musl)
        read_conf(&reader, LD_SO_CONF);
    FOR_EACH (directory, glibc->default_directories)
        VEC_PUSH(host_arena(host), reader.directories, (ConfiguredDirectory){directory, NULL});
    return reader.directories;
}
