"""--container: from a name to a process. The sandboxes are real; the engines' state files are made up."""

import json
import os
import re
import time
from pathlib import Path

import pytest

from harness.cgroups import can_make_cgroup, make_cgroup
from harness.image import LIBDIR, OTHER_USER, USER
from harness.processes import PATH, Waiter
from harness.sandbox import bubblewrap, make_tree, nspawn

NAME = "libinside.so.1"
ID = "db" + "0123456789abcdef" * 3 + "0" * 14
OTHER_ID = "db" + "f" * 62
TASKS = "containerd/io.containerd.runtime.v2.task"


@pytest.fixture
def tree(host):
    """It alone has the library."""
    top = make_tree(host)
    host.library(f"{top}{LIBDIR}/{NAME}")
    return top


def docker(host, pid, name="web", id=ID, root="/var/lib/docker", running=True, started=None):
    state = {"Running": running, "Pid": int(pid),
             "StartedAt": time.strftime("%Y-%m-%dT%H:%M:%S.123456789Z", time.gmtime(started))}
    path = f"{root}/containers/{id}/config.v2.json"
    host.write(path, json.dumps({"ID": id, "Name": f"/{name}", "State": state}))
    return path


def pod(host, pid, id, container, kind="container", state="/run"):
    annotations = {"container-type": kind, "container-name": container, "sandbox-name": "trainer-0",
                   "sandbox-namespace": "lab"}
    host.write(f"{state}/{TASKS}/k8s.io/{id}/init.pid", pid)
    host.write(f"{state}/{TASKS}/k8s.io/{id}/config.json", json.dumps(
        {"annotations": {f"io.kubernetes.cri.{key}": value for key, value in annotations.items()}}))


def podman(host, pid, name, id, store="/var/lib/containers/storage", run="/run/containers/storage"):
    host.write(f"{store}/overlay-containers/containers.json", json.dumps([{"id": id, "names": [name]}]))
    host.write(f"{run}/overlay-containers/{id}/userdata/pidfile", pid)


def expect_found(shell, name, waiter, title):
    answer = shell.ask("why", NAME, "--container", name)
    assert (answer["verdict"], answer["viewpoint"][0]) == ("loads", f"Process {waiter.pid} runs in {title}.")


def refusal(shell, name):
    result = shell.gpulibctl("why", NAME, "--container", name)
    assert (result.status, result.out) == (2, "")
    return " ".join(result.err.split())


def test_each_engine_by_its_state_files(host, tree):
    waiter = bubblewrap(host.user, tree).waiter()
    assert waiter.open(NAME) == "loads"
    first = waiter.ancestors[-1]
    host.write("/etc/docker/daemon.json", '{"data-root": "/srv/docker"}')
    docker(host, first, root="/srv/docker/1000.1000")
    for name in ("web", ID, ID[:3]):
        expect_found(host.root, name, waiter, "the Docker container web")
    docker(host, first, "own", "a" * 64, f"{USER.home}/.local/share/docker")
    expect_found(host.user, "own", waiter, "the Docker container own")

    podman(host, first, "api", "b" * 64)
    expect_found(host.root, "api", waiter, "the Podman container api")
    podman(host, first, "mine", "c" * 64, f"{USER.home}/.local/share/containers/storage",
           f"/run/user/{USER.id}/containers")
    expect_found(host.user, "mine", waiter, "the Podman container mine")

    pod(host, first, "e" * 64, "torch", state="/run/k3s")
    pod(host, "1", "f" * 64, "pause", "sandbox", "/run/k3s")
    for name in ("torch", "trainer-0", "lab/trainer-0/torch"):
        expect_found(host.root, name, waiter, "the pod's container lab/trainer-0/torch")
    host.write("/run/systemd/machines/sid", f"NAME=sid\nLEADER={first}\nCLASS=container\n")
    expect_found(host.root, "sid", waiter, "the machine sid")
    assert "These are running: web" in refusal(host.root, "../../etc")


def test_real_machine_that_is_not_registered(host, tree):
    waiter = nspawn(host.user, tree, "--machine=sid").waiter()
    expect_found(host.root, "sid", waiter, "the machine sid")


