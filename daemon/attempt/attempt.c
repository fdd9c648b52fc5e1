#include "attempt/attempt.h"

#include "attempt/launch.h"
#include "attempt/plugins.h"
#include "attempt/use.h"
#include "base/path.h"
#include "catalog/families.h"
#include "cause/other-libc.h"

const char *object_name(const Object *object) {
    if (object->found_by)
        return object->found_by->name;
    return object->library.path ? object->library.path : "the program";
}

void attempt_add_fault(Attempt *attempt, Fault fault) {
    VEC_PUSH(attempt->inquiry->arena, attempt->faults, fault);
}

void attempt_add_finding(Attempt *attempt, Finding finding, const Object *victim) {
    attempt_add_fault(attempt,
                      (Fault){FAULT_REPORTED, STAGE_USE, finding.severity, finding.subject, .victim = victim,
                              .finding = arena_copy(attempt->inquiry->arena, &finding, sizeof(finding))});
}

void attempt_add_unchecked(Attempt *attempt, const char *what, const char *reason) {
    unchecked_add(attempt->inquiry->arena, &attempt->unchecked, what, reason);
}

Fault fault_in(const Object *suspect, FaultKind kind, Stage stage, Severity severity) {
    return (Fault){
        .kind = kind,
        .stage = stage,
        .severity = severity,
        .name = object_name(suspect),
        .lookup = suspect->found_by,
        .suspect = suspect,
        .victim = suspect->found_by ? suspect->found_by->requester : NULL,
    };
}

static void add_failed_lookup(Attempt *attempt, const Lookup *lookup, Fault fault) {
    const Step *last = lookup_last_step(lookup);
    if (last && last->candidate.outcome == OUTCOME_UNKNOWN) {
        attempt->undecided |= fault.stage == STAGE_LOAD;
        attempt_add_unchecked(attempt, last->candidate.library.path,
                              arena_printf(attempt->inquiry->arena, "it %s", last->candidate.reason));
        return;
    }
    fault.kind = FAULT_LOOKUP;
    fault.name = lookup->name;
    fault.lookup = lookup;
    fault.victim = lookup->requester;
    attempt_add_fault(attempt, fault);
}

static Fault *find_fault_like(Attempt *attempt, const Fault *wanted) {
    for (size_t i = 0; i < attempt->faults.n; i++) {
        Fault *fault = &attempt->faults.items[i];
        if (fault->kind == wanted->kind && fault->severity == wanted->severity &&
            fault->suspect == wanted->suspect && (fault->suspect || fault->victim == wanted->victim))
            return fault;
    }
    attempt_add_fault(attempt, *wanted);
    return &VEC_LAST(attempt->faults);
}

static void add_binding_failure(Attempt *attempt, const Failure *failure, Fault wanted) {
    Arena *arena = attempt->inquiry->arena;
    const Object *blamed = failure->provider ? failure->provider : failure->object;
    wanted.kind = failure->kind == FAILURE_VERSION ? FAULT_VERSION : FAULT_SYMBOL;
    wanted.name = object_name(blamed);
    wanted.lookup = blamed->found_by;
    wanted.suspect = failure->provider;
    wanted.victim = failure->object;
    if (failure->deferred) {
        wanted.stage = STAGE_USE;
        wanted.severity = MAX(wanted.severity, SEVERITY_WARNING);
    }

    Fault *fault = find_fault_like(attempt, &wanted);
    if (failure->kind == FAILURE_VERSION) {
        strings_add(arena, &fault->versions, failure->version);
    } else {
        VEC_PUSH(arena, fault->symbols, failure->symbol);
        VEC_PUSH(arena, fault->versions, failure->version);
    }
}

static void recognise_other_libc(const Attempt *attempt, Fault *fault) {
    Finding finding;
    if (is_built_for_other_libc(attempt, fault, &finding))
        *fault = (Fault){FAULT_REPORTED,
                         fault->stage,
                         fault->severity,
                         finding.library,
                         .victim = fault->victim,
                         .finding = arena_copy(attempt->inquiry->arena, &finding, sizeof(finding))};
}

