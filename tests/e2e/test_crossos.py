"""Mach-O and PE files. Neither system's loader runs here, so these tests hold the model to its own rules."""

import shlex
import subprocess

import pytest

from harness.crossos import CrossCompiler, llvm_tool
from harness.expect import expect_fault
from harness.image import LIBDIR

DISK = "/mnt/disk"
CUDART = "@rpath/libcudart.8.0.dylib"
CUDA_LIB = "/usr/local/cuda/lib"
PLUGIN = "/Users/ann/work/add.mexmaci64"
APP = "/Applications/Lab.app/Contents"
DLL = "/Users/ann/work/add.dll"
JAVA = "/Program Files/Java/bin/java.exe"
TOOLKIT = "/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v11.8/bin"


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    if not all(map(llvm_tool, ["ld64.lld", "lld-link", "llvm-lipo", "llvm-install-name-tool"])):
        pytest.skip("needs clang, lld and llvm")
    return CrossCompiler(tmp_path_factory.mktemp("crossos"))


class Disk:
    """Another machine's files, mounted on the host."""

    def __init__(self, host):
        self.host = host
        host.mkdir(DISK)

    def put(self, path, built):
        self.host.write(DISK + path, built)
        return built

    def why(self, name, *options, **variables):
        return self.host.shell(**variables).ask("why", name, "--root", DISK, *options)

    def follow(self, hint):
        """LLVM's install_name_tool stands in for Apple's."""
        assert hint["run_in"] == "target" and not hint["verified"]
        for tool, *options, file in map(shlex.split, hint["commands"]):
            if tool == "install_name_tool":
                subprocess.run([llvm_tool("llvm-install-name-tool"), *options, self.host.file(DISK + file)],
                               check=True)


@pytest.fixture
def disk(host):
    return Disk(host)


def assert_loads(answer):
    assert (answer["verdict"], answer.codes, answer.status) == ("loads", [], 0), answer
    return answer


def assert_fails(answer, code):
    assert (answer["verdict"], answer.codes, answer.status) == ("fails", [code], 1), answer
    assert answer.hints
    return answer


def unchecked(answer):
    return " ".join(f"{entry['what']}: {entry['reason']}" for entry in answer["unchecked"])


def found(answer):
    return [dependency["path"] for dependency in answer["dependencies"]]


# macOS

@pytest.mark.parametrize("processor", ["x86_64", "arm64"])
def test_one_run_path_repairs_the_whole_chain(disk, make, processor):
    def library(path, name, **recipe):
        return disk.put(path, make.mach_o(name, processor=processor, **recipe))

    runtime = library(f"{CUDA_LIB}/libcudart.8.0.dylib", CUDART)
    blas = library(f"{CUDA_LIB}/libcublas.8.0.dylib", "@rpath/libcublas.8.0.dylib")
    helper = library("/Users/ann/work/libhelp.dylib", "@loader_path/libhelp.dylib", needs=[runtime])
    library(PLUGIN, "add", needs=[helper, blas])

    answer = assert_fails(disk.why(PLUGIN), "not-on-search-path")
    assert CUDART in answer.explanation and answer.cause["subject"] == CUDA_LIB
    assert answer.commands[0] == f"install_name_tool -add_rpath {CUDA_LIB} {PLUGIN}"
    assert len(answer.commands) == (2 if processor == "arm64" else 1)
    assert ("codesign" in answer.commands[-1]) == (processor == "arm64")
    disk.follow(answer.hints[0])
    assert f"{CUDA_LIB}/libcudart.8.0.dylib" in found(assert_loads(disk.why(PLUGIN)))


def test_install_name_of_a_library_that_has_moved(disk, make):
    moved = disk.put("/opt/it's here/libnet.dylib", make.mach_o("/build/libnet.dylib"))
    disk.put(PLUGIN, make.mach_o("add", [moved]))
    disk.follow(assert_fails(disk.why(PLUGIN), "not-on-search-path").hints[0])
    assert_loads(disk.why(PLUGIN))


