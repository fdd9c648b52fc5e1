/* Checked on 2026-12-31 against:
 *
 *   Docker      docker-run(1) of 20.10; moby/moby b985e2313a (UsernsMode)
 *   Compose     gpu-support.md of docker/docs 0ed7166; 05-services.md of compose-spec/compose-spec 170098b
 *   Podman      podman-run(1) of 4.3; NVIDIA/nvidia-container-toolkit d34b3046
 *   Distrobox   89luca89/distrobox 76acec3f (distrobox-init, providers/podman.go, distrobox-create.md)
 *   Toolbx      containers/toolbox 81401f64 (src/cmd: create.go, run.go, initContainer.go)
 *   Kubernetes  core/v1/types.go of kubernetes/api 10b39a39b; NVIDIA/k8s-device-plugin 1b826acc6;
 *               ROCm/k8s-device-plugin 1563a5f; intel/intel-device-plugins-for-kubernetes 00d4ebc6
 *   Operator    assets/state-device-plugin of NVIDIA/gpu-operator 1b2e3eec
 *   Incus, LXD  lxc/incus be7afc5df3 (doc/config_options.txt, driver_lxc.go), and LXD's instance keys
 *   Proxmox     proxmox/pve-container 94f5585 (LXC/Config.pm, LXC/Setup/Base.pm)
 *   LXC         lxc.container.conf(5) and hooks/nvidia of 5.0; option_table.h of NVIDIA/nvidia-installer
 *   nspawn      systemd-nspawn(1) and systemd-nspawn@.service of 252
 *   Apptainer   gpu.rst of apptainer/apptainer-userdocs 05080eb, and etc/nvliblist.conf
 *   enroot      NVIDIA/enroot 8ea147d (src/runtime.sh, conf/hooks, conf/mounts); NVIDIA/pyxis 1075199
 *   Flatpak     flatpak/flatpak 55ec5bd5 (common/flatpak-run.c, NEWS)
 *   Snap        canonical/snapd bee548f747 (cmd/snap-confine, interfaces/builtin/opengl.go)
 *   gVisor      google/gvisor 3c5eee17d (pkg/sentry/fsimpl/proc/tasks.go)
 */
#include "answer/containers.h"

/* systemd writes this where it is the container's first process. */
#define SYSTEMD_MARK "/run/systemd/container"
#define LXC_MARKS                                                                                            \
    {                                                                                                        \
        {SYSTEMD_MARK, "lxc"}, {                                                                             \
            "/dev/.lxc-boot-id"                                                                              \
        }                                                                                                    \
    }
#define TOOLKIT_DEFAULT "compute,utility"
#define CREATE_AGAIN "Create the container again with "
#define FLATPAK_DEVICES(device)                                                                              \
    "On the host, run `flatpak override --user --device=" device " APPLICATION`, and start it again."
#define FLATPAK_UPDATE "On the host, run `flatpak update`, and start the application again."
#define SNAP_CONNECT "On the host, run `snap connect SNAP:opengl`, and start the snap again."
#define SNAP_DISCARD "Reboot, so that the snap gets new links to the host's driver."
#define NVIDIA_NODES "/dev/nvidiactl, /dev/nvidia0, /dev/nvidia-uvm and /dev/nvidia-uvm-tools"

/* The installer has taken the singular for longer. */
#define INSTALL_INSIDE                                                                                       \
    "Install the libraries of driver {version} inside the container, in place of any other and without a "   \
    "kernel module: `sh NVIDIA-Linux-*-{version}.run --no-kernel-module`, or packages of that very "         \
    "version. "                                                                                              \
    "Do so again whenever the host's driver changes."
#define JOIN_ON_HOST                                                                                         \
    "On the host, join the group that has {node} there, log in again, and start the container again. It "    \
    "keeps your groups."
#define ASK_SLURM "Ask for a GPU when you submit the job, with --gpus=1 or --gres=gpu:1."
#define SET_IN_SERVICE "To make it last, put that setting into the service that starts it."
#define DRIVER_AND_NODES "the driver, and its nodes before the container starts"
#define REGROUP_ON_HOST                                                                                      \
    "On the host, give {node} the group id {group} by a udev rule, or for NVIDIA by the module option "      \
    "NVreg_DeviceFileGID."
