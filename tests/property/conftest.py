"""The glibc releases that the models are held against."""

import os
from pathlib import Path

import pytest

from trees import SYSTEM_LIBRARIES


@pytest.fixture(params=["installed", "newer"])
def glibc(request):
    """The root of a tree that holds a glibc."""
    if os.uname().machine != "x86_64" or not Path(SYSTEM_LIBRARIES, "libc.so.6").exists():
        pytest.skip("the generated trees are those of Debian on x86-64")
    if os.geteuid() != 0:
        pytest.skip("chroot needs root")
    if request.param == "installed":
        return Path("/")
    if not os.environ.get("GPULIB_NEWER_GLIBC"):
        pytest.skip("GPULIB_NEWER_GLIBC does not name an extracted libc6 and libc-bin of Debian 13")
    return Path(os.environ["GPULIB_NEWER_GLIBC"]).resolve()
