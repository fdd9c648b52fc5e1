"""A real JVM and a real Python fail to load a library. `run`, and `explain` of what they printed, must both
find the cause, and the first hint that needs no root must cure it."""

import platform
import shutil
import subprocess
import sys

import pytest

from harness.compiler import functions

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


@needs_java
@pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for i386")
def test_32_bit_jni_library_beside_its_64_bit_build(java):
    java.library("native/x86/libdemo.so", HELPER + JNI, flags=["-m32", "-nostdlib"])
    java.library("native/amd64/libdemo.so", HELPER + JNI)
    command = f"{JAVA} -Djava.library.path=native/x86 App"
    [finding] = java.ask("explain", java.shell(command).stderr)["findings"]
    assert finding["code"] == "wrong-architecture"
    assert java.shell("\n".join([*finding["hints"][0]["commands"], command])).returncode == 0


def ctypes_load(name):
    return f"{sys.executable} -c 'import ctypes; ctypes.CDLL(\"{name}\")'"


def test_ctypes_library_off_the_search_path(project):
    project.library("toolkit/lib64/libnvJitLink.so.77", "")
    project.environment["CUDA_HOME"] = str(project.top / "toolkit")
    project.expect_cause(ctypes_load("libnvJitLink.so.77"), "not-on-search-path", says="OSError",
                         names="toolkit/lib64")


def test_ctypes_library_with_a_missing_dependency(project):
    project.library("native/libdemo.so", JNI, needs=[project.library("native/libhelper.so.1", HELPER)])
    project.expect_cause(ctypes_load("./native/libdemo.so"), "not-on-search-path", says="libhelper.so.1",
                         names="native")
