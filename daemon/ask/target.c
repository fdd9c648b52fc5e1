#include "ask/target.h"

#include "ask/flatpak.h"
#include "ask/resolve.h"
#include "ask/root-view.h"
#include "ask/sandbox.h"
#include "ask/snap.h"
#include "attempt/attempt.h"
#include "attempt/hardware.h"
#include "attempt/use.h"
#include "base/path.h"
#include "catalog/families.h"
#include "host/accounts.h"
#include "inquiry/report.h"
#include "repair/adapt.h"
#include "repair/verify.h"

static Strings differing_variables(Arena *arena, Environment a, Environment b) {
    Strings names = {0};
    FOR_STRINGS (name, relevant_variables)
        if (!matches_any(name, STRINGS("HOME", "PATH", "XDG_*_HOME", "MODULEPATH*", "SLURM_*")) &&
            !is_build_variable(name) && !streq_ptr(environment_get(a, name), environment_get(b, name)))
            VEC_PUSH(arena, names, name);
    return names;
}

static const char *shown_value(Arena *arena, Environment environment, const char *name) {
    const char *value = environment_get(environment, name);
    return value ? arena_printf(arena, "\"%s\"", value) : "not set";
}

/* In a process that is started anew. */
static bool is_cured_by(const Diagnosis *diagnosis, Environment environment) {
    World world = attempt_restarted(diagnosis->attempt);
    world.environment = environment;
    const Attempt *after = attempt_run_in(diagnosis->attempt->inquiry, world);
    return fault_is_gone(&diagnosis->fault, after) && library_is_well(&diagnosis->fault, after);
}

/* The caller's variables that make the difference: one alone, if one will do. */
static Strings curing_variables(const Diagnosis *diagnosis) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    Environment theirs = inquiry->question.environment;
    Environment ours = inquiry->question.callers_environment;
    Strings names = differing_variables(inquiry->arena, theirs, ours);
    if (names.n == 0 || !is_cured_by(diagnosis, ours))
        return (Strings){0};
    for (size_t i = 0; i < names.n; i++)
        if (is_cured_by(diagnosis, environment_with(inquiry->arena, theirs, names.items[i],
                                                    environment_get(ours, names.items[i]))))
            return (Strings){.items = &names.items[i], .n = 1};
    return names;
}

static void restate(Arena *arena, Finding *finding, Cause cause, const char *subject, const char *summary) {
    VEC_INSERT(arena, finding->evidence, 0, finding->summary);
    finding->cause = cause;
    finding->subject = subject;
    finding->summary = summary;
}

/* Where the target has a harmful value of its own, the first cause stands: that value is what has to change.
 */
static void blame_environment(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Question *question = &inquiry->question;
    Arena *arena = inquiry->arena;
    Strings names = curing_variables(diagnosis);
    bool lacks_ours = false;
    FOR_EACH (name, names) {
        finding_add_evidence(arena, finding, "The difference is %s, which is %s there.", name,
                             shown_value(arena, question->environment, name));
        lacks_ours |= !is_empty(environment_get(question->callers_environment, name)) &&
                      (!diagnosis->blocker || diagnosis->blocker->source != SOURCE_LD_LIBRARY_PATH);
    }
    if (lacks_ours)
        restate(arena, finding, CAUSE_ENVIRONMENT_DIFFERS, names.items[0],
                arena_printf(arena, "%s works with your %s, which %s %s.", diagnosis->name,
                             strings_summarize(arena, names, names.n), question->target->title,
                             question->target->pid ? "was started without" : "does not get"));
}

static bool blame_old_settings(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Target *target = inquiry->question.target;
    if (!target->pid || !target->unit || !is_cured_by(diagnosis, target->unit->environment))
        return false;
    /* A start script may have made the difference, and would make it again. */
    Strings names = differing_variables(inquiry->arena, target->environment, target->unit->environment);
    if (names.n == 0 || target->unit->changed <= target->started)
        return false;

    restate(inquiry->arena, finding, CAUSE_RESTART_NEEDED, target->unit->name,
            arena_printf(inquiry->arena, "%s has a new %s, and is still running with the old one.",
                         target->unit->name, names.items[0]));
    VEC_PUSH(inquiry->arena, finding->hints, restart_hint(inquiry));
    return true;
}

