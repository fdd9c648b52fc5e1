/* A path, looked at as a library: where it leads, and the ELF file there. */
#pragma once

#include "formats/elf.h"
#include "host/host.h"

typedef struct Library {
    const char *path; /* as it was asked for */
    Resolution resolution;
    const Node *node;   /* NULL if the path leads nowhere */
    int error;          /* the errno of resolving, opening or reading it, or 0 */
    const ElfFile *elf; /* NULL on error. Every regular file has one, if only to say that it is no ELF file */
    bool noexec;
} Library;

/* Each file is parsed at most once for each depth. */
Library library_open(Host *host, const char *path, ElfDepth depth);
Library library_open_at(Host *host, const Node *directory, const char *name, ElfDepth depth);
/* The soname, or else the file's own name. */
const char *library_name(const Library *library);
/* NULL unless the path leads to an ELF file without a defect. */
const ElfFile *sound_headers(Host *host, const char *path);
/* Of the file that it runs, even if that has been deleted. NULL if it cannot be read. */
const ElfFile *headers_of_process(Host *host, pid_t pid);
