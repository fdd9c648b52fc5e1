"""gpulibd on its socket, and the private instance that stands in for it."""

import json
import socket
import stat

import pytest

from harness import standins
from harness.expect import BOTH, expect_fault, expect_healthy
from harness.image import LIBDIR
from harness.service import INTERFACE, SOCKET, Connection, request
from harness.shell import assert_no_sanitizer_report
from harness.standins import NEWER

VARLINK = "org.varlink.service"
NEEDS_CALLER = f"{INTERFACE}.NeedsCaller"
LIMIT_EXCEEDED = f"{INTERFACE}.LimitExceeded"


def without_origin(answer):
    return {key: value for key, value in answer.items() if key != "answered_by"}


def without_history(answer):
    """A private instance that finds a fault must say that it has no history to look in."""
    *others, last = answer["unchecked"]
    assert last["what"] == "when it last loaded"
    return {**answer, "unchecked": others}


def test_socket_is_open_to_everyone_and_goes_with_the_service(host, service):
    assert stat.S_IMODE(host.entry(SOCKET).stat().st_mode) == 0o666
    service.stop()
    assert not host.entry(SOCKET).exists()


def test_service_and_private_instance_give_the_same_answer(host):
    standins.driver(host, link=False)
    private = host.user.why("libcuda.so.1")
    host.start_service()
    system = expect_fault(host.user, "libcuda.so.1", "missing-soname-link", says="No such file", repairs=BOTH)
    assert (private["answered_by"], system["answered_by"]) == ("private", "system")
    assert without_origin(system) == without_origin(without_history(private))


def test_answer_follows_each_change(host, service):
    def codes():
        answer = host.user.why("libcuda.so.1")
        assert answer["answered_by"] == "system"
        assert answer["verdict"] == host.user.load("libcuda.so.1").verdict
        return answer.codes

    assert codes() == ["not-installed"]
    path = standins.driver(host)
    assert codes() == []
    host.load_module(NEWER)
    assert codes() == ["driver-version-mismatch"]
    host.entry("/srv/other-name").hardlink_to(host.file(path))
    host.truncate("/srv/other-name", 0)
    assert codes() == ["invalid-file"]


def test_closed_directory_needs_the_caller(host):
    standins.driver(host)
    standins.stub(host, "/home/ada/stubs")
    host.chmod("/home/ada", 0o700)
    shell = host.shell(LD_LIBRARY_PATH="/home/ada/stubs")
    alone = shell.why("libcuda.so.1")

    service = host.start_service()
    reply = service.call("Why", name="libcuda.so.1", context={"environment": shell.variables})
    assert reply["error"] == NEEDS_CALLER
    answer = expect_fault(shell, "libcuda.so.1", "stub-library", verdict="unusable", says="error 34",
                          repairs=["user"])
    assert answer == without_history(alone) and answer["answered_by"] == "private"


def test_file_that_is_not_open_to_everyone_is_judged_for_each_caller(host, service):
    host.chmod(standins.driver(host), 0o600)
    assert service.call("Why", name="libcuda.so.1")["error"] == NEEDS_CALLER
    expect_healthy(host.root, "libcuda.so.1")
    expect_fault(host.user, "libcuda.so.1", "permission-denied", says="cannot open", repairs=())


def test_service_does_not_tell_what_a_closed_directory_holds(host, service):
    host.library("/root/libsecret.so.1")
    present = service.call("Resolve", name="/root/libsecret.so.1")
    absent = service.call("Resolve", name="/root/libnone.so.1")
    assert present["error"] == absent["error"] == NEEDS_CALLER
    assert json.dumps(present).replace("libsecret", "libnone") == json.dumps(absent)


def test_service_opens_no_path_because_a_client_named_it(host, service):
    path = "/home/ada/lib/libplug.so.1"
    host.library(path)
    assert service.call("Why", name=path).get("error") == NEEDS_CALLER
    for context in [{"program": path}, {"environment": {"LD_LIBRARY_PATH": "/home/ada/lib"}},
                    {"environment": {"LD_PRELOAD": path}}, {"mount_namespace": "mnt:[1]"}]:
        assert service.call("Why", name="libplug.so.1", context=context).get("error") == NEEDS_CALLER, context


def test_silent_service_is_given_up_on(host, service):
    standins.driver(host)
    with service.frozen():
        assert expect_healthy(host.user, "libcuda.so.1")["answered_by"] == "private"
    assert host.user.why("libcuda.so.1")["answered_by"] == "system"


def test_socket_left_by_a_crash(host, service):
    service.kill()
    assert host.entry(SOCKET).exists()
    assert expect_healthy(host.user, "libc.so.6")["answered_by"] == "private"
    host.start_service()
    assert host.user.why("libc.so.6")["answered_by"] == "system"


