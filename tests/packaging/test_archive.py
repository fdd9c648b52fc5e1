"""The relocatable archive, unpacked by a user on systems that have none of our dependencies."""

import os
import shutil
import stat
import subprocess

import pytest

from harness import vendors
from harness.compiler import Compiler
from harness.host import NVIDIA, FakeHost
from harness.image import SETTINGS, USER, libraries_of
from harness.service import wait_for
from harness.standins import MODULE

pytestmark = pytest.mark.slow

TOP = f"{USER.home}/my tools/gpu $lib: ü"
DEPENDENCIES = ("libuv.so.1", "libsqlite3.so.0", "libz.so.1", "libelf.so.1", "libjson-c.so.5", "libkmod.so.2",
                "libsystemd.so.0")
GLIBC = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "libnss_files.so.2", "libnss_sss.so.2")
TREES = {"debian-12": "GPULIB_BARE_12_TREE", "debian-13": "GPULIB_BARE_13_TREE",
         "glibc-2.28": "GPULIB_OLD_GLIBC"}
CUDART = "libcudart.so.12"
LIB = f"{USER.home}/lib"


def add_shell(top):
    """A tree that is only a glibc gets this machine's sh and env, with their own loader out of its way."""
    programs = [shutil.which(name) for name in ("sh", "env")]
    (top / "tools").mkdir()
    for library in libraries_of(programs):
        shutil.copy(library, top / "tools")
    [loader] = (top / "tools").glob("ld-*")
    for program in programs:
        subprocess.run(["patchelf", "--set-interpreter", f"/tools/{loader.name}", "--set-rpath", "/tools",
                        shutil.copy(program, top / "usr/bin")], check=True)


@pytest.fixture(scope="module", params=TREES)
def tree(request, fetched):
    return fetched(TREES[request.param])


@pytest.fixture(scope="module")
def image(tree, unpacked, tmp_path_factory):
    top = tmp_path_factory.mktemp("bare") / "top"
    unused = shutil.ignore_patterns("dev", "share", "include", "*.a", *(f"{name}*" for name in DEPENDENCIES))
    shutil.copytree(tree, top, symlinks=True, ignore=unused)
    if not (top / "usr/bin/env").exists():
        add_shell(top)
    for directory in ("dev", "proc", "root", "tmp", "var/proc-driver", USER.home[1:]):
        (top / directory).mkdir(parents=True, exist_ok=True)
    # Unpacking Debian 12 does not merge /bin into /usr.
    if not (top / "usr/bin/sh").exists():
        (top / "usr/bin/sh").symlink_to("/bin/sh")
    elif not (top / "bin").exists():
        (top / "bin").symlink_to("usr/bin")
    (top / "tmp").chmod(0o1777)
    os.chown(top / USER.home[1:], USER.id, USER.id)
    os.mknod(top / "dev/null", stat.S_IFCHR, os.stat("/dev/null").st_rdev)
    (top / "dev/null").chmod(0o666)
    (top / "etc/passwd").write_text(SETTINGS["etc/passwd"])
    (top / "etc/nsswitch.conf").write_text("passwd: sss files\n")
    shutil.copytree(unpacked, top / TOP[1:])
    return top


@pytest.fixture(scope="module")
def native_compiler(tree, compiler, tmp_path_factory):
    """What it builds runs on the tree."""
    if not (tree / "usr/lib64/libc.so").exists():
        return compiler
    command = ("gcc", f"--sysroot={tree}", f"-B{tree}/usr/lib64", "-Wl,--no-as-needed", "-ldl")
    return Compiler(tmp_path_factory.mktemp("built"), command)


@pytest.fixture
def host(image, native_compiler):
    with FakeHost(image, native_compiler) as host:
        host.root.check("/sbin/ldconfig")
        host.set_gpu(NVIDIA)
        host.load_module(MODULE)
        host.program("/usr/bin/try-load")
        host.link("/usr/local/bin/gpulibctl", f"{TOP}/bin/gpulibctl")
        yield host


def break_libraries(host, names):
    for name in names:
        host.write(f"/opt/broken/{name}", "")
    return "/opt/broken"


