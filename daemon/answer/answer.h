/* The answer to a question, as plain records in the question's arena. */
#pragma once

#include "answer/action.h"
#include "answer/apis.h"
#include "answer/cause.h"
#include "answer/symptom.h"

/* Both are ordered from worst to best. */
typedef enum Severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE,
} Severity;

typedef enum Verdict {
    VERDICT_FAILS,
    VERDICT_UNKNOWN,
    VERDICT_UNUSABLE,
    VERDICT_LOADS,
} Verdict;

typedef struct Hint {
    const char *summary;
    Actions actions;
    bool needs_root;
    /* What the actions claim to cure. Without a goal a hint is advice, and is never verified. */
    VEC(const struct Goal *) goals;
    bool verified;      /* set by verify() alone */
    bool needs_reboot;  /* after the actions */
    bool in_target;     /* for the container, image or other machine that was examined */
    Strings dockerfile; /* the actions as instructions, where the target is an image that is built */
    bool is_for_host;   /* of the container, whatever the finding's cause */
} Hint;

typedef VEC(Hint) Hints;

typedef struct SearchEntry {
    const char *source;
    const char *path;
    const char *outcome;
} SearchEntry;

typedef VEC(SearchEntry) SearchEntries;

typedef struct Finding {
    Cause cause;
    Severity severity;
    const char *library; /* the name that it is about */
    const char *subject;
    const char *summary;
    Strings evidence;
    Strings needed_by; /* nearest first */
    SearchEntries search;
    Hints hints;
    bool about_device; /* the subject is one GPU, as a rule by its PCI address */
    const char *event; /* tells apart the logged faults of one device, such as two Xids; or NULL */
    const char *kit;   /* what the library is installed with, if that is not what its family says */
    const struct Attempt *origin; /* whose repairs cover all of its faults that go together; or NULL */

    VEC(const struct Finding *) absorbed; /* the same finding, as other faults showed it */
    ApiSet apis;                          /* in whose stacks doctor has met it */
    Strings spared_gpus;                  /* the addresses of those that work all the same */
    bool affects_python;                  /* importing a package meets it */
    bool from_text;                       /* the likely cause of a message; this host does not show it */
    bool may_be_unused; /* an error that counts as a note, since nothing shows that the library is used */
    bool silenced;      /* by the configuration */
    bool blocking;      /* the host is unfit for GPU work while it lasts */
} Finding;

typedef VEC(Finding) Findings;

/* How a row of the overview stands, worst first. The first two equal their Severity. */
typedef enum Standing {
    STANDING_ERROR,
    STANDING_WARNING,
    STANDING_UNUSABLE, /* it does not work, and nothing is known to need it */
    STANDING_UNKNOWN,
    STANDING_IDLE, /* it is installed, and has no GPU to run on */
    STANDING_ABSENT,
    STANDING_OK,
} Standing;

typedef struct Row {
    const char *name;
    Standing standing;
    Strings details;
    Api api; /* if the row is about one */
} Row;

typedef VEC(Row) Rows;

typedef enum SoftwareKind {
    SOFTWARE_TOOLKIT,
    SOFTWARE_FRAMEWORK,
    SOFTWARE_PACKAGE, /* any other of Python's */
    SOFTWARE_PROGRAM, /* a conda package that is not Python's */
} SoftwareKind;

/* What is built on an API. The texts are NULL where nothing tells. */
typedef struct Software {
    SoftwareKind kind;
    const char *name;
    const char *version;
    const char *path;
    Api api;
    const char *release; /* of CUDA or ROCm, such as "12.4" or "12" */
    const char *cudnn;
    const char *nccl;
    Strings users; /* of a toolkit: the conda packages that depend on it, each with its version */
    bool is_spare; /* a toolkit that no program gets without a path of its own */
    Standing standing;
    const char *remark; /* what is in its way or limits it; completes "It ..." */
} Software;

