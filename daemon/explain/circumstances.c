#include "explain/circumstances.h"

#include "attempt/hardware.h"
#include "base/escape.h"
#include "base/path.h"
#include "catalog/families.h"
#include "explain/java.h"
#include "explain/nvenc.h"
#include "explain/symptom-meanings.h"
#include "health/shared-memory.h"
#include "loader/program.h"
#include "python/builds.h"
#include "python/findings.h"
#include "repair/adapt.h"
#include "repair/verify.h"

enum {
    CUDA_ERROR_UNKNOWN = 999,
};

static bool has_own_kernel_driver(const Inquiry *inquiry) {
    const Machine *machine = inquiry_machine(inquiry);
    return !machine->image && !machine->wsl && !machine->tegra;
}

Findings examine_devices(Explainer *explainer, const Symptom *symptom) {
    const Inquiry *inquiry = explainer->inquiry;
    const Family *family = symptom->api ? family_of(symptom->api) : NULL;
    Checkup checkup = checkup_begin(inquiry);
    FOR_ROWS (vendor, gpu_vendors) {
        /* Any program may be refused a node in /dev/dri. */
        bool is_meant = family ? streq(family->vendor, vendor->name)
                               : symptom->kind == SYMPTOM_DEVICE_DENIED && vendor->id != PCI_VENDOR_NVIDIA;
        if (!is_meant || !has_own_kernel_driver(inquiry) || !has_card_of(inquiry, vendor->id))
            continue;
        if (vendor->id != PCI_VENDOR_NVIDIA)
            check_compute_devices(&checkup, inquiry_gpus(inquiry)->cards, vendor->id, symptom->api ?: "");
        else if (symptom->kind == SYMPTOM_DEVICE_DENIED && check_nvidia_module(&checkup))
            check_nvidia_devices(&checkup, false);
    }
    for (size_t i = 0; i < checkup.findings.n; i++)
        adapt_hints(inquiry, &checkup.findings.items[i]);
    return checkup.findings;
}

/* The mount on which the path lies, or lay. */
static const Mount *mount_around(Host *host, const char *path) {
    while (!host_directory(host, path) && !streq(path, "/"))
        path = path_dirname(host_arena(host), path);
    const Node *directory = host_directory(host, path);
    return directory ? host_mount_of(host, directory->path) : NULL;
}

static void advise_other_temporary(Explainer *explainer, const Symptom *symptom, Finding *finding) {
    Arena *arena = explainer->arena;
    Host *host = explainer->inquiry->host;
    const char *home = environment_get(explainer->inquiry->question.environment, "HOME") ?: "";
    const char *temporary = environment_get(explainer->inquiry->question.environment, "TMPDIR") ?: "";
    const Mount *mount =
        path_is_absolute(home) && host_directory(host, home) ? mount_around(host, home) : NULL;
    bool is_temporary = matches_any(symptom->library, STRINGS("/tmp/*", "/var/tmp/*")) ||
                        (*temporary && path_below(symptom->library, temporary));
    Hint *hint = finding_add_hint(arena, finding, false,
                                  "Have the program unpack it on another file system: TMPDIR tells most "
                                  "where, and -Djava.io.tmpdir tells Java.");
    if (!is_temporary || !mount || mount->noexec || strchr(home, '"') || !shell_can_quote(home) ||
        explainer->inquiry->question.target)
        return;
    const char *directory = path_join(arena, home, ".cache/tmp");
    VEC_PUSH(arena, hint->actions, (Action){ACTION_MAKE_DIRECTORY, .path = directory});
    VEC_PUSH(arena, hint->actions, (Action){ACTION_SET_VARIABLE, "TMPDIR", .value = directory});
    if (symptom->is_javas)
        VEC_PUSH(arena, hint->actions, java_option(arena, "java.io.tmpdir", directory));
}

/* A program that unpacks a library removes it when it ends. */
Examination examine_lost_file(Explainer *explainer, const Symptom *symptom) {
    Arena *arena = explainer->arena;
    const char *path = symptom->library;
    bool was_mapped =
        symptom->kind == SYMPTOM_MAP_FAILED && path_is_absolute(path) && !explainer->inquiry->question.root;
    const Mount *mount = was_mapped ? mount_around(explainer->inquiry->host, path) : NULL;
    if (!mount || !mount->noexec)
        return (Examination){.remark = arena_printf(arena, "This host has no %s.", path)};

    Examination examination = {0};
    Finding *finding =
        findings_add(arena, &examination.findings,
                     (Finding){CAUSE_NOEXEC_MOUNT, SEVERITY_ERROR, path_basename(path), mount->point},
                     "%s is mounted noexec, so no library can be loaded from it.", mount->point);
    finding_add_evidence(arena, finding, "%s is gone, as when a program has unpacked it for one run.", path);
    advise_other_temporary(explainer, symptom, finding);
    return examination;
}

