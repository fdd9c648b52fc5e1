"""`probe` on a whole host: what counts as a failure there, and the diagnosis that follows one."""

import json
import time

import pytest

from harness import standins, vendors
from harness.expect import cause
from harness.image import LIBDIR
from harness.kernel import add_card
from harness.shell import Answer
from harness.standins import MODULE, NEWER

AMD = 0x1002
INTEL = 0x8086
CARD = "/sys/bus/pci/devices/0000:01:00.0"


def driver(host, version=MODULE):
    host.library(f"{LIBDIR}/libcuda.so.{version}", vendors.CUDA)


@cause("probe-failed")
def test_driver_that_loads_and_computes_wrongly(host):
    driver(host)
    assert host.user.ask("probe").status == 0
    shell = host.shell(FAKE_CUDA="wrong")
    assert shell.why("libcuda.so.1").codes == []
    answer = shell.ask("probe")
    assert (answer.status, answer.codes) == (1, ["probe-failed"]) and answer.hints
    text = shell.gpulibctl("probe").out
    assert "✗ CUDA on Fake GPU (device 0): failed" in text and "[probe-failed]" in text


def test_static_cause_goes_first(host):
    driver(host, NEWER)
    answer = host.shell(FAKE_CUDA="cuInit 803").ask("probe")
    assert (answer.status, answer.codes) == (1, ["driver-version-mismatch", "probe-failed"])


def test_stub_is_named_once_with_a_repair_that_works(host):
    driver(host)
    host.library("/opt/stubs/libcuda.so.1", standins.STUB + "int cuInit(void) { return 34; }")
    shell = host.shell(LD_LIBRARY_PATH="/opt/stubs")
    assert Answer(shell.run("gpulib-probe")).codes == ["stub-library"]
    answer = shell.ask("probe")
    assert (answer.status, answer.codes) == (1, ["stub-library"])
    assert shell.follow(answer.hints[0]).ask("probe").status == 0


def test_nothing_installed(host):
    result = host.user.gpulibctl("probe")
    assert result.status == 2 and "Nothing could be probed" in result.out
    assert "no libcuda.so.1" in result.out and "no libOpenCL.so.1" in result.out


@pytest.mark.parametrize("excuse", ["other-vendor", "vfio-pci", "nvgrace_gpu_vfio_pci", "hidden"])
def test_no_device_fails_only_where_one_is_expected(host, excuse):
    driver(host)
    variables = {"FAKE_CUDA": "cuInit 100"}
    answer = Answer(host.shell(**variables).run("gpulib-probe"))
    assert answer.status == 1 and "has an NVIDIA GPU" in answer.explanation

    if excuse != "hidden":
        host.unload_module()
    if excuse == "other-vendor":
        host.set_gpu(AMD)
    elif "vfio" in excuse:
        host.link(f"{CARD}/driver", f"../../drivers/{excuse}")
    else:
        variables["CUDA_VISIBLE_DEVICES"] = ""
    answer = Answer(host.shell(**variables).run("gpulib-probe"))
    assert (answer.status, answer.codes) == (2, [])


def test_sleeping_gpu_is_left_asleep(host):
    driver(host)
    shell = host.shell(FAKE_CUDA="cuInit crash")
    host.write(f"{CARD}/power/runtime_status", "active\n")
    assert shell.run("gpulib-probe", "--leave-asleep").status == 1
    host.write(f"{CARD}/power/runtime_status", "suspended\n")
    assert shell.run("gpulib-probe").status == 1
    answer = Answer(shell.run("gpulib-probe", "--leave-asleep"))
    assert (answer.status, answer.codes) == (2, [])
    assert answer["unchecked"][0] == {"what": "CUDA", "reason": "it would wake a sleeping GPU"}


def register_icds(host, *names):
    calls = ("GetPlatformIDs GetDeviceIDs GetDeviceInfo CreateContext CreateCommandQueue BuildProgram "
             "CreateProgramWithSource GetProgramBuildInfo CreateKernel CreateBuffer SetKernelArg "
             "EnqueueNDRangeKernel EnqueueReadBuffer").split()
    host.library(f"{LIBDIR}/libOpenCL.so.1", "".join(f"int cl{c}(void) {{ return -1001; }}" for c in calls))
    for name in names:
        host.write(f"/etc/OpenCL/vendors/{name}.icd", f"lib{name}.so\n")


def left_asleep(host):
    answer = Answer(host.user.run("gpulib-probe", "--leave-asleep"))
    return [entry["what"].split("/")[-1] for entry in answer["unchecked"] if "wake" in entry["reason"]]


def test_sleeping_npu_does_not_keep_intels_gpu_from_being_tried(host):
    npu = add_card(host, "0000:00:0b.0", INTEL, 0x7d1d, "intel_vpu", pci_class=0x120000)
    host.write(f"{npu}/power/runtime_status", "suspended\n")
    register_icds(host, "igdrcl")
    assert left_asleep(host) == []
    gpu = add_card(host, "0000:00:02.0", INTEL, 0x7d55, "i915")
    host.write(f"{gpu}/power/runtime_status", "suspended\n")
    assert left_asleep(host) == ["igdrcl.icd"]


def test_only_icds_that_could_wake_it_are_left_out(host):
    register_icds(host, "amdocl64", "nvidia-opencl", "pocl", "unheard-of")
    host.write(f"{CARD}/power/runtime_status", "suspended\n")
    assert left_asleep(host) == ["CUDA", "nvidia-opencl.icd", "unheard-of.icd"]
    assert Answer(host.user.run("gpulib-probe")).cause["subject"] == "/etc/OpenCL/vendors/nvidia-opencl.icd"


def test_missing_program_is_named(host):
    host.remove("/usr/bin/gpulib-probe")
    result = host.user.gpulibctl("probe")
    assert (result.status, result.out) == (2, "") and "/usr/bin/gpulib-probe" in result.err


def test_stored_finding_about_no_library_beside_another_fault(host):
    standins.driver(host)
    host.link(f"{LIBDIR}/libcublas.so.12", "gone")
    finding = {"code": "probe-failed", "severity": "error", "library": None, "subject": "GPU 0",
               "summary": "The test kernel hung.", "evidence": []}
    host.write("/run/gpulib-probe/result.json",
               json.dumps({"time": int(time.time()), "checked": [], "findings": [finding]}))
    assert sorted(host.user.ask("doctor").codes) == ["dangling-symlink", "probe-failed"]


def test_stored_failures_of_two_devices_are_two_findings(host):
    standins.driver(host)
    findings = [{"code": "probe-failed", "severity": "error", "library": "libcuda.so.1",
                 "subject": f"GPU {n}", "summary": f"The test kernel hung on GPU {n}.", "evidence": []}
                for n in (0, 1)]
    host.write("/run/gpulib-probe/result.json",
               json.dumps({"time": int(time.time()), "checked": [], "findings": findings}))
    assert [finding["subject"] for finding in host.user.ask("doctor").alarms] == ["GPU 0", "GPU 1"]
