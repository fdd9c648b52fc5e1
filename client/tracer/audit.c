/* The tracer: an audit library (rtld-audit(7)) that `gpulibctl run` puts into each process of a command. It
 * records what the loader does, and changes none of its decisions.
 *
 * Why LD_AUDIT. With LD_DEBUG_OUTPUT each process holds a descriptor 3 that it did not open, and the log has
 * no bound and shows no environment. A tracer takes setuid from the command, shuts out debuggers and
 * LeakSanitizer, and is often forbidden. An audit library is inside each process, where it sees the real
 * environment and the caller of each dlopen(); setuid, static and musl programs ignore it in silence. What it
 * costs is made good elsewhere: an emptied environment in hooks.c, static TLS in static-tls.c, and 32-bit
 * programs by a second copy.
 *
 * The loader holds its lock while it calls these functions, except for la_symbind(). */
#include "tracer.h"

#define EXPORTED __attribute__((visibility("default")))
#if UINTPTR_MAX > UINT32_MAX
#define la_symbind la_symbind64
#else
#define la_symbind la_symbind32
#endif

/* From <link.h>. */
enum {
    LA_ACT_CONSISTENT = 0,
    LA_ACT_ADD = 1,
    LA_SER_ORIG = 1,
    LA_FLG_BINDTO = 1,
    LA_FLG_BINDFROM = 2,
};

enum {
    REPEATS_MAX = 16,
    COUNTED_NAMES = 251,
};

EXPORTED unsigned la_version(unsigned version);
EXPORTED void la_activity(Object *const *first_of_space, unsigned activity);
EXPORTED void la_preinit(const uintptr_t *cookie);
EXPORTED const char *la_objsearch(const char *name, Object *const *requester, unsigned stage);
EXPORTED unsigned la_objopen(const Object *object, long space, const uintptr_t *cookie);
EXPORTED unsigned la_objclose(Object *const *cookie);
EXPORTED uintptr_t la_symbind(const Symbol *symbol, unsigned index, Object *const *caller,
                              Object *const *definer, const unsigned *flags, const char *name);

static Start start;
static const Object *program, *loader, *libc, *libdl;
static bool started, ending;

/* The last dlopen(). */
static struct {
    const Object *root;
    bool mapping; /* so a search is for one of its dependencies */
    bool muted;
} last;

/* glibc passes these to a constructor. */
__attribute__((constructor)) static void begin(int n_arguments, char **arguments, char **environment) {
    (void)n_arguments;
    start = (Start){NULL, arguments, environment};
}

static bool is_loader(const char *path) {
    return text_after(file_name(path), "ld-") || text_after(file_name(path), "ld64.so");
}

unsigned la_version(unsigned version) {
    static char path[PATH_BYTES_MAX];
    /* Under ldd the program does not run. */
    if (!start.arguments || variable_in(start.environment, "LD_TRACE_LOADED_OBJECTS"))
        return 0;

    system_call(CALL_READLINKAT, CURRENT_DIRECTORY, (long)"/proc/self/exe", (long)path, sizeof(path) - 1, 0);
    start.program = *path && !is_loader(path) ? path : NULL;
    record_process(start.program ? path : "", *start.arguments ? *start.arguments : "", start.environment);
    /* Version 2 changed only what we do not use, and is the only one that AArch64 takes since. */
    return version < 2 ? version : 2;
}

void la_activity(Object *const *first_of_space, unsigned activity) {
    if (activity != LA_ACT_ADD)
        last.mapping = false;
    /* Another audit library has a space of its own, which is ready before the program's. */
    if (activity != LA_ACT_CONSISTENT || started || *first_of_space != program)
        return;
    started = true;
    record(RECORD_STARTED, NULL);
}

void la_preinit(const uintptr_t *cookie) {
    (void)cookie;
    hooks_know_environ();
}

/* A program that polls for a library would fill the trace. */
static bool is_repeated(const char *name) {
    static struct {
        uint32_t digest;
        unsigned count;
    } seen[COUNTED_NAMES];
    uint32_t digest = text_digest(name, 0);
    typeof(&seen[0]) slot = &seen[digest % COUNTED_NAMES];
    if (slot->digest != digest)
        *slot = (typeof(*slot)){digest, 0};
    return slot->count == REPEATS_MAX || ++slot->count == REPEATS_MAX;
}

/* A cookie is the object's address, since we never change it. */
const char *la_objsearch(const char *name, Object *const *requester, unsigned stage) {
    if (stage != LA_SER_ORIG || !started || last.mapping)
        return name;
    last.root = NULL;
    last.muted = is_only_peeked_at(name) || is_repeated(name);
    expect_message(!last.muted);
    if (!last.muted)
        record_in_context(RECORD_OPEN, name, (*requester)->path, current_environment(start.environment));
    return name;
}

static void note_arrival_at_start(const Object *object) {
    if (!program) {
        program = object;
    } else if (!loader && is_loader(object->path)) {
        loader = object;
    } else {
        make_room_for(object, loader, &start);
    }
}

unsigned la_objopen(const Object *object, long space, const uintptr_t *cookie) {
    (void)cookie;
    if (!started && space == 0)
        note_arrival_at_start(object);
    if (started && !last.mapping)
        last.root = object;
    last.mapping = started;
    if (!last.muted && file_name(object->path) != object->path)
        record(RECORD_MAPPED, FIELDS(object->path));

    if (space != 0)
        return 0;
    if (!libc && text_equals(file_name(object->path), "libc.so.6")) {
        libc = object;
        hooks_prepare(program, libc);
    } else if (!libdl && text_equals(file_name(object->path), "libdl.so.2")) {
        libdl = object;
    }
    return object == libc || object == libdl ? LA_FLG_BINDTO | LA_FLG_BINDFROM : LA_FLG_BINDFROM;
}

/* The loader does not tell how a dlopen() ends. One that fails unmaps its root with no call of dlclose(). */
unsigned la_objclose(Object *const *cookie) {
    const Object *object = *cookie;
    if (object == program) {
        ending = true;
        record(RECORD_ENDED, NULL);
    } else if (ending || last.muted) {
        return 0;
    } else if (is_in_dlclose()) {
        record(RECORD_CLOSED, FIELDS(object->path));
    } else if (object == last.root) {
        record(RECORD_DROPPED, NULL);
    }
    last.mapping = false;
    return 0;
}

uintptr_t la_symbind(const Symbol *symbol, unsigned index, Object *const *caller, Object *const *definer,
                     const unsigned *flags, const char *name) {
    (void)index;
    (void)flags;
    return *definer == libc || *definer == libdl ? hook_for(name, symbol->value, *caller) : symbol->value;
}
