/* The driver's directory is a whole image, with a C library of its own, and it goes when its pod does. A
 * driver that is installed on the node would fight the pod's for the kernel. So neither is ever a repair. */
#include "repair/operator.h"

#include "answer/containers.h"
#include "catalog/families.h"
#include "health/runtime-toolkit.h"

Hint pod_hint(Arena *arena) {
    return (Hint){arena_printf(arena, "Run the program in a pod. %s",
                               container_words(arena, &container_kinds[CONTAINER_KUBERNETES], GIVE_NVIDIA_GPU,
                                               (ContainerBlanks){0}))};
}

Hint driver_container_smi_hint(Arena *arena) {
    Hint hint = {"On the node itself, run the nvidia-smi of the driver's container.", .needs_root = true};
    hint_add_inspection(arena, &hint, STRINGS("chroot", DRIVER_CONTAINER, "nvidia-smi"));
    return hint;
}

bool advise_on_operators_node(const Diagnosis *diagnosis, Finding *finding) {
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    Arena *arena = inquiry->arena;
    bool is_smi = streq(diagnosis->name, "nvidia-smi");
    if (!cause_has(finding->cause, TRAIT_SEARCH_MISS) ||
        (!is_smi && !has_role(diagnosis->name, ROLE_NVIDIA_DRIVER)) || inquiry_machine(inquiry)->container ||
        !is_operators_node(inquiry->host))
        return false;
    finding_add_evidence(
        arena, finding,
        "This node has no driver of its own, and needs none: the GPU Operator keeps one in " DRIVER_CONTAINER
        ", and the node's pods get it from there. That directory holds a whole system's libraries, so keep "
        "it off the node's search path.");
    finding->hints = (Hints){0};
    if (!driver_is_in_container(inquiry->host))
        finding_add_evidence(
            arena, finding, "There is no driver in it now. `gpulibctl doctor` checks the Operator's set-up.");
    else if (is_smi)
        VEC_PUSH(arena, finding->hints, driver_container_smi_hint(arena));
    VEC_PUSH(arena, finding->hints, pod_hint(arena));
    return true;
}
