"""diff: of two snapshots, of one and its host, and of a cluster."""

import json
import shlex

import pytest

from harness import graphics, kernel, snapshots, standins
from harness.host import ADDRESS, CARD, NVIDIA
from harness.image import LIBDIR, OTHER_USER
from harness.kernel_log import Journal, xid
from harness.standins import MODULE, OLDER

from .test_driver_parts import PTX, remove, whole  # noqa: F401


class Shelf:
    """Snapshots as files in a directory of the real machine."""

    def __init__(self, build, directory):
        self.build, self.directory = build, directory

    def put(self, name, content):
        (self.directory / name).write_bytes(content)

    def take(self, name, shell, *arguments):
        content = snapshots.take(shell, *arguments)
        self.put(name, content)
        return content

    def run(self, *arguments, **options):
        return snapshots.elsewhere(self.build, *arguments, cwd=self.directory, **options)

    def text(self, *arguments, status=1):
        """On one line."""
        result = self.run("diff", *arguments)
        assert result.status == status, result
        return " ".join(result.out.split())

    def json(self, *names):
        return json.loads(self.run("diff", "--json", "--", *names).out)


@pytest.fixture
def shelf(build, tmp_path):
    return Shelf(build, tmp_path)


@pytest.fixture
def cuda(installed):
    standins.runtime(installed, LIBDIR)
    standins.cudnn(installed, LIBDIR)
    installed.ldconfig()
    return installed


def rows(reply, section):
    return {difference["subjects"][0]: [value["value"] for value in difference["values"]]
            for difference in reply["differences"] if difference["section"] == section}


def remove_cudnn(host):
    for file in list(host.file(LIBDIR).glob("libcudnn*")):
        host.remove(f"{LIBDIR}/{file.name}")
    host.ldconfig()


def failing(file, path, error=5):
    """The same snapshot, had its machine met an I/O error at the path."""
    items = [item._replace(error=error, value=b"") if item.path == path.encode() and item.kind != b"status"
             else item for item in snapshots.items_of(file)]
    return snapshots.pack(snapshots.manifest_of(file), items)


def test_twins_do_not_differ(cuda, shelf):
    cuda.mkdir("/home/ada/lib")
    cuda.mkdir("/home/bob/lib")
    shelf.take("a", cuda.shell(LD_LIBRARY_PATH="/home/ada/lib", SLURM_JOB_ID="1", XDG_SESSION_TYPE="tty"))

    cuda.remove(CARD)
    kernel.add_card(cuda, "0000:41:00.0", NVIDIA, 0x2204, "nvidia")
    cuda.rename(f"/proc/driver/nvidia/gpus/{ADDRESS}", "/proc/driver/nvidia/gpus/0000:41:00.0")
    kernel.set_proc_file(cuda, "/proc/cmdline", "root=/dev/nvme0n1p2 ro\n")
    shelf.take("b", cuda.shell(OTHER_USER, LD_LIBRARY_PATH="/home/bob/lib", SLURM_JOB_ID="2"), "--keep-names")
    assert shelf.text("a", "b", status=0) == "No difference that matters."


def test_one_fault_is_one_entry_in_the_findings_own_words(cuda, shelf):
    shelf.take("good", cuda.user)
    cuda.load_module(OLDER)
    shelf.take("it's bad", cuda.user)
    summary = cuda.user.why("cuda").cause["summary"]

    verdict, driver = shelf.json("good", "it's bad")["differences"]
    assert {"CUDA", "libcuda.so.1", "libcudart.so.12", "libcudnn.so.9"} <= set(verdict["subjects"])
    assert verdict["values"][1]["cause"]["summary"] == summary
    assert [value["value"] for value in driver["values"]] == [MODULE, OLDER]

    text = shelf.text("it's bad", "good")
    assert f"work on good and not on it's bad, because: {summary}" in text
    command = shlex.split(shelf.run("diff", "good", "it's bad").out.partition("More: ")[2].splitlines()[0])
    assert "[driver-version-mismatch]" in shelf.run(*command[1:]).out


def test_libraries_by_kit_and_what_only_one_side_has(cuda, shelf):
    cuda.library32("/usr/lib/i386-linux-gnu/libOpenCL.so.1.0.0")
    cuda.register("/usr/lib/i386-linux-gnu")
    shelf.take("a", cuda.user)
    remove_cudnn(cuda)
    shelf.take("none", cuda.user)
    standins.cudnn(cuda, LIBDIR, "9.2.0")
    cuda.remove("/usr/lib/i386-linux-gnu")
    cuda.ldconfig()
    shelf.take("newer", cuda.user)
    remove_cudnn(cuda)
    standins.cudnn(cuda, "/usr/local/cuda/lib64")
    shelf.take("aside", cuda.user)

    text = shelf.text("a", "none")
    assert "libcudnn.so.9 and 7 more of cuDNN work on a and are not installed on none" in text
    reply = shelf.json("a", "newer")
    assert not rows(reply, "verdicts")
    assert rows(reply, "libraries") == {"libcudnn.so.9": ["9.1.0", "9.2.0"],
                                        "libOpenCL.so.1 (i386)": ["1.0.0, not used", "not installed"]}
    verdict, = (entry for entry in shelf.json("a", "aside")["differences"] if entry["section"] == "verdicts")
    assert verdict["values"][1]["cause"]["code"] == "not-on-search-path"


