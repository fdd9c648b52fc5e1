"""git clone, then meson install. This one builds with clang, and the package and the archive with gcc."""

import json
import os
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.slow


def test_installation_outlives_the_checkout(clone, need, tmp_path):
    need("clang")
    checkout, prefix = clone(tmp_path / "the checkout"), tmp_path / "the prefix"
    subprocess.run(["meson", "setup", "build", "--prefix", prefix, "--buildtype=plain", "--werror"],
                   cwd=checkout, env={**os.environ, "CC": "clang", "CXX": "clang++"}, check=True)
    subprocess.run(["meson", "install", "-C", "build"], cwd=checkout, check=True)
    shutil.rmtree(checkout)

    def ask(*arguments):
        variables = {"PATH": f"{prefix}/bin:{os.defpath}", "GPULIB_SOCKET": tmp_path / "none",
                     "OCL_ICD_VENDORS": tmp_path, "CUDA_VISIBLE_DEVICES": ""}
        done = subprocess.run(["gpulibctl", "--json", *arguments], env=variables, stdout=subprocess.PIPE)
        return json.loads(done.stdout)

    assert ask("why", "libm.so.6")["verdict"] == "loads"
    assert "ldconfig" in ask("explain", "stale-cache")["manual"]
    assert ask("run", "--", "sh", "-c", "exit 7")["command"]["exit_status"] == 7
    assert ask("probe", "cuda", "opencl")["devices"] == []
    files = [file for file in prefix.rglob("*") if not file.is_dir()]
    assert [file for file in files if os.fsencode(checkout) in file.read_bytes()] == []
