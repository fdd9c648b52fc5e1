/* A wrong name is worse than none. A file's owner is blamed where it has one; a guess by the package's name
 * counts only if no other package fits as well; and what is left over belongs to a run, without a package,
 * only if the disk dates it within that run. */
#include "index/transactions.h"

#include "base/path.h"
#include "base/times.h"
#include "catalog/families.h"
#include "formats/package-log.h"
#include "host/text-excerpt.h"
#include "index/owners.h"
#include "index/rpm.h"

enum {
    LOG_BYTES_READ = 512 << 10,
    COMMAND_BYTES_MAX = 200,
    CLOCK_SLACK_SECONDS = 5, /* between a line of the log and the change on the disk */
};

static const struct {
    const char *manager;
    const char *path;
    PackageLogParser *parse;
    const char *runs_path; /* of the log that has the commands, if that is another */
    PackageRunParser *parse_runs;
} logs[] = {
    {"dpkg", "/var/log/dpkg.log", dpkg_log_parse, "/var/log/apt/history.log", apt_runs_parse},
    {"pacman", "/var/log/pacman.log", pacman_log_parse},
    {"dnf", "/var/log/dnf.rpm.log", dnf_log_parse, "/var/log/dnf.log", dnf_runs_parse},
    {"dnf5", "/var/log/dnf5.log", dnf5_log_parse},
    {"zypper", "/var/log/zypp/history", zypper_log_parse},
};

/* How the packages of each vendor tend to be named, for files whose owner cannot be looked up. */
static const struct {
    const char *vendor;
    const char *const *packages;
} habits[] = {
    {"NVIDIA", STRINGS("*nvidia*", "*cuda*")},
    {"AMD", STRINGS("*rocm*", "*amdgpu*", "hip*", "hsa*")},
    {"Intel", STRINGS("intel-*", "*level-zero*")},
    {"Khronos", STRINGS("*ocl-icd*", "*glvnd*", "vulkan-*loader*")},
    {"Mesa", STRINGS("*[Mm]esa*")},
};

/* These bring no library, and can still cost a host its driver. */
static const char *const kernel_packages[] = {"linux*-image-*", "linux",        "linux-lts",
                                              "kernel",         "kernel-core",  "kernel-default",
                                              "*nvidia*",       "amdgpu-dkms*", NULL};

typedef struct Logged {
    const char *manager;
    PackageChange change;
    int64_t run_ended; /* at the latest */
    int64_t written;   /* the time of its log, in nanoseconds */
    bool is_new;       /* for certain: that is after the last commit */
} Logged;

typedef VEC(Logged) Log;

/* The earliest that counts, for a line and for the time of a whole file. */
typedef struct Window {
    int64_t seconds;
    int64_t nanoseconds;
} Window;

/* Only the service reads these logs, so this never reaches a snapshot. */
static const char *keep_all(Arena *arena, const char *text, const void *data) {
    (void)arena;
    (void)data;
    return text;
}

/* With what has been rotated away, if that was within the window. Sets *ret_written to 0 if neither was. */
static const char *read_log(Host *host, const char *path, Window window, int64_t *ret_written) {
    Arena *arena = host_arena(host);
    TextExcerpt tail = {"tail", LOG_BYTES_READ, keep_all, .part = TEXT_TAIL};
    const char *text = "";
    *ret_written = 0;
    FOR_STRINGS (ending, STRINGS(".1", "")) {
        const Node *file = host_resolve(host, arena_printf(arena, "%s%s", path, ending)).node;
        if (!file || file->modified < window.nanoseconds)
            continue;
        text = arena_printf(arena, "%s\n%s", text, host_text_excerpt(host, file->path, tail) ?: "");
        *ret_written = MAX(*ret_written, file->modified);
    }
    return text;
}

static void find_run(Arena *arena, PackageRuns runs, Logged *logged) {
    PackageChange *change = &logged->change;
    const char *name = arena_strndup(arena, change->package, strcspn(change->package, ":"));
    for (size_t i = runs.n; i-- > 0;) {
        const PackageRun *run = &runs.items[i];
        if (run->begun <= change->begun && (run->is_open || change->begun <= run->last) &&
            (run->packages.n == 0 || strings_contain(run->packages, name))) {
            change->command = run->command;
            change->user = run->user;
            logged->run_ended = run->is_open ? logged->run_ended : run->last;
            return;
        }
    }
}

