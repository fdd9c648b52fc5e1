"""Questions about this machine's real libraries, beside the tools that people would use instead."""

import json
import shlex
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .common import ROUNDS, Row, connect, ratio_row, receive, request, running_service

RUNS_IN_A_ROUND = 20
EXCHANGES_IN_A_ROUND = 500


@dataclass(frozen=True)
class Bench:
    build: Path
    scratch: Path
    directory: Path | None  # for LD_LIBRARY_PATH

    @property
    def variables(self) -> dict[str, str]:
        return {"LD_LIBRARY_PATH": str(self.directory)} if self.directory else {}

    def run(self, *command: str) -> str:
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(Path.home()),
                       "GPULIB_SOCKET": str(self.scratch / "socket"), **self.variables}
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True).stdout

    def median_times(self, *commands: list[str]) -> tuple[float, float]:
        """Rounds alternate between the two commands, so that a change in load hits both."""
        times: tuple[list[float], list[float]] = ([], [])
        report = self.scratch / "report.json"
        for _ in range(ROUNDS):
            self.run("sh", "-c", '"$@" 2>/dev/null', "sh", "hyperfine", "--shell=none", "--warmup=3",
                     f"--runs={RUNS_IN_A_ROUND}", f"--export-json={report}", *map(shlex.join, commands))
            for samples, result in zip(times, json.loads(report.read_text())["results"], strict=True):
                samples.extend(result["times"])
            report.unlink()
        return statistics.median(times[0]), statistics.median(times[1])

    def question(self, name: str, answerer: str) -> tuple[list[str], list[str]]:
        """The command, and the paths of the library and of those that it opens later."""
        command = [str(self.build / "gpulibctl"), "why", name]
        answer = json.loads(self.run(*command, "--json"))
        if (answer["verdict"], answer["answered_by"]) != ("loads", answerer):
            sys.exit(f"{name}: the verdict is {answer['verdict']}, from the {answer['answered_by']} instance")
        return command, [answer["path"], *(part["path"] for part in answer["opened_later"] if part["path"])]


def exchange_times(message: bytes, *connections: socket.socket) -> tuple[float, float]:
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(ROUNDS):
        for samples, connection in zip(times, connections):
            for _ in range(EXCHANGES_IN_A_ROUND):
                start = time.perf_counter()
                connection.send(message)
                receive(connection)
                samples.append(time.perf_counter() - start)
    return statistics.median(times[0]), statistics.median(times[1])


def measure_alone(bench: Bench, name: str) -> Iterator[Row]:
    why, paths = bench.question(name, "private")
    against = f"`ldd -r` on the same {len(paths)} files" if paths[1:] else "`ldd -r`"
    times = bench.median_times(why, ["ldd", "-r", *paths])
    yield ratio_row(f"`why {name}`, no service", against, times, 1 / 4, 1 / 2)
    if paths[1:]:
        yield ratio_row("The same", "`ldd -r` on the first alone",
                        bench.median_times(why, ["ldd", "-r", paths[0]]))


def measure_served(bench: Bench, name: str) -> Iterator[Row]:
    why, (path, *_) = bench.question(name, "system")
    times = bench.median_times(why, ["libtree", path])
    yield ratio_row(f"`why {name}`, service running", "`libtree`", times, 1.0, 1.25)

    message = request("Resolve", name=name, context={"environment": bench.variables})
    ours, theirs = socket.socketpair()
    with subprocess.Popen(["cat"], stdin=theirs.fileno(), stdout=theirs.fileno()), ours, theirs, \
            connect(bench.scratch / "socket") as service:
        service.send(message)
        if path.encode() not in receive(service):
            sys.exit(f"the service does not resolve {name} to {path}")
        resolve, echo = exchange_times(message, service, ours)
    work = f"`Resolve` of `{name}` on an open socket"
    yield ratio_row(work, "`libtree`", (resolve, times[1]), 1 / 25, 1 / 10)
    yield ratio_row("The same", "an echo by `cat`", (resolve, echo))


def resident_mebibytes(pid: int) -> float:
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(fields["VmRSS"].split()[0]) / 1024


def measure(build: Path, scratch: Path, libraries: list[str]) -> Iterator[Row]:
    """A library is a name that the loader finds, or a path, whose directory goes on LD_LIBRARY_PATH."""
    benches = {Path(library).name: Bench(build, scratch, Path(library).absolute().parent if "/" in library
                                         else None) for library in libraries}
    for name, bench in benches.items():
        yield from measure_alone(bench, name)

    (scratch / "conf").write_text("".join(f"ExtraDirectory={bench.directory}\n"
                                          for bench in benches.values() if bench.directory))
    with running_service([build / "gpulibd", "--socket", scratch / "socket", "--config", scratch / "conf",
                          "--state-directory", scratch / "state"], scratch / "socket") as pid:
        for name, bench in benches.items():
            yield from measure_served(bench, name)
        time.sleep(1)
        resident = resident_mebibytes(pid)
    yield Row("Resident memory in MiB, idle afterwards", f"{resident:.1f} MiB", "", resident, 8, 16)
