"""The packaged extension in code-server. Starting that takes long, so the tests share one window."""

import json
import os

import pytest

from editors.workstation import ABSENT, DAEMON, FILE, HOME, HOSTILE, HOSTILE_DIRECTORY, NAME, WORK
from harness.service import wait_for

pytestmark = pytest.mark.slow

PROGRAM = f'import ctypes\n\nnvrtc = ctypes.CDLL("{NAME}")\n'
BROKEN = ("error", f"{NAME} does not load")
ENTER, ESCAPE, CONTROL = "\ue007", "\ue00c", "\ue009"


@pytest.fixture(scope="module")
def window(make_workstation, code_server, extension):
    pytest.importorskip("selenium")
    from editors.vscode import VsCode, loopback_only

    with loopback_only(), make_workstation() as host, VsCode() as code:
        code.start(host, code_server, extension / "gpulib.vsix")
        yield host, code


@pytest.fixture
def host(window):
    return window[0]


@pytest.fixture
def code(window):
    host, code = window
    code.run("Problems: Focus on Problems View")
    yield code
    code.press(ESCAPE)
    code.run("View: Close All Editors")
    for entry in host.file(WORK).iterdir():
        host.remove(f"{WORK}/{entry.name}")
    host.repair()
    host.ldconfig()


def configure(host, settings):
    host.write(f"{WORK}/.vscode/settings.json", json.dumps(settings))


def test_diagnostic_and_status_follow_the_host_also_after_a_restart(host, code):
    service = host.start_service()
    code.expect_service(running=True)
    healthy = code.expect(".statusbar-item", "GPU: ")
    code.edit("train.py", PROGRAM)
    code.go_to(3, 25)
    code.hover(f"/usr/local/lib/{NAME} → {FILE}")

    for stop in ("kill", "stop"):
        host.break_library()
        code.expect_problems(BROKEN)
        wait_for(lambda: healthy not in code.texts(".statusbar-item"))
        assert not host.really_loads(NAME)
        host.repair()
        code.expect_problems()
        code.expect(".statusbar-item", healthy)

        getattr(service, stop)()
        code.expect_service(running=False)
        if stop == "kill":
            service = host.start_service()
            code.expect_service(running=True)


def test_quick_fix_types_the_repair_and_only_enter_runs_it(host, code):
    host.link(f"/usr/local/lib/{NAME}", f"{NAME}.0.9")
    code.edit("train.py", PROGRAM)
    code.expect_problems(BROKEN)
    code.expect(".statusbar", "error")
    code.go_to(3, 25)
    code.hover("Fix (checked by simulation)")
    # This is how the picture in the docs is made.
    if picture := os.environ.get("GPULIB_PICTURE"):
        code.save_picture(picture)
    code.press(ESCAPE)
    code.quick_fix()
    code.terminal("$ ldconfig")
    # The shell has read all that came before these.
    code.press(" && echo re''paired")
    code.terminal("$ ldconfig && echo re''paired")
    assert not host.really_loads(NAME)

    code.press(ENTER)
    code.terminal("repaired")
    assert host.really_loads(NAME)
    code.run("Problems: Focus on Problems View")
    code.run("View: Focus Active Editor Group")
    code.press("s", holding=CONTROL)
    code.expect_problems()


def test_workspace_environment_counts(host, code):
    host.python_with_library(f"{WORK}/.venv", ABSENT)
    host.library(f"{WORK}/own/libnvvm.so.77")
    code.edit("own.py", f'CDLL("{ABSENT}")\nCDLL("libnvvm.so.77")\n')
    code.expect_problems(("error", "libnvvm.so.77"))
    host.write(f"{WORK}/.env", 'export LD_LIBRARY_PATH="${workspaceFolder}/own"\n')
    code.press("s", holding=CONTROL)
    code.expect_problems()
    configure(host, {"python.defaultInterpreterPath": "/usr/bin/python3"})
    code.expect_problems(("error", ABSENT))


def test_optional_loads_raise_no_false_alarm(host, code):
    code.edit("Gpu.java", f"""try {{
    System.loadLibrary("mathdx");
    System.load("/usr/local/lib/libnvrtc.so.76");
    System.load("/usr/local/lib/{NAME}");
}} catch (UnsatisfiedLinkError e) {{
    // System.loadLibrary("mathdx");
}}
""")
    code.expect_problems(("info", "may do without it"))


def test_explain_selection(host, code):
    host.break_library()
    code.edit("log.txt", host.root.run("/usr/bin/python3", "-c", PROGRAM).err)
    code.press("a", holding=CONTROL)
    code.run("gpulib: Explain Selection")
    code.expect(".view-lines", "[dangling-symlink]")
    code.run("gpulib: Check This Host")
    code.expect(".view-lines", "libraries: ")


def test_explain_selection_in_a_terminal(host, code):
    host.write(f"{WORK}/own.py", f'import ctypes\nctypes.CDLL("{ABSENT}")\n')
    code.run("Terminal: Create New Terminal")
    code.terminal("$")
    code.press("/usr/bin/python3 own.py", ENTER)
    code.terminal("OSError")
    code.run("Terminal: Select All")
    code.run("gpulib: Explain Terminal Selection")
    code.expect(".view-lines", f"[not-installed]: {ABSENT}")


def test_hostile_names_stay_text(host, code):
    directory = os.fsencode(HOSTILE_DIRECTORY).decode(errors="ignore")
    host.library(f"{directory}/{ABSENT}.1", link=False)
    host.link(f"{directory}/{ABSENT}", f"gone{HOSTILE}")
    configure(host, {"terminal.integrated.env.linux": {"LD_LIBRARY_PATH": directory}})
    code.edit("hostile.py", f'import ctypes\nctypes.CDLL("{ABSENT}")\n')
    code.expect_problems(("error", "**b** <i>c"))
    code.go_to(2, 18)
    hover = code.hover("Fix (checked by simulation)")
    assert HOSTILE.split("\n")[0] + "\\x0a\\x0d\\x1b[31m\\x0f\\xe2\\x80\\xae\\xff" in hover
    assert not code.texts(".monaco-hover .markdown-hover :is(a, strong, i, img, .codicon)")

    code.press(ESCAPE)
    code.quick_fix()
    code.terminal("ln -sfn")
    code.press(" && /usr/bin/python3 hostile.py && echo re''paired")
    code.terminal("re''paired")
    assert not host.file(f"{HOME}/.local/lib/gpulib").exists()
    code.press(ENTER)
    code.terminal("repaired")
    assert not host.file(f"{WORK}/pwned").exists()


@pytest.mark.skipif(os.path.exists("/usr/bin/gpulibd"), reason="gpulib is installed on this machine")
def test_says_that_gpulib_is_not_installed(host, code):
    host.move_daemon(f"{DAEMON}.away")
    try:
        code.edit("train.py", PROGRAM)
        code.expect(".notifications-toasts", "Install gpulib")
        code.press("s", holding=CONTROL)
        code.expect(".statusbar", "gpulib is not installed")
        code.expect_problems()
    finally:
        host.rename(f"{DAEMON}.away", DAEMON)
    code.press("s", holding=CONTROL)
    code.expect(".statusbar", "GPU: ")
