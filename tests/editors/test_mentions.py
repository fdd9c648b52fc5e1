"""Which names in source code count. The two editors get the same samples."""

import json
import re
import subprocess

import pytest

from editors.samples import SAMPLES


def check(found):
    """`found` has, for each sample, the use, the name and the marked text of each mention."""
    for (language, text, uses), mentions in zip(SAMPLES, found, strict=True):
        assert [use for use, _, _ in mentions] == uses, (language, text)
        for _, name, marked in mentions:
            assert name == ("libcuda.so" if marked == "cuda" else marked) and "libcuda.so" in name


def test_neovim(start_nvim):
    nvim = start_nvim()
    code = """local language, text = ...
        return vim.tbl_map(function(it)
            return { it.use, it.name, vim.split(text, "\\n")[it.row + 1]:sub(it.column + 1, it.end_column) }
        end, require("gpulib.mentions").find(text, language))"""
    check([nvim.lua(code, language, text) for language, text, _ in SAMPLES])


@pytest.mark.slow
def test_vscode(code_server, extension):
    code = """const { findMentions } = require("./out/mentions");
        console.log(JSON.stringify(JSON.parse(process.argv[1]).map(([language, text]) =>
            findMentions(text, language).map((it) => [it.use, it.name, text.slice(it.start, it.end)]))))"""
    check(json.loads(subprocess.check_output([code_server / "bin/node", "-e", code, json.dumps(SAMPLES)],
                                             cwd=extension)))


def test_rules_agree_with_the_daemon(source):
    rules = json.loads((source / "client/editors/neovim/lua/gpulib/rules.json").read_text())
    table = (source / "daemon/catalog/families.c").read_text().split("families[] = {")[1].split("\n};")[0]
    stems = re.findall(r'"(.*?)"', "".join(re.findall(r"STRINGS\((.*?)\)", table, re.DOTALL)))
    assert set(rules["stems"]) == set(stems), "rules.json needs the stems of families.c"
    causes = (source / "daemon/answer/causes.def").read_text()
    assert [code for code in rules["absence_codes"] if f'"{code}"' not in causes] == []
