"""Container engines and NVIDIA's toolkit on a fake root. Their programs are stand-ins that do nothing."""

import json

from harness.image import LIBDIR
from harness.standins import MODULE

RUNTIME = "/usr/bin/nvidia-container-runtime"
HOOK = "/usr/bin/nvidia-container-runtime-hook"
CLI = "/usr/bin/nvidia-container-cli"
CTK = "/usr/bin/nvidia-ctk"
TOOLKIT_FILE = "/etc/nvidia-container-runtime/config.toml"
DAEMON_JSON = "/etc/docker/daemon.json"
CONTAINERD_FILE = "/etc/containerd/config.toml"
K3S_FILE = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
OPERATOR = "/usr/local/nvidia/toolkit"
DRIVER_ROOT = "/run/nvidia/driver"
CRI = {1: "cri", 2: '"io.containerd.grpc.v1.cri"', 3: "'io.containerd.cri.v1.runtime'"}


def install(host, *paths):
    for path in paths:
        host.write(path, "#!/bin/sh\n", 0o755)


def nvml(host):
    host.library(f"{LIBDIR}/libnvidia-ml.so.{MODULE}", soname="libnvidia-ml.so.1")
    host.ldconfig()


def toolkit(host, settings=""):
    install(host, RUNTIME, HOOK, CLI, CTK)
    host.write(TOOLKIT_FILE, f'[nvidia-container-cli]\nldconfig = "@/sbin/ldconfig"\n{settings}\n')


def docker(host, **settings):
    install(host, "/usr/bin/dockerd", "/usr/bin/containerd")
    if settings:
        host.write(DAEMON_JSON, json.dumps({key.replace("_", "-"): value for key, value in settings.items()}))


def cri_table(version, program=RUNTIME, default=None):
    """The CRI plugin's settings, under the name that it has in this version of containerd's format."""
    table = f"plugins.{CRI[version]}.containerd"
    return (f"[{table}]\n" + (f'default_runtime_name = "{default}"\n' if default else "")
            + f'[{table}.runtimes.runc]\nruntime_type = "io.containerd.runc.v2"\n'
            + (f'[{table}.runtimes.nvidia.options]\nBinaryName = "{program}"\n' if program else ""))


def node(host, version=2, **settings):
    install(host, "/usr/bin/containerd", "/usr/bin/kubelet")
    host.write(CONTAINERD_FILE, f"version = {version}\n{cri_table(version, **settings)}")


def k3s(host, **settings):
    install(host, "/usr/local/bin/k3s")
    host.write(K3S_FILE, f"version = 2\n{cri_table(2, **settings)}")
