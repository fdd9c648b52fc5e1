"""The same work on a made-up host of the usual size, and on one with ten times the libraries."""

import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .common import ROUNDS, Row, connect, ratio_row, receive, request, running_service

USUAL_DIRECTORIES = 50
FILES_IN_A_DIRECTORY = 40
# One directory in so many is among the loader's own, and one file in so many is a GPU library.
STRIDE = 5
SOCKET = "run/gpulib/io.gpulib.Host"
ENTER = 'mount --rbind /proc "$0/proc" && exec /usr/sbin/chroot "$0" "$@"'


def name_of(number: int) -> str:
    return f"lib{'other' if number % STRIDE else 'nppi_'}{number:05}.so.1"


def compile_template(scratch: Path) -> bytes:
    output = scratch / "template"
    subprocess.run(["cc", "-shared", "-s", "-xc", "-", f"-Wl,-soname,{name_of(0)}", "-o", output],
                   input=b'int puts(const char *); int work(void) { return puts(""); }', check=True)
    return output.read_bytes()


class Root:
    def __init__(self, top: Path, build: Path, template: bytes, n_directories: int):
        self.top = top
        for directory in ("bin", "etc", "proc", "run", "var/lib", "sys/bus/pci/devices"):
            (top / directory).mkdir(parents=True)
        programs = [shutil.copy(path, top / "bin") for path in (build / "gpulibd", build / "gpulibctl")]
        listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout
        for path in re.findall(r"/(\S+) \(0x", listing):
            (top / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(f"/{path}", top / path)

        directories = [f"opt/cuda-{number}/lib64" for number in range(n_directories)]
        for index, directory in enumerate(directories):
            (top / directory).mkdir(parents=True)
            for name in map(name_of, range(index * FILES_IN_A_DIRECTORY, (index + 1) * FILES_IN_A_DIRECTORY)):
                (top / directory / name).write_bytes(template.replace(name_of(0).encode(), name.encode()))
        (top / "etc/ld.so.conf").write_text("".join(f"/{directory}\n" for directory in directories[::STRIDE]))
        subprocess.run(["unshare", "--map-root-user", "/sbin/ldconfig", "-r", top], check=True)

    def command(self, *words: str) -> list[str]:
        return ["unshare", "--map-root-user", "--mount", "sh", "-c", ENTER, str(self.top), *words]

    def start_up(self) -> float:
        shutil.rmtree(self.top / "var/lib/gpulib", ignore_errors=True)
        start = time.perf_counter()
        with running_service(self.command("/bin/gpulibd"), self.top / SOCKET):
            return time.perf_counter() - start - self.entering()

    def entering(self) -> float:
        """What the namespace costs, and gpulib does not."""
        return self.time_of("--version")

    def time_of(self, word: str) -> float:
        start = time.perf_counter()
        result = subprocess.run(self.command("/bin/gpulibctl", word), stdout=subprocess.PIPE,
                                env={"PATH": "/usr/bin:/bin"})
        if result.returncode != 0:
            sys.exit(f"gpulibctl {word} fails in {self.top}:\n{result.stdout.decode()}")
        return time.perf_counter() - start

    def doctor(self) -> float:
        return self.time_of("doctor") - self.entering()

    def one_change(self) -> float:
        """The service's processor time from the replacing of a library to its event."""
        file = self.top / "opt/cuda-0/lib64" / name_of(0)
        costs = []
        with running_service(self.command("/bin/gpulibd"), self.top / SOCKET) as pid, \
                connect(self.top / SOCKET) as watch:
            watch.send(request("Watch", more=True))
            receive(watch)
            for _ in range(ROUNDS):
                before = processor_time(pid)
                Path(shutil.copy(file, self.top / "draft")).rename(file)
                if name_of(0).encode() not in receive(watch):
                    sys.exit("the service tells of another change")
                costs.append(processor_time(pid) - before)
        return statistics.median(costs)


def processor_time(pid: int) -> float:
    """Once it has finished what follows an event."""
    time.sleep(0.3)
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def measure(build: Path, scratch: Path) -> Iterator[Row]:
    template = compile_template(scratch)
    usual = Root(scratch / "usual", build, template, USUAL_DIRECTORIES)
    large = Root(scratch / "large", build, template, 10 * USUAL_DIRECTORIES)

    def medians(work: Callable[[Root], float]) -> tuple[float, float]:
        pairs = [(work(large), work(usual)) for _ in range(ROUNDS)]
        return statistics.median(pair[0] for pair in pairs), statistics.median(pair[1] for pair in pairs)

    yield ratio_row("The first scan of 20,000 files", "2,000", medians(Root.start_up), 10, 12)
    yield ratio_row("`doctor` on 20,000 files", "2,000", medians(Root.doctor), 10, 12)
    yield ratio_row("One changed file among 20,000", "2,000", (large.one_change(), usual.one_change()), 1, 2)