def test_modules_kernel_gpus_and_variables_come_in_that_order(installed, shelf):
    shelf.take("a", installed.user)
    installed.write("/etc/modprobe.d/gpu.conf",
                    "options nvidia NVreg_EnableGpuFirmware=0\noptions snd index=1\n")
    installed.set_module_parameters(DeviceFileGID=44)
    kernel.boot(installed, kernel.NEXT)
    kernel.install_module(installed, release=kernel.NEXT)
    kernel.set_proc_file(installed, "/proc/cmdline", "root=/dev/sdb1 iommu=pt\n")
    kernel.add_card(installed, "0000:02:00.0", NVIDIA, 0x2204, "vfio-pci")
    shelf.take("b", installed.shell(CUDA_HOME="/opt/\033[2J"))

    differences = shelf.json("a", "b")["differences"]
    assert [(entry["section"], entry["values"][1]["value"]) for entry in differences] == [
        ("modules", "0"), ("modules", "pt"), ("modules", "44"), ("system", kernel.NEXT),
        ("gpus", "1 with nvidia, 1 with vfio-pci"), ("variables", "/opt/\033[2J")]
    text = shelf.text("a", "b")
    assert text.startswith("No verdict differs.") and "\033" not in text and "NVreg_EnableGpuFirmware" in text


def test_this_host_is_asked_as_the_snapshot_was(installed):
    needed = installed.library("/home/ada/lib/libhelper.so.1")
    installed.program("/home/ada/train", needs=[needed])
    machine = installed.user.check("cat", "/proc/sys/kernel/hostname").strip()
    shell = installed.shell(LD_LIBRARY_PATH=f"/home/ada/lib:/srv/{machine}/ada-build:/home/bob/lib",
                            CUDA_VISIBLE_DEVICES="0,GPU-8f6c1a2e-1b2c-4d5e-8f90-a1b2c3d4e5f6")
    installed.write("/tmp/before", snapshots.take(shell, "/home/ada/train"))
    result = shell.gpulibctl("diff", "/tmp/before")
    assert result.status == 0, result.out

    installed.remove("/home/ada/lib/libhelper.so.1")
    result = shell.gpulibctl("diff", "/tmp/before")
    assert result.status == 1
    text = " ".join(result.out.split())
    assert text.startswith("✗ ~/train works ") and "not work on this host, because: libhelper.so.1" in text


def test_relative_paths_are_found_from_any_directory(installed):
    installed.program("/home/ada/project/train")
    taken = snapshots.take(installed.shell(directory="/home/ada/project"), "./train", "--for", "./train")
    installed.write("/tmp/before", taken)
    result = installed.shell(directory="/").gpulibctl("diff", "--json", "/tmp/before")
    reply = json.loads(result.out)
    assert (result.status, reply["unknown"]) == (0, []), reply["differences"]
    assert reply["sides"][1]["options"] == ["--for", "/home/ada/project/train"]


def test_a_program_shares_the_entry_of_the_libraries_that_it_misses(installed, shelf):
    installed.program("/opt/train", needs=[standins.runtime(installed, "/usr/local/cuda/lib64")])
    shelf.take("aside", installed.user, "/opt/train")
    installed.register("/usr/local/cuda/lib64")
    shelf.take("good", installed.user, "/opt/train")
    verdict, = (entry for entry in shelf.json("good", "aside")["differences"]
                if entry["section"] in ("verdicts", "findings"))
    assert verdict["subjects"] == ["/opt/train", "libcudart.so.12"]


def test_a_missing_part_of_the_driver_is_told_once(whole, shelf):  # noqa: F811
    shelf.take("a", whole.user)
    remove(whole, PTX)
    shelf.take("b", whole.user)
    assert shelf.text("a", "b").count("[not-installed]") == 1


def test_a_program_that_does_not_start_is_not_told_for_each_api(installed, shelf):
    graphics.vulkan(installed, "lvp")
    installed.program("/opt/train", needs=[installed.library("/opt/lib/libhelper.so.1")])
    shelf.take("a", installed.shell(LD_LIBRARY_PATH="/opt/lib"), "--for", "/opt/train")
    shelf.take("b", installed.user, "--for", "/opt/train")
    verdicts = [entry for entry in shelf.json("a", "b")["differences"] if entry["section"] == "verdicts"]
    assert any("Vulkan" in entry["subjects"] for entry in verdicts)
    assert not any(entry["values"][0].get("cause") for entry in verdicts)


def test_a_machine_without_a_gpu(host, shelf):
    graphics.vulkan(host, "lvp")
    host.program("/opt/train", needs=[standins.runtime(host, LIBDIR)])
    bare = host.clone()
    standins.driver(host)
    bare.unload_module()
    bare.set_gpu(0x1a03)
    for name, machine in ("gpu", host), ("bare", bare):
        machine.ldconfig()
        shelf.take(name, machine.user, "/opt/train")
    reply = shelf.json("gpu", "bare")
    verdicts = rows(reply, "verdicts")
    assert verdicts["/opt/train"] == ["works", "no-gpu"]
    assert "Vulkan" not in verdicts and "NVML" not in verdicts


