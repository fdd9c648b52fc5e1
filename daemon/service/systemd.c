#include "service/systemd.h"

#include <syslog.h>
#include <systemd/sd-daemon.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/escape.h"
#include "base/lazy-library.h"
#include "base/log.h"
#include "base/string-set.h"
#include "monitor/entries.h"

#define PACKAGES_MESSAGE_ID "0b1d7c5e3a6f4e0c9d42a8f17b93c6e4"

enum {
    FIELDS_MAX = 500, /* the journal drops a message that has more than 1024 */
};

static const struct {
    const char *kind;
    const char *message_id;
    int priority;
} logged[] = {
    {EVENT_FINDING_BEGAN, "5fe6794035ef4df1b09fea32d2812c04", LOG_ERR},
    {EVENT_FINDING_ENDED, "c6a1ef23adb841adb20243d36d13cbfb", LOG_NOTICE},
};

/* The function, if the environment shows that systemd is listening; else NULL. */
#define IF_LISTENING(variable, function) (getenv(variable) ? LAZY_OF_HOST(LIBSYSTEMD, function) : NULL)

void systemd_notify(const char *format, ...) {
    typeof(&sd_notify) notify = IF_LISTENING("NOTIFY_SOCKET", sd_notify);
    if (!notify)
        return;

    _cleanup_(arena_done) Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    notify(false, arena_vprintf(&arena, format, arguments));
    va_end(arguments);
}

uint64_t systemd_watchdog_milliseconds(void) {
    typeof(&sd_watchdog_enabled) enabled = IF_LISTENING("WATCHDOG_USEC", sd_watchdog_enabled);
    uint64_t microseconds = 0;
    return enabled && enabled(false, &microseconds) > 0 ? MAX(microseconds / 2000, 1) : 0;
}

/* The journal lets a field have several values, and a search for any of them finds the message. */
typedef struct Message {
    Arena *arena;
    int priority;
    StringSet seen;
    VEC(struct iovec) fields;
} Message;

static void push_field(Message *message, const char *field) {
    VEC_PUSH(message->arena, message->fields,
             (struct iovec){arena_strdup(message->arena, field), strlen(field)});
}

static void add_field(Message *message, const char *key, const char *value) {
    Arena *arena = message->arena;
    const char *field = value ? arena_printf(arena, "%s=%s", key, wire_escape(arena, value)) : NULL;
    if (field && message->fields.n < FIELDS_MAX && string_set_add(arena, &message->seen, field))
        push_field(message, field);
}

/* The ids and the codes come first, so that the cap never costs one of those. */
static void add_findings(Message *message, Events events) {
    Events findings = {0};
    FOR_EACH (event, events)
        FOR_ROWS (row, logged) {
            if (!streq(row->kind, event.kind))
                continue;
            VEC_PUSH(message->arena, findings, event);
            message->priority = MIN(message->priority, row->priority);
            add_field(message, "MESSAGE_ID", row->message_id);
            add_field(message, "GPULIB_CODE", event.code);
        }
    FOR_EACH (event, findings) {
        add_field(message, "GPULIB_LIBRARY", event.name);
        add_field(message, "GPULIB_SUBJECT", event.path);
    }
}

static void send_message(Message *message, const char *bytes) {
    Arena *arena = message->arena;
    typeof(&sd_journal_sendv) send = IF_LISTENING("JOURNAL_STREAM", sd_journal_sendv);
    const char *text = terminal_escape(arena, wire_escape(arena, bytes));
    push_field(message, arena_printf(arena, "MESSAGE=%s", text));
    push_field(message, arena_printf(arena, "PRIORITY=%d", message->priority));
    if (!send || send(message->fields.items, (int)message->fields.n) < 0)
        log_error("%s", text);
}

static void add_lines(Arena *arena, Buffer *text, const char *label, Strings lines) {
    FOR_EACH (line, lines)
        buffer_add(arena, text,
                   arena_printf(arena, " %s: %s%s", label, line, ends_with(line, ".") ? "" : "."));
}

static void log_entry(Arena *arena, const HistoryEntry *entry) {
    Message message = {arena, LOG_INFO};
    const Event *first = entry->events.items;
    add_findings(&message, entry->events);
    if (message.fields.n == 0 && !first->manager)
        return;
    if (message.fields.n == 0)
        add_field(&message, "MESSAGE_ID", PACKAGES_MESSAGE_ID);
    add_field(&message, "GPULIB_MANAGER", first->manager);
    add_field(&message, "GPULIB_COMMAND", first->command);
    add_field(&message, "GPULIB_USER", first->user);
    FOR_EACH (event, entry->events)
        add_field(&message, "GPULIB_PACKAGE", event.package);

    Buffer text = {0};
    buffer_add(arena, &text, entry->summary);
    add_lines(arena, &text, "Packages", entry->packages);
    add_lines(arena, &text, "Broke", entry->broke);
    add_lines(arena, &text, "Mended", entry->mended);
    send_message(&message, buffer_text(&text));
}

void systemd_log_events(Events events) {
    _cleanup_(arena_done) Arena arena = {0};
    HistoryEntries entries = entries_of(&arena, events);
    FOR_EACH (entry, entries)
        log_entry(&arena, &entry);
    FOR_EACH (event, events) {
        Message message = {&arena, LOG_INFO};
        if (!event.entry)
            add_findings(&message, (Events){&event, 1});
        if (message.fields.n > 0)
            send_message(&message, arena_printf(&arena, "%s [%s]", event.summary, event.code));
    }
}
