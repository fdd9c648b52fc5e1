"""Builds real macOS and Windows files with clang and lld, which need no SDK for it."""

import functools
import itertools
import os
import shutil
import subprocess

from harness.compiler import functions

WINDOWS_MACHINES = {"x86_64": "x86_64", "i386": "i686", "arm64": "aarch64"}


@functools.cache
def llvm_tool(name):
    """Debian keeps most of them off PATH. None if it is not installed."""
    if not shutil.which("clang"):
        return None
    return shutil.which(subprocess.check_output(["clang", f"-print-prog-name={name}"], text=True).strip())


class CrossCompiler:
    """Each method returns the Path of a new file, which a later one may name in `needs`."""

    def __init__(self, directory):
        self._directory = directory
        self._numbers = itertools.count()
        self._objects = {}

    def _output(self, name):
        directory = self._directory / str(next(self._numbers))
        directory.mkdir()
        return directory / name

    def _object(self, target, source):
        if (target, source) not in self._objects:
            output = self._objects[target, source] = self._output("code.o")
            subprocess.run(["clang", f"--target={target}", "-c", "-o", output, "-xc", "-"],
                           input=source, text=True, check=True)
        return self._objects[target, source]

    def mach_o(self, install_name=None, needs=(), run_paths=(), processor="x86_64", sdk="11.0", flags=()):
        """A library, or without an install name a program."""
        output = self._output("mach-o")
        code = self._object(f"{processor}-apple-macos11", "int main(void) { return 0; }")
        kind = ["-dylib", "-install_name", install_name] if install_name else ["-execute"]
        subprocess.run([llvm_tool("ld64.lld"), "-arch", processor, "-platform_version", "macos", "11.0", sdk,
                        "-headerpad", "400", *kind, "-o", output, code, *needs, *flags,
                        *(word for path in run_paths for word in ("-rpath", path))], check=True)
        return output

    def fat(self, *slices):
        output = self._output("fat")
        subprocess.run([llvm_tool("llvm-lipo"), "-create", *slices, "-output", output], check=True)
        return output

    def pe(self, name, defines=("work",), calls=(), needs=(), processor="x86_64", delayed=()):
        """A DLL is imported only if one of its functions is in `calls`."""
        output = self._output(os.path.basename(name))
        source = functions([*defines, "start", "__delayLoadHelper2"], calls)
        code = self._object(f"{WINDOWS_MACHINES[processor]}-pc-windows-msvc", source)
        kind = ["/entry:start", "/subsystem:console"] if name.endswith(".exe") else ["/dll", "/noentry"]
        subprocess.run([llvm_tool("lld-link"), "/nodefaultlib", *kind, f"/out:{output}", code,
                        *(f"/export:{function}" for function in defines),
                        *(f"/delayload:{dll}" for dll in delayed),
                        *(need.with_suffix(".lib") for need in needs)], check=True)
        return output
