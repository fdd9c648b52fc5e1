/* A search that found no file which loads: the rules that name its cause, and then the words for each. */
#include "cause/lookup.h"

#include <errno.h>

#include "attempt/demand.h"
#include "attempt/driver-age.h"
#include "attempt/hardware.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/driver-packages.h"
#include "catalog/driver-parts.h"
#include "catalog/families.h"
#include "catalog/impostors.h"
#include "catalog/places.h"
#include "cause/container.h"
#include "cause/loaded.h"
#include "crossos/crossos.h"
#include "formats/settings.h"
#include "health/driver-advice.h"
#include "health/driver-setup.h"
#include "loader/ldconfig.h"
#include "loader/musl.h"
#include "loader/search.h"

enum {
    LINKS_SHOWN_MAX = 8,
};

static bool blame(Diagnosis *diagnosis, const Step *step) {
    diagnosis->blocker = step;
    diagnosis->cause = outcome_cause(step->candidate.outcome);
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

/* A host with Steam has the 32-bit build of a driver beside the 64-bit one, so neither is to blame when the
 * other is missing. Of any other library that is asked for, the wrong package may well have been installed.
 */
static bool serves_other_programs(const Diagnosis *diagnosis, const Copy *copy) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const ElfFile *elf = copy->candidate.library.elf;
    if (copy->candidate.outcome != OUTCOME_WRONG_ARCHITECTURE ||
        elf->architecture == attempt_glibc(diagnosis->attempt)->architecture)
        return false;
    if (elf->architecture == inquiry->native)
        return inquiry->question.is_survey;
    return elf->machine == EM_386 && matches_any(copy->directory, multilib_places) &&
           (inquiry->question.is_survey || diagnosis->fault.opened_later ||
            has_role(diagnosis->name, ROLE_NVIDIA_DRIVER));
}

/* A file of the right name that the loader never met, because ldconfig left it out of the cache. */
static const Step *unmet_file_with(const Diagnosis *diagnosis, Outcome outcome, Place furthest) {
    FOR_EACH (copy, diagnosis->copies)
        if (copy.exact && copy.place <= furthest && copy.candidate.outcome == outcome &&
            !serves_other_programs(diagnosis, &copy))
            return ARENA_NEW(diagnosis_arena(diagnosis), Step, .source = SOURCE_CACHE,
                             .candidate = copy.candidate);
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

/* An API that is one vendor's alone was asked for by its name, and none of that vendor's cards is here. */
static bool names_api_of_absent_card(const Diagnosis *diagnosis) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    unsigned vendor = api_facts(inquiry->question.api)->vendor;
    return vendor && vendor != PCI_VENDOR_NVIDIA && !inquiry->question.is_observed &&
           diagnosis->fault.lookup == diagnosis->attempt->root && !has_card_of(inquiry, vendor) &&
           are_all_gpus_known(inquiry);
}

/* It is handed in like a library. GKE has it in a folder that may not be on PATH. */
static bool is_smi_that_container_lacks(const Diagnosis *diagnosis) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Machine *machine = inquiry_machine(inquiry);
    return streq(diagnosis->name, "nvidia-smi") && machine->container && !machine->image && !machine->tegra &&
           (machine->container->supply == SUPPLY_TOOLKIT ||
            (machine->container->supply == SUPPLY_BOUND && machine->container->id != CONTAINER_SNAP)) &&
           !host_exists(inquiry->host, "/usr/bin/nvidia-smi") &&
           !host_exists(inquiry->host, "/usr/local/nvidia/bin/nvidia-smi");
}

