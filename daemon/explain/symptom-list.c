#include "explain/symptom-list.h"

#include "base/path.h"

enum {
    /* So that a flood of one kind leaves room for the message that matters. */
    SYMPTOMS_OF_ONE_KIND_MAX = 32,
    UNRELATED_SYMPTOMS_MAX = SYMPTOMS_MAX / 2,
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
                           symptom->error ? symptom->error->meaning : NULL,
                           kernel_event_kind_name(symptom->event.kind),
                           symptom->event.device.text,
                           symptom->event.code};
    uint64_t digest = 0;
    FOR_ROWS (part, parts)
        digest = span_digest(span_of_text(*part ?: "-"), digest);
    return digest;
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

bool symptom_list_wants(const SymptomList *list, const Symptom *symptom, bool excusable) {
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

void symptom_list_add(SymptomList *list, const Symptom *symptom, bool excusable) {
    ListedSymptom *item = &list->items[list->n++];
    *item = (ListedSymptom){.digest = digest_of(symptom),
                            .excusable = excusable,
                            .unrelated = symptom_is_unrelated(symptom, list->is_gpus)};
    item->symptom = symptom_copy(&item->arena, *symptom);
}

void symptom_list_excuse(SymptomList *list, const char *library) {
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
    if (symptom->kind == SYMPTOM_NOT_ON_JAVA_PATH)
        return 3;
    if (symptom->kind == SYMPTOM_INIT_FAILED && !symptom->error)
        return 1;
    return 5 + (symptom->library || symptom->error) + (symptom->needed_by || symptom->program) +
           (symptom->event.kind != KERNEL_NONE);
}

static bool supersedes(const Symptom *other, const Symptom *symptom) {
    /* The driver says this after whatever kept it from starting. */
    if (symptom->event.kind == KERNEL_INIT_FAILED)
        return other->event.kind != KERNEL_NONE && other->event.kind != KERNEL_INIT_FAILED &&
               (other->event.kind != KERNEL_XID || other->kind == SYMPTOM_GPU_LOST);
    if (weight_of(other) <= weight_of(symptom))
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

Symptoms symptom_list_settle(const SymptomList *list, Arena *arena) {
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

void symptom_list_done(SymptomList *list) {
    while (list->n > 0)
        arena_done(&list->items[--list->n].arena);
}
