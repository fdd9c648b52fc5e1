"""A small Linux host that lives in memory for one test.

Its first process holds private mount and pid namespaces, with a tmpfs as its root. When that process ends,
the kernel ends every other one and frees the files, so nothing is left behind even if pytest is killed.
Every path given to a method is a path on the fake host.
"""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path, PurePosixPath

from harness.image import LIBDIR, ROOT, USER, libraries_of
from harness.service import Service
from harness.shell import Shell

# The image's own directory serves as the mount point: the copy is made from the directory underneath.
# Huge pages halve the time of that copy, on a kernel that has them.
BOOT = """
cd "$2"
mount -t tmpfs -o mode=755,huge=within_size root "$1" 2>/dev/null || mount -t tmpfs -o mode=755 root "$1"
cp -ax . "$1"
mount -t proc proc "$1/proc"
mount --bind "$1/var/proc-driver" "$1/proc/driver"
exec chroot "$1" /bin/sh -c 'echo ready; read -r line'
"""
NAMESPACES = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
NVIDIA = 0x10de
ADDRESS = "0000:01:00.0"
CARD = f"/sys/bus/pci/devices/{ADDRESS}"
BRIDGE = "/sys/devices/pci0000:00/0000:00:02.0"
CARD_DIRECTORY = f"{BRIDGE}/{ADDRESS}"
NVIDIA_NODES = ("/dev/nvidiactl", "/dev/nvidia0", "/dev/nvidia-uvm")


def reason_to_skip():
    """Why this machine cannot make a FakeHost, or None."""
    if os.geteuid() != 0:
        return "needs root, for mount namespaces and chroot"
    trial = subprocess.run([*NAMESPACES, "--mount-proc", "true"], capture_output=True, text=True)
    return f"needs mount and pid namespaces: {trial.stderr.strip()}" if trial.returncode else None


def soname_of(path):
    """libcuda.so.1 for a driver's file; otherwise the file's name, up to its major version."""
    name = os.path.basename(path)
    name = re.sub(r"\.so\.\d{3}\..*", ".so.1", name)
    return re.sub(r"(\.so\.\d+)\..*", r"\1", name)


