/* The values of items, to and from the types of host/. Each parser takes any text, and gives false for one
 * that no machine would have given. */
#pragma once

#include "base/json.h"
#include "host/disk.h"

/* 146 years either side of 1970, so that any two times can be added or subtracted. */
#define NANOSECONDS_MAX (INT64_MAX / 2)

enum {
    OBJECT_BYTES_MAX = 1 << 20,
};

/* JSON, or NULL. */
json_object *object_from_text(Span text);

const char *status_to_text(Arena *arena, const struct stat *status);
bool status_from_text(const char *text, struct stat *ret);

const char *opened_to_text(Arena *arena, DiskFile file);
bool opened_from_text(const char *text, DiskFile *ret);

const char *listing_to_text(Arena *arena, Entries entries, bool is_whole);
bool listing_from_text(Arena *arena, const char *text, size_t n_max, Entries *entries);
bool listing_is_whole(Span text);

/* The detail of a listing that has only the names which are like a library's. */
#define ONLY_LIBRARIES "libraries"
bool is_like_library(const char *name);
const char *libraries_to_text(Arena *arena, Entries entries, bool is_whole);

const char *facts_to_text(Arena *arena, const HostFacts *facts);
bool facts_from_text(Arena *arena, const char *text, HostFacts *ret);

const char *module_to_text(Arena *arena, const ModuleInfo *module);
bool module_from_text(Arena *arena, const char *text, ModuleInfo *ret);
