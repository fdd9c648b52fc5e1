import os

import pytest

from harness import kernel, standins
from harness.agreement import Agreement
from harness.fixtures import *  # noqa: F401,F403
from harness.host import FakeHost
from harness.replay import Replay
from harness.runner import runner  # noqa: F401
from harness.shell import Shell
from harness.wheels import Venv


def unfit_ways(test):
    return {way: reason for mark in test.iter_markers("unfit") for way, reason in mark.kwargs.items()}


@pytest.fixture(autouse=True)
def agreement(request, monkeypatch):
    # The plain build has shown that the ways agree, and each way has tests of its own.
    if os.environ.get("GPULIB_SANITIZE"):
        return
    monkeypatch.setattr(Shell, "agreement", Agreement(unfit_ways(request.node)))


@pytest.fixture(scope="session")
def replayed_file(tmp_path_factory):
    return tmp_path_factory.mktemp("replay") / "host.snapshot"


@pytest.fixture(autouse=True)
def replay(request, monkeypatch, build, replayed_file):
    if not os.environ.get("GPULIB_SANITIZE") and "replay" not in unfit_ways(request.node):
        monkeypatch.setattr(Shell, "replay", Replay(build, replayed_file))


@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    outcome = yield
    hosts = [value for value in pyfuncitem.funcargs.values() if isinstance(value, FakeHost)]
    if Shell.replay and hosts and not outcome.excinfo:
        Shell.replay.finish(hosts[0])


@pytest.fixture
def installed(host):
    """A host on which CUDA works: the running kernel has the module, and the driver library matches it."""
    kernel.install_whole_driver(host)
    return host


@pytest.fixture
def venv(host):
    standins.driver(host)
    return Venv(host)