def test_the_program_lends_its_run_paths_and_its_directory(disk, make):
    runtime = disk.put(f"{APP}/Frameworks/libcudart.8.0.dylib", make.mach_o(CUDART))
    own = disk.put(f"{APP}/MacOS/libown.dylib", make.mach_o("@executable_path/libown.dylib"))
    disk.put(f"{APP}/MacOS/Lab", make.mach_o(run_paths=["@executable_path/../Frameworks"]))
    disk.put(PLUGIN, make.mach_o("add", [runtime, own]))
    assert len(found(assert_loads(disk.why(PLUGIN, "--for", f"{APP}/MacOS/Lab")))) == 2
    assert_loads(disk.why(f"{APP}/MacOS/Lab"))

    disk.put(PLUGIN, make.mach_o("add", [own]))
    answer = disk.why(PLUGIN)
    assert (answer["verdict"], answer.codes) == ("unknown", []) and "--for" in unchecked(answer)
    resolved = disk.host.user.gpulibctl("resolve", CUDART, "--root", DISK, "--for", f"{APP}/MacOS/Lab")
    assert resolved.out == f"{APP}/MacOS/../Frameworks/libcudart.8.0.dylib\n"


def test_variables_and_the_fallback(disk, make):
    runtime = disk.put("/opt/cuda/libcudart.8.0.dylib", make.mach_o(CUDART))
    disk.put(PLUGIN, make.mach_o("add", [runtime]))
    assert_loads(disk.why(PLUGIN, DYLD_LIBRARY_PATH="/nowhere:/opt/cuda"))
    assert_loads(disk.why(PLUGIN, DYLD_FALLBACK_LIBRARY_PATH="/opt/cuda"))
    disk.put("/usr/local/lib/libcudart.8.0.dylib", runtime)
    assert_loads(disk.why(PLUGIN))
    disk.put(PLUGIN, make.mach_o("add", [runtime], sdk="14.0"))
    assert_fails(disk.why(PLUGIN), "not-on-search-path")


def test_what_may_be_absent_from_a_mac(disk, make):
    names = ["/usr/lib/libSystem.B.dylib", "/System/Library/Frameworks/Metal.framework/Versions/A/Metal",
             "@rpath/libswiftCore.dylib", "@rpath/libmex.dylib"]
    disk.put(PLUGIN, make.mach_o("add", [make.mach_o(name) for name in names], ["/usr/lib/swift"],
                                 flags=["-weak_library", make.mach_o(CUDART)]))
    answer = assert_loads(disk.why(PLUGIN))
    assert all(name in unchecked(answer) for name in names)
    assert answer.cause["severity"] == "note" and CUDART in answer.explanation


@pytest.mark.parametrize("code", ["not-installed", "wrong-version", "wrong-architecture", "invalid-file",
                                  "dangling-symlink", "symlink-loop"])
def test_faults_of_a_mac_dependency(disk, make, code):
    runtime = make.mach_o(CUDART)
    path = f"{CUDA_LIB}/libcudart.8.0.dylib"
    disk.put(PLUGIN, make.mach_o("add", run_paths=["/usr/lib", CUDA_LIB],
                                 flags=["-reexport_library", runtime]))
    if code == "wrong-version":
        disk.put(f"{CUDA_LIB}/libcudart.9.0.dylib", make.mach_o("@rpath/libcudart.9.0.dylib"))
    elif code == "wrong-architecture":
        disk.put(path, make.mach_o(CUDART, processor="arm64"))
    elif code == "invalid-file":
        disk.put(path, runtime.read_bytes()[:-20])
    elif "symlink" in code:
        # This exists on the host, and not on the disk.
        disk.host.write("/opt/libcudart.dylib", runtime)
        disk.host.link(DISK + path, "/opt/libcudart.dylib" if code == "dangling-symlink" else path)
    assert assert_fails(disk.why(PLUGIN), code).cause["needed_by"] == [PLUGIN]


