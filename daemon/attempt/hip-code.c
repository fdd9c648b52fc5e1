/* Kernels are in two places: in a file's offload bundles, and for rocBLAS and hipBLASLt in a folder beside
 * it. Unlike NVIDIA's, machine code runs only on the very target that it was built for. */
#include "attempt/hip-code.h"

#include "attempt/image-use.h"
#include "base/path.h"
#include "formats/gpu-code-excerpt.h"
#include "formats/offload-bundle.h"
#include "health/fitness.h"
#include "index/owners.h"
#include "loader/file-strings.h"

enum {
    FIRST_GFX_AFTER_WITNESS = 11,
};

typedef struct KernelFolder {
    const char *library; /* a pattern for its soname */
    const char *variable;
    const char *const *folders; /* patterns below the library's directory; the first that is there counts */
    bool is_optional;           /* its users link it, and call it only for the GPUs that it serves */
} KernelFolder;

/* From tensile_host.cpp in each, checked on 2026-12-26. The folder with a version is Debian's. */
static const KernelFolder kernel_folders[] = {
    {"librocblas.so*", "ROCBLAS_TENSILE_LIBPATH",
     STRINGS("rocblas/[0-9]*/library", "../../Tensile/library", "rocblas/library")},
    {"libhipblaslt.so*", "HIPBLASLT_TENSILE_LIBPATH", STRINGS("../Tensile/library", "hipblaslt/library"),
     true},
};

/* How far a file's bundles have been read. The search for another GPU's goes on from there. */
typedef struct Progress {
    bool is_opened;
    Fatbin section;
    Strings targets;
} Progress;

typedef struct BundleSearch {
    Progress *progress;
    const RocmGpu *gpu;
} BundleSearch;

/* Files that serve as one, or a folder. */
typedef struct Code {
    const Node *owner;
    const char *path; /* of the owner, as the process knows it */
    Nodes files;
    const char *folder;
    const char *variable; /* that names the folder, or NULL */
    Strings targets;      /* all of them, once a GPU has been found to be left out */
    bool incomplete;
} Code;

typedef struct Judge {
    const Attempt *attempt;
    Checkup *checkup;
    Host *host;
    Arena *arena;
    RocmGpus gpus;
    Severity worst;
} Judge;

static bool allows(const char *target, const char *feature, Presence state) {
    const char *demand = strstr(target, feature);
    return !demand || state == PRESENCE_UNKNOWN ||
           (demand[strlen(feature)] == '+') == (state == PRESENCE_PRESENT);
}

/* The runtime compiles SPIR-V for any GPU. */
static bool runs_on(const char *target, const RocmGpu *gpu) {
    const GfxFacts *facts = gfx_facts(gpu->gfx);
    const char *rest = facts && facts->generic ? starts_with(target, facts->generic) : NULL;
    bool fits = gfx_named(target) == gpu->gfx || (rest && (!*rest || *rest == ':'));
    return starts_with(target, "amdgcnspirv") ||
           (fits && allows(target, "xnack", gpu->xnack) && allows(target, "sramecc", gpu->sramecc));
}

/* None runs on a NULL, so to ask for that reads all there are. */
static bool any_runs_on(Strings targets, const RocmGpu *gpu) {
    FOR_EACH (target, targets)
        if (gpu && runs_on(target, gpu))
            return true;
    return false;
}

/* Reads on until a bundle serves the GPU, so a file that is in order costs one. The text ends with that
 * target, however far an earlier search has read. */
static Span summarize_bundles(Arena *arena, Reader *file, void *data) {
    const BundleSearch *search = data;
    Progress *progress = search->progress;
    if (!progress->is_opened)
        progress->section = offload_bundles_open(file);
    progress->is_opened = true;
    progress->section.reader = file;
    while (!any_runs_on(progress->targets, search->gpu) &&
           offload_bundle_next(&progress->section, arena, &progress->targets))
        continue;
    progress->section.reader = NULL;

    BundleSummary summary = {progress->section.end > 0 ? CODE_LISTED : CODE_NO_SECTION,
                             {progress->targets.items}};
    bool is_served = false;
    for (; !is_served && summary.targets.n < progress->targets.n; summary.targets.n++)
        is_served = search->gpu && runs_on(progress->targets.items[summary.targets.n], search->gpu);
    summary.extent = is_served || progress->section.incomplete ? CODE_INCOMPLETE : summary.extent;
    return span_of_text(bundle_summary_to_text(arena, &summary));
}

