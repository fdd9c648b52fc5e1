"""gpulib-probe's options, and the units that run it."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness.image import is_sanitized, needed_names


def test_needs_only_libc(build):
    if is_sanitized(build):
        pytest.skip("a sanitized build needs the sanitizers' libraries")
    assert [name for name in needed_names(build / "gpulib-probe")
            if not name.startswith(("ld-", "libdl."))] == ["libc.so.6"]


def test_output_is_replaced_whole_and_readable_by_all(cuda, tmp_path):
    output = tmp_path / "results/result.json"
    output.parent.mkdir()
    output.write_text("old")
    with output.open() as reader:
        before = os.umask(0o077)
        result = cuda.run("gpulib-probe", "--output", output, FAKE_CUDA="wrong")
        os.umask(before)
        assert reader.read() == "old"
    assert (result.status, result.out) == (1, "")
    assert json.loads(output.read_text())["findings"][0]["code"] == "probe-failed"
    assert output.stat().st_mode & 0o777 == 0o644 and list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize("name, says", [("absent/result.json", "No such file"), ("link", "no regular file")])
def test_output_that_cannot_be_written(cuda, tmp_path, name, says):
    (tmp_path / "link").symlink_to("elsewhere")
    result = cuda.run("gpulib-probe", "--output", tmp_path / name)
    assert result.status == 3 and says in result.err and (tmp_path / "link").is_symlink()


@pytest.mark.parametrize("arguments", ["--timeout 0", "--timeout soon", "--timeout", "--what", "cuda"])
def test_bad_usage(bench, arguments):
    result = bench.run("gpulib-probe", *arguments.split())
    assert (result.status, result.out) == (2, "") and "--help" in result.err


def test_units_verify(build, source, tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    service = (build / "units/gpulib-probe.service").read_text()
    (tmp_path / "gpulib-probe.service").write_text(
        re.sub(r"(?m)^ExecStart=\S+", f'ExecStart="{build}/gpulib-probe"', service))
    shutil.copy(source / "units/gpulib-probe.timer", tmp_path)
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", *tmp_path.glob("gpulib-probe.*")],
                          capture_output=True, text=True)
    assert done.returncode == 0 and "gpulib-probe" not in done.stdout + done.stderr, done.stderr


def test_unit_writes_where_the_daemon_reads(build, source):
    path = re.search(r'PROBE_RESULTS_PATH "(.*)"', (source / "daemon/health/probe-results.h").read_text())[1]
    assert f"--output {path}\n" in (build / "units/gpulib-probe.service").read_text()
