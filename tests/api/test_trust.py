"""The service lends its rights to nobody, and goes nowhere on a client's word."""

import contextlib
import ctypes
import functools
import json
import os
import socket
import subprocess

import pytest

from api.clients import NEEDS_CALLER, acting_as, connect, served, watch
from harness import standins
from harness.image import LIBDIR, ROOT, USER
from harness.service import Connection, Service, wait_for
from harness.shell import assert_no_sanitizer_report

IN_ACCESS, IN_OPEN = 0x01, 0x20
BAIT = "/srv/bait"
# Not installed, so that the search for a copy goes everywhere.
WANTED = "libcudnn.so.9"

# Each names the bait in another way.
QUESTIONS = [
    {"name": f"{BAIT}/lib/{WANTED}"},
    {"name": f"../..{BAIT}/lib/{WANTED}", "context": {"environment": {"LD_LIBRARY_PATH": "/usr/lib"}}},
    {"name": f"lib/{WANTED}", "context": {"directory": BAIT}},
    {"context": {"program": f"{BAIT}/bin/tool"}},
    {"context": {"program": "bin/tool", "directory": BAIT}},
    {"context": {"program": f"{BAIT}/bin/script", "environment": {"PATH": f"{BAIT}/bin"}}},
    {"context": {"program": "/usr/bin/script", "environment": {"PATH": f"{BAIT}/bin"}}},
    *({"context": {"environment": {"LD_LIBRARY_PATH": value}, "directory": f"{BAIT}/lib"}}
      for value in [f"{BAIT}/lib", f"{LIBDIR}:{BAIT}/lib", f"{LIBDIR};{BAIT}/lib",
                    f"/usr/lib/../..{BAIT}/lib", ".", f"{LIBDIR}:"]),
    *({"context": {"environment": {"LD_PRELOAD": value}}}
      for value in [f"{BAIT}/lib/{WANTED}", f"libc.so.6 {BAIT}/lib/{WANTED}"]),
    *({"context": {"environment": {variable: BAIT}}}
      for variable in ["HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME"]),
]


@contextlib.contextmanager
def private_instance(host, peer):
    """One that runs as root, on a socket that the user `peer` has made."""
    with acting_as(peer):
        ours, theirs = socket.socketpair()
    with Connection(ours) as connection:
        with theirs:
            process = host.root.start("sh", "-c", "exec gpulibd --private 3<&0", stdin=theirs)
        yield connection
    assert_no_sanitizer_report(process.communicate()[1].decode())
    assert process.returncode == 0


