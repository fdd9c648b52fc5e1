"""The loader finds no file."""

import pytest

from harness import standins
from harness.expect import BOTH, cause, expect_fault, expect_healthy
from harness.image import LIBDIR
from harness.standins import MODULE, OLDER

ABSENT = "cannot open shared object file: No such file or directory"
TOOLKIT = "/usr/local/cuda-12.4/lib64"


@cause("not-installed")
def test_library_that_is_nowhere(host):
    answer = expect_fault(host.user, "libOpenCL.so.1", "not-installed", says=ABSENT, repairs=())
    assert answer["path"] is None
    assert answer.commands == ["apt-get install ocl-icd-libopencl1"]


def test_missing_dependency_is_reported_with_its_chain(host):
    host.library(f"{LIBDIR}/libinner.so.1", needs=["libvulkan.so.1"])
    host.library(f"{LIBDIR}/libouter.so.1", needs=["libinner.so.1"])
    answer = expect_fault(host.user, "libouter.so.1", "not-installed", says="libvulkan.so.1", repairs=())
    assert answer.cause["subject"] == "libvulkan.so.1"
    assert [host.real_path(path) for path in answer.cause["needed_by"]] == [
        f"{LIBDIR}/libinner.so.1", f"{LIBDIR}/libouter.so.1"]


def test_libraries_of_one_toolkit_are_missed_together(host):
    host.program("/usr/bin/train", needs=["libcublas.so.12", "libcufft.so.11", "libcurand.so.10"])
    answer = expect_fault(host.user, "/usr/bin/train", "not-installed", says="libcublas.so.12", repairs=())
    assert "libcufft.so.11" in answer.explanation and "libcurand.so.10" in answer.explanation


@cause("not-on-search-path")
@pytest.mark.parametrize("directory", [TOOLKIT, "/opt/nvidia/hpc_sdk/Linux/24.3/math_libs/lib64",
                                       f"{LIBDIR}/nvidia/current", "/usr/local/lib64"])
def test_library_in_a_directory_that_is_not_searched(host, directory):
    host.library(f"{directory}/libnvJitLink.so.12.4.127")
    answer = expect_fault(host.user, "libnvJitLink.so.12", "not-on-search-path", says=ABSENT, repairs=BOTH)
    assert directory in answer.explanation


@pytest.mark.parametrize("variables, directory", [
    ({"VIRTUAL_ENV": "/home/ada/venv"}, "/home/ada/venv/lib/python3.12/site-packages/nvidia/nvjitlink/lib"),
    ({"CONDA_PREFIX": "/home/ada/conda/envs/ml"}, "/home/ada/conda/envs/ml/lib"),
    ({"CUDA_HOME": "/home/ada/sdk/"}, "/home/ada/sdk/lib64"),
    ({}, "/home/ada/.local/lib"),
], ids=["venv", "conda", "CUDA_HOME", "home"])
def test_library_under_a_prefix_of_the_caller(host, variables, directory):
    host.library(f"{directory}/libnvJitLink.so.12")
    answer = expect_fault(host.shell(**variables), "libnvJitLink.so.12", "not-on-search-path", says=ABSENT,
                          repairs=["user"])
    assert "root" not in answer.repairs


def test_runpath_is_not_inherited(host):
    host.library("/opt/app/lib/libleaf.so.1")
    host.library("/opt/app/lib/libbranch.so.1", needs=["libleaf.so.1"])
    host.program("/opt/app/bin/app", needs=["libbranch.so.1"],
                 flags=["-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib"])
    expect_fault(host.user, "/opt/app/bin/app", "not-on-search-path", says="libleaf.so.1", repairs=BOTH)


@pytest.mark.parametrize("value", ["/opt/app/lib64", "/opt/app/lib/libplug.so.1"], ids=["lib64", "file"])
def test_library_path_that_just_misses(host, value):
    host.library("/opt/app/lib/libplug.so.1")
    expect_fault(host.shell(LD_LIBRARY_PATH=value), "libplug.so.1", "not-on-search-path", says=ABSENT,
                 repairs=["user"])


@cause("stale-cache")
def test_library_installed_after_the_last_ldconfig(host):
    host.library("/usr/local/lib/libOpenCL.so.1.0.0")
    answer = expect_fault(host.user, "libOpenCL.so.1", "stale-cache", says=ABSENT, repairs=BOTH)
    assert answer.hints[0]["commands"] == ["ldconfig"]


def test_cache_that_names_a_directory_which_is_gone(host):
    host.library("/opt/rocm-5.7/lib/libhsa-runtime64.so.1")
    host.register("/opt/rocm-5.7/lib", "10-old")
    host.library("/opt/rocm-6.1/lib/libhsa-runtime64.so.1")
    host.register("/opt/rocm-6.1/lib", "20-new")
    host.remove("/opt/rocm-5.7")
    expect_fault(host.user, "libhsa-runtime64.so.1", "stale-cache", says=ABSENT, repairs=BOTH)


@pytest.mark.parametrize("content", [b"", b"glibc-ld.so.cache1.1" + b"\xff" * 40], ids=["empty", "junk"])
def test_cache_that_is_damaged(host, content):
    host.library("/usr/local/lib/libOpenCL.so.1")
    host.write("/etc/ld.so.cache", content)
    expect_fault(host.user, "libOpenCL.so.1", "stale-cache", says=ABSENT, repairs=BOTH)


