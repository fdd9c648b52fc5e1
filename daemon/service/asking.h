/* What every question about the present needs: a Host with the right rights, the point of view of the call's
 * context, and the errors that take the place of an answer. */
#pragma once

#include "service/call.h"

/* Of the machine that the call is about, for its caller. */
HostOptions host_options_for(const Call *call, const Context *context);

/* Returns the reply's parameters. */
typedef json_object *Answerer(Call *call, const Inquiry *inquiry, const void *data);

/* Returns the whole message. `name` may be NULL, and `data` is passed on. */
json_object *answer_question(Call *call, const char *name, Answerer *answerer, const void *data);
/* The error that takes the answer's place, or NULL for no obstacle. */
json_object *obstacle_error(Obstacle obstacle);
/* For an answerer in a private instance that puts many questions: each has the time that it would have alone.
 */
const Inquiry *with_new_deadline(const Call *call, const Inquiry *inquiry);
