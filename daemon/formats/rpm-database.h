/* The three forms in which RPM keeps its headers. Each numbers them, and has an index from the base name of
 * a file to the numbers. They are taken from lib/backend of rpm's source, checked on 2026-12-31. */
#pragma once

#include "formats/rpm-header.h"

typedef struct RpmQuery {
    Arena *arena;
    Strings file_names;    /* the packages that have a file of such a base name; if it is empty, all */
    const char *name_part; /* optional: they come with the files whose base names hold this, too */
    RpmHeaders found;

    RpmFileFilter wanted; /* these two are private to rpm_query_take() */
    size_t n_taken;
} RpmQuery;

/* `companion` is the file that the comment names, and is NULL if there is none. Each returns false if the
 * database is damaged or cannot be read. */
typedef bool RpmSearch(Reader *packages, Reader *companion, RpmQuery *query);

RpmSearch rpm_sqlite_search;   /* rpmdb.sqlite and rpmdb.sqlite-wal: Fedora, and RHEL since 9 */
RpmSearch rpm_ndb_search;      /* Packages.db and Index.db: SUSE */
RpmSearch rpm_berkeley_search; /* Packages and Basenames: RHEL up to 8 */

/* For those three. */
typedef VEC(uint64_t) RpmNumbers;

enum {
    RPM_PACKAGES_MAX = 100000,
};

/* False if there are too many. */
bool rpm_numbers_add(Arena *arena, RpmNumbers *numbers, uint64_t number);
/* Sorts them, and drops repeats. */
void rpm_numbers_sort(RpmNumbers *numbers);
/* For sorted ones. */
bool rpm_numbers_contain(RpmNumbers numbers, uint64_t number);
/* Adds the header to those found, if the query asks for it. False if it is damaged. */
bool rpm_query_take(RpmQuery *query, Reader *header);
