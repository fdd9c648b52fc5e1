"""What a scan could not see has neither vanished nor been repaired, and is looked at again unasked."""

import contextlib
import os
import time

import pytest

from harness import kernel
from harness.host import NVIDIA
from harness.image import LIBDIR
from harness.metrics import samples
from harness.obstacles import leased, short_of_descriptors, slow_to_open
from harness.service import INTERFACE, STATE_DIRECTORY, wait_for
from live.support import BLAS, CUDA, FFT, blas, install_driver, kinds, manifests, observe, open_findings

METRICS = f"{STATE_DIRECTORY}/gpulib.prom"
LONGER_THAN_THE_SERVICE_WAITS = 1.2


def unchecked(status):
    return [entry["what"] for entry in status["unchecked"]]


def wait_until_blind(service):
    return service.wait_for_status(lambda status: status["unchecked"] and status["settled"])


def wait_until_whole(service):
    status = service.wait_for_status(lambda status: not status["unchecked"] and status["settled"])
    assert status["problems"] == []


@pytest.mark.parametrize("spare", [0, 1, 2])
def test_lack_of_descriptors_changes_nothing_and_loses_nothing(host, spare):
    install_driver(host)
    blas(host, "/opt/cuda/lib64")
    host.register("/opt/cuda/lib64")
    manifests(host, ["vendor"])
    host.link(f"{LIBDIR}/{FFT}", "gone")
    observer = observe(host)
    service = observer.service
    findings = open_findings(service)
    assert ("dangling-symlink", FFT) in findings

    connection = service.connect()

    def status():
        return connection.call("Status")["parameters"]["service"]

    before = status()["scans"]
    with short_of_descriptors(service.pid, spare):
        host.library(f"{LIBDIR}/libcurand.so.10")
        for path in ("/etc/ld.so.conf", "/etc/ld.so.cache", "/etc/OpenCL/vendors", "/opt/cuda/lib64"):
            os.utime(host.file(path))
        during = wait_for(lambda: (now := status())["settled"] and (now["unchecked"] or now["scans"] > before)
                          and now)
        assert sorted((finding["code"], finding["library"]) for finding in during["findings"]) == findings
        assert spare == 2 or any("Too many open files" in problem for problem in during["problems"])

    wait_until_whole(service)
    assert kinds(observer.news()) == [("appeared", "libcurand.so.10")]
    assert open_findings(service) == findings


def test_unreadable_library_costs_only_itself(host):
    path = blas(host)
    observer = observe(host)
    with leased(host.file(path)):
        host.link(f"{LIBDIR}/{FFT}", "gone")
        status = wait_until_blind(observer.service)
        assert unchecked(status) == [path]
        assert f"{path}: it cannot be read" in host.user.gpulibctl("status").out
        assert kinds(observer.news()) == [("appeared", FFT), ("finding-began", FFT)]
    wait_until_whole(observer.service)
    assert observer.news() == []


def test_finding_does_not_end_while_its_file_cannot_be_read(host):
    path = blas(host)
    host.truncate(path, 100)
    observer = observe(host)
    with leased(host.file(path)):
        os.utime(host.file(LIBDIR))
        wait_until_blind(observer.service)
        assert (observer.news(), open_findings(observer.service)) == ([], [("invalid-file", BLAS)])
    wait_until_whole(observer.service)
    assert (observer.news(), open_findings(observer.service)) == ([], [("invalid-file", BLAS)])


def test_directories_stay_while_the_file_that_names_them_cannot_be_read(host):
    path = blas(host, "/srv/toolkit")
    host.write("/etc/ld.so.conf.d/toolkit.conf", "/srv/toolkit\n")
    observer = observe(host)
    assert open_findings(observer.service) == [("stale-cache", BLAS)]
    with leased(host.file("/etc/ld.so.conf.d/toolkit.conf")):
        os.utime(host.file("/etc/ld.so.conf"))
        wait_until_blind(observer.service)
        assert (observer.news(), open_findings(observer.service)) == ([], [("stale-cache", BLAS)])
        host.truncate(path, 100)
        assert ("broke", BLAS) in kinds(observer.news())


