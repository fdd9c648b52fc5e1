"""An installed driver has parts, and a missing one that is not optional is a fault."""

import json
from pathlib import Path

import pytest

from harness import icds, kernel, standins
from harness.compiler import functions
from harness.expect import cause, expect_fault, expect_healthy
from harness.host import NVIDIA
from harness.image import LIBDIR
from harness.standins import MODULE, NEWER, OLDER

PTX = "libnvidia-ptxjitcompiler.so.1"
NVML = "libnvidia-ml.so.1"
LIB32 = "/usr/lib32"
INTEL_OPENCL = f"{LIBDIR}/intel-opencl/libigdrcl.so"
ARC = 0x56a1
TIGER_LAKE = 0x9a49
LAYER = json.dumps({"file_format_version": "1.0.0", "layer": {
    "name": "VK_LAYER_overlay", "type": "GLOBAL", "library_path": "libVkLayer_overlay.so",
    "api_version": "1.3.0", "implementation_version": "1", "description": "",
    "disable_environment": {"NO_OVERLAY": "1"}}})


def opening(*names, function="work"):
    """A library's source. It fails, as the real one does, if one of these cannot be opened."""
    calls = " || ".join(f'!dlopen("{name}", RTLD_NOW)' for name in names)
    return f"#include <dlfcn.h>\nint {function}(void) {{ return {calls} ? 221 : 0; }}\n"


def part(host, soname, version=MODULE, directory=LIBDIR, source="", **recipe):
    host.library(f"{directory}/{soname.split('.so')[0]}.so.{version}", source, soname=soname, **recipe)
    host.ldconfig()


def remove(host, soname, version=MODULE):
    for name in {soname, f"{soname.split('.so')[0]}.so.{version}"}:
        host.remove(f"{LIBDIR}/{name}")
    host.ldconfig()


def explain(shell, text):
    shell.host.write("/tmp/paste", text)
    return shell.ask("explain", "/tmp/paste")


@pytest.fixture
def whole(installed):
    part(installed, "libcuda.so.1", source=opening(PTX))
    part(installed, PTX)
    part(installed, NVML)
    return installed


def test_a_whole_driver_is_quiet(whole):
    answer = expect_healthy(whole.user, "libcuda.so.1")
    assert [row["name"] for row in answer["opened_later"]] == [PTX]
    assert whole.user.ask("doctor")["findings"] == []


def test_ptx_compiler_is_missing(whole):
    remove(whole, PTX)
    answer = expect_fault(whole.user, "libcuda.so.1", "not-installed", says="221", verdict="unusable",
                          repairs=())
    assert answer.cause["library"] == PTX and "cannot compile PTX" in answer.explanation
    assert answer.commands == ["apt-get install libnvidia-ptxjitcompiler1"]
    assert whole.user.ask("doctor").codes == ["not-installed"]


def test_a_32_bit_copy_is_not_the_cause(whole):
    remove(whole, PTX)
    whole.library32(f"{LIB32}/libnvidia-ptxjitcompiler.so.{MODULE}")
    whole.register(LIB32)
    assert whole.user.why("libcuda.so.1").codes == ["not-installed"]


def test_a_part_off_the_search_path_is_repaired(whole):
    remove(whole, PTX)
    part(whole, PTX, directory="/usr/lib/nvidia")
    expect_fault(whole.user, "libcuda.so.1", "not-on-search-path", says="221", verdict="unusable",
                 repairs=("root", "user"))


@pytest.mark.parametrize("padding", [0, (256 << 10) - 4096, 1 << 20])
def test_the_name_is_found_anywhere_in_the_file(whole, padding):
    remove(whole, PTX)
    part(whole, "libcuda.so.1", source=f"const char padding[{padding + 1}] = {{1}};\n" + opening(PTX))
    assert whole.user.why("libcuda.so.1").codes == ["not-installed"]


def test_a_library_that_does_not_name_a_part_does_not_need_it(installed):
    part(installed, "libcuda.so.1", source=opening("libm.so.6", function="other"))
    expect_healthy(installed.user, "libcuda.so.1")
    assert installed.user.ask("doctor")["findings"] == []
    part(installed, PTX, OLDER)
    expect_healthy(installed.user, "libcuda.so.1")


