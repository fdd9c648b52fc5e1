#include "explain/toolchain.h"

#include "answer/finding.h"
#include "base/escape.h"
#include "base/path.h"
#include "catalog/compiled-cuda.h"
#include "explain/toolchain-forms.h"
#include "index/releases.h"
#include "inquiry/report.h"
#include "loader/program.h"
#include "toolchain/findings.h"
#include "toolchain/frameworks.h"
#include "toolchain/remedies.h"

typedef VEC(BuildNeed) BuildNeeds;

static Examination found(Explainer *explainer, Finding finding) {
    Examination examination = {0};
    VEC_PUSH(explainer->arena, examination.findings, finding);
    return examination;
}

static Examination report_flaw(Explainer *explainer, const BuildNeed *need, const Flaw *flaw) {
    explainer->python_bears |= need->builder >= BUILDER_TORCH && need->builder != BUILDER_HOST_COMPILER;
    return found(explainer, describe_flaw(explainer->inquiry, need, flaw, SEVERITY_ERROR));
}

/* The build did not see what this shell does. */
static Examination report_difference(Explainer *explainer, const BuildNeed *need, const Flaw *flaw) {
    Arena *arena = explainer->arena;
    const char *path = flaw->choice.path;
    Finding finding = finding_new(
        arena,
        (Finding){CAUSE_ENVIRONMENT_DIFFERS, SEVERITY_WARNING, need->part->name, path, .from_text = true},
        "From this shell, %s gets %s (%s), which will do. The build probably had other settings.",
        need->builder == BUILDER_SHELL ? "a command" : builder_title(need->builder),
        part_title(arena, need->part, flaw->release), path);
    finding_add_evidence(
        arena, &finding,
        "This is the likely cause from the text alone: sudo, IDEs and container builds do not get "
        "this shell's variables, CMake keeps old ones in its cache, and a makefile may have its "
        "own path.");
    finding_add_hint(arena, &finding, false,
                     "Start the build afresh from this shell, or give it this setting.")
        ->actions =
        ends_with(path, need->part->name) ? actions_to_choose(explainer->inquiry, need, path) : (Actions){0};
    return found(explainer, finding);
}

/* Such as clang, or a wrapper that does not say what it starts. */
static Examination report_stranger(Explainer *explainer, const BuildNeed *need, const Flaw *flaw) {
    Arena *arena = explainer->arena;
    Finding finding = finding_new(arena,
                                  (Finding){CAUSE_WRONG_TOOLKIT, SEVERITY_WARNING, need->part->name,
                                            flaw->choice.path, .from_text = true},
                                  "For nvcc, %s gets %s, which shows no CUDA release.",
                                  builder_title(need->builder), flaw->choice.path);
    finding_add_evidence(arena, &finding,
                         "gpulib cannot judge it, so this is the likely cause from the text alone.");
    Substitute substitute = best_substitute(explainer->inquiry, need, flaw);
    add_toolchain_hints(explainer->inquiry, need, flaw, &substitute, &finding);
    return found(explainer, finding);
}

static Examination examine_need(Explainer *explainer, BuildNeed need) {
    Flaw flaw = flaw_of(explainer->inquiry, &need);
    if (flaw.kind == FLAW_UNSEEN)
        return (Examination){.remark = "A place where it is sought could not be read."};
    if (flaw.kind == FLAW_NONE && need.compiles && need.part->api == API_CUDA && !flaw.release)
        return report_stranger(explainer, &need, &flaw);
    return flaw_is_fault(&flaw) ? report_flaw(explainer, &need, &flaw)
                                : report_difference(explainer, &need, &flaw);
}

static Examination examine_search(Explainer *explainer, const Symptom *symptom, const ToolkitPart *part) {
    const Inquiry *inquiry = explainer->inquiry;
    /* Nobody but nvcc includes a header from the command line. */
    if (part == toolkit_part(API_CUDA, PART_HEADER) && strstr(symptom->quote, "<command-line>"))
        return examine_need(
            explainer, (BuildNeed){BUILDER_SHELL, toolkit_part(API_CUDA, PART_COMPILER), .compiles = true});
    if (symptom->step->builder == BUILDER_TORCH)
        return examine_need(explainer, extension_need(inquiry, part->api));

    BuildNeed need = {symptom->step->builder, part, .compiles = part->kind == PART_COMPILER};
    FrameworkNeeds needs = need.builder == BUILDER_XLA ? framework_needs(inquiry) : (FrameworkNeeds){0};
    FOR_EACH (wanted, needs)
        if (wanted.need.builder == need.builder && wanted.need.part == part)
            need = wanted.need;
    need.builder = need.builder == BUILDER_TRITON ? triton_builder(inquiry) : need.builder;
    need.has_failed = true;
    return examine_need(explainer, need);
}

