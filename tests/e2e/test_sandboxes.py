"""Real sandboxes, asked about from inside and from outside."""

import pytest

from harness import standins
from harness.host import NVIDIA_NODES
from harness.image import LIBDIR
from harness.processes import PATH, WAITER, Waiter
from harness.sandbox import bubblewrap, make_tree, nspawn, pass_nodes

CUDA = "libcuda.so.1"
OUTSIDE = "liboutside.so.1"


@pytest.mark.parametrize("kind", ["bubblewrap-of-a-user", "bubblewrap-of-root", "nspawn"])
def test_sandbox_that_is_given_the_gpu(host, kind):
    tree = make_tree(host)
    standins.driver(host, directory=f"{tree}{LIBDIR}")
    shell = host.root if kind == "bubblewrap-of-root" else host.user
    box = (nspawn(shell, tree, bind=NVIDIA_NODES) if kind == "nspawn" else
           bubblewrap(shell, tree, *pass_nodes()))
    truth = box.load(CUDA)
    assert (truth.verdict, host.user.load(CUDA).verdict) == ("loads", "fails"), truth
    waiter = box.waiter()
    for answer in (box.why(CUDA), host.root.ask("why", CUDA, "--pid", waiter.pid)):
        assert (answer["verdict"], answer.codes) == (waiter.open(CUDA), [])


def write_unit(host, command):
    host.write("/etc/systemd/system/boxed.service", f"[Service]\nExecStart={command}\n")


def test_launcher_stands_for_its_sandbox(host):
    tree = make_tree(host)
    host.library(f"{LIBDIR}/{OUTSIDE}")
    waiter = bubblewrap(host.root, tree).waiter("sh", "-c", '"$0"; exit')
    launcher = waiter.ancestors[0]
    assert (host.root.load(OUTSIDE).verdict, waiter.open(OUTSIDE)) == ("loads", "fails")

    write_unit(host, f"/usr/bin/bwrap --bind {tree} / {PATH}")
    stopped = host.root.ask("why", OUTSIDE, "--unit", "boxed")
    assert stopped["verdict"] == "unknown"
    assert "the program in its sandbox or container" in [entry["what"] for entry in stopped["unchecked"]]

    host.write("/sys/fs/cgroup/system.slice/boxed.service/cgroup.procs",
               "\n".join([*waiter.ancestors, waiter.pid]))
    for view in (["--pid", launcher], ["--unit", "boxed"]):
        answer = host.root.ask("why", OUTSIDE, *view)
        assert (answer["verdict"], answer.codes) == ("fails", ["not-installed"])
        assert answer["viewpoint"][0] == (f"Process {launcher} (bwrap) only starts a sandbox, in which "
                                          f"process {waiter.pid} runs.")


def test_client_of_an_engine_gets_no_tick_and_no_alarm(host):
    standins.driver(host)
    host.program("/usr/bin/docker", WAITER)
    client = Waiter(host.user, path="/usr/bin/docker")
    for name in (CUDA, OUTSIDE):
        answer = host.user.ask("why", name, "--pid", client.pid)
        assert (answer["verdict"], answer.codes) == ("unknown", [])
    text = host.user.gpulibctl("doctor", "--pid", client.pid).out
    assert "✓ CUDA" not in text and "--container" in text


def test_program_that_only_has_a_launchers_name(host):
    host.program("/opt/transport/bin/snap", WAITER)
    waiter = Waiter(host.user, path="/opt/transport/bin/snap")
    write_unit(host, "/opt/transport/bin/snap")
    for view in (["--pid", waiter.pid], ["--unit", "boxed"]):
        assert host.root.ask("why", OUTSIDE, *view)["verdict"] == waiter.open(OUTSIDE) == "fails"


def test_units_variables_are_no_repair_inside_its_sandbox(host):
    tree = make_tree(host)
    host.library(f"{tree}/opt/cuda/lib64/libcublas.so.12")
    waiter = bubblewrap(host.root, tree).waiter()
    write_unit(host, f"/usr/bin/bwrap --clearenv --bind {tree} / {PATH}")
    host.write("/sys/fs/cgroup/system.slice/boxed.service/cgroup.procs",
               "\n".join([*waiter.ancestors, waiter.pid]))
    answer = host.root.ask("why", "libcublas.so.12", "--unit", "boxed")
    commands = [command for hint in answer.hints for command in hint["commands"]]
    assert answer.codes == ["not-on-search-path"] and "boxed.service.d" not in " ".join(commands)
