"""The CUDA path, against a fake driver, the toolkit's assembler and stub, and a real driver with no GPU."""

import glob
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.image import LIBDIR, needed_names

AMD = 0x1002


def from_toolkit(path):
    found = sorted(glob.glob(f"/usr/local/cuda*/{path}"))
    if not found:
        pytest.skip(f"needs a CUDA toolkit with {path}")
    return found[-1]


def test_right_numbers_despite_noise(cuda):
    answer = cuda.probe()
    assert (answer.status, answer.codes) == (0, [])
    assert answer["devices"] == [{"api": "CUDA", "name": f"Fake GPU (device {n})", "result": "ok"}
                                 for n in range(2)]


def test_one_wrong_number(cuda):
    answer = cuda.probe(FAKE_CUDA="wrong")
    assert (answer.status, answer.codes, answer.results) == (1, ["probe-failed"], ["failed", "ok"])
    assert "1 of 1024 sums came out wrong, the first as 1024 + 2051 = 7" in answer.explanation


@pytest.mark.parametrize("fault, mode, reason", [
    ("cuCtxCreate 46", "3", "busy"),
    ("cuCtxCreate 101", "3", "exclusive mode"),
    ("cuCtxCreate 999", "2", "prohibited"),
    ("cuCtxCreate 2", "0", "out of memory"),
    ("cuMemAlloc 2", "0", "out of memory"),
])
def test_busy_is_not_failed(cuda, fault, mode, reason):
    answer = cuda.probe(FAKE_CUDA=fault, FAKE_CUDA_MODE=mode)
    assert (answer.status, answer.codes, answer.results) == (0, [], ["busy", "ok"])
    assert reason in answer.reasons["CUDA on Fake GPU (device 0)"]


@pytest.mark.parametrize("fault, results, meaning, advice", [
    ("cuInit 999", [], "suspend", "nvidia_uvm"),
    ("cuInit 802", [], "not yet initialised", "fabric manager"),
    ("cuInit 803", [], "differ in version", "Reboot"),
    ("cuInit 4242", [], "does not know", "kernel driver"),
    ("cuCtxCreate 101", ["failed", "ok"], "invalid device", "CUDA_VISIBLE_DEVICES"),
    ("cuModuleLoadData 221", ["failed", "ok"], "compiler is not found", "ptxjitcompiler"),
    ("cuCtxSynchronize 214", ["failed", "ok"], "ECC", "Xid"),
])
def test_codes_are_translated(cuda, fault, results, meaning, advice):
    answer = cuda.probe(FAKE_CUDA=fault)
    assert (answer.status, answer.codes, answer.results) == (1, ["probe-failed"], results)
    assert fault.replace(" ", " returned ") in answer.explanation
    assert meaning in answer.explanation and advice in answer.advice


def test_crash_names_the_device_and_what_was_left(cuda):
    answer = cuda.probe(FAKE_CUDA="cuCtxSynchronize crash")
    assert (answer.status, answer.results, answer.cause["subject"]) == (1, ["failed"], "Fake GPU (device 0)")
    assert "crashed in cuCtxSynchronize" in answer.explanation
    assert "1 of its 2 devices" in answer.reasons["CUDA"]


def test_library_that_does_not_load(bench):
    (bench.libraries / "libcuda.so.1").write_text("")
    answer = bench.probe()
    assert (answer.status, answer.codes) == (1, ["probe-failed"])
    assert "file too short" in answer.explanation


def test_ptx_assembles_for_the_oldest_and_newest_gpu(cuda, tmp_path):
    ptxas = shutil.which("ptxas") or from_toolkit("bin/ptxas")
    cuda.probe(FAKE_CUDA_PTX=tmp_path / "kernel.ptx")
    words = subprocess.run([ptxas, "--help"], capture_output=True, text=True, check=True).stdout.split("'")
    numbers = [int(word[3:]) for word in words if word.startswith("sm_") and word[3:].isdigit()]
    for number in (min(numbers), max(numbers)):
        subprocess.run([ptxas, f"-arch=sm_{number}", "-o", "kernel.cubin", "kernel.ptx"], cwd=tmp_path,
                       check=True)
        assert b".text.add_vectors" in (tmp_path / "kernel.cubin").read_bytes()


def test_stub_of_a_toolkit(bench):
    bench.add_cuda(from_toolkit("lib64/stubs/libcuda.so"))
    answer = bench.probe()
    assert (answer.status, answer.codes) == (1, ["stub-library"])
    assert answer.cause["subject"] == str(bench.libraries / "libcuda.so.1")


@pytest.fixture
def real_driver(host):
    """On the fake host, and so unprivileged and in a namespace: it tries to make device nodes."""
    if not os.environ.get("GPULIB_REAL_DRIVER"):
        pytest.skip("set GPULIB_REAL_DRIVER to a directory with NVIDIA's libcuda.so.1")
    library = Path(os.environ["GPULIB_REAL_DRIVER"], "libcuda.so.1")
    host.write(f"{LIBDIR}/libcuda.so.1", library)
    for name in needed_names(library):
        if not host.file(f"{LIBDIR}/{name}").exists():
            host.write(f"{LIBDIR}/{name}", Path(LIBDIR, name))
    host.unload_module()
    return host


def test_real_driver_on_a_host_without_its_gpu(real_driver):
    real_driver.set_gpu(AMD)
    answer = real_driver.user.ask("probe")
    assert (answer.status, answer.codes) == (2, [])
    assert "cuInit returned 100" in answer["unchecked"][0]["reason"]


def test_real_driver_that_cannot_reach_its_gpu(real_driver):
    answer = real_driver.user.ask("probe")
    assert (answer.status, answer.codes[-1]) == (1, "probe-failed")
    assert "cuInit returned 100" in answer.alarms[-1]["summary"]
