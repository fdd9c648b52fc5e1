"""--root for images that the real podman has saved: their own environment, what they need of a host,
and their Dockerfile."""

import shutil
from pathlib import Path

import pytest

from harness import rocm, standins
from harness.expect import cause
from harness.host import NVIDIA
from harness.image import LIBDIR, libraries_of
from harness.images import podman  # noqa: F401
from harness.wheels import Venv

from .test_gpu_code import H100, RTX_3090, RTX_5090, USUAL, section

TREE = "/srv/tree"
ARCHIVE = "/srv/app.tar"
CUDA = "/usr/local/cuda/lib64"
COMPAT = "/usr/local/cuda/compat"
CUDART = "libcudart.so.12"
AARCH64 = 183
NAMES = {RTX_3090: "GA102 [GeForce RTX 3090]", H100: "GH100 [H100 SXM5 80GB]"}
# As NVIDIA's images have it, with one older branch in the place of several.
REQUIRE = "cuda>=12.8 " + " ".join(f"brand={brand},driver>=550,driver<551"
                                   for brand in ("tesla", "nvidia", "nvidiartx", "quadro", "quadrortx"))


class Workshop:
    """A host with a small system in TREE, and podman to make images of it."""

    def __init__(self, host, podman):  # noqa: F811
        self.host, self.podman = host, podman
        for path in (f"{LIBDIR}/libc.so.6", "/lib64/ld-linux-x86-64.so.2", "/bin/sh", "/usr/bin/try-load"):
            host.write(TREE + path, host.file(path), 0o755)
        has_libarchive = b"Unrecognized archive format" in host.file("/usr/bin/gpulibd").read_bytes()
        opened_later = Path(LIBDIR, "libzstd.so.1" if has_libarchive else "libarchive.so.13")
        for library in {opened_later, *libraries_of([opened_later])}:
            if not host.file(f"{LIBDIR}/{library.name}").exists():
                host.write(f"{LIBDIR}/{library.name}", library)
        host.link(f"{TREE}/lib", "usr/lib")
        host.write("/usr/share/misc/pci.ids",
                   "#\n10de  NVIDIA Corporation\n" + "".join(f"\t{id:04x}  {NAMES[id]}\n" for id in NAMES))

    def save(self, form="docker-archive", **configuration):
        self.name = self.podman.import_tree(self.host.file(TREE), **configuration)
        self.put(self.name, form)

    def put(self, name, form="docker-archive"):
        saved = self.podman.save(name, self.podman.directory / "saved.tar", form)
        self.host.write(ARCHIVE, saved)
        saved.unlink()

    def build(self, hint):
        """The image with the hint's instructions after its own. podman can follow all but RUN here."""
        context = self.podman.directory / "context"
        context.mkdir(exist_ok=True)
        (context / "Containerfile").write_text("\n".join([f"FROM {self.name}", *hint["dockerfile"]]))
        self.podman("build", "--quiet", "--pull=never", "--tag", "localhost/mended", context)
        self.put("localhost/mended")

    def run(self, *commands):
        """In the tree, as a RUN instruction would."""
        self.host.add_tools("chroot", "rm")
        self.host.write(f"{TREE}/bin/rm", self.host.file("/usr/bin/rm"), 0o755)
        self.host.root.check("chroot", TREE, "/bin/sh", "-ec", "\n".join(["PATH=/bin", *commands]))

    def ask(self, *arguments, root=ARCHIVE, **variables):
        return self.host.shell(**variables).ask(*arguments, "--root", root)

    def text(self, *arguments):
        return " ".join(self.host.user.gpulibctl(*arguments, "--root", ARCHIVE).out.split())

    def remove_gpu(self):
        self.host.unload_module()
        self.host.set_gpu(0x1a03)


@pytest.fixture
def shop(host, podman):  # noqa: F811
    return Workshop(host, podman)


def met(answer):
    return {need["kind"]: need["met"] for need in answer["needs"]}


def need(answer, kind):
    return next(need for need in answer["needs"] if need["kind"] == kind)


