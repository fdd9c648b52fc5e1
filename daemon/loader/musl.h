/* Where musl's loader differs from glibc's. It has no cache, no subdirectories and no symbol versions, and
 * the first file that it can open is final. */
#pragma once

#include "loader/search.h"

bool is_musl_interpreter(const char *path);
/* Such as /etc/ld-musl-x86_64.path. */
const char *musl_path_file(Arena *arena, const char *interpreter);
Strings musl_system_directories(Host *host, const char *interpreter);

/* Names such as libm.so.6 mean musl itself. */
bool musl_answers_to(const char *name);
/* LD_LIBRARY_PATH if `object` is NULL, and else that object's run path. `list` may be NULL. */
SearchPath musl_search_path(const Process *process, const Object *object, const char *list);
Steps musl_search(const Process *process, const Object *requester, const char *name, SearchMode mode);

/* "glibc" or "musl" where the file's needs tell, else NULL. */
const char *libc_built_for(const ElfFile *elf);
