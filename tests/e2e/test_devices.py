"""Device nodes, who may use them, and what else stands between a loaded driver and a GPU."""

import os
import stat
import subprocess

import pytest

from harness import kernel
from harness.expect import cause, expect_fault, expect_healthy
from harness.host import CARD, NVIDIA_NODES
from harness.image import LIBDIR, OTHER_USER, USER, Account
from harness.kernel import AMD

CUDA = "libcuda.so.1"
HSA = "libhsa-runtime64.so.1"
VIDEO = 44
UNUSABLE = {"verdict": "unusable", "says": "error "}
HSA_SOURCE = """#include <fcntl.h>
int work(void) { return open("/dev/kfd", O_RDWR) < 0 || open("/dev/dri/renderD128", O_RDWR) < 0; }"""
# A directory service that knows one user and one group.
NSS_SOURCE = """#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <unistd.h>
enum nss_status _nss_campus_getpwuid_r(uid_t id, struct passwd *user) {
    while (access("/etc/campus-is-down", F_OK) == 0)
        pause();
    *user = (struct passwd){"grace", "x", id, id, "", "/", "/bin/sh"};
    return id == 7001 ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}
enum nss_status _nss_campus_getgrgid_r(gid_t id, struct group *group) {
    static char *nobody[1];
    *group = (struct group){"gpu-users", "x", id, nobody};
    return id == 7002 ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}"""


def keep_for_group(host, node):
    host.write("/etc/group", f"video:x:{VIDEO}:\n")
    os.chown(host.file(node), 0, VIDEO)
    host.chmod(node, 0o660)


@pytest.fixture
def radeon(host):
    host.unload_module()
    host.set_gpu(AMD, 0x744c)
    kernel.bind(host, CARD, "amdgpu")
    host.mkdir(f"{CARD}/drm/renderD128")
    for node in ("/dev/kfd", "/dev/dri/renderD128"):
        host.write(node, "", 0o666)
    host.library(f"{LIBDIR}/{HSA}.14.0", HSA_SOURCE)
    return host


@cause("device-node-missing")
@pytest.mark.parametrize("node", NVIDIA_NODES)
def test_node_that_a_user_cannot_make(installed, node):
    installed.remove(node)
    answer = expect_fault(installed.user, CUDA, "device-node-missing", repairs=(), **UNUSABLE)
    assert node in answer.cause["summary"] and "nvidia-modprobe" in answer.advice
    assert installed.user.ask("doctor").codes == ["device-node-missing"]
    # The real library makes the nodes itself when root calls it.
    assert installed.root.why(CUDA).codes == []


def test_uvm_node_from_before_the_module_was_reloaded(installed):
    # It is the null device under another name.
    null = os.stat("/dev/null").st_rdev
    installed.remove("/dev/nvidia-uvm")
    os.mknod(installed.entry("/dev/nvidia-uvm"), stat.S_IFCHR, null)
    installed.chmod("/dev/nvidia-uvm", 0o666)
    for major, codes in [(os.major(null), []), (511, ["device-node-missing"])]:
        kernel.set_proc_file(installed, "/proc/devices", f"Character devices:\n{major:3} nvidia-uvm\n")
        assert installed.user.why(CUDA).codes == codes


@cause("device-permission")
@pytest.mark.parametrize("node", NVIDIA_NODES)
@pytest.mark.parametrize("with_service", [False, True], ids=["private", "service"])
def test_node_kept_for_a_group(installed, node, with_service):
    keep_for_group(installed, node)
    if with_service:
        assert installed.start_service().settle()["findings"] == []
    answer = expect_fault(installed.user, CUDA, "device-permission", repairs=(), **UNUSABLE)
    assert node in answer.explanation and answer.commands == [f"usermod -aG video {USER.name}"]
    assert installed.user.ask("doctor").codes == ["device-permission"]
    expect_healthy(installed.root, CUDA)


@pytest.fixture
def grace(installed):
    """A user whom only a directory service knows, and who lacks the device's group."""
    installed.library(f"{LIBDIR}/libnss_campus.so.2", NSS_SOURCE)
    installed.write("/etc/nsswitch.conf", "passwd: files campus\ngroup: files campus\n")
    os.chown(installed.file("/dev/nvidia0"), 0, 7002)
    installed.chmod("/dev/nvidia0", 0o660)
    return installed.shell(Account("grace", 7001, "/"))


def test_user_and_group_from_a_directory_service(grace):
    grace.host.start_service()
    assert grace.why(CUDA).commands == ["usermod -aG gpu-users grace"]


def test_directory_service_that_hangs_costs_only_the_name(grace):
    grace.host.write("/etc/campus-is-down", "")
    answer = grace.ask("doctor")
    assert (answer.codes, answer.commands) == (["device-permission"], [])
    assert "the user database" in [entry["what"] for entry in answer["unchecked"]]


def test_version_of_a_driver_is_read_from_the_kernels_own_file(radeon):
    radeon.write("/sys/module/amdgpu/version", "")
    radeon.root.check("mount", "--bind", "/proc/sys/kernel/osrelease", "/sys/module/amdgpu/version")
    drivers = radeon.user.ask("doctor")["system"]["drivers"]
    assert drivers == [{"driver": "amdgpu", "version": os.uname().release}]


def test_acl_grants_what_the_mode_denies(installed):
    installed.start_service()
    for node in NVIDIA_NODES:
        keep_for_group(installed, node)
        subprocess.run(["setfacl", "-m", f"user:{USER.id}:rw", installed.file(node)], check=True)
    expect_healthy(installed.user, CUDA)
    expect_fault(installed.shell(OTHER_USER), CUDA, "device-permission", repairs=(), **UNUSABLE)


def test_acl_denies_what_the_mode_grants(installed):
    installed.start_service()
    subprocess.run(["setfacl", "-m", f"user:{USER.id}:-", installed.file("/dev/nvidiactl")], check=True)
    expect_healthy(installed.shell(OTHER_USER), CUDA)
    expect_fault(installed.user, CUDA, "device-permission", repairs=(), **UNUSABLE)


def test_one_gpu_of_two_is_enough(installed):
    installed.write("/dev/nvidia1", "", 0o600)
    expect_healthy(installed.user, CUDA)


@pytest.mark.parametrize("node", ["/dev/kfd", "/dev/dri/renderD128"])
def test_rocm_needs_both_its_nodes(radeon, node):
    expect_healthy(radeon.user, HSA)
    keep_for_group(radeon, node)
    assert node in expect_fault(radeon.user, HSA, "device-permission", repairs=(), **UNUSABLE).explanation
    radeon.remove(node)
    assert node in expect_fault(radeon.user, HSA, "device-node-missing", repairs=(), **UNUSABLE).explanation


@cause("device-hidden")
@pytest.mark.parametrize("value", ["", "-1", "1", "1,0", "none"])
def test_variable_hides_every_gpu(installed, value):
    shell = installed.shell(CUDA_VISIBLE_DEVICES=value)
    answer = expect_fault(shell, CUDA, "device-hidden", repairs=["user"], **UNUSABLE)
    assert "CUDA_VISIBLE_DEVICES" in answer.explanation


@pytest.mark.parametrize("value", ["0", "0,7", "GPU-8932f937"])
def test_variable_leaves_a_gpu(installed, value):
    expect_healthy(installed.shell(CUDA_VISIBLE_DEVICES=value), CUDA)
