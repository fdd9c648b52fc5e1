/* The order in which glibc tries paths for a name. */
#pragma once

#include "loader/process.h"

typedef enum SearchMode {
    SEARCH_STARTUP,
    SEARCH_PRELOAD,
    SEARCH_DLOPEN,
    SEARCH_EVERYWHERE, /* not the loader's way: go on past a file that would end the search */
} SearchMode;

const char *source_name(Source source);

/* Replaces $ORIGIN, $LIB and $PLATFORM. NULL where the loader would drop the text instead. */
const char *expand_tokens(const Process *process, const Object *object, const char *text);
/* `list` may be NULL. The result may be shared with other processes. */
SearchPath search_path_parse(const Process *process, const Object *object, const char *list,
                             const char *separators);

/* For a new process. The host must get no more edits. */
SearchMemo *search_memo(Host *host, const Glibc *glibc);

/* Every path that is tried. Objects that are already loaded are the caller's business. */
Steps search(const Process *process, const Object *requester, const char *name, SearchMode mode);
/* The same, but a path at which there is nothing may be only counted. On a long search path, the steps for
 * those would be most of a question's memory. */
Steps search_briefly(const Process *process, const Object *requester, const char *name, SearchMode mode,
                     size_t *ret_n_tried);
/* What dlopen(name) from the program would open, without loading it. NULL if the search fails. */
const Library *search_winner(const Process *process, const char *name);
