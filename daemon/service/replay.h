/* Questions that a snapshot answers in the machine's place. */
#pragma once

#include "service/call.h"

/* If the call's context names a snapshot, reads it, and goes on as replay_enter(). Returns NULL, or the error
 * that takes the answer's place. */
json_object *replay_begin(Call *call);
/* From now on the call is answered from the snapshot, which it takes over. Its parameters are changed to have
 * the snapshot's context: all of it but for a program or an architecture that they name themselves. An empty
 * one stands for none. */
void replay_enter(Call *call, Snapshot *snapshot);
/* The error to give if a parameter is invalid by the snapshot's fault, and not by the caller's; or NULL. */
json_object *replay_damaged_context(const Call *call);
/* The error for what the call's snapshot cannot answer. `problem` completes "PATH: ...". */
json_object *replay_refusal(const Call *call, const char *problem);
/* After every call. It adds the member "snapshot" to the reply of a replay, and releases the snapshot. */
void replay_end(Call *call, json_object *reply);

/* What the call's hosts read from: for HostOptions. `source` is what they would without a snapshot. */
const DiskOps *call_disk(const Call *call, const DiskOps *source);

typedef json_object *ReplySource(const Call *call, const void *data);
/* For what no Host tells, such as the service's memory. It asks the source, whose reply may be NULL. A
 * snapshot keeps that under the name, and its replay gives that, or NULL, without asking. Without a
 * source, it only looks into the snapshot. */
json_object *recorded_reply(const Call *call, const char *name, ReplySource *source, const void *data);
/* For a private instance: the parameters of the service's reply, or NULL. Takes over `parameters`. */
json_object *call_ask_service(const Call *call, const char *method, json_object *parameters);
/* The same past any snapshot, for a ReplySource. */
json_object *exchange_with_service(const Call *call, json_object *request, int milliseconds);
