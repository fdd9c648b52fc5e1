/* Big libraries have modules for single architectures and choose among them, so one module that does not run
 * means nothing. A GPU is left out only if none runs, or next to none of those built for many generations. */
#include "attempt/gpu-code.h"

#include <fcntl.h>

#include "answer/finding.h"
#include "base/path.h"
#include "catalog/families.h"
#include "formats/fatbin.h"

enum {
    ARCHITECTURES_MAX = 8, /* among one host's cards */
    /* With this many modules that run on each GPU, the rest of the file is not read. */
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
    size_t n_general_missed[ARCHITECTURES_MAX];
    VEC(GpuTarget) targets;
    bool has_section;
    bool incomplete;
    bool compiles; /* kernels as it runs, with NVRTC */
} Tally;

typedef struct GpuCodes {
    VEC(Gpu) gpus;
    VEC(unsigned) capabilities;
    VEC(const Tally *) tallies;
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
static GpuCodes *gpu_codes(Inquiry *inquiry) {
    if (inquiry->gpu_codes)
        return inquiry->gpu_codes;
    Cards cards = inquiry_gpus(inquiry)->cards;
    bool any_driven = false;
    FOR_EACH (card, cards)
        any_driven |= streq_ptr(card.driver, "nvidia");

    inquiry->gpu_codes = arena_alloc(inquiry->arena, 1, sizeof(GpuCodes));
    FOR_EACH (card, cards)
        if (card.vendor == PCI_VENDOR_NVIDIA && !card.passthrough &&
            (!any_driven || streq_ptr(card.driver, "nvidia")))
            add_gpu(inquiry->arena, inquiry->gpu_codes, card);
    return inquiry->gpu_codes;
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

static void count_module(Arena *arena, const GpuCodes *codes, const FatbinModule *module, Tally *tally) {
    uint64_t generations = 0;
    for (size_t i = 0; i < module->n_targets; i++) {
        generations |= UINT64_C(1) << module->targets[i].capability / 10 % 64;
        add_target(arena, tally, module->targets[i]);
    }
    tally->n_modules++;
    for (size_t kind = 0; kind < codes->capabilities.n; kind++) {
        bool runs = false;
        for (size_t i = 0; i < module->n_targets; i++)
            runs |= gpu_target_runs_on(module->targets[i], codes->capabilities.items[kind]);
        tally->n_running[kind] += runs;
        tally->n_general_missed[kind] +=
            !runs && __builtin_popcountll(generations) >= GENERAL_GENERATIONS_MIN;
    }
}

static bool has_enough(const GpuCodes *codes, const Tally *tally) {
    for (size_t kind = 0; kind < codes->capabilities.n; kind++)
        if (tally->n_running[kind] < MODULES_ENOUGH)
            return false;
    return tally->n_modules > 0;
}

static void read_tally(Host *host, const GpuCodes *codes, Tally *tally) {
    _cleanup_(open_file_done) OpenFile file = {0};
    if (host_open(host, tally->file, &file) < 0)
        return;
    /* Reading ahead would fetch the kernels between the headers. */
    open_file_stop_read_ahead(&file);

    Fatbin fatbin = fatbin_open(file.reader);
    FatbinModule module;
    tally->has_section = fatbin.next < fatbin.end;
    while (!has_enough(codes, tally) && fatbin_next(&fatbin, &module))
        if (!module.is_hollow && module.n_targets > 0)
            count_module(host_arena(host), codes, &module, tally);
    tally->incomplete = fatbin.incomplete;
}

static const Tally *tally_of(Attempt *attempt, const Library *library) {
    Arena *arena = attempt->inquiry->arena;
    GpuCodes *codes = gpu_codes(attempt->inquiry);
    FOR_EACH (tally, codes->tallies)
        if (same_file(tally->file, library->node))
            return tally;

    Tally *tally = ARENA_NEW(arena, Tally, .file = library->node,
                             .compiles = imports_symbol(library->elf, "nvrtcCompileProgram"));
    read_tally(attempt->world.host, codes, tally);
    VEC_PUSH(arena, codes->tallies, tally);
    return tally;
}

static void add_tally(Arena *arena, Tally *sum, const Tally *tally) {
    sum->n_modules += tally->n_modules;
    sum->incomplete |= tally->incomplete;
    sum->compiles |= tally->compiles;
    for (size_t kind = 0; kind < ARCHITECTURES_MAX; kind++) {
        sum->n_running[kind] += tally->n_running[kind];
        sum->n_general_missed[kind] += tally->n_general_missed[kind];
    }
    FOR_EACH (target, tally->targets)
        add_target(arena, sum, target);
}

typedef struct Judge {
    Attempt *attempt;
    Arena *arena;
    const GpuCodes *codes;
    const Object *subject;
    Tally sum;
} Judge;

static bool is_left_out(const Judge *judge, const Gpu *gpu) {
    if (!gpu->architecture)
        return false;
    size_t n_running = judge->sum.n_running[gpu->kind];
    return n_running < MODULES_ENOUGH &&
           judge->sum.n_general_missed[gpu->kind] >= n_running * MISSED_FOR_EACH_STRAY;
}

static const char *names_of(const Judge *judge, GpuCodeKind kind) {
    Strings names = {0};
    FOR_EACH (target, judge->sum.targets)
        if (target.kind == kind)
            VEC_PUSH(judge->arena, names, gpu_target_name(judge->arena, target));
    return names.n > 0 ? strings_join(judge->arena, names, ", ") : "none";
}

static void advise_builds(const Judge *judge, const GpuArchitecture *architecture, Finding *finding) {
    Arena *arena = judge->arena;
    const Library *library = &judge->subject->library;
    unsigned capability = architecture->capability;
    const char *release = architecture->last_cuda
                              ? arena_printf(arena, "CUDA %u or earlier", architecture->last_cuda)
                              : arena_printf(arena, "CUDA %s or later", architecture->first_cuda);
    finding_add_hint(arena, finding, false, "Use a build of %s that includes sm_%u. That takes one for %s.",
                     library_name(library), capability, release);
    if (!has_role(library_name(library), ROLE_CUDA_LIBRARY))
        finding_add_hint(arena, finding, false,
                         "Compile it with -gencode arch=compute_%u,code=sm_%u. CMake takes "
                         "-DCMAKE_CUDA_ARCHITECTURES=%u, and a PyTorch extension TORCH_CUDA_ARCH_LIST=%u.%u.",
                         capability, capability, capability, capability / 10, capability % 10);
}

static void advise_other_gpus(const Judge *judge, Finding *finding) {
    Strings numbers = {0};
    for (size_t i = 0; i < judge->codes->gpus.n; i++)
        if (!is_left_out(judge, &judge->codes->gpus.items[i]))
            VEC_PUSH(judge->arena, numbers, arena_printf(judge->arena, "%zu", i));
    Hint *hint = finding_add_hint(judge->arena, finding, false, "Keep to the other GPUs in this shell.");
    VEC_PUSH(judge->arena, hint->actions,
             (Action){ACTION_SET_VARIABLE, "CUDA_DEVICE_ORDER", .value = "PCI_BUS_ID"});
    VEC_PUSH(judge->arena, hint->actions,
             (Action){ACTION_SET_VARIABLE, "CUDA_VISIBLE_DEVICES",
                      .value = strings_join(judge->arena, numbers, ",")});
}

/* Which cards a container was given, or a number stands for, cannot be told without asking the driver. */
static bool has_chosen_gpus(const Judge *judge) {
    return environment_get(judge->attempt->world.environment, "CUDA_VISIBLE_DEVICES") ||
           inquiry_machine(judge->attempt->inquiry)->container;
}

static Severity severity_of(const Judge *judge, size_t n_left_out) {
    if (n_left_out < judge->codes->gpus.n)
        return has_chosen_gpus(judge) ? SEVERITY_NOTE : SEVERITY_WARNING;
    FOR_EACH (gpu, judge->codes->gpus)
        if (judge->sum.n_running[gpu.kind] > 0)
            return SEVERITY_WARNING;
    return SEVERITY_ERROR;
}

static void report(const Judge *judge, const Gpu *gpu, size_t n_left_out) {
    Arena *arena = judge->arena;
    const char *path = judge->subject->library.path;
    size_t n_running = judge->sum.n_running[gpu->kind];
    Finding finding = {CAUSE_NO_CODE_FOR_GPU, severity_of(judge, n_left_out), object_name(judge->subject),
                       path};
    finding.summary =
        arena_printf(arena, "%s holds %s code for the %s at %s, which is sm_%u (%s).", path,
                     n_running > 0 ? "almost no" : "no", card_name(judge->attempt->inquiry->host, &gpu->card),
                     gpu->card.address, gpu->architecture->capability, gpu->architecture->name);
    finding_add_evidence(arena, &finding, "Machine code: %s. PTX: %s.", names_of(judge, GPU_MACHINE_CODE),
                         names_of(judge, GPU_PTX));
    if (n_running > 0)
        finding_add_evidence(arena, &finding, "Only %zu of its %zu modules can run there.", n_running,
                             judge->sum.n_modules);
    if (judge->codes->gpus.n > 1)
        finding_add_evidence(arena, &finding, "This concerns %zu of the %zu GPUs here.", n_left_out,
                             judge->codes->gpus.n);
    finding_add_evidence(arena, &finding,
                         "Machine code runs only within its generation, and neither kind on an older GPU. "
                         "CUDA says \"no kernel image is available for execution on the device\".");
    advise_builds(judge, gpu->architecture, &finding);
    if (n_left_out < judge->codes->gpus.n && !has_chosen_gpus(judge))
        advise_other_gpus(judge, &finding);
    attempt_add_finding(judge->attempt, finding, judge->subject);
}

/* Why the modules that we saw need not be all that it runs, or NULL. */
static const char *doubt_about(const Tally *sum) {
    if (sum->incomplete)
        return "part of it has a form that gpulib does not read";
    if (sum->n_modules == 0)
        return "any kernels that it has are not in the usual place";
    return sum->compiles && sum->n_modules < MODULES_ENOUGH ? "it also compiles kernels as it runs" : NULL;
}

static void judge_sum(const Judge *judge) {
    const char *what =
        arena_printf(judge->arena, "the GPU code of %s", path_basename(object_path(judge->subject)));
    VEC(Gpu) left_out = {0};
    FOR_EACH (gpu, judge->codes->gpus) {
        if (is_left_out(judge, &gpu))
            VEC_PUSH(judge->arena, left_out, gpu);
        else if (!gpu.architecture)
            attempt_add_unchecked(judge->attempt, what,
                                  arena_printf(judge->arena, "the architecture of the GPU at %s is not known",
                                               gpu.card.address));
    }
    if (left_out.n > 0 && doubt_about(&judge->sum))
        attempt_add_unchecked(judge->attempt, what, doubt_about(&judge->sum));
    else if (left_out.n > 0)
        report(judge, left_out.items, left_out.n);
}

void check_gpu_code_together(Attempt *attempt, Objects objects) {
    Judge judge = {attempt, attempt->inquiry->arena, gpu_codes(attempt->inquiry)};
    FOR_EACH (object, objects) {
        if (judge.codes->gpus.n == 0 || !object->library.elf || has_enough(judge.codes, &judge.sum))
            continue;
        const Tally *tally = tally_of(attempt, &object->library);
        if (tally->has_section && judge.sum.n_modules == 0)
            judge.subject = object;
        add_tally(judge.arena, &judge.sum, tally);
    }
    if (judge.subject)
        judge_sum(&judge);
}

void check_gpu_code(Attempt *attempt, const Object *object) {
    if (!object->library.elf || gpu_codes(attempt->inquiry)->gpus.n == 0)
        return;
    bool has_kernels = tally_of(attempt, &object->library)->n_modules > 0;
    const Family *family = has_kernels ? NULL : family_of(library_name(&object->library));
    Objects objects = {0};
    FOR_EACH (other, attempt->process->objects)
        if (other == object ||
            (family && other->library.elf && family_of(library_name(&other->library)) == family))
            VEC_PUSH(attempt->inquiry->arena, objects, other);
    check_gpu_code_together(attempt, objects);
}
