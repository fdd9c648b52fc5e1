/* Between GPUs that cannot reach each other directly, NCCL passes data through files in /dev/shm. One holds
 * the buffers of three protocols (src/init.cc), and every ring is doubled (src/graph/connect.cc), so each GPU
 * receives through two or more. With a driver for CUDA 12.6, recent releases take that memory from the driver
 * instead, unless the runtime forbids that, as Docker may (src/misc/cudawrap.cc). Read in NVIDIA/nccl
 * 5067397c on 2026-12-31. */
#include "health/shared-memory.h"

#include "health/fitness.h"
#include "host/mounts.h"

enum {
    DOCKERS_KILOBYTES = 64 << 10,
    KILOBYTES_PER_GPU = 2 * (9637888 >> 10),
    FIRST_BRANCH_WITH_HOST_MEMORY = 560,
};

/* NULL unless it is as small as a container's by default. */
static const Mount *small_shared_memory(Host *host) {
    const Mount *mount = host_mount_of(host, "/dev/shm");
    bool is_small = mount && streq(mount->point, "/dev/shm") && mount->kilobytes > 0 &&
                    mount->kilobytes <= DOCKERS_KILOBYTES;
    return is_small ? mount : NULL;
}

void report_small_shared_memory(Checkup *checkup, Severity severity) {
    Arena *arena = checkup->arena;
    const Mount *mount = small_shared_memory(checkup->host);
    if (!mount)
        return;
    Finding *finding =
        findings_add(arena, &checkup->findings,
                     (Finding){CAUSE_SHARED_MEMORY_TOO_SMALL, severity, "libnccl.so.2", mount->point},
                     "/dev/shm has only %u MB, and NCCL keeps its buffers there.", mount->kilobytes >> 10);
    const ContainerKind *kind = checkup->machine->container;
    if (kind)
        finding_add_hint(arena, finding, true, "%s",
                         container_words(arena, kind, GIVE_SHARED_MEMORY, (ContainerBlanks){0}));
    else
        hint_add_command(
            arena,
            finding_add_hint(arena, finding, true, "Give it more room, and the same size in /etc/fstab."),
            STRINGS("mount", "-o", "remount,size=1g", "/dev/shm"));
}

void check_shared_memory(Checkup *checkup) {
    const Mount *mount = small_shared_memory(checkup->host);
    size_t n_gpus = mount ? count_usable_nvidia_gpus(checkup) : 0;
    if (n_gpus < 2)
        return;
    /* Other cards may have NVLink or peer access over PCIe, which no file shows. */
    const char *driver = checkup->machine->module_version;
    bool overflows = n_gpus * KILOBYTES_PER_GPU > mount->kilobytes && driver &&
                     leading_number(driver) < FIRST_BRANCH_WITH_HOST_MEMORY &&
                     has_only_geforce_cards(checkup->host);
    report_small_shared_memory(checkup, overflows ? SEVERITY_WARNING : SEVERITY_NOTE);
    finding_add_evidence(
        checkup->arena, &VEC_LAST(checkup->findings),
        "A job on all %zu GPUs needs %zu MB or more there, unless they reach each other directly.", n_gpus,
        n_gpus * KILOBYTES_PER_GPU >> 10);
}
