#include "cause/diagnosis.h"

#include <errno.h>

#include "attempt/use.h"
#include "base/path.h"
#include "catalog/families.h"
#include "catalog/places.h"
#include "loader/ldconfig.h"

enum {
    SUSPECTS_MAX = 24,
    NEIGHBOURS_MAX = 64,
};

static const Cause cause_of_outcome[] = {
    [OUTCOME_DANGLING] = CAUSE_DANGLING_SYMLINK,   [OUTCOME_LOOP] = CAUSE_SYMLINK_LOOP,
    [OUTCOME_DENIED] = CAUSE_PERMISSION_DENIED,    [OUTCOME_WRONG_ARCHITECTURE] = CAUSE_WRONG_ARCHITECTURE,
    [OUTCOME_KERNEL_TOO_OLD] = CAUSE_INVALID_FILE, [OUTCOME_UNFIT_FOR_PROCESSOR] = CAUSE_WRONG_ARCHITECTURE,
    [OUTCOME_INVALID] = CAUSE_INVALID_FILE,        [OUTCOME_NOEXEC] = CAUSE_NOEXEC_MOUNT,
};

static const Cause cause_of_fault[] = {
    [FAULT_VERSION] = CAUSE_MISSING_SYMBOL_VERSION,
    [FAULT_SYMBOL] = CAUSE_UNDEFINED_SYMBOL,
    [FAULT_EXECUTABLE_STACK] = CAUSE_EXECUTABLE_STACK,
    [FAULT_STATIC_TLS] = CAUSE_STATIC_TLS_EXHAUSTED,
    [FAULT_STUB] = CAUSE_STUB_LIBRARY,
    [FAULT_DRIVER_VERSION] = CAUSE_DRIVER_VERSION_MISMATCH,
    [FAULT_DRIVER_TOO_OLD] = CAUSE_DRIVER_TOO_OLD,
    [FAULT_MIXED_RELEASES] = CAUSE_MIXED_VERSIONS,
    [FAULT_OTHER_MAJOR] = CAUSE_WRONG_VERSION,
};

const Copy *diagnosis_copy(const Diagnosis *diagnosis, CopyKind kind) {
    for (size_t i = 0; i < diagnosis->copies.n; i++)
        if (diagnosis->copies.items[i].kind == kind)
            return &diagnosis->copies.items[i];
    return NULL;
}

static Arena *arena_of(const Diagnosis *diagnosis) {
    return diagnosis->attempt->inquiry->arena;
}

static void gather_copies(Diagnosis *diagnosis) {
    diagnosis->name = path_basename(diagnosis->fault.name);
    diagnosis->copies =
        find_copies(diagnosis->attempt, &diagnosis->fault, diagnosis->name, diagnosis->fault.lookup);
    diagnosis->good = copies_of_kind(arena_of(diagnosis), diagnosis->copies, COPY_GOOD);
}

static bool blame(Diagnosis *diagnosis, const Step *step) {
    diagnosis->blocker = step;
    diagnosis->cause = cause_of_outcome[step->candidate.outcome];
    return true;
}

static bool conclude(Diagnosis *diagnosis, Cause cause) {
    diagnosis->cause = cause;
    return true;
}

static const Step *first_step_with(const Diagnosis *diagnosis, Outcome outcome) {
    Steps steps = diagnosis->fault.lookup->steps;
    for (size_t i = 0; i < steps.n; i++)
        if (steps.items[i].candidate.outcome == outcome)
            return &steps.items[i];
    return NULL;
}

/* A file of the right name that the loader never met, because ldconfig left it out of the cache. */
static const Step *unmet_file_with(const Diagnosis *diagnosis, Outcome outcome, Place furthest) {
    FOR_EACH (copy, diagnosis->copies)
        if (copy.exact && copy.place <= furthest && copy.candidate.outcome == outcome)
            return ARENA_NEW(arena_of(diagnosis), Step, .source = SOURCE_CACHE, .candidate = copy.candidate);
    return NULL;
}

static bool blame_first(Diagnosis *diagnosis, Outcome outcome) {
    const Step *step = first_step_with(diagnosis, outcome);
    return step && blame(diagnosis, step);
}

static const Copy *best_good(const Diagnosis *diagnosis) {
    return diagnosis->good.n > 0 ? &diagnosis->good.items[0] : NULL;
}

