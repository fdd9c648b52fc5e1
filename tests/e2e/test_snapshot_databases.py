"""Of package databases, lists and logs, a snapshot holds only what answers rest on."""

import json

from harness import snapshots, standins
from harness.image import LIBDIR

CUBLAS = "libcublas.so.12"
SITE = "/opt/venv/lib/python3.11/site-packages"
# Stands for whatever else these files tell.
REST = "UNWANTED"


def owners_in(build, tmp_path, file):
    (tmp_path / "snapshot").write_bytes(file)
    result = snapshots.elsewhere(build, "list", "--json", "--from", tmp_path / "snapshot")
    return {library["name"]: library.get("package") for library in json.loads(result.out)["libraries"]}


def test_dpkg_and_pacman(host, build, tmp_path):
    host.library(f"{LIBDIR}/{CUBLAS}")
    host.write("/var/lib/dpkg/info/blas.list", f"/usr/share/doc/{REST}\n{LIBDIR}/{CUBLAS}\n")
    host.write("/var/lib/pacman/local/fft-1-1/files", f"%FILES%\nusr/{REST}\n{LIBDIR[1:]}/libcufft.so.11\n")
    host.library(f"{LIBDIR}/libcufft.so.11")
    driver = standins.driver(host, directory=f"{LIBDIR}/nvidia/current")
    host.write("/var/lib/dpkg/info/libcuda1.list",
               f"{driver}\n{LIBDIR}/nvidia/current/libcuda.so.1\n/{REST}\n")
    with host.file("/var/lib/dpkg/status").open("a") as status:
        status.write(f"Package: libcuda1\nStatus: install ok unpacked\nMaintainer: {REST}\nVersion: 1\n"
                     f"Architecture: amd64\nDescription: a driver\n {REST}\n\n")

    file = snapshots.take(host.user)
    assert REST.encode() not in snapshots.unpacked(file)
    owners = owners_in(build, tmp_path, file)
    assert (owners[CUBLAS], owners["libcufft.so.11"]) == ("blas", "fft")
    result = snapshots.elsewhere(build, "why", "libcuda.so.1", "--json", "--from", tmp_path / "snapshot")
    assert [finding["code"] for finding in json.loads(result.out)["findings"]] == ["unfinished-transaction"]


def test_pip_and_conda(host, build, tmp_path):
    wheel, package = f"{SITE}/nvidia/cublas/lib/{CUBLAS}", "/opt/conda/lib/libcufft.so.11"
    info = f"{SITE}/nvidia_cublas_cu12-12.1.dist-info"
    host.library(wheel)
    host.write("/opt/venv/pyvenv.cfg", "home = /usr/bin\nversion = 3.11.2\n")
    host.write(f"{info}/RECORD", f"nvidia/{REST}.py,sha256=x,1\nnvidia/cublas/lib/{CUBLAS},sha256=x,\n")
    host.write(f"{info}/METADATA", f"Name: nvidia-cublas-cu12\nAuthor: {REST}\nVersion: 12.1\n\n{REST}\n")
    host.library(package)
    host.write("/opt/conda/conda-meta/history", f"# cmd: /opt/conda/bin/conda install {REST}\n")
    host.write("/opt/conda/conda-meta/libcufft-11-0.json", json.dumps(
        {"depends": [], "files": [f"share/{REST}", "lib/libcufft.so.11"],
         "url": f"https://conda.somewhere.example/t/{REST}/libcufft.conda"}, indent=2))

    file = snapshots.take(host.shell(VIRTUAL_ENV="/opt/venv", CONDA_PREFIX="/opt/conda"))
    assert REST.encode() not in snapshots.unpacked(file)
    owners = owners_in(build, tmp_path, file)
    assert (owners[CUBLAS], owners["libcufft.so.11"]) == ("nvidia_cublas_cu12", "libcufft")