static const char *excerpt_name(Arena *arena, const RocmGpu *gpu) {
    static const char *const signs[] = {
        [PRESENCE_UNKNOWN] = "?", [PRESENCE_ABSENT] = "-", [PRESENCE_PRESENT] = "+"};
    return gpu ? arena_printf(arena, "offload bundles until %s:sramecc%s:xnack%s", gfx_name(arena, gpu->gfx),
                              signs[gpu->sramecc], signs[gpu->xnack])
               : "offload bundles";
}

static BundleSummary read_bundles(Host *host, const Node *file, const RocmGpu *gpu) {
    static const char key;
    Arena *arena = host_arena(host);
    BundleSearch search = {node_memo(host, file, &key, sizeof(Progress)), gpu};
    const char *text = host_excerpt_text(
        host, file, (Excerpt){excerpt_name(arena, gpu), summarize_bundles, &search, .is_scattered = true});
    BundleSummary summary = bundle_summary_from_text(arena, text ?: "");
    if (text && summary.extent == CODE_DAMAGED)
        host_reject_excerpt(host, file);
    return summary;
}

static bool has_bundles(const Judge *judge, const Object *object) {
    if (!object->library.elf)
        return false;
    CodeExtent extent = read_bundles(judge->host, object->library.node, judge->gpus.items).extent;
    return extent == CODE_LISTED || extent == CODE_INCOMPLETE;
}

static bool serves(const Judge *judge, Code *code, const RocmGpu *gpu) {
    for (size_t i = 0; i < code->files.n && !any_runs_on(code->targets, gpu); i++) {
        BundleSummary bundles = read_bundles(judge->host, code->files.items[i], gpu);
        code->incomplete |= bundles.extent >= CODE_INCOMPLETE && !any_runs_on(bundles.targets, gpu);
        FOR_EACH (target, bundles.targets)
            strings_add(judge->arena, &code->targets, target);
    }
    return any_runs_on(code->targets, gpu);
}

static bool would_serve_as(const Judge *judge, Code *code, RocmGpu gpu, Gfx gfx) {
    gpu.gfx = gfx;
    return gfx && serves(judge, code, &gpu);
}

/* Debian's, Gentoo's and Nix's ROCm are patched to take the code of an identical target by themselves. */
static bool has_patched_runtime(const Judge *judge, const Code *code) {
    const Node *file = code->folder ? code->owner : NULL;
    FOR_EACH (object, judge->attempt->process->objects)
        if (!file && object->library.elf && starts_with(library_name(&object->library), "libamdhip64.so"))
            file = object->library.node;
    if (!file || !matches_any(file->path, STRINGS("/usr/lib*", "/lib*", "/nix/store/*")))
        return false;
    return starts_with(file->path, "/nix/") || host_exists(judge->host, "/etc/gentoo-release") ||
           (host_exists(judge->host, "/etc/debian_version") && owner_of(judge->host, file).package);
}

/* Why the targets that we saw need not be all that the GPU runs, or NULL. */
static const char *doubt_about(const Judge *judge, Code *code, const RocmGpu *gpu) {
    const GfxFacts *facts = gfx_facts(gpu->gfx);
    if (code->incomplete)
        return "part of it could not be read, or has a form that gpulib does not know";
    if (code->targets.n == 0 && !code->variable)
        return "its kernels are not in the usual place";
    FOR_EACH (target, code->targets)
        if (!facts && strstr(target, "-generic"))
            return arena_printf(judge->arena, "whether %s runs generic code is not known",
                                gfx_name(judge->arena, gpu->gfx));
    if (facts && would_serve_as(judge, code, *gpu, facts->same_as) && has_patched_runtime(judge, code))
        return arena_printf(judge->arena, "it has none for %s, but this distribution's ROCm takes that of %s",
                            gfx_name(judge->arena, gpu->gfx), gfx_name(judge->arena, facts->same_as));
    return NULL;
}

static void advise_variable(const Judge *judge, Finding *finding, Variable variable, const char *summary) {
    Hint *hint = finding_add_hint(judge->arena, finding, false, "%s", summary);
    VEC_PUSH(judge->arena, hint->actions,
             (Action){variable.value ? ACTION_SET_VARIABLE : ACTION_UNSET_VARIABLE, variable.name,
                      .value = variable.value});
}

