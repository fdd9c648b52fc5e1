#include "cause/settled.h"

#include "attempt/gpu-code.h"

#include "loader/musl.h"

void described_by_check(Writer *writer) {
    const Finding *finding = writer->diagnosis->fault.finding;
    write_summary(writer, finding->subject, "%s", finding->summary);
    writer->finding.evidence = VEC_CLONE(finding->evidence);
    writer->finding.hints = finding->hints;
    writer->finding.about_device = finding->about_device;
    writer->finding.event = finding->event;
}

void describe_other_libc(Writer *writer) {
    const Fault *misleading = writer->diagnosis->fault.misleading;
    const Library *library = &misleading->victim->library;
    const char *own = attempt_glibc(writer->diagnosis->attempt)->musl ? "musl" : "glibc";
    write_summary(writer, library->path, "%s is built for %s, but the program uses %s.", library->path,
                  libc_built_for(library->elf), own);
    write_evidence(writer, "It needs %s, which %s does not have.",
                   misleading->kind == FAULT_LOOKUP
                       ? misleading->name
                       : strings_summarize(writer->arena, misleading->symbols, ITEMS_SHOWN_MAX),
                   own);
}

void describe_no_code_for_gpu(Writer *writer) {
    const CodeGap *gap = writer->diagnosis->fault.gap;
    const char *path = writer->diagnosis->fault.name;
    write_summary(writer, path, "%s holds %s code for the %s at %s, which is sm_%u (%s).", path,
                  gap->n_running > 0 ? "almost no" : "no", gap->name, gap->card.address,
                  gap->architecture->capability, gap->architecture->name);
    write_evidence(writer, "Machine code: %s. PTX: %s.", gap->machine_code, gap->ptx);
    if (gap->n_running > 0)
        write_evidence(writer, "Only %zu of its %zu modules can run there.", gap->n_running, gap->n_modules);
    if (gap->n_gpus > 1)
        write_evidence(writer, "This concerns %zu of the %zu GPUs here.", gap->n_left_out, gap->n_gpus);
    write_evidence(writer, "Machine code runs only within its generation, and neither kind on an older GPU. "
                           "CUDA says \"no kernel image is available for execution on the device\".");
}
