"""A snapshot is answered for its own processor, whichever one reads it."""

import json
import os

import pytest

from harness import snapshots
from harness.shell import Answer
from harness.snapshots import elsewhere

TREE = os.environ.get("GPULIB_ARM64_TREE")
ARM = {"architecture": "aarch64", "platform": "aarch64", "is_x86": False, "is_intel": False, "isa_level": 0}


@pytest.fixture
def arm_machine(build, tmp_path):
    """No gpulib is built for it. So Debian's tree is recorded as a root, and then made the machine's own."""
    if not TREE:
        pytest.skip("set GPULIB_ARM64_TREE to a tree made by tests/fetch-tree")
    taken = elsewhere(build, "snapshot", "--keep-names", "--root", TREE, "-o", "-", "/usr/bin/clinfo")
    assert taken.status == 0, taken.err
    file = os.fsencode(taken.out)

    manifest, items = snapshots.manifest_of(file), snapshots.items_of(file)
    root = os.fsencode(manifest["context"].pop("root"))
    facts = next(item for item in items if item.kind == b"machine")
    (tmp_path / "arm").write_bytes(snapshots.pack(manifest, [
        facts._replace(value=json.dumps({**json.loads(facts.value), **ARM}).encode()),
        *(item._replace(root=b"/") for item in items if item.root == root)]))
    return tmp_path / "arm"


def test_snapshot_of_an_arm_machine(build, arm_machine):
    def ask(*arguments):
        return Answer(elsewhere(build, "--json", "--from", arm_machine, *arguments))

    assert ask("doctor")["system"]["architecture"] == "aarch64"
    for question, key in ((["resolve", "libOpenCL.so.1"], "path"), (["resolve", "libm.so.6"], "path"),
                          (["why", "/usr/bin/clinfo"], "verdict")):
        assert ask(*question)[key] == Answer(elsewhere(build, "--json", "--root", TREE, *question))[key]
    assert "/aarch64-linux-gnu/" in ask("resolve", "libm.so.6")["path"]
    assert {library["architecture"] for library in ask("list")["libraries"]} == {"aarch64"}
