/* Whether a container would start with the devices of the CDI files. What a runtime does with a node is from
 * fillMissingInfo() of cncf-tags/container-device-interface 05ae4b5. The commands are from the sources that
 * cdi-files.c names. All were read on 2026-12-31. */

#include <sys/sysmacros.h>

#include "answer/gpu-vendors.h"
#include "base/path.h"
#include "health/cdi-files.h"
#include "health/checkup.h"
#include "host/what-if.h"

#define REFRESH_UNIT "nvidia-cdi-refresh.service"

typedef struct Generator {
    unsigned vendor;
    const char *kind;
    const char *const *words; /* which "--output=FILE" follows */
    const char *fixed_output; /* unless it can write only this file */
} Generator;

static const Generator generators[] = {
    {PCI_VENDOR_NVIDIA, "nvidia.com/gpu", STRINGS("nvidia-ctk", "cdi", "generate")},
    {PCI_VENDOR_AMD, "amd.com/gpu", STRINGS("amd-ctk", "cdi", "generate")},
    {PCI_VENDOR_INTEL, "intel.com/gpu", STRINGS("intel-cdi-specs-generator", "gpu"),
     "/etc/cdi/intel.com-gpu.yaml"},
};

/* The gravest first. */
typedef enum Mismatch {
    MOUNT_GONE,
    NODE_GONE,
    NODE_RENUMBERED,
    NODE_IS_LINK,
    HOOK_GONE,
    NUMBERED_NODE_GONE,
    SOCKET_GONE,
    NODE_NOT_YET_MADE,
    MISMATCH_COUNT,
} Mismatch;

static const struct {
    Severity severity;
    const char *summary; /* follows the file's path */
    const char *label;   /* precedes the paths */
} mismatch_words[MISMATCH_COUNT] = {
    [MOUNT_GONE] = {SEVERITY_ERROR, "mounts files that are gone, so no container that uses it will start",
                    "It names"},
    [NODE_GONE] = {SEVERITY_ERROR,
                   "names device nodes that are gone, so no container that gets one will start",
                   "There is no"},
    [NODE_RENUMBERED] = {SEVERITY_ERROR,
                         "has old device numbers, so containers get nodes that lead elsewhere",
                         "The number of"},
    [NODE_IS_LINK] = {SEVERITY_ERROR, "names links as device nodes, so no container that gets one will start",
                      "Runtimes do not follow"},
    [HOOK_GONE] = {SEVERITY_ERROR, "runs a hook that is gone, so no container that uses it will start",
                   "It runs"},
    [NUMBERED_NODE_GONE] = {SEVERITY_WARNING, "names device nodes that are gone",
                            "Rootless runtimes fail, and others make a dead node, for"},
    [SOCKET_GONE] =
        {SEVERITY_WARNING,
         "mounts what a service has yet to make, and until then no container that uses it will start",
         "It needs"},
    [NODE_NOT_YET_MADE] = {SEVERITY_NOTE,
                           "names device nodes that are made only when the host first uses the GPU, and "
                           "until then no container that gets one will start",
                           "It waits for"},
};

typedef struct Mismatches {
    Strings paths[MISMATCH_COUNT];
    StringSet seen;
} Mismatches;

typedef struct Review {
    Checkup *checkup;
    unsigned vendor;
    CdiFiles files;
    size_t n_cards; /* 0 if it is not known */
    bool has_driver;
} Review;

static bool is_gone(Host *host, const char *path) {
    int error = host_resolve(host, path).error;
    return error == ENOENT || error == ENOTDIR;
}

/* NVIDIA's libraries make these. A GPU's node is numbered from 0. */
static bool appears_at_first_use(const Review *review, const char *path) {
    const char *name = starts_with(path, DRIVER_CONTAINER) ?: path;
    const char *rest = starts_with(name, "/dev/nvidia");
    return rest && (!is_digit(*rest) || review->n_cards == 0 || leading_number(rest) < review->n_cards);
}

static void note(const Review *review, Mismatches *found, Mismatch mismatch, const char *what) {
    if (string_set_add(review->checkup->arena, &found->seen, what))
        VEC_PUSH(review->checkup->arena, found->paths[mismatch], what);
}

