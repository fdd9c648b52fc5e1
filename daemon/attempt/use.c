#include "attempt/use.h"

#include "attempt/built-in.h"
#include "attempt/gpu-code.h"
#include "attempt/hardware.h"
#include "attempt/image-use.h"
#include "attempt/limits.h"
#include "attempt/parts.h"
#include "attempt/stack.h"
#include "base/path.h"
#include "catalog/companions.h"
#include "catalog/families.h"
#include "health/fitness.h"
#include "index/owners.h"
#include "loader/binding.h"

typedef struct Use {
    Attempt *attempt;
    Arena *arena;
    Objects objects; /* to be checked; grows as libraries open others */
    size_t n_at_load;
    Strings opened;
    bool followed[API_COUNT];
    bool has_other_vendor; /* so one that goes wrong does not end all work */
} Use;

static void add_use_fault(Use *use, size_t position, Cause cause, Severity severity) {
    Fault fault = fault_in(use->objects.items[position], cause, STAGE_USE, severity);
    fault.opened_later = position >= use->n_at_load;
    attempt_add_fault(use->attempt, fault);
}

bool is_other_major(Arena *arena, const Object *object) {
    const char *soname = object->library.elf->soname;
    const char *asked = library_suffix(arena, object_name(object));
    const char *has = soname ? library_suffix(arena, soname) : NULL;
    return asked && has && !has_slash(object_name(object)) && leading_number(asked) != leading_number(has) &&
           !streq(object_name(object), object->library.node->name) &&
           streq(library_stem(arena, soname), library_stem(arena, object_name(object)));
}

/* Returns whether the object is fit to open anything. */
static bool check_fitness(Use *use, size_t position) {
    Attempt *attempt = use->attempt;
    const Object *object = use->objects.items[position];
    const Machine *machine = inquiry_machine(attempt->inquiry);
    Fitness fitness = fitness_of(attempt->world.host, machine, &object->library);

    if (is_unfit(fitness))
        add_use_fault(use, position,
                      fitness == UNFIT_STUB ? CAUSE_STUB_LIBRARY : CAUSE_DRIVER_VERSION_MISMATCH,
                      SEVERITY_ERROR);
    else if (is_other_major(use->arena, object))
        add_use_fault(use, position, CAUSE_WRONG_VERSION, SEVERITY_WARNING);
    else if (fitness == FIT_FORWARD_COMPATIBLE)
        attempt_add_unchecked(attempt, "forward compatibility", FORWARD_COMPATIBILITY_LIMIT);
    return !is_unfit(fitness);
}

static bool finds_a_file(const Load *load) {
    return load->root->object || lookup_last_step(load->root);
}

static Load open_companion(Process *process, Object *opener, const Companion *companion) {
    FOR_EACH (name, companion->names) {
        Load load = process_open(process, opener, name);
        if (load.root->object)
            return load;
    }
    return process_open(process, opener, companion->usual_name);
}

/* Without a GPU, a program that merely links CUDA may well be content with the CPU. */
static Severity severity_of_absence(Use *use, const Object *opener, const Companion *companion) {
    if (!has_role(companion->usual_name, ROLE_NVIDIA_DRIVER))
        return companion->essential ? SEVERITY_ERROR : SEVERITY_WARNING;
    bool asked_about_runtime = use->attempt->load.root && opener == use->attempt->load.root->object &&
                               has_role(library_name(&opener->library), ROLE_CUDA_RUNTIME);
    return asked_about_runtime || inquiry_gpus(use->attempt->inquiry)->nvidia != PRESENCE_ABSENT
               ? SEVERITY_ERROR
               : SEVERITY_NOTE;
}

static void add_objects(Use *use, const Load *load) {
    FOR_EACH (object, load->closure) {
        bool known = false;
        FOR_EACH (other, use->objects)
            known |= other == object;
        if (!known)
            VEC_PUSH(use->arena, use->objects, object);
    }
}

static void follow_companion(Use *use, Object *opener, const Companion *companion) {
    Attempt *attempt = use->attempt;
    if (strings_contain(use->opened, companion->usual_name))
        return;
    Load load = open_companion(attempt->process, opener, companion);
    /* A library that cannot open anything is not hurt by what is missing. */
    if (!load.root->object && !imports_symbol(opener->library.elf, "dlopen"))
        return;

    if (!finds_a_file(&load) && inquiry_machine(attempt->inquiry)->image &&
        has_role(companion->usual_name, ROLE_NVIDIA_DRIVER)) {
        attempt_add_unchecked(attempt, companion->usual_name, SUPPLIED_BY_HOST);
        return;
    }

    VEC_PUSH(use->arena, use->opened, companion->usual_name);
    VEC_PUSH(use->arena, attempt->later_loads, load);
    Severity severity = finds_a_file(&load) && companion->essential
                            ? SEVERITY_ERROR
                            : severity_of_absence(use, opener, companion);
    attempt_add_failures(attempt, &load,
                         (Fault){.stage = STAGE_USE, .severity = severity, .opened_later = true});
    add_objects(use, &load);
}