@cause("missing-soname-link")
def test_driver_file_without_its_link(host):
    standins.driver(host, link=False)
    answer = expect_fault(host.user, "libcuda.so.1", "missing-soname-link", says=ABSENT, repairs=BOTH)
    assert answer.hints[0]["commands"] == ["ldconfig"]


def test_file_without_its_link_where_ldconfig_does_not_look(host):
    host.library("/home/ada/sdk/libnvJitLink.so.12.4.127", link=False)
    expect_fault(host.shell(LD_LIBRARY_PATH="/home/ada/sdk"), "libnvJitLink.so.12", "missing-soname-link",
                 says=ABSENT, repairs=["user"])


@cause("missing-dev-link")
def test_bare_name_without_its_link(host):
    host.library(f"{LIBDIR}/libOpenCL.so.1.0.0")
    host.ldconfig()
    answer = expect_fault(host.user, "libOpenCL.so", "missing-dev-link", says=ABSENT, repairs=BOTH)
    for repair in answer.repairs.values():
        assert "libOpenCL.so.1" in repair.hint["summary"]


@cause("dangling-symlink")
def test_link_to_the_driver_before_the_upgrade(host):
    old = standins.driver(host, OLDER)
    host.ldconfig()
    host.remove(old)
    standins.driver(host, link=False)
    answer = expect_fault(host.user, "libcuda.so.1", "dangling-symlink", says=ABSENT, repairs=BOTH)
    assert OLDER in answer.explanation and MODULE in answer.explanation
    assert answer.hints[0]["needs_root"]


def test_chain_of_alternatives_is_mended_where_it_breaks(host):
    standins.driver(host, directory=f"{LIBDIR}/nvidia/current")
    host.link("/etc/alternatives/libcuda", f"{LIBDIR}/nvidia/tesla-470/libcuda.so.1")
    host.link(f"{LIBDIR}/libcuda.so.1", "/etc/alternatives/libcuda")
    answer = expect_fault(host.user, "libcuda.so.1", "dangling-symlink", says=ABSENT, repairs=BOTH)
    repaired = answer.repairs["root"].shell.host
    assert str(repaired.entry(f"{LIBDIR}/libcuda.so.1").readlink()) == "/etc/alternatives/libcuda"


def test_dangling_link_with_nothing_to_point_at(host):
    host.link(f"{LIBDIR}/libvulkan.so.1", "libvulkan.so.1.3.239")
    answer = expect_fault(host.user, "libvulkan.so.1", "dangling-symlink", says=ABSENT, repairs=())
    assert "libvulkan1" in " ".join(answer.commands)


@cause("symlink-loop")
def test_links_that_point_at_each_other(host):
    standins.driver(host, link=False)
    host.link(f"{LIBDIR}/libcuda.so.1", "libcuda.so")
    host.link(f"{LIBDIR}/libcuda.so", "libcuda.so.1")
    expect_fault(host.user, "libcuda.so.1", "symlink-loop", says="libcuda.so.1: cannot open", repairs=BOTH)


def test_loop_ends_the_library_path_before_a_good_copy(host):
    host.link("/opt/first/libplug.so.1", "libplug.so.1")
    host.library("/opt/second/libplug.so.1")
    expect_fault(host.shell(LD_LIBRARY_PATH="/opt/first:/opt/second"), "libplug.so.1", "symlink-loop",
                 says="libplug.so.1: cannot open", repairs=["user"])


@cause("wrong-version")
def test_only_another_major_is_here(host):
    standins.runtime(host, TOOLKIT)
    host.register(TOOLKIT)
    answer = expect_fault(host.user, "libcudart.so.11.0", "wrong-version", says=ABSENT, repairs=())
    assert "libcudart.so.12" in answer.explanation
    assert not any(command.startswith("ln ") for command in answer.commands)


def test_link_across_majors_is_a_warning(host):
    host.library(f"{LIBDIR}/libamdhip64.so.6.1.0")
    host.link(f"{LIBDIR}/libamdhip64.so.5", "libamdhip64.so.6")
    assert host.user.load("libamdhip64.so.5").verdict == "loads"
    answer = host.user.why("libamdhip64.so.5")
    assert (answer["verdict"], answer.codes, answer.status) == ("loads", ["wrong-version"], 0)
    assert answer.cause["severity"] == "warning" and answer.hints


@cause("environment-ignored")
@pytest.mark.parametrize("mode", [0o4755, 0o2755], ids=["setuid", "setgid"])
def test_privileged_program_ignores_the_library_path(host, mode):
    host.library(f"{TOOLKIT}/libnvJitLink.so.12")
    host.program("/usr/bin/monitor", mode=mode, needs=["libnvJitLink.so.12"])
    answer = expect_fault(host.shell(LD_LIBRARY_PATH=TOOLKIT), "/usr/bin/monitor", "environment-ignored",
                          says=ABSENT, repairs=["root"])
    assert "user" not in answer.repairs


def test_setuid_bit_means_nothing_to_its_owner_or_on_a_nosuid_mount(host):
    host.library(f"{TOOLKIT}/libnvJitLink.so.12")
    host.program("/srv/bin/monitor", mode=0o4755, needs=["libnvJitLink.so.12"])
    expect_healthy(host.shell(host.root.account, LD_LIBRARY_PATH=TOOLKIT), "/srv/bin/monitor")
    host.mount("/srv", "nosuid")
    expect_healthy(host.shell(LD_LIBRARY_PATH=TOOLKIT), "/srv/bin/monitor")