static bool blame_sandbox(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Target *target = inquiry->question.target;
    if (finding->cause != CAUSE_PERMISSION_DENIED ||
        !strings_contain(target->identity.hidden, finding->subject))
        return false;

    bool is_home = matches_any(finding->subject, STRINGS("/home", "/root", "/run/user")) &&
                   unit_value(target->unit, "ProtectHome");
    finding->evidence = (Strings){0};
    finding->summary = arena_printf(inquiry->arena, "%s hides %s from %s, and the search for %s leads there.",
                                    is_home ? "ProtectHome=" : "InaccessiblePaths=", finding->subject,
                                    target->unit->name, diagnosis->name);
    finding_add_hint(inquiry->arena, finding, true,
                     "Install the library in a place for software, such as /opt.");
    if (is_home)
        VEC_PUSH(inquiry->arena, finding->hints,
                 drop_in_hint(inquiry, "ProtectHome=read-only", "Let it read home directories"));
    return true;
}

/* A service never logs in, and a process keeps the groups that it started with. */
static bool blame_missing_group(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Target *target = inquiry->question.target;
    Checkup checkup = checkup_begin(inquiry);
    const Node *node =
        finding->cause == CAUSE_DEVICE_PERMISSION ? node_at_first_use(&checkup, finding->subject) : NULL;
    if (!node || node->gid == 0 || (node->mode & (S_IRGRP | S_IWGRP)) != (S_IRGRP | S_IWGRP) ||
        target->foreign)
        return false;

    const Identity *callers = &host_facts(inquiry->host)->self;
    if (target->unit && !target->unit->is_users) {
        const char *line =
            arena_printf(inquiry->arena, "SupplementaryGroups=%s", group_name(inquiry->host, node->gid));
        VEC_PUSH(inquiry->arena, finding->hints, drop_in_hint(inquiry, line, "Give it the device's group"));
    } else if (target->pid && target->identity.user == callers->user &&
               identity_has_group(callers, node->gid)) {
        finding_add_evidence(inquiry->arena, finding,
                             "You are in that group now; the process started before that.");
        finding_add_hint(inquiry->arena, finding, false,
                         "Start the program again from this shell, or after a new login.");
    }
    return finding->hints.n > 0;
}

/* Where the caller would find the library with these variables, or NULL. */
static const char *callers_copy(const Diagnosis *diagnosis, Environment environment) {
    const Attempt *attempt = diagnosis->attempt;
    if (!attempt->process)
        return NULL;
    Question plain = {diagnosis->fault.name, .architecture = attempt_glibc(attempt)->architecture,
                      .environment = environment};
    return resolve(inquiry_begin(attempt->inquiry->question.callers_host, plain)).real_path;
}

/* A sandbox may share our root, and still cover a part of it. */
static bool blame_mounts(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Target *target = inquiry->question.target;
    Arena *arena = inquiry->arena;
    if (!target->pid || target->foreign || diagnosis->fault.kind != FAULT_LOOKUP || diagnosis->good.n > 0)
        return false;
    const char *path = callers_copy(diagnosis, target->environment)
                           ?: callers_copy(diagnosis, inquiry->question.callers_environment);
    Resolution there = path ? host_resolve(inquiry->host, path) : (Resolution){0};
    if (there.error != ENOENT)
        return false;

    const Mount *mount = host_mount_of(inquiry->host, there.obstacle->parent->path);
    finding->evidence = (Strings){0};
    finding->subject = path;
    finding->summary = arena_printf(
        arena, "%s is there for you, but %s has mounts of its own, which hide it.", path, target->title);
    if (mount)
        finding_add_evidence(arena, finding, "It has a mount of type %s on %s.", mount->type, mount->point);
    finding_add_hint(
        arena, finding, false,
        "Let its sandbox show %s%s, or start it outside. Installing the library again would not help.",
        there.obstacle->path, target->unit ? " (BindReadOnlyPaths= in its unit)" : "");
    return true;
}

