#include "attempt/back-ends.h"

#include "answer/finding.h"
#include "attempt/built-in.h"
#include "attempt/chains.h"
#include "attempt/demand.h"
#include "base/path.h"
#include "catalog/families.h"
#include "loader/file-strings.h"

enum {
    BACK_ENDS_MAX = 12,
    /* libggml.so has some 50 kB. */
    REGISTRY_BYTES_MAX = 1 << 20,
    PATHS_TRIED_MAX = 64,
};

const BackEndUser *back_end_user_of(const Library *program) {
    const BackEndUser *user = NULL;
    for (size_t i = 0; (user = back_end_user_at(i)); i++) {
        if (matches_any(program->node->name, user->programs))
            return user;
        FOR_EACH (need, program->elf->needs)
            if (matches_any(need.name, user->libraries))
                return user;
    }
    return NULL;
}

/* A build may link its back end, or have it compiled in. That is then checked like any other library. */
static bool links_gpu_support(const Attempt *attempt) {
    FOR_EACH (object, attempt->load.closure)
        if (object->library.elf &&
            (back_end_kind_of(library_name(&object->library)) || family_of(library_name(&object->library)) ||
             static_runtime_of(attempt->world.host, &object->library).is_there))
            return true;
    return false;
}

static Cards gpus_that_matter(const Inquiry *inquiry) {
    Cards all = gpus_for(inquiry, API_NONE);
    Cards gpus = {0};
    FOR_EACH (gpu, all)
        if (!gpu_is_spare(inquiry, &gpu))
            VEC_INSERT(inquiry->arena, gpus, gpu.vendor == PCI_VENDOR_INTEL ? gpus.n : 0, gpu);
    return gpus;
}

static bool suits_a_gpu(const Inquiry *inquiry, const BackEndKind *kind) {
    unsigned vendor = api_facts(kind->api)->vendor;
    Cards gpus = gpus_that_matter(inquiry);
    FOR_EACH (gpu, gpus)
        if (!vendor || gpu.vendor == vendor || gpu.vendor == FOR_WSL)
            return true;
    return false;
}

static const char *variable_against(const Attempt *attempt, const BackEndUser *user, const BackEndKind *kind,
                                    const char *subdirectory) {
    Environment environment = attempt->world.environment;
    const char *choice = user->choice_variable ? environment_get(environment, user->choice_variable) : NULL;
    if (choice && *choice && !starts_with(choice, "mlx_") && !streq(choice, subdirectory))
        return user->choice_variable;
    const char *vulkan = user->vulkan_variable ? environment_get(environment, user->vulkan_variable) : NULL;
    return kind->api == API_VULKAN && matches_any(vulkan ?: "", STRINGS("0", "[fF]*")) ? user->vulkan_variable
                                                                                       : NULL;
}

static void consider(const Attempt *attempt, BackEnds *found, const char *path) {
    const Inquiry *inquiry = attempt->inquiry;
    const BackEndKind *kind = back_end_kind_of(path);
    const char *subdirectory = path_basename(path_dirname(inquiry->arena, path));
    if (!kind || (starts_with(subdirectory, "cuda_jetpack") && !inquiry_machine(inquiry)->tegra))
        return;
    FOR_EACH (known, found->suitable)
        if (streq_ptr(known.path, path))
            return;

    const char *variable = variable_against(attempt, found->user, kind, subdirectory);
    if (!suits_a_gpu(inquiry, kind))
        strings_add(inquiry->arena, &found->others, api_facts(kind->api)->title);
    else if (variable)
        found->kept_out_by = found->kept_out_by ?: variable;
    else if (found->suitable.n < BACK_ENDS_MAX)
        VEC_PUSH(inquiry->arena, found->suitable, (BackEnd){path, kind});
    else
        host_add_blind_spot(attempt->world.host, found->directory, "it has more back ends than gpulib tries");
}

static void look_in(const Attempt *attempt, BackEnds *found, const char *directory, const char *pattern) {
    Strings paths = host_glob_in(attempt->world.host, directory, pattern);
    FOR_EACH (path, paths)
        consider(attempt, found, path);
}

static Span find_absolute_paths(Arena *arena, Reader *file, void *data) {
    (void)data;
    _cleanup_(arena_done) Arena scratch = {0};
    size_t size = MIN(file->size, REGISTRY_BYTES_MAX);
    Span bytes = reader_read(file, 0, arena_alloc(&scratch, size + 1, 1), size);
    Strings paths = {0};
    for (size_t at = 1; at < bytes.size && paths.n < PATHS_TRIED_MAX; at++) {
        const char *text =
            bytes.data[at - 1] == '\0' && bytes.data[at] == '/' ? span_string(bytes, at) : NULL;
        if (text && matches_any(text, STRINGS("/*/*")) && !starts_with(text, "/proc/") && !strchr(text, '\n'))
            VEC_PUSH(&scratch, paths, text);
    }
    return span_of_text(arena_strdup(arena, strings_join(&scratch, paths, "\n")));
}

