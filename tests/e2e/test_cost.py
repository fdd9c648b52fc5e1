"""What a failing question costs, as counts that no load on the machine changes: files read, and memory."""

import os
import re
from collections import Counter

import pytest

from harness import standins
from harness.compiler import functions
from harness.expect import expect_fault
from harness.image import LIBDIR

LISTS = "/var/lib/dpkg/info"


def files_opened(shell, *arguments):
    """How often gpulibctl and its private instance open each file or directory for reading."""
    host = shell.host
    shell.gpulibctl_under_strace(["-y", "-e", "trace=/^open", "-o", "/tmp/trace"], *arguments)
    calls = [line for line in host.file("/tmp/trace").read_text().splitlines() if "O_PATH" not in line]
    return Counter(re.findall(r"= \d+<([^>]*)>", "\n".join(calls)))


def lists_opened(shell, *arguments):
    return {path: n for path, n in files_opened(shell, *arguments).items() if path.startswith(LISTS)}


def as_dpkg_leaves_it(host, path):
    os.utime(host.file(path), (1_700_000_000, 1_700_000_000))


@pytest.fixture
def crowded(host):
    """It has more packages than gpulib reads without a reason."""
    host.mkdir(LISTS)
    lists = host.file(LISTS)
    for number in range(1000):
        (lists / f"p{number}.list").write_text(f"/usr/share/doc/p{number}\n{LIBDIR}/libp{number}.so.1\n")
    return host


def test_mixed_cudnn_reads_no_list_twice(crowded):
    crowded.library("/opt/new/libcudnn.so.9")
    for part in standins.CUDNN_PARTS:
        crowded.library(f"/opt/new/libcudnn_{part}.so.9", functions([f"{part}_new"]))
    for name in ("libcudnn", "libcudnn_ops"):
        crowded.library(f"/opt/old/{name}.so.9.0.0")
    crowded.register("/opt/old", "a")
    crowded.register("/opt/new", "b")
    crowded.library("/opt/old/libcudnn_cnn.so.9", functions(calls=["ops_new"]),
                    needs=[crowded.library("/opt/new/libcudnn_ops.so.9", functions(["ops_new"]))])
    crowded.ldconfig()
    assert "shadowed" in crowded.user.why("libcudnn.so.9").codes
    assert lists_opened(crowded.user, "why", "libcudnn.so.9") == {}


@pytest.mark.parametrize("path, package", [
    (f"{LIBDIR}/libvulkan.so.1.3.239", "libvulkan1:amd64"),
    (f"{LIBDIR}/libOpenCL.so.1.0.0", "ocl-icd-libopencl1:amd64"),
    (f"{LIBDIR}/libnvidia-ml.so.535.183.01", "libnvidia-ml1:amd64"),
    ("/usr/local/cuda-12.2/targets/x86_64-linux/lib/libcublas.so.12.2.5.6", "libcublas-12-2"),
    ("/usr/local/cuda-12.2/targets/x86_64-linux/lib/libnvrtc.so.12.2.140", "cuda-nvrtc-12-2"),
])
def test_likely_package_is_the_only_one_read(crowded, path, package):
    crowded.write(path, "")
    crowded.write(f"{LISTS}/{package}.list", path + "\n")
    assert crowded.user.why(path).commands == [f"apt-get install --reinstall {package}"]
    assert lists_opened(crowded.user, "why", path) == {f"{LISTS}/{package}.list": 1}


@pytest.mark.parametrize("path, others", [
    (f"{LIBDIR}/libvulkan.so.1", []),
    ("/opt/rocm-6.0.0/lib/libamdhip64.so.6", []),
    ("/usr/local/cuda-12.2/lib64/libnppc.so.12", ["cuda-toolkit-12-2-config-common"]),
])
def test_unlikely_package_is_found_in_one_pass(crowded, path, others):
    crowded.write(path, "")
    crowded.write(f"{LISTS}/unheard-of.list", path + "\n")
    for package in others:
        crowded.write(f"{LISTS}/{package}.list", "")
    assert crowded.user.why(path).commands == ["apt-get install --reinstall unheard-of"]
    assert set(lists_opened(crowded.user, "why", path).values()) == {1}


def test_sound_file_has_an_unlikely_package_if_dpkg_wrote_it(crowded):
    standins.stub(crowded, LIBDIR)
    crowded.ldconfig()
    path = crowded.real_path(f"{LIBDIR}/libcuda.so.1")
    crowded.write(f"{LISTS}/unheard-of.list", path + "\n")
    assert lists_opened(crowded.user, "why", "libcuda.so.1") == {}
    as_dpkg_leaves_it(crowded, path)
    assert "the package unheard-of" in crowded.user.why("libcuda.so.1").explanation


