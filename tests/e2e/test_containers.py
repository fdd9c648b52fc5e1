"""How the GPU gets into a container, seen from inside it and through --pid.

The sandboxes are real. A runtime that is not bubblewrap or systemd-nspawn is played by its marks, its
variables and its mounts.
"""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from harness import graphics, icds, kernel, rocm, standins
from harness.expect import cause
from harness.host import NVIDIA, NVIDIA_NODES
from harness.image import LIBDIR, USER
from harness.sandbox import Bubblewrap, bubblewrap, make_tree, nspawn, pass_nodes
from harness.standins import MODULE, NEWER, OLDER

CUDA = "libcuda.so.1"
NVML = "libnvidia-ml.so.1"
ENCODE = "libnvidia-encode.so.1"
NCCL = "libnccl.so.2"
NO_ROOM = "NCCL WARN Error: failed to extend /dev/shm/nccl-UbzKZ9 to 9637892 bytes"
GPU_GROUP = 1002

LXC = {"/run/systemd/container": "lxc\n"}
POD = {"/run/secrets/kubernetes.io/serviceaccount/token": ""}
MARKS = {
    "docker": {"/.dockerenv": ""},
    "podman": {"/run/.containerenv": ""},
    "kubernetes": {**POD, "/run/.containerenv": ""},
    "operator": {**POD, "/run/nvidia/validations/driver-ready": ""},
    "apptainer": {"/.singularity.d/runscript": "", "/.dockerenv": ""},
    "distrobox": {"/run/.containerenv": "", "/run/.toolboxenv": "", "/.containersetupdone": ""},
    "toolbx": {"/run/.containerenv": "", "/run/.toolboxenv": ""},
    "lxc": {"/dev/.lxc-boot-id": ""},
    "incus": {**LXC, "/dev/incus/sock": ""},
    "lxd": {**LXC, "/dev/lxd/sock": ""},
    "proxmox": {**LXC, "/etc/hosts": "# --- BEGIN PVE ---\n192.0.2.7 box\n# --- END PVE ---\n"},
    "unknown": {"/run/systemd/container": "other\n"},
}


def mark(host, runtime, tree=""):
    for path, text in MARKS[runtime].items():
        host.write(tree + path, text)


def in_each(host, runtimes):
    """Makes the host a container of one runtime after the other."""
    for runtime in runtimes:
        mark(host, runtime)
        yield runtime
        for top in ("/run/secrets", "/run/nvidia", "/.singularity.d", *MARKS[runtime]):
            if host.file(top).exists():
                host.remove(top)


def hand_in(host, tree, *names):
    """bubblewrap's options to mount the host's libraries over empty files, as NVIDIA's toolkit does."""
    options = []
    for name in names:
        path = host.real_path(f"{LIBDIR}/{name}")
        host.write(tree + path, "")
        host.link(f"{tree}{LIBDIR}/{name}", os.path.basename(path))
        options += ["--ro-bind", path, path]
    return options


def both_views(box, name):
    """The one answer that is given inside and from outside, once the sandbox has shown that it is right."""
    waiter = box.waiter()
    inside, outside = box.why(name), box.host.root.ask("why", name, "--pid", waiter.pid)
    assert inside["verdict"] == outside["verdict"] == waiter.open(name)
    assert inside.codes == outside.codes and len(inside.codes) <= 1
    if inside.codes:
        assert (inside.explanation, inside.advice) == (outside.explanation, outside.advice)
    return outside


def close_nodes(host, nodes=NVIDIA_NODES, group=GPU_GROUP):
    for node in nodes:
        os.chown(host.file(node), 0, group)
        host.chmod(node, 0o660)
    host.set_module_parameters(ModifyDeviceFiles=0)


@cause("container-without-driver")
def test_each_runtime_has_its_own_words_for_an_nvidia_gpu(host):
    words = {"docker": "`docker run --gpus all`", "podman": "--device nvidia.com/gpu=all",
             "kubernetes": "`nvidia.com/gpu: 1`", "operator": "nvidia-driver-daemonset", "apptainer": "--nv",
             "lxc": "lxc.mount.entry", "incus": "incus config set NAME nvidia.runtime=true",
             "lxd": "lxc config device add", "proxmox": "pct set", "unknown": "apptainer run --nv",
             "distrobox": "distrobox create --nvidia", "toolbx": "update Toolbx"}
    host.undo_first_use()
    for runtime in in_each(host, words):
        answer = host.user.why(CUDA)
        assert answer.codes == ["container-without-driver"] and words[runtime] in answer.advice, runtime
        assert ("docker run" in answer.advice) == (runtime in ("docker", "unknown")), runtime
        assert (f"{MODULE}.run --no-kernel-module" in answer.advice) == (runtime in ("lxc", "proxmox"))
        assert ("Do not install" in answer.advice) != (runtime in ("lxc", "proxmox"))