static Log read_logs(Host *host, Window window) {
    Arena *arena = host_arena(host);
    Log log = {0};
    FOR_ROWS (row, logs) {
        int64_t written, runs_written;
        PackageChanges changes = row->parse(arena, read_log(host, row->path, window, &written));
        PackageRuns runs = {0};
        if (row->runs_path && changes.n > 0) /* apt writes nothing more until the end of a long run */
            runs = row->parse_runs(arena, read_log(host, row->runs_path, (Window){0}, &runs_written));
        FOR_EACH (change, changes) {
            if (change.time < window.seconds)
                continue;
            VEC_PUSH(arena, log, (Logged){row->manager, change, change.time + CLOCK_SLACK_SECONDS, written});
            find_run(arena, runs, &VEC_LAST(log));
        }
    }
    return log;
}

static bool has_rpm(Log log, const RpmHeader *package) {
    FOR_EACH (logged, log)
        if (streq(logged.change.package, package->name) &&
            streq_ptr(logged.change.architecture, package->architecture))
            return true;
    return false;
}

/* rpm itself keeps no log, and SUSE lets only root read zypper's. The database still dates each package. */
static void add_from_rpm_database(Host *host, Nodes files, Window window, Log *log) {
    int64_t written = rpm_database_modified(host);
    Strings names = {0};
    FOR_EACH (file, files)
        if (written && written >= window.nanoseconds && *file->name)
            VEC_PUSH(host_arena(host), names, file->name);
    rpm_look_up(host, names);
    FOR_EACH (name, names) {
        RpmHeaders packages = rpm_packages_with(host, name);
        FOR_EACH (package, packages) {
            PackageChange change = {package.installed,
                                    package.installed,
                                    PACKAGE_INSTALL,
                                    package.name,
                                    .version = package.version,
                                    .architecture = package.architecture,
                                    .may_have_replaced = true};
            if (package.installed >= window.seconds && !has_rpm(*log, &package))
                VEC_PUSH(host_arena(host), *log,
                         (Logged){"rpm", change, change.time + CLOCK_SLACK_SECONDS, written});
        }
    }
}

/* dpkg writes the architecture after some names, and not in the same places for its log and its lists. */
static bool is_same_package(const char *a, const char *b) {
    size_t length = strcspn(a, ":");
    return length == strcspn(b, ":") && strncmp(a, b, length) == 0 &&
           (!a[length] || !b[length] || streq(a, b));
}

/* A file that is gone tells that only by its directory. RPM's systems keep 64-bit libraries in lib64. */
static bool is_of_its_architecture(const PackageChange *change, const Event *event) {
    bool is_32_bit_place =
        matches_any(event->path, STRINGS("*/i386-linux-gnu/*", "*/lib32/*")) ||
        (change->architecture && matches_any(event->path, STRINGS("/usr/lib/lib*", "/lib/lib*")));
    bool is_32_bit = matches_any(change->package, STRINGS("*:i386", "lib32-*", "*-32bit")) ||
                     matches_any(change->architecture ?: "", STRINGS("i?86"));
    return is_32_bit == is_32_bit_place;
}

typedef enum Likelihood {
    UNRELATED,
    OF_ITS_VENDOR,
    HAS_ITS_NAME,
    STARTS_WITH_ITS_NAME,
    OWNS_IT_BY_NAME, /* RPM gives the packages of two architectures one name */
    OWNS_IT,
} Likelihood;

static bool could_have_done(const PackageChange *change, const Event *event) {
    if (streq(event->kind, EVENT_VANISHED))
        return change->action != PACKAGE_INSTALL || change->may_have_replaced;
    return change->action != PACKAGE_REMOVE || streq(event->kind, EVENT_BROKE);
}

static Likelihood likelihood(Arena *arena, const PackageChange *change, const Event *event,
                             const char *owner) {
    bool fits = is_of_its_architecture(change, event);
    if (owner)
        return !is_same_package(change->package, owner) ? UNRELATED : fits ? OWNS_IT : OWNS_IT_BY_NAME;
    if (!fits || !could_have_done(change, event))
        return UNRELATED;

    const char *stem = library_stem(arena, event->name);
    const char *rest = starts_with(change->package, stem);
    if (rest && *rest < 'a')
        return STARTS_WITH_ITS_NAME;
    stem = starts_with(stem, "lib") ?: stem;
    const char *found = strcasestr(change->package, stem);
    if (found && found[strlen(stem)] < 'a')
        return HAS_ITS_NAME;
    const Family *family = family_of(event->name);
    FOR_ROWS (habit, habits)
        if (family && streq(habit->vendor, family->vendor) && matches_any(change->package, habit->packages))
            return OF_ITS_VENDOR;
    return UNRELATED;
}

