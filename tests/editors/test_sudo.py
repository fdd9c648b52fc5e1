"""The other tests run as root. For anybody else, each command of a root hint must get root."""

import json
import shlex
import subprocess

import pytest

PIPELINE = "printf '%s\\n' '/opt/it'\\''s' | tee /etc/ld.so.conf.d/a.conf"
WITH_SUDO = [PIPELINE.replace("tee", "sudo tee"), "sudo ldconfig"]
RELEASED = {"summary": "Write", "commands": [PIPELINE, "ldconfig"], "needs_root": True, "run_in": "host",
            "actions": [{"kind": "write-file"}, {"kind": "run-ldconfig"}]}
LOOK = {"summary": "Read", "commands": ["dmesg"], "needs_root": False, "run_in": "host",
        "actions": [{"kind": "run-command", "looks_only": True}]}
FINDING = {"severity": "error", "code": "", "summary": "", "evidence": [], "needed_by": [],
           "hints": [LOOK, {**RELEASED, "sudo_commands": WITH_SUDO}, RELEASED]}
SHOWN = ["Check: Read", "dmesg", "Fix: Write", *WITH_SUDO,
         "Or: Write", *(f"sudo sh -c {shlex.quote(command)}" for command in RELEASED["commands"])]


def words(lines):
    return list(map(shlex.split, lines))


def test_neovim(start_nvim):
    lines = start_nvim().lua("""vim.loop.getuid = function() return 1500 end
        return require("gpulib.report").details(...)""", FINDING)
    assert words(lines) == words(SHOWN)


@pytest.mark.slow
def test_vscode(code_server, extension):
    code = """process.geteuid = () => 1500;
        const answer = { areas: [], unchecked: [], findings: [JSON.parse(process.argv[1])] };
        console.log(require("./out/report").doctorLines(answer).slice(2).join("\\n"))"""
    lines = subprocess.check_output([code_server / "bin/node", "-e", code, json.dumps(FINDING)],
                                    cwd=extension, text=True).splitlines()
    assert words(lines) == words(SHOWN)
