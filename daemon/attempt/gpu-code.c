/* Big libraries have modules for single architectures and choose among them, so one module that does not run
 * means nothing. A GPU is left out only if none runs, or next to none of those built for many generations. */
#include "attempt/gpu-code.h"

#include "answer/finding.h"
#include "attempt/built-in.h"
#include "attempt/driver-age.h"
#include "attempt/image-use.h"
#include "base/path.h"
#include "catalog/back-ends.h"
#include "catalog/compiled-cuda.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "formats/gpu-code-excerpt.h"
#include "health/fitness.h"

enum {
    ARCHITECTURES_MAX = 8, /* among one host's cards */
    /* With this many modules of machine code for each GPU, the rest of the file is not read. */
    MODULES_ENOUGH = 16,
    GENERAL_GENERATIONS_MIN = 3,
    MISSED_FOR_EACH_STRAY = 20,
};

typedef struct Gpu {
    Card card;
    const GpuArchitecture *architecture; /* NULL if it is not known */
    size_t kind;                         /* its index in GpuCodes.capabilities, if it is */
} Gpu;

typedef struct Tally {
    const Node *file;
    size_t n_modules; /* that hold kernels */
    size_t n_running[ARCHITECTURES_MAX];
    size_t n_native[ARCHITECTURES_MAX]; /* of those, as machine code. The driver has to compile the rest */
    unsigned oldest_ptx[ARCHITECTURES_MAX]; /* the ISA version of that rest; 0 if there is none */
    size_t n_general_missed[ARCHITECTURES_MAX];
    VEC(GpuTarget) targets;
    bool has_section;
    bool incomplete;
    bool compiles;  /* kernels as it runs, with NVRTC */
    bool links_ptx; /* with a compiler of its own, so the driver need not read it */
} Tally;

typedef struct GpuCodes {
    VEC(Gpu) gpus;
    VEC(unsigned) capabilities;
    VEC(const Tally *) tallies;
    bool lists_all; /* an image's answer names every target, with or without a GPU here */
} GpuCodes;

static void add_gpu(Arena *arena, GpuCodes *codes, Card card) {
    Gpu gpu = {card, nvidia_architecture(card.device), 0};
    while (gpu.architecture && gpu.kind < codes->capabilities.n &&
           codes->capabilities.items[gpu.kind] != gpu.architecture->capability)
        gpu.kind++;
    if (gpu.kind == ARCHITECTURES_MAX)
        gpu.architecture = NULL;
    if (gpu.architecture && gpu.kind == codes->capabilities.n)
        VEC_PUSH(arena, codes->capabilities, gpu.architecture->capability);
    VEC_PUSH(arena, codes->gpus, gpu);
}

/* CUDA sees the cards that NVIDIA's module drives. While it drives none, any may come to count. */
static GpuCodes *gpu_codes(const Inquiry *inquiry) {
    static const char key;
    GpuCodes *codes = host_memo(inquiry->host, &key, sizeof(GpuCodes));
    if (codes->gpus.n > 0)
        return codes;
    codes->lists_all = inquiry->question.runner;
    Cards cards = inquiry_gpus(inquiry_of_gpus(inquiry))->cards;
    bool any_driven = false;
    FOR_EACH (card, cards)
        any_driven |= streq_ptr(card.driver, "nvidia");

    FOR_EACH (card, cards)
        if (card.vendor == PCI_VENDOR_NVIDIA && !card.passthrough &&
            (!any_driven || streq_ptr(card.driver, "nvidia")))
            add_gpu(inquiry->arena, codes, card);
    return codes;
}

static int compare_targets(GpuTarget a, GpuTarget b) {
    if (a.capability != b.capability)
        return a.capability < b.capability ? -1 : 1;
    return a.kind != b.kind ? (int)a.kind - (int)b.kind : a.variant - b.variant;
}

