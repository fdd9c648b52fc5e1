"""The driver library against the kernel module, the CUDA release and the machine."""

import pytest

from harness import standins
from harness.expect import BOTH, cause, expect_fault, expect_healthy
from harness.image import LIBDIR
from harness.standins import MODULE, NEWER, OLDER

AMD = 0x1002


def without_nvidia_card(host):
    host.unload_module()
    host.set_gpu(AMD)


def test_matching_driver_is_compared_with_the_module(host):
    standins.driver(host)
    standins.runtime(host, LIBDIR)
    answer = expect_healthy(host.user, "libcudart.so.12")
    assert "libcuda.so.1" in [library["name"] for library in answer["opened_later"]]
    assert MODULE in " ".join(answer["checked"])


@cause("driver-version-mismatch")
@pytest.mark.parametrize("name", [None, "libcuda.so.1"], ids=["version-in-name", "version-in-content"])
def test_libraries_upgraded_under_a_running_module(host, name):
    standins.driver(host, NEWER, name=name)
    answer = expect_fault(host.user, "libcuda.so.1", "driver-version-mismatch", verdict="unusable",
                          says="error 804", repairs=())
    assert NEWER in answer.explanation and MODULE in answer.explanation and "803" not in answer.explanation
    assert "reboot" in answer.advice


def test_mismatch_in_a_container_does_not_advise_a_reboot(host):
    host.write("/.dockerenv", "")
    standins.driver(host, OLDER)
    answer = expect_fault(host.user, "libcuda.so.1", "driver-version-mismatch", verdict="unusable",
                          says="error 803", repairs=())
    assert "reboot" not in answer.advice and "image" in answer.advice and "error 803" in answer.explanation


@pytest.mark.parametrize("directory", [LIBDIR, "/usr/local/lib"], ids=["beside", "ahead"])
def test_leftover_of_another_driver_hides_the_right_one(host, directory):
    standins.driver(host)
    standins.driver(host, NEWER, directory)
    host.ldconfig()
    expect_fault(host.user, "libcuda.so.1", "shadowed", verdict="unusable", says="error 804", repairs=BOTH)


def test_compatibility_library_older_than_the_module(host):
    standins.driver(host)
    standins.driver(host, OLDER, "/usr/local/cuda-12.2/compat")
    host.register("/usr/local/cuda-12.2/compat", "00-compat")
    expect_fault(host.user, "libcuda.so.1", "shadowed", verdict="unusable", says="error 803", repairs=BOTH)


@cause("driver-too-old")
def test_runtime_newer_than_the_driver(host):
    standins.driver(host)
    standins.runtime(host, LIBDIR, major=13)
    answer = expect_fault(host.user, "libcudart.so.13", "driver-too-old", verdict="unusable", says="error 35",
                          repairs=())
    assert "580" in answer.advice and "CUDA 12" in answer.advice


@cause("no-gpu")
def test_driver_on_a_machine_without_the_card(host):
    without_nvidia_card(host)
    answer = expect_fault(host.user, "libcuda.so.1", "no-gpu", says="No such file", repairs=())
    assert "AMD" in answer.advice and answer.commands == []


def test_runtime_on_a_machine_without_the_card(host):
    without_nvidia_card(host)
    standins.runtime(host, LIBDIR)
    expect_fault(host.user, "libcudart.so.12", "no-gpu", verdict="unusable", says="error 35", repairs=())


def test_program_that_merely_links_cuda_gets_a_note(host):
    without_nvidia_card(host)
    standins.runtime(host, LIBDIR)
    host.program("/usr/bin/either", "int work(void) { return 0; }", needs=["libcudart.so.12"],
                 flags=["-rdynamic"])
    answer = expect_healthy(host.user, "/usr/bin/either")
    assert (answer.cause["code"], answer.cause["severity"]) == ("no-gpu", "note")


def test_card_without_any_driver(host):
    host.unload_module()
    answer = expect_fault(host.user, "libcuda.so.1", "not-installed", says="No such file", repairs=())
    assert "nvidia-driver" in answer.commands[0].split()


@cause("container-without-driver")
@pytest.mark.parametrize("mark, option", [("/.dockerenv", "--gpus all"),
                                          ("/run/.containerenv", "--device nvidia.com/gpu=all")])
def test_container_started_without_the_gpu(host, mark, option):
    host.write(mark, "")
    answer = expect_fault(host.user, "libcuda.so.1", "container-without-driver", says="No such file",
                          repairs=())
    assert option in answer.advice and answer.commands == []


def test_placeholder_in_an_image_saved_from_a_gpu_container(host):
    host.write("/.dockerenv", "")
    standins.runtime(host, LIBDIR)
    host.truncate(standins.driver(host, OLDER), 0)
    expect_fault(host.user, "libcudart.so.12", "container-without-driver", verdict="unusable",
                 says="error 35", repairs=())


def test_linux_driver_installed_inside_wsl(host):
    host.unload_module()
    host.write("/dev/dxg", "")
    standins.driver(host, directory="/usr/lib/wsl/lib", name="libcuda.so.1.1", any_module=True)
    standins.driver(host, OLDER)
    host.register("/usr/lib/wsl/lib", "zz-wsl")
    expect_fault(host.user, "libcuda.so.1", "shadowed", verdict="unusable", says="error 100", repairs=BOTH)