def test_wsl_finds_the_parts_by_itself(whole):
    whole.unload_module()
    whole.write("/dev/dxg", "", 0o666)
    for name in ("libcuda.so.1", PTX, NVML):
        remove(whole, name)
    part(whole, "libcuda.so.1", "1.1", source=opening(PTX))
    assert whole.user.why("libcuda.so.1").codes == []


def test_missing_nvml_blocks_the_host(whole):
    remove(whole, NVML)
    remove(whole, PTX)
    answer = whole.user.ask("doctor", "--blocking")
    assert (answer.codes, answer.cause["library"], answer.status) == (["not-installed"], NVML, 1)
    assert [finding["library"] for finding in whole.user.ask("doctor").alarms] == [NVML, PTX]


def test_the_service_misses_nvml_unasked(whole):
    remove(whole, NVML)
    whole.start_service()
    assert NVML in whole.user.gpulibctl("status").out


def test_nvml_is_not_missed_where_nobody_computes(whole):
    remove(whole, NVML)
    remove(whole, "libcuda.so.1")
    part(whole, "libGLX_nvidia.so.0")
    assert whole.user.ask("doctor").codes == []


def test_a_container_misses_nvml_only_beside_nvidia_smi(whole):
    remove(whole, NVML)
    whole.write("/.dockerenv", "")
    assert whole.user.ask("doctor").codes == []
    whole.program("/usr/bin/nvidia-smi")
    assert whole.user.ask("doctor").codes == ["container-without-driver"]


def test_nvidia_smi_opens_nvml(whole):
    whole.program("/usr/bin/nvidia-smi", opening(NVML, function="start"))
    assert whole.user.why("/usr/bin/nvidia-smi").codes == []
    remove(whole, NVML)
    answer = whole.user.why("/usr/bin/nvidia-smi")
    assert (answer["verdict"], answer.cause["library"]) == ("unusable", NVML)
    assert answer.commands == ["apt-get install libnvidia-ml1"]


def test_opencl_needs_its_compiler(whole):
    icds.install_loader(whole, "libOpenCL.so.1")
    whole.write("/etc/OpenCL/vendors/nvidia.icd", "libnvidia-opencl.so.1\n")
    part(whole, "libnvidia-opencl.so.1", source=icds.OPENCL_VENDOR + opening("libnvidia-nvvm.so.4"))
    for name in ("libnvidia-opencl.so.1", "libOpenCL.so.1"):
        assert whole.user.why(name).commands == ["apt-get install libnvidia-nvvm4"]

    answer = whole.user.ask("doctor")
    assert [finding["severity"] for finding in answer["findings"]] == ["note"]
    assert [chain["status"] for chain in answer["chains"] if chain["api"] == "opencl"] == ["broken"]
    whole.write("/var/lib/dpkg/info/nvidia-opencl-icd.list", f"{LIBDIR}/libnvidia-opencl.so.{MODULE}\n")
    assert whole.user.ask("doctor").codes == ["not-installed"]
    part(whole, "libnvidia-nvvm.so.4")
    assert whole.user.ask("doctor")["findings"] == []


def test_egl_opens_its_core(whole):
    core = f"libnvidia-eglcore.so.{MODULE}"
    part(whole, "libEGL_nvidia.so.0", source=opening(core))
    answer = expect_fault(whole.user, "libEGL_nvidia.so.0", "not-installed", says="221", verdict="unusable",
                          repairs=())
    assert answer.commands == ["apt-get install libnvidia-eglcore"]
    part(whole, core)
    expect_healthy(whole.user, "libEGL_nvidia.so.0")


def test_only_vulkan_needs_the_shader_compiler(whole):
    core = f"libnvidia-glcore.so.{MODULE}"
    part(whole, core, source=opening(f"libnvidia-glvkspirv.so.{MODULE}", function="compile"))
    part(whole, "libGLX_nvidia.so.0", source=icds.VULKAN_VENDOR, needs=[core])
    assert whole.user.why("libGLX_nvidia.so.0").codes == []

    icds.install_loader(whole, "libvulkan.so.1")
    whole.write("/usr/share/vulkan/icd.d/nvidia_icd.json", icds.vulkan_manifest("libGLX_nvidia.so.0"))
    assert whole.user.why("libvulkan.so.1").commands == ["apt-get install libnvidia-glvkspirv"]


