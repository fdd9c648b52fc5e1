/* Plain text passes through a window. At the start of each word, the next few characters choose the forms
 * that are worth trying, so nearly all of a log costs one look into a table for each word. */
#include "explain/symptoms.h"

#include "base/path.h"
#include "explain/mentions.h"
#include "explain/plain-text.h"
#include "explain/symptom-match.h"
#include "explain/toolchain-forms.h"
#include "health/runtime-request.h"

enum {
    WINDOW_BYTES = 128 << 10,
    KEY_LENGTH = 5,
    BUCKET_BITS = 14,
    TRANSLATED_BUCKET = 1 << BUCKET_BITS, /* for the translations of what follows a library's name */
    FOLLOWERS_MAX = 32,
    VERSION_BYTES_MAX = 24,
    EXCUSES_MAX = 4096,
    /* So that a flood of one kind leaves room for the message that matters. */
    SYMPTOMS_OF_ONE_KIND_MAX = 32,
    UNRELATED_SYMPTOMS_MAX = SYMPTOMS_MAX / 2,
};

typedef struct ListedSymptom {
    Symptom symptom;
    Arena arena; /* that holds its strings */
    uint64_t digest;
    bool excusable;
    bool unrelated;
} ListedSymptom;

/* What the text has shown so far: each symptom once, and no more than fit. */
typedef struct SymptomList {
    ListedSymptom items[SYMPTOMS_MAX];
    size_t n;
    GpuTest *is_gpus;              /* optional */
    uint64_t excuses[EXCUSES_MAX]; /* digests of stems; a later one may take an earlier one's place */
} SymptomList;

typedef struct Candidate {
    Form form;
    const char *anchor;
    const ErrorTable *table; /* if the pattern is a spelling of this error */
    const ErrorCode *error;
    struct Candidate *next;
} Candidate;

struct SymptomReader {
    Arena arena;
    Candidate *buckets[TRANSLATED_BUCKET + 1];
    Decoder decoder;
    PlainText plain;
    bool finished;
    char window[1 + WINDOW_BYTES + 1];
    size_t n_held;
    size_t n_scanned;
    uint64_t n_passed; /* bytes that have left the window */
    SymptomList list;
    MentionList *mentions; /* optional */
};

static Symptom symptom_copy(Arena *arena, Symptom symptom) {
    const char **strings[] = {&symptom.quote,  &symptom.library, &symptom.needed_by, &symptom.program,
                              &symptom.symbol, &symptom.version, &symptom.searched,  &symptom.site_packages};
    FOR_ROWS (string, strings)
        if (**string)
            **string = arena_strdup(arena, **string);
    return symptom;
}

/* One library's many missing symbols are one symptom. */
static uint64_t digest_of(const Symptom *symptom) {
    const char *parts[] = {symptom_kind_name(symptom->kind),
                           symptom->library,
                           symptom->needed_by,
                           symptom->program,
                           symptom->api,
                           symptom->step ? symptom->step->part : NULL,
                           symptom->step ? builder_title(symptom->step->builder) : NULL,
                           symptom->error ? symptom->error->meaning : NULL,
                           kernel_event_kind_name(symptom->event.kind),
                           symptom->event.device.text,
                           symptom->event.code};
    uint64_t digest = 0;
    FOR_ROWS (part, parts)
        digest = span_digest(span_of_text(*part ?: "-"), digest);
    return digest + (symptom->request ? 1 + symptom->request->stop : 0);
}

static uint64_t stem_digest(const char *library) {
    const char *name = library ? path_basename(library) : "-";
    const char *extension = strstr(name, ".so") ?: name + strlen(name);
    return span_digest((Span){(const unsigned char *)name, (size_t)(extension - name)}, 0);
}

static bool is_excused(const SymptomList *list, const char *library) {
    uint64_t digest = stem_digest(library);
    return list->excuses[digest % EXCUSES_MAX] == digest;
}

/* Whether adding it would change the list. */
static bool symptom_list_wants(const SymptomList *list, const Symptom *symptom, bool excusable) {
    uint64_t digest = digest_of(symptom);
    size_t n_alike[2] = {0}; /* by whether they are unrelated */
    size_t n_unrelated = 0;
    for (const ListedSymptom *item = list->items; item < list->items + list->n; item++) {
        if (item->digest == digest && (excusable || !item->excusable))
            return false;
        n_alike[item->unrelated] += item->symptom.kind == symptom->kind && item->excusable == excusable;
        n_unrelated += item->unrelated;
    }
    bool unrelated = symptom_is_unrelated(symptom, list->is_gpus);
    return list->n < SYMPTOMS_MAX && n_alike[unrelated] < SYMPTOMS_OF_ONE_KIND_MAX &&
           !(unrelated && n_unrelated >= UNRELATED_SYMPTOMS_MAX) &&
           !(excusable && is_excused(list, symptom->library));
}