/* pip builds a package against the newest PyTorch, in an environment of its own. */
static Examination examine_extension(Explainer *explainer, const Symptom *symptom) {
    Arena *arena = explainer->arena;
    BuildNeed own = extension_need(explainer->inquiry, API_CUDA);
    const char *told = version_cut(arena, symptom->version, 2);
    if (told && own.release && leading_number(told) != leading_number(own.release) &&
        flaw_of(explainer->inquiry, &own).kind == FLAW_NONE) {
        Finding finding = finding_new(
            arena, (Finding){CAUSE_FRAMEWORK_MISMATCH, SEVERITY_WARNING, "torch", "torch", .from_text = true},
            "The build had a PyTorch for CUDA %s. This environment's is for %s, which suits its nvcc.", told,
            own.release);
        finding_add_evidence(arena, &finding,
                             "This is the likely cause from the text alone: pip fetches another "
                             "PyTorch to build with, unless it is told not to.");
        finding_add_hint(arena, &finding, false, "Install the package with pip's --no-build-isolation.");
        return found(explainer, finding);
    }
    own.rule = RELEASE_SAME_MAJOR;
    own.release =
        own.release && (!told || leading_number(told) == leading_number(own.release)) ? own.release : told;
    return own.release ? examine_need(explainer, own) : (Examination){0};
}

/* Whoever may have run the part, the likeliest first. */
static BuildNeeds possible_users(const Explainer *explainer, const Symptom *symptom,
                                 const ToolkitPart *part) {
    const Inquiry *inquiry = explainer->inquiry;
    BuildNeeds users = {0};
    FrameworkNeeds needs = part->kind == PART_ASSEMBLER ? framework_needs(inquiry) : (FrameworkNeeds){0};
    FOR_EACH (wanted, needs)
        if (wanted.need.part == part)
            VEC_PUSH(explainer->arena, users,
                     (BuildNeed){wanted.need.builder, part, .release = wanted.need.release});
    if (part->kind != PART_COMPILER) {
        VEC_PUSH(explainer->arena, users,
                 (BuildNeed){part->kind == PART_ASSEMBLER ? BUILDER_SHELL : BUILDER_ENVIRONMENT, part});
        return users;
    }
    static const Builder builders[] = {BUILDER_SHELL, BUILDER_CMAKE, BUILDER_TORCH};
    FOR_ROWS (builder, builders)
        VEC_INSERT(explainer->arena, users, *builder == BUILDER_TORCH && symptom->site_packages ? 0 : users.n,
                   (BuildNeed){*builder, part, .compiles = true});
    return users;
}

/* Reports the first user that has this flaw when it asks what `like` does. */
static Examination examine_users(Explainer *explainer, const Symptom *symptom, FlawKind kind,
                                 BuildNeed like) {
    BuildNeeds users = possible_users(explainer, symptom, like.part);
    const char *remark = NULL;
    FOR_EACH (need, users) {
        need.rule = like.rule;
        need.release = like.release ?: need.release;
        need.architecture = like.architecture;
        need.output = like.output;
        Flaw flaw = flaw_of(explainer->inquiry, &need);
        if (flaw.kind == kind)
            return report_flaw(explainer, &need, &flaw);
        if (flaw.choice.path && !remark)
            remark = arena_printf(explainer->arena, "This shell gets %s (%s).",
                                  part_title(explainer->arena, need.part, flaw.release), flaw.choice.path);
    }
    return (Examination){.remark = remark
                                       ?: arena_printf(explainer->arena, "This shell gets no %s.",
                                                       part_title(explainer->arena, like.part, NULL))};
}

static Examination examine_architecture(Explainer *explainer, const Symptom *symptom,
                                        const ToolkitPart *part) {
    Arena *arena = explainer->arena;
    const char *name = symptom->version;
    Examination examination =
        examine_users(explainer, symptom, FLAW_ARCHITECTURE, (BuildNeed){.part = part, .architecture = name});
    if (examination.findings.n > 0)
        return examination;
    Finding finding = finding_new(
        arena, (Finding){CAUSE_WRONG_TOOLKIT, SEVERITY_WARNING, part->name, name, .from_text = true},
        "The %s that was run does not know %s, which is too new for it or too old.", part->name, name);
    finding_add_evidence(arena, &finding, "%s This is from the text alone%s.", examination.remark,
                         architecture_named(name) ? ""
                                                  : ": gpulib does not know which releases have that target");
    finding_add_hint(
        arena, &finding, false,
        "Build with a toolkit that has it, or leave it out. `nvcc --list-gpu-arch` names a toolkit's "
        "targets.");
    return found(explainer, finding);
}

