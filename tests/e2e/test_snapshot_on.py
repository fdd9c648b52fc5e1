"""`why THING --on FILE`, held against copying the thing to the snapshot's machine and starting it there."""

import io
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness import snapshots, standins
from harness.compiler import functions
from harness.host import NVIDIA
from harness.image import LIBDIR, USER
from harness.wheels import INTERPRETER, Venv

from .test_gpu_code import RTX_5090, USUAL, section
from .test_image_needs import AARCH64, TREE, Workshop

FILE = "/srv/there.snapshot"
TOP = f"{USER.home}/project"
APP = f"{TOP}/bin/app"
BESIDE = "-Wl,-rpath,$ORIGIN/../lib"
WORKS = "__attribute__((constructor)) static void start(void) { _Exit(0); }"


class Pair:
    """The asker's machine, which has no GPU, and one on which CUDA works."""

    def __init__(self, host):
        self.here, self.there = host, host.clone()
        standins.driver(self.there)
        self.there.ldconfig()
        host.unload_module()
        host.set_gpu(0x1a03)

    def record(self, *arguments, **variables):
        self.here.write(FILE, snapshots.take(self.there.shell(**variables), *arguments))

    def ask(self, *arguments, shell=None):
        if not self.here.file(FILE).exists():
            self.record()
        return (shell or self.here.user).ask("why", *arguments, "--on", FILE)

    def copy(self, path=TOP):
        self.there.mkdir(os.path.dirname(path))
        shutil.copytree(self.here.file(path), self.there.entry(path), symlinks=True)

    def agree(self, name, starts, path=TOP, **variables):
        """The answer, once the same question and a real start have been tried on the other machine."""
        answer = self.ask(name, shell=self.here.shell(**variables))
        self.copy(path)
        asked_there = self.there.shell(**variables).why(name)
        assert (answer["verdict"], answer.codes) == (asked_there["verdict"], asked_there.codes), answer
        assert gaps(answer) == gaps(asked_there)
        if starts is not None:
            assert (self.there.user.run(name).status == 0) == starts
        return answer

    def program(self, source="", **recipe):
        self.here.program(APP, "#include <stdlib.h>\n" + source + WORKS, **recipe)


@pytest.fixture
def pair(host):
    return Pair(host)


def gaps(answer):
    return [entry["what"] for entry in answer["unchecked"] if not entry.get("minor")]


def outcome(answer):
    return answer["verdict"], answer.codes, answer.status


def versioned(function, version):
    return {"source": functions([function]), "versions": f"{version} {{ global: {function}; }};"}


def make_foreign(host, path):
    content = bytearray(host.file(path).read_bytes())
    content[18] = AARCH64
    host.write(path, bytes(content).replace(b"ld-linux-x86-64", b"ld-linux-aarch6"), 0o755)


FINE = ("loads", [], 0)


def test_bundled_library_travels(pair):
    runtime = standins.runtime(pair.here, f"{TOP}/lib")
    pair.program(needs=[runtime], flags=[BESIDE + ":/home/builder/lib:/usr/local/cuda/lib64"])
    answer = pair.agree(APP, starts=True)
    assert outcome(answer) == FINE
    files = answer["travelled"]["files"]
    assert APP in files and any("libcudart" in path for path in files)
    assert outcome(pair.ask("app", shell=pair.here.shell(PATH=f"{TOP}/bin:/usr/bin"))) == FINE
    assert outcome(pair.ask("./app", shell=pair.here.shell(directory=f"{TOP}/bin"))) == FINE


@pytest.mark.parametrize("way", ["search", "run path", "link"])
def test_local_system_library_does_not_stand_in(pair, way):
    library = pair.here.library(f"{LIBDIR}/libsolver.so.3")
    if way == "link":
        pair.here.link(f"{TOP}/lib/libsolver.so.3", f"{LIBDIR}/libsolver.so.3")
    pair.program(needs=[library], flags=[f"-Wl,-rpath,{LIBDIR}" if way == "run path" else BESIDE])
    assert pair.here.user.run(APP).status == 0
    answer = pair.agree(APP, starts=False)
    assert answer["verdict"] == "fails" and answer.cause["library"] == "libsolver.so.3"
    assert way == "link" or ("does not travel" in answer.explanation and "$ORIGIN" in answer.advice)
    text = pair.here.user.gpulibctl("why", APP, "--on", FILE).out
    assert "gpulibctl fix" not in text and FILE in text