typedef VEC(Software) SoftwareList;

typedef struct Dependency {
    const char *name;
    const char *path; /* NULL if it does not load */
    const char *parent;
    const char *source;
} Dependency;

typedef VEC(Dependency) Dependencies;

typedef struct Unchecked {
    const char *what;
    const char *reason;
    bool is_minor; /* it is left out on every such host, and nothing suggests that it would change the answer
                    */
} Unchecked;

typedef VEC(Unchecked) UncheckedList;

typedef enum NeedKind {
    NEED_PROCESSOR,
    NEED_GPU,
    NEED_DRIVER,
    NEED_REQUIREMENT, /* that the image declares to NVIDIA's container toolkit */
    NEED_GPU_CODE,
} NeedKind;

/* Ordered from worst to best. */
typedef enum Met {
    MET_NO,
    MET_UNKNOWN,
    MET_YES,
} Met;

/* Something that an image needs of the host that runs it, and whether this host has it. */
typedef struct HostNeed {
    NeedKind kind;
    const char *vendor;    /* of the GPU, or NULL */
    Strings needed;        /* any one of them will do */
    const char *needed_by; /* a path, a package or a variable; or NULL */
    Strings here;          /* what this host has */
    Met met;
    const char *summary;
    const char *forward_compatibility; /* the version of the image's own libcuda, if it has one */
} HostNeed;

typedef VEC(HostNeed) HostNeeds;

/* A symptom, as an answer lists it. */
typedef struct Sighting {
    SymptomKind kind;
    const char *library;
    const char *symbol;
    const char *text;
    bool superseded;
} Sighting;

/* Why a question has no answer. */
typedef enum ObstacleKind {
    OBSTACLE_NONE,
    OBSTACLE_BAD_PROGRAM,
    OBSTACLE_TOO_MANY_OBJECTS,
} ObstacleKind;

typedef struct Obstacle {
    ObstacleKind kind;
    const char *detail;
} Obstacle;

typedef struct Answer {
    Arena *arena;
    Obstacle obstacle; /* if there is one, the rest is void */
    bool is_survey;    /* of all that is installed, as opposed to what one program or text needs */
    const char *query; /* NULL for an answer about the whole host, which has no verdict */
    Api api;           /* if the query is an API's name. The path is then that of its loader */
    Verdict verdict;
    const char *path;
    const char *real_path;
    const char *gpu_vendor; /* whose GPU the library would use, or NULL */
    Strings viewpoint;      /* sentences, if that is not simply the caller's */
    Rows overview;
    Rows areas; /* a coarser overview, whose names are fixed */
    SoftwareList software;
    Chains chains;      /* of each API that was followed, on each GPU */
    bool has_read_text; /* so it lists symptoms, even if there are none */
    VEC(Sighting) symptoms;
    Findings findings;
    SearchEntries search;
    Dependencies dependencies;
    Dependencies opened_later;
    Strings checked;
    UncheckedList unchecked;
    const struct Python *python; /* the environment that it rests on, or NULL */
    bool python_mattered;
    bool is_incomplete; /* doctor could not read something that its result rests on */
    bool is_blank;      /* the root holds nothing that could be checked */
    HostNeeds needs;    /* of a root */
    int64_t last_probe; /* the time of the periodic one, or 0 */
} Answer;

/* The answer to Resolve. */
typedef struct Resolved {
    Obstacle obstacle;
    const char *path; /* NULL if the loader would open nothing */
    const char *real_path;
    UncheckedList unchecked; /* why it could not be told, if that is so */
} Resolved;

/* Keeps one entry for each `what`. */
void unchecked_add(Arena *arena, UncheckedList *list, const char *what, const char *reason);
void unchecked_add_entry(Arena *arena, UncheckedList *list, Unchecked entry);
void unchecked_to_json(UncheckedList list, json_object *object);
json_object *answer_to_json(Arena *arena, const Answer *answer);
