"""A snapshot keeps the point of view that it was taken with, and owns up to those that it lacks."""

import json

import pytest

from harness import snapshots, standins
from harness.image import LIBDIR, USER
from harness.images import podman  # noqa: F401
from harness.pod import Container
from harness.processes import Waiter
from harness.sandbox import bubblewrap, make_tree

from .test_container_names import docker
from .test_image_needs import ARCHIVE, CUDA, CUDART, TREE, shop  # noqa: F401
from .test_node import pods_root  # noqa: F401
from .test_snapshot_commands import touched

NOT_HELD = "the snapshot does not hold it"

pytestmark = pytest.mark.unfit(replay="these take their own snapshots")


def essence(result):
    answer = json.loads(result.out)
    return result.status, {key: answer[key] for key in answer.keys() - {"answered_by", "snapshot"}}


class Taken:
    """A snapshot, which is asked outside its host."""

    def __init__(self, build, shell, *view):
        self.build, self.shell, self.view = build, shell, view
        self.file = snapshots.take(shell, "--keep-names", *view, CUDART)

    def run(self, *arguments):
        return snapshots.elsewhere(self.build, "--from", "-", *arguments, input=self.file)

    def ask(self, *arguments):
        return essence(self.run("--json", *arguments))

    def ask_host(self, *arguments):
        return essence(self.shell.run("gpulibctl", "--json", *arguments))

    def expect_the_same(self, verdict):
        why, doctor = self.ask("why", CUDART), self.ask("doctor", *self.view)
        assert why == self.ask_host("why", CUDART, *self.view) and why[1]["verdict"] == verdict
        assert doctor == self.ask_host("doctor", *self.view)

    def refusal(self, *arguments):
        result = self.run("why", CUDART, *arguments)
        assert (result.status, result.out) == (2, "")
        return result.err


def test_a_program_and_a_plain_one(installed, build):
    installed.program("/srv/app", needs=[standins.runtime(installed, CUDA)], flags=[f"-Wl,-rpath,{CUDA}"])
    installed.program("/srv/other")
    taken = Taken(build, installed.user, "--for", "/srv/app")
    taken.expect_the_same("loads")
    assert "with --for /srv/app." in " ".join(taken.run("doctor").out.split())
    for question in (["doctor"], ["why", CUDART]):
        assert taken.ask(*question, "--for", "") == taken.ask_host(*question)
    assert NOT_HELD in taken.refusal("--for", "/srv/other")


def test_an_architecture(installed, build):
    standins.runtime(installed, LIBDIR)
    installed.library32("/lib/ld-linux.so.2")
    taken = Taken(build, installed.user, "--arch", "i386")
    assert taken.ask("why", CUDART) == taken.ask_host("why", CUDART, "--arch", "i386")
    assert taken.ask("doctor", "--arch", "") == taken.ask_host("doctor")

    status, other = Taken(build, installed.user).ask("why", CUDART, "--arch", "i386")
    assert (status, other["verdict"]) == (2, "unknown")
    assert all("snapshot" in entry["reason"] for entry in other["unchecked"])
    plain = snapshots.take(installed.user)
    for command in ("doctor", "list"):
        refused = snapshots.elsewhere(build, command, "--arch", "i386", "--from", "-", input=plain)
        assert refused.status == 2 and "Take another with --arch i386" in refused.err


def test_a_process(installed, build):
    standins.runtime(installed, CUDA)
    waiter = Waiter(installed.shell(LD_LIBRARY_PATH=CUDA))
    taken = Taken(build, installed.user, "--pid", waiter.pid)
    taken.expect_the_same("loads")
    assert f"taken with --pid {waiter.pid}, and not with 1" in taken.refusal("--pid", "1")


def test_a_unit(installed, build):
    standins.runtime(installed, CUDA)
    for name in ("infer", "other"):
        installed.write(f"/etc/systemd/system/{name}.service",
                        f"[Service]\nExecStart=/usr/bin/try-load\nEnvironment=LD_LIBRARY_PATH={CUDA}\n")
    taken = Taken(build, installed.user, "--unit", "infer")
    taken.expect_the_same("loads")
    assert taken.run("why", CUDART, "--unit", "infer.service").status == 0
    assert "not with other" in taken.refusal("--unit", "other")
    assert "not taken with --container infer" in taken.refusal("--container", "infer")


def test_a_container(host, build):
    tree = make_tree(host)
    standins.runtime(host, tree + LIBDIR)
    docker(host, bubblewrap(host.user, tree).waiter().ancestors[-1])
    Taken(build, host.root, "--container", "web").expect_the_same("unusable")


def test_a_node(installed, pods_root, build):  # noqa: F811
    standins.runtime(installed, LIBDIR)
    pod = Container(installed, pods_root, [(installed.mount_point, "/host", True)])
    Taken(build, pod, "--node", "/host").expect_the_same("loads")


def test_a_directory_counts_from_the_snapshots_own(installed, build):
    tree = make_tree(installed)
    standins.runtime(installed, tree + LIBDIR)
    parent, name = tree.rsplit("/", 1)
    taken = Taken(build, installed.shell(directory=parent), "--root", f"./{name}")
    taken.expect_the_same("loads")
    assert taken.run("list", "--root", name).status == taken.run("list", "--root", tree).status == 0
    assert "and not with /" in taken.refusal("--root", "/")


def test_an_image_is_described_without_its_secrets_and_never_opened(shop, build):  # noqa: F811
    shop.host.program(f"{TREE}/work/serve", needs=[standins.runtime(shop.host, TREE + CUDA)])
    shop.save(environment={"LD_LIBRARY_PATH": CUDA, "TOKEN": "hunter2"}, command=["./serve", "--key=hunter2"],
              changes=["WORKDIR /work"])
    taken = Taken(build, shop.host.user, "--root", ARCHIVE)
    taken.expect_the_same("loads")
    assert b"hunter2" not in snapshots.unpacked(taken.file)

    shop.host.write(f"{USER.home}/file", taken.file)
    assert touched(shop.host.user, "doctor", "--root", ARCHIVE, "--from", "file") == {"file"}


def test_a_root_that_a_snapshot_merely_names_is_not_opened(host):
    file = snapshots.take(host.user)
    manifest = snapshots.manifest_of(file)
    manifest["context"]["root"] = ARCHIVE
    host.write(ARCHIVE, "")
    host.write(f"{USER.home}/file", snapshots.pack(manifest, snapshots.items_of(file)))
    assert f"{ARCHIVE}: {NOT_HELD}" in host.user.gpulibctl("doctor", "--from", "file").err
    assert touched(host.user, "doctor", "--from", "file") == {"file"}
