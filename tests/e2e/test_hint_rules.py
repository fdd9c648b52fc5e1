"""What every repair must and must not do."""

import os

import pytest

from harness import standins
from harness.compiler import functions
from harness.expect import BOTH, expect_fault, expect_healthy
from harness.image import LIBDIR, OTHER_USER, USER

NAME = "libnvJitLink.so.12"
TOOLKIT = "/opt/cuda/lib64"


def expect_off_path(shell, repairs):
    return expect_fault(shell, NAME, "not-on-search-path", says="No such file", repairs=repairs)


def root_commands(answer):
    return "\n".join(command for hint in answer.hints if hint["needs_root"] for command in hint["commands"])


@pytest.mark.parametrize("weak, owner, mode", [
    ("/opt/cuda", USER.id, 0o755), (TOOLKIT, 0, 0o775), (f"{TOOLKIT}/{NAME}", OTHER_USER.id, 0o644),
    (f"{TOOLKIT}/{NAME}", 0, 0o664),
], ids=["parent-of-a-user", "group-writable-directory", "file-of-a-user", "group-writable-file"])
def test_root_never_registers_what_a_user_can_change(host, weak, owner, mode):
    host.library(f"{TOOLKIT}/{NAME}")
    os.chown(host.file(weak), owner, USER.id)
    host.chmod(weak, mode)
    answer = expect_off_path(host.user, repairs=["user"])
    assert "root" not in answer.repairs and "/opt/cuda" not in root_commands(answer)


def test_root_never_trusts_a_link_hop_through_a_home(host):
    host.library(f"/srv/store/{NAME}")
    host.link("/home/ada/hop", "/srv/store")
    host.link(f"{TOOLKIT}/{NAME}", f"/home/ada/hop/{NAME}")
    answer = expect_off_path(host.user, repairs=["user"])
    assert "/opt/cuda" not in root_commands(answer) and "/home" not in root_commands(answer)


def test_root_does_not_register_a_directory_with_a_users_library_in_it(host):
    host.library(f"{TOOLKIT}/{NAME}")
    host.library(f"{TOOLKIT}/libhelper.so.1")
    os.chown(host.file(f"{TOOLKIT}/libhelper.so.1"), USER.id, USER.id)
    answer = expect_off_path(host.user, repairs=BOTH)
    assert answer.repairs["root"].shell.host.root.load("libhelper.so.1").verdict == "fails"


def test_root_changes_nothing_in_a_users_directory(host):
    standins.driver(host)
    standins.stub(host, "/home/ada/lib")
    answer = expect_fault(host.shell(LD_LIBRARY_PATH="/home/ada/lib"), "libcuda.so.1", "stub-library",
                          verdict="unusable", says="error 34", repairs=["user"])
    assert "/home" not in root_commands(answer)


@pytest.mark.parametrize("mode", [0o777, 0o1777], ids=["open", "sticky"])
def test_no_hint_uses_a_world_writable_directory(host, mode):
    host.library(f"{TOOLKIT}/{NAME}")
    host.chmod(TOOLKIT, mode)
    answer = expect_off_path(host.user, repairs=())
    assert "/opt/cuda" not in "\n".join(answer.commands)


def test_repair_leaves_other_libraries_as_they_were(host):
    host.library(f"{TOOLKIT}/{NAME}")
    host.library(f"{TOOLKIT}/libOpenCL.so.1")
    host.library(f"{LIBDIR}/libOpenCL.so.1")
    host.ldconfig()
    for repair in expect_off_path(host.user, repairs=BOTH).repairs.values():
        assert host.real_path(repair.shell.load("libOpenCL.so.1").path) == f"{LIBDIR}/libOpenCL.so.1"


def test_repair_does_not_bring_a_stub_along(host):
    standins.driver(host)
    host.library(f"{TOOLKIT}/{NAME}")
    standins.stub(host, TOOLKIT)
    for repair in expect_off_path(host.user, repairs=BOTH).repairs.values():
        expect_healthy(repair.shell, "libcuda.so.1")


def test_directory_stays_on_the_path_for_the_libraries_that_need_it(host):
    standins.driver(host)
    standins.stub(host, TOOLKIT)
    host.library(f"{TOOLKIT}/{NAME}")
    answer = expect_fault(host.shell(LD_LIBRARY_PATH=TOOLKIT), "libcuda.so.1", "stub-library",
                          verdict="unusable", says="error 34", repairs=["user"])
    for repair in answer.repairs.values():
        assert repair.shell.load(NAME).verdict == "loads"


def test_repair_covers_the_fault_that_the_first_one_hides(host):
    host.library("/opt/rocm/lib/libhsa-runtime64.so.1.13.0", link=False)
    host.library(f"{TOOLKIT}/{NAME}", needs=["libhsa-runtime64.so.1"])
    expect_off_path(host.user, repairs=BOTH)


