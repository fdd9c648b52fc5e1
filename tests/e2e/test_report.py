"""The report tells an outsider what they need, and nothing about who wrote it."""

import os
import re

import pytest

from harness import standins
from harness.image import USER
from harness.standins import MODULE

UUID = "GPU-3f2a9c1e-7b44-4d0a-9e55-0123456789ab"


def test_it_has_the_system_the_finding_and_roots_exact_commands(host):
    standins.driver(host, directory="/usr/lib/nvidia")
    host.write("/usr/local/cuda-12.4/version.json", '{"cuda": {"version": "12.4.1"}}')
    result = host.user.gpulibctl("report")
    assert result.status == 1 and result.out == host.user.ask("report")["markdown"]
    for fact in ("debian", "glibc 2.", MODULE, "0000:01:00.0", "cuda-12.4 (12.4.1)", "/usr/local/lib",
                 "error: not-on-search-path", "| /usr/lib/nvidia/libcuda.so.1 |"):
        assert fact in result.out

    block = re.search(r"^As root.*\n\n((?:    .*\n)+)", result.out, re.M)[1]
    host.root.paste(block.splitlines())
    assert host.user.load("libcuda.so.1").verdict == "loads"
    assert "No fault was found." in host.user.check("gpulibctl", "report")


def test_it_takes_in_the_question_that_was_asked(host):
    standins.driver(host)
    result = host.user.gpulibctl("report", "libcudnn.so.9")
    assert result.status == 1 and "Verdict for libcudnn.so.9: fails." in result.out


def test_names_are_left_out(host):
    host.add_tools("unshare", "hostname", "setpriv")
    standins.driver(host)
    directories = [f"{USER.home}/lib", f"/srv/{USER.name}_env/lib", "/home/bob/lib", "/srv/kestrel/lib"]
    for directory in directories:
        host.library(f"{directory}/libcudart.so.12")
    shell = host.shell(host.root.account, LD_LIBRARY_PATH=":".join(directories), SUDO_USER=USER.name,
                       CUDA_VISIBLE_DEVICES=f"{UUID},{UUID[:12]}")
    text = shell.run("unshare", "--uts", "sh", "-c", "hostname kestrel.example.org; gpulibctl report").out
    assert "/home/USER/lib" in text and "/srv/HOST/lib" in text and "GPU-UUID,GPU-UUID" in text
    assert not re.search(rf"{USER.name}[/_]|bob|kestrel|3f2a9c1e", text)


def test_user_who_is_named_like_a_system_directory_spoils_no_command(host):
    standins.driver(host, directory="/usr/lib/nvidia")
    text = host.shell(USER="nvidia", LD_LIBRARY_PATH="/srv/nvidia/lib").gpulibctl("report").out
    assert " /usr/lib/nvidia | tee" in text and "/srv/USER/lib" in text


def test_a_name_stays_text(host):
    host.library("/opt/cuda/<b>|[a](b)`@x\n# y/libcudart.so.12")
    text = host.user.gpulibctl("report").out
    assert r"/opt/cuda/\<b\>\|\[a\](b)\`\@x\\x0a\# y/libcudart.so.12 |" in text


@pytest.mark.parametrize("written, shown", [
    ("/mnt/c/Users/John Smith/lib", "/mnt/c/Users/USER/lib"),
    ("/mnt/c/Users/Sean O'Brien", "/mnt/c/Users/USER"),
    ("/scratch/jsmith2024/lib", "/scratch/USER/lib"),
    ("/lustre/JSmith", "/lustre/USER"),
    ("/srv/mhopper/lib", "/srv/USER/lib"),
    ("/srv/MIG-abcdef12/GPU-ab1", "/srv/MIG-UUID/GPU-UUID"),
    ("/srv/GPU-accelerated/jsmithy", "/srv/GPU-accelerated/jsmithy"),
])
def test_other_spellings_of_a_name(host, written, shown):
    shell = host.shell(USER="jsmith", HOME="/nfs/mhopper/", LD_LIBRARY_PATH=f"{written}:/opt/x")
    assert f"LD_LIBRARY_PATH={shown}:/opt/x\n" in shell.gpulibctl("report").out


def test_command_that_lost_a_name_says_so(host):
    host.library(f"{USER.home}/.local/lib/libcudart.so.12")
    assert "Before you run that, replace USER" in host.user.gpulibctl("report", "libcudart.so.12").out


def test_finding_of_both_doctor_and_the_question_is_told_once(host):
    standins.driver(host, directory="/usr/lib/nvidia")
    assert host.user.ask("doctor").cause["summary"] == host.user.why("libcuda.so.1").cause["summary"]
    result = host.user.gpulibctl("report", "libcuda.so.1")
    assert result.status == 1 and result.out.count("### error") == 1


@pytest.mark.parametrize("name", ["video", "dev"])
def test_account_with_a_common_name_is_left_out_of_usermod(host, name):
    standins.driver(host)
    host.write("/etc/passwd", f"{name}:x:{USER.id}:{USER.id}::/:/bin/sh\n")
    host.write("/etc/group", "video:x:44:\n")
    os.chown(host.file("/dev/nvidiactl"), 0, 44)
    host.chmod("/dev/nvidiactl", 0o660)
    assert "    usermod -aG video USER\n" in host.user.gpulibctl("report").out