/* The plain variable holds for every GPU, and would spoil those of another kind. */
static const char *override_for(const Judge *judge, const RocmGpu *gpu, Gfx gfx) {
    FOR_EACH (other, judge->gpus) {
        const GfxFacts *facts = gfx_facts(other.kfd.gfx);
        if (other.kfd.gfx != gpu->kfd.gfx && other.gfx != gfx && !(facts && facts->same_as == gfx) &&
            !rocm_gpu_is_spare(judge->gpus, &other))
            return arena_printf(judge->arena, GFX_OVERRIDE "_%zu", gpu->kfd.n_cpus_before + gpu->number);
    }
    return gpu->override ?: GFX_OVERRIDE;
}

static void advise_override(const Judge *judge, Code *code, const RocmGpu *gpu, Finding *finding) {
    Arena *arena = judge->arena;
    const GfxFacts *facts = gfx_facts(gpu->kfd.gfx);
    Gfx gfx = facts ? facts->same_as ?: facts->close_to : 0;
    if (!would_serve_as(judge, code, *gpu, gfx))
        return;
    if (!facts->same_as)
        finding_add_evidence(arena, finding,
                             "The code of %s is reported to run on %s, but the two are not the same.",
                             gfx_name(arena, gfx), gfx_name(arena, gpu->kfd.gfx));
    advise_variable(
        judge, finding, (Variable){override_for(judge, gpu, gfx), gfx_version(arena, gfx)},
        arena_printf(arena, "Have ROCm take the GPU for a %s in this shell.", gfx_name(arena, gfx)));
}

/* A variable that has led away from code which is there. NULL if there is none. */
static const char *misleading_variable(const Judge *judge, Code *code, const RocmGpu *gpu) {
    if (gpu->override && would_serve_as(judge, code, *gpu, gpu->kfd.gfx))
        return gpu->override;
    RocmGpu plain = *gpu;
    plain.xnack = PRESENCE_UNKNOWN;
    return serves(judge, code, &plain) ? "HSA_XNACK" : code->variable;
}

static Finding *report_gap(const Judge *judge, Code *code, const RocmGpu *gpu, Severity severity) {
    Arena *arena = judge->arena;
    Environment environment = judge->attempt->world.environment;
    const char *variable = misleading_variable(judge, code, gpu);
    const char *name = path_basename(code->path);
    const char *card = rocm_gpu_name(judge->checkup->host, gpu);
    bool is_overridden = gpu->gfx != gpu->kfd.gfx;
    Finding *finding = findings_add(arena, &judge->checkup->findings,
                                    (Finding){CAUSE_NO_CODE_FOR_GPU, severity, name, code->path},
                                    "%s has no code for the %s, which %s %s.", code->path, card,
                                    is_overridden ? "passes for" : "is", gfx_name(arena, gpu->gfx));
    if (variable && variable == gpu->override) {
        finding->cause = CAUSE_WRONG_GFX_OVERRIDE;
        finding_set_summary(arena, finding, variable,
                            "%s makes the %s pass for %s, for which %s has no code.", variable, card,
                            gfx_name(arena, gpu->gfx), code->path);
    }

    Strings targets = {0};
    FOR_EACH (target, code->targets)
        VEC_PUSH(arena, targets, target);
    strings_sort_unique(&targets);
    finding_add_evidence(arena, finding, "%s: %s.",
                         code->folder ? arena_printf(arena, "Kernel files in %s", code->folder)
                                      : "Code objects",
                         targets.n > 0 ? strings_join(arena, targets, ", ") : "none");
    if (is_overridden)
        finding_add_evidence(arena, finding, "The GPU is %s, and %s is \"%s\".",
                             gfx_name(arena, gpu->kfd.gfx), gpu->override,
                             environment_get(environment, gpu->override));
    if (variable && variable != gpu->override)
        finding_add_evidence(arena, finding, "%s is \"%s\".", variable,
                             environment_get(environment, variable));
    if (variable)
        advise_variable(judge, finding, (Variable){variable},
                        arena_printf(arena, "Unset %s in this shell.", variable));
    return finding;
}

static void spare(Arena *arena, Finding *finding, RocmGpus gpus) {
    FOR_EACH (gpu, gpus)
        if (gpu.card)
            strings_add(arena, &finding->spared_gpus, gpu.card->address);
}

