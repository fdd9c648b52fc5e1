"""The model of ldconfig must leave the same cache and links as the real one, on random trees.

Run by root, `ldconfig -r` calls chroot() and is then the plain ldconfig. For anyone else it only imitates a
root, and treats dangling links differently, so the test needs root.

GPULIB_SEED is the first seed and GPULIB_CASES the number of trees."""

import difflib
import os
import shutil
import struct
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from jail import ldconfig_of
from tiny_elf import Elf
from trees import HWCAPS, LEGACY_HWCAPS, LOADER, SPOILERS, SYSTEM_LIBRARIES, Dice, Tree, as_32_bit, seeds

DIRECTORIES = ["/a", "/b", "/c d", "/a/sub", "/opt/tls", "/usr/local/lib", "/usr/lib", SYSTEM_LIBRARIES]
STEMS = ["libp", "libq", "libq2", "libq10", "ld-r", "plugin"]
ENDINGS = [".so", ".so.1", ".so.1", ".so.2", ".so.1.9", ".so.1.10", ".so.1.10.bak", ".so.2.0", "-1.5.so",
           ".so.1.dpkg-new", ".so.1.dpkg-tmp", ".so.1;5f3a", ".so.1.#prelink#", ".a"]
CONTENTS = {**SPOILERS, "cut after the dynamic section": lambda elf: bytes(elf)[:-8]}
# If files of two architectures claim one name in one directory, the order of readdir() decides its flags.
OTHER_ARCHITECTURES = ["i386", "x32"]
# ldconfig disregards these bytes of e_ident, for which our parser refuses a file. They have their own test.
KNOWN_DIFFERENCES = ["big-endian", "ident version"]