@pytest.mark.parametrize("name, version", [("libm.so.6", "GLIBC_2.99"), ("libstdc++.so.6", "GLIBCXX_3.4.99")])
def test_newer_symbol_version(pair, name, version):
    pair.there.library32(f"/usr/lib32/{name}")
    if name != "libm.so.6":
        pair.there.library(f"{LIBDIR}/{name}", **versioned("recent", "GLIBCXX_3.4"))
    else:
        pair.there.write(f"{LIBDIR}/{name}", Path(LIBDIR, name))
    newer = pair.here.compiler.library(name, **versioned("recent", version))
    pair.program(functions(calls=["recent"]), needs=[newer])
    answer = pair.agree(APP, starts=False)
    assert answer.codes == ["missing-symbol-version"] and version in answer.explanation


@pytest.mark.unfit(doctor="its --for takes only a program that this host can start")
def test_other_architecture(pair):
    pair.program()
    make_foreign(pair.here, APP)
    assert pair.agree(APP, starts=False).codes == ["wrong-architecture"]


def test_cuda_too_new_for_the_driver(pair):
    pair.program(needs=[standins.runtime(pair.here, f"{TOP}/lib", 13)], flags=[BESIDE])
    assert outcome(pair.agree(APP, starts=None)) == ("unusable", ["driver-too-old"], 1)


def test_no_tick_for_a_machine_without_a_gpu(pair):
    pair.here.write(FILE, snapshots.take(pair.here.user))
    pair.program()
    assert pair.ask(APP).status == 0
    pair.program(needs=[standins.runtime(pair.here, f"{TOP}/lib")], flags=[BESIDE])
    assert outcome(pair.ask(APP)) == ("unusable", ["no-gpu"], 1)


def test_no_code_for_that_gpu(pair):
    pair.there.set_gpu(NVIDIA, RTX_5090)
    pair.there.use_open_module(standins.MODULE)
    pair.here.library(f"{TOP}/libkernels.so.1", section(USUAL))
    answer = pair.agree(f"{TOP}/libkernels.so.1", starts=None)
    assert answer.codes == ["no-code-for-gpu"] and "sm_120" in answer.advice


def test_library_without_tables_is_not_checked(pair):
    pair.program(needs=[pair.there.library(f"{LIBDIR}/libsolver.so.3")])
    answer = pair.ask(APP)
    assert (answer["verdict"], answer.codes) == ("unknown", []) and f"{LIBDIR}/libsolver.so.3" in gaps(answer)
    assert "snapshot -o FILE -- libsolver.so.3`" in " ".join(answer["viewpoint"])
    pair.record("--", "libsolver.so.3")
    assert outcome(pair.ask(APP)) == FINE


def test_library_without_tables_hides_no_other_fault(pair):
    unread = pair.there.library(f"{LIBDIR}/libsolver.so.3", **versioned("solve", "SOLVER_3"))
    runtime = standins.runtime(pair.here, f"{TOP}/lib", 13)
    pair.program(functions(calls=["solve"]), needs=[unread, runtime], flags=[BESIDE])
    assert pair.ask(APP).codes == ["driver-too-old"]
    newer = pair.here.compiler.library("libc.so.6", flags=["-nostdlib"], **versioned("recent", "GLIBC_2.99"))
    path = f"{TOP}/lib/libnew.so.1"
    pair.here.library(path, functions(calls=["recent"]), needs=[unread, newer], flags=["-nostdlib"])
    assert outcome(pair.ask(path)) == ("fails", ["missing-symbol-version"], 1)


def test_run_path_that_only_that_machine_has_is_not_checked(pair):
    library = pair.there.library("/srv/apps/lib/libsolver.so.3")
    pair.program(needs=[library], flags=["-Wl,-rpath,/srv/apps/lib"])
    answer = pair.ask(APP)
    assert (answer["verdict"], answer.codes) == ("unknown", [])