static const Copy *good_in(const Diagnosis *diagnosis, Place place) {
    for (size_t i = 0; i < diagnosis->good.n; i++)
        if (diagnosis->good.items[i].place == place)
            return &diagnosis->good.items[i];
    return NULL;
}

/* For a driver library that is simply not there, these say more than "not installed". */
static bool driver_cannot_be_here(Diagnosis *diagnosis) {
    Inquiry *inquiry = diagnosis->attempt->inquiry;
    if (!has_role(diagnosis->name, ROLE_NVIDIA_DRIVER) || has_slash(diagnosis->fault.name) ||
        best_good(diagnosis))
        return false;
    if (inquiry_gpus(inquiry)->nvidia == PRESENCE_ABSENT)
        return conclude(diagnosis, CAUSE_NO_GPU);
    return inquiry_machine(inquiry)->container && conclude(diagnosis, CAUSE_CONTAINER_WITHOUT_DRIVER);
}

/* An image that was saved from a GPU container keeps the empty files that the driver was mounted on. */
static void recognise_placeholder(Diagnosis *diagnosis) {
    const ElfFile *elf = diagnosis->blocker->candidate.library.elf;
    const Machine *machine = inquiry_machine(diagnosis->attempt->inquiry);
    if (elf && elf->size == 0 && (machine->container || machine->image) &&
        has_role(diagnosis->name, ROLE_NVIDIA_DRIVER) && !best_good(diagnosis))
        diagnosis->cause = CAUSE_CONTAINER_WITHOUT_DRIVER;
}

/* The rules for a search that failed follow, in the order in which they are tried. */

static bool ended_at_bad_file(Diagnosis *diagnosis) {
    const Step *last = lookup_last_step(diagnosis->fault.lookup);
    if (!last)
        return false;
    blame(diagnosis, last);
    recognise_placeholder(diagnosis);
    return true;
}

static bool lies_in_ignored_directory(Diagnosis *diagnosis) {
    const Copy *copy = good_in(diagnosis, PLACE_IGNORED);
    return diagnosis->attempt->privilege && copy && copy->exact &&
           conclude(diagnosis, CAUSE_ENVIRONMENT_IGNORED);
}

static bool met_broken_link(Diagnosis *diagnosis) {
    Steps steps = diagnosis->fault.lookup->steps;
    for (size_t i = 0; i < steps.n; i++) {
        const Step *step = &steps.items[i];
        /* A directory that is a loop is not known to have held the library. */
        if (step->candidate.outcome == OUTCOME_LOOP &&
            (!step->directory || host_directory(diagnosis->attempt->world.host, step->directory)))
            return blame(diagnosis, step);
    }
    return blame_first(diagnosis, OUTCOME_DANGLING);
}

static bool blame_directory_link(Diagnosis *diagnosis, const Step *step) {
    const Resolution *resolution = &step->candidate.library.resolution;
    if (resolution->error != ENOENT || !resolution->culprit)
        return false;

    bool led_to_library = step->source == SOURCE_PATH;
    FOR_EACH (copy, diagnosis->good)
        led_to_library |= successor_of(resolution->obstacle, &copy) != NULL;
    if (led_to_library)
        diagnosis->blocker = step;
    return led_to_library && conclude(diagnosis, CAUSE_DANGLING_SYMLINK);
}

/* As when /usr/local/cuda still points at a toolkit that another has replaced. */
static bool met_broken_directory_link(Diagnosis *diagnosis) {
    Host *host = diagnosis->attempt->world.host;
    Steps steps = diagnosis->fault.lookup->steps;
    for (size_t i = 0; i < steps.n; i++)
        if (blame_directory_link(diagnosis, &steps.items[i]))
            return true;

    ConfiguredDirectories configured = ldconfig_directories(host, inquiry_glibc(diagnosis->attempt->inquiry));
    FOR_EACH (directory, configured) {
        Library library =
            library_open(host, path_join(arena_of(diagnosis), directory.path, diagnosis->name), ELF_HEADERS);
        Step *step = ARENA_NEW(arena_of(diagnosis), Step, .source = SOURCE_CACHE,
                               .candidate = {library, OUTCOME_ABSENT});
        if (!has_slash(diagnosis->fault.name) && blame_directory_link(diagnosis, step))
            return true;
    }
    return false;
}

