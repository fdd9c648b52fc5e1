"""From the sandboxed service through a real node_exporter to an alert of a real Prometheus."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.image import LIBDIR
from harness.service import wait_for

TEXTFILES = "/var/lib/prometheus/node-exporter"
EXPORTER = "127.0.0.1:9100"
PROMETHEUS = "127.0.0.1:9090"
SETTINGS = f"""
global: {{scrape_interval: 1s, evaluation_interval: 1s}}
rule_files: [rules.yml]
scrape_configs: [{{job_name: nodes, static_configs: [{{targets: ["{EXPORTER}"]}}]}}]
"""


def in_network_of(system, *command):
    return ["nsenter", "--target", str(system.pid), "--net", *command]


def start_monitoring(system, directory):
    system.write("/usr/bin/node_exporter", Path(shutil.which("prometheus-node-exporter")), 0o755)
    system.root.check("systemd-run", "--uid=nobody", "node_exporter", f"--web.listen-address={EXPORTER}",
                      "--collector.disable-defaults", "--collector.textfile",
                      f"--collector.textfile.directory={TEXTFILES}")

    rules = system.file("/usr/local/share/gpulib/prometheus-alerts.yml").read_text()
    (directory / "rules.yml").write_text(re.sub(r"for: \w+", "for: 1s", rules))
    (directory / "prometheus.yml").write_text(SETTINGS)
    server = system.enter_context(subprocess.Popen(in_network_of(
        system, "setpriv", "--pdeathsig=KILL", "prometheus", "--config.file=prometheus.yml",
        "--storage.tsdb.path=data", f"--web.listen-address={PROMETHEUS}"), cwd=directory))
    system.callback(server.kill)


def query(system, expression):
    """The labels of each series. None until Prometheus is up."""
    command = in_network_of(system, "promtool", "query", "-o", "json", "instant", f"http://{PROMETHEUS}")
    # Without the variables that name a proxy.
    result = subprocess.run([*command, expression], capture_output=True, env={"PATH": os.environ["PATH"]})
    return None if result.returncode else [series["metric"] for series in json.loads(result.stdout)]


def test_broken_library_fires_the_alert_and_its_repair_clears_it(system, tmp_path):
    if not shutil.which("prometheus") or not shutil.which("prometheus-node-exporter"):
        pytest.skip("needs prometheus and prometheus-node-exporter")
    file = f"{LIBDIR}/libcublas.so.12.4.5"
    system.library(file)
    system.mkdir(TEXTFILES)
    system.root.check("gpulib-enable-metrics")
    start_monitoring(system, tmp_path)

    wait_for(lambda: query(system, 'gpulib_library_info{library="libcublas.so.12",version="12.4.5"}'))
    assert query(system, "node_textfile_scrape_error == 0") and query(system, "ALERTS") == []

    system.remove(file)
    [alert] = wait_for(lambda: query(system, 'ALERTS{alertstate="firing"}'))
    assert (alert["alertname"], alert["code"]) == ("GpulibHostInError", "dangling-symlink")
    system.library(file)
    wait_for(lambda: query(system, "ALERTS") == [])


def test_enabling_names_what_is_wrong_and_loses_nothing(system):
    result = system.root.run("gpulib-enable-metrics")
    assert result.status == 2 and f"none of these exists: {TEXTFILES} " in result.err
    assert "/srv/none is no directory" in system.root.run("gpulib-enable-metrics", "/srv/none").err
    system.write("/srv/text files/gpulib.prom", "mine\n")
    assert "only root" in system.user.run("gpulib-enable-metrics", "/srv/text files").err
    assert "exists already" in system.root.run("gpulib-enable-metrics", "/srv/text files").err
    assert system.file("/srv/text files/gpulib.prom").read_text() == "mine\n"
    assert not system.file("/etc/gpulib").exists()
