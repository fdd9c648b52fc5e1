"""What the tests of each way of installing share."""

import subprocess

NAME = "libcublas.so.12"
OURS = ["gpulibd.service", "gpulibd.socket"]


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def units(system, listing, *options):
    lines = system.root.run("systemctl", listing, "--plain", "--no-legend", *options, "gpulib*").out
    return sorted(line.split()[0] for line in lines.splitlines())


def leave_traces(system, textfiles="/var/lib/prometheus/node-exporter"):
    """Uses everything that writes anything."""
    # Its first scan waits for a package manager to end.
    system.settle()
    system.library(f"/opt/cuda/lib64/{NAME}.4.5.8")
    system.write("/etc/gpulib/gpulibd.conf", "CheckInterval=5min\n")
    system.root.check("gpulibctl", "clear")
    system.write("/var/lib/gpulib-undo/lock", "", 0o600)
    system.mkdir(textfiles)
    system.root.check("gpulib-enable-metrics")
    system.systemctl("enable", "--now", "gpulib-probe.timer")
    system.systemctl("start", "gpulib-probe.service")
    system.systemctl("add-requires", "multi-user.target", "gpulib-ready.service")
    return system.history(NAME)


def remains(system):
    """The files, accounts and units that are gpulib's, and the files that are nobody's."""
    accounts = system.root.check("cat", "/etc/passwd", "/etc/group", "/etc/shadow", "/etc/gshadow")
    files = system.root.check("find", "/etc", "/run", "/usr", "/var", "/tmp", "-iname", "*gpulib*", "-o",
                              "-nouser", "-o", "-nogroup")
    return [*(line for line in accounts.splitlines() if "gpulib" in line), *files.splitlines(),
            *units(system, "list-units", "--all")]
