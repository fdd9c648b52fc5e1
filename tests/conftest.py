"""What every pytest suite shares: where the product was built."""

import os
from pathlib import Path

import pytest

from harness.image import is_sanitized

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
    """Sanitizers would swamp a memory figure, and do not run in a sandbox."""
    if is_sanitized(build):
        pytest.skip("needs a build without sanitizers")
    return build