static void consider_copy(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    const Node *entry =
        has_slash(symptom->library) ? host_entry(explainer->inquiry->host, symptom->library) : NULL;
    examination->confirms = entry && S_ISREG(entry->mode);
    if (examination->confirms)
        examination->remark =
            arena_printf(explainer->arena, "On this host, %s is such a copy.", symptom->library);
}

/* CUDA gives the same error for a list that names a GPU twice. */
static void consider_numbering(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    (void)symptom;
    Arena *arena = explainer->arena;
    Environment environment = explainer->inquiry->question.environment;
    Strings listed = text_words(arena, environment_get(environment, "CUDA_VISIBLE_DEVICES") ?: "", ", ");
    size_t n_listed = listed.n;
    strings_sort_unique(&listed);
    Checkup checkup = checkup_begin(explainer->inquiry);
    size_t n = has_own_kernel_driver(explainer->inquiry) ? count_usable_nvidia_gpus(&checkup) : 0;
    n = n_listed > 0 ? MIN(n, n_listed) : n;

    if (listed.n < n_listed) {
        examination->remark = "CUDA_VISIBLE_DEVICES names a GPU twice, which gives that error.";
        VEC_PUSH(arena, examination->hints, (Hint){"Name each GPU in it only once."});
    } else if (n > 0) {
        examination->remark = arena_printf(
            arena, "A program that is started here sees %zu GPU%s, numbered from 0.", n, n > 1 ? "s" : "");
        VEC_PUSH(arena, examination->hints,
                 (Hint){arena_printf(
                     arena, "Have it use no number above %zu, and start no more workers than it has GPUs%s.",
                     n - 1,
                     environment_get(environment, "SLURM_JOB_ID")
                         ? "; or ask for more with --gpus when you submit the job"
                         : "")});
    }
    examination->confirms = examination->hints.n > 0;
}

/* PyTorch's companions compare their CUDA release with PyTorch's, even where both would load. */
static void consider_companion(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    const Inquiry *inquiry = explainer->inquiry;
    Packages packages = examination->findings.n == 0 ? inquiry_packages(inquiry) : (Packages){0};
    FOR_STRINGS (name, STRINGS("torchvision", "torchaudio")) {
        Question question = inquiry->question;
        question.package = strcasestr(symptom->quote, name) ? package_named(packages, name) : NULL;
        question.framework = package_named(packages, "torch");
        Finding finding = {.library = name};
        if (question.package && question.framework && examination->hints.n == 0) {
            advise_matching_build(inquiry_vary(inquiry, question), &finding);
            examination->hints = finding.hints;
        }
    }
}

static const Answer *ask_without_variable(Explainer *explainer, const Answer *source, const char *directory) {
    Question question = question_of(explainer, source);
    question.environment = environment_with(explainer->arena, question.environment, "LD_LIBRARY_PATH", NULL);
    question.python_pid = 0;
    question.likely_directories = (Strings){0};
    VEC_PUSH(explainer->arena, question.likely_directories, directory);
    return ask_why(explainer, question);
}

/* A message that gives no reason may be due to any fault that has been found. */
static bool is_environment_in_doubt(const Explainer *explainer, const Symptom *symptom) {
    FOR_EACH (finding, explainer->answer.findings)
        if (symptom->kind == SYMPTOM_LOAD_FAILED && finding.cause != CAUSE_ENVIRONMENT_DIFFERS)
            return false;
    return !explainer->inquiry->question.target && !explainer->inquiry->question.is_observed;
}

static void consider_other_environment(Explainer *explainer, const Symptom *symptom,
                                       Examination *examination) {
    Arena *arena = explainer->arena;
    const char *name = symptom->library;
    if (!examination->by_variable || !name || examination->findings.n > 0 ||
        !is_environment_in_doubt(explainer, symptom))
        return;
    const char *directory = path_dirname(arena, examination->by_variable);
    const Answer *without = ask_without_variable(explainer, examination->source, directory);
    if (!without || without->verdict != VERDICT_FAILS || without->findings.n == 0)
        return;

    examination->source = without;
    Finding *finding = findings_add(
        arena, &examination->findings,
        (Finding){CAUSE_ENVIRONMENT_DIFFERS, SEVERITY_WARNING, name, "LD_LIBRARY_PATH", .from_text = true},
        "%s is found in %s only through LD_LIBRARY_PATH, which the program probably did not have.", name,
        directory);

    finding_add_evidence(arena, finding,
                         "This is the likely cause from the text alone: sudo, services and programs started "
                         "from the desktop do not get this shell's variables.");
    FOR_EACH (hint, without->findings.items[0].hints)
        if (verify(&hint) && !hint_changes_variables(&hint) &&
            !hint_has_action(&hint, ACTION_LOAD_MODULEFILE))
            VEC_PUSH(arena, finding->hints, hint);
    finding_add_hint(
        arena, finding, false,
        "Start the program from this shell, or put %s on LD_LIBRARY_PATH in its own settings. While "
        "it runs, `gpulibctl why %s --pid PID` gives the commands for that.",
        directory, shell_quote(arena, name));
}

