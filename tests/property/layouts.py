"""Random arrangements of a program, its libraries and everything that steers the loader."""

import os
from dataclasses import replace

from tiny_elf import DF_1_NODEFLIB, DF_1_NOOPEN, DF_1_NOW, DF_1_PIE, ET_EXEC, PROGRAM_SYMBOLS, Elf, Symbol
from trees import HWCAPS, LEGACY_HWCAPS, LOADER, SPOILERS, SYSTEM_LIBRARIES, Dice, Tree

REPORTER = "/kit/report-link-map.so"
WORKING_DIRECTORY = "/w/here"
OTHER_USER = 4001
DIRECTORIES = [
    "/w/a", "/w/b", "/w/c d", "/w/app/bin", "/w/app/lib", "/w/app/lib/x86_64-linux-gnu", "/w/x86_64",
    "/w/haswell", "/w/$FOO", WORKING_DIRECTORY, WORKING_DIRECTORY + "/sub", "/usr/local/lib", "/usr/lib",
    "/usr/lib/app", SYSTEM_LIBRARIES,
]
ALWAYS_OPEN = ["/w/app/bin", "/usr/lib/app", "/usr/lib", SYSTEM_LIBRARIES, WORKING_DIRECTORY]
IDLE_ELEMENTS = ["", ".", "/w/missing", "missing", "/w/file", "../file", "/w/loop", "../loop", "$ORIGINX",
                 "/w/closed", "../closed", " /w/a", "/w/a;/w/b", "${ORIGIN"]
JUNK_CACHES = [b"", b"junk" * 40, b"glibc-ld.so.cache1.1", b"ld.so-1.7.0\0" + b"\xff" * 40]
BAD_ENTRIES = ["dangling", "loop", "through a file", "unreadable", "directory", "fifo", "noexec", "closed"]


def from_origin(path, origin):
    return [f"{token}/{os.path.relpath(path, origin)}" for token in ("$ORIGIN", "${ORIGIN}") if origin]


