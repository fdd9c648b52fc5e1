#include "attempt/launch.h"

#include <errno.h>

#include "base/escape.h"
#include "base/path.h"
#include "catalog/back-ends.h"
#include "catalog/families.h"
#include "host/error-words.h"
#include "loader/program.h"

static const Lookup *lookup_of_path(Arena *arena, Candidate candidate, const Library *needed_by) {
    Lookup *lookup = ARENA_NEW(arena, Lookup, .name = candidate.library.path);
    if (needed_by)
        lookup->requester = ARENA_NEW(arena, Object, .library = *needed_by);
    VEC_PUSH(arena, lookup->steps, (Step){.source = SOURCE_PATH, .candidate = candidate});
    return lookup;
}

static Candidate judge_executable(Attempt *attempt, Library file) {
    Host *host = attempt->world.host;
    const ElfFile *elf = file.elf;
    bool other_machine =
        elf && elf->machine && (!elf->architecture || !inquiry_can_run(attempt->inquiry, elf->architecture));

    /* With an emulator, such a program does run if its loader is installed. */
    if (other_machine && !(elf->architecture && elf->interpreter && host_exists(host, elf->interpreter)))
        return (Candidate){file, OUTCOME_WRONG_ARCHITECTURE, NULL};
    if (file.error == EACCES && file.node && host_may_execute(host, file.node))
        return (Candidate){file, OUTCOME_UNKNOWN, "may be run, but not read"};
    if (!elf || (elf->defect && !is_script(&file))) {
        const Architecture *architecture =
            elf && elf->architecture ? elf->architecture : attempt->inquiry->native;
        return candidate_judge(host, glibc_for(host, architecture), file);
    }
    if (file.noexec)
        return (Candidate){file, OUTCOME_NOEXEC, "lies on a file system that is mounted noexec"};
    return (Candidate){file, host_may_execute(host, file.node) ? OUTCOME_FOUND : OUTCOME_DENIED, NULL};
}

static bool is_runnable_file(Attempt *attempt, const Library *file) {
    if (file->elf)
        return is_script(file) || elf_is_program(file->elf);
    return file->error == EACCES && file->node && !is_library_name(file->node->name) &&
           host_may_execute(attempt->world.host, file->node);
}

static void choose_loader(Attempt *attempt, Start *start, const Glibc *glibc) {
    Arena *arena = attempt->inquiry->arena;
    const Library *program = start->launch.program.elf ? &start->launch.program : NULL;

    if (!glibc->file.elf) {
        start->refused =
            lookup_of_path(arena, candidate_judge(attempt->world.host, glibc, glibc->file), program);
    } else {
        start->launch.glibc = glibc;
    }
}

static void start_program(Attempt *attempt, Start *start, Library program) {
    Host *host = attempt->world.host;
    const ElfFile *elf = program.elf;
    if (!elf->interpreter) {
        attempt->undecided = !start->is_question;
        attempt_add_unchecked(attempt, program.path,
                              "it is linked statically, so what it opens later cannot be told");
        return;
    }

    start->launch.program = program;
    attempt->privilege = program_secure_reason(host, &program);
    start->launch.secure = attempt->privilege;
    choose_loader(attempt, start, glibc_at(host, elf->interpreter, elf->architecture));
}

static void admit_packed_bundle(Attempt *attempt, const char *path) {
    Arena *arena = attempt->inquiry->arena;
    attempt->undecided = true;
    attempt_add_unchecked(attempt, "the program in it", "a packed AppImage is a compressed file system");
    VEC_PUSH(arena, attempt->remarks,
             arena_printf(arena,
                          "It is a packed AppImage. Unpack it with `%s --appimage-extract`, and then ask "
                          "`gpulibctl why ./squashfs-root`.",
                          shell_quote(arena, path)));
}

static void put_ahead(Arena *arena, Start *start, Strings directories) {
    const char *old = environment_get(start->launch.environment, "LD_LIBRARY_PATH");
    directories = VEC_CLONE(directories);
    if (!is_empty(old))
        VEC_PUSH(arena, directories, old);
    if (directories.n > 0)
        start->launch.environment = environment_with(arena, start->launch.environment, "LD_LIBRARY_PATH",
                                                     strings_join(arena, directories, ":"));
}

