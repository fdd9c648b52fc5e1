#include "attempt/fault.h"

#include "attempt/image-use.h"
#include "base/path.h"
#include "catalog/embedders.h"
#include "catalog/families.h"
#include "loader/musl.h"

const char *object_name(const Object *object) {
    if (object->found_by)
        return object->found_by->name;
    return object->library.path ? object->library.path : "the program";
}

void attempt_add_fault(Attempt *attempt, Fault fault) {
    VEC_PUSH(attempt->inquiry->arena, attempt->faults, fault);
}

void attempt_add_finding(Attempt *attempt, const Object *victim, const Finding *finding) {
    attempt_add_fault(attempt,
                      (Fault){FAULT_KERNEL, finding->cause, STAGE_USE, finding->severity, finding->subject,
                              finding->library, .victim = victim,
                              .finding = arena_copy(attempt->inquiry->arena, finding, sizeof(*finding))});
}

void attempt_add_unchecked(Attempt *attempt, const char *what, const char *reason) {
    unchecked_add(attempt->inquiry->arena, &attempt->unchecked, what, reason);
}

Fault fault_in(const Object *suspect, Cause cause, Stage stage, Severity severity) {
    return (Fault){
        .kind = FAULT_OBJECT,
        .cause = cause,
        .stage = stage,
        .severity = severity,
        .name = object_name(suspect),
        .lookup = suspect->found_by,
        .suspect = suspect,
        .victim = suspect->found_by ? suspect->found_by->requester : NULL,
    };
}

bool blames_old_driver(const Fault *fault) {
    return fault_is(fault, CAUSE_DRIVER_TOO_OLD) && object_has_name(fault->suspect, "libcuda.so.1");
}

const Glibc *attempt_glibc(const Attempt *attempt) {
    return attempt->process ? attempt->process->launch.glibc : inquiry_glibc(attempt->inquiry);
}

