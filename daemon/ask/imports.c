/* Each package of the Python environment that uses a GPU, loaded as importing it would load it. */
#include "answer/finding.h"
#include "ask/doctor-parts.h"
#include "ask/findings.h"
#include "attempt/gpu-code.h"
#include "base/path.h"
#include "catalog/families.h"
#include "health/fitness.h"
#include "inquiry/python-view.h"
#include "python/commands.h"
#include "python/findings.h"
#include "repair/plan.h"

enum {
    ENTRIES_MAX = 64, /* of one package */
};

typedef VEC(Attempt *) Attempts;

static Attempt *try_name(Doctor *doctor, const char *name) {
    Inquiry *inquiry = doctor->inquiry;
    inquiry->question.name = name;
    return attempt_run(inquiry, (World){inquiry->host, inquiry->question.environment}, ELF_SYMBOLS);
}

static bool has_failed(const Attempt *attempt) {
    FOR_EACH (fault, attempt->faults)
        if (fault.stage == STAGE_LOAD)
            return true;
    return false;
}

static void add_python_finding(Doctor *doctor, Finding finding) {
    advise_on_owner(doctor->inquiry, &finding);
    doctor->inquiry->python_severities |= 1U << finding.severity;
    doctor_add_finding(doctor, finding);
}

static void add_unless_known(Doctor *doctor, Findings findings) {
    FOR_EACH (finding, findings)
        if (finding.cause == CAUSE_DRIVER_TOO_OLD || !doctor_knows(doctor, &(Fault){.name = finding.library}))
            add_python_finding(doctor, finding);
}

/* A package is installed for the CPU as often as not, and needs no driver on a machine without a GPU. */
static void add_faults(Doctor *doctor, const Attempt *attempt, Severity worst) {
    Inquiry *inquiry = doctor->inquiry;
    Faults fresh = {0};
    FOR_EACH (fault, attempt->faults)
        if (fault.severity != SEVERITY_NOTE && !doctor_knows(doctor, &fault))
            VEC_PUSH(inquiry->arena, fresh, fault);

    Answer answer = {0};
    add_findings(attempt, fresh, &answer);
    FOR_EACH (finding, answer.findings) {
        if (finding.cause == CAUSE_NOT_ON_SEARCH_PATH && inquiry->question.package->facts->finds_toolkit &&
            !has_role(finding.library, ROLE_NVIDIA_DRIVER))
            continue;
        bool fails_to_import = has_failed(attempt) && inquiry->python->is_chosen;
        finding.severity =
            finding.cause == CAUSE_NO_GPU && !fails_to_import ? SEVERITY_NOTE : MAX(finding.severity, worst);
        finding_add_evidence(inquiry->arena, &finding, "The package %s is affected.",
                             inquiry->question.package->name);
        add_python_finding(doctor, finding);
    }
}

static bool is_for_this_python(const Python *python, const char *path) {
    const char *tag = strstr(path_basename(path), ".cpython-3");
    return !tag || !python->version ||
           leading_number(tag + strlen(".cpython-3")) == leading_number(python->version + strlen("3."));
}

static const Package *own_wheel(Inquiry *inquiry, const Object *object, const char **ret_path) {
    Packages packages = inquiry_packages(inquiry);
    FOR_EACH (package, packages) {
        FOR_EACH (file, package->files) {
            const Node *node = streq(path_basename(file.path), object_name(object))
                                   ? host_resolve(inquiry->host, file.path).node
                                   : NULL;
            *ret_path = file.path;
            if (node && !same_file(node, object->library.node) &&
                !package_with_file(inquiry->host, packages, object->library.path))
                return package;
        }
    }
    return NULL;
}

static void advise_dropping(Inquiry *inquiry, const char *directory, Finding *finding) {
    Arena *arena = inquiry->arena;
    EnvironmentModules modules = inquiry_modules(inquiry);
    FOR_EACH (module, modules) {
        if (!module.loaded || !module_leads_to(inquiry->host, &module, directory))
            continue;
        Hint *hint = finding_add_hint(arena, finding, false, "Unload the module %s.", module.name);
        VEC_PUSH(arena, hint->actions, (Action){ACTION_UNLOAD_MODULE, module.name});
    }
    Action action = without_element(arena, inquiry->question.environment, "LD_LIBRARY_PATH", ":;", directory);
    Hint *hint = finding_add_hint(arena, finding, false, "Take %s out of LD_LIBRARY_PATH.", directory);
    if (action.name)
        VEC_PUSH(arena, hint->actions, action);
}

/* Nothing is missing from it, so as a rule this only deserves a note. But frameworks refuse an older cuDNN.
 */