static void symptom_list_add(SymptomList *list, const Symptom *symptom, bool excusable) {
    ListedSymptom *item = &list->items[list->n++];
    *item = (ListedSymptom){.digest = digest_of(symptom),
                            .excusable = excusable,
                            .unrelated = symptom_is_unrelated(symptom, list->is_gpus)};
    item->symptom = symptom_copy(&item->arena, *symptom);
}

/* Drops the excusable symptoms of every version of this library, past and to come. NULL stands for
 * those that name none. */
static void symptom_list_excuse(SymptomList *list, const char *library) {
    uint64_t digest = stem_digest(library);
    size_t n_kept = 0;
    list->excuses[digest % EXCUSES_MAX] = digest;
    for (ListedSymptom *item = list->items; item < list->items + list->n; item++) {
        if (item->excusable && stem_digest(item->symptom.library) == digest)
            arena_done(&item->arena);
        else
            list->items[n_kept++] = *item;
    }
    list->n = n_kept;
}

/* A library that is unpacked from a jar gets a version or a random number after its name. */
static bool names_library(const char *path, const char *library) {
    const char *name = path_basename(library);
    const char *other = path ? path_basename(path) : "";
    size_t n = strcspn(name, ".");
    return streq(other, name) || (strncmp(other, name, n) == 0 && (!name[n] || !is_digit(other[n])) &&
                                  strchr(".-", other[n]) && other[n] && !strstr(name, ".so."));
}

/* The higher, the more it tells. */
static int weight_of(const Symptom *symptom) {
    if (symptom->kind == SYMPTOM_LOAD_FAILED)
        return symptom->library ? 2 + has_slash(symptom->library) * 2 : 0;
    if (symptom_is_programs_own(symptom->kind))
        return 0;
    if (symptom->kind == SYMPTOM_NOT_ON_JAVA_PATH)
        return 3;
    if (symptom->kind == SYMPTOM_INIT_FAILED && !symptom->error)
        return 1;
    return 5 + (symptom->library || symptom->error) + (symptom->needed_by || symptom->program) +
           (symptom->event.kind != KERNEL_NONE);
}

static bool supersedes(const Symptom *other, const Symptom *symptom) {
    /* Much firmware is optional, so this counts only as the reason of a failed start. */
    if (symptom->event.kind == KERNEL_FIRMWARE_MISSING || other->event.kind == KERNEL_FIRMWARE_MISSING)
        return symptom->event.kind == KERNEL_FIRMWARE_MISSING;
    /* The driver says this after whatever kept it from starting. */
    if (symptom->event.kind == KERNEL_INIT_FAILED)
        return other->event.kind != KERNEL_NONE && other->event.kind != KERNEL_INIT_FAILED &&
               (other->event.kind != KERNEL_XID || other->kind == SYMPTOM_GPU_LOST);
    if (weight_of(other) <= weight_of(symptom) || symptom_is_programs_own(symptom->kind))
        return false;
    bool same_kind = other->kind == symptom->kind;
    if (symptom->event.kind != KERNEL_NONE)
        return false;
    if (!symptom->library)
        return weight_of(symptom) <= 1 || same_kind ||
               (symptom->kind == SYMPTOM_GPU_FAULT && other->event.kind != KERNEL_NONE);
    if (symptom->kind != SYMPTOM_LOAD_FAILED && symptom->kind != SYMPTOM_NOT_ON_JAVA_PATH)
        return same_kind && streq_ptr(other->library, symptom->library);
    return names_library(other->library, symptom->library) ||
           names_library(other->needed_by, symptom->library);
}