/* For a driver library that is simply not there, these say more than "not installed". */
static bool driver_cannot_be_here(Diagnosis *diagnosis) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    if (has_slash(diagnosis->fault.name) || best_good(diagnosis))
        return false;
    if (!has_role(diagnosis->name, ROLE_NVIDIA_DRIVER) && !is_smi_that_container_lacks(diagnosis))
        return names_api_of_absent_card(diagnosis) && conclude(diagnosis, CAUSE_NO_GPU);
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
        Library library = library_open(
            host, path_join(diagnosis_arena(diagnosis), directory.path, diagnosis->name), ELF_HEADERS);
        Step *step = ARENA_NEW(diagnosis_arena(diagnosis), Step, .source = SOURCE_CACHE,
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
    const char *link = path_join(diagnosis_arena(diagnosis), copy->directory, diagnosis->name);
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
    /* A file that bears a command's name was never meant to be a library. */
    if (is_unknown_word(diagnosis))
        return false;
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

void diagnose_lookup(Diagnosis *diagnosis) {
    /* The driver's absence from a machine with no GPU is worth a note, and no search of the whole host. */
    if (diagnosis->fault.severity == SEVERITY_NOTE && diagnosis->fault.stage == STAGE_USE &&
        driver_cannot_be_here(diagnosis))
        return;
    diagnosis_gather_copies(diagnosis);
    FOR_ROWS (rule, lookup_rules)
        if ((*rule)(diagnosis))
            return;
}

static const Library *blocked(const Writer *writer) {
    return &writer->diagnosis->blocker->candidate.library;
}

static const Copy *best_copy(const Writer *writer) {
    const Diagnosis *diagnosis = writer->diagnosis;
    return diagnosis->good.n > 0 ? &diagnosis->good.items[0] : diagnosis_copy(diagnosis, COPY_EXPOSED);
}

static const Copy *copy_in(const Writer *writer, Place place, bool exact) {
    Copies good = writer->diagnosis->good;
    for (size_t i = 0; i < good.n; i++)
        if (good.items[i].place <= place && good.items[i].exact == exact)
            return &good.items[i];
    return best_copy(writer);
}

static void write_cache_entry(Writer *writer) {
    FOR_EACH (step, writer->diagnosis->fault.lookup->steps)
        if (step.source == SOURCE_CACHE && step.candidate.outcome == OUTCOME_ABSENT)
            write_evidence(writer, "ld.so.cache still names %s, which is gone.", step.candidate.library.path);
}

static void write_rejected_copies(Writer *writer) {
    static const CopyKind kinds[] = {COPY_STAND_IN, COPY_OTHER_MAJOR, COPY_OTHER_DRIVER,
                                     COPY_STUB,     COPY_EXPOSED,     COPY_UNLOADABLE};
    FOR_ROWS (kind, kinds)
        if (writer->diagnosis->good.n == 0)
            write_copies(writer, *kind);
}

/* Returns whether there was anything to say. */
static bool write_old_driver(Writer *writer) {
    const Diagnosis *diagnosis = writer->diagnosis;
    unsigned major = cuda_beyond_driver(diagnosis->attempt, diagnosis->name);
    if (major)
        write_evidence(
            writer,
            "%s belongs to CUDA %u, which needs driver %s or later. This one is %s, so installing the "
            "library is not enough.",
            diagnosis->name, major, cuda_oldest_driver(major), cuda_driver_version(diagnosis->attempt));
    return major;
}

static void write_release(Writer *writer) {
    CudaMajors majors = cuda_majors_of(writer->diagnosis->name);
    if (!write_old_driver(writer) && majors.oldest && majors.oldest == majors.newest)
        write_evidence(writer, "%s belongs to CUDA %u.", writer->diagnosis->name, majors.oldest);
}

static void write_part(Writer *writer) {
    const char *loss = driver_part_loss(writer->diagnosis->name);
    const Fault *fault = &writer->diagnosis->fault;
    if (loss)
        write_evidence(writer, "%s", loss);
    /* The driver is there, so one installation would not bring this part and others too. */
    if (fault->opened_later && fault->victim && writer->diagnosis->attempt->inquiry->question.is_survey &&
        has_role(object_name(fault->victim), ROLE_NVIDIA_DRIVER) &&
        !streq(writer->diagnosis->name, "libcuda.so.1"))
        writer->finding.kit = writer->diagnosis->name;
}

bool is_unknown_word(const Diagnosis *diagnosis) {
    const Fault *fault = &diagnosis->fault;
    return fault->lookup == diagnosis->attempt->root && !diagnosis->attempt->inquiry->question.is_observed &&
           !has_slash(fault->name) && !is_library_name(fault->name);
}

bool is_missing_driver_command(const Diagnosis *diagnosis) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const char *name = diagnosis->name;
    if (!is_unknown_word(diagnosis) || !is_packaged_driver_part(name) ||
        host_exists(inquiry->host, path_join(inquiry->arena, "/usr/bin", name)))
        return false;
    const Machine *machine = inquiry_machine(inquiry);
    return !machine->container && !machine->image && !machine->wsl && !machine->tegra &&
           driver_setup(inquiry->host)->packages.n > 0 && is_installable_part(inquiry->host, name);
}

