"""How the OpenCL and Vulkan loaders find a vendor. The real loaders say what is true."""

import pytest

from harness import icds, standins
from harness.expect import BOTH, cause, expect_fault, expect_healthy
from harness.icds import OPENCL, VULKAN, vulkan_manifest
from harness.image import LIBDIR

VENDORS = "/etc/OpenCL/vendors"
ICD = f"{VENDORS}/nvidia.icd"
MANIFESTS = "/usr/share/vulkan/icd.d"
MANIFEST = f"{MANIFESTS}/nvidia_icd.json"
NO_PLATFORM = {"verdict": "unusable", "says": "error -1001"}
NO_DRIVER = {"verdict": "unusable", "says": "error -9"}


@pytest.fixture
def opencl(host):
    icds.install_loader(host, OPENCL)
    icds.opencl_vendor(host)
    host.write(ICD, "libnvidia-opencl.so.1\n")
    return host


@pytest.fixture
def vulkan(host):
    icds.install_loader(host, VULKAN)
    icds.vulkan_vendor(host)
    host.write(MANIFEST, vulkan_manifest("libGLX_nvidia.so.0"))
    return host


@pytest.mark.parametrize("text", ["libnvidia-opencl.so.1", f"{LIBDIR}/libnvidia-opencl.so.1\n",
                                  "libnvidia-opencl.so.1\n# a comment\n"], ids=["bare", "path", "comment"])
def test_opencl_vendor_that_is_registered(opencl, text):
    opencl.write(ICD, text)
    expect_healthy(opencl.user, OPENCL)


@cause("icd-not-registered")
@pytest.mark.parametrize("instead", [None, "nvidia.icd.bak"])
def test_opencl_vendor_without_its_file(opencl, instead):
    opencl.remove("/etc/OpenCL")
    if instead:
        opencl.write(f"{VENDORS}/{instead}", "libnvidia-opencl.so.1\n")
    answer = expect_fault(opencl.user, OPENCL, "icd-not-registered", repairs=BOTH, **NO_PLATFORM)
    assert "libnvidia-opencl.so.1" in answer.explanation


def test_spare_vendor_that_lacks_a_library_says_nothing_of_the_gpu(opencl):
    standins.driver(opencl)
    icds.opencl_vendor(opencl, "/opt/pocl/lib/libpocl.so.2", needs=["libLLVM-9.so.1"])
    opencl.write(f"{VENDORS}/pocl.icd", "/opt/pocl/lib/libpocl.so.2\n")
    for answer in (expect_healthy(opencl.user, OPENCL), opencl.user.ask("doctor")):
        assert [(finding["code"], finding["library"]) for finding in answer["findings"]] == [
            ("not-installed", "libLLVM-9.so.1")]


def test_vulkan_vendor_without_its_manifest(vulkan):
    expect_healthy(vulkan.user, VULKAN)
    vulkan.remove(MANIFEST)
    expect_fault(vulkan.user, VULKAN, "icd-not-registered", repairs=BOTH, **NO_DRIVER)


@cause("icd-stale")
def test_opencl_file_names_the_previous_driver(opencl):
    gone = f"{LIBDIR}/libnvidia-opencl.so.535.183.01"
    opencl.write(ICD, f"{gone}\n")
    answer = expect_fault(opencl.user, OPENCL, "icd-stale", repairs=BOTH, **NO_PLATFORM)
    assert ICD in answer.explanation and gone in answer.explanation


def test_vulkan_manifest_names_the_previous_driver(vulkan):
    vulkan.write(MANIFEST, vulkan_manifest(f"{LIBDIR}/libGLX_nvidia.so.535.183.01"))
    expect_fault(vulkan.user, VULKAN, "icd-stale", repairs=BOTH, **NO_DRIVER)


def test_file_of_a_vendor_that_was_removed_has_no_repair(host):
    icds.install_loader(host, OPENCL)
    host.write(ICD, "libnvidia-opencl.so.1\n")
    expect_fault(host.user, OPENCL, "icd-stale", repairs=(), **NO_PLATFORM)


@cause("icd-malformed")
@pytest.mark.parametrize("text", ["{}\r\n", "\ufeff{}\n", " {}\n", "{} \n", "# NVIDIA\n{}\n", "\n{}\n", ""],
                         ids=["crlf", "bom", "indented", "blank-after", "comment", "empty-line", "empty"])
def test_opencl_file_that_the_loader_misreads(opencl, text):
    opencl.write(ICD, text.format("libnvidia-opencl.so.1"))
    expect_fault(opencl.user, OPENCL, "icd-malformed", repairs=BOTH, **NO_PLATFORM)