class Bait:
    """A prefix behind a link. inotify shows an open; the link's access time shows even a stat through it."""

    def __init__(self, host):
        real = "/srv/hidden/prefix"
        for directory in ("lib", ".local/lib"):
            host.library(f"{real}/{directory}/{WANTED}")
        host.program(f"{real}/bin/tool")
        for path in (f"{real}/bin/script", "/usr/bin/script"):
            host.write(path, "#!/usr/bin/env tool\n", 0o755)
        host.link(BAIT, real)
        self._link = host.entry(BAIT)

        libc = ctypes.CDLL(None)
        self._events = host.enter_context(open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", 0))
        for directory, _, _ in list(os.walk(host.file(real))):
            assert libc.inotify_add_watch(self._events.fileno(), directory.encode(), IN_ACCESS | IN_OPEN) > 0
        self.was_touched()

    def was_touched(self):
        """Since the last call."""
        status = self._link.lstat()
        os.utime(self._link, ns=(0, status.st_mtime_ns), follow_symlinks=False)
        return bool(self._events.readall()) or status.st_atime_ns != 0


def ask_in_every_way(connection, question):
    question = {"name": WANTED, **question}
    return [connection.call("Why", **question), connection.call("Resolve", **question),
            connection.call("List", pattern=question["name"], context=question.get("context"))]


def test_service_touches_no_path_that_a_client_names(host):
    bait = Bait(host)
    service = host.start_service()
    connection = connect(host, USER.id)
    with private_instance(host, ROOT.id) as private:
        for question in QUESTIONS:
            why, *_ = ask_in_every_way(connection, question)
            assert not bait.was_touched(), question
            assert why.get("error") == NEEDS_CALLER, question
            # The bait works: with the caller's own rights, the question does lead there.
            ask_in_every_way(private, question)
            assert bait.was_touched() or question.get("name", "").startswith(".."), question

    for variable in service.call("Status")["parameters"]["variables"]:
        for value in (BAIT, f"{BAIT}/lib", f"{BAIT}/bin", f"{BAIT}/lib/{WANTED}"):
            ask_in_every_way(connection, {"context": {"environment": {variable: value}, "directory": BAIT}})
            assert not bait.was_touched(), (variable, value)
    service.settle()
    assert not bait.was_touched()


def deny(path):
    """The mode bits go on admitting everyone."""
    result = subprocess.run(["setfacl", "-m", f"user:{USER.id}:---", path], capture_output=True, text=True)
    if "not supported" in result.stderr:
        pytest.skip("needs access lists on tmpfs")
    assert result.returncode == 0, result.stderr


CLOSINGS = {
    "mode": lambda path: path.chmod(0o700),
    "group": lambda path: (os.chown(path, 0, USER.id), path.chmod(0o705)),
    "unlistable": lambda path: path.chmod(0o711),
    "access-list": deny,
}


@pytest.fixture
def start_as_root(host):
    def start():
        service = host.enter_context(Service(host, functools.partial(host.root.start, "gpulibd")))
        assert os.stat(f"/proc/{service.pid}").st_uid == 0
        return service
    return start


def all_that_a_user_learns(host, names):
    connection = connect(host, USER.id)
    replies = [connection.call(method) for method in ("List", "History", "Status")]
    replies += [connection.call(method, name=name) for method in ("Why", "Resolve") for name in names]
    return json.dumps(replies)


@pytest.mark.parametrize("closing", CLOSINGS)
def test_root_service_reveals_nothing_of_what_is_closed(host, start_as_root, closing):
    def plant(word, close):
        """The word is in a directory's entries, in a link's target, and in a file's content."""
        directory = f"/srv/new/cuda-{len(word)}"
        host.library(f"{directory}/lib64/libcufft.so.11.{word}")
        host.link(f"{directory}/lib64/libcurand.so.10", f"{word}-gone")
        close(host.file(f"{directory}/lib64"))
        host.library("/srv/new/file", soname="libcublas.so.12", link=False, needs=[f"lib{word}.so.1"])
        close(host.file("/srv/new/file"))
        host.root.check("mv", directory, "/opt")
        host.root.check("mv", "/srv/new/file", f"{LIBDIR}/libcublas.so.12")
        host.link(f"{LIBDIR}/libcurand.so.10", f"/opt/cuda-{len(word)}/lib64/libcurand.so.10")

    names = ["libcufft.so.11", "libcurand.so.10", "libcublas.so.12"]
    service = start_as_root()
    watcher = watch(connect(host, USER.id))
    plant("secret", CLOSINGS[closing])
    service.settle()
    assert "secret" not in all_that_a_user_learns(host, names) + json.dumps(watcher.receive())
    for name in names[1:]:
        assert connect(host, USER.id).call("Why", name=name).get("error") == NEEDS_CALLER

    # The same things are told when they are open.
    host.remove("/opt/cuda-6")
    plant("published", lambda path: None)
    service.settle()
    told = all_that_a_user_learns(host, names)
    assert all(part in told for part in ["so.11.published", "published-gone", "libpublished.so.1"])
    assert "secret" not in told


@pytest.mark.parametrize("closing", CLOSINGS)
def test_remembered_reply_is_not_given_once_its_file_is_closed(host, start_as_root, closing):
    path = standins.driver(host)
    start_as_root().settle()
    connection = connect(host, USER.id)
    for _ in range(2):
        assert connection.call("Why", name="libcuda.so.1")["parameters"]["verdict"] == "loads"
    CLOSINGS[closing](host.file(path))
    assert connection.call("Why", name="libcuda.so.1").get("error") == NEEDS_CALLER


def test_root_service_does_not_quote_a_closed_configuration(host, start_as_root):
    host.write("/etc/gpulib/gpulibd.conf", "secret=secret\nCheckInterval=secret\n", 0o600)
    start_as_root()
    status = connect(host, USER.id).call("Status")["parameters"]["service"]
    assert status["problems"] and "secret" not in json.dumps(status)


@pytest.mark.parametrize("mounted_first", [True, False], ids=["before-start", "while-running"])
@pytest.mark.parametrize("directory", ["/opt/cuda", "/usr/local/lib"])
def test_service_stays_out_of_a_fuse_mount(host, directory, mounted_first):
    """Nobody serves this mount, so whoever enters it never comes back."""
    standins.driver(host)
    host.ldconfig()
    host.mkdir(directory)
    service = None if mounted_first else host.start_service()
    try:
        device = open("/dev/fuse", "r+b", buffering=0)
    except OSError as error:
        pytest.skip(f"needs /dev/fuse: {error.strerror}")
    with device:
        options = f"fd={device.fileno()},rootmode=40755,user_id=0,group_id=0,allow_other"
        result = host.root.run("mount", "-icn", "-t", "fuse", "-o", options, "hung", directory,
                               pass_fds=[device.fileno()])
        if result.status != 0:
            pytest.skip(f"cannot mount FUSE: {result.err}")
        service = service or host.start_service()
        wait_for(lambda: directory in service.call("Status")["parameters"]["service"]["remote_mounts"])

        connection = connect(host, USER.id)
        for reply in [connection.call("Why", name=WANTED), connection.call("List")]:
            assert reply == {"error": NEEDS_CALLER, "parameters": {"what": directory}}
        context = {"environment": {"LD_LIBRARY_PATH": directory}}
        assert connection.call("Resolve", name="libcuda.so.1", context=context)["error"] == NEEDS_CALLER
        assert connection.call("Why", name="libcuda.so.1")["parameters"]["verdict"] == "loads"
        assert served(connection)
        service.stop()


def test_private_instance_does_not_lend_its_rights(host):
    host.library("/root/libplug.so.1")
    host.library(f"{LIBDIR}/libclosed.so.1", needs=["libsecret.so.1"])
    host.chmod(f"{LIBDIR}/libclosed.so.1", 0o600)
    with private_instance(host, ROOT.id) as own, private_instance(host, USER.id) as foreign:
        for name, verdict in [("/root/libplug.so.1", "loads"), ("libclosed.so.1", "fails")]:
            assert own.call("Why", name=name)["parameters"]["verdict"] == verdict
            reply = foreign.call("Why", name=name)
            assert reply.get("error") == NEEDS_CALLER and "secret" not in json.dumps(reply)
        assert foreign.call("Why", name="libc.so.6")["parameters"]["verdict"] == "loads"