void attempt_add_failures(Attempt *attempt, const Load *load, Fault like) {
    if (load->too_large)
        attempt->inquiry->obstacle = OBSTACLE_TOO_MANY_OBJECTS;

    size_t n_before = attempt->faults.n;
    Failures failures = without_host_supplied(attempt, load);
    FOR_EACH (failure, failures) {
        if (failure.kind == FAILURE_LOOKUP) {
            add_failed_lookup(attempt, failure.lookup, like);
        } else if (failure.kind == FAILURE_VERSION || failure.kind == FAILURE_SYMBOL) {
            /* A call that the program may never make is no part of a question about a library. */
            if (!failure.deferred || !attempt->load.root)
                add_binding_failure(attempt, &failure, like);
        } else {
            FaultKind kind = failure.kind == FAILURE_STATIC_TLS ? FAULT_STATIC_TLS : FAULT_EXECUTABLE_STACK;
            Fault fault = fault_in(failure.object, kind, like.stage, like.severity);
            fault.opened_later = like.opened_later;
            attempt_add_fault(attempt, fault);
        }
    }
    for (size_t i = n_before; i < attempt->faults.n; i++)
        recognise_other_libc(attempt, &attempt->faults.items[i]);
}

static void note_limits_of_model(Attempt *attempt) {
    const Glibc *glibc = attempt->process->launch.glibc;
    const char *tunables = environment_get(attempt->world.environment, "GLIBC_TUNABLES");

    if (!glibc->recognised)
        attempt_add_unchecked(attempt, glibc->file.path,
                              "this loader is not one that gpulib knows, and was taken for glibc's");
    if (!is_empty(environment_get(attempt->world.environment, "LD_AUDIT")))
        attempt_add_unchecked(attempt, "LD_AUDIT", "an audit library can redirect any search");
    if (tunables && strstr(tunables, "hwcap"))
        attempt_add_unchecked(attempt, "GLIBC_TUNABLES",
                              "masked processor features are not taken into account");
}

/* Returns the first that fails, after which an import would not go on. */
static Load open_preludes(Attempt *attempt) {
    const Inquiry *inquiry = attempt->inquiry;
    bool trusted = inquiry->preludes_are_sound && attempt->world.host == inquiry->host;
    FOR_EACH (prelude, inquiry->question.preludes) {
        Load load = process_open_early(attempt->process, prelude.path, prelude.global, trusted);
        attempt->prelude_objects = attempt->process->objects;
        if (load.failures.n > 0 || load.too_large)
            return load;
    }
    return (Load){0};
}

static void run_process(Attempt *attempt, const Start *start) {
    const Question *question = &attempt->inquiry->question;
    Process *process = process_start(attempt->world.host, &start->launch);
    attempt->process = process;
    attempt->load = process->startup;
    Load failed_prelude = start->is_question ? (Load){0} : open_preludes(attempt);
    if (!start->is_question) {
        Object *opener = question->opener ? process_adopt(process, question->opener) : NULL;
        attempt->load = (question->path_only ? process_find : process_open)(
            process, opener ? opener : process->program, question->name);
        attempt->root = attempt->load.root;
    }
    if (start->launch.depth == ELF_HEADERS)
        return;

    note_limits_of_model(attempt);
    Fault error = {.stage = STAGE_LOAD, .severity = SEVERITY_ERROR};
    /* A process that runs is past its start. */
    if (!question->target || question->loaded.n == 0)
        attempt_add_failures(attempt, &process->startup, error);
    if (attempt->load.root)
        attempt_add_failures(attempt, failed_prelude.root ? &failed_prelude : &attempt->load, error);
    check_use(attempt);

    FOR_EACH (preload, process->preloads)
        if (!preload->object)
            add_failed_lookup(attempt, preload, (Fault){.stage = STAGE_PRELOAD, .severity = SEVERITY_NOTE});
}

/* A repair takes effect in a new process, which finds anew whatever this one found by searching. */
static Strings loaded_by_path(const Attempt *attempt) {
    Strings paths = {0};
    FOR_EACH (mapped, attempt->process->mapped) {
        bool searched = false;
        FOR_EACH (object, attempt->process->objects)
            searched |= object->found_by && same_file(object->library.node, mapped.node) &&
                        !object_is_premapped(object);
        if (!searched)
            VEC_PUSH(attempt->inquiry->arena, paths, mapped.path);
    }
    return paths;
}

Attempt *attempt_run(Inquiry *inquiry, World world, ElfDepth depth) {
    Attempt *attempt = ARENA_NEW(inquiry->arena, Attempt, .inquiry = inquiry, .world = world);
    bool is_real = world.host == inquiry->host;
    Start start = start_prepare(attempt, depth);
    start.launch.suppliers = inquiry->question.suppliers;
    start.launch.last_resort = inquiry->question.last_resort;
    start.launch.loaded = is_real ? inquiry->question.loaded : inquiry->loaded_by_path;
    if (start.refused)
        add_failed_lookup(attempt, start.refused, (Fault){.stage = STAGE_LOAD, .severity = SEVERITY_ERROR});
    else if (start.launch.glibc)
        run_process(attempt, &start);
    if (is_real && attempt->process)
        inquiry->loaded_by_path = loaded_by_path(attempt);
    return attempt;
}
