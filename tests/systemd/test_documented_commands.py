"""Every command that the manual shows is typed into a booted system that has the files it names."""

import re

from harness import standins
from harness.docs import shell_lines
from harness.crossos import CrossCompiler
from harness.image import ROOT
from harness.wheels import Venv

HOME = "/srv/work"
# These build, install or test the project, each as a test elsewhere or tests/run itself does.
TRIED_ELSEWHERE = re.compile(r"(\w+=\S+ )*(\./try|tests/|\.ci/|scripts/|meson |dpkg-|sudo apt-get |tar |~/"
                             r"|ninja |cd client/|code |build-fuzz/|sudo dnf |sudo ~/|git archive "
                             r"|rpmbuild )")
FAILURE = "libcudnn.so.9: cannot open shared object file: No such file or directory"


def furnish(system, compiler):
    standins.driver(system)
    system.library(f"{HOME}/plugin.so")
    for path in ("/opt/app/bin/render", f"{HOME}/trainer"):
        system.program(path)
    for path in ("/usr/local/bin/python", "/usr/local/bin/java", f"{HOME}/start.sh", f"{HOME}/job.sh"):
        system.write(path, f"#!/bin/sh\necho '{FAILURE}'\n", 0o755)
    for name in ("train.log", "worker-1.log"):
        system.write(f"{HOME}/{name}", FAILURE)
    Venv(system, f"{HOME}/.venv")
    system.library(f"{HOME}/.venv/lib/python3.12/site-packages/flash_attn_2_cuda.so")
    system.link(f"{HOME}/rootfs", "/")
    system.mkdir("/var/lib/prometheus/node-exporter")

    system.write("/mnt/mac/Users/ann/add.mexmaci64", compiler.mach_o("add.mexmaci64"))
    for path in ("/mnt/c/work/add.dll", "/mnt/c/jdk/bin/java.exe", f"{HOME}/win/add.dll",
                 f"{HOME}/win/java.exe"):
        system.write(path, compiler.pe(path))
    system.root.check("systemd-run", "--unit=ollama", "sleep", "infinity")


def test_each_is_understood_and_answered(system, tmp_path):
    furnish(system, CrossCompiler(tmp_path))
    shell = system.shell(ROOT, HOME)
    lines = [(page, line) for page, line in shell_lines() if not TRIED_ELSEWHERE.match(line)]
    assert len(lines) > 30

    for page, line in lines:
        command = line.replace("--pid 4711", f"--pid {system.show('MainPID', 'ollama')}")
        result = shell.run("sh", "-c", f'sudo() {{ "$@"; }}\n{command}')
        is_question = re.search(r"gpulibctl (?!status|clear)", line)
        statuses = (0, 1, 2) if "nagios" in line else (0, 1) if is_question else (0,)
        assert result.status in statuses, (page, line, result)
        assert result.out or result.err or not is_question, (page, line)
