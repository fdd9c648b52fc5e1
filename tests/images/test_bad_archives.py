"""A bad archive is refused as a whole, in words that name the cause. One that is only unusual is read."""

import bz2
import gzip
import json
import lzma
import os
import random
import tarfile

import pytest

from harness.archives import (COMPRESSORS, Layout, directory, entry, file, hard_link, layout_of, link,
                              path_of,
                              sparse_file, tar, zstd)

SOUND = tar(file("usr/a", random.Random(0).randbytes(600)), file("usr/b", b"b"))
FIRST_END = 512 + 600


def docker_archive(*layers, paths=None, configuration=b"{}", more=()):
    paths = paths or [f"{number}.tar" for number in range(len(layers))]
    return tar(*(file(f"{number}.tar", layer) for number, layer in enumerate(layers)), *more,
               file("c.json", configuration),
               file("manifest.json", json.dumps([{"Config": "c.json", "Layers": paths}]).encode()))


def changed(content, place, new=None):
    place %= len(content)
    new = new or bytes([content[place] ^ 0x55])
    return content[:place] + new + content[place + len(new):]


def bomb(compression, size=8 << 30):
    compress = COMPRESSORS[compression]
    header = entry("zeros", tarfile.REGTYPE, size=size)[0].tobuf()
    return compress(header) + compress(bytes(1 << 22)) * (size >> 22)


def long_way():
    links = (link(f"l{number}", "./" * 2000 + f"l{number + 1}") for number in range(39))
    return tar(directory("l39"), *links, *(file(f"l0/{number}") for number in range(500)))


def index_with(change):
    layout = Layout()
    return layout.publish(*change(layout, layout.image([SOUND]))).archive()


def index_loop(layout, _):
    itself = {"digest": "sha256:00"}
    layout.files["blobs/sha256/00"] = json.dumps({"manifests": [itself]}).encode()
    return [itself]


def index_fan(layout, image):
    for _ in range(6):
        image = layout.index(*[image] * 50)
    return [image]


BAD = {
    "zstd bomb": (lambda: docker_archive(bomb("zstd")), "more than 100 times its size"),
    "gzip bomb": (lambda: bomb("gzip"), "it unpacks to more than 100 times its size"),
    "bomb of small files": (lambda: zstd(tar(file("a", bytes(8 << 20)))[:-1024]) * 300, "100 times its size"),
    "bomb in a bomb": (lambda: zstd(docker_archive(bomb("zstd"))), "more than 100 times its size"),
    "only zeros": (lambda: zstd(bytes(20 << 20)), "more than 16 MiB of zeros"),
    "sparse": (lambda: docker_archive(tar(sparse_file(1 << 50))),
               "sparse files with more than 1 GiB of holes"),
    "many entries": (lambda: docker_archive(tar(*(file("/".join([str(number)] + ["d"] * 250))
                                                  for number in range(4100)))), "1,000,000 entries"),
    "one layer 500 times": (lambda: docker_archive(tar(*[file("a")] * 2100), paths=["0.tar"] * 500),
                            "1,000,000 entries"),
    "one layer 5000 times": (lambda: docker_archive(SOUND, paths=["0.tar"] * 5000), "it lists 5000 layers"),
    "deep": (lambda: docker_archive(tar(file("d/" * 300 + "a"))), "256 levels of directories"),
    "long path": (lambda: docker_archive(tar(file("d/" * 3000 + "a"))),
                  "path that is longer than Linux allows"),
    "long name": (lambda: docker_archive(tar(file("a" * 256))), "name that is longer than Linux allows"),
    "long link": (lambda: docker_archive(tar(link("a", "b" * 5000))), "longer than Linux allows"),
    "long header": (lambda: docker_archive(tar(file("a" * (2 << 20)), format=tarfile.GNU_FORMAT)), "header"),
    "long way": (lambda: docker_archive(long_way()), "paths that take too long to follow"),
    "large JSON": (lambda: docker_archive(SOUND, configuration=b"{}" + b" " * (5 << 20)), "4 MiB of JSON"),
    "wide JSON": (lambda: docker_archive(SOUND, configuration=b"[" + b"{}," * 50000 + b"0]"), "JSON values"),
    "deep JSON": (lambda: docker_archive(SOUND, configuration=b"[" * 5000 + b"]" * 5000), "not valid JSON"),
    "index loop": (lambda: index_with(index_loop), "nested more than 8 deep, or in a loop"),
    "index fan": (lambda: index_with(index_fan), "exceeds the 1,024 manifests"),

    "entry outside": (lambda: docker_archive(tar(file("a/../../b"))), "leads out of the image: a/../../b"),
    "member outside": (lambda: docker_archive(SOUND, more=[file("../b")]), "leads out of the image: ../b"),
    "hard link outside": (lambda: docker_archive(tar(hard_link("a", "../etc/passwd"))),
                          "leads out of the image"),
    "hard link to the host": (lambda: docker_archive(tar(link("e", "/etc"), hard_link("a", "e/passwd"))),
                              "hard link to a file that is not there: a"),
    "layer outside": (lambda: docker_archive(paths=["../0.tar"]), "(../0.tar) leads out of the image"),
    "digest outside": (lambda: index_with(lambda _, image: [{**image, "digest": "sha256:../../x"}]),
                       "which is not a digest"),

    "link loop": (lambda: docker_archive(tar(link("a", "a"), file("a/b"))), "loop of links: a/b"),
    "below a file": (lambda: docker_archive(tar(file("a"), file("a/b"))), "entry below a file: a/b"),
    "root replaced": (lambda: docker_archive(tar(link(".", "/etc"))), "root that is no directory"),
    "missing layer": (lambda: docker_archive(SOUND, paths=["0.tar", "1.tar"]),
                      "layer 2 of 2 (1.tar) is missing"),
    "unlisted layer": (lambda: docker_archive(SOUND, configuration=b'{"rootfs": {"diff_ids": ["a", "b"]}}'),
                       "has 2 layers, and its manifest lists only 1"),
    "layer of text": (lambda: docker_archive(b"text" * 200), "(0.tar) is not a tar archive"),
    "bad header": (lambda: docker_archive(changed(SOUND, 1540)), "tar header at byte 1536 is not valid"),
    "lost header": (lambda: docker_archive(changed(SOUND, 1536, bytes(512))), "tar header at byte 1536"),
    "huge size": (lambda: docker_archive(tar(entry("a", tarfile.REGTYPE, size=1 << 59))), "is cut short"),
    "huge size in gzip": (lambda: gzip.compress(tar(entry("a", tarfile.REGTYPE, size=1 << 59))), "cut short"),
    "gzip checksum": (lambda: docker_archive(changed(gzip.compress(SOUND), -6)),
                      "(0.tar) is damaged: its gzip"),
    "zstd checksum": (lambda: changed(zstd(docker_archive(SOUND)), -2), "it is damaged: its zstd"),
    "zstd window": (lambda: zstd(SOUND, "--long=27"), "more than 32 MiB of memory"),
    "xz": (lambda: lzma.compress(SOUND), "compressed with xz"),
    "bzip2": (lambda: bz2.compress(SOUND), "compressed with bzip2"),
    "empty": (lambda: b"", "it is empty"),
    "other tar": (lambda: tar(file("notes/a")), "no manifest.json or index.json"),
}


