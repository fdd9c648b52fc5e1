"""A headless Neovim with the plugin."""

import contextlib
import json
import select
import subprocess
import tempfile
from pathlib import Path

from editors.workstation import WORK
from harness.service import wait_for
from harness.shell import PATIENCE_SECONDS

ERROR, WARNING, NOTE = 1, 2, 3


class Neovim(contextlib.AbstractContextManager):
    def __init__(self, shell, program, *options):
        self._host = shell.host
        self._errors = tempfile.TemporaryFile()
        self._process = shell.start(program, "--headless", "-n", "-i", "NONE", *options,
                                    "-S", Path(__file__).with_name("driver.lua"),
                                    stdin=subprocess.PIPE, stderr=self._errors)

    def __exit__(self, *exception):
        with self._errors, self._process:
            self._send("vim.cmd('qall!')")
            self._process.wait(PATIENCE_SECONDS)
            assert "stack traceback" not in self._printed(), self._printed()

    def _printed(self):
        self._errors.seek(0)
        return self._errors.read().decode(errors="replace")

    def _send(self, *request):
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        self._process.stdin.flush()

    def lua(self, code, *arguments):
        self._send(code, *arguments)
        assert select.select([self._process.stdout], [], [], PATIENCE_SECONDS)[0], self._printed()
        reply = json.loads(self._process.stdout.readline())
        assert reply["ok"], reply["result"]
        return reply.get("result")

    def command(self, line):
        self.lua("vim.cmd(...)", line)

    def edit(self, name, text):
        self._host.write(f"{WORK}/{name}", text)
        self.command(f"edit {name}")

    def diagnostics(self):
        return self.lua("return vim.diagnostic.get(0)") or []

    def expect(self, *wanted):
        """Waits for exactly these diagnostics, each a line from 1, a severity and a code."""
        def present():
            return sorted((each["lnum"] + 1, each["severity"], each["code"]) for each in self.diagnostics())

        wait_for(lambda: present() == list(wanted), lambda: (self.diagnostics(), self._printed()))
        return self.diagnostics()

    def lines(self):
        return self.lua("return vim.api.nvim_buf_get_lines(0, 0, -1, true)")

    def report(self, command):
        """The text of the window that the command opens, which is then closed."""
        self.command(command)
        wait_for(lambda: self.lua("return vim.bo.filetype") in ("gpulib", "checkhealth"), self.notices)
        text = "\n".join(self.lines())
        self.command("bwipeout")
        return text

    def notices(self):
        return self.lua("return notices") or []
