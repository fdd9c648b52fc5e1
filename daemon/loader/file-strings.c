#include "loader/file-strings.h"

#include <limits.h>

#include "formats/fatbin.h"

/* What an excerpt says. Anything else is unknown. */
#define FOUND "found "
#define ABSENT "absent"
#define TOO_LARGE "too large"
#define NO_SECTION "no such section"

enum {
    FILE_BYTES_MAX = 256 << 20,
    CONSTANTS_BYTES_MAX = 128 << 20,
    CHUNK_BYTES = 256 << 10,
    OVERLAP_BYTES = PATH_MAX + 64,
    NUMBER_BYTES_MAX = 32,
};

/* One reading of a file, which the first excerpt that is lacking starts on behalf of all. */
typedef struct Pass {
    SearchScope scope;
    StringSearch *searches;
    size_t n;
    size_t current;
    const char *otherwise; /* the outcome of each search that found nothing; NULL before the reading */
} Pass;

static void search_range(Arena *arena, Reader *file, uint64_t start, uint64_t end, const Pass *pass) {
    _cleanup_(arena_done) Arena scratch = {0};
    unsigned char *chunk = arena_alloc(&scratch, MIN(end - start, CHUNK_BYTES), 1);
    bool is_done = false;
    for (uint64_t at = start; !is_done; at += CHUNK_BYTES - OVERLAP_BYTES) {
        Span bytes = reader_read(file, at, chunk, MIN(end - at, CHUNK_BYTES));
        bool has_all = true;
        for (StringSearch *search = pass->searches + pass->current; search < pass->searches + pass->n;
             search++) {
            const char *found = search->found ? NULL : search->finder(&scratch, bytes, search->wanted);
            search->found = found ? arena_strdup(arena, found) : search->found;
            has_all = has_all && search->found;
        }
        is_done = has_all || end - at <= CHUNK_BYTES || file->error;
    }
}

static const char *run_pass(Arena *arena, Reader *file, const Pass *pass) {
    uint64_t start = 0;
    uint64_t end = file->size;
    if (pass->scope == ONLY_CONSTANTS) {
        Fatbin section = fatbin_open_section(file, ".rodata");
        start = section.next;
        end = MIN(section.end, file->size);
        if (start >= end)
            return NO_SECTION;
    }
    if (end - start > (pass->scope == ONLY_CONSTANTS ? CONSTANTS_BYTES_MAX : FILE_BYTES_MAX))
        return TOO_LARGE;
    if (start < end)
        search_range(arena, file, start, end, pass);
    return ABSENT;
}

static Span make_outcome(Arena *arena, Reader *file, void *data) {
    Pass *pass = data;
    const char *otherwise = pass->otherwise ?: run_pass(arena, file, pass);
    pass->otherwise = file->error ? NULL : otherwise;
    const char *found = pass->searches[pass->current].found;
    return span_of_text(found ? arena_printf(arena, FOUND "%s", found) : otherwise);
}

static bool take_outcome(Host *host, const Node *file, Pass *pass) {
    _cleanup_(arena_done) Arena scratch = {0};
    StringSearch *search = &pass->searches[pass->current];
    const char *name = arena_printf(&scratch, "%s%s %s", pass->scope == ONLY_CONSTANTS ? ".rodata: " : "",
                                    search->name, search->wanted);
    const char *outcome = host_excerpt_text(host, file, (Excerpt){name, make_outcome, pass});
    search->found = outcome && strlen(outcome) <= CHUNK_BYTES ? starts_with(outcome, FOUND) : NULL;
    if (!outcome || streq(outcome, NO_SECTION))
        return false;
    if (search->found || streq(outcome, ABSENT))
        return true;
    if (streq(outcome, TOO_LARGE))
        host_add_blind_spot(host, file->path,
                            pass->scope == ONLY_CONSTANTS
                                ? "it is too large to be searched for what it has built in"
                                : "it is too large to be searched for its version and its parts");
    else
        host_reject_excerpt(host, file);
    return false;
}

bool file_search(Host *host, const Node *file, SearchScope scope, StringSearch *searches, size_t n) {
    Pass pass = {scope, searches, n};
    bool is_known = true;
    for (; pass.current < n; pass.current++)
        is_known &= take_outcome(host, file, &pass);
    return is_known;
}

static const char *find_text(Arena *arena, Span bytes, const char *text) {
    (void)arena;
    return span_after(bytes, text).data ? text : NULL;
}

StringSearch search_for_text(const char *text) {
    return (StringSearch){"text", find_text, text};
}

bool file_mentions(Host *host, const Node *file, const char *text) {
    StringSearch search = search_for_text(text);
    return file_search(host, file, WHOLE_FILE, &search, 1) && search.found;
}

bool file_lacks_mark(Host *host, const Node *file, const char *mark, const char *witness) {
    StringSearch searches[] = {search_for_text(mark), search_for_text(witness)};
    return file_search(host, file, WHOLE_FILE, searches, witness ? 2 : 1) && !searches[0].found &&
           (!witness || searches[1].found);
}

/* 0 also for one that the span's end may have cut. */
static size_t number_length(Span bytes) {
    size_t length = 0;
    while (length < bytes.size && length <= NUMBER_BYTES_MAX &&
           (is_digit((char)bytes.data[length]) || (length > 0 && bytes.data[length] == '.')))
        length++;
    return length < bytes.size && length <= NUMBER_BYTES_MAX ? length : 0;
}

static const char *find_number(Arena *arena, Span bytes, const char *mark) {
    for (Span rest = bytes; (rest = span_after(rest, mark)).data;)
        if (number_length(rest) > 0)
            return arena_strndup(arena, (const char *)rest.data, number_length(rest));
    return NULL;
}

static const char *find_version(Arena *arena, Span bytes, const char *pattern) {
    for (size_t at = 1; at < bytes.size; at++) {
        size_t length = bytes.data[at - 1] == '\0' ? number_length(span_from(bytes, at)) : 0;
        const char *text = (const char *)bytes.data + at;
        if (length > 0 && text[length] == '\0' && matches_any(text, STRINGS(pattern)))
            return arena_strdup(arena, text);
    }
    return NULL;
}

/* Callers put the number into commands, so a snapshot must not slip in anything else. */
static const char *search_for_number(Host *host, const Node *file, StringSearch search) {
    file_search(host, file, WHOLE_FILE, &search, 1);
    size_t length = search.found ? strlen(search.found) : 0;
    Span with_end = {(const unsigned char *)search.found, length + 1};
    return length > 0 && number_length(with_end) == length ? search.found : NULL;
}

const char *file_number_after(Host *host, const Node *file, const char *mark) {
    return search_for_number(host, file, (StringSearch){"number after", find_number, mark});
}

const char *file_version_like(Host *host, const Node *file, const char *pattern) {
    return search_for_number(host, file, (StringSearch){"version like", find_version, pattern});
}
