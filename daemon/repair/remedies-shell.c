/* Remedies that need no root, and last as long as the caller's shell. */
#include "base/path.h"
#include "host/mounts.h"
#include "repair/proposer.h"

static Action prepend(const char *variable, const char *value) {
    return (Action){ACTION_PREPEND_VARIABLE, .name = variable, .value = value};
}

static void drop_from_list(Proposer *proposer, const char *variable, const char *separators,
                           const char *unwanted) {
    Action action = without_element(proposer->arena, proposer->diagnosis->attempt->world.environment,
                                    variable, separators, unwanted);
    if (action.name)
        propose(proposer, &action, 1, "take %s out of %s", *unwanted ? unwanted : "the empty element",
                variable);
}

void drop_from_environment(Proposer *proposer) {
    const Diagnosis *diagnosis = proposer->diagnosis;
    if (diagnosis->fault.lookup)
        drop_from_list(proposer, "LD_PRELOAD", " :", diagnosis->fault.lookup->name);
    if (diagnosis->blocker && diagnosis->blocker->source == SOURCE_LD_LIBRARY_PATH)
        drop_from_list(proposer, "LD_LIBRARY_PATH", ":;", diagnosis->blocker->directory);
}

/* Never a system directory: it would outrank the RUNPATH of every program, for every library in it. */
static bool is_system_directory(const Proposer *proposer, const char *path) {
    const Node *directory = host_directory(proposer->host, path);
    FOR_EACH (system, proposer->diagnosis->attempt->process->launch.glibc->default_directories)
        if (same_file(directory, host_directory(proposer->host, system)))
            return true;
    return false;
}

void prepend_directory(Proposer *proposer) {
    FOR_EACH (copy, proposer->copies)
        if (copy.exact && !strpbrk(copy.directory, ":;") && !is_system_directory(proposer, copy.directory))
            propose(proposer, ACTIONS(prepend("LD_LIBRARY_PATH", copy.directory)),
                    "extend LD_LIBRARY_PATH, in this shell only");
}

/* For the links that answer this question, and no other. */
static const char *private_directory(const Inquiry *inquiry) {
    return path_join(inquiry->arena, HOME_PLACEHOLDER "/.local/lib/gpulib",
                     plain_stem(inquiry->arena, inquiry->question.name));
}

/* The simulation's home is made up, so the real one's mount is looked at here. */
static bool home_allows_code(const Proposer *proposer) {
    const char *home = environment_get(proposer->diagnosis->attempt->world.environment, "HOME");
    if (is_empty(home))
        return false;
    host_refuse(proposer->host, "HOME");
    const Node *directory = host_refusal(proposer->host) ? NULL : host_directory(proposer->host, home);
    const Mount *mount = directory ? host_mount_of(proposer->host, directory->path) : NULL;
    return mount && !mount->noexec;
}

void link_privately(Proposer *proposer) {
    const Diagnosis *diagnosis = proposer->diagnosis;
    const char *directory = private_directory(diagnosis->attempt->inquiry);
    const char *path = path_join(proposer->arena, directory, diagnosis->name);
    Action make_directory = {ACTION_MAKE_DIRECTORY, .path = directory};

    FOR_EACH (copy, proposer->copies)
        propose(proposer,
                ACTIONS(make_directory, make_link(path, lasting_path(proposer, &copy)),
                        prepend("LD_LIBRARY_PATH", directory)),
                "link %s into a directory of your own, and use that in this shell",
                library_name(&copy.candidate.library));

    const Library *blocked = diagnosis->blocker ? &diagnosis->blocker->candidate.library : NULL;
    if (blocked && diagnosis->cause == CAUSE_NOEXEC_MOUNT && !blocked->resolution.exposed &&
        home_allows_code(proposer))
        propose(proposer,
                ACTIONS(make_directory, {ACTION_COPY_FILE, .path = blocked->node->path, .value = path},
                        prepend("LD_LIBRARY_PATH", directory)),
                "copy %s into your home directory, and use that copy in this shell", diagnosis->name);
}

static void preload_file(Proposer *proposer, const char *path, const char *purpose) {
    /* Every program of the shell gets it, and one with another C library would not start. */
    bool suits_shell =
        is_for_musl(proposer) == inquiry_ldconfig_glibc(proposer->diagnosis->attempt->inquiry)->musl;
    if (suits_shell && !strpbrk(path, ": ") && !host_resolve(proposer->host, path).exposed)
        propose(proposer, ACTIONS(prepend("LD_PRELOAD", host_absolute(proposer->host, path))),
                "preload %s in this shell, %s", path, purpose);
}

void preload(Proposer *proposer) {
    const Diagnosis *diagnosis = proposer->diagnosis;
    if (diagnosis->fault.kind == FAULT_STATIC_TLS)
        preload_file(proposer, diagnosis->fault.suspect->library.path,
                     "so that its thread-local data is set up at the start");
    if (diagnosis->supplier)
        preload_file(proposer, diagnosis->supplier, "which has what is missing");
    FOR_EACH (copy, proposer->copies)
        if (diagnosis->blocker && diagnosis->blocker->source == SOURCE_RPATH)
            preload_file(proposer, copy.candidate.library.path, "since nothing else outranks an RPATH");
}

void allow_executable_stack(Proposer *proposer) {
    if (proposer->diagnosis->fault.kind == FAULT_EXECUTABLE_STACK)
        propose(proposer, ACTIONS(prepend("GLIBC_TUNABLES", EXECUTABLE_STACK_TUNABLE)),
                "allow executable stacks in this shell, which gives up a protection");
}
