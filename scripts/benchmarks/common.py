"""A row of the table, and a running service."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 10


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    theirs: str
    figure: float
    goal: float | None = None
    limit: float | None = None

    def __str__(self) -> str:
        cells = [self.work, self.ours, self.theirs, f"{self.figure:.3g}",
                 *(f"{bound:.3g}" if bound else "" for bound in (self.goal, self.limit))]
        return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def ratio_row(work: str, against: str, times: tuple[float, float], *bounds: float) -> Row:
    ours, theirs = times
    return Row(work, duration(ours), f"{against}: {duration(theirs)}", ours / theirs, *bounds)


def request(method: str, more: bool = False, **parameters: object) -> bytes:
    return json.dumps({"method": f"io.gpulib.Host.{method}", "parameters": parameters,
                       "more": more}).encode() + b"\0"


def receive(connection: socket.socket) -> bytes:
    message = b""
    while not message.endswith(b"\0"):
        if not (chunk := connection.recv(1 << 16)):
            sys.exit("gpulibd has hung up")
        message += chunk
    return message


def connect(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(path))
    return connection


def answers(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        return connection.connect_ex(str(path)) == 0


@contextmanager
def running_service(command: Sequence[str | Path], socket_path: Path) -> Iterator[int]:
    """Yields the process id once the first scan is done."""
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as service:
        try:
            while not answers(socket_path):
                if service.poll() is not None:
                    sys.exit("gpulibd did not start")
                time.sleep(0.001)
            yield service.pid
        finally:
            service.terminate()
