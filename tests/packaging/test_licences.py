"""The project's licence, and the terms of what the archive links."""

import json
import re
import subprocess
import tarfile

import pytest
from mirror import Mirror

# A text that only that library's code has.
MARKS = {"glibc": b"GLIBC_TUNABLES", "elfutils": b"invalid `Elf' handle", "json-c": b"nesting too deep",
         "libuv1": b"UV_THREADPOOL_SIZE", "sqlite3": b"SQLite format 3", "zlib": b"incorrect header check",
         "libzstd": b"Unknown frame descriptor", "libyaml": b"did not find expected key",
         "libarchive": b"Unrecognized archive format", "bzip2": b"bzip2/libbzip2", "libxml2": b"xmlParse",
         "tomlplusplus": b"Error while parsing ", "acl": b"system.posix_acl_default", "nettle": b"nettle_"}


def test_every_package_names_the_same_licence(source):
    licence = (source / "LICENSE").read_text()
    extension = source / "client/editors/vscode"
    assert (extension / "LICENSE").read_text() == licence
    assert json.loads((extension / "package.json").read_text())["license"] == "MIT"
    assert "license: 'MIT'" in (source / "meson.build").read_text()
    assert re.search(r"(?m)^License: +MIT$", (source / "packaging/rpm/gpulib.spec").read_text())
    debian = (source / "debian/copyright").read_text().replace("\n .\n", "\n")
    assert " ".join(licence.split("the gpulib authors")[1].split()) in " ".join(debian.split())


@pytest.fixture(scope="module")
def notices(unpacked):
    return {file.name: file.read_text() for file in (unpacked / "share/licenses/gpulib").iterdir()}


@pytest.fixture(scope="module")
def versions(notices):
    return dict(re.findall(r"(?m)^    (\S+)=(\S+) ", notices["README"]))


@pytest.mark.slow
def test_archive_has_the_notice_of_each_library_in_its_programs(unpacked, notices, versions, source):
    code = b"".join(file.read_bytes() for file in (unpacked / "bin").iterdir())
    linked = {name for name, mark in MARKS.items() if mark in code}
    assert {"glibc", "elfutils", "json-c", "libuv1", "sqlite3", "zlib"} <= linked <= versions.keys()
    assert all("opyright" in notices[f"{name}.copyright"] for name in versions)
    assert "Version 2.1" in notices["LGPL-2.1"] and "Version 3" in notices["LGPL-3"] and notices["GPL-3"]
    assert notices["LICENSE"] == (source / "LICENSE").read_text()


@pytest.mark.slow
def test_source_of_the_lgpl_libraries_and_of_gpulib_goes_with_it(archive, notices, versions, tmp_path):
    sources = archive.with_name(archive.name.replace(".tar.gz", "-sources.tar"))
    if not sources.exists():
        pytest.skip("the mirror did not give make-archive the source of the installed glibc and libelf")
    assert sources.name in notices["README"]
    with tarfile.open(sources) as file:
        file.extractall(tmp_path)
    [top] = tmp_path.glob("*-sources")

    for name in ("glibc", "elfutils"):
        description = top / f"{name}_{versions[name]}.dsc"
        if description.exists():
            parts = re.findall(r"(?m)^ [0-9a-f]{64} (\d+) (\S+)$", description.read_text())
            assert parts and all((top / part).stat().st_size == int(size) for size, part in parts)
        else:
            assert (top / f"{name}-source_{versions[name]}_all.deb").stat().st_size > 1 << 20
    # The archive was built from this very file.
    with tarfile.open(next(top.glob("gpulib-*.tar.gz"))) as file:
        names = {name.partition("/")[2] for name in file.getnames()}
    assert {"LICENSE", "meson.build", "scripts/make-archive", "packaging/rpm/gpulib.spec"} <= names
    assert [name for name in names if name.startswith((".git/", "build", "gpulib-"))] == []


FETCH = 'top=$1 work=$PWD; . "$top/packaging/archive/licences.sh"; fetch_sources "$2"'


@pytest.mark.parametrize("wanted, files", [
    ("plain 1", ["plain_1.dsc"]), ("packed 1", ["packed-source_1_all.deb"]), ("plain 2", None)])
def test_source_comes_in_either_form_or_its_lack_is_a_failure(source, need, tmp_path, wanted, files):
    need("apt-get", "dpkg-deb")
    mirror = Mirror(tmp_path / "mirror")
    mirror.add_source("plain")
    mirror.add_package("packed-source")
    environment = mirror.publish()
    subprocess.run(["apt-get", "-qq", "update"], env=environment, check=True)
    fetched = tmp_path / "the sources"
    fetched.mkdir()
    result = subprocess.run(["sh", "-uc", FETCH, "fetch", source, fetched], input=f"{wanted}\n", text=True,
                            cwd=tmp_path, env=environment)
    assert (result.returncode == 0, [file.name for file in fetched.iterdir()]) == (bool(files), files or [])
