"""The real loader's own words are explained on the host where it said them, and the hint is followed."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import kernel, standins
from harness.compiler import functions
from harness.expect import cause
from harness.host import CARD
from harness.image import LIBDIR, libraries_of
from harness.standins import NEWER
from harness.wheels import Venv

NF = "cannot open shared object file: No such file or directory"
JAVA_PATH = "java.lang.UnsatisfiedLinkError: no bind in java.library.path: "
PYTHON = "/usr/bin/python3"


def explain(shell, text, *options):
    shell.host.write("/tmp/paste", text)
    return shell.ask("explain", *options, "/tmp/paste")


def explain_failure(shell, name, code, program=None):
    """Each verified hint must cure it."""
    answer = explain(shell, shell.load(name, program).message)
    assert (answer.codes, answer.status) == ([code], 1), answer
    assert "from_text" not in answer.cause
    for hint in answer.hints:
        assert not hint["verified"] or shell.follow(hint).load(name, program).verdict == "loads"
    return answer


def install_python(host):
    """The machine's own, with as much of its standard library as ctypes needs."""
    script = "import ctypes, sys; print(*(getattr(m, '__file__', '') for m in sys.modules.values()))"
    listing = subprocess.run([PYTHON, "-IS", "-c", script], capture_output=True, text=True, check=True)
    files = [Path(name) for name in listing.stdout.split()]
    host.add_tools("python3")
    for file in files:
        host.write(str(file), file)
    for library in libraries_of([file for file in files if file.suffix == ".so"]):
        if not host.file(f"{LIBDIR}/{library.name}").exists():
            host.write(f"{LIBDIR}/{library.name}", library)


def test_same_diagnosis_as_why(host):
    standins.driver(host, directory="/usr/lib/nvidia")
    answer = explain_failure(host.user, "libcuda.so.1", "not-on-search-path")
    assert answer["findings"] == host.user.why("libcuda.so.1")["findings"] and answer.hints[0]["verified"]


def test_part_of_the_driver_that_the_repair_cannot_bring_back_has_its_own_finding(host):
    standins.driver(host)
    names = ("libcuda.so.1", "libnvidia-ml.so.1")
    for name in names:
        host.link(f"{LIBDIR}/{name}", "gone")
    answer = explain(host.user, "".join(host.user.load(name).message + "\n" for name in names))
    assert [(finding["library"], finding["hints"][0]["verified"]) for finding in answer.alarms] == [
        ("libcuda.so.1", True), ("libnvidia-ml.so.1", False)]


def test_program_in_the_text_brings_its_run_path(host):
    part = host.library("/srv/app/lib/libpart.so.1.0")
    host.program("/srv/app/bin/solver", needs=[part], flags=["-Wl,-rpath,$ORIGIN/../lib"])
    host.remove("/srv/app/lib/libpart.so.1")
    explain_failure(host.user, "/srv/app/bin/solver", "missing-soname-link")


def test_library_in_the_text_is_examined(host):
    host.library("/srv/libbind.so", functions(calls=["left_out"]))
    assert "left_out" in explain_failure(host.user, "/srv/libbind.so", "undefined-symbol").explanation
    host.library32("/srv/libnarrow.so")
    explain_failure(host.user, "/srv/libnarrow.so", "wrong-architecture")


def test_traceback_of_real_python(host):
    install_python(host)
    standins.runtime(host, "/opt/cuda/lib64")
    standins.driver(host)
    load = (PYTHON, "-S", "-c", "import ctypes; ctypes.CDLL('libcudart.so.12')")
    failure = host.user.run(*load)
    assert "OSError" in failure.err
    answer = explain(host.user, failure.err)
    assert answer.codes == ["not-on-search-path"]
    for hint in answer.hints:
        host.user.follow(hint).check(*load)


def test_message_without_a_library_has_the_hosts_cause(host):
    text = "CUDA driver version is insufficient for CUDA runtime version"
    path = standins.driver(host)
    standins.runtime(host, LIBDIR, major=13)
    assert explain(host.user, text).codes == ["driver-too-old"]
    host.remove(path)
    assert explain(host.user, text).codes == ["dangling-symlink"]


