"""A new cause code needs a test of its own and an entry in the manual."""

import importlib
import re
from pathlib import Path

import pytest


@pytest.fixture
def codes(source):
    table = (source / "daemon/answer/causes.def").read_text()
    found = set(re.findall(r'^CAUSE\(\w+, "([a-z-]+)"', table, re.MULTILINE))
    assert len(found) == table.count("\nCAUSE("), "the table has rows that this test cannot read"
    return found


def test_each_code_has_a_test(codes):
    files = Path(__file__).parent.glob("test_*.py")
    modules = [importlib.import_module(f"e2e.{file.stem}") for file in files]
    tested = {test.cause for module in modules for name, test in vars(module).items()
              if name.startswith("test_") and hasattr(test, "cause")}
    assert tested == codes


def test_each_code_has_a_manual_entry(codes, source):
    headings = re.findall(r"^## `?([a-z-]+)`?$", (source / "docs/causes.md").read_text(), re.MULTILINE)
    assert sorted(headings) == sorted(codes)
