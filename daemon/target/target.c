#include "target/target.h"

#include "base/notebook.h"
#include "base/path.h"
#include "catalog/families.h"
#include "formats/proc-files.h"
#include "loader/program.h"
#include "target/confinement.h"
#include "target/container-search.h"
#include "target/desktop.h"
#include "target/kernelspec.h"
#include "target/service.h"

typedef struct Observer {
    Host *host;
    Arena *arena;
    pid_t pid;
    const char *prefix; /* what the kernel puts before the paths of a process that is in a chroot */
} Observer;

static const char *proc_path(const Observer *observer, const char *name) {
    return arena_printf(observer->arena, "/proc/%d/%s", (int)observer->pid, name);
}

static const char *read_text(const Observer *observer, const char *name) {
    return host_read_kernel_text(observer->host, proc_path(observer, name)) ?: "";
}

static MappedFile as_seen_inside(const Observer *observer, MappedFile file) {
    const char *below = file.path && observer->prefix ? path_below(file.path, observer->prefix) : NULL;
    return (MappedFile){below ? path_join(observer->arena, "/", below) : file.path, file.deleted};
}

static MappedFile read_link(const Observer *observer, const char *name) {
    const Node *link = host_entry(observer->host, proc_path(observer, name));
    return link && link->target ? as_seen_inside(observer, process_link_parse(observer->arena, link->target))
                                : (MappedFile){0};
}

/* An upgrade may leave the old file where it is, and only point the soname's link at a new one beside it. */
static bool has_given_way(Host *inside, const Library *library) {
    const Node *current = host_resolve_at(inside, library->node->parent, library_name(library)).node;
    return current && !same_file(current, library->node);
}

static void read_libraries(const Observer *observer, Host *inside, Target *target) {
    MappedFiles files = process_maps_parse(observer->arena, read_text(observer, "maps"));
    FOR_EACH (mapped, files) {
        MappedFile file = as_seen_inside(observer, mapped);
        if (!is_library_name(path_basename(file.path)) &&
            (file.deleted || streq_ptr(file.path, target->program)))
            continue;
        Library library = library_open(inside, file.path, ELF_HEADERS);
        bool replaced =
            file.deleted || library.error == ENOENT || (library.elf && has_given_way(inside, &library));
        strings_add(observer->arena, replaced ? &target->replaced : &target->loaded, file.path);
    }
}

static void read_old_run_path(const Observer *observer, Target *target) {
    Arena *arena = observer->arena;
    const ElfFile *elf = headers_of_process(observer->host, observer->pid);
    if (elf)
        target->old_run_path =
            text_words(arena, run_path_at(arena, elf, path_dirname(arena, target->program)), ":");
    unchecked_add(arena, &target->unchecked, target->program,
                  "it was deleted or replaced after the start, so its run path counts only as a last resort");
}

static const char *read_files(Observer *observer, Target *target) {
    _cleanup_(host_closep) Host *inside = NULL;
    target->root = proc_path(observer, "root");
    target->mounts = ARENA_NEW(observer->arena, MountTable, .fd = -1,
                               .mounts = mounts_parse(observer->arena, read_text(observer, "mountinfo")));
    const HostOptions *own = host_options(observer->host);
    HostOptions options = {target->root, .mounts = target->mounts, .progress = own->progress,
                           .blind_spots = host_blind_spots(observer->host), .disk = own->disk};
    int r = host_new(observer->arena, &options, &inside);
    if (r < 0)
        return strerror(-r);

    target->foreign = !same_file(host_directory(inside, "/"), host_directory(observer->host, "/"));
    observer->prefix = read_link(observer, "root").path;
    target->directory = read_link(observer, "cwd").path ?: "/";
    target->program = read_link(observer, "exe").path;
    target->only_launches = target->program && is_launcher(target->program);
    read_libraries(observer, inside, target);
    BlindSpots unseen = host_blind_spots(inside);
    FOR_EACH (spot, unseen)
        host_add_blind_spot(observer->host, spot.path, spot.reason);
    if (target->program && read_link(observer, "exe").deleted)
        read_old_run_path(observer, target);
    return NULL;
}

