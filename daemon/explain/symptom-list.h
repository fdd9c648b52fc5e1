/* The symptoms that a text has shown so far: each once, and no more than fit. */
#pragma once

#include "explain/symptoms.h"

enum {
    SYMPTOMS_MAX = 128,
    EXCUSES_MAX = 4096,
};

typedef struct ListedSymptom {
    Symptom symptom;
    Arena arena; /* that holds its strings */
    uint64_t digest;
    bool excusable;
    bool unrelated;
} ListedSymptom;

/* A zeroed one is empty. */
typedef struct SymptomList {
    ListedSymptom items[SYMPTOMS_MAX];
    size_t n;
    GpuTest *is_gpus;              /* optional */
    uint64_t excuses[EXCUSES_MAX]; /* digests of stems; a later one may take an earlier one's place */
} SymptomList;

/* Whether adding it would change the list. */
bool symptom_list_wants(const SymptomList *list, const Symptom *symptom, bool excusable);
/* Copies one that the list wants. */
void symptom_list_add(SymptomList *list, const Symptom *symptom, bool excusable);
/* Drops the excusable symptoms of every version of this library, past and to come. NULL stands for
 * those that name none. */
void symptom_list_excuse(SymptomList *list, const char *library);
/* Copies them into the arena, and marks those that another one supersedes. */
Symptoms symptom_list_settle(const SymptomList *list, Arena *arena);
void symptom_list_done(SymptomList *list);
