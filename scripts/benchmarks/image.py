"""`doctor --root` on an image archive of 2 GB, beside tar listing the same layers.

The image has this machine's largest CUDA libraries and 200,000 small files. The figures are
processor time, of all processes on either side, so that a busy machine changes them little."""

import hashlib
import io
import json
import os
import random
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

from .common import Row, ratio_row

ROUNDS = 3
GOAL, LIMIT = 1, 2
MEMORY_GOAL, MEMORY_LIMIT = 96, 128
LIBRARIES = ["cublas", "cublasLt", "cufft", "curand", "cusolver", "cusparse", "nvJitLink"]
PACKAGES, FILES_IN_A_PACKAGE = 400, 500
SITE = "usr/local/lib/python3.11/site-packages"
COMPRESSORS = {"plain": "cat", "gzip": "gzip -1", "zstd": "zstd -3"}


def add_file(layer: tarfile.TarFile, path: str, content: bytes) -> None:
    header = tarfile.TarInfo(path)
    header.size = len(content)
    layer.addfile(header, io.BytesIO(content))


def cuda_libraries() -> list[Path]:
    cache = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    found = (re.search(rf"\slib{name}\.so\.\d+ .*=> (.*)", cache) for name in LIBRARIES)
    return [Path(line[1]) if line else sys.exit("the loader finds no CUDA toolkit") for line in found]


def write_system(layer: tarfile.TarFile) -> None:
    needed = subprocess.check_output(["ldd", "/bin/sh", *cuda_libraries()], text=True)
    libraries = {*re.findall(r"\s(/(?:usr/)?lib\S+) \(", needed)}
    for path in ["/bin/sh", "/sbin/ldconfig", *sorted(libraries)]:
        layer.add(os.path.realpath(path), path)


def write_cuda(layer: tarfile.TarFile) -> None:
    for path in cuda_libraries():
        layer.add(path.resolve(), f"usr/local/cuda/lib64/{path.name}")


def write_packages(layer: tarfile.TarFile) -> None:
    numbers = random.Random(0)
    text = b"".join(path.read_bytes() for path in sorted(Path(os.__file__).parent.glob("*.py")))
    for package in (f"package{number:03}" for number in range(PACKAGES)):
        add_file(layer, f"{SITE}/{package}-1.0.dist-info/METADATA",
                 f"Name: {package}\nVersion: 1.0\n".encode())
        for number in range(FILES_IN_A_PACKAGE - 1):
            start = numbers.randrange(len(text))
            add_file(layer, f"{SITE}/{package}/part{number // 20}/a_module_{number}.py",
                     text[start:start + int(numbers.expovariate(1 / 2400))])


def make_layers(scratch: Path) -> list[Path]:
    for write in (write_system, write_cuda, write_packages):
        with tarfile.open(scratch / f"{write.__name__}.tar", "w", format=tarfile.USTAR_FORMAT) as layer:
            write(layer)
    return [scratch / f"{write.__name__}.tar" for write in (write_system, write_cuda, write_packages)]


def make_archive(top: Path, layers: list[Path], compressor: str) -> list[Path]:
    """Writes top/image.tar as Docker 25 does, but for its index. Returns the layers' files."""
    blobs = top / "blobs/sha256"
    blobs.mkdir(parents=True)
    names = []
    for layer in layers:
        with open(layer, "rb") as plain, open(top / "packed", "w+b") as packed:
            subprocess.run(compressor.split(), stdin=plain, stdout=packed, check=True)
            packed.seek(0)
            names.append(f"blobs/sha256/{hashlib.file_digest(packed, 'sha256').hexdigest()}")
        (top / "packed").rename(top / names[-1])
    (blobs / "0").write_text(json.dumps({"config": {"Env": ["LD_LIBRARY_PATH=/usr/local/cuda/lib64"]}}))
    (top / "manifest.json").write_text(json.dumps([{"Config": "blobs/sha256/0", "Layers": names}]))
    subprocess.run(["tar", "-cf", "image.tar", "blobs", "manifest.json"], cwd=top, check=True)
    return [top / name for name in names]


def cost(command: str, scratch: Path) -> tuple[float, float]:
    """Seconds of processor time, and the peak of the largest process in MiB."""
    subprocess.run(["time", "--quiet", "--format=%U %S %M", "--output", scratch / "cost", "sh", "-ec",
                    command],
                   env={**os.environ, "GPULIB_SOCKET": str(scratch / "none")}, check=True)
    user, system, peak = map(float, (scratch / "cost").read_text().split())
    return user + system, peak / 1024


def compare(build: Path, top: Path, name: str, layers: list[Path]) -> Iterator[Row]:
    archive, answer = (shlex.quote(str(top / name)) for name in ("image.tar", "answer"))
    ours = f"{shlex.quote(str(build))}/gpulibctl doctor --root {archive} >{answer} || [ $? = 1 ]"
    sides = {"`tar -tf` of each layer's file": "; ".join(
        f"tar -tf {shlex.quote(str(layer))} >/dev/null" for layer in layers)}
    # tar seeks in a plain file, and cannot in one that it takes out of the archive.
    if name == "plain":
        sides["`tar -xO` of each, piped to `tar -t`"] = "; ".join(
            f"tar -xOf {archive} {layer.relative_to(top)} | tar -t >/dev/null" for layer in layers)
    rounds = [[cost(command, top) for command in (ours, *sides.values())] for _ in range(ROUNDS)]
    own, *theirs = (statistics.median(seconds for seconds, _ in side) for side in zip(*rounds))
    work = f"`doctor --root`, {name} layers ({(top / 'image.tar').stat().st_size / 1e9:.1f} GB)"
    for title, against, seconds in zip((work, "The same"), sides, theirs):
        yield ratio_row(title, against, (own, seconds), GOAL, LIMIT)
    peak = max(costs[0][1] for costs in rounds)
    yield Row("Its peak memory in MiB", f"{peak:.1f} MiB", "", peak, MEMORY_GOAL, MEMORY_LIMIT)


def measure(build: Path, scratch: Path) -> Iterator[Row]:
    layers = make_layers(scratch)
    for name, compressor in COMPRESSORS.items():
        yield from compare(build, scratch / name, name, make_archive(scratch / name, layers, compressor))
        shutil.rmtree(scratch / name)
    for layer in layers:
        layer.unlink()
