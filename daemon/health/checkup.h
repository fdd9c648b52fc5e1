/* The checks of the kernel's side. Each family has a file of its own, and adds its findings here. */
#pragma once

#include "answer/environment.h"
#include "answer/finding.h"
#include "health/machine.h"

typedef struct Checkup {
    Host *host;
    Arena *arena;
    const Machine *machine;
    bool for_a_user;             /* otherwise nobody is asking, and nobody's access is judged */
    const char *library_version; /* of NVIDIA's driver library, if that is known */
    bool awaits_first_use; /* NVIDIA's module is not loaded, and nothing is known to keep it from loading */
    Findings findings;
    UncheckedList unchecked;
    const struct Confinement *confinement; /* of the one who asks; NULL where that cannot be seen */
} Checkup;

#define NVIDIA_LIBRARY "libcuda.so.1"
#define UVM_NODE "/dev/nvidia-uvm"
#define NVIDIA_HELPER "/usr/bin/nvidia-modprobe"
/* Where Kubernetes' GPU operator keeps the driver, instead of on the host itself. */
#define DRIVER_CONTAINER "/run/nvidia/driver"

/* kernel-driver.c. Why the module is not loaded, or drives no card. Returns whether it does drive one. */
bool check_nvidia_module(Checkup *checkup);
/* A module that is in the kernel's own tree, such as amdgpu. */
void check_unbound_card(Checkup *checkup, const Card *card, const char *module, const char *library);
/* card-binding.c. Cards that the loaded module has passed over, or cannot start. */
void check_unbound_nvidia_cards(Checkup *checkup, Cards cards, bool another_works);
/* module-loading.c */
void explain_unloaded_module(Checkup *checkup, const Card *card);
/* Why nvidia-modprobe could not load nvidia-uvm. Returns whether it has found a reason. */
bool check_uvm_module(Checkup *checkup);

/* nvidia-nodes.c. As they will be at first use; so the module may be one that is loaded only then. */
void check_nvidia_devices(Checkup *checkup, bool needs_uvm);
size_t count_usable_nvidia_gpus(Checkup *checkup);
/* The node itself or NULL, unless it is one of NVIDIA's that is yet to be made or reset. */
const Node *node_at_first_use(Checkup *checkup, const char *path);
/* render-nodes.c */
void check_compute_devices(Checkup *checkup, Cards cards, unsigned vendor, const char *library);
/* For a driver that needs nothing of the kernel but the render node of this card, as Mesa's do. */
void check_render_node(Checkup *checkup, const Card *card, const char *library);
/* visible-gpus.c */
void check_visible_nvidia_gpus(Checkup *checkup, Environment environment);
/* `n_gpus` is 0 if it is not known. */
Finding *report_hidden_gpus(Checkup *checkup, const char *library, Variable variable, size_t n_gpus);

/* wsl.c. Whether /dev/dxg is there and open to the user, for a `library` that reaches Windows's driver
 * through it. Returns whether it has found no fault. */
bool check_wsl_device(Checkup *checkup, const char *library);
/* For the libcuda in WSL_LIBRARIES, which only loads the real one from Windows's driver store. */
void check_wsl_driver_store(Checkup *checkup, const char *library);
/* tegra.c. As check_wsl_device(), for the nodes of a Jetson's GPU. */
bool check_tegra_devices(Checkup *checkup, const char *library);

/* fabric.c */
void check_fabric_manager(Checkup *checkup);
/* next-kernel.c */
void check_next_kernel(Checkup *checkup);
/* container-specs.c */
void check_container_specs(Checkup *checkup, unsigned vendor);

/* module-advice.c */
void advise_new_initramfs(Checkup *checkup, Hint *hint);
/* Compares the module in memory, the one on the disk and a library of this version. Sets the finding's cause,
 * and adds evidence and hints. */
void explain_version_mismatch(Checkup *checkup, Finding *finding, const char *library,
                              const char *library_version);