/* With its type and its number in the file, a runtime does not look at the host's node. */
static void compare_node(const Review *review, CdiNode wanted, Mismatches *found) {
    Host *host = review->checkup->host;
    bool is_numbered = wanted.type && (wanted.major != 0 || streq(wanted.type, "p"));
    const Node *node = host_entry(host, wanted.path);
    if (node && S_ISLNK(node->mode) && !is_numbered)
        note(review, found, NODE_IS_LINK, wanted.path);
    else if (node && S_ISCHR(node->mode) && wanted.major != 0 &&
             (wanted.major != major(node->special) || wanted.minor != minor(node->special)))
        note(review, found, NODE_RENUMBERED,
             arena_printf(review->checkup->arena, "%s is %u:%u and not %jd:%jd", wanted.path,
                          major(node->special), minor(node->special), (intmax_t)wanted.major,
                          (intmax_t)wanted.minor));
    /* Without a kernel driver, that is the fault. */
    else if (!node && review->has_driver && is_gone(host, wanted.path))
        note(review, found,
             appears_at_first_use(review, wanted.path) ? NODE_NOT_YET_MADE
             : is_numbered                             ? NUMBERED_NODE_GONE
                                                       : NODE_GONE,
             wanted.path);
}

static void compare_edits(const Review *review, CdiEdits edits, Mismatches *found) {
    Host *host = review->checkup->host;
    FOR_EACH (node, edits.nodes)
        compare_node(review, node, found);
    FOR_EACH (path, edits.mounts) {
        if (!is_gone(host, path))
            continue;
        if (starts_with(path, "/dev/"))
            compare_node(review, (CdiNode){path}, found);
        else
            note(review, found, matches_any(path, STRINGS("/run/*", "/var/run/*")) ? SOCKET_GONE : MOUNT_GONE,
                 path);
    }
    FOR_EACH (path, edits.hooks)
        if (is_gone(host, path))
            note(review, found, HOOK_GONE, path);
}

static bool is_overridden(const Review *review, const CdiFile *file, const char *device) {
    const CdiFile *origin = cdi_file_of(&review->files, device);
    return origin && origin != file;
}

static Strings devices_in_use(const Review *review, const CdiFile *file) {
    Strings used = {0};
    FOR_EACH (device, file->spec.devices)
        if (!is_overridden(review, file, device.name))
            VEC_PUSH(review->checkup->arena, used, device.name);
    return used;
}

static Mismatches compare_file(const Review *review, const CdiFile *file) {
    Mismatches found = {0};
    compare_edits(review, file->spec.edits, &found);
    FOR_EACH (device, file->spec.devices)
        if (!is_overridden(review, file, device.name))
            compare_edits(review, device.edits, &found);
    return found;
}

/* MISMATCH_COUNT if there is none. */
static Mismatch gravest(const Mismatches *found) {
    Mismatch mismatch = 0;
    while (mismatch < MISMATCH_COUNT && found->paths[mismatch].n == 0)
        mismatch++;
    return mismatch;
}

static Finding head(const Review *review, const CdiFile *file, Severity severity) {
    return (Finding){CAUSE_STALE_CONTAINER_SPEC, severity,
                     review->vendor == PCI_VENDOR_NVIDIA ? NVIDIA_LIBRARY : NULL, file->path};
}

static const Generator *generator_of(const Review *review, const CdiFile *file) {
    FOR_ROWS (generator, generators)
        if (file->spec.kind ? streq(generator->kind, file->spec.kind) : generator->vendor == review->vendor)
            return generator;
    return NULL;
}

static bool is_installed(Host *host, const char *program) {
    FOR_STRINGS (directory, STRINGS("/usr/bin", "/usr/local/bin"))
        if (!is_gone(host, path_join(host_arena(host), directory, program)))
            return true;
    return false;
}

static bool has_refresh_unit(Host *host) {
    return host_exists(host, "/etc/systemd/system/" REFRESH_UNIT) ||
           host_exists(host, "/usr/lib/systemd/system/" REFRESH_UNIT);
}

static void advise_moving_aside(Checkup *checkup, Hint *hint, const CdiFile *file) {
    if (host_resolve(checkup->host, file->path).root_only)
        VEC_PUSH(checkup->arena, hint->actions,
                 (Action){ACTION_MOVE_FILE, .path = file->path,
                          .value = host_unused_path(checkup->host, file->path, ".before")});
}

