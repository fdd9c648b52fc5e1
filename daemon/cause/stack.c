/* The words for what is wrong behind an API's loader. */
#include <errno.h>

#include "attempt/vendor.h"
#include "catalog/intel.h"
#include "cause/container.h"
#include "cause/diagnosis.h"
#include "health/kfd.h"

static void broken_vendor(Writer *writer, const StackFault *fault, const char *api) {
    const Registration *registration = &fault->vendor.registration;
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
        if (registration->manifest.unparsable && fault->search.loader.old_vulkan)
            write_evidence(
                writer,
                "This release of the Vulkan loader then fails altogether, with \"out of host memory\".");
    } else {
        write_summary(writer, subject, "%s names %s, which is not there.", subject,
                      registration->manifest.library);
    }
}

static void write_choice(Writer *writer, const StackFault *fault, const char *variable) {
    const char *value = environment_get(writer->diagnosis->attempt->world.environment, variable);
    const Vendor *chosen = streq_ptr(fault->vendor.chosen_by, variable) ? &fault->vendor : NULL;
    const char *maker = chosen && chosen->known ? gpu_vendor_name(chosen->known->hardware) : NULL;
    const char *effect = fault->fallback ? "leads to no driver for the GPU" : "leads to no driver that works";
    if (ends_with(variable, "ALWAYS_SOFTWARE"))
        effect = "tells Mesa not to use the GPU";
    else if (maker && chosen->gpu && chosen->gpu->vendor == chosen->known->hardware)
        effect = arena_printf(writer->arena, "is the driver for other generations of %s's GPUs", maker);
    else if (maker)
        effect = arena_printf(writer->arena, "is a driver for %s's GPUs", maker);
    else if (chosen && !chosen->known && chosen->state <= VENDOR_ABSENT)
        effect = "is not the name of a driver here";
    write_evidence(writer, "%s is \"%s\", which %s.", variable, value, effect);
}

static void hiding_variables(Writer *writer, const StackFault *fault, const char *api) {
    Strings variables = fault->variables;
    write_summary(
        writer, variables.items[0], "%s %s %s from %s.",
        strings_summarize(writer->arena, variables, variables.n), variables.n > 1 ? "keep" : "keeps", api,
        fault->gpu ? arena_printf(writer->arena, "the driver for %s", gpu_phrase(writer->host, fault->gpu))
                   : "the drivers that are installed");
    FOR_EACH (variable, variables)
        write_choice(writer, fault, variable);
}

static const char *chip_phrase(Writer *writer, const Card *gpu) {
    const IntelChip *chip = gpu->vendor == PCI_VENDOR_INTEL ? intel_chip(gpu->device) : NULL;
    Gfx gfx = gpu->vendor == PCI_VENDOR_AMD ? kfd_card(writer->host, gpu).gfx : 0;
    if (gfx)
        return gfx_name(writer->arena, gfx);
    return chip ? arena_printf(writer->arena, "%s (%s)", chip->name, chip->family) : "this generation";
}

static void write_places(Writer *writer, const StackFault *fault) {
    FOR_EACH (vendor, fault->search.vendors) {
        if (vendor.state == VENDOR_ABSENT && vendor.known && streq(vendor.known->library, fault->library) &&
            vendor.registration.file && !streq(vendor.registration.file, fault->library)) {
            write_evidence(writer, "%s looks for it as %s.",
                           library_name(&vendor.load.root->requester->library), vendor.registration.file);
            return;
        }
    }
}

