"""A snapshot of a test's host must answer as the host does, on another machine.

Each question of a test that finds something new is put again to a snapshot, outside the host. The host of a
test that puts none is asked `doctor` at the end. Where that does not fit, the test's mark says why:
@pytest.mark.unfit(replay="...").
"""

import json
import os

from harness import snapshots
from harness.agreement import GPU_LIBRARY

QUESTIONS = {"why", "resolve", "list", "doctor", "explain"}
VIEWPOINTS = {"--for", "--arch", "--pid", "--unit", "--container", "--root", "--node"}
STYLES = {"--json", "-v", "--verbose"}
APIS = {"cuda", "rocm", "opencl", "vulkan", "opengl", "egl", "vaapi", "vdpau", "nvenc", "level-zero"}


def _parse(arguments):
    """The command, the point of view and the operands; or None for other options, as they ask another way."""
    view, words, rest = [], [], [os.fspath(argument) for argument in arguments]
    while rest:
        word, *rest = rest
        if word == "--":
            words, rest = words + rest, []
        elif word in VIEWPOINTS and rest:
            view, rest = [*view, word, rest[0]], rest[1:]
        elif word not in STYLES:
            if word.startswith("-"):
                return None
            words.append(word)
    command, *operands = words or ["doctor"]
    return (command, view, operands) if command in QUESTIONS else None


def _is_typed(shell, words):
    """A text in a file or on standard input stays behind on the host."""
    return words and not any(os.path.lexists(f"/proc/{shell.host.pid}/root/{place}/{word}")
                             for word in words for place in ("", shell.directory))


def _things(command, view, operands):
    """A plain snapshot answers for a GPU library or an API without having been told of it."""
    return [name for name in operands if command in ("why", "resolve")
            and (view or not (GPU_LIBRARY.match(name) and ".so" in name or name in APIS))]


def _answer(result):
    answer = json.loads(result.out or "{}")
    return {"status": result.status,
            **{key: value for key, value in answer.items() if key not in ("answered_by", "snapshot")}}


def _admits_a_gap(answer):
    return any("snapshot" in entry["reason"] for entry in answer.get("unchecked", ()))


class Replay:
    """Of one test."""

    def __init__(self, build, file):
        self.build, self.file = build, file
        self.seen = set()
        self.taken_by = None

    def see(self, shell, arguments, result):
        question = _parse(arguments)
        if not question or not result.out:
            return
        command, view, operands = question
        if command == "explain" and not _is_typed(shell, operands):
            return
        if "--json" not in arguments:
            if self.seen:
                return
            result = shell.run("gpulibctl", "--json", command, *view, "--", *operands)
        answer = _answer(result)
        news = (command, *(finding["code"] for finding in answer.get("findings", ())))
        if news not in self.seen:
            self.seen.add(news)
            self._compare(shell, question, answer)
        elif not (shell.agreement and shell.agreement.is_asking):
            self.taken_by = None

    def finish(self, host):
        if not self.seen:
            self.see(host.user, ["--json"], host.user.run("gpulibctl", "--json"))

    def _compare(self, shell, question, answer):
        command, view, operands = question
        # The other ways of asking follow at once, on the same host.
        if not (shell.agreement and shell.agreement.is_asking and self.taken_by == (shell, view)):
            things = _things(command, view, operands)
            self.file.write_bytes(snapshots.take(shell, "--keep-names", *view, "--", *things))
            self.taken_by = (shell, view)
        result = snapshots.elsewhere(self.build, "--json", "--from", self.file, command, "--", *operands)
        replayed = _answer(result)
        # A text may name any file, and the snapshot was taken without it.
        if not (command == "explain" and _admits_a_gap(replayed)):
            assert replayed == answer, f"the snapshot answers {question} in another way: {result.err}"
