/* Something with a bearing on GPUs that a text names, whatever it says of it. */
#pragma once

#include "answer/observation.h"

#define COMPUTING_APIS (1U << API_CUDA | 1U << API_ROCM)

typedef enum MentionKind {
    MENTION_API,
    MENTION_GPU,       /* a vendor, a device or just the word. Its APIs are only likely ones */
    MENTION_PRODUCT,   /* such as cuDNN; the name is its library's stem */
    MENTION_LIBRARY,   /* by its file's name or path */
    MENTION_PACKAGE,   /* of Python, as it is imported */
    MENTION_PROGRAM,   /* by its command or path */
    MENTION_COMPILER,  /* which needs no GPU */
    MENTION_SITE,      /* a site-packages directory */
    MENTION_UNIT,      /* of systemd */
    MENTION_CONTAINER, /* an engine or an orchestrator */
    MENTION_FLATPAK,
    MENTION_BUILDING, /* a word for that */
    MENTION_HEADER,   /* that a compiler has not found, as it is included */
} MentionKind;

typedef struct Mention {
    MentionKind kind;
    const char *name;
    ApiSet apis;
    unsigned vendor;  /* on the PCI bus, or 0 */
    unsigned engines; /* of a container: the EngineFamily, if the word tells it */
    bool uses_gpu;    /* of a package or a program: it is known for that */
    bool is_service;  /* of a program: as a rule it runs as the unit of its name */
    bool speaks;      /* of a unit: a colon follows it, as in systemd's messages */
    bool in_trouble;  /* the words around it say that something is wrong */
    bool is_missed;   /* and that something is not there */
} Mention;

typedef struct Mentions {
    VEC(Mention) all;
    const char *complaint; /* words near the end that speak of trouble with a GPU and fit no form; or NULL */
    bool are_described;    /* the text is one short line, so all of it is about one thing */
    bool were_sought;
} Mentions;

/* As opposed to something that may be used without one. */
bool mention_is_of_gpu(const Mention *mention);
/* Whether it stands for whatever GPU is here. */
bool mention_is_of_any_gpu(const Mention *mention);
