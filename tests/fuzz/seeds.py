"""Seeds that the unit tests do not have. Each function yields the contents of files."""

import json
import random
import re
import struct
from pathlib import Path

from e2e import explain_samples
from harness import archives, icds, kernel_log, snapshots
from harness.crossos import CrossCompiler
from harness.image import LIBDIR
from harness.service import INTERFACE, request
from snapshots import cases

CONTEXTS = [
    {"environment": {"LD_LIBRARY_PATH": "/opt/cuda/lib64:$ORIGIN/../$LIB:", "LD_PRELOAD": "libcudart.so.12"}},
    {"environment": {"CUDA_VISIBLE_DEVICES": "0,GPU-1", "VK_DRIVER_FILES": "/etc/vulkan/icd.d/a.json",
                     "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2", "HOME": "/home/ada"}},
    {"directory": "/opt/cuda", "program": "/usr/bin/try-load", "mount_namespace": "mnt:[1]"},
    {"program": "/home/ada/work/.venv", "python_pid": 1},
    {"pid": 1}, {"unit": "infer.service"}, {"root": "/"}, {"architecture": "aarch64"},
]
NAMES = ["libcuda.so.1", "libcudnn.so.9", "libcudart.so.12", "libcublas.so", "libvulkan.so.1", "./a\\xff\\\\",
         f"{LIBDIR}/libc.so.6", "/usr/bin/try-load", "nvcuda.dll"]


def linked_elf(build, _):
    samples = build / "tests/unit/samples"
    return (path.read_bytes() for path in [*samples.glob("*.so"), samples / "program"])


def linked_mach_o(_, scratch):
    compiler = CrossCompiler(scratch)
    library = compiler.mach_o("@rpath/libbase.dylib")
    program = compiler.mach_o(needs=[library], run_paths=["@loader_path/../lib"])
    fat = compiler.fat(library, compiler.mach_o("@rpath/libbase.dylib", processor="arm64"))
    return (path.read_bytes() for path in (library, program, fat))


def linked_pe(_, scratch):
    compiler = CrossCompiler(scratch)
    for processor in ("x86_64", "i386"):
        base = compiler.pe("base.dll", processor=processor)
        yield base.read_bytes()
        yield compiler.pe("app.exe", (), ["work"], [base], processor).read_bytes()
    base = compiler.pe("base.dll")
    yield compiler.pe("late.dll", ["more"], ["work"], [base], delayed=["base.dll"]).read_bytes()


def images(*_):
    file, link = archives.file, archives.link
    layers = [archives.tar(file("usr/lib/a", b"a"), link("lib", "usr/lib"), archives.hard_link("b", "lib/a")),
              archives.tar(file("lib/.wh..wh..opq"), file("lib/" + "c" * 120), file(".wh.b"))]
    yield layers[0]
    yield archives.tar(file("usr/a"), archives.sparse_file(5000))
    for compression, compress in archives.COMPRESSORS.items():
        layout = archives.Layout()
        image = layout.image(layers, compression, Env=["A=b"], Labels={"a": "b"})
        layout.publish(layout.index({**image, "platform": {"os": "linux", "architecture": "amd64"}}))
        yield layout.archive()
        yield compress(layout.add_docker_manifest(image, "a:1").archive())


def rpm_databases(*_):
    """Each an empty file of packages and an index with one key, as the two halves of an input."""
    def half(*pieces):
        content = bytearray(4096)
        for offset, piece in pieces:
            content[offset:offset + len(piece)] = piece
        return bytes(content)

    def words(*values):
        return struct.pack(f"<{len(values)}I", *values)

    def meta(magic):
        return (12, words(magic, 9, 512)), (88, words(1, 0, 1))

    yield half((0, b"RpmP" + words(0, 0, 1)), *((at, b"Slot") for at in range(32, 4096, 16))) + half(
        (0, b"RpmX" + words(0, 0, 1, 64)), (32, b"Slo\0" + words(1117, 1, 1)),
        (64, b"RpmI" + words(0, 0, 2)), (128, words(1, 7, 1, 0x80000000)))
    yield half(*meta(0x061561)) + half(*meta(0x053162), (532, b"\2\0\0\0\1\5\x40\0\x60\0"),
                                       (576, b"\x0c\0\1libcuda.so.1"), (608, b"\x08\0\1" + words(7, 0)))


def manifests(*_):
    yield icds.vulkan_manifest("../libvendor.so", is_portability_driver=True).encode()
    yield (b'{"layers": [{"name": "VK_LAYER_a", "library_path": "liba.so", "library_arch": "64", '
           b'"enable_environment": {"A": "1"}, "disable_environment": {"NO_A": "1"}}]}')
    yield b'{"depends": ["cuda-version >=12"], "files": ["bin/gmx", "lib/a\\"b.so"]}'
    yield b"../src\nimport site; site.addsitedir('/opt/site')\n"


def kmsg_lines(*_):
    for message in (kernel_log.LOADING, kernel_log.xid(79)):
        yield f"4,812,5000000,-;{message}\n".encode()


def pastes(*_):
    texts = [sample[0] for sample in explain_samples.FAULTS] + explain_samples.HARMLESS
    yield from (text.encode() for text in texts)
    for text in texts[:4]:
        yield text.encode("utf-16")
        yield json.dumps({"log": f"\x1b[31m{text}\x1b[0m\r\n"}).encode()


def requests(*_):
    for method in ("Status", "GpuFaults", "Doctor", "List", "org.varlink.service.GetInfo",
                   "io.gpulib.Private.Explain"):
        yield request(method)
    yield from (request("Why", name=name) for name in NAMES)
    yield from (request("Why", name="libcudart.so.12", context=context) for context in CONTEXTS)
    yield from (request("Explain", text=sample[0]) for sample in explain_samples.FAULTS[::8])
    yield request("Resolve", name="libcuda.so.1") + request("List", pattern="libcu*")
    yield request("History", name="libcuda.so.1", since=1, before=9, limit=2)
    yield request("org.varlink.service.GetInterfaceDescription", interface=INTERFACE)
    yield request("io.gpulib.Private.Run", program="try-load", has_trace=True, executed=True, exit_status=1)
    yield json.dumps({"method": f"{INTERFACE}.Watch", "more": True, "oneway": False}).encode()


def snapshot_archives(*_):
    """Packed and not, with the fewest items that make a snapshot."""
    whole = cases.file_of(cases.NAMES[0]).read_bytes()
    items = [item for item in snapshots.items_of(whole)
             if item.kind in (b"machine", b"root") or item.path == b"/"]
    file = snapshots.pack(snapshots.manifest_of(whole), items)
    yield file
    yield snapshots.unpacked(file)[:8192]


def changes_to_items(*_):
    """The first two bytes pick a snapshot and a question, and any others are changes."""
    generator = random.Random(1)
    yield bytes(2)
    yield from (bytes([n, n]) + generator.randbytes(128 << n % 4) for n in range(13))


def dictionary(sources):
    """The words of the string literals in C files. libFuzzer cannot guess what fnmatch() wants."""
    literals = {literal for path in sources
                for literal in re.findall(r'"((?:[^"\\\n]|\\.)*)"', Path(path).read_text())}
    words = {word for literal in literals for word in re.split(r"%.|\\.|\*", literal) if 1 < len(word) < 64}
    return "".join(f'"{word}"\n' for word in sorted(words) if word.isascii() and not word.endswith(".h"))
