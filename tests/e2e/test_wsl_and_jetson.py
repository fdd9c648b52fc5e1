"""Machines whose GPU is not a card on the PCI bus."""

import os

import pytest

from harness import graphics, kernel, rocm, standins
from harness.expect import cause, expect_fault, expect_healthy
from harness.host import CARD, NVIDIA_NODES
from harness.image import LIBDIR, USER
from harness.rocm import HSA
from harness.wheels import Venv

CUDA = "libcuda.so.1"
WINDOWS = "/usr/lib/wsl/lib"
STORE = "/usr/lib/wsl/drivers"
VIDEO = 44
UNUSABLE = {"verdict": "unusable", "says": "error "}
PRELUDE = "#include <dlfcn.h>\n#include <fcntl.h>\n#include <stdlib.h>\n"
THROUGH_DXCORE = PRELUDE + """
int work(void) { return !dlopen("libdxcore.so", RTLD_NOW) || open("/dev/dxg", O_RDONLY) < 0; }"""
THROUGH_ROCDXG = PRELUDE + """
int work(void) { return !getenv("HSA_ENABLE_DXG_DETECTION") || !dlopen("librocdxg.so", RTLD_NOW); }"""
THROUGH_NVGPU = PRELUDE + """#include <sys/ioctl.h>
int control(void) { return ioctl(0, 0); }
int work(void) { return open("/dev/nvmap", O_RDONLY) < 0 || open("/dev/nvgpu/igpu0/ctrl", O_RDWR) < 0; }"""


@pytest.fixture
def wsl(host):
    host.unload_module()
    host.set_gpu(0x1414, 0x008e)
    host.link(f"/sys/bus/pci/drivers/dxgkrnl/{os.path.basename(CARD)}", CARD)
    host.write("/dev/dxg", "", 0o666)
    host.library(f"{WINDOWS}/libdxcore.so")
    host.register(WINDOWS, "ld.wsl")
    return host


@pytest.fixture
def geforce(wsl):
    wsl.library(f"{WINDOWS}/{CUDA}", THROUGH_DXCORE)
    wsl.write(f"{STORE}/nv_dispi.inf_amd64_1/libcuda.so.1.1", "")
    wsl.write(f"{STORE}/usb.inf_amd64_2/usb.inf", "")
    wsl.ldconfig()
    return wsl


@pytest.fixture
def jetson(host):
    host.unload_module()
    host.remove(CARD)
    host.write("/sys/devices/soc0/family", "Tegra\n")
    host.write("/etc/group", f"video:x:{VIDEO}:\n")
    for node in ("/dev/nvmap", "/dev/nvgpu/igpu0/ctrl"):
        host.write(node, "", 0o666)
    host.library(f"{LIBDIR}/nvidia/libcuda.so.1.1", THROUGH_NVGPU)
    host.register(f"{LIBDIR}/nvidia", "nvidia-tegra")
    return host


def test_sound_wsl_leaves_no_link_unchecked(geforce):
    answer = expect_healthy(geforce.user, CUDA)
    assert [entry["what"] for entry in answer["unchecked"]] == ["kernel log"]
    assert geforce.user.ask("doctor").codes == []


def test_mesa_reaches_windows_through_wsls_libraries(wsl):
    graphics.mesa(wsl)
    lacking = wsl.user.why("opengl")
    assert lacking.cause["subject"] == "libd3d12.so"
    assert graphics.served(lacking, "opengl") == {"wsl": ("cpu", "llvmpipe")}
    assert wsl.user.ask("doctor").codes == []

    wsl.library(f"{WINDOWS}/libd3d12.so")
    wsl.ldconfig()
    assert graphics.served(wsl.user.why("opengl"), "opengl") == {"wsl": ("gpu", "d3d12")}