#define WSL_OPTIONS "--device /dev/dxg -v /usr/lib/wsl:/usr/lib/wsl"
#define HOSTS_SHARED_MEMORY "On the host, give /dev/shm more room: `mount -o remount,size=1g /dev/shm`."
#define LXC_SHARED_MEMORY                                                                                    \
    "Inside the container, run `mount -o remount,size=1g /dev/shm`, and put that size into /etc/fstab."

/* A pod without a service account's token has only the variable. */
#define POD                                                                                                  \
    .noun = "pod", .marks = {{"/run/secrets/kubernetes.io"}}, .variable = "KUBERNETES_SERVICE_HOST",         \
    .default_capabilities = TOOLKIT_DEFAULT
#define POD_WORDS                                                                                            \
    [GIVE_AMD_GPU] =                                                                                         \
        "Give the pod's container the limit `amd.com/gpu: 1`, which AMD's device plugin offers.",            \
    [GIVE_INTEL_GPU] =                                                                                       \
        "Give the pod's container the limit `gpu.intel.com/i915: 1`, or `gpu.intel.com/xe: 1` "              \
        "under the xe driver. Intel's device plugin offers those.",                                          \
    [GIVE_RENDER_NODE] = "Give the pod's container a limit for the GPU, such as `amd.com/gpu: 1`, so that "  \
                         "the vendor's device plugin hands in {node}.",                                      \
    [GIVE_CAPABILITY] = "Set NVIDIA_DRIVER_CAPABILITIES to `{value}` under `env` of the pod's container.",   \
    [GIVE_GROUP] = "Add {group} to `supplementalGroups` in the pod's securityContext.",                      \
    [MAP_GROUP] = "Take `hostUsers: false` out of the pod, and add the id that the group of {node} has on "  \
                  "the node to `supplementalGroups` in its securityContext.",                                \
    [ALLOW_DEVICE] = "Ask for the GPU by a limit, since a hostPath volume does not open {node}. If the pod " \
                     "has one, create it again: a reload of systemd on the node can take its devices away.", \
    [GIVE_SHARED_MEMORY] = "Mount an emptyDir volume with `medium: Memory` on /dev/shm in the pod.",         \
    [KEEP_VARIABLE] = "To make it last, put that setting under `env` of the pod's container."

/* Without a gid, only root may open the nodes. */
#define INCUS_GPU(tool, options) "On the host, run `" tool " config device add NAME gpu gpu" options "`"
#define INCUS_GROUP(tool)                                                                                    \
    "On the host, run `" tool " config device set NAME DEVICE gid={group}` for the GPU's device."
#define INCUS(tool, socket)                                                                                  \
    .noun = "container", .marks = LXC_MARKS, .further_mark = {socket},                                       \
    .host_needs = "the driver and nvidia-container-cli", .default_capabilities = TOOLKIT_DEFAULT,            \
    .hides_request = true, .boots = true,                                                                    \
    .words = {                                                                                               \
        [GIVE_NVIDIA_GPU] = INCUS_GPU(tool, "") " and `" tool " config set NAME nvidia.runtime=true`, and "  \
                                                "restart the container.",                                    \
        [GIVE_AMD_GPU] =                                                                                     \
            INCUS_GPU(tool, " gid={group}") " and `" tool " config device add NAME kfd unix-char "           \
                                            "source=/dev/kfd gid={group}`.",                                 \
        [GIVE_INTEL_GPU] = INCUS_GPU(tool, " gid={group}") ".",                                              \
        [GIVE_RENDER_NODE] = INCUS_GPU(tool, " gid={group}") ".",                                            \
        [GIVE_CAPABILITY] = "On the host, run `" tool " config set NAME nvidia.runtime=true "                \
                            "nvidia.driver.capabilities={value}`, and restart the container.",               \
        [RENEW_DRIVER] = "Then restart the container.",                                                      \
        [MATCH_DRIVER] = "Remove NVIDIA's driver from the container. On the host, run `" tool " config set " \
                         "NAME nvidia.runtime=true`, and restart it.",                                       \
        [GIVE_GROUP] = INCUS_GROUP(tool),                                                                    \
        [ALLOW_DEVICE] =                                                                                     \
            INCUS_GPU(tool, " gid={group}") ", in place of a disk device or a mount of {node}.",             \
        [GIVE_SHARED_MEMORY] = LXC_SHARED_MEMORY,                                                            \
        [KEEP_VARIABLE] = SET_IN_SERVICE,                                                                    \
    }

