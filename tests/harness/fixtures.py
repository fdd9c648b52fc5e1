"""A conftest.py gets these with `from harness.fixtures import *`."""

import os
from pathlib import Path

import pytest

from harness.compiler import Compiler
from harness.host import NVIDIA, FakeHost, reason_to_skip
from harness.image import make_image
from harness.project import project
from harness.standins import MODULE

__all__ = ["usual_umask", "compiler", "image", "host", "newer_glibc_image", "newer_glibc_host", "service",
           "project"]


@pytest.fixture(scope="session")
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture(scope="session")
def compiler(tmp_path_factory, usual_umask):
    return Compiler(tmp_path_factory.mktemp("built"))


def _image(tmp_path_factory, *recipe):
    reason = reason_to_skip()
    if reason:
        pytest.skip(reason)
    return make_image(tmp_path_factory.mktemp("image"), *recipe)


@pytest.fixture(scope="session")
def image(tmp_path_factory, build, compiler):
    return _image(tmp_path_factory, build, compiler)


@pytest.fixture(scope="session")
def newer_glibc_image(tmp_path_factory, build, compiler):
    tree = os.environ.get("GPULIB_NEWER_GLIBC")
    if not tree:
        pytest.skip("set GPULIB_NEWER_GLIBC to the top of a Debian tree with glibc 2.41 or later")
    return _image(tmp_path_factory, build, compiler, Path(tree).resolve())


def _workstation(image, compiler):
    with FakeHost(image, compiler) as host:
        host.set_gpu(NVIDIA)
        host.load_module(MODULE)
        yield host


@pytest.fixture
def host(image, compiler):
    """Debian 12 with an NVIDIA card and its kernel module, and no GPU library yet."""
    yield from _workstation(image, compiler)


@pytest.fixture
def newer_glibc_host(newer_glibc_image, compiler):
    yield from _workstation(newer_glibc_image, compiler)


@pytest.fixture
def service(host):
    return host.start_service()