static void blame_run(Arena *arena, Event *event, const Logged *logged) {
    const char *command = logged->change.command;
    event->manager = logged->manager;
    event->command = command && strlen(command) > COMMAND_BYTES_MAX
                         ? arena_printf(arena, "%.*s...", COMMAND_BYTES_MAX, command)
                         : command;
    event->user = logged->change.user;
}

static void blame_package(Arena *arena, Event *event, const Logged *logged) {
    const PackageChange *change = &logged->change;
    blame_run(arena, event, logged);
    event->transaction =
        arena_printf(arena, "%s: %s %s %s", logged->manager, package_action_name(change->action),
                     change->package, package_change_versions(arena, change));
    event->package = change->architecture
                         ? arena_printf(arena, "%s.%s", change->package, change->architecture)
                         : change->package;
    event->old_package_version = change->old_version;
    event->package_version = change->version;
    event->package_state = change->is_unfinished ? PACKAGE_STATE_UNFINISHED : NULL;
}

/* The last of the likeliest, or NULL. It is one of several if another package is as likely. */
static const Logged *likeliest(Arena *arena, Log log, const Event *event, const char *owner,
                               bool *ret_is_one_of_several) {
    const Logged *found = NULL;
    unsigned best = 2 * OF_ITS_VENDOR;
    *ret_is_one_of_several = false;
    for (size_t i = 0; i < log.n; i++) {
        const Logged *logged = &log.items[i];
        /* Few upgrades take a library away, and every removal does. */
        bool is_removal = logged->change.action == PACKAGE_REMOVE && streq(event->kind, EVENT_VANISHED);
        unsigned score = 2 * likelihood(arena, &logged->change, event, owner) + is_removal;
        if (score < best)
            continue;
        *ret_is_one_of_several =
            found && score == best && !owner &&
            (*ret_is_one_of_several || !streq(found->change.package, logged->change.package));
        found = logged;
        best = score;
    }
    return found;
}

/* In nanoseconds. For what is gone, it is the last change to the directory that had it. */
static int64_t last_touched(Resolution way) {
    int64_t time = way.node ? way.node->changed : way.obstacle ? way.obstacle->parent->modified : 0;
    FOR_EACH (link, way.links)
        time = MAX(time, link->changed);
    return time;
}

static const Logged *run_at(Log log, int64_t nanoseconds) {
    int64_t time = nanoseconds / NANOSECONDS_PER_SECOND;
    for (size_t i = log.n; i-- > 0;) {
        const Logged *logged = &log.items[i];
        if (logged->change.begun <= time && time <= logged->run_ended && nanoseconds <= logged->written)
            return logged;
    }
    return NULL;
}

/* A manager that has finished lists no file that it has taken away, and dpkg logs each package after it has
 * written the files. */
static bool was_done_by_hand(Host *host, const Logged *logged, const Event *event, Resolution way) {
    if (logged->change.is_unfinished)
        return false;
    if (way.node)
        return streq(logged->manager, "dpkg") && way.node->changed > logged->written;
    bool is_loss = matches_any(event->kind, STRINGS(EVENT_VANISHED, EVENT_BROKE));
    return is_loss && way.obstacle && owner_of_lost_file(host, "/", way.obstacle->name).package;
}

static void attribute_file_event(Host *host, Log log, Event *event, const char *owner) {
    Arena *arena = host_arena(host);
    Resolution way = host_resolve(host, event->path);
    bool is_one_of_several;
    const Logged *suspect = likeliest(arena, log, event, owner, &is_one_of_several);
    const Logged *logged = suspect ?: run_at(log, last_touched(way));
    if (!logged || was_done_by_hand(host, logged, event, way))
        return;
    if (suspect && !is_one_of_several)
        blame_package(arena, event, logged);
    else
        blame_run(arena, event, logged);
}

/* Some of the driver's libraries have its release in their name, so an upgrade replaces one by another. */
static const char *owner_of_successor(Arena *arena, Events events, Owners owners, const Event *gone) {
    for (size_t i = 0; streq(gone->kind, EVENT_VANISHED) && i < events.n; i++) {
        const Event *other = &events.items[i];
        if (owners.items[i].package && streq(other->kind, EVENT_APPEARED) &&
            streq(path_dirname(arena, other->path), path_dirname(arena, gone->path)) &&
            streq(library_stem(arena, other->name), library_stem(arena, gone->name)) &&
            driver_version_in_name(arena, gone->name))
            return owners.items[i].package;
    }
    return NULL;
}

