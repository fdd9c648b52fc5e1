#include "index/history.h"

#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/log.h"
#include "base/path.h"
#include "index/history-file.h"

enum {
    WAITING_EVENTS_MAX = 2000,
};

struct History {
    Arena arena;
    const char *directory;
    const char *path;
    int64_t bytes_max;
    sqlite3 *database;
    int64_t last_id;
    int64_t checked;
    bool reset;
    bool lacks_room; /* to migrate the file; or to begin it, and an empty database stands in for it */
    char *lasting_problem;
    char *write_problem;
    Arena waiting_arena;
    Events waiting; /* numbered and announced, but not in the file yet */
};

static void set_problem(char **slot, const char *problem) {
    if (problem && !streq_ptr(*slot, problem))
        log_error("%s", problem);
    xstrreplace(slot, problem);
}

static bool is_damage(int result) {
    return result == SQLITE_CORRUPT || result == SQLITE_NOTADB;
}

static void move_aside(History *history, Arena *arena) {
    const char *aside = arena_printf(arena, "%s.damaged-%jd", history->path, (intmax_t)time(NULL));
    for (unsigned n = 2; access(aside, F_OK) == 0; n++)
        aside = arena_printf(arena, "%s.damaged-%jd-%u", history->path, (intmax_t)time(NULL), n);
    if (rename(history->path, aside) < 0)
        return;
    rename(arena_printf(arena, "%s-journal", history->path), arena_printf(arena, "%s-journal", aside));
    set_problem(&history->lasting_problem,
                arena_printf(arena, "the history was damaged, and has been moved to %s", aside));
}

static void open_database(History *history) {
    _cleanup_(arena_done) Arena arena = {0};
    mkdir(history->directory, 0755);
    int result = history_file_open(history->path, &history->database);
    if (is_damage(result)) {
        move_aside(history, &arena);
        result = history_file_open(history->path, &history->database);
    }
    history->lacks_room = result == SQLITE_FULL || result == HISTORY_FILE_UNMIGRATED;
    if (result != SQLITE_OK && !history->lacks_room) {
        const char *reason =
            result == HISTORY_FILE_TOO_NEW ? "a later release wrote it" : sqlite3_errstr(result);
        set_problem(&history->lasting_problem,
                    arena_printf(&arena, "%s cannot be used (%s), so the history is kept in memory only",
                                 history->path, reason));
    }
    if (!history->database && history_file_open(":memory:", &history->database) != SQLITE_OK)
        abort();
    history->last_id = MAX(history->last_id, history_file_last_id(history->database));
    history->checked = history_file_checked(history->database);
}

/* Returns whether the file was given up. */
static bool recover_from(History *history, int result) {
    if (!is_damage(result))
        return false;
    _cleanup_(arena_done) Arena arena = {0};
    sqlite3_close(history->database);
    move_aside(history, &arena);
    open_database(history);
    history->reset = true;
    return true;
}

History *history_open(const char *directory, int64_t bytes_max) {
    History *history = xcalloc(1, sizeof(History));
    history->directory = arena_strdup(&history->arena, directory);
    history->path = path_join(&history->arena, directory, HISTORY_FILE_NAME);
    history->bytes_max = bytes_max;
    open_database(history);
    return history;
}

void history_close(History *history) {
    if (!history)
        return;
    sqlite3_close(history->database);
    arena_done(&history->arena);
    arena_done(&history->waiting_arena);
    free(history->lasting_problem);
    free(history->write_problem);
    free(history);
}

void history_set_size(History *history, int64_t bytes_max) {
    history->bytes_max = bytes_max;
}

States history_states(History *history, Arena *arena) {
    States states = {0};
    return recover_from(history, history_file_read_states(history->database, arena, &states)) ? (States){0}
                                                                                              : states;
}

int64_t history_checked(const History *history) {
    return history->checked;
}

static void push_copy(Arena *arena, Events *events, Event event) {
    FOR_ROWS (field, event_texts)
        if (*event_text(&event, field))
            *event_text(&event, field) = arena_strdup(arena, *event_text(&event, field));
    VEC_PUSH(arena, *events, event);
}

