"""The Neovim plugin, on Debian's Neovim and on the current one."""

import os
import subprocess

from editors.neovim import ERROR, NOTE, WARNING, Neovim
from editors.workstation import ABSENT, FILE, HOSTILE, HOSTILE_DIRECTORY, NAME, WORK
from harness.service import wait_for

PROGRAM = f'import ctypes\nctypes.CDLL("{NAME}")\n'
BROKEN = (2, ERROR, "dangling-symlink")


def test_diagnostic_follows_the_host_also_after_a_restart(host, start_nvim):
    service = host.start_service()
    host.break_library()
    service.settle()
    nvim = start_nvim()
    nvim.edit("train.py", PROGRAM)
    diagnostic, = nvim.expect(BROKEN)
    assert not host.really_loads(NAME)
    assert PROGRAM.splitlines()[1][diagnostic["col"]:diagnostic["end_col"]] == NAME
    assert diagnostic["message"].startswith(f"{NAME} does not load. ")
    host.repair()
    nvim.expect()
    assert host.really_loads(NAME)

    # Only the new service can tell of these changes: no key is pressed.
    service.kill()
    host.break_library()
    host.start_service().settle()
    nvim.expect(BROKEN)
    host.repair()
    nvim.expect()


def test_without_a_service_it_checks_on_save_focus_and_edit(host, start_nvim):
    host.break_library()
    nvim = start_nvim()
    nvim.edit("main.c", f'void f(void) {{\n    h = dlopen("{NAME}", RTLD_NOW);\n}}\n')
    nvim.expect(BROKEN)
    host.repair()
    nvim.command("write")
    nvim.expect()
    host.break_library()
    nvim.command("doautocmd FocusGained")
    nvim.expect(BROKEN)
    nvim.lua("vim.api.nvim_input('jI// <Esc>')")
    nvim.expect()


def test_service_answers_what_it_can_and_a_private_instance_the_rest(host, start_nvim):
    host.start_service()
    host.library(f"{WORK}/lib/{ABSENT}")
    # gpulibd would not start with this.
    host.write(f"{WORK}/lib/libuv.so.1", "broken")
    host.move_daemon(f"{WORK}/gpulibd")
    nvim = start_nvim()
    assert f"{NAME} loads\n/usr/local/lib/{NAME} → {FILE}" in nvim.report(f"GpulibWhy {NAME}")

    nvim.command(f"let g:gpulib_daemon = '{WORK}/gpulibd' | let $LD_LIBRARY_PATH = '{WORK}/lib'")
    assert f"{ABSENT} loads\n{WORK}/lib/{ABSENT}" in nvim.report(f"GpulibWhy {ABSENT}")


def test_service_that_hangs_is_passed_over(host, start_nvim):
    nvim = start_nvim()
    service = host.start_service()
    nvim.report(f"GpulibWhy {NAME}")
    with service.frozen():
        nvim.command(f"GpulibWhy {WORK}/{NAME}")
        assert nvim.lua("return vim.bo.filetype") == "", "the editor must not wait"
        wait_for(lambda: nvim.lines()[0].endswith("does not load"), nvim.notices)


def test_optional_loads_raise_no_false_alarm(host, start_nvim):
    host.library(f"{WORK}/.venv/lib/python3.11/site-packages/nvidia/nvtx/lib/libnvToolsExt.so.77")
    host.root.check("/usr/bin/python3", "-m", "venv", "--without-pip", ".venv")
    nvim = start_nvim()
    nvim.edit("train.py", f"""import torch
try:
    CDLL("{ABSENT}")
    CDLL("libnvrtc.so.76")
    CDLL("{NAME}")
except OSError:
    print("no {ABSENT}", "{ABSENT}")  # CDLL("{ABSENT}")
CDLL("libnvToolsExt.so.77")
""")
    nvim.expect((3, NOTE, "not-installed"), (8, NOTE, "not-on-search-path"))
    host.break_library()
    nvim.command("1s/torch/ctypes/ | write")
    nvim.expect((3, NOTE, "not-installed"), (4, NOTE, "not-installed"), (5, WARNING, "dangling-symlink"),
                (8, ERROR, "not-on-search-path"))


def test_python_file_is_judged_in_its_environment(host, start_nvim):
    host.python_with_library(f"{WORK}/app/.venv", ABSENT)
    host.break_library()
    nvim = start_nvim()
    nvim.edit("app/src/train.py", f'CDLL("{ABSENT}")\nCDLL("{NAME}")\n')
    nvim.expect(BROKEN)
    assert f"{WORK}/app/.venv/" in nvim.report("GpulibWhy")
    nvim.command("let b:gpulib_python = '/usr/bin/python3' | write")
    nvim.expect((1, ERROR, "not-installed"), BROKEN)


def test_commands_and_health(host, start_nvim):
    service = host.start_service()
    nvim = start_nvim()
    assert "reports changes as they happen" in nvim.report("checkhealth gpulib")
    service.stop()

    host.remove(f"/usr/local/lib/{NAME}")
    failure = host.root.run("/usr/bin/python3", "-c", PROGRAM).err
    nvim.edit("log.txt", failure)
    explanation = nvim.report("%GpulibExplain")
    assert "Recognised: " in explanation and "Fix (checked by simulation)" in explanation
    assert "Nothing was recognised" in nvim.report("1GpulibExplain")

    host.repair()
    host.break_library()
    health = nvim.report("checkhealth gpulib")
    assert "No service answers" in health and "[dangling-symlink]" in health and NAME in health


def test_says_once_that_gpulib_is_not_installed(host, start_nvim):
    host.move_daemon(f"{WORK}/gpulibd")
    nvim = start_nvim(PATH=".::/nonexistent")
    nvim.edit("train.py", PROGRAM + f'ctypes.CDLL("{ABSENT}")\n')
    wait_for(nvim.notices)
    assert "gpulib is not installed" in nvim.report("checkhealth gpulib")
    notice, = nvim.notices()
    assert "Install gpulib" in notice and "gpulib_daemon" in notice and not nvim.diagnostics()


def test_hostile_names_stay_text(host, start_nvim):
    host.link(f"{HOSTILE_DIRECTORY}/{NAME}", f"gone{HOSTILE}")
    nvim = start_nvim(LD_LIBRARY_PATH=HOSTILE_DIRECTORY)
    host.break_library()
    nvim.edit("train.py", PROGRAM)
    diagnostic, = nvim.expect(BROKEN)
    nvim.command("set modeline modelines=100 | 2")
    nvim.command("GpulibWhy")
    wait_for(lambda: nvim.lua("return vim.bo.filetype") == "gpulib")
    nvim.command("doautocmd BufEnter")
    assert nvim.lua("return vim.bo.tabstop") == 8
    for text in (diagnostic["message"], "".join(nvim.lines())):
        assert "`touch pwned`\\ \\x0a\\x0d\\x1b[31m\\x0f\\xe2\\x80\\xae\\xff" in text and text.isprintable()

    assert "does not load" in nvim.report("GpulibWhy `touch pwned`|!touch pwned")
    assert not host.file(f"{WORK}/pwned").exists()


def test_installed_plugin_is_found(host, nvim_program, build, tmp_path):
    subprocess.run(["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--tags", "neovim",
                    "--destdir", tmp_path], check=True)
    site, = tmp_path.glob("**/nvim/site")
    with Neovim(host.shell(XDG_DATA_DIRS=os.fspath(site.parent.parent)), nvim_program, "-u", "NORC") as nvim:
        assert f"{NAME} loads" in nvim.report(f"GpulibWhy {NAME}")
