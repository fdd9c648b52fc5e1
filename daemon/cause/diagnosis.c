#include "cause/diagnosis.h"

#include "base/path.h"
#include "loader/search.h"

const Copy *diagnosis_copy(const Diagnosis *diagnosis, CopyKind kind) {
    for (size_t i = 0; i < diagnosis->copies.n; i++)
        if (diagnosis->copies.items[i].kind == kind)
            return &diagnosis->copies.items[i];
    return NULL;
}

void diagnosis_gather_copies(Diagnosis *diagnosis) {
    diagnosis->name = path_basename(diagnosis->fault.name);
    diagnosis->copies =
        find_copies(diagnosis->attempt, &diagnosis->fault, diagnosis->name, diagnosis->fault.lookup);
    diagnosis->good = copies_of_kind(diagnosis->attempt->inquiry->arena, diagnosis->copies, COPY_GOOD);
}

const char *source_phrase(Arena *arena, const Step *step) {
    if (step->owner)
        return arena_printf(arena, "the %s of %s", source_name(step->source),
                            path_basename(object_name(step->owner)));
    if (step->source == SOURCE_PATH)
        return "its path";
    return step->source == SOURCE_DEFAULT ? "a system directory" : source_name(step->source);
}

static const char *remark_on(const Writer *writer, const Copy *copy) {
    const Machine *machine = inquiry_machine(writer->diagnosis->attempt->inquiry);
    const Library *library = &copy->candidate.library;
    switch (copy->kind) {
    case COPY_GOOD:
        if (copy->fitness == FIT && machine->module_version && driver_version_of(writer->host, library))
            return "matches the running kernel module";
        return "is a good copy";
    case COPY_STAND_IN:
        return "implements the same interface under its own name";
    case COPY_EXPOSED:
        return "lies where any user could have put it, so it is not offered";
    case COPY_STUB:
        return "is only a stub for linking, and cannot run anything";
    case COPY_OTHER_DRIVER:
        return machine->module_version
                   ? arena_printf(writer->arena, "does not fit the kernel module, which is %s",
                                  machine->module_version)
                   : "is for forward compatibility, and needs a driver beneath it";
    case COPY_OTHER_MAJOR:
        return arena_printf(writer->arena, "is %s, which has another interface", library_name(library));
    case COPY_UNLOADABLE:
        return copy->candidate.reason ? copy->candidate.reason : "cannot be loaded by this program";
    default:
        return "has the same fault";
    }
}

void write_copies(Writer *writer, CopyKind kind) {
    const Step *blocker = writer->diagnosis->blocker;
    Copies copies = copies_of_kind(writer->arena, writer->diagnosis->copies, kind);
    copies.n = MIN(copies.n, kind == COPY_GOOD ? 1 : ITEMS_SHOWN_MAX);
    FOR_EACH (copy, copies)
        if (copy.candidate.library.node &&
            (!blocker || !same_file(blocker->candidate.library.node, copy.candidate.library.node)))
            write_evidence(writer, "%s %s.", copy.candidate.library.node->path, remark_on(writer, &copy));
}
