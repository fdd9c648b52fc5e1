#include "cause/settled.h"

#include "attempt/gpu-code.h"
#include "attempt/icd.h"
#include "loader/musl.h"

void described_by_check(Writer *writer) {
    const Finding *finding = writer->diagnosis->fault.finding;
    write_summary(writer, finding->subject, "%s", finding->summary);
    writer->finding.evidence = VEC_CLONE(finding->evidence);
    writer->finding.hints = finding->hints;
    writer->finding.about_device = finding->about_device;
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
                  gap->n_running > 0 ? "almost no" : "no", card_name(writer->host, &gap->card),
                  gap->card.address, gap->architecture->capability, gap->architecture->name);
    write_evidence(writer, "Machine code: %s. PTX: %s.", gap->machine_code, gap->ptx);
    if (gap->n_running > 0)
        write_evidence(writer, "Only %zu of its %zu modules can run there.", gap->n_running, gap->n_modules);
    if (gap->n_gpus > 1)
        write_evidence(writer, "This concerns %zu of the %zu GPUs here.", gap->n_left_out, gap->n_gpus);
    write_evidence(writer, "Machine code runs only within its generation, and neither kind on an older GPU. "
                           "CUDA says \"no kernel image is available for execution on the device\".");
}

static void broken_vendor(Writer *writer, const IcdFault *icd, const char *api) {
    const Registration *registration = &icd->vendor.registration;
    const char *subject = writer->diagnosis->fault.name;
    if (registration->error == EACCES) {
        write_summary(writer, subject, "You may not read %s, so %s works for root alone.", registration->file,
                      api);
        write_evidence(writer, "%s has mode %04o.", subject,
                       host_resolve(writer->host, subject).node->mode & ALLPERMS);
    } else if (registration->error) {
        write_summary(writer, subject, "The %s loader cannot read %s (%s).", api, subject,
                      strerror(registration->error));
    } else if (registration->manifest.flaw) {
        write_summary(writer, subject, "%s %s.", subject, registration->manifest.flaw);
        if (registration->manifest.unparsable && icd->search.loader.old_vulkan)
            write_evidence(
                writer,
                "This release of the Vulkan loader then fails altogether, with \"out of host memory\".");
    } else {
        write_summary(writer, subject, "%s names %s, which is not there.", subject,
                      registration->manifest.library);
    }
}

static void hiding_variables(Writer *writer, Strings variables, const char *api) {
    write_summary(writer, variables.items[0], "%s keeps the %s loader from the drivers that are installed.",
                  strings_summarize(writer->arena, variables, variables.n), api);
    FOR_EACH (variable, variables)
        write_evidence(writer, "%s is \"%s\", which leads to no driver that works.", variable,
                       environment_get(writer->diagnosis->attempt->world.environment, variable));
}

void describe_icd(Writer *writer) {
    const IcdFault *icd = writer->diagnosis->fault.icd;
    const IcdLoader *loader = &icd->search.loader;
    const char *subject = writer->diagnosis->fault.name;
    const char *api = api_facts(loader->api)->title;
    switch (icd->trouble) {
    case ICD_BROKEN:
        broken_vendor(writer, icd, api);
        break;
    case ICD_HIDDEN:
        hiding_variables(writer, icd->variables, api);
        break;
    case ICD_UNREGISTERED:
        write_summary(writer, subject, "%s is installed, but no file in %s tells the %s loader of it.",
                      icd->library, loader->directory, api);
        if (icd->vendor.known->hardware == FOR_ANY_MACHINE && libraries_for_cards(&icd->search).n > 0)
            write_evidence(writer,
                           "That one runs on the CPU. The driver for this machine's GPU is not installed.");
        break;
    case ICD_ABSENT:
        write_summary(writer, subject, "The %s loader is here, but no driver for this machine's hardware.",
                      api);
        write_evidence(
            writer, "The loader only passes calls on to the drivers that the files in %s and the like name.",
            loader->directory);
        break;
    }
}
