"""gpulib's view of an image against the tree that the real podman makes of it.

GPULIB_SEED is the first seed and GPULIB_CASES the number of trees. Each is a directory of one image."""

import os
import random
import stat
import subprocess
import zlib
from collections import defaultdict
from pathlib import Path

from harness.archives import COMPRESSORS, Layout, NAME, directory, file, hard_link, link, tar
from harness.cases import number_of_cases
from harness.images import FORMATS

LAYERS = 4
NAMES = ["a", "b", "c", "lib", "wh.d", "é", "long" * 30]
DIRECTORY, FILE = "directory", "file"


class Case:
    """Writes layers that a runtime accepts. `tree` only serves to choose such entries: it has the kind of
    each path, or the directory that it is a link to."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.top = f"case{seed}"
        self.tree = {self.top: DIRECTORY}
        self.attributes = {}

    def paths(self, *kinds):
        return [path for path, kind in self.tree.items() if kind in kinds]

    def forget(self, path, keeping=()):
        self.tree = {other: kind for other, kind in self.tree.items()
                     if not f"{other}/".startswith(f"{path}/") or other in keeping}

    def choose_attributes(self, *modes):
        return {"mode": self.random.choice(modes), "uid": self.random.choice([0, 0, 1000, 3000000]),
                "gid": self.random.choice([0, 44])}

    def is_written(self, path):
        return any(f"{other}/".startswith(f"{path}/") for other in self.written)

    def is_new(self, spelling):
        """podman takes no path twice in a layer."""
        is_new = spelling not in self.spelled
        self.spelled.add(spelling)
        return is_new

    def add(self, parent, spelling, name):
        path, shown = f"{parent}/{name}", f"{spelling}/{name}"
        kind = self.random.choice([DIRECTORY] * 3 + [FILE] * 3 + ["link", "hard link", "orphan"])
        originals = [other for other in self.paths(FILE) if not f"{other}/".startswith(f"{path}/")]
        if kind == "orphan" and path in self.tree:
            return []
        self.written.add(path)
        self.is_plain &= kind != "orphan"
        if (kind, self.tree.get(path)) != (DIRECTORY, DIRECTORY):
            self.forget(path)

        if kind == DIRECTORY:
            self.tree[path] = DIRECTORY
            return [directory(shown, **self.choose_attributes(0o755, 0o700, 0o1777))]
        if kind == "link":
            self.tree[path] = target = self.random.choice(self.paths(DIRECTORY))
            relative = os.path.relpath(target, parent)
            return [link(shown, self.random.choice([relative, f"/{target}", "../" * 12 + target]))]
        if kind == "hard link" and originals:
            original = self.random.choice(originals)
            self.tree[path], self.attributes[path] = FILE, self.attributes[original]
            return [hard_link(shown, original, **self.attributes[path])]
        if kind == "orphan":
            self.tree[path] = DIRECTORY
            path, shown = f"{path}/a", f"{shown}/a"
            self.written.add(path)
        self.tree[path], self.attributes[path] = FILE, self.choose_attributes(0o644, 0o600, 0o4755)
        content = self.random.randbytes(self.random.choice([0, 1, 511, 512, 3000]))
        return [file(shown, content, **self.attributes[path])]

    def step(self):
        parent = spelling = self.random.choice(self.paths(DIRECTORY))
        choice = self.random.random()
        if choice < 0.1:
            # podman keeps only what this layer has named, and by that very path.
            below = [path for path in self.written if path.startswith(f"{parent}/")]
            if not self.is_plain or any(os.path.dirname(path) not in [parent, *below] for path in below):
                return []
            if not self.is_new(f"{parent}/.wh..wh..opq"):
                return []
            self.forget(parent, keeping=[parent, *below])
            return [file(f"{parent}/.wh..wh..opq")]
        spelling = self.random.choice([parent, *self.paths(parent), *self.paths(parent)])
        name = self.random.choice(NAMES)
        cuts_its_way = f"{spelling}/".startswith(f"{parent}/{name}/")
        if cuts_its_way or self.is_written(f"{parent}/{name}") or not self.is_new(f"{spelling}/{name}"):
            return []
        if spelling != parent:
            # podman goes that way again at the layer's end, so the link has to stay.
            self.written.add(spelling)
            self.is_plain = False
        if choice > 0.25:
            return self.add(parent, spelling, name)
        self.forget(f"{parent}/{name}")
        return [file(f"{spelling}/.wh.{name}")]

    def layer(self):
        self.written, self.spelled, self.is_plain = set(), set(), True
        return [directory(self.top), *(entry for _ in range(12) for entry in self.step())]


def unpacked_view(root):
    files = {}
    for above, directories, others in os.walk(root):
        for path in (Path(above, name) for name in directories + others):
            status = path.lstat()
            files[f"/{path.relative_to(root)}"] = {
                "mode": status.st_mode, "uid": status.st_uid, "gid": status.st_gid, "inode": status.st_ino,
                "target": os.readlink(path) if path.is_symlink() else None, "has_capabilities": False,
                **({"crc": zlib.crc32(path.read_bytes())} if stat.S_ISREG(status.st_mode) else {})}
    return files


def comparable(files):
    """With a file's other names in the place of its inode."""
    names = defaultdict(list)
    for path in sorted(files):
        names[files[path]["inode"]].append(path)
    return {path: {**described, "inode": names[described["inode"]]} for path, described in files.items()}


