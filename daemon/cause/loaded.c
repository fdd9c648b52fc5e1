/* A file that was found, and is the wrong one: the rules that name the cause, and then the words for each. */
#include "cause/loaded.h"

#include "attempt/built-in.h"
#include "attempt/use.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "cause/container.h"
#include "index/owners.h"
#include "loader/ldconfig.h"

enum {
    SUSPECTS_MAX = 24,
    NEIGHBOURS_MAX = 64,
};

/* An unversioned symbol does not say where it should come from. Another copy that has it does. */
static void seek_suspect(Diagnosis *diagnosis) {
    Lookups lookups = VEC_CLONE(diagnosis->fault.victim->needs);
    FOR_EACH (lookup, diagnosis->attempt->load.lookups)
        VEC_PUSH(diagnosis_arena(diagnosis), lookups, lookup);

    lookups.n = MIN(lookups.n, SUSPECTS_MAX);
    FOR_EACH (lookup, lookups) {
        if (!lookup->object || !lookup->object->found_by || lookup->object == diagnosis->fault.victim)
            continue;
        Diagnosis trial = *diagnosis;
        trial.fault.suspect = lookup->object;
        trial.fault.lookup = lookup->object->found_by;
        trial.fault.name = object_name(lookup->object);
        diagnosis_gather_copies(&trial);
        if (trial.good.n > 0) {
            *diagnosis = trial;
            return;
        }
    }
}

static void seek_supplier(Diagnosis *diagnosis) {
    Host *host = diagnosis->attempt->world.host;
    const Library *victim = &diagnosis->fault.victim->library;
    Entries entries = host_list(host, victim->node->parent);
    size_t n_examined = 0;

    FOR_EACH (entry, entries) {
        if (!is_library_name(entry.name) || n_examined++ >= NEIGHBOURS_MAX)
            continue;
        Library library = library_open_at(host, victim->node->parent, entry.name, ELF_SYMBOLS);
        if (library.elf && library.elf->architecture == victim->elf->architecture &&
            !library.resolution.exposed && cures_binding(&diagnosis->fault, library.elf)) {
            diagnosis->supplier = library.path;
            return;
        }
    }
}

static bool right_copy_comes_later(const Diagnosis *diagnosis) {
    FOR_EACH (copy, diagnosis->good)
        if (copy.place <= PLACE_CONFIGURED || diagnosis->fault.cause == CAUSE_DRIVER_VERSION_MISMATCH)
            return true;
    return false;
}

void diagnose_loaded(Diagnosis *diagnosis) {
    const Fault *fault = &diagnosis->fault;

    if (blames_old_driver(fault) || fault->cause == CAUSE_STATIC_TLS_EXHAUSTED)
        return;

    if (fault->suspect)
        diagnosis_gather_copies(diagnosis);
    else
        seek_suspect(diagnosis);
    if (!fault->suspect) {
        seek_supplier(diagnosis);
        return;
    }

    diagnosis->blocker = fault->lookup ? lookup_last_step(fault->lookup) : NULL;
    bool binding = fault->kind == FAULT_VERSION || fault->kind == FAULT_SYMBOL;
    bool misfits = fault->cause == CAUSE_DRIVER_VERSION_MISMATCH || fault->cause == CAUSE_DRIVER_TOO_OLD;
    if ((binding || misfits) && right_copy_comes_later(diagnosis))
        diagnosis->cause = CAUSE_SHADOWED;
    else if (binding && is_other_major(diagnosis_arena(diagnosis), fault->suspect))
        diagnosis->cause = CAUSE_WRONG_VERSION;
}

static const Library *suspect(const Writer *writer) {
    return &writer->diagnosis->fault.suspect->library;
}

static const char *victim_name(const Writer *writer) {
    return path_basename(object_name(writer->diagnosis->fault.victim));
}

static void write_why_it_wins(Writer *writer) {
    const Diagnosis *diagnosis = writer->diagnosis;
    if (bundle_holds(&diagnosis->attempt->bundle, suspect(writer)->node))
        write_evidence(writer, "It comes with the bundle, whose libraries are found ahead of the host's.");
    else if (diagnosis->blocker && diagnosis->blocker->source > SOURCE_LOADED)
        write_evidence(writer, "The loader finds it first, through %s%s.",
                       source_phrase(writer->arena, diagnosis->blocker),
                       streq(suspect(writer)->path, suspect(writer)->node->path)
                           ? ""
                           : arena_printf(writer->arena, ", as %s", suspect(writer)->path));
    const char *variable = environment_get(diagnosis->attempt->world.environment, "LD_PRELOAD");
    FOR_EACH (preload, diagnosis->attempt->process->preloads)
        if (preload == diagnosis->fault.lookup)
            write_evidence(writer, "%s names it, and so it comes before every search.",
                           variable && strstr(variable, preload->name) ? "LD_PRELOAD" : LD_SO_PRELOAD);
    write_copies(writer, COPY_GOOD);
}