static void add_target(Arena *arena, Tally *tally, GpuTarget target) {
    size_t at = 0;
    while (at < tally->targets.n && compare_targets(tally->targets.items[at], target) < 0)
        at++;
    if (tally->targets.n < FATBIN_TARGETS_MAX &&
        (at == tally->targets.n || compare_targets(tally->targets.items[at], target) != 0))
        VEC_INSERT(arena, tally->targets, at, target);
}

static unsigned older_ptx(unsigned a, unsigned b) {
    return a && b ? MIN(a, b) : MAX(a, b);
}

static bool has_machine_code_for(const GpuTarget *targets, size_t n_targets, unsigned capability) {
    for (size_t i = 0; i < n_targets; i++)
        if (targets[i].kind == GPU_MACHINE_CODE && gpu_target_runs_on(targets[i], capability))
            return true;
    return false;
}

static void count_modules(Arena *arena, const GpuCodes *codes, const ModuleGroup *group, Tally *tally) {
    uint64_t generations = 0;
    FOR_EACH (target, group->targets) {
        generations |= UINT64_C(1) << target.capability / 10 % 64;
        add_target(arena, tally, target);
    }
    tally->n_modules += group->n_modules;
    for (size_t kind = 0; kind < codes->capabilities.n; kind++) {
        unsigned capability = codes->capabilities.items[kind];
        bool runs = false;
        unsigned ptx = 0;
        FOR_EACH (target, group->targets) {
            if (!gpu_target_runs_on(target, capability))
                continue;
            runs = true;
            ptx = older_ptx(ptx, target.ptx_version);
        }
        if (has_machine_code_for(group->targets.items, group->targets.n, capability))
            tally->n_native[kind] += group->n_modules;
        else
            tally->oldest_ptx[kind] = older_ptx(tally->oldest_ptx[kind], ptx);
        if (runs)
            tally->n_running[kind] += group->n_modules;
        else if (__builtin_popcountll(generations) >= GENERAL_GENERATIONS_MIN)
            tally->n_general_missed[kind] += group->n_modules;
    }
}

static bool has_enough(const GpuCodes *codes, const Tally *tally) {
    for (size_t kind = 0; kind < codes->capabilities.n; kind++)
        if (tally->n_native[kind] < MODULES_ENOUGH)
            return false;
    return tally->n_modules > 0 && !codes->lists_all;
}

static bool is_worth_reading(const GpuCodes *codes) {
    return codes->gpus.n > 0 || codes->lists_all;
}

static Span summarize_fatbin(Arena *arena, Reader *file, void *data) {
    const GpuCodes *codes = data;
    _cleanup_(arena_done) Arena scratch = {0};
    Fatbin fatbin = fatbin_open(file);
    FatbinSummary summary = {fatbin.next < fatbin.end ? CODE_LISTED : CODE_NO_SECTION};
    Tally so_far = {0};
    for (FatbinModule module; !has_enough(codes, &so_far) && fatbin_next(&fatbin, &module);) {
        if (module.is_hollow || module.n_targets == 0)
            continue;
        fatbin_summary_add(&scratch, &summary, &module);
        so_far.n_modules++;
        for (size_t kind = 0; kind < codes->capabilities.n; kind++)
            so_far.n_native[kind] +=
                has_machine_code_for(module.targets, module.n_targets, codes->capabilities.items[kind]);
    }
    summary.extent = fatbin.incomplete ? CODE_INCOMPLETE : summary.extent;
    return span_of_text(fatbin_summary_to_text(arena, &summary));
}

/* It tells how far the file is read. */
static const char *excerpt_name(Arena *arena, const GpuCodes *codes) {
    if (codes->lists_all)
        return "fatbin";
    Strings names = {0};
    FOR_EACH (capability, codes->capabilities)
        VEC_PUSH(arena, names, arena_printf(arena, " sm_%u", capability));
    strings_sort_unique(&names);
    return arena_printf(arena, "fatbin until %d modules for%s", MODULES_ENOUGH,
                        strings_join(arena, names, ""));
}