static void note_targets(const Judge *judge, Code *code) {
    CodeUse use = {PCI_VENDOR_AMD, code->path, .met = judge->gpus.n > 0 ? MET_NO : MET_UNKNOWN};
    serves(judge, code, NULL);
    FOR_EACH (target, code->targets)
        VEC_PUSH(judge->arena, use.targets, target);
    strings_sort_unique(&use.targets);
    FOR_EACH (gpu, judge->gpus) {
        if (rocm_gpu_is_spare(judge->gpus, &gpu))
            continue;
        strings_add(judge->arena, &use.here, gfx_name(judge->arena, gpu.gfx));
        use.met = MAX(use.met, serves(judge, code, &gpu)        ? MET_YES
                               : doubt_about(judge, code, &gpu) ? MET_UNKNOWN
                                                                : MET_NO);
    }
    note_code_use(judge->attempt, use);
}

static void judge_code(const Judge *judge, Code code) {
    Arena *arena = judge->arena;
    RocmGpus unserved = {0};
    RocmGpus served = {0};
    if (judge->attempt->inquiry->question.runner)
        note_targets(judge, &code);
    FOR_EACH (gpu, judge->gpus) {
        if (rocm_gpu_is_spare(judge->gpus, &gpu))
            continue;
        RocmGpus *part = serves(judge, &code, &gpu) ? &served : &unserved;
        VEC_PUSH(arena, *part, gpu);
    }
    if (unserved.n == 0)
        return;
    const RocmGpu *left_out = unserved.items;
    const char *doubt = doubt_about(judge, &code, left_out);
    if (doubt) {
        unchecked_add(arena, &judge->checkup->unchecked,
                      arena_printf(arena, "the GPU code of %s", path_basename(code.path)), doubt);
        return;
    }

    Finding *finding = report_gap(judge, &code, left_out,
                                  MAX(judge->worst, served.n > 0 ? SEVERITY_WARNING : SEVERITY_ERROR));
    spare(arena, finding, served);
    if (finding->cause == CAUSE_WRONG_GFX_OVERRIDE)
        return;
    advise_override(judge, &code, left_out, finding);
    advise_keeping_to(judge->checkup, finding, judge->attempt->world.environment, served);
    const char *target = gfx_name(arena, left_out->kfd.gfx);
    finding_add_hint(
        arena, finding, false,
        "Use a build of %s that includes %s. To compile one, hipcc takes --offload-arch=%s, and PyTorch "
        "PYTORCH_ROCM_ARCH=%s.",
        path_basename(code.path), target, target, target);
}

/* A file's name ends in its target, as in Kernels.so-000-gfx90a-xnack-.hsaco; so may a folder's. */
static void list_kernel_files(const Judge *judge, Code *code) {
    Arena *arena = judge->arena;
    const Node *folder = host_directory(judge->host, code->folder);
    code->incomplete =
        folder ? !host_can_list(judge->host, folder) : host_could_not_see(judge->host, code->folder);
    Entries entries = host_list(judge->host, folder);
    FOR_EACH (entry, entries) {
        const char *target = strstr(entry.name, "gfx");
        const char *generic = target ? strstr(target, "-generic") : NULL;
        if (generic)
            strings_add(arena, &code->targets,
                        arena_printf(arena, "%.*s-generic", (int)(generic - target), target));
        else if (target && gfx_named(target))
            strings_add(arena, &code->targets, gfx_name(arena, gfx_named(target)));
    }
}

static void judge_kernel_folder(const Judge *judge, const KernelFolder *row, const char *path) {
    const Node *file = host_resolve(judge->host, path).node;
    Code code = {file, path, .folder = environment_get(judge->attempt->world.environment, row->variable)};
    if (!file || judge->checkup->findings.n > 0)
        return;
    if (code.folder && host_options(judge->host)->public_only) {
        host_refuse(judge->host, row->variable);
        return;
    }
    code.variable = code.folder ? row->variable : NULL;
    /* Releases differ in whether they follow a link to themselves. */
    FOR_STRINGS (directory, STRINGS(path_dirname(judge->arena, path), file->parent->path)) {
        FOR_STRINGS (pattern, row->folders) {
            Strings found = code.folder ? (Strings){0} : host_glob_in(judge->host, directory, pattern);
            code.folder = found.n > 0 ? VEC_LAST(found) : code.folder;
        }
    }
    if (code.folder)
        list_kernel_files(judge, &code);
    judge_code(judge, code);
}

