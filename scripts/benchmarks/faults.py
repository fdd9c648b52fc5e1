"""This machine's real libraries with one thing broken, beside the same question on the sound machine.

Each host is a mount namespace with overlays on /etc and /usr, so the machine's own files stay as they are.
That takes the real root: in a user namespace root's files are nobody's, and root's repairs are not tried."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .common import ROUNDS, Row, ratio_row

GOAL, LIMIT = 2, 5
RUNS_IN_A_ROUND = 10
DPKG_LISTS = Path("/var/lib/dpkg/info")
MANY_PACKAGES = 12000
MANY_DIRECTORIES = 300

ENTER = """
for top in etc usr; do
    mkdir "$1/$top" "$1/$top.work"
    mount -t overlay overlay -o "lowerdir=/$top,upperdir=$1/$top,workdir=$1/$top.work" "/$top"
done
mount -t tmpfs -o mode=755 tmpfs /opt
mount --bind -o ro "$2" /var/lib/dpkg/info
ldconfig
echo ready
exec cat
"""

# A fault's script has these, and the real path and the directory of the library in $file and $home.
WORDS = """
stand_in() {
    mkdir -p "${1%/*}"
    echo 'OLD { *; };' >/opt/versions
    echo 'int f(void) { return 0; }' |
        cc -shared -fPIC -xc - -o "$1" -Wl,-soname,"$2" -Wl,--version-script=/opt/versions
    [ "${1##*/}" = "$2" ] || ln -s "${1##*/}" "${1%/*}/$2"
}
register_first() { sed -i "1i $1" /etc/ld.so.conf; ldconfig; }
unregister() {
    for conf in /etc/ld.so.conf /etc/ld.so.conf.d/*.conf; do
        while read -r line; do
            [ "$line" -ef "$1" ] || echo "$line"
        done <"$conf" >/opt/kept
        cp /opt/kept "$conf"
    done
    ldconfig
}
"""


@dataclass(frozen=True)
class Fault:
    title: str
    library: str
    cause: str
    script: str
    variables: dict[str, str] = field(default_factory=dict)
    bounds: tuple[float, ...] = (GOAL, LIMIT)


# libcurand needs no other part of the toolkit, so it has the cheapest healthy answer, and the hardest ratio.
FAULTS = [
    Fault("Off the search path", "libcurand.so.10", "not-on-search-path", 'unregister "$home"'),
    Fault("Off the search path", "libcusolver.so.12", "not-on-search-path", 'unregister "$home"'),
    Fault("Off the search path, and `/usr/lib` changed since `ldconfig`", "libcurand.so.10",
          "not-on-search-path", 'unregister "$home"; touch /usr/lib/*-linux-gnu'),
    Fault("A dangling link", "libcurand.so.10", "dangling-symlink",
          'mv "$file" "$home/libcurand.so.10.99"; ln -sf libcurand.so.10.1 "$home/libcurand.so.10"'),
    Fault("Removed", "libcurand.so.10", "not-installed", 'rm "$home"/libcurand.so*; ldconfig'),
    Fault("Cut short, of no package", "libcurand.so.10", "invalid-file",
          'head -c 9999 "$file" >/opt/cut; mv /opt/cut "$file"'),
    Fault("Cut short, of a package", "libpocl.so.2", "invalid-file", 'truncate -s 9999 "$file"'),
    Fault("An older nvJitLink on `LD_LIBRARY_PATH`", "libcusolver.so.12", "shadowed",
          'for link in "$home"/libnvJitLink.so.??; do stand_in "/opt/old/${link##*/}" "${link##*/}"; done',
          {"LD_LIBRARY_PATH": "/opt/old"}),
    Fault("An older libstdc++ in `ld.so.conf`", "libcudnn.so.9", "shadowed",
          "stand_in /opt/old/libstdc++.so.6.0.20 libstdc++.so.6; register_first /opt/old"),
    Fault("Two files of an older cuDNN in `ld.so.conf`", "libcudnn.so.9", "shadowed",
          "for name in libcudnn libcudnn_ops; do stand_in /opt/old/$name.so.9.0.0 $name.so.9; done;"
          "register_first /opt/old"),
    # These two are known to be slow, and have no limit. docs/performance.md says why.
    Fault("Off the search path, and the cache older than every library", "libcurand.so.10",
          "not-on-search-path", 'unregister "$home"; touch -d @1 /etc/ld.so.cache', bounds=(GOAL,)),
    Fault("Cut short in `/usr/lib`, of no package", "libcurand.so.10", "invalid-file",
          'head -c 9999 "$file" >/usr/lib/libcurand.so.10; rm "$home"/libcurand.so*; ldconfig 2>&-',
          bounds=(GOAL,)),
]


