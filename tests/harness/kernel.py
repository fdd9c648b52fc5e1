"""Made-up kernels, module files and cards. A module file holds no code, and none is ever loaded."""

import os
import struct

from harness import standins
from harness.image import LIBDIR
from harness.standins import MODULE

RUNNING = "6.1.0-18-amd64"
NEXT = "6.1.0-21-amd64"
PREVIOUS = "6.1.0-9-amd64"
UVM_MODULE = "updates/dkms/nvidia-uvm.ko"
OPEN_LICENSE = "Dual MIT/GPL"
AMD = 0x1002
INTEL = 0x8086

# Signer, key id and signature; then RSA, SHA-256, X.509 and the three lengths.
SIGNATURE = b"someone" + b"key" + b"sign" + struct.pack(">5B3xI", 1, 4, 1, 7, 3, 4)
SIGNATURE_MARK = b"~Module signature appended~\n"

DRIVER_WITH_DEVICES = f"""
#define VERSION "{MODULE}"
#define BRANCH {MODULE.split(".")[0]}
#define ANY_MODULE 0
#define work check_module
{standins.DRIVER}
#undef work
#include <stdlib.h>
int work(void) {{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (check_module())
        return check_module();
    if (open("/dev/nvidiactl", O_RDWR) < 0 || open("/dev/nvidia0", O_RDWR) < 0)
        return 100;
    if (open("/dev/nvidia-uvm", O_RDWR) < 0)
        return 999;
    return visible && *visible != '0' && strncmp(visible, "GPU-", 4) != 0 ? 100 : 0;
}}
"""


def driver(host):
    """A libcuda that also opens the nodes, and obeys CUDA_VISIBLE_DEVICES as for one GPU."""
    host.library(f"{LIBDIR}/libcuda.so.{MODULE}", DRIVER_WITH_DEVICES)
    host.ldconfig()


def set_proc_file(host, path, text):
    """Hides the real machine's file. A clone of the host sees the real one again."""
    source = f"/var/proc-files/{os.path.basename(path)}"
    if not host.file(source).exists():
        host.write(source, "")
        host.root.check("mount", "--bind", source, path)
    host.file(source).write_text(text)


def depmod(host, release):
    if not host.file("/usr/bin/depmod").exists():
        host.add_tools("depmod")
    host.root.check("depmod", release)


def install_kernel(host, release, headers=True):
    host.write(f"/boot/vmlinuz-{release}", "")
    host.mkdir(f"/lib/modules/{release}/{'build' if headers else 'kernel'}")
    depmod(host, release)


def boot(host, release=RUNNING):
    install_kernel(host, release)
    set_proc_file(host, "/proc/sys/kernel/osrelease", f"{release}\n")
    set_proc_file(host, "/proc/cmdline", "root=/dev/sda1 ro quiet\n")


def install_module(host, version=MODULE, release=RUNNING, name="updates/dkms/nvidia.ko", license="NVIDIA",
                   signed=False):
    """Returns the file's path."""
    fields = "\\0".join([f"version={version}", f"license={license}", f"vermagic={release} SMP"])
    source = f'const char info[] __attribute__((section(".modinfo"))) = "{fields}";'
    content = host.compiler.relocatable(source).read_bytes()
    path = f"/lib/modules/{release}/{name}"
    host.write(path, content + SIGNATURE + SIGNATURE_MARK if signed else content)
    depmod(host, release)
    return path


def install_whole_driver(host):
    """The running kernel, its modules and the driver library."""
    boot(host)
    install_module(host)
    install_module(host, name=UVM_MODULE)
    driver(host)


def modprobe_would_load(host, name="nvidia"):
    """What the real modprobe makes of the rules, in a dry run, when it is asked as udev asks it."""
    host.add_tools("modprobe")
    plan = host.root.run("modprobe", "--dry-run", "--show-depends", "--use-blacklist", "-S", RUNNING, name)
    return plan.out.startswith("insmod ")


def dkms(host, release=None, log=None):
    """Registers the driver's sources; with `log`, as after a failed build for that kernel."""
    top = f"/var/lib/dkms/nvidia/{MODULE}"
    host.mkdir(top)
    if log:
        host.write(f"{top}/build/make.log",
                   f"DKMS make.log for nvidia-{MODULE} for kernel {release} (x86_64)\n{log}")


def add_card(host, address, vendor, device, driver=None, pci_class=0x030000):
    """Returns its directory."""
    card = f"/sys/bus/pci/devices/{address}"
    host.write(f"{card}/vendor", f"{vendor:#06x}\n")
    host.write(f"{card}/device", f"{device:#06x}\n")
    host.write(f"{card}/class", f"{pci_class:#08x}\n")
    if driver:
        bind(host, card, driver)
    return card


def bind(host, card, driver):
    host.link(f"{card}/driver", f"../../drivers/{driver}")


def add_setuid_helper(host):
    host.write("/usr/bin/nvidia-modprobe", "", 0o4755)