static void advise_generating(const Review *review, Finding *finding, const CdiFile *file,
                              bool after_upgrade) {
    Checkup *checkup = review->checkup;
    Arena *arena = checkup->arena;
    const Generator *generator = generator_of(review, file);
    if (!generator) {
        finding_add_hint(arena, finding, true,
                         "Have it written again by what wrote it. In Kubernetes, restart that pod.");
        return;
    }
    Hint *hint = finding_add_hint(arena, finding, true, "Generate it again.%s",
                                  after_upgrade ? " That is needed after every driver upgrade." : "");
    if (!host_resolve(checkup->host, file->path).root_only)
        return;
    if (streq(file->path, "/run/cdi/nvidia.yaml") && has_refresh_unit(checkup->host)) {
        hint_add_command(arena, hint, STRINGS("systemctl", "restart", REFRESH_UNIT));
    } else if (!generator->fixed_output) {
        hint_add_command(arena, hint, generator->words);
        VEC_PUSH(arena, VEC_LAST(hint->actions).words, arena_printf(arena, "--output=%s", file->path));
    } else {
        if (!streq(file->path, generator->fixed_output))
            advise_moving_aside(checkup, hint, file);
        hint_add_command(arena, hint, generator->words);
    }
}

static void advise(const Review *review, Finding *finding, const CdiFile *file, Mismatch mismatch) {
    Checkup *checkup = review->checkup;
    Arena *arena = checkup->arena;
    const Generator *generator = generator_of(review, file);
    if (mismatch == NODE_NOT_YET_MADE) {
        finding->may_be_unused = true;
        Hint *hint = finding_add_hint(arena, finding, true, "Make the nodes, and do so at every boot.");
        hint_add_fixed_commands(
            arena, hint,
            STRINGS("nvidia-smi -L",
                    "nvidia-ctk system create-device-nodes --control-devices --load-kernel-modules"));
    } else if (mismatch == HOOK_GONE && generator && !is_installed(checkup->host, generator->words[0])) {
        /* Whoever removed the toolkit may have meant to. */
        finding->severity = SEVERITY_WARNING;
        advise_moving_aside(
            checkup,
            finding_add_hint(
                arena, finding, true,
                "%s is gone too. Install it again, or move the file aside if no container needs the GPU.",
                generator->words[0]),
            file);
    } else {
        if (mismatch == SOCKET_GONE)
            finding_add_hint(arena, finding, true, "Start the service that makes it.");
        advise_generating(review, finding, file, mismatch == MOUNT_GONE);
    }
}

/* One that we could not read may override it. */
static bool may_be_overridden(const Review *review, const CdiFile *file) {
    FOR_EACH (other, review->files.files)
        if (other->vendor == file->vendor && other->spec.unchecked && other->priority > file->priority)
            return true;
    return review->files.unread_directory && !starts_with(file->path, review->files.unread_directory);
}

static void report_mismatches(const Review *review, const CdiFile *file, const Mismatches *found,
                              Strings used) {
    Arena *arena = review->checkup->arena;
    Mismatch worst = gravest(found);
    Finding *finding =
        findings_add(arena, &review->checkup->findings, head(review, file, mismatch_words[worst].severity),
                     "%s %s.", file->path, mismatch_words[worst].summary);
    for (Mismatch mismatch = worst; mismatch < MISMATCH_COUNT; mismatch++)
        if (found->paths[mismatch].n > 0 && (mismatch == worst || mismatch != NODE_NOT_YET_MADE))
            finding_add_evidence(arena, finding, "%s %s.", mismatch_words[mismatch].label,
                                 strings_summarize(arena, found->paths[mismatch], 2));
    if (file->spec.flaw)
        finding_add_evidence(arena, finding, "Runtimes refuse it anyway: %s.", file->spec.flaw);
    if (used.n < file->spec.devices.n)
        finding_add_evidence(arena, finding, "Other files override its devices, except %s.",
                             strings_summarize(arena, used, 3));
    advise(review, finding, file, worst);
    if (used.n < file->spec.devices.n || may_be_overridden(review, file))
        finding->severity = MAX(finding->severity, SEVERITY_WARNING);
}

