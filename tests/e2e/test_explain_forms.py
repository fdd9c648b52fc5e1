"""Every sample is recognised however it was pasted. These need no fake host."""

import json
import re
import resource
import subprocess
import textwrap

import pytest

from e2e.explain_samples import FAULTS, HARMLESS, NF


def wrapped(text, width, prefix="", suffix=""):
    lines = [piece for line in text.split("\n") for piece in textwrap.wrap(line, width)]
    return "\n".join(prefix + line + suffix for line in lines)


CARRIERS = [
    lambda text: text,
    lambda text: wrapped(text, 60, "Mar  4 10:00:01 box app[12]: "),
    lambda text: wrapped(text, 72, "│ ", " │"),
    lambda text: wrapped(text, 60).replace("\n", "#012"),
    lambda text: json.dumps({"log": text}),
    lambda text: re.sub(r"\S+", "\x1b[1;31m\\g<0>\x1b[0m", text).replace("'", "’").replace('"', "”"),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
]


@pytest.fixture
def explain(build):
    def run(*arguments, text=b""):
        command = [build / "gpulibctl", "--json", "explain", *arguments]
        done = subprocess.run(command, input=text if isinstance(text, bytes) else text.encode(),
                              capture_output=True, env={"GPULIB_SOCKET": "/nonexistent"})
        assert not done.stderr
        return json.loads(done.stdout)
    return run


def blamed(answer):
    return [(symptom["kind"], symptom["library"] and symptom["library"].split("/")[-1])
            for symptom in answer["symptoms"] if not symptom["superseded"]]


def test_each_form_is_recognised_and_gets_a_hint(explain):
    for n, (text, kind, library) in enumerate(FAULTS):
        for carry in (CARRIERS[0], CARRIERS[1 + n % (len(CARRIERS) - 1)]):
            answer = explain(text=carry(text))
            assert (kind, library) in blamed(answer), carry(text)
            assert answer["findings"] and answer["findings"][0]["hints"], text


def test_harmless_text_shows_no_symptom(explain):
    for text in HARMLESS:
        for carry in CARRIERS:
            answer = explain(text=carry(text))
            assert (answer["symptoms"], answer["findings"]) == ([], []), carry(text)


def test_words_file_and_standard_input_are_read_alike(explain, tmp_path):
    text = f"libnone.so.7: {NF}"
    (tmp_path / "log").write_text(text)
    for answer in explain(*text.split()), explain(tmp_path / "log"), explain("-", text=text):
        assert blamed(answer) == [("not-found", "libnone.so.7")]


def test_each_code_prints_its_manual_entry(explain, source):
    for code in re.findall(r"^## (\S+)$", (source / "docs/causes.md").read_text(), re.MULTILINE):
        entry = explain(code)
        assert entry["code"] == code and entry["manual"] and not re.search(r"## |\]\(", entry["manual"])


def test_a_long_log_without_a_newline_takes_constant_memory(build):
    if b"__asan_init" in (build / "gpulibd").read_bytes():
        pytest.skip("the sanitizer needs address space of its own")
    megabytes = 48
    text = b"step 7 of the run went well; " * (megabytes * 2**20 // 29) + f"libnone.so.7: {NF}".encode()
    done = subprocess.run([build / "gpulibctl", "--json", "explain"], input=text, capture_output=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (24 << 20, 24 << 20)))
    assert blamed(json.loads(done.stdout)) == [("not-found", "libnone.so.7")]