bool blame_target(const Diagnosis *diagnosis, Finding *finding) {
    const Target *target = diagnosis->attempt->inquiry->question.target;
    if (!target || finding->severity == SEVERITY_NOTE)
        return false;
    if (diagnosis->fault.suspect && object_is_premapped(diagnosis->fault.suspect))
        finding_add_evidence(diagnosis->attempt->inquiry->arena, finding,
                             "The process has this very file loaded, though no search leads to it now.");
    if (blame_sandbox(diagnosis, finding) || blame_missing_group(diagnosis, finding) ||
        blame_old_settings(diagnosis, finding) || blame_mounts(diagnosis, finding))
        return true;
    if (!target->foreign && !target->environment_is_lost)
        blame_environment(diagnosis, finding);
    return false;
}

static bool bears_on(const Attempt *attempt, const char *stem) {
    Arena *arena = attempt->inquiry->arena;
    if (streq(library_stem(arena, path_basename(attempt->inquiry->question.name)), stem))
        return true;
    Objects objects = attempt->process ? attempt->process->objects : (Objects){0};
    FOR_EACH (object, objects)
        if (object->found_by && family_of(library_name(&object->library)) &&
            streq(library_stem(arena, library_name(&object->library)), stem))
            return true;
    return false;
}

static void report_replaced(const Inquiry *inquiry, const char *path, Findings *findings) {
    Arena *arena = inquiry->arena;
    const char *name = path_basename(path);
    const char *held = has_role(name, ROLE_NVIDIA_DRIVER) ? driver_version_in_name(arena, name) : NULL;
    const char *module = held ? inquiry_machine(inquiry)->module_version : NULL;
    Severity severity = SEVERITY_WARNING;
    if (module)
        severity = streq(held, module) ? SEVERITY_NOTE : SEVERITY_ERROR;
    /* A program that unpacks its libraries often removes them as soon as they are loaded. */
    if (matches_any(path, STRINGS("/tmp/*", "/var/tmp/*", "/memfd:*", "/dev/shm/*")))
        return;

    for (size_t i = 0; i < findings->n; i++) {
        if (findings->items[i].severity == severity) {
            finding_add_evidence(arena, &findings->items[i], "So it is with %s.", path);
            return;
        }
    }

    Finding *finding = findings_add(arena, findings, (Finding){CAUSE_RESTART_NEEDED, severity, name, path},
                                    "%s was replaced or removed, and %s still holds the old file.", path,
                                    inquiry->question.target->title);
    if (severity == SEVERITY_ERROR)
        finding_add_evidence(arena, finding, "That is from driver %s, but the running kernel module is %s.",
                             held, module);
    else if (severity == SEVERITY_NOTE)
        finding_add_evidence(arena, finding,
                             "That file fits the running kernel module, so the process goes on working.");
    else
        finding_add_evidence(arena, finding, "Whatever it opens from now on comes from the new release.");
    VEC_PUSH(arena, finding->hints, restart_hint(inquiry));
}

/* A search path that we cannot see may well lead to the library. */
static void withdraw_search_faults(Answer *answer) {
    bool fails = false;
    for (size_t i = 0; i < answer->findings.n; i++) {
        Finding *finding = &answer->findings.items[i];
        if (cause_has(finding->cause, TRAIT_SEARCH_MISS))
            finding->severity = SEVERITY_NOTE;
        fails |= finding->severity == SEVERITY_ERROR;
    }
    if (!fails && answer->verdict != VERDICT_LOADS)
        answer->verdict = VERDICT_UNKNOWN;
}