@pytest.mark.parametrize("variables", [{}, {"GALLIUM_DRIVER": "llvmpipe"}])
@pytest.mark.unfit(doctor="under WSL nothing shows that graphics are wanted")
def test_newer_mesa_has_to_be_told_of_d3d12(wsl, variables):
    graphics.mesa(wsl, drivers=())
    gallium = wsl.library(f"{LIBDIR}/libgallium-25.0.7.so")
    wsl.library(f"{LIBDIR}/libGLX_mesa.so.0", graphics.exporting("__glx_Main"), needs=[gallium])
    wsl.library(f"{WINDOWS}/libd3d12.so")
    wsl.ldconfig()
    shell = wsl.shell(**variables)
    answer = shell.why("opengl")
    assert answer.codes == ["driver-overridden"] and answer.hints[0]["verified"]
    assert graphics.served(shell.follow(answer.hints[0]).why("opengl"), "opengl") == {"wsl": ("gpu", "d3d12")}


def test_video_under_wsl_gets_no_tick(wsl):
    graphics.libva(wsl, "d3d12")
    assert graphics.served(wsl.user.why("vaapi"), "vaapi") == {"wsl": ("unknown", "d3d12")}


def test_closed_dxg(geforce):
    geforce.chmod("/dev/dxg", 0o600)
    expect_fault(geforce.user, CUDA, "device-permission", repairs=(), **UNUSABLE)


@pytest.mark.parametrize("in_container, code, advice", [(False, "device-node-missing", "wsl --shutdown"),
                                                        (True, "container-without-driver", "--gpus all")])
def test_missing_dxg(geforce, in_container, code, advice):
    geforce.remove("/dev/dxg")
    if in_container:
        geforce.write("/.dockerenv", "")
    assert advice in expect_fault(geforce.user, CUDA, code, repairs=(), **UNUSABLE).advice


def test_missing_dxcore(geforce):
    geforce.remove(f"{WINDOWS}/libdxcore.so")
    geforce.ldconfig()
    answer = expect_fault(geforce.user, CUDA, "not-installed", repairs=(), **UNUSABLE)
    assert answer.alarms[0]["library"] == "libdxcore.so" and "wsl --update" in answer.advice


def test_driver_store_without_nvidias_driver(geforce):
    geforce.rename(f"{STORE}/nv_dispi.inf_amd64_1", f"{STORE}/oem1.inf_amd64_1")
    expect_healthy(geforce.user, CUDA)
    geforce.remove(f"{STORE}/oem1.inf_amd64_1")
    answer = geforce.user.why(CUDA)
    assert answer.codes == ["not-installed"] and "in Windows" in answer.advice and not answer.commands


def test_doctor_sees_a_linux_driver_hide_that_of_windows(geforce):
    standins.driver(geforce, directory="/opt/driver")
    geforce.register("/opt/driver", "000-driver")
    answer = geforce.user.ask("doctor")
    assert len(answer.codes) == 1 and "under WSL" in answer.explanation
    expect_healthy(geforce.user.follow(answer.hints[0]), CUDA)


def test_variable_hides_the_gpu_under_wsl(geforce):
    assert geforce.shell(CUDA_VISIBLE_DEVICES="-1").why(CUDA).codes == ["device-hidden"]
    expect_healthy(geforce.shell(CUDA_VISIBLE_DEVICES="1"), CUDA)


@cause("wrong-build-for-wsl")
def test_wheel_brings_a_runtime_for_linux(wsl):
    path = f"{Venv(wsl).site}/torch/lib/libhsa-runtime64.so"
    wsl.library(path, rocm.HSA_SOURCE, soname="libhsa-runtime64.so")
    assert "librocdxg" in expect_fault(wsl.user, path, "wrong-build-for-wsl", repairs=(), **UNUSABLE).advice
    wsl.library(f"{rocm.LIB}/{HSA}", THROUGH_DXCORE)
    expect_fault(wsl.user, path, "wrong-build-for-wsl", repairs=["user"], **UNUSABLE)


def test_runtime_of_the_distribution_comes_before_that_for_wsl(wsl):
    wsl.library(f"{LIBDIR}/{HSA}", rocm.HSA_SOURCE)
    assert wsl.user.ask("doctor").codes == []
    wsl.library(f"{rocm.LIB}/{HSA}", THROUGH_DXCORE)
    expect_fault(wsl.user, HSA, "wrong-build-for-wsl", repairs=["user"], **UNUSABLE)


