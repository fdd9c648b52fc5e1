"""What podman cannot write, and where the OCI specification decides."""

import gzip
import json
import os
import random
import resource
import stat
import subprocess
import tarfile
import tempfile
import zlib

import pytest

from harness.archives import (COMPRESSORS, NAME, Layout, directory, entry, file, hard_link, layout_of, link,
                              path_of, tar, zstd)

OWN = {"x86_64": "amd64", "aarch64": "arm64"}.get(os.uname().machine, os.uname().machine)


def contents(listing):
    assert listing["refusal"] is None
    return {path: described.get("crc") for path, described in listing["files"].items()
            if stat.S_ISREG(described["mode"])}


def checksums(files):
    return {path: zlib.crc32(content) for path, content in files.items()}


@pytest.mark.parametrize("lower, upper, left", [
    ([file("d/old")], [file("d/new"), file("d/sub/new"), file("d/.wh..wh..opq")], ["/d/new", "/d/sub/new"]),
    ([file("d/sub/old")], [file("d/sub/new"), file("d/.wh..wh..opq")], ["/d/sub/new"]),
    ([file("a"), file("d/old")], [file("new"), file(".wh..wh..opq")], ["/new"]),
    ([file("a")], [file("a"), file(".wh.a")], ["/a"]),
    ([file("d/old")], [file("d/new"), file(".wh.d")], ["/d/new"]),
    ([file("usr/lib/a"), link("lib", "usr/lib")], [directory("lib"), file("lib/.wh..wh..opq")],
     ["/usr/lib/a"]),
    ([file("usr/lib/a"), link("lib", "usr/lib")], [file(".wh.lib")], ["/usr/lib/a"]),
    ([file("d/a")], [file("d/.wh."), file("d/.wh.."), file("d/.wh...")], ["/d/a"]),
    ([link("lib", "usr/lib")], [file("lib/a")], ["/usr/lib/a"]),
    ([link("out", "../../../etc")], [file("out/a"), file("/b"), file("./c/../d")], ["/b", "/d", "/etc/a"]),
    ([file("d")], [file("d/a")], ["/d/a"]),
], ids=["opaque-last", "opaque-deep", "opaque-root", "whiteout-of-own-file", "whiteout-of-own-directory",
        "opaque-over-link", "whiteout-of-link", "whiteout-of-dots", "dangling-link", "ways-out",
        "over-a-file"])
def test_order_of_layers(read, lower, upper, left):
    assert sorted(contents(read(layout_of(tar(*lower), tar(*upper)).archive()))) == left


def test_hard_link_outlives_its_original(read):
    layers = [tar(file("a", b"old"), hard_link("b", "./a")), tar(hard_link("c", "/b"), file("a", b"new"))]
    listing = read(layout_of(*layers).archive())
    assert contents(listing) == checksums({"/a": b"new", "/b": b"old", "/c": b"old"})


def test_layer_that_is_listed_again(read):
    layers = [tar(file("d/a", b"1")), tar(), tar(file("d/a", b"2"), file("d/b")), tar(file(".wh.d"))]
    assert contents(read(layout_of(*layers, layers[1], layers[0]).archive())) == checksums({"/d/a": b"1"})


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT], ids=["pax", "gnu"])
def test_tar_of_a_root(read, format):
    listing = read(gzip.compress(tar(
        directory("./"), file("./usr/" + "ü" * 100, b"1"), file("./usr/\udcff", b"2"),
        file("./manifest.json"),
        entry("./dev/null", tarfile.CHRTYPE, devmajor=1, devminor=3), format=format)))
    assert listing["format"] == "a tar archive of a root"
    assert contents(listing) == checksums({"/usr/" + "ü" * 100: b"1", "/usr/\\xff": b"2",
                                           "/manifest.json": b""})
    assert stat.S_ISCHR(listing["files"]["/dev/null"]["mode"])


def test_capabilities(read):
    files = read(tar(file("bin/a", pax_headers={"SCHILY.xattr.security.capability": "\1"}),
                     file("bin/b")))["files"]
    assert [files[path]["has_capabilities"] for path in ("/bin/a", "/bin/b")] == [True, False]