/* A package's version has a build number after the three that a file's name has. */
static bool is_same_release(Arena *arena, const char *a, const char *b) {
    Strings first = text_words(arena, a, ".");
    Strings second = text_words(arena, b, ".");
    for (size_t i = 0; i < MIN(MIN(first.n, second.n), 3); i++)
        if (!streq(first.items[i], second.items[i]))
            return false;
    return true;
}

/* Wheels name their files by soname alone. Then the package's version tells, or failing that, a different
 * copy beside the main library. */
static bool is_other_release(Use *use, const Object *main, const Object *part) {
    Host *host = use->attempt->world.host;
    const char *main_version = file_version_of(use->arena, &main->library);
    const char *part_version = file_version_of(use->arena, &part->library);
    if (main_version && part_version)
        return !is_same_release(use->arena, main_version, part_version);

    const Node *own = host_resolve_at(host, main->library.node->parent, library_name(&part->library)).node;
    if (same_file(own, part->library.node) ||
        (!own && part->library.node->parent == main->library.node->parent))
        return false;
    main_version = main_version ? main_version : package_version_of(host, main->library.node);
    part_version = part_version ? part_version : package_version_of(host, part->library.node);
    if (!is_empty(main_version) && !is_empty(part_version))
        return !is_same_release(use->arena, main_version, part_version);
    return own && own->size != part->library.node->size;
}

static void check_release(Use *use, const Object *main, const Companion *companion) {
    for (size_t i = 0; i < use->objects.n; i++) {
        const Object *part = use->objects.items[i];
        if (part->library.elf && object_has_name(part, companion->usual_name) &&
            is_other_release(use, main, part)) {
            add_use_fault(use, i, CAUSE_MIXED_VERSIONS, SEVERITY_ERROR);
            VEC_LAST(use->attempt->faults).victim = main;
        }
    }
}

static void follow_companions(Use *use, Object *opener) {
    Companions companions = companions_of(use->arena, library_name(&opener->library),
                                          file_version_of(use->arena, &opener->library));
    FOR_EACH (companion, companions) {
        follow_companion(use, opener, &companion);
        if (companion.same_release)
            check_release(use, opener, &companion);
    }
}

static void follow_parts(Use *use, Object *opener) {
    PartLoads loads = open_driver_parts(use->attempt, opener, &use->opened);
    FOR_EACH (load, loads)
        add_objects(use, &load);
}

static bool has_fault(const Attempt *attempt, Stage stage, const Object *suspect) {
    FOR_EACH (fault, attempt->faults)
        if (fault.stage == stage && (!suspect || fault.suspect == suspect))
            return true;
    return false;
}

static Demand demand_for(const Question *question, Api api) {
    if (question->api == api)
        return DEMAND_NAMED;
    /* The live index reports when a loader loses its last vendor. A video loader often never had one. */
    bool is_followed = api == API_OPENCL || api == API_VULKAN || api == API_EGL;
    return question->is_survey || (question->unattended && !is_followed) ? DEMAND_SURVEY : DEMAND_LOADER;
}

/* Libraries that merely link an API loader are legion, and most programs that have one never call it. Mesa's
 * link each other's. */
static void follow_api(Use *use, Object *loader, Api api) {
    Attempt *attempt = use->attempt;
    const Object *root = attempt->load.closure.items[0];
    const char *root_name = root->library.elf ? library_name(&root->library) : "";
    bool is_asked_about = loader == root;
    const Object *user = loader->found_by ? loader->found_by->requester : NULL;
    /* A bundle's libraries are the program's own, and its toolkit draws for it. */
    bool is_linked = user && (user == root || bundle_holds(&attempt->bundle, user->library.node));
    bool is_part = has_role(root_name, ROLE_VENDOR_LIBRARY) && api_facts(api)->purpose != PURPOSE_COMPUTE;
    if (use->followed[api] || (!is_asked_about && (!is_linked || is_part)))
        return;
    use->followed[api] = true;

    Followed followed = follow_stack(
        attempt, loader, api, is_asked_about ? demand_for(&attempt->inquiry->question, api) : DEMAND_LINKED);
    FOR_EACH (load, followed.loads) {
        VEC_PUSH(use->arena, attempt->later_loads, load);
        add_objects(use, &load);
    }
    use->has_other_vendor |=
        followed.has_choice || (!is_asked_about && api_facts(api)->purpose == PURPOSE_VIDEO);
}

static bool is_point_of_question(const Use *use, const Object *object) {
    const Object *root = use->attempt->load.closure.items[0];
    return object == root || (root->library.elf && has_role(library_name(&root->library), ROLE_CUDA_RUNTIME));
}

