"""The host's side of a container's GPU: the engines' files, NVIDIA's toolkit, and what they print."""

import json
import os
import stat

import pytest

from harness import engines, kernel
from harness.engines import (CLI, CONTAINERD_FILE, DAEMON_JSON, DRIVER_ROOT, K3S_FILE, OPERATOR,
                             RUNTIME, TOOLKIT_FILE)
from harness.expect import cause
from harness.image import LIBDIR
from harness.standins import MODULE

NVML = "libnvidia-ml.so.1"
NVIDIA = {"nvidia": {"path": "nvidia-container-runtime"}}
NO_DRIVER = 'Error response from daemon: could not select device driver "" with capabilities: [[gpu]].'
NO_RUNTIME = "docker: Error response from daemon: unknown or invalid runtime name: nvidia."
NO_HANDLER = 'failed to get sandbox runtime: no runtime for "nvidia" is configured'
NO_CDI = "Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=all"
PLUGIN = (f"Detected non-NVML platform: could not load NVML library: {NVML}: cannot open shared object file: "
          "No such file or directory")
NO_LIBRARY = (f"nvidia-container-cli: initialization error: load library failed: {NVML}: cannot open shared "
              "object file: no such file or directory: unknown.")
RESTART_WARNING = "may stop the containers"
SPEC = """cdiVersion: 0.5.0
kind: nvidia.com/gpu
devices:
- name: all
  containerEdits:
    env: [NVIDIA_VISIBLE_DEVICES=void]
"""


@pytest.fixture
def node(installed):
    engines.nvml(installed)
    return installed


def found(shell, text):
    """The answer to a text, whose one finding the host has shown."""
    answer = shell.ask("explain", "--", text)
    assert len(answer.alarms) == 1 and "from_text" not in answer.cause, answer["findings"]
    return answer


def is_guess(shell, text):
    return all("from_text" in finding for finding in shell.ask("explain", "--", text)["findings"])


def expect_quiet(shell):
    answer = shell.ask("doctor")
    assert (answer.codes, answer.status) == ([], 0), answer["findings"]
    assert not [entry for entry in answer["unchecked"] if entry["what"].startswith(("/etc", "/var"))]


def blocking(host):
    return host.root.ask("doctor", "--blocking").codes


@cause("container-toolkit-missing")
def test_docker_without_the_toolkit_is_a_fault_once_somebody_has_tried(node):
    engines.docker(node)
    answer = node.user.ask("doctor")
    assert (answer.codes, answer.cause["code"], answer.status) == ([], "container-toolkit-missing", 0)

    answer = found(node.user, NO_DRIVER)
    assert (answer.codes, answer.cause["severity"]) == (["container-toolkit-missing"], "error")
    assert answer.commands == ["apt-get install nvidia-container-toolkit",
                               "nvidia-ctk runtime configure --runtime=docker",
                               "systemctl restart docker.service"]
    assert RESTART_WARNING in answer.advice
    assert found(node.user, "my GPU is not found in docker").codes == answer.codes
    node.write("/usr/bin/docker", f"#!/bin/sh\necho '{NO_DRIVER}' >&2\nexit 125\n", 0o755)
    assert node.user.ask("run", "--", "docker").codes == answer.codes

    engines.toolkit(node)
    assert is_guess(node.user, NO_DRIVER)
    assert node.user.ask("doctor")["findings"] == []


@cause("container-runtime-not-configured")
def test_docker_has_to_be_told_of_the_runtime_and_restarted(node):
    engines.docker(node)
    engines.toolkit(node)
    answer = found(node.user, NO_RUNTIME)
    assert (answer.codes, answer.cause["subject"]) == (["container-runtime-not-configured"], DAEMON_JSON)
    assert answer.commands[0] == "nvidia-ctk runtime configure --runtime=docker"

    engines.docker(node, runtimes=NVIDIA)
    node.write("/run/docker.pid", "7\n")
    assert is_guess(node.user, NO_RUNTIME)
    os.utime(node.file("/run/docker.pid"), (1e9, 1e9))
    for text in (NO_RUNTIME, NO_DRIVER):
        assert found(node.user, text).commands == ["systemctl restart docker.service"]


