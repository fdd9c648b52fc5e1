import os
import subprocess
from pathlib import Path

import pytest
from container import Container, reason_not_to_boot

from harness.fixtures import compiler, usual_umask  # noqa: F401
from harness.host import reason_to_skip


@pytest.fixture(scope="session")
def staged(plain_build, tmp_path_factory):
    directory = tmp_path_factory.mktemp("staged")
    subprocess.run(["meson", "install", "-C", plain_build, "--no-rebuild", "--quiet", "--destdir", directory],
                   check=True, umask=0o022)
    return directory


@pytest.fixture(scope="session")
def tree():
    directory = os.environ.get("GPULIB_BOOTABLE_TREE")
    if not directory:
        pytest.skip("set GPULIB_BOOTABLE_TREE to a tree made by tests/fetch-tree")
    reason = reason_to_skip() or reason_not_to_boot()
    if reason:
        pytest.skip(reason)
    return Path(directory).resolve()


@pytest.fixture
def installed(tree, staged, compiler):  # noqa: F811
    """A running system on which the steps of docs/service.md were followed, short of enabling anything."""
    with Container(tree, compiler) as container:
        container.unpack(staged)
        container.root.check("systemd-sysusers")
        yield container
        # pytest shows this if the test has failed.
        print(container.root.run("journalctl", "--unit=gpulibd.*").out)


@pytest.fixture
def system(installed):
    installed.systemctl("enable", "--now", "gpulibd.service")
    return installed