void describe_not_installed(Writer *writer) {
    const Fault *fault = &writer->diagnosis->fault;
    const Family *family = is_library_name(fault->name) ? family_of(fault->name) : NULL;
    if (has_slash(fault->name)) {
        write_summary(writer, fault->name, "%s does not exist.", fault->name);
        write_copies(writer, COPY_GOOD);
    } else if (is_missing_driver_command(writer->diagnosis)) {
        write_summary(writer, fault->name, "%s is not installed for the driver that is in use.", fault->name);
    } else if (is_unknown_word(writer->diagnosis)) {
        write_summary(writer, fault->name,
                      "\"%s\" is not an API, a command on PATH, a Python package or a library here.",
                      fault->name);
        write_evidence(writer, "The loader adds neither \"lib\" nor \".so\" to a name.");
    } else if (!is_library_name(fault->name)) {
        write_summary(
            writer, fault->name,
            "No library has the name \"%s\". The loader adds neither \"lib\" nor \".so\" to a name.",
            fault->name);
    } else if (host_blind_spots(writer->host).n > 0) {
        write_summary(writer, fault->name, "%s is in none of the places that could be read.", fault->name);
        write_evidence(writer, "It may be installed all the same, since %s could not be checked.",
                       host_blind_spots(writer->host).items[0].path);
    } else {
        write_summary(writer, fault->name, "%s%s is not installed.", fault->name,
                      family ? arena_printf(writer->arena, " (%s)", family->title) : "");
        if (writer->diagnosis->copies.n == 0)
            write_evidence(writer,
                           "It is in none of the loader's directories, and in none of the places where "
                           "GPU libraries are usually put.");
    }
    if (fault->victim && fault->victim->library.elf &&
        streq_ptr(fault->victim->library.elf->interpreter, fault->name))
        write_evidence(
            writer,
            "It is the program's loader. Without it, the shell says \"not found\" about the program itself.");
    write_old_driver(writer);
    write_part(writer);
    write_cache_entry(writer);
    write_rejected_copies(writer);
}

static void write_near_miss(Writer *writer, const Step *step) {
    const char *source = source_phrase(writer->arena, step);
    const Node *node = host_resolve(writer->host, step->directory).node;
    if (step->directory[0] == '~' || step->directory[0] == '$')
        write_evidence(writer, "%s names %s, and the loader expands neither ~ nor variables.", source,
                       step->directory);
    else if (!node && strpbrk(step->directory, BLANKS "\"',"))
        write_evidence(
            writer,
            "%s names \"%s\". Only a colon separates directories; blanks and quotes count as part of a name.",
            source, step->directory);
    else if (node && !S_ISDIR(node->mode))
        write_evidence(writer, "%s names the file %s, where it should name a directory.", source,
                       step->directory);
    else
        write_evidence(writer, "%s names \"%s\", which %s.", source, step->directory,
                       node ? "does not hold it" : "does not exist");
}

static bool lists_directory(const Writer *writer, const Object *object, const char *directory) {
    FOR_EACH (element, object->search_path)
        if (same_file(host_directory(writer->host, element.directory),
                      host_directory(writer->host, directory)))
            return true;
    return false;
}