static void read_tally(Host *host, GpuCodes *codes, Tally *tally) {
    _cleanup_(arena_done) Arena scratch = {0};
    /* Reading ahead would fetch the kernels between the headers. */
    const char *text = host_excerpt_text(
        host, tally->file,
        (Excerpt){excerpt_name(&scratch, codes), summarize_fatbin, codes, .is_scattered = true});
    FatbinSummary summary = fatbin_summary_from_text(&scratch, text ?: "");
    if (text && summary.extent == CODE_DAMAGED)
        host_reject_excerpt(host, tally->file);
    tally->has_section = summary.extent == CODE_LISTED || summary.extent == CODE_INCOMPLETE;
    tally->incomplete = summary.extent >= CODE_INCOMPLETE;
    FOR_EACH (group, summary.groups)
        count_modules(host_arena(host), codes, &group, tally);
}

static const Tally *tally_of(Attempt *attempt, const Library *library) {
    Arena *arena = attempt->inquiry->arena;
    GpuCodes *codes = gpu_codes(attempt->inquiry);
    FOR_EACH (tally, codes->tallies)
        if (same_file(tally->file, library->node))
            return tally;

    Tally *tally = ARENA_NEW(arena, Tally, .file = library->node,
                             .compiles = imports_symbol(library->elf, "nvrtcCompileProgram"));
    FOR_EACH (need, library->elf->needs)
        tally->links_ptx |= starts_with(need.name, "libnvJitLink") != NULL;
    read_tally(attempt->world.host, codes, tally);
    VEC_PUSH(arena, codes->tallies, tally);
    return tally;
}

static void add_tally(Arena *arena, Tally *sum, const Tally *tally) {
    sum->n_modules += tally->n_modules;
    sum->incomplete |= tally->incomplete;
    sum->compiles |= tally->compiles;
    sum->links_ptx |= tally->links_ptx;
    for (size_t kind = 0; kind < ARCHITECTURES_MAX; kind++) {
        sum->n_running[kind] += tally->n_running[kind];
        sum->n_native[kind] += tally->n_native[kind];
        sum->oldest_ptx[kind] = older_ptx(sum->oldest_ptx[kind], tally->oldest_ptx[kind]);
        sum->n_general_missed[kind] += tally->n_general_missed[kind];
    }
    FOR_EACH (target, tally->targets)
        add_target(arena, sum, target);
}

typedef struct Coverage {
    Attempt *attempt;
    Arena *arena;
    const GpuCodes *codes;
    const Object *subject;
    Tally sum;
    Severity worst;
} Coverage;

static bool is_left_out(const Coverage *coverage, const Gpu *gpu) {
    if (!gpu->architecture)
        return false;
    size_t n_running = coverage->sum.n_running[gpu->kind];
    return n_running < MODULES_ENOUGH &&
           coverage->sum.n_general_missed[gpu->kind] >= n_running * MISSED_FOR_EACH_STRAY;
}

static const char *names_of(const Coverage *coverage, GpuCodeKind kind) {
    Strings names = {0};
    FOR_EACH (target, coverage->sum.targets)
        if (target.kind == kind)
            VEC_PUSH(coverage->arena, names, gpu_target_name(coverage->arena, target));
    return names.n > 0 ? strings_join(coverage->arena, names, ", ") : "none";
}

/* Which cards a container was given, or a number stands for, cannot be told without asking the driver. */
static bool has_chosen_gpus(const Coverage *coverage) {
    return environment_get(coverage->attempt->world.environment, "CUDA_VISIBLE_DEVICES") ||
           inquiry_machine(coverage->attempt->inquiry)->container || coverage->codes->lists_all;
}

