"""The faults that the monitoring tests make, and their repairs."""

from harness import kernel, standins
from harness.image import LIBDIR

BLAS_FILE = f"{LIBDIR}/libcublas.so.12.4.5"


def configure(host, *lines):
    host.write("/etc/gpulib/gpulibd.conf", "".join(f"{line}\n" for line in lines))


def break_link(host):
    host.rename(BLAS_FILE, "/srv/aside")


def mend_link(host):
    host.rename("/srv/aside", BLAS_FILE)


def break_driver(host):
    host.load_module(standins.OLDER)


def mend_driver(host):
    host.load_module(standins.MODULE)


def install_kernel_without_module(host):
    kernel.install_kernel(host, kernel.NEXT)
