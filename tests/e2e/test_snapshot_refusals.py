"""A snapshot is a stranger's file. What is none, or is damaged, is refused with its reason."""

import json
import os
import subprocess

import pytest

from harness import snapshots
from harness.image import is_sanitized
from harness.shell import PATIENCE_SECONDS
from harness.snapshots import MANIFEST, elsewhere
from snapshots import cases

MIB = 1 << 20
CASE = "vm-blacklisted"


@pytest.fixture(scope="module")
def sound():
    return cases.file_of(CASE).read_bytes()


@pytest.fixture
def expect_refusal(build, tmp_path):
    def expect(file, reason):
        path = file
        if isinstance(file, bytes):
            path = tmp_path / "file"
            path.write_bytes(file)
        result = elsewhere(build, "--from", path, "doctor")
        assert (result.status, result.out) == (2, ""), result
        assert f"{path}: " in result.err and reason in result.err and result.err.count("\n") == 1, result.err
    return expect


def with_manifest(file, **changes):
    manifest = json.dumps({**snapshots.manifest_of(file), **changes}).encode()
    return snapshots.pack_members({**snapshots.members_of(file), MANIFEST: manifest})


def with_values(file, kind, path, change):
    return snapshots.pack(snapshots.manifest_of(file), [
        item._replace(value=change(item.value)) if (item.kind, item.path) == (kind, path) else item
        for item in snapshots.items_of(file)])


def test_what_is_no_file(expect_refusal, tmp_path):
    expect_refusal(tmp_path / "absent", "No such file")
    expect_refusal(tmp_path, "Is a directory")
    expect_refusal("/dev/zero", "no regular file")
    os.mkfifo(tmp_path / "pipe")
    expect_refusal(tmp_path / "pipe", "a pipe that nothing is written to")


def test_what_is_no_snapshot(expect_refusal, build, sound):
    expect_refusal(b"", "it is empty")
    for file in (b"a", b"GPU 0: Tesla T4\n", build / "gpulibctl", snapshots.pack_members({"README": b"a"})):
        expect_refusal(file, "no snapshot of gpulib")


def test_damage(expect_refusal, sound):
    middle = len(sound) // 2
    flipped = sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1:]
    for file in (sound[:4], sound[:middle], sound[:-1], sound + b"\n", flipped):
        expect_refusal(file, "damaged or cut short")

    members = snapshots.members_of(sound)
    expect_refusal(snapshots.pack_members({MANIFEST: members[MANIFEST]}), "a part of it is missing")
    expect_refusal(snapshots.pack_members({**members, "texts": members["texts"][:-2]}), "cannot be read")
    for manifest in (b"[", b"[" + b"{}," * 300000 + b"{}]"):
        expect_refusal(snapshots.pack_members({**members, MANIFEST: manifest}), "its manifest cannot be read")
    for changes in ({"format": "1"}, {"context": []}, {"taken": 2**62}):
        expect_refusal(with_manifest(sound, **changes), "its manifest cannot be read")


def test_what_no_machine_would_say(expect_refusal, sound):
    for context in ({"directory": "relative"}, {"environment": {"PATH": 1}}, {"architecture": "vax"},
                    {"pid": 1, "unit": "a.service"}):
        expect_refusal(with_manifest(sound, context=context), "it is damaged: its manifest has a bad")
    for facts in ({"now": 2**63 - 1}, {"tick": 0}, {"groups": []}, {"architecture": "vax"}):
        file = with_values(sound, b"machine", b"", lambda old: json.dumps(json.loads(old) | facts).encode())
        expect_refusal(file, "a clock, a processor and a user")
    regular_file = b"33188 0 0 1 0 2 0 0 0"
    expect_refusal(with_values(sound, b"status", b"/", lambda _: regular_file), "no root directory")


def test_newer_format(expect_refusal):
    expect_refusal(snapshots.pack_members({MANIFEST: b'{"format": 2}'}),
                   "a newer gpulib has written it in format 2")


def zeros(size, stated):
    """A frame of zstd (RFC 8878) whose blocks each repeat one byte 128 Ki times."""
    header = b"\xc0\x50" + stated.to_bytes(8, "little") if stated else b"\0\x50"
    block = 128 << 10 << 3 | 1 << 1
    more, last = ((block | is_last).to_bytes(3, "little") + b"\0" for is_last in (0, 1))
    return b"\x28\xb5\x2f\xfd" + header + more * ((size >> 17) - 1) + last


@pytest.mark.parametrize("file, reason", [
    pytest.param(lambda: zeros(64 << 30, None), "more than the 256 MiB", id="no size"),
    pytest.param(lambda: zeros(64 << 30, 64 << 30), "more than the 256 MiB", id="true size"),
    pytest.param(lambda: zeros(64 << 30, MIB), "damaged", id="too small a size"),
    pytest.param(lambda: zeros(MIB, 255 * MIB), "damaged", id="too large a size"),
    pytest.param(lambda: zeros(MIB, MIB) * 1000, "more than the 256 MiB", id="many frames")])
def test_compression_bomb(build, tmp_path, file, reason):
    (tmp_path / "bomb").write_bytes(file())
    command = ["time", "--quiet", "--format=%M", build / "gpulibctl", "--from", tmp_path / "bomb", "doctor"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    message, kibibytes = done.stderr.splitlines()
    assert done.returncode == 2 and reason in message
    assert is_sanitized(build) or int(kibibytes) < 32 << 10


def test_too_large(expect_refusal, sound, tmp_path):
    (tmp_path / "large").write_bytes(sound)
    os.truncate(tmp_path / "large", 1 << 40)
    expect_refusal(tmp_path / "large", "larger than the 64 MiB")
    items = b"later\t\t\t\t0\t0\n\n" * (MIB + 1)
    expect_refusal(snapshots.pack_members({**snapshots.members_of(sound), "texts": items}), "more items than")


def test_packed_again_by_hand(build, tmp_path):
    (tmp_path / "unpacked").mkdir()
    subprocess.run(["tar", "-xf", cases.file_of(CASE)], cwd=tmp_path / "unpacked", check=True)
    question = cases.questions_of(CASE)[0]
    for command in ("tar -caf again.tar.zst -C unpacked .",
                    "tar --format=pax --owner=é:1 -cf - unpacked | zstd --long >again.tar.zst",
                    "tar -cf - unpacked | split --bytes=64K --filter='zstd -c' >again.tar.zst"):
        subprocess.run(command, shell=True, cwd=tmp_path, check=True)
        cases.expect(question, cases.replay(build, tmp_path / "again.tar.zst", question))


def test_from_a_pipe(build):
    result = elsewhere(build, "--from", "/dev/stdin", "doctor", input=cases.file_of("vm-sound").read_bytes())
    assert result.status == 0, result


def test_members_are_never_unpacked(build, sound, tmp_path):
    others = {name: b"a" for name in ("stray", "../stray", str(tmp_path / "stray"))}
    (tmp_path / "file").write_bytes(snapshots.pack_members({**others, **snapshots.members_of(sound)}))
    (tmp_path / "here").mkdir()
    assert elsewhere(build, "--from", "../file", "doctor", cwd=tmp_path / "here").status == 1
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "here"]
