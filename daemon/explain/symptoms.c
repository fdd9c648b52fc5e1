/* Plain text passes through a window. At the start of each word, the next few characters choose the forms
 * that are worth trying, so nearly all of a log costs one look into a table for each word. */
#include "explain/symptoms.h"

#include "base/text.h"
#include "explain/plain-text.h"
#include "explain/symptom-context.h"
#include "explain/symptom-list.h"
#include "explain/symptom-pattern.h"

enum {
    WINDOW_BYTES = 128 << 10,
    KEY_LENGTH = 5,
    BUCKET_BITS = 14,
    FOREIGN_BUCKET = 1 << BUCKET_BITS, /* for the translations of what follows a library's name */
    FOLLOWERS_MAX = 32,
    VERSION_BYTES_MAX = 24,
};

typedef struct Candidate {
    Form form;
    const char *anchor;
    const ErrorTable *table; /* if the pattern is a spelling of this error */
    const ErrorCode *error;
    struct Candidate *next;
} Candidate;

struct SymptomReader {
    Arena arena;
    Candidate *buckets[FOREIGN_BUCKET + 1];
    PlainText plain;
    char window[1 + WINDOW_BYTES + 1];
    size_t n_held;
    size_t n_scanned;
    SymptomList list;
};

static size_t bucket_of(const char *word) {
    uint64_t key = 0;
    for (int n = 0; n < KEY_LENGTH && *word; word++) {
        if (!is_filler(*word)) {
            key = key << 8 | (unsigned char)lower_case(*word);
            n++;
        }
    }
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

static void add_candidate(SymptomReader *reader, Candidate candidate) {
    candidate.anchor = pattern_anchor(candidate.form.pattern);
    bool foreign = *candidate.anchor == '%' || (*candidate.anchor & 0x80);
    Candidate **slot = &reader->buckets[foreign ? FOREIGN_BUCKET : bucket_of(candidate.anchor)];
    while (*slot)
        slot = &(*slot)->next;
    *slot = arena_copy(&reader->arena, &candidate, sizeof(candidate));
}

static void add_spellings(SymptomReader *reader, const ErrorTable *table) {
    for (const ErrorCode *error = table->rows; error < table->rows + table->n; error++)
        FOR_STRINGS (spelling, error->spellings)
            add_candidate(reader, (Candidate){.form.pattern = spelling, .table = table, .error = error});
}

static void record(SymptomReader *reader, Arena *scratch, Match match, Symptom symptom) {
    bool excusable = match.form->role == FORM_TRIED;
    if (match.form->role != FORM_EXCUSES && !symptom_complete(scratch, &match, &symptom))
        return;
    if (match.form->role == FORM_WEAK && symptom_is_unrelated(&symptom, reader->list.is_gpus))
        return;
    if (match.form->role == FORM_EXCUSES || symptom_is_noise(&match, &symptom)) {
        if (!symptom.error)
            symptom_list_excuse(&reader->list, symptom.library);
    } else if (symptom_list_wants(&reader->list, &symptom, excusable)) {
        symptom_annotate(scratch, &match, &symptom);
        symptom_list_add(&reader->list, &symptom, excusable);
    }
}

static void record_followers(SymptomReader *reader, Arena *scratch, Match match, Symptom symptom) {
    for (int i = 0; i < FOLLOWERS_MAX && *match.end == '\n'; i++) {
        match.start = match.end + 1;
        match.end = match_forward(scratch, "%l", match.start, &symptom);
        if (!match.end || *match.end != '\n')
            return;
        record(reader, scratch, match, symptom);
    }
}

/* Far cheaper than a whole match, and enough to turn away most. */
static bool starts_alike(const char *pattern, const char *at) {
    for (; *pattern && *pattern != '%'; pattern++) {
        while (is_filler(*at))
            at++;
        if (!is_filler(*pattern) && lower_case(*pattern) != lower_case(*at++))
            return false;
    }
    return true;
}

static bool try_candidate(SymptomReader *reader, const Candidate *candidate, const char *at) {
    _cleanup_(arena_done) Arena scratch = {0};
    const Form *form = &candidate->form;
    Symptom symptom = {form->kind, .library = form->library, .api = form->api,
                       .program_bits = form->program_bits};
    Match match = {form, .end = match_forward(&scratch, candidate->anchor, at, &symptom)};
    if (match.end)
        match.start = match_backward(&scratch, form->pattern, (size_t)(candidate->anchor - form->pattern), at,
                                     &symptom);
    /* One error's name can be the start of another's. */
    if (!match.start || (candidate->error && !strchr(form->pattern, ' ') && is_letter_or_digit(*match.end)))
        return false;

    if (candidate->error)
        symptom_set_error(&symptom, candidate->table, candidate->error);
    if (form->role != FORM_HARMLESS)
        record(reader, &scratch, match, symptom);
    if (form->role == FORM_FOLLOWED)
        record_followers(reader, &scratch, match, symptom);
    return true;
}

static bool try_bucket(SymptomReader *reader, size_t bucket, const char *at) {
    for (const Candidate *candidate = reader->buckets[bucket]; candidate; candidate = candidate->next)
        if (starts_alike(candidate->anchor, at) && try_candidate(reader, candidate, at))
            return true;
    return false;
}

/* As in "libx.so: " and "libx.so.1: ". */
static bool may_follow_library(const char *at) {
    at -= is_filler(at[-1]);
    if (at[-1] != ':')
        return false;
    const char *end = at - 1 - is_filler(at[-2]);
    while (at - end < VERSION_BYTES_MAX && (is_digit(end[-1]) || end[-1] == '.'))
        end--;
    return end[-1] == 'o' && end[-2] == 's';
}

static void try_word(SymptomReader *reader, const char *at) {
    size_t bucket = bucket_of(at);
    bool matched = reader->buckets[bucket] && try_bucket(reader, bucket, at);
    if (!matched && may_follow_library(at))
        try_bucket(reader, FOREIGN_BUCKET, at);
}

static void scan(SymptomReader *reader, size_t n_left) {
    char *text = reader->window + 1;
    const char *end = text + reader->n_held - n_left;
    bool in_word = is_letter_or_digit(reader->window[reader->n_scanned]);
    text[reader->n_held] = '\0';
    for (const char *at = text + reader->n_scanned; at < end; at++) {
        bool was_in_word = in_word;
        in_word = is_letter_or_digit(*at);
        if (in_word && !was_in_word && !is_digit(*at))
            try_word(reader, at);
    }
    reader->n_scanned = reader->n_held - n_left;
}

static void slide(SymptomReader *reader) {
    scan(reader, SYMPTOM_REACH_MAX);
    size_t n_dropped = reader->n_scanned - SYMPTOM_REACH_MAX;
    reader->n_held -= n_dropped;
    reader->n_scanned -= n_dropped;
    memmove(reader->window + 1, reader->window + 1 + n_dropped, reader->n_held);
}

static void take_plain(void *data, const char *text, size_t length) {
    SymptomReader *reader = data;
    if (reader->n_held + length > WINDOW_BYTES)
        slide(reader);
    memcpy(reader->window + 1 + reader->n_held, text, length);
    reader->n_held += length;
}

SymptomReader *symptom_reader_new(void) {
    SymptomReader *reader = xcalloc(1, sizeof(*reader));
    reader->plain.sink = take_plain;
    reader->plain.data = reader;
    add_spellings(reader, &cuda_error_table);
    add_spellings(reader, &nvml_error_table);
    add_spellings(reader, &opencl_error_table);
    for (size_t i = 0; form_at(i); i++)
        add_candidate(reader, (Candidate){.form = *form_at(i)});
    return reader;
}

void symptom_reader_freep(SymptomReader **reader) {
    if (!*reader)
        return;
    symptom_list_done(&(*reader)->list);
    arena_done(&(*reader)->arena);
    free(*reader);
    *reader = NULL;
}

void symptom_reader_prefer(SymptomReader *reader, GpuTest *is_gpus) {
    reader->list.is_gpus = is_gpus;
}

void symptom_reader_feed(SymptomReader *reader, Span bytes) {
    plain_text_feed(&reader->plain, bytes);
}

Symptoms symptom_reader_finish(SymptomReader *reader, Arena *arena) {
    plain_text_finish(&reader->plain);
    scan(reader, 0);
    return symptom_list_settle(&reader->list, arena);
}

Symptoms symptoms_in(Arena *arena, Span text) {
    _cleanup_(symptom_reader_freep) SymptomReader *reader = symptom_reader_new();
    symptom_reader_feed(reader, text);
    return symptom_reader_finish(reader, arena);
}