def test_many_messages_of_one_fault_give_one_finding(host):
    standins.driver(host, NEWER)
    answer = explain(host.user, "Failed to initialize NVML: Driver/library version mismatch\n"
                                "Unexpected error from cudaGetDeviceCount(). Error 803: system has "
                                "unsupported display driver\nNo CUDA GPUs are available")
    assert (answer.codes, answer.status) == (["driver-version-mismatch"], 1)

    for name in ("libcublas.so.12", "libcufft.so.11"):
        host.library(f"/opt/cuda/lib64/{name}")
    answer = explain(host.user, f"dlerror: libcublas.so.12: {NF}\ndlerror: libcufft.so.11: {NF}")
    assert answer.codes == ["not-on-search-path"] and "libcufft.so.11" in answer.explanation


@pytest.mark.parametrize("text, code", [
    (f"libcuda.so.1: {NF}", "not-on-search-path"),
    ("CUDA driver is a stub library", "stub-library"),
    ("/gone/libsolve.so: undefined symbol: link, version libnvJitLink.so.12", "shadowed"),
    ("/gone/ops.so: undefined symbol: _ZN3c106detail4failEv", "framework-mismatch"),
    ("Could not load library cudnn64_8.dll. Error code 193", "wrong-architecture"),
    ("[ 7.1] NVRM: Xid (PCI:0000:01:00): 79, pid=1", "gpu-lost"),
])
def test_healthy_host_gives_the_likely_cause_as_a_warning(host, text, code):
    standins.driver(host)
    answer = explain(host.user, text)
    assert (answer.codes, answer.status, answer.cause["from_text"]) == ([code], 0, True)
    assert "text alone" in answer.explanation and answer.hints


def test_library_that_needs_this_shells_variable(host):
    standins.driver(host, directory="/usr/lib/nvidia")
    shell = host.shell(LD_LIBRARY_PATH="/usr/lib/nvidia")
    for text in f"libcuda.so.1: {NF}", "Cannot load libcuda.so.1":
        answer = explain(shell, text)
        assert answer.codes == ["environment-differs"] and "/usr/lib/nvidia" in answer.cause["summary"]
    assert answer.hints[0]["verified"]
    assert host.user.follow(answer.hints[0]).load("libcuda.so.1").verdict == "loads"


@pytest.mark.parametrize("rank", [0, 1])
def test_one_hint_repairs_libraries_in_several_directories(host, rank):
    standins.driver(host, directory="/usr/lib/nvidia")
    host.library("/opt/cuda-11/lib64/libcufft.so.10")
    host.library("/opt/cuda-12/lib64/libcufft.so.11")
    names = ["libcufft.so.10", "libcufft.so.11", "libcuda.so.1"]
    hint = explain(host.user, "".join(f"\t{name} => not found\n" for name in names)).hints[rank]
    shell = host.user.follow(hint)
    assert hint["verified"] and [shell.load(name).verdict for name in names] == ["loads"] * 3


def test_one_hint_installs_and_uses_every_wheel(host):
    standins.driver(host)
    answer = explain(host.user, "libcublas.so.12 => not found\nlibcufft.so.11 => not found")
    [hint] = [hint for hint in answer.hints if not hint["needs_root"]]
    for words in "nvidia-cublas", "nvidia-cufft", "cublas/lib", "cufft/lib":
        assert words in " ".join(hint["commands"])
    assert "libcufft.so.11" in hint["summary"] and " ".join(hint["commands"]).count("pip install") == 1


def test_gpu_library_behind_a_flood_of_others(host):
    standins.driver(host, directory="/usr/lib/nvidia")
    flood = "".join(f"libplug{n}.so: {reason}\n" for n in range(99) for reason in (NF, "file too short"))
    answer = explain(host.user, f"{flood}libcuda.so.1: {NF}")
    assert (answer.codes, answer["symptoms"][0]["library"]) == (["not-on-search-path"], "libcuda.so.1")
    assert any("libplug0.so" in entry["what"] for entry in answer["unchecked"])


