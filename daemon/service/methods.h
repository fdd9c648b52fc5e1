/* The methods of io.gpulib.Host. */
#pragma once

#include "answer/answer.h"
#include "service/call.h"

/* About the present: questions.c */
json_object *method_resolve(Call *call);
json_object *method_why(Call *call);
json_object *method_list(Call *call);
json_object *method_doctor(Call *call);

/* About the past, which only the service knows: memory.c */
json_object *method_history(Call *call);
json_object *method_watch(Call *call);
/* Adds what the history knows to the answer's errors, or says that it could not be asked. */
void add_history(const Call *call, Answer *answer);

/* status.c */
json_object *method_status(Call *call);
