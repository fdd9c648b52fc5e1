"""Each NAME.toml here has the questions for NAME.tar.zst, and their answers; see docs/development.md."""

import tempfile
import tomllib
from pathlib import Path

from harness import snapshots
from harness.shell import Answer

FOLDER = Path(__file__).parent
NAMES = sorted(path.stem for path in FOLDER.glob("*.toml"))
LARGE_BYTES = 2048


def file_of(name):
    return FOLDER / f"{name}.tar.zst"


def questions_of(name):
    case = tomllib.loads((FOLDER / f"{name}.toml").read_text())
    assert case["origin"] and case["question"]
    return case["question"]


def replay(build, file, question):
    return Answer(snapshots.elsewhere(build, "--json", "--from", file, *question["ask"]))


def expect(question, answer):
    assert (answer.codes, answer.status) == (question["causes"], question["status"]), answer
    if "says" in question:
        assert question["says"] in f"{answer.explanation} {answer.advice}", answer
    if "verified" in question:
        assert answer.hints[0]["verified"] == question["verified"], answer


def shrink(build, name):
    """Leaves out each large item without which the answers stay the same, word for word."""
    file = file_of(name)
    manifest, items = snapshots.manifest_of(file.read_bytes()), snapshots.items_of(file.read_bytes())

    def answers(kept):
        with tempfile.NamedTemporaryFile(buffering=0) as trial:
            trial.write(snapshots.pack(manifest, kept))
            return [replay(build, trial.name, question) | {"snapshot": None}
                    for question in questions_of(name)]

    wanted = answers(items)
    for large in [item for item in items if len(item.value) > LARGE_BYTES]:
        fewer = [item for item in items if item is not large]
        if answers(fewer) == wanted:
            items = fewer
    file.write_bytes(snapshots.pack(manifest, items))