def test_repair_covers_a_fault_in_what_is_opened_later(host):
    standins.runtime(host, TOOLKIT)
    standins.driver(host, link=False)
    expect_fault(host.user, "libcudart.so.12", "not-on-search-path", says="No such file", repairs=BOTH)


def test_hint_that_needs_an_installation_too_is_not_verified(host):
    host.library(f"{TOOLKIT}/{NAME}", needs=["libvulkan.so.1"])
    answer = expect_off_path(host.user, repairs=())
    assert "libvulkan.so.1" in answer.advice and "apt-get install libvulkan1" in answer.commands


def test_copy_that_would_not_load_is_passed_over(host):
    host.library(f"/opt/cuda-12.9/lib64/{NAME}", functions(calls=["absent"]))
    host.library(f"/opt/cuda-12.1/lib64/{NAME}")
    for repair in expect_off_path(host.user, repairs=BOTH).repairs.values():
        assert "cuda-12.1" in "\n".join(repair.hint["commands"])


@pytest.mark.parametrize("ending", [
    " 12 (old)", "'s \"best\"", "$(mkdir pasted)`mkdir pasted`", "*?[a]\\n%s", "-é-\udcff\udcfe",
    "\n\t\x1b[2J", "#1=2", ":12;4", "$LIB",
], ids=["blanks", "quotes", "substitution", "patterns", "not-utf-8", "controls", "comment", "separators",
        "token"])
def test_awkward_directory_name_is_safe_to_paste(host, ending):
    host.library(f"/opt/cuda{ending}/lib64/{NAME}")
    for repair in expect_off_path(host.user, repairs=BOTH).repairs.values():
        assert all(command.isprintable() for command in repair.hint["commands"])
        assert not [path for path in repair.shell.host.snapshot() if path.endswith("/pasted")]


def test_awkward_home_is_safe_to_paste(host):
    host.library(f"{LIBDIR}/libOpenCL.so.1.0.0")
    host.mkdir("/home/ada/a b'c")
    expect_fault(host.shell(HOME="/home/ada/a b'c"), "libOpenCL.so", "missing-dev-link", says="No such file",
                 repairs=BOTH)


def test_file_is_moved_aside_and_overwrites_nothing(host):
    host.library(f"{LIBDIR}/libOpenCL.so.1.0.0")
    host.write(f"{LIBDIR}/libOpenCL.so.1", "the second attempt")
    host.write(f"{LIBDIR}/disabled.libOpenCL.so.1", "the first attempt")
    answer = expect_fault(host.user, "libOpenCL.so.1", "invalid-file", says="file too short", repairs=BOTH)
    files = answer.repairs["root"].shell.host.file(LIBDIR).glob("*OpenCL*")
    contents = {file.read_bytes() for file in files if not file.is_symlink()}
    assert {b"the first attempt", b"the second attempt"} <= contents


def test_existing_configuration_file_is_kept(host):
    host.library("/opt/other/libother.so.1")
    host.register("/opt/other", "libnvJitLink")
    host.library(f"{TOOLKIT}/{NAME}")
    repaired = expect_off_path(host.user, repairs=BOTH).repairs["root"].shell
    assert repaired.load("libother.so.1").verdict == "loads"


@pytest.mark.parametrize("variables, after", [({}, TOOLKIT), ({"LD_LIBRARY_PATH": ""}, TOOLKIT),
                                              ({"LD_LIBRARY_PATH": "/a b"}, f"{TOOLKIT}:/a b")],
                         ids=["unset", "empty", "set"])
def test_variable_keeps_its_value_and_gains_no_empty_element(host, variables, after):
    host.library(f"{TOOLKIT}/{NAME}")
    repair = expect_off_path(host.shell(**variables), repairs=BOTH).repairs["user"]
    assert repair.shell.variables["LD_LIBRARY_PATH"] == after


def test_asking_changes_nothing_and_runs_nothing(host):
    tripwire = ('#include <sys/stat.h>\n'
                '__attribute__((constructor)) static void trip(void) { mkdir("/tmp/ran", 0700); }')
    host.library(f"{TOOLKIT}/{NAME}.4.127", tripwire, link=False)
    host.link(f"{LIBDIR}/libgone.so.1", "libgone.so.1.0")
    host.program("/usr/bin/app", tripwire, needs=[NAME])
    before = host.snapshot()
    assert host.root.why("/usr/bin/app").hints[0]["verified"]
    assert host.root.why(f"{TOOLKIT}/{NAME}.4.127")["verdict"] == "loads"
    assert host.root.ask("list")["libraries"]
    assert host.snapshot() == before
    host.root.load(f"{TOOLKIT}/{NAME}.4.127")
    assert host.file("/tmp/ran").exists()