def test_what_one_side_could_not_see_is_unknown(cuda, shelf):
    cuda.write("/etc/modprobe.d/gpu.conf", "blacklist nouveau\n")
    cuda.program("/opt/train")
    file = shelf.take("a", cuda.user, "/opt/train")
    shelf.put("blind", failing(file, "/etc/modprobe.d/gpu.conf"))
    shelf.take("unasked", cuda.root)

    text = shelf.text("a", "blind", status=0)
    assert "Unknown on blind (modules): modprobe.d: blacklist nouveau" in text
    assert "Not checked on blind: /etc/modprobe.d/gpu.conf" in text
    text = shelf.text("unasked", "a", status=0)
    assert "Unknown on unasked (verdicts): /opt/train" in text
    assert text.startswith("The points of view differ: unasked as root; a as a user.")


def test_a_fault_in_a_log_that_one_side_could_not_read_is_told_and_is_no_difference(installed, shelf):
    journal = Journal.install(installed)
    journal.log(xid(79), mode=0o600)
    shelf.take("root", installed.root)
    shelf.take("user", installed.user)
    text = shelf.text("root", "user", status=0)
    assert "doctor has an error on root that is unknown on user:" in text and "[gpu-lost]" in text


def test_each_vendors_gpu_has_its_own_verdict_and_cause(host, shelf):
    graphics.intel(host)
    graphics.vulkan(host, "intel", "lvp")
    graphics.nvidia_graphics(host)
    shelf.take("a", host.user)
    host.remove(f"{LIBDIR}/libvulkan_intel.so")
    shelf.take("b", host.user)
    causes = {entry["subjects"][0]: entry["values"][1].get("cause", {}).get("code")
              for entry in shelf.json("a", "b")["differences"] if entry["section"] == "verdicts"}
    assert causes["Vulkan (Intel)"] == "icd-stale" and "icd-not-registered" not in causes.values()


def test_python_packages(venv, shelf):
    host = venv.host
    host.ldconfig()
    venv.add_torch()
    shell = host.shell(VIRTUAL_ENV=venv.prefix)
    shelf.take("a", shell)
    host.program("/opt/train")
    shelf.take("for", shell, "--for", "/opt/train")
    assert "Unknown on for (verdicts): torch" in shelf.text("a", "for", status=0)

    host.remove(venv.site)
    venv.add_cpu_torch()
    shelf.take("b", shell)
    text = shelf.text("a", "b")
    assert text.startswith("✗ torch works on a and with only the CPU on b, because: torch 2.4.0+cpu")
    assert rows(shelf.json("a", "b"), "libraries")["torch"] == ["2.4.0 for CUDA 12.1", "2.4.0+cpu"]


def test_the_odd_ones_of_a_cluster(cuda, shelf):
    good = snapshots.take(cuda.user)
    hidden = snapshots.take(cuda.shell(CUDA_VISIBLE_DEVICES=""))
    remove_cudnn(cuda)
    odd = {"n07": hidden, "n09": snapshots.take(cuda.user), "n17": hidden}
    names = [f"n{number:02}" for number in range(20)]
    for name in names:
        shelf.put(name, odd.get(name, good))

    reply = shelf.json(*names)
    assert reply["odd_ones"] == ["n07", "n09", "n17"]
    groups = [(group["sides"], len(group["differences"])) for group in reply["groups"]]
    assert groups == [(["n07", "n17"], 2), (["n09"], 2)]
    text = shelf.text(*names)
    assert text.startswith("3 of 20 depart from the majority: n07, n09 and n17") and "n08" not in text
    assert "CUDA_VISIBLE_DEVICES: empty (most: not set)" in text

    text = shelf.text("n00", "n01", "n07", "n17")
    assert "No majority" in text and "not set on n00 and n01; empty on n07 and n17" in text


def test_a_file_that_cannot_be_read_is_named(host, shelf):
    file = shelf.take("a", host.user)
    shelf.put("cut\033[2J", file[:len(file) // 2])
    result = shelf.run("diff", "a", "cut\033[2J", "gone", "-", input=file)
    assert result.status == 2 and result.out == "No difference that matters.\n"
    assert "cannot examine cut\\x1b[2J: " in result.err and "cannot examine gone: " in result.err

    # More names than fit into a request.
    many = shelf.run("diff", *(f"{number:04000}" for number in range(300)))
    assert (many.status, many.out, len(many.err.splitlines())) == (2, "", 300)


@pytest.mark.parametrize("arguments, complaint", [((), "a snapshot must follow"),
                                                  (("a", ""), "an empty name"),
                                                  (("a", "b", "--for", "x"), "its own point of view")])
def test_bad_usage(shelf, arguments, complaint):
    result = shelf.run("diff", *arguments)
    assert result.status == 2 and complaint in result.err