/* A distribution compiles its directory in (GGML_BACKEND_DIR), and nothing marks that string. */
static void look_where_registry_says(const Attempt *attempt, BackEnds *found, const Library *registry) {
    Host *host = attempt->world.host;
    const char *lines =
        registry->node->size <= REGISTRY_BYTES_MAX
            ? host_excerpt_text(host, registry->node, (Excerpt){"absolute paths", find_absolute_paths})
            : NULL;
    Strings paths = text_words(host_arena(host), lines ?: "", "\n");
    paths.n = MIN(paths.n, PATHS_TRIED_MAX);
    FOR_EACH (path, paths) {
        if (host_is_behind_remote_mount(host, path))
            continue;
        if (host_glob_in(host, path, BACK_END_FILES).n > 0)
            found->directory = path;
        look_in(attempt, found, path, BACK_END_FILES);
    }
}

static void look_beside(const Attempt *attempt, BackEnds *found) {
    Host *host = attempt->world.host;
    look_in(attempt, found, found->directory, BACK_END_FILES);
    FOR_EACH (object, attempt->load.closure)
        if (object->library.elf && matches_any(library_name(&object->library), found->user->libraries))
            look_where_registry_says(attempt, found, &object->library);
    if (host_options(host)->directory)
        look_in(attempt, found, host_options(host)->directory, BACK_END_FILES);
    const char *variable = found->user->file_variable;
    const char *named = variable ? environment_get(attempt->world.environment, variable) : NULL;
    if (named && *named)
        consider(attempt, found, named);
}

static const char *directory_of(Host *host, const BackEndUser *user, const Library *program) {
    Arena *arena = host_arena(host);
    const char *own = program->node->parent->path;
    FOR_STRINGS (name, user->directories)
        if (host_directory(host, path_join(arena, own, name)))
            return path_fold(arena, path_join(arena, own, name));
    return path_fold(arena, path_join(arena, own, user->directories[0]));
}

BackEnds find_back_ends(const Attempt *attempt) {
    const Library *program = &attempt->process->program->library;
    const BackEndUser *user = back_end_user_of(program);
    Cards gpus = user && !links_gpu_support(attempt) ? gpus_that_matter(attempt->inquiry) : (Cards){0};
    if (gpus.n == 0)
        return (BackEnds){0};

    BackEnds found = {user, gpus.items[0], directory_of(attempt->world.host, user, program)};
    if (user->has_subdirectories) {
        look_in(attempt, &found, found.directory, "*/" BACK_END_FILES);
        look_in(attempt, &found, found.directory, BACK_END_FILES);
    } else {
        look_beside(attempt, &found);
    }
    return found;
}

/* Best first. */
typedef enum Fate {
    FATE_WORKS,
    FATE_UNKNOWN,
    FATE_BROKEN,
    FATE_UNFIT,     /* it is not built for this driver or card, and so is passed over for another */
    FATE_NO_DRIVER, /* nothing is wrong with it, and its API serves no GPU here */
} Fate;

static Fate fate_of(const BackEnd *back_end) {
    const Attempt *attempt = back_end->attempt;
    Fate fate = attempt->undecided || attempt->obstacle.kind ? FATE_UNKNOWN : FATE_WORKS;
    FOR_EACH (fault, attempt->faults) {
        bool is_unfit = fault.cause == CAUSE_DRIVER_TOO_OLD || fault.cause == CAUSE_NO_CODE_FOR_GPU ||
                        fault.cause == CAUSE_NO_GPU;
        if (fault.severity == SEVERITY_ERROR || fault.cause == CAUSE_NO_GPU)
            fate = MAX(fate, is_unfit ? FATE_UNFIT : FATE_BROKEN);
    }
    Reach best = REACH_NO_DRIVER;
    Chains chains = chains_of(attempt);
    FOR_EACH (chain, chains)
        best = MIN(best, chain.reach);
    if (fate != FATE_WORKS || chains.n == 0 || best <= REACH_UNKNOWN)
        return fate;
    return best == REACH_BROKEN ? FATE_BROKEN : FATE_NO_DRIVER;
}

/* The best of those for one vendor's own API, or of those for any vendor's; or NULL. */
static const BackEnd *best_of(const BackEnds *found, bool is_native) {
    const BackEnd *best = NULL;
    for (size_t i = 0; i < found->suitable.n; i++) {
        const BackEnd *other = &found->suitable.items[i];
        if ((api_facts(other->kind->api)->vendor != 0) == is_native &&
            (!best || fate_of(other) < fate_of(best)))
            best = other;
    }
    return best;
}

static void take_faults(Attempt *attempt, const Attempt *own, Severity worst) {
    FOR_EACH (fault, own->faults) {
        if (fault.stage == STAGE_PRELOAD)
            continue;
        fault.opened_later |= fault.stage == STAGE_LOAD;
        fault.stage = STAGE_USE;
        fault.severity = MAX(fault.severity, worst);
        attempt_add_fault(attempt, fault);
    }
}

