"""The other tests run as root. For anybody else, each command of a root hint must get root as a whole."""

import json
import shlex
import subprocess

import pytest

PIPELINE = "printf '%s\\n' '/opt/it'\\''s' | tee /etc/ld.so.conf.d/a.conf"
HINT = {"summary": "", "commands": [PIPELINE, "ldconfig"], "needs_root": True, "run_in": "host"}
WORDS = [["sudo", "sh", "-c", PIPELINE], ["sudo", "ldconfig"]]


def test_neovim(start_nvim):
    lines = start_nvim().lua("""vim.loop.getuid = function() return 1500 end
        return require("gpulib.report").details({ evidence = {}, needed_by = {}, hints = { ... } })""", HINT)
    assert list(map(shlex.split, lines[1:])) == WORDS


@pytest.mark.slow
def test_vscode(code_server, extension):
    code = """process.geteuid = () => 1500;
        console.log(require("./out/report").commandsOf(JSON.parse(process.argv[1])).join("\\n"))"""
    lines = subprocess.check_output([code_server / "bin/node", "-e", code, json.dumps(HINT)], cwd=extension,
                                    text=True).splitlines()
    assert list(map(shlex.split, lines)) == WORDS
