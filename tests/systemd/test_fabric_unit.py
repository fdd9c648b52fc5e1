"""The service's sandbox hides processes, and still has to see the fabric manager's unit stop and start."""

from harness import kernel, standins
from harness.host import ADDRESS, NVIDIA, NVIDIA_NODES
from harness.service import wait_for

UNIT = "nvidia-fabricmanager.service"


def become_a_node_with_nvswitches(system):
    system.remove("/run/systemd/container")
    system.root.check("mount", "-o", "remount,bind,rw", "/run/host")
    system.remove("/run/host/container-manager")
    system.mkdir("/var/sys/fs/cgroup")
    system.root.check("mount", "--rbind", "/sys/fs/cgroup", "/var/sys/fs/cgroup")
    system.root.check("mount", "--rbind", "/var/sys", "/sys")
    kernel.add_card(system, ADDRESS, NVIDIA, 0x2330, "nvidia")
    system.mkdir("/sys/bus/pci/drivers/nvidia-nvswitch/0000:c4:00.0")
    system.write("/sys/module/nvidia/version", f"{standins.MODULE}\n")
    for node in NVIDIA_NODES:
        system.write(node, "", 0o666)
    standins.driver(system)


def test_periodic_check_follows_the_unit_and_the_hint_starts_it(installed):
    def codes():
        return [finding["code"] for finding in installed.status()["findings"]]

    become_a_node_with_nvswitches(installed)
    installed.write(f"/usr/lib/systemd/system/{UNIT}",
                    "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n")
    installed.write("/etc/gpulib/gpulibd.conf", "CheckInterval=1s\n")
    installed.systemctl("enable", "--now", "gpulibd.service")
    wait_for(lambda: codes() == ["fabric-manager-missing"], installed.status)
    answer = installed.user.why("libcuda.so.1")
    assert answer.codes == ["fabric-manager-missing"]

    installed.root.paste(answer.hints[0]["commands"])
    assert installed.user.why("libcuda.so.1").codes == []
    wait_for(lambda: codes() == [], installed.status)