def test_opencl_file_names_a_library_that_is_no_vendor(opencl):
    opencl.write(ICD, "libc.so.6\n")
    expect_fault(opencl.user, OPENCL, "icd-malformed", repairs=BOTH, **NO_PLATFORM)


@pytest.mark.parametrize("text", ['{"file_format_version": "1.0.0", "ICD": {"library_pa',
                                  '{"file_format_version": "1.0.0", "ICD": {"api_version": "1.3.0"}}'],
                         ids=["cut-short", "no-library"])
def test_vulkan_manifest_that_the_loader_rejects(vulkan, text):
    vulkan.write(MANIFEST, text)
    expect_fault(vulkan.user, VULKAN, "icd-malformed", repairs=BOTH, verdict="unusable", says="error -")


def test_unparsable_manifest_beside_a_good_one_is_judged_as_this_loader_does(vulkan):
    vulkan.write(f"{MANIFESTS}/other.json", "{")
    if vulkan.user.load(VULKAN).verdict == "loads":
        expect_healthy(vulkan.user, VULKAN)
    else:
        expect_fault(vulkan.user, VULKAN, "icd-malformed", repairs=BOTH, verdict="unusable", says="error -1")


@cause("icd-hidden")
@pytest.mark.parametrize("variable, value", [("OCL_ICD_VENDORS", "/opt"), ("OCL_ICD_VENDORS", "gone.icd"),
                                             ("OPENCL_VENDOR_PATH", "/gone")])
def test_variable_hides_the_opencl_vendors(opencl, variable, value):
    shell = opencl.shell(**{variable: value})
    answer = expect_fault(shell, OPENCL, "icd-hidden", repairs=["user"], **NO_PLATFORM)
    assert variable in answer.explanation


@pytest.mark.parametrize("variable, value", [
    ("VK_ICD_FILENAMES", "/gone.json"), ("VK_DRIVER_FILES", "nvidia_icd.json"), ("XDG_DATA_DIRS", "/opt"),
    ("VK_LOADER_DRIVERS_DISABLE", "NVIDIA*"), ("VK_LOADER_DRIVERS_SELECT", "radeon*")])
def test_variable_hides_the_vulkan_drivers(vulkan, variable, value):
    shell = vulkan.shell(**{variable: value})
    answer = expect_fault(shell, VULKAN, "icd-hidden", repairs=["user"], **NO_DRIVER)
    assert variable in answer.explanation


@pytest.mark.parametrize("value", ["", VENDORS, "nvidia.icd", ICD, "libnvidia-opencl.so.1"])
def test_variable_that_chooses_a_working_vendor(opencl, value):
    expect_healthy(opencl.shell(OCL_ICD_VENDORS=value), OPENCL)


def test_opencl_file_that_only_root_may_read(opencl):
    opencl.chmod(ICD, 0o600)
    expect_healthy(opencl.root, OPENCL)
    answer = expect_fault(opencl.user, OPENCL, "permission-denied", repairs=["user"], **NO_PLATFORM)
    # gpulib cannot verify this hint, since it may not read the file either.
    [for_root] = [hint for hint in answer.hints if hint["needs_root"]]
    expect_healthy(opencl.user.follow(for_root), OPENCL)


def test_vendor_goes_through_the_loader_model(opencl):
    icds.opencl_vendor(opencl, needs=["libcompiler.so.3"])
    opencl.library("/opt/cuda/lib64/libcompiler.so.3")
    answer = expect_fault(opencl.user, OPENCL, "not-on-search-path", repairs=BOTH, **NO_PLATFORM)
    assert "libcompiler.so.3" in answer.explanation


def test_manifests_for_absent_hardware_or_another_architecture(opencl, vulkan):
    opencl.write(f"{VENDORS}/amdocl64.icd", "libamdocl64.so\n")
    opencl.write(f"{VENDORS}/intel.icd", "/opt/intel/libigdrcl.so\n")
    vulkan.write(f"{MANIFESTS}/radeon_icd.x86_64.json", vulkan_manifest("libvulkan_radeon.so"))
    vulkan.write(f"{MANIFESTS}/lvp_icd.i686.json", vulkan_manifest("/usr/lib32/libvulkan_lvp.so"))
    vulkan.write(f"{MANIFESTS}/nvidia32.json",
                 vulkan_manifest("/usr/lib32/libGLX_nvidia.so.0", library_arch="32"))
    for name in (OPENCL, VULKAN):
        assert expect_healthy(opencl.user, name)["findings"] == []
    opencl.library(f"{LIBDIR}/libcuda.so.550.54.15")
    answer = opencl.user.ask("doctor")
    assert (answer.codes, answer.status) == ([], 0)
