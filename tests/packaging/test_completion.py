"""The installed completion scripts: Tab is pressed in the real shell, on a terminal."""

import contextlib
import os
import re
import select
import subprocess
from pathlib import Path

import pytest

from harness.shell import PATIENCE_SECONDS

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
# The prompt is READY, which is spelled so that the echo of this line does not look like it.
SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"PS1=REA''DY; . {BASH_COMPLETION}"),
    "bare-bash": (["bash", "--norc", "-i"], 'PS1=REA""DY; . "$XDG_DATA_DIRS"/bash-completion/completions/*'),
    "zsh": (["zsh", "-f", "-i"],
            "PS1=REA''DY; bindkey -e; fpath+=($XDG_DATA_DIRS/zsh/*); autoload compinit; compinit -u -D"),
    "fish": (["fish", "-i"], "set fish_autosuggestion_enabled 0; function fish_prompt; echo REA''DY; end"),
}
RECORD = """#!/bin/sh
printf '%s\\0' "$@" >"$HOME/words"; echo RECOR''DED
"""
SYSTEMCTL = "#!/bin/sh\necho 'trainer.service loaded active running Trains'\n"
ODD_NAMES = ["libnvidia-a b.so.1", "libnvidia-b$(touch ran).so.1", "libnvidia-c`touch ran`'\".so.1",
             "libnvidia-d*;:=\\n.so.1", "libnvidia-eü.so.1"]


class Terminal:
    def __init__(self, fd, home):
        self._fd, self.home = fd, home

    def type(self, keys, until):
        os.write(self._fd, keys.encode())
        shown = b""
        while not re.search(until, shown, re.S):
            assert select.select([self._fd], [], [], PATIENCE_SECONDS)[0], shown
            shown += os.read(self._fd, 65536)

    def complete(self, line):
        """The last word after Tab, as the program would get it."""
        self.type(f"gpulibctl {line}\t\x01record \r", until=b"RECORDED.*READY")
        return os.fsdecode((self.home / "words").read_bytes()).split("\0")[-2]


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    staged = tmp_path_factory.mktemp("staged")
    subprocess.run(["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", staged],
                   check=True)
    return next(staged.rglob("bin/gpulibctl")).parent.parent


@pytest.fixture(scope="module")
def home(compiler, tmp_path_factory):
    top = tmp_path_factory.mktemp("home")
    # Without the last, fish would start to read every manual page in the background.
    for directory in ("bin", "lib", "image tree", "status", ".local/share/fish/generated_completions"):
        (top / directory).mkdir(parents=True)
    for name, text in {"record": RECORD, "systemctl": SYSTEMCTL, "train-model": ""}.items():
        (top / "bin" / name).write_text(text)
        (top / "bin" / name).chmod(0o755)
    (top / "job output.log").touch()
    for name in ["libnvidia-plain.so.1", "libnvidia-f\x1b[2J.so.1", *ODD_NAMES]:
        (top / "lib" / name).write_bytes(compiler.library(None).read_bytes())
    return top


@pytest.fixture(scope="module")
def variables(prefix, home):
    return {"PATH": f"{home}/bin:{prefix}/bin:{os.defpath}", "HOME": home, "LANG": "C.UTF-8", "TERM": "dumb",
            "XDG_DATA_DIRS": prefix / "share", "LD_LIBRARY_PATH": home / "lib",
            "GPULIB_SOCKET": home / "none"}


@pytest.fixture(scope="module", params=SHELLS)
def terminal(request, need, variables, home):
    command, setup = SHELLS[request.param]
    need(command[0])
    if request.param == "bash" and not BASH_COMPLETION.exists():
        pytest.skip("needs bash-completion")
    ours, theirs = os.openpty()
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, ours)
        shell = stack.enter_context(subprocess.Popen(["setsid", "--ctty", *command], env=variables, cwd=home,
                                                     stdin=theirs, stdout=theirs, stderr=theirs))
        stack.callback(shell.kill)
        os.close(theirs)
        terminal = Terminal(ours, home)
        terminal.type(f"{setup}\r", until=b"READY")
        yield terminal


@pytest.fixture(scope="module")
def usage(build):
    return subprocess.run([build / "gpulibctl", "--help"], capture_output=True, text=True).stdout


def test_every_command_of_the_help(terminal, usage):
    commands = re.findall(r"(?m)^  ([a-z]+) ", usage.split("Commands:")[1].split("\n\n")[0])
    assert "why" in commands
    assert [terminal.complete(command[:-1]) for command in commands] == commands


def test_every_option_of_the_help(terminal, usage):
    options = re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+)", usage)
    takers = ("why", "doctor", "history", "run", "fix", "undo", "snapshot")
    assert "--json" in options
    for option in options:
        completed = (terminal.complete(f"{command} {option[:-1]}") for command in takers)
        assert option in (word.rstrip("=") for word in completed)


def test_every_architecture(terminal, source):
    names = re.findall(r'(?m)^    \{"(\w+)", ', (source / "daemon/formats/architecture.c").read_text())
    assert "x86_64" in names
    assert all(terminal.complete(f"why --arch {name[:-1]}").startswith(name) for name in names)


def test_values_and_operands(terminal):
    expected = {
        "why libnvidia-pl": "libnvidia-plain.so.1",
        "--json --arch i386 resolve -v libnvidia-pl": "libnvidia-plain.so.1",
        "list --arch=i386 libnvidia-pl": "libnvidia-plain.so.1",
        "history libnvidia-pl": "libnvidia-plain.so.1",
        "why lib/libnvidia-pl": "lib/libnvidia-plain.so.1",
        "status libnvidia-pl": "libnvidia-pl",
        "why libc.so.6 libnvidia-pl": "libnvidia-pl",
        "why --sinc": "--sinc",
        "help doct": "doctor",
        "explain dangling": "dangling-symlink",
        "explain job": "job output.log",
        "why --arch=aar": "--arch=aarch64",
        "--root ima": "image tree",
        "why --root job": "job output.log",
        "why --for train-m": "train-model",
        "why --for bin/train-m": "bin/train-model",
        "why --unit traine": "trainer.service",
        "history --since yes": "yesterday",
        "doctor --format prom": "prometheus",
        "run --pass": "--pass-status",
        "run --no-capture train-m": "train-model",
        "run train-m": "train-model",
        "run -- train-m": "train-model",
        "run -- train-model job": "job output.log",
        "run train-model --jso": "--jso",
    }
    assert {line: terminal.complete(line).rstrip("/") for line in expected} == expected


def test_odd_names_stay_text(terminal):
    assert [terminal.complete(f"why {name[:len('libnvidia-a')]}") for name in ODD_NAMES] == ODD_NAMES
    assert terminal.complete(r"why libnvidia-a\ ") == ODD_NAMES[0]
    assert terminal.complete("why 'libnvidia-a") == ODD_NAMES[0]
    assert "\x1b" not in terminal.complete("why libnvidia-f")
    assert not (terminal.home / "ran").exists()
