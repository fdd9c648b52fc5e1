"""Flatpak's copy of NVIDIA's driver, on the host and from inside."""

import os
from pathlib import Path

import pytest

from harness import standins
from harness.expect import cause
from harness.icds import VULKAN
from harness.image import LIBDIR, MULTIARCH, USER, libraries_of
from harness.kernel import INTEL, add_card
from harness.sandbox import bubblewrap, launching, make_tree, pass_nodes
from harness.standins import MODULE, OLDER

CODE = "flatpak-driver-missing"
CUDA = "libcuda.so.1"
APP = "org.example.Game"
PLATFORM = "org.freedesktop.Platform"
ARCH = os.uname().machine
SYSTEM = "/var/lib/flatpak"
OWN = f"{USER.home}/.local/share/flatpak"


def point(name, directory):
    return (f"[Extension {PLATFORM}.{name}]\nversions = 24.08;1.4\nversion = 1.4\ndirectory = {directory}\n"
            "subdirectories = true\nno-autodownload = true\nadd-ld-path = lib\n"
            "download-if = active-gl-driver\nenable-if = active-gl-driver\n")


RUNTIME = f"[Runtime]\nname={PLATFORM}\n" + point("GL", f"lib/{MULTIARCH}/GL")
GL32 = point("GL32", "lib/i386-linux-gnu/GL")


def application(devices="dri"):
    return (f"[Application]\nname={APP}\nruntime={PLATFORM}/{ARCH}/24.08\ncommand=env\n"
            f"[Context]\ndevices={devices};\n")


def extension(version, name="GL"):
    return f"{PLATFORM}.{name}.nvidia-{version.replace('.', '-')}"


# With the real flatpak, and a repository of its own making.

# A new /proc is the real kernel's. Flatpak gives all of bubblewrap's options in one `--args FD`.
WITH_KERNEL = """#!/bin/sh
first=$1 second=$2
shift 2
exec bwrap "$first" "$second" --ro-bind /proc/driver /proc/driver "$@"
"""


def install_flatpak(host):
    if not os.environ.get("GPULIB_FLATPAK"):
        pytest.skip("set GPULIB_FLATPAK; see tests/run")
    program = Path(os.environ["GPULIB_FLATPAK"], "flatpak/usr/bin/flatpak")
    host.write("/usr/bin/flatpak", program, 0o755)
    for library in libraries_of([program]):
        if not host.file(f"{LIBDIR}/{library.name}").exists():
            host.write(f"{LIBDIR}/{library.name}", library)
    for directory in ("/var/tmp", "/run/user"):
        host.mkdir(directory)
        host.chmod(directory, 0o1777)
    for directory in ("/sys/block", "/sys/class", "/sys/dev"):
        host.mkdir(directory)
    host.user.check("mkdir", "-m", "700", f"/run/user/{USER.id}")
    host.write("/opt/with-kernel", WITH_KERNEL, 0o755)
    return launching(host.shell(XDG_RUNTIME_DIR=f"/run/user/{USER.id}", FLATPAK_BWRAP="/opt/with-kernel"))


def publish(shell, name, metadata, branch):
    top = f"/srv/{name}"
    shell.host.write(f"{top}/metadata", metadata)
    for directory in ("files", "export"):
        shell.host.mkdir(f"{top}/{directory}")
    shell.check("flatpak", "build-export", "/tmp/repo", top, branch)


def publish_driver(shell, version):
    standins.driver(shell.host, version, f"/srv/{extension(version)}/usr/lib")
    publish(shell, extension(version), f"[Runtime]\nname={extension(version)}\n", "1.4")