def test_back_ends_of_a_program_below_usr_travel(pair):
    directory = "/usr/local/lib/ollama/cuda_v13"
    runtime = standins.runtime(pair.here, directory, 13)
    pair.here.library(f"{directory}/libggml-cuda.so", needs=[runtime])
    pair.here.program("/usr/local/bin/ollama")
    pair.record()
    pair.there.write("/usr/local/bin/ollama", pair.here.file("/usr/local/bin/ollama"), 0o755)
    answer = pair.agree("ollama", starts=None, path="/usr/local/lib/ollama")
    assert answer.codes == ["driver-too-old"] and answer["travelled"]["trees"] == ["/usr/local/lib/ollama"]


def test_variables_are_the_snapshots(pair):
    runtime = standins.runtime(pair.there, "/opt/runtime/lib")
    standins.runtime(pair.here, "/opt/other/lib")
    pair.program(needs=[runtime])
    shell = pair.here.shell(LD_LIBRARY_PATH="/opt/other/lib")
    assert pair.ask(APP, shell=shell)["verdict"] == "fails"
    pair.record(LD_LIBRARY_PATH="/opt/runtime/lib")
    assert outcome(pair.ask(APP, shell=shell)) == FINE


def test_home_that_is_a_link_there(pair):
    pair.there.rename("/home", "/srv/homes")
    pair.there.link("/home", "srv/homes")
    runtime = standins.runtime(pair.there, f"{USER.home}/runtime")
    pair.program(needs=[runtime])
    pair.record("--keep-names", LD_LIBRARY_PATH=f"{USER.home}/runtime")
    assert outcome(pair.ask(APP)) == FINE


def test_snapshot_leads_to_no_other_local_file(pair):
    secret = f"{USER.home}/secrets/libsecret.so.1"
    pair.program(needs=[pair.here.library(secret)])
    pair.here.write(f"{TOP}/bin/secret.txt", "")
    pair.there.link(f"{LIBDIR}/libsecret.so.1", secret)
    pair.record("--keep-names", LD_LIBRARY_PATH=os.path.dirname(secret),
                LD_PRELOAD=f"{secret}:{TOP}/bin/secret.txt")
    traced = pair.here.user.gpulibctl_under_strace(["-e", "trace=%file", "-o", "/tmp/calls"],
                                                   "why", APP, "--on", FILE)
    calls = pair.here.file("/tmp/calls").read_text()
    assert traced.status != 0 and APP[1:] in calls
    assert "secrets" not in calls and "secret.txt" not in calls


@pytest.mark.parametrize("cuda, expected", [("12.1", FINE), ("13.0", ("unusable", ["driver-too-old"], 1))])
def test_package_and_environment(pair, cuda, expected):
    pair.there.program("/usr/bin/python3.11", INTERPRETER, flags=["-rdynamic"])
    venv = Venv(pair.here).add_torch(cuda)
    answer = pair.agree("torch", starts=None, path=venv.prefix, VIRTUAL_ENV=venv.prefix)
    assert outcome(answer) == expected and answer["travelled"]["trees"] == [venv.prefix]
    assert venv.imports(pair.there.user, venv.torch)
    beside = pair.here.shell(directory=os.path.dirname(venv.prefix))
    for arguments in (["torch", "--for", ".venv"], [".venv"], [venv.torch]):
        other = pair.ask(*arguments, shell=beside)
        assert (outcome(other), gaps(other)) == (expected, gaps(answer)), arguments


def test_interpreter_of_the_system_stays_behind(pair):
    venv = Venv(pair.here).add_torch()
    answer = pair.ask(venv.prefix)
    assert outcome(answer) == ("fails", ["not-installed"], 1) and "/usr/bin/python3.11" in answer.explanation
    pair.copy(venv.prefix)
    assert not venv.imports(pair.there.user, venv.torch)

    own = f"{USER.home}/.local/share/uv/python/cpython-3.11"
    pair.here.rename("/usr/bin/python3.11", f"{own}/bin/python3.11")
    pair.here.link(venv.python, f"{own}/bin/python3.11")
    answer = pair.ask(venv.prefix)
    assert outcome(answer) == FINE and answer["travelled"]["trees"] == [venv.prefix, own]
    make_foreign(pair.here, f"{own}/bin/python3.11")
    assert outcome(pair.ask(venv.prefix)) == ("fails", ["wrong-architecture"], 1)


