#include "toolchain/remedies.h"

#include "answer/finding.h"
#include "base/escape.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/hardware.h"
#include "health/driver-advice.h"
#include "index/releases.h"
#include "loader/file-strings.h"
#include "python/commands.h"
#include "repair/modules.h"
#include "repair/verify.h"
#include "toolchain/frameworks.h"

#define LAST_OF_11 "11.8"

enum {
    /* Before it conda-forge has no compiler, and wheels come only in the major's last releases. */
    FIRST_SPLIT_MAJOR = 12,
};

typedef struct Adviser {
    const Inquiry *inquiry;
    Arena *arena;
    const BuildNeed *need;
    const Flaw *flaw;
    Finding *finding;
} Adviser;

static bool is_for_host_compiler(const BuildNeed *need) {
    return need->builder == BUILDER_HOST_COMPILER;
}

/* Headers and archives have to be of the compiler's release, and a compiler is best of PyTorch's. */
static BuildNeed with_fitting_release(const Inquiry *inquiry, BuildNeed need) {
    BuildNeed compiler = {BUILDER_TORCH, toolkit_part(need.part->api, PART_COMPILER)};
    const char *path = is_for_host_compiler(&need) ? builders_choice(inquiry, &compiler).path : NULL;
    if (path) {
        need.release = part_release(inquiry->host, path, compiler.part);
        need.rule = RELEASE_SAME_MAJOR;
    } else if (!need.release && need.part->api == API_CUDA) {
        need.release = torch_release(inquiry);
    }
    return need;
}

static bool runs_here(const Inquiry *inquiry, const BuildNeed *need, const char *release, Output output) {
    BuildNeed plain = {need->builder, need->part, .output = output};
    return flaw_of_release(inquiry, &plain, release).kind == FLAW_NONE;
}

/* Each test outweighs all that follow it. */
static unsigned merit_of(const Inquiry *inquiry, const BuildNeed *need, const Substitute *substitute) {
    const char *release = substitute->flaw.release;
    const bool tests[] = {
        substitute->will_do,
        runs_here(inquiry, need, release, OUTPUT_MACHINE_CODE),
        release && need->release && leading_number(release) == leading_number(need->release),
        release && streq_ptr(release, version_cut(inquiry->arena, need->release, 2)),
        substitute->flaw.kind == FLAW_NONE,
        substitute->toolkit.origin == ORIGIN_CONDA,
        !streq(substitute->toolkit.spelling, substitute->toolkit.top),
        runs_here(inquiry, need, release, OUTPUT_PTX),
    };
    unsigned merit = 1;
    FOR_ROWS (test, tests)
        merit = 2 * merit + *test;
    return merit;
}

static Substitute substitute_in(const Inquiry *inquiry, const BuildNeed *need, const Flaw *flaw,
                                Toolkit toolkit) {
    Host *host = inquiry->host;
    /* The default's link outlasts an upgrade, which is no gain where the release matters. */
    bool takes_default = flaw->kind <= FLAW_LINKED && need->rule == RELEASE_ANY && !need->architecture;
    const char *path =
        toolkit.api == need->part->api
            ? part_below(host, takes_default ? toolkit.spelling : toolkit.top, need->part, NULL)
            : NULL;
    Resolution file = path ? host_resolve(host, path) : (Resolution){0};
    if (!path || file.exposed || strchr(path, ':') || !shell_can_quote(path) ||
        (flaw->choice.path && flaw->kind != FLAW_LINKED &&
         same_file(part_file(host, path), part_file(host, flaw->choice.path))))
        return (Substitute){0};

    Substitute substitute = {path, toolkit, flaw_of_file(inquiry, need, path)};
    substitute.flaw.release = substitute.flaw.release ?: part_release(host, path, need->part);
    bool is_unjudged = !substitute.flaw.release && flaw->kind > FLAW_LINKED;
    substitute.will_do =
        !is_unjudged && (substitute.flaw.kind == FLAW_NONE ||
                         (substitute.flaw.kind == FLAW_HOST_COMPILER && flaw->kind != FLAW_HOST_COMPILER));
    return substitute;
}