static Severity severity_of(const Coverage *coverage, size_t n_left_out) {
    if (n_left_out < coverage->codes->gpus.n)
        return has_chosen_gpus(coverage) ? SEVERITY_NOTE : SEVERITY_WARNING;
    FOR_EACH (gpu, coverage->codes->gpus)
        if (coverage->sum.n_running[gpu.kind] > 0)
            return SEVERITY_WARNING;
    return SEVERITY_ERROR;
}

static const char *name_of(const Coverage *coverage, const Gpu *gpu) {
    return card_name(inquiry_of_gpus(coverage->attempt->inquiry)->host, &gpu->card);
}

static void add_gap(const Coverage *coverage, const Gpu *gpu, size_t n_left_out) {
    Arena *arena = coverage->arena;
    CodeGap *gap =
        ARENA_NEW(arena, CodeGap, gpu->card, gpu->architecture, .n_gpus = coverage->codes->gpus.n,
                  .n_left_out = n_left_out, .n_modules = coverage->sum.n_modules,
                  .n_running = coverage->sum.n_running[gpu->kind], .name = name_of(coverage, gpu),
                  .machine_code = names_of(coverage, GPU_MACHINE_CODE), .ptx = names_of(coverage, GPU_PTX));
    for (size_t i = 0; i < coverage->codes->gpus.n && !has_chosen_gpus(coverage); i++)
        if (!is_left_out(coverage, &coverage->codes->gpus.items[i]))
            VEC_PUSH(arena, gap->other_gpus, arena_printf(arena, "%zu", i));
    attempt_add_fault(coverage->attempt,
                      (Fault){FAULT_GPU_CODE, CAUSE_NO_CODE_FOR_GPU, STAGE_USE,
                              MAX(severity_of(coverage, n_left_out), coverage->worst),
                              coverage->subject->library.path, object_name(coverage->subject),
                              .victim = coverage->subject, .gap = gap});
}

/* Why the modules that we saw need not be all that it runs, or NULL. */
static const char *doubt_about(const Tally *sum) {
    if (sum->incomplete)
        return "part of it has a form that gpulib does not read";
    if (sum->n_modules == 0)
        return "any kernels that it has are not in the usual place";
    return sum->compiles && sum->n_modules < MODULES_ENOUGH ? "it also compiles kernels as it runs" : NULL;
}

static bool has_only_ptx(const Coverage *coverage, const Gpu *gpu) {
    return gpu->architecture && !is_left_out(coverage, gpu) && coverage->sum.n_native[gpu->kind] == 0;
}

static const char *ptx_name(Arena *arena, unsigned version) {
    return arena_printf(arena, "PTX %u.%u", version / PTX_VERSION(1, 0), version % PTX_VERSION(1, 0));
}

static Finding ptx_too_new(const Coverage *coverage, const Gpu *gpu, Severity severity, const char *driver) {
    Arena *arena = coverage->arena;
    const char *path = coverage->subject->library.path;
    unsigned version = coverage->sum.oldest_ptx[gpu->kind];
    unsigned capability = gpu->architecture->capability;
    const char *release = cuda_release_of_ptx(arena, version);
    Finding finding = finding_new(
        arena, (Finding){CAUSE_DRIVER_TOO_OLD, severity, object_name(coverage->subject), path},
        "%s has only %s%s for the %s (sm_%u), and driver %s compiles none newer than %s.", path,
        ptx_name(arena, version), release ? arena_printf(arena, ", from CUDA %s,", release) : "",
        name_of(coverage, gpu), capability, driver, ptx_name(arena, newest_ptx_of_driver(arena, driver)));
    finding_add_evidence(
        arena, &finding,
        "CUDA reports error 222, \"the provided PTX was compiled with an unsupported toolchain\".");
    finding_add_hint(
        arena, &finding, false,
        "Use a build that has machine code for sm_%u (-gencode arch=compute_%u,code=sm_%u), or one "
        "made with CUDA %s or earlier.",
        capability, capability, capability, cuda_release_of_driver(driver));
    unsigned branch = release ? cuda_branch_of_release(release) : 0;
    finding_add_hint(arena, &finding, true, "Install %s%s.",
                     branch ? arena_printf(arena, "NVIDIA driver %u or later", branch)
                            : "a newer NVIDIA driver",
                     inquiry_machine(coverage->attempt->inquiry)->container || coverage->codes->lists_all
                         ? " on the host, not in the container"
                         : "");
    return finding;
}

