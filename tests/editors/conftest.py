"""GPULIB_EDITORS names the directory that tests/fetch-editors has filled."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from editors.neovim import Neovim
from editors.workstation import Workstation
from harness.fixtures import compiler, usual_umask  # noqa: F401
from harness.host import reason_to_skip


def fetched(name):
    prefix = Path(os.environ.get("GPULIB_EDITORS", "/nonexistent"), name).resolve()
    if not (prefix / "complete").exists():
        pytest.skip(f"needs {name} in GPULIB_EDITORS, which tests/fetch-editors installs with micromamba")
    return prefix


@pytest.fixture(scope="session")
def make_workstation(build, compiler):  # noqa: F811
    if reason := reason_to_skip():
        pytest.skip(reason)
    return lambda: Workstation(build, compiler)


@pytest.fixture
def host(make_workstation):
    with make_workstation() as workstation:
        yield workstation


@pytest.fixture(scope="session", params=["debian", "current"])
def nvim_program(request):
    if request.param == "current":
        return fetched("nvim") / "bin/nvim"
    return shutil.which("nvim", path=os.defpath) or pytest.skip("needs Neovim")


@pytest.fixture
def start_nvim(host, nvim_program, source):
    """Takes the variables to start with."""
    options = ("--clean", "--cmd", f"set runtimepath^={source}/client/editors/neovim")
    with contextlib.ExitStack() as editors:
        def start(**variables):
            return editors.enter_context(Neovim(host.shell(**variables), nvim_program, *options))

        yield start


@pytest.fixture(scope="session")
def code_server():
    return fetched("code-server")


@pytest.fixture(scope="session")
def extension(code_server, source, tmp_path_factory):
    """A copy of the extension's folder after `npm run package`."""
    folder = tmp_path_factory.mktemp("extension") / "vscode"
    shutil.copytree(source / "client/editors/vscode", folder,
                    ignore=shutil.ignore_patterns("node_modules", "out", "*.vsix"))
    (folder / "node_modules").symlink_to(fetched("npm") / "node_modules")
    environment = {"PATH": f"{code_server}/bin:{os.defpath}", "HOME": str(folder.parent),
                   "npm_config_update_notifier": "false"}
    subprocess.run(["npm", "run", "package"], cwd=folder, env=environment, check=True)
    return folder