def test_its_own_environment_takes_the_place_of_the_callers(shop):
    venv = Venv(shop.host, "/opt/venv").add_torch("12.1")
    venv.library("torch/lib/libtorch_cuda.so", section(USUAL), needs=["libcuda.so.1"],
                 flags=["-Wl,--no-as-needed"])
    shop.host.mkdir(f"{TREE}/opt")
    shop.host.root.check("cp", "-a", "--parents", "/opt/venv", "/usr/bin/python3.11", TREE)
    shop.host.program(f"{TREE}/work/serve", needs=[standins.runtime(shop.host, TREE + CUDA)])
    environment = {"PATH": "/opt/venv/bin", "LD_LIBRARY_PATH": CUDA, "TOKEN": "hunter2"}
    shop.save("oci-archive", environment=environment, command=["./serve"], changes=["WORKDIR /work"])
    callers = {"LD_PRELOAD": "/opt/none.so", "CUDA_VISIBLE_DEVICES": ""}

    torch = shop.ask("why", "torch", **callers)
    assert (torch.status, torch["verdict"], torch["findings"]) == (0, "loads", [])
    assert met(torch) == {"processor": "yes", "gpu": "yes", "driver": "yes", "gpu-code": "yes"}
    assert (need(torch, "driver")["needed"], need(torch, "driver")["needed_by"]) == (["525"], "torch")
    assert need(torch, "gpu-code")["needed"] == USUAL.split()
    assert need(shop.ask("why", "cuda"), "driver")["needed_by"] == "torch"
    assert shop.ask("why", "python")["path"] == "/opt/venv/bin/python"
    assert shop.ask("why", "./serve")["verdict"] == "loads"
    assert shop.ask("resolve", CUDART)["path"] == f"{CUDA}/{CUDART}"
    assert [entry["wins"] for entry in shop.ask("list")["libraries"] if CUDA in entry["path"]] == [True]
    report = shop.text("report")
    assert "| driver | yes |" in report and CUDA in report and "hunter2" not in report


def test_driver_too_old_for_the_image(shop):
    standins.runtime(shop.host, TREE + LIBDIR, 13)
    shop.save()
    paste = "CUDA driver version is insufficient for CUDA runtime version"
    for question in (["doctor"], ["doctor", "--blocking"], ["why", "libcudart.so.13"], ["why", "cuda"],
                     ["explain", paste]):
        answer = shop.ask(*question)
        assert (answer.status, answer.codes) == (1, ["driver-too-old"]), question
        assert not answer.cause.get("from_text")
        assert {key: need(answer, "driver")[key] for key in ("needed", "here", "met")} == {
            "needed": ["580"], "here": [standins.MODULE], "met": "no"}
    assert [(hint["run_in"], "dockerfile" in hint) for hint in answer.hints] == [("host", False)] * 2
    assert "580 or later, for CUDA 13" in shop.text("doctor")

    # A directory may be the root of another machine.
    answer = shop.ask("doctor", root=TREE)
    assert (answer.status, answer.codes, met(answer)["driver"]) == (0, ["driver-too-old"], "no")

    shop.host.load_module("580.65.06")
    answer = shop.ask("doctor")
    assert (answer.status, answer["findings"], met(answer)["driver"]) == (0, [], "yes")

    shop.remove_gpu()
    for question in (["doctor"], ["doctor", "--blocking"], ["why", "libcudart.so.13"]):
        answer = shop.ask(*question)
        assert (answer.status, answer.codes) == (0, [])
        assert met(answer) == {"processor": "yes", "gpu": "no", "driver": "unknown"}
    assert "no fault of the image" in answer.explanation


def test_forward_compatibility_is_for_data_centre_gpus(shop):
    standins.runtime(shop.host, TREE + LIBDIR, 13)
    standins.driver(shop.host, "580.65.06", TREE + COMPAT)
    shop.save()
    answer = shop.ask("doctor")
    assert answer.codes == ["driver-too-old"] and "does not work with a GeForce" in answer.explanation
    shop.host.set_gpu(NVIDIA, H100)
    answer = shop.ask("doctor")
    assert answer["findings"] == []
    assert (met(answer)["driver"], need(answer, "driver")["forward_compatibility"]) == ("yes", "580.65.06")


def test_forward_compatibility_in_the_way_of_a_driver_that_would_do(shop):
    standins.runtime(shop.host, TREE + LIBDIR)
    standins.driver(shop.host, standins.NEWER, TREE + COMPAT)
    answer = shop.ask("doctor", root=TREE)
    assert answer.codes == ["driver-version-mismatch"] and "804" in answer.explanation
    shop.run(*answer.hints[0]["commands"])
    assert shop.ask("doctor", root=TREE)["findings"] == []