def test_rootless_docker_and_the_snap_have_files_of_their_own(node):
    engines.docker(node, runtimes=NVIDIA)
    engines.toolkit(node)
    engines.install(node, "/usr/bin/rootlesskit")
    home = node.user.variables["HOME"]
    node.write(f"{home}/.config/systemd/user/docker.service", "")
    hint = found(node.user, NO_RUNTIME).hints[0]
    assert not hint["needs_root"] and hint["commands"] == [
        f"nvidia-ctk runtime configure --runtime=docker --config={home}/.config/docker/daemon.json",
        "systemctl --user restart docker.service"]

    node.remove("/usr/bin/dockerd")
    engines.install(node, "/snap/docker/current/bin/dockerd")
    assert found(node.root, NO_RUNTIME).cause["subject"] == "/var/snap/docker/current/config/daemon.json"
    node.write("/var/snap/docker/current/config/daemon.json", node.file(DAEMON_JSON))
    assert "--runtime nvidia" in found(node.root, NO_DRIVER).advice


def test_engines_that_cannot_see_the_hosts_driver(node):
    assert is_guess(node.user, NO_LIBRARY)
    engines.install(node, "/opt/docker-desktop/bin/com.docker.backend")
    assert node.user.ask("doctor")["findings"] == []
    for text in (NO_LIBRARY, NO_DRIVER):
        answer = found(node.user, text)
        assert "virtual machine" in answer.explanation and answer.commands == ["docker context use default"]

    node.remove("/opt/docker-desktop")
    engines.install(node, "/snap/docker/current/bin/dockerd")
    node.write("/var/snap/docker/current/config/daemon.json", json.dumps({"runtimes": NVIDIA}))
    assert "--runtime nvidia" in found(node.user, NO_LIBRARY).advice


def test_message_of_an_engine_that_is_not_here(node):
    engines.docker(node)
    for text in (NO_HANDLER, "Could not find any nv files on this host!"):
        answer = node.user.ask("explain", text)
        assert answer.cause["from_text"] and "No engine that prints this" in answer.explanation


def test_default_runtime_that_was_uninstalled(node):
    engines.docker(node, runtimes=NVIDIA, default_runtime="nvidia")
    answer = found(node.user, 'exec: "nvidia-container-runtime": executable file not found in $PATH')
    assert answer.codes == ["container-toolkit-missing"] and "take the default runtime out" in answer.advice
    assert node.root.ask("fix", "--dry-run")["repairs"] == []


@cause("container-config-invalid")
def test_daemon_json_that_does_not_parse(node):
    engines.docker(node)
    node.write(DAEMON_JSON, '{\n"debug": true,\n}')
    expect_quiet(node.user)
    engines.toolkit(node)
    answer = node.user.ask("doctor")
    assert (answer.codes, answer.cause["subject"]) == (["container-config-invalid"], DAEMON_JSON)
    assert "line 3" in answer.explanation and blocking(node) == []
    text = f"unable to configure the Docker daemon with file {DAEMON_JSON}"
    assert found(node.user, text).codes == answer.codes
    node.write(DAEMON_JSON, "")
    expect_quiet(node.user)
    assert "empty" in found(node.user, f"{text}: EOF").explanation


def test_default_runtime_that_only_the_units_options_define(node):
    engines.docker(node, default_runtime="nvidia")
    engines.toolkit(node)
    assert node.user.ask("doctor").codes == ["container-runtime-not-configured"]
    node.write("/etc/systemd/system/docker.service.d/override.conf",
               f"[Service]\nExecStart=\nExecStart=/usr/bin/dockerd --add-runtime=nvidia={RUNTIME}\n")
    assert node.user.ask("doctor").codes == []
    text = f"unable to configure the Docker daemon with file {DAEMON_JSON}: the following directives are"
    assert "override.conf" in node.user.ask("explain", text).advice


