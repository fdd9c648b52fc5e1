/* What is compared of a machine: a few hundred named values, which hold nothing that tells twins apart. */
#pragma once

#include "answer/answer.h"
#include "base/string-set.h"

/* Both are in the order in which differences are told. */
typedef enum Section {
    SECTION_VERDICTS,
    SECTION_FINDINGS,
    SECTION_DRIVER,
    SECTION_MODULES,
    SECTION_SYSTEM,
    SECTION_GPUS,
    SECTION_LIBRARIES,
    SECTION_VARIABLES,
} Section;

typedef enum Topic {
    TOPIC_THING_VERDICT,
    TOPIC_PACKAGE_VERDICT,
    TOPIC_API_VERDICT,
    TOPIC_VENDOR_VERDICT, /* of an API on one vendor's GPUs, where there are several vendors' */
    TOPIC_LIBRARY_VERDICT,
    TOPIC_FINDING,
    TOPIC_LOGGED_FAULT,
    TOPIC_DRIVER,
    TOPIC_DRIVER_DETAIL,
    TOPIC_MODULE,
    TOPIC_MODULE_RULE,
    TOPIC_BOOT_OPTION,
    TOPIC_PARAMETER,
    TOPIC_SYSTEM,
    TOPIC_GPU,
    TOPIC_SOFTWARE,
    TOPIC_PACKAGE, /* of Python */
    TOPIC_LIBRARY,
    TOPIC_LIBRARY_DETAIL,
    TOPIC_VARIABLE,
    TOPIC_COUNT,
} Topic;

typedef struct TopicFacts {
    Section section;
    /* The value of a side that lacks the property. NULL leaves that side out of the comparison. */
    const char *absence;
    /* A difference is not told if this earlier topic has one for the same key. TOPIC_COUNT for none. */
    Topic implied_by;
} TopicFacts;

const TopicFacts *topic_facts(Topic topic);
/* As JSON has it. */
const char *section_name(Section section);

/* The values of verdicts. */
#define WORKS "works"
#define WORKS_PARTLY "some-gpus"
#define WORKS_ON_CPU "cpu-only"
#define IS_IDLE "no-gpu"
#define FAILS "fails"
#define IS_ABSENT "absent"

/* A finding, as far as a difference cites it. Its texts are NULL where there is none. */
typedef struct RootCause {
    const char *identity; /* the same for the same fault, on any machine */
    const char *code;
    const char *summary;
    const char *query; /* whose `why` shows it; NULL for doctor */
    bool is_logged;    /* so only who reads the kernel log can know of it */
} RootCause;

typedef struct Property {
    Topic topic;
    const char *key;
    const char *value;    /* NULL if it is unknown */
    const char *name;     /* for people; NULL for the key */
    const char *kit;      /* those of one kit that differ alike share a row */
    bool is_like_absence; /* it is no difference from that */
    RootCause cause;
} Property;

typedef struct Profile {
    Arena *arena;
    VEC(Property) properties;    /* of one topic and key, the first counts */
    bool is_unseen[TOPIC_COUNT]; /* so a property that it lacks is unknown */
    UncheckedList unchecked;
} Profile;

/* Borrows the texts. */
void profile_add(Profile *profile, Property property);
void profile_set(Profile *profile, Topic topic, const char *key, const char *value);
/* Equal for two profiles that do not differ. */
const char *profile_spelling(const Profile *profile);

/* Texts that many profiles share. */
typedef struct TextPool {
    Arena *arena;
    StringMap texts;
} TextPool;

/* Equal texts give equal pointers. NULL stays NULL, and a very long text is cut. */
const char *text_pool_intern(TextPool *pool, const char *text);
/* A copy that lives in the pool's arena. */
const Profile *profile_intern(TextPool *pool, const Profile *profile);