@cause("image-requirement-unmet")
def test_what_the_image_declares(host, shop):
    shop.save(environment={"NVIDIA_REQUIRE_CUDA": f'"{REQUIRE}"'})
    answer = shop.ask("doctor")
    assert (answer.status, answer.codes) == (1, ["image-requirement-unmet"])
    assert "cuda>=12.8" in answer.explanation and "driver 570" in answer.advice
    assert need(answer, "requirement")["needed"] == REQUIRE.split()

    # The brand decides. A card that the host's list does not name may be of any.
    for card, result in ((H100, "yes"), (RTX_5090, "unknown")):
        shop.host.set_gpu(NVIDIA, card)
        other = shop.ask("doctor")
        assert (other.status, met(other)["requirement"]) == (0, result)

    shop.host.set_gpu(NVIDIA, RTX_3090)
    shop.build(answer.hints[-1])
    assert shop.ask("doctor")["findings"] == []


def test_gpu_code_of_its_libraries(shop):
    shop.host.library(f"{TREE}/opt/app/libkernels.so.1", section(USUAL))
    shop.save(environment={"LD_LIBRARY_PATH": "/opt/app"})
    assert need(shop.ask("doctor"), "gpu-code")["met"] == "yes"
    shop.host.set_gpu(NVIDIA, RTX_5090)
    for question in (["doctor"], ["why", "libkernels.so.1"]):
        answer = shop.ask(*question)
        assert (answer.status, answer.codes) == (1, ["no-code-for-gpu"])
        assert [need(answer, "gpu-code")[key] for key in ("needed", "here", "met")] == [
            USUAL.split(), ["sm_120"], "no"]
    shop.remove_gpu()
    answer = shop.ask("doctor")
    assert (answer.status, need(answer, "gpu-code")["needed"]) == (0, USUAL.split())


def test_gfx_targets_of_its_rocm(shop):
    rocm.add_rocblas(shop.host, directory=TREE + rocm.LIB)
    shop.save()
    rocm.without_gpus(shop.host)
    answer = shop.ask("doctor")
    assert (answer.status, need(answer, "gpu-code")["needed"]) == (0, ["gfx1030", "gfx1100", "gfx90a"])

    rocm.add_card(shop.host, 100301)
    answer = shop.ask("doctor")
    assert (answer.status, answer.codes) == (1, ["no-code-for-gpu"])
    assert need(answer, "gpu-code")["here"] == ["gfx1031"]
    assert answer.hints[0]["dockerfile"] == ['ENV HSA_OVERRIDE_GFX_VERSION="10.3.0"']
    shop.build(answer.hints[0])
    assert met(shop.ask("doctor")) == {"processor": "yes", "gpu": "yes", "gpu-code": "yes"}


def test_the_runtime_brings_the_driver(shop):
    standins.driver(shop.host)
    shop.host.program(f"{TREE}/usr/bin/serve", needs=["libcuda.so.1"])
    shop.save(entrypoint=["serve"])
    for question in (["doctor"], ["why", "serve"], ["why", "cuda"], ["why", "libcuda.so.1"],
                     ["why", "nvidia-smi"]):
        answer = shop.ask(*question)
        assert (answer.status, answer["findings"], met(answer)["driver"]) == (0, [], "yes"), question
    assert "that is right: the container runtime brings" in shop.text("why", "libcuda.so.1")
    answer = shop.ask("explain", "libcuda.so.1: cannot open shared object file")
    assert (answer.codes, answer.commands) == (["container-without-driver"], [])


def test_no_tick_for_a_library_that_neither_the_image_nor_this_host_has(shop):
    shop.save()
    answer = shop.ask("why", "libcuda.so.1")
    assert (answer.status, answer["verdict"]) == (2, "unknown")
    standins.driver(shop.host)
    assert shop.ask("why", "libcuda.so.1")["verdict"] == "loads"
    assert shop.ask("why", "libnvidia-fbc.so.1")["verdict"] == "unknown"


