#include "trace/unseen.h"

#include "answer/finding.h"
#include "base/path.h"
#include "inquiry/report.h"
#include "loader/program.h"

#define DEFAULT_PATH "/bin:/usr/bin" /* of execvp() */

enum {
    PROGRAMS_MAX = 512,
};

typedef struct Search {
    const Inquiry *inquiry;
    const TracedRun *run;
    Answer *answer;
    Strings examined;
    TracedLoads loads;
} Search;

static const char *path_of(const Inquiry *inquiry, const TracedLaunch *launch) {
    Environment environment = launch->surroundings.environment;
    const char *directory = launch->surroundings.directory;
    if (has_slash(launch->program))
        return path_is_absolute(launch->program) || !directory
                   ? launch->program
                   : path_join(inquiry->arena, directory,
                               starts_with(launch->program, "./") ?: launch->program);
    if (!environment_get(environment, "PATH"))
        environment = environment_with(inquiry->arena, environment, "PATH", DEFAULT_PATH);
    return program_on_path(inquiry->host, launch->program, environment);
}

/* Without /proc, a process knows only the name that it was started under. */
static bool was_seen(const Trace *trace, const Node *program, const char *name) {
    FOR_EACH (process, trace->processes)
        if (streq(process.program, program->path) || streq(process.program, name))
            return true;
    return false;
}

/* NULL for a file that is no program. */
static const char *blindness(const Inquiry *inquiry, const Library *program) {
    const char *privilege = program_secure_reason(inquiry->host, program);
    if (privilege)
        return arena_printf(inquiry->arena, "it %s, so what it loaded could not be watched", privilege);
    if (!program->elf || program->elf->defect)
        return NULL;
    const char *loader = path_basename(program->elf->interpreter ? program->elf->interpreter : program->path);
    if (starts_with(loader, "ld-musl-"))
        return "it uses musl, whose loader cannot be watched";
    if (!program->elf->interpreter)
        return "it is linked statically, so what it loaded could not be watched";
    return "the tracer could not be put into it, so what it loaded was not seen";
}

static bool is_glibc_loader(const Library *program) {
    return matches_any(program->node->name, STRINGS("ld-linux*", "ld64.so*", "ld-2.*.so"));
}

/* A script needs no "#!": the shell and execvp() give such a file to sh. */
static bool is_plain_text(const Library *file) {
    return file->elf && !is_script(file) && file->elf->size > 0 &&
           !memchr(file->elf->head.data, '\0', file->elf->head.size) &&
           !span_starts_with(file->elf->head, "\177ELF");
}

static void report_text_file(Search *search, const Library *file) {
    Arena *arena = search->inquiry->arena;
    Finding finding = finding_new(
        arena, (Finding){CAUSE_PERMISSION_DENIED, SEVERITY_ERROR, file->node->name, file->node->path},
        "You may not execute %s.", file->node->path);
    finding_add_evidence(arena, &finding, "It is a text with mode %04o, and has no \"#!\" line.",
                         file->node->mode & ALLPERMS);
    finding_add_hint(arena, &finding, false,
                     "Put its interpreter, such as sh or python3, before it in the command.");
    if (file->node->uid == host_options(search->inquiry->host)->caller) {
        Hint *hint = finding_add_hint(arena, &finding, false, "If it is a shell script, make it executable.");
        VEC_PUSH(arena, hint->actions, (Action){ACTION_CHANGE_MODE, .path = file->node->path, .value = "+x"});
    }
    report_add(search->answer, finding);
}

static void examine(Search *search, const TracedLaunch *launch) {
    const Inquiry *inquiry = search->inquiry;
    const char *path = path_of(inquiry, launch);
    if (!path)
        return;
    Library program = program_open(inquiry->host, path, launch->surroundings.environment, ELF_HEADERS);
    if (program.node &&
        (was_seen(&search->run->trace, program.node, launch->program) || is_glibc_loader(&program)))
        return;

    Library file = library_open(inquiry->host, path, ELF_HEADERS);
    if (is_plain_text(&file)) {
        if (!host_may_execute(inquiry->host, file.node))
            report_text_file(search, &file);
        return;
    }

    const char *reason = program.node ? blindness(inquiry, &program) : NULL;
    if (reason && search->run->executed)
        report_unchecked(search->answer, program.path, reason);
    /* A program that the command built and removed again has no fault to show. */
    if (host_exists(inquiry->host, path))
        VEC_PUSH(inquiry->arena, search->loads,
                 (TracedLoad){FATE_UNSEEN, path, .surroundings = launch->surroundings});
}

static void examine_launches(Search *search) {
    FOR_EACH (launch, search->run->trace.launches) {
        if (search->examined.n == PROGRAMS_MAX) {
            report_unchecked(search->answer, "whether further programs could be watched",
                             "there were too many");
            return;
        }
        if (!strings_add(search->inquiry->arena, &search->examined, launch.program))
            continue;
        if (launch.out_of_reach)
            report_unchecked(search->answer, launch.program,
                             "it ran as another user or in another root, where it cannot be watched");
        else
            examine(search, &launch);
    }
}

TracedLoads find_unseen(const Inquiry *inquiry, const TracedRun *run, Answer *answer) {
    Search search = {inquiry, run, answer};
    Surroundings callers = {inquiry->question.environment, host_options(inquiry->host)->directory};
    examine(&search, &(TracedLaunch){run->program, callers});
    examine_launches(&search);

    FOR_EACH (process, run->trace.processes) {
        if (!process.withdrawn || !strings_add(inquiry->arena, &search.examined, process.program))
            continue;
        report_unchecked(answer, process.program,
                         "it needs more static TLS than this glibc leaves a watched program");
        VEC_PUSH(inquiry->arena, search.loads,
                 (TracedLoad){FATE_UNSEEN, process.program, .surroundings = process.surroundings});
    }
    if (run->trace.incomplete)
        report_unchecked(answer, "the later part of the command",
                         "the trace was full; run a smaller part of the command");
    if (run->left_processes)
        report_unchecked(answer, "processes that are still running",
                         "they were watched only until the command ended");
    return search.loads;
}
