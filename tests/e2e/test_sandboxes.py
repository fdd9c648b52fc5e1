"""Real sandboxes, asked about from inside and from outside."""

import pytest

from harness import standins
from harness.host import NVIDIA_NODES
from harness.image import LIBDIR
from harness.sandbox import bubblewrap, make_tree, nspawn, pass_nodes

CUDA = "libcuda.so.1"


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