static void note_shadowed_wheels(Doctor *doctor, const Attempt *attempt) {
    Inquiry *inquiry = doctor->inquiry;
    Arena *arena = inquiry->arena;
    FOR_EACH (object, attempt->process->objects) {
        const Step *step = object->found_by ? lookup_last_step(object->found_by) : NULL;
        const char *path = NULL;
        const Package *wheel =
            step && step->source == SOURCE_LD_LIBRARY_PATH && family_of(object_name(object))
                ? own_wheel(inquiry, object, &path)
                : NULL;
        if (!wheel || doctor_knows(doctor, &(Fault){.name = object_name(object)}))
            continue;

        const char *version = file_version_of(arena, &object->library);
        Strings own = text_words(arena, wheel->version, ".");
        own.n = MIN(own.n, 2);
        bool refused = starts_with(object_name(object), "libcudnn.") && version &&
                       version_compare(version, strings_join(arena, own, ".")) < 0;
        Findings findings = {0};
        Finding *finding = findings_add(
            arena, &findings,
            (Finding){CAUSE_SHADOWED, refused ? SEVERITY_WARNING : SEVERITY_NOTE, object_name(object),
                      step->directory},
            "%s gets %s through LD_LIBRARY_PATH, in the place of the one in %s %s.",
            inquiry->question.package->name, object->library.node->path, wheel->name, wheel->version);
        if (refused)
            finding_add_evidence(arena, finding,
                                 "It is older than %s, and a framework refuses a cuDNN older than its own.",
                                 path);
        advise_dropping(inquiry, step->directory, finding);
        doctor_add_finding(doctor, *finding);
    }
}

static void check_wheels_in_use(Doctor *doctor, const Attempt *attempt) {
    Findings findings = {0};
    FOR_EACH (object, attempt->process->objects)
        if (object->found_by)
            check_lost_parts(doctor->inquiry, object, &findings);
    add_unless_known(doctor, findings);
    note_shadowed_wheels(doctor, attempt);
}

/* Only the package's own kernels: NVIDIA's libraries are built for every GPU of their release. */
static void add_own_objects(const Attempt *attempt, const Package *package, Objects *own) {
    FOR_EACH (object, attempt->process->objects) {
        const char *name = object->found_by ? library_name(&object->library) : NULL;
        bool is_own = name && (package->facts->libraries ? matches_any(name, package->facts->libraries)
                                                         : !framework_with_library(name) &&
                                                               strstr(object->library.path, "-packages/"));
        FOR_EACH (earlier, *own)
            is_own &= earlier->library.node != object->library.node;
        if (is_own && !family_of(name))
            VEC_PUSH(attempt->inquiry->arena, *own, object);
    }
}

static void check_kernels(Attempts attempts, const Package *package) {
    Objects own = {0};
    Attempt *first = NULL;
    FOR_EACH (attempt, attempts) {
        if (!attempt->process || has_failed(attempt))
            continue;
        first = first ? first : attempt;
        add_own_objects(attempt, package, &own);
    }
    if (first)
        check_gpu_code_together(first, own);
}

static bool misses_a_library(const Attempt *attempt) {
    FOR_EACH (fault, attempt->faults)
        if (fault.kind == FAULT_LOOKUP && !lookup_last_step(fault.lookup) &&
            !framework_with_library(fault.name))
            return true;
    return false;
}

/* bitsandbytes has a library for each CUDA release, and takes the one that is named after its framework's. */
static Strings narrowed_to_frameworks_cuda(Inquiry *inquiry, const Package *package, Strings entries) {
    const Package *framework =
        framework_of(inquiry->host, inquiry_packages(inquiry), package, entries.items[0]);
    const char *cuda = framework ? package_cuda_release(inquiry->host, framework) : NULL;
    const char *mark =
        arena_printf(inquiry->arena, "_cuda%s", text_replace(inquiry->arena, cuda ? cuda : "", ".", ""));
    Strings kept = {0};
    FOR_EACH (entry, entries) {
        bool is_variant =
            matches_any(path_basename(entry), STRINGS(CUDA_VARIANT, "*_rocm[0-9]*", "*_xpu.so"));
        if (is_for_this_python(inquiry->python, entry) &&
            (!is_variant || !framework || (cuda && strstr(path_basename(entry), mark))))
            VEC_PUSH(inquiry->arena, kept, entry);
    }
    return kept;
}

/* Conda's CuPy does not have its CUDA in its name. */
static const char *name_on_pypi(Inquiry *inquiry, const Package *package) {
    const char *cuda = streq(package->name, "cupy") ? package_cuda_release(inquiry->host, package) : NULL;
    return cuda ? with_cuda_wheels(inquiry->arena, package, leading_number(cuda)) : package->name;
}

static bool is_loaded_late(const Package *package, const char *entry) {
    return matches_any(path_basename(entry), STRINGS(package->facts->late_entry)) &&
           version_compare(package->version, package->facts->late_since) >= 0;
}

