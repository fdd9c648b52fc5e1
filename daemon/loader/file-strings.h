/* What a binary tells only in its string constants.
 *
 * Each search is an excerpt of its own, named after what it seeks. So a snapshot still answers for the old
 * rows of a table that has gained a new one. */
#pragma once

#include "host/host.h"

/* Returns what it has found in one chunk of a file, or NULL. Chunks overlap by more than PATH_MAX. */
typedef const char *StringFinder(Arena *arena, Span bytes, const char *wanted);

typedef struct StringSearch {
    /* Part of the snapshots' format, as in "number after": another finder needs another name. */
    const char *name;
    StringFinder *finder;
    const char *wanted;
    const char *found; /* NULL if it is not there, or is unknown. A snapshot's may be any text */
} StringSearch;

typedef enum SearchScope {
    WHOLE_FILE,
    ONLY_CONSTANTS, /* the section .rodata of an ELF file */
} SearchScope;

/* Whether the text is there at all. */
StringSearch search_for_text(const char *text);
/* Makes all the searches in one pass, and returns whether the outcome of each is known. */
bool file_search(Host *host, const Node *file, SearchScope scope, StringSearch *searches, size_t n);

/* False too if the file cannot be read. */
bool file_mentions(Host *host, const Node *file, const char *text);
/* Whether the file can be read, holds the witness, and does not hold the mark. The witness shows that such a
 * mark would be there as plain text; it may be NULL. */
bool file_lacks_mark(Host *host, const Node *file, const char *mark, const char *witness);
/* The dotted number that follows the mark, as "2" follows "libigc.so."; or NULL. */
const char *file_number_after(Host *host, const Node *file, const char *mark);
/* The first whole string that fits the shell pattern and has at most 32 digits and dots, or NULL. */
const char *file_version_like(Host *host, const Node *file, const char *pattern);
