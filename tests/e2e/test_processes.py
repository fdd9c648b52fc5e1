"""--pid: the point of view of a running process."""

import os
import shlex

import pytest

from harness import standins
from harness.compiler import functions
from harness.expect import cause
from harness.image import LIBDIR, OTHER_USER, USER
from harness.processes import PATH, WAITER, Waiter
from harness.shell import Answer
from harness.standins import MODULE, OLDER

NAME = "libcudart.so.12"
CUDA = "/srv/cuda/lib64"


def ask(shell, waiter, name=NAME):
    return shell.ask("why", name, "--pid", waiter.pid)


@cause("environment-differs")
def test_program_that_lacks_the_shells_variable(host):
    host.library(f"{CUDA}/{NAME}")
    waiter = Waiter(host.user)
    shell = host.shell(LD_LIBRARY_PATH=CUDA)
    assert (shell.load(NAME).verdict, waiter.open(NAME)) == ("loads", "fails")

    answer = ask(shell, waiter)
    assert (answer["verdict"], answer.codes) == ("fails", ["environment-differs"])
    assert f'Its LD_LIBRARY_PATH is not set; yours is "{CUDA}".' in answer["viewpoint"]
    by_root, by_user = [hint for hint in answer.hints if hint["verified"]]
    assert by_root["needs_root"] and f"env 'LD_LIBRARY_PATH={CUDA}'" in by_user["summary"]
    for hint in (by_root, by_user):
        assert Waiter(host.user.follow(hint)).open(NAME) == "loads"


def test_program_that_has_what_the_shell_lacks(host):
    host.library(f"{CUDA}/{NAME}")
    answer = ask(host.user, Waiter(host.shell(LD_LIBRARY_PATH=CUDA)))
    assert (answer["verdict"], answer["path"], answer.codes) == ("loads", f"{CUDA}/{NAME}", [])


def test_program_and_caller_without_any_variable(host):
    host.library(f"{CUDA}/{NAME}")
    host.program(PATH, WAITER, flags=[f"-Wl,-rpath,{CUDA}"])
    waiter = Waiter(host.user, "env", "-i")
    assert waiter.open(NAME) == "loads"
    answer = Answer(host.user.run("env", "-i", "/usr/bin/gpulibctl", "--json", "why", NAME, "--pid",
                                  waiter.pid))
    assert (answer["verdict"], answer["path"], answer.codes) == ("loads", f"{CUDA}/{NAME}", [])


@pytest.mark.parametrize("variables",
                         [{}, {"GIO_LAUNCHED_DESKTOP_FILE": "/usr/share/applications/lab.desktop"}])
def test_launcher_gets_the_repair(host, variables):
    directory = "/srv/it's 100% $HOME"
    host.library(f"{directory}/{NAME}")
    host.write("/usr/share/applications/lab.desktop",
               f"[Desktop Entry]\nName=Lab\nName[de]=Labor\nDBusActivatable=true\nExec={PATH} %f\n")
    answer = ask(host.shell(LD_LIBRARY_PATH=directory), Waiter(host.shell(**variables)))
    hint = next(hint for hint in answer.hints if not hint["needs_root"])
    after = host.user.follow(hint)
    assert hint["verified"] and after.variables.get("LD_LIBRARY_PATH") is None

    entry = after.host.file(f"{USER.home}/.local/share/applications/lab.desktop")
    *lines, command = entry.read_text().splitlines()
    assert lines == ["[Desktop Entry]", "Name=Lab"]
    # The entry's own escapes come off first, then the field codes, then quoting as in a shell.
    command = command.removeprefix("Exec=").replace("\\\\", "\\").replace(" %f", "").replace("%%", "%")
    assert after.run("sh", "-c", command.replace(PATH, f"try-load {shlex.quote(NAME)}")).status == 0


def test_harmful_variable_of_its_own_keeps_its_cause(host):
    standins.driver(host)
    standins.stub(host, "/opt/cuda/stubs")
    waiter = Waiter(host.shell(LD_LIBRARY_PATH="/opt/cuda/stubs"))
    assert waiter.open("libcuda.so.1") == "unusable"
    answer = ask(host.user, waiter, "libcuda.so.1")
    assert answer.codes == ["stub-library"] and "The difference is LD_LIBRARY_PATH" in answer.explanation
    assert (answer.hints[0]["commands"], answer.hints[0]["verified"]) == (["unset LD_LIBRARY_PATH"], True)
    assert host.user.ask("doctor", "--pid", waiter.pid).codes == ["stub-library"]