def test_package_of_the_users_site(pair):
    pair.there.program("/usr/bin/python3.11", INTERPRETER, flags=["-rdynamic"])
    user = Venv(pair.here, f"{USER.home}/.local", marker="unused").add_torch()
    for host in (pair.here, pair.there):
        host.link("/usr/bin/python3", "python3.11")
    pair.here.remove(user.python)
    assert outcome(pair.agree("torch", starts=None, path=user.prefix)) == FINE
    pair.there.rename("/usr/bin/python3.11", "/usr/bin/python3.12")
    pair.there.link("/usr/bin/python3", "python3.12")
    pair.record()
    answer = pair.ask("torch")
    assert answer["verdict"] == "fails" and "/usr/bin/python3.11" in answer.explanation


def write_wheel(host, name, library):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as wheel:
        wheel.write(library, "fast/_core.so")
    host.write(f"{TOP}/{name}", stream.getvalue())
    return f"{TOP}/{name}"


@pytest.mark.parametrize("tag, needs, codes", [("2_17", "libcudart.so.12", []),
                                               ("2_17", "libcudart.so.13", ["driver-too-old"]),
                                               ("2_99", "libcudart.so.12", ["missing-symbol-version"])])
def test_wheel(pair, tag, needs, codes):
    library = pair.here.compiler.library("_core.so", needs=[needs])
    path = write_wheel(pair.here, f"fast-1.0-cp311-cp311-manylinux_{tag}_x86_64.whl", library)
    assert pair.agree(path, starts=None).codes == codes


def test_wheel_for_a_newer_cxx_library(pair):
    pair.there.library(f"{LIBDIR}/libstdc++.so.6", **versioned("old", "GLIBCXX_3.4"))
    newer = pair.here.compiler.library("libstdc++.so.6", **versioned("recent", "GLIBCXX_3.4.99"))
    library = pair.here.compiler.library("_core.so", functions(calls=["recent"]), needs=[newer])
    answer = pair.agree(write_wheel(pair.here, "fast-1.0-cp311-cp311-linux_x86_64.whl", library), starts=None)
    assert outcome(answer) == ("fails", ["missing-symbol-version"], 1)
    assert "GLIBCXX_3.4.99" in answer.explanation
    pair.there.write(f"{TOP}/_core.so", library)
    assert pair.there.user.load(f"{TOP}/_core.so").verdict == "fails"


@pytest.mark.parametrize("major, expected", [(12, FINE), (13, ("unusable", ["driver-too-old"], 1))])
def test_image(pair, major, expected):
    for host in (pair.here, pair.there):
        Workshop(host, None)
    standins.runtime(pair.here, TREE + LIBDIR, major)
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        tar.add(pair.here.file(TREE), ".")
    for host in (pair.here, pair.there):
        host.write("/srv/app.tar", stream.getvalue())
    assert outcome(pair.ask("/srv/app.tar")) == expected
    for question in (["doctor"], ["why", f"libcudart.so.{major}"]):
        answer = pair.here.user.ask(*question, "--root", "/srv/app.tar", "--on", FILE)
        asked_there = pair.there.user.ask(*question, "--root", "/srv/app.tar")
        assert (answer.codes, answer["needs"]) == (asked_there.codes, asked_there["needs"])
        assert gaps(answer) == gaps(asked_there)


def test_image_in_which_nothing_needs_a_gpu_says_so(pair):
    Workshop(pair.here, None)
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        tar.add(pair.here.file(TREE), ".")
    pair.here.write("/srv/app.tar", stream.getvalue())
    assert any("--root IMAGE" in line for line in pair.ask("/srv/app.tar")["viewpoint"])


def test_names_that_are_the_snapshots_and_mistakes(pair):
    for name in ("cuda", "libcuda.so.1"):
        assert pair.ask(name) == pair.here.user.ask("why", name, "--from", FILE)
    for arguments, words in [(["why", "torch"], "no command, Python package or file here"),
                             (["why", "./gone"], "No such file"), (["why", "/etc"], "give --root"),
                             (["why", "cuda", "--from", FILE], "only one of"),
                             (["why", "cuda", "--live"], "--on"),
                             (["why", "cuda", "--pid", "1"], "--pid"), (["doctor"], "--from"),
                             (["fix"], "fix")]:
        result = pair.here.user.gpulibctl(*arguments, "--on", FILE)
        assert (result.status, result.out) == (2, "") and words in result.err, arguments
