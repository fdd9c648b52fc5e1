"""--root: an unpacked image or sysroot, against the real loader inside it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import standins
from harness.compiler import Compiler, functions
from harness.image import LIBDIR, MULTIARCH, USER

IMAGE = "/srv/image"
NAME = "libcudart.so.12"
EMULATOR = "qemu-aarch64-static"


@pytest.fixture
def boxed(host):
    host.mkdir(f"{IMAGE}/etc")
    host.root.check("cp", "-a", "/usr", "/lib", "/lib64", "/bin", "/sbin", IMAGE)
    host.root.check("cp", "-a", "/etc/ld.so.conf", "/etc/ld.so.conf.d", f"{IMAGE}/etc")
    host.add_tools("chroot")
    return host


def ask(host, *arguments):
    return host.user.ask(*arguments, "--root", IMAGE)


@pytest.mark.parametrize("target", [f"/opt/{NAME}", f"../../../../../../opt/{NAME}"])
def test_no_link_leads_out(boxed, target):
    boxed.library(f"/opt/{NAME}")
    boxed.link(f"{IMAGE}{LIBDIR}/{NAME}", target)
    assert ask(boxed, "why", NAME).codes == ["dangling-symlink"]
    assert ask(boxed, "resolve", NAME)["path"] is None
    assert [(entry["name"], entry["problem"]) for entry in ask(boxed, "list")["libraries"]] == [
        (NAME, "dangling-symlink")]
    assert ask(boxed, "doctor").codes == ["dangling-symlink"]


@pytest.mark.parametrize("owner", [0, USER.id], ids=["roots", "unpacked-by-a-user"])
def test_repair_is_for_inside(boxed, owner):
    boxed.library(f"{IMAGE}/opt/cuda/lib64/{NAME}")
    boxed.add_tools("chown")
    boxed.root.check("chown", "-hR", str(owner), IMAGE)
    hint = next(hint for hint in ask(boxed, "why", NAME).hints if hint["needs_root"])
    assert (hint["run_in"], hint["verified"]) == ("target", True)
    assert "sudo" not in boxed.user.gpulibctl("why", NAME, "--root", IMAGE).out
    boxed.root.check("chroot", IMAGE, "sh", "-ec", "\n".join([*hint["commands"], f"try-load {NAME}"]))


def test_this_hosts_kernel_and_mounts_are_not_the_images(boxed):
    standins.runtime(boxed, f"{IMAGE}{LIBDIR}")
    boxed.mount(IMAGE, "noexec")
    answer = ask(boxed, "why", NAME)
    assert (answer["verdict"], answer["findings"], answer["unchecked"][0]["what"]) == ("loads", [],
                                                                                       "libcuda.so.1")
    assert "container's image" in ask(boxed, "why", "libcuda.so.1").advice
    assert ask(boxed, "doctor").codes == []

    standins.driver(boxed, standins.OLDER, f"{IMAGE}{LIBDIR}")
    for answer in (ask(boxed, "why", "libcuda.so.1"), ask(boxed, "doctor")):
        assert answer.codes == [] and answer["unchecked"][-1]["what"] == "the kernel driver and the devices"


def test_paths_as_a_shell_completes_them(boxed):
    answer = boxed.shell(directory="/srv").ask("why", f"{IMAGE}/usr/bin/try-load", "--root", "image/")
    assert (answer["verdict"], answer["path"]) == ("loads", "/usr/bin/try-load")


def test_root_that_is_no_directory(host):
    for root, reason in (("/srv/none", "No such file"), ("/etc/passwd", "Not a directory"),
                         ("", "must follow")):
        result = host.user.gpulibctl("why", NAME, "--root", root)
        assert (result.status, result.out) == (2, "") and reason in result.err


class Tree:
    """A copy of another Debian's loader and libc, in which that loader really runs."""

    def __init__(self, origin, top, multiarch, compiler, emulator):
        self.top, self.compiler = top, compiler
        self.libdir = f"/usr/lib/{multiarch}"
        self._emulator = [f"/{EMULATOR}"] if emulator else []
        for directory in (self.libdir, "/etc", "/usr/lib64"):
            (top / directory[1:]).mkdir(parents=True)
        for directory in ("lib", "lib64"):
            (top / directory).symlink_to(f"usr/{directory}")
        for pattern in (f"lib/{multiarch}/libc.so.6", f"lib/{multiarch}/ld-linux*", "sbin/ldconfig"):
            file = next(origin.glob(f"usr/{pattern}"), None) or next(origin.glob(pattern))
            shutil.copy(file, top / self.libdir[1:])
        loader = next((top / self.libdir[1:]).glob("ld-linux*")).name
        (top / ("usr/lib" if emulator else "usr/lib64") / loader).symlink_to(f"{self.libdir}/{loader}")
        if emulator:
            shutil.copy(emulator, top)
        self.put("/try-load", compiler.program())

    def put(self, path, built):
        (self.top / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(built, self.top / path[1:])

    def run(self, *command):
        return subprocess.run(["chroot", self.top, *self._emulator, *command], capture_output=True, text=True,
                              env={"PATH": "/usr/sbin:/usr/bin"})


@pytest.fixture(params=["GPULIB_NEWER_GLIBC", "GPULIB_ARM64_TREE"])
def tree(request, tmp_path_factory, compiler):
    origin = os.environ.get(request.param)
    emulator = shutil.which(EMULATOR) if "ARM64" in request.param else None
    if not origin or os.geteuid() != 0 or ("ARM64" in request.param and not emulator):
        pytest.skip(f"needs root, {EMULATOR}, and in {request.param} a tree made by tests/fetch-tree")
    if emulator:
        command = ["clang", "--target=aarch64-linux-gnu", f"--sysroot={origin}", "-fuse-ld=lld"]
        compiler = Compiler(tmp_path_factory.mktemp("arm64"), command)
    multiarch = "aarch64-linux-gnu" if emulator else MULTIARCH
    return Tree(Path(origin), tmp_path_factory.mktemp("tree"), multiarch, compiler, emulator)


def test_verdicts_agree_with_the_trees_own_loader(tree, build, compiler):
    make = tree.compiler.library
    newer = make("libcore.so.1", functions(["f"]), versions="V2 { f; };")
    tree.put("/opt/a/libhidden.so.1", make("libhidden.so.1"))
    tree.put("/opt/cached/libcached.so.1", make("libcached.so.1"))
    files = {
        "libcore.so.1": make("libcore.so.1", functions(["f"]), versions="V1 { f; };"),
        "libversion.so.1": make("libversion.so.1", functions(calls=["f"]), needs=[newer]),
        "libsymbol.so.1": make("libsymbol.so.1", functions(calls=["g"])),
        "libneeds.so.1": make("libneeds.so.1", needs=["libhidden.so.1"]),
        "librunpath.so.1": make("librunpath.so.1", needs=["libhidden.so.1"], flags=["-Wl,-rpath,/opt/a"]),
        "libstack.so.1": make("libstack.so.1", flags=["-Wl,-z,execstack"]),
        "libnative.so.1": compiler.library("libnative.so.1"),
    }
    for name, built in files.items():
        tree.put(f"{tree.libdir}/{name}", built)
    (tree.top / "etc/ld.so.conf").write_text("/opt/cached\n")
    assert tree.run(f"{tree.libdir}/ldconfig").returncode == 0
    tree.put("/opt/cached/libstale.so.1", make("libstale.so.1"))

    codes = {}
    for name in [*files, "libhidden.so.1", "libcached.so.1", "libstale.so.1"]:
        truth = tree.run("/try-load", name)
        reply = subprocess.run([build / "gpulibctl", "--json", "why", name, "--root", tree.top],
                               capture_output=True, env={"GPULIB_SOCKET": str(tree.top / "none")})
        answer = json.loads(reply.stdout)
        assert answer["verdict"] == ("fails" if truth.returncode else "loads"), (name, truth.stderr)
        assert truth.returncode or answer["path"] == truth.stdout
        codes[name] = [finding["code"] for finding in answer["findings"]]
    is_newer = tree.compiler is compiler
    assert codes["libstack.so.1"] == (["executable-stack"] if is_newer else [])
    assert codes["libnative.so.1"] == ([] if is_newer else ["wrong-architecture"])
    assert (codes["libstale.so.1"], codes["libversion.so.1"]) == (["stale-cache"], ["missing-symbol-version"])


def test_directory_that_holds_no_system(host):
    host.mkdir("/srv/empty")
    answer = host.user.ask("doctor", "--root", "/srv/empty")
    assert not answer.get("areas") and "holds no Linux loader" in answer["viewpoint"][0]
    for command in ("doctor", "report"):
        assert "Nothing could be checked" in host.user.gpulibctl(command, "--root", "/srv/empty").out