static void write_run_paths(Writer *writer, const Copy *copy) {
    const Object *victim = writer->diagnosis->fault.victim;
    if (!victim || !victim->library.elf || writer->diagnosis->attempt->process->launch.glibc->musl)
        return;

    const char *name = path_basename(victim->library.path);
    for (const Object *above = victim;
         above->found_by && (above = above->found_by->requester)->library.elf;) {
        if (!lists_directory(writer, above, copy->directory))
            continue;
        if (above->library.elf->runpath)
            write_evidence(writer,
                           "The RUNPATH of %s names that directory, but a RUNPATH serves only its own file's "
                           "needs, not those of %s.",
                           above->library.path, name);
        else if (victim->library.elf->runpath)
            write_evidence(
                writer,
                "The RPATH of %s names that directory, but %s has a RUNPATH, which switches every RPATH off.",
                above->library.path, name);
    }
    if (victim->library.elf->flags_1 & DF_1_NODEFLIB)
        write_evidence(
            writer, "%s was linked with -z nodefaultlib, so the system directories are passed over.", name);
}

static void write_abandoned_list(Writer *writer) {
    FOR_EACH (step, writer->diagnosis->fault.lookup->steps)
        if (step.directory && step.candidate.library.error == ENOTDIR)
            write_evidence(writer,
                           "%s names the file %s, at which the loader gives up the rest of that list.",
                           source_phrase(writer->arena, &step), step.directory);
}

static void write_unread_conf_files(Writer *writer, const Copy *copy) {
    Strings files = host_glob(writer->host, LD_SO_CONF ".d/*");
    FOR_EACH (file, files) {
        const char *text = ends_with(file, ".conf") ? NULL : host_read_text(writer->host, file);
        LdConfLines lines = ld_conf_parse(writer->arena, text ? text : "");
        FOR_EACH (line, lines)
            if (path_is_absolute(line.text) && same_file(host_directory(writer->host, line.text),
                                                         host_directory(writer->host, copy->directory)))
                write_evidence(
                    writer,
                    "%s names that directory, but ldconfig reads only files whose names end in .conf.", file);
    }
}

static void write_musl(Writer *writer) {
    const Process *process = writer->diagnosis->attempt->process;
    if (process && process->launch.glibc->musl)
        write_evidence(
            writer, "The program uses musl, whose loader reads %s, and neither ld.so.conf nor ld.so.cache.",
            musl_path_file(writer->arena, process->launch.glibc->file.path));
}

void describe_not_on_search_path(Writer *writer) {
    const Copy *copy = best_copy(writer);
    const char *name = writer->diagnosis->name;
    write_summary(writer, copy->directory, "%s is in %s, where the loader does not look.", name,
                  copy->directory);
    if (!copy->exact)
        write_evidence(writer, "The file there is %s; the link %s is missing too.",
                       copy->candidate.library.node->name, name);
    if (copy->step && copy->place == PLACE_BESIDE)
        write_near_miss(writer, copy->step);
    if (copy->place == PLACE_SEARCHED)
        write_abandoned_list(writer);
    if (copy->place == PLACE_CONFIGURED && !streq(library_name(&copy->candidate.library), name))
        write_evidence(writer, "ld.so.conf lists that directory, but the cache knows this file only as %s.",
                       library_name(&copy->candidate.library));
    write_musl(writer);
    write_unread_conf_files(writer, copy);
    write_run_paths(writer, copy);
    write_cache_entry(writer);
    write_rejected_copies(writer);
}

void describe_stale_cache(Writer *writer) {
    const Copy *copy = copy_in(writer, PLACE_CONFIGURED, true);
    const Glibc *glibc = writer->diagnosis->attempt->process->launch.glibc;
    write_summary(writer, glibc->cache_path, "%s is in %s, but the loader's cache does not lead there.",
                  writer->diagnosis->name, copy->directory);

    ConfiguredDirectories configured = ldconfig_directories(writer->host, glibc);
    FOR_EACH (directory, configured)
        if (directory.file && streq(directory.path, copy->directory))
            write_evidence(writer,
                           "%s lists that directory, but the loader reads only %s, which ldconfig writes.",
                           directory.file, glibc->cache_path);
    if (writer->diagnosis->attempt->process->cache.file.entries.size == 0)
        write_evidence(writer, "%s is missing, damaged, or closed to you.", glibc->cache_path);
    write_cache_entry(writer);
}