def test_fault_is_found_and_repaired_without_root(host):
    host.library(f"{USER.home}/.local/lib/{CUDART}.4.127")
    assert host.user.load(CUDART).verdict == "fails"
    answer = host.user.why(CUDART)
    assert (answer.codes, answer["answered_by"]) == (["not-on-search-path"], "private")
    hint = next(hint for hint in answer.hints if not hint["needs_root"])
    assert host.user.paste(hint["commands"]).load(CUDART).verdict != "fails"


def test_it_runs_by_any_path_and_without_proc(host):
    host.link(f"{USER.home}/g", "../../usr/local/bin/gpulibctl")
    for _ in ("with /proc", "without"):
        for directory, path in [("/", f"{TOP}/bin/gpulibctl"), (TOP, "bin/gpulibctl"), (USER.home, "./g")]:
            assert "/libm.so.6" in host.shell(directory=directory).check(path, "resolve", "libm.so.6")
        subprocess.run(["nsenter", "--target", str(host.pid), "--mount", "umount", "--quiet", "--lazy",
                        f"{os.readlink(f'/proc/{host.pid}/root')}/proc"])
        assert not host.entry("/proc/1").exists()


def test_a_user_can_run_the_service(host):
    socket = f"{USER.home}/socket"
    shell = host.shell(GPULIB_SOCKET=socket)
    service = shell.start(f"{TOP}/bin/gpulibd", "--socket", socket, "--state-directory", USER.home)
    try:
        wait_for(lambda: host.entry(socket).exists() and shell.ask("status")["service"]["settled"])
        host.library(f"/opt/cuda/lib64/{CUDART}.4.127")
        assert wait_for(lambda: shell.ask("history", CUDART)["events"])[0]["kind"] == "appeared"
        assert shell.ask("status")["service"]["history_file"] == f"{USER.home}/history.db"
    finally:
        host.close()
        service.communicate()


def test_probe_computes_with_the_hosts_own_libc(host):
    host.library(f"{LIB}/libcuda.so.1", vendors.CUDA)
    shell = host.shell(LD_LIBRARY_PATH=f"{break_libraries(host, DEPENDENCIES)}:{LIB}")
    answer = shell.ask("probe")
    assert answer["devices"] and {device["result"] for device in answer["devices"]} == {"ok"}


def test_run_sees_what_a_child_opens(host):
    host.write(f"{LIB}/{CUDART}", "")
    shell = host.shell(LD_LIBRARY_PATH=f"{break_libraries(host, DEPENDENCIES)}:{LIB}")
    answer = shell.ask("run", "--", "sh", "-c", f"try-load {CUDART} 2>/dev/null")
    assert (answer.codes, answer.cause["subject"]) == (["invalid-file"], f"{LIB}/{CUDART}")


def test_it_names_a_libc_that_stops_everything_else(host):
    shell = host.shell(LD_LIBRARY_PATH=break_libraries(host, DEPENDENCIES + GLIBC))
    assert "file too short" in shell.run("try-load", CUDART).err
    for question in (["why", "/usr/bin/try-load"], ["run", "--", "try-load", CUDART], ["probe"]):
        answer = shell.ask(*question)
        assert answer.status == 1 and answer.cause["subject"].startswith("/opt/broken/"), answer
    for command in ("doctor", "list", "status", "report"):
        result = shell.gpulibctl(command)
        assert result.status in (0, 1) and result.out and not result.err, result


def test_preloaded_library_is_not_run(host):
    host.library(f"{LIB}/libbomb.so", "__attribute__((constructor)) void bomb(void) { __builtin_trap(); }")
    for variable in ("LD_PRELOAD", "LD_AUDIT"):
        shell = host.shell(**{variable: f"{LIB}/libbomb.so"})
        assert shell.run("try-load", "libm.so.6").status != 0
        assert shell.why("libm.so.6")["verdict"] == "loads"


def test_report_hides_the_users_name_without_name_services(host):
    host.write("/srv/ada/libcuda.so.1", "")
    report = host.shell(HOME="/", LD_LIBRARY_PATH="/srv/ada").gpulibctl("report", "libcuda.so.1").out
    assert "/srv/USER" in report and "/srv/ada" not in report