/* The file that is asked about; or, if it has no kernels, all that it brings. A package may keep kernels for
 * single targets in files of their own, so those count together. */
static void judge_bundles(const Judge *judge) {
    Objects closure = judge->attempt->load.closure;
    Code code = {0};
    FOR_EACH (object, closure) {
        bool is_root = object == closure.items[0];
        if (!is_root &&
            !(object->library.elf && imports_symbol(object->library.elf, "__hipRegisterFatBinary")))
            continue;
        if (!has_bundles(judge, object))
            continue;
        if (!code.owner)
            code = (Code){object->library.node, object->library.path};
        VEC_PUSH(judge->arena, code.files, object->library.node);
        if (is_root)
            break;
    }
    if (code.owner && judge->checkup->findings.n == 0)
        judge_code(judge, code);
}

const char *rocblas_in(Host *host, const char *directory) {
    FOR_STRINGS (pattern, STRINGS("librocblas.so.[0-9]", "librocblas.so*")) {
        Strings found = host_glob_in(host, directory, pattern);
        if (found.n > 0)
            return VEC_LAST(found);
    }
    return NULL;
}

/* The HSA runtime leaves out a GPU whose target it has no name for. Those names are plain text in Debian 12's
 * 5.2.3 and conda-forge's 6.3, checked on 2026-12-29. An override is the user's own choice. */
static bool runtime_knows_a_gpu(const Judge *judge) {
    const Library *hsa = NULL;
    FOR_EACH (object, judge->attempt->load.closure)
        if (object->library.elf && streq(library_name(&object->library), HSA_LIBRARY))
            hsa = &object->library;
    if (!hsa)
        return true;
    FOR_EACH (gpu, judge->gpus)
        if (gpu.override || gfx_major(gpu.gfx) < FIRST_GFX_AFTER_WITNESS ||
            !file_lacks_mark(judge->host, hsa->node, gfx_name(judge->arena, gpu.gfx), "gfx1030"))
            return true;

    const RocmGpu *gpu = judge->gpus.items;
    const char *target = gfx_name(judge->arena, gpu->gfx);
    Finding *finding =
        findings_add(judge->arena, &judge->checkup->findings,
                     (Finding){CAUSE_RUNTIME_TOO_OLD, SEVERITY_ERROR, HSA_LIBRARY, hsa->path},
                     "This ROCm is older than the %s.", rocm_gpu_name(judge->checkup->host, gpu));
    finding_add_evidence(judge->arena, finding, "%s does not know %s.", hsa->path, target);
    finding_add_hint(judge->arena, finding, false,
                     "Use a release of ROCm, or a build of the program, that supports %s.", target);
    return false;
}

void check_hip_code(const Attempt *attempt, const Object *runtime, RocmGpus gpus, Checkup *checkup) {
    const Question *question = &attempt->inquiry->question;
    Judge judge = {attempt, checkup, attempt->world.host, checkup->arena, gpus, SEVERITY_ERROR};
    const Object *root = attempt->load.closure.items[0];
    FOR_EACH (gpu, gpus) {
        if (!gpu.kfd.gfx) {
            unchecked_add(judge.arena, &checkup->unchecked, "the GPU code",
                          "the kernel does not tell the gfx target");
            return;
        }
    }
    if (gpus.n == 0 ? !question->runner : !runtime_knows_a_gpu(&judge))
        return;

    /* Whoever asks about ROCm as a whole will come to need its BLAS. */
    if (root == runtime && (question->is_survey || question->api == API_ROCM)) {
        const char *rocblas = rocblas_in(judge.host, path_dirname(judge.arena, runtime->library.path));
        judge.worst = question->image ? SEVERITY_ERROR : SEVERITY_WARNING;
        if (rocblas)
            judge_kernel_folder(&judge, &kernel_folders[0], rocblas);
        return;
    }
    if (question->is_survey && question->package && !question->package->facts->libraries)
        judge.worst = SEVERITY_WARNING;
    FOR_ROWS (row, kernel_folders)
        FOR_EACH (object, attempt->load.closure)
            if (object->library.elf && (!row->is_optional || object == root) &&
                matches_any(library_name(&object->library), STRINGS(row->library)))
                judge_kernel_folder(&judge, row, object->library.path);
    if (question->reads_gpu_code || question->package)
        judge_bundles(&judge);
}
