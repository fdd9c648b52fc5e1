/* Who and where a snapshot is from. */
#pragma once

#include "base/redact.h"
#include "service/call.h"

/* For one that is recorded. The request's "names" are those that the client would leave out of a report. */
void protect_privacy(const Call *call);
/* Of the snapshot that is replayed. None if it has replaced them. */
PrivateNames kept_names(const Call *call);
/* In a replay, tells the client which names the snapshot has kept, so that a report can leave them out. */
void add_kept_names(const Call *call, json_object *parameters);
