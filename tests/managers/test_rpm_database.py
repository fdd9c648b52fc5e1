"""Each form of RPM's database, as the real tools write it. The real rpm says who owns what."""

import json
import os
import sqlite3
import struct
import subprocess
from contextlib import closing

import pytest

from harness import snapshots
from harness.standins import MODULE, driver_files, library_files
from managers.other_hosts import *  # noqa: F401,F403
from managers.small_packages import Package

pytestmark = pytest.mark.slow

DATABASE = "/var/lib/rpm"
FILES = {"sqlite": "rpmdb.sqlite", "ndb": "Packages.db", "bdb_ro": "Packages"}


def rpm(root, form, *arguments):
    program = "rpm"
    # Debian's is built without ndb.
    if form == "ndb":
        program = os.environ.get("GPULIB_RPM_WITH_NDB") or pytest.skip("set GPULIB_RPM_WITH_NDB")
        program += "/bin/rpm"
    command = [program, "--root", root, "--dbpath", DATABASE, f"--define=_db_backend {form}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def convert_to_berkeley(directory):
    """No rpm that can be had writes it any more, so Berkeley DB's own loader does."""
    with closing(sqlite3.connect(directory / "rpmdb.sqlite")) as source:
        headers = source.execute("SELECT hnum, blob FROM Packages").fetchall()
        tables = {"Packages": {struct.pack("=I", 0): struct.pack("=I", len(headers)),
                               **{struct.pack("=I", number): blob for number, blob in headers}},
                  "Basenames": {}}
        for name, *pair in source.execute("SELECT key, hnum, idx FROM Basenames"):
            index = tables["Basenames"]
            index[name.encode()] = index.get(name.encode(), b"") + struct.pack("=II", *pair)
    for entry in directory.iterdir():
        entry.unlink()
    for name, kind in (("Packages", "hash"), ("Basenames", "btree")):
        rows = "".join(f" {key.hex()}\n {value.hex()}\n" for key, value in tables[name].items())
        dump = f"VERSION=3\nformat=bytevalue\ntype={kind}\ndb_pagesize=512\nHEADER=END\n{rows}DATA=END\n"
        subprocess.run(["db5.3_load", directory / name], input=dump, text=True, check=True)


@pytest.fixture(params=FILES)
def form(request):
    return request.param


@pytest.fixture
def root(tmp_path, form, workshop, compiler):
    """With enough files for the indexes to have depth, and one name that many packages share."""
    stems = ("a", "libcuda.so.", "z")
    crowd = tuple((f"/usr/share/crowd/{stem}{n}", b"") for n in range(400) for stem in stems)
    packages = [Package("driver", MODULE, driver_files(compiler, "/usr/lib64", MODULE), epoch=3),
                Package("crowd", "1", crowd),
                *(Package(f"blas{n}", "12", library_files(compiler, f"/opt/cuda-{n}/lib64/libcublas.so.12.1"))
                  for n in range(3))]
    rpm(tmp_path, form.replace("bdb_ro", "sqlite"), "--install", "--nodeps", "--noscripts",
        *map(workshop.rpm, packages))
    if form == "bdb_ro":
        convert_to_berkeley(tmp_path / DATABASE[1:])
    (tmp_path / "usr/lib64/libcudart.so.12").write_bytes(compiler.library("libcudart.so.12").read_bytes())
    return tmp_path


def listing(build, root, *options):
    result = subprocess.run([build / "gpulibctl", "--json", "list", *(options or ("--root", root))],
                            capture_output=True)
    answer = json.loads(result.stdout)
    return {entry["path"]: entry.get("package") for entry in answer["libraries"]}, answer.get("unchecked", [])


def contents(directory):
    return {entry.name: (entry.stat().st_ctime_ns, entry.read_bytes()) for entry in directory.iterdir()}


def test_list_agrees_with_rpm_and_writes_nothing(build, root, form):
    before = contents(root / DATABASE[1:])
    owners, unchecked = listing(build, root)
    assert contents(root / DATABASE[1:]) == before and not unchecked
    assert owners.pop("/usr/lib64/libcudart.so.12") is None and len(owners) == 5
    for path, owner in owners.items():
        assert owner == rpm(root, form, "--query", "--queryformat=%{NAME}", "--file", path)


def test_the_index_spares_reading_the_other_packages(build, root, form):
    file = root / DATABASE[1:] / FILES[form]
    sound = listing(build, root)
    # The release is the third text of a header.
    file.write_bytes(file.read_bytes().replace(b"crowd\x001\x001\x00", b"crowd\x001\x0011"))
    assert listing(build, root) == sound

    index = {"ndb": "Index.db", "bdb_ro": "Basenames"}.get(form)
    if index:
        file.with_name(index).unlink()
        assert listing(build, root)[1]


def test_a_damaged_database_is_admitted(build, root, form):
    os.truncate(root / DATABASE[1:] / FILES[form], 600)
    owners, unchecked = listing(build, root)
    assert len(owners) == 6 and not any(owners.values())
    assert [entry["what"] for entry in unchecked] == [DATABASE] and "unknown" in unchecked[0]["reason"]


@pytest.mark.parametrize("damage", ["none", "one package", "all"])
def test_a_snapshot_has_the_owners_and_not_the_database(build, root, form, damage, tmp_path_factory):
    database = root / DATABASE[1:] / FILES[form]
    if damage == "one package":
        database.write_bytes(database.read_bytes().replace(b"crowd\x001\x001\x00", b"crowd\x001\x0011"))
    elif damage == "all":
        os.truncate(database, 600)
    file = tmp_path_factory.mktemp("snapshot") / "file"
    assert snapshots.elsewhere(build, "snapshot", "--keep-names", "--root", root, "-o", file).status == 0

    items = snapshots.items_of(file.read_bytes())
    kinds = {item.kind for item in items if item.path.startswith(b"/var/lib/rpm/")}
    assert b"excerpt" in kinds and b"content" not in kinds
    assert listing(build, root, "--from", file) == listing(build, root)
