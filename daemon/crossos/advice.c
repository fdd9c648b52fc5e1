#include "crossos/advice.h"

#include "base/escape.h"
#include "base/path.h"
#include "crossos/libraries.h"

_printf_(2, 3) static Hint *say(ForeignFault *fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *summary = arena_vprintf(fault->arena, format, arguments);
    va_end(arguments);
    Hint *hint = finding_add_hint(fault->arena, &fault->finding, false, "%s", summary);
    hint->in_target = true;
    return hint;
}

static const char *relative_path(Arena *arena, const char *from, const char *to) {
    const char *up = "";
    for (; !streq(from, "/") && !path_below(to, from); from = path_dirname(arena, from))
        up = path_join(arena, up, "..");
    const char *down = streq(from, "/") ? to + 1 : path_below(to, from);
    return *down ? path_join(arena, up, down) : up;
}

/* Files that were copied here lie elsewhere on the Mac, so only their places among each other hold. */
static const char *as_seen_by(const ForeignFault *fault, const Module *module, const char *path) {
    if (fault->process->disk->whole)
        return path;
    const char *relative = relative_path(fault->arena, module_directory(fault->arena, module), path);
    return *relative ? path_join(fault->arena, "@loader_path", relative) : "@loader_path";
}

static bool needs_signature(const Module *module) {
    FOR_EACH (slice, module->file.binary->slices)
        if (slice.is_signed || streq(slice.processor, "arm64"))
            return true;
    return false;
}

static const char *operand(Arena *arena, const char *path) {
    return shell_quote(arena, path[0] == '-' ? path_join(arena, ".", path) : path);
}

static void edit(ForeignFault *fault, const Module *module, const char *purpose, const char *options) {
    const char *file = operand(fault->arena, module->file.path);
    Hint *hint = say(fault, "On the Mac, %s. %s", purpose,
                     needs_signature(module)
                         ? "That breaks the file's signature, which arm64 insists on, so sign it again."
                         : "It holds however the program is started.");
    hint_add_command(fault->arena, hint, "install_name_tool %s %s", options, file);
    if (needs_signature(module))
        hint_add_command(fault->arena, hint, "codesign --force --sign - %s", file);
}

/* The directory that @rpath has to stand for, or NULL if none leads to the copy. */
static const char *run_path_for(const ForeignFault *fault) {
    const char *copy = fault->copies.good->path;
    const char *tail = starts_with(fault->lookup->name, "@rpath");
    if (is_empty(tail) || tail[0] != '/' || !ends_with(copy, tail) || streq(copy, tail))
        return NULL;
    return arena_strndup(fault->arena, copy, strlen(copy) - strlen(tail));
}

/* A run path serves all that is loaded below its holder, so it goes on the file that was asked about. */
static const Module *top_of_chain(const ForeignFault *fault) {
    const Module *module = fault->lookup->requester;
    while (module != fault->process->root->module && module->found_by->requester)
        module = module->found_by->requester;
    return module;
}

static void lead_dyld_to_copy(ForeignFault *fault) {
    Arena *arena = fault->arena;
    const Module *requester = fault->lookup->requester;
    const char *directory = run_path_for(fault);
    if (directory) {
        const Module *top = top_of_chain(fault);
        edit(fault, top, arena_printf(arena, "give %s a run path", path_basename(top->file.path)),
             arena_printf(arena, "-add_rpath %s", shell_quote(arena, as_seen_by(fault, top, directory))));
    } else {
        edit(fault, requester,
             arena_printf(arena, "make %s ask for that copy", path_basename(requester->file.path)),
             arena_printf(arena, "-change %s %s", shell_quote(arena, fault->lookup->name),
                          shell_quote(arena, as_seen_by(fault, requester, fault->copies.good->path))));
    }
}

static void lead_windows_to_copy(ForeignFault *fault) {
    const ForeignDisk *disk = fault->process->disk;
    const char *directory = path_dirname(fault->arena, fault->copies.good->path);
    if (disk->whole)
        directory = arena_printf(fault->arena, "C:%s",
                                 strings_join(fault->arena, text_split(fault->arena, directory, "/"), "\\"));
    say(fault,
        "On Windows, add %s to PATH and start the program anew, or copy the DLLs from there into the "
        "program's folder. Python 3.8 and later ignore PATH: call os.add_dll_directory() first.",
        directory);
}

static void use_copy(ForeignFault *fault) {
    const ForeignFile *copy = fault->copies.good;
    if (fault->process->disk->platform == PLATFORM_WINDOWS && !fault->blocker &&
        !has_slash(fault->lookup->name))
        lead_windows_to_copy(fault);
    else if (fault->process->disk->platform == PLATFORM_WINDOWS && fault->blocker)
        say(fault, "Move %s aside, and put %s in its place.", fault->blocker->file.path, copy->path);
    else if (fault->lookup == fault->process->root || !fault->lookup->requester)
        say(fault, "Open %s instead, by its whole path.", copy->path);
    else if (copy->resolution.exposed)
        say(fault, "Any user could have put %s there. If you trust it, move it beside %s and ask again.",
            copy->path, fault->lookup->requester->file.path);
    else
        lead_dyld_to_copy(fault);
}

static void match_architecture(ForeignFault *fault) {
    const ForeignFile *file = &fault->blocker->file;
    const Module *program = fault->process->program;
    const char *other = file->binary->slices.items[0].processor;
    say(fault, "Use the %s build of %s.", fault->process->processor, path_basename(file->path));
    if (program && fault->lookup == fault->process->root)
        say(fault, "Run the %s build of %s.", other, path_basename(program->file.path));
}

static void install(ForeignFault *fault) {
    const char *name = path_basename(fault->lookup->name);
    const ForeignLibrary *known = foreign_library(fault->process->disk->platform, name);
    bool windows = fault->process->disk->platform == PLATFORM_WINDOWS;
    const char *verb = fault->blocker ? "Reinstall" : "Install";
    say(fault, "%s %s, which comes with %s.%s", verb, name,
        known ? known->source : "the software that it is part of",
        windows ? " Do not fetch it from a DLL download site." : "");
    if (fault->finding.cause == CAUSE_WRONG_VERSION && fault->lookup->requester)
        say(fault, "Use a build of %s for the version that is there. Renaming a library does not work.",
            path_basename(fault->lookup->requester->file.path));
}

void add_foreign_advice(ForeignFault *fault) {
    const ForeignLookup *lookup = fault->lookup;
    if (fault->copies.good)
        use_copy(fault);
    else if (lookup->module)
        say(fault, "Use the release of %s that %s was built with; this one is probably older.", lookup->name,
            path_basename(lookup->requester->file.path));
    else if (fault->blocker && fault->blocker->outcome == OUTCOME_WRONG_ARCHITECTURE)
        match_architecture(fault);
    else
        install(fault);
}
