"""The HealthCheckProgram under a real Slurm."""

import pytest

from harness import kernel
from harness.image import LIBDIR
from harness.kernel_log import Kmsg, xid
from harness.service import wait_for

from .slurm import NODE, Slurm
from .support import break_driver, break_link, mend_driver

pytestmark = pytest.mark.slow


@pytest.fixture
def slurm(node, source, tmp_path):
    return Slurm(node, source, tmp_path, interval=0)


def after_check(slurm):
    result = slurm.health_check()
    assert result.returncode == 0, result.stderr
    return slurm.state()


def test_slurmd_drains_and_resumes_the_node(node, source, tmp_path):
    slurm = Slurm(node, source, tmp_path, interval=1)
    break_driver(node)
    _, reason = slurm.wait_for_state("drained")
    cause = node.root.ask("doctor").cause
    assert reason.startswith(f"gpulib: {cause['code']}: {cause['summary']}")
    assert slurm.run("srun", "--immediate", "true").returncode != 0
    mend_driver(node)
    assert slurm.wait_for_state("idle") == ("idle", "none")
    assert slurm.run("srun", "echo", "ran").stdout == "ran\n"


def test_stray_link_drains_nothing(node, slurm):
    break_link(node)
    assert after_check(slurm)[0] == "idle"


@pytest.mark.parametrize("state, name", [("DRAIN", "drained"), ("DOWN", "down")])
def test_somebody_elses_reason_is_neither_replaced_nor_lifted(node, slurm, state, name):
    slurm.update(f"State={state}", "Reason=new fans")
    break_driver(node)
    assert after_check(slurm) == (name, "new fans")
    mend_driver(node)
    assert after_check(slurm) == (name, "new fans")


def test_administrator_takes_over_by_editing_the_reason(node, slurm):
    break_driver(node)
    reason = after_check(slurm)[1] + " card on order"
    slurm.update("State=DRAIN", f"Reason={reason}")
    mend_driver(node)
    assert after_check(slurm) == ("drained", reason)


def test_reason_follows_the_fault_and_stays_text(node, slurm):
    break_driver(node)
    after_check(slurm)
    mend_driver(node)
    node.remove(f"{LIBDIR}/libcuda.so.{kernel.MODULE}")
    node.link(f"{LIBDIR}/libcuda.so.1", '$(false) "*" State=RESUME [a@1]')
    state, reason = after_check(slurm)
    assert state == "drained" and '$(false) "*" State=RESUME [a@1]' in reason
    kernel.driver(node)
    assert after_check(slurm)[0] == "idle"


def test_no_answer_changes_nothing(node, slurm):
    break_driver(node)
    drained = after_check(slurm)
    mend_driver(node)
    node.remove("/usr/bin/gpulibd")
    assert f"{NODE} is left as it is: could not check" in slurm.health_check().stderr
    assert slurm.state() == drained


def test_lost_gpu_stays_drained_while_the_service_is_down(node, slurm):
    log = Kmsg(node)
    service = node.start_service()
    log.log(xid(79))
    wait_for(lambda: after_check(slurm)[1].startswith("gpulib: gpu-lost: "))
    service.stop()
    assert "stays drained" in slurm.health_check().stderr and slurm.state()[0] == "drained"
    node.root.check("gpulibctl", "clear")
    node.start_service()
    assert after_check(slurm)[0] == "idle"
