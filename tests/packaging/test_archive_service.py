"""The archive's gpulib-install-service, under a real systemd."""

import json
import shutil

import pytest
from container import Container
from installed import NAME, OURS, leave_traces, remains, units

from harness.image import OTHER_USER, ROOT, USER

pytestmark = pytest.mark.slow

TOP = f"{USER.home}/my tools/gpu $lib: ü"
INSTALLED = "/usr/local/bin/gpulib-install-service"
# Younger than systemd 239, whose @system-service cannot name them.
NEW_CALLS = "close_range faccessat2 openat2 pidfd_getfd pidfd_open pidfd_send_signal epoll_pwait2 statx"


def unpack(system, unpacked):
    """As the user who will type sudo."""
    shutil.copytree(unpacked, system.file(TOP), symlinks=True)
    system.root.check("chown", "--recursive", f"{USER.id}:{USER.id}", USER.home)


@pytest.fixture
def system(bootable, unpacked, compiler):
    with Container(bootable, compiler) as container:
        unpack(container, unpacked)
        yield container
        print(container.root.run("journalctl", "--unit=gpulib*").out)


def sudo(system, *arguments, user=USER):
    return system.shell(ROOT, SUDO_UID=user.id).run(f"{TOP}/bin/gpulib-install-service", *arguments)


def succeed(system, *arguments):
    result = sudo(system, *arguments)
    assert (result.status, result.err) == (0, ""), result


def test_service_runs_from_files_of_roots_and_outlives_the_archive(system):
    system.write("/etc/systemd/system/gpulibd.service.d/old.conf",
                 f"[Service]\nSystemCallFilter=~{NEW_CALLS}\n")
    succeed(system)
    system.remove(USER.home)
    assert units(system, "list-unit-files", "--state=enabled") == OURS
    assert units(system, "list-units", "--state=active,activating,failed") == OURS
    assert system.user.why("libcuda.so.1")["answered_by"] == "system"
    assert leave_traces(system, "/var/lib/node_exporter/textfile_collector")
    assert system.status()["problems"] == []
    assert system.entry("/var/lib/node_exporter/textfile_collector/gpulib.prom").is_symlink()
    assert system.root.check("find", "/usr/local", "!", "-type", "l", "(", "!", "-uid", "0", "-o", "-perm",
                             "/022", ")") == ""
    detector = json.loads(system.file("/usr/local/share/gpulib/node-problem-detector.json").read_text())
    assert system.file(detector["rules"][0]["path"]).exists()
    assert system.file("/usr/local/share/gpulib/prometheus-alerts.yml").exists()

    system.root.check(INSTALLED, "--purge")
    system.remove("/etc/systemd/system/gpulibd.service.d")
    assert remains(system) == []


def test_upgrade_and_removal_keep_the_history(system):
    succeed(system)
    history, pid = leave_traces(system), system.show("MainPID")
    listing = system.file(f"{TOP}/share/gpulib/files")
    listing.write_text(listing.read_text().replace("share/doc/gpulib/fix.md\n", "share/doc/gpulib/new.md\n"))
    system.rename(f"{TOP}/docs/fix.md", f"{TOP}/docs/new.md")
    succeed(system)
    assert system.show("MainPID") not in (pid, "0")
    assert history and system.history(NAME) == history
    assert units(system, "list-units", "--state=active") == ["gpulib-probe.timer", *OURS]
    assert not system.file("/usr/local/share/doc/gpulib/fix.md").exists()
    assert system.file("/usr/local/share/doc/gpulib/new.md").exists()

    succeed(system, "--remove")
    assert units(system, "list-units", "--state=active") == []
    assert system.root.check("find", "/usr/local", "/etc/systemd", "-name", "*gpulib*") == ""
    succeed(system)
    assert system.history(NAME) == history

    system.systemctl("disable", "--now", *OURS)
    succeed(system)
    assert units(system, "list-unit-files", "--state=enabled") == []
    assert units(system, "list-units", "--state=active") == []


def test_first_installation_that_fails_half_way(system):
    obstacle = "/usr/local/bin/gpulibd/in-the-way"
    system.write(obstacle, "")
    failed = sudo(system)
    assert failed.status == 2 and "only some of the files" in failed.err, failed
    system.remove("/usr/local/bin/gpulibd")
    succeed(system)
    assert units(system, "list-unit-files", "--state=enabled") == OURS
    assert units(system, "list-units", "--state=active") == OURS

    # What is left then stands for a build from source.
    system.remove("/usr/local/share/gpulib/files")
    assert "not from an archive" in sudo(system, "--purge").err
    assert system.file("/var/lib/gpulib").exists()


def test_each_refusal_names_its_cause_and_changes_nothing(system):
    def expect_refusal(result, words):
        assert result.status == 2 and words in result.err, result
        assert system.root.check("find", "/usr/local", "-name", "*gpulib*") == ""

    expect_refusal(system.user.run(f"{TOP}/bin/gpulib-install-service"), "only root")
    expect_refusal(sudo(system, "--prefix", "/opt"), "Usage:")
    expect_refusal(sudo(system, "--remove"), "no archive is installed")
    expect_refusal(sudo(system, user=OTHER_USER), f"another user can change {TOP}")
    for path, mode, words in [(f"{TOP}/bin/gpulibd", 0o757, f"another user can change {TOP}/bin/gpulibd"),
                              ("/usr/local", 0o775, "not only root can write to /usr/local,")]:
        system.chmod(path, mode)
        expect_refusal(sudo(system), words)
        system.chmod(path, 0o755)
    for path, words in [("/usr/bin/gpulibd", "as a package"),
                        ("/etc/systemd/system/gpulibd.service", "hide")]:
        system.write(path, "")
        expect_refusal(sudo(system), words)
        system.remove(path)
    system.systemctl("mask", "gpulibd.socket")
    expect_refusal(sudo(system), "gpulibd.socket is masked")
    system.systemctl("unmask", "gpulibd.socket")
    system.link("/usr/local/lib/systemd", TOP)
    expect_refusal(sudo(system), f"not only root can write to {USER.home},")
    system.remove("/usr/local/lib/systemd")
    system.root.check("mount", "-t", "tmpfs", "-o", "size=64k,mode=755", "small", "/usr/local/lib")
    expect_refusal(sudo(system), "No space left")
    system.root.check("umount", "/usr/local/lib")
    system.truncate(f"{TOP}/bin/gpulibd", 1000)
    expect_refusal(sudo(system), "does not run here")
    system.remove(f"{TOP}/bin/gpulibd")
    expect_refusal(sudo(system), "bin/gpulibd is missing")
