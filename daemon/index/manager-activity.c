#include "index/manager-activity.h"

#include "base/times.h"
#include "formats/package-log.h"
#include "host/locks.h"
#include "host/text-excerpt.h"
#include "index/dpkg.h"
#include "index/pacman.h"
#include "index/rpm.h"

#define STARTED_SINCE " and started since"

enum {
    LOG_BYTES_READ = 256 << 10,   /* one line of apt's names every package of a run */
    MARKER_SECONDS_MAX = 30 * 60, /* an older one was left by a crash */
    DPKG_PAUSE_SECONDS = 2,       /* between two runs of dpkg, for a front end that keeps no log */
    DPKG_START_SECONDS = 15,      /* for which dpkg may hold the inner lock before it makes tmp.i */
};

static int64_t seconds_of(int64_t nanoseconds) {
    return nanoseconds / NANOSECONDS_PER_SECOND;
}

/* 0 if it is not there. */
static int64_t modified(Host *host, const char *path) {
    const Node *file = host_resolve(host, path).node;
    return file ? seconds_of(file->modified) : 0;
}

static bool is_locked(Host *host, const char *path) {
    const Node *file = host_resolve(host, path).node;
    return file && host_is_write_locked(host, file);
}

static bool is_from_earlier_boot(Host *host, const Node *marker) {
    return !host_options(host)->foreign && marker->modified < host_facts(host)->booted;
}

static bool is_old(Host *host, const Node *marker) {
    return is_from_earlier_boot(host, marker) ||
           seconds_of(host_facts(host)->now) - seconds_of(marker->modified) >= MARKER_SECONDS_MAX;
}

/* When the last run began, if it has not ended. The log is in local time, which only this machine knows. */
static const char *keep_open_run(Arena *arena, const char *log, const void *data) {
    (void)data;
    PackageRuns runs = apt_runs_parse(arena, log);
    return runs.n > 0 && VEC_LAST(runs).is_open ? arena_printf(arena, "%jd", (intmax_t)VEC_LAST(runs).begun)
                                                : "";
}

static const char *excerpt_of_log(Host *host, const char *path, const char *name, TextFilter *filter) {
    return host_text_excerpt(host, path, (TextExcerpt){name, LOG_BYTES_READ, filter, .part = TEXT_TAIL});
}

/* dpkg has updates/tmp.i for as long as it may write to its database, and makes it anew at each step. apt
 * runs dpkg several times, and opens an entry of its history before the first. */
static ManagerActivity dpkg_activity(Host *host) {
    bool has_lock = is_locked(host, DPKG_DATABASE "/lock");
    int64_t step = modified(host, DPKG_DATABASE "/updates/tmp.i");
    if (has_lock && step)
        return (ManagerActivity){"dpkg", step};
    if (!has_lock && !is_locked(host, DPKG_DATABASE "/lock-frontend"))
        return (ManagerActivity){0};

    step = modified(host, DPKG_DATABASE "/status");
    const char *begun = excerpt_of_log(host, "/var/log/apt/history.log", "open run", keep_open_run) ?: "";
    bool is_open = *begun;
    step = MAX(step, (int64_t)leading_number(begun));
    /* apt holds the inner lock at its prompt, and gives it up for its runs of dpkg. So an entry that a killed
     * apt has left open does not count for the next one. */
    bool is_recent =
        seconds_of(host_facts(host)->now) - step <= (is_open ? DPKG_START_SECONDS : DPKG_PAUSE_SECONDS);
    return (ManagerActivity){is_recent || (is_open && !has_lock) ? "dpkg" : NULL, step};
}

/* rpm holds this lock only while it runs a transaction, for itself or for dnf, dnf5 or zypper. */
static ManagerActivity rpm_activity(Host *host) {
    bool has_lock =
        is_locked(host, "/var/lib/rpm/.rpm.lock") || is_locked(host, "/usr/lib/sysimage/rpm/.rpm.lock");
    return (ManagerActivity){has_lock ? "rpm" : NULL};
}

