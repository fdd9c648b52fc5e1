#include "host/log-reader.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/resource.h>
#include <systemd/sd-journal.h>
#include <time.h>

#include "base/kmsg.h"
#include "base/lazy-library.h"
#include "base/times.h"

#define MICROSECONDS 1000000

enum {
    BATCH_RECORDS_MAX = 4096,
    /* What is read of a journal stays mapped until it is closed, and one fault maps some 64 KiB. */
    BATCH_PAGE_FAULTS_MAX = 48,
    SINGLE_READ_PAGE_FAULTS_MAX = 4096, /* such a process is soon gone, and each opening costs time */
};

static struct {
    typeof(&sd_journal_open) open;
    typeof(&sd_journal_close) close;
    typeof(&sd_journal_add_match) add_match;
    typeof(&sd_journal_seek_cursor) seek_cursor;
    typeof(&sd_journal_test_cursor) test_cursor;
    typeof(&sd_journal_get_cursor) get_cursor;
    typeof(&sd_journal_next) next;
    typeof(&sd_journal_get_data) get_data;
    typeof(&sd_journal_get_realtime_usec) get_realtime_usec;
    typeof(&sd_journal_get_monotonic_usec) get_monotonic_usec;
} sd;

#define LOAD(name) ((sd.name = LAZY_OF_HOST(LIBSYSTEMD, sd_journal_##name)) != NULL)

/* The library is not loaded on a host that has no journal. */
static bool load_journal_functions(void) {
    if (access("/var/log/journal", F_OK) < 0 && access("/run/log/journal", F_OK) < 0)
        return false;
    return LOAD(open) && LOAD(close) && LOAD(add_match) && LOAD(seek_cursor) && LOAD(test_cursor) &&
           LOAD(get_cursor) && LOAD(next) && LOAD(get_data) && LOAD(get_realtime_usec) &&
           LOAD(get_monotonic_usec);
}

void log_reader_init(LogReader *reader, const char *boot_id, LogRecordHandler *handler, void *context) {
    _cleanup_(arena_done) Arena arena = {0};
    *reader = (LogReader){handler, context, .kmsg_fd = -1};
    if (boot_id)
        reader->boot_match = xstrdup(arena_printf(&arena, "_BOOT_ID=%s", boot_id));
}

void log_reader_done(LogReader *reader) {
    free(reader->boot_match);
    free(reader->cursor);
    closep(&reader->kmsg_fd);
}

static void journal_closep(sd_journal **journal) {
    if (*journal)
        sd.close(*journal);
}

/* Valid until the next call. */
static Span journal_field(sd_journal *journal, const char *name) {
    const void *data = NULL;
    size_t size = 0;
    return sd.get_data(journal, name, &data, &size) < 0 ? (Span){0}
                                                        : span_from((Span){data, size}, strlen(name) + 1);
}

static void hand_over_entry(const LogReader *reader, sd_journal *journal) {
    /* Any other facility marks what a program wrote to /dev/kmsg. */
    Span facility = journal_field(journal, "SYSLOG_FACILITY");
    if (facility.size > 0 && !span_starts_with(facility, "0"))
        return;

    uint64_t time = 0;
    uint64_t microseconds = 0;
    sd_id128_t boot;
    if (sd.get_realtime_usec(journal, &time) >= 0 &&
        sd.get_monotonic_usec(journal, &microseconds, &boot) >= 0)
        reader->handler(reader->context, &(LogRecord){journal_field(journal, "MESSAGE"),
                                                      (int64_t)(time / MICROSECONDS), microseconds});
}

/* Moves to the first entry that has not been taken. The cursor's own may have been rotated away. */
static bool resume(const LogReader *reader, sd_journal *journal) {
    if (sd.add_match(journal, "_TRANSPORT=kernel", 0) < 0 ||
        sd.add_match(journal, reader->boot_match, 0) < 0 ||
        (reader->cursor && sd.seek_cursor(journal, reader->cursor) < 0) || sd.next(journal) <= 0)
        return false;
    return !reader->cursor || sd.test_cursor(journal, reader->cursor) <= 0 || sd.next(journal) > 0;
}

