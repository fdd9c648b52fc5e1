#include "target/processes.h"

#include "base/path.h"
#include "formats/proc-files.h"
#include "loader/program.h"

enum {
    PROCESSES_MAX = 1 << 16,
    GENERATIONS_MAX = 16,
};

/* The sandbox's first process is a child of these. `flatpak run` becomes bwrap. Seen on 2026-12-31 with
 * bubblewrap 0.12, flatpak 1.16 and systemd-nspawn 252; container-search.c cites conmon and lxc-start. */
#define PARENT_LAUNCHERS STRINGS("bwrap", "*-bwrap", "systemd-nspawn", "conmon", "lxc-start", "unshare")
/* These have somebody else start it, or have several. */
#define OTHER_LAUNCHERS STRINGS("flatpak", "docker", "podman", "nerdctl", "containerd-shim*")
/* So do these, but other programs have their short names too. */
#define LAUNCHER_PATHS                                                                                       \
    STRINGS("/bin/snap", "*/usr/bin/snap", "/bin/ctr", "/usr/bin/ctr", "/usr/local/bin/ctr")
/* They only reap children. Checked on 2026-12-31 against systemd-nspawn 252, moby/moby b985e2313a
 * (daemon/config/config.go) and containers/podman c6580b4a52 (libpod/define/container.go). */
#define INITS STRINGS("(sd-stubinit)", "docker-init", "podman-init", "catatonit", "tini", "dumb-init")

static int by_age(const void *left, const void *right) {
    const RunningProcess *a = left;
    const RunningProcess *b = right;
    return a->started != b->started ? (a->started > b->started) - (a->started < b->started) : a->pid - b->pid;
}

const char *process_file(const ProcessTable *table, const RunningProcess *process, const char *name) {
    return arena_printf(host_arena(table->host), "/proc/%d/%s", (int)process->pid, name);
}

int process_table_read(Host *own, ProcessTable *ret) {
    Arena *arena = host_arena(own);
    const HostOptions *owns = host_options(own);
    HostOptions options = {"/", .caller = owns->caller, .caller_group = owns->caller_group,
                           .progress = owns->progress, .disk = owns->disk};
    ProcessTable table = {0};
    int r = host_new(arena, &options, &table.host);
    if (r < 0)
        return r;

    const HostFacts *facts = host_facts(own);
    Entries entries = host_list(table.host, host_directory(table.host, "/proc"));
    FOR_EACH (entry, entries) {
        RunningProcess process = {(pid_t)leading_number(entry.name)};
        const char *text = process.pid > 0 && table.all.n < PROCESSES_MAX
                               ? host_read_kernel_text(table.host, process_file(&table, &process, "stat"))
                               : NULL;
        ProcessStat stat = process_stat_parse(arena, text ?: "");
        if (stat.name && !stat.is_zombie)
            VEC_PUSH(arena, table.all,
                     (RunningProcess){process.pid, stat.parent, stat.name,
                                      facts->booted + stat.start * facts->tick});
    }
    VEC_SORT(table.all, by_age);
    *ret = table;
    return 0;
}

void process_table_done(ProcessTable *table) {
    host_closep(&table->host);
}

const RunningProcess *process_with_id(const ProcessTable *table, pid_t pid) {
    for (size_t i = 0; i < table->all.n; i++)
        if (table->all.items[i].pid == pid)
            return &table->all.items[i];
    return NULL;
}

const RunningProcess *first_child(const ProcessTable *table, const RunningProcess *parent) {
    for (size_t i = 0; i < table->all.n; i++)
        if (table->all.items[i].parent == parent->pid)
            return &table->all.items[i];
    return NULL;
}

bool is_parent_launcher(const char *name) {
    return matches_any(name, PARENT_LAUNCHERS);
}

bool only_hands_on(const char *name) {
    return is_parent_launcher(name) || matches_any(name, INITS);
}

bool is_launcher(const char *program) {
    const char *name = path_basename(program);
    return is_parent_launcher(name) || matches_any(name, OTHER_LAUNCHERS) ||
           matches_any(program, LAUNCHER_PATHS);
}

/* A script has its own name, so only its program shows that it is one. */
static bool runs_a_shell(const ProcessTable *table, const RunningProcess *process) {
    const Node *program = host_entry(table->host, process_file(table, process, "exe"));
    return program && program->target && is_shell(program->target);
}

const RunningProcess *program_behind(const ProcessTable *table, const RunningProcess *first) {
    const RunningProcess *process = first;
    for (unsigned i = 0; i < GENERATIONS_MAX; i++) {
        bool hands_on = only_hands_on(process->name) || runs_a_shell(table, process);
        const RunningProcess *child = hands_on ? first_child(table, process) : NULL;
        if (!child)
            break;
        process = child;
    }
    return process;
}