@cause("container-runtime-not-selected")
def test_pod_that_names_no_runtime_class(node):
    engines.toolkit(node)
    engines.k3s(node)
    node.write("/etc/systemd/system/k3s-agent.service", "")
    expect_quiet(node.user)
    answer = found(node.user, PLUGIN)
    assert answer.codes == ["container-runtime-not-selected"] and "runtimeClassName: nvidia" in answer.advice
    assert answer.commands[-1] == "systemctl restart k3s-agent.service"
    node.add_tools("tee")
    node.root.paste(answer.commands[:-1])
    written = node.file("/etc/rancher/k3s/config.yaml.d/90-nvidia-default-runtime.yaml").read_text()
    assert written == "default-runtime: nvidia\n"
    assert found(node.user, "0/1 nodes are available: 1 Insufficient nvidia.com/gpu.").codes == answer.codes

    engines.k3s(node, default="nvidia")
    assert is_guess(node.user, PLUGIN)
    node.remove(f"{LIBDIR}/libnvidia-ml.so.{MODULE}")
    assert node.user.ask("explain", PLUGIN).cause["library"] == NVML


def test_rke2_looks_for_the_runtime_at_each_start(node):
    engines.install(node, "/opt/rke2/bin/rke2")
    node.write("/etc/systemd/system/rke2-agent.service", "")
    file = "/var/lib/rancher/rke2/agent/etc/containerd/config.toml"
    node.write(file, f"version = 3\n{engines.cri_table(3, program=None)}")
    expect_quiet(node.root)
    assert found(node.root, NO_HANDLER).codes == ["container-toolkit-missing"]
    engines.toolkit(node)
    assert found(node.root, NO_HANDLER).commands == ["systemctl restart rke2-agent.service"]
    node.write(file, f"version = 3\n{engines.cri_table(3)}")
    assert is_guess(node.root, NO_HANDLER)
    assert "mkdir -p /etc/rancher/rke2/config.yaml.d" in found(node.root, PLUGIN).hints[1]["commands"]


def test_microk8s_lists_a_runtime_that_it_does_not_have(node):
    engines.install(node, "/snap/microk8s/current/bin/containerd")
    table = engines.cri_table(2, program="nvidia-container-runtime", default="runc")
    node.write("/var/snap/microk8s/current/args/containerd.toml",
               "version = 2\n" + table.replace("runtimes.nvidia", "runtimes.nvidia-container-runtime"))
    expect_quiet(node.root)
    for text in (NO_HANDLER, PLUGIN):
        assert found(node.root, text).commands == ["microk8s enable nvidia"]


def test_podmans_hook_whose_program_is_gone(node):
    engines.install(node, "/usr/bin/podman")
    file = "/usr/share/containers/oci/hooks.d/oci-nvidia-hook.json"
    program = "/usr/bin/nvidia-container-toolkit"
    node.write(file, json.dumps({"version": "1.0.0", "hook": {"path": program}, "stages": ["prestart"]}))
    answer = found(node.user, f"OCI runtime error: crun: error executing hook `{program}` (exit code: 1)")
    assert answer.codes == node.user.ask("doctor").codes == ["container-toolkit-missing"]
    assert file in answer.advice
    engines.toolkit(node)
    engines.install(node, program)
    expect_quiet(node.user)


