#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#include "base/path.h"
#include "loader/processor.h"

enum {
    FLIPS_MAX = 4,
    OPEN_DIRECTORIES_MAX = 16,
};

typedef struct Fixture {
    Arena arena;
    uint64_t random;
    const char *tree;
    VEC(Host *) hosts;
} Fixture;

static Fixture fixture;
Arena *const arena = &fixture.arena;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

int test_done(void **state) {
    (void)state;
    FOR_EACH (host, fixture.hosts)
        host_closep(&host);
    int r = fixture.tree ? nftw(fixture.tree, remove_entry, OPEN_DIRECTORIES_MAX, FTW_DEPTH | FTW_PHYS) : 0;
    arena_done(arena);
    fixture = (Fixture){0};
    return r;
}

void give_up(const char *condition, const char *file, int line) {
    fail_msg("%s:%d: %s", file, line, condition);
    abort();
}

const char *printable(const char *text) {
    return text ? text : "(null)";
}

/* What a test cuts or damages is a sound sample, and tests/fuzz takes those as its seeds. */
static void keep_sample(Span bytes) {
    const char *directory = getenv("GPULIB_KEEP_SAMPLES");
    if (!directory)
        return;
    const char *path = arena_printf(arena, "%s/%016jx", directory, (uintmax_t)span_digest(bytes, 0));
    _cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    require(fd < 0 ? errno == EEXIST : write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size);
}

Span cut_bytes(Span bytes, size_t size) {
    keep_sample(bytes);
    return (Span){arena_copy(arena, bytes.data, size), size};
}

const char *cut_text(const char *text, size_t length) {
    keep_sample(span_of_text(text));
    return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

size_t random_below(size_t limit) {
    /* Knuth's generator for MMIX, of which only the high bits are any good. */
    fixture.random = fixture.random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(fixture.random >> 33) % limit;
}

Span flip_bytes(Span bytes) {
    keep_sample(bytes);
    unsigned char *data = arena_copy(arena, bytes.data, bytes.size);
    for (size_t n = 1 + random_below(FLIPS_MAX); n > 0; n--) {
        size_t at = random_below(bytes.size);
        /* One bit moves an offset a little, which a whole byte seldom does. */
        data[at] ^= random_below(2) ? 1U << random_below(8) : 1 + random_below(UINT8_MAX);
    }
    return (Span){data, bytes.size};
}

bool lies_within(const char *text, Span bytes) {
    return text && span_string(bytes, (uintptr_t)text - (uintptr_t)bytes.data) == text;
}

const char *tree_path(const char *path) {
    if (!fixture.tree) {
        const char *parent = getenv("TMPDIR");
        umask(022);
        fixture.tree = mkdtemp(arena_printf(arena, "%s/gpulib-unit-XXXXXX", parent ? parent : P_tmpdir));
        require(fixture.tree && chmod(fixture.tree, 0755) == 0);
    }
    return arena_printf(arena, "%s%s", fixture.tree, path);
}

void tree_directory(const char *path) {
    Strings parts = text_words(arena, path, "/");
    const char *made = tree_path("");
    FOR_EACH (part, parts) {
        made = path_join(arena, made, part);
        require(mkdir(made, 0755) == 0 || errno == EEXIST);
    }
}

void tree_bytes(const char *path, Span bytes) {
    tree_directory(path_dirname(arena, path));
    _cleanup_close_ int fd = open(tree_path(path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    require(fd >= 0);
    assert_int_equal(write(fd, bytes.data, bytes.size), bytes.size);
}

void tree_file(const char *path, const char *content) {
    tree_bytes(path, span_of_text(content));
}

void tree_link(const char *path, const char *target) {
    tree_directory(path_dirname(arena, path));
    assert_int_equal(symlink(target, tree_path(path)), 0);
}

Host *tree_host(HostOptions options) {
    Host *host = NULL;
    options.root = tree_path("");
    options.caller = options.caller ?: getuid();
    require(host_new(arena, &options, &host) == 0);
    VEC_PUSH(arena, fixture.hosts, host);
    return host;
}

const Architecture *own_architecture(void) {
    return host_architecture(tree_host((HostOptions){0}));
}

Strings names_in(Host *host, const char *path) {
    Entries entries = host_list(host, host_directory(host, path));
    Strings names = {0};
    FOR_EACH (entry, entries)
        VEC_PUSH(arena, names, entry.name);
    return names;
}
