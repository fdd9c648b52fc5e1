"""Runs each fuzz target from its seeds. tests/fuzz/run starts this; its name keeps it out of tests/run."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

from fuzz import seeds
from harness import icds, standins
from harness.image import LIBDIR, libraries_of
from harness.wheels import Venv
from snapshots import cases

SECONDS = int(os.environ.get("GPULIB_FUZZ_SECONDS", 0))
LIMITS = ["-rss_limit_mb=1500", "-malloc_limit_mb=256", "-timeout=20"]
SANITIZERS = {"ASAN_OPTIONS": "quarantine_size_mb=64", "UBSAN_OPTIONS": "print_stacktrace=1"}

# `modules` gives their unit tests' samples as seeds, and their string literals as the dictionary.
Target = namedtuple("Target", "modules more_seeds max_bytes short_runs")
TARGETS = {
    "elf": Target("elf fatbin offload-bundle ld-so", seeds.linked_elf, 16384, 10000),
    "zip": Target("zip", None, 4096, 10000),
    "binary-excerpts": Target("binary-excerpts binary-excerpt gpu-code-excerpt", None, 4096, 10000),
    "image": Target("manifests store overlay tar", seeds.images, 16384, 4000),
    "rpm": Target("rpm", seeds.rpm_databases, 16384, 5000),
    "cache": Target("ld-cache", None, 4096, 30000),
    "configuration": Target("configuration unit-file settings modulefile modprobe lxc", None, 4096, 4000),
    "manifest": Target("manifest python-metadata nvidia-require", seeds.manifests, 4096, 15000),
    "yaml": Target("document yaml cdi", None, 4096, 4000),
    "toml": Target("document", None, 4096, 10000),
    "mach-o": Target("mach-o", seeds.linked_mach_o, 40960, 30000),
    "pe": Target("pe", seeds.linked_pe, 8192, 30000),
    "log": Target("kernel-log package-log installer-log dpkg-database link-group proc-files mounts trace",
                  seeds.kmsg_lines, 4096, 15000),
    "journal": Target("journal action", None, 4096, 5000),
    "request": Target("json call dispatch environment families", seeds.requests, 4096, 1500),
    "paste": Target("symptoms symptom-forms* plain-text log-prefix", seeds.pastes, 20000, 3000),
    "snapshot": Target("snapshot archive", seeds.snapshot_archives, 8192, 1500),
    "items": Target("snapshot values elf-excerpt", None, 4096, 4000),
    "replay": Target("", seeds.changes_to_items, 2048, 40),
}


def prepare(target, build, source, scratch):
    """Fills scratch/seeds, and writes scratch/dictionary."""
    directory = scratch / "seeds"
    directory.mkdir()
    modules = target.modules.split()
    for program in (build / f"tests/unit/test-{module}" for module in modules):
        if program.exists():
            subprocess.run([program], env={"GPULIB_KEEP_SAMPLES": directory}, capture_output=True, check=True)
    for content in target.more_seeds(build, scratch) if target.more_seeds else ():
        (directory / hashlib.sha1(content).hexdigest()).write_bytes(content)
    assert any(directory.iterdir())
    sources = [path for module in modules for path in source.glob(f"daemon/*/{module}.c")]
    (scratch / "dictionary").write_text(seeds.dictionary(sources))


def arguments(name, scratch, kept):
    """A short run starts from the seeds alone. A long one goes on from what earlier ones have found."""
    target = TARGETS[name]
    length = [f"-max_total_time={SECONDS}", f"{kept}/corpus"] if SECONDS else [
        "-seed=1", f"-runs={target.short_runs}"]
    dictionary = [f"-dict={scratch}/dictionary"] if target.modules else []
    return [*LIMITS, *length, f"-max_len={target.max_bytes}", *dictionary,
            f"-artifact_prefix={kept}/", "-print_final_stats=1", f"{scratch}/seeds"]


def run_here(name, program, scratch, kept, log):
    variables = {**SANITIZERS, "GPULIB_FUZZ_TARGET": name, "PATH": os.defpath,
                 "GPULIB_FUZZ_SNAPSHOTS": os.environ.get("GPULIB_FUZZ_SNAPSHOTS", cases.FOLDER)}
    return subprocess.run([program, *arguments(name, scratch, kept)], env=variables, stderr=log).returncode


def furnish(host):
    """Something for requests to find, both sound and broken."""
    standins.driver(host)
    standins.cudnn(host, LIBDIR)
    standins.runtime(host, "/opt/cuda/lib64")
    standins.stub(host, "/opt/cuda/lib64/stubs")
    host.link(f"{LIBDIR}/libcublas.so", "libcublas.so.12")
    host.write("/etc/vulkan/icd.d/a.json", icds.vulkan_manifest("libGLX_nvidia.so.0"))
    host.write("/etc/systemd/system/infer.service", "[Service]\nUser=ada\nExecStart=/usr/bin/try-load\n")
    Venv(host).add_torch()
    host.ldconfig()


def run_on_fake_host(host, name, program, scratch, kept, log):
    furnish(host)
    host.add_tools("llvm-symbolizer")
    for library in libraries_of([program]):
        if not host.file(f"{LIBDIR}/{library.name}").exists():
            host.write(f"{LIBDIR}/{library.name}", library)
    host.write("/usr/bin/fuzz", program, 0o755)
    host.write("/etc/throwaway", "")
    host.mkdir("/var/lib/gpulib")
    shutil.copytree(scratch, host.entry("/var/scratch"))
    shutil.copytree(kept, host.entry("/var/kept"))

    shell = host.shell(host.root.account, GPULIB_FUZZ_TARGET=name, **SANITIZERS)
    # The service keeps replies, which looks like a leak after each input. The check at the end remains.
    command = ["fuzz", "-detect_leaks=0", *arguments(name, "/var/scratch", "/var/kept")]
    status = shell.start(*command, stdout=log, stderr=log).wait()
    shutil.copytree(host.entry("/var/kept"), kept, dirs_exist_ok=True)
    return status


@pytest.mark.parametrize("name", TARGETS)
def test_target(name, build, source, tmp_path, request):
    kept = build / "fuzzed" / name
    (kept / "corpus").mkdir(parents=True, exist_ok=True)
    prepare(TARGETS[name], build, source, tmp_path)
    run = run_here
    if name == "request":
        run = functools.partial(run_on_fake_host, request.getfixturevalue("host"))
    with open(kept.with_suffix(".log"), "w") as log:
        status = run(name, build / "tests/fuzz/fuzz", tmp_path, kept, log)

    output = Path(log.name).read_text(errors="replace")
    if status != 0:
        pytest.fail(f"the input is in {kept}\n{output[-6000:]}", pytrace=False)
    runs, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", output).groups()
    print(f" {name}: {runs} executions, {edges} edges")
