"""gpulib's reading of the engines' files against the real programs', which are unpacked and start nothing."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from harness import engines
from harness.engines import CONTAINERD_FILE, DAEMON_JSON, cri_table

pytestmark = pytest.mark.slow

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
NVIDIA = '"runtimes": {"nvidia": {"path": "nvidia-container-runtime"}}'
# Releases differ on an empty file, and on text after the object, so those are left out.
DAEMON_FILES = ["{}", f"{{{NVIDIA}}}", f"{{{NVIDIA},}}", f"{{{NVIDIA}", "[]",
                f"// a comment\n{{{NVIDIA}}}", "{'debug': true}", '{"debug": True}',
                '{"default-runtime": "nvidia"}', f'{{"default-runtime": "nvidia", {NVIDIA}}}']
IMPORTS = 'imports = ["more.toml"]\n'
CONTAINERD_FILES = [
    (cri_table(1), ""), (cri_table(1, default="nvidia"), ""), (cri_table(2, default="nvidia"), ""),
    (f"version = 2\n{cri_table(2)}", ""), (f"version = 2\n{cri_table(2, default='nvidia')}", ""),
    (f"version = 2\n{cri_table(3, default='nvidia')}", ""),
    (f"version = 2\n{IMPORTS}", f"version = 2\n{cri_table(2, default='nvidia')}"),
    (f"version = 2\n{IMPORTS}{cri_table(2, default='nvidia')}", f"version = 2\n{cri_table(2, program=None)}"),
    (f"version = 2\n{IMPORTS}{cri_table(2, default='nvidia')}", "version = 2\noom_score = 1\n"),
    (f"version = 2\n{IMPORTS}{cri_table(2, default='nvidia')}", f"version = 2\n{cri_table(2)}"),
    (f'version = 2\nimports = ["gone.toml"]\n{cri_table(2)}', ""), (f"version = 2\n{cri_table(2) * 2}", ""),
]


@pytest.fixture
def packages():
    if not os.environ.get("GPULIB_ENGINE_PACKAGES"):
        pytest.skip("tests/run --all unpacks Docker and containerd")
    return Path(os.environ["GPULIB_ENGINE_PACKAGES"])


@pytest.fixture
def node(installed):
    engines.nvml(installed)
    engines.toolkit(installed)
    return installed


def test_dockerd_refuses_the_same_files(node, packages):
    engines.docker(node)
    # It reads its file, and then ends because it is not root. That user gets both as descriptors.
    with open(packages / "docker.io/usr/sbin/dockerd") as program:
        for text in DAEMON_FILES:
            node.write(DAEMON_JSON, text)
            with open(node.file(DAEMON_JSON)) as file:
                command = [*NOBODY, f"/dev/fd/{program.fileno()}", "--config-file", "/dev/stdin"]
                said = subprocess.run(command, stdin=file, pass_fds=[program.fileno()], capture_output=True,
                                      text=True).stderr
            is_refused = "unable to configure the Docker daemon" in said
            assert is_refused or "needs to be started with root" in said, said
            assert bool(node.root.ask("doctor").codes) == is_refused, (text, said)


def test_containerd_has_the_same_runtimes(node, packages):
    engines.node(node)
    program = packages / "containerd/usr/bin/containerd"
    node.write("/usr/bin/containerd", program, 0o755)
    for main, imported in CONTAINERD_FILES:
        node.write(CONTAINERD_FILE, main)
        node.write("/etc/containerd/more.toml", imported)
        dump = subprocess.run([program, "--config", node.file(CONTAINERD_FILE), "config", "dump"],
                              capture_output=True, text=True)
        expected = ["container-config-invalid"]
        if dump.returncode == 0:
            cri = tomllib.loads(dump.stdout)["plugins"]["io.containerd.grpc.v1.cri"]["containerd"]
            expected = (["container-runtime-not-configured"] if "nvidia" not in cri["runtimes"]
                        else [] if cri["default_runtime_name"] == "nvidia"
                        else ["container-runtime-not-selected"])
        answer = node.root.ask("explain", "Incompatible strategy detected auto")
        shown = [finding["code"] for finding in answer.alarms if "from_text" not in finding]
        assert shown == expected, (main, imported, dump.stderr)