def test_choosing_a_slice(disk, make):
    runtimes = {name: make.mach_o(CUDART, processor=name) for name in ("arm64", "x86_64")}
    disk.put(f"{CUDA_LIB}/libcudart.8.0.dylib", runtimes["x86_64"])
    disk.put(PLUGIN, make.fat(*(make.mach_o("add", [runtime], [CUDA_LIB], name)
                                for name, runtime in runtimes.items())))
    disk.put("/opt/lab", make.mach_o(processor="arm64"))
    assert "--arch arm64" in unchecked(assert_loads(disk.why(PLUGIN)))
    assert_loads(disk.why(PLUGIN, "--arch", "x86_64"))
    assert_fails(disk.why(PLUGIN, "--arch", "arm64"), "wrong-architecture")
    assert_fails(disk.why(PLUGIN, "--for", "/opt/lab"), "wrong-architecture")
    for options in (["--for", "/opt/lab", "--arch", "x86_64"], ["--for", PLUGIN]):
        assert disk.host.user.gpulibctl("why", PLUGIN, "--root", DISK, *options).status == 2


def test_mac_files_copied_without_their_disk(host, make):
    runtime = make.mach_o(CUDART)
    host.write("/srv/lab/lib/libcudart.8.0.dylib", runtime)
    host.write("/srv/lab/plugins/add.dylib", make.mach_o("add", [runtime]))
    answer = assert_fails(host.user.why("/srv/lab/plugins/add.dylib"), "not-on-search-path")
    assert "-add_rpath @loader_path/../lib " in answer.commands[0].replace("'", "")

    host.write("/srv/lab/plugins/add.dylib", make.mach_o("add", [runtime], [CUDA_LIB]))
    answer = host.user.why("/srv/lab/plugins/add.dylib")
    assert answer["verdict"] == "unknown" and "--root" in unchecked(answer)


def test_python_extension_on_a_mac(disk, make):
    disk.put("/Users/ann/_C.so", make.mach_o("_C.so"))
    assert_loads(disk.why("/Users/ann/_C.so"))
    disk.put("/etc/os-release", "ID=debian\n")
    assert disk.why("/Users/ann/_C.so")["verdict"] == "fails"


# Windows

def test_dll_and_program_of_different_widths(host, make):
    host.write("/srv/win/add.dll", make.pe("add.dll", processor="i386"))
    host.write("/srv/win/java.exe", make.pe("java.exe"))
    answer = assert_fails(host.user.why("/srv/win/add.dll", "/srv/win/java.exe"), "wrong-architecture")
    assert "i386" in answer.explanation and "x86_64" in answer.explanation
    assert_fails(host.user.ask("why", "/srv/win/add.dll", "--arch", "arm64"), "wrong-architecture")
    assert_loads(host.user.why("/srv/win/add.dll"))


@pytest.mark.parametrize("directory", ["/Program Files/Java/bin", "/Users/ann/work", "/WINDOWS/system32",
                                       TOOLKIT])
def test_where_windows_looks(disk, make, directory):
    runtime = disk.put(f"{directory}/CUDART64_110.DLL", make.pe("cudart64_110.dll", ["cudaMalloc"]))
    disk.put(DLL, make.pe(DLL, calls=["cudaMalloc"], needs=[runtime]))
    disk.put(JAVA, make.pe(JAVA))
    answer = assert_loads(disk.why(r"C:\users\Ann\work\add.dll", "--for", JAVA))
    assert (answer["path"], found(answer)) == (DLL, [f"{directory}/CUDART64_110.DLL"])
    assert ("beside the DLL" in unchecked(answer)) == (directory == "/Users/ann/work")


def test_32_bit_process_gets_syswow64_and_passes_over_other_processors(disk, make):
    wide = disk.put("/Windows/System32/nvcuda.dll", make.pe("nvcuda.dll", ["cuInit"]))
    narrow = disk.put("/Windows/SysWOW64/nvcuda.dll", make.pe("nvcuda.dll", ["cuInit"], processor="i386"))
    disk.put("/Users/ann/work/nvcuda.dll", wide)
    disk.put(DLL, make.pe(DLL, calls=["cuInit"], needs=[narrow], processor="i386"))
    assert found(assert_loads(disk.why(DLL))) == ["/Windows/SysWOW64/nvcuda.dll"]
    assert assert_loads(disk.why("nvcuda.dll"))["path"] == "/Windows/System32/nvcuda.dll"


