"""CDI files, by which container runtimes pass GPUs in. They have the shapes that the vendors' tools write."""

import json
import os
import stat

import pytest

from harness import kernel
from harness.expect import cause, expect_healthy
from harness.image import LIBDIR
from harness.standins import MODULE, OLDER

STALE = "stale-container-spec"
STATIC = "/etc/cdi/nvidia.yaml"
HOOK = "/usr/bin/nvidia-cdi-hook"


def as_yaml(value, indent=""):
    if isinstance(value, dict):
        return "".join(f"\n{indent}{key}:{as_yaml(item, indent + '  ')}" for key, item in value.items())
    if isinstance(value, list):
        return "".join(f"\n{indent}- {as_yaml(item, indent + '  ').lstrip()}" for item in value)
    return f" {json.dumps(value)}"


def nodes(*entries):
    return {"deviceNodes": [{"path": entry} if isinstance(entry, str) else entry for entry in entries]}


def mounts(*paths):
    return {"mounts": [{"hostPath": path, "containerPath": path, "options": ["bind"]} for path in paths]}


def spec(version=MODULE, devices=("0", "all"), kind="nvidia.com/gpu", node="/dev/nvidia0", **edits):
    if not isinstance(devices, dict):
        devices = {name: nodes(node) for name in devices}
    return {"cdiVersion": "0.5.0", "kind": kind,
            "devices": [{"name": name, "containerEdits": own} for name, own in devices.items()],
            "containerEdits": {**(mounts(f"{LIBDIR}/libcuda.so.{version}") if version else {"env": ["A=b"]}),
                               **edits}}


def write(host, path, content):
    host.write(path, json.dumps(content) if path.endswith(".json") else f"---{as_yaml(content)}\n")


def findings(host):
    return [(finding["subject"], finding["severity"]) for finding in host.user.ask("doctor")["findings"]
            if finding["code"] == STALE]


@cause("stale-container-spec")
@pytest.mark.parametrize("path", [STATIC, "/run/cdi/nvidia.json"])
def test_file_from_before_a_driver_upgrade(installed, path):
    write(installed, path, spec())
    assert findings(installed) == []

    write(installed, path, spec(OLDER))
    answer = installed.user.ask("doctor")
    assert (answer.codes, answer.status) == ([STALE], 1)
    assert f"libcuda.so.{OLDER}" in answer.explanation
    assert answer.commands == [f"nvidia-ctk cdi generate --output={path}"]
    expect_healthy(installed.user, "libcuda.so.1")


@pytest.mark.parametrize("fresh", ["/run/cdi/nvidia.yaml", "/run/cdi/gpu.json"])
def test_device_is_taken_from_the_later_directory(installed, fresh):
    write(installed, STATIC, spec(OLDER))
    write(installed, fresh, spec())
    assert findings(installed) == []
    write(installed, fresh, spec(devices=["all"]))
    assert findings(installed) == [(STATIC, "warning")]
    write(installed, fresh, spec(kind="management.nvidia.com/gpu"))
    assert findings(installed) == [(STATIC, "error")]
    write(installed, STATIC, spec())
    write(installed, fresh, spec(OLDER))
    assert findings(installed) == [(fresh, "error")]


def test_device_that_two_files_of_a_directory_define(installed):
    write(installed, STATIC, spec())
    write(installed, "/etc/cdi/nvidia.json", spec(OLDER))
    answer = installed.user.ask("doctor")
    assert (answer.codes, answer.cause["subject"]) == ([STALE], "/etc/cdi/nvidia.json")
    assert installed.user.follow(answer.hints[0]).ask("doctor").codes == []


@pytest.mark.unfit(description="whoever says that a GPU does not work is told first that it has no driver")
def test_file_under_wsl(host):
    host.unload_module()
    host.set_gpu(0x1414, 0x008e)
    host.write("/dev/dxg", "")
    write(host, STATIC, spec(OLDER, node="/dev/dxg"))
    assert host.user.ask("doctor").codes == [STALE]


def test_refused_file_hurts_unless_another_stands_in(installed):
    installed.write(STATIC, "cdiVersion: 0.5.0\nkind: nvidia.com/gpu\ndevices:\n\t- name: all\n")
    answer = installed.user.ask("doctor")
    assert (answer.codes, answer.status) == ([STALE], 1)
    assert "line 4: found character that cannot start any token" in answer.explanation

    write(installed, "/run/cdi/nvidia.yaml", spec())
    answer = installed.user.ask("doctor")
    assert (answer.codes, answer.cause["subject"]) == ([], STATIC)
    assert findings(installed.user.follow(answer.hints[0]).host) == []


def test_refused_file_overrides_nothing(installed):
    write(installed, STATIC, spec(OLDER))
    write(installed, "/run/cdi/nvidia.yaml", {**spec(), "comment": "fresh"})
    assert findings(installed)[0] == (STATIC, "error")