class FakeHost(contextlib.ExitStack):
    boot = BOOT

    def __init__(self, image, compiler, files=None):
        super().__init__()
        self.compiler = compiler
        self.codes_seen = set()
        self._image = image
        # Of its root, for a process that has entered its mount namespace and no more.
        self.mount_point = Path(image)
        self._mounts = []
        # Only the first process can tell its id outside the namespace, and only before /proc is replaced.
        script = "read -r pid rest </proc/self/stat; echo $pid" + self.boot
        holder = self.enter_context(subprocess.Popen(
            [*NAMESPACES, "sh", "-ec", script, "boot", image, files or image],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={"PATH": "/usr/sbin:/usr/bin"}))
        self.pid = int(holder.stdout.readline())
        if holder.stdout.readline() != "ready\n":
            self.close()
            raise RuntimeError("the fake host did not start")
        self._top = Path(f"/proc/{self.pid}/root")
        self.root = self.shell(ROOT)
        self.user = self.shell()

    def clone(self):
        """Another host with the same files and mounts, but no processes. It ends with this one."""
        twin = self.enter_context(FakeHost(self._image, self.compiler, self._top))
        for directory, options in self._mounts:
            twin.mount(directory, options)
        return twin

    def shell(self, account=USER, directory=None, **variables):
        return Shell.login(self, account, directory, variables)

    def start_service(self, launch=None):
        """gpulibd on the usual socket. It runs until the host ends, which checks that it stops cleanly."""
        return self.enter_context(Service(self, launch))

    # Files

    def real_path(self, path):
        """Resolves links as a process on the host would."""
        done, left, hops = PurePosixPath("/"), list(PurePosixPath(path).parts), 0
        while left:
            step = PurePosixPath(os.path.normpath(done / left.pop(0)))
            outside = self._top / step.relative_to("/")
            if outside != self._top and outside.is_symlink():
                left[:0] = outside.readlink().parts
                hops += 1
                if hops > 40:
                    raise RuntimeError(f"{path} is a loop of links")
            else:
                done = step
        return str(done)

    def entry(self, path):
        """The same entry for this process. Do not follow it if it is a link: that leads out of the host."""
        directory, name = os.path.split(path)
        return self._top / self.real_path(directory)[1:] / name

    def file(self, path):
        """What the path leads to, for this process."""
        return self._top / self.real_path(path)[1:]

    def _inherit_owner(self, entry):
        """What is made in somebody's home is theirs."""
        parent = entry.parent.stat()
        os.lchown(entry, parent.st_uid, parent.st_gid)

    def _vacate(self, path):
        self.mkdir(os.path.dirname(path))
        self.entry(path).unlink(missing_ok=True)
        return self.entry(path)

    def mkdir(self, path):
        if not self.file(path).is_dir():
            self._vacate(path).mkdir()
            self._inherit_owner(self.entry(path))

    def write(self, path, content, mode=0o644):
        """`content` is text, bytes, or the Path of a file on the real machine."""
        entry = self._vacate(path)
        entry.write_bytes(content.read_bytes() if isinstance(content, Path) else os.fsencode(content))
        self._inherit_owner(entry)
        entry.chmod(mode)

    def link(self, path, target):
        self._vacate(path).symlink_to(target)
        self._inherit_owner(self.entry(path))

    def fifo(self, path):
        os.mkfifo(self._vacate(path))

    def rename(self, path, destination):
        self.mkdir(os.path.dirname(destination))
        self.entry(path).rename(self.entry(destination))

    def remove(self, path):
        entry = self.entry(path)
        if not entry.is_symlink() and entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink()

    def chmod(self, path, mode):
        self.file(path).chmod(mode)

    def truncate(self, path, size):
        os.truncate(self.file(path), size)

    def mount(self, directory, options):
        """Makes the directory a mount of its own, with options such as noexec."""
        self.mkdir(directory)
        self.root.check("mount", "--bind", "-o", options, directory, directory)
        self._mounts.append((directory, options))

    def snapshot(self):
        """Every entry with what would show a change to it, for comparing."""
        entries = {}
        for directory, subdirectories, files in os.walk(f"{self._top}/"):
            subdirectories[:] = [name for name in subdirectories if name != "proc"]
            for name in subdirectories + files:
                status = os.lstat(os.path.join(directory, name))
                path = os.path.join(directory, name).removeprefix(str(self._top))
                entries[path] = (status.st_ino, status.st_mode, status.st_size, status.st_ctime_ns)
        return entries

    # Libraries and programs

    def library(self, path, source="", soname=None, link=True, **recipe):
        """Builds a library, with its soname's link beside it. Returns what others may name in `needs`."""
        soname = soname or soname_of(path)
        built = self.compiler.library(soname, source, **recipe)
        self.write(path, built)
        directory, name = os.path.split(path)
        if link and name != soname:
            self.link(f"{directory}/{soname}", name)
        return built

    def library32(self, path, **recipe):
        return self.library(path, flags=["-m32", "-nostdlib"], **recipe)

    def program(self, path, source="", mode=0o755, **recipe):
        self.write(path, self.compiler.program(source, **recipe), mode)

    def add_tools(self, *names):
        """Copies more of the real machine's programs, with the libraries that they need."""
        programs = [Path(shutil.which(name, path="/usr/sbin:/usr/bin")) for name in names]
        for program in programs:
            self.write(f"/usr/bin/{program.name}", program, 0o755)
        for library in libraries_of(programs):
            if not self.file(f"{LIBDIR}/{library.name}").exists():
                self.write(f"{LIBDIR}/{library.name}", library)

    def ldconfig(self):
        self.root.check("ldconfig")

    def register(self, directory, name="extra"):
        """Adds a directory to the loader's, ahead of the usual ones if `name` sorts before "libc"."""
        self.write(f"/etc/ld.so.conf.d/{name}.conf", f"{directory}\n")
        self.ldconfig()

    # Hardware and kernel

    def add_pci_device(self, address, vendor, device, pci_class):
        """Returns the link to its directory. One that is there already keeps its driver."""
        card = f"/sys/bus/pci/devices/{address}"
        directory = f"{BRIDGE}/{address}"
        if not self.file(card).exists():
            # A test takes a card out by removing the link.
            shutil.rmtree(self.file(directory), ignore_errors=True)
            self.write(f"{directory}/driver_override", "(null)\n")
            self.link(card, os.path.relpath(directory, os.path.dirname(card)))
        self.write(f"{card}/vendor", f"{vendor:#06x}\n")
        self.write(f"{card}/device", f"{device:#06x}\n")
        self.write(f"{card}/class", f"{pci_class:#08x}\n")
        return card

    def bind(self, card, driver):
        self.mkdir(f"/sys/bus/pci/drivers/{driver}")
        self.link(f"{card}/driver", f"../../../../bus/pci/drivers/{driver}")

    def set_gpu(self, vendor, device=0x2204):
        """The one card on the PCI bus. No driver has it yet."""
        self.add_pci_device(ADDRESS, vendor, device, 0x030000)

    def set_module_parameters(self, **changed):
        """As the loaded module shows them, such as DeviceFileMode=0o660."""
        values = {"ResmanDebugLevel": 0xffffffff, "ModifyDeviceFiles": 1, "DeviceFileUID": 0,
                  "DeviceFileGID": 0, "DeviceFileMode": 0o666, "RegistryDwords": '""', **changed}
        self.write("/proc/driver/nvidia/params", "".join(f"{name}: {values[name]}\n" for name in values))

    def _add_to_sysfs(self, module, version):
        for name, text in (("version", version), ("initstate", "live"), ("refcnt", 0), ("taint", "POE")):
            self.write(f"/sys/module/{module}/{name}", f"{text}\n")
        self.mkdir(f"/sys/module/{module}/holders")

    def load_module(self, version, used=True):
        """NVIDIA's, which takes the card. Only its first use loads nvidia-uvm and makes the nodes.

        They are plain files, so they lead to no real device.
        """
        self.write("/proc/driver/nvidia/version",
                   f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {version}  Tue Mar  5 2024\n"
                   "GCC version:  gcc version 12.2.0 (Debian 12.2.0-14) \n")
        self.set_module_parameters()
        self._add_to_sysfs("nvidia", version)
        self.mkdir(f"/proc/driver/nvidia/gpus/{ADDRESS}")
        self.bind(CARD, "nvidia")
        if used:
            self._add_to_sysfs("nvidia_uvm", version)
            for node in NVIDIA_NODES:
                self.write(node, "", 0o666)
        else:
            self.undo_first_use()

    def use_open_module(self, version):
        """The loaded module becomes the open one, which Blackwell needs."""
        self.write("/proc/driver/nvidia/version",
                   f"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {version}  Release Build\n")

    def _remove_if_there(self, *paths):
        for path in paths:
            if os.path.lexists(self.entry(path)):
                self.remove(path)

    def unload_uvm(self):
        self._remove_if_there("/sys/module/nvidia_uvm", "/dev/nvidia-uvm")

    def undo_first_use(self):
        """As just after a boot."""
        self._remove_if_there("/sys/module/nvidia_uvm", *NVIDIA_NODES)

    def unload_module(self):
        self.undo_first_use()
        for path in ("/proc/driver/nvidia", "/sys/module/nvidia", f"{CARD}/driver"):
            self.remove(path)