def test_a_branch_that_is_not_selected_is_no_fault(whole):
    part(whole, f"libnvidia-eglcore.so.{OLDER}", OLDER)
    assert whole.user.ask("doctor")["findings"] == []
    assert [row["wins"] for row in whole.user.ask("list", "eglcore")["libraries"]] == [False]


def test_the_package_is_the_selected_branchs(whole):
    whole.mkdir("/usr/lib/nvidia/tesla-550")
    whole.link("/etc/alternatives/nvidia", "/usr/lib/nvidia/tesla-550")
    assert whole.user.why("libnvidia-opencl.so.1").commands == ["apt-get install nvidia-tesla-550-opencl-icd"]


FORWARD_COMPATIBLE = r"""
const struct { int owner_size, text_size, type; char owner[20], text[32]; } note
    __attribute__((section(".note.cuda.fwd_compatibility"), aligned(4))) =
    {19, 32, 1, "NVIDIA Corporation", "{\"driver\":[550]}"};
"""


def test_forward_compatibility_takes_its_own_parts(whole):
    part(whole, "libcuda.so.1", NEWER, source=FORWARD_COMPATIBLE + opening(PTX))
    assert whole.user.why("libcuda.so.1").codes == ["mixed-versions"]
    part(whole, PTX, NEWER)
    assert whole.user.ask("doctor").codes == []
    part(whole, NVML, NEWER)
    assert whole.user.why(NVML).codes == ["shadowed"]


@pytest.fixture
def video(whole):
    part(whole, "libnvcuvid.so.1", source=opening("libcuda.so.1"))
    part(whole, "libnvidia-encode.so.1", needs=["libnvcuvid.so.1"])
    return whole


def test_video_rests_on_cuda_and_the_kernel(video):
    expect_healthy(video.user, "libnvidia-encode.so.1")
    video.chmod("/dev/nvidiactl", 0o600)
    assert video.user.why("libnvidia-encode.so.1").codes == ["device-permission"]
    remove(video, "libcuda.so.1")
    answer = expect_fault(video.user, "libnvcuvid.so.1", "not-installed", says="221", verdict="unusable",
                          repairs=())
    assert answer.cause["library"] == "libcuda.so.1"


@cause("no-video-encoder")
def test_an_a100_has_no_encoder(video):
    video.set_gpu(NVIDIA, 0x20b0)
    assert video.user.why("nvenc").codes == ["no-video-encoder"]
    for text in ("OpenEncodeSessionEx failed: unsupported device (2)", "No NVENC capable devices found"):
        assert explain(video.user, f"[h264_nvenc @ 0x55] {text}\n").codes == ["no-video-encoder"]
    assert video.user.why("libnvcuvid.so.1").codes == []
    assert video.user.ask("doctor").codes == []
    kernel.add_card(video, "0000:02:00.0", NVIDIA, 0x2204, "nvidia")
    assert "no-video-encoder" not in video.user.why("libnvidia-encode.so.1").codes


def too_new(level):
    return f"[h264_nvenc @ 0x55] Driver does not support the required nvenc API version. Required: {level} " \
           "Found: 12.2\n"


@pytest.mark.parametrize("device, level, upgrade", [
    (0x2204, "13.1", "Install NVIDIA driver 610 or later."),
    (0x1b06, "13.0", "Install NVIDIA driver 570 or later."),
    (0x1b06, "13.1", None),
    (0x1b06, "14.0", None),
], ids=["ampere", "pascal-within-its-last-branch", "pascal-beyond-it", "beyond-the-table"])
def test_nvenc_level_against_the_cards_last_branch(video, device, level, upgrade):
    video.set_gpu(NVIDIA, device)
    answer = explain(video.user, too_new(level))
    assert answer.codes == ["driver-too-old"] and "from_text" not in answer.cause
    leads = [hint["summary"].partition(". ")[0] + "." for hint in answer.hints[:-1]]
    assert leads == ([upgrade] if upgrade else [])
    assert "NVENC 12.2 or earlier" in answer.hints[-1]["summary"]
    assert ("580 is the last branch" in answer.explanation) == (not upgrade)
    assert ("knows the levels up to" in answer.explanation) == (level == "14.0")


