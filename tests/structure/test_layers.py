"""scripts/check-layers, on small projects that meson really builds."""

import subprocess

import pytest

SOUND = {
    "daemon/base/text.h": "int text(void);",
    "daemon/base/text.c": '#include "base/text.h"\nint text(void) { return 0; }',
    "daemon/host/parts.h": "int walk(void); int list(void); int look(void);",
    "daemon/host/walk.c": '#include "host/parts.h"\nint walk(void) { return list(); }',
    "daemon/host/list.c": '#include "host/parts.h"\nint list(void) { return look(); }',
    "daemon/host/look.c": '#include "base/text.h"\nint look(void) { return text(); }',
    "client/main.c": '#include <stdio.h>\n#include "base/text.h"',
}


@pytest.fixture
def check(source, tmp_path):
    """The exit status and the lines printed for the sound project, with these files changed."""
    def check(changes):
        files = SOUND | changes
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        sources = [name for name in files if name.endswith(".c")]
        (tmp_path / "meson.build").write_text(
            f"project('sample', 'c')\nstatic_library('lib', {sources}, include_directories: 'daemon')\n")
        build = tmp_path / "build"
        subprocess.run(["meson", "setup", build, tmp_path], check=True)
        subprocess.run(["ninja", "-C", build], check=True)
        result = subprocess.run([source / "scripts/check-layers", "--source", tmp_path, build],
                                stdout=subprocess.PIPE, text=True)
        return result.returncode, result.stdout.splitlines()
    return check


def test_sound_project_passes(check):
    assert check({}) == (0, [])


@pytest.mark.parametrize("file, folder, line", [
    ("daemon/base/more.h", "daemon/base", '#include "host/parts.h"'),
    ("daemon/base/more.h", "daemon/base", '#  include "../host/parts.h"'),
    ("client/more.c", "client", "#include <host/parts.h>"),
])
def test_include_of_a_higher_layer(check, file, folder, line):
    assert check({file: line}) == (1, [f"{file}: includes daemon/host/parts.h, which is not below {folder}"])


def test_call_of_a_higher_layer_without_an_include(check):
    assert check({"daemon/base/more.c": "int walk(void);\nint more(void) { return walk(); }"}) == (
        1, ["daemon/base/more.c: uses walk of daemon/host/walk.c, which is not below daemon/base"])


def test_cycle_behind_a_shared_header(check):
    looping = '#include "host/parts.h"\nint look(void) { return walk(); }'
    assert check({"daemon/host/look.c": looping}) == (1, [
        "daemon/host/list.c: lies on a cycle",
        "    uses look of daemon/host/look.c, which",
        "    uses walk of daemon/host/walk.c, which",
        "    uses list of daemon/host/list.c"])


def test_folder_that_has_no_place_in_the_order(check):
    assert check({"daemon/misc/more.h": ""}) == (
        1, ["daemon/misc/more.h: daemon/misc is not among the layers of check-layers"])