static void keep_newest_waiting(History *history, size_t n) {
    Arena arena = {0};
    Events kept = {0};
    for (size_t i = history->waiting.n - MIN(n, history->waiting.n); i < history->waiting.n; i++)
        push_copy(&arena, &kept, history->waiting.items[i]);
    arena_done(&history->waiting_arena);
    history->waiting_arena = arena;
    history->waiting = kept;
}

/* A file that was deleted or renamed under us would take our writes with it. */
static void follow_path(History *history) {
    int moved = 0;
    if (sqlite3_file_control(history->database, "main", SQLITE_FCNTL_HAS_MOVED, &moved) != SQLITE_OK ||
        !moved)
        return;
    sqlite3_close(history->database);
    open_database(history);
    history->reset = true;
}

static void seek_room(History *history) {
    if (!history->lacks_room)
        return;
    sqlite3_close(history->database);
    open_database(history);

    /* A file that had no room to be migrated has events of its own. */
    int64_t id = history_file_last_id(history->database);
    int64_t shift = history->waiting.n > 0 ? MAX(id + 1 - history->waiting.items[0].id, 0) : 0;
    for (size_t i = 0; i < history->waiting.n; i++) {
        Event *event = &history->waiting.items[i];
        id = event->id += shift;
        event->entry += event->entry ? shift : 0;
    }
    history->last_id = MAX(history->last_id, id);
}

bool history_commit(History *history, Events events, States states, int64_t checked) {
    seek_room(history);
    int64_t id_before = history->last_id;
    for (size_t i = 0; i < events.n; i++) {
        events.items[i].entry += events.items[i].entry ? id_before : 0;
        events.items[i].id = ++history->last_id;
        push_copy(&history->waiting_arena, &history->waiting, events.items[i]);
    }

    /* A new file must not get a part of the state: after a crash, all the rest would count as news. */
    follow_path(history);
    if (history->reset)
        return false;
    int result = history->lacks_room ? SQLITE_FULL
                                     : history_file_write(history->database, history->waiting, states,
                                                          checked, history->bytes_max);
    if (recover_from(history, result))
        return false;

    _cleanup_(arena_done) Arena arena = {0};
    bool written = result == SQLITE_OK;
    set_problem(&history->write_problem,
                written ? NULL
                        : arena_printf(&arena, "%s cannot be written (%s), so new events wait in memory",
                                       history->path, sqlite3_errstr(result)));
    keep_newest_waiting(history, written ? 0 : WAITING_EVENTS_MAX);
    if (written)
        history->checked = checked;
    return written;
}

bool history_take_reset(History *history) {
    bool reset = history->reset;
    history->reset = false;
    return reset;
}

typedef struct Selection {
    Arena *arena;
    const EventFilter *filter;
    Events events; /* newest first */
} Selection;

bool event_passes(const Event *event, const EventFilter *filter) {
    return event->time >= filter->since && (filter->before_id == 0 || event->id < filter->before_id) &&
           event_matches_name(event, filter->name);
}

static bool select_event(void *context, const Event *event) {
    Selection *selection = context;
    const EventFilter *filter = selection->filter;
    if (selection->events.n < filter->limit && event_passes(event, filter))
        push_copy(selection->arena, &selection->events, *event);
    return selection->events.n < filter->limit;
}

Events history_events(History *history, Arena *arena, const EventFilter *filter) {
    Selection selection = {.arena = arena, .filter = filter};
    for (size_t i = history->waiting.n; i-- > 0;)
        select_event(&selection, &history->waiting.items[i]);
    recover_from(history, history_file_read_events(history->database, filter, select_event, &selection));

    Events events = {0};
    for (size_t i = selection.events.n; i-- > 0;)
        VEC_PUSH(arena, events, selection.events.items[i]);
    return events;
}

const char *history_path(const History *history) {
    return history->path;
}

const char *history_problem(const History *history) {
    return history->write_problem ? history->write_problem : history->lasting_problem;
}
