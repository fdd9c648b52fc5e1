"""Every way of asking about a broken host must give the same first cause.

The end-to-end tests ask `why` or `doctor`. The first time that an answer in a test names a cause, the other
ways are asked on the same host, by the same shell. expect_fault() knows what really fails, and adds the real
error and `run`. Where a way does not fit, a function below or the test's `unfit` mark says why.
"""

import os
import re

VIEWPOINTS = {"--for", "--arch", "--pid", "--unit", "--root"}
GPU_LIBRARY = re.compile(r"lib(cu|nv|nccl|OpenCL|vulkan|ze_|hsa|amd|roc|hip|GL|EGL|va\b|vdpau|gbm)")
PLAIN_NAME = re.compile(r"[\w./+-]{1,255}", re.ASCII)
NEEDS_A_USER = {"not-installed", "not-on-search-path", "missing-dev-link", "wrong-version", "no-gpu",
                "wrong-architecture", "environment-differs", "container-without-driver", "no-video-encoder",
                "toolkit-not-found"}
OF_CONTAINERS = {"stale-container-spec", "container-toolkit-missing", "container-runtime-not-configured",
                 "container-config-invalid", "wrong-driver-root"}


def is_program(name):
    return os.path.basename(os.path.dirname(name)) == "bin"


def _why_doctor_does_not_fit(name, code):
    if "/" in name and not is_program(name):
        return "no search leads to a file that is asked for by its path"
    if "." in name and not GPU_LIBRARY.match(name) and not is_program(name):
        return "it surveys GPU libraries only"
    if code in NEEDS_A_USER and not is_program(name):
        return "what is not there is a fault only for somebody who asks for it"
    if code == "no-code-for-gpu" and not is_program(name):
        return "it would take too long to read the GPU code of every library"
    return None


def _why_words_do_not_fit(name):
    if not PLAIN_NAME.fullmatch(name):
        return "a text does not show where such a name ends"
    if "/" in name and ".so" not in name and not is_program(name):
        return "a text's path counts only if it is a library's or a program's"
    return None


class Agreement:
    """Of one test. `unfit` maps a way to the reason why it does not fit the test's host."""

    def __init__(self, unfit):
        self.unfit = unfit
        self.seen = set()
        self.is_asking = False

    def see(self, shell, arguments, answer):
        command, *rest = arguments
        if self.is_asking or command not in ("why", "doctor") or "findings" not in answer:
            return
        view = []
        while rest and rest[0] in VIEWPOINTS:
            view, rest = view + rest[:2], rest[2:]
        rest = rest[1:] if rest[:1] == ["--"] else rest
        if command == "why" and len(rest) > 1 and rest[1] in VIEWPOINTS:
            view, rest = view + rest[1:], rest[:1]
        # Other options ask another question, as --live does.
        if len(rest) != (command == "why") or not answer.codes or answer.codes[0] in self.seen:
            return
        self.seen.add(answer.codes[0])
        if command == "why":
            self._after_why(shell, view, rest[0], answer)
        else:
            where = " in a container" if answer.codes[0] in OF_CONTAINERS else ""
            self._expect(shell, "description", answer, "explain", *view, f"my GPU does not work{where}")

    def _after_why(self, shell, view, name, answer):
        if not _why_doctor_does_not_fit(name, answer.codes[0]):
            path = name if "/" in name else answer["path"] or name
            program = ["--for", path] if is_program(path) and name not in ("nvcc", "hipcc") else []
            self._expect(shell, "doctor", answer, "doctor", *view, *program)
        if not _why_words_do_not_fit(name):
            words = f"{name} does not {'load' if answer['verdict'] == 'fails' else 'work'}"
            self._expect(shell, "description", answer, "explain", *view, "--", words)

    def see_failure(self, shell, name, program, truth, answer):
        """`truth` is what happened when the program, or try-load, opened the name."""
        message = truth.message
        # A stand-in prints only its error's number, where a real program also says whose it is.
        if truth.verdict == "unusable":
            message = f"CUDA {message}" if re.match(r"libcuda(rt)?\.", name) else f"{name}: {message}"
        # A program that dies of a signal prints nothing.
        if message and not _why_words_do_not_fit(name):
            view = ["--for", program] if program else []
            self._expect(shell, "error", answer, "explain", *view, "--", message)
        command = [name] if is_program(name) and not program else [program or "try-load", name]
        self._expect(shell, "run", answer, "run", "--", *command)

    def _expect(self, shell, way, first, *arguments):
        if way in self.unfit:
            return
        self.is_asking = True
        try:
            findings = shell.ask(*arguments)["findings"]
        finally:
            self.is_asking = False
        # The fixture's host has NVIDIA's module, and no libcuda until a test adds it.
        if first.alarms[0]["library"] != "libcuda.so.1":
            findings = [finding for finding in findings
                        if (finding["code"], finding["library"]) != ("not-installed", "libcuda.so.1")]
        found = [finding for finding in findings if "from_text" not in finding]
        causes = [finding["code"] for finding in found if finding["severity"] != "note"][:1]
        # doctor cannot know that a library or a compiler is wanted, so a note will do.
        if way == "doctor" and not causes:
            causes = [finding["code"] for finding in found]
        assert first.codes[0] in causes, f"{way} disagrees: {arguments} gives {findings}"
