"""Somebody on a FakeHost: an account, an environment and a current directory."""

import contextlib
import json
import os
import re
import subprocess
from collections import namedtuple
from dataclasses import dataclass, replace

from harness.image import ROOT, Account

# Only there so that a hang ends the test.
PATIENCE_SECONDS = 60
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")
BASE_VARIABLES = {
    "PATH": "/usr/local/bin:/usr/sbin:/usr/bin",
    "LANG": "C.UTF-8",
    # Otherwise a sanitized probe refuses to start under the tracer.
    "ASAN_OPTIONS": "verify_asan_link_order=0",
}

Result = namedtuple("Result", "status out err")
Truth = namedtuple("Truth", "verdict path message")


def assert_no_sanitizer_report(text):
    assert not SANITIZER_REPORT.search(text), text


def on_wire(name):
    """A name as requests and replies spell it."""
    return os.fsencode(name).replace(b"\\", b"\\\\").decode(errors="backslashreplace")


class Answer(dict):
    """What `gpulibctl --json` printed, with its exit status."""

    def __init__(self, result):
        assert result.out, result.err
        # Strict, since JSON must be valid UTF-8 whatever the names are.
        super().__init__(json.loads(os.fsencode(result.out).decode()))
        self.status = result.status

    @property
    def alarms(self):
        return [finding for finding in self["findings"] if finding["severity"] != "note"]

    @property
    def codes(self):
        return [finding["code"] for finding in self.alarms]

    @property
    def cause(self):
        return self["findings"][0]

    @property
    def hints(self):
        return self.cause["hints"]

    @property
    def commands(self):
        return [command for hint in self.hints for command in hint["commands"]]

    @property
    def advice(self):
        return " ".join(hint["summary"] for hint in self.hints)

    @property
    def explanation(self):
        return " ".join([self.cause["summary"], *self.cause["evidence"]])


@dataclass(frozen=True)
class Shell:
    host: object
    account: Account
    directory: str
    variables: dict
    # The end-to-end tests set them for each test; see agreement.py and replay.py.
    agreement = None
    replay = None

    @classmethod
    def login(cls, host, account, directory, variables):
        return cls(host, account, directory or account.home,
                   {**BASE_VARIABLES, "HOME": account.home, **variables})

    def on(self, host):
        return replace(self, host=host)

    def command_line(self, *command):
        """What runs the command from outside. env comes last, so the variables reach nothing before it."""
        who = str(self.account.id)
        return ["nsenter", "--target", str(self.host.pid), "--mount", "--pid", "--root", "--wd",
                "--setuid", who, "--setgid", who, "/usr/bin/env", "--chdir", self.directory,
                *(f"{name}={value}" for name, value in self.variables.items()), *command]

    def start(self, *command, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                   **options}
        return subprocess.Popen(self.command_line(*command), env={"PATH": os.defpath}, **options)

    def run(self, *command, **options):
        process = self.start(*command, **options)
        try:
            out, err = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            process.kill()
        result = Result(process.returncode, os.fsdecode(out or b""), os.fsdecode(err or b""))
        assert_no_sanitizer_report(result.err)
        return result

    def check(self, *command, **options):
        result = self.run(*command, **options)
        assert result.status == 0, f"{command}: {result.err}"
        return result.out

    def run_on_terminal(self, *command):
        """For output that fits the terminal's buffer, since that is read afterwards."""
        ours, theirs = os.openpty()
        with open(ours, "rb", buffering=0) as screen:
            with open(theirs, "wb"):
                result = self.run(*command, stdout=theirs)
            shown = b""
            # A terminal ends with EIO.
            with contextlib.suppress(OSError):
                while chunk := screen.read(4096):
                    shown += chunk
        return result._replace(out=os.fsdecode(shown).replace("\r\n", "\n"))

    def gpulibctl(self, *arguments):
        result = self.run("gpulibctl", *arguments)
        if self.replay:
            self.replay.see(self, arguments, result)
        return result

    def gpulibctl_under_strace(self, options, *arguments):
        """Follows it into its private instance."""
        host = self.host
        host.add_tools("strace")
        # The leak checker cannot work under a tracer, and a private instance inherits no variables.
        no_leak_check = "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0"
        host.rename("/usr/bin/gpulibd", "/opt/gpulibd")
        host.write("/usr/bin/gpulibd", f'#!/bin/sh\n{no_leak_check} exec /opt/gpulibd "$@"\n', 0o755)
        try:
            return self.run("env", no_leak_check, "strace", "-f", *options, "gpulibctl", *arguments)
        finally:
            host.rename("/opt/gpulibd", "/usr/bin/gpulibd")

    def ask(self, *arguments):
        answer = Answer(self.gpulibctl("--json", *arguments))
        self.host.codes_seen.update(finding["code"] for finding in answer.get("findings", ()))
        if self.agreement:
            self.agreement.see(self, arguments, answer)
        return answer

    def why(self, name, program=None):
        return self.ask("why", *(["--for", program] if program else []), "--", name)

    def load(self, name, program=None):
        """What really happens: `name` is opened by the program, or started if it lies in a bin directory."""
        is_program = not program and os.path.basename(os.path.dirname(name)) == "bin"
        result = self.run(name) if is_program else self.run(program or "try-load", name)
        verdict = {0: "loads", 3: "unusable"}.get(result.status, "fails")
        return Truth(verdict, result.out or None, result.err)

    def paste(self, commands):
        """Types the lines into this shell, and returns the shell as it is afterwards."""
        script = "{\n" + "\n".join(commands) + "\n} >/dev/null\nexec env -0"
        pairs = self.check("sh", "-ec", script).split("\0")[:-1]
        return replace(self, variables=dict(pair.split("=", 1) for pair in pairs))

    def follow(self, hint):
        """Follows a hint on a copy of the host, and returns this shell on that copy."""
        shell = self.on(self.host.clone())
        if not hint["needs_root"]:
            return shell.paste(hint["commands"])
        # A repair by root must outlast the next ldconfig.
        shell.host.shell(ROOT).paste([*hint["commands"], "ldconfig"])
        return shell