class Installation:
    def __init__(self, seed):
        self.dice = dice = Dice(seed)
        self.tree = Tree()
        self.stems = dice.some(STEMS, 1, 3)
        self.directories = dice.some(DIRECTORIES, 1, 4)
        for directory in (SYSTEM_LIBRARIES, "/etc/ld.so.conf.d"):
            self.tree.add(directory, "directory")
        self.tree.add("/lib", "link", "usr/lib")
        for i, directory in enumerate(self.directories):
            self.tree.add(directory, "directory")
            self.tree.add(f"/alias{i}", "link", directory)
            self.fill(directory)
            # These two rank the same, so with both the order of readdir() would decide.
            left_out = dice.choice(["tls/x86_64", "x86_64/tls"])
            subdirectories = [name for name in HWCAPS + LEGACY_HWCAPS if name != left_out]
            for subdirectory in dice.some(subdirectories, 1, 3) if dice.chance(0.3) else ():
                self.fill(f"{directory}/{subdirectory}")
        self.configure()

    def library(self, stem, is_32_bit):
        dice = self.dice
        soname = dice.choice([stem + ".so.1"] * 5 + [stem + ".so.2", stem + ".so", "libother.so.3", None])
        elf = Elf(strings=[("SONAME", soname)] if soname else [], isa_needed=dice.choice([0, 0, 0, 1, 3, 7]))
        if not is_32_bit or self.links_libc:
            elf.strings.insert(0, ("NEEDED", "libc.so.6"))
        return as_32_bit(elf) if is_32_bit else elf

    def fill(self, directory):
        dice = self.dice
        is_32_bit = dice.chance(0.2)
        self.links_libc = dice.chance(0.7)
        names = [dice.choice(self.stems) + dice.choice(ENDINGS) for _ in range(dice.randint(1, 8))]
        for name in names:
            path = f"{directory}/{name}"
            elf = self.library(name.split(".")[0].removesuffix("-1"), is_32_bit)
            shape = dice.random()
            if shape < 0.45:
                self.tree.add(path, "file", elf)
            elif shape < 0.7:
                self.tree.add(path, "link", dice.choice(["", directory + "/"]) + dice.choice(names))
            elif shape < 0.78:
                target = f"/store/{len(self.tree)}"
                self.tree.add(target, "file", elf)
                self.tree.add(path, "link", target)
            elif shape < 0.85:
                self.tree.add(path, "link", dice.choice(["gone", "/etc/ld.so.conf/x", "/etc"]))
            elif shape < 0.87:
                self.tree.add(path, "directory")
            elif not is_32_bit:
                kind = dice.choice(sorted(CONTENTS.keys() - {*OTHER_ARCHITECTURES, *KNOWN_DIFFERENCES}))
                self.tree.add(path, "file", CONTENTS[kind](elf), note=f"({kind}) {elf}")
        if not is_32_bit and dice.chance(0.15):
            kind = dice.choice(OTHER_ARCHITECTURES)
            elf = Elf(strings=[("NEEDED", "libc.so.6"), ("SONAME", "libw.so.1")])
            self.tree.add(f"{directory}/libw.so.1.0", "file", CONTENTS[kind](elf))

    def line(self):
        dice = self.dice
        i = dice.randrange(len(self.directories))
        path = self.directories[i]
        if dice.chance(0.5):
            return path
        return dice.choice([
            f"/alias{i}", f"{path}//", f" \t{path} ", f"{path}\r", f"{path} # why", f"{path}#why", f"#{path}",
            f"{path}=libc6", f"{path} /b", f"/etc/..{path}", f"/{path}", f"{path}/tls", f"{path}/{HWCAPS[0]}",
            "", "/missing", "/etc/ld.so.conf", "hwcap 1 nosegneg", "include", "include /missing/*.conf",
        ])

    def write_conf(self, path, includes):
        lines = [self.line() for _ in range(self.dice.randint(0, 4))] + includes
        self.dice.shuffle(lines)
        self.tree.add(path, "file", ("\n".join(lines) + self.dice.choice(["", "\n"])).encode())

    def configure(self):
        dice = self.dice
        self.write_conf("/etc/ld.so.conf", [dice.choice([
            "include /etc/ld.so.conf.d/*.conf", "include ld.so.conf.d/*.conf", "include\tld.so.conf.d/*",
            "include ld.so.conf.d/b.conf  /etc/*.d/[0-9]*.conf",
        ])])
        for name in dice.some(["a.conf", "b.conf", "B.conf", "10.conf", "9.conf", ".x.conf", "c.txt"], 0, 4):
            includes = ["include ../nested.conf"] if dice.chance(0.2) else []
            self.write_conf(f"/etc/ld.so.conf.d/{name}", includes)
        self.write_conf("/etc/nested.conf", [])

    def age(self, root, glibc):
        """Gives the tree some ordinary libraries and a cache, which the model may trust, and then changes
        a few things behind the cache's back. Returns what it did."""
        dice = self.dice
        self.links_libc = True
        places = [SYSTEM_LIBRARIES, *self.directories]
        stems = sorted({f"{dice.choice(places)}/libt{dice.randrange(3)}" for _ in range(5)})
        for stem in stems:
            name = os.path.basename(stem)
            elf = Elf(strings=[("NEEDED", "libc.so.6"), ("SONAME", f"{name}.so.1")])
            Path(f"{root}{stem}.so.1.5").write_bytes(bytes(elf))
            os.symlink(f"{name}.so.1.5", f"{root}{stem}.so.1")
            os.symlink(f"{name}.so.1", f"{root}{stem}.so")
        let_the_clock_tick(root)
        run_ldconfig(root, glibc)
        let_the_clock_tick(root)

        history = [f"ordinary: {stems}"]
        for _ in range(dice.randint(0, 3)):
            stem = dice.choice(stems)
            path = Path(f"{root}{stem}{dice.choice(['.so', '.so.1', '.so.1.5', '.so.1.5', '.so.1.6'])}")
            change = dice.choice(["remove", "link", "write", "empty"])
            if change in ("remove", "link") or path.is_symlink():
                path.unlink(missing_ok=True)
            if change == "link":
                path.symlink_to(dice.choice(["gone", f"{dice.choice(stems)}.so.1.5"]))
            elif change != "remove":
                elf = self.library(os.path.basename(dice.choice(stems)), False)
                path.write_bytes(bytes(elf) if change == "write" else b"")
                os.utime(path, (0, 0))
                change += f" {elf}"
            history.append(f"{path}: {change}")
        if dice.chance(0.3):
            with open(root / "etc/ld.so.conf", "w") as conf:
                conf.write("\n".join(dice.some(self.directories, 0, len(self.directories))))
            history.append(f"ld.so.conf: {(root / 'etc/ld.so.conf').read_text()!r}")
        return history


def cache_lines(data):
    """In the format of tools/simulate-ldconfig.c, but read without the product's parser."""
    def string(offset):
        return data[offset:data.index(0, offset)].decode()

    count, extensions = struct.unpack_from("<I8xI", data, 20)
    sections = [struct.unpack_from("<4I", data, extensions + 8 + 16 * i)
                for i in range(struct.unpack_from("<I", data, extensions + 4)[0])]
    subdirectories = [string(name) for tag, _, offset, size in sections if tag == 1
                      for name in struct.unpack_from(f"<{size // 4}I", data, offset)]
    for flags, name, path, _, hwcap in struct.iter_unpack("<4IQ", data[48:48 + 24 * count]):
        where = ("", 0, hwcap)
        if hwcap >> 62 & 1:
            where = (subdirectories[hwcap & 0xFFFFFFFF], hwcap >> 32 & 0x3FF, 0)
        yield "\t".join(map(str, ("entry", string(name), string(path), hex(flags), *where)))