static Finding ptx_note(const Coverage *coverage, const Gpu *gpu) {
    const char *path = coverage->subject->library.path;
    return finding_new(
        coverage->arena, (Finding){CAUSE_PTX_ONLY, SEVERITY_NOTE, object_name(coverage->subject), path},
        "%s has no machine code for sm_%u, only PTX. The driver compiles that at first use, which "
        "can take minutes, and the result may be slower.",
        path_basename(path), gpu->architecture->capability);
}

static bool is_past_driver(const Attempt *attempt) {
    FOR_EACH (fault, attempt->faults)
        if (fault.cause == CAUSE_DRIVER_TOO_OLD)
            return true;
    return false;
}

/* Machine code of a newer minor release runs on an older driver. Its PTX does not. */
static void judge_ptx(const Coverage *coverage, const char *what) {
    Attempt *attempt = coverage->attempt;
    VEC(Gpu) gpus = {0};
    FOR_EACH (gpu, coverage->codes->gpus)
        if (has_only_ptx(coverage, &gpu))
            VEC_PUSH(coverage->arena, gpus, gpu);
    if (gpus.n == 0 || doubt_about(&coverage->sum) || coverage->sum.links_ptx || is_past_driver(attempt))
        return;

    const char *driver =
        coverage->codes->lists_all ? image_driver(attempt->inquiry).version : cuda_driver_version(attempt);
    if (coverage->codes->lists_all &&
        cuda_is_past_driver(cuda_major_of(attempt->world.host, &coverage->subject->library), driver))
        return;
    unsigned newest = driver ? newest_ptx_of_driver(coverage->arena, driver) : 0;
    unsigned needed = coverage->sum.oldest_ptx[gpus.items[0].kind];
    const char *release = cuda_release_of_ptx(coverage->arena, needed);
    const char *at_least = driver ? cuda_release_at_least(driver) : NULL;
    if (!newest && !(release && at_least && version_compare(release, at_least) <= 0))
        attempt_add_unchecked(attempt, what, "which PTX this driver compiles is not known");

    Severity severity = gpus.n == coverage->codes->gpus.n ? coverage->worst
                        : has_chosen_gpus(coverage)       ? SEVERITY_NOTE
                                                          : SEVERITY_WARNING;
    Finding finding = newest && needed > newest ? ptx_too_new(coverage, gpus.items, severity, driver)
                                                : ptx_note(coverage, gpus.items);
    attempt_add_finding(attempt, coverage->subject, &finding);
}

static void judge_coverage(const Coverage *coverage) {
    const char *what =
        arena_printf(coverage->arena, "the GPU code of %s", path_basename(object_path(coverage->subject)));
    VEC(Gpu) left_out = {0};
    FOR_EACH (gpu, coverage->codes->gpus) {
        if (is_left_out(coverage, &gpu))
            VEC_PUSH(coverage->arena, left_out, gpu);
        else if (!gpu.architecture)
            attempt_add_unchecked(coverage->attempt, what,
                                  arena_printf(coverage->arena,
                                               "the architecture of the GPU at %s is not known",
                                               gpu.card.address));
    }
    if (left_out.n > 0 && doubt_about(&coverage->sum))
        attempt_add_unchecked(coverage->attempt, what, doubt_about(&coverage->sum));
    else if (left_out.n > 0)
        add_gap(coverage, left_out.items, left_out.n);
    judge_ptx(coverage, what);
}