static void write_owner(Writer *writer) {
    Owner owner = owner_of(writer->host, suspect(writer)->node);
    if (owner.package)
        write_evidence(writer, "It belongs to the package %s, whose next upgrade would undo a change to it.",
                       owner.package);
}

static void write_deferral(Writer *writer) {
    const Diagnosis *diagnosis = writer->diagnosis;
    if (diagnosis->fault.stage != STAGE_USE || diagnosis->fault.opened_later)
        return;
    if (diagnosis->attempt->inquiry->question.ended_abruptly) {
        writer->finding.severity = SEVERITY_ERROR;
        write_evidence(writer, "The program started, and then ended abruptly, as it does on that call.");
    } else {
        write_evidence(
            writer, "The program starts, and dies with \"symbol lookup error\" if it ever makes that call.");
    }
}

static const char *newest_version(const Writer *writer, const char *wanted) {
    size_t family_length = strcspn(wanted, DIGITS);
    const char *newest = NULL;
    FOR_EACH (version, suspect(writer)->elf->symbols.versions)
        if (version.name && !version.file && strncmp(version.name, wanted, family_length) == 0 &&
            is_digit(version.name[family_length]) && (!newest || version_compare(version.name, newest) > 0))
            newest = version.name;
    return newest;
}

void describe_missing_version(Writer *writer) {
    Strings versions = writer->diagnosis->fault.versions;
    const char *path = suspect(writer)->node->path;
    write_summary(writer, path, "%s lacks version %s, which %s needs.", path,
                  strings_summarize(writer->arena, versions, ITEMS_SHOWN_MAX), victim_name(writer));
    const char *newest = newest_version(writer, versions.items[0]);
    if (newest)
        write_evidence(writer, "The newest that it has is %s.", newest);
    write_why_it_wins(writer);
}

static void write_release_of_symbol(Writer *writer, const char *symbol) {
    const char *release = cuda_release_of_symbol(writer->arena, symbol);
    if (release)
        write_evidence(writer, "%s came with CUDA %s, so this copy is older than that.", symbol, release);
}

void describe_undefined_symbol(Writer *writer) {
    const Diagnosis *diagnosis = writer->diagnosis;
    const char *symbols = strings_summarize(writer->arena, diagnosis->fault.symbols, ITEMS_SHOWN_MAX);
    if (diagnosis->fault.suspect) {
        write_summary(writer, suspect(writer)->node->path, "%s lacks %s, which %s needs.",
                      suspect(writer)->node->path, symbols, victim_name(writer));
        write_release_of_symbol(writer, diagnosis->fault.symbols.items[0]);
        write_owner(writer);
        write_why_it_wins(writer);
    } else {
        const char *path = object_path(diagnosis->fault.victim);
        write_summary(writer, path, "%s uses %s, which none of the loaded libraries defines.", path, symbols);
    }
    if (diagnosis->supplier)
        write_evidence(writer, "%s has what is missing, but nothing loads it.", diagnosis->supplier);
    write_deferral(writer);
}

void describe_executable_stack(Writer *writer) {
    const char *path = suspect(writer)->node->path;
    write_summary(writer, path, "%s asks for an executable stack, which dlopen() refuses since glibc 2.41.",
                  path);
    write_evidence(writer, "This host has glibc 2.%u.",
                   writer->diagnosis->attempt->process->launch.glibc->minor);
    write_copies(writer, COPY_GOOD);
}

void describe_static_tls(Writer *writer) {
    const char *path = suspect(writer)->node->path;
    write_summary(writer, path, "%s needs more static thread-local storage than is kept for dlopen().", path);
    write_evidence(writer, "It needs %ju bytes, and %s.", (uintmax_t)suspect(writer)->elf->tls_size,
                   writer->diagnosis->attempt->process->launch.glibc->musl ? "musl keeps none"
                                                                           : "about 1,700 are kept");
}

void describe_stub(Writer *writer) {
    const char *path = suspect(writer)->node->path;
    write_summary(writer, path, "%s is a stub for linking, not the real library.", path);
    write_evidence(writer, "It loads, and then every call fails%s.",
                   streq(library_name(suspect(writer)), "libcuda.so.1") ? " with CUDA error 34" : "");
    write_owner(writer);
    write_why_it_wins(writer);
}

