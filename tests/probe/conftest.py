import os
import subprocess
from pathlib import Path

import pytest

from harness import vendors
from harness.fixtures import *  # noqa: F401,F403
from harness.shell import PATIENCE_SECONDS, Answer, Result, assert_no_sanitizer_report

POCL = Path("/etc/OpenCL/vendors/pocl.icd")


class Bench:
    """Runs the probe on this machine, with no vendor but those that a test adds."""

    def __init__(self, build, compiler, directory):
        self._build, self._compiler = build, compiler
        self.libraries, self.vendors, self.scratch = (directory / name for name in ("lib", "vendors", "tmp"))
        for made in (self.libraries, self.vendors, self.scratch):
            made.mkdir()
        self._variables = {"PATH": os.defpath, "HOME": directory, "LANG": "C.UTF-8", "TMPDIR": self.scratch,
                           "LD_LIBRARY_PATH": self.libraries, "OCL_ICD_VENDORS": f"{self.vendors}/",
                           "CUDA_VISIBLE_DEVICES": "", "GPULIB_SOCKET": directory / "no-socket"}

    def add_cuda(self, library=None):
        library = library or self._compiler.library("libcuda.so.1", vendors.CUDA)
        (self.libraries / "libcuda.so.1").symlink_to(library)

    def add_icd(self, name, statements):
        library = self._compiler.library(f"lib{name}.so", vendors.icd(statements))
        (self.vendors / f"{name}.icd").write_text(f"{library}\n")
        return str(self.vendors / f"{name}.icd")

    def run(self, program, *arguments, **variables):
        done = subprocess.run([self._build / program, *arguments], env={**self._variables, **variables},
                              capture_output=True, text=True, timeout=2 * PATIENCE_SECONDS)
        assert_no_sanitizer_report(done.stderr)
        return Result(done.returncode, done.stdout, done.stderr)

    def probe(self, *arguments, **variables):
        answer = Answer(self.run("gpulib-probe", *arguments, **variables))
        assert all(finding["hints"] for finding in answer["findings"])
        answer.results = [device["result"] for device in answer["devices"]]
        answer.reasons = {entry["what"]: entry["reason"] for entry in answer["unchecked"]}
        return answer


@pytest.fixture
def bench(build, compiler, tmp_path):
    return Bench(build, compiler, tmp_path)


@pytest.fixture
def cuda(bench):
    bench.add_cuda()
    return bench


@pytest.fixture
def pocl(bench):
    if not POCL.exists():
        pytest.skip("needs PoCL and an OpenCL loader (pocl-opencl-icd)")
    (bench.vendors / POCL.name).symlink_to(POCL)
    return bench
