#include "python/findings.h"

#include "attempt/vendor.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "index/conda.h"
#include "python/builds.h"
#include "python/commands.h"
#include "python/conflicts.h"
#include "python/hiding.h"
#include "python/reach.h"
#include "python/unfinished.h"

void advise_matching_build(const Inquiry *inquiry, Finding *finding) {
    Arena *arena = inquiry->arena;
    const Package *package = inquiry->question.package;
    const Package *framework = inquiry->question.framework;
    Hint *hint =
        finding_add_hint(arena, finding, false, "Get a build of %s for %s %s.",
                         package ? package->name : finding->library, framework->name, framework->version);
    if (!package || is_distributions(package) || package->is_editable)
        return;

    Hint commands = matching_build_commands(inquiry, package, framework);
    hint->actions = commands.actions;
    hint->needs_root = commands.needs_root;
    hint_add_remark(arena, hint, commands.summary);

    const char *pin = package_pin_on(inquiry->host, package, framework->name);
    if (!pin || streq(pin, public_version(arena, framework)) || is_condas(framework))
        return;
    finding_add_evidence(arena, finding, "It asks for %s %s.", framework->name, pin);
    hint = finding_add_hint(arena, finding, false, "Install the %s that it was built for.", framework->name);
    hint_add_framework(inquiry, hint, framework->name, pin);
}

static bool was_loaded_early(const Attempt *attempt, const Object *object) {
    FOR_EACH (earlier, attempt->early_objects)
        if (earlier == object)
            return true;
    return false;
}

/* Says so if the library is of another CUDA than the framework; or NULL. */
static const char *other_cuda_than(const Inquiry *inquiry, const Package *framework, const char *name) {
    const char *cuda = package_cuda_release(inquiry->host, framework);
    CudaMajors majors = cuda_majors_of(name);
    if (!cuda || !majors.oldest ||
        (leading_number(cuda) >= majors.oldest && leading_number(cuda) <= majors.newest))
        return NULL;
    return arena_printf(inquiry->arena, "It needs %s of CUDA %u, and this %s is built for CUDA %s.", name,
                        majors.oldest, framework->name, cuda);
}

/* What shows that the extension expects another build of its framework, or NULL. */
static const char *sign_of_mismatch(const Diagnosis *diagnosis) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Package *framework = inquiry->question.framework;
    const Fault *fault = &diagnosis->fault;
    FOR_EACH (symbol, fault->symbols)
        if (matches_any(symbol, framework->facts->symbols))
            return arena_printf(inquiry->arena, "It uses %s, which this %s does not have.", symbol,
                                framework->name);
    if (fault->kind != FAULT_LOOKUP || lookup_last_step(fault->lookup))
        return NULL;
    if (matches_any(diagnosis->name, framework->facts->libraries) && diagnosis->good.n == 0)
        return arena_printf(inquiry->arena, "It needs %s, which this %s does not have.", diagnosis->name,
                            framework->name);
    return cause_has(diagnosis->cause, TRAIT_NEEDS_INSTALL)
               ? other_cuda_than(inquiry, framework, diagnosis->name)
               : NULL;
}

static void blame_framework(const Diagnosis *diagnosis, Severity severity, Findings *findings) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    Arena *arena = inquiry->arena;
    const Package *package = inquiry->question.package;
    const Package *framework = inquiry->question.framework;
    const Object *victim = diagnosis->fault.victim;
    if (!framework || package == framework || !victim || !victim->library.elf ||
        was_loaded_early(diagnosis->attempt, victim))
        return;
    const char *sign = sign_of_mismatch(diagnosis);
    if (!sign)
        return;

    const char *title =
        package ? arena_printf(arena, "%s %s", package->name, package->version) : victim->library.path;
    if (matches_any(diagnosis->name, STRINGS("lib*_cuda.so*")) && is_cpu_only_build(inquiry, framework) &&
        inquiry_gpus(inquiry)->nvidia == PRESENCE_PRESENT) {
        report_cpu_only_build(inquiry, framework, severity, findings);
        finding_add_evidence(arena, &VEC_LAST(*findings), "%s needs its %s.", title, diagnosis->name);
        return;
    }
    Finding *finding =
        findings_add(arena, findings,
                     (Finding){CAUSE_FRAMEWORK_MISMATCH, severity, path_basename(victim->library.path),
                               package ? package->name : title},
                     "%s was built for another %s than this environment's, which is %s.", title,
                     framework->name, framework->version);
    finding_add_evidence(arena, finding, "%s does not load. %s", victim->library.path, sign);
    advise_matching_build(inquiry, finding);
    advise_on_hiding(inquiry, framework, finding);
}