static void follow_built_in(Use *use, Object *object) {
    Attempt *attempt = use->attempt;
    if (!object->library.elf || attempt->inquiry->question.unattended)
        return;
    Companions companions =
        static_runtime_of(attempt->world.host, &object->library).is_there ? companions_of_runtime(use->arena)
        : object == attempt->process->program ? companions_of_program(use->arena, object->library.node->name)
                                              : (Companions){0};
    FOR_EACH (companion, companions)
        follow_companion(use, object, &companion);
}

static void check_object(Use *use, size_t position) {
    Attempt *attempt = use->attempt;
    Object *object = use->objects.items[position];
    const char *soname = object->found_by ? library_name(&object->library) : "";
    if (!object->found_by)
        follow_parts(use, object);
    if (!family_of(soname))
        follow_built_in(use, object);
    if (!family_of(soname) || !check_fitness(use, position))
        return;

    follow_companions(use, object);
    follow_parts(use, object);
    if (attempt->inquiry->question.loading_only)
        return;
    if (api_of_loader(soname) != API_NONE)
        follow_api(use, object, api_of_loader(soname));
    check_hardware(attempt, object, is_point_of_question(use, object));
    check_driver_limits(attempt, object);
}

/* Switching one of two GPUs off is how a laptop saves power. */
static void soften(Fault *fault) {
    bool by_choice = fault->cause == CAUSE_MODULE_BLACKLISTED;
    fault->severity = MAX(fault->severity, by_choice ? SEVERITY_NOTE : SEVERITY_WARNING);
}

/* Whoever names a vendor's API is not content with the CPU. */
static void insist_on_gpu(Attempt *attempt) {
    for (size_t i = 0; i < attempt->faults.n; i++)
        if (attempt->faults.items[i].cause == CAUSE_NO_GPU)
            attempt->faults.items[i].severity = SEVERITY_ERROR;
}

static void check_objects(Use *use, size_t first, bool are_optional) {
    Attempt *attempt = use->attempt;
    for (size_t i = first; i < use->objects.n; i++) {
        size_t n_faults = attempt->faults.n;
        bool dispensable = are_optional || (i >= use->n_at_load && use->has_other_vendor);
        check_object(use, i);
        for (; dispensable && n_faults < attempt->faults.n; n_faults++)
            soften(&attempt->faults.items[n_faults]);
    }
}

/* A program that opens an API by its name is made to do without. So an API that is not installed is no fault,
 * but for CUDA on a card that NVIDIA's module drives. */
static void follow_named_api(Use *use, Object *program, Api api) {
    Attempt *attempt = use->attempt;
    const ApiFacts *facts = api_facts(api);
    const char *name = api == API_ROCM ? "libamdhip64.so" : facts->loader;
    if ((facts->vendor && !has_card_of(attempt->inquiry, facts->vendor)) ||
        strings_contain(use->opened, name))
        return;
    Load load = process_try(attempt->process, program, name, true);
    if (!finds_a_file(&load) && !(api == API_CUDA && inquiry_machine(attempt->inquiry)->module_version))
        return;
    VEC_PUSH(use->arena, attempt->later_loads, load);
    attempt_add_failures(attempt, &load,
                         (Fault){.stage = STAGE_USE, .severity = SEVERITY_WARNING, .opened_later = true});
    if (!load_fails(&load))
        add_objects(use, &load);
}

static void follow_named_apis(Use *use) {
    Attempt *attempt = use->attempt;
    Object *program = attempt->process->program;
    if (!imports_symbol(program->library.elf, "dlopen"))
        return;
    size_t first = use->objects.n;
    NamedApis named = apis_named_by(attempt->world.host, &program->library);
    FOR_EACH (api, named.apis)
        follow_named_api(use, program, api);
    check_objects(use, first, true);
}

void check_use(Attempt *attempt) {
    const Question *question = &attempt->inquiry->question;
    if (has_fault(attempt, STAGE_LOAD, NULL) ||
        (attempt->undecided && !load_is_only_unrecorded(&attempt->load)))
        return;

    Use use = {.attempt = attempt, .arena = attempt->inquiry->arena, .n_at_load = attempt->load.closure.n};
    FOR_EACH (object, attempt->load.closure)
        VEC_PUSH(use.arena, use.objects, object);
    check_objects(&use, 0, false);
    const Object *driver = loaded_driver(attempt->process);
    if (driver && !has_fault(attempt, STAGE_USE, driver))
        check_driver_age(attempt, use.objects);
    note_cuda_of_image(attempt, use.objects);
    /* A trace shows what the program has really opened. */
    if (question->reads_gpu_code && !attempt->load.root && !question->is_observed)
        follow_named_apis(&use);

    if (api_facts(question->api)->vendor)
        insist_on_gpu(attempt);
    if (question->reads_gpu_code && use.n_at_load > 0)
        check_gpu_code(attempt, attempt->load.closure.items[0]);
}
