/* From the profiles of any number of sides to what differs between them, in the order in which it is told. */
#pragma once

#include "base/json.h"
#include "compare/profile.h"

typedef struct Side {
    const char *name;
    bool is_this_host;
    int64_t taken;                 /* seconds since 1970 */
    const char *viewpoint;         /* completes "as ..." */
    Strings options;               /* by which this host was asked, as words of a command line */
    VEC(const Profile *) profiles; /* its parts, interned in the one pool of all sides */
} Side;

typedef VEC(Side) Sides;
typedef VEC(size_t) Indices;

/* A value, and the sides that have it. */
typedef struct Camp {
    const char *value;
    bool is_absence;
    RootCause cause; /* as the first of them has it */
    Indices sides;
} Camp;

typedef VEC(Camp) Camps;

/* Where more than half of the sides agree, a difference has two camps: theirs, and one that departs from it.
 * The first then holds those that agree in all of the subjects. Otherwise it has them all, the largest first.
 */
typedef struct Difference {
    Section section;
    Strings subjects; /* that differ alike */
    const char *kit;  /* of them all, or NULL */
    bool has_majority;
    Camps camps;
} Difference;

/* The differences in which these very sides depart. The one without sides has those without a majority. */
typedef struct Group {
    Indices sides;
    Indices differences;
} Group;

/* What could not be compared for these sides. */
typedef struct Gap {
    Section section;
    Strings subjects;
    Indices sides;
    Camp finding; /* as others have it, if it is one; and else its value is NULL */
} Gap;

typedef struct Comparison {
    Sides sides;
    VEC(Difference *) differences;
    VEC(Group *) groups; /* the gravest first */
    VEC(Gap *) gaps;
    bool is_cut; /* there was more than is compared */
} Comparison;

Comparison compare(Arena *arena, Sides sides);
void comparison_to_json(Arena *arena, const Comparison *comparison, json_object *object);
