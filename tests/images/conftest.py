import pytest

from harness.archives import list_image
from harness.images import podman  # noqa: F401


@pytest.fixture
def read(build, tmp_path):
    """Lists an image that is given as bytes, or as a path."""
    def read(image, *architecture, **options):
        if isinstance(image, bytes):
            (tmp_path / "image").write_bytes(image)
        return list_image(build, tmp_path / "image" if isinstance(image, bytes) else image, *architecture,
                          **options)
    return read