def test_each_runtime_has_its_own_words_for_an_amd_gpu(host):
    words = {"docker": "docker run --device /dev/kfd --device /dev/dri", "podman": "podman run --device",
             "kubernetes": "`amd.com/gpu: 1`", "apptainer": "--rocm", "lxc": "bind /dev/kfd",
             "incus": "source=/dev/kfd gid=1500", "proxmox": "-dev0 /dev/kfd,gid=1500"}
    rocm.without_gpus(host)
    rocm.add_card(host, "gfx1100")
    rocm.add_runtime(host, LIBDIR)
    host.remove("/dev/kfd")
    for runtime in in_each(host, words):
        answer = host.user.why(rocm.HSA)
        assert answer.codes == ["container-without-driver"] and words[runtime] in answer.advice, runtime


def test_each_runtime_has_its_own_words_for_an_intel_gpu(host):
    words = {"docker": "docker run --device /dev/dri", "kubernetes": "gpu.intel.com/i915",
             "proxmox": "-dev0 /dev/dri/renderD128,gid=1500"}
    graphics.remove_nvidia_card(host)
    graphics.intel(host)
    graphics.libva(host, "iHD")
    host.remove("/dev/dri/renderD128")
    for runtime in in_each(host, words):
        answer = host.user.why("vaapi")
        assert answer.codes == ["container-without-driver"] and words[runtime] in answer.advice, runtime


def test_each_runtime_has_its_own_words_for_a_group(host):
    words = {"docker": "docker run --group-add 1002", "podman": "podman run --group-add 1002",
             "kubernetes": "1002 to `supplementalGroups`", "apptainer": "On the host, join",
             "proxmox": "make a group with the id 1002"}
    kernel.driver(host)
    close_nodes(host)
    assert host.user.load(CUDA).verdict == "unusable"
    for runtime in in_each(host, words):
        answer = host.user.why(CUDA)
        assert answer.codes == ["device-permission"] and words[runtime] in answer.advice, runtime
    assert answer.commands == ["groupadd -g 1002 gpu1002", "usermod -aG gpu1002 ada"]

    # As Proxmox makes a node where no gid is given.
    close_nodes(host, group=0)
    mark(host, "proxmox")
    assert "-dev0 /dev/nvidiactl,gid=1500" in host.user.why(CUDA).advice


def test_closed_render_node_of_a_media_server(host):
    graphics.remove_nvidia_card(host)
    graphics.intel(host, mode=0o660)
    graphics.libva(host, "iHD")
    mark(host, "proxmox")
    host.write("/etc/group", f"render:x:{graphics.RENDER}:\n")
    answer = host.user.ask("doctor")
    assert (answer.codes, answer.cause["severity"]) == (["device-permission"], "warning")
    assert answer.commands == ["usermod -aG render ada"]

    # The host's id for render has another use inside.
    host.write("/etc/group", f"_ssh:x:{graphics.RENDER}:\n")
    answer = host.user.why("vaapi")
    assert answer.commands == [] and "pct set ID -dev0 /dev/dri/renderD128,gid=" in answer.advice


def test_node_that_is_closed_in_spite_of_its_mode(host):
    """An access list stands in for SELinux."""
    mark(host, "podman")
    kernel.driver(host)
    subprocess.run(["setfacl", "-m", f"user:{USER.id}:-", host.file("/dev/nvidiactl")], check=True)
    assert host.user.load(CUDA).verdict == "unusable"
    answer = host.user.why(CUDA)
    assert answer.codes == ["device-permission"] and "container_use_devices" in answer.advice
    assert "group" not in answer.advice


def test_nodes_that_came_with_all_of_dev_are_no_request(host):
    for runtime in in_each(host, ("apptainer", "distrobox", "toolbx")):
        assert host.user.ask("doctor")["findings"] == [], runtime
    mark(host, "docker")
    assert host.user.ask("doctor").codes == ["container-without-driver"]

    # As with --privileged.
    host.write("/dev/mem", "", 0o600)
    assert host.user.ask("doctor")["findings"] == []
    assert host.shell(NVIDIA_VISIBLE_DEVICES="all").ask("doctor").codes == ["container-without-driver"]


