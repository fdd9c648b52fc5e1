/* The history file: the events, and the state that the next ones are measured against. Both change in one
 * SQLite transaction, so a crash at any moment either keeps an event or finds its change again at the next
 * start.
 *
 * Nothing here fails. A damaged file is moved aside; one that cannot be used is left alone, and the history
 * is then kept in memory; events that a full disk refuses wait in memory. history_problem() tells which. */
#pragma once

#include "answer/event.h"

#define HISTORY_FILE_NAME "history.db"

typedef struct History History;

/* One piece of the state. To the history, its facts are just text; NULL removes it. */
typedef struct State {
    const char *kind;
    const char *key;
    const char *facts;
} State;

typedef VEC(State) States;

typedef struct EventFilter {
    const char *name; /* a piece of the library's name, or a shell pattern; NULL for all */
    int64_t since;
    int64_t before_id; /* 0 for the newest */
    size_t limit;
    bool counts_entries; /* in a client's request. history_events() always counts events */
} EventFilter;

/* Whatever its limit. */
bool event_passes(const Event *event, const EventFilter *filter);

History *history_open(const char *directory, int64_t bytes_max);
void history_close(History *history);
void history_set_size(History *history, int64_t bytes_max);

States history_states(History *history, Arena *arena);
/* When the state was last known to be true. 0 for a new file. */
int64_t history_checked(const History *history);

/* Numbers the events, and turns each `entry` from a position among them into an id. False if nothing reached
 * the file: the caller then offers the same states again. */
bool history_commit(History *history, Events events, States states, int64_t checked);
/* Whether the file has been replaced by an empty one since the last call, and so needs the whole state. */
bool history_take_reset(History *history);

/* The newest that match, oldest first. */
Events history_events(History *history, Arena *arena, const EventFilter *filter);

const char *history_path(const History *history);
const char *history_problem(const History *history);