/* dnf 4 writes its process id here once its question is answered and its downloads are done. */
static ManagerActivity dnf_activity(Host *host) {
    const Node *marker = host_resolve(host, "/var/lib/dnf/rpmdb_lock.pid").node;
    if (!marker || is_old(host, marker) ||
        !host_may_have_process(host, (pid_t)leading_number(host_read_text(host, marker->path) ?: "")))
        return (ManagerActivity){0};
    return (ManagerActivity){"dnf"};
}

/* zypper starts one rpm for each package, so rpm's lock comes and goes. Its own file has its process id from
 * its start to its end, and it has begun once the database has been written to. */
static ManagerActivity zypper_activity(Host *host) {
    const Node *marker = host_resolve(host, "/run/zypp.pid").node;
    pid_t pid = marker ? (pid_t)leading_number(host_read_text(host, marker->path) ?: "") : 0;
    int64_t written = pid > 0 ? rpm_database_modified(host) : 0;
    if (!written || written <= marker->modified || !host_may_have_process(host, pid))
        return (ManagerActivity){0};
    return (ManagerActivity){"zypper", seconds_of(written)};
}

/* By the names that the kernel has for them. */
static bool runs_one_of(Host *host, const char *const *programs) {
    Strings names = host_glob(host, "/proc/[0-9]*/comm");
    FOR_EACH (path, names)
        if (matches_any(host_read_kernel_text(host, path) ?: "", programs))
            return true;
    return false;
}

/* The lock is an empty file. The service sees no other user's processes, and can only go by its age. */
bool pacman_may_be_running(Host *host) {
    const HostOptions *options = host_options(host);
    const Node *lock = host_resolve(host, PACMAN_LOCK).node;
    if (!lock || options->foreign || options->public_only || !host_directory(host, "/proc/1"))
        return lock && !is_old(host, lock);
    /* pacman may download or wait for an answer for hours. The daemons run without the lock too. */
    return runs_one_of(host, is_old(host, lock) ? STRINGS("pacman*")
                                                : STRINGS("pacman*", "pamac*", "packagekitd*"));
}

static const char *keep_progress(Arena *arena, const char *log, const void *data) {
    (void)data;
    PacmanProgress progress = pacman_progress_parse(arena, log);
    return arena_printf(arena, "%jd%s", (intmax_t)progress.time,
                        progress.has_later_start ? STARTED_SINCE : "");
}

/* libalpm logs each hook and each package. Without that log, the lock is all that there is to go by. */
static ManagerActivity pacman_activity(Host *host) {
    const Node *lock = host_resolve(host, PACMAN_LOCK).node;
    if (!lock || is_from_earlier_boot(host, lock))
        return (ManagerActivity){0};
    int64_t locked = seconds_of(lock->modified);
    const char *log = excerpt_of_log(host, "/var/log/pacman.log", "progress", keep_progress);
    if (!log)
        return (ManagerActivity){pacman_may_be_running(host) ? "pacman" : NULL, locked};

    PacmanProgress progress = {leading_number(log), ends_with(log, STARTED_SINCE)};
    bool has_begun = progress.time > locked || (progress.time == locked && !progress.has_later_start);
    /* It may have taken the lock long before it began. */
    if (!has_begun || (!host_options(host)->public_only && !pacman_may_be_running(host)))
        return (ManagerActivity){0};
    return (ManagerActivity){"pacman", progress.time, .rests_on_pacman_lock = true};
}

static ManagerActivity (*const managers[])(Host *) = {dpkg_activity, dnf_activity, rpm_activity,
                                                      zypper_activity, pacman_activity};

ManagerActivity manager_activity(Host *host) {
    FOR_ROWS (activity_of, managers) {
        ManagerActivity activity = (*activity_of)(host);
        if (activity.manager)
            return activity;
    }
    return (ManagerActivity){0};
}

const char *manager_at_work(Host *host) {
    return manager_activity(host).manager;
}