/* A closed directory on the search path may hold nothing, so it is blamed here only if the file is known. */
static bool met_closed_file(Diagnosis *diagnosis) {
    Steps steps = diagnosis->fault.lookup->steps;
    for (size_t i = 0; i < steps.n; i++) {
        const Step *step = &steps.items[i];
        if (step->candidate.outcome == OUTCOME_DENIED &&
            (!step->directory || host_entry(diagnosis->attempt->world.host, step->candidate.library.path)))
            return blame(diagnosis, step);
    }
    return false;
}

static bool ldconfig_would_list(const Diagnosis *diagnosis, const Copy *copy) {
    const char *soname = library_name(&copy->candidate.library);
    return starts_with(diagnosis->name, "lib") && !diagnosis->attempt->process->launch.glibc->musl &&
           (streq(soname, diagnosis->name) ||
            (ends_with(diagnosis->name, ".so") && starts_with(soname, diagnosis->name)));
}

static bool is_out_of_bounds(const Diagnosis *diagnosis, const Copy *copy) {
    const ElfFile *elf = diagnosis->fault.victim->library.elf;
    return elf && (elf->flags_1 & DF_1_NODEFLIB) &&
           glibc_is_below_default_directory(diagnosis->attempt->process->launch.glibc, copy->directory);
}

static bool blame_missing_link(Diagnosis *diagnosis, const Copy *copy) {
    bool is_soname = streq(library_name(&copy->candidate.library), diagnosis->name);
    return conclude(diagnosis, is_soname ? CAUSE_MISSING_SONAME_LINK : CAUSE_MISSING_DEV_LINK);
}

static bool lacks_link_at_path(Diagnosis *diagnosis) {
    const Copy *copy = good_in(diagnosis, PLACE_SEARCHED);
    return copy && !copy->exact && !first_step_with(diagnosis, OUTCOME_WRONG_ARCHITECTURE) &&
           blame_missing_link(diagnosis, copy);
}

static bool lacks_link_or_cache_entry(Diagnosis *diagnosis) {
    if (has_slash(diagnosis->fault.name))
        return lacks_link_at_path(diagnosis);
    const Copy *copy = good_in(diagnosis, PLACE_SEARCHED);
    if (!copy ||
        (!copy->exact && good_in(diagnosis, PLACE_CONFIGURED) && good_in(diagnosis, PLACE_CONFIGURED)->exact))
        copy = good_in(diagnosis, PLACE_CONFIGURED);
    if (!copy)
        return false;
    if (copy->exact)
        return copy->place == PLACE_CONFIGURED && !is_out_of_bounds(diagnosis, copy) &&
               ldconfig_would_list(diagnosis, copy) && conclude(diagnosis, CAUSE_STALE_CACHE);

    /* Where the name is there after all, a later rule says what is wrong with it. */
    const char *link = path_join(arena_of(diagnosis), copy->directory, diagnosis->name);
    return !host_entry(diagnosis->attempt->world.host, link) && blame_missing_link(diagnosis, copy);
}

static bool left_out_of_cache(Diagnosis *diagnosis) {
    static const Outcome outcomes[] = {OUTCOME_LOOP, OUTCOME_DANGLING, OUTCOME_INVALID, OUTCOME_DENIED};
    FOR_ROWS (outcome, outcomes) {
        const Step *step = unmet_file_with(diagnosis, *outcome, PLACE_CONFIGURED);
        if (step && !has_slash(diagnosis->fault.name)) {
            blame(diagnosis, step);
            recognise_placeholder(diagnosis);
            return true;
        }
    }
    return false;
}

static bool met_unfit_file(Diagnosis *diagnosis) {
    return blame_first(diagnosis, OUTCOME_WRONG_ARCHITECTURE) ||
           blame_first(diagnosis, OUTCOME_KERNEL_TOO_OLD);
}

static bool lies_elsewhere(Diagnosis *diagnosis) {
    if (has_slash(diagnosis->fault.name))
        return false;
    return (best_good(diagnosis) || diagnosis_copy(diagnosis, COPY_EXPOSED)) &&
           conclude(diagnosis, CAUSE_NOT_ON_SEARCH_PATH);
}

static bool lies_broken_elsewhere(Diagnosis *diagnosis) {
    static const Outcome outcomes[] = {OUTCOME_DENIED, OUTCOME_NOEXEC, OUTCOME_INVALID,
                                       OUTCOME_WRONG_ARCHITECTURE};
    FOR_ROWS (outcome, outcomes) {
        const Step *step = unmet_file_with(diagnosis, *outcome, PLACE_INDEX);
        if (step && !has_slash(diagnosis->fault.name))
            return blame(diagnosis, step);
    }
    return false;
}

