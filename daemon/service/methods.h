/* The methods of io.gpulib.Host. */
#pragma once

#include "answer/answer.h"
#include "explain/symptom.h"
#include "health/kernel-events.h"
#include "service/call.h"

/* About the present: questions.c */
json_object *method_resolve(Call *call);
json_object *method_why(Call *call);
json_object *method_list(Call *call);
json_object *method_doctor(Call *call);
/* With what the service remembers, and the faults that GPUs have logged. */
Answer why_with_memory(const Call *call, const Inquiry *inquiry);
Answer doctor_with_memory(const Call *call, const Inquiry *inquiry);
/* The two halves of that one: the findings; and the configuration and the rows, which rest on them. */
Answer survey_with_memory(const Call *call, const Inquiry *inquiry);
void sum_up_survey(const Call *call, const Inquiry *inquiry, Answer *answer);
/* Every answer leaves through one of these. They return the reply's parameters. */
json_object *finished_reply(Call *call, const Inquiry *inquiry, Answer *answer);
json_object *list_reply(const Inquiry *inquiry, const char *pattern);
json_object *doctors_reply(Call *call, const Inquiry *inquiry, Answer *answer);

/* explain.c */
json_object *method_explain(Call *call);
json_object *method_explain_stream(Call *call);
Answer explain_with_memory(const Call *call, const Inquiry *inquiry, Symptoms symptoms);

/* About the past, which only the service knows: history.c */
json_object *method_history(Call *call);
json_object *method_watch(Call *call);
/* Puts the newest events into the snapshot that is being taken, as the reply of this name. */
#define RECORDED_HISTORY "history"
void record_history(const Call *call);
/* Adds what the history knows to the answer's errors, or says that it could not be asked. */
void add_history(const Call *call, Answer *answer);
/* A library that does not load may be one that nobody uses. One that has stopped loading is an error. */
void raise_regressions(const Call *call, Answer *answer);

/* expectations.c. The same question, with what the configuration and the service expect of the host. */
const Inquiry *with_expectations(const Call *call, const Inquiry *inquiry);
/* Where the answer has come to know which card is gone, that finding takes the place of the bare count. */
void blame_lost_gpus(const Call *call, const Inquiry *inquiry, Answer *answer);

/* About the GPUs' own faults: faults.c */
json_object *method_gpu_faults(Call *call);
/* Its context is the Call. */
KernelLogSource kernel_log_for_call;
/* Adds a finding for each fault of that vendor's GPUs ("NVIDIA", "AMD", "Intel", or NULL for all), or
 * lists the kernel log as unchecked. The verdict is left as it is. */
void add_gpu_faults(const Inquiry *inquiry, Answer *answer, const char *vendor);

/* Of the private interface: run.c */
json_object *method_run(Call *call);
/* and composite.c */
json_object *method_diagnose_probe(Call *call);
json_object *method_report(Call *call);
json_object *method_explain_number(Call *call);
/* Such as "CUDA error 999". */
const char *error_number_as_text(Arena *arena, const char *number);
/* and snapshot.c */
json_object *method_snapshot(Call *call);
/* and snapshot-contents.c */
json_object *method_snapshot_contents(Call *call);
/* Adds what the call's snapshot holds, in sum, and what could not be read. */
void summarize_snapshot(const Call *call, json_object *parameters);
/* and diff.c */
json_object *method_diff(Call *call);
/* and live-check.c */
json_object *method_plan_live_check(Call *call);
json_object *method_live_check(Call *call);

/* status.c */
json_object *method_status(Call *call);