static void check_opened_libraries(Doctor *doctor, const Package *package, const char *opener) {
    Question *question = &doctor->inquiry->question;
    if (inquiry_gpus(doctor->inquiry)->nvidia != PRESENCE_PRESENT)
        return;
    view_as_package(doctor->inquiry, package, opener ? opener : package->info);
    question->opener = opener;
    size_t n_known = doctor->answer.findings.n;
    FOR_STRINGS (name, libraries_opened_by(name_on_pypi(doctor->inquiry, package), package->version)) {
        /* One hint brings all of a package's wheels. */
        if (doctor->answer.findings.n > n_known && package->facts->with_cuda)
            break;
        add_faults(doctor, try_name(doctor, name),
                   doctor->inquiry->python->is_chosen ? SEVERITY_WARNING : SEVERITY_NOTE);
    }
    question->opener = NULL;
}

/* Returns whether it can be imported. */
static bool examine_package(Doctor *doctor, const Package *package, Strings entries) {
    Inquiry *inquiry = doctor->inquiry;
    Attempts attempts = {0};
    bool any_loads = false;
    for (size_t i = 0; i < MIN(entries.n, ENTRIES_MAX); i++) {
        view_as_package(inquiry, package, entries.items[i]);
        inquiry->preludes_are_sound = !package->facts->libraries || any_loads;
        Attempt *attempt = try_name(doctor, entries.items[i]);
        any_loads |= !has_failed(attempt);
        VEC_PUSH(inquiry->arena, attempts, attempt);
        if (package->facts->libraries && !any_loads)
            break;
    }

    check_kernels(attempts, package);
    for (size_t i = 0; i < attempts.n; i++) {
        Attempt *attempt = attempts.items[i];
        view_as_package(inquiry, package, inquiry->question.name = entries.items[i]);

        Severity worst = is_loaded_late(package, entries.items[i]) ? SEVERITY_WARNING : SEVERITY_ERROR;
        /* Of a package's several back ends, one that lacks its libraries is merely not in use. */
        bool is_optional =
            !package->facts->entries && any_loads && misses_a_library(attempt) && has_failed(attempt);
        add_faults(doctor, attempt, is_optional ? SEVERITY_NOTE : worst);
        if (attempt->process && !has_failed(attempt))
            check_wheels_in_use(doctor, attempt);
    }
    if (any_loads || entries.n == 0)
        check_opened_libraries(doctor, package, entries.n > 0 ? entries.items[0] : NULL);
    return any_loads || entries.n == 0;
}

static void examine_packages(Doctor *doctor, bool frameworks, Strings *broken) {
    Inquiry *inquiry = doctor->inquiry;
    Packages packages = inquiry_packages(inquiry);
    FOR_EACH (package, packages) {
        Strings entries = (package->facts->libraries != NULL) == frameworks
                              ? package_entries(inquiry->host, package)
                              : (Strings){0};
        if (entries.n == 0 && (frameworks || package->facts->libraries ||
                               !libraries_opened_by(package->name, package->version)))
            continue;

        const Package *framework =
            entries.n > 0 ? framework_of(inquiry->host, packages, package, entries.items[0]) : NULL;
        VEC_PUSH(inquiry->arena, inquiry->gpu_packages, package);
        if (framework && strings_contain(*broken, framework->name))
            unchecked_add(inquiry->arena, &doctor->answer.unchecked, package->name,
                          arena_printf(inquiry->arena, "it needs %s, which does not load", framework->name));
        else if (!examine_package(doctor, package,
                                  entries.n > 0 ? narrowed_to_frameworks_cuda(inquiry, package, entries)
                                                : entries))
            VEC_PUSH(inquiry->arena, *broken, package->name);
    }
}

void examine_python(Doctor *doctor) {
    Inquiry *inquiry = doctor->inquiry;
    Question original = inquiry->question;
    if (((original.program || original.target) && !inquiry->python_is_named) || !inquiry_python(inquiry))
        return;
    Answer whole = {.unchecked = doctor->answer.unchecked};
    check_environment(inquiry, &whole);
    doctor->answer.unchecked = whole.unchecked;
    add_unless_known(doctor, whole.findings);

    Strings broken = {0};
    examine_packages(doctor, true, &broken);
    examine_packages(doctor, false, &broken);
    inquiry->question = original;
    inquiry->preludes_are_sound = false;

    Findings findings = {0};
    FOR_EACH (package, inquiry->gpu_packages)
        check_unloaded_faults(inquiry, package, &findings);
    add_unless_known(doctor, findings);

    findings = (Findings){0};
    check_conflicts(inquiry, NULL, NULL, &findings);
    check_cpu_only_builds(inquiry, &findings);
    FOR_EACH (finding, findings)
        add_python_finding(doctor, finding);
    inquiry->python_mattered |= inquiry->gpu_packages.n > 0 || findings.n > 0;
}