/* Returns the program that the path comes to start. */
static const char *enter_bundle(Attempt *attempt, Start *start, const char *path) {
    Arena *arena = attempt->inquiry->arena;
    Bundle bundle = attempt->bundle = bundle_at(attempt->world.host, path);
    if (!bundle.program)
        return path;
    Strings below = {0};
    FOR_EACH (directory, bundle.directories)
        VEC_PUSH(arena, below, path_below(directory, bundle.top));
    VEC_PUSH(arena, attempt->remarks,
             arena_printf(arena, "It is an AppImage's directory, which starts %s%s.",
                          path_below(bundle.program, bundle.top) ?: bundle.program,
                          below.n > 0 ? arena_printf(arena, " with %s ahead of the host's libraries",
                                                     strings_summarize(arena, below, 3))
                                      : ""));
    put_ahead(arena, start, bundle.directories);
    return bundle.program;
}

/* Its program starts a process for it, with its directory and the one above that on the path. */
static void enter_back_end(Attempt *attempt, Start *start, const char *path) {
    Arena *arena = attempt->inquiry->arena;
    const char *own = path_dirname(arena, host_absolute(attempt->world.host, path));
    Strings directories = strings_of_one(arena, path_dirname(arena, own));
    VEC_PUSH(arena, directories, own);
    put_ahead(arena, start, directories);
}

static void start_question(Attempt *attempt, Start *start, Library file) {
    Arena *arena = attempt->inquiry->arena;
    Candidate candidate = judge_executable(attempt, file);
    attempt->root = lookup_of_path(arena, candidate, NULL);
    start->is_question = true;
    if (candidate.outcome != OUTCOME_FOUND) {
        start->refused = attempt->root;
        return;
    }

    if (is_packed_bundle(&file)) {
        admit_packed_bundle(attempt, file.path);
        return;
    }

    Library program =
        program_open(attempt->world.host, file.path, attempt->world.environment, start->launch.depth);
    candidate = is_script(&program) ? (Candidate){program, OUTCOME_INVALID, "names no usable interpreter"}
                                    : judge_executable(attempt, program);
    if (is_script(&file))
        attempt_add_unchecked(
            attempt, file.path,
            arena_printf(arena, "it is a script, so only its interpreter %s was examined", program.path));
    if (candidate.outcome == OUTCOME_FOUND)
        start_program(attempt, start, program);
    else
        start->refused = lookup_of_path(arena, candidate, &file);
}

static const char *unsuitability(const Inquiry *inquiry, const Library *program) {
    const Architecture *asked = inquiry->question.architecture;
    if (program->node && S_ISDIR(program->node->mode))
        return "A directory that holds no Python environment";
    if (!program->elf)
        return program->error == ENXIO ? "Not a regular file" : error_words(program->error);
    if (program->elf->defect || !elf_is_program(program->elf) || !program->elf->architecture)
        return "Not a program that gpulib can read";
    if (asked && asked != program->elf->architecture)
        return arena_printf(inquiry->arena, "Built for %s, not for %s", program->elf->architecture->name,
                            asked->name);
    return NULL;
}

static void start_named_program(Attempt *attempt, Start *start) {
    const Inquiry *inquiry = attempt->inquiry;
    const char *path = inquiry->question.program;
    if (!has_slash(path)) {
        const char *found = program_on_path(attempt->world.host, path, attempt->world.environment);
        path = found ? found : path;
    }
    path = enter_bundle(attempt, start, path);

    Library program =
        program_open(attempt->world.host, path, attempt->world.environment, start->launch.depth);
    const char *reason = unsuitability(inquiry, &program);
    if (reason) {
        attempt->obstacle =
            (Obstacle){OBSTACLE_BAD_PROGRAM, arena_printf(inquiry->arena, "%s: %s", program.path, reason)};
        return;
    }
    start_program(attempt, start, program);
}

Start start_prepare(Attempt *attempt, ElfDepth depth) {
    const Inquiry *inquiry = attempt->inquiry;
    const Question *question = &inquiry->question;
    Start start = {.launch = {.environment = attempt->world.environment, .depth = depth}};

    const char *path = has_slash(question->name) ? question->name : NULL;
    if (path && !question->is_observed && is_in_back_end_subdirectory(path))
        enter_back_end(attempt, &start, path);
    else if (path && !question->program && !is_library_name(path_basename(path)))
        path = enter_bundle(attempt, &start, path);
    Library file = path ? library_open(attempt->world.host, path, depth) : (Library){0};
    if (question->program)
        start_named_program(attempt, &start);
    else if (is_runnable_file(attempt, &file))
        start_question(attempt, &start, file);
    else
        choose_loader(attempt, &start, inquiry_glibc(inquiry));
    return start;
}