@cause(CODE)
def test_real_flatpak_after_an_upgrade_of_the_driver(host):
    host.mkdir(f"{LIBDIR}/GL")
    host.write("/usr/bin/ldconfig", host.file("/usr/sbin/ldconfig"), 0o755)
    host.write(f"{LIBDIR}/{VULKAN}", Path(LIBDIR, VULKAN))
    tree = make_tree(host)
    shell, root = install_flatpak(host), host.root
    host.write(f"/srv/{PLATFORM}/usr/etc/ld.so.conf", "")
    publish(root, PLATFORM, RUNTIME, "24.08")
    publish(root, APP, application(), "stable")
    publish_driver(root, OLDER)
    publish_driver(root, MODULE)
    host.load_module(OLDER)
    root.check("flatpak", "remote-add", "--no-gpg-verify", "local", "/tmp/repo")
    root.check("flatpak", "install", "--noninteractive", "local", APP)
    # Packing these into the repository would take seconds.
    root.check("cp", "-a", f"{tree}/usr/.", f"{SYSTEM}/runtime/{PLATFORM}/{ARCH}/24.08/active/files")
    host.load_module(MODULE)
    standins.driver(host)

    # The leak checker of a sanitized build needs ptrace.
    inside = launching(shell, "flatpak", "run", "--allow=devel", APP)
    truth = inside.load(CUDA)
    assert "cannot open shared object file" in truth.message
    waiter = inside.waiter()
    on_host = shell.ask("doctor")
    for answer in (on_host, inside.why(CUDA), inside.ask("explain", truth.message),
                   shell.ask("why", "vulkan", "--container", APP),
                   shell.ask("why", CUDA, "--pid", waiter.ancestors[0])):
        assert (answer.codes, answer.cause["subject"]) == ([CODE], extension(MODULE))
        assert "flatpak update" in answer.commands[0] and "docker" not in answer.advice

    root.check("flatpak", "mask", f"{PLATFORM}.GL.nvidia-*")
    *others, update = shell.ask("doctor").hints[0]["commands"]
    root.paste([*others, f"{update} --noninteractive"])
    assert inside.load(CUDA).verdict == "loads"
    assert shell.ask("doctor").codes == inside.ask("doctor").codes == []
    assert "The host has it now" in shell.ask("why", CUDA, "--container", APP).advice

    shell.check("flatpak", "override", "--user", "--nodevice=dri", APP)
    answer = inside.why(CUDA)
    assert inside.run("cat", "/dev/nvidiactl").status == 1
    assert (answer.codes, answer.cause["subject"]) == (["container-without-driver"], APP)
    shell.paste(answer.commands)
    assert (inside.run("cat", "/dev/nvidiactl").status, inside.why(CUDA)["verdict"]) == (0, "loads")


# With installations that are laid out by hand, as that flatpak does it.

def deploy(host, installation, ref, metadata=None):
    kind, name, branch = ref.split("/")
    top = f"{installation}/{kind}/{name}/{ARCH}/{branch}"
    host.mkdir(f"{top}/0a1b/files")
    host.link(f"{top}/active", "0a1b")
    if metadata:
        host.write(f"{top}/0a1b/metadata", metadata)


def desktop(host, installation=SYSTEM, app=application(), runtime=RUNTIME):
    standins.driver(host)
    host.program("/usr/bin/flatpak")
    deploy(host, installation, f"app/{APP}/stable", app)
    deploy(host, installation, f"runtime/{PLATFORM}/24.08", runtime)
    deploy(host, installation, f"runtime/{extension(OLDER)}/1.4")


def test_further_installation_and_32_bits(host):
    host.write("/etc/flatpak/installations.d/games.conf", '[Installation "my games"]\nPath=/srv/my\\sgames\n')
    desktop(host, "/srv/my games", application() + GL32)
    deploy(host, OWN, f"runtime/{extension(MODULE)}/1.4")
    answer = host.user.ask("doctor")
    assert (answer.codes, answer.cause["subject"]) == ([CODE], extension(MODULE, "GL32"))
    assert "its 32-bit programs" in answer.explanation and "535" not in answer.explanation
    assert answer.commands == ["flatpak update --installation='my games'"] and answer.hints[0]["needs_root"]
    assert host.root.ask("doctor").cause["subject"] == extension(MODULE)


def test_upgrade_that_waits_for_a_reboot(host):
    desktop(host)
    host.remove(f"{SYSTEM}/runtime/{extension(OLDER)}")
    host.load_module(OLDER)
    assert "Load that module first" in " ".join(host.user.gpulibctl("doctor").out.split())
    deploy(host, SYSTEM, f"runtime/{extension(MODULE)}/1.4")
    assert host.user.ask("doctor").codes == ["driver-version-mismatch"]