@pytest.mark.parametrize("name", BAD)
def test_refusal(read, name):
    make, words = BAD[name]
    assert words in read(make())["refusal"]


def lengths(content):
    """Each boundary of tar's records, since the rest of an archive is whole there, and a few more."""
    return sorted({*range(512, len(content) - 512, 512), *range(300, len(content) - 1024, 1300)})


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_cut_archive(read, compression):
    archive = COMPRESSORS[compression](layout_of(SOUND, compression="gzip").archive())
    cuts = lengths(archive) if compression == "plain" else [*range(5, len(archive), 97), len(archive) - 1]
    assert {read(archive[:length])["refusal"] for length in cuts} == {"it is cut short"}


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_layer_that_was_cut_before_it_was_packed(read, compression):
    refusals = {read(docker_archive(COMPRESSORS[compression](SOUND[:length])))["refusal"]
                for length in (300, 512, 1024, FIRST_END - 1, 1600, 2048)}
    assert refusals == {"its layer 1 of 1 (0.tar) is cut short"}


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_layer_without_closing_zeros_is_whole(read, compression):
    last_files = {0: "/", FIRST_END: "/usr/a", 1536: "/usr/a", 2049: "/usr/b", 2560: "/usr/b"}
    for length, last in last_files.items():
        layer = COMPRESSORS[compression](SOUND[:length])
        for archive in (docker_archive(layer), gzip.compress(docker_archive(layer))):
            listing = read(archive)
            assert (listing["refusal"], max(listing["files"], default="/")) == (None, last), length


def test_layer_of_which_only_the_zeros_tell_the_end(read, tmp_path):
    layout = layout_of(SOUND[:1536])
    top = layout.write(tmp_path / "layout")
    assert read(top)["refusal"] is None
    image, = json.loads(layout.files["index.json"])["manifests"]
    assert "is cut short" in read(layout.add_docker_manifest(image, "sizeless").write(top))["refusal"]


def test_each_file_of_a_layout(read, tmp_path):
    layout = layout_of(SOUND)
    top = layout.write(tmp_path / "layout")
    for name in set(layout.files) - {"oci-layout"}:
        path, outside = top / name, tmp_path / "outside"
        path.rename(outside)
        for make, words in [(lambda: None, "is missing"), (lambda: os.mkfifo(path), "is not a regular file"),
                            (lambda: path.symlink_to(outside), "is not part of the image"),
                            (lambda: path.symlink_to(os.path.relpath(outside, path.parent)),
                             "is not part of"),
                            (lambda: path.write_bytes(layout.files[name][:-2]), "cut short")]:
            make()
            refusal = read(top)["refusal"]
            assert name in refusal and words in refusal
            path.unlink(missing_ok=True)
        outside.rename(path)
    assert read(top)["refusal"] is None


def test_layer_that_is_longer_than_its_manifest_says(read):
    layout = Layout()
    image = layout.image([SOUND])
    layout.files[path_of(layout.read(image)["layers"][0])] += bytes(512)
    assert f"is damaged: it has {len(SOUND) + 512} bytes" in read(layout.publish(image).archive())["refusal"]


def test_pipes(read, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert "it is a pipe" in read(tmp_path / "fifo")["refusal"]
    assert "it is a pipe" in read("/dev/stdin", input="text")["refusal"]
