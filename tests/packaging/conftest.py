import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.fixtures import compiler, usual_umask  # noqa: F401
from harness.host import reason_to_skip

# For its Container.
sys.path.append(str(Path(__file__).parent.with_name("systemd")))


@pytest.fixture(scope="session")
def need():
    def need(*programs):
        missing = [program for program in programs if not shutil.which(program)]
        if missing:
            pytest.skip(f"needs {', '.join(missing)}")
    return need


@pytest.fixture(scope="session")
def fetched():
    """The tree that a variable names. Running anything in it takes root."""
    def fetched(variable):
        if not os.environ.get(variable):
            pytest.skip(f"set {variable} to a tree made by tests/fetch-tree")
        reason = reason_to_skip()
        if reason:
            pytest.skip(reason)
        return Path(os.environ[variable]).resolve()
    return fetched


@pytest.fixture(scope="session")
def clone(source, need, tmp_path_factory, usual_umask):  # noqa: F811
    """Clones a repository that holds the source as it is now, committed or not."""
    need("git")
    if not (source / ".git").exists():
        pytest.skip("needs a git checkout")
    origin = tmp_path_factory.mktemp("origin")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@gpulib.invalid", "--git-dir", origin,
           "--work-tree", source]
    subprocess.run(["git", "init", "--quiet", "--bare", origin], check=True)
    subprocess.run([*git, "add", "--all"], cwd=source, check=True)
    subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "--message", "All"], cwd=source, check=True)

    def clone(directory):
        subprocess.run(["git", "clone", "--quiet", origin.as_uri(), directory], check=True)
        return directory
    return clone
