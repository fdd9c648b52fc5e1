"""gpulib-ready.service, as a GPU service meets it."""

from harness.image import LIBDIR
from harness.kernel_log import Journal, xid
from harness.service import wait_for

UNIT = """
[Unit]
Requires=gpulib-ready.service
After=gpulib-ready.service
StartLimitIntervalSec=0
[Service]
ExecStart=/bin/sleep infinity
"""


def restarts(system):
    system.write("/etc/systemd/system/infer.service", UNIT)
    system.systemctl("daemon-reload")
    system.systemctl("stop", "infer.service")
    started = system.root.run("systemctl", "start", "infer.service").status == 0
    assert (system.show("ActiveState", "infer.service") == "active") == started
    return started


def test_verify_has_nothing_to_say(installed):
    assert installed.root.run("systemd-analyze", "verify", "--recursive-errors=no", "--man=no",
                              "gpulib-ready.service") == (0, "", "")


def test_blocking_fault_keeps_a_service_from_starting_until_it_is_repaired(system):
    system.link(f"{LIBDIR}/libcublas.so.12", "gone")
    assert restarts(system)

    Journal(system).log(xid(79), mode=0o640)
    wait_for(lambda: "gpu-lost" in system.root.ask("doctor").codes)
    assert not restarts(system)
    said = " ".join(str(entry["MESSAGE"]) for entry in system.journal("--unit=gpulib-ready.service"))
    assert "[gpu-lost]" in said and "gpulibctl clear" in said and "dangling-symlink" not in said

    system.root.check("gpulibctl", "clear")
    assert restarts(system)


def test_check_that_cannot_be_made_stops_nobody(installed):
    installed.remove("/usr/local/bin/gpulibd")
    assert restarts(installed)
