"""Hosts that look odd and work."""

import platform

import subprocess

import pytest

from harness import standins
from harness.compiler import functions
from harness.expect import expect_fault, expect_healthy
from harness.image import LIBDIR
from harness.standins import NEWER, OLDER

TERABYTE = 1 << 40


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_32_bit_copy_comes_first(host):
    host.library32("/usr/lib32/libvulkan.so.1")
    host.library(f"{LIBDIR}/libvulkan.so.1")
    host.register("/usr/lib32", "00-first")
    expect_healthy(host.shell(LD_LIBRARY_PATH="/usr/lib32"), "libvulkan.so.1")


def test_candidates_that_the_loader_passes_over(host):
    standins.driver(host)
    host.link("/opt/dangling/libcuda.so.1", "libcuda.so.390.1")
    host.write("/opt/unreadable/libcuda.so.1", "", mode=0o600)
    path = "/nowhere::/etc/passwd;/root:/opt/dangling:/opt/unreadable:relative:~/lib"
    expect_healthy(host.shell(LD_LIBRARY_PATH=path), "libcuda.so.1")


def test_stubs_and_old_drivers_that_nothing_uses(host):
    standins.driver(host, OLDER, link=False)
    standins.driver(host)
    standins.stub(host, "/usr/local/cuda/lib64/stubs")
    host.register("/usr/local/cuda/lib64/stubs", "zz-last")
    expect_healthy(host.user, "libcuda.so.1")


def test_real_driver_in_a_directory_called_stubs(host):
    standins.driver(host, directory="/opt/stubs")
    expect_healthy(host.shell(LD_LIBRARY_PATH="/opt/stubs"), "libcuda.so.1")


def test_small_library_that_only_looks_like_a_stub(host):
    host.library(f"{LIBDIR}/libnvToolsExt.so.1", functions(f"nvtx{n}" for n in range(4)))
    host.library(f"{LIBDIR}/libconstants.so.1", functions(f"constant{n}" for n in range(40)))
    expect_healthy(host.user, "libnvToolsExt.so.1")
    expect_healthy(host.user, "libconstants.so.1")


def test_forward_compatibility_library(host):
    standins.driver(host)
    standins.driver(host, NEWER, "/usr/local/cuda-12.8/compat", any_module=True)
    answer = expect_healthy(host.shell(LD_LIBRARY_PATH="/usr/local/cuda-12.8/compat"), "libcuda.so.1")
    assert "forward compatibility" in [entry["what"] for entry in answer["unchecked"]]


def test_wsl_has_no_module_and_no_card_on_the_bus(host):
    host.unload_module()
    host.set_gpu(0x1414)
    host.write("/dev/dxg", "")
    host.write("/run/systemd/container", "wsl\n")
    standins.driver(host, directory="/usr/lib/wsl/lib", name="libcuda.so.1", any_module=True)
    standins.runtime(host, LIBDIR)
    host.register("/usr/lib/wsl/lib", "ld.wsl")
    expect_healthy(host.user, "libcudart.so.12")


def test_container_with_the_driver_mounted_in(host):
    host.write("/.dockerenv", "")
    host.truncate(standins.driver(host, OLDER, link=False), 0)
    standins.driver(host)
    expect_healthy(host.user, "libcuda.so.1")


@pytest.mark.parametrize("name, symbols, needs", [
    ("kernels.cpython-312-x86_64-linux-gnu.so", ["PyModule_Create2", "_Py_Dealloc"], []),
    ("libjcuda.so", ["JNI_GetCreatedJavaVMs"], ["libjvm.so"]),
    ("ops.so", ["_ZN2at5emptyEv"], ["libtorch_cuda.so", "libc10.so", "libcublas.so.12"]),
    ("addon.node", ["napi_create_function"], []),
    ("solve.mexa64", ["mxGetPr"], ["libmx.so"]),
], ids=["python", "jvm", "torch", "node", "matlab"])
def test_plugin_relies_on_its_host(host, name, symbols, needs):
    plugin = f"/opt/plugins/{name}"
    host.library(plugin, functions(calls=symbols), needs=needs)
    for need in needs:
        host.library(f"/srv/host/lib/{need}")
    host.program("/srv/host/bin/host", functions(symbols), needs=needs,
                 flags=["-rdynamic", "-Wl,-rpath,/srv/host/lib"])
    expect_healthy(host.user, plugin, program="/srv/host/bin/host")

    answer = host.user.why(plugin)
    assert (answer["verdict"], answer.codes, answer.status) == ("loads", [], 0)
    assert answer["unchecked"]


def test_plugin_is_still_blamed_for_its_own_faults(host):
    host.library("/opt/plugins/fast.abi3.so", functions(calls=["PyModule_Create2", "launch_graph"]))
    host.program("/usr/bin/python3", functions(["PyModule_Create2"]), flags=["-rdynamic"])
    assert "launch_graph" in host.user.load("/opt/plugins/fast.abi3.so", "/usr/bin/python3").message
    answer = host.user.why("/opt/plugins/fast.abi3.so")
    assert answer.codes == ["undefined-symbol"]
    assert "launch_graph" in answer.explanation and "PyModule_Create2" not in answer.explanation


def test_named_python_that_lacks_the_symbol_is_a_fault(host):
    host.library("/opt/plugins/fast.abi3.so", functions(calls=["PyLong_AsInt"]))
    host.program("/usr/bin/python3", functions(["PyModule_Create2"]), flags=["-rdynamic"])
    expect_fault(host.user, "/opt/plugins/fast.abi3.so", "undefined-symbol", program="/usr/bin/python3",
                 says="PyLong_AsInt", repairs=())


def test_weak_symbols_and_libraries_that_need_each_other(host):
    weak = "int optional(void) __attribute__((weak)); void *address(void) { return optional; }\n"
    host.library(f"{LIBDIR}/libleft.so.1", weak + functions(["left"], ["right"]), needs=["libright.so.1"])
    host.library(f"{LIBDIR}/libright.so.1", functions(["right"], ["left"]), needs=["libleft.so.1"])
    expect_healthy(host.user, "libleft.so.1")


def test_fifos_and_holes_among_the_libraries(host):
    standins.driver(host)
    host.fifo(f"{LIBDIR}/libcudnn.so.9")
    host.fifo("/opt/cuda/lib64/libcuda.so.1")
    host.write(f"{LIBDIR}/libcublas.so.12", "")
    host.truncate(f"{LIBDIR}/libcublas.so.12", TERABYTE)
    expect_healthy(host.user, "libcuda.so.1")
    listed = host.user.ask("list", "libcu[bd][ln]*")["libraries"]
    problems = {library["name"]: library["problem"] for library in listed}
    assert problems == {"libcudnn.so.9": "invalid-file", "libcublas.so.12": "invalid-file"}


def test_driver_with_a_terabyte_of_holes_behind_it(host):
    host.truncate(standins.driver(host, name="libcuda.so.1"), TERABYTE)
    expect_healthy(host.user, "libcuda.so.1")


def test_program_whose_tables_patchelf_has_spread_over_two_segments(host):
    names = "".join(f"int a_function_with_a_long_name_{n}(void) {{ return 0; }}\n" for n in range(400))
    host.program("/opt/app/bin/tool", names, flags=["-no-pie", "-rdynamic"])
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib",
                    host.file("/opt/app/bin/tool")], check=True)
    assert host.user.why("/opt/app/bin/tool")["verdict"] == "loads"
    expect_healthy(host.user, "libc.so.6", program="/opt/app/bin/tool")