def test_doctor_says_whose_the_hardware_is(host):
    tree = make_tree(host)
    mark(host, "docker", tree)
    result = bubblewrap(host.user, tree).gpulibctl("doctor")
    assert result.status == 0 and "This container has no GPU." in result.out
    assert "has no GPU" not in bubblewrap(host.user, tree, *pass_nodes()).gpulibctl("doctor").out


def test_opencl_that_came_with_cuda_needs_no_manifest_until_it_is_wanted(host):
    icds.install_loader(host, icds.OPENCL)
    tree = make_tree(host)
    mark(host, "docker", tree)
    kernel.driver(host)
    icds.opencl_vendor(host, soname="libnvidia-opencl.so.1")
    box = bubblewrap(host.user, tree, *pass_nodes(), *hand_in(host, tree, CUDA, "libnvidia-opencl.so.1"))
    assert box.ask("doctor").codes == []
    assert box.why("opencl").codes == ["icd-not-registered"]


def test_32_bit_driver_is_a_capability(host):
    if not Path("/usr/lib32/libc.so.6").exists():
        pytest.skip("needs a 32-bit glibc on this machine")
    host.write("/lib/ld-linux.so.2", Path("/usr/lib32/ld-linux.so.2"), 0o755)
    host.write("/usr/lib32/libc.so.6", Path("/usr/lib32/libc.so.6"))
    host.register("/usr/lib32")
    tree = make_tree(host)
    mark(host, "docker", tree)
    kernel.driver(host)
    options = [*pass_nodes(), *hand_in(host, tree, CUDA)]
    for capabilities, words in (("compute", "CAPABILITIES=compute,compat32`"), ("all", "--arch i386` there")):
        box = bubblewrap(host.shell(NVIDIA_DRIVER_CAPABILITIES=capabilities), tree, *options)
        answer = box.ask("why", "--arch", "i386", CUDA)
        assert answer.codes == ["wrong-architecture"] and words in answer.advice and not answer.commands
    by_cdi = bubblewrap(host.shell(NVIDIA_VISIBLE_DEVICES="void"), tree, *options)
    assert "list no 32-bit library" in by_cdi.ask("why", "--arch", "i386", CUDA).advice


def test_text_from_a_container_gets_the_words_of_the_runtime_that_it_names(host):
    kernel.driver(host)
    undetected = "WARNING: The NVIDIA Driver was not detected."
    for text, words in ((f"$ podman run docker.io/cuda\n{undetected}", "nvidia.com/gpu=all"),
                        (f"$ apptainer run docker://cuda\n{undetected}", "--nv"),
                        (f"$ kubectl logs trainer\n{NO_ROOM}", "`medium: Memory`")):
        advice = host.user.ask("explain", text).advice
        assert words in advice and "--gpus" not in advice and "--shm-size" not in advice
    advice = host.user.ask("explain", undetected).advice
    assert "--gpus all" in advice and "--nv" in advice


def test_virtual_machine_of_incus_is_no_container(host):
    host.write("/dev/incus/sock", "")
    assert host.user.why(CUDA).codes == ["not-installed"]


def test_not_asked_for_and_asked_for_in_vain(host):
    tree = make_tree(host)
    mark(host, "kubernetes", tree)
    for value in (None, "void", "all"):
        variables = {"NVIDIA_VISIBLE_DEVICES": value} if value else {}
        answer = both_views(bubblewrap(host.shell(**variables), tree), CUDA)
        assert answer.codes == ["container-without-driver"] and "This pod" in answer.explanation
        assert ("no NVIDIA runtime has acted" in answer.explanation) == (value == "all")
        assert answer.advice.startswith("Give the pod `runtimeClassName: nvidia`") == (value == "all")
        assert answer.hints[0].get("run_in") != "target"