class Layout:
    """`question` is "start" (the program), "for" (it calls dlopen) or "plain" (a plain program does)."""

    def __init__(self, seed):
        self.dice = dice = Dice(seed)
        # One fault hides all that follows it, so most layouts have few.
        self.trouble = dice.choice([0, 0.03, 0.08, 0.2])
        self.question = dice.choice(["start", "start", "for", "for", "plain"])
        self.names = [f"libr{i}.so.1" for i in range(dice.randint(1, 6))]
        self.directories = dice.some(DIRECTORIES, 1, 4)
        self.versioned = {name for name in self.names if dice.chance(0.4)}
        self.home = dice.choice(["/w/app/bin"] * 4 + ["/usr/lib/app", "/nosuid"])
        # The question does not say where a plain program is, so $ORIGIN would mean nothing.
        self.origin = None if self.question == "plain" else self.home
        self.tree = Tree()
        self.late = Tree()  # made after ldconfig has run
        self.removed = []  # after ldconfig has run
        self.copies = {name: [] for name in self.names}
        self.environment = {}

        self.add_scenery()
        for name in self.names:
            for directory in dice.some(self.directories, 0 if self.troubled() else 1, 3):
                self.add_copy(name, directory)
        self.program = self.add_program()
        self.target = self.program
        if self.question != "start":
            self.target = self.spell_name(self.names[0], self.origin)
        self.add_environment()
        self.cache = self.add_cache()

    def __str__(self):
        return (f"{self.question}: {self.target}, program {self.program}, in {WORKING_DIRECTORY}\n"
                f"environment: {self.environment}\n{self.tree}\n"
                f"cache: {self.cache}; then removed: {self.removed}; then made:\n{self.late}")

    def troubled(self):
        return self.dice.chance(self.trouble)

    def add_scenery(self):
        for directory in [WORKING_DIRECTORY, "/w/app/bin", *self.directories]:
            self.tree.add(directory, "directory")
        self.tree.add("/w/file", "file", b"")
        self.tree.add("/w/loop", "link", "loop")
        self.tree.add("/w/closed", "directory", mode=0o700)
        for i, directory in enumerate(self.directories):
            self.tree.add(f"/w/alias{i}", "link", directory)
            if directory not in ALWAYS_OPEN and self.troubled():
                self.tree[directory].mode = self.dice.choice([0o700, 0o711, 0o744])

    def spell_directory(self, directory, origin):
        tokens = directory.replace("lib/x86_64-linux-gnu", self.dice.choice(["$LIB", "${LIB}"]))
        for platform in ("/w/x86_64", "/w/haswell"):
            tokens = tokens.replace(platform, self.dice.choice(["/w/$PLATFORM", "/w/${PLATFORM}"]))
        return self.dice.choice([
            directory, tokens, tokens, directory + "//", f"/w/alias{self.directories.index(directory)}",
            *from_origin(directory, origin),
            "" if directory == WORKING_DIRECTORY else os.path.relpath(directory, WORKING_DIRECTORY),
        ])

    def search_path(self, origin, separators=":"):
        elements = [self.spell_directory(directory, origin) for directory in self.directories
                    if self.dice.chance(0.85)]
        if self.dice.chance(0.3):
            elements += self.dice.some(IDLE_ELEMENTS + (["$ORIGIN", "/$ORIGIN"] if origin else []), 1, 2)
        self.dice.shuffle(elements)
        return "".join(self.dice.choice(separators) + element for element in elements)[1:]

    def spell_name(self, name, origin):
        if self.dice.chance(0.01):
            return name.replace(".so.1", ".so.01")
        if not self.copies[name] or self.dice.chance(0.88):
            return name
        path = self.dice.choice(self.copies[name])
        return self.dice.choice([path, "./" + os.path.relpath(path, WORKING_DIRECTORY),
                                 *from_origin(path, origin)[:1]])

    def definitions(self, name):
        dice = self.dice
        versions = ["V1", "V2"] if name in self.versioned else []
        if self.troubled():
            versions = dice.choice([[], ["V1"], ["V2"], ["V0", "V1", "V2"]])
        symbols = []
        for symbol in (f"f_{name[:5]}", f"d_{name[:5]}"):
            has = dice.some(versions, 0, 2) if self.troubled() else versions
            symbols += [Symbol(symbol, version=v, hidden=v != has[-1] or self.troubled()) for v in has]
            if not has and not self.troubled():
                symbols.append(Symbol(symbol, weak=dice.chance(0.1)))
        return versions, symbols

    def references(self, needs, is_program):
        """`needs` maps each name to its spelling. A symbol may also come from a library that is not named."""
        dice = self.dice
        symbols = []
        for name in self.names:
            if not (dice.chance(0.7) if name in needs else self.troubled()):
                continue
            for prefix, uses in (("f", ["call", "call", "got"]), ("d", ["copy" if is_program else "got"])):
                symbol = Symbol(f"{prefix}_{name[:5]}", dice.choice([*uses, "pointer", "unused"]),
                                weak=dice.chance(0.1))
                if name in needs and (dice.chance(0.8) if name in self.versioned else self.troubled()):
                    symbol = replace(symbol, version=dice.choice(["V1", "V2"]), file=needs[name])
                symbols.append(symbol)
        if not is_program and self.troubled():
            symbols.append(Symbol("f_host", dice.choice(["call", "got"]), weak=dice.chance(0.2)))
        return symbols

    def linked(self, origin, needs, is_program=False):
        dice = self.dice
        needs = {name: self.spell_name(name, origin) for name in needs}
        elf = Elf(strings=[("NEEDED", spelling) for spelling in needs.values()],
                  symbols=self.references(needs, is_program),
                  hash_style=dice.choice(["gnu", "gnu", "sysv", "both"]),
                  weak_version_needs=dice.chance(0.1))
        if is_program or dice.chance(0.5):
            elf.strings.insert(dice.randint(0, len(needs)), ("NEEDED", "libc.so.6"))
        for tag in ("RPATH", "RUNPATH"):
            if dice.chance(0.5 if is_program else 0.3):
                elf.strings.append((tag, self.search_path(origin)))
        elf.numbers = dice.choice([[("BIND_NOW", 0)], [("FLAGS", 8)]]) if dice.chance(0.15) else []
        for flag, probability in ((DF_1_NOW, 0.08), (DF_1_NODEFLIB, 0.06), (DF_1_NOOPEN, self.trouble / 3)):
            elf.flags_1 |= flag if dice.chance(probability) else 0
        elf.stack = dice.choice(["rwx", None]) if dice.chance(0.07) else "rw"
        return elf

    def library(self, name, directory):
        dice = self.dice
        position = self.names.index(name)
        needs = [other for i, other in enumerate(self.names)
                 if i != position and dice.chance(0.45 if i > position else 0.08)]
        dice.shuffle(needs)
        elf = self.linked(directory, needs)
        elf.versions, definitions = self.definitions(name)
        elf.symbols = definitions + [symbol for symbol in elf.symbols if not symbol.name.endswith(name[:5])]
        while dice.chance(0.1):
            filtee = dice.choice([*self.names[position + 1:] * 3, *self.names, "libabsent.so.1"])
            entry = (dice.choice(["FILTER", "AUXILIARY"]), filtee)
            elf.strings.insert(dice.randint(0, len(elf.strings)), entry)
        soname = dice.choice([None, "libodd.so.7", *self.names]) if dice.chance(0.12) else name
        if soname:
            elf.strings.append(("SONAME", soname))
        if dice.chance(0.04):
            elf.static_tls = dice.choice([64, 4096])
        return elf

    def add_bad_entry(self, tree, path, elf):
        kind = self.dice.choice([*SPOILERS, *BAD_ENTRIES * 2])
        name = os.path.basename(path)
        if kind in SPOILERS:
            tree.add(path, "file", SPOILERS[kind](elf), note=f"({kind}) {elf}")
        elif kind == "directory":
            tree.add(path, kind)
        elif kind == "fifo":
            self.late.add(path, kind)  # ldconfig would wait on it for ever
        elif kind == "unreadable":
            tree.add(path, "file", elf, mode=0o600)
        elif kind in ("noexec", "closed"):
            target = {"noexec": "/noexec/", "closed": "/w/closed/"}[kind] + name
            self.tree.add(target, "file", elf)
            tree.add(path, "link", target)
        else:
            tree.add(path, "link", {"dangling": "gone", "loop": name, "through a file": "/w/file/x"}[kind])

    def add_copy(self, name, directory):
        dice = self.dice
        if dice.chance(0.15):
            directory += "/" + dice.choice(HWCAPS + LEGACY_HWCAPS)
        path = f"{directory}/{name}"
        if path in self.copies[name]:
            return
        tree = self.late if dice.chance(0.08) else self.tree
        elf = self.library(name, directory)
        files = [other for other, entry in self.tree.items()
                 if isinstance(entry.content, Elf) and not other.startswith("/noexec/")]
        shape = dice.random()
        if self.troubled() or dice.chance(0.03):
            self.add_bad_entry(tree, path, elf)
        elif shape < 0.06 and files:
            self.tree.add(path, dice.choice(["link", "hard link"]), dice.choice(files))
        elif shape < 0.3:
            target = dice.choice([f"{path}.2", f"/w/store/{len(self.tree)}/{name}"])
            self.tree.add(target, "file", elf)
            tree.add(path, "link", dice.choice([target, os.path.relpath(target, directory)]))
        else:
            tree.add(path, "file", elf, mode=dice.choice([0o755, 0o644, 0o4755]))
        self.copies[name].append(path)

    def add_program(self):
        dice = self.dice
        path = f"{self.home}/program"
        if self.question == "plain":
            elf = Elf(strings=[("NEEDED", "libc.so.6")])
        else:
            starts = self.question == "start"
            needs = dice.some(self.names, 1, 3) if starts else dice.some(self.names[1:], 0, 1)
            elf = self.linked(self.home, needs, is_program=True)
            elf.symbols += [Symbol("f_host")] if dice.chance(0.5) else []
        elf.strings.append(("NEEDED", REPORTER))
        elf.symbols += PROGRAM_SYMBOLS
        elf.interpreter = LOADER
        elf = replace(elf, type=ET_EXEC) if dice.chance(0.3) else replace(elf, flags_1=elf.flags_1 | DF_1_PIE)

        privileged = self.question != "plain" and dice.chance(0.18)
        mode = dice.choice([0o4755, 0o2755]) if privileged else 0o755
        self.tree.add(path, "file", elf, mode=mode, owner=OTHER_USER)
        if dice.chance(0.2):
            self.tree.add("/w/bin/program", "link", path)
            return dice.choice(["/w/bin/program", "../bin/program"])
        return path

    def preloads(self, separators):
        names = [self.spell_name(name, self.origin) for name in self.dice.some(self.names, 1, 2)]
        names += ["libabsent.so.1"] if self.dice.chance(0.2) else []
        self.dice.shuffle(names)
        return self.dice.choice(separators).join(names)

    def add_environment(self):
        dice = self.dice
        if dice.chance(0.6):
            self.environment["LD_LIBRARY_PATH"] = self.search_path(self.origin, "::;")
        if dice.chance(0.15):
            self.environment["LD_PRELOAD"] = self.preloads([" ", ":", ": ", ";"])
        if dice.chance(0.1):
            self.environment["LD_BIND_NOW"] = dice.choice(["", "0", "1"])
        if dice.chance(0.05):
            self.environment["GLIBC_TUNABLES"] = "glibc.rtld.execstack=2"
        if dice.chance(0.1):
            text = dice.choice(["", "# libr0.so.1\n"]) + self.preloads([" ", ":", "\n", "\t"])
            self.late.add("/etc/ld.so.preload", "file", (text + dice.choice(["", "\n"])).encode())

    def add_cache(self):
        """Returns the format for ldconfig to write, or None if it is not to run."""
        dice = self.dice
        listed = [directory for directory in self.directories if dice.chance(0.85)]
        self.tree.add("/etc/ld.so.conf", "file", "\n".join(listed).encode())
        if dice.chance(0.2):
            if dice.chance(0.5):
                self.tree.add("/etc/ld.so.cache", "file", dice.choice(JUNK_CACHES))
            return None
        self.removed = [path for paths in self.copies.values() for path in paths
                        if path in self.tree and dice.chance(0.04)]
        # The ldconfig of glibc 2.36 corrupts its heap if it writes an older format with subdirectories.
        subdirectories = {name.split("/")[0] for name in HWCAPS + LEGACY_HWCAPS}
        if any(subdirectories & set(path.split("/")) for path in self.tree):
            return "new"
        return dice.choice(["new", "compat", "old"])