/* Runtimes go on with the other files, so it hurts only if they do not stand in for it. */
static void report_flaw(const Review *review, const CdiFile *file, Strings used) {
    Checkup *checkup = review->checkup;
    Arena *arena = checkup->arena;
    bool has_others = cdi_resolvable_devices(arena, &review->files, review->vendor).n > 0;
    bool is_idle = used.n == 0 && (has_others || file->spec.kind);
    Severity severity = is_idle ? SEVERITY_NOTE
                        : has_others || !cdi_files_are_known(&review->files, review->vendor)
                            ? SEVERITY_WARNING
                            : SEVERITY_ERROR;
    Finding *finding = findings_add(arena, &checkup->findings, head(review, file, severity),
                                    "Container runtimes ignore %s: %s.", file->path, file->spec.flaw);
    if (used.n > 0)
        finding_add_evidence(arena, finding, "So no container can have %s.",
                             strings_summarize(arena, used, 3));
    if (is_idle && has_others)
        advise_moving_aside(checkup, finding_add_hint(arena, finding, true, "Move it aside."), file);
    else
        advise_generating(review, finding, file, false);
}

static bool is_stale(const Review *review, const CdiFile *file) {
    Mismatches found = compare_file(review, file);
    return gravest(&found) < SOCKET_GONE;
}

static int64_t modified(const Review *review, const CdiFile *file) {
    return host_resolve(review->checkup->host, file->path).node->modified;
}

/* Of two that define one device, the one to go is the stale one, or else the older. */
static bool yields_to(const Review *review, const CdiFile *file, const CdiFile *other) {
    if (is_stale(review, file) != is_stale(review, other))
        return is_stale(review, file);
    return modified(review, file) == modified(review, other)
               ? strcmp(file->path, other->path) < 0
               : modified(review, file) < modified(review, other);
}

static bool report_conflict(const Review *review, const CdiFile *file) {
    Checkup *checkup = review->checkup;
    StringSet judged = {0};
    FOR_EACH (device, file->spec.devices) {
        const CdiFile *other = cdi_rival_of(&review->files, file, device.name);
        if (!other || !string_set_add(checkup->arena, &judged, other->path) ||
            !yields_to(review, file, other))
            continue;
        Finding *finding =
            findings_add(checkup->arena, &checkup->findings, head(review, file, SEVERITY_ERROR),
                         "%s and %s both define %s, so no container can have that device.", file->path,
                         other->path, device.name);
        advise_moving_aside(
            checkup, finding_add_hint(checkup->arena, finding, true, "Move %s aside.", file->path), file);
        return true;
    }
    return false;
}

static void check_file(const Review *review, const CdiFile *file) {
    Checkup *checkup = review->checkup;
    if (file->spec.unchecked)
        unchecked_add(checkup->arena, &checkup->unchecked, file->path, file->spec.unchecked);
    if (cdi_is_newer_than_known(&file->spec))
        unchecked_add(checkup->arena, &checkup->unchecked, file->path,
                      "gpulib knows the fields of CDI up to version " CDI_NEWEST_VERSION);
    if (report_conflict(review, file))
        return;

    Strings used = devices_in_use(review, file);
    Mismatches found = used.n > 0 || file->spec.devices.n == 0 ? compare_file(review, file) : (Mismatches){0};
    Mismatch worst = gravest(&found);
    /* Correcting the flaw of a file whose mounts are gone would not be enough. */
    if (file->spec.flaw ? worst == MOUNT_GONE : worst != MISMATCH_COUNT)
        report_mismatches(review, file, &found, used);
    else if (file->spec.flaw)
        report_flaw(review, file, used);
}

static void count_cards(Review *review) {
    const Machine *machine = review->checkup->machine;
    PciBus bus = pci_read_bus(review->checkup->host);
    review->has_driver = machine->wsl || machine->tegra;
    FOR_EACH (card, bus.cards) {
        review->n_cards += card.vendor == review->vendor && bus.complete;
        review->has_driver |= card.vendor == review->vendor && card.driver &&
                              matches_any(card.driver, gpu_vendor(review->vendor)->kernel_drivers);
    }
}

void check_container_specs(Checkup *checkup, unsigned vendor) {
    Review review = {checkup, vendor, cdi_files_read(checkup->host)};
    if (review.files.unread_directory)
        unchecked_add(checkup->arena, &checkup->unchecked, review.files.unread_directory,
                      "not all of its CDI files could be read");
    if (review.files.files.n > 0)
        count_cards(&review);
    FOR_EACH (file, review.files.files)
        if (file->vendor == vendor)
            check_file(&review, file);
}