def test_what_it_has_loaded_by_path_answers_to_its_name(host):
    core = host.library(f"{CUDA}/libcore.so.1", functions(defines=["core"]))
    host.library("/srv/plugin.so", functions(calls=["core"]), needs=[core])
    waiter = Waiter(host.user)
    assert ask(host.user, waiter, "/srv/plugin.so")["verdict"] == waiter.open("/srv/plugin.so") == "fails"
    waiter.open(f"{CUDA}/libcore.so.1")
    assert ask(host.user, waiter, "/srv/plugin.so")["verdict"] == waiter.open("/srv/plugin.so") == "loads"


def test_stub_that_it_opened_by_path_has_no_checked_repair(host):
    standins.driver(host)
    standins.stub(host, "/opt/cuda/stubs")
    waiter = Waiter(host.user)
    waiter.open("/opt/cuda/stubs/libcuda.so")
    answer = ask(host.user, waiter, "libcuda.so.1")
    assert (answer["verdict"], answer.codes) == (waiter.open("libcuda.so.1"), ["stub-library"])
    assert not any(hint["verified"] for hint in answer.hints)


@cause("restart-needed")
@pytest.mark.parametrize("removed", [True, False], ids=["removed", "left-beside"])
def test_driver_replaced_under_it(host, removed):
    old = standins.driver(host, OLDER)
    waiter = Waiter(host.user)
    waiter.open("libcuda.so.1")
    if removed:
        host.remove(old)
    standins.driver(host)
    assert (waiter.open("libcuda.so.1"), host.user.load("libcuda.so.1").verdict) == ("unusable", "loads")
    for answer in (ask(host.user, waiter, "libcuda.so.1"), host.user.ask("doctor", "--pid", waiter.pid)):
        assert (answer.codes, answer.status) == (["restart-needed"], 1)
        assert OLDER in answer.explanation and MODULE in answer.explanation


def test_driver_reinstalled_under_it_hurts_nothing(host):
    standins.driver(host)
    waiter = Waiter(host.user)
    waiter.open("libcuda.so.1")
    standins.driver(host)
    answer = ask(host.user, waiter, "libcuda.so.1")
    assert (answer["verdict"], answer.codes, answer.cause["code"]) == ("loads", [], "restart-needed")


@pytest.mark.parametrize("mode, access_list, verdict", [
    (0o644, None, "loads"), (0o600, None, "fails"), (0o640, None, "fails"),
    (0o600, "u:1500:r", "loads"), (0o600, "g:1500:r", "loads"), (0o644, "u:1500:-", "fails"),
    (0o600, "u:1500:r,m::-", "fails"),
])
def test_root_judges_access_with_its_ids(host, mode, access_list, verdict):
    host.library(f"{LIBDIR}/{NAME}")
    host.chmod(f"{LIBDIR}/{NAME}", mode)
    if access_list:
        host.add_tools("setfacl")
        host.root.check("setfacl", "-m", access_list, f"{LIBDIR}/{NAME}")
    waiter = Waiter(host.user)
    answer = ask(host.root, waiter)
    assert answer["verdict"] == waiter.open(NAME) == verdict
    assert verdict == "loads" or answer.cause["summary"].startswith(f"User {USER.id} may not read")


def test_process_in_a_root_of_its_own(host):
    """It has no /proc, and the kernel that its driver has to fit is the host's."""
    host.add_tools("chroot")
    host.program(PATH, WAITER)
    host.mkdir("/srv/box/etc")
    host.root.check("cp", "-a", "/usr", "/lib", "/lib64", "/srv/box")
    standins.driver(host)
    standins.driver(host, OLDER, f"/srv/box{LIBDIR}")
    host.library(f"/srv/box/opt/cuda/lib64/{NAME}")
    waiter = Waiter(host.root, "chroot", "/srv/box")

    answer = ask(host.root, waiter)
    assert (answer["verdict"], answer.codes) == (waiter.open(NAME), ["not-on-search-path"])
    assert answer.cause["subject"] == "/opt/cuda/lib64"
    assert {hint["run_in"] for hint in answer.hints} == {"target"}
    waiter.open("libcuda.so.1")
    answer = ask(host.root, waiter, "libcuda.so.1")
    assert (answer.codes, answer["real_path"]) == (["driver-version-mismatch"],
                                                   f"{LIBDIR}/libcuda.so.{OLDER}")