bool blame_packages(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    if (blame_unfinished(diagnosis, finding))
        return true;
    if ((!inquiry->question.package && !inquiry->question.framework) || fault_is_settled(&diagnosis->fault))
        return false;

    Findings findings = {0};
    if (finding->cause != CAUSE_SHADOWED)
        check_conflicts(inquiry, diagnosis->attempt, &diagnosis->fault, &findings);
    if (findings.n > 0)
        finding_add_evidence(inquiry->arena, &findings.items[0], "%s", finding->summary);
    else
        blame_framework(diagnosis, finding->severity, &findings);
    if (findings.n > 0)
        *finding = findings.items[0];
    return findings.n > 0;
}

static bool is_gone(Host *host, const char *path, const char *name) {
    return streq(path_basename(path), name) && host_resolve(host, path).error == ENOENT;
}

/* The package that should have had the library, and has lost it. repair/ knows conda's. */
static Hint restoring_hint(const Inquiry *inquiry, const char *name) {
    Arena *arena = inquiry->arena;
    const Python *python = inquiry_python(inquiry);
    Owner owner =
        python->kind == PYTHON_SYSTEM ? owner_of_lost_file(inquiry->host, python->prefix, name) : (Owner){0};
    if (owner.package)
        return reinstall_owner(inquiry, owner, arena_printf(arena, "has lost %s", name));

    Packages packages = inquiry_packages(inquiry);
    FOR_EACH (package, packages) {
        FOR_EACH (file, package->files) {
            if (!is_gone(inquiry->host, file.path, name) || is_distributions(package) || is_condas(package))
                continue;
            Hint hint = {arena_printf(arena, "Reinstall %s, which has lost %s.", package->name, file.path)};
            hint_add_reinstall(inquiry, &hint, python, package);
            return hint;
        }
    }
    return (Hint){0};
}

/* The wheels that the package pins, where one is of another release, or is missing and has the library. */
static Hint pins_hint(const Inquiry *inquiry, const char *name) {
    Arena *arena = inquiry->arena;
    const Package *package = inquiry->question.framework ?: inquiry->question.package;
    const char *cuda = package_cuda_release(inquiry->host, package);
    const char *wheel = (cuda ? wheel_for(arena, name, leading_number(cuda)).requirement : NULL) ?: "";
    Requirements requirements = package_requirements(inquiry->host, package);
    Strings wanted = {0};
    FOR_EACH (requirement, requirements) {
        const Package *installed = package_named(inquiry_packages(inquiry), requirement.name);
        bool is_off = installed ? !matches_any(installed->version, STRINGS(requirement.pinned))
                                : streq(requirement.name, arena_strndup(arena, wheel, strcspn(wheel, "=<>")));
        if (requirement.pinned && is_off && is_library_wheel(requirement.name))
            VEC_PUSH(arena, wanted, arena_printf(arena, "%s==%s", requirement.name, requirement.pinned));
    }
    if (wanted.n == 0 || is_condas(package))
        return (Hint){0};

    Hint hint = {arena_printf(arena, "Install the %s that %s requires.", wanted.n > 1 ? "wheels" : "wheel",
                              package->name)};
    VEC_PUSH(arena, wanted, NULL);
    hint_add_pip(inquiry, &hint, inquiry_python(inquiry), (Order){wanted.items, .beside = package});
    return hint;
}

