"""Real bubblewrap and systemd-nspawn sandboxes on a FakeHost.

A Sandbox is a Shell, so it runs programs and asks gpulibctl, each time in a new sandbox:

    tree = make_tree(host)                                # a small system of its own, in /srv/box
    host.write(f"{tree}/.dockerenv", "")
    box = bubblewrap(host.user, tree, *pass_nodes())      # or nspawn(host.root, tree)
    box.why("libcuda.so.1")                               # from inside
    host.root.ask("doctor", "--pid", box.waiter().pid)    # from outside

Each has its own mounts, process ids and /dev, and sees the host's made-up kernel in /sys and /proc/driver.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.cgroups import can_make_cgroup, make_cgroup
from harness.host import NVIDIA_NODES
from harness.processes import PATH, WAITER, Waiter
from harness.shell import Shell

# The kernel gives no user namespace to a process in a chroot, so the host's root is made the namespace's own.
LEAVE_CHROOT = 'mount -n --move . /; exec chroot . "$@"'
# systemd-nspawn is this machine's. With a /run and a control group of its own, it leaves nothing behind.
# It takes the group of process 1 for the top one.
ENTER_CGROUP = 'echo $$ >"$1/cgroup.procs"; shift; exec unshare --cgroup "$@"'
NSPAWN = """
mount -n -t tmpfs none /run
mkdir /run/host-root
mount -n --rbind . /run/host-root
mount -n -t tmpfs none /sys/fs/cgroup
mount -n -t cgroup2 none /sys/fs/cgroup
export SYSTEMD_NSPAWN_LOCK=0
exec unshare --pid --fork --mount-proc systemd-nspawn --quiet --register=no --keep-unit --link-journal=no \
    --console=pipe --resolv-conf=off --timezone=off --as-pid2 "$@"
"""
HOST_ROOT = "/run/host-root"
# It mounts the real /proc and /sys last of all.
SHOW_KERNEL = """
mount -n --bind /run/kernel/driver /proc/driver
mount -n --bind /run/kernel/sys /sys
exec "$@"
"""


def make_tree(host, tree="/srv/box"):
    """Copies the host's programs and libraries as they are now, so call it before the host gets a driver."""
    if not host.file(PATH).exists():
        host.program(PATH, WAITER)
    host.add_tools("setpriv")
    for directory in ("dev", "opt", "proc", "run", "sys", "tmp", "var"):
        host.mkdir(f"{tree}/{directory}")
    host.chmod(f"{tree}/tmp", 0o1777)
    host.root.check("cp", "-a", "/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/home", "/root", tree)
    return tree


def pass_nodes(nodes=NVIDIA_NODES):
    """bubblewrap's options for that."""
    return [word for node in nodes for word in ("--dev-bind", node, node)]


def _descendants(pid):
    for task in Path(f"/proc/{pid}/task").iterdir():
        for child in (task / "children").read_text().split():
            yield child
            yield from _descendants(child)


def _id_on_host(host, pid):
    """Of a process that this machine knows as `pid`."""
    def ids(of):
        lines = Path(f"/proc/{of}/status").read_text().splitlines()
        return next(line for line in lines if line.startswith("NSpid:")).split()[1:]
    return ids(pid)[len(ids(host.pid)) - 1]


@dataclass(frozen=True)
class Sandbox(Shell):
    tree: str
    options: tuple

    def _enter_host(self, script, *arguments):
        """Runs the script among this machine's files, with the host's root as its current directory."""
        return ["nsenter", "--target", str(self.host.pid), "--mount", "--pid",
                f"--wd=/proc/{self.host.pid}/root", "unshare", "--mount", "--mount-proc",
                "env", "PATH=/usr/sbin:/usr/bin", "sh", "-ec", script, "enter", *arguments]

    def _become(self):
        return ["setpriv", f"--reuid={self.account.id}", f"--regid={self.account.id}", "--clear-groups"]

    def _with_variables(self, *command):
        return ["/usr/bin/env", "--chdir", self.directory,
                *(f"{name}={value}" for name, value in self.variables.items()), *command]

    def waiter(self, *before):
        """A process that stays in a sandbox. On the host, its id is `pid`, and `ancestors` are the ids of
        those that lead to it, the launcher first. On this machine it is `outer_pid`."""
        waiter = Waiter(self, *before)
        line = list(_descendants(waiter.process.pid))
        end = next(at for at, pid in enumerate(line) if os.readlink(f"/proc/{pid}/exe").endswith(PATH))
        *waiter.ancestors, waiter.pid = [_id_on_host(self.host, pid) for pid in line[:end + 1]]
        waiter.outer_pid = line[end]
        return waiter


class Bubblewrap(Sandbox):
    def command_line(self, *command):
        return self._enter_host(
            LEAVE_CHROOT, *self._become(), "bwrap", "--bind", self.tree, "/", "--unshare-pid",
            "--dev", "/dev", "--proc", "/proc", "--ro-bind", "/proc/driver", "/proc/driver",
            "--ro-bind", "/sys", "/sys", *self.options, *self._with_variables(*command))


class Launching(Sandbox):
    """Not yet in a sandbox: a shell on the host, whose commands may make one. `options` go before each."""

    def command_line(self, *command):
        return self._enter_host(LEAVE_CHROOT, *self._become(), *self._with_variables(*self.options, *command))


class Nspawn(Sandbox):
    def command_line(self, *command):
        kernel = [f"--bind={HOST_ROOT}/proc/driver:/run/kernel/driver",
                  f"--bind={HOST_ROOT}/sys:/run/kernel/sys"]
        line = self._enter_host(NSPAWN, f"--directory={HOST_ROOT}{self.tree}", *kernel, *self.options,
                                "/bin/sh", "-ec", SHOW_KERNEL, "show", *self._become(),
                                *self._with_variables(*command))
        return ["sh", "-ec", ENTER_CGROUP, "enter", make_cgroup(self.host), *line]


def _install_bubblewrap(shell):
    if not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    if not shell.host.file("/usr/bin/bwrap").exists():
        shell.host.add_tools("bwrap", "setpriv")
        # It builds its /dev from these.
        for name in ("zero", "full", "random", "urandom", "tty"):
            shell.host.write(f"/dev/{name}", "", 0o666)


def launching(shell, *words):
    """Runs each command after these words, such as `flatpak run`, which start bubblewrap themselves."""
    _install_bubblewrap(shell)
    return Launching(shell.host, shell.account, shell.directory, shell.variables, None, words)


def bubblewrap(shell, tree, *options):
    """Started by the shell's account; for a user, in a user namespace. `tree` may be "/"."""
    _install_bubblewrap(shell)
    return Bubblewrap(shell.host, shell.account, shell.directory, shell.variables, tree, options)


def nspawn(shell, tree, *options, bind=()):
    """Started by root; the command runs as the shell's account. `bind` are paths of the host."""
    if not shutil.which("systemd-nspawn") or not can_make_cgroup():
        pytest.skip("needs systemd-nspawn, and a writable cgroup2 hierarchy")
    options = (*options, *(f"--bind={HOST_ROOT}{path}:{path}" for path in bind))
    return Nspawn(shell.host, shell.account, shell.directory, shell.variables, tree, options)
