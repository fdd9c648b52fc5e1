import pytest

from harness.fixtures import *  # noqa: F401,F403

pytest.register_assert_rewrite("live.support")
