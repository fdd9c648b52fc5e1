/* What the files of diagnose_run() share. */
#pragma once

#include "explain/symptoms.h"
#include "trace/diagnose.h"

/* What became of it in the real process. The order is that of asking. */
typedef enum Fate {
    FATE_FAILED,
    FATE_NOT_ON_JAVA_PATH,
    FATE_LOADED,
    FATE_UNSEEN, /* a program that the watcher was not in */
    FATE_COUNT,
} Fate;

typedef VEC(const TracedOpen *) TracedOpens;

/* A start of a program, or a dlopen(), that is worth a question. */
typedef struct Suspect {
    Fate fate;
    const char *name;
    const TracedProcess *process; /* NULL for FATE_UNSEEN */
    const TracedOpen *open;       /* NULL for a start, and for FATE_NOT_ON_JAVA_PATH */
    Surroundings surroundings;    /* each variable as it was when it counted */
    TracedOpens tries;            /* all that failed for this library, under any of its names */
    const char *java_path;
} Suspect;

typedef VEC(Suspect) Suspects;

/* A suspect with a fault that a checked hint repairs. */
typedef struct Victim {
    Suspect suspect;
    const char *library; /* at fault */
    bool has_repair[2];  /* without root, and with it */
} Victim;

typedef struct Judge {
    Inquiry *inquiry; /* the caller's */
    Arena *arena;
    const TracedRun *run;
    Answer answer;
    Symptoms symptoms;
    VEC(Victim) victims;
    Inquiry last; /* whose host and index serve again, if the directory is the same */
} Judge;

/* traced.c. The inquiry is valid until the next call. */
Inquiry *inquiry_for(Judge *judge, const Suspect *suspect);
/* What the calls of dlopen() before `end` have left loaded; with NULL, all of them. */
Strings loaded_before(Arena *arena, const TracedProcess *process, const TracedOpen *end);

/* traced-suspects.c. Each question once, and what is passed over goes into the answer's `unchecked`. */
Suspects find_suspects(Inquiry *inquiry, const TracedRun *run, Answer *answer);
Suspect suspect_of_open(Arena *arena, const TracedProcess *process, const TracedOpen *open, Fate fate);

/* traced-unseen.c. Says which programs the watcher was not in, and returns those that can be asked about. */
Suspects find_unseen(Inquiry *inquiry, const TracedRun *run, Answer *answer);

/* traced-weight.c: whether a failure has hurt. */
bool has_gpu_library(Strings paths);
bool is_same_library(const char *a, const char *b);
bool is_loaded(const TracedOpen *open);
/* Whether the JVM opened it for an application. */
bool is_jni(const TracedOpen *open);
/* Whether the process got that library under another name or from another place. `open` may be NULL. */
bool was_replaced(const Trace *trace, const TracedProcess *process, const TracedOpen *open, const char *name);
/* A call that cannot be bound ends a process on the spot, long after its library has loaded. */
bool may_have_died_of_symbol(const TracedRun *run, const TracedProcess *process);
/* By the trace alone. */
bool may_have_hurt(const TracedRun *run, const Suspect *suspect);
/* With the answer to its question, of which the finding is one. */
bool has_hurt(const TracedRun *run, const Suspect *suspect, const Answer *answer, const Finding *finding);

/* traced-removed.c. The file that failed and has been removed since, or NULL. `symptom` may be NULL. */
const char *removed_file(Host *host, const Suspect *suspect, const Symptom *symptom);

/* traced-python.c */
void judge_imports(Judge *judge);

/* traced-repair.c */
void remember_victim(Judge *judge, const Suspect *suspect, const Finding *finding);
/* The findings have to be sorted. */
void repair_whole_command(Judge *judge);

/* traced-words.c */
/* A call that "may" end the program has done so. */
void confirm_fatal_call(Arena *arena, Finding *finding);
/* What the loader did, for the answer's `checked`. */
void list_checks(Judge *judge);
/* Says who met the fault, and how that process's environment bears on the hints. */
void describe_suspect(Arena *arena, Environment callers, const Suspect *suspect, Finding *finding);
/* Adds it, unless the fault has a finding already. */
void merge_finding(Arena *arena, Findings *findings, Finding finding);
