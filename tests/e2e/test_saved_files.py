"""A Vulkan manifest and a pasted log, as editors save them and people type them."""

import os
import unicodedata
from pathlib import Path

import pytest

from harness import icds
from harness.image import LIBDIR, libraries_of
from harness.shell import Answer

MANIFEST = """{
    "file_format_version": "1.0.1",
    "ICD": {
        "library_path": "libGLX_nvidia.so.0",
        "api_version": "1.3.277"
    }
}
"""
LOG = """Traceback (most recent call last):
  File "/home/müller/train.py", line 3, in <module>
ImportError: libcudnn.so.9: cannot open shared object file: No such file or directory
[ 812.4] NVRM: Xid (PCI:0000:01:00): 79, pid=1942, GPU has fallen off the bus.
Failed to initialize NVML: Driver/library version mismatch
"""

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "blanks": lambda text: ("\n" + text.replace("\n", " \t\n")).encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "form feed": lambda text: text.replace("\n", "\n\f", 1).encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "fenced": lambda text: f"```\n{text}```\n".encode(),
    "padded": lambda text: (text + 100000 * " ").encode(),
    "twice": lambda text: 2 * text.encode(),
}
TYPED = [
    (MANIFEST, ""), (MANIFEST, " \n"), (MANIFEST, "null"),
    ("ICD", "icd"), ("library_path", "Library_Path"), ("file_format_version", "FILE_FORMAT_VERSION"),
    ('"ICD"', "'ICD'"), ('"ICD"', "“ICD”"), ('"ICD"', '// ours\n"ICD"'), ('277"', '277",'), ('1",', '1"'),
    ('"1.0.1"', "1.0"), ('"1.3.277"', "1.3"), ('"1.3.277"', "1.3.277"), ("1.3.277", "1.3.277.0"),
    ('so.0"', 'so.0 "'), ('"libGLX', '"' + LIBDIR.replace("/", "\\/") + "\\/libGLX"),
    ('"library_path"', '"library_path": "libold.so", "library_path"'),
    *(('"api_version"', f'{member}, "api_version"') for member in [
        '"library_path": "libold.so"', '"library_arch": "32"', '"library_arch": 32', '"library_arch": "86"',
        '"library_arch": "32-bit"', '"Is_Portability_Driver": true', '"is_portability_driver": "true"',
        '"is_portability_driver": False', '"from": "C:\\Windows"', '"n": NaN']),
]


def use_newer_loader(host, installed):
    if not os.environ.get("GPULIB_NEWER_VULKAN"):
        pytest.skip("set GPULIB_NEWER_VULKAN to a libvulkan.so.1 of release 1.4")
    newer = Path(os.environ["GPULIB_NEWER_VULKAN"]).resolve()
    host.remove(f"{LIBDIR}/{installed.name}")
    for path in [newer, *libraries_of([newer])]:
        if not host.file(f"{LIBDIR}/{path.name}").exists():
            host.write(f"{LIBDIR}/{path.name}", path)


@pytest.mark.parametrize("loader", ["installed", "newer"])
@pytest.mark.parametrize("beside_a_good_one", [False, True])
def test_manifest_is_judged_as_the_real_loader_does(host, loader, beside_a_good_one):
    installed = icds.install_loader(host, icds.VULKAN)
    if loader == "newer":
        use_newer_loader(host, installed)
    icds.vulkan_vendor(host)
    if beside_a_good_one:
        host.write("/etc/vulkan/icd.d/good.json", MANIFEST)

    verdicts = set()
    assert all(old in MANIFEST for old, _ in TYPED)
    saved = [save(MANIFEST) for save in SAVED.values()]
    for content in saved + [MANIFEST.replace(*edit) for edit in TYPED]:
        host.write("/usr/share/vulkan/icd.d/nvidia_icd.json", content)
        truth = host.user.load(icds.VULKAN).verdict
        assert host.user.why(icds.VULKAN)["verdict"] == truth, content
        verdicts.add(truth)
    assert "loads" in verdicts


def test_log_means_the_same_however_it_was_saved(host):
    def meaning(content):
        host.write("/tmp/log", content)
        with open(host.file("/tmp/log"), "rb") as log:
            answer = Answer(host.user.run("gpulibctl", "--json", "explain", stdin=log))
        return [(symptom["kind"], symptom["library"]) for symptom in answer["symptoms"]], answer.codes

    expected = meaning(LOG)
    assert {"not-found", "gpu-lost", "driver-mismatch"} <= {kind for kind, _ in expected[0]}
    for name, save in SAVED.items():
        if name != "utf-16 without a mark":
            assert meaning(save(LOG)) == expected, name
    # A fake host has no gconv modules.
    assert meaning(f"\U0001f680 starting\n{LOG}".encode("utf-16")) == expected