def test_files_that_only_root_may_read_are_unknown(node):
    engines.toolkit(node)
    engines.k3s(node, program="/gone/nvidia-container-runtime", default="nvidia")
    node.chmod("/var/lib/rancher/k3s/agent", 0o700)
    node.mkdir("/var/lib/lxc")
    node.chmod("/var/lib/lxc", 0o711)
    expect_quiet(node.user)
    answer = node.user.ask("explain", PLUGIN)
    assert answer.codes == ["container-runtime-not-selected"] and answer.cause["from_text"]
    assert K3S_FILE in [entry["what"] for entry in answer["unchecked"]]
    assert blocking(node) == ["container-toolkit-missing"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_only_a_runtime_that_starts_every_pod_blocks_the_node(node, version):
    engines.node(node, version)
    assert node.root.ask("doctor").codes == ["container-toolkit-missing"] and blocking(node) == []
    engines.node(node, version, default="nvidia")
    assert blocking(node) == ["container-toolkit-missing"]
    node.remove("/usr/bin/kubelet")
    assert blocking(node) == []
    engines.toolkit(node)
    expect_quiet(node.user)


@pytest.mark.parametrize(("text", "in_place"),
                         [("oom_score = 1\n", True), ("version = 2\n", False), ("", False)])
def test_containerds_first_format_is_changed_in_place(node, text, in_place):
    engines.toolkit(node)
    engines.node(node)
    node.write(CONTAINERD_FILE, text)
    assert ("--drop-in-config=" in found(node.user, NO_HANDLER).commands[0]) == in_place


def test_containerd_passes_over_what_does_not_fit_its_release(node):
    engines.toolkit(node)
    engines.node(node)
    node.write(CONTAINERD_FILE, f"version = 3\n{engines.cri_table(2)}")
    assert "not its name in version 3" in found(node.user, NO_HANDLER).explanation

    node.write(CONTAINERD_FILE,
               f'version = 2\nimports = ["conf.d/*.toml", "config.toml"]\n{engines.cri_table(2)}')
    node.write("/etc/containerd/conf.d/mirror.toml", f"version = 2\n{engines.cri_table(2, program=None)}")
    assert "mirror.toml" in found(node.user, NO_HANDLER).explanation
    node.write("/usr/bin/containerd", "#!/bin/sh\n# github.com/containerd/containerd/v2\n", 0o755)
    assert is_guess(node.user, NO_HANDLER)


def test_crio_takes_its_drop_ins_in_order(node):
    engines.toolkit(node)
    engines.install(node, "/usr/bin/crio")
    answer = found(node.user, PLUGIN)
    assert answer.commands[0] == "nvidia-ctk runtime configure --runtime=crio --set-as-default"
    node.write("/etc/crio/crio.conf.d/99-nvidia.toml", '[crio.runtime]\ndefault_runtime = "nvidia"\n'
               f'[crio.runtime.runtimes.nvidia]\nruntime_path = "{RUNTIME}"\n')
    node.write("/etc/crio/crio.conf.d/10-crun.conf", '[crio.runtime]\ndefault_runtime = "crun"\n')
    assert is_guess(node.user, PLUGIN)
    node.rename("/etc/crio/crio.conf.d/10-crun.conf", "/etc/crio/crio.conf.d/zz-crun.conf")
    assert found(node.user, PLUGIN).codes == ["container-runtime-not-selected"]


def test_cdi_for_podman_and_docker(node):
    engines.install(node, "/usr/bin/podman")
    assert node.user.ask("doctor")["findings"] == []
    assert found(node.user, NO_CDI).codes == ["container-toolkit-missing"]
    engines.toolkit(node)
    assert found(node.user, NO_CDI).commands == ["nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml"]
    node.write("/run/cdi/nvidia.yaml", SPEC)
    assert is_guess(node.user, NO_CDI)
    engines.docker(node)
    answer = found(node.user, 'could not select device driver "cdi" with capabilities: []')
    assert answer.commands[0] == "nvidia-ctk runtime configure --runtime=docker --cdi.enabled"


@pytest.mark.parametrize(("settings", "text", "command"), [
    ("root = /", None, f"nvidia-ctk config default --output={TOOLKIT_FILE}"),
    ('no-cgroups = "true"', None, f"nvidia-ctk config default --output={TOOLKIT_FILE}"),
    ('[nvidia-container-runtime]\nmode = "cid"', None, "nvidia-container-runtime.mode=auto"),
    ('root = "/run/nvidia/driver"', None, "nvidia-container-cli.root=/"),
    ('path = "/opt/nvidia-container-cli"', None, f"nvidia-container-cli.path={CLI}"),
    ("no-cgroups = true", "Failed to initialize NVML: Unknown Error", ".no-cgroups=false"),
    ("", "nvidia-container-cli: mount error: failed to add device rules: unable to find any existing device "
     "filters attached to the cgroup: bpf_prog_query(BPF_CGROUP_DEVICE) failed: operation not permitted",
     "nvidia-container-cli.no-cgroups=true"),
], ids=["syntax", "type", "mode", "root", "path", "rootful", "rootless"])
def test_settings_of_the_toolkit(node, settings, text, command):
    engines.docker(node, runtimes=NVIDIA)
    engines.toolkit(node, settings)
    if text:
        expect_quiet(node.user)
    answer = found(node.user, text or "nvidia-container-cli: initialization error: change root failed")
    assert answer.commands[-1].replace("'", "").endswith(command)
    assert text or node.user.ask("doctor").codes == answer.codes


def test_ldconfig_of_another_distribution(node):
    engines.docker(node)
    engines.toolkit(node)
    node.write(TOOLKIT_FILE, '[nvidia-container-cli]\nldconfig = "@/sbin/ldconfig.real"\n')
    expect_quiet(node.user)
    answer = found(node.user, "nvidia-container-cli: ldcache error: open failed: /sbin/ldconfig.real")
    assert "ldconfig=@/sbin/ldconfig" in answer.commands[0]

    engines.docker(node, runtimes=NVIDIA)
    engines.toolkit(node)
    answer = node.user.ask("explain", "nvidia-container-cli: ldcache error: process /sbin/ldconfig failed")
    assert answer.cause["from_text"] and len(answer.hints) == 1 and "`debug`" in answer.advice


def test_toolkit_whose_library_is_gone(node):
    engines.docker(node)
    engines.toolkit(node)
    library = f"{LIBDIR}/libnvidia-container.so.1"
    node.program(CLI, needs=[node.library(library)])
    assert node.user.run(CLI).status == 0
    expect_quiet(node.user)
    node.remove(library)
    assert node.user.run(CLI).status != 0
    answer = node.root.ask("explain", "nvidia-container-cli: initialization error: driver error")
    assert (answer.codes, answer.cause["library"]) == (["not-installed"], "libnvidia-container.so.1")
    assert blocking(node) == []
    node.remove(CLI)
    assert node.user.ask("doctor").cause["subject"] == "nvidia-container-cli"


@cause("wrong-driver-root")
def test_node_of_the_gpu_operator(host):
    kernel.boot(host)
    for name in ("libcuda", "libnvidia-ml"):
        host.library(f"{DRIVER_ROOT}{LIBDIR}/{name}.so.{MODULE}", soname=f"{name}.so.1")
    engines.install(host, f"{OPERATOR}/nvidia-container-runtime")
    host.write(f"{OPERATOR}/.config/nvidia-container-runtime/config.toml",
               f'[nvidia-container-cli]\nroot = "{DRIVER_ROOT}"\n')
    engines.node(host, program=f"{OPERATOR}/nvidia-container-runtime")
    expect_quiet(host.user)
    for text in (PLUGIN, "ImportError: libcuda.so.1: cannot open shared object file"):
        assert found(host.user, text).codes == ["container-runtime-not-selected"]
    for name in ("libcuda.so.1", "cuda", NVML):
        answer = host.root.ask("why", name)
        assert "pods get it" in answer.explanation and [hint["commands"] for hint in answer.hints] == [[]]
    command = f"chroot {DRIVER_ROOT} nvidia-smi"
    assert host.root.ask("explain", "nvidia-smi: command not found").commands == [command]
    assert command in host.root.gpulibctl("why", "nvidia-smi").out

    engines.node(host, program=f"{OPERATOR}/nvidia-container-runtime", default="nvidia")
    assert blocking(host) == [] and is_guess(host.user, PLUGIN)
    host.remove(f"{DRIVER_ROOT}/usr")
    answer = host.root.ask("doctor", "--blocking")
    assert answer.codes == ["wrong-driver-root"] and "driver pod" in answer.advice
    assert found(host.user, PLUGIN).codes == host.user.ask("doctor").codes == answer.codes
    assert [hint["commands"] for hint in host.root.ask("why", "libcuda.so.1").hints] == [[]]


def test_image_that_wants_a_newer_driver(node):
    answer = found(node.user, "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=99.1, "
                   "please update your driver to a newer version, or use an earlier cuda container")
    assert answer.codes == ["driver-too-old"] and MODULE in answer.explanation


def test_apptainer_and_enroot(node):
    text = "WARNING: Could not find any nv libraries on this host!"
    engines.install(node, "/usr/bin/apptainer", "/usr/bin/enroot")
    assert is_guess(node.user, text)
    node.remove("/etc/ld.so.cache")
    answer = found(node.user, text)
    assert answer.codes == ["stale-cache"] and is_guess(node.user.follow(answer.hints[0]), text)
    answer = found(node.user, "[ERROR] Command not found: nvidia-container-cli, see its page")
    assert (answer.codes, answer.cause["subject"]) == (["container-toolkit-missing"], "nvidia-container-cli")


@pytest.mark.parametrize(("path", "separator"),
                         [("/etc/pve/lxc/100.conf", ":"), ("/var/lib/lxc/ml/config", " =")])
@pytest.mark.parametrize("allowed", [[195, 509], [195]], ids=["stale", "absent"])
def test_lxc_container_with_an_old_major_number(node, path, separator, allowed):
    node.add_tools("sed")
    node.remove("/dev/nvidia-uvm")
    os.mknod(node.entry("/dev/nvidia-uvm"), stat.S_IFCHR, os.makedev(508, 0))
    lines = [f"lxc.cgroup2.devices.allow{separator} c {major}:* rwm" for major in allowed]
    lines += [f"lxc.mount.entry{separator} /dev/{name} dev/{name} none bind,optional,create=file"
              for name in ("nvidia-uvm", "nvidia-modeset")]
    node.write(path, "\n".join([*lines, "[snapshot]", "dev0: /dev/nvidia7"]))
    answer = node.root.ask("explain", "my GPU does not work in lxc")
    finding, = (finding for finding in answer.alarms if finding["subject"] == path)
    assert "508" in finding["summary"]
    node.root.paste(finding["hints"][0]["commands"])
    assert f"lxc.cgroup2.devices.allow{separator} c 508:* rwm\n" in node.file(path).read_text()
    assert "509" not in node.file(path).read_text()
    assert path not in [finding["subject"] for finding in node.root.ask("doctor")["findings"]]


def test_lxc_container_whose_source_is_gone(node):
    node.write("/etc/pve/lxc/100.conf", "dev0: /dev/dri/renderD129,gid=104\n")
    answer = node.root.ask("doctor")
    assert answer.codes == ["container-config-invalid"] and "will not start" in answer.explanation
    assert blocking(node) == []
    node.write("/etc/pve/lxc/100.conf", "dev0: /dev/dri/renderD129,gid=104\ntemplate: 1\n")
    expect_quiet(node.root)

    node.write("/etc/pve/lxc/101.conf", "dev0: /dev/nvidia-uvm-tools\n")
    answer = found(node.root, "TASK ERROR: Device /dev/nvidia-uvm-tools does not exist")
    assert (answer.cause["severity"], answer.commands[-1]) == ("error", "nvidia-modprobe -u -c 0")


def test_service_answers_a_user_beside_closed_files(node):
    node.start_service()
    assert node.user.ask("doctor", "--blocking")["answered_by"] == "system"
    engines.toolkit(node)
    engines.docker(node, runtimes=NVIDIA)
    engines.k3s(node)
    node.chmod("/var/lib/rancher/k3s/agent", 0o700)
    node.chmod(DAEMON_JSON, 0o600)
    node.write("/var/lib/lxc/ml/config", "", 0o640)
    node.chmod("/var/lib/lxc/ml", 0o770)
    assert node.user.ask("doctor", "--blocking")["answered_by"] == "system"
    expect_quiet(node.user)


def test_service_follows_the_engines_files(node):
    engines.docker(node)
    service = node.start_service()

    def expect(codes):
        # The second question may get the reply to the first.
        for _ in range(2):
            answer = node.user.ask("doctor")
            assert answer.codes == codes
        service.wait_for_status(lambda status: [finding["code"] for finding in status["findings"]] == codes)

    expect([])
    engines.docker(node, runtimes=NVIDIA)
    expect(["container-toolkit-missing"])
    engines.toolkit(node)
    expect([])
    node.chmod(DAEMON_JSON, 0o600)
    engines.toolkit(node, "root = /")
    expect(["container-config-invalid"])
