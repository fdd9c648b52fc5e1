"""inotify is blind on NFS and FUSE, and they may hang. So a child scans them, at each check."""

import contextlib
import os
import shutil
import signal
import stat
from pathlib import Path

import pytest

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

    @contextlib.contextmanager
    def hung(self):
        nsenter = self._server.pid
        os.kill(int(Path(f"/proc/{nsenter}/task/{nsenter}/children").read_text()), signal.SIGSTOP)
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
        # Both came before the child was given up on.
        assert service.status()["problems"] == []

        [problem] = service.wait_for_status(lambda status: status["problems"])["problems"]
        assert problem.startswith(f"{MOUNT} does not answer")
        assert f"{MOUNT} does not answer" in host.user.gpulibctl("status").out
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