@pytest.mark.parametrize("directory", ["/home/ada/lib", "/usr/local/lib", "/usr/local/cuda-12.2/lib64"])
def test_no_list_is_read_where_no_package_goes(crowded, directory):
    path = f"{directory}/libcublas.so.12"
    crowded.write(path, "")
    assert crowded.user.why(path).codes == ["invalid-file"]
    assert lists_opened(crowded.user, "why", path) == {}


def test_simulated_ldconfig_reads_only_what_changed_since_the_real_one(host):
    for name in ("libstill", "libchanged"):
        host.library(f"{LIBDIR}/{name}.so.1.0")
    host.library("/opt/cuda/lib64/libcublas.so.12")
    cache = host.file("/etc/ld.so.cache")
    while cache.stat().st_ctime_ns <= host.entry(f"{LIBDIR}/libchanged.so.1").lstat().st_ctime_ns:
        host.ldconfig()
    os.utime(host.file(f"{LIBDIR}/libchanged.so.1.0"))

    opened = files_opened(host.user, "why", "libcublas.so.12")
    assert (opened[f"{LIBDIR}/libstill.so.1.0"], opened[f"{LIBDIR}/libchanged.so.1.0"]) == (0, 1)
    assert opened["/etc/ld.so.conf"] == 1
    expect_fault(host.user, "libcublas.so.12", "not-on-search-path", says="No such file", repairs=["root"])


def test_long_library_path_costs_doctor_little_memory(host):
    if b"__asan_init" in host.file("/usr/bin/gpulibd").read_bytes():
        pytest.skip("AddressSanitizer's memory is most of the figure")
    needs = [host.library(f"{LIBDIR}/libneeded{number}.so.1") for number in range(6)]
    for major in range(30):
        host.library(f"{LIBDIR}/libcurand.so.{major}", needs=needs)
    host.ldconfig()
    directories = [f"/opt/software/App{number}/1.0-GCCcore-12.3.0/lib" for number in range(300)]
    for directory in directories:
        host.mkdir(directory)
    host.add_tools("time")

    shell = host.shell(LD_LIBRARY_PATH=":".join(directories))
    result = shell.run("time", "--quiet", "--format=%M", "gpulibctl", "doctor")
    assert result.status in (0, 1) and int(result.err) < 32 << 10, result


def test_module_is_found_among_many(host):
    host.library("/opt/sw/libcudart.so.12")
    host.write("/opt/modules/cuda/12.2.lua", 'prepend_path("LD_LIBRARY_PATH", "/opt/sw")\n')
    host.mkdir("/opt/modules/App")
    crowd = host.file("/opt/modules/App")
    for number in range(12000):
        (crowd / f"{number}.lua").touch()
    assert "module load cuda/12.2" in host.shell(MODULEPATH="/opt/modules").why("libcudart.so.12").commands


def test_repair_is_simulated_for_a_program_with_hundreds_of_run_paths(host):
    directories = [f"/opt/spack/p{number}" for number in range(330)]
    first = host.library(f"{directories[0]}/libp000.so.1")
    needs = []
    for number, directory in enumerate(directories):
        name = f"libp{number:03}.so.1"
        host.write(f"{directory}/{name}", first.read_bytes().replace(b"libp000.so.1", name.encode()))
        needs.append(host.file(f"{directory}/{name}"))
    needs.append(host.library("/opt/cuda/lib64/libcublas.so.12"))
    host.program("/opt/bin/app", needs=needs,
                 flags=[f"-Wl,--disable-new-dtags,-rpath,{':'.join(directories)}"])
    expect_fault(host.user, "/opt/bin/app", "not-on-search-path", says="No such file", repairs=["user"])


def test_debians_python_packages_are_not_read_for_a_plain_question(host):
    site = "/usr/lib/python3/dist-packages"
    host.program("/usr/bin/python3.11")
    host.link("/usr/bin/python3", "python3.11")
    host.write("/usr/lib/python3.11/os.py", "")
    host.library(f"{site}/apt/apt.so")
    host.write(f"{site}/apt-1.0.dist-info/RECORD", "apt/apt.so,,\n")
    host.write("/usr/local/lib/python3.11/dist-packages/six-1.0.dist-info/RECORD", "six.py,,\n")
    opened = files_opened(host.user, "why", "libcublas.so.12")
    assert [path for path in opened if path.endswith("RECORD")] == [
        "/usr/local/lib/python3.11/dist-packages/six-1.0.dist-info/RECORD"]