def test_second_service_leaves_the_first_alone(host, service):
    result = host.root.run("gpulibd")
    assert result.status == 1 and "another gpulibd" in result.err
    assert host.user.why("libc.so.6")["answered_by"] == "system"


def test_private_instance_for_an_editor(host):
    ours, theirs = socket.socketpair()
    with Connection(ours) as connection:
        with theirs:
            process = host.root.start("sh", "-c", "LISTEN_FDS=1 LISTEN_PID=$$ exec gpulibd 3<&0",
                                      stdin=theirs)
        reply = connection.call("Resolve", name="libc.so.6")["parameters"]
    assert_no_sanitizer_report(process.communicate()[1].decode())
    assert (reply["path"], reply["answered_by"]) == (host.root.load("libc.so.6").path, "private")
    assert process.returncode == 0


def test_introspection(service, source):
    info = service.call(f"{VARLINK}.GetInfo")["parameters"]
    assert {"vendor", "product", "version", "url"} <= info.keys()
    assert sorted(info["interfaces"]) == [INTERFACE, VARLINK]
    for interface in info["interfaces"]:
        reply = service.call(f"{VARLINK}.GetInterfaceDescription", interface=interface)
        reference = source / f"daemon/service/{interface}.varlink"
        assert reply["parameters"]["description"] == reference.read_text()
    assert "LD_LIBRARY_PATH" in service.call("Status")["parameters"]["variables"]


def test_unknown_methods_and_interfaces(service):
    assert service.call("Repair") == {"error": f"{VARLINK}.MethodNotFound",
                                      "parameters": {"method": f"{INTERFACE}.Repair"}}
    assert service.call("com.example.Ping")["error"] == f"{VARLINK}.InterfaceNotFound"


def test_junk_gets_a_typed_error_and_the_connection_lives_on(service):
    connection = service.connect()
    for junk in [b"", b"junk", b"\xff\xfe", b"[]", b"null", b"{}", b'{"method":7}', b'{"method":"a.B"',
                 b"[" * 1000, request("Status")[:-1] + b" junk",
                 b'{"method":"io.gpulib.Host.Why","parameters":[]}']:
        assert connection.exchange(junk + b"\0").get("error") == f"{VARLINK}.InvalidParameter", junk
    assert "error" not in connection.call("Status")


@pytest.mark.parametrize("parameters, culprit", [
    ({}, "name"), ({"name": ""}, "name"), ({"name": 7}, "name"), ({"name": "a\0b"}, "name"),
    ({"name": "a\\x00"}, "name"), ({"name": "a\\q"}, "name"), ({"name": "a" * 5000}, "name"),
    ({"name": "a", "nmae": "b"}, "nmae"), ({"name": "a", "context": []}, "context"),
    ({"name": "a", "context": {"directory": "relative"}}, "directory"),
    ({"name": "a", "context": {"architecture": "z80"}}, "architecture"),
    ({"name": "a", "context": {"environment": {"LD_PRELOAD": 1}}}, "LD_PRELOAD"),
])
def test_bad_parameter_is_named(service, parameters, culprit):
    assert service.call("Why", **parameters) == {"error": f"{VARLINK}.InvalidParameter",
                                                 "parameters": {"parameter": culprit}}


@pytest.mark.parametrize("data", [request("Why", name="a" * (1 << 20)), b" " * (3 << 20),
                                  request("Why", name=[0] * 5000)], ids=["bytes", "endless", "values"])
def test_oversized_request(service, data):
    assert service.connect().exchange(data)["error"] == LIMIT_EXCEEDED
    assert "error" not in service.call("Status")


def test_requests_in_one_write_or_in_pieces_are_answered_in_order(service):
    connection = service.connect()
    oneway = json.dumps({"method": f"{INTERFACE}.Status", "oneway": True}).encode() + b"\0"
    connection.send(request("Why", name="libfirst.so") + oneway + request("Why", name="libsecond.so"))
    for byte in request("Why", name="libthird.so"):
        connection.send(bytes([byte]))
    connection.socket.shutdown(socket.SHUT_WR)
    queries = [reply["parameters"]["query"] for reply in iter(connection.receive, None)]
    assert queries == ["libfirst.so", "libsecond.so", "libthird.so"]


def test_one_users_connections_do_not_shut_out_another(host, service):
    host.library(f"{LIBDIR}/libplug.so.1")
    for connection in [service.connect() for _ in range(64)]:
        assert "error" not in connection.call("Status")
    assert service.connect().receive()["error"] == LIMIT_EXCEEDED
    assert host.root.why("libplug.so.1")["answered_by"] == "private"
    assert host.user.why("libplug.so.1")["answered_by"] == "system"
