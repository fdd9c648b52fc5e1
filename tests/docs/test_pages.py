"""The manual holds together, and says what the programs really take."""

import re
import subprocess
import sys

import pytest

from harness import standins
from harness.docs import PAGES, SOURCE, code_blocks
from harness.image import LIBDIR
from harness.service import SOCKET

DOCS = SOURCE / "docs"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("program, page", [("gpulibctl", "gpulibctl.1"), ("gpulibd", "gpulibd.8")])
def test_manual_page_has_every_command_and_option(build, program, page):
    words = set(re.findall(r"^  (?:-\w, )?([a-z-]+) ", output_of(build / program, "--help"), re.MULTILINE))
    text = (DOCS / f"{page}.scd").read_text()
    assert "--version" in words and [word for word in words if f"*{word}*" not in text] == []


def test_every_configuration_key_is_documented_and_the_examples_are_valid(build, tmp_path):
    def complaints(text):
        (tmp_path / "conf").write_text(text)
        return subprocess.run([build / "gpulibd", "--check-config", "--config", tmp_path / "conf"],
                              capture_output=True, text=True).stderr

    page, manual = DOCS / "configuration.md", DOCS / "gpulibd.conf.5.scd"
    keys = re.findall(r"[A-Z]\w+", complaints("x=y").split("the keys are")[1])
    assert keys and all(f"`{key}`" in page.read_text() and f"*{key}*" in manual.read_text() for key in keys)
    assert complaints(code_blocks(page, "ini")[0] + code_blocks(manual, "")[0]) == ""


@pytest.mark.parametrize("language, interpreter", [("python", [sys.executable, "-"]), ("bash", ["sh", "-s"])])
def test_clients_of_the_api_page(host, language, interpreter):
    [program] = code_blocks(DOCS / "socket-api.md", language)
    driver = standins.driver(host)
    host.ldconfig()
    host.start_service()

    def client(name):
        return subprocess.run([*interpreter, name], input=program, capture_output=True, text=True,
                              env={"PATH": "/usr/bin", "GPULIB_SOCKET": str(host.entry(SOCKET))})

    assert client("libcuda.so.1").stdout == "loads\n"
    host.remove(driver)
    assert client("libcuda.so.1").stdout == "fails dangling-symlink\n"
    refused = client(f"{LIBDIR}/libcuda.so.1")
    assert refused.returncode == 1 and "NeedsCaller" in refused.stderr
