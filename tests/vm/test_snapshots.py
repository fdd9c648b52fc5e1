"""Snapshots of the guest answer as the guest does. These are also the states of tests/snapshots.

GPULIB_KEEP_SNAPSHOTS=1 runs all of them, and writes the files that are missing there.
"""

import os

import pytest

from harness.kernel_log import xid
from harness.snapshots import take
from snapshots import cases
from vm import takes_minutes
from vm.cards import K80, T4_FOR_EITHER_DRIVER

KEEPS = os.environ.get("GPULIB_KEEP_SNAPSHOTS")


def sound(machine):
    machine.root.sh("nvidia-modprobe -c0 -c255; nvidia-modprobe -u -c0")


def logged_fault(machine):
    machine.say(xid(79, machine.card.address.removesuffix(".0")))


def closed_nodes(machine):
    machine.write("/etc/modprobe.d/nodes.conf",
                  "options nvidia-current NVreg_DeviceFileGID=44 NVreg_DeviceFileMode=0660\n")
    machine.unload_driver()
    sound(machine)


def blacklisted(machine):
    machine.unload_driver()
    machine.write("/etc/modprobe.d/off.conf", "alias nvidia-current off\n")


def refused_card(machine):
    machine.set_cards(K80, udev=False)
    machine.root.check("gpulibctl", "clear")
    assert machine.root.run("modprobe", "nvidia").status != 0


def nouveau(machine):
    machine.set_cards(T4_FOR_EITHER_DRIVER, udev=False)
    machine.root.check("modprobe", "nouveau")
    assert machine.driver_of(machine.card) == "nouveau"


def gist(answer):
    """Without the words, in which a snapshot has replaced names."""
    return answer.get("verdict"), [entry["what"] for entry in answer.get("unchecked", ())], [
        (finding["code"], finding["severity"], finding["subject"],
         [hint["verified"] for hint in finding["hints"]])
        for finding in answer["findings"]]


@pytest.mark.parametrize("state", [logged_fault, *(
    pytest.param(state, marks=() if KEEPS else takes_minutes)
    for state in (sound, closed_nodes, blacklisted, refused_card, nouveau))])
def test_replay_agrees_with_the_guest(machine, state, build, tmp_path):
    name = "vm-" + state.__name__.replace("_", "-")
    state(machine)
    machine.kernel_log()
    machine.settle()
    file = tmp_path / "snapshot"
    file.write_bytes(take(machine.user))

    for question in cases.questions_of(name):
        live = machine.user.ask(*question["ask"])
        cases.expect(question, live)
        replayed = cases.replay(build, file, question)
        assert (replayed.status, gist(replayed)) == (live.status, gist(live))

    if KEEPS and not cases.file_of(name).exists():
        cases.file_of(name).write_bytes(file.read_bytes())
        # One stays as gpulib wrote it.
        if state is not sound:
            cases.shrink(build, name)