def test_device_in_the_text_is_examined_without_its_library(host):
    host.unload_module()
    host.set_gpu(kernel.AMD, 0x744c)
    kernel.bind(host, CARD, "amdgpu")
    host.mkdir(f"{CARD}/drm/renderD128")
    host.write("/dev/dri/renderD128", "", 0o666)
    host.write("/dev/kfd", "", 0o660)
    host.write("/etc/group", "render:x:109:\n")
    os.chown(host.file("/dev/kfd"), 0, 109)
    answer = explain(host.user, "Unable to open /dev/kfd read-write: Permission denied")
    assert (answer.codes, answer.status) == (["device-permission"], 1) and "group render" in answer.advice
    assert "Python" not in str(answer)


def test_unpacked_library_that_is_gone_from_a_noexec_mount(host):
    host.mkdir("/var/tmp")
    host.mount("/var/tmp", "noexec")
    text = "java.lang.UnsatisfiedLinkError: /var/tmp/x7/libbind.so: failed to map segment"
    answer = explain(host.user, text)
    assert (answer.codes, answer.status, answer.cause["subject"]) == (["noexec-mount"], 1, "/var/tmp")
    variables = host.user.follow(answer.hints[0]).variables
    assert variables["_JAVA_OPTIONS"] == f"-Djava.io.tmpdir={variables['TMPDIR']}"


@pytest.mark.parametrize("text", ["ldconfig: /usr/lib/wsl/lib/libcuda.so.1 is not a symbolic link",
                                  "TF-TRT Warning: Could not find TensorRT"])
def test_what_hurts_nothing_is_a_note(host, text):
    assert [finding["severity"] for finding in explain(host.user, text)["findings"]] == ["note"]


def test_linker_is_given_its_own_variable(host):
    host.library("/opt/cuda/lib64/libcufft.so")
    hint = explain(host.user, "ld: cannot find -lcufft").hints[0]
    assert host.user.follow(hint).variables["LIBRARY_PATH"] == "/opt/cuda/lib64"


def link_with(shell, library):
    """The real compiler driver and linker, with the host's files. The C library is left out."""
    return shell.run("gcc", "-fno-use-linker-plugin", "-nostdlib", "-shared", "-o", "/tmp/out.so",
                     "/srv/main.o", f"-l{library}")


@pytest.mark.parametrize("directory, is_registered", [("/usr/local/cuda-12/lib64", True),
                                                      ("/usr/local/cuda-12/lib64", False),
                                                      ("/usr/local/lib", False), (LIBDIR, False)])
def test_verified_hint_satisfies_the_real_linker(host, directory, is_registered):
    host.add_tools("gcc", "ld")
    host.write("/srv/main.o", host.compiler.relocatable(functions(calls=["plan"])))
    standins.driver(host)
    host.library(f"{directory}/libcufft.so.11.0.8", functions(["plan"]))
    if is_registered:
        host.register(directory)
    host.ldconfig()
    failure = link_with(host.user, "cufft")
    assert "cannot find -lcufft" in failure.err

    hints = explain(host.user, failure.err).hints
    assert hints[0]["verified"]
    for hint in hints:
        if hint["verified"]:
            result = link_with(host.user.follow(hint), "cufft")
            assert result.status == 0, (hint["commands"], result.err)


def test_companion_for_another_cuda_is_installed_anew(host):
    standins.driver(host)
    venv = Venv(host)
    venv.add_torch().add_extension("torchvision")
    answer = explain(host.user, "PyTorch and torchvision were compiled with different CUDA major versions",
                     "--for", venv.python)
    assert answer.codes == ["framework-mismatch"] and "torchvision==0.19" in answer.commands[0]