def test_without_metadata_an_older_extension_shows_the_need(host):
    desktop(host, app=None, runtime=None)
    assert host.user.ask("doctor").commands == ["flatpak update --system"]
    host.remove(f"{SYSTEM}/runtime/{extension(OLDER)}")
    assert host.user.ask("doctor").codes == []


def test_sandbox_with_another_version_or_no_32_bit_half(host):
    tree = make_tree(host)

    def start_with(version):
        directory = f"{LIBDIR}/GL/nvidia-{version.replace('.', '-')}/lib"
        standins.driver(host, version, f"{tree}{directory}")
        host.write(f"{tree}/.flatpak-info",
                   f"{application()}[Instance]\nruntime-extensions={extension(version)}=0a1b\n")
        return bubblewrap(host.shell(LD_LIBRARY_PATH=directory), tree, *pass_nodes())

    inside = start_with(OLDER)
    answer = inside.why(CUDA)
    assert (inside.load(CUDA).verdict, answer["verdict"], answer.codes) == ("unusable", "unusable", [CODE])
    assert "It was given nvidia-535-183-01" in answer.explanation

    inside = start_with(MODULE)
    host.mkdir(f"{tree}/app/lib/i386-linux-gnu/GL")
    assert (inside.load(CUDA).verdict, inside.why(CUDA).codes) == ("loads", [])
    answer = inside.ask("doctor")
    assert (answer.codes, answer.cause["subject"]) == ([CODE], extension(MODULE, "GL32"))


def compute_card(host):
    add_card(host, "0000:00:02.0", INTEL, 0x9a49, "i915")


@pytest.mark.parametrize("change", [
    lambda host: host.mkdir(f"{SYSTEM}/extension/{extension(MODULE)}/{ARCH}/1.4"),
    lambda host: host.write(f"{SYSTEM}/extension/{PLATFORM}.GL.host/{ARCH}/1.4/lib/libGLX_nvidia.so.0", ""),
    lambda host: host.write(f"{OWN}/overrides/global", "[Context]\ndevices=!dri;\n"),
    lambda host: host.write(f"{SYSTEM}/app/{APP}/{ARCH}/stable/active/metadata", application("kvm")),
    lambda host: host.write(f"{SYSTEM}/runtime/{PLATFORM}/{ARCH}/24.08/active/metadata", "[Runtime]\n"),
    lambda host: host.remove(f"{SYSTEM}/app"),
    lambda host: host.remove("/usr/bin/flatpak"),
    compute_card,
], ids=["unmaintained", "hosts-own", "overridden", "no-device", "no-point", "no-application", "left-over",
        "compute-card"])
def test_no_alarm_where_nothing_is_hurt(host, change):
    desktop(host)
    change(host)
    assert CODE not in host.user.ask("doctor").codes


def test_variable_that_chooses_the_driver(host):
    desktop(host)
    deploy(host, SYSTEM, f"runtime/{extension(MODULE)}/1.4")
    shell = host.shell(FLATPAK_GL_DRIVERS="nvidia-535-183-01:default")
    answer = shell.ask("doctor")
    assert (answer.codes, shell.paste(answer.commands).ask("doctor").codes) == ([CODE], [])
    assert host.shell(FLATPAK_GL_DRIVERS="mesa-git").ask("doctor").codes == []


@pytest.mark.parametrize("text, bears", [
    ("OBS from Flathub falls back to llvmpipe", True),
    ("libGL error: failed to load driver: swrast\nflatpak run com.valvesoftware.Steam", True),
    ("flatpak: libgtk-4.so.1: cannot open shared object file: No such file or directory", False),
    ("CUDA does not find my GPU", False),
    ("libnvidia-encode.so.1: cannot open shared object file: No such file or directory", False),
])
def test_explain_on_the_host(host, text, bears):
    desktop(host)
    assert (CODE in host.user.ask("explain", text).codes) == bears


def test_service_stays_out_of_homes(host):
    desktop(host)
    service = host.start_service()
    findings = service.call("Doctor", context={"for_nobody": True})["parameters"]["findings"]
    assert CODE in [finding["code"] for finding in findings]
    for name in ("HOME", "FLATPAK_USER_DIR", "FLATPAK_SYSTEM_DIR"):
        reply = service.call("Doctor", context={"environment": {name: USER.home}})
        assert reply["parameters"] == {"what": name}