def links_in(root):
    paths = (os.path.join(parent, name) for parent, inner, files in os.walk(root) for name in inner + files)
    return {path[len(str(root)):]: os.readlink(path) for path in paths if os.path.islink(path)}


def link_lines(links):
    return sorted(f"link\t{path}\t{target}" for path, target in links.items())


def depends_on_readdir(link, before, after, targets):
    """ldconfig leaves a link alone if it reaches the right file already. Where the way there leads through
    another link that it repoints, that depends on which of the two it happens to come to first."""
    if len(targets) != 2 or before[link] not in targets:
        return False
    passed = set()
    for target in targets:
        path = os.path.join(os.path.dirname(link), target)
        while path in before and path not in passed:
            passed.add(path)
            path = os.path.join(os.path.dirname(path), before[path])
    return any(after.get(path) != before[path] for path in passed - {link})


def install(tree, root, glibc):
    tree.write(str(root))
    # The model learns the release and the default directories from the loader.
    (root / "lib64").mkdir()
    shutil.copy(glibc / SYSTEM_LIBRARIES[1:] / os.path.basename(LOADER), root / LOADER[1:])


def run_ldconfig(root, glibc):
    subprocess.run([ldconfig_of(glibc), "-r", root], env={}, capture_output=True, check=True, timeout=30)


def let_the_clock_tick(root):
    """What is written after this has a later time stamp than all before."""
    clock = root / "clock"
    clock.touch()
    before = clock.stat().st_ctime_ns
    while clock.stat().st_ctime_ns == before:
        time.sleep(0.001)
        clock.touch()


def compare(root, glibc, build, changes):
    """Returns the differences, and counts in `changes` what the real ldconfig did."""
    model = subprocess.run([build / "tests/tools/simulate-ldconfig", root], capture_output=True, text=True)
    if model.returncode != 0 or model.stderr:
        return [f"status {model.returncode}", model.stderr]
    lines = model.stdout.splitlines()
    our_links = dict(line.split("\t")[1:] for line in lines if line.startswith("link"))

    before = links_in(root)
    run_ldconfig(root, glibc)
    after = links_in(root)
    entries = list(cache_lines((root / "etc/ld.so.cache").read_bytes()))
    changes.update(entries=len(entries), made=len(after.keys() - before), deleted=len(before.keys() - after),
                   repointed=sum(after.get(path, target) != target for path, target in before.items()))
    for path in before.keys() & after.keys() & our_links.keys():
        if depends_on_readdir(path, before, after, {after[path], our_links[path]}):
            our_links[path] = after[path]
    ours = [line for line in lines if line.startswith("entry")] + link_lines(our_links)
    theirs = entries + link_lines(after)
    return list(difflib.unified_diff(theirs, ours, "ldconfig", "model", lineterm="", n=1))


@pytest.mark.parametrize("has_history", [False, True], ids=["with no cache", "after changes"])
def test_model_agrees_with_ldconfig(build, glibc, tmp_path, has_history):
    all_seeds = seeds(300 if glibc == Path("/") else 150)
    root = tmp_path / "root"
    changes = Counter()
    reports = []
    for seed in all_seeds:
        installation = Installation(seed)
        install(installation.tree, root, glibc)
        history = installation.age(root, glibc) if has_history else []
        differences = compare(root, glibc, build, changes)
        if differences:
            reports.append("\n".join([f"GPULIB_SEED={seed} GPULIB_CASES=1:", *differences,
                                      str(installation.tree), *history]))
        shutil.rmtree(root)

    if reports:
        smallest = "\n\n".join(sorted(reports, key=len)[:3])
        pytest.fail(f"{len(reports)} of {len(all_seeds)} trees differ:\n{smallest}", pytrace=False)
    print(dict(changes))
    if len(all_seeds) >= 150:
        assert min(changes.values()) >= len(all_seeds) // 20, changes


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the model leaves such a file out of the cache")
@pytest.mark.parametrize("kind", KNOWN_DIFFERENCES)
def test_damaged_identification_is_indexed(build, glibc, tmp_path, kind):
    tree = Tree()
    tree.add("/etc/ld.so.conf", "file", b"/a\n")
    tree.add("/a/libp.so.1", "file", CONTENTS[kind](Elf()))
    install(tree, tmp_path, glibc)
    assert compare(tmp_path, glibc, build, Counter()) == []
