import pytest

from harness import kernel
from harness.fixtures import *  # noqa: F401,F403
from harness.image import LIBDIR


@pytest.fixture
def node(host):
    """A host on which CUDA and cuBLAS work."""
    kernel.install_whole_driver(host)
    host.library(f"{LIBDIR}/libcublas.so.12.4.5")
    host.ldconfig()
    return host
