#include "base/path.h"
#include "cause/writer.h"
#include "loader/search.h"

void write_summary(Writer *writer, const char *subject, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    writer->finding.subject = subject;
    writer->finding.summary = arena_vprintf(writer->arena, format, arguments);
    va_end(arguments);
}

void write_evidence(Writer *writer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    strings_add(writer->arena, &writer->finding.evidence, arena_vprintf(writer->arena, format, arguments));
    va_end(arguments);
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

SearchEntries describe_search(Arena *arena, const Lookup *lookup) {
    SearchEntries entries = {0};
    Steps steps = lookup ? lookup->steps : (Steps){0};
    FOR_EACH (step, steps)
        VEC_PUSH(arena, entries,
                 (SearchEntry){source_name(step.source), step.candidate.library.path,
                               outcome_name(step.candidate.outcome)});
    return entries;
}

static void adopt(Writer *writer, const Finding *finding) {
    write_summary(writer, finding->subject, "%s", finding->summary);
    FOR_EACH (line, finding->evidence)
        write_evidence(writer, "%s", line);
}

/* $ORIGIN leaves such paths as torch/lib/../../nvidia/cublas/lib. */
static const char *without_detours(const Writer *writer, const char *path) {
    const Node *directory =
        strstr(path, "/../") ? host_directory(writer->host, path_dirname(writer->arena, path)) : NULL;
    return directory ? path_join(writer->arena, directory->path, path_basename(path)) : path;
}

/* That an interpreter or a process opens the name is the question's premise, not a need of theirs. */
static bool is_only_assumed(const Attempt *attempt, const Lookup *lookup) {
    const Inquiry *inquiry = attempt->inquiry;
    return lookup && lookup == attempt->load.root &&
           (inquiry->question.package || inquiry->python_is_named || inquiry->question.target);
}

Finding describe(const Diagnosis *diagnosis) {
    const Fault *fault = &diagnosis->fault;
    Arena *arena = diagnosis->attempt->inquiry->arena;
    Writer writer = {diagnosis,
                     diagnosis->attempt->world.host,
                     arena,
                     {.cause = diagnosis->cause, .severity = fault->severity, .library = diagnosis->name}};

    if (fault->finding)
        adopt(&writer, fault->finding);
    else if (fault->kind == FAULT_LOOKUP)
        describe_lookup(&writer);
    else
        describe_loaded(&writer);

    if (fault->stage == STAGE_PRELOAD)
        write_evidence(&writer,
                       "It is named for preloading, so the loader complains and carries on without it.");
    if (fault->opened_later && fault->victim && elf_needs(fault->victim->library.elf, fault->name))
        write_evidence(
            &writer,
            "%s needs it, and is itself opened only at first use, so ldd of the program shows neither.",
            path_basename(object_name(fault->victim)));
    else if (fault->opened_later)
        write_evidence(&writer, "%s is opened only when it is first used, so ldd does not show it.",
                       diagnosis->name);
    const Lookup *need = fault->suspect ? fault->suspect->found_by : fault->lookup;
    for (const Object *object = fault->victim; object && object->library.path;
         need = object->found_by, object = need ? need->requester : NULL)
        if (!streq(object->library.path, writer.finding.subject) &&
            !(fault->finding && object->found_by == diagnosis->attempt->root) &&
            (object->found_by || !is_only_assumed(diagnosis->attempt, need)))
            VEC_PUSH(arena, writer.finding.needed_by, without_detours(&writer, object->library.path));
    if (fault->suspect || fault->kind == FAULT_LOOKUP)
        writer.finding.search = describe_search(arena, fault->lookup);
    return writer.finding;
}