/* Where ld looks for -l after the directories of LIBRARY_PATH. It reads neither ld.so.conf nor the cache.
 * Checked against `ld --verbose` of binutils 2.40 in Debian 12 for x86-64, 2026-12-26. */
static Strings linker_directories(const Inquiry *inquiry) {
    const Glibc *glibc = inquiry_glibc(inquiry);
    Strings directories = VEC_CLONE(glibc->default_directories);
    FOR_EACH (directory, glibc->default_directories)
        if (starts_with(directory, "/lib/"))
            VEC_PUSH(inquiry->arena, directories, arena_printf(inquiry->arena, "/usr/local%s", directory));
    FOR_STRINGS (directory,
                 STRINGS("/usr/local/lib64", "/lib64", "/usr/lib64", "/usr/local/lib", "/lib", "/usr/lib"))
        VEC_PUSH(inquiry->arena, directories, directory);
    return directories;
}

/* The hint was made for the loader. LIBRARY_PATH is to the compiler what LD_LIBRARY_PATH is to that. */
static Hint for_linker(const Inquiry *inquiry, Hint hint, const char *name) {
    Arena *arena = inquiry->arena;
    bool loads = verify(&hint);
    Actions actions = {0};
    const char *directory = NULL;
    FOR_EACH (action, hint.actions) {
        VEC_PUSH(arena, actions, action);
        if (action.kind == ACTION_PREPEND_VARIABLE && streq(action.name, "LD_LIBRARY_PATH"))
            VEC_PUSH(arena, actions,
                     (Action){ACTION_PREPEND_VARIABLE, "LIBRARY_PATH", .value = action.value});
        if (action.kind == ACTION_MAKE_LINK && streq(path_basename(action.path), name))
            directory = path_dirname(arena, action.path);
    }
    hint.actions = actions;
    if (hint.goals.n == 0)
        return hint;

    hint.goals = VEC_CLONE(hint.goals);
    VEC_PUSH(arena, hint.goals,
             ARENA_NEW(arena, Goal, .inquiry = inquiry, .name = name, .variable = "LIBRARY_PATH",
                       .directories = linker_directories(inquiry)));
    if (loads && !verify(&hint))
        hint.summary =
            arena_printf(arena, "%s That serves the loader alone: link with -L%s too.", hint.summary,
                         directory ? shell_quote(arena, directory) : " and the library's directory");
    return hint;
}

/* The directory that holds the library, if the linker does not search it by itself. */
static const char *unsearched_directory(Explainer *explainer, const Answer *answer) {
    const char *directory = answer->path ? path_dirname(explainer->arena, answer->path) : NULL;
    if (!directory && answer->findings.n > 0 && answer->findings.items[0].cause == CAUSE_NOT_ON_SEARCH_PATH)
        directory = answer->findings.items[0].subject;
    if (!directory || strchr(directory, ':') || !shell_can_quote(directory) ||
        strings_contain(linker_directories(explainer->inquiry), directory))
        return NULL;
    Resolution file =
        host_resolve(explainer->inquiry->host, path_join(explainer->arena, directory, answer->query));
    return file.node && !file.exposed ? directory : NULL;
}

static void consider_linker(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    Arena *arena = explainer->arena;
    const Answer *source = examination->findings.n == 0 ? examination->source : NULL;
    const char *directory = source ? unsearched_directory(explainer, source) : NULL;
    /* Where the bare name is missing too, -L is not enough, and the loader's repairs make the link. */
    if (source && !directory && source->findings.n > 0 &&
        source->findings.items[0].cause == CAUSE_NOT_ON_SEARCH_PATH)
        VEC_PUSH(arena, examination->findings, source->findings.items[0]);

    for (size_t i = 0; i < examination->findings.n; i++) {
        Hints hints = {0};
        size_t n_verified = 0;
        FOR_EACH (original, examination->findings.items[i].hints) {
            Hint hint = for_linker(explainer->inquiry, original,
                                   examination->source ? examination->source->query : symptom->library);
            VEC_INSERT(arena, hints, hint.verified ? n_verified++ : hints.n, hint);
        }
        examination->findings.items[i].hints = hints;
    }

    if (!directory)
        return;
    Finding *finding =
        findings_add(arena, &examination->findings,
                     (Finding){CAUSE_NOT_ON_SEARCH_PATH, SEVERITY_ERROR, symptom->library, directory},
                     "%s is in %s, where the linker does not look.", symptom->library, directory);
    finding_add_evidence(arena, finding, "For -l it searches neither LD_LIBRARY_PATH nor ld.so.conf.");
    Hint *hint = finding_add_hint(arena, finding, false,
                                  "Link with -L%s, or give the compiler that directory in this shell.",
                                  shell_quote(arena, directory));
    VEC_PUSH(arena, hint->actions, (Action){ACTION_PREPEND_VARIABLE, "LIBRARY_PATH", .value = directory});
    examination->source = NULL;
}

