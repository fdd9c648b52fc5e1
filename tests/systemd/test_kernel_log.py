"""The sandboxed service and the kernel's messages in the system journal."""

import json
import os
import select

from harness.kernel_log import Journal, xid
from harness.service import wait_for
from harness.shell import PATIENCE_SECONDS

CARD = "0000:3b:00.0"


def next_event(watch):
    assert select.select([watch.stdout], [], [], PATIENCE_SECONDS)[0]
    return json.loads(watch.stdout.readline())["events"]


def test_xid_79_reaches_doctor_watch_history_and_the_journal(system):
    journal = Journal(system)
    watch = system.user.start("gpulibctl", "--json", "watch", bufsize=0)
    assert next_event(watch) == []

    # Like journald's own files, it is open to one group only.
    journal.log(xid(79, CARD[:-2], "GPU has fallen off the bus."), mode=0o640)
    assert os.stat(system.file(journal.directory)).st_gid != 0
    assert [(event["kind"], event["code"]) for event in next_event(watch)] == [("finding-began", "gpu-lost")]
    assert [event["code"] for event in system.history(CARD)] == ["gpu-lost"]
    doctor = json.loads(system.user.run("gpulibctl", "--json", "doctor").out)
    assert (doctor["findings"][0]["code"], doctor["findings"][0]["subject"]) == ("gpu-lost", CARD)
    wait_for(lambda: system.journal("GPULIB_CODE=gpu-lost", f"GPULIB_SUBJECT={CARD}"))

    system.root.check("gpulibctl", "clear", CARD)
    assert [(event["kind"], event["code"]) for event in next_event(watch)] == [("finding-ended", "gpu-lost")]
    system.systemctl("stop", "gpulibd.socket")
    watch.communicate(timeout=PATIENCE_SECONDS)
