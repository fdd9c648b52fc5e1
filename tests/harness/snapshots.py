"""Snapshots as files: taking one on a FakeHost, and reading and changing it with tar and zstd."""

import io
import json
import os
import subprocess
import tarfile
from collections import namedtuple

from harness.shell import PATIENCE_SECONDS, Result, assert_no_sanitizer_report

MANIFEST = "gpulib-snapshot.json"

# All are bytes, as the file spells them, but `error`.
Item = namedtuple("Item", "kind root path detail error value")


def take(shell, *arguments):
    """The bytes of the file. Nothing is written on the host."""
    result = shell.run("gpulibctl", "snapshot", "-o", "-", *arguments)
    assert result.status == 0, result.err
    return os.fsencode(result.out)


def elsewhere(build, *arguments, **options):
    """Runs gpulibctl on the real machine, which has nothing in common with a FakeHost."""
    done = subprocess.run([build / "gpulibctl", *arguments], capture_output=True, timeout=PATIENCE_SECONDS,
                          env={"LANG": "C.UTF-8"}, **options)
    result = Result(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))
    assert_no_sanitizer_report(result.err)
    return result


def _zstd(data, *options):
    return subprocess.run(["zstd", "-cq", *options], input=data, stdout=subprocess.PIPE, check=True).stdout


def unpacked(file):
    """All its bytes, to be searched."""
    return _zstd(file, "-d")


def members_of(file):
    with tarfile.open(fileobj=io.BytesIO(unpacked(file))) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def pack_members(members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return _zstd(stream.getvalue())


def manifest_of(file):
    return json.loads(members_of(file)[MANIFEST])


def items_of(file):
    members = members_of(file)
    stream = io.BytesIO(members["texts"] + members["tables"])
    items = []
    while line := stream.readline():
        *key, error, size = line[:-1].split(b"\t")
        items.append(Item(*key, int(error), stream.read(int(size) + 1)[:-1]))
    return items


def pack(manifest, items):
    lines = (b"%s\t%d\t%d\n%s\n" % (b"\t".join(item[:4]), item.error, len(item.value), item.value)
             for item in items)
    return pack_members({MANIFEST: json.dumps(manifest).encode(), "texts": b"".join(lines), "tables": b""})
