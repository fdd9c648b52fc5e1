"""Container images, as the real podman saves them from a storage of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.shell import PATIENCE_SECONDS

FORMATS = ["docker-archive", "oci-archive", "oci-dir", "docker-dir"]
PODMAN = Path(__file__).resolve().parents[1] / "tools/podman"


class Podman:
    def __init__(self, directory):
        if os.geteuid() != 0 or not shutil.which("podman"):
            pytest.skip("needs podman, and root")
        self.directory = directory
        directory.mkdir(parents=True, exist_ok=True)

    def __call__(self, *arguments):
        # Short, since podman refuses a --runroot of more than 50 characters.
        command = [PODMAN, "--root", self.directory / "storage", "--runroot", "/proc/self/cwd/run",
                   "--tmpdir", self.directory / "tmp", "--storage-driver", "vfs", "--events-backend", "none",
                   "--cgroup-manager", "cgroupfs", "--network-config-dir", self.directory / "networks"]
        result = subprocess.run([*command, *arguments], cwd=self.directory, capture_output=True, text=True,
                                timeout=4 * PATIENCE_SECONDS)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def import_tree(self, tree, name="localhost/app:1", *, environment=None, entrypoint=None, command=None,
                    changes=(), architecture=None):
        """Makes an image of one layer. `changes` are lines of a Containerfile, such as "WORKDIR /app"."""
        lines = [*(f"ENV {key}={value}" for key, value in (environment or {}).items()),
                 *(f"{word} {json.dumps(words)}"
                   for word, words in (("ENTRYPOINT", entrypoint), ("CMD", command)) if words), *changes]
        packed = self.directory / "root.tar"
        subprocess.run(["tar", "--numeric-owner", "--one-file-system", "-C", tree, "-cf", packed, "."],
                       check=True)
        self("import", "--quiet", *(f"--change={line}" for line in lines),
             *([f"--arch={architecture}"] if architecture else []), packed, name)
        packed.unlink()
        return name

    def save(self, name, path, format="docker-archive", *options):
        """The layers of an oci-archive and an oci-dir are compressed with gzip, and the others are plain."""
        self("save", "--quiet", f"--format={format}", *options, "--output", path, name)
        return path


@pytest.fixture
def podman(tmp_path):
    return Podman(tmp_path / "podman")
