"""The Debian package, under a real systemd."""

import os
import re
import subprocess

import pytest
from container import Container
from installed import NAME, OURS, leave_traces, remains, units

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def package(clone, need, tmp_path_factory):
    need("dpkg-buildpackage", "dh")
    directory = tmp_path_factory.mktemp("debian")
    subprocess.run(["dpkg-buildpackage", "--no-sign"], cwd=clone(directory / "gpulib"), check=True,
                   env={"PATH": os.defpath, "LANG": "C.UTF-8"})
    [built] = directory.glob("gpulib_*.deb")
    return built


@pytest.fixture
def clean(bootable, package, compiler):
    with Container(bootable, compiler) as container:
        yield container
        print(container.root.run("journalctl", "--unit=gpulib*").out)


@pytest.fixture
def system(clean, package):
    install(clean, package)
    return clean


def apt(system, *arguments):
    result = system.root.run("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--yes", *arguments)
    assert result.status == 0 and not re.search("warning|fail", result.out + result.err, re.I), result


def install(system, package):
    system.write("/tmp/new.deb", package)
    apt(system, "install", "/tmp/new.deb")
    system.remove("/tmp/new.deb")


def later_version(package, directory):
    subprocess.run(["dpkg-deb", "--raw-extract", package, directory / "files"], check=True)
    control = directory / "files/DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>+1", control.read_text()))
    subprocess.run(["dpkg-deb", "-Znone", "--build", directory / "files", directory / "next.deb"], check=True)
    return directory / "next.deb"


def test_lintian_has_nothing_to_say(package, need):
    need("lintian")
    [changes] = package.parent.glob("*.changes")
    done = subprocess.run(["lintian", "--allow-root", "--fail-on", "error,warning", changes], text=True,
                          stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout) == (0, "")


def test_it_holds_all_that_meson_installs(package, tmp_path):
    def names(top):
        return {file.name.removesuffix(".gz") for file in top.rglob("*") if not file.is_dir()}

    subprocess.run(["meson", "install", "-C", package.parent / "gpulib/build-debian", "--no-rebuild",
                    "--quiet", "--destdir", tmp_path / "staged"], check=True)
    subprocess.run(["dpkg-deb", "--extract", package, tmp_path / "packed"], check=True)
    assert names(tmp_path / "staged") <= names(tmp_path / "packed")
    assert (tmp_path / "packed/usr/share/zsh/vendor-completions/_gpulibctl").exists()


def test_service_answers_with_no_further_step(system, package):
    assert system.user.why("libcuda.so.1")["answered_by"] == "system"
    assert units(system, "list-unit-files", "--state=enabled") == OURS
    assert units(system, "list-units", "--state=active,activating,failed") == OURS
    assert system.status()["problems"] == []
    assert system.user.check("gpulibctl", "--version").split()[1] == package.name.split("_")[1]


def test_upgrade_restarts_it_and_keeps_the_history(system, package, tmp_path):
    history, pid = leave_traces(system), system.show("MainPID")
    install(system, later_version(package, tmp_path))
    assert system.show("MainPID") not in (pid, "0")
    assert system.user.why("libcuda.so.1")["answered_by"] == "system"
    assert history and system.history(NAME) == history
    assert system.status()["check_interval"] == 300
    assert units(system, "list-units", "--state=active") == ["gpulib-probe.timer", *OURS]


def test_upgrade_leaves_a_disabled_service_off(system, package, tmp_path):
    system.systemctl("disable", "--now", *OURS)
    install(system, later_version(package, tmp_path))
    assert units(system, "list-unit-files", "--state=enabled") == []
    assert units(system, "list-units", "--state=active") == []


def test_removal_stops_it_and_keeps_the_history(system, package):
    history = leave_traces(system)
    apt(system, "remove", "gpulib")
    assert units(system, "list-units", "--state=active") == []
    assert system.root.check("find", "/etc/systemd", "-path", "*.requires/*") == ""
    install(system, package)
    assert history and system.history(NAME) == history


def test_purge_leaves_nothing(clean, package):
    install(clean, package)
    leave_traces(clean)
    apt(clean, "purge", "gpulib")
    assert remains(clean) == []
