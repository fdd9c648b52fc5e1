"""A real JVM and a real Python fail to load a library. `run`, and `explain` of what they printed, must both
find the cause, and the first hint that needs no root must cure it."""

import contextlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness.compiler import functions
from harness.shell import PATIENCE_SECONDS, assert_no_sanitizer_report

APP = """
public class App {
    static native int answer();
    public static void main(String[] arguments) {
        try {
            System.loadLibrary("demo");
        } catch (UnsatisfiedLinkError error) {
            if (arguments.length == 0)
                throw error;
            return;
        }
        System.out.println(answer());
    }
}
"""
JNI = "int helper(void); int Java_App_answer(void *env, void *type) { return helper(); }"
HELPER = functions(defines=["helper"])
JAVA = "java -Xint -XX:+UseSerialGC -XX:-UsePerfData -cp ."

needs_java = pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")


class Project:
    """A user's directory, which is also their home."""

    def __init__(self, top, build, compiler):
        self.top = top
        self.compiler = compiler
        self.environment = {"PATH": f"{build}:{os.environ['PATH']}", "HOME": str(top),
                            "GPULIB_SOCKET": str(top / "none"), "ASAN_OPTIONS": "verify_asan_link_order=0"}

    def library(self, path, source, **recipe):
        built = self.compiler.library(os.path.basename(path), source, **recipe)
        (self.top / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(built, self.top / path)
        return built

    def shell(self, script, typed=""):
        return subprocess.run(["sh", "-ec", script], cwd=self.top, env=self.environment, input=typed,
                              text=True, capture_output=True, timeout=PATIENCE_SECONDS)

    def ask(self, words, typed=""):
        result = self.shell(f"gpulibctl --json {words}", typed)
        assert_no_sanitizer_report(result.stderr)
        return json.loads(result.stdout)

    def expect_cause(self, command, code, *, says, names, by_hand=None):
        """`by_hand` is given the summary of a hint that has no commands, and does what it says."""
        failure = self.shell(command)
        assert failure.returncode != 0 and says in failure.stderr, failure.stderr
        for answer in (self.ask(f"run -- {command}"), self.ask("explain", failure.stderr)):
            shown = json.dumps(answer, indent=1)
            alarms = [finding for finding in answer["findings"] if finding["severity"] != "note"]
            assert [(alarm["code"], alarm["severity"]) for alarm in alarms] == [(code, "error")], shown
            assert answer["symptoms"], shown
            assert names in " ".join([alarms[0]["summary"], *alarms[0]["evidence"]]), shown

            hint = next(hint for hint in alarms[0]["hints"] if not hint["needs_root"])
            with self.restored_afterwards():
                if not hint["commands"]:
                    by_hand(hint["summary"])
                cured = self.shell("\n".join([*hint["commands"], command]))
            assert cured.returncode == 0, (hint, cured.stderr)

    @contextlib.contextmanager
    def restored_afterwards(self):
        copy = shutil.copytree(self.top, self.top.with_name("copy"), symlinks=True)
        yield
        shutil.rmtree(self.top)
        copy.rename(self.top)


@pytest.fixture
def project(build, compiler):
    # Not below /tmp, since no hint leads to a place where any user could have put a file.
    with tempfile.TemporaryDirectory(dir=Path.home(), prefix=".gpulib-test-") as top:
        (Path(top) / "project").mkdir()
        yield Project(Path(top) / "project", build, compiler)


@pytest.fixture(scope="module")
def app_class(tmp_path_factory):
    directory = tmp_path_factory.mktemp("java")
    (directory / "App.java").write_text(APP)
    subprocess.run(["javac", "App.java"], cwd=directory, check=True)
    return directory / "App.class"


@pytest.fixture
def java(project, app_class):
    shutil.copy(app_class, project.top)
    return project


@needs_java
def test_jni_library_that_works(java):
    java.library("native/libdemo.so", HELPER + JNI)
    answer = java.ask(f"run -- {JAVA} -Djava.library.path=/nowhere:native App")
    assert (answer["findings"], answer["command"]["exit_status"]) == ([], 0)


@needs_java
@pytest.mark.parametrize("option", ["", "-Djava.library.path=/nowhere"])
def test_jni_library_not_on_java_library_path(java, option):
    java.library("build/native/libdemo.so", HELPER + JNI)
    java.expect_cause(f"{JAVA} {option} App", "not-on-search-path", says="no demo in java.library.path",
                      names="build/native")


@needs_java
def test_jvm_that_swallows_the_error(java):
    java.library("build/native/libdemo.so", HELPER + JNI)
    answer = java.ask(f"run -- {JAVA} App quietly")
    assert [finding["code"] for finding in answer["findings"]] == ["not-on-search-path"]
    assert answer["symptoms"][0]["library"] == "libdemo.so"


@needs_java
def test_jni_library_with_a_missing_dependency(java):
    java.library("native/libdemo.so", JNI, needs=[java.library("native/libhelper.so.1", HELPER)])
    java.expect_cause(f"{JAVA} -Djava.library.path=native App", "not-on-search-path",
                      says="libhelper.so.1: cannot open shared object file", names="libhelper.so.1")


@needs_java
def test_underlinked_jni_library(java):
    java.library("native/libhelper.so.1", HELPER)
    java.library("native/libdemo.so", JNI, flags=["-Wl,-z,lazy"])
    java.expect_cause(f"{JAVA} -Djava.library.path=native App", "undefined-symbol",
                      says="undefined symbol: helper", names="helper")


@needs_java
@pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for i386")
def test_32_bit_jni_library(java):
    def rebuild(advice):
        assert "the build of libdemo.so for x86_64" in advice
        java.library("native/lib/libdemo.so", HELPER + JNI)

    java.library("native/lib/libdemo.so", HELPER + JNI, flags=["-m32", "-nostdlib"])
    java.expect_cause(f"{JAVA} -Djava.library.path=native/lib App", "wrong-architecture",
                      says="wrong ELF class", names="native/lib/libdemo.so", by_hand=rebuild)


def ctypes_load(name):
    return f"{sys.executable} -c 'import ctypes; ctypes.CDLL(\"{name}\")'"


def test_ctypes_library_off_the_search_path(project):
    project.library("toolkit/lib64/libnvJitLink.so.77", "")
    project.environment["CUDA_HOME"] = str(project.top / "toolkit")
    project.expect_cause(ctypes_load("libnvJitLink.so.77"), "not-on-search-path", says="OSError",
                         names="toolkit/lib64")


def test_ctypes_library_with_a_missing_dependency(project):
    needed = project.library("toolkit/lib64/libnvJitLink.so.77", HELPER)
    project.library("native/libdemo.so", JNI, needs=[needed])
    project.environment["CUDA_HOME"] = str(project.top / "toolkit")
    project.expect_cause(ctypes_load("./native/libdemo.so"), "not-on-search-path", says="libnvJitLink.so.77",
                         names="toolkit/lib64")