@pytest.mark.parametrize("format", ["pax", "gnu"])
def test_sparse_files(read, tmp_path, format):
    (tmp_path / "usr").mkdir()
    for name, places in {"mixed": [0, 70000, 500000], "hole": [], "late": [999996]}.items():
        with open(tmp_path / "usr" / name, "wb") as sparse:
            sparse.truncate(1000000)
            for place in places:
                os.pwrite(sparse.fileno(), b"data", place)
    packed = subprocess.check_output(["tar", "-C", tmp_path, "--sparse", f"--format={format}", "-c", "usr"])
    assert len(packed) < 1000000
    assert contents(read(packed)) == checksums({f"/usr/{path.name}": path.read_bytes()
                                                for path in tmp_path.glob("usr/*")})


@pytest.fixture(scope="module")
def large_files():
    """More than is cached, in many blocks of gzip's. One is of the kind that is not kept."""
    numbers = random.Random(1)

    def text(size):
        return numbers.randbytes(size // 2).hex().encode()

    return {"/lib/liba.so": b"\x7fELF" + text(1500000), "/lib/model": text(4300000), "/lib/small": text(700)}


def in_pieces(compress):
    """As eStargz, pzstd and zstd:chunked write a layer."""
    return lambda content: b"".join(compress(content[at:at + 700001])
                                    for at in range(0, len(content), 700001))


@pytest.mark.parametrize("whole, layers", [
    ("gzip", "gzip"), ("plain", "gzip"), ("plain", "zstd"), ("gzip", "plain"), ("zstd", "plain"),
    ("zstd", "gzip"),
    ("gzip", "zstd")])
def test_compressed_bytes_by_offset(read, large_files, whole, layers):
    layout = layout_of(tar(*(file(*item) for item in large_files.items())), tar(file("last")),
                       compression=layers)
    assert contents(read(COMPRESSORS[whole](layout.archive()))) == checksums({**large_files, "/last": b""})


@pytest.mark.parametrize("compression, start, end", [
    ("gzip", b"", bytes(5000)), ("zstd", b"\x50\x2a\x4d\x18\1\0\0\0.", b"\x50\x2a\x4d\x18\0\0\0\0")],
    ids=["gzip", "zstd"])
def test_several_frames(read, large_files, compression, start, end):
    packed = in_pieces(COMPRESSORS[compression])(tar(*(file(*item) for item in large_files.items())))
    assert contents(read(start + packed + end)) == checksums(large_files)


def test_more_gzip_than_there_are_access_points(read):
    """Each file can have one, and they are first 256 KiB apart."""
    files = {f"/usr/{number:03}": random.Random(number).randbytes(4000) for number in range(800)}
    padding = gzip.compress(tar(file("usr/padding", bytes(256 << 10)))[:-1024], 1)
    packed = b"".join(gzip.compress(tar(file(*item))[:-1024], 1) + padding for item in files.items())
    listing = read(packed + gzip.compress(tar()))
    assert contents(listing) == checksums({**files, "/usr/padding": bytes(256 << 10)})


def test_zstd_without_room_for_its_temporary_file(read, large_files, tmp_path):
    (tmp_path / "tmp").mkdir()
    listing = read(zstd(tar(*(file(*item) for item in large_files.items()))),
                   env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200000, 200000)))
    assert contents(listing) == checksums(large_files)
    assert not any((tmp_path / "tmp").iterdir())


def for_platform(layout, architecture, system="linux", **more):
    image = layout.image([tar(file(architecture + more.get("variant", "")))], "gzip", architecture, system)
    return {**image, "platform": {"os": system, "architecture": architecture, **more}}


def several_platforms():
    """As buildx writes it: an index within the index, with an attestation."""
    layout = Layout()
    images = [for_platform(layout, "unknown", "unknown"), for_platform(layout, OWN, "windows"),
              for_platform(layout, "riscv64"), for_platform(layout, OWN), for_platform(layout, "386"),
              for_platform(layout, "arm", variant="v7"), for_platform(layout, "arm", variant="v6")]
    return layout.publish({**layout.index(*images), "annotations": {NAME: "app:1"}}), images