def test_capability_that_was_not_asked_for_and_library_that_the_host_lacks(host):
    tree = make_tree(host)
    mark(host, "docker", tree)
    kernel.driver(host)
    options = [*pass_nodes(), *hand_in(host, tree, CUDA)]

    def box(**variables):
        return bubblewrap(host.shell(**{"NVIDIA_VISIBLE_DEVICES": "all", **variables}), tree, *options)

    assert both_views(box(), CUDA).codes == []
    answer = both_views(box(), ENCODE)
    assert 'did not ask for the driver capability "video"' in answer.explanation
    assert "-e NVIDIA_DRIVER_CAPABILITIES=compute,utility,video" in answer.advice
    assert "CAPABILITIES=compute,utility`" in box(NVIDIA_DRIVER_CAPABILITIES="compute").why(NVML).advice

    answer = both_views(box(NVIDIA_DRIVER_CAPABILITIES="compute,video"), ENCODE)
    assert "host has no" in answer.explanation and "libnvidia-encode1" in answer.advice
    assert "cdi" not in answer.advice
    findings = box(NVIDIA_DRIVER_CAPABILITIES="compute,video").ask("doctor")["findings"]
    assert [(found["severity"], found["library"]) for found in findings] == [("note", "libnvcuvid.so.1")]

    # CDI hands in the whole driver, and leaves this value behind.
    answer = box(NVIDIA_VISIBLE_DEVICES="void", NVIDIA_DRIVER_CAPABILITIES="compute").why(ENCODE)
    assert "host has no" in answer.explanation and "nvidia-ctk cdi generate" in answer.advice

    mark(host, "apptainer", tree)
    assert "nvliblist.conf" in box(NVIDIA_DRIVER_CAPABILITIES="compute").why(ENCODE).advice


def test_api_and_command_that_need_a_further_capability(host):
    mark(host, "kubernetes")
    graphics.vulkan(host)
    kernel.driver(host)
    shell = host.shell(NVIDIA_VISIBLE_DEVICES="all", NVIDIA_DRIVER_CAPABILITIES="compute")
    for name, capability in (("vulkan", "graphics"), ("nvidia-smi", "utility")):
        answer = shell.why(name)
        assert len(answer.codes) == 1 and f'capability "{capability}"' in answer.explanation
        assert f"`compute,{capability}` under `env`" in answer.advice and answer.commands == []


def test_driver_for_no_gpu(host):
    tree = make_tree(host)
    mark(host, "docker", tree)
    kernel.driver(host)
    host.set_module_parameters(ModifyDeviceFiles=0)
    box = bubblewrap(host.shell(NVIDIA_VISIBLE_DEVICES="none"), tree, *hand_in(host, tree, CUDA),
                     *pass_nodes(["/dev/nvidiactl", "/dev/nvidia-uvm"]))
    answer = both_views(box, CUDA)
    assert answer.codes == ["container-without-driver"] and '"none"' in answer.explanation


def test_one_finding_however_it_is_asked(host):
    standins.runtime(host, LIBDIR)
    host.ldconfig()
    tree = make_tree(host)
    host.program(f"{tree}/usr/bin/trainer", needs=[CUDA])
    mark(host, "podman", tree)
    box = bubblewrap(host.shell(NVIDIA_VISIBLE_DEVICES="all"), tree)
    error = box.run("trainer").err
    assert CUDA in error
    for answer in (box.ask("doctor"), box.why("cuda"), box.ask("explain", error),
                   box.ask("explain", "WARNING: The NVIDIA Driver was not detected.")):
        assert answer.codes == ["container-without-driver"] and "podman run" in answer.advice, answer
    for words in (["run", "--", "trainer"], ["fix", "--yes", CUDA]):
        result = box.gpulibctl(*words)
        shown = " ".join((result.out + result.err).split())
        assert result.status != 0 and "podman run --device nvidia.com/gpu=all" in shown
        assert "docker" not in shown


class InGpuGroup(Bubblewrap):
    def _become(self):
        return [*super()._become()[:-1], f"--groups={GPU_GROUP}"]


def test_group_that_does_not_map_stops_root_too(host):
    tree = make_tree(host)
    mark(host, "podman", tree)
    kernel.driver(host)
    close_nodes(host)
    box = bubblewrap(host.user, tree, "--uid", "0", "--gid", "0", "--cap-add", "ALL", *pass_nodes(),
                     *hand_in(host, tree, CUDA))
    waiter = box.waiter()
    assert waiter.open(CUDA) == "unusable"
    for answer in (box.why(CUDA), *(shell.ask("why", CUDA, "--pid", waiter.pid)
                                    for shell in (host.root, host.user))):
        assert answer.codes == ["device-permission"] and "has no id" in answer.explanation
        assert "--group-add keep-groups" in answer.advice

    # That option keeps the group, though it still does not map.
    assert both_views(InGpuGroup(**vars(box)), CUDA).codes == []

    host.remove(f"{tree}/run/.containerenv")
    assert "kept or mapped" in box.why(CUDA).advice
    host.write(f"{tree}/run/systemd/container", "lxc\n")
    assert "lxc.idmap" in box.why(CUDA).advice


