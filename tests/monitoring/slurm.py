"""A real Slurm of one node, whose GPU is that of a FakeHost.

It runs on the real machine's files, with a network and an /etc of its own. Its processes belong to the fake
host's pid namespace, so they end with that.
"""

import shutil
import subprocess

import pytest

from harness.service import wait_for
from harness.shell import PATIENCE_SECONDS

NODE = "n1"

# getaddrinfo fails while 127.0.0.1 is the only address.
# The empty cgroup directory keeps slurmd off the real one.
START = """
read -r pid rest </proc/self/stat
mount -t proc proc /proc
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname localhost
mount -t tmpfs none /run
mount -t tmpfs none /sys/fs/cgroup
mkdir /run/upper /run/work /run/state /run/spool
mount -t overlay -o lowerdir=/etc,upperdir=/run/upper,workdir=/run/work etc /etc
mkdir -p /etc/gpulib
echo "SLURM_CONF=$SLURM_CONF" >/etc/gpulib/slurm-check.env
mungekey -c -k /run/key
munged -f --key-file=/run/key --socket=/run/munge.sock --pid-file=/run/munged.pid --seed-file=/run/seed \
    --log-file=/run/munged.log
slurmctld -D -c >&2 &
slurmd -D -N n1 >&2 &
echo "$pid"
read -r line
"""

SETTINGS = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=/run/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
RebootProgram=/bin/true
HealthCheckProgram={program}
HealthCheckInterval={interval}
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=1
PartitionName=p Nodes=n1 Default=YES State=UP
"""

GPULIBCTL = '#!/bin/sh\nexec nsenter --target 1 --mount --root --wd /usr/bin/gpulibctl "$@"\n'


class Slurm:
    def __init__(self, host, source, directory, interval):
        """With an interval of 0, only health_check() runs the program."""
        if not shutil.which("slurmd", path="/usr/sbin"):
            pytest.skip("needs slurmctld, slurmd, slurm-client and munge")
        self._program = shutil.copy(source / "units/gpulib-slurm-check", directory)
        (directory / "gpulibctl").write_text(GPULIBCTL)
        (directory / "gpulibctl").chmod(0o755)
        (directory / "slurm.conf").write_text(SETTINGS.format(program=self._program, interval=interval))
        (directory / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self._environment = {"PATH": "/usr/sbin:/usr/bin", "SLURM_CONF": str(directory / "slurm.conf")}

        holder = host.enter_context(subprocess.Popen(
            ["nsenter", "--target", str(host.pid), "--pid", "unshare", "-nmu", "sh", "-ec", START],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=self._environment))
        self._pid = holder.stdout.readline().strip()
        self.wait_for_state("idle")

    def run(self, *command):
        return subprocess.run(["nsenter", "--target", self._pid, "--net", "--mount", "--uts", "--pid",
                               *command], env=self._environment, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=PATIENCE_SECONDS)

    def state(self):
        """And the reason. A star marks a node that has yet to answer after it was resumed."""
        state, _, reason = self.run("sinfo", "--noheader", "--format=%T %E").stdout.strip().partition(" ")
        return state.rstrip("*"), reason

    def wait_for_state(self, name):
        return wait_for(lambda: (state := self.state())[0] == name and state, self.state)

    def update(self, *settings):
        assert self.run("scontrol", "update", f"NodeName={NODE}", *settings).returncode == 0

    def health_check(self):
        return self.run("env", "-i", f"SLURMD_NODENAME={NODE}", self._program)