def test_what_may_be_absent_from_windows(disk, make):
    names = ["KERNEL32.dll", "api-ms-win-crt-heap-l1-1-0.dll", "nvcuda.dll", "jvm.dll", "cudnn64_8.dll"]
    needs = [make.pe(name, [f"f{number}"]) for number, name in enumerate(names)]
    disk.put(DLL, make.pe(DLL, calls=[f"f{number}" for number in range(len(names))], needs=needs,
                          delayed=names[-1:]))
    answer = assert_loads(disk.why(DLL))
    assert all(name in unchecked(answer) for name in names[:-1])
    assert answer.cause["severity"] == "note" and "cudnn64_8.dll" in answer.explanation

    disk.host.mkdir(f"{DISK}/Windows/System32")
    answer = assert_fails(disk.why(DLL), "not-installed")
    assert answer.cause["subject"] == "nvcuda.dll" and "driver" in answer.advice


@pytest.mark.parametrize("code, path, recipe", [
    ("not-installed", f"{TOOLKIT}/cublas64_11.dll", {}),
    ("wrong-version", f"{TOOLKIT}/cudart64_12.dll", {}),
    ("not-on-search-path", "/Users/ann/Downloads/cuda/cudart64_110.dll", {"defines": ["cudaMalloc"]}),
    ("wrong-architecture", f"{TOOLKIT}/cudart64_110.dll", {"processor": "arm64"}),
    ("undefined-symbol", f"{TOOLKIT}/cudart64_110.dll", {"defines": ["cudaFree"]}),
    ("invalid-file", f"{TOOLKIT}/cudart64_110.dll", None),
])
def test_faults_of_a_windows_dependency(disk, make, code, path, recipe):
    disk.put(DLL, make.pe(DLL, calls=["cudaMalloc"], needs=[make.pe("cudart64_110.dll", ["cudaMalloc"])]))
    disk.put(path, "<html>" if recipe is None else make.pe(path, **recipe))
    answer = assert_fails(disk.why(DLL), code)
    assert answer.cause["needed_by"] == [DLL] and not answer.commands
    assert "LD_LIBRARY_PATH" not in disk.host.user.gpulibctl("why", DLL, "--root", DISK).out


# Linux

def test_either_format_on_linux_is_named_for_what_it_is(host, make):
    slices = [make.mach_o("libfoo.so.1", processor=name) for name in ("x86_64", "arm64")]
    for content, title in [(slices[1], "a macOS library for arm64"),
                           (make.fat(*slices), "a macOS library for x86_64 and arm64"),
                           (make.pe("foo.dll", processor="i386"), "a Windows library for i386")]:
        host.write(f"{LIBDIR}/libfoo.so.1", content)
        for name in ("libfoo.so.1", f"{LIBDIR}/libfoo.so.1"):
            answer = expect_fault(host.user, name, "invalid-file", says="invalid ELF header", repairs=())
            assert title in answer.explanation


def test_linux_program_asked_to_open_a_dll(host, make):
    host.write("/opt/app/add.dll", make.pe("add.dll"))
    host.program("/opt/app/lab")
    answer = expect_fault(host.user, "/opt/app/add.dll", "invalid-file", says="invalid ELF header",
                          repairs=(), program="/opt/app/lab")
    assert "Windows" in answer.explanation


def test_place_that_is_too_large_to_search_is_admitted(disk):
    def is_admitted():
        answer = disk.why("cudart64_110.dll")
        assert answer.codes == ["not-installed"]
        return "/Program Files" in [entry["what"] for entry in answer["unchecked"]]

    disk.host.mkdir(f"{DISK}/Program Files")
    assert not is_admitted()
    for n in range(3001):
        disk.host.file(f"{DISK}/Program Files/{n}").mkdir()
    assert is_admitted()