static Substitute best_among(const Inquiry *inquiry, const BuildNeed *need, const Flaw *flaw,
                             Toolkits toolkits, Substitute best) {
    FOR_EACH (toolkit, toolkits) {
        Substitute other = substitute_in(inquiry, need, flaw, toolkit);
        if (!other.path)
            continue;
        unsigned merit = merit_of(inquiry, need, &other);
        unsigned to_beat = best.path ? merit_of(inquiry, need, &best) : 0;
        if (merit > to_beat ||
            (merit == to_beat && version_compare(other.flaw.release ?: "", best.flaw.release ?: "") > 0))
            best = other;
    }
    return best;
}

Substitute best_substitute(const Inquiry *inquiry, const BuildNeed *asked, const Flaw *flaw) {
    BuildNeed need = with_fitting_release(inquiry, *asked);
    if (need.part->kind == PART_RUNTIME_COMPILER)
        return (Substitute){0};
    Toolkits toolkits = toolkits_of(inquiry_with_python(inquiry, inquiry_python(inquiry)));
    Substitute best = best_among(inquiry, &need, flaw, toolkits, (Substitute){0});
    if (!best.will_do && !inquiry->question.is_survey)
        best = best_among(inquiry, &need, flaw, toolkits_in_modules(inquiry), best);
    return is_for_host_compiler(&need) && !best.will_do ? (Substitute){0} : best;
}

static bool need_is_met(const Goal *goal, World world) {
    Question question = goal->inquiry->question;
    question.python = inquiry_python(goal->inquiry);
    question.environment = world.environment;
    return flaw_of(inquiry_vary(goal->inquiry, question), goal->need).kind == FLAW_NONE;
}

/* No more than variables may change, since the goal reads the real host. */
static void add_repair(const Adviser *adviser, Actions actions, const char *summary) {
    Arena *arena = adviser->arena;
    Builder builder = adviser->need->builder;
    Hint *hint = finding_add_hint(arena, adviser->finding, false, "%s%s", summary,
                                  builder == BUILDER_CMAKE || builder == BUILDER_CMAKE_PACKAGE
                                      ? " CMake remembers its choice, so configure with --fresh or in a new "
                                        "directory."
                                      : "");
    hint->actions = actions;
    if (actions.n > 0)
        VEC_PUSH(arena, hint->goals,
                 ARENA_NEW(arena, Goal, .inquiry = adviser->inquiry, .is_reached = need_is_met,
                           .need = arena_copy(arena, adviser->need, sizeof(BuildNeed))));
}

static void add_actions(Arena *arena, Actions *actions, Actions more) {
    FOR_EACH (action, more)
        VEC_PUSH(arena, *actions, action);
}

/* A variable that names the same compiler would keep other builds on it. */
static Actions actions_for_other_builders(const Adviser *adviser, const char *path) {
    static const Builder builders[] = {BUILDER_TORCH, BUILDER_CMAKE};
    Host *host = adviser->inquiry->host;
    Actions actions = {0};
    FOR_ROWS (builder, builders) {
        BuildNeed need = {*builder, adviser->need->part};
        Choice choice = *builder != adviser->need->builder && adviser->flaw->choice.path
                            ? builders_choice(adviser->inquiry, &need)
                            : (Choice){0};
        if (choice.path && (choice.look->traits & LOOK_IS_FINAL) &&
            same_file(part_file(host, choice.path), part_file(host, adviser->flaw->choice.path)))
            add_actions(adviser->arena, &actions, actions_to_choose(adviser->inquiry, &need, path));
    }
    return actions;
}

static void advise_substitute(const Adviser *adviser, const Substitute *substitute) {
    const Inquiry *inquiry = adviser->inquiry;
    Arena *arena = adviser->arena;
    const char *module = substitute->toolkit.module;
    Actions actions = module ? actions_to_load_module(inquiry, module) : (Actions){0};
    add_actions(arena, &actions, actions_to_choose(inquiry, adviser->need, substitute->path));
    add_actions(arena, &actions, actions_for_other_builders(adviser, substitute->path));
    const char *other = host_compiler_is_too_new(&substitute->flaw.host_compiler)
                            ? accepted_host_compiler(inquiry, substitute->path)
                            : NULL;
    if (other)
        add_actions(arena, &actions,
                    actions_to_host_compiler(inquiry, adviser->need, substitute->path, other));

    const char *release = substitute->flaw.release;
    const char *title = arena_printf(arena, "%s%s%s", api_facts(substitute->toolkit.api)->title,
                                     release ? " " : "", release ?: "");
    add_repair(adviser, actions,
               arena_printf(arena, "Use the %s of %s%s, in this shell.%s", adviser->need->part->name,
                            module ? "the module " : "", module ?: title,
                            substitute->flaw.kind == FLAW_HOST_COMPILER && !other
                                ? " It also needs a host compiler that it accepts."
                                : ""));
}

