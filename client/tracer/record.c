/* Writes to the trace. It is mapped once and its descriptor closed before the program runs, so recording goes
 * on after the program has closed its descriptors or changed its root or user. A record takes its place with
 * one atomic addition, which is safe among threads, processes and signal handlers alike. */
#include "tracer.h"

/* gpulibctl fills in the rest. */
TracerSettings settings = {.mark = TRACER_SETTINGS_MARK};

static TraceHeader *trace;
static uint32_t capacity;
static uint32_t process;

static void map_trace(void) {
    long fd = system_call(CALL_OPENAT, CURRENT_DIRECTORY, (long)settings.trace, OPEN_FOR_BOTH, 0, 0);
    if (fd < 0)
        return;
    long size = system_call(CALL_LSEEK, fd, 0, FROM_THE_END, 0, 0);
    long address = size > (long)sizeof(*trace) && size <= TRACE_BYTES_MAX
                       ? system_call(CALL_MMAP, 0, size, PAGES_READ_WRITE, PAGES_SHARED, fd)
                       : -1;
    system_call(CALL_CLOSE, fd, 0, 0, 0, 0);
    if (address < 0 && address >= -ERRNO_MAX)
        return;
    trace = (TraceHeader *)address; /* NOLINT(performance-no-int-to-ptr) */
    capacity = (uint32_t)((size_t)size - sizeof(*trace));
}

/* NULL if there is no room. Once that was so, `used` stops growing, and so cannot wrap. */
static RecordHeader *reserve(size_t text_size) {
    size_t size = (sizeof(RecordHeader) + text_size + TRACE_ALIGNMENT - 1) & ~(size_t)(TRACE_ALIGNMENT - 1);
    if (!trace || size > capacity || __atomic_load_n(&trace->used, __ATOMIC_RELAXED) > capacity)
        return NULL;
    uint32_t offset = __atomic_fetch_add(&trace->used, (uint32_t)size, __ATOMIC_RELAXED);
    if (offset > capacity - size)
        return NULL;
    RecordHeader *header = (RecordHeader *)((char *)(trace + 1) + offset);
    header->size = (uint32_t)size;
    return header;
}

/* Another thread may have made the text longer since it was measured. The file starts out as NULs. */
static char *put(const RecordHeader *header, char *to, const char *text) {
    const char *last = (const char *)header + header->size - 1;
    while (*text && to < last)
        *to++ = *text++;
    return to + 1;
}

static void finish(RecordHeader *header, RecordKind kind, uint32_t environment) {
    if (kind == RECORD_PROCESS)
        process = (uint32_t)((char *)header - (char *)trace);
    header->process = process;
    header->pid = (uint32_t)system_call(CALL_GETPID, 0, 0, 0, 0, 0);
    header->environment = environment;
    __atomic_store_n(&header->kind, kind, __ATOMIC_RELEASE);
}

static void write_record(RecordKind kind, const char *const *fields, uint32_t environment) {
    size_t size = 0;
    for (const char *const *field = fields; field && *field; field++)
        size += text_length(*field) + 1;
    RecordHeader *header = reserve(size);
    if (!header)
        return;
    for (char *to = (char *)(header + 1); fields && *fields; fields++)
        to = put(header, to, *fields);
    finish(header, kind, environment);
}

static bool is_wanted(const char *entry) {
    for (const char *name = settings.variables; *name; name += text_length(name) + 1) {
        const char *rest = text_after(entry, name);
        if (rest && *rest == '=')
            return true;
    }
    return false;
}

/* Thousands of processes share a few environments, so each is written about once. Returns its name. */
static uint32_t record_environment(char *const *environment) {
    uint32_t digest = 0;
    size_t size = 0;
    for (char *const *entry = environment; entry && *entry; entry++) {
        if (is_wanted(*entry)) {
            digest = text_digest(*entry, digest) | 1;
            size += text_length(*entry) + 1;
        }
    }

    uint32_t *known = &trace->known_environments[digest % TRACE_KNOWN_ENVIRONMENTS];
    RecordHeader *header =
        digest && __atomic_load_n(known, __ATOMIC_ACQUIRE) != digest ? reserve(size) : NULL;
    if (!header)
        return digest;
    for (char *to = (char *)(header + 1); *environment; environment++)
        if (is_wanted(*environment))
            to = put(header, to, *environment);
    finish(header, RECORD_ENVIRONMENT, digest);
    __atomic_store_n(known, digest, __ATOMIC_RELEASE);
    return digest;
}

void record(RecordKind kind, const char *const *fields) {
    write_record(kind, fields, 0);
}

void record_in_context(RecordKind kind, const char *first, const char *second, char *const *environment) {
    if (!trace)
        return;
    /* This may be on a signal handler's small stack. */
    char directory[PATH_BYTES_MAX / 4];
    if (system_call(CALL_GETCWD, (long)directory, sizeof(directory), 0, 0, 0) < 0)
        directory[0] = '\0';
    write_record(kind, second ? FIELDS(first, second, directory) : FIELDS(first, directory),
                 record_environment(environment));
}

void record_process(const char *program, const char *first_argument, char *const *environment) {
    map_trace();
    record_in_context(RECORD_PROCESS, program, first_argument, environment);
}