static bool has_terminal(const Observer *observer) {
    FOR_STRINGS (stream, STRINGS("fd/0", "fd/1", "fd/2")) {
        const Node *link = host_entry(observer->host, proc_path(observer, stream));
        if (link && link->target && matches_any(link->target, STRINGS("/dev/pts/*", "/dev/tty*")))
            return true;
    }
    return false;
}

static int64_t start_time(const Observer *observer) {
    const HostFacts *facts = host_facts(observer->host);
    return facts->booted +
           process_stat_parse(observer->arena, read_text(observer, "stat")).start * facts->tick;
}

/* setproctitle() takes the room of the start-up environment, and pads it. */
static bool is_overwritten(Strings assignments) {
    FOR_EACH (assignment, assignments)
        if (!strchr(assignment, '='))
            return true;
    return false;
}

static void observe_confinement(const Observer *observer, Target *target) {
    Confinement confinement = confinement_of_process(
        observer->host, arena_printf(observer->arena, "/proc/%d", (int)observer->pid), target->unit);
    target->confinement = arena_copy(observer->arena, &confinement, sizeof(confinement));
}

/* For a process of our own namespace, the file tells of that one's parent instead. */
static IdMap read_id_map(const Observer *observer, const char *name) {
    const char *text = read_text(observer, name);
    const char *own = host_read_kernel_text(observer->host, path_join(observer->arena, "/proc/self", name));
    return own && !streq(text, own) ? id_map_parse(observer->arena, text) : (IdMap){0};
}

static const char *observe(Observer *observer, Target *target) {
    ProcessStatus status = process_status_parse(observer->arena, read_text(observer, "status"));
    if (!status.valid || status.is_zombie)
        return status.valid ? "It has ended" : "No such process";

    Span variables = {0};
    if (host_read_kernel_file(observer->host, proc_path(observer, "environ"), &variables) < 0 ||
        !read_link(observer, "root").path)
        return status.user == host_options(observer->host)->caller
                   ? "It is privileged, or the kernel's; only root may look into it"
                   : arena_printf(observer->arena, "It belongs to user %u; ask as that user or as root",
                                  status.user);

    target->pid = observer->pid;
    target->started = start_time(observer);
    Strings assignments = process_words_parse(observer->arena, variables);
    target->environment = environment_of_assignments(observer->arena, assignments);
    target->environment_is_lost = assignments.n > 0 ? is_overwritten(assignments) : variables.size > 0;
    target->has_terminal = has_terminal(observer);
    target->identity = (Identity){
        .user = status.user, .overrides_modes = status.overrides_modes, .hidden = target->identity.hidden};
    target->identity.user_map = read_id_map(observer, "uid_map");
    target->identity.group_map = read_id_map(observer, "gid_map");
    VEC_PUSH(observer->arena, target->identity.groups, status.group);
    FOR_EACH (group, status.groups)
        VEC_PUSH(observer->arena, target->identity.groups, group);
    return read_files(observer, target);
}

/* A virtual environment shows only in the path that its interpreter was started by. */
static void recognise_python(const Observer *observer, Target *target) {
    Span bytes = {0};
    if (!target->program || !starts_with(path_basename(target->program), "python") ||
        host_read_kernel_file(observer->host, proc_path(observer, "cmdline"), &bytes) < 0)
        return;
    Strings words = process_words_parse(observer->arena, bytes);
    const char *named = words.n > 0 && !target->foreign ? words.items[0] : "";
    if (!has_slash(named))
        named = program_on_path(observer->host, named, target->environment) ?: "";
    else if (!path_is_absolute(named))
        named = path_join(observer->arena, target->directory, named);
    if (same_file(host_resolve(observer->host, named).node,
                  host_resolve(observer->host, target->program).node))
        target->program = named;

    target->is_notebook |=
        starts_notebook_kernel(words) || environment_get(target->environment, "JPY_PARENT_PID");
    if (target->is_notebook && !target->foreign)
        target->kernelspec = kernelspec_of(observer->host, target->environment, target->program);
    /* A hint would read more of it. */
    if (target->kernelspec && host_is_snapshot(observer->host))
        kernelspec_with(observer->host, target->kernelspec, (Environment){0});
}