/* The newest that meets the need and whose PTX the driver reads; failing that, the oldest that meets it. */
static const char *release_to_install(const Inquiry *inquiry, const BuildNeed *need) {
    const char *preferred = version_cut(inquiry->arena, need->release, 2);
    if (preferred && strchr(preferred, '.') && need->rule != RELEASE_AT_LEAST &&
        flaw_of_release(inquiry, need, preferred).kind == FLAW_NONE)
        return preferred;
    if (!running_driver(inquiry) && need->rule == RELEASE_ANY && !need->architecture && !preferred)
        return NULL;

    const char *best = NULL;
    const char *best_of_major = NULL;
    for (size_t i = 0; cuda_release_at(i); i++) {
        const char *release = cuda_release_at(i);
        if (flaw_of_release(inquiry, need, release).kind != FLAW_NONE)
            continue;
        bool is_read = runs_here(inquiry, need, release, OUTPUT_PTX);
        if (!best || is_read)
            best = release;
        if (preferred && leading_number(release) == leading_number(preferred) && (!best_of_major || is_read))
            best_of_major = release;
    }
    return best_of_major ?: best;
}

static bool advise_conda(const Adviser *adviser, const BuildNeed *need, const char *release) {
    const Inquiry *inquiry = adviser->inquiry;
    const Python *python = inquiry_python(inquiry);
    if (!python || python->kind != PYTHON_CONDA || !need->part->conda_package)
        return false;
    const char *own = conda_cuda_release(inquiry->host, python->prefix);
    if (own && flaw_of_release(inquiry, need, own).kind == FLAW_NONE)
        release = own;
    if (release && leading_number(release) < FIRST_SPLIT_MAJOR)
        return false;

    Arena *arena = adviser->arena;
    Hint *hint =
        finding_add_hint(arena, adviser->finding, false, "Install %s%s%s into the conda environment%s.",
                         need->part->conda_package, release ? " of CUDA " : "", release ?: "",
                         need->part->kind == PART_COMPILER ? ", and activate that again" : "");
    hint_add_conda(inquiry->host, hint, python,
                   (Order){STRINGS(need->part->conda_package,
                                   release ? arena_printf(arena, "cuda-version=%s", release) : NULL)});
    return true;
}

static const char *wheel_with(Arena *arena, const ToolkitPart *part, unsigned major) {
    if (major > FIRST_SPLIT_MAJOR)
        return part->wheel_of_13;
    return part->wheel_of_12 ? arena_printf(arena, "%s-cu%u", part->wheel_of_12, major) : NULL;
}

static bool finds_wheels(const BuildNeed *need) {
    return need->builder == BUILDER_XLA || need->builder == BUILDER_ENVIRONMENT;
}

static bool is_tritons(const BuildNeed *need) {
    return need->builder == BUILDER_TRITON || need->builder == BUILDER_TRITON_BLACKWELL;
}

static bool advise_wheel(const Adviser *adviser, const BuildNeed *need, const char *release) {
    Arena *arena = adviser->arena;
    const Python *python = inquiry_python(adviser->inquiry);
    unsigned major = leading_number(release ?: "");
    const char *wheel = release ? wheel_with(arena, need->part, major) : NULL;
    if (!python || python->kind == PYTHON_SYSTEM || python->owner != OWNER_CALLER || python->sites.n == 0 ||
        !wheel || !(finds_wheels(need) || is_tritons(need)) ||
        (major < FIRST_SPLIT_MAJOR && flaw_of_release(adviser->inquiry, need, LAST_OF_11).kind != FLAW_NONE))
        return false;

    release = major < FIRST_SPLIT_MAJOR ? LAST_OF_11 : release;
    Hint *hint =
        finding_add_hint(arena, adviser->finding, false, "Install NVIDIA's wheel for CUDA %s.", release);
    hint_add_pip(adviser->inquiry, hint, python,
                 (Order){STRINGS(arena_printf(arena, "%s==%s.*", wheel, release))});
    const char *site = NULL;
    FOR_EACH (other, python->sites)
        site = site ?: path_below(other, python->prefix) ? other : NULL;
    const char *folder = major > FIRST_SPLIT_MAJOR ? arena_printf(arena, "cu%u", major) : "cuda_nvcc";
    if (is_tritons(need) && site)
        add_actions(arena, &hint->actions,
                    actions_to_choose(adviser->inquiry, need,
                                      arena_printf(arena, "%s/nvidia/%s/bin/ptxas", site, folder)));
    return true;
}

