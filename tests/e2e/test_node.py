"""--node: a machine as a pod sees it, through a mount of its root, with no rights at all."""

import shutil
import subprocess

import pytest

from harness import kernel, standins
from harness.image import LIBDIR
from harness.kernel_log import Journal, xid
from harness.pod import Container
from harness.service import wait_for

NODE = ("--node", "/host")
MISMATCH = "driver-version-mismatch"
OPERATORS_DRIVER = "/run/nvidia/driver"


@pytest.fixture(scope="module")
def pods_root(image, tmp_path_factory):
    if not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    root = tmp_path_factory.mktemp("pod") / "root"
    subprocess.run(["cp", "-al", image, root], check=True)
    (root / ".dockerenv").touch()
    return root


@pytest.fixture
def pod(host, pods_root):
    return Container(host, pods_root, [(host.mount_point, "/host", True)])


def condition(pod):
    result = pod.run("gpulibctl", "doctor", *NODE, "--blocking", "--format", "npd")
    return result.status, result.out.split(":")[0].split(";")[0]


def test_nothing_of_the_pod_is_held_against_the_node(installed, pod):
    pod.variables = {"LD_LIBRARY_PATH": "/opt/stubs", "CUDA_VISIBLE_DEVICES": "",
                     "NVIDIA_VISIBLE_DEVICES": "void"}
    installed.library("/opt/stubs/libcuda.so.1", standins.STUB)
    installed.set_module_parameters(DeviceFileMode=0o600)
    for node in ("/dev/nvidiactl", "/dev/nvidia0"):
        installed.chmod(node, 0o600)
    installed.write("/etc/modprobe.d/hardening.conf", "blacklist cramfs\n", 0o600)
    installed.mkdir("/var/lib/kubelet")
    installed.chmod("/var/lib/kubelet", 0o700)

    answer = pod.ask("doctor", *NODE)
    assert (answer.status, answer.codes, answer["complete"]) == (0, [], True)
    assert "/host" in answer["viewpoint"][0]
    assert [entry["what"] for entry in answer["unchecked"]] == ["kernel log"]
    why = pod.ask("why", "cuda", *NODE)
    assert (why.status, why.codes, why["verdict"]) == (0, [], "loads")
    assert pod.run("gpulibctl", "resolve", "libcuda.so.1", *NODE).out == \
        installed.root.check("gpulibctl", "resolve", "libcuda.so.1")


def test_a_fault_gets_the_repair_that_root_on_the_node_would(installed, pod):
    installed.remove(f"{LIBDIR}/libcuda.so.1")
    answer = pod.ask("doctor", *NODE)
    assert answer.status == 1 and answer.cause == installed.root.ask("doctor").cause
    assert answer.hints[0]["verified"] and "gpulibctl fix" not in pod.run("gpulibctl", "doctor", *NODE).out
    installed.root.paste(answer.hints[0]["commands"])
    assert condition(pod) == (0, "no fault")

    installed.load_module(standins.OLDER)
    assert condition(pod) == (1, MISMATCH)
    assert pod.ask("explain", *NODE, "my GPU does not work").codes[0] == MISMATCH
    assert MISMATCH in pod.run("gpulibctl", "report", *NODE).out


def test_a_runtimes_closed_files_leave_the_check_complete(installed, pod):
    installed.write("/usr/bin/containerd", "", 0o755)
    installed.write("/usr/local/bin/k3s", "", 0o755)
    installed.write("/etc/containerd/config.toml", "version = 2\n", 0o600)
    installed.write("/var/lib/rancher/k3s/agent/etc/containerd/config.toml", "version = 2\n", 0o600)
    installed.chmod("/var/lib/rancher/k3s/agent", 0o700)
    assert condition(pod) == (0, "no fault")
    assert {entry["what"] for entry in pod.ask("doctor", *NODE)["unchecked"]} == {
        "kernel log", "/etc/containerd/config.toml", "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"}


@pytest.mark.parametrize("path", [f"{LIBDIR}/libcuda.so.1", "/sys/bus/pci", "/lib/modules",
                                  f"/lib/modules/{kernel.RUNNING}"])
def test_what_is_closed_to_the_pod_is_unknown(installed, pod, path):
    installed.chmod(path, 0o700)
    answer = pod.ask("doctor", "--blocking", *NODE)
    assert (answer.status, answer.codes, answer["complete"]) == (2, [], False)


def test_the_flags_of_a_mount_are_the_nodes_own(installed, pod):
    """bubblewrap adds nosuid to every mount."""
    kernel.add_setuid_helper(installed)
    installed.undo_first_use()
    assert pod.ask("doctor", *NODE).codes == []

    installed.remove(f"{LIBDIR}/libcuda.so.{standins.MODULE}")
    installed.remove(f"{LIBDIR}/libcuda.so.1")
    standins.driver(installed, directory="/opt/driver")
    installed.register("/opt/driver")
    assert condition(pod) == (0, "no fault")
    installed.mount("/opt/driver", "noexec")
    assert condition(pod) == (1, "noexec-mount")


def test_the_nodes_processes_are_seen_without_its_pid_namespace(installed, pod):
    installed.mkdir("/sys/bus/pci/drivers/nvidia-nvswitch/0000:c4:00.0")
    script = f"#!/bin/sh\necho started\nread -r line\nexit\n\0{standins.MODULE}\0"
    installed.write("/usr/bin/nv-fabricmanager", script, 0o755)
    with installed.root.start("/usr/bin/nv-fabricmanager", stdin=subprocess.PIPE) as manager:
        assert manager.stdout.readline() == b"started\n"
        assert condition(pod) == (0, "no fault")
    assert condition(pod) == (1, "fabric-manager-missing")


@pytest.mark.parametrize("directory", ["/home/kubernetes/bin/nvidia/lib64", OPERATORS_DRIVER + LIBDIR])
def test_a_driver_that_only_pods_get(host, pod, directory):
    kernel.boot(host)
    standins.driver(host, directory=directory)
    answer = pod.ask("doctor", *NODE)
    assert (answer.status, answer.codes, answer["complete"]) == (0, [], True)


def test_the_configuration_is_the_pods(installed, pod, tmp_path):
    (tmp_path / "gpulibd.conf").write_text("ExpectGpus=2\n")
    tmp_path.chmod(0o755)
    (pod.root / "etc/gpulib").mkdir(exist_ok=True)
    pod.mounts.append((tmp_path, "/etc/gpulib", True))
    assert condition(pod) == (1, "gpu-missing")


def test_a_service_on_the_node_tells_of_the_kernel_log(installed, pod):
    pod.variables = {"GPULIB_SOCKET": "/host/run/gpulib/io.gpulib.Host"}
    journal = Journal.install(installed)
    installed.start_service()
    journal.log(xid(79))
    wait_for(lambda: condition(pod) == (1, "gpu-lost"), lambda: condition(pod))


def test_what_is_no_node_is_refused(installed, pod):
    def refusal(*arguments):
        result = pod.run("gpulibctl", *arguments)
        assert (result.status, result.out) == (2, "")
        return result.err

    assert "/nowhere: No such file" in refusal("doctor", "--node", "/nowhere")
    assert "Mount the node's root recursively" in refusal("doctor", "--node", "/host/usr")
    assert "a directory must follow" in refusal("doctor", "--node=")
    assert "give only one of" in refusal("doctor", *NODE, "--root", "/")
    assert "fix repairs only" in refusal("fix", *NODE)
    assert "--node" in refusal("doctor", "--live", *NODE)