void describe_missing_link(Writer *writer) {
    const Copy *copy = copy_in(writer, PLACE_CONFIGURED, false);
    const Library *library = &copy->candidate.library;
    const char *name = writer->diagnosis->name;
    const char *link = path_join(writer->arena, copy->directory, name);

    if (writer->diagnosis->cause == CAUSE_MISSING_SONAME_LINK) {
        write_summary(writer, link, "%s is there, but the link %s beside it is missing.", library->node->path,
                      name);
    } else {
        write_summary(writer, link, "%s is in %s, but the link %s is missing.", library_name(library),
                      copy->directory, name);
        write_evidence(
            writer,
            "The name without a version usually comes with a development package; ldconfig never makes it.");
    }
}

static void write_links(Writer *writer, Nodes links) {
    Strings shown = {0};
    FOR_EACH (link, links)
        if (is_library_name(link->name) && shown.n < LINKS_SHOWN_MAX &&
            strings_add(writer->arena, &shown, link->path))
            write_evidence(writer, "%s -> %s", link->path, link->target);
}

void describe_dangling_symlink(Writer *writer) {
    const Resolution *resolution = &blocked(writer)->resolution;
    const Node *link = resolution->culprit;
    write_summary(writer, link->path, "%s points at %s, which is gone.", link->path, link->target);
    if (!same_file(link, host_entry(writer->host, blocked(writer)->path)))
        write_evidence(writer, "The loader gets there from %s.", blocked(writer)->path);
    write_copies(writer, COPY_GOOD);
    write_rejected_copies(writer);
}

void describe_symlink_loop(Writer *writer) {
    write_summary(writer, blocked(writer)->path, "%s leads into a circle of links.", blocked(writer)->path);
    write_links(writer, blocked(writer)->resolution.links);
    write_copies(writer, COPY_GOOD);
}

void describe_wrong_version(Writer *writer) {
    if (writer->diagnosis->fault.kind != FAULT_LOOKUP) {
        describe_other_interface(writer);
        return;
    }
    const Copy *other = diagnosis_copy(writer->diagnosis, COPY_OTHER_MAJOR);
    write_summary(writer, writer->diagnosis->name, "%s is not installed; this host has %s.",
                  writer->diagnosis->name, library_name(&other->candidate.library));
    write_copies(writer, COPY_OTHER_MAJOR);
    write_release(writer);
    write_evidence(writer, "A link from one version's name to another's would load the wrong interface.");
}

void describe_environment_ignored(Writer *writer) {
    const Copy *copy = best_copy(writer);
    FOR_EACH (good, writer->diagnosis->good)
        if (good.place == PLACE_IGNORED && copy->place != PLACE_IGNORED)
            copy = arena_copy(writer->arena, &good, sizeof(good));

    const char *program = object_path(writer->diagnosis->attempt->process->program);
    write_summary(
        writer, program, "%s %s, so the loader ignores %s.", program, writer->diagnosis->attempt->privilege,
        copy->step->source == SOURCE_LD_LIBRARY_PATH ? "LD_LIBRARY_PATH" : "$ORIGIN in its run path");
    write_evidence(writer, "%s is in %s, which only %s names.", writer->diagnosis->name, copy->directory,
                   source_phrase(writer->arena, copy->step));
}

void describe_wrong_architecture(Writer *writer) {
    const Diagnosis *diagnosis = writer->diagnosis;
    const Library *file = blocked(writer);
    const Process *process = diagnosis->attempt->process;
    const Architecture *wanted =
        process ? process->launch.glibc->architecture : diagnosis->attempt->inquiry->native;

    if (file->elf->architecture == wanted)
        write_summary(writer, file->path, "%s %s than this processor has.", file->path,
                      diagnosis->blocker->candidate.reason);
    else
        write_summary(writer, file->path, "%s is built for %s, but the %s is %s.", file->path,
                      elf_architecture_name(writer->arena, file->elf), process ? "program" : "machine",
                      wanted->name);
    write_copies(writer, COPY_GOOD);
}