static bool has_nvidias_repository(Host *host) {
    FOR_STRINGS (pattern, STRINGS("/etc/apt/sources.list.d/cuda*", "/etc/yum.repos.d/cuda*",
                                  "/etc/zypp/repos.d/cuda*"))
        if (host_glob(host, pattern).n > 0)
            return true;
    return false;
}

/* NVIDIA's package "cuda" would bring a driver along, and replace the one that works. */
static void advise_system_package(const Adviser *adviser, const BuildNeed *need, const char *release) {
    Arena *arena = adviser->arena;
    const Inquiry *inquiry = adviser->inquiry;
    if (need->part->api == API_ROCM) {
        finding_add_hint(arena, adviser->finding, true,
                         "Install HIP's compiler and development files, from the same source as the rest of "
                         "ROCm. Debian's packages are hipcc and libamdhip64-dev.");
        return;
    }
    if (matches_any(need->part->name, STRINGS("cudnn.h", "nccl.h"))) {
        finding_add_hint(arena, adviser->finding, true,
                         "Install the development package of that library, which is no part of the toolkit.");
        return;
    }
    const char *package = arena_printf(arena, "cuda-toolkit%s%s", release ? "-" : "",
                                       text_replace(arena, release ?: "", ".", "-"));
    const PackageManager *manager = inquiry_package_manager(inquiry);
    Hint *hint =
        finding_add_hint(arena, adviser->finding, true,
                         "Install the CUDA%s%s toolkit. NVIDIA's repository has it in %s, which brings "
                         "no driver.",
                         release ? " " : "", release ?: "", package);
    if (manager && has_nvidias_repository(inquiry->host))
        VEC_PUSH(arena, hint->actions,
                 action_installing(arena, manager->install, strings_of_one(arena, package)));
}

/* Where a toolkit lacks the part, the rest of it says which release to take. */
static const char *installed_release(const Inquiry *inquiry, const BuildNeed *need) {
    Toolkits toolkits = toolkits_of(inquiry);
    FOR_EACH (toolkit, toolkits) {
        const char *release =
            toolkit.api == API_CUDA && toolkit.runtime.node && !streq(toolkit.spelling, toolkit.top)
                ? version_cut(inquiry->arena, toolkit_runtime_version(inquiry->host, &toolkit), 2)
                : NULL;
        if (release && strchr(release, '.') && flaw_of_release(inquiry, need, release).kind == FLAW_NONE)
            return release;
    }
    return NULL;
}

static void advise_installation(const Adviser *adviser, BuildNeed need) {
    const Inquiry *inquiry = adviser->inquiry;
    need = with_fitting_release(inquiry, need);
    if (need.part->kind == PART_RUNTIME_COMPILER)
        need.release = version_cut(adviser->arena, adviser->flaw->release, 1);
    const char *release = need.part->api != API_CUDA ? NULL
                          : need.release             ? release_to_install(inquiry, &need)
                                         : installed_release(inquiry, &need) ?: release_to_install(inquiry, &need);
    bool is_constrained = need.rule != RELEASE_ANY || need.architecture || need.output != OUTPUT_UNJUDGED;
    if (!release && is_constrained && need.part->api == API_CUDA && adviser->flaw->kind >= FLAW_RELEASE)
        finding_add_hint(adviser->arena, adviser->finding, false,
                         "Install a CUDA release that suits it. gpulib knows of none that does here.");
    else if (need.part->kind == PART_RUNTIME_COMPILER && release && adviser->flaw->release &&
             leading_number(release) != leading_number(adviser->flaw->release))
        finding_add_hint(
            adviser->arena, adviser->finding, false,
            "Install the framework's build for CUDA %s. It cannot use an NVRTC of another major release.",
            release);
    else if (!advise_conda(adviser, &need, release) && !advise_wheel(adviser, &need, release))
        advise_system_package(adviser, &need, release);
}

static Owner conda_owner(Host *host, const Python *python, const ToolkitPart *part) {
    CondaRecord record =
        part->conda_package ? conda_record(host, python->prefix, part->conda_package) : (CondaRecord){0};
    return record.path && !part_below(host, python->prefix, part, NULL)
               ? (Owner){record.name, record.version, INSTALLER_CONDA, python->prefix}
               : (Owner){0};
}