const char *suspends_behind(const Inquiry *inquiry, const ErrorCode *error) {
    if (error != cuda_error(CUDA_ERROR_UNKNOWN) || !has_own_kernel_driver(inquiry))
        return NULL;
    unsigned n =
        leading_number(host_read_kernel_text(inquiry->host, "/sys/power/suspend_stats/success") ?: "");
    if (n == 0 || !host_exists(inquiry->host, "/sys/module/nvidia_uvm"))
        return NULL;
    return arena_printf(inquiry->arena,
                        "This machine has been suspended %s since it started, and nvidia_uvm is loaded. That "
                        "module often does not survive a suspend.",
                        n == 1 ? "once" : arena_printf(inquiry->arena, "%u times", n));
}

static void consider_suspend(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    if (examination->findings.n == 0)
        examination->remark = suspends_behind(explainer->inquiry, symptom->error) ?: examination->remark;
}

static void consider_build(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    Packages packages = examination->findings.n == 0 ? inquiry_packages(explainer->inquiry) : (Packages){0};
    FOR_EACH (package, packages)
        if (gpu_build_of(package->name) && strcasestr(symptom->quote, package->name) &&
            !is_cpu_only_build(explainer->inquiry, package))
            examination->denial = arena_printf(explainer->arena,
                                               "%s %s in %s is a GPU build, so the message is from another "
                                               "environment, or blames the wrong thing.",
                                               package->name, package->version, package->site);
}

static void consider_smi(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    (void)symptom;
    const char *path = examination->findings.n == 0 && may_look_at(explainer, "PATH")
                           ? program_on_path(explainer->inquiry->host, "nvidia-smi",
                                             explainer->inquiry->question.environment)
                           : NULL;
    if (path)
        examination->denial =
            arena_printf(explainer->arena, "%s is on PATH here, so the message came from elsewhere.", path);
}

/* NCCL's vague error may have other reasons, so it gives only a warning. */
static void consider_shared_memory(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    if (explainer->inquiry->question.root || !may_look_at(explainer, "/dev/shm"))
        return;
    Checkup checkup = checkup_begin(explainer->inquiry);
    report_small_shared_memory(&checkup,
                               symptom->kind == SYMPTOM_NO_SHARED_MEMORY ? SEVERITY_ERROR : SEVERITY_WARNING);
    FOR_EACH (finding, checkup.findings)
        VEC_PUSH(explainer->arena, examination->findings, finding);
}

static const struct {
    SymptomKind kind;
    void (*consider)(Explainer *, const Symptom *, Examination *);
} considerations[] = {
    {SYMPTOM_NOT_FOUND, consider_other_environment},
    {SYMPTOM_LOAD_FAILED, consider_other_environment},
    {SYMPTOM_WRONG_ARCHITECTURE, consider_java_copies},
    {SYMPTOM_NOT_A_LINK, consider_copy},
    {SYMPTOM_NOT_LINKABLE, consider_linker},
    {SYMPTOM_INIT_FAILED, consider_suspend},
    {SYMPTOM_BAD_DEVICE_NUMBER, consider_numbering},
    {SYMPTOM_DRIVER_TOO_OLD, consider_nvenc_level},
    {SYMPTOM_NO_SMI, consider_smi},
    {SYMPTOM_NCCL_FAILED, consider_shared_memory},
    {SYMPTOM_NO_SHARED_MEMORY, consider_shared_memory},
    {SYMPTOM_CPU_ONLY, consider_build},
    {SYMPTOM_FRAMEWORK_MISMATCH, consider_companion},
};

void consider_symptom(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    FOR_ROWS (row, considerations)
        if (row->kind == symptom->kind)
            row->consider(explainer, symptom, examination);
}

void rehearse_circumstances(Explainer *explainer) {
    static const SymptomKind kinds[] = {SYMPTOM_INIT_FAILED, SYMPTOM_BAD_DEVICE_NUMBER, SYMPTOM_NO_SMI,
                                        SYMPTOM_NO_SHARED_MEMORY};
    FOR_ROWS (kind, kinds)
        consider_symptom(explainer, &(Symptom){*kind, .quote = "", .error = cuda_error(CUDA_ERROR_UNKNOWN)},
                         &(Examination){0});
}