static void take_over(Attempt *attempt, const BackEnds *found, const BackEnd *back_end) {
    Arena *arena = attempt->inquiry->arena;
    const Attempt *own = back_end->attempt;
    take_faults(attempt, own, SEVERITY_ERROR);
    VEC_PUSH(arena, attempt->later_loads, own->load);
    FOR_EACH (load, own->later_loads)
        VEC_PUSH(arena, attempt->later_loads, load);
    FOR_EACH (route, own->routes)
        VEC_PUSH(arena, attempt->routes, route);
    FOR_EACH (entry, own->unchecked)
        attempt_add_unchecked(attempt, entry.what, entry.reason);
    attempt->gpu_vendor = own->gpu_vendor ?: attempt->gpu_vendor;
    attempt->undecided |= fate_of(back_end) == FATE_UNKNOWN;
    VEC_PUSH(
        arena, attempt->remarks,
        arena_printf(arena, "Its %s back end is %s.", api_facts(back_end->kind->api)->title, back_end->path));

    const char *variable = found->user->vulkan_variable;
    if (back_end->kind->api == API_VULKAN && variable &&
        !environment_get(attempt->world.environment, variable))
        attempt_add_unchecked(attempt, "whether it uses that back end",
                              arena_printf(arena, "older releases do only with %s=1", variable));
}

static void write_what_is_there(const Attempt *attempt, const BackEnds *found, Finding *finding) {
    Arena *arena = attempt->inquiry->arena;
    Environment environment = attempt->world.environment;
    if (!host_directory(attempt->world.host, found->directory))
        finding_add_evidence(arena, finding, "That directory does not exist.");
    if (found->others.n > 0)
        finding_add_evidence(arena, finding, "It has one for %s.",
                             strings_join(arena, found->others, " and one for "));
    FOR_EACH (idle, found->suitable)
        finding_add_evidence(arena, finding, "It has one for %s, but that API has no driver for the GPU.",
                             api_facts(idle.kind->api)->title);
    if (!found->kept_out_by)
        return;
    finding_add_evidence(arena, finding, "One is there, and %s=%s keeps it out.", found->kept_out_by,
                         environment_get(environment, found->kept_out_by));
    Hint *hint = finding_add_hint(arena, finding, false, "Unset %s in this shell.", found->kept_out_by);
    VEC_PUSH(arena, hint->actions, (Action){ACTION_UNSET_VARIABLE, found->kept_out_by});
}

static void add_absence(Attempt *attempt, const BackEnds *found) {
    Host *host = attempt->world.host;
    Arena *arena = attempt->inquiry->arena;
    const Object *program = attempt->process->program;
    const BackEndUser *user = found->user;
    bool is_older = user->older_mark && found->others.n + found->suitable.n == 0 && !found->kept_out_by &&
                    (file_mentions(host, program->library.node, user->older_mark) ||
                     host_has_blind_spot(host, program->library.node->path));
    const Node *directory = host_directory(host, found->directory);
    if (is_older || host_could_not_see(host, found->directory) ||
        (directory ? !host_can_list(host, directory)
                   : host_resolve(host, found->directory).error == EACCES)) {
        attempt_add_unchecked(attempt, "its back ends",
                              is_older ? "this release keeps them in a way that gpulib does not read"
                                       : arena_printf(arena, "%s could not be read", found->directory));
        attempt->undecided = true;
        return;
    }

    /* Few would use a processor's own graphics for this, and WSL's GPU may be just that. */
    bool is_missed = found->gpu.vendor == PCI_VENDOR_NVIDIA || found->gpu.vendor == PCI_VENDOR_AMD ||
                     inquiry_gpus(attempt->inquiry)->nvidia == PRESENCE_PRESENT;
    Finding finding =
        finding_new(arena,
                    (Finding){CAUSE_BACKEND_MISSING, is_missed ? SEVERITY_ERROR : SEVERITY_NOTE,
                              program->library.node->name, found->directory},
                    "%s finds no back end for %s in %s, and so computes on the CPU.",
                    program->library.node->name, gpu_phrase(host, &found->gpu), found->directory);
    write_what_is_there(attempt, found, &finding);
    const BackEndKind *wanted = back_end_kind_for(found->gpu.vendor);
    if (user->advice && !found->kept_out_by)
        finding_add_hint(arena, &finding, false, "%s", user->advice);
    else if (!found->kept_out_by)
        finding_add_hint(arena, &finding, false,
                         "Install a build or a package that has %s's %s back end, or build it with %s.",
                         user->title, api_facts(wanted->api)->title, wanted->build_option);
    attempt_add_finding(attempt, NULL, &finding);
}

void judge_back_ends(Attempt *attempt, const BackEnds *back_ends) {
    const BackEnd *native = best_of(back_ends, true);
    const BackEnd *general = best_of(back_ends, false);
    if (general && fate_of(general) == FATE_NO_DRIVER)
        general = NULL;
    bool falls_back =
        general && (!native || (fate_of(native) > FATE_UNKNOWN && fate_of(general) == FATE_WORKS));
    if (falls_back && native)
        take_faults(attempt, native->attempt, SEVERITY_WARNING);
    if (falls_back || native)
        take_over(attempt, back_ends, falls_back ? general : native);
    else if (back_ends->user)
        add_absence(attempt, back_ends);
}
