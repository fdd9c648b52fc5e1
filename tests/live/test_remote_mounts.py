"""inotify is blind on NFS and FUSE, and they may hang. So a child scans them, at each check."""

import contextlib
import os
import shutil
import signal
import stat
from pathlib import Path

import pytest

from harness.image import LIBDIR
from harness.service import wait_for
from live.support import BLAS, CUDA, FFT, blas, install_driver, kinds, observe, only, open_findings

MOUNT = "/opt/cuda"
BACKING = "/srv/exported"


class Share:
    """BACKING, served at MOUNT by bindfs. A change made in BACKING is one that another machine makes."""

    def __init__(self, host):
        self._host = host
        host.add_tools("bindfs", "umount")
        os.mknod(host.entry("/dev/fuse"), stat.S_IFCHR | 0o600, os.stat("/dev/fuse").st_rdev)
        host.mkdir(BACKING)
        host.mkdir(MOUNT)

    def mount(self):
        options = "allow_other,attr_timeout=0,entry_timeout=0,negative_timeout=0"
        self._server = self._host.root.start("bindfs", "-f", "-o", options, BACKING, MOUNT)
        table = Path(f"/proc/{self._host.pid}/mountinfo")
        wait_for(lambda: f" {MOUNT} " in table.read_text() or self._server.poll() is not None)
        if self._server.returncode is not None:
            pytest.skip(f"cannot mount FUSE: {self._server.stderr.read().decode()}")

    def unmount(self):
        self._host.root.check("umount", "--lazy", MOUNT)

    def _signal(self, number):
        nsenter = self._server.pid
        os.kill(int(Path(f"/proc/{nsenter}/task/{nsenter}/children").read_text()), number)

    def kill(self):
        """The mount stays, and every call on it gives ENOTCONN."""
        self._signal(signal.SIGKILL)
        self._server.wait()

    @contextlib.contextmanager
    def hung(self):
        nsenter = self._server.pid
        self._signal(signal.SIGSTOP)
        os.waitid(os.P_PID, nsenter, os.WSTOPPED)
        try:
            yield
        finally:
            os.kill(nsenter, signal.SIGCONT)


@pytest.fixture
def share(host):
    if not (shutil.which("bindfs") and os.path.exists("/dev/fuse")):
        pytest.skip("needs bindfs and /dev/fuse")
    return Share(host)


def test_changes_on_a_remote_mount(host, share):
    blas(host, f"{BACKING}/lib64")
    share.mount()
    observer = observe(host, "CheckInterval=1s")
    assert observer.service.history() == []
    assert observer.service.status()["remote_mounts"] == [MOUNT]
    assert f"{MOUNT} is scanned at each check" in host.user.gpulibctl("status").out

    host.library(f"{BACKING}/new/lib/{FFT}")
    assert [(event["kind"], event["path"]) for event in observer.later_news()] == [
        ("appeared", f"{MOUNT}/new/lib/{FFT}")]
    host.remove(f"{BACKING}/lib64")
    assert kinds(observer.later_news()) == [("vanished", BLAS)]


def test_remote_mount_comes_and_goes(host, share):
    blas(host, f"{BACKING}/lib64")
    observer = observe(host)
    share.mount()
    assert kinds(observer.news()) == [("appeared", BLAS)]
    share.unmount()
    assert kinds(observer.news()) == [("vanished", BLAS)]
    assert observer.service.status()["remote_mounts"] == []


def test_name_that_loads_from_a_remote_mount(host, share):
    path = blas(host, f"{BACKING}/lib64")
    share.mount()
    host.register(f"{MOUNT}/lib64")
    observer = observe(host, "CheckInterval=1s")
    assert observer.service.history() == []
    host.truncate(path, 100)
    wait_for(lambda: open_findings(observer.service) == [("invalid-file", BLAS)], observer.service.status)
    assert kinds(observer.news()) == [("broke", BLAS), ("finding-began", BLAS), ("stopped-loading", BLAS)]


def test_restart_finds_no_news_on_a_remote_mount(host, share):
    blas(host, f"{BACKING}/lib64")
    share.mount()
    host.register(f"{MOUNT}/lib64")
    observe(host).service.stop()
    assert observe(host).service.history() == []


def test_hung_mount_holds_up_neither_answers_nor_local_history(host, share):
    blas(host, f"{BACKING}/lib64")
    install_driver(host)
    share.mount()
    observer = observe(host, "CheckInterval=1s")
    service = observer.service
    watch = service.watch()

    with share.hung():
        service.wait_for_status(lambda status: not status["settled"])
        host.library(f"/opt/rocm/lib/{FFT}")
        assert kinds(watch.receive()["parameters"]["events"]) == [("appeared", FFT)]
        assert service.call("Why", name=CUDA)["parameters"]["verdict"] == "loads"

        [problem] = service.wait_for_status(lambda status: status["problems"])["problems"]
        assert problem == f"{MOUNT}: it does not answer, so changes there go unnoticed"
        assert problem in host.user.gpulibctl("status").out
        assert kinds(service.history()) == [("appeared", FFT)]
        host.remove(f"{BACKING}/lib64")

    assert only(wait_for(lambda: service.history()[1:]), "vanished")["name"] == BLAS
    service.wait_for_status(lambda status: not status["problems"])


def test_service_starts_and_stops_while_a_mount_hangs(host, share):
    install_driver(host)
    share.mount()
    with share.hung():
        service = host.start_service()
        assert service.status()["remote_mounts"] == [MOUNT]
        assert service.call("Why", name=CUDA)["parameters"]["verdict"] == "loads"
        service.stop()


def test_nothing_vanishes_and_no_finding_ends_with_a_mounts_server(host, share):
    host.truncate(blas(host, f"{BACKING}/lib64"), 100)
    for number in range(8):
        host.library(f"{BACKING}/lib64/libcufft.so.{number}")
    share.mount()
    host.write("/etc/ld.so.conf.d/cuda.conf", f"{MOUNT}/lib64\n")
    host.root.run("ldconfig")
    observer = observe(host, "CheckInterval=1s")
    service = observer.service
    findings = open_findings(service)
    assert [library for _, library in findings] == [BLAS]

    share.kill()
    began = service.wait_for_status(lambda status: status["unchecked"])["last_check"]
    status = service.wait_for_status(lambda status: status["last_check"] > began + 1 and status["settled"])
    assert [entry["what"] for entry in status["unchecked"]] == [MOUNT]
    assert "not connected" in status["problems"][0]
    assert (observer.news(), open_findings(service)) == ([], findings)


def test_local_fault_is_found_while_a_mount_with_other_copies_hangs(host, share):
    blas(host, f"{BACKING}/lib64")
    host.library(f"{LIBDIR}/{FFT}.0")
    host.ldconfig()
    share.mount()
    service = observe(host).service
    with share.hung():
        host.remove(f"{LIBDIR}/{FFT}.0")
        assert open_findings(service) == [("dangling-symlink", FFT)]
        assert [entry["what"] for entry in service.status()["unchecked"]] == [MOUNT]


def test_what_a_mount_that_hung_at_the_first_start_holds_is_no_news(host, share):
    blas(host, f"{BACKING}/lib64")
    share.mount()
    with share.hung():
        service = observe(host, "CheckInterval=5s").service
        directories = service.wait_for_status(lambda status: status["unchecked"])["directories"]
        host.library(f"/opt/rocm/lib/{FFT}")
        assert kinds(wait_for(service.history)) == [("appeared", FFT)]
    service.wait_for_status(lambda status: status["directories"] == directories + 2 and status["settled"])
    assert kinds(service.history()) == [("appeared", FFT)]
