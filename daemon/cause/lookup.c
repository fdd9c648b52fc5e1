/* Words for a search that found no file which loads. */
#include <errno.h>

#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "cause/writer.h"
#include "crossos/crossos.h"
#include "formats/settings.h"
#include "host/mounts.h"
#include "loader/ldconfig.h"
#include "loader/musl.h"

enum {
    LINKS_SHOWN_MAX = 8,
};

/* What a file that should have been a library often turns out to be. */
static const struct {
    const char *mark;
    const char *meaning;
} impostors[] = {
    {"version https://git-lfs", "It is a Git LFS pointer: the library itself was never fetched."},
    {"GNU ld script", "It is a linker script, which only the linker understands."},
    {"INPUT", "It is a linker script, which only the linker understands."},
    {"GROUP", "It is a linker script, which only the linker understands."},
    {"<html", "It is a web page: the download failed."},
    {"<!DOCTYPE", "It is a web page: the download failed."},
    {"!<arch>", "It is a static library."},
    {"This program cannot be run in DOS", "It is a Windows library."},
};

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

static void write_release(Writer *writer) {
    CudaMajors majors = cuda_majors_of(writer->diagnosis->name);
    if (majors.oldest && majors.oldest == majors.newest)
        write_evidence(writer, "%s belongs to CUDA %u.", writer->diagnosis->name, majors.oldest);
}

static void not_installed(Writer *writer) {
    const Fault *fault = &writer->diagnosis->fault;
    const Family *family = is_library_name(fault->name) ? family_of(fault->name) : NULL;
    if (has_slash(fault->name)) {
        write_summary(writer, fault->name, "%s does not exist.", fault->name);
        write_copies(writer, COPY_GOOD);
    } else if (!is_library_name(fault->name)) {
        write_summary(
            writer, fault->name,
            "No library has the name \"%s\". The loader adds neither \"lib\" nor \".so\" to a name.",
            fault->name);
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

static void not_on_search_path(Writer *writer) {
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

static void stale_cache(Writer *writer) {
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

static void missing_link(Writer *writer) {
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

static void dangling_symlink(Writer *writer) {
    const Resolution *resolution = &blocked(writer)->resolution;
    const Node *link = resolution->culprit;
    write_summary(writer, link->path, "%s points at %s, which is gone.", link->path, link->target);
    if (!same_file(link, host_entry(writer->host, blocked(writer)->path)))
        write_evidence(writer, "The loader gets there from %s.", blocked(writer)->path);
    write_copies(writer, COPY_GOOD);
    write_rejected_copies(writer);
}

static void symlink_loop(Writer *writer) {
    write_summary(writer, blocked(writer)->path, "%s leads into a circle of links.", blocked(writer)->path);
    write_links(writer, blocked(writer)->resolution.links);
    write_copies(writer, COPY_GOOD);
}

static void wrong_version(Writer *writer) {
    const Copy *other = diagnosis_copy(writer->diagnosis, COPY_OTHER_MAJOR);
    write_summary(writer, writer->diagnosis->name, "%s is not installed; this host has %s.",
                  writer->diagnosis->name, library_name(&other->candidate.library));
    write_copies(writer, COPY_OTHER_MAJOR);
    write_release(writer);
    write_evidence(writer, "A link from one version's name to another's would load the wrong interface.");
}

static void environment_ignored(Writer *writer) {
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

static void wrong_architecture(Writer *writer) {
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
    FOR_ROWS (impostor, impostors) {
        if (span_after(elf->head, impostor->mark).data) {
            write_evidence(writer, "%s", impostor->meaning);
            return;
        }
    }
    const char *text = text_trim(
        writer->arena, arena_strndup(writer->arena, (const char *)elf->head.data, elf->head.size), BLANKS);
    if (is_library_name(text) && !strpbrk(text, BLANKS))
        write_evidence(writer,
                       "It holds the text \"%s\": a link that an archive or a checkout turned into a file.",
                       text);
}

static void invalid_file(Writer *writer) {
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

static void permission_denied(Writer *writer) {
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

static void noexec_mount(Writer *writer) {
    const Node *file = blocked(writer)->node;
    const Mount *mount = host_mount_of(writer->host, file->path);
    write_summary(writer, mount ? mount->point : file->path, "%s lies on %s, which is mounted noexec.",
                  file->path, mount ? mount->point : "a file system");
    write_evidence(writer, "No code can be run from there, whatever the file's mode. The loader says "
                           "\"failed to map segment\".");
    write_copies(writer, COPY_GOOD);
}

static void no_gpu(Writer *writer) {
    write_summary(writer, writer->diagnosis->name,
                  "This machine has no NVIDIA GPU, and so no driver to supply %s.", writer->diagnosis->name);
    write_evidence(writer, "No display controller or accelerator on the PCI bus is NVIDIA's, and its kernel "
                           "module is not loaded.");
    write_rejected_copies(writer);
}

static void container_without_driver(Writer *writer) {
    const Machine *machine = inquiry_machine(writer->diagnosis->attempt->inquiry);
    write_summary(writer, writer->diagnosis->name, "This container was started without the host's %s.",
                  writer->diagnosis->name);
    if (writer->diagnosis->blocker)
        write_evidence(writer, "%s is an empty placeholder, left in the image by an earlier run with a GPU.",
                       blocked(writer)->node->path);
    if (machine->module_version)
        write_evidence(
            writer,
            "The host has driver %s loaded. Its libraries are mounted in when a container is created.",
            machine->module_version);
    write_rejected_copies(writer);
}

static void (*const describers[CAUSE_COUNT])(Writer *) = {
    [CAUSE_NOT_INSTALLED] = not_installed,
    [CAUSE_NOT_ON_SEARCH_PATH] = not_on_search_path,
    [CAUSE_STALE_CACHE] = stale_cache,
    [CAUSE_MISSING_SONAME_LINK] = missing_link,
    [CAUSE_MISSING_DEV_LINK] = missing_link,
    [CAUSE_DANGLING_SYMLINK] = dangling_symlink,
    [CAUSE_SYMLINK_LOOP] = symlink_loop,
    [CAUSE_WRONG_VERSION] = wrong_version,
    [CAUSE_ENVIRONMENT_IGNORED] = environment_ignored,
    [CAUSE_WRONG_ARCHITECTURE] = wrong_architecture,
    [CAUSE_INVALID_FILE] = invalid_file,
    [CAUSE_PERMISSION_DENIED] = permission_denied,
    [CAUSE_NOEXEC_MOUNT] = noexec_mount,
    [CAUSE_NO_GPU] = no_gpu,
    [CAUSE_CONTAINER_WITHOUT_DRIVER] = container_without_driver,
};

void describe_lookup(Writer *writer) {
    describers[writer->diagnosis->cause](writer);
}
