"""The product works wherever it is installed, and however broken the caller's environment is."""

import os
import subprocess

import pytest

from harness.expect import expect_healthy
from harness.image import PRODUCT, is_sanitized, is_static, needed_names

PREFIX = "/srv/odd prefix/ü"


def test_client_needs_at_most_libc(build):
    if is_sanitized(build):
        pytest.skip("a sanitized build needs the sanitizers' libraries")
    assert {name for name in needed_names(build / "gpulibctl") if not name.startswith("ld-")} <= {"libc.so.6"}


def test_broken_library_path_does_not_reach_the_daemon(host, build):
    # libc stays whole, since the program that tells the truth needs it.
    names = set(needed_names(build / "gpulibd")) - set(needed_names(build / "gpulibctl")) - {"libc.so.6"}
    assert any(name.startswith("libjson-c") for name in names)
    for name in names:
        host.write(f"/opt/broken/{name}", "")
    shell = host.shell(LD_LIBRARY_PATH="/opt/broken")
    assert "file too short" in shell.run("gpulibd", "--version").err
    expect_healthy(shell, "libc.so.6")


def test_static_client_diagnoses_a_broken_libc(host, build):
    if not is_static(build / "gpulibctl"):
        pytest.skip("this build's gpulibctl needs libc")
    host.write("/opt/broken/libc.so.6", "")
    shell = host.shell(LD_LIBRARY_PATH="/opt/broken")
    assert "file too short" in shell.load("libc.so.6").message
    answer = shell.why("libc.so.6")
    assert (answer["verdict"], answer.cause["subject"]) == ("fails", "/opt/broken/libc.so.6")


def test_installed_tree_works_under_any_prefix(host, build, tmp_path):
    subprocess.run(["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", tmp_path],
                   check=True)
    installed_prefix = next(tmp_path.rglob("bin/gpulibctl")).parent.parent
    for file in installed_prefix.rglob("*"):
        if file.is_file():
            host.write(f"{PREFIX}/{file.relative_to(installed_prefix)}", file, file.stat().st_mode)
    for name in PRODUCT:
        host.remove(f"/usr/bin/{name}")
    host.link("/home/ada/bin/gpulibctl", f"{PREFIX}/bin/gpulibctl")
    for directory in (f"{PREFIX}/bin", "/home/ada/bin"):
        answer = expect_healthy(host.shell(PATH=f"{directory}:{os.defpath}"), "libc.so.6")
        assert answer["answered_by"] == "private"


def test_missing_daemon_is_named(host):
    host.remove("/usr/bin/gpulibd")
    result = host.user.gpulibctl("why", "libc.so.6")
    assert (result.status, result.out) == (2, "") and "/usr/bin/gpulibd" in result.err
