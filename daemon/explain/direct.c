/* What a text names, and no question about a library leads to: a device, a mount, a package. */
#include "attempt/hardware.h"
#include "base/escape.h"
#include "base/path.h"
#include "catalog/families.h"
#include "explain/questions.h"
#include "host/mounts.h"
#include "inquiry/python-view.h"
#include "python/findings.h"
#include "repair/adapt.h"

static bool has_own_kernel_driver(Inquiry *inquiry) {
    const Machine *machine = inquiry_machine(inquiry);
    return !machine->image && !machine->wsl && !machine->tegra;
}

Findings examine_devices(Explainer *explainer, const Symptom *symptom) {
    static const unsigned vendors[] = {PCI_VENDOR_NVIDIA, PCI_VENDOR_AMD, PCI_VENDOR_INTEL};
    Inquiry *inquiry = explainer->inquiry;
    const Family *family = symptom->api ? family_of(symptom->api) : NULL;
    Checkup checkup = checkup_begin(inquiry);
    FOR_ROWS (vendor, vendors) {
        /* Any program may be refused a node in /dev/dri. */
        bool is_meant = family ? streq(family->vendor, gpu_vendor_name(*vendor))
                               : symptom->kind == SYMPTOM_DEVICE_DENIED && *vendor != PCI_VENDOR_NVIDIA;
        if (!is_meant || !has_own_kernel_driver(inquiry) || !has_card_of(inquiry, *vendor))
            continue;
        if (*vendor != PCI_VENDOR_NVIDIA)
            check_compute_devices(&checkup, inquiry_gpus(inquiry)->cards, *vendor, symptom->api ?: "");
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
    const char *home = environment_get(explainer->question.environment, "HOME") ?: "";
    const char *temporary = environment_get(explainer->question.environment, "TMPDIR") ?: "";
    const Mount *mount =
        path_is_absolute(home) && host_directory(host, home) ? mount_around(host, home) : NULL;
    bool is_temporary = matches_any(symptom->library, STRINGS("/tmp/*", "/var/tmp/*")) ||
                        (*temporary && path_below(symptom->library, temporary));
    Hint *hint = finding_add_hint(arena, finding, false,
                                  "Have the program unpack it on another file system: TMPDIR tells most "
                                  "where, and -Djava.io.tmpdir tells Java.");
    if (!is_temporary || !mount || mount->noexec || strchr(home, '"') || !shell_can_quote(home) ||
        explainer->question.target)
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
        symptom->kind == SYMPTOM_MAP_FAILED && path_is_absolute(path) && !explainer->question.root;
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

void consider_copy(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    const Node *entry =
        has_slash(symptom->library) ? host_entry(explainer->inquiry->host, symptom->library) : NULL;
    examination->confirms = entry && S_ISREG(entry->mode);
    if (examination->confirms)
        examination->remark =
            arena_printf(explainer->arena, "On this host, %s is such a copy.", symptom->library);
}

/* CUDA gives the same error for a list that names a GPU twice. */
void consider_numbering(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    (void)symptom;
    Arena *arena = explainer->arena;
    Environment environment = explainer->question.environment;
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
void consider_companion(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    Inquiry *inquiry = explainer->inquiry;
    Packages packages = examination->findings.n == 0 ? inquiry_packages(inquiry) : (Packages){0};
    FOR_STRINGS (name, STRINGS("torchvision", "torchaudio")) {
        inquiry->question.package = strcasestr(symptom->quote, name) ? package_named(packages, name) : NULL;
        inquiry->question.framework = package_named(packages, "torch");
        Finding finding = {.library = name};
        if (inquiry->question.package && inquiry->question.framework && examination->hints.n == 0) {
            advise_matching_build(inquiry, &finding);
            examination->hints = finding.hints;
        }
    }
    inquiry->question = explainer->question;
}