/* A name fares as its files do, or as those of the library that it fails by. A finding is about a file, or
 * is the reason for which a name has stopped loading. */
static bool leads_to(const Event *cause, const Event *effect) {
    if (event_is_about_a_file(cause))
        return streq_ptr(cause->name, effect->culprit) || streq_ptr(cause->path, effect->path);
    return effect->code && streq_ptr(cause->code, effect->code) && streq_ptr(cause->path, effect->path);
}

/* The best is its own file at its very path; then one of its name for its architecture, which is the native
 * one. At each of those, one whose package is known. */
static int closeness(const Event *cause, const Event *effect) {
    bool is_own_file = event_is_about_a_file(cause) && streq(cause->name, effect->name);
    bool is_native = !matches_any(cause->path ?: "", STRINGS("*/i386-linux-gnu/*", "*/lib32/*")) &&
                     !matches_any(cause->package ?: "", STRINGS("*.i?86"));
    if (!is_own_file && !leads_to(cause, effect))
        return 0;
    int rank = is_own_file && streq_ptr(cause->path, effect->path) ? 4 : !is_native ? 1 : is_own_file ? 3 : 2;
    return 2 * rank + (cause->package != NULL);
}

static const Event *cause_among(Events earlier, const Event *effect) {
    const Event *cause = NULL;
    int best = 1;
    for (size_t i = 0; i < earlier.n; i++) {
        int score = closeness(&earlier.items[i], effect);
        if (score >= best) {
            best = score;
            cause = &earlier.items[i];
        }
    }
    return cause;
}

static void share_run(Event *event, const Event *cause) {
    event->manager = cause->manager;
    event->command = cause->command;
    event->user = cause->user;
}

/* With no file of its own among the changes, it belongs to a run only if nothing else has changed a file. */
static void attribute_by_elimination(Arena *arena, Log log, Events earlier, Event *event) {
    const Event *last = NULL;
    for (size_t i = 0; i < earlier.n && event_is_about_a_file(&earlier.items[i]); i++) {
        last = &earlier.items[i];
        if (!last->manager)
            return;
    }
    if (last) {
        share_run(event, last);
        return;
    }
    FOR_EACH (logged, log)
        if (logged.is_new && matches_any(logged.change.package, kernel_packages))
            blame_run(arena, event, &logged);
}

static void attribute_consequence(Arena *arena, Log log, Events earlier, Event *event) {
    const Event *cause = cause_among(earlier, event);
    if (!cause) {
        attribute_by_elimination(arena, log, earlier, event);
        return;
    }
    share_run(event, cause);
    event->transaction = cause->transaction;
    event->package = cause->package;
    event->old_package_version = cause->old_package_version;
    event->package_version = cause->package_version;
    event->package_state = cause->package_state;
}

/* What was in the logs at the last commit has had its events then. That does not hold for a change that was
 * found late, and so dates from before it. */
static Window window_of(Events events, int64_t committed) {
    int64_t since = INT64_MAX / NANOSECONDS_PER_SECOND;
    FOR_EACH (event, events)
        since = MIN(since, event.since);
    int64_t earliest = (MAX(since, 0) - CLOCK_SLACK_SECONDS) * NANOSECONDS_PER_SECOND;
    if (since >= committed / NANOSECONDS_PER_SECOND)
        earliest = MAX(earliest, committed);
    return (Window){earliest / NANOSECONDS_PER_SECOND, earliest};
}

void transactions_attribute(Host *host, Events events, int64_t committed) {
    Arena *arena = host_arena(host);
    Nodes files = {0};
    FOR_EACH (event, events) {
        const Node *file = event_is_about_a_file(&event) ? host_resolve(host, event.path).node : NULL;
        VEC_PUSH(arena, files, file ? file : host_resolve(host, "/").node);
    }
    Window window = window_of(events, committed);
    Log log = read_logs(host, window);
    add_from_rpm_database(host, files, window, &log);
    if (log.n == 0)
        return;

    for (size_t i = 0; i < log.n; i++)
        log.items[i].is_new = committed && log.items[i].written >= committed;

    Owners owners = owners_of(host, files);
    for (size_t i = 0; i < events.n; i++) {
        Event *event = &events.items[i];
        if (event_is_about_a_file(event))
            attribute_file_event(host, log, event,
                                 owners.items[i].package ?: owner_of_successor(arena, events, owners, event));
        else
            attribute_consequence(arena, log, (Events){events.items, i}, event);
    }
}