def test_runtime_that_opens_rocdxg(wsl):
    wsl.library(f"{rocm.LIB}/{HSA}.18.70200", THROUGH_ROCDXG)
    wsl.register(rocm.LIB)
    told = wsl.shell(HSA_ENABLE_DXG_DETECTION="1")
    answer = expect_fault(told, HSA, "not-installed", repairs=(), **UNUSABLE)
    assert answer.alarms[0]["library"] == "librocdxg.so"
    wsl.library(f"{rocm.LIB}/librocdxg.so")
    wsl.ldconfig()
    expect_healthy(told, HSA)
    expect_fault(wsl.user, HSA, "device-hidden", repairs=["user"], **UNUSABLE)


def test_sound_jetson_leaves_no_link_unchecked(jetson):
    assert [entry["what"] for entry in expect_healthy(jetson.user, CUDA)["unchecked"]] == ["kernel log"]
    jetson.chmod("/dev/nvmap", 0o444)
    expect_healthy(jetson.user, CUDA)


@pytest.mark.parametrize("node, mode", [("/dev/nvmap", 0o660), ("/dev/nvmap", 0o440),
                                        ("/dev/nvgpu/igpu0/ctrl", 0o660)])
def test_jetson_wants_the_group_video(jetson, node, mode):
    os.chown(jetson.file(node), 0, VIDEO)
    jetson.chmod(node, mode)
    answer = expect_fault(jetson.user, CUDA, "device-permission", repairs=(), **UNUSABLE)
    assert answer.commands == [f"usermod -aG video {USER.name}"]
    os.chown(jetson.file(node), 0, USER.id)
    expect_healthy(jetson.user, CUDA)


@pytest.mark.parametrize("node", ["/dev/nvmap", "/dev/nvgpu"])
def test_jetson_without_a_node(jetson, node):
    jetson.remove(node)
    expect_fault(jetson.user, CUDA, "device-node-missing", repairs=(), **UNUSABLE)
    jetson.write("/.dockerenv", "")
    assert "--runtime nvidia" in jetson.user.why(CUDA).advice


def test_driver_for_pcs_on_a_jetson(jetson):
    standins.driver(jetson, directory="/opt/driver")
    jetson.register("/opt/driver", "000-driver")
    answer = jetson.user.why(CUDA)
    assert "cannot drive a Jetson's GPU" in answer.explanation
    expect_healthy(jetson.user.follow(answer.hints[0]), CUDA)


def test_jetson_is_not_advised_a_driver_for_pcs(jetson):
    jetson.remove(f"{LIBDIR}/nvidia")
    jetson.ldconfig()
    answer = jetson.user.why(CUDA)
    assert "nvidia-l4t-cuda" in answer.advice and not answer.commands


def test_thor_has_a_card_on_the_bus_and_nvmap_too(jetson):
    jetson.remove("/dev/nvgpu")
    kernel.add_card(jetson, "0000:01:00.0", 0x10de, 0x2b00, "nvidia")
    for node in NVIDIA_NODES:
        jetson.write(node, "", 0o666)
    assert jetson.user.why(CUDA).codes == []
    jetson.chmod("/dev/nvmap", 0o440)
    assert jetson.user.why(CUDA).codes == ["device-permission"]


def test_container_under_wsl_hears_of_its_own_runtime(wsl):
    wsl.remove(WINDOWS)
    wsl.ldconfig()
    wsl.write("/run/systemd/container", "wsl\n")
    assert "wsl --update" in wsl.user.why("libdxcore.so").advice
    wsl.write("/.dockerenv", "")
    assert "`docker run --device /dev/dxg -v /usr/lib/wsl:" in wsl.user.why("libdxcore.so").advice
    assert "`docker run --gpus all`" in wsl.user.why(CUDA).advice
    advice = wsl.shell(KUBERNETES_SERVICE_HOST="192.0.2.1").why("libdxcore.so").advice
    assert "/dev/dxg" in advice and "--device" not in advice


def test_container_on_a_jetson_needs_the_runtime_and_no_capability(jetson):
    jetson.write("/.dockerenv", "")
    advice = jetson.user.why("libnvcuvid.so.1").advice
    assert "nvidia-l4t" in advice and "--gpus" not in advice
    jetson.remove(f"{LIBDIR}/nvidia")
    jetson.ldconfig()
    assert "`docker run --runtime nvidia -e NVIDIA_VISIBLE_DEVICES=all`" in jetson.user.why(CUDA).advice