/* Whatever a login or a terminal starts lies in some service's group too, and no drop-in is meant for that.
 */
static const Unit *unit_that_started(const Observer *observer, const Target *target) {
    const char *group = process_cgroup_parse(observer->arena, read_text(observer, "cgroup"));
    const char *started = environment_get(target->environment, "SYSTEMD_EXEC_PID");
    pid_t parent = process_status_parse(observer->arena, read_text(observer, "status")).parent;
    pid_t first = started ? (pid_t)leading_number(started) : 0;
    bool is_main = first ? first == target->pid || (first == parent && !target->has_terminal)
                         : parent == 1 && environment_get(target->environment, "INVOCATION_ID");
    Target written = {0};
    if (!group || !is_main || !matches_any(group, STRINGS("*.service")) ||
        starts_with(path_basename(group), "app-") ||
        service_as_written(observer->host, path_basename(group), target->environment, &written))
        return NULL;
    return written.unit;
}

/* What looks like a missing process or unit may only be unreadable. */
static const char *describe_problem(Host *host, const char *title, const char *problem) {
    BlindSpots spots = host_blind_spots(host);
    if (spots.n > 0)
        return arena_printf(host_arena(host), "%s: %s: %s", title, spots.items[0].path,
                            spots.items[0].reason);
    return arena_printf(host_arena(host), "%s: %s", title, problem);
}

/* What a launcher could load says nothing of its sandbox, so the observer moves on to the program inside. */
static void enter_sandbox(Observer *observer, Target *target) {
    const char *name = process_stat_parse(observer->arena, read_text(observer, "stat")).name;
    if (!name || !is_parent_launcher(name))
        return;
    _cleanup_(process_table_done) ProcessTable table = {0};
    const RunningProcess *launcher =
        process_table_read(observer->host, &table) < 0 ? NULL : process_with_id(&table, observer->pid);
    const RunningProcess *program = launcher ? program_behind(&table, launcher) : NULL;
    if (!program || program == launcher)
        return;
    VEC_PUSH(observer->arena, target->route,
             arena_printf(observer->arena, "Process %d (%s) only starts a sandbox, in which process %d runs.",
                          (int)launcher->pid, name, (int)program->pid));
    observer->pid = program->pid;
}

const char *target_of_process(Host *host, pid_t pid, Target *ret) {
    Observer observer = {host, host_arena(host), pid};
    Target target = {0};
    enter_sandbox(&observer, &target);
    target.title = arena_printf(observer.arena, "process %d", (int)observer.pid);
    const char *problem = observe(&observer, &target);
    if (problem)
        return describe_problem(host, target.title, problem);

    recognise_python(&observer, &target);
    target.unit = target.is_notebook ? NULL : unit_that_started(&observer, &target);
    observe_confinement(&observer, &target);
    if (!target.unit && !target.is_notebook && !target.has_terminal && !target.foreign)
        target.desktop_entry = desktop_entry_of(
            host, target.environment, process_cgroup_parse(observer.arena, read_text(&observer, "cgroup")),
            target.program);
    /* A hint would read more of it. */
    if (target.desktop_entry && host_is_snapshot(host))
        desktop_entry_with(host, target.desktop_entry, "");
    *ret = target;
    return NULL;
}

const char *target_of_container(Host *host, const char *name, Environment callers, Target *ret) {
    Arena *arena = host_arena(host);
    _cleanup_(process_table_done) ProcessTable table = {0};
    FoundContainer container = {0};
    int r = process_table_read(host, &table);
    const char *problem = r < 0 ? strerror(-r) : find_container(&table, name, callers, &container);
    if (problem)
        return arena_printf(arena, "container %s: %s", name, problem);

    const RunningProcess *program = program_behind(&table, container.first);
    problem = target_of_process(host, program->pid, ret);
    if (problem)
        return arena_printf(arena, "%s, %s", container.title, problem);
    if (ret->pid == program->pid && ret->started != program->started)
        return arena_printf(arena, "%s: It has just ended", container.title);
    VEC_INSERT(arena, ret->route, 0,
               arena_printf(arena, "Process %d runs in %s.", (int)program->pid, container.title));
    return NULL;
}

