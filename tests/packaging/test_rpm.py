"""The RPM of the archive's programs, installed by the real dnf under a real systemd."""

import re
import shutil

import pytest
from container import Container
from installed import NAME, OURS, leave_traces, output_of, units

pytestmark = pytest.mark.slow

# Some of those in lib/rpmds.c of rpm 4.14, which RHEL 8 has.
OLD_RPM_FEATURES = {"CompressedFileNames", "FileDigests", "PayloadFilesHavePrefix"}
# The tree's own files are in no RPM. This stands for RHEL 8, with what the real glibc 2.28 provides.
BASE = """
Name: base
Version: 8
Release: 1
Summary: A stand-in
License: none
Provides: /bin/sh findutils systemd libkmod.so.2()(64bit) libsystemd.so.0()(64bit) {glibc}
%description
A stand-in.
%files
"""


def rpmbuild(spec, directory, *options):
    (directory / "spec").write_text(spec)
    output_of("rpmbuild", "-bb", "--quiet", f"--define=_topdir {directory}",
              f"--define=_dbpath {directory}/db", *options, directory / "spec")
    [built] = directory.glob("RPMS/*/*.rpm")
    return built


@pytest.fixture(scope="module")
def old_glibc(fetched, need):
    need("rpmbuild")
    return fetched("GPULIB_OLD_GLIBC")


@pytest.fixture(scope="module")
def package(source, old_glibc, archive, tmp_path_factory):
    directory = tmp_path_factory.mktemp("rpm") / "the packages"
    output_of(source / "scripts/make-rpm", "--archive", archive, directory)
    [built] = directory.glob("*.rpm")
    return built


@pytest.fixture(scope="module")
def later(source, old_glibc, archive, tmp_path_factory):
    """The next release, uncompressed to save time."""
    spec = (source / "packaging/rpm/gpulib.spec").read_text()
    return rpmbuild(re.sub(r"(?m)^Release:.*", "Release: 99", spec).replace("w6.gzdio", "w0.gzdio"),
                    tmp_path_factory.mktemp("later"), "--with=archive", "--define=linked_licences MIT",
                    f"--define=_sourcedir {archive.parent}")


@pytest.fixture(scope="module")
def base(old_glibc, tmp_path_factory):
    provided = output_of("/usr/lib/rpm/elfdeps", "--provides", *(old_glibc / "lib64").glob("*-2.28.so"))
    glibc = " ".join([*provided.split(), "rtld(GNU_HASH)"])
    return rpmbuild(BASE.format(glibc=glibc), tmp_path_factory.mktemp("base"))


@pytest.fixture
def system(bootable, fetched, base, compiler):
    with Container(bootable, compiler, below=fetched("GPULIB_MANAGERS_TREE")) as container:
        # Debian's rpm would keep it in root's home.
        container.write("/etc/rpm/macros", "%_dbpath /var/lib/rpm\n")
        container.write("/tmp/base.rpm", base)
        container.root.check("rpm", "--install", "/tmp/base.rpm")
        yield container
        print(container.root.run("journalctl", "--unit=gpulib*").out)


def try_dnf(system, verb, what):
    if verb != "remove":
        system.write("/tmp/new.rpm", what)
        what = "/tmp/new.rpm"
    return system.root.run("dnf", "--assumeyes", "--releasever=8", "--setopt=protected_packages=", verb, what)


def dnf(system, verb, what):
    result = try_dnf(system, verb, what)
    assert result.status == 0 and not re.search("warning|fail|error", result.out + result.err, re.I), result


def test_it_suits_rhel_8(package, archive, tmp_path):
    def query(*options):
        return output_of("rpm", "--dbpath", tmp_path, "--query", "--package", *options, package)

    assert set(re.findall(r"rpmlib\((\w+)\)", query("--requires"))) <= OLD_RPM_FEATURES
    files = query("--list").splitlines()
    assert "/usr/lib/systemd/system/gpulibd.service" in files
    assert [file for file in files if not re.match(r"/usr/(bin|lib/sys|share)", file)] == []
    assert "/usr/share/zsh/site-functions/_gpulibctl" in files
    assert "/usr/share/licenses/gpulib/LGPL-2.1" in query("--licensefiles").splitlines()
    assert re.fullmatch(r"MIT AND .*LGPL-2.1-or-later AND LGPL-3.0-or-later.*\w", query("--qf", "%{LICENSE}"))
    sources = [[file.name for file in path.parent.glob("*-sources.tar")] for path in (archive, package)]
    assert sources[0] == sources[1]


def test_install_upgrade_and_remove(system, package, later):
    dnf(system, "install", package)
    assert system.user.why("libcuda.so.1")["answered_by"] == "system"
    assert units(system, "list-unit-files", "--state=enabled") == OURS
    assert units(system, "list-units", "--state=active,activating,failed") == OURS
    assert system.status()["problems"] == []
    assert system.root.run("grep", "-r", "/usr/local", "/usr/share/gpulib", "/usr/lib/systemd/system",
                           "--include=gpulib*", "--include=*.json").out == ""

    history, pid = leave_traces(system), system.show("MainPID")
    dnf(system, "upgrade", later)
    assert system.show("MainPID") not in (pid, "0")
    assert history and system.history(NAME) == history
    assert system.status()["check_interval"] == 300
    assert units(system, "list-units", "--state=active") == ["gpulib-probe.timer", *OURS]
    assert system.root.check("rpm", "--verify", "gpulib") == ""

    dnf(system, "remove", "gpulib")
    assert units(system, "list-units", "--state=active") == []
    assert system.root.check("find", "/usr", "/run", "/etc/systemd", "-name", "*gpulib*") == ""
    dnf(system, "install", later)
    assert system.history(NAME) == history


def test_the_administrators_choice_holds(system, package, later):
    system.write("/etc/systemd/system-preset/10-site.preset", "disable gpulibd.*\n")
    dnf(system, "install", package)
    system.remove("/etc/systemd/system-preset/10-site.preset")
    dnf(system, "upgrade", later)
    assert units(system, "list-unit-files", "--state=enabled") == []
    assert units(system, "list-units", "--state=active") == []


def test_it_and_the_archive_exclude_each_other(system, later, unpacked):
    installer = "/root/archive/bin/gpulib-install-service"
    shutil.copytree(unpacked, system.file("/root/archive"), symlinks=True)
    system.root.check(installer)
    history = leave_traces(system)
    refused = try_dnf(system, "install", later)
    assert refused.status != 0 and not system.file("/usr/bin/gpulibd").exists(), refused

    system.root.paste(re.findall(r"First run: (.*)", refused.out + refused.err))
    dnf(system, "install", later)
    for arguments in ([], ["--purge"]):
        assert "installed as a package" in system.root.run(installer, *arguments).err
    assert history and system.history(NAME) == history