/* `n_faults` is how many the attempt had before the code was judged. */
static void note_coverage(const Coverage *coverage, size_t n_faults) {
    const Attempt *attempt = coverage->attempt;
    CodeUse use = {PCI_VENDOR_NVIDIA, coverage->subject->library.path, .met = MET_NO};
    FOR_EACH (target, coverage->sum.targets)
        strings_add(coverage->arena, &use.targets, gpu_target_name(coverage->arena, target));
    FOR_EACH (gpu, coverage->codes->gpus) {
        bool is_unknown = !gpu.architecture || (is_left_out(coverage, &gpu) && doubt_about(&coverage->sum));
        use.met = MAX(use.met, is_unknown ? MET_UNKNOWN : is_left_out(coverage, &gpu) ? MET_NO : MET_YES);
        if (gpu.architecture)
            strings_add(coverage->arena, &use.here,
                        arena_printf(coverage->arena, "sm_%u", gpu.architecture->capability));
    }
    for (size_t i = n_faults; i < attempt->faults.n; i++)
        if (attempt->faults.items[i].cause == CAUSE_DRIVER_TOO_OLD &&
            attempt->faults.items[i].severity != SEVERITY_NOTE)
            use.met = MET_NO;
    use.met = coverage->codes->gpus.n == 0 ? MET_UNKNOWN : use.met;
    note_code_use(attempt, use);
}

static void check_together(Attempt *attempt, Objects objects, Severity worst) {
    Coverage coverage = {attempt, attempt->inquiry->arena, gpu_codes(attempt->inquiry),
                         .worst = MAX(worst, gravest_mismatch(attempt->inquiry))};
    FOR_EACH (object, objects) {
        if (!is_worth_reading(coverage.codes) || !object->library.elf ||
            has_enough(coverage.codes, &coverage.sum))
            continue;
        const Tally *tally = tally_of(attempt, &object->library);
        if (tally->has_section && coverage.sum.n_modules == 0)
            coverage.subject = object;
        add_tally(coverage.arena, &coverage.sum, tally);
    }
    if (!coverage.subject)
        return;
    size_t n_faults = attempt->faults.n;
    judge_coverage(&coverage);
    if (coverage.codes->lists_all)
        note_coverage(&coverage, n_faults);
}

void check_gpu_code_together(Attempt *attempt, Objects objects) {
    check_together(attempt, objects, SEVERITY_ERROR);
}

/* A program may link a library for other things than its kernels. It does not link a back end so. */
static void check_own_libraries(Attempt *attempt) {
    Objects own = {0};
    Severity worst = SEVERITY_WARNING;
    FOR_EACH (object, attempt->load.closure) {
        const Library *library = &object->library;
        /* Whatever has kernels has the runtime register them. */
        if (!library->elf || family_of(library_name(library)) ||
            !(imports_symbol(library->elf, "__cudaRegisterFatBinary") ||
              static_runtime_of(attempt->world.host, library).is_there ||
              (object->found_by && object->found_by->requester == attempt->process->program &&
               !glibc_is_below_default_directory(attempt_glibc(attempt), library->path))))
            continue;
        VEC_PUSH(attempt->inquiry->arena, own, object);
        worst = back_end_kind_of(library_name(library)) ? SEVERITY_ERROR : worst;
    }
    check_together(attempt, own, worst);
}

void check_gpu_code(Attempt *attempt, const Object *object) {
    if (!object->library.elf || !is_worth_reading(gpu_codes(attempt->inquiry)))
        return;
    bool has_kernels = tally_of(attempt, &object->library)->n_modules > 0;
    if (!has_kernels && object == attempt->process->program) {
        check_own_libraries(attempt);
        return;
    }
    const Family *family = has_kernels ? NULL : family_of(library_name(&object->library));
    Objects objects = {0};
    FOR_EACH (other, attempt->process->objects)
        if (other == object ||
            (family && other->library.elf && family_of(library_name(&other->library)) == family))
            VEC_PUSH(attempt->inquiry->arena, objects, other);
    check_gpu_code_together(attempt, objects);
}
