"""systemd's varlinkctl as the client, and the IDL as the judge of every reply."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from api.idl import Interface
from harness import kernel, standins
from harness.image import LIBDIR
from harness.installer import run_installer
from harness.kernel_log import Journal
from harness.service import INTERFACE, SOCKET
from harness.wheels import Venv

VARLINK = "org.varlink.service"
ADDRESSES = {"system": f"unix:{SOCKET}", "private": "exec:/usr/bin/gpulibd"}
TOOL = "/srv/varlinkctl"
BROKEN = "libcublas.so.12"

# Every method of the IDL needs a row.
CALLS = {
    f"{INTERFACE}.Resolve": [{"name": "libcuda.so.1"}, {"name": "libnone.so.1"}],
    f"{INTERFACE}.Why": [{"name": "libcudart.so.12", "context": {"environment": {"LD_LIBRARY_PATH": LIBDIR}}},
                         {"name": BROKEN}, {"name": "libcudnn.so.9"}, {"name": "libnone.so.1"}],
    f"{INTERFACE}.List": [{}, {"pattern": "cuda"}],
    f"{INTERFACE}.History": [{}, {"name": "cublas", "since": 1, "before": 1000, "limit": 1}],
    f"{INTERFACE}.Doctor": [{}],
    f"{INTERFACE}.Explain": [{"text": ""}, {"text": f"{BROKEN}: cannot open shared object file"},
                             {"text": "Could not load library nvcuda.dll. Error code 126"}],
    f"{INTERFACE}.GpuFaults": [{}],
    f"{INTERFACE}.Watch": [{}],
    f"{INTERFACE}.Status": [{}],
    f"{VARLINK}.GetInfo": [{}],
    f"{VARLINK}.GetInterfaceDescription": [{"interface": INTERFACE}],
}
STREAMS = {f"{INTERFACE}.Watch"}


@pytest.fixture(scope="session")
def varlinkctl_files():
    """The program, its loader, and its libraries."""
    tree = Path(os.environ.get("GPULIB_NEWER_GLIBC", "/nonexistent")).resolve()
    program = tree / "usr/bin/varlinkctl"
    if not program.exists():
        pytest.skip("set GPULIB_NEWER_GLIBC to a tree made by tests/fetch-tree")
    libraries = tree / LIBDIR[1:]
    loader = next(libraries.glob("ld-linux*"))
    command = [loader, "--library-path", f"{libraries}:{libraries}/systemd", "--list", program]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {"varlinkctl": program, "ld.so": loader,
            **{name: Path(path) for name, path in re.findall(r"^\s*([^/\s]+) => (\S+)", listing, re.M)}}


@pytest.fixture
def varlinkctl(host, varlinkctl_files):
    """The words that start it on the host."""
    for name, origin in varlinkctl_files.items():
        host.write(f"{TOOL}/{name}", origin, 0o755)
    return [f"{TOOL}/ld.so", "--library-path", TOOL, f"{TOOL}/varlinkctl", "--no-pager"]


@pytest.fixture
def interfaces(service):
    names = service.call(f"{VARLINK}.GetInfo")["parameters"]["interfaces"]
    replies = [service.call(f"{VARLINK}.GetInterfaceDescription", interface=name) for name in names]
    return {name: Interface(reply["parameters"]["description"]) for name, reply in zip(names, replies)}


@pytest.fixture
def journal(host):
    return Journal.install(host)


def give_it_something_to_tell(host, service):
    standins.driver(host)
    standins.runtime(host, LIBDIR)
    standins.cudnn(host, "/opt/cuda/lib64")
    run_installer(host, standins.MODULE, ())
    host.library(f"{LIBDIR}/{BROKEN}.1")
    # This card stays, so that Status has one that is served. The question makes the service look at the bus.
    kernel.add_card(host, "0000:03:00.0", 0x10de, 0x1eb8, "nvidia")
    service.call("GpuFaults")
    service.settle()
    host.remove(f"{LIBDIR}/{BROKEN}.1")
    host.remove("/sys/bus/pci/devices/0000:01:00.0")
    kernel.add_card(host, "0000:02:00.0", kernel.AMD, 0x744c, "amdgpu")
    with service.frozen():
        for number in range(6):
            host.write(f"/etc/OpenCL/vendors/vendor{number}.icd", "libvendor.so\n")
    service.settle()


def test_every_method_has_a_call(interfaces):
    assert {method for interface in interfaces.values() for method in interface.replies} == CALLS.keys()


@pytest.mark.parametrize("who", ADDRESSES)
def test_varlinkctl_accepts_the_interfaces_as_served(host, service, varlinkctl, who):
    def run(*arguments):
        return host.user.run(*varlinkctl, *arguments)

    assert run("list-interfaces", ADDRESSES[who]).out.split() == [INTERFACE, VARLINK]
    assert sorted(run("list-methods", ADDRESSES[who]).out.split()) == sorted(CALLS)
    assert "gpulibd" in run("info", ADDRESSES[who]).out
    for name in (INTERFACE, VARLINK):
        reply = run("call", ADDRESSES[who], f"{VARLINK}.GetInterfaceDescription",
                    json.dumps({"interface": name}))
        description = json.loads(reply.out)["description"]
        host.write("/tmp/served", description)
        result = run("validate-idl", "/tmp/served")
        assert (result.status, result.err) == (0, "")
        host.write("/tmp/spoilt", description + "method Odd(what: Undeclared) -> ()\n")
        assert run("validate-idl", "/tmp/spoilt").status != 0


@pytest.mark.parametrize("who", ADDRESSES)
def test_varlinkctl_gets_replies_of_the_declared_types(host, journal, service, varlinkctl, interfaces, who):
    journal.log("Module nouveau is blacklisted")
    give_it_something_to_tell(host, service)
    met = set()
    for method in CALLS.keys() - STREAMS:
        interface = interfaces[method.rpartition(".")[0]]
        for parameters in CALLS[method]:
            reply = json.loads(host.user.check(*varlinkctl, "call", ADDRESSES[who], method,
                                               json.dumps(parameters)))
            met |= interface.check(reply, interface.replies[method], method)
            assert reply.get("answered_by", who) == who

    # Only a private instance opens a root or a snapshot.
    host.user.check("gpulibctl", "snapshot", "-o", "/tmp/file", "--for", "/usr/bin/try-load")
    for method, context in [("Doctor", {"root": "/"}), ("Doctor", {"snapshot": "/tmp/file"}),
                            ("History", {"snapshot": "/tmp/file"})]:
        method = f"{INTERFACE}.{method}"
        result = host.user.run(*varlinkctl, "call", ADDRESSES[who], method, json.dumps({"context": context}))
        if who == "private":
            interface = interfaces[INTERFACE]
            met |= interface.check(json.loads(result.out), interface.replies[method], method)
        else:
            assert "NeedsCaller" in result.err

    if who == "private":
        method, interface = f"{INTERFACE}.Why", interfaces[INTERFACE]
        reply = json.loads(host.user.check(*varlinkctl, "call", ADDRESSES[who], method, json.dumps(
            {"name": "/usr/bin/try-load", "context": {"on": "/tmp/file"}})))
        interface.check(reply, interface.replies[method], method)
        assert reply["travelled"]["files"] == ["/usr/bin/try-load"]

    # An empty list fits any type, so each type has to have been met, here or in a test below.
    absent = {"Context", "Unchecked", "RunAs"}
    absent |= {"Service", "Served", "OpenFinding"} if who == "private" else {"Need", "Snapshot"}
    assert interfaces[INTERFACE].types.keys() - met - absent == set()


def test_varlinkctl_watches_the_service(host, service, varlinkctl, interfaces):
    [method] = STREAMS
    with host.user.start(*varlinkctl, "call", "--more", ADDRESSES["system"], method, "{}") as process:
        try:
            first = process.stdout.readline()
            standins.runtime(host, LIBDIR)
            second = process.stdout.readline()
        finally:
            service.stop()
    first, second = (json.loads(line.lstrip(b"\x1e")) for line in (first, second))
    assert first == {"events": []}
    assert interfaces[INTERFACE].check(second, interfaces[INTERFACE].replies[method], method) == {"Event"}
    assert (second["events"][0]["kind"], second["events"][0]["name"]) == ("appeared", "libcudart.so.12")


def test_varlinkctl_is_told_that_a_private_instance_cannot_watch(host, varlinkctl):
    result = host.user.run(*varlinkctl, "call", "--more", ADDRESSES["private"], f"{INTERFACE}.Watch", "{}")
    assert result.status == 1 and f"{INTERFACE}.NoService" in result.err


def test_what_goes_unchecked_has_the_declared_type(host, varlinkctl, source):
    interface = Interface((source / f"daemon/service/{INTERFACE}.varlink").read_text())
    method = f"{INTERFACE}.Why"
    reply = host.user.check(*varlinkctl, "call", ADDRESSES["private"], method, json.dumps({"name": BROKEN}))
    assert "Unchecked" in interface.check(json.loads(reply), interface.replies[method], method)


def test_step_for_another_user_has_the_declared_type(host, varlinkctl, source):
    interface = Interface((source / f"daemon/service/{INTERFACE}.varlink").read_text())
    method = f"{INTERFACE}.Doctor"
    venv = Venv(host)
    venv.add_torch()
    host.remove(f"{venv.site}/nvidia/cudnn/lib/libcudnn.so.9")
    reply = host.root.check(*varlinkctl, "call", ADDRESSES["private"], method,
                            json.dumps({"context": {"program": venv.python}}))
    assert "RunAs" in interface.check(json.loads(reply), interface.replies[method], method)


@pytest.mark.parametrize("who, method, parameters, error", [
    ("system", "Why", {"name": "/usr/bin/sh"}, f"{INTERFACE}.NeedsCaller"),
    ("system", "Why", {"name": [0] * 5000}, f"{INTERFACE}.LimitExceeded"),
    ("private", "Why", {"name": "a", "context": {"program": "/none"}}, f"{INTERFACE}.BadProgram"),
    ("system", "History", {"limit": 1001}, f"{VARLINK}.InvalidParameter"),
    ("system", "Repair", {}, f"{VARLINK}.MethodNotFound"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_errors_have_the_declared_types(host, varlinkctl, interfaces, who, method, parameters, error):
    result = host.user.run(*varlinkctl, "call", ADDRESSES[who], f"{INTERFACE}.{method}",
                           json.dumps(parameters))
    # varlinkctl puts the standard errors into its own words.
    assert result.status == 1 and (error in result.err or error.startswith(VARLINK))
    interface = interfaces[error.rpartition(".")[0]]
    interface.check(json.loads(result.out), interface.errors[error], error)


@pytest.mark.parametrize("value", [{"a": [1], "c": 1}, {}, {"a": None}, {"a": [True]}, {"a": 1},
                                   {"a": [], "b": {"x": 1}}])
def test_the_judge_finds_fault(value):
    interface = Interface("interface a.b type T (a: []int, b: ?[string]string)")
    assert interface.check({"a": [1], "b": {"x": "y"}}, "T", "value") == {"T"}
    with pytest.raises(AssertionError):
        interface.check(value, "T", "value")