static void absent_driver(Writer *writer, const StackFault *fault, const char *api) {
    const char *subject = writer->diagnosis->fault.name;
    if (!fault->library) {
        write_summary(writer, subject, "The %s loader is here, but no driver for this machine's hardware.",
                      api);
        write_evidence(
            writer, "The loader only passes calls on to the drivers that the files in %s and the like name.",
            fault->search.loader.directory);
        return;
    }
    if (fault->gpu)
        write_summary(writer, subject, "%s has no driver for %s: %s is not installed.", api,
                      gpu_phrase(writer->host, fault->gpu), fault->library);
    else
        write_summary(writer, subject,
                      "%s has no driver: %s is not installed. Without a GPU, it would draw on the CPU.", api,
                      fault->library);
    write_places(writer, fault);
    write_driver_gap_as_evidence(writer, fault->library);
    if (fault->gpu && fault->vendor.code)
        write_evidence(writer, "%s is installed, but does not serve %s.", fault->vendor.code->library.path,
                       chip_phrase(writer, fault->gpu));
}

static void unsupported(Writer *writer, const StackFault *fault, const char *api) {
    const char *subject = writer->diagnosis->fault.name;
    unsigned vendor = api_facts(fault->search.loader.api)->vendor;
    if (fault->gpu)
        write_summary(writer, subject, "gpulib knows of no %s driver for %s, with the kernel driver %s.", api,
                      gpu_phrase(writer->host, fault->gpu), chip_of(fault->gpu).kernel_driver);
    else
        write_summary(writer, subject, "This machine has no %s%sGPU, and %s does not run on the CPU.",
                      vendor ? gpu_vendor_name(vendor) : "", vendor ? " " : "", api);
}

static void stale_layer(Writer *writer, const StackFault *fault) {
    write_summary(writer, fault->vendor.registration.file,
                  "%s names the Vulkan layer %s, whose library %s is not there.",
                  fault->vendor.registration.file, fault->layer.name, fault->layer.library);
    write_evidence(writer, "Every Vulkan program prints an error as it starts, and runs without the layer.");
}

void describe_stack(Writer *writer) {
    const StackFault *fault = writer->diagnosis->fault.stack;
    const IcdLoader *loader = &fault->search.loader;
    const char *subject = writer->diagnosis->fault.name;
    const char *api = api_facts(loader->api)->title;
    switch (fault->trouble) {
    case STACK_BROKEN:
        broken_vendor(writer, fault, api);
        break;
    case STACK_HIDDEN:
        hiding_variables(writer, fault, api);
        break;
    case STACK_UNREGISTERED:
        write_summary(writer, subject, "%s is installed, but no file in %s tells the %s loader of it.",
                      fault->library, loader->directory, api);
        if (fault->vendor.known->hardware == FOR_CPU && fault->search.gpus.n > 0)
            write_evidence(writer,
                           "That one runs on the CPU. The driver for this machine's GPU is not installed.");
        break;
    case STACK_SWITCHED_OFF:
        write_summary(writer, subject, "%s is installed, but %s does not switch it on for %s.",
                      fault->vendor.known->title, subject, gpu_phrase(writer->host, fault->gpu));
        write_evidence(writer, "Mesa leaves it off, unless the distribution has built it otherwise.");
        break;
    case STACK_ABSENT:
        /* Two GPUs' drivers do not come together. */
        writer->finding.kit = subject;
        absent_driver(writer, fault, api);
        break;
    case STACK_TOO_OLD:
        write_summary(writer, subject, "%s is too old for %s.", subject,
                      gpu_phrase(writer->host, fault->gpu));
        write_evidence(writer, "%s does not know %s with the kernel driver %s.",
                       fault->vendor.is_plugin && fault->vendor.registration.file
                           ? fault->vendor.registration.file
                           : fault->vendor.code->library.path,
                       chip_phrase(writer, fault->gpu), chip_of(fault->gpu).kernel_driver);
        break;
    case STACK_UNSUPPORTED:
        unsupported(writer, fault, api);
        break;
    case STACK_LAYER:
        stale_layer(writer, fault);
        break;
    }
    if (fault->fallback && writer->finding.severity != SEVERITY_NOTE)
        write_evidence(writer, "So %s runs on the CPU, through %s.", api, fault->fallback);
}
