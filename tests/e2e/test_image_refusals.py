"""What --root cannot examine: the exit status, and the command that makes it readable."""

import os
import shutil
import subprocess

import pytest

from harness.images import podman  # noqa: F401

QUESTIONS = [["doctor"], ["doctor", "--blocking"], ["doctor", "--json"], ["doctor", "--format", "npd"],
             ["doctor", "--format", "prometheus"], ["why", "libcuda.so.1"], ["why", "torch"], ["list"],
             ["resolve", "libcuda.so.1"], ["report"], ["report", "cuda"],
             ["explain", "libcudart.so.12: cannot open shared object file"], ["explain", "35"]]


@pytest.fixture
def ask(build, tmp_path):
    def run(*arguments, path=""):
        return subprocess.run([build / "gpulibctl", *arguments], cwd=tmp_path, capture_output=True, text=True,
                              env={"GPULIB_SOCKET": str(tmp_path / "none"), "PATH": str(path)})
    return run


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree/etc").mkdir(parents=True)
    (tmp_path / "tree/etc/motd").write_text("hello\n")
    return tmp_path / "tree"


def tools(directory, **programs):
    """A directory for PATH with these alone."""
    directory.mkdir()
    for name, program in programs.items():
        (directory / name).symlink_to(program)
    return directory


def follow(result, directory, path):
    """Runs the command of a refusal, and returns what --root is to get then."""
    message, command = result.stderr.splitlines()
    subprocess.run(["/bin/sh", "-ec", command], cwd=directory, env={"PATH": str(path)}, check=True,
                   capture_output=True)
    return message.rpartition("--root ")[2].rstrip(":")


def test_nothing_could_be_checked(ask, tree, podman, tmp_path):  # noqa: F811
    saved = podman.save(podman.import_tree(tree), tmp_path / "bare.tar")
    (tmp_path / "cut.tar").write_bytes(saved.read_bytes()[:700])
    for root in ("tree", "bare.tar", "cut.tar"):
        for question in QUESTIONS:
            result = ask(*question, "--root", root)
            assert result.returncode == 2, (root, question)
            assert "No fault" not in result.stdout and "Install" not in result.stdout
        result = ask("doctor", "--format", "nagios", "--root", root)
        assert (result.returncode, result.stdout.split()[1]) == (3, "UNKNOWN")
    result = ask("fix", "--root", "bare.tar")
    assert result.returncode == 2 and "never changes an image" in result.stderr


def test_a_static_program_alone_shows_nothing(ask, tree, podman, tmp_path):  # noqa: F811
    shutil.copy(shutil.which("ldconfig.real", path="/sbin") or "/sbin/ldconfig", tree / "app")
    podman.save(podman.import_tree(tree, command=["/app"]), tmp_path / "scratch.tar")
    for command in ("doctor", "report"):
        result = ask(command, "--root", "scratch.tar")
        assert result.returncode == 2 and "Nothing could be checked" in result.stdout


@pytest.mark.parametrize("root", ["rootfs", "./app:1", "tree/app:1", "app:1.tar", "a.b/app.sif",
                                  "docker://$(id)"])
def test_a_mistyped_path_is_no_name(ask, tree, root):
    result = ask("doctor", "--root", root)
    assert result.returncode == 2 and result.stderr.endswith(": No such file or directory\n")


@pytest.mark.parametrize("root, tool, command", [
    ("ubuntu:24.04", "docker", "docker save -o ubuntu-24.04.tar ubuntu:24.04"),
    ("example.org/team/app", "nerdctl", "nerdctl save -o app.tar example.org/team/app"),
    ("docker://app:1", "skopeo", "skopeo copy docker://app:1 oci-archive:app-1.tar"),
    ("docker://app@sha256:0f", "apptainer", "apptainer build --sandbox app-root docker://app@sha256:0f"),
])
def test_the_command_is_of_the_tool_that_is_here(ask, tmp_path, root, tool, command):
    result = ask("doctor", "--root", root, path=tools(tmp_path / "bin", **{tool: "/bin/true"}))
    assert (result.returncode, result.stderr.splitlines()[1].strip()) == (2, command)
    assert "is installed" in ask("doctor", "--root", root).stderr


def test_a_name_is_saved_and_nothing_is_overwritten(ask, tree, podman, tmp_path):  # noqa: F811
    name = podman.import_tree(tree)
    (tmp_path / "app-1.tar").write_text("mine")
    result = ask("doctor", "--root", name, path=tools(tmp_path / "bin", podman=shutil.which("podman")))
    tool, *words, saved, given = result.stderr.splitlines()[1].split()
    podman(*words, tmp_path / saved, given)
    assert (tool, (tmp_path / "app-1.tar").read_text()) == ("podman", "mine")
    assert f"Inside {tmp_path / saved}" in ask("doctor", "--root", saved).stdout


@pytest.mark.parametrize("start", [b"", b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC".ljust(32768, b"\0")],
                         ids=["squashfs", "sif"])
def test_a_squashfs_is_unpacked(ask, tree, tmp_path, start):
    if not shutil.which("mksquashfs"):
        pytest.skip("needs squashfs-tools")
    subprocess.run(["mksquashfs", tree, tmp_path / "packed", "-quiet", "-no-progress"], check=True)
    name = "-it's $(touch hit) IN OUT.img"
    (tmp_path / name).write_bytes(start + (tmp_path / "packed").read_bytes())
    path = tools(tmp_path / "bin", unsquashfs=shutil.which("unsquashfs"), touch=shutil.which("touch"))
    result = ask("doctor", f"--root={name}", path=path)
    assert result.returncode == 2
    assert (tmp_path / follow(result, tmp_path, path) / "etc/motd").read_text() == "hello\n"
    assert "hit" not in os.listdir(tmp_path)
