#include "loader/library.h"

#include "base/path.h"
#include "formats/elf-excerpt.h"
#include "host/what-if.h"

typedef struct Parsed {
    const ElfFile *elf;
    bool noexec;
} Parsed;

typedef struct Excerpting {
    ElfDepth depth;
    const ElfFile *elf; /* set if the file itself was read */
} Excerpting;

static Span make_excerpt(Arena *arena, Reader *file, void *data) {
    Excerpting *work = data;
    work->elf = elf_parse(arena, file, work->depth);
    return (work->depth == ELF_HEADERS ? elf_pack_headers : elf_pack_symbols)(arena, work->elf);
}

/* A snapshot has the symbols apart, since those of most files are never needed. */
static int parse_excerpts(Host *host, const Node *node, ElfDepth depth, const ElfFile **ret) {
    Arena *arena = host_arena(host);
    const ElfFile *elf = NULL;
    for (ElfDepth part = ELF_HEADERS; part <= depth; part++) {
        Excerpting work = {part};
        Span bytes = {0};
        int r = host_excerpt(
            host, node,
            (Excerpt){part == ELF_HEADERS ? ELF_HEADERS_EXCERPT : ELF_SYMBOLS_EXCERPT, make_excerpt, &work},
            &bytes);
        if (r < 0)
            return r;
        elf = work.elf ?: elf ? elf_unpack_symbols(arena, elf, bytes) : elf_unpack_headers(arena, bytes);
        if (!elf)
            return host_reject_excerpt(host, node);
    }
    *ret = elf;
    return 0;
}

static int parse_once(Host *host, const Node *node, ElfDepth depth, const Parsed **ret) {
    static const char key;
    Parsed *known = node_memo(host, node, &key, sizeof(Parsed));
    if (!known->elf || known->elf->depth < depth) {
        _cleanup_(open_file_done) OpenFile file = {0};
        const ElfFile *elf = NULL;
        int r = host_open(host, node, &file);
        if (r == 0 && host_is_snapshot(host)) {
            r = parse_excerpts(host, node, depth, &elf);
        } else if (r == 0) {
            elf = elf_parse(host_arena(host), file.reader, depth);
            r = -file.reader->error;
        }
        if (r < 0 || !elf)
            return r ?: -EBADMSG;
        if (elf->defect == ELF_OVERSIZED)
            host_add_blind_spot(host, node->path, "it has tables larger than gpulib reads");
        *known = (Parsed){elf, file.noexec};
    }
    *ret = known;
    return 0;
}

static Library open_resolved(Host *host, const char *path, Resolution resolution, ElfDepth depth) {
    Library library = {
        .path = path, .resolution = resolution, .node = resolution.node, .error = resolution.error};
    if (!library.node)
        return library;

    const Parsed *parsed = NULL;
    library.error = -parse_once(host, library.node, depth, &parsed);
    if (parsed) {
        library.elf = parsed->elf;
        library.noexec = parsed->noexec && !what_if_is_copy(library.node);
    }
    return library;
}

Library library_open(Host *host, const char *path, ElfDepth depth) {
    return open_resolved(host, path, host_resolve(host, path), depth);
}

Library library_open_at(Host *host, const Node *directory, const char *name, ElfDepth depth) {
    const char *path = path_join(host_arena(host), directory->path, name);
    return open_resolved(host, path, host_resolve_at(host, directory, name), depth);
}

const char *library_name(const Library *library) {
    if (library->elf && library->elf->soname)
        return library->elf->soname;
    return library->node ? library->node->name : path_basename(library->path);
}

const ElfFile *headers_of_process(Host *host, pid_t pid) {
    Excerpting work = {ELF_HEADERS};
    Span bytes = {0};
    if (host_excerpt_of_program(host, pid, (Excerpt){ELF_HEADERS_EXCERPT, make_excerpt, &work}, &bytes) < 0)
        return NULL;
    return work.elf ?: elf_unpack_headers(host_arena(host), bytes);
}

const ElfFile *sound_headers(Host *host, const char *path) {
    const ElfFile *elf = library_open(host, path, ELF_HEADERS).elf;
    return elf && !elf->defect ? elf : NULL;
}