def test_removal_that_a_blind_spot_hid_is_dated_from_before_it(host):
    path = blas(host)
    host.library(f"{LIBDIR}/{FFT}")
    observer = observe(host)
    with leased(host.file(path)):
        host.remove(f"{LIBDIR}/{FFT}")
        wait_until_blind(observer.service)
        removed = int(time.time())
        assert ("vanished", FFT) not in kinds(observer.news())
        wait_for(lambda: time.time() > removed + 1)
    wait_until_whole(observer.service)
    [event] = [event for event in observer.news() if event["kind"] == "vanished"]
    assert event["name"] == FFT and event["since"] <= removed < event["time"]


def test_what_the_first_scan_could_not_see_is_no_news_later(host):
    path = blas(host)
    host.library(f"/srv/toolkit/{FFT}")
    host.register("/srv/toolkit", "toolkit")
    with contextlib.ExitStack() as stack:
        for file in (path, "/etc/ld.so.conf.d/toolkit.conf", "/etc/ld.so.cache"):
            stack.enter_context(leased(host.file(file)))
        observer = observe(host)
        wait_until_blind(observer.service)
    wait_until_whole(observer.service)
    assert observer.service.history() == []
    host.library("/opt/rocm/lib/libamdhip64.so.6")
    assert kinds(observer.news()) == [("appeared", "libamdhip64.so.6")]


def test_unreadable_acknowledgement_does_not_acknowledge_a_lost_card(host):
    other = "0000:02:00.0"
    kernel.add_card(host, other, NVIDIA, 0x2204, "nvidia")
    host.mkdir("/var/lib")
    host.root.check("gpulibctl", "clear")
    observe(host).service.stop()
    host.remove(f"/sys/bus/pci/devices/{other}")
    service = observe(host).service
    assert open_findings(service) == [("gpu-lost", other)]
    with leased(host.file("/var/lib/gpulib-cleared/all")):
        assert [fault["device"] for fault in service.call("GpuFaults")["parameters"]["faults"]] == [other]
        assert unchecked(service.settle()) == ["/var/lib/gpulib-cleared/all"]
        assert open_findings(service) == [("gpu-lost", other)]


def test_metrics_admit_what_only_the_index_could_not_see(host):
    def is_complete():
        file = host.file(METRICS)
        return file.exists() and samples(file.read_text())["gpulib_check_complete"]

    install_driver(host)
    host.write("/var/lib/gpulib-cleared/all", "")
    service = observe(host, f"MetricsFile={METRICS}", "CheckInterval=1s").service
    wait_for(is_complete, service.status)
    with leased(host.file("/var/lib/gpulib-cleared/all")):
        wait_for(lambda: not is_complete(), service.status)
    wait_for(is_complete, service.status)


def test_reply_with_a_blind_spot_is_not_reused(host):
    path = blas(host)
    service = observe(host).service
    # A file that has only just been written is never trusted to be the same.
    wait_for(lambda: time.time() > host.file(path).stat().st_ctime + 0.1)
    with leased(host.file(path)):
        assert service.call("Why", name=BLAS)["parameters"]["verdict"] == "unknown"
    assert service.call("Why", name=BLAS)["parameters"]["verdict"] != "unknown"


def test_question_that_takes_the_service_too_long_is_the_callers(host):
    path = install_driver(host)
    service = observe(host).service
    with slow_to_open(host.file(path), service.pid, LONGER_THAN_THE_SERVICE_WAITS):
        assert service.call("Why", name=CUDA)["error"] == f"{INTERFACE}.NeedsCaller"
        answer = host.user.why(CUDA)
        assert (answer["verdict"], answer["answered_by"]) == ("loads", "private")
    assert service.call("Why", name=CUDA)["parameters"]["answered_by"] == "system"


def test_scan_that_takes_the_loop_too_long_is_finished_by_a_child(host):
    blas(host)
    # A directory is read backwards, so this one comes first.
    host.library(f"{LIBDIR}/libcusparse.so.12")
    observer = observe(host)
    watch = observer.service.watch()
    with slow_to_open(host.file(f"{LIBDIR}/libcusparse.so.12"), observer.service.pid,
                      LONGER_THAN_THE_SERVICE_WAITS):
        host.library(f"{LIBDIR}/{FFT}")
        assert kinds(watch.receive()["parameters"]["events"]) == [("appeared", FFT)]
    wait_until_whole(observer.service)
    assert kinds(observer.news()) == [("appeared", FFT)]