/* The text does not say who made the PTX. A framework that is known to make some is at fault for sure. */
static Examination examine_ptx(Explainer *explainer) {
    const Inquiry *inquiry = explainer->inquiry;
    FrameworkNeeds needs = framework_needs(inquiry);
    BuildNeeds makers = {0};
    FOR_EACH (wanted, needs)
        if (wanted.need.output == OUTPUT_PTX)
            VEC_PUSH(explainer->arena, makers, wanted.need);
    size_t n_sure = makers.n;
    VEC_PUSH(explainer->arena, makers,
             (BuildNeed){BUILDER_ENVIRONMENT, toolkit_part(API_CUDA, PART_RUNTIME_COMPILER),
                         .output = OUTPUT_PTX});
    VEC_PUSH(explainer->arena, makers,
             (BuildNeed){BUILDER_TORCH, toolkit_part(API_CUDA, PART_COMPILER), .output = OUTPUT_PTX});

    for (size_t i = 0; i < makers.n; i++) {
        Flaw flaw = flaw_of(inquiry, &makers.items[i]);
        /* A toolkit's NVRTC is as new as its nvcc, which is the likelier to have been used. */
        if (flaw.kind != FLAW_DRIVER || (i == n_sure && flaw.choice.look->kind == LOOK_TOP &&
                                         flaw_of(inquiry, &VEC_LAST(makers)).kind == FLAW_DRIVER))
            continue;
        Examination examination = report_flaw(explainer, &makers.items[i], &flaw);
        Finding *finding = &examination.findings.items[0];
        if (i >= n_sure) {
            finding->severity = SEVERITY_WARNING;
            finding->from_text = true;
            finding_add_evidence(explainer->arena, finding,
                                 "The text does not say what made the PTX, so this is the likely cause.");
        }
        return examination;
    }
    return (Examination){0};
}

/* The driver's own compiler says this in the same words. */
static Examination examine_ptx_version(Explainer *explainer, const Symptom *symptom,
                                       const ToolkitPart *part) {
    const char *minor = strchr(symptom->version, '.');
    const char *release =
        minor ? cuda_release_of_ptx(explainer->arena,
                                    PTX_VERSION(leading_number(symptom->version), leading_number(minor + 1)))
              : NULL;
    Examination examination =
        examine_users(explainer, symptom, FLAW_RELEASE,
                      (BuildNeed){.part = part, .rule = RELEASE_AT_LEAST, .release = release});
    Examination of_driver = examination.findings.n == 0 ? examine_ptx(explainer) : (Examination){0};
    return of_driver.findings.n > 0 ? of_driver : examination;
}

static Examination examine_c_compiler(Explainer *explainer) {
    const Inquiry *inquiry = explainer->inquiry;
    Arena *arena = explainer->arena;
    FOR_STRINGS (name, STRINGS("gcc", "clang")) {
        const char *path = program_on_path(inquiry->host, name, inquiry->question.environment);
        if (path)
            return (Examination){.remark = arena_printf(arena, "This shell has %s.", path)};
    }
    Finding finding = finding_new(arena, (Finding){CAUSE_HOST_COMPILER_UNFIT, SEVERITY_ERROR, "gcc", "gcc"},
                                  "Triton builds a helper in C, and neither gcc nor clang is on PATH.");
    const PackageManager *manager = inquiry_package_manager(inquiry);
    Hint *hint = finding_add_hint(arena, &finding, true, "Install gcc, with the C library's headers.");
    if (manager)
        VEC_PUSH(arena, hint->actions,
                 action_installing(arena, manager->install, strings_of_one(arena, "gcc")));
    return found(explainer, finding);
}