@dataclass(frozen=True)
class Host:
    pid: int
    build: Path
    scratch: Path

    def run(self, *command: str | Path, **variables: str) -> str:
        environment = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "HOME": str(Path.home()),
                       "GPULIB_SOCKET": str(self.scratch / "no-socket"), **variables}
        return subprocess.run(["nsenter", f"--target={self.pid}", "--mount", *command], env=environment,
                              stdout=subprocess.PIPE, text=True).stdout

    def answer(self, library: str, **variables: str) -> Any:
        return json.loads(self.run(self.build / "gpulibctl", "why", library, "--json", **variables))

    def spoil(self, fault: Fault) -> None:
        sound = self.answer(fault.library)
        if sound["verdict"] != "loads":
            sys.exit(f"{fault.library}: the verdict on the sound host is {sound['verdict']}")
        self.run("bash", "-ec", WORDS + fault.script, file=sound["real_path"],
                 home=os.path.dirname(sound["real_path"]))
        causes = [finding["code"] for finding in self.answer(fault.library, **fault.variables)["findings"]]
        if fault.cause not in causes:
            sys.exit(f"{fault.title}: the causes are {causes}, and not {fault.cause}")

    def times(self, library: str, **variables: str) -> list[float]:
        report = self.scratch / "report.json"
        self.run("sh", "-c", '"$@" 2>/dev/null', "sh", "hyperfine", "--shell=none", "--ignore-failure",
                 "--warmup=2", f"--runs={RUNS_IN_A_ROUND}", f"--export-json={report}",
                 f"'{self.build}/gpulibctl' why {library}", **variables)
        times: list[float] = json.loads(report.read_text())["results"][0]["times"]
        report.unlink()
        return times


@contextmanager
def throwaway_host(build: Path, scratch: Path, lists: Path) -> Iterator[Host]:
    with tempfile.TemporaryDirectory(dir=scratch) as layers, \
            subprocess.Popen(["unshare", "--mount", "--propagation=private", "sh", "-ec", ENTER, "sh", layers,
                              lists], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout or not holder.stdout.readline():
            sys.exit("the throwaway host could not be made")
        yield Host(holder.pid, build, scratch)


def grown_database(scratch: Path) -> Path:
    """This machine's, with its packages repeated under other names and with other files."""
    grown = Path(shutil.copytree(DPKG_LISTS, scratch / "info"))
    files: dict[str, list[Path]] = {}
    for path in sorted(DPKG_LISTS.glob("*.*")):
        files.setdefault(path.stem, []).append(path)
    packages = list(files.values())
    for number in range(MANY_PACKAGES - len(packages)):
        for path in packages[number % len(packages)]:
            text = path.read_bytes() if path.suffix == ".list" else b""
            (grown / f"p{number}-{path.name}").write_bytes(text.replace(b"/usr/", b"/usr/%d/" % number))
    return grown


def measure_fault(build: Path, scratch: Path, lists: Path, fault: Fault) -> tuple[float, float]:
    failing: list[float] = []
    healthy: list[float] = []
    with throwaway_host(build, scratch, lists) as broken, throwaway_host(build, scratch, lists) as sound:
        broken.spoil(fault)
        for _ in range(ROUNDS):
            failing += broken.times(fault.library, **fault.variables)
            healthy += sound.times(fault.library)
    return statistics.median(failing), statistics.median(healthy)


def measure(build: Path, scratch: Path) -> Iterator[Row]:
    if os.geteuid() != 0 or not DPKG_LISTS.is_dir():
        sys.exit("the rows about faults need root and dpkg; --only chooses others")
    grown = grown_database(scratch)
    for fault in FAULTS:
        yield ratio_row(f"{fault.title}: `why {fault.library}`", "healthy",
                        measure_fault(build, scratch, DPKG_LISTS, fault), *fault.bounds)
        yield ratio_row(f"The same with {MANY_PACKAGES:,} packages", "healthy",
                        measure_fault(build, scratch, grown, fault), *fault.bounds)


def doctors_peak_mebibytes(build: Path, scratch: Path, directories: list[Path]) -> float:
    """gpulibctl waits for its private instance, so the peak is the greater of the two."""
    environment = {"PATH": "/usr/bin:/bin", "GPULIB_SOCKET": str(scratch / "no-socket"),
                   "LD_LIBRARY_PATH": ":".join(map(str, directories))}
    result = subprocess.run(["time", "--quiet", "--format=%M", build / "gpulibctl", "doctor"],
                            env=environment, capture_output=True, text=True)
    if result.returncode not in (0, 1):
        sys.exit(f"gpulibctl doctor fails:\n{result.stderr}")
    return int(result.stderr.split()[-1]) / 1024


def measure_memory(build: Path, scratch: Path) -> Iterator[Row]:
    directories = [scratch / f"software/App{n}/1.0-GCCcore-12.3.0/lib" for n in range(MANY_DIRECTORIES)]
    for directory in directories:
        directory.mkdir(parents=True)
    peak = doctors_peak_mebibytes(build, scratch, directories)
    yield Row(f"Peak memory in MiB of `doctor`, {MANY_DIRECTORIES} directories on `LD_LIBRARY_PATH`",
              f"{peak:.1f} MiB", f"none: {doctors_peak_mebibytes(build, scratch, []):.1f} MiB", peak, 32, 64)
