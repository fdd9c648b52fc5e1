"""Writes small x86 ELF files that the real loader accepts. A linker would be a hundred times slower, and
would refuse to make many of the files that are wanted here."""

import struct
from dataclasses import dataclass, field

ET_REL, ET_EXEC, ET_DYN = 1, 2, 3
EM_386, EM_X86_64, EM_AARCH64 = 3, 62, 183
PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE, PT_PHDR, PT_TLS = 1, 2, 3, 4, 6, 7
PT_GNU_STACK, PT_GNU_PROPERTY = 0x6474E551, 0x6474E553
DF_1_NOW, DF_1_NOOPEN, DF_1_NODEFLIB, DF_1_PIE = 0x1, 0x40, 0x800, 0x8000000
PAGE = 4096
HEADERS_BYTES = 640

TAGS = {
    "NEEDED": 1, "PLTRELSZ": 2, "PLTGOT": 3, "HASH": 4, "STRTAB": 5, "SYMTAB": 6, "RELA": 7, "RELASZ": 8,
    "RELAENT": 9, "STRSZ": 10, "SYMENT": 11, "SONAME": 14, "RPATH": 15, "PLTREL": 20, "JMPREL": 23,
    "BIND_NOW": 24, "RUNPATH": 29, "FLAGS": 30, "GNU_HASH": 0x6FFFFEF5, "VERSYM": 0x6FFFFFF0,
    "FLAGS_1": 0x6FFFFFFB, "VERDEF": 0x6FFFFFFC, "VERDEFNUM": 0x6FFFFFFD, "VERNEED": 0x6FFFFFFE,
    "VERNEEDNUM": 0x6FFFFFFF, "AUXILIARY": 0x7FFFFFFD, "FILTER": 0x7FFFFFFF,
}
RELOCATIONS = {"pointer": 1, "copy": 5, "got": 6, "call": 7}
R_X86_64_TPOFF64 = 18


@dataclass(frozen=True)
class Symbol:
    name: str
    use: str = None  # None for a definition; else "unused", or a key of RELOCATIONS
    version: str = None
    file: str = None  # from which a reference needs its version
    weak: bool = False
    hidden: bool = False  # a version that is not the default

    def __repr__(self):
        version = f"{'@' if self.hidden or self.file else '@@'}{self.version}" if self.version else ""
        return " ".join(filter(None, [self.use, self.weak and "weak", self.name + version, self.file]))

    @property
    def defined(self):
        return self.use in (None, "copy")


@dataclass
class Elf:
    strings: list = field(default_factory=list)  # (tag, text): SONAME, NEEDED, RPATH and their like
    numbers: list = field(default_factory=list)  # (tag, value)
    symbols: list = field(default_factory=list)
    versions: list = field(default_factory=list)  # that it defines
    weak_version_needs: bool = False
    flags_1: int = 0
    hash_style: str = "gnu"
    stack: str = "rw"  # "rwx", or None for no PT_GNU_STACK
    static_tls: int = 0
    isa_needed: int = 0
    oldest_kernel: int = 0
    interpreter: str = None  # makes it a program, which needs the two symbols of PROGRAM_SYMBOLS
    type: int = ET_DYN
    bits: int = 64  # a 32-bit file has no symbols
    machine: int = EM_X86_64
    debug_only: bool = False
    padding: int = 0  # ahead of the dynamic section

    def __repr__(self):
        plain = vars(Elf())
        return ", ".join(f"{name}={value}" for name, value in vars(self).items() if value != plain[name])

    def __bytes__(self):
        return Writer(self).write()


PROGRAM_SYMBOLS = [Symbol("dlopen", "got"), Symbol("report_link_map", "got")]


def sysv_hash(text):
    value = 0
    for byte in text.encode():
        value = (value << 4) + byte
        value = (value ^ ((value >> 24) & 0xF0)) & 0x0FFFFFFF
    return value


def gnu_hash(text):
    value = 5381
    for byte in text.encode():
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