static Hint package_hint(const Diagnosis *diagnosis, Cause cause) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Package *package = inquiry->question.package;
    FaultKind kind = diagnosis->fault.kind;
    /* These builds are CUDA's. A check of AMD's code has written its own advice. */
    if (cause == CAUSE_NO_CODE_FOR_GPU && kind == FAULT_KERNEL)
        return (Hint){0};
    if (cause == CAUSE_NO_CODE_FOR_GPU && package && inquiry->question.framework && !package->facts->names)
        return compiling_hint(inquiry, package, true);
    if (cause == CAUSE_DRIVER_TOO_OLD || cause == CAUSE_NO_CODE_FOR_GPU)
        return package ? build_for_this_host(inquiry, package) : (Hint){0};
    if (cause == CAUSE_SHADOWED || cause == CAUSE_PERMISSION_DENIED ||
        has_role(diagnosis->name, ROLE_NVIDIA_DRIVER) ||
        (kind != FAULT_LOOKUP && kind != FAULT_SYMBOL && kind != FAULT_VERSION))
        return (Hint){0};

    Hint hint = kind == FAULT_LOOKUP ? restoring_hint(inquiry, diagnosis->name) : (Hint){0};
    if (!hint.summary)
        hint = pins_hint(inquiry, diagnosis->name);
    if (!hint.summary && package && kind == FAULT_LOOKUP && family_of(diagnosis->name) &&
        cause_has(cause, TRAIT_NEEDS_INSTALL))
        hint = cuda_wheels_hint(inquiry, package, cause == CAUSE_WRONG_VERSION);
    return hint;
}

static bool has_checked_hint(const Finding *finding) {
    return finding->hints.n > 0 && finding->hints.items[0].verified;
}

/* The toolkit that it was built with is here, so it can be made to load. Two runtimes in a process are second
 * best. */
static void advise_one_cuda(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Package *framework = inquiry->question.framework;
    const char *sign =
        finding->cause == CAUSE_NOT_ON_SEARCH_PATH && framework && framework != inquiry->question.package
            ? other_cuda_than(inquiry, framework, diagnosis->name)
            : NULL;
    if (!sign)
        return;
    finding_add_evidence(inquiry->arena, finding, "%s", sign);
    advise_matching_build(inquiry, finding);
}

/* Such as a libstdc++ that is older than a wheel needs. */
static void advise_newer_conda_package(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Object *suspect = diagnosis->fault.suspect;
    const Object *victim = diagnosis->fault.victim;
    if (!suspect || (diagnosis->fault.kind != FAULT_VERSION && diagnosis->fault.kind != FAULT_SYMBOL))
        return;
    const Python *python = inquiry_python_for(inquiry, diagnosis->name)
                               ?: victim ? conda_around(inquiry->host, victim->library.node)
                                         : NULL;
    if (!python || !python->conda_tool)
        return;
    Owner owner = owner_of(inquiry->host, suspect->library.node);
    if (!owner.package || owner.installer != INSTALLER_CONDA ||
        !same_file(host_directory(inquiry->host, owner.top), host_directory(inquiry->host, python->prefix)) ||
        (python->owner != OWNER_CALLER && has_checked_hint(finding)))
        return;
    Hint hint = {
        arena_printf(inquiry->arena, "Update conda's %s, which the file belongs to.", owner.package)};
    hint_add_conda(inquiry->host, &hint, python,
                   (Order){STRINGS(arena_printf(inquiry->arena, "%s>%s", owner.package, owner.version))});
    VEC_INSERT(inquiry->arena, finding->hints, has_checked_hint(finding) ? finding->hints.n : 0, hint);
}

static bool installs_system_package(const Hint *hint) {
    FOR_EACH (action, hint->actions)
        if (action.kind == ACTION_INSTALL_PACKAGE && !action.path)
            return true;
    return false;
}

/* The environment's own installer makes a package of the system's needless. */
static void put_first(const Inquiry *inquiry, Finding *finding, Hint hint) {
    Hints others = finding->hints;
    finding->hints = (Hints){0};
    VEC_PUSH(inquiry->arena, finding->hints, hint);
    bool will_do = hint.actions.n > 0 && cause_has(finding->cause, TRAIT_NEEDS_INSTALL) &&
                   inquiry_python(inquiry)->kind != PYTHON_SYSTEM;
    FOR_EACH (other, others)
        if (!will_do || !installs_system_package(&other))
            VEC_PUSH(inquiry->arena, finding->hints, other);
}

static void advise_package(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const Package *torch = package_named(inquiry_packages(inquiry), "torch");
    Hint hint = package_hint(diagnosis, finding->cause);
    if (hint.summary)
        put_first(inquiry, finding, hint);

    advise_one_cuda(diagnosis, finding);
    advise_on_hiding(inquiry, inquiry->question.framework ?: inquiry->question.package, finding);
    if (finding->cause == CAUSE_NOT_ON_SEARCH_PATH && torch && !inquiry->question.framework &&
        strings_contain(packages_that_reach(inquiry, diagnosis->name), "torch"))
        finding_add_hint(inquiry->arena, finding, false,
                         "Import torch before %s: it loads %s, which then serves both.",
                         inquiry->question.package->name, diagnosis->name);
}

