"""doctor --format prometheus, the service's file of the same text, and the alert rules."""

import json
import os
import time
from pathlib import Path

from harness import engines, kernel
from harness.image import LIBDIR
from harness.kernel_log import Kmsg, xid
from harness.metrics import CHECK_TIME, finding, promtool, samples
from harness.service import STATE_DIRECTORY, wait_for

from .support import BLAS_FILE, break_driver, break_link, configure, mend_link

FILE = f"{STATE_DIRECTORY}/gpulib.prom"


def printed(host):
    return samples(host.user.gpulibctl("doctor", "--format", "prometheus").out)


def in_file(host, holds=lambda metrics: True):
    def read():
        metrics = host.file(FILE).exists() and samples(host.file(FILE).read_text())
        return metrics and holds(metrics) and metrics
    return wait_for(read)


def serve(host, *settings):
    configure(host, f"MetricsFile={FILE}", *settings)
    return host.start_service()


def test_inventory_of_a_healthy_host(node):
    kernel.add_card(node, "0000:02:00.0", kernel.AMD, 0x744c, "amdgpu")
    kernel.add_card(node, "0000:03:00.0", 0x10de, 0x2204, "vfio-pci")
    node.write("/sys/module/amdgpu/version", "6.8.5\n")
    before = int(time.time())
    metrics = printed(node)
    assert before <= metrics.pop(CHECK_TIME) <= time.time()
    version = node.user.check("gpulibctl", "--version").split()[1]
    assert metrics == {
        "gpulib_blocked": 0, "gpulib_check_complete": 1, f'gpulib_build_info{{version="{version}"}}': 1,
        'gpulib_gpus{vendor="AMD"}': 1, 'gpulib_gpus{vendor="Intel"}': 0, 'gpulib_gpus{vendor="NVIDIA"}': 1,
        f'gpulib_driver_info{{driver="nvidia",version="{kernel.MODULE}"}}': 1,
        'gpulib_driver_info{driver="amdgpu",version="6.8.5"}': 1,
        **{f'gpulib_library_info{{library="{name}",version="{version}",path="{LIBDIR[4:]}/{name}"}}': 1
           for name, version in [("libcublas.so.12", "12.4.5"), ("libcuda.so.1", kernel.MODULE)]}}


def test_findings_are_counted_by_code_and_severity(node):
    break_link(node)
    node.link(f"{LIBDIR}/libcufft.so.11", "gone")
    metrics = printed(node)
    assert (metrics[finding("dangling-symlink")], metrics["gpulib_blocked"]) == (2, 0)
    break_driver(node)
    assert printed(node)["gpulib_blocked"] == 1


def test_time_of_the_last_probe(node):
    now = int(time.time())
    result = {"time": now, "findings": [], "checked": ["CUDA"]}
    node.write("/run/gpulib-probe/result.json", json.dumps(result))
    assert printed(node)["gpulib_last_probe_timestamp_seconds"] == now


def test_labels_are_valid_whatever_a_path_holds(node):
    directory = '/opt/a"b\\c' + os.fsdecode(b"\xff") + "/" + "é" * 120
    node.library(f"{directory}/libcufft.so.11.2")
    node.register(directory)
    node.library(f"{LIBDIR}/libcurand.so.10.3", soname="libcurand.so.10\n{x}")
    fft, rand = [series for series in printed(node) if "libcufft" in series or "libcurand" in series]
    assert '/opt/a\\"b' in fft and fft.endswith('é..."}') and 'library="libcurand.so.10\\n{x}"' in rand


def test_number_of_series_is_bounded(node):
    content = node.file(BLAS_FILE).read_bytes()
    for number in range(100, 350):
        name = f"libcufft.so.{number}"
        node.write(f"{LIBDIR}/{name}", content.replace(b"libcublas.so.12", name.encode()))
    assert sum(series.startswith("gpulib_library_info") for series in printed(node)) == 200


def test_no_answer_gives_no_metrics(node):
    node.remove("/usr/bin/gpulibd")
    assert node.user.gpulibctl("doctor", "--format", "prometheus")[:2] == (2, "")


def test_file_has_doctors_text_and_follows_changes(node):
    serve(node, "CheckInterval=1d")
    assert in_file(node) | {CHECK_TIME: 0} == printed(node) | {CHECK_TIME: 0}
    assert node.file(FILE).stat().st_mode & 0o777 == 0o644

    with open(node.file(FILE)) as reader:
        break_link(node)
        metrics = in_file(node, lambda metrics: finding("dangling-symlink") in metrics)
        assert finding("dangling-symlink") not in samples(reader.read())
    assert metrics | {CHECK_TIME: 0} == printed(node) | {CHECK_TIME: 0}
    mend_link(node)
    in_file(node, lambda metrics: finding("dangling-symlink") not in metrics)


def test_file_follows_a_container_engine(node):
    engines.docker(node)
    serve(node, "CheckInterval=1d")
    series = finding("container-toolkit-missing", "warning")
    assert series not in in_file(node)
    engines.docker(node, runtimes={"nvidia": {"path": engines.RUNTIME}})
    in_file(node, lambda metrics: series in metrics)


def test_each_check_renews_the_time(node):
    serve(node, "CheckInterval=1s")
    first = in_file(node)[CHECK_TIME]
    in_file(node, lambda metrics: metrics[CHECK_TIME] > first)


def test_devices_closed_to_the_service_raise_nothing(node):
    for device in ("/dev/nvidiactl", "/dev/nvidia0"):
        node.chmod(device, 0o660)
    serve(node)
    assert not [series for series in in_file(node) if "findings" in series]


def test_logged_fault_reaches_the_file(node):
    log = Kmsg(node)
    serve(node, "CheckInterval=1d")
    in_file(node)
    log.log(xid(79))
    assert in_file(node, lambda metrics: finding("gpu-lost") in metrics)["gpulib_blocked"] == 1


def test_library_that_stops_loading_is_an_error(node):
    helper = node.library(f"{LIBDIR}/libhelper.so.1")
    node.library(BLAS_FILE, needs=[helper])
    serve(node, "CheckInterval=1d").settle()
    node.remove(f"{LIBDIR}/libhelper.so.1")
    in_file(node, lambda metrics: finding("not-installed") in metrics)
    assert finding("not-installed") in printed(node)
    assert node.user.ask("doctor").codes == ["not-installed"]


def test_reload_turns_it_on_and_status_tells_of_trouble(node):
    service = node.start_service()
    configure(node, "MetricsFile=/srv/gpulib.prom")
    service.reload()
    [problem] = service.wait_for_status(lambda status: status["problems"])["problems"]
    assert problem == "cannot write the metrics to /srv/gpulib.prom: Permission denied"
    configure(node, f"MetricsFile={FILE}")
    service.reload()
    in_file(node)
    assert service.status()["problems"] == []


def test_alert_rules(source):
    promtool("check", "rules", "--lint-fatal", source / "units/prometheus-alerts.yml")
    assert "SUCCESS" in promtool("test", "rules", Path(__file__).with_name("alerts-test.yml"))