def differences(ours, theirs):
    ours, theirs = comparable(ours), comparable(theirs)
    return [(path, ours.get(path), theirs.get(path)) for path in sorted({*ours, *theirs})
            if ours.get(path) != theirs.get(path)][:3]


def test_random_layers(podman, read, tmp_path):
    first = int(os.environ.get("GPULIB_SEED", 0))
    cases = [Case(seed) for seed in range(first, first + number_of_cases(40))]
    layers = [tar(*(entry for case in cases for entry in case.layer())) for _ in range(LAYERS)]
    layout = Layout()
    layout.publish({**layout.image(layers, architecture=podman("version", "--format={{.Client.OsArch}}")[6:]),
                    "annotations": {NAME: "localhost/random:1"}})
    (tmp_path / "made.tar").write_bytes(layout.archive())
    podman("load", "--input", tmp_path / "made.tar")

    theirs = unpacked_view(podman("image", "mount", "localhost/random:1"))
    assert len(theirs) > 3 * len(cases)
    assert differences(read(tmp_path / "made.tar")["files"], theirs) == []


def test_layer_that_podman_commits(podman, read, tmp_path):
    for path in ("bin/sh", "opt/gone/a", "opt/again/old", "opt/removed", "opt/replaced"):
        (tmp_path / "root" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "root" / path).write_text(path)
    container = podman("create", "--network=none", podman.import_tree(tmp_path / "root"), "/bin/sh")
    subprocess.run("rm -r gone again removed; mkdir again; date | tee again/a >replaced; ln replaced twin",
                   shell=True, cwd=Path(podman("mount", container), "opt"), check=True)
    podman("commit", "--quiet", container, "localhost/changed:1")
    podman("rm", container)

    theirs = unpacked_view(podman("image", "mount", "localhost/changed:1"))
    assert "/opt/twin" in theirs and "/opt/gone" not in theirs
    for format in ("docker-archive", "oci-archive"):
        saved = podman.save("localhost/changed:1", tmp_path / format, format)
        assert differences(read(saved)["files"], theirs) == []


def test_each_format_that_podman_saves(podman, read, tmp_path):
    root = tmp_path / "root"
    (root / "usr/lib").mkdir(parents=True)
    (root / "lib").symlink_to("usr/lib")
    (root / "usr/lib/libz.so.1").write_bytes(random.Random(0).randbytes(200000))
    name = podman.import_tree(root, environment={"LD_LIBRARY_PATH": "/opt/a b"},
                              entrypoint=["/bin/serve", "-v"],
                              command=["model"], changes=["WORKDIR /app", "USER 1000"])
    images = [podman.save(name, tmp_path / format, format) for format in FORMATS]
    podman("push", "--quiet", "--compression-format=zstd", name, f"oci:{tmp_path}/zstd:{name}")
    assert any(b"tar+zstd" in blob.read_bytes() for blob in tmp_path.glob("zstd/blobs/*/*"))
    (tmp_path / "untarred").mkdir()
    subprocess.run(["tar", "-C", tmp_path / "untarred", "-xf", images[0]], check=True)
    images += [tmp_path / "zstd", tmp_path / "untarred",
               *(COMPRESSORS[whole](image.read_bytes()) for whole in ("gzip", "zstd")
                 for image in images[:2])]

    for listing in map(read, images):
        assert differences(listing["files"], unpacked_view(root)) == []
        assert listing["name"] == (None if listing["format"] == "a Docker image directory" else name)
        assert "LD_LIBRARY_PATH=/opt/a b" in listing["environment"]
        assert [listing[key] for key in ("entrypoint", "command", "directory", "user")] == [
            ["/bin/serve", "-v"], ["model"], "/app", "1000"]

    other = podman.import_tree(root / "usr", "localhost/other:2")
    podman("save", "--quiet", "--multi-image-archive", "--output", tmp_path / "both", name, other)
    assert f"it holds 2 images ({name}" in read(tmp_path / "both")["refusal"]