@cause("driver-in-image")
def test_a_driver_baked_into_the_image(host, shop):
    standins.driver(host, standins.OLDER, TREE + LIBDIR)
    shop.save()
    for question in (["doctor"], ["why", "cuda"]):
        answer = shop.ask(*question)
        assert (answer.status, answer.codes) == (1, ["driver-in-image"])
    unpacked = shop.ask("doctor", root=TREE)
    assert (unpacked.status, unpacked.cause["summary"]) == (0, answer.cause["summary"])
    host.load_module(standins.OLDER)
    assert shop.ask("doctor").cause["severity"] == "warning"
    for question in (["doctor"], ["why", "cuda"]):
        shown = host.user.gpulibctl(*question, "--root", TREE).out
        assert f"It holds NVIDIA's driver {standins.OLDER}." in shown and "? CUDA" in shown
    for mark in ("/usr/lib/modules/6.1.0/modules.dep", "/boot/vmlinuz-6.1.0"):
        host.write(TREE + mark, "")
        assert shop.ask("doctor", root=TREE)["findings"] == []
        shutil.rmtree(host.file(TREE + mark).parent)

    shop.run(*(line.removeprefix("RUN ") for line in answer.hints[0]["dockerfile"]))
    assert shop.ask("doctor", root=TREE)["findings"] == []


def test_stubs_on_its_library_path(shop):
    standins.runtime(shop.host, TREE + CUDA)
    standins.stub(shop.host, f"{TREE}{CUDA}/stubs")
    shop.save(environment={"LD_LIBRARY_PATH": f"{CUDA}/stubs:{CUDA}"})
    answer = shop.ask("doctor")
    assert (answer.status, answer.codes) == (1, ["stub-library"])
    summary = answer.hints[0]["summary"]
    assert f'in its Dockerfile: {summary} ENV LD_LIBRARY_PATH="{CUDA}"' in shop.text("doctor")
    assert "shell" not in summary
    shop.build(answer.hints[0])
    assert shop.ask("doctor")["findings"] == []


def test_an_archive_and_its_tree_give_the_same_findings(shop):
    host = shop.host
    awkward = '/opt/cuda-it\'s "$X"/lib64'
    host.link(f"{TREE}{LIBDIR}/libcublas.so.12", "libcublas.so.12.1.3")
    host.write(f"{TREE}{LIBDIR}/libcufft.so.11", "not a library\n" * 20)
    host.library(f"{TREE}{awkward}/libnccl.so.2")
    host.library(f"{TREE}{CUDA}/libnvrtc.so.12")
    host.mkdir(f"{TREE}/etc/ld.so.conf.d")
    host.write(f"{TREE}/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n")
    host.write(f"{TREE}/sbin/ldconfig", host.file("/sbin/ldconfig"), 0o755)
    standins.runtime(host, TREE + LIBDIR)
    shop.save("oci-archive", changes=["USER 1000"])

    def findings(answer):
        return [(each["code"], each["severity"], each["summary"]) for each in answer["findings"]]

    for question in (["why", CUDART], ["why", "libnccl.so.2"], ["doctor"]):
        packed, unpacked = shop.ask(*question), shop.ask(*question, root=TREE)
        assert (findings(packed), packed["needs"] if "needs" in unpacked else None, packed.status) == (
            findings(unpacked), unpacked.get("needs"), unpacked.status)
    assert sorted(packed.codes) == ["dangling-symlink", "invalid-file"]
    assert shop.ask("list")["libraries"] == shop.ask("list", root=TREE)["libraries"]

    hint = next(hint for hint in shop.ask("why", "libnvrtc.so.12").hints if hint["needs_root"])
    assert hint["dockerfile"] == ["USER root", *(f"RUN {line}" for line in hint["commands"]), "USER 1000"]
    shop.build(next(hint for hint in shop.ask("why", "libnccl.so.2").hints if not hint["needs_root"]))
    assert shop.ask("resolve", "libnccl.so.2")["path"] == f"{awkward}/libnccl.so.2"


def test_an_image_for_another_processor(shop):
    def relabel(path, new_path):
        content = bytearray(shop.host.file(TREE + path).read_bytes())
        content[18] = AARCH64
        shop.host.write(TREE + new_path, bytes(content), 0o755)

    relabel("/bin/sh", "/bin/sh")
    relabel("/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1")
    shop.save(environment={"CUDA_VERSION": "13.0.1"})
    answer = shop.ask("doctor")
    assert (answer.status, answer.codes) == (1, ["wrong-architecture"])
    assert need(answer, "processor")["needed"] == ["aarch64"]
    assert (need(answer, "requirement")["needed"], met(answer)["requirement"]) == (["cuda>=13.0"], "unknown")
    shop.remove_gpu()
    assert shop.ask("doctor").status == 0


def test_the_service_opens_no_image(shop, service):
    shop.save()
    assert shop.ask("doctor")["answered_by"] == "private"