static Examination examine_link(Explainer *explainer, const Symptom *symptom, const ToolkitPart *part) {
    Arena *arena = explainer->arena;
    BuildNeed need = {BUILDER_HOST_COMPILER, part};
    Flaw flaw = flaw_of(explainer->inquiry, &need);
    const char *path = flaw.choice.path ?: best_substitute(explainer->inquiry, &need, &flaw).path;
    /* A library that was linked needs it, and the linker could not follow that. */
    bool is_indirect = strstr(symptom->quote, "@libcudart");
    if (!path)
        return (Examination){.remark = "No toolkit here has the runtime's files for the linker."};
    const char *directory = path_dirname(arena, path);
    Examination examination = {.remark = arena_printf(arena, "The runtime is in %s.", directory),
                               .confirms = true};
    VEC_PUSH(arena, examination.hints,
             (Hint){arena_printf(arena,
                                 is_indirect ? "Link with -Wl,-rpath-link,%s."
                                             : "Link with -L%s -lcudart, after the object files.",
                                 shell_quote(arena, directory))});
    return examination;
}

static Examination examine_step(Explainer *explainer, const Symptom *symptom) {
    const BuildStep *step = symptom->step;
    const ToolkitPart *part = toolkit_part_named(step->part);
    switch (step->result) {
    case STEP_FOUND_NONE:
        return examine_search(explainer, symptom, part);
    case STEP_WANTED_EXACTLY:
    case STEP_WANTED_AT_LEAST:
        return examine_need(
            explainer, (BuildNeed){step->builder, part,
                                   step->result == STEP_WANTED_EXACTLY ? RELEASE_EXACT : RELEASE_AT_LEAST,
                                   version_cut(explainer->arena, symptom->version, 2), .compiles = true});
    case STEP_WANTED_TORCHS:
        return examine_extension(explainer, symptom);
    case STEP_DID_NOT_KNOW_ARCHITECTURE:
        return examine_architecture(explainer, symptom, part);
    case STEP_DID_NOT_KNOW_CARD:
        return examine_users(explainer, symptom, FLAW_ARCHITECTURE,
                             (BuildNeed){.part = part, .output = OUTPUT_MACHINE_CODE});
    case STEP_DID_NOT_KNOW_PTX:
        return examine_ptx_version(explainer, symptom, part);
    case STEP_REFUSED_HOST_COMPILER:
        return examine_users(explainer, symptom, FLAW_HOST_COMPILER, (BuildNeed){.part = part});
    case STEP_FOUND_NO_C_COMPILER:
        return examine_c_compiler(explainer);
    case STEP_LEFT_RUNTIME_OUT:
        return examine_link(explainer, symptom, part);
    case STEP_OUTPUT_WAS_REFUSED:
        break;
    }
    /* Code that a package has brought along is refused in the same words, so the rest of the host is asked.
     */
    return (Examination){examine_users(explainer, symptom, FLAW_DRIVER,
                                       (BuildNeed){.part = part, .output = OUTPUT_MACHINE_CODE})
                             .findings};
}

/* /usr and a conda environment hold everyone's headers beside the toolkit's. */
static bool is_toolkits_own(const Substitute *substitute) {
    return substitute->path &&
           (strstr(substitute->path, "/targets/") ||
            (substitute->toolkit.origin != ORIGIN_CONDA && !streq(substitute->toolkit.top, "/usr")));
}

Examination examine_header(Explainer *explainer, const char *name) {
    static const Api apis[] = {API_CUDA, API_ROCM};
    if (toolkit_part_named(name) || !may_look_at(explainer, "the caller's toolchain"))
        return (Examination){0};
    FOR_ROWS (api, apis) {
        const ToolkitPart *part = ARENA_NEW(explainer->arena, ToolkitPart, *api, PART_HEADER, name,
                                            toolkit_part(*api, PART_HEADER)->directories);
        BuildNeed need = {BUILDER_HOST_COMPILER, part, .has_failed = true};
        Flaw flaw = flaw_of(explainer->inquiry, &need);
        Substitute substitute =
            flaw_is_fault(&flaw) ? best_substitute(explainer->inquiry, &need, &flaw) : (Substitute){0};
        if (is_toolkits_own(&substitute))
            return report_flaw(explainer, &need, &flaw);
    }
    return (Examination){0};
}

Examination examine_toolchain(Explainer *explainer, const Symptom *symptom) {
    bool is_about_ptx = symptom->error == cuda_error(CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    if ((!symptom->step && !is_about_ptx) || !may_look_at(explainer, "the caller's toolchain"))
        return (Examination){0};
    if (symptom->site_packages)
        adopt_python_of(explainer, symptom->site_packages);
    Examination examination = is_about_ptx ? examine_ptx(explainer) : examine_step(explainer, symptom);
    if (!is_about_ptx)
        strings_add(explainer->arena, &explainer->answer.checked,
                    "the toolkits here, and which one a build gets");
    return examination;
}
