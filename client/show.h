/* Replies as text for people. */
#pragma once

#include "arguments.h"
#include "terminal.h"

enum {
    COMMAND_INDENT = 6,
};

void show_answer(Terminal *terminal, const Arguments *arguments, json_object *reply);
void show_doctor(Terminal *terminal, const Arguments *arguments, json_object *reply);
void show_explanation(Terminal *terminal, const Arguments *arguments, json_object *reply);
void show_run(Terminal *terminal, const Arguments *arguments, json_object *reply);
void show_list(Terminal *terminal, const Arguments *arguments, json_object *reply);

void show_diff(Terminal *terminal, const Arguments *arguments, json_object *reply);

void show_history(Terminal *terminal, const Arguments *arguments, json_object *reply);
void show_news(Terminal *terminal, const Arguments *arguments, json_object *reply);
void show_status(Terminal *terminal, const Arguments *arguments, json_object *reply);
void show_probe(Terminal *terminal, const Arguments *arguments, json_object *reply);
void show_snapshot(Terminal *terminal, const Arguments *arguments, json_object *reply);

/* A sentence for the member "snapshot" of a reply. */
const char *snapshot_origin(const Terminal *terminal, json_object *snapshot);
/* The same, above an answer. */
void show_origin(const Terminal *terminal, json_object *reply);
/* For an answer of `why` that the snapshot could not give. */
void show_way_to_record(const Terminal *terminal, const Arguments *arguments, json_object *reply);

/* Each finding under a headline of its own. */
void show_findings(const Terminal *terminal, json_object *reply, bool verbose);
/* One of them, with the hint that `fix` is about to take. */
void show_plan(const Terminal *terminal, json_object *finding, json_object *hint, bool verbose);
/* Points to `fix`, if that would take a hint of the first finding, and if one line is enough to say so. */
void show_way_to_fix(const Terminal *terminal, const Arguments *arguments, json_object *reply);
void show_viewpoint(const Terminal *terminal, json_object *reply, int indent);
/* What an image needs of a host, if the reply says. */
void show_needs(const Terminal *terminal, json_object *reply, int indent);
bool has_alarm(json_object *reply);
/* Whether something that could change the answer was not checked. */
bool has_gap(json_object *reply);
/* What a clean answer covers, and each such gap. With `verbose`, all that was and was not checked. */
void show_coverage(const Terminal *terminal, json_object *reply, bool verbose);