static void write_content(Writer *writer, const ElfFile *elf) {
    if (elf->defect == ELF_CUT_SHORT && elf->size_promised > elf->size)
        write_evidence(writer, "It has %ju bytes, and its headers promise at least %ju.",
                       (uintmax_t)elf->size, (uintmax_t)elf->size_promised);
    if (elf->defect != ELF_NOT_ELF)
        return;
    const char *title = crossos_title(writer->host, blocked(writer)->path);
    if (title) {
        write_evidence(writer, "It is %s.", title);
        return;
    }
    if (impostor_of(elf->head)) {
        write_evidence(writer, "It is %s.", impostor_of(elf->head)->title);
        return;
    }
    const char *text = text_trim(
        writer->arena, arena_strndup(writer->arena, (const char *)elf->head.data, elf->head.size), BLANKS);
    if (is_library_name(text) && !strpbrk(text, BLANKS))
        write_evidence(writer,
                       "It holds the text \"%s\": a link that an archive or a checkout turned into a file.",
                       text);
}

void describe_invalid_file(Writer *writer) {
    const Step *blocker = writer->diagnosis->blocker;
    const Library *file = blocked(writer);
    const char *reason = blocker->candidate.reason;
    if (blocker->candidate.outcome == OUTCOME_KERNEL_TOO_OLD)
        reason = arena_printf(writer->arena, "asks for Linux %s or later", file->elf->oldest_kernel);

    write_summary(writer, file->node->path, "%s %s.", file->node->path, reason);
    if (!streq(path_basename(file->path), file->node->name))
        write_evidence(writer, "%s leads to it.", file->path);
    if (file->elf)
        write_content(writer, file->elf);
    write_copies(writer, COPY_GOOD);
    if (writer->diagnosis->good.n > 0 && blocker == lookup_last_step(writer->diagnosis->fault.lookup) &&
        blocker->source != SOURCE_PATH)
        write_evidence(writer, "The loader stops at a bad file; it does not go on to a good one.");
}

void describe_permission_denied(Writer *writer) {
    const Library *file = blocked(writer);
    const Node *closed = file->node ? file->node : file->resolution.obstacle;
    const char *verb = S_ISDIR(closed->mode) ? "enter" : "read";

    write_summary(writer, closed->path, "%s may not %s %s.", host_subject(writer->host),
                  file->elf ? "execute" : verb, closed->path);
    write_evidence(writer, "It has mode %04o, and belongs to user %u and group %u.", closed->mode & ALLPERMS,
                   closed->uid, closed->gid);
    if (S_ISDIR(closed->mode))
        write_evidence(writer, "The loader has to pass through it to try %s, as %s says.", file->path,
                       source_phrase(writer->arena, writer->diagnosis->blocker));
    if (S_ISDIR(closed->mode) && writer->diagnosis->blocker->directory)
        write_evidence(writer, "Whether the library is in there cannot be seen.");
    write_copies(writer, COPY_GOOD);
}

void describe_noexec_mount(Writer *writer) {
    const Node *file = blocked(writer)->node;
    const Mount *mount = host_mount_of(writer->host, file->path);
    write_summary(writer, mount ? mount->point : file->path, "%s lies on %s, which is mounted noexec.",
                  file->path, mount ? mount->point : "a file system");
    write_evidence(writer, "No code can be run from there, whatever the file's mode. The loader says "
                           "\"failed to map segment\".");
    write_copies(writer, COPY_GOOD);
}

void describe_no_gpu(Writer *writer) {
    const ApiFacts *api = api_facts(writer->diagnosis->attempt->inquiry->question.api);
    if (names_api_of_absent_card(writer->diagnosis)) {
        write_summary(writer, writer->diagnosis->name, "This machine has no %s GPU, which %s needs.",
                      gpu_vendor_name(api->vendor), api->title);
        write_evidence(writer, "%s is not installed either.", writer->diagnosis->name);
        return;
    }
    write_summary(writer, writer->diagnosis->name,
                  "This machine has no NVIDIA GPU, and so no driver to supply %s.", writer->diagnosis->name);
    write_evidence(writer, "No display controller or accelerator on the PCI bus is NVIDIA's, and its kernel "
                           "module is not loaded.");
    write_rejected_copies(writer);
}

void describe_container_without_driver(Writer *writer) {
    if (write_driver_gap(writer) == GAP_ON_HOST)
        write_part(writer);
    if (writer->diagnosis->blocker)
        write_evidence(writer, "%s is an empty placeholder, left in the image by an earlier run with a GPU.",
                       blocked(writer)->node->path);
    write_rejected_copies(writer);
}