static long page_faults(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static bool read_journal(LogReader *reader, long page_faults_max) {
    _cleanup_(journal_closep) sd_journal *journal = NULL;
    if (!reader->boot_match || !load_journal_functions() ||
        sd.open(&journal, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM) < 0 || !resume(reader, journal))
        return false;

    long faults_max = page_faults() + page_faults_max;
    for (size_t n = 1;; n++) {
        char *cursor = NULL;
        if (sd.get_cursor(journal, &cursor) < 0)
            return false;
        free(reader->cursor);
        reader->cursor = cursor;
        hand_over_entry(reader, journal);
        if (n == BATCH_RECORDS_MAX || page_faults() > faults_max)
            return true;
        if (sd.next(journal) <= 0)
            return false;
    }
}

static void hand_over_line(LogReader *reader, const char *text) {
    KmsgLine line = kmsg_line_parse(text);
    if (line.is_record) {
        reader->lacks_start |= line.sequence > reader->kmsg_next;
        reader->kmsg_next = line.sequence + 1;
    }
    if (!line.message.data)
        return;
    /* The log's clock drifts from CLOCK_MONOTONIC, so its stamps serve for the backlog only. */
    struct timespec clock = {0};
    clock_gettime(CLOCK_MONOTONIC, &clock);
    uint64_t now = (uint64_t)nanoseconds_of(clock) / 1000;
    uint64_t moment = reader->kmsg_is_current ? now : MIN(line.stamp, now);
    reader->handler(reader->context,
                    &(LogRecord){line.message, time(NULL) - (int64_t)((now - moment) / MICROSECONDS), moment,
                                 line.stamp});
}

static void open_kmsg(LogReader *reader) {
    reader->kmsg_fd = open(KMSG_PATH, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static bool read_kmsg(LogReader *reader) {
    char record[KMSG_RECORD_BYTES_MAX + 1];
    for (size_t n = 0; n < BATCH_RECORDS_MAX; n++) {
        ssize_t size = read(reader->kmsg_fd, record, KMSG_RECORD_BYTES_MAX);
        if (size < 0 && errno == EPIPE) /* records were overwritten before we came to them */
            continue;
        if (size <= 0) {
            reader->kmsg_is_current = true;
            reader->kmsg_has_ended = size == 0 || errno != EAGAIN;
            return false;
        }
        record[size] = '\0';
        for (char *rest = record; rest;)
            hand_over_line(reader, strsep(&rest, "\n"));
    }
    return true;
}

bool log_reader_read(LogReader *reader) {
    if (reader->kmsg_fd < 0) {
        bool more = read_journal(reader, BATCH_PAGE_FAULTS_MAX);
        if (reader->cursor)
            return more;
        open_kmsg(reader);
    }
    return reader->kmsg_fd >= 0 && read_kmsg(reader);
}

bool log_reader_has_source(const LogReader *reader) {
    return reader->cursor || (reader->kmsg_fd >= 0 && !reader->kmsg_has_ended);
}

/* Most users may not, and should not pay for loading libsystemd to learn that. */
static bool may_read_system_journal(void) {
    bool may_read = false;
    FOR_STRINGS (pattern,
                 STRINGS("/run/log/journal/*/system*.journal", "/var/log/journal/*/system*.journal")) {
        glob_t files = {0};
        glob(pattern, GLOB_NOSORT, NULL, &files);
        may_read |= files.gl_pathc > 0 && access(files.gl_pathv[0], R_OK) == 0;
        globfree(&files);
    }
    return may_read;
}

LogCoverage log_read_once(const char *boot_id, int milliseconds, LogRecordHandler *handler, void *context) {
    _cleanup_(log_reader_done) LogReader reader;
    log_reader_init(&reader, boot_id, handler, context);
    int64_t deadline = milliseconds_monotonic() + milliseconds;
    open_kmsg(&reader);
    if (reader.kmsg_fd < 0 && !may_read_system_journal())
        return LOG_CLOSED;
    /* As dmesg does, start where it was last cleared. */
    if (reader.kmsg_fd >= 0)
        lseek(reader.kmsg_fd, 0, SEEK_DATA);

    while (reader.kmsg_fd >= 0 ? read_kmsg(&reader) : read_journal(&reader, SINGLE_READ_PAGE_FAULTS_MAX))
        if (milliseconds_monotonic() > deadline)
            return LOG_TOO_LONG;
    if (reader.kmsg_fd < 0)
        return reader.cursor ? LOG_WHOLE : LOG_CLOSED;
    /* A sandbox puts /dev/null in its place. The real one never ends. */
    if (reader.kmsg_next == 0)
        return reader.kmsg_has_ended ? LOG_CLOSED : LOG_LACKS_START;
    return reader.lacks_start ? LOG_LACKS_START : LOG_WHOLE;
}