def test_programs_message_does_not_bury_the_logged_faults(host):
    standins.driver(host)
    answer = explain(host.user, "CUDA error: uncorrectable ECC error encountered\n"
                                "NVRM: Xid (PCI:0000:01:00): 48, pid=1, DBE\n"
                                "NVRM: Xid (PCI:0000:02:00): 48, pid=1, DBE\n")
    assert [finding["subject"] for finding in answer.alarms] == ["0000:01:00.0", "0000:02:00.0"]
    assert "--gpu-reset" in answer.commands[0]


def test_device_number_beyond_a_jobs_gpus(host):
    standins.driver(host)
    text = "CUDA error: invalid device ordinal"
    answer = explain(host.shell(SLURM_JOB_ID="7", CUDA_VISIBLE_DEVICES="0"), text)
    assert "sees 1 GPU" in answer.explanation
    assert "--gpus" in answer.advice and "CUDA_VISIBLE" not in answer.advice
    assert "only once" in explain(host.shell(CUDA_VISIBLE_DEVICES="0,0"), text).advice


def test_what_a_vendors_library_links_is_not_said_to_be_opened_later(host):
    standins.runtime(host, LIBDIR)
    standins.driver(host, needs=[host.library("/srv/libgone.so.1")])
    host.remove("/srv/libgone.so.1")
    answer = explain(host.user, "Could not load libcudart.so.12")
    assert "libcuda.so.1 needs it" in answer.explanation
    assert "libgone.so.1 is opened" not in answer.explanation


@cause("no-code-for-gpu")
def test_no_kernel_image(host):
    standins.driver(host)
    assert explain(host.user, "no kernel image is available for execution").codes == ["no-code-for-gpu"]


def test_jni_library_below_the_current_directory(host):
    directory = f"{host.user.directory}/my app/build/native"
    host.library32(f"{host.user.directory}/old/libbind.so")
    host.library(f"{directory}/libbind.so")
    answer = explain(host.user, JAVA_PATH + "/usr/java/packages/lib:/lib")
    assert (answer.codes, answer.cause["subject"]) == (["not-on-search-path"], directory)
    assert host.user.follow(answer.hints[0]).load("libbind.so").verdict == "loads"

    hint = explain(host.user, JAVA_PATH + "/srv/other").hints[0]
    options = host.user.follow(hint).variables["_JAVA_OPTIONS"]
    assert options == f'-Djava.library.path="{directory}:/srv/other"'


def test_jni_library_that_anyone_could_have_planted_is_not_offered(host):
    host.library("/tmp/libbind.so")
    assert explain(host.shell(directory="/tmp"), JAVA_PATH + "/lib").commands == []


def test_text_output(host):
    standins.driver(host, directory="/usr/lib/nvidia")
    result = host.user.gpulibctl("explain", f"{JAVA_PATH}/lib\n/tmp/libbind.so: libcuda.so.1: {NF}")
    places = [result.out.index(words) for words in ("Recognised", "decoy", "[not-on-search-path]", "Fix")]
    assert (result.status, places) == (1, sorted(places))

    result = host.user.gpulibctl("explain", "all", "is", "well")
    assert result.status == 0 and "Nothing was recognised" in result.out and "gpulibctl run" in result.out
    assert "ldconfig" in host.user.gpulibctl("explain", "stale-cache").out
    result = host.user.gpulibctl("explain", "/usr/bin/env")
    assert result.status == 2 and "gpulibctl why /usr/bin/env" in result.err


def test_library_whose_package_is_unknown_keeps_its_search_beside_another(host):
    standins.driver(host)
    answer = explain(host.user, f"libcudart.so.11.0: {NF}\nlibnccl.so.2: {NF}\n")
    assert answer.codes == ["not-installed"]
    commands = next(hint["commands"] for hint in answer.hints if hint["needs_root"])
    assert "apt-file search -- libnccl.so.2" in commands and any("cudart" in line for line in commands)


def test_search_below_the_current_directory_says_where_it_gave_up(host):
    for number in range(3001):
        os.mkdir(host.file(host.user.directory) / f"run-{number}")
    answer = explain(host.user, JAVA_PATH + "/usr/java/packages/lib")
    assert host.user.directory in [entry["what"] for entry in answer["unchecked"]]
