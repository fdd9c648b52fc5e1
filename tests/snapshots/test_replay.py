"""Snapshots of real kernels, as the releases of their day wrote them. Every later one has to answer them."""

import pytest

from snapshots import cases


@pytest.mark.parametrize("name", cases.NAMES)
def test_answers(build, name):
    for question in cases.questions_of(name):
        cases.expect(question, cases.replay(build, cases.file_of(name), question))


def test_each_snapshot_has_questions():
    assert sorted(cases.FOLDER.glob("*.zst")) == sorted(map(cases.file_of, cases.NAMES))