/* An extension has no path to its framework's libraries, and needs none once that is imported. */
static void advise_import_order(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const char *framework =
        finding->cause == CAUSE_NOT_ON_SEARCH_PATH ? framework_with_library(diagnosis->name) : NULL;
    if (framework && inquiry_python(inquiry) && package_named(inquiry_packages(inquiry), framework))
        VEC_INSERT(
            inquiry->arena, finding->hints, 0,
            (Hint){arena_printf(inquiry->arena, "In Python, import %s before the extension: that loads %s.",
                                framework, diagnosis->name)});
}

/* Conda's loader reads the environment's directory alone. One package links the system's into it, which
 * serves every vendor and outlasts their updates. */
static void advise_system_vendors(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    const VendorSearch *search =
        diagnosis->fault.kind == FAULT_STACK ? &diagnosis->fault.stack->search : NULL;
    if (finding->cause != CAUSE_ICD_NOT_REGISTERED || !search || !search->loader.reads_subdirectories ||
        host_glob(inquiry->host, OPENCL_VENDORS "/*.icd").n == 0)
        return;
    const Python *python = conda_around(inquiry->host, search->linked->library.node);
    if (!python || !python->conda_tool || conda_record(inquiry->host, python->prefix, "ocl-icd-system").path)
        return;
    Hint hint = {"Let conda's OpenCL loader see the system's vendors."};
    hint_add_conda(inquiry->host, &hint, python, (Order){STRINGS("ocl-icd-system")});
    VEC_INSERT(inquiry->arena, finding->hints, python->owner == OWNER_CALLER ? 0 : finding->hints.n, hint);
}

void add_python_advice(const Diagnosis *diagnosis, Finding *finding, Answer *answer) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    advise_import_order(diagnosis, finding);
    advise_newer_conda_package(diagnosis, finding);
    advise_system_vendors(diagnosis, finding);
    if (inquiry->question.package || inquiry->question.framework) {
        advise_package(diagnosis, finding);
        return;
    }
    if (diagnosis->fault.kind != FAULT_LOOKUP || !family_of(diagnosis->name) ||
        has_role(diagnosis->name, ROLE_NVIDIA_DRIVER) || !inquiry_python(inquiry) ||
        python_is_bystander(inquiry))
        return;

    Strings names = packages_that_reach(inquiry, diagnosis->name);
    answer->python_mattered |= names.n > 0;
    if (names.n == 0)
        return;
    const char *users = strings_summarize(inquiry->arena, names, 4);
    finding_add_evidence(inquiry->arena, finding,
                         "%s %s a copy without help, and %s no repair. What follows is for other programs.",
                         users, names.n > 1 ? "reach" : "reaches", names.n > 1 ? "need" : "needs");
    hint_add_inspection(inquiry->arena,
                        finding_add_hint(inquiry->arena, finding, false,
                                         "If it is %s that fails, ask about that.", names.items[0]),
                        STRINGS("gpulibctl", "why", names.items[0]));
}

void advise_on_owner(const Inquiry *inquiry, Finding *finding) {
    bool changes_it = false;
    FOR_EACH (hint, finding->hints)
        FOR_EACH (action, hint.actions)
            changes_it |= action.kind == ACTION_INSTALL_PACKAGE &&
                          streq_ptr(action.path, inquiry_python(inquiry)->prefix);
    if (changes_it && !inquiry->question.image && inquiry_python(inquiry)->owner != OWNER_CALLER)
        finding_add_hint(
            inquiry->arena, finding, false,
            "You cannot write to %s. Have its owner install there, or use an environment of your own.",
            inquiry_python(inquiry)->prefix);
}

void describe_python(Answer *answer) {
    static const char *const kind_names[] = {
        [PYTHON_VIRTUAL] = "virtual environment",
        [PYTHON_UV] = "uv environment",
        [PYTHON_CONDA] = "conda environment",
        [PYTHON_SYSTEM] = "installation",
    };
    const Python *python = answer->python;
    if (python && (python->is_chosen || answer->python_mattered))
        VEC_PUSH(answer->arena, answer->viewpoint,
                 arena_printf(answer->arena, "With the %s%s %s, found %s.",
                              python->lacks_python ? "" : "Python ", kind_names[python->kind], python->prefix,
                              python->found_by));
}
