"""A snap's view, which bubblewrap builds as snap-confine does. There is no snapd, and no AppArmor."""

import pytest

from harness import standins
from harness.image import LIBDIR, ROOT, USER
from harness.sandbox import bubblewrap, make_tree, pass_nodes
from harness.standins import MODULE, OLDER

CUDA = "libcuda.so.1"
GL = "/var/lib/snapd/lib/gl"
HOST = "/var/lib/snapd/hostfs"
TOP = "/snap/game/7"
PROFILE = "/var/lib/snapd/apparmor/profiles/snap.game.game"
CANARY = f"{LIBDIR}/libnvidia-glcore.so.{MODULE}"
PLUGS = "name: game\napps:\n  game:\n    plugs: [x11, opengl]\n"
CONTENT = "plugs:\n  gpu-2404: {interface: content, target: $SNAP/gpu, default-provider: mesa-2404}\n"


class Snap:
    def __init__(self, host):
        self.host, self.tree = host, make_tree(host)
        host.mkdir(f"{self.tree}{HOST}")
        host.write(f"{self.tree}{TOP}/meta/snap.yaml", PLUGS)
        standins.driver(host)
        host.library(CANARY)

    def link(self, version=MODULE):
        self.host.link(f"{self.tree}{GL}/{CUDA}", f"libcuda.so.{version}")
        self.host.link(f"{self.tree}{GL}/libcuda.so.{version}", f"{HOST}{LIBDIR}/libcuda.so.{version}")

    def shell(self, path=GL):
        """Root makes the namespace, and becomes the user in it."""
        shell = self.host.shell(ROOT, USER.home, HOME=USER.home, SNAP=TOP, SNAP_INSTANCE_NAME="game",
                                LD_LIBRARY_PATH=path)
        return bubblewrap(shell, self.tree, "--ro-bind", "/", HOST, *pass_nodes(),
                          "setpriv", f"--reuid={USER.id}", f"--regid={USER.id}", "--clear-groups")

    def expect(self, verdict, code, commands, path=GL):
        inside = self.shell(path)
        answer = inside.why(CUDA)
        assert (inside.load(CUDA).verdict, answer["verdict"], answer.codes) == (verdict, verdict, [code])
        assert answer.commands == commands and "docker" not in answer.advice
        return answer


@pytest.fixture
def snap(host):
    return Snap(host)


def test_links_that_are_older_than_the_driver(snap):
    discard = ["/usr/lib/snapd/snap-discard-ns game"]
    snap.expect("fails", "container-without-driver", discard)
    snap.link(OLDER)
    snap.expect("fails", "container-without-driver", discard)
    snap.link()
    assert (snap.shell().load(CUDA).verdict, snap.shell().ask("doctor").codes) == ("loads", [])


def test_upgrade_that_waits_for_a_reboot(host, snap):
    snap.link(OLDER)
    host.load_module(OLDER)
    assert "reboot" in snap.expect("fails", "driver-version-mismatch", []).advice


def test_what_the_host_lacks(host, snap):
    host.remove(CANARY)
    answer = snap.expect("fails", "container-without-driver", ["/usr/lib/snapd/snap-discard-ns game"])
    assert "libnvidia-glcore" in answer.explanation and "OpenGL libraries" in answer.advice
    host.remove(f"{LIBDIR}/{CUDA}")
    assert "On the host" in snap.expect("fails", "container-without-driver", []).advice


def test_snap_that_does_not_look_there(snap):
    snap.link()
    inside = snap.shell(path="")
    answer = inside.why(CUDA)
    assert answer.codes == ["not-on-search-path"] and "SNAP_LIBRARY_PATH" in answer.advice
    assert not any(hint["needs_root"] for hint in answer.hints)
    assert inside.paste(answer.hints[0]["commands"]).load(CUDA).verdict == "loads"


def test_interfaces(host, snap):
    snap.link()
    pid = snap.shell().waiter().pid

    def commands(profile="/dev/dri/renderD[0-9]* rw,", flags="attach_disconnected"):
        host.write(PROFILE, f'profile "snap.game.game" flags=({flags}) {{\n{profile}\n}}\n')
        answer = host.root.ask("why", CUDA, "--pid", pid)
        return answer.commands if answer.codes else None

    assert (commands(), commands("", "attach_disconnected,complain")) == (None, None)
    assert commands("") == ["snap connect game:opengl"]
    host.write(f"{snap.tree}{TOP}/meta/snap.yaml", "name: game\n")
    assert commands("") == []
    host.write(f"{snap.tree}{TOP}/meta/snap.yaml", PLUGS + CONTENT)
    assert commands() == ["snap install mesa-2404", "snap connect game:gpu-2404 mesa-2404"]
    host.mkdir(f"{snap.tree}{TOP}/gpu/bin")
    assert commands() is None