@cause("driver-version-mismatch")
def test_driver_of_the_image_and_driver_of_the_host(host):
    tree = make_tree(host)
    mark(host, "docker", tree)
    baked = standins.driver(host, OLDER, directory=tree + LIBDIR)
    answer = both_views(bubblewrap(host.user, tree, *pass_nodes()), CUDA)
    assert answer.codes == ["driver-version-mismatch"] and "container's image" in answer.explanation
    assert "Remove the NVIDIA driver" in answer.advice and "--gpus all" in answer.advice

    # The host was upgraded, and has not rebooted.
    host.remove(baked)
    standins.driver(host, NEWER)
    answer = both_views(bubblewrap(host.user, tree, *pass_nodes(), *hand_in(host, tree, CUDA)), CUDA)
    assert answer.codes == ["driver-version-mismatch"] and "Remove" not in answer.advice
    assert "on the host" in answer.advice and answer.hints[0].get("run_in") != "target"


def test_nspawn_needs_the_driver_inside_and_the_nodes_bound(host):
    tree = make_tree(host)
    kernel.driver(host)
    host.set_module_parameters(ModifyDeviceFiles=0)
    answer = both_views(nspawn(host.user, tree), CUDA)
    assert answer.codes == ["container-without-driver"] and f"{MODULE}.run" in answer.advice
    nodes = [word.strip("`.").removeprefix("--bind=") for word in answer.advice.split() if "--bind=" in word]
    box = nspawn(host.user, tree, bind=nodes)

    standins.driver(host, OLDER, directory=tree + LIBDIR)
    answer = box.why(CUDA)
    assert answer.codes == ["driver-version-mismatch"] and f"{MODULE}.run" in answer.advice

    host.remove(f"{tree}{LIBDIR}/libcuda.so.{OLDER}")
    host.root.check("cp", "-a", f"{LIBDIR}/{CUDA}", f"{LIBDIR}/libcuda.so.{MODULE}", tree + LIBDIR)
    assert both_views(box, CUDA)["verdict"] == "loads"


def add_gpus(host, count):
    for minor in range(1, count):
        kernel.add_card(host, f"0000:1{minor}:00.0", NVIDIA, 0x2204, "nvidia")
        host.write(f"/dev/nvidia{minor}", "", 0o666)
    host.write("/usr/share/misc/pci.ids", "#\n10de  NVIDIA\n\t2204  GA102 [GeForce RTX 3090]\n")
    return [*NVIDIA_NODES, *(f"/dev/nvidia{minor}" for minor in range(1, count))]


@cause("shared-memory-too-small")
def test_shared_memory_counts_only_where_nccl_would_fill_it(host):
    kernel.driver(host)
    host.library(f"{LIBDIR}/{NCCL}")
    host.ldconfig()
    nodes = add_gpus(host, 4)
    tree = make_tree(host)
    mark(host, "kubernetes", tree)

    def box(n_gpus, megabytes=64):
        return bubblewrap(host.user, tree, *pass_nodes(nodes[:n_gpus + 2]),
                          "--size", str(megabytes << 20), "--tmpfs", "/dev/shm")

    def severities(sandbox):
        return [finding["severity"] for finding in sandbox.why(NCCL)["findings"]]

    assert [severities(box(n_gpus)) for n_gpus in (1, 2, 4)] == [[], ["note"], ["warning"]]
    assert severities(box(4, 1024)) == [] and box(4).why(CUDA)["findings"] == []
    for answer in (box(4).ask("doctor"), both_views(box(4), NCCL), box(4).ask("explain", NO_ROOM),
                   box(1).ask("explain", NO_ROOM)):
        assert answer.codes == ["shared-memory-too-small"] and "`medium: Memory`" in answer.advice


def test_nspawn_takes_the_option_for_shared_memory(host):
    host.add_tools("stat")
    small = nspawn(host.user, make_tree(host), "--tmpfs=/dev/shm:size=64m,mode=1777")
    answer = small.ask("explain", NO_ROOM)
    assert "only 64 MB" in answer.explanation
    larger = replace(small, options=(answer.advice.split("`")[1],))
    assert larger.check("stat", "-f", "-c", "%b %S", "/dev/shm").split() == [str((1 << 30) // 4096), "4096"]
