"""Any file may be damaged and any name may hold any bytes. Each gives a finding or a clear error."""

import contextlib
import os
import threading

import pytest

from harness.expect import BOTH, expect_fault, expect_healthy
from harness.image import LIBDIR
from harness.service import private_instance
from harness.shell import on_wire

NAME = "libOpenCL.so.1"
PATH = f"{LIBDIR}/{NAME}"
TERABYTE = 1 << 40
WITH_DATA = "char table[1 << 16] = {1}; char *const last = &table[65535]; int work(void) { return *last; }"


@pytest.mark.parametrize("size", [0, 3, 63, 64, 200, 1024, 20000])
def test_download_that_was_cut_short(host, size):
    host.library(PATH, WITH_DATA)
    host.truncate(PATH, size)
    # Cut within a segment, the file kills the program with SIGBUS, and there is no message.
    answer = expect_fault(host.user, NAME, "invalid-file", says=NAME if size < 1024 else "", repairs=())
    assert host.real_path(answer.cause["subject"]) == PATH


def test_only_the_section_headers_are_cut(host):
    size = host.library(PATH, WITH_DATA).stat().st_size
    host.truncate(PATH, size - 500)
    expect_healthy(host.user, NAME)


def test_terabyte_of_holes(host):
    host.write(PATH, "")
    host.truncate(PATH, TERABYTE)
    expect_fault(host.user, NAME, "invalid-file", says="invalid ELF header", repairs=())


def test_fifo_in_place_of_the_library(host):
    # The real loader would wait for a writer for ever, so it is asked only after the repair.
    host.library(f"{PATH}.0.0", link=False)
    host.fifo(PATH)
    answer = host.user.why(NAME)
    assert (answer["verdict"], answer.codes, answer.status) == ("fails", ["invalid-file"], 1)
    verified = [hint for hint in answer.hints if hint["verified"]]
    assert verified
    for hint in verified:
        assert host.user.follow(hint).load(NAME).verdict == "loads"


@pytest.mark.parametrize("path", [
    "/dev/null", pytest.param("/proc/self/mem", marks=pytest.mark.unfit(replay="it is each process's own")),
    "/etc/passwd", "/usr/lib/"])
def test_path_that_is_no_library(host, path):
    expect_fault(host.user, path, "invalid-file", says=path.rstrip("/"), repairs=())


@pytest.mark.parametrize("path", ["/etc/ld.so.conf.d/odd.conf", "/etc/os-release",
                                  "/var/lib/dpkg/info/odd.list", "/sys/bus/pci/devices/0000:01:00.0/class"])
def test_settings_that_are_a_fifo_or_a_terabyte(host, path):
    host.write(PATH, "")
    host.write(path, "")
    host.truncate(path, TERABYTE)
    assert host.user.why(NAME).codes == ["invalid-file"]
    assert host.user.why("libcuda.so.1").codes == ["not-installed"]
    host.fifo(path)
    assert host.user.why(NAME).codes == ["invalid-file"]
    assert host.user.why("libcuda.so.1").codes == ["not-installed"]


def test_configuration_that_includes_itself(host):
    host.write("/etc/ld.so.conf.d/again.conf", "include *.conf\ninclude /etc/ld.so.conf\n" * 4)
    host.link("/opt/cuda/lib64/up", "..")
    assert host.user.load(NAME).verdict == "fails"
    assert host.user.why(NAME).codes == ["not-installed"]


@contextlib.contextmanager
def repeating(action):
    done = threading.Event()

    def repeat():
        while not done.wait(0.0001):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_file_that_changes_while_it_is_read(host, service):
    content = host.library(PATH, WITH_DATA).read_bytes()
    sizes = iter(lambda: int.from_bytes(os.urandom(4), "big") % len(content), None)
    with open(host.file(PATH), "r+b", buffering=0) as file:
        def rewrite():
            file.truncate(next(sizes))
            os.pwrite(file.fileno(), content, 0)

        with repeating(rewrite):
            answers = [service.call("Why", name=NAME)["parameters"] for _ in range(200)]
    for answer in answers:
        codes = [finding["code"] for finding in answer["findings"]]
        assert (answer["verdict"], codes) in [("loads", []), ("fails", ["invalid-file"]), ("unknown", [])]
    expect_healthy(host.user, NAME)


@pytest.mark.parametrize("name", [
    "lib" + os.fsdecode(bytes(byte for byte in range(1, 128) if byte != ord("/"))) + ".so",
    "lib" + os.fsdecode(bytes(range(128, 256))) + ".so", "lib\\x41\\\\%n%s.so", "-lib\u202e😀.so",
], ids=["ascii", "high-bytes", "escapes", "unicode"])
def test_any_bytes_in_a_name(host, name):
    assert expect_fault(host.user, name, "not-installed", says=name, repairs=())["query"] == on_wire(name)
    host.write(f"{LIBDIR}/{name}", host.compiler.library(None))
    path = host.user.load(name).path
    expect_healthy(host.user, name)
    assert host.user.gpulibctl("resolve", "--", name) == (0, path + "\n", "")


@pytest.mark.unfit(error="a text does not show where such a name begins")
def test_any_bytes_in_the_name_of_a_dependency(host):
    name = "lib\udcff '$x\x1b.so.1"
    host.write(f"/opt/app/lib/{name}", host.compiler.library(name))
    host.library("/opt/app/lib/libplug.so.1", needs=[name])
    expect_fault(host.user, "/opt/app/lib/libplug.so.1", "not-on-search-path", says=name, repairs=BOTH)


def test_names_that_are_too_long(host):
    assert host.user.load("x" * 300).verdict == host.user.why("x" * 300)["verdict"] == "fails"
    result = host.user.gpulibctl("why", "x" * 5000)
    assert (result.status, result.out) == (2, "") and "too long" in result.err


def test_library_path_with_thousands_of_elements(host):
    host.library("/opt/last/libplug.so.1")
    path = ":".join([*(f"/opt/{n}" for n in range(3000)), "/opt/last"])
    expect_healthy(host.shell(LD_LIBRARY_PATH=path), "libplug.so.1")


def test_more_searched_paths_than_the_limit(host):
    environment = {"LD_LIBRARY_PATH": ":".join(f"/opt/{n}" for n in range(1000)),
                   "LD_PRELOAD": " ".join(f"lib{n}.so" for n in range(1000))}
    with private_instance(host.root) as instance:
        reply = instance.call("Why", name="libc.so.6", context={"environment": environment})
    assert "200000 searched paths" in reply["parameters"]["limit"]


def test_more_objects_than_the_limit(host):
    link = host.compiler.library("libAAAA.so", needs=["libBBBB.so"], flags=["-nostdlib"]).read_bytes()
    directory = host.file(LIBDIR)
    for n in range(4200):
        content = link.replace(b"AAAA", b"%04d" % n).replace(b"BBBB", b"%04d" % min(n + 1, 4199))
        (directory / f"lib{n:04}.so").write_bytes(content)
    result = host.user.gpulibctl("why", "lib0000.so")
    assert (result.status, result.out) == (2, "") and "4096 objects" in result.err
    assert len(expect_healthy(host.user, "lib4000.so")["dependencies"]) == 199
