"""A snapshot of the host that `doctor` is measured on, and `diff` of many such."""

import json
import os
import shlex
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from .common import Row, ratio_row
from .doctor import host_with_card, median_times
from .faults import Host
from .image import cost

TIME_GOAL, TIME_LIMIT = 3.5, 5
SIZE_GOAL, SIZE_LIMIT = 3, 5
FEW, MANY = 50, 500
GROWTH_GOAL, GROWTH_LIMIT = 10, 12
MEMORY_GOAL, MEMORY_LIMIT = 128, 256
LIBRARIES = ("libcusolver.so.12", "libcudnn.so.9", "libpocl.so.2", "libGLX_mesa.so.0")


def check_that_it_answers(host: Host, file: Path) -> None:
    """It may not be small because it lacks something."""
    for library in LIBRARIES:
        answer = json.loads(host.run(host.build / "gpulibctl", "why", library, "--json", "--from", file))
        if answer["verdict"] != "loads" or answer.get("unchecked"):
            sys.exit(f"the snapshot does not show that {library} loads")


def diff_cost(build: Path, scratch: Path, files: list[Path]) -> tuple[float, float]:
    """The last file is the odd one out."""
    command = shlex.join(map(str, [build / "gpulibctl", "diff", *files]))
    answer = scratch / "answer"
    result = cost(f"{command} >{shlex.quote(str(answer))} || [ $? = 1 ]", scratch)
    if files[-1].name not in answer.read_text():
        sys.exit("diff does not name the odd one out")
    return result


def measure_diff(build: Path, scratch: Path, usual: Path, odd: Path) -> Iterator[Row]:
    files = [scratch / f"node{n}.snap" for n in range(MANY - 1)]
    for file in files:
        os.link(usual, file)
    # The few come before and after, since the machine's speed may drift.
    before, many, after = (diff_cost(build, scratch, [*files[:n - 1], odd]) for n in (FEW, MANY, FEW))
    few = statistics.mean([before[0], after[0]])
    yield ratio_row(f"`diff` of {MANY} such snapshots", str(FEW), (many[0], few), GROWTH_GOAL, GROWTH_LIMIT)
    yield Row("Its peak memory in MiB", f"{many[1]:.1f} MiB", f"{FEW}: {before[1]:.1f} MiB", many[1],
              MEMORY_GOAL, MEMORY_LIMIT)


def measure(build: Path, scratch: Path) -> Iterator[Row]:
    if os.geteuid() != 0:
        sys.exit("the rows about snapshots need root; --only chooses others")
    scratch = scratch / "snapshots"
    scratch.mkdir()
    usual, odd = scratch / "usual.snap", scratch / "odd.snap"
    program = shlex.quote(str(build / "gpulibctl"))
    with host_with_card(build, scratch) as host:
        taking, doctor, replay = median_times(host, [f"{program} snapshot -o {shlex.quote(str(usual))}",
                                                     f"{program} doctor",
                                                     f"{program} doctor --from {shlex.quote(str(usual))}"])
        check_that_it_answers(host, usual)
        host.run("sh", "-c", '"$@" 2>/dev/null', "sh", build / "gpulibctl", "snapshot", "-o", odd,
                 OCL_ICD_VENDORS="/nowhere")
    size = usual.stat().st_size / 2**20
    yield ratio_row("`snapshot` with CUDA, cuDNN, Mesa and PoCL", "`doctor`", (taking, doctor), TIME_GOAL,
                    TIME_LIMIT)
    yield Row("Its size in MiB", f"{size:.2f} MiB", "", size, SIZE_GOAL, SIZE_LIMIT)
    yield ratio_row("`doctor --from` that snapshot", "`doctor`", (replay, doctor))
    yield from measure_diff(build, scratch, usual, odd)
