"""Prometheus's text format, as judged by Prometheus's own tool."""

import shutil
import subprocess

import pytest

CHECK_TIME = "gpulib_last_check_timestamp_seconds"


def promtool(*arguments, **options):
    if not shutil.which("promtool"):
        pytest.skip("needs promtool, which comes with prometheus")
    result = subprocess.run(["promtool", *arguments], capture_output=True, **options)
    assert result.returncode == 0, result
    return result.stdout.decode()


def samples(text):
    """Each series, spelled as in the text, with its value."""
    promtool("check", "metrics", input=text.encode())
    pairs = [line.rsplit(" ", 1) for line in text.split("\n") if line and not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series stands twice"
    return {series: int(value) for series, value in pairs}


def finding(code, severity="error"):
    return f'gpulib_findings{{code="{code}",severity="{severity}"}}'