def test_nodes_that_are_gone_and_nodes_that_are_yet_to_come(installed):
    write(installed, STATIC, spec(**nodes("/dev/nvidiactl", "/dev/nvidia-modeset")))
    assert findings(installed) == [(STATIC, "note")]
    answer = installed.user.ask("explain", 'failed to stat CDI host device "/dev/nvidia-modeset"')
    assert (answer.cause["subject"], answer.status) == (STATIC, 1)
    assert "nvidia-ctk system create-device-nodes" in answer.commands[-1]

    write(installed, STATIC, spec(devices={
        "0": nodes("/dev/nvidia0", {"path": "/dev/nvidiactl", "hostPath": "/dev/dri/card7"}),
        "1": nodes("/dev/nvidia1")}))
    answer = installed.user.ask("doctor")
    assert (answer.codes, answer.status) == ([STALE], 1)
    assert "/dev/dri/card7" in answer.explanation and "/dev/nvidia1" in answer.explanation


def test_major_number_of_an_earlier_boot(installed):
    null = os.stat("/dev/null").st_rdev
    os.mknod(installed.entry("/dev/nvidia-uvm-tools"), stat.S_IFCHR, null)
    node = {"path": "/dev/nvidia-uvm-tools", "major": os.major(null), "minor": os.minor(null)}
    write(installed, STATIC, spec(**nodes(node)))
    assert findings(installed) == []

    write(installed, STATIC, spec(**nodes({**node, "major": 509})))
    answer = installed.user.ask("doctor")
    assert answer.codes == [STALE]
    assert "is 1:3 and not 509:3" in answer.explanation


def test_hook_whose_program_is_gone(installed):
    write(installed, STATIC, spec(hooks=[{"hookName": "createContainer", "path": HOOK}]))
    installed.write("/usr/bin/nvidia-ctk", "", 0o755)
    assert findings(installed) == [(STATIC, "error")]

    installed.remove("/usr/bin/nvidia-ctk")
    answer = installed.user.ask("doctor")
    assert (answer.cause["severity"], HOOK in answer.explanation) == ("warning", True)
    assert findings(installed.user.follow(answer.hints[0]).host) == []


def test_socket_of_a_stopped_service(installed):
    write(installed, STATIC, spec(**mounts("/run/nvidia-persistenced/socket")))
    assert findings(installed) == [(STATIC, "warning")]
    installed.write("/run/nvidia-persistenced/socket", "")
    assert findings(installed) == []


@pytest.mark.parametrize("vendor, driver, path, kind, command", [
    (kernel.AMD, "amdgpu", "/etc/cdi/amd.json", "amd.com/gpu",
     "amd-ctk cdi generate --output=/etc/cdi/amd.json"),
    (kernel.INTEL, "i915", "/etc/cdi/intel.com-gpu.yaml", "intel.com/gpu", "intel-cdi-specs-generator gpu")])
def test_other_vendors_file(installed, vendor, driver, path, kind, command):
    write(installed, path, spec(None, kind=kind, node={"path": "/dev/dri/card5", "type": "c"}))
    assert findings(installed) == []

    kernel.add_card(installed, "0000:03:00.0", vendor, 0x56a0, driver)
    answer = installed.user.ask("doctor")
    assert (answer.codes, answer.commands) == ([STALE], [command])
    installed.write("/dev/dri/card5", "")
    assert findings(installed) == []


def test_file_of_eight_gpus_with_mig_is_read_to_its_end(installed):
    def instance(gpu, number):
        capabilities = (f"/dev/nvidia-caps/nvidia-cap{gpu * 135 + number * 9 + offset}" for offset in (3, 4))
        return nodes(*({"path": path, "major": 234, "minor": 3, "fileMode": 292, "permissions": "rwm"}
                       for path in ("/dev/nvidia0", *capabilities)))

    devices = {name: instance(gpu, number) for gpu in range(8) for number in range(7)
               for name in (f"{gpu}:{number}", f"MIG-{gpu:08}-{number:04}-5f7a-b1c3-0123456789ab")}
    every_node = [node for edits in devices.values() for node in edits["deviceNodes"]]
    devices["all"] = nodes(*every_node, "/dev/dri/card9")
    write(installed, STATIC, spec(devices=devices, **mounts(*[f"{LIBDIR}/libcuda.so.{MODULE}"] * 80)))
    answer = installed.user.ask("doctor")
    assert (answer.codes, answer.cause["evidence"]) == ([STALE], ["There is no /dev/dri/card9."])


@pytest.mark.unfit(replay="the machine that replays it has the library that this host lacks")
def test_what_cannot_be_read_is_not_checked(installed):
    write(installed, "/etc/cdi/nvidia.json", spec(OLDER))
    write(installed, "/run/cdi/nvidia.yaml", spec())
    installed.remove(f"{LIBDIR}/libyaml-0.so.2")
    answer = installed.user.ask("doctor")
    assert "libyaml-0.so.2" in json.dumps(answer["unchecked"])
    assert [finding["severity"] for finding in answer.alarms] == ["warning"]
