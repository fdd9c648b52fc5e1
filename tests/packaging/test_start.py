"""gpulibd starts for every question that no service answers, and each shared library delays that."""

import re
import subprocess


def test_daemon_starts_without_the_libraries_of_rare_questions(build):
    headers = subprocess.run(["objdump", "--private-headers", build / "gpulibd"], stdout=subprocess.PIPE,
                             text=True, check=True).stdout
    needed = set(re.findall(r"NEEDED\s+lib([^.\s]+)", headers))
    assert "c" in needed
    assert not needed & {"archive", "kmod", "stdc++", "systemd", "tomlplusplus", "yaml-0", "zstd"}
