"""`why` of a Python package, held against importing it."""

import pytest

from harness.compiler import functions
from harness.image import USER
from harness.wheels import Venv


def activated(venv, **variables):
    return venv.host.shell(VIRTUAL_ENV=venv.prefix, **variables)


def add_pure(venv, name, module, requires=()):
    venv.host.write(f"{venv.site}/{module}/__init__.py", "")
    venv.record(name, "1.0", module, requires)


@pytest.mark.parametrize("word", ["torch", "PyTorch", "torch.cuda"])
def test_sound_framework_reaches_the_gpu(venv, word):
    shell = activated(venv.add_torch())
    answer = shell.why(word)
    assert venv.imports(shell, venv.torch)
    assert (answer["verdict"], answer["findings"], answer.status) == ("loads", [], 0)
    assert answer["viewpoint"][0] == "Taken as the Python package torch 2.4.0 (CUDA 12.1)."
    assert [(chain["api"], chain["status"]) for chain in answer["chains"]] == [("cuda", "gpu")]
    assert "libnccl.so.2" in [entry["name"] for entry in answer["dependencies"]]


def test_import_that_fails_is_repaired(host, venv):
    host.library("/opt/cuda/lib64/libnccl.so.2.14.3")
    shell = activated(venv.add_torch(), LD_LIBRARY_PATH="/opt/cuda/lib64")
    add_pure(venv, "pytorch-lightning", "lightning", ["torch>=2"])
    assert not venv.imports(shell, venv.torch)
    for word in ("torch", "lightning", "pytorch_lightning"):
        answer = shell.why(word)
        assert (answer["verdict"], answer.codes, answer.status) == ("fails", ["shadowed"], 1)
    assert venv.imports(shell.follow(answer.hints[0]), venv.torch)


def test_fault_of_another_package_is_left_out(venv):
    venv.add_torch().add_extension("flash_attn", calls=["_ZN3c104goneEv"])
    assert activated(venv).why("torch")["findings"] == []
    for word in ("flash_attn", "flash-attn"):
        answer = activated(venv).why(word)
        assert (answer["verdict"], answer.codes) == ("fails", ["framework-mismatch"])


def test_runtime_that_is_built_in_still_leads_to_the_driver(host, venv):
    venv.library("torch/lib/libtorch_cuda.so")
    host.write(f"{venv.site}/torch/version.py", "cuda = '12.1'\n")
    venv.record("torch", "2.4.0", "torch")
    answer = activated(venv, CUDA_VISIBLE_DEVICES="").why("torch")
    assert answer.codes == ["device-hidden"] and answer["chains"][0]["status"] == "broken"


def test_plugin_belongs_to_the_package_that_finds_it(venv):
    add_pure(venv, "jax", "jax", ["jaxlib"])
    venv.library("jaxlib/xla.so")
    venv.record("jaxlib", "0.4.30", "jaxlib")
    assert activated(venv).why("jax").codes == ["cpu-only-build"]
    venv.library("jax_plugins/xla_cuda12/xla_cuda_plugin.so")
    venv.record("jax-cuda12-pjrt", "0.4.30", "jax_plugins")
    answer = activated(venv).why("jax")
    assert answer.codes == ["not-installed"] and answer.cause["library"] == "libcudart.so.12"


def test_cpu_build_is_a_warning_for_whoever_names_it(venv):
    venv.add_torch().library("onnxruntime/capi/libonnxruntime.so.1")
    venv.record("onnxruntime", "1.18.0", "onnxruntime")
    assert venv.doctor().codes == [] and activated(venv).why("onnxruntime").codes == ["cpu-only-build"]


def test_machine_without_a_gpu_gets_a_note(host):
    host.unload_module()
    host.remove("/sys/bus/pci/devices/0000:01:00.0")
    answer = activated(Venv(host).add_torch()).why("torch")
    assert (answer["verdict"], answer.codes, answer.cause["code"]) == ("loads", [], "no-gpu")


@pytest.mark.unfit(description="a text can name only the packages that are known to use a GPU")
def test_package_without_gpu_code(host, venv):
    module = venv.library("yaml/_yaml.so", functions(calls=["PyLong_FromLong"]))
    venv.record("PyYAML", "6.0", "yaml")
    answer = activated(venv).why("yaml")
    assert answer["verdict"] == "loads" and "pyyaml 6.0, which links no GPU library" in answer["viewpoint"][0]
    venv.library("yaml/_yaml.so", needs=["libyaml-0.so.1"])
    assert not venv.imports(host.user, module) and activated(venv).why("yaml")["verdict"] == "fails"

    host.program("/usr/local/bin/yaml")
    assert activated(venv).why("yaml")["path"] == "/usr/local/bin/yaml"


def test_package_that_is_in_another_environment(host, venv):
    other = Venv(host, f"{USER.home}/envs/ml", marker="conda-meta/history").add_torch()
    host.write(f"{USER.home}/.conda/environments.txt", f"{other.prefix}\n")
    answer = activated(venv).why("torch")
    assert (answer["verdict"], answer.codes) == ("fails", ["not-installed"])
    assert other.prefix in answer.explanation and "apt" not in answer.advice
    assert host.user.why("torch", "ml")["verdict"] == "loads"


def test_closed_site_is_not_taken_for_absence(host):
    shared = Venv(host, "/opt/env").add_torch()
    host.chmod(shared.site, 0o700)
    assert activated(shared).why("torch").codes == ["permission-denied"]
