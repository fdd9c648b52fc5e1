"""A container of a Kubernetes pod on a FakeHost, by bubblewrap, with its own root, namespaces and user."""

import shutil
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from harness.host import NAMESPACES
from harness.image import libraries_of
from harness.shell import PATIENCE_SECONDS, Answer, Result, assert_no_sanitizer_report

NOBODY = 65534
KUBELETS_VARIABLES = {"KUBERNETES_SERVICE_HOST": "192.0.2.1", "KUBERNETES_SERVICE_PORT": "443"}
# /dev is the one place that the image does not supply.
RUNTIME = "/dev/.runtime"


def _becoming(user, group):
    """bubblewrap's own --uid would make root's files the user's. Returns options, and a command's start."""
    setpriv = Path(shutil.which("setpriv"))
    files = {setpriv, *libraries_of([setpriv])}
    loader = next(file.name for file in files if file.name.startswith("ld-linux"))
    options = [word for file in files for word in ("--ro-bind", file, f"{RUNTIME}/{file.name}")]
    options += [word for name in ("SETUID", "SETGID", "SETPCAP") for word in ("--cap-add", f"CAP_{name}")]
    return options, [f"{RUNTIME}/{loader}", "--library-path", RUNTIME, f"{RUNTIME}/setpriv",
                     f"--reuid={user}", f"--regid={group}", "--clear-groups", "--bounding-set=-all",
                     "--inh-caps=-all", "--no-new-privs"]


@dataclass
class Container:
    """Its root is read-only, and it has no capabilities. The source of a mount is a path on the real machine,
    where host.mount_point is the node's root."""
    host: object
    root: Path
    mounts: list = field(default_factory=list)  # of source, destination, and whether it is read-only
    variables: dict = field(default_factory=dict)
    user: int = NOBODY
    group: int = NOBODY

    def command_line(self, *command):
        options, become = _becoming(self.user, self.group)
        for source, destination, read_only in self.mounts:
            options += ["--ro-bind" if read_only else "--bind", source, destination]
        for name, value in {"PATH": "/usr/bin", **KUBELETS_VARIABLES, **self.variables}.items():
            options += ["--setenv", name, value]
        # The top is made anew, so that the image needs no mount points.
        top = []
        for entry in self.root.iterdir():
            if entry.is_symlink():
                top += ["--symlink", entry.readlink(), f"/{entry.name}"]
            elif entry.name not in ("dev", "proc"):
                top += ["--ro-bind", entry, f"/{entry.name}"]
        # bubblewrap's own --die-with-parent cannot signal another user's process.
        return ["nsenter", "--target", str(self.host.pid), "--mount", *NAMESPACES, "--mount-proc", "bwrap",
                "--unshare-pid", "--as-pid-1", "--unshare-net", "--unshare-ipc", "--unshare-uts",
                "--clearenv", "--cap-drop", "ALL", *top, "--proc", "/proc", "--dev", "/dev", "--dir", RUNTIME,
                *options, "--remount-ro", "/", "--chdir", "/", *become, *command]

    def run(self, *command):
        done = subprocess.run(self.command_line(*command), stdin=subprocess.DEVNULL, capture_output=True,
                              timeout=PATIENCE_SECONDS)
        result = Result(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))
        assert_no_sanitizer_report(result.err)
        return result

    def ask(self, *arguments):
        return Answer(self.run("gpulibctl", "--json", *arguments))
