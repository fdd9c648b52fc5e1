"""./try, for a user who can install nothing."""

import re
import shutil
import subprocess

import pytest
from container import Container
from mirror import Mirror

pytestmark = pytest.mark.slow

BUILD = """
. "$1/scripts/packages.sh"
. "$1/scripts/unpacked-packages.sh"
unpack_packages "$PWD/packages" libuv1-dev libyaml-dev libjson-c-dev
use_unpacked_packages "$PWD/packages"
echo 'int main(void) { return !uv_version() || !yaml_get_version_string(); }' |
    cc -include uv.h -include yaml.h -x c - -MD -MF headers -Wl,-rpath,"$rpath" -luv -lyaml -o program
"""


def test_missing_packages_are_unpacked_and_used(source, need, tmp_path):
    """apt is told that one library is absent, and that another lacks only its development files."""
    need("apt-get", "cc", "ldd")
    mirror = Mirror(tmp_path / "mirror")
    for name, depends in (("libuv1-dev", None), ("libyaml-dev", "libyaml-0-2"), ("libyaml-0-2", None),
                          ("libjson-c-dev", None)):
        mirror.add_installed(name, depends)
    environment = mirror.publish(
        "Package: libjson-c-dev\nStatus: install ok installed\nVersion: 0.1\nArchitecture: all\n")
    build = tmp_path / "the build"
    build.mkdir()
    subprocess.run(["sh", "-ec", BUILD, "build", source], cwd=build, check=True, env=environment)

    assert not list(build.glob("packages/usr/include/json-c"))
    assert "packages/usr/include/uv.h" in (build / "headers").read_text()
    assert all(link.exists() for link in build.rglob("*.so"))
    subprocess.run([build / "program"], env={}, check=True)
    loaded = subprocess.run(["ldd", build / "program"], env={}, capture_output=True, text=True).stdout
    assert re.findall(r"(\S+) => .*/packages/", loaded) == ["libyaml-0.so.2"]


def test_without_a_compiler_it_names_the_packages_and_the_archive(source, bootable, compiler):
    with Container(bootable, compiler) as system:
        shutil.copytree(source / "scripts", system.file("/srv/gpulib/scripts"))
        system.write("/srv/gpulib/try", source / "try", 0o755)
        result = system.user.run("/srv/gpulib/try")
    assert result.status == 2 and " gcc " in result.err and "scripts/make-archive" in result.err, result
