"""What every pytest suite shares: where the product was built."""

import fcntl
import json
import os
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def source():
    return SOURCE


@pytest.fixture(scope="session")
def build():
    directory = Path(os.environ.get("GPULIB_BUILD", SOURCE / "build-tests")).resolve()
    if not (directory / "gpulibctl").exists():
        pytest.exit(f"no gpulibctl in {directory}: run tests/run, or set GPULIB_BUILD", returncode=2)
    return directory


@pytest.fixture(scope="session")
def plain_build(build):
    """The same source without sanitizers, which would swamp a memory figure and do not run in a sandbox."""
    def introspect(name):
        return json.loads((build / f"meson-info/{name}.json").read_text())

    options = {option["name"]: option["value"] for option in introspect("intro-buildoptions")}
    if options["b_sanitize"] in ("none", []):
        return build
    directory = build / "plain"
    # The tests run in several processes.
    with open(build / "plain.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / "build.ninja").exists():
            origin = introspect("meson-info")["directories"]["source"]
            subprocess.run(["meson", "setup", directory, origin], check=True)
        subprocess.run(["ninja", "-C", directory], check=True)
    return directory
