/* This boot's kernel log, a batch at a time: from the journal, or from /dev/kmsg where the journal has none.
 */
#pragma once

#include "base/span.h"

typedef void RecordHandler(void *context, Span message, int64_t time, uint64_t microseconds);

typedef struct LogReader {
    RecordHandler *handler;
    void *context;
    char *boot_match;     /* the journal's match for this boot, or NULL */
    char *cursor;         /* of the last entry taken from the journal, or NULL */
    int kmsg_fd;          /* -1 unless that is the source */
    bool kmsg_is_current; /* its backlog has been read */
    bool kmsg_has_ended;
} LogReader;

/* `boot_id` has no dashes, and may be NULL. */
void log_reader_init(LogReader *reader, const char *boot_id, RecordHandler *handler, void *context);
void log_reader_done(LogReader *reader);

/* Hands over the next batch, and returns whether more is waiting. */
bool log_reader_read(LogReader *reader);
bool log_reader_has_source(const LogReader *reader);
