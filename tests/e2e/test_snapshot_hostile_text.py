"""Whatever a snapshot's names and values hold stays text: on a terminal, and in a command that is pasted."""

import json
import re

import pytest

from harness import snapshots
from harness.shell import Answer
from harness.snapshots import elsewhere
from snapshots import cases

FOR_A_TERMINAL = "MARK\x1b]0;title\x07\x1b[2J\r\x9b\u202e\nFORGED"
FOR_A_SHELL = "MARK$(>ran)`>ran`;>ran;'$(>ran)'\"$(>ran)\""
CONTROLS = re.compile("[\0-\x09\x0b-\x1f]|^FORGED", re.MULTILINE)
MORE_CONTROLS = re.compile("[\x7f-\x9f\u202e]")
# After the names of a kernel, a driver, a card, a file, a group, a package, a library and a distribution.
NAMES = re.compile(rb"(?<=\d-amd64)|(?<=535\.\d{3}\.\d\d)|(?<=0000:01:00\.0)|(?<=off)(?=\.conf)|(?<=video)|"
                   rb"(?<=nvidia-kernel-dkms)|(?<=libnvidia-ml)|(?<=bookworm)|(?<=Tesla)")
# With other texts, a reply would be passed over.
ENUMERATED = ("kind", "vendor")
NAGIOS_UNKNOWN = 3


def in_each_string(value, text):
    if isinstance(value, dict):
        return {key: old if key in ENUMERATED else in_each_string(old, text) for key, old in value.items()}
    if isinstance(value, list):
        return [in_each_string(old, text) for old in value] or [text]
    return (value or "") + text if value is None or isinstance(value, str) else value


def infested(name, text):
    def add(where, addition):
        return NAMES.sub(lambda _: addition, where)

    def change(item):
        value = add(item.value, (json.dumps(text)[1:-1] if item.value.startswith(b"{") else text).encode())
        if item.kind in (b"reply", b"module") and item.value:
            value = json.dumps(in_each_string(json.loads(item.value), text)).encode()
        return item._replace(path=add(item.path, text.replace("\n", "\\x0a").encode()), value=value)

    file = cases.file_of(name).read_bytes()
    manifest = {**snapshots.manifest_of(file), "release": text, "things": [text]}
    manifest["context"]["directory"] += text
    manifest["context"]["environment"]["NVIDIA_VISIBLE_DEVICES"] = text
    return snapshots.pack(manifest, map(change, snapshots.items_of(file)))


@pytest.mark.parametrize("name", ["vm-logged-fault", "vm-blacklisted", "vm-closed-nodes"])
def test_nothing_reaches_the_terminal(build, tmp_path, name):
    file = tmp_path / "file"
    file.write_bytes(infested(name, FOR_A_TERMINAL))
    questions = [["--from", file, *words] for words in (
        ["doctor"], ["why", "libcuda.so.1"], ["why", "-v", "cuda"], ["resolve", "libcuda.so.1"], ["list"],
        ["report"], ["explain", "my GPU does not work"], ["doctor", "--json"], ["doctor", "--format=nagios"])]
    questions += [["snapshot", "--list", "-v", file], ["diff", "-v", cases.file_of(name), file]]
    shown = ""
    for arguments in questions:
        result = elsewhere(build, *arguments)
        text = result.out + result.err
        assert "MARK" in text or result.out, (arguments, result)
        assert result.status in (0, 1, 2, NAGIOS_UNKNOWN), (arguments, result)
        assert not CONTROLS.search(text), arguments
        assert "--json" in arguments or not MORE_CONTROLS.search(text), arguments
        shown += text
    assert "MARK\\x1b]0;title" in shown


def test_nothing_reaches_the_shell(host, build, tmp_path):
    commands = set()
    for name in cases.NAMES:
        for text in (FOR_A_SHELL, FOR_A_SHELL + "\n>ran\n#"):
            (tmp_path / "file").write_bytes(infested(name, text))
            answer = Answer(elsewhere(build, "--json", "--from", tmp_path / "file", "doctor"))
            hints = [hint for finding in answer["findings"] for hint in finding["hints"]]
            commands |= {line for hint in hints for line in hint["commands"] if "MARK" in line}

    assert commands
    for command in commands:
        host.root.run("sh", "-c", command.replace("\\\\", "\\"))
        assert not host.file(f"{host.root.directory}/ran").exists(), command