def test_nvenc_level_that_this_driver_has_stays_a_guess(video):
    assert explain(video.user, too_new("12.1")).cause["from_text"]


@pytest.mark.parametrize("capabilities, given, blames_host", [
    ("all", True, True), ("compute,video", True, True), ("compute,utility", True, False),
    ("all", False, False), ("compute,utility", False, False)])
def test_container_without_the_video_libraries(host, capabilities, given, blames_host):
    host.write("/.dockerenv", "")
    if given:
        kernel.driver(host)
    answer = host.shell(NVIDIA_DRIVER_CAPABILITIES=capabilities).why("libnvidia-encode.so.1")
    assert answer.codes == ["container-without-driver"] and answer.commands == []
    assert ("libnvidia-encode1 on Debian, libnvidia-encode-550 on Ubuntu" in answer.advice) == blames_host
    assert ("--gpus all" in answer.advice) != blames_host
    assert ("compute,utility,video" in answer.advice) == (capabilities == "compute,utility")


def intel_runtime(host, device=ARC, release="24.05.28454.6", major=1):
    host.unload_module()
    host.set_gpu(kernel.INTEL, device)
    card = kernel.add_card(host, "0000:01:00.0", kernel.INTEL, device, "i915")
    host.mkdir(f"{card}/drm/renderD128")
    host.write("/dev/dri/renderD128", "", 0o666)
    host.library(INTEL_OPENCL, f'const char release[] = "{release}";\n'
                 + opening(f"libigdfcl.so.{major}", f"libigc.so.{major}"))
    for name in ("libigdfcl", "libigc"):
        part(host, f"{name}.so.1", "1.0.1")


def test_intels_runtime_needs_its_compiler(host):
    intel_runtime(host, TIGER_LAKE)
    expect_healthy(host.user, INTEL_OPENCL)
    remove(host, "libigdfcl.so.1", "1.0.1")
    answer = expect_fault(host.user, INTEL_OPENCL, "not-installed", says="221", verdict="unusable",
                          repairs=())
    assert answer.commands == ["apt-get install libigdfcl1"]


def test_intels_runtime_names_the_compilers_major(host):
    intel_runtime(host, release="25.13.33276.16", major=2)
    answer = expect_fault(host.user, INTEL_OPENCL, "wrong-version", says="221", verdict="unusable",
                          repairs=())
    assert answer.cause["library"] == "libigc.so.2"


@cause("runtime-too-old")
def test_intels_runtime_on_linux_6_8(host):
    intel_runtime(host)
    kernel.boot(host, "6.8.0-31-generic")
    answer = host.user.why(INTEL_OPENCL)
    assert answer.codes == ["runtime-too-old"] and answer.hints[0]["verified"]
    assert host.user.paste(answer.hints[0]["commands"]).why(INTEL_OPENCL).codes == []


@pytest.mark.parametrize("device, release, linux, is_hurt", [
    (ARC, "22.43.24595", "6.12.1", True), (ARC, "24.09.28717.12", "6.8.1", True),
    (ARC, "23.43.27642.40", "6.8.1", True), (ARC, "24.05.28454.6", "6.7.9", False),
    (ARC, "24.09.28717.14", "6.8.1", False), (ARC, "23.43.27642.55", "6.8.1", False),
    (ARC, "23.43.027642", "6.8.1", False), (ARC, "unknown", "6.8.1", False),
    (TIGER_LAKE, "22.43.24595", "6.12.1", False)])
def test_which_of_intels_releases_are_hurt(host, device, release, linux, is_hurt):
    intel_runtime(host, device, release)
    kernel.boot(host, linux)
    assert host.user.why(INTEL_OPENCL).codes == (["runtime-too-old"] if is_hurt else [])