#define NODE_OF_HOST "The container has the host's /dev, so ask `gpulibctl doctor` there."
#define ENTER_AGAIN "Then stop the container, and enter it again."
#define DESKTOP_BOX .supply = SUPPLY_BOUND, .shares_devices = true
#define DESKTOP_BOX_WORDS                                                                                    \
    [GIVE_AMD_GPU] = NODE_OF_HOST, [GIVE_INTEL_GPU] = NODE_OF_HOST, [GIVE_RENDER_NODE] = NODE_OF_HOST,       \
    [RENEW_DRIVER] = ENTER_AGAIN, [GIVE_SHARED_MEMORY] = HOSTS_SHARED_MEMORY,                                \
    [GIVE_GROUP] = "On the host, give your user {node} by an access list.",                                  \
    [KEEP_VARIABLE] = "To make it last, put that setting into your shell's profile."

#define PROXMOX_NODE(node)                                                                                   \
    "On the host, run `pct set ID -dev0 " node ",gid={group}`, with a number after -dev that is free, and "  \
    "restart the container."
#define LXC_NODES(nodes)                                                                                     \
    "In the container's configuration on the host, bind " nodes                                              \
    " in, as in `lxc.mount.entry = /dev/X dev/X none bind,optional,create=file`, and allow the major "       \
    "number, as in `lxc.cgroup2.devices.allow = c "                                                          \
    "MAJOR:* rwm`. Then restart the container."