const char *target_of_python(Host *host, pid_t pid, Environment callers, Target *ret) {
    Arena *arena = host_arena(host);
    Observer observer = {host, arena, pid};
    const char *problem = observe(&observer, ret);
    if (problem || ret->foreign || ret->environment_is_lost)
        return problem ? problem : "Its root or its variables cannot be compared";

    recognise_python(&observer, ret);
    observe_confinement(&observer, ret);
    ret->title =
        arena_printf(arena, "%s (process %d)",
                     ret->is_notebook ? "the notebook's kernel" : "the Python that started this", (int)pid);
    ret->has_terminal = true;
    FOR_STRINGS (name, STRINGS("LD_LIBRARY_PATH", "LD_PRELOAD"))
        callers = environment_with(arena, callers, name, environment_get(ret->environment, name));
    ret->environment = callers;
    return NULL;
}

const char *target_of_unit(Host *host, const char *name, Environment callers, Target *ret) {
    Arena *arena = host_arena(host);
    const char *problem = service_as_written(host, name, callers, ret);
    if (problem)
        return describe_problem(host, name, problem);

    pid_t main_process = service_process(host, ret->unit);
    Observer observer = {host, arena, main_process};
    Target running = {.title = ret->title, .unit = ret->unit, .identity.hidden = ret->identity.hidden};
    ret->only_launches = ret->program && is_launcher(ret->program);
    if (observer.pid)
        enter_sandbox(&observer, &running);
    bool is_observed = observer.pid && !observe(&observer, &running);
    if (ret->unit->is_partly_unknown && (!is_observed || running.environment_is_lost))
        return describe_problem(host, name, "Its variables are not known");
    if (is_observed) {
        if (running.environment_is_lost)
            running.environment = ret->environment;
        running.environment_is_lost = false;
        /* The unit's variables and paths are the launcher's, so a drop-in would be no repair. */
        if (running.pid != main_process && running.foreign) {
            running.unit = NULL;
            running.identity.hidden = (Strings){0};
        }
        recognise_python(&observer, &running);
        observe_confinement(&observer, &running);
        *ret = running;
    } else if (observer.pid) {
        unchecked_add(arena, &ret->unchecked,
                      arena_printf(arena, "its running process %d", (int)observer.pid),
                      "only root may look into it, so this is about its next start");
    }
    return NULL;
}

const Unit *own_unit(Host *host) {
    Arena *arena = host_arena(host);
    const char *group = process_cgroup_parse(arena, host_read_kernel_text(host, "/proc/self/cgroup") ?: "");
    Unit *unit = ARENA_NEW(arena, Unit, .name = NULL);
    bool is_service = group && matches_any(group, STRINGS("*/system.slice/*.service"));
    return is_service && !unit_load(host, path_basename(group), (Environment){0}, unit) ? unit : NULL;
}

const Confinement *own_confinement(Host *host) {
    static const char key;
    const Confinement **known = host_memo(host, &key, sizeof(const Confinement *));
    if (!*known) {
        Confinement confinement = confinement_of_process(host, "/proc/self", own_unit(host));
        *known = arena_copy(host_arena(host), &confinement, sizeof(confinement));
    }
    return *known;
}

static bool is_ours(const Identity *identity, const Identity *self) {
    bool same = identity->user == self->user && identity->hidden.n == 0 && identity->group_map.n == 0;
    FOR_EACH (group, self->groups)
        same &= identity_has_group(identity, group);
    FOR_EACH (group, identity->groups)
        same &= identity_has_group(self, group);
    return same;
}

void target_adjust_host(const Target *target, const Host *own, HostOptions *options) {
    options->blind_spots = host_blind_spots(own);
    options->root = target->root;
    options->foreign = target->foreign;
    options->directory = target->directory;
    options->mounts = target->mounts;
    options->identity = is_ours(&target->identity, &host_facts(own)->self) ? NULL : &target->identity;
    options->caller = target->identity.user;
    options->caller_group = target->identity.groups.items[0];
}
