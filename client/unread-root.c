#include "unread-root.h"

#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "base/log.h"
#include "base/path.h"

/* A SIF starts with a line for the shell. Its root is a squashfs that starts at a page's boundary. Checked on
 * files of Apptainer 1.4, 2026-12-31. */
#define SIF_MAGIC "SIF_MAGIC"
#define SQUASHFS_MAGIC "hsqs"
#define REMOTE_PREFIX "docker://"
/* As in the grammar of distribution/reference, and a little wider. */
#define NAME_PATTERN                                                                                         \
    "^[A-Za-z0-9][A-Za-z0-9._-]*(:[0-9]+)?(/"                                                                \
    "[a-z0-9][a-z0-9._-]*)*(:[A-Za-z0-9_][A-Za-z0-9._-]*)?(@sha[0-9]+:[0-9a-f]+)?$"

enum {
    SIF_MAGIC_OFFSET = 32,
    SIF_ALIGNMENT = 4096,
    SIF_ROOT_OFFSET_MAX = 4 << 20,
    STEM_BYTES_MAX = 64,
};

typedef enum Form {
    FORM_OTHER,
    FORM_SIF,
    FORM_SQUASHFS,
    FORM_NAME,
    FORM_REMOTE_NAME,
} Form;

/* Of each form, the first whose tool is here counts, or else the very first. IN, OUT and OFFSET are filled
 * in.
 */
static const struct {
    Form form;
    const char *command;
    const char *ending;
} ways[] = {
    {FORM_SIF, "apptainer build --sandbox OUT IN", "-root"},
    {FORM_SIF, "singularity build --sandbox OUT IN", "-root"},
    {FORM_SIF, "unsquashfs -no-xattrs -o OFFSET -d OUT IN", "-root"},
    {FORM_SQUASHFS, "unsquashfs -no-xattrs -d OUT IN", "-root"},
    {FORM_SQUASHFS, "apptainer build --sandbox OUT IN", "-root"},
    {FORM_NAME, "docker save -o OUT IN", ".tar"},
    {FORM_NAME, "podman save -o OUT IN", ".tar"},
    {FORM_NAME, "nerdctl save -o OUT IN", ".tar"},
    {FORM_NAME, "skopeo copy docker://IN oci-archive:OUT", ".tar"},
    {FORM_NAME, "apptainer build --sandbox OUT docker://IN", "-root"},
    {FORM_REMOTE_NAME, "skopeo copy docker://IN oci-archive:OUT", ".tar"},
    {FORM_REMOTE_NAME, "docker pull IN && docker save -o OUT IN", ".tar"},
    {FORM_REMOTE_NAME, "podman pull IN && podman save -o OUT IN", ".tar"},
    {FORM_REMOTE_NAME, "apptainer build --sandbox OUT docker://IN", "-root"},
};

static const char *const titles[] = {
    [FORM_SIF] = "it is a SIF image. Unpack it",
    [FORM_SQUASHFS] = "it is a squashfs image. Unpack it",
    [FORM_NAME] = "No such file or directory. If it is the name of an image, save that",
    [FORM_REMOTE_NAME] = "it is the name of an image in a registry. Fetch it",
};

typedef struct Unread {
    Form form;
    const char *source;
    off_t offset; /* of a SIF's squashfs; 0 if none was found */
} Unread;

static bool has_magic(int fd, off_t offset, const char *magic) {
    char found[sizeof(SIF_MAGIC)] = "";
    return pread(fd, found, strlen(magic), offset) > 0 && streq(found, magic);
}

static Unread unread_file(Arena *arena, const char *path) {
    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    Unread unread = {FORM_OTHER,
                     path_is_absolute(path) || starts_with(path, "./") ? path : path_join(arena, ".", path)};
    if (fd >= 0 && has_magic(fd, SIF_MAGIC_OFFSET, SIF_MAGIC))
        unread.form = FORM_SIF;
    else if (fd >= 0 && has_magic(fd, 0, SQUASHFS_MAGIC))
        unread.form = FORM_SQUASHFS;
    for (off_t at = 0; unread.form == FORM_SIF && !unread.offset && at < SIF_ROOT_OFFSET_MAX;
         at += SIF_ALIGNMENT)
        unread.offset = has_magic(fd, at, SQUASHFS_MAGIC) ? at : 0;
    return unread;
}

