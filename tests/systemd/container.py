"""A container whose first process is a real systemd, with the ways of a FakeHost.

It boots from a read-only tree under a layer in memory, so every test starts afresh. It ends when the pipe to
its holder closes, even if pytest is killed.
"""

import contextlib
import json
import shutil
import subprocess
from pathlib import Path

from harness.cgroups import can_make_cgroup, make_cgroup
from harness.host import FakeHost
from harness.image import ROOT, USER
from harness.service import wait_for

# In a cgroup namespace with only cgroup2 mounted, systemd cannot reach the machine's own groups.
ENTER = 'echo $$ >"$1/cgroup.procs"; shift; exec unshare -Cmpf --mount-proc --kill-child "$@"'
BOOT = """
cd "$1"
mount -t tmpfs none /run
mount -t tmpfs none /sys/fs/cgroup
mount -t cgroup2 none /sys/fs/cgroup
mkdir /run/upper /run/work /run/root
mount -t overlay -o lowerdir=".${2:+:$2}",upperdir=/run/upper,workdir=/run/work root /run/root
systemd-nspawn --quiet --boot --directory=/run/root --register=no --keep-unit --private-network \
    --link-journal=no --console=pipe systemd.mask=console-getty.service </dev/null &
read -r line
"""


def reason_not_to_boot():
    if not shutil.which("systemd-nspawn"):
        return "needs systemd-nspawn"
    if "overlay" not in Path("/proc/filesystems").read_text().split():
        return "needs overlayfs"
    if not can_make_cgroup():
        return "needs a writable cgroup2 hierarchy"
    return None


class Container(FakeHost):
    def __init__(self, tree, compiler, below=""):
        """`below` is another tree, for the files that `tree` lacks."""
        contextlib.ExitStack.__init__(self)
        self.compiler = compiler
        self.codes_seen = set()
        try:
            self._boot(tree, below)
        except BaseException:
            self.close()
            raise

    def _boot(self, tree, below):
        group = make_cgroup(self)
        self.enter_context(subprocess.Popen(["sh", "-ec", ENTER, "enter", group, "sh", "-ec", BOOT, "boot",
                                             tree, below], stdin=subprocess.PIPE, umask=0o022))
        first = group / "payload/init.scope/cgroup.procs"
        self.pid = int(wait_for(lambda: first.exists() and first.read_text().split())[0])
        self._top = Path(f"/proc/{self.pid}/root")
        self.root = self.shell(ROOT)
        self.user = self.shell(USER, "/")
        booted = ("running\n", "degraded\n")
        wait_for(lambda: self.root.run("systemctl", "is-system-running", "--wait").out in booted)

    def unpack(self, staged):
        """Adds what `meson install --destdir` has left there."""
        shutil.copytree(staged / "usr", self.file("/usr"), dirs_exist_ok=True)

    def systemctl(self, *arguments):
        return self.root.check("systemctl", *arguments).strip()

    def show(self, name, unit="gpulibd.service"):
        return self.systemctl("show", "--value", "--property", name, unit)

    def journal(self, *matches):
        self.root.check("journalctl", "--sync")
        return [json.loads(line) for line in
                self.root.check("journalctl", "--quiet", "--all", "--output=json", *matches).splitlines()]

    def status(self):
        return self.user.ask("status")["service"]

    def settle(self):
        wait_for(lambda: self.status()["settled"])

    def history(self, name):
        self.settle()
        return self.user.ask("history", name)["events"]