void describe_driver_mismatch(Writer *writer) {
    const Machine *machine = inquiry_machine(writer->diagnosis->attempt->inquiry);
    const char *path = suspect(writer)->node->path;
    const char *version = driver_version_of(writer->host, suspect(writer));

    if (machine->tegra) {
        write_summary(writer, path,
                      "%s is from driver %s for PCs and servers, which cannot drive a Jetson's GPU.", path,
                      version);
    } else if (machine->module_version && is_forward_compatibility_library(suspect(writer)) &&
               has_only_geforce_cards(writer->host)) {
        write_summary(
            writer, path,
            "%s is driver %s's library for forward compatibility, which does not serve GeForce cards.", path,
            version);
        write_evidence(writer, "The running kernel module is %s. CUDA reports error 803 or 804.",
                       machine->module_version);
    } else if (machine->module_version) {
        write_summary(writer, path, "%s is from driver %s, but the running kernel module is %s.", path,
                      version, machine->module_version);
        /* Seen with the real 535.261.03 and 535.309.01, each on the other's module. */
        write_evidence(
            writer, "The two must be equal. NVML reports \"Driver/library version mismatch\"%s.",
            version_compare(version, machine->module_version) < 0
                ? ", and CUDA error 803"
                : ". A newer libcuda gets as far as the GPU, and may fail only there, as with error 804");
    } else {
        write_summary(writer, path,
                      "%s is from the Linux driver %s, but under WSL the driver must come from Windows.",
                      path, version);
    }
    write_where_driver_came_from(writer);
    write_owner(writer);
    write_why_it_wins(writer);
}

static const char *origin_of(const Writer *writer, const Library *library, unsigned major) {
    const char *name = library_name(library);
    if (family_of(name))
        return arena_printf(writer->arena, "%s is from CUDA %u",
                            cuda_majors_of(name).oldest == major ? name : library->node->path, major);
    return arena_printf(writer->arena,
                        static_runtime_of(writer->host, library).major == major
                            ? "%s has the runtime of CUDA %u built in"
                            : "%s is built for CUDA %u",
                        name, major);
}

void describe_driver_too_old(Writer *writer) {
    const Fault *fault = &writer->diagnosis->fault;
    bool of_pair = blames_old_driver(fault);
    write_summary(writer, suspect(writer)->node->path, "%s, which needs driver %s or later; this one is %s.",
                  origin_of(writer, of_pair ? &fault->victim->library : suspect(writer), fault->cuda_major),
                  cuda_oldest_driver(fault->cuda_major), cuda_driver_version(writer->diagnosis->attempt));
    if (of_pair) {
        write_evidence(writer, "CUDA reports error 35, \"driver version is insufficient\".");
        return;
    }
    write_evidence(writer,
                   "Its name is the same in older releases of CUDA, so it loads, and fails when it is used.");
    write_why_it_wins(writer);
}

void describe_mixed_versions(Writer *writer) {
    const Library *main = &writer->diagnosis->fault.victim->library;
    const char *path = suspect(writer)->node->path;
    write_summary(writer, path, "%s is from another release than %s, which opens it.", path,
                  main->node->path);
    write_evidence(writer, "The parts of %s refuse to work with those of another release.",
                   family_of(writer->diagnosis->name)->title);
    write_why_it_wins(writer);
}

/* In the words of what is wrong with the copy that wins. */
void describe_shadowed(Writer *writer) {
    FaultKind kind = writer->diagnosis->fault.kind;
    if (kind == FAULT_VERSION)
        describe_missing_version(writer);
    else if (kind == FAULT_SYMBOL)
        describe_undefined_symbol(writer);
    else if (writer->diagnosis->fault.cause == CAUSE_DRIVER_TOO_OLD)
        describe_driver_too_old(writer);
    else
        describe_driver_mismatch(writer);
}

void describe_other_interface(Writer *writer) {
    if (writer->diagnosis->fault.kind != FAULT_OBJECT) {
        describe_shadowed(writer);
        write_evidence(writer, "It is really %s, under the name of another version.",
                       library_name(suspect(writer)));
        return;
    }
    write_summary(writer, suspect(writer)->path, "%s leads to %s, which has another interface.",
                  suspect(writer)->path, library_name(suspect(writer)));
    write_evidence(writer, "It loads, and calls may then crash or compute nonsense.");
    write_copies(writer, COPY_GOOD);
}