/* Copies them into the arena, and marks those that another one supersedes. */
static Symptoms symptom_list_settle(const SymptomList *list, Arena *arena) {
    Symptoms symptoms = {0};
    for (const ListedSymptom *item = list->items; item < list->items + list->n; item++) {
        Symptom symptom = symptom_copy(arena, item->symptom);
        /* Vulkan's loader gives up on a driver right after it has printed the reason. */
        symptom.superseded = item->excusable && symptom.kind == SYMPTOM_LOAD_FAILED && item > list->items &&
                             item[-1].symptom.library && !item[-1].excusable;
        for (const ListedSymptom *other = list->items; other < list->items + list->n; other++) {
            symptom.superseded |= supersedes(&other->symptom, &item->symptom);
            /* CUDA's messages read the same on every system. */
            if (!symptom.library && symptom.platform == PLATFORM_LINUX)
                symptom.platform = other->symptom.platform;
        }
        VEC_PUSH(arena, symptoms, symptom);
    }
    return symptoms;
}

static void symptom_list_done(SymptomList *list) {
    while (list->n > 0)
        arena_done(&list->items[--list->n].arena);
}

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
    bool translated = *candidate.anchor == '%' || (*candidate.anchor & 0x80);
    Candidate **slot = &reader->buckets[translated ? TRANSLATED_BUCKET : bucket_of(candidate.anchor)];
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

static uint64_t offset_of(const SymptomReader *reader, const char *at) {
    return reader->n_passed + (uint64_t)(at - reader->window);
}

static bool try_candidate(SymptomReader *reader, const Candidate *candidate, const char *at) {
    _cleanup_(arena_done) Arena scratch = {0};
    const Form *form = &candidate->form;
    Symptom symptom = {
        form->kind,       .library = form->library,           .step = form->step,
        .api = form->api, .program_bits = form->program_bits, .names_no_vendor = form->names_no_vendor};
    symptom.request = form->request;
    Match match = {form, .end = match_forward(&scratch, candidate->anchor, at, &symptom)};
    if (match.end)
        match.start = match_backward(&scratch, form->pattern, (size_t)(candidate->anchor - form->pattern), at,
                                     &symptom);
    /* One error's name can be the start of another's. */
    if (!match.start || (candidate->error && !strchr(form->pattern, ' ') && is_letter_or_digit(*match.end)))
        return false;

    /* A kernel's record is matched by its start alone, which accounts for nothing. */
    if (reader->mentions && form->role != FORM_KERNEL)
        mention_list_see_form(reader->mentions, offset_of(reader, match.end), form->speaker);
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
    if (reader->mentions)
        mention_list_see_word(reader->mentions, at, offset_of(reader, at));
    size_t bucket = bucket_of(at);
    bool matched = reader->buckets[bucket] && try_bucket(reader, bucket, at);
    if (!matched && may_follow_library(at))
        try_bucket(reader, TRANSLATED_BUCKET, at);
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
    reader->n_passed += n_dropped;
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

static void take_decoded(void *data, Span text) {
    plain_text_feed(data, text);
}

static void finish_text(SymptomReader *reader) {
    if (reader->finished)
        return;
    reader->finished = true;
    decoder_finish(&reader->decoder);
    plain_text_finish(&reader->plain);
}

SymptomReader *symptom_reader_new(void) {
    SymptomReader *reader = xcalloc(1, sizeof(*reader));
    reader->decoder.sink = take_decoded;
    reader->decoder.data = &reader->plain;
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
    finish_text(*reader);
    symptom_list_done(&(*reader)->list);
    arena_done(&(*reader)->arena);
    free(*reader);
    *reader = NULL;
}

void symptom_reader_prefer(SymptomReader *reader, GpuTest *is_gpus) {
    reader->list.is_gpus = is_gpus;
}

void symptom_reader_seek_mentions(SymptomReader *reader) {
    reader->mentions = mention_list_new(&reader->arena);
}

void symptom_reader_feed(SymptomReader *reader, Span bytes) {
    decoder_feed(&reader->decoder, bytes);
}

Symptoms symptom_reader_finish(SymptomReader *reader, Arena *arena) {
    finish_text(reader);
    scan(reader, 0);
    Symptoms symptoms = symptom_list_settle(&reader->list, arena);
    if (reader->mentions)
        symptoms.mentions = mention_list_settle(reader->mentions, reader->n_passed + reader->n_held, arena);
    return symptoms;
}

bool symptom_reader_met_nul(const SymptomReader *reader) {
    return reader->decoder.has_unmarked_nul;
}

Symptoms symptoms_in(Arena *arena, Span text) {
    _cleanup_(symptom_reader_freep) SymptomReader *reader = symptom_reader_new();
    symptom_reader_feed(reader, text);
    return symptom_reader_finish(reader, arena);
}
