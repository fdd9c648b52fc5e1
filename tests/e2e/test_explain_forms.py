"""Every sample is recognised however it was pasted. These need no fake host."""

import gettext
import gzip
import json
import re
import resource
import subprocess
import textwrap
from pathlib import Path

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


def test_each_of_glibcs_translations_is_recognised(explain):
    catalogs = sorted(Path("/usr/share/locale").glob("*/LC_MESSAGES/libc.mo"))
    if not catalogs:
        pytest.skip("needs libc-l10n")
    for catalog in catalogs:
        with catalog.open("rb") as file:
            words = gettext.GNUTranslations(file).gettext("cannot open shared object file")
        assert blamed(explain(text=f"libnone.so.7: {words}: ...")) == [("not-found", "libnone.so.7")], catalog


def test_words_file_and_standard_input_are_read_alike(explain, tmp_path):
    text = f"libnone.so.7: {NF}"
    (tmp_path / "log").write_text(text)
    for answer in explain(*text.split()), explain(tmp_path / "log"), explain("-", text=text):
        assert blamed(answer) == [("not-found", "libnone.so.7")]


def test_several_files_are_all_read(explain, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(f"libnone-{name}.so.7: {NF}")
    answer = explain(tmp_path / "a", tmp_path / "b")
    assert blamed(answer) == [("not-found", "libnone-a.so.7"), ("not-found", "libnone-b.so.7")]


@pytest.mark.parametrize("words, says", [("log.gz", "zcat log.gz |"), ("log log.gz", "zcat log.gz |"),
                                         (".", "directory"), ("log wide", "UTF-16"),
                                         ("unmarked", "NUL bytes"), ("log unmarked", "NUL bytes")])
def test_what_cannot_be_read_is_not_called_clean(build, tmp_path, words, says):
    (tmp_path / "log").write_text("all is well")
    (tmp_path / "wide").write_text("all is well", "utf-16")
    (tmp_path / "unmarked").write_text("all is well", "utf-16-le")
    (tmp_path / "log.gz").write_bytes(gzip.compress(b"all is well"))
    done = subprocess.run([build / "gpulibctl", "explain", *words.split()], cwd=tmp_path, capture_output=True,
                          text=True)
    assert (done.returncode, done.stdout) == (2, "") and says in done.stderr


def test_bare_error_numbers(explain):
    for number, kind in ("35", "driver-insufficient"), ("803", "driver-mismatch"), ("-1001", "no-platform"):
        assert blamed(explain(number)) == [(kind, None)]
    assert "out of memory" in explain("2")["manual"]
    assert explain("0")["symptoms"] == explain("4711")["symptoms"] == []


def test_quotation_starts_and_ends_at_a_word(explain):
    text = f"{'heading ' * 30}load 'libnone.so.7'; dlerror: libnone.so.7: {NF}; {'trailing ' * 60}"
    for symptom in explain(text)["symptoms"]:
        assert set(symptom["text"].split()) <= {"...", *text.split()}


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