#define NSPAWN_ALLOW "Where a unit runs the container, that needs a DeviceAllow= for each node."
#define NSPAWN_NODES(options) "Start the container again with `" options "`. " NSPAWN_ALLOW

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): each text has a designator. */
const ContainerKind container_kinds[CONTAINER_COUNT] = {
    {CONTAINER_FLATPAK,
     "Flatpak",
     "Flatpak",
     {{"/.flatpak-info"}},
     .supply = SUPPLY_EXTENSION,
     .host_needs = "the kernel module, and the extension org.freedesktop.Platform.GL.nvidia-* of its version",
     .words =
         {
             [GIVE_NVIDIA_GPU] =
                 FLATPAK_DEVICES("dri") " It gets only the nodes that exist by then, and only the libraries "
                                        "that `flatpak update` has fetched.",
             [GIVE_AMD_GPU] =
                 FLATPAK_DEVICES("all") " From Flatpak 1.18 on, --device=dri brings /dev/kfd too.",
             [GIVE_INTEL_GPU] = FLATPAK_DEVICES("dri"),
             [GIVE_RENDER_NODE] = FLATPAK_DEVICES("dri"),
             [GIVE_WSL_GPU] = FLATPAK_DEVICES("all") " Windows's libraries are in no extension of Flatpak's.",
             [GIVE_CAPABILITY] = FLATPAK_UPDATE,
             [RENEW_DRIVER] = FLATPAK_UPDATE,
             [MATCH_DRIVER] = FLATPAK_UPDATE " Leave FLATPAK_GL_DRIVERS unset.",
             [GIVE_GROUP] = JOIN_ON_HOST,
             [ALLOW_DEVICE] = "Flatpak denies no device that it shows. Look at the unit or the job from "
                              "which it was started.",
             [GIVE_SHARED_MEMORY] = FLATPAK_DEVICES("shm"),
             [KEEP_VARIABLE] =
                 "To make it last, use `flatpak override --user --env=NAME=VALUE APPLICATION` on the host.",
         }},

    /* A classic snap has the host's own root, and hands its variables down to whatever it starts. */
    {CONTAINER_SNAP,
     "Snap",
     "snap",
     {{"/var/lib/snapd/hostfs", .is_mounted = true}},
     .supply = SUPPLY_BOUND,
     .host_needs = "the driver with its OpenGL libraries, and the module loaded at the snap's first start",
     .words =
         {
             [GIVE_NVIDIA_GPU] =
                 SNAP_CONNECT " Its NVIDIA libraries are the host's, so ask `gpulibctl doctor` there too.",
             [GIVE_AMD_GPU] = SNAP_CONNECT,
             [GIVE_INTEL_GPU] = SNAP_CONNECT,
             [GIVE_RENDER_NODE] = SNAP_CONNECT,
             [GIVE_WSL_GPU] = SNAP_CONNECT,
             [GIVE_CAPABILITY] = SNAP_DISCARD,
             [RENEW_DRIVER] = SNAP_DISCARD,
             [MATCH_DRIVER] = "The snap must take the driver's libraries from the host alone. If it brings "
                              "its own, tell its publisher. " SNAP_DISCARD,
             [GIVE_GROUP] = JOIN_ON_HOST,
             [ALLOW_DEVICE] = SNAP_CONNECT,
             [GIVE_SHARED_MEMORY] = "A snap has the host's /dev/shm, so enlarge that.",
             [KEEP_VARIABLE] = "A snap gets the variables of whoever starts it, but not LD_LIBRARY_PATH, "
                               "which only its publisher can set.",
         }},

    {CONTAINER_ENROOT,
     "enroot",
     "container",
     {{"/.lock", .is_mounted = true}},
     .host_needs = "the driver, nvidia-container-cli, and enroot's hook 98-nvidia.sh",
     .default_capabilities = "utility",
     .shares_devices = true,
     .gives_all_capabilities = true,
     .words =
         {[GIVE_NVIDIA_GPU] =
              "Start the enroot container again with NVIDIA_VISIBLE_DEVICES=all and "
              "NVIDIA_DRIVER_CAPABILITIES=all in its environment: by `enroot start --env`, or "
              "with pyxis by exporting them to an srun that asks for a GPU.",
          [GIVE_AMD_GPU] = "Start the enroot container again without ENROOT_RESTRICT_DEV, or with `--mount "
                           "/dev/kfd --mount /dev/dri`. With pyxis that is --container-mounts.",
          [GIVE_INTEL_GPU] = "Start the enroot container again without ENROOT_RESTRICT_DEV, or with `--mount "
                             "/dev/dri`. With pyxis that is --container-mounts.",
          [GIVE_RENDER_NODE] =
              "Start the enroot container again without ENROOT_RESTRICT_DEV, or with `--mount "
              "{node}`. With pyxis that is --container-mounts.",
          [SELECT_NVIDIA_RUNTIME] =
              "Have NVIDIA_VISIBLE_DEVICES set as the container starts, by `enroot start "
              "--env`. If it was, the host lacks 98-nvidia.sh in /etc/enroot/hooks.d.",
          [GIVE_CAPABILITY] = "Start the container again with `enroot start --env "
                              "NVIDIA_DRIVER_CAPABILITIES={value}`. With pyxis, export that and add "
                              "`--container-env=NVIDIA_DRIVER_CAPABILITIES`.",
          [RENEW_DRIVER] = "Then start the container again.",
          [GIVE_GROUP] = JOIN_ON_HOST,
          [ALLOW_DEVICE] = ASK_SLURM,
          [GIVE_SHARED_MEMORY] = HOSTS_SHARED_MEMORY,
          [KEEP_VARIABLE] = "To make it last, give the container that setting with `enroot start --env`."}},

    {CONTAINER_APPTAINER,
     "Apptainer",
     "container",
     {{"/.singularity.d"}},
     .supply = SUPPLY_BOUND,
     .host_needs = "the driver's libraries in its loader's cache",
     .shares_devices = true,
     .words = {[GIVE_NVIDIA_GPU] =
                   "Start the container again with --nv, as in `apptainer exec --nv` or `singularity "
                   "exec --nv`.",
               [GIVE_AMD_GPU] = "Start the container again with --rocm, as in `apptainer exec --rocm`.",
               [GIVE_INTEL_GPU] = "Start the container again without --contain, or with `--bind /dev/dri`.",
               [GIVE_RENDER_NODE] = "Start the container again without --contain, or with `--bind /dev/dri`.",
               [RENEW_DRIVER] =
                   "If the host has it, add it to Apptainer's nvliblist.conf; under --nvccli, export "
                   "NVIDIA_DRIVER_CAPABILITIES=all instead. Then start the container again with --nv.",
               [GIVE_GROUP] = JOIN_ON_HOST,
               [ALLOW_DEVICE] = ASK_SLURM,
               [GIVE_SHARED_MEMORY] = HOSTS_SHARED_MEMORY " With --contain, add `--bind /dev/shm`.",
               [KEEP_VARIABLE] =
                   "To make it last, give the container that setting with `apptainer exec --env`."}},

    /* It leaves Toolbx's mark too, and both leave their engine's. */
    {CONTAINER_DISTROBOX,
     "Distrobox",
     "container",
     {{"/.containersetupdone"}},
     DESKTOP_BOX,
     .host_needs = "the driver's libraries in /usr",
     .words = {DESKTOP_BOX_WORDS, [GIVE_NVIDIA_GPU] = CREATE_AGAIN
                                  "`distrobox create --nvidia`. Add `--clone NAME` to keep what is "
                                  "installed in this one."}},

    {CONTAINER_TOOLBX,
     "Toolbx",
     "container",
     {{"/run/.toolbxenv"}, {"/run/.toolboxenv"}},
     DESKTOP_BOX,
     .host_needs = "a driver whose NVML works",
     .words = {DESKTOP_BOX_WORDS,
               [GIVE_NVIDIA_GPU] =
                   "A recent Toolbx hands in the driver by itself as the container starts. On the host, "
                   "update Toolbx and ask `gpulibctl doctor`. " ENTER_AGAIN}},

    /* Only its own pods mount that folder. A workload's pod looks like any other. */
    {CONTAINER_GPU_OPERATOR, "the GPU Operator", POD, .further_mark = {"/run/nvidia/validations"},
     .host_needs = "the Operator's driver pod and toolkit pod to be ready",
     .words = {POD_WORDS,
               [GIVE_NVIDIA_GPU] =
                   "Read the logs of this node's nvidia-driver-daemonset and "
                   "nvidia-container-toolkit-daemonset pods. Once both are ready, delete this pod.",
               [RENEW_DRIVER] =
                   "Where the Operator runs the driver, its driver image has to have the library "
                   "instead. Then delete this pod.",
               [MATCH_DRIVER] =
                   "Delete this pod, so that it starts again with the node's driver {version}."}},

    {CONTAINER_KUBERNETES, "Kubernetes", POD,
     .host_needs = "the driver, NVIDIA's container toolkit and its device plugin, or the GPU Operator",
     .words = {POD_WORDS,
               [GIVE_NVIDIA_GPU] =
                   "Give the pod's container the limit `nvidia.com/gpu: 1`. Where NVIDIA's runtime is "
                   "not the node's default, as on k3s, the pod needs `runtimeClassName: nvidia` too.",
               [SELECT_NVIDIA_RUNTIME] =
                   "Give the pod `runtimeClassName: nvidia`, or make that runtime the default of "
                   "the node's containerd. The pod's container needs the limit "
                   "`nvidia.com/gpu: 1` too.",
               [RENEW_DRIVER] =
                   "Under the GPU Operator, its driver image has to have the library instead. Then "
                   "create the pod again."}},

    {CONTAINER_PODMAN,
     "Podman",
     "container",
     {{"/run/.containerenv"}, {SYSTEMD_MARK, "podman"}},
     .host_needs = "the driver, and a CDI file from `nvidia-ctk cdi generate`",
     .gives_all_capabilities = true,
     .default_capabilities = TOOLKIT_DEFAULT,
     .words = {[GIVE_NVIDIA_GPU] = CREATE_AGAIN "`podman run --device nvidia.com/gpu=all`.",
               [GIVE_AMD_GPU] = CREATE_AGAIN "`podman run --device /dev/kfd --device /dev/dri`.",
               [GIVE_INTEL_GPU] = CREATE_AGAIN "`podman run --device /dev/dri`.",
               [GIVE_RENDER_NODE] = CREATE_AGAIN "`podman run --device /dev/dri`.",
               [GIVE_CAPABILITY] =
                   CREATE_AGAIN "`podman run --device nvidia.com/gpu=all`, which hands in the "
                                "libraries of every capability.",
               [GIVE_WSL_GPU] = CREATE_AGAIN "`podman run " WSL_OPTIONS "`.",
               [GIVE_GROUP] = CREATE_AGAIN "`podman run --group-add {group}`.",
               [MAP_GROUP] =
                   CREATE_AGAIN "`podman run --group-add keep-groups`, which needs the runtime crun. On the "
                                "host you have to be in the group of {node}.",
               [GIVE_SHARED_MEMORY] = CREATE_AGAIN "`podman run --shm-size=1g`, or with --ipc=host.",
               [KEEP_VARIABLE] = "To make it last, give the container that setting with `podman run -e`."}},

    {CONTAINER_NSPAWN,
     "systemd-nspawn",
     "container",
     {{"/run/host/container-manager", "systemd-nspawn"}, {SYSTEMD_MARK, "systemd-nspawn"}},
     .supply = SUPPLY_INSTALLED,
     .host_needs = DRIVER_AND_NODES,
     .boots = true,
     .words = {[GIVE_NVIDIA_GPU] =
                   NSPAWN_NODES("--bind=/dev/nvidiactl --bind=/dev/nvidia0 --bind=/dev/nvidia-uvm"),
               [GIVE_AMD_GPU] = NSPAWN_NODES("--bind=/dev/kfd --bind=/dev/dri"),
               [GIVE_INTEL_GPU] = NSPAWN_NODES("--bind=/dev/dri"),
               [GIVE_RENDER_NODE] = NSPAWN_NODES("--bind=/dev/dri"),
               [MATCH_DRIVER] = INSTALL_INSIDE,
               [GIVE_GROUP] = REGROUP_ON_HOST,
               [MAP_GROUP] =
                   "Start the container again with `--private-users=no`, and let the user inside join the "
                   "group of {node}.",
               [ALLOW_DEVICE] =
                   "Give the unit that runs the container `DeviceAllow={node} rw`, and restart it.",
               [GIVE_SHARED_MEMORY] = "Start the container again with `--tmpfs=/dev/shm:size=1g,mode=1777`.",
               [KEEP_VARIABLE] =
                   "To make it last, give the container that setting with `systemd-nspawn --setenv`."}},

    {CONTAINER_DOCKER,
     "Docker",
     "container",
     {{"/.dockerenv"}, {SYSTEMD_MARK, "docker"}},
     .host_needs = "the driver and NVIDIA's container toolkit",
     .default_capabilities = TOOLKIT_DEFAULT,
     .words =
         {[GIVE_NVIDIA_GPU] =
              CREATE_AGAIN "`docker run --gpus all`. In Compose, reserve a device with `driver: "
                           "nvidia` and `capabilities: [gpu]` under "
                           "deploy.resources.reservations.devices.",
          [GIVE_AMD_GPU] = CREATE_AGAIN "`docker run --device /dev/kfd --device /dev/dri`. In Compose, list "
                                        "both under `devices`.",
          [GIVE_INTEL_GPU] =
              CREATE_AGAIN "`docker run --device /dev/dri`. In Compose, list it under `devices`.",
          [GIVE_RENDER_NODE] =
              CREATE_AGAIN "`docker run --device /dev/dri`. In Compose, list it under `devices`.",
          [GIVE_CAPABILITY] =
              CREATE_AGAIN "`docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES={value}`. In "
                           "Compose, set that under `environment`.",
          [GIVE_WSL_GPU] = CREATE_AGAIN "`docker run " WSL_OPTIONS "`.",
          [GIVE_JETSON_GPU] = CREATE_AGAIN "`docker run --runtime nvidia -e NVIDIA_VISIBLE_DEVICES=all`.",
          [GIVE_GROUP] = CREATE_AGAIN "`docker run --group-add {group}`. In Compose, list that number under "
                                      "`group_add`.",
          [MAP_GROUP] =
              CREATE_AGAIN "`docker run --userns=host`, and with --group-add for the id that the group "
                           "of {node} has on the host. A rootless Docker cannot keep a group: there, "
                           "give your user the device by an access list on the host.",
          [GIVE_SHARED_MEMORY] =
              CREATE_AGAIN "`docker run --shm-size=1g`, or with --ipc=host. In Compose, set "
                           "`shm_size: 1g`.",
          [KEEP_VARIABLE] = "To make it last, give the container that setting, as with `docker run -e`."}},

    /* Their virtual machines have the socket too. */
    {CONTAINER_INCUS, "Incus", INCUS("incus", "/dev/incus/sock")},
    {CONTAINER_LXD, "LXD", INCUS("lxc", "/dev/lxd/sock")},

    {CONTAINER_PROXMOX, "Proxmox", "container", LXC_MARKS,
     .further_mark = {"/etc/hosts", "# --- BEGIN PVE ---"}, .supply = SUPPLY_INSTALLED,
     .host_needs = DRIVER_AND_NODES, .boots = true,
     .words = {[GIVE_NVIDIA_GPU] = "On the host, pass in each of " NVIDIA_NODES ", as in `pct set ID -dev0 "
                                   "/dev/nvidiactl,mode=0666`, and restart the container.",
               [GIVE_AMD_GPU] =
                   "On the host, pass in /dev/kfd and the card's render node, as in `pct set ID -dev0 "
                   "/dev/kfd,gid={group}`, and restart the container.",
               [GIVE_INTEL_GPU] = PROXMOX_NODE("{node}"),
               [GIVE_RENDER_NODE] = PROXMOX_NODE("{node}"),
               [MATCH_DRIVER] = INSTALL_INSIDE,
               [GIVE_GROUP] =
                   "On the host, pass the device in with a group of the container's, as in `pct set ID -dev0 "
                   "{node},gid={group}`, in place of its present entry. Then restart the container.",
               [ALLOW_DEVICE] = PROXMOX_NODE("{node}"),
               [GIVE_SHARED_MEMORY] = LXC_SHARED_MEMORY,
               [KEEP_VARIABLE] = SET_IN_SERVICE}},

    {CONTAINER_LXC, "LXC", "container", LXC_MARKS, .supply = SUPPLY_INSTALLED, .host_needs = DRIVER_AND_NODES,
     .boots = true,
     .words = {[GIVE_NVIDIA_GPU] = LXC_NODES("each of " NVIDIA_NODES),
               [GIVE_AMD_GPU] = LXC_NODES("/dev/kfd and the card's render node"),
               [GIVE_INTEL_GPU] = LXC_NODES("{node}"),
               [GIVE_RENDER_NODE] = LXC_NODES("{node}"),
               [MATCH_DRIVER] = INSTALL_INSIDE,
               [GIVE_GROUP] = REGROUP_ON_HOST,
               [MAP_GROUP] =
                   "On the host, map the group of {node} to the container's group {group}: add `lxc.idmap = "
                   "g {group} HOST_GID 1`, split the other range around it, and allow HOST_GID in "
                   "/etc/subgid. Under Proxmox, `pct set ID -dev0 {node},gid={group}` does instead.",
               [ALLOW_DEVICE] =
                   "In the container's configuration on the host, allow the present major number of "
                   "{node}, as in `lxc.cgroup2.devices.allow = c MAJOR:* rwm`. That of nvidia-uvm can "
                   "change at a boot.",
               [GIVE_SHARED_MEMORY] = LXC_SHARED_MEMORY,
               [KEEP_VARIABLE] = SET_IN_SERVICE}},

    /* gVisor runs under several of the above, and leaves the repair to them. */
    {CONTAINER_UNKNOWN,
     "an unknown runtime",
     "container",
     {{"/proc/sentry-meminfo"}, {SYSTEMD_MARK}, {"/run/host/container-manager"}},
     .default_capabilities = TOOLKIT_DEFAULT,
     .words =
         {[GIVE_NVIDIA_GPU] =
              "Create the container again with the GPU: `docker run --gpus all`, `podman run "
              "--device nvidia.com/gpu=all`, `apptainer run --nv`, or a nvidia.com/gpu limit in "
              "Kubernetes.",
          [GIVE_AMD_GPU] = CREATE_AGAIN "/dev/kfd and /dev/dri, as by `--device /dev/kfd --device /dev/dri`.",
          [GIVE_INTEL_GPU] = CREATE_AGAIN "/dev/dri, as by `--device /dev/dri`.",
          [GIVE_RENDER_NODE] = CREATE_AGAIN "/dev/dri, as by `--device /dev/dri`.",
          /* As the README of ROCm/librocdxg passes it in. NVIDIA's toolkit does the same by itself. */
          [GIVE_WSL_GPU] = "Give the container the device /dev/dxg and the folder /usr/lib/wsl of its host.",
          [GIVE_JETSON_GPU] =
              CREATE_AGAIN "NVIDIA's runtime, and with NVIDIA_VISIBLE_DEVICES=all in its environment.",
          [GIVE_CAPABILITY] = CREATE_AGAIN "the GPU, and with NVIDIA_DRIVER_CAPABILITIES={value} in its "
                                           "environment.",
          [RENEW_DRIVER] = "Then create the container again.",
          [MATCH_DRIVER] =
              "Remove the NVIDIA driver packages from this image. The driver must come from the host "
              "alone.",
          [GIVE_GROUP] = CREATE_AGAIN "the further group {group}, as by `--group-add {group}`.",
          [MAP_GROUP] =
              "On the host, join the group that has {node} there, and start the container again with "
              "that group kept or mapped. Or give your user the device by an access list on the host.",
          [ALLOW_DEVICE] = "Restart the container. A reload of systemd on the host can take a running "
                           "container's devices away.",
          [GIVE_SHARED_MEMORY] = CREATE_AGAIN "a /dev/shm of 1 GB, as by --shm-size=1g, or with the host's.",
          [KEEP_VARIABLE] = "To make it last, put that setting into the container's configuration."}},
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

/* The repair whose words serve where a runtime has none for this one. */
static ContainerRepair stand_in_for(ContainerRepair repair) {
    switch (repair) {
    case GIVE_JETSON_GPU:
        return SELECT_NVIDIA_RUNTIME;
    case SELECT_NVIDIA_RUNTIME:
        return GIVE_NVIDIA_GPU;
    case MAP_GROUP:
        return GIVE_GROUP;
    default:
        return repair;
    }
}

static const char *template_of(const ContainerKind *kind, ContainerRepair repair) {
    if (kind->words[repair])
        return kind->words[repair];
    if (stand_in_for(repair) != repair)
        return template_of(kind, stand_in_for(repair));
    return container_kinds[CONTAINER_UNKNOWN].words[repair];
}

const char *container_words(Arena *arena, const ContainerKind *kind, ContainerRepair repair,
                            ContainerBlanks blanks) {
    const char *text = template_of(kind, repair);
    text = text_replace(arena, text, "{group}", blanks.group ?: "GID");
    text = text_replace(arena, text, "{version}", blanks.version ?: "VERSION");
    text = text_replace(arena, text, "{node}", blanks.node ?: "NODE");
    return text_replace(arena, text, "{value}", blanks.value ?: "VALUE");
}

Environment environment_for_nobody(Arena *arena, Environment all) {
    Environment kept = {0};
    FOR_EACH (variable, all) {
        bool is_kept =
            matches_any(variable.name, STRINGS("NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES"));
        FOR_ROWS (kind, container_kinds)
            is_kept |= streq_ptr(kind->variable, variable.name);
        if (is_kept && !environment_get(kept, variable.name))
            VEC_PUSH(arena, kept, variable);
    }
    return kept;
}