def test_process_that_cannot_be_examined(host):
    for pid, reason in ((Waiter(host.shell(OTHER_USER)).pid, f"belongs to user {OTHER_USER.id}"),
                        ("999999", "No such process"), ("12 13", "one process id"), ("0", "one process id")):
        result = host.user.gpulibctl("why", NAME, "--pid", pid)
        assert (result.status, result.out) == (2, "") and reason in result.err


@pytest.mark.parametrize("context", [{"pid": 1}, {"unit": "a"}, {"root": "/srv"}])
def test_service_takes_no_other_point_of_view(service, context):
    assert service.call("Why", name=NAME, context=context)["error"].endswith(".NeedsCaller")


def test_process_that_started_before_its_user_joined_a_group(host):
    host.add_tools("setpriv")
    standins.driver(host)
    os.chown(host.file("/dev/nvidiactl"), 0, 44)
    host.chmod("/dev/nvidiactl", 0o660)
    become = ["setpriv", f"--reuid={USER.id}", f"--regid={USER.id}"]
    waiter = Waiter(host.root, *become, f"--groups={USER.id}")
    result = host.root.run(*become, "--groups=44", "gpulibctl", "why", "libcuda.so.1", "--pid", waiter.pid)
    assert "[device-permission]" in result.out and "usermod" not in result.out


def test_process_whose_program_is_gone(host):
    host.library(f"{CUDA}/{NAME}")
    host.program("/srv/old", WAITER, flags=[f"-Wl,-rpath,$ORIGIN/..{CUDA}"])
    waiter = Waiter(host.user, path="/srv/old")
    host.remove("/srv/old")
    answer = ask(host.user, waiter)
    assert (answer["verdict"], answer["unchecked"][0]["what"]) == (waiter.open(NAME), "/srv/old")
    assert answer["verdict"] == "loads"


def test_terminals_launcher_is_left_alone(host):
    host.library(f"{CUDA}/{NAME}")
    entry = "/usr/share/applications/foot.desktop"
    host.write(entry, "[Desktop Entry]\nExec=foot\nCategories=System;TerminalEmulator;\n")
    answer = ask(host.user, Waiter(host.shell(GIO_LAUNCHED_DESKTOP_FILE=entry)))
    assert answer.commands and not [command for command in answer.commands if ".desktop" in command]


def test_stub_that_the_process_opened_by_its_path(host):
    standins.driver(host)
    standins.stub(host, "/srv/stubs")
    waiter = Waiter(host.user)
    waiter.open("/srv/stubs/libcuda.so.1")
    answer = ask(host.user, waiter, "libcuda.so.1")
    assert (answer.codes, answer.commands) == (["stub-library"], []) and "by its path" in answer.advice
    assert "finds it first" not in answer.explanation


def test_process_whose_own_mounts_hide_the_library(host):
    host.add_tools("unshare", "mount")
    host.library(f"{CUDA}/{NAME}")
    host.register(CUDA)
    hide = 'mount -n -t tmpfs none /srv/cuda; exec "$0"'
    waiter = Waiter(host.root, "unshare", "--mount", "sh", "-c", hide)
    answer = ask(host.root, waiter)
    assert (answer["verdict"], waiter.open(NAME), answer.commands) == ("fails", "fails", [])
    assert "tmpfs on /srv/cuda" in answer.explanation


def test_process_that_has_written_over_its_environment(host):
    host.library(f"{CUDA}/{NAME}")
    host.program(PATH, WAITER.replace("    char name[4096];", """    char name[4096];
        extern char **environ;
        for (char **entry = environ; *entry; entry++)
            memset(*entry, 0, strlen(*entry));"""))
    waiter = Waiter(host.shell(LD_LIBRARY_PATH=CUDA))
    answer = ask(host.shell(LD_LIBRARY_PATH=CUDA), waiter)
    assert (waiter.open(NAME), answer["verdict"], answer.codes) == ("loads", "unknown", [])
    assert any("written over" in entry["reason"] for entry in answer["unchecked"])
    assert ask(host.user, waiter)["verdict"] == "loads"