def test_several_platforms(read):
    archive = several_platforms()[0].archive()
    listing = read(archive)
    assert (listing["name"], listing["platform"]) == ("app:1", f"linux/{OWN}")
    assert list(listing["files"]) == [f"/{OWN}"]
    assert listing["other_platforms"] == [f"windows/{OWN}", "linux/riscv64", "linux/386", "linux/arm/v7",
                                          "linux/arm/v6"]
    assert [list(read(archive, name)["files"]) for name in ("i386", "arm")] == [["/386"], ["/armv7"]]
    assert read(archive, "s390x")["refusal"].startswith("it holds no image for Linux on s390x, only for ")


def test_index_of_which_one_platform_was_saved(read):
    layout, images = several_platforms()
    for image in images[3:]:
        del layout.files[path_of(image)]
    assert read(layout.archive())["platform"] == "linux/riscv64"
    assert "no image for Linux on i386" in read(layout.archive(), "i386")["refusal"]


def test_docker_25(read, tmp_path):
    layout, images = several_platforms()
    layout.add_docker_manifest(images[3], "app:latest")
    for image in (layout.archive(), layout.write(tmp_path / "untarred")):
        listing = read(image)
        assert "Docker archive" in listing["format"]
        assert (listing["name"], list(listing["files"])) == ("app:latest", [f"/{OWN}"])
        assert list(read(image, "riscv64")["files"]) == ["/riscv64"]


@pytest.mark.parametrize("whole", COMPRESSORS)
def test_docker_before_25(read, whole):
    """It links a layer that it has written already."""
    manifest = [{"Config": "c.json", "RepoTags": None, "Layers": [f"{name}/layer.tar" for name in "abc"]}]
    archive = tar(file("a/layer.tar", tar(file("x", b"1"))),
                  file("b/layer.tar", tar(file("x", b"2"), file("y"))),
                  link("c/layer.tar", "../a/layer.tar"), file("c.json", b'{"architecture": "arm64"}'),
                  file("manifest.json", json.dumps(manifest).encode()))
    assert contents(read(COMPRESSORS[whole](archive))) == checksums({"/x": b"1", "/y": b""})


def test_several_images(read):
    layout = Layout()
    one, other = (layout.image([tar(file(name))]) for name in "ab")
    chart = layout.blob("manifest.v1+json", {"config": layout.blob("chart", {}), "layers": []})
    tags = [{**image, "annotations": {NAME: name}} for image,
            name in ((one, "a:1"), (one, "a:2"), (other, "b"))]
    assert read(layout.publish(chart, *tags[:2]).archive())["name"] == "a:1"
    assert read(layout.publish(*tags).archive())["refusal"] == (
        "it holds 2 images (a:1 and b); save the one to check by itself")
    assert read(layout.publish(chart).archive())["refusal"] == "its manifest lists no container image"


def test_what_a_question_opens(plain_build, tmp_path):
    """The archive once, and no file for writing but one in TMPDIR, which is gone afterwards."""
    if subprocess.check_output(["stat", "--file-system", "--format=%T", plain_build]) == b"tmpfs\n":
        pytest.skip("needs a build directory that is not a tmpfs")
    (tmp_path / "app.tar").write_bytes(layout_of(tar(file("bin/a")), compression="zstd").archive())
    with tempfile.TemporaryDirectory(dir=plain_build) as temporary:
        subprocess.run(["strace", "-f", "-s999", "-e", "trace=open,openat", "-o", "calls",
                        plain_build / "gpulibctl", "doctor", "--root", "app.tar"], cwd=tmp_path,
                       env={"PATH": os.defpath, "TMPDIR": temporary, "GPULIB_SOCKET": tmp_path / "none"})
        assert os.listdir(temporary) == []
    calls = (tmp_path / "calls").read_text().splitlines()
    assert sum('/app.tar", O_RDONLY' in call for call in calls) == 1
    assert [f'"{temporary}/' in call for call in calls if "O_CREAT" in call] == [True]