class Writer:
    """Puts everything in one segment, in which an address is the base plus the offset in the file."""

    BUCKETS = 3

    def __init__(self, elf):
        self.elf = elf
        self.base = 0x400000 if elf.type == ET_EXEC else 0
        self.data = bytearray(HEADERS_BYTES)
        self.names = bytearray(1)
        self.dynamic = []
        self.segments = []
        # A GNU hash table wants the definitions last, and grouped by bucket.
        self.symbols = sorted(elf.symbols, key=lambda s: (s.defined, gnu_hash(s.name) % self.BUCKETS))
        self.slots = [self.put(bytes(8)) for _ in self.symbols]

    def put(self, content):
        self.data += bytes(-len(self.data) % 8) + content
        return self.base + len(self.data) - len(content)

    def table(self, tag, content):
        self.dynamic.append((tag, self.put(content)))

    def segment(self, kind, content, alignment=8):
        self.segments.append((kind, 6, self.put(content), len(content), alignment))

    def string(self, text):
        self.names += text.encode() + b"\0"
        return len(self.names) - len(text.encode()) - 1

    def write_symbols(self):
        table = bytes(24)
        for symbol, slot in zip(self.symbols, self.slots):
            info = (2 if symbol.weak else 1) << 4 | (2 if symbol.name.startswith("f") else 1)
            place = (1, slot, 8) if symbol.defined else (0, 0, 0)
            table += struct.pack("<IBBHQQ", self.string(symbol.name), info, 0, *place)
        self.table("SYMTAB", table)
        self.dynamic.append(("SYMENT", 24 if self.elf.bits == 64 else 16))

    def write_sysv_hash(self):
        buckets, chains = [0] * self.BUCKETS, [0]
        for index, symbol in enumerate(self.symbols, 1):
            bucket = sysv_hash(symbol.name) % self.BUCKETS
            chains.append(buckets[bucket])
            buckets[bucket] = index
        self.table("HASH", words(len(buckets), len(chains), *buckets, *chains))

    def write_gnu_hash(self):
        hashes = [gnu_hash(symbol.name) for symbol in self.symbols if symbol.defined]
        first = 1 + len(self.symbols) - len(hashes)
        buckets, chains = [0] * self.BUCKETS, []
        for i, value in enumerate(hashes):
            bucket = value % self.BUCKETS
            buckets[bucket] = buckets[bucket] or first + i
            last = i + 1 == len(hashes) or hashes[i + 1] % self.BUCKETS != bucket
            chains.append(value & ~1 | last)
        bloom_filter = b"\xff" * (self.elf.bits // 8)
        self.table("GNU_HASH", words(len(buckets), first, 1, 6) + bloom_filter + words(*buckets, *chains))

    def write_version_definitions(self, indices):
        names = ["base", *self.elf.versions]
        table = b""
        for index, name in enumerate(names, 1):
            indices[None, name] = index
            table += struct.pack("<4H", 1, index == 1, index, 1)
            table += words(sysv_hash(name), 20, 28 * (index < len(names)), self.string(name), 0)
        self.table("VERDEF", table)
        self.dynamic.append(("VERDEFNUM", len(names)))

    def write_version_needs(self, indices, files):
        table = b""
        for file in files:
            names = sorted({symbol.version for symbol in self.symbols if symbol.file == file})
            following = 16 * (1 + len(names)) * (file != files[-1])
            table += struct.pack("<HHIII", 1, len(names), self.string(file), 16, following)
            for name in names:
                indices[file, name] = len(indices) + 2
                table += struct.pack("<IHH", sysv_hash(name), 2 * self.elf.weak_version_needs,
                                     indices[file, name])
                table += words(self.string(name), 16 * (name != names[-1]))
        self.table("VERNEED", table)
        self.dynamic.append(("VERNEEDNUM", len(files)))

    def write_versions(self):
        indices = {}
        files = sorted({symbol.file for symbol in self.symbols if symbol.file})
        if self.elf.versions:
            self.write_version_definitions(indices)
        if files:
            self.write_version_needs(indices, files)
        if indices:
            table = [indices.get((s.file, s.version), 1) | s.hidden << 15 for s in self.symbols]
            self.table("VERSYM", struct.pack(f"<{len(table) + 1}H", 0, *table))

    def write_relocations(self):
        eager = lazy = b""
        for index, (symbol, slot) in enumerate(zip(self.symbols, self.slots), 1):
            if symbol.use in RELOCATIONS:
                record = struct.pack("<QIIq", slot, RELOCATIONS[symbol.use], index, 0)
                eager, lazy = (eager, lazy + record) if symbol.use == "call" else (eager + record, lazy)
        if self.elf.static_tls:
            self.segment(PT_TLS, bytes(self.elf.static_tls))
            eager += struct.pack("<QIIq", self.put(bytes(8)), R_X86_64_TPOFF64, 0, 0)
        if eager:
            self.table("RELA", eager)
            self.dynamic += [("RELASZ", len(eager)), ("RELAENT", 24)]
        if lazy:
            self.table("JMPREL", lazy)
            self.table("PLTGOT", bytes(24))
            self.dynamic += [("PLTRELSZ", len(lazy)), ("PLTREL", TAGS["RELA"])]

    def write_notes(self):
        if self.elf.oldest_kernel:
            self.segment(PT_NOTE, words(4, 16, 1) + b"GNU\0" + words(0, self.elf.oldest_kernel, 0, 0), 4)
        if self.elf.isa_needed:
            self.segment(PT_NOTE, words(4, 16, 5) + b"GNU\0" + words(0xC0008002, 4, self.elf.isa_needed, 0))
            self.segments.append((PT_GNU_PROPERTY, *self.segments[-1][1:]))

    def write_code(self):
        """report_link_map(dlopen(argv[1], RTLD_NOW)), where no argument means the program itself."""
        entry = self.put(bytes.fromhex("488b7c2410 be02000000"))  # mov 16(%rsp), %rdi; mov $2, %esi
        for symbol in PROGRAM_SYMBOLS:
            distance = self.slots[self.symbols.index(symbol)] - (self.base + len(self.data) + 6)
            # call *slot(%rip); mov %rax, %rdi
            self.data += b"\xff\x15" + struct.pack("<i", distance) + b"\x48\x89\xc7"
        return entry

    def write_dynamic(self):
        self.dynamic[:0] = [(tag, self.string(text)) for tag, text in self.elf.strings]
        self.dynamic += [*self.elf.numbers, ("FLAGS_1", self.elf.flags_1), ("STRSZ", len(self.names))]
        self.table("STRTAB", self.names)
        self.put(bytes(self.elf.padding))
        layout = "<QQ" if self.elf.bits == 64 else "<II"
        table = b"".join(struct.pack(layout, TAGS[tag], value) for tag, value in self.dynamic)
        self.segment(PT_DYNAMIC, b"" if self.elf.debug_only else table + struct.pack(layout, 0, 0))

    def program_header(self, kind, flags, address, size, alignment):
        place = (address - self.base, address, address, size, size)
        if self.elf.bits == 64:
            return struct.pack("<II6Q", kind, flags, *place, alignment)
        return words(kind, *place, flags, alignment)

    def write_headers(self, entry):
        elf = self.elf
        size, record, address = (64, 56, "Q") if elf.bits == 64 else (52, 32, "I")
        segments = [(PT_LOAD, 7, self.base, len(self.data), PAGE), *self.segments]
        if elf.stack:
            segments.append((PT_GNU_STACK, 7 if elf.stack == "rwx" else 6, self.base, 0, 16))
        if elf.interpreter:
            segments.insert(0, (PT_PHDR, 4, self.base + size, record * (len(segments) + 1), 8))
        headers = b"\x7fELF" + bytes([elf.bits // 32, 1, 1]) + bytes(9)
        headers += struct.pack(f"<HHI3{address}I6H", elf.type, elf.machine, 1, entry, size, 0, 0, size,
                               record, len(segments), 0, 0, 0)
        headers += b"".join(self.program_header(*segment) for segment in segments)
        assert len(headers) <= HEADERS_BYTES
        self.data[:len(headers)] = headers

    def write(self):
        entry = 0
        if self.elf.interpreter:
            self.segment(PT_INTERP, self.elf.interpreter.encode() + b"\0")
            entry = self.write_code()
        self.write_notes()
        self.write_symbols()
        if self.elf.hash_style != "gnu":
            self.write_sysv_hash()
        if self.elf.hash_style != "sysv":
            self.write_gnu_hash()
        self.write_versions()
        self.write_relocations()
        self.write_dynamic()
        self.put(bytes(64))  # stands for the data that follows in a real file
        self.write_headers(entry)
        return bytes(self.data)
