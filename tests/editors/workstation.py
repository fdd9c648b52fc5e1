"""The real machine with its editors, in namespaces where libraries can be installed and broken."""

import contextlib
import subprocess
from pathlib import Path

from harness.host import NAMESPACES, FakeHost
from harness.image import ROOT, SERVICE

# Whatever a test or a repair writes to is a tmpfs. The machine's own toolkits and Python packages are hidden.
BOOT = """
read -r pid rest </proc/self/stat; echo $pid
mount -t proc proc /proc
mount --bind -o ro /usr /usr
for directory in /run /var/lib /var/cache /usr/local; do mount -t tmpfs -o mode=755 none $directory; done
mount -t tmpfs -o ro none /usr/lib/python3/dist-packages
cp -a /etc /run/etc
mount --bind /run/etc /etc
mkdir /usr/local/lib /usr/local/bin /run/home /run/home/work
cp "$1/gpulibd" /usr/local/bin
echo ready; read -r line
"""
HOME = "/run/home"
WORK = f"{HOME}/work"
DAEMON = "/usr/local/bin/gpulibd"
PATH = "/usr/local/bin:/usr/sbin:/usr/bin"

# Libraries that need no GPU, in releases that no machine has.
NAME = "libnvrtc.so.77"
FILE = f"/usr/local/lib/{NAME}.1.0"
ABSENT = "libmathdx.so.77"
# Markdown, an icon, Ex commands, a modeline, shell syntax, keys for a terminal, and a byte that is not UTF-8.
HOSTILE = ("[a](command:workbench.action.files.newUntitledFile) **b** <i>c $(bug) www.example.invalid "
           "|!touch pwned| vim: set ts=13: '`touch pwned`\\ \n\r\x1b[31m\x0f\u202e\udcff")
# Without what LD_LIBRARY_PATH cannot hold.
HOSTILE_DIRECTORY = f"{WORK}/{HOSTILE}".replace(":", "").replace("$", "")


class Workstation(FakeHost):
    """Its one user is root, since the editors may lie where nobody else can reach them."""

    def __init__(self, build, compiler):
        contextlib.ExitStack.__init__(self)
        self.compiler = compiler
        holder = self.enter_context(subprocess.Popen(
            [*NAMESPACES, "sh", "-ec", BOOT, "boot", build],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={"PATH": PATH}))
        self.pid = int(holder.stdout.readline())
        if holder.stdout.readline() != "ready\n":
            self.close()
            raise RuntimeError("the workstation did not start")
        self._top = Path(f"/proc/{self.pid}/root")
        self.root = self.shell()
        self.repair()
        self.ldconfig()

    def shell(self, account=ROOT, directory=WORK, **variables):
        home = "/" if account == SERVICE else HOME
        return super().shell(account, directory, **{"PATH": PATH, "HOME": home, **variables})

    def move_daemon(self, destination):
        self.root.check("mv", DAEMON, destination)

    def break_library(self):
        self.remove(FILE)

    def repair(self):
        self.library(FILE)

    def really_loads(self, name):
        return self.root.run("/usr/bin/python3", "-c", f"import ctypes; ctypes.CDLL({name!r})").status == 0

    def python_with_library(self, prefix, name):
        """An environment whose interpreter has a run path, as conda's has, and alone reaches the library."""
        self.program(f"{prefix}/bin/python", flags=["-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib"])
        self.mkdir(f"{prefix}/lib/python3.11/site-packages")
        self.write(f"{prefix}/pyvenv.cfg", "home = /usr/bin\n")
        self.library(f"{prefix}/lib/{name}")
        assert self.root.load(name, f"{prefix}/bin/python").verdict == "loads" and not self.really_loads(name)
