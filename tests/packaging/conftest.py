import fcntl
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from harness.fixtures import compiler, usual_umask  # noqa: F401
from harness.host import reason_to_skip

# For its Container.
sys.path.append(str(Path(__file__).parent.with_name("systemd")))
from container import reason_not_to_boot  # noqa: E402


@pytest.fixture(scope="session")
def need():
    def need(*programs):
        missing = [program for program in programs if not shutil.which(program)]
        if missing:
            pytest.skip(f"needs {', '.join(missing)}")
    return need


@pytest.fixture(scope="session")
def fetched():
    """The tree that a variable names. Running anything in it takes root."""
    def fetched(variable):
        if not os.environ.get(variable):
            pytest.skip(f"set {variable} to a tree made by tests/fetch-tree")
        reason = reason_to_skip()
        if reason:
            pytest.skip(reason)
        return Path(os.environ[variable]).resolve()
    return fetched


@pytest.fixture(scope="session")
def bootable(fetched):
    directory = fetched("GPULIB_BOOTABLE_TREE")
    reason = reason_not_to_boot()
    if reason:
        pytest.skip(reason)
    return directory


@pytest.fixture(scope="session")
def clone(source, need, tmp_path_factory, usual_umask):  # noqa: F811
    """Clones a repository that holds the source as it is now, committed or not."""
    need("git")
    if not (source / ".git").exists():
        pytest.skip("needs a git checkout")
    origin = tmp_path_factory.mktemp("origin")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@gpulib.invalid", "--git-dir", origin,
           "--work-tree", source]
    subprocess.run(["git", "init", "--quiet", "--bare", origin], check=True)
    subprocess.run([*git, "add", "--all"], cwd=source, check=True)
    subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "--message", "All"], cwd=source, check=True)

    def clone(directory):
        subprocess.run(["git", "clone", "--quiet", origin.as_uri(), directory], check=True)
        return directory
    return clone


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """made_once(name, make) is a directory that make(directory) has filled, in the first worker to ask."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent

    def made_once(name, make):
        directory, done = shared / name, shared / f"{name}.done"
        with open(shared / f"{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                assert not directory.exists(), f"making the {name} has failed in another test"
                directory.mkdir()
                make(directory)
                done.touch()
        return directory
    return made_once


@pytest.fixture(scope="session")
def archive(source, need, made_once, usual_umask):  # noqa: F811
    """The archive's file, built once for the whole run. GPULIB_ARCHIVE names one that is built already."""
    if os.environ.get("GPULIB_ARCHIVE"):
        return Path(os.environ["GPULIB_ARCHIVE"]).resolve()
    need("dpkg-query", "scdoc")
    old = os.environ.get("GPULIB_OLD_GLIBC")
    command = [source / "scripts/make-archive", *(["--sysroot", old] if old else [])]
    directory = made_once("archive", lambda directory: subprocess.run([*command, directory], check=True))
    [file] = directory.glob(f"gpulib-*-{os.uname().machine}.tar.gz")
    return file


@pytest.fixture(scope="session")
def unpacked(archive, made_once):
    """The archive's top directory. All workers share it, so no test may change it."""
    def unpack(directory):
        with tarfile.open(archive) as file:
            file.extractall(directory)

    [top] = made_once("unpacked", unpack).iterdir()
    return top