Owner owner_of_lost_part(const Inquiry *inquiry, const BuildNeed *need, const ToolkitPart *part) {
    const Python *python = inquiry_python(inquiry);
    Owner owner = python ? conda_owner(inquiry->host, python, part) : (Owner){0};
    if (owner.package || !python || !(finds_wheels(need) || is_tritons(need)))
        return owner;
    const char *names[] = {is_tritons(need) ? "triton" : NULL, wheel_with(inquiry->arena, part, 13),
                           wheel_with(inquiry->arena, part, 12), wheel_with(inquiry->arena, part, 11)};
    for (size_t i = 0; i < (is_tritons(need) ? 1 : ARRAY_SIZE(names)); i++) {
        const Package *package = names[i] ? package_named(inquiry_packages(inquiry), names[i]) : NULL;
        const char *record =
            package && !is_condas(package) ? path_join(inquiry->arena, package->info, "RECORD") : NULL;
        const Node *list = record ? host_resolve(inquiry->host, record).node : NULL;
        if (list && (!is_tritons(need) || file_mentions(inquiry->host, list, "/ptxas")))
            return (Owner){package->name, package->version, INSTALLER_PIP, package->site};
    }
    return owner;
}

static bool advise_reinstallation(const Adviser *adviser, const ToolkitPart *part) {
    const Inquiry *inquiry = adviser->inquiry;
    Owner owner = owner_of_lost_part(inquiry, adviser->need, part);
    if (!owner.package)
        return false;
    VEC_PUSH(adviser->arena, adviser->finding->hints, reinstall_owner(inquiry, owner, "has lost the file"));
    return true;
}

/* What has been built with it so far goes with its own major release. */
static void advise_completion(const Adviser *adviser, const Substitute *substitute) {
    const Flaw *flaw = adviser->flaw;
    bool is_stray = is_stray_compiler(adviser->inquiry->host, flaw);
    const ToolkitPart *part = is_stray ? adviser->need->part : flaw->missing;
    if (!advise_reinstallation(adviser, part))
        advise_installation(adviser, (BuildNeed){adviser->need->builder, part, RELEASE_EXACT, flaw->release});
    if (substitute->will_do &&
        leading_number(substitute->flaw.release) == leading_number(flaw->release ?: ""))
        advise_substitute(adviser, substitute);
}

static void advise_gxx_package(const Adviser *adviser, unsigned major) {
    Arena *arena = adviser->arena;
    const Inquiry *inquiry = adviser->inquiry;
    const Python *python = inquiry_python(inquiry);
    const char *number = major ? arena_printf(arena, "%u", major) : NULL;
    if (python && python->kind == PYTHON_CONDA && adviser->need->part->api == API_CUDA) {
        Hint *hint = finding_add_hint(arena, adviser->finding, false,
                                      "Install g++%s%s into the conda environment, and activate that again.",
                                      number ? " " : "", number ?: "");
        hint_add_conda(inquiry->host, hint, python,
                       (Order){STRINGS(number ? arena_printf(arena, "gxx=%s", number) : "gxx")});
        return;
    }
    /* Which older releases a distribution has is not known. */
    bool is_older = host_compiler_is_too_new(&adviser->flaw->host_compiler);
    Distribution distribution = machine_system(inquiry->host).distribution;
    Hint *hint =
        finding_add_hint(arena, adviser->finding, true, "Install g++%s%s%s.", number ? " " : "", number ?: "",
                         is_older ? " or an earlier one beside it, and ask again" : "");
    if (!is_older && (distribution == DISTRIBUTION_DEBIAN || distribution == DISTRIBUTION_UBUNTU))
        VEC_PUSH(
            arena, hint->actions,
            action_installing(arena, package_manager_of(distribution)->install,
                              strings_of_one(arena, number ? arena_printf(arena, "g++-%s", number) : "g++")));
}