@pytest.mark.parametrize("monitor, arguments, title", [
    ("conmon", ["--api-version", "1", "-c", ID, "-n", "web"], "the Podman container web"),
    ("lxc-start", ["-F", "-n", "web"], "the LXC container web"),
])
def test_child_of_a_monitor(host, tree, monitor, arguments, title):
    host.add_tools("chroot")
    host.write(f"/usr/bin/{monitor}", f"#!/bin/sh\nchroot {tree} {PATH}\nexit\n", 0o755)
    waiter = Waiter(host.root, monitor, *arguments)
    expect_found(host.root, "web", waiter, title)
    assert f"{title}, process {waiter.pid}: It belongs to user 0" in refusal(host.user, "web")


def test_control_group_outranks_the_record(host, tree):
    if not can_make_cgroup() or re.search("name=systemd:/.", Path("/proc/self/cgroup").read_text()):
        pytest.skip("needs a writable cgroup2 hierarchy, and no group of systemd's in cgroup v1")
    group = make_cgroup(host) / f"docker-{ID}.scope"
    group.mkdir()
    box = bubblewrap(host.user, tree)
    waiter, bystander = box.waiter(), box.waiter()
    (group / "cgroup.procs").write_text(waiter.outer_pid)
    expect_found(host.user, ID[:12], waiter, f"the container {ID[:12]}")
    docker(host, bystander.pid)
    expect_found(host.root, "web", waiter, "the Docker container web")
    docker(host, waiter.pid, "old", OTHER_ID)
    assert "which is not running" in refusal(host.root, "old")


def test_stale_id_leads_to_no_other_process(host, tree):
    waiter = bubblewrap(host.user, tree).waiter()
    earlier = time.time() - 3600
    stale = [lambda: docker(host, waiter.pid, running=False), lambda: docker(host, 999999),
             lambda: docker(host, Waiter(host.user).pid), lambda: docker(host, waiter.pid, started=earlier),
             lambda: os.utime(host.file(docker(host, waiter.pid)), (earlier, earlier))]
    for leave_record in stale:
        leave_record()
        assert "It is the Docker container web, which is not running" in refusal(host.root, "web")


def test_ambiguous_and_unreadable(host, tree):
    box = bubblewrap(host.user, tree)
    one, other = box.waiter(), box.waiter()
    docker(host, one.pid)
    podman(host, other.pid, "web", OTHER_ID)
    for name in ("web", "db"):
        assert (f"the Docker container web (--pid {one.pid}) and the Podman container web (--pid {other.pid})"
                in refusal(host.root, name))

    host.chmod("/var/lib/docker", 0o710)
    host.write("/usr/bin/docker", '#!/bin/sh\nprintf "%s|" "$@"', 0o755)
    for name in ("$HOME; db", "it's a\\b", "two\nlines"):
        said = refusal(host.shell(OTHER_USER), name)
        assert "/var/lib/docker/containers cannot be read" in said
        command = said.split("what this prints: ")[1]
        assert host.user.check("sh", "-c", command) == "inspect|-f|{{.State.Pid}}|" + f"{name}|"
    # That may be the name of one of Docker's.
    assert "cannot be read" in refusal(host.user, "db")


def test_report_leaves_the_name_out(host, tree):
    """JupyterHub names each container after its user."""
    docker(host, bubblewrap(host.user, tree).waiter().pid, "jupyter-carol")
    for name in ("jupyter-carol", ID):
        text = host.root.gpulibctl("report", "--container", name).out
        assert "inside its own root" in text and "carol" not in text


def test_usage_and_the_service(host, service):
    for arguments in ([""], ["a", "--pid", "1"], ["a", "--live"]):
        result = host.user.gpulibctl("doctor", "--container", *arguments)
        assert result.status == 2 and "--container" in result.err
    assert "No running container has that name or id" in refusal(host.user, "web")
    assert service.call("Why", name=NAME, context={"container": "web"})["error"].endswith(".NeedsCaller")
    reply = service.call("Why", name=NAME, context={"container": "web", "pid": 1})
    assert reply["parameters"] == {"parameter": "container"}