static bool has_form_of_name(const char *text) {
    regex_t pattern;
    if (regcomp(&pattern, NAME_PATTERN, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool matches = regexec(&pattern, text, 0, NULL, 0) == 0;
    regfree(&pattern);
    return matches;
}

/* A bare word is as likely a mistyped path, so a name needs a tag, a digest or a registry. */
static Unread unread_name(Arena *arena, const char *text) {
    const char *remote = starts_with(text, REMOTE_PREFIX);
    if (!has_form_of_name(remote ?: text))
        return (Unread){FORM_OTHER};
    if (remote)
        return (Unread){FORM_REMOTE_NAME, remote};
    const char *first = arena_strndup(arena, text, strcspn(text, "/"));
    bool has_registry = has_slash(text) && (strchr(first, '.') || streq(first, "localhost"));
    bool is_path = (has_slash(text) && access(first, F_OK) == 0) ||
                   matches_any(text, STRINGS("*.tar", "*.tar.*", "*.tgz", "*.sif", "*.sqsh", "*.squashfs"));
    return (Unread){!is_path && (has_registry || strchr(text, ':')) ? FORM_NAME : FORM_OTHER, text};
}

static const char *tool_of(Arena *arena, const char *command) {
    return arena_strndup(arena, command, strcspn(command, " "));
}

static bool is_installed(Arena *arena, const char *tool) {
    Strings directories = text_words(arena, getenv("PATH") ?: "", ":");
    FOR_EACH (directory, directories)
        if (access(path_join(arena, directory, tool), X_OK) == 0)
            return true;
    return false;
}

/* One that needs no quotes, and overwrites nothing. */
static const char *free_name(Arena *arena, const Unread *unread, const char *ending) {
    const char *base = path_basename(unread->source);
    const char *dot = unread->form <= FORM_SQUASHFS ? strrchr(base, '.') : strchr(base, '@');
    Buffer stem = {0};
    for (const char *at = base; *at && at != dot && stem.n < STEM_BYTES_MAX; at++) {
        bool is_plain = is_digit(*at) || (*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z');
        if (is_plain || stem.n > 0)
            buffer_append(arena, &stem, is_plain || *at == '.' || *at == '_' ? at : "-", 1);
    }
    const char *start = stem.n > 0 ? buffer_text(&stem) : "image";
    const char *name = arena_printf(arena, "%s%s", start, ending);
    struct stat status;
    for (unsigned n = 2; lstat(name, &status) == 0; n++)
        name = arena_printf(arena, "%s-%u%s", start, n, ending);
    return name;
}

static const char *filled_in(Arena *arena, const char *command, const Unread *unread, const char *out) {
    Strings words = text_words(arena, command, " ");
    for (size_t i = 0; i < words.n; i++) {
        const char *word = words.items[i];
        if (streq(word, "OFFSET"))
            words.items[i] = arena_printf(arena, "%lld", (long long)unread->offset);
        else if (ends_with(word, "OUT"))
            words.items[i] = text_replace(arena, word, "OUT", out);
        else if (ends_with(word, "IN"))
            words.items[i] = shell_quote(arena, text_replace(arena, word, "IN", unread->source));
    }
    return strings_join(arena, words, " ");
}

static typeof(&ways[0]) way_for(Arena *arena, const Unread *unread) {
    typeof(&ways[0]) first = NULL;
    FOR_ROWS (way, ways) {
        if (way->form != unread->form || (strstr(way->command, "OFFSET") && !unread->offset))
            continue;
        if (is_installed(arena, tool_of(arena, way->command)))
            return way;
        first = first ?: way;
    }
    return first;
}

bool explain_unread_root(const char *root) {
    _cleanup_(arena_done) Arena arena = {0};
    struct stat status;
    Unread unread = {FORM_OTHER};
    if (stat(root, &status) < 0)
        unread = errno == ENOENT ? unread_name(&arena, root) : unread;
    else if (S_ISREG(status.st_mode))
        unread = unread_file(&arena, root);
    typeof(&ways[0]) way = way_for(&arena, &unread);
    if (!way)
        return false;

    const char *out = free_name(&arena, &unread, way->ending);
    const char *tool = tool_of(&arena, way->command);
    log_error("cannot examine %s: %s%s, and ask with --root %s:", terminal_escape(&arena, root),
              titles[unread.form],
              is_installed(&arena, tool) ? "" : arena_printf(&arena, " where %s is installed", tool), out);
    fprintf(stderr, "    %s\n", filled_in(&arena, way->command, &unread, out));
    return true;
}
