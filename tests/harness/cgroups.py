"""Throwaway control groups, in which systemd and systemd-nspawn may make their own."""

import os
import subprocess
import tempfile
from pathlib import Path

from harness.service import wait_for


def own_cgroup():
    """This process's directory in the cgroup2 hierarchy, or None."""
    mounts = subprocess.run(["findmnt", "-nt", "cgroup2", "-o", "TARGET"], capture_output=True, text=True)
    groups = [line[3:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line[:3] == "0::"]
    return Path(mounts.stdout.splitlines()[0] + groups[0]) if mounts.stdout and groups else None


def can_make_cgroup():
    return own_cgroup() and os.access(own_cgroup(), os.W_OK)


def _remove_cgroup(group):
    wait_for(lambda: "populated 0" in (group / "cgroup.events").read_text())
    for directory, _, _ in os.walk(group, topdown=False):
        os.rmdir(directory)


def make_cgroup(stack):
    """Its directory, which is removed when the ExitStack ends. Its processes must end before that."""
    group = Path(tempfile.mkdtemp(prefix="gpulib-test.", dir=own_cgroup()))
    group.chmod(0o755)
    stack.callback(_remove_cgroup, group)
    return group