static bool only_other_major(Diagnosis *diagnosis) {
    return diagnosis_copy(diagnosis, COPY_OTHER_MAJOR) && !strpbrk(diagnosis->name, BLANKS) &&
           !has_slash(diagnosis->fault.name) && conclude(diagnosis, CAUSE_WRONG_VERSION);
}

/* With nothing else to explain it, a closed directory on the search path is the likeliest place. A driver
 * library, though, is in nobody's home. */
static bool met_closed_directory(Diagnosis *diagnosis) {
    const Step *step = first_step_with(diagnosis, OUTCOME_DENIED);
    return step &&
           !(has_role(diagnosis->name, ROLE_NVIDIA_DRIVER) &&
             matches_any(step->candidate.library.path, private_places)) &&
           blame(diagnosis, step);
}

static bool (*const lookup_rules[])(Diagnosis *) = {
    ended_at_bad_file,
    lies_in_ignored_directory,
    met_broken_link,
    met_closed_file,
    lacks_link_or_cache_entry,
    left_out_of_cache,
    met_broken_directory_link,
    met_unfit_file,
    lies_elsewhere,
    lies_broken_elsewhere,
    driver_cannot_be_here,
    only_other_major,
    met_closed_directory,
};

static void diagnose_lookup(Diagnosis *diagnosis) {
    diagnosis->cause = CAUSE_NOT_INSTALLED;
    /* The driver's absence from a machine with no GPU is worth a note, and no search of the whole host. */
    if (diagnosis->fault.severity == SEVERITY_NOTE && diagnosis->fault.stage == STAGE_USE) {
        diagnosis->cause = CAUSE_NO_GPU;
        return;
    }
    gather_copies(diagnosis);
    FOR_ROWS (rule, lookup_rules)
        if ((*rule)(diagnosis))
            return;
}

/* An unversioned symbol does not say where it should come from. Another copy that has it does. */
static void seek_suspect(Diagnosis *diagnosis) {
    Lookups lookups = diagnosis->fault.victim->needs;
    lookups.capacity = lookups.n;
    FOR_EACH (lookup, diagnosis->attempt->load.lookups)
        VEC_PUSH(arena_of(diagnosis), lookups, lookup);

    lookups.n = MIN(lookups.n, SUSPECTS_MAX);
    FOR_EACH (lookup, lookups) {
        if (!lookup->object || !lookup->object->found_by || lookup->object == diagnosis->fault.victim)
            continue;
        Diagnosis trial = *diagnosis;
        trial.fault.suspect = lookup->object;
        trial.fault.lookup = lookup->object->found_by;
        trial.fault.name = object_name(lookup->object);
        gather_copies(&trial);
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
        if (copy.place <= PLACE_CONFIGURED || diagnosis->fault.kind == FAULT_DRIVER_VERSION)
            return true;
    return false;
}

static void diagnose_loaded(Diagnosis *diagnosis) {
    const Fault *fault = &diagnosis->fault;
    diagnosis->cause = cause_of_fault[fault->kind];
    if (fault->kind == FAULT_DRIVER_TOO_OLD || fault->kind == FAULT_STATIC_TLS)
        return;

    if (fault->suspect)
        gather_copies(diagnosis);
    else
        seek_suspect(diagnosis);
    if (!fault->suspect) {
        seek_supplier(diagnosis);
        return;
    }

    diagnosis->blocker = fault->lookup ? lookup_last_step(fault->lookup) : NULL;
    bool binding = fault->kind == FAULT_VERSION || fault->kind == FAULT_SYMBOL;
    if ((binding || fault->kind == FAULT_DRIVER_VERSION) && right_copy_comes_later(diagnosis))
        diagnosis->cause = CAUSE_SHADOWED;
    else if (binding && is_other_major(arena_of(diagnosis), fault->suspect))
        diagnosis->cause = CAUSE_WRONG_VERSION;
}

Diagnosis diagnose(const Attempt *attempt, const Fault *fault) {
    Diagnosis diagnosis = {.attempt = attempt, .fault = *fault, .name = path_basename(fault->name)};
    if (fault->finding) {
        diagnosis.cause = fault->finding->cause;
        diagnosis.name = fault->finding->library;
    } else if (fault->kind == FAULT_LOOKUP) {
        diagnose_lookup(&diagnosis);
    } else {
        diagnose_loaded(&diagnosis);
    }
    return diagnosis;
}