void attempt_add_failed_lookup(Attempt *attempt, const Lookup *lookup, Fault like) {
    const Step *last = lookup_last_step(lookup);
    if (last && last->candidate.outcome == OUTCOME_UNKNOWN) {
        attempt->undecided |= like.severity == SEVERITY_ERROR;
        if (like.severity == SEVERITY_ERROR && like.stage == STAGE_USE)
            strings_add(attempt->inquiry->arena, &attempt->unread_later, lookup->name);
        /* Under the path of its blind spot, so that it is told once. */
        const Library *library = &last->candidate.library;
        const Node *file = library->node ?: library->resolution.obstacle;
        bool is_unrecorded = library->error == ENOT_RECORDED && file && streq(file->name, lookup->name);
        attempt_add_unchecked(attempt, is_unrecorded ? file->path : library->path,
                              arena_printf(attempt->inquiry->arena, "it %s", last->candidate.reason));
        return;
    }
    Fault fault = like;
    fault.kind = FAULT_LOOKUP;
    fault.cause = CAUSE_NOT_INSTALLED;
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
    wanted.cause = failure->kind == FAILURE_VERSION ? CAUSE_MISSING_SYMBOL_VERSION : CAUSE_UNDEFINED_SYMBOL;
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

/* A library that was built for glibc in a program of musl's, or the other way round. What the loader then
 * says, of a missing symbol or a missing library, only leads astray. */
static void recognise_other_libc(const Attempt *attempt, Fault *fault) {
    const char *libc = attempt->process && fault->victim ? libc_built_for(fault->victim->library.elf) : NULL;
    bool misses_libc = fault->kind == FAULT_LOOKUP &&
                       matches_any(fault->name, STRINGS("ld-linux*", "libc.so", "libc.musl-*"));
    bool misses_symbol = fault->kind == FAULT_SYMBOL && fault->versions.items[0] &&
                         starts_with(fault->versions.items[0], "GLIBC_");
    if (!libc || streq(libc, "musl") == attempt_glibc(attempt)->musl || !(misses_libc || misses_symbol))
        return;
    const char *name = library_name(&fault->victim->library);
    *fault = (Fault){FAULT_OTHER_LIBC,
                     misses_libc ? CAUSE_WRONG_ARCHITECTURE : CAUSE_UNDEFINED_SYMBOL,
                     fault->stage,
                     fault->severity,
                     name,
                     name,
                     .victim = fault->victim,
                     .misleading = arena_copy(attempt->inquiry->arena, fault, sizeof(*fault))};
}

/* A plugin may rely on what its embedder has loaded: Python's symbols, libtorch, libjvm. */

static bool may_be_plugin_of(const Embedder *embedder, const Object *plugin) {
    FOR_STRINGS (entry_point, embedder->entry_points)
        if (elf_exports(plugin->library.elf, entry_point))
            return true;
    return !embedder->needs_mark || matches_any(path_basename(plugin->library.path), embedder->plugin_names);
}

static bool is_unfound(const Failure *failure) {
    return failure->kind == FAILURE_LOOKUP && !lookup_last_step(failure->lookup);
}

static bool misses_library_of(const Embedder *embedder, const Load *load) {
    FOR_EACH (failure, load->failures)
        if (is_unfound(&failure) && matches_any(failure.lookup->name, embedder->libraries))
            return true;
    return false;
}

static bool supplies(const Attempt *attempt, const Embedder *embedder, const Load *load,
                     const Failure *failure) {
    if (failure->kind == FAILURE_SYMBOL)
        return matches_any(failure->symbol, embedder->symbols) &&
               !(embedder->is_program && attempt->inquiry->question.program);
    if (!is_unfound(failure))
        return false;

    const char *name = failure->lookup->name;
    bool from_toolkit = has_role(name, ROLE_CUDA_RUNTIME) || has_role(name, ROLE_CUDA_LIBRARY) ||
                        has_role(name, ROLE_CUDA_TOOL);
    return matches_any(name, embedder->libraries) ||
           (embedder->brings_cuda && from_toolkit && misses_library_of(embedder, load));
}

static const Embedder *supplier_of(const Attempt *attempt, const Load *load, const Failure *failure) {
    const Object *plugin = load->root ? load->root->object : NULL;
    const Embedder *embedder = NULL;
    for (size_t i = 0; plugin && plugin->library.elf && (embedder = embedder_at(i)); i++) {
        /* An embedder's own library must find its other parts. */
        bool is_part =
            matches_any(library_name(&plugin->library), embedder->libraries) && embedder->brings_cuda;
        bool is_really_there = attempt->inquiry->question.framework && embedder->libraries &&
                               framework_with_library(embedder->libraries[0]);
        if (!is_part && !is_really_there && may_be_plugin_of(embedder, plugin) &&
            supplies(attempt, embedder, load, failure))
            break;
    }
    return embedder;
}

/* The load's failures, less those that an embedder or a container runtime would make up for. These are listed
 * as unchecked. */
static Failures without_supplied(Attempt *attempt, const Load *load) {
    Arena *arena = attempt->inquiry->arena;
    Failures kept = {0};
    FOR_EACH (failure, load->failures) {
        const Embedder *embedder = supplier_of(attempt, load, &failure);
        if (failure.kind == FAILURE_LOOKUP && comes_with_runtime(attempt->inquiry, failure.lookup)) {
            attempt_add_unchecked(attempt, failure.lookup->name, SUPPLIED_BY_HOST);
            attempt->gpu_vendor = gpu_vendor_name(PCI_VENDOR_NVIDIA);
            image_use(attempt->inquiry)->links_driver |= !attempt->world.simulated;
        } else if (!embedder) {
            VEC_PUSH(arena, kept, failure);
        } else if (failure.kind == FAILURE_SYMBOL) {
            attempt_add_unchecked(attempt, arena_printf(arena, "symbols of %s", embedder->title),
                                  "this is a plugin, and its host supplies them");
        } else {
            attempt_add_unchecked(
                attempt, failure.lookup->name,
                arena_printf(arena, "%s has loaded it before it loads this plugin", embedder->title));
            attempt_add_unchecked(attempt, "symbols", "they cannot be checked without the host's libraries");
        }
    }
    return kept;
}

void attempt_add_failures(Attempt *attempt, const Load *load, Fault like) {
    if (load->too_large)
        attempt->obstacle.kind = OBSTACLE_TOO_MANY_OBJECTS;

    size_t n_before = attempt->faults.n;
    Failures failures = without_supplied(attempt, load);
    FOR_EACH (failure, failures) {
        if (failure.kind == FAILURE_LOOKUP) {
            attempt_add_failed_lookup(attempt, failure.lookup, like);
        } else if (failure.kind == FAILURE_VERSION || failure.kind == FAILURE_SYMBOL) {
            /* A call that the program may never make is no part of a question about a library. */
            if (!failure.deferred || !attempt->load.root)
                add_binding_failure(attempt, &failure, like);
        } else {
            Cause cause =
                failure.kind == FAILURE_STATIC_TLS ? CAUSE_STATIC_TLS_EXHAUSTED : CAUSE_EXECUTABLE_STACK;
            Fault fault = fault_in(failure.object, cause, like.stage, like.severity);
            fault.opened_later = like.opened_later;
            attempt_add_fault(attempt, fault);
        }
    }
    for (size_t i = n_before; i < attempt->faults.n; i++)
        recognise_other_libc(attempt, &attempt->faults.items[i]);
}
