"""A snapshot answers for binaries, and holds none of their code or data."""

import json
import struct
import zipfile

import pytest

from e2e.test_gpu_code import section
from e2e.test_programs import wheel
from harness import rocm, snapshots, standins
from harness.crossos import CrossCompiler, llvm_tool
from harness.image import LIBDIR

MARK = b"Zq7-private"
MARKS = (MARK + b"/") * 3
NAME = "libkernels.so.1"
PROGRAM = "/usr/local/bin/solver"
# Without separate code, the tables that gpulib reads share a page and a segment with it.
LAYOUTS = ["-Wl,-z,separate-code", "-Wl,-z,noseparate-code"]
PLANTED = "".join(f'__asm__(".pushsection {name}; .ascii \\"{MARKS.decode()}\\"; .popsection");\n'
                  for name in (".text", ".rodata", ".data"))


def fatbin(capability):
    """One module, whose kernel follows its header at once."""
    kernel = (MARKS * 8)[:256]
    image = struct.pack("<H2xIQ12xI8xQ8xQ", 2, 64, len(kernel), capability, 0x8011, 50000) + kernel
    return section(struct.pack("<IHHQ", 0xba55ed50, 1, 16, len(image)) + image)


def replay(build, file, *question):
    result = snapshots.elsewhere(build, "--json", *question, "--from", "/dev/stdin", input=file)
    assert result.out, result.err
    return json.loads(result.out)


def gist(answer):
    return [answer[field] for field in ("verdict", "findings", "unchecked")]


def take_and_compare(host, build, things, *options):
    """Returns the verdicts."""
    file = snapshots.take(host.user, "--keep-names", *things, *options)
    assert MARK not in snapshots.unpacked(file)
    # Packed bytes would hide the mark.
    assert not [item[:4] for item in snapshots.items_of(file) if item.path.endswith(b".whl") and
                (item.kind == b"content" or b"PK\3\4" in item.value)]
    answers = [host.user.ask("why", thing, *options) for thing in things]
    assert [gist(replay(build, file, "why", thing)) for thing in things] == list(map(gist, answers))
    return [answer["verdict"] for answer in answers]


@pytest.mark.parametrize("layout, method", zip(LAYOUTS, [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED]))
def test_library_program_and_wheel(host, build, layout, method):
    standins.driver(host)
    library = host.library(f"{LIBDIR}/{NAME}", PLANTED + fatbin(90), flags=[layout])
    program = host.compiler.program(PLANTED + fatbin(86), flags=[layout])
    member = host.compiler.library("_C.so", PLANTED + fatbin(90), needs=["libcudart.so.12"], flags=[layout])
    assert all(built.read_bytes().count(MARKS) > 3 for built in (library, program, member))
    host.write(PROGRAM, program, 0o755)
    host.ldconfig()
    things = [NAME, PROGRAM, "./" + wheel(host, member, method=method)]
    assert take_and_compare(host, build, things) == ["unusable", "loads", "unusable"]


def test_offload_bundle(host, build):
    rocm.without_gpus(host)
    hip = rocm.add_runtime(host)
    for gfx in (110000, 90010):
        rocm.add_card(host, gfx)
    target = b"hipv4-amdgcn-amd-amdhsa--gfx1030"
    start = len(rocm.composed("gfx1030"))
    bundle = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, start, len(MARKS), len(target)) + target
    host.library(f"{rocm.LIB}/{NAME}", rocm.holding(bundle + MARKS), needs=[hip])
    host.register(rocm.LIB)
    assert take_and_compare(host, build, [NAME]) == ["unusable"]


@pytest.mark.skipif(not llvm_tool("lld-link"), reason="needs clang and lld")
def test_dll_for_a_windows_program(host, build, tmp_path):
    make = CrossCompiler(tmp_path)
    helper = make.pe("helper.dll", defines=["assist"], processor="i386")
    content = make.pe("add.dll", calls=["assist"], needs=[helper], processor="i386").read_bytes()
    # What follows a name in its section is read together with it.
    end = content.index(b"helper.dll\0") + 16
    assert content[end:end + len(MARKS)] == bytes(len(MARKS))
    host.write("/opt/win/add.dll", content[:end] + MARKS + content[end + len(MARKS):])
    host.write("/opt/win/java.exe", make.pe("java.exe"))
    assert take_and_compare(host, build, ["/opt/win/add.dll"], "--for", "/opt/win/java.exe") == ["fails"]


def test_driver_in_the_place_of_its_manifest(host, build):
    driver = host.compiler.library("libvulkan_acme.so", PLANTED)
    host.library(f"{LIBDIR}/libvulkan.so.1", 'const char *variable = "VK_ICD_FILENAMES";')
    host.write("/etc/vulkan/icd.d/acme.json", driver)
    host.ldconfig()
    assert take_and_compare(host, build, ["vulkan"]) == ["unusable"]


def test_damaged_excerpts_are_unknown_and_never_shown(host, build):
    standins.driver(host)
    host.write(PROGRAM, host.compiler.program(fatbin(90)), 0o755)
    host.ldconfig()
    file = snapshots.take(host.user, "--keep-names", PROGRAM)
    assert replay(build, file, "why", PROGRAM)["verdict"] == "unusable"
    items = [item._replace(value=b"1 sm_90;touch\nend") if item.detail.startswith(b"fatbin") and
             item.path == PROGRAM.encode() else item for item in snapshots.items_of(file)]
    answer = replay(build, snapshots.pack(snapshots.manifest_of(file), items), "why", PROGRAM)
    assert answer["verdict"] != "unusable" and "touch" not in json.dumps(answer)
    assert {"what": PROGRAM, "reason": "the snapshot's record of it is damaged"} in answer["unchecked"]