@pytest.fixture
def multilib(whole):
    if not Path(LIB32, "libc.so.6").exists():
        pytest.skip("needs a 32-bit glibc on this machine")
    whole.write("/lib/ld-linux.so.2", Path(LIB32, "ld-linux.so.2"), 0o755)
    whole.write(f"{LIB32}/libc.so.6", Path(LIB32, "libc.so.6"))
    whole.register(LIB32)
    return whole


def test_a_stale_32_bit_driver_is_a_warning(multilib):
    multilib.library32(f"{LIB32}/libcuda.so.{OLDER}")
    multilib.ldconfig()
    answer = multilib.user.ask("doctor")
    assert (answer.codes, answer.cause["severity"]) == (["driver-version-mismatch"], "warning")
    assert answer.commands[-1] == "apt-get install libcuda1:i386" and "reboot" not in answer.advice.lower()
    assert multilib.user.ask("doctor", "--blocking").status == 0


@pytest.mark.parametrize("mark", ["/usr/games/steam", "/usr/lib/i386-linux-gnu/wine/i386-unix/ntdll.so"])
def test_32_bit_users_need_32_bit_loaders(multilib, mark):
    icds.install_loader(multilib, "libvulkan.so.1")
    icds.vulkan_vendor(multilib)
    multilib.write("/usr/share/vulkan/icd.d/nvidia_icd.json", icds.vulkan_manifest("libGLX_nvidia.so.0"))
    multilib.library(f"{LIBDIR}/libvulkan_lvp.so", icds.VULKAN_VENDOR)
    multilib.write("/usr/share/vulkan/icd.d/lvp_icd.json", icds.vulkan_manifest("libvulkan_lvp.so"))
    multilib.library(f"{LIBDIR}/libVkLayer_overlay.so")
    multilib.write("/usr/share/vulkan/implicit_layer.d/overlay.json", LAYER)
    multilib.ldconfig()
    assert multilib.user.ask("doctor").codes == []

    multilib.write(mark, "")
    answer = multilib.user.ask("doctor")
    assert (answer.codes, answer.cause["severity"]) == (["not-installed"], "warning")
    assert answer.commands[-1] == "apt-get install libvulkan1:i386"

    multilib.library32(f"{LIB32}/libvulkan.so.1", source='const char mark[] = "VK_ICD_FILENAMES";')
    multilib.ldconfig()
    answer = multilib.user.ask("doctor")
    assert len(answer.alarms) == 1 and answer.commands[-1] == "apt-get install libglx-nvidia0:i386"
    assert "disabled" not in multilib.user.gpulibctl("why", "--arch", "i386", "vulkan").out
    multilib.library(f"{LIB32}/libGLX_nvidia.so.{MODULE}", functions(["vk_icdGetInstanceProcAddr"]),
                     soname="libGLX_nvidia.so.0", flags=["-m32", "-nostdlib"])
    multilib.ldconfig()
    assert multilib.user.ask("doctor").codes == []


def test_32_bit_programs_are_not_asked_about_an_api_that_has_no_driver(multilib):
    icds.install_loader(multilib, "libvulkan.so.1")
    multilib.write("/usr/games/steam", "")
    assert multilib.user.ask("doctor").codes == []


def test_plug_ins_are_listed_only_on_request(host):
    standins.driver(host)
    host.library(f"{LIBDIR}/libgallium-25.0.7.so")
    host.link(f"{LIBDIR}/dri/radeonsi_drv_video.so", "../libgallium-25.0.7.so")
    host.link(f"{LIBDIR}/vdpau/libvdpau_radeonsi.so.1", "../libgallium-25.0.7.so")
    host.library(INTEL_OPENCL)
    host.ldconfig()
    plain = host.user.gpulibctl("list").out
    assert "radeonsi" not in plain and "plug-in" in plain and "not used" not in plain
    assert [(row["name"], row["plugin"]) for row in host.user.ask("list", "radeonsi")["libraries"]] == [
        ("libvdpau_radeonsi.so.1", True), ("radeonsi_drv_video.so", True)]