/* The launcher's own libraries and devices are not those of the program that was meant. */
static void withdraw_verdict(const Inquiry *inquiry, Answer *answer) {
    const Target *target = inquiry->question.target;
    for (size_t i = 0; i < answer->findings.n; i++)
        if (cause_area(answer->findings.items[i].cause) == AREA_OF_LIBRARY)
            answer->findings.items[i].severity = SEVERITY_NOTE;
    answer->verdict = VERDICT_UNKNOWN;
    answer->is_incomplete = true;
    answer->checked = (Strings){0};
    answer->chains = (Chains){0};
    report_unchecked(
        answer, "the program in its sandbox or container",
        arena_printf(inquiry->arena,
                     "%s only starts that; while it runs, ask with --container or with its own --pid",
                     target->program ? path_basename(target->program) : target->title));
}

static void check_process(const Inquiry *inquiry, const Attempt *attempt, Answer *answer) {
    const Target *target = inquiry->question.target;
    if (target->environment_is_lost && !environment_get(target->environment, "LD_LIBRARY_PATH"))
        withdraw_search_faults(answer);
    if (target->only_launches)
        withdraw_verdict(inquiry, answer);
    Findings findings = {0};
    FOR_EACH (path, target->replaced)
        if (attempt ? bears_on(attempt, library_stem(inquiry->arena, path_basename(path)))
                    : family_of(path_basename(path)) != NULL)
            report_replaced(inquiry, path, &findings);
    Findings earlier = answer->findings;
    answer->findings = (Findings){0};
    report_add_all(answer, findings);
    report_add_all(answer, earlier);
    report_rank(answer);
}

void check_target(const Inquiry *inquiry, const Attempt *attempt, Answer *answer) {
    if (inquiry->question.target)
        check_process(inquiry, attempt, answer);
    check_sandbox(inquiry, attempt, answer);
    /* A sound library that needs no GPU does not have the machine read. */
    bool may_matter = !attempt || attempt->gpu_vendor || attempt->routes.n > 0 || answer->findings.n > 0;
    const ContainerKind *kind = may_matter ? inquiry_machine(inquiry)->container : NULL;
    if (kind && kind->id == CONTAINER_FLATPAK)
        check_flatpak_sandbox(inquiry, attempt, answer);
    if (kind && kind->id == CONTAINER_SNAP)
        check_snap(inquiry, attempt, answer);
}

void describe_target(const Inquiry *inquiry, Answer *answer) {
    const Question *question = &inquiry->question;
    Arena *arena = inquiry->arena;
    if (question->root)
        describe_root(inquiry, answer);
    const HostOptions *options = host_options(inquiry->host);
    if (options->mounted)
        VEC_PUSH(arena, answer->viewpoint,
                 arena_printf(arena, "On the node whose root is %s. Paths and commands are the node's.",
                              options->root));
    const Target *target = question->target;
    if (!target)
        return;

    FOR_EACH (sentence, target->route)
        VEC_PUSH(arena, answer->viewpoint, sentence);
    VEC_PUSH(arena, answer->viewpoint,
             arena_printf(arena, "As %s%s, of user %u%s.", target->title,
                          target->program ? arena_printf(arena, " (%s)", target->program) : "",
                          target->identity.user, target->foreign ? ", inside its own root" : ""));
    Strings names = differing_variables(arena, target->environment, question->callers_environment);
    if (target->environment_is_lost) {
        names.n = 0;
        report_unchecked(
            answer, "its variables, such as LD_LIBRARY_PATH",
            "it has written over them, as setproctitle() does; ask about its parent, or use `gpulibctl run`");
    }
    FOR_EACH (name, names)
        VEC_PUSH(arena, answer->viewpoint,
                 arena_printf(arena, "Its %s is %s; yours is %s.", name,
                              shown_value(arena, target->environment, name),
                              shown_value(arena, question->callers_environment, name)));
    report_all_unchecked(answer, target->unchecked);
    if (target->pid && !target->unit && answer->gpu_vendor)
        report_unchecked(answer, "its device cgroup", "that shows only from inside");
}
