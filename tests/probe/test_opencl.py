"""The OpenCL path, through this machine's loader: PoCL really computes, beside vendors that misbehave."""

import time
from pathlib import Path

import pytest


def test_pocl_computes(pocl):
    answer = pocl.probe()
    assert (answer.status, answer.codes, set(answer.results)) == (0, [], {"ok"})
    assert answer["devices"][0]["api"] == "OpenCL"
    assert abs(answer["time"] - time.time()) < 60
    assert not list(pocl.scratch.glob("gpulib-probe-*"))


def test_text_has_a_line_for_each_device(pocl):
    pocl.add_cuda()
    result = pocl.run("gpulibctl", "probe")
    assert result.status == 0
    assert "✓ CUDA on Fake GPU (device 1): computes correctly\n✓ OpenCL on " in result.out


def test_single_vendor_named_by_the_variable(pocl):
    pocl.add_icd("broken", "abort();")
    answer = pocl.probe(OCL_ICD_VENDORS=pocl.vendors / "pocl.icd")
    assert (answer.status, set(answer.results)) == (0, {"ok"})


def test_kernel_that_does_not_compile(pocl):
    answer = pocl.probe(POCL_EXTRA_BUILD_FLAGS="-Dvectors=+")
    assert (answer.status, set(answer.codes), set(answer.results)) == (1, {"probe-failed"}, {"failed"})
    assert "clBuildProgram returned -11" in answer.explanation and "The compiler said" in answer.explanation


@pytest.mark.parametrize("statements, says", [
    ("signal(SIGSEGV, SIG_DFL); raise(SIGSEGV);", "crashed in clGetPlatformIDs (Segmentation fault)"),
    ('fputs("no firmware\\n", stderr); abort();', "The last line that it printed: no firmware"),
    ("_exit(0);", "ended the process in clGetPlatformIDs, with status 0"),
], ids=["crash", "abort", "exit"])
def test_vendor_that_dies_leaves_the_others(pocl, statements, says):
    manifest = pocl.add_icd("broken", statements)
    answer = pocl.probe()
    assert (answer.status, answer.codes, set(answer.results)) == (1, ["probe-failed"], {"ok"})
    assert answer.cause["subject"] == manifest and says in answer.explanation


def test_vendor_that_hangs_leaves_the_others(pocl):
    assert pocl.probe().status == 0  # fills PoCL's cache, so that a short deadline is enough for it
    manifest = pocl.add_icd("broken", "signal(SIGTERM, SIG_IGN); close(1); close(2); for (;;) pause();")
    answer = pocl.probe("--timeout", "5")
    assert (answer.status, answer.codes, set(answer.results)) == (1, ["probe-failed"], {"ok"})
    assert answer.cause["subject"] == manifest and "hung in clGetPlatformIDs" in answer.explanation


def is_running(pid):
    try:
        return " Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_flood_of_output_and_a_helper_end_at_the_deadline(pocl, tmp_path):
    (pocl.vendors / "pocl.icd").unlink()
    pocl.add_icd("broken", 'int helper = fork(); if (!helper) { sleep(100); _exit(0); }'
                 'FILE *file = fopen(getenv("HELPER"), "w"); fprintf(file, "%d", helper); fclose(file);'
                 'for (;;) puts("noise");')
    answer = pocl.probe("--timeout", "2", HELPER=tmp_path / "helper")
    assert "stopped after 2 s" in answer.explanation
    deadline = time.monotonic() + 10
    while is_running((tmp_path / "helper").read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_vendor_without_a_device_is_no_failure(pocl):
    manifest = pocl.add_icd("idle", "")
    answer = pocl.probe()
    assert (answer.status, answer.codes) == (0, [])
    assert "no platform" in answer.reasons[f"OpenCL vendor {manifest}"]


def test_vendors_that_fail_only_together(pocl):
    pocl.add_icd("jealous", 'if (!strstr(getenv("OCL_ICD_VENDORS"), "/gpulib-probe-")) abort();')
    answer = pocl.probe()
    assert (answer.status, answer.codes) == (1, ["probe-failed"])
    assert "together" in answer.explanation
