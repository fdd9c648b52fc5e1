/* Objects and lookups as plain records, which the search, the binding and the process all read. */
#include "loader/process.h"

const char *object_path(const Object *object) {
    return object ? object->library.path : NULL;
}

bool object_has_name(const Object *object, const char *name) {
    const ElfFile *elf = object->library.elf;
    return strings_contain(object->names, name) || (elf && streq_ptr(elf->soname, name));
}

const Step *lookup_last_step(const Lookup *lookup) {
    const Step *last = lookup->steps.n > 0 ? &VEC_LAST(lookup->steps) : NULL;
    return last && outcome_ends_search(last->candidate.outcome) ? last : NULL;
}

bool object_is_premapped(const Object *object) {
    const Step *last = object->found_by ? lookup_last_step(object->found_by) : NULL;
    return last && last->source == SOURCE_LOADED;
}

const Lookup *lookup_refused(Arena *arena, Object *requester, const char *name, const char *reason) {
    Lookup *lookup = ARENA_NEW(arena, Lookup, .name = name, .requester = requester);
    Candidate candidate = {requester->library, OUTCOME_INVALID, reason};
    VEC_PUSH(arena, lookup->steps, (Step){.source = SOURCE_PATH, .candidate = candidate});
    return lookup;
}