static void advise_host_compiler(const Adviser *adviser, const Substitute *substitute) {
    const Inquiry *inquiry = adviser->inquiry;
    const HostCompiler *compiler = &adviser->flaw->host_compiler;
    const char *nvcc = adviser->need->part->api == API_CUDA ? adviser->flaw->choice.path : NULL;
    const char *other = nvcc ? accepted_host_compiler(inquiry, nvcc) : NULL;
    Actions actions = other ? actions_to_host_compiler(inquiry, adviser->need, nvcc, other) : (Actions){0};
    if (other)
        add_repair(adviser, actions,
                   arena_printf(adviser->arena, "Have nvcc use %s%s.", other,
                                actions.n > 0 ? ", in this shell" : ", with its option -ccbin"));
    if (substitute->will_do)
        advise_substitute(adviser, substitute);
    if (other)
        return;
    if (host_compiler_is_too_new(compiler))
        advise_gxx_package(adviser, newest_accepted_gcc(inquiry->host, nvcc));
    else
        advise_gxx_package(adviser, compiler->lacks_cxx ? compiler->major : 0);
}

/* A build often names more architectures than the host has. */
static void advise_own_architectures(const Adviser *adviser) {
    Arena *arena = adviser->arena;
    GpuArchitectures cards = card_architectures(adviser->inquiry);
    Strings dotted = {0};
    FOR_EACH (card, cards) {
        BuildNeed need = {adviser->need->builder, adviser->need->part,
                          .architecture = arena_printf(arena, "sm_%u", card->capability)};
        if (card == adviser->flaw->architecture ||
            flaw_of_release(adviser->inquiry, &need, adviser->flaw->release).kind != FLAW_NONE)
            return;
        VEC_PUSH(arena, dotted, arena_printf(arena, "%u.%u", card->capability / 10, card->capability % 10));
    }
    if (cards.n == 0 || adviser->need->part->kind != PART_COMPILER)
        return;
    const char *list = strings_join(arena, dotted, ";");
    Hint *hint =
        finding_add_hint(arena, adviser->finding, false,
                         "No card here is sm_%u, so build only for what is here. PyTorch's extensions and "
                         "CMake take that from these; other builds have an option -arch.",
                         adviser->flaw->architecture->capability);
    VEC_PUSH(arena, hint->actions, (Action){ACTION_SET_VARIABLE, "TORCH_CUDA_ARCH_LIST", .value = list});
    VEC_PUSH(arena, hint->actions,
             (Action){ACTION_SET_VARIABLE, "CUDAARCHS", .value = text_replace(arena, list, ".", "")});
}

static void advise_driver(const Adviser *adviser) {
    const char *driver = driver_for_output(adviser->arena, adviser->need->output, adviser->flaw->release);
    if (driver)
        advise_newer_driver_than(adviser->inquiry->host, adviser->finding, driver);
}

static void advise_unsetting(const Adviser *adviser) {
    const char *name = adviser->flaw->choice.look->where;
    Actions actions = {0};
    VEC_PUSH(adviser->arena, actions, (Action){ACTION_UNSET_VARIABLE, name});
    add_repair(adviser, actions, arena_printf(adviser->arena, "Unset %s in this shell.", name));
    if (!verify(&VEC_LAST(adviser->finding->hints)))
        adviser->finding->hints.n--;
}

void add_toolchain_hints(const Inquiry *inquiry, const BuildNeed *need, const Flaw *flaw,
                         const Substitute *substitute, Finding *finding) {
    Adviser adviser = {inquiry, inquiry->arena, need, flaw, finding};
    if (flaw->kind == FLAW_HOST_COMPILER) {
        advise_host_compiler(&adviser, substitute);
        return;
    }
    if (flaw->kind == FLAW_INCOMPLETE) {
        advise_completion(&adviser, substitute);
        return;
    }
    bool is_lost = flaw->kind == FLAW_NOT_FOUND && advise_reinstallation(&adviser, need->part);
    if (substitute->will_do && actions_to_choose(inquiry, need, substitute->path).n > 0)
        advise_substitute(&adviser, substitute);
    if (flaw->kind == FLAW_STALE_VARIABLE)
        advise_unsetting(&adviser);
    if (flaw->kind == FLAW_ARCHITECTURE)
        advise_own_architectures(&adviser);
    if (!substitute->will_do && !is_lost)
        advise_installation(&adviser, *need);
    if (flaw->kind == FLAW_DRIVER)
        advise_driver(&adviser);
    if (flaw->kind == FLAW_RELEASE && need->builder == BUILDER_TORCH && !substitute->will_do)
        finding_add_hint(inquiry->arena, finding, false, "Install a PyTorch that is built for CUDA %u.",
                         leading_number(flaw->release));
}
