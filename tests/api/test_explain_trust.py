"""A text names paths too, and the service goes to none of them."""

from api.clients import NEEDS_CALLER, connect
from api.test_trust import BAIT, WANTED, Bait, private_instance
from harness import standins
from harness.image import ROOT, USER

NF = "cannot open shared object file: No such file or directory"
CONTEXT = {"directory": BAIT, "environment": {"PATH": f"{BAIT}/bin"}}
TEXTS = [
    f"{BAIT}/lib/{WANTED}: file too short",
    f"lib/{WANTED}: libz.so.1: {NF}",
    f"{BAIT}/bin/tool: error while loading shared libraries: libz.so.1: {NF}",
    f"tool: error while loading shared libraries: libz.so.1: {NF}",
    f"$ ldd {BAIT}/bin/tool\nlibz.so.1 => not found",
    f"no bind in java.library.path: {BAIT}/lib",
    "no bind in java.library.path",
]


def test_service_touches_no_path_that_a_text_names(host):
    bait = Bait(host)
    host.start_service()
    connection = connect(host, USER.id)
    with private_instance(host, ROOT.id) as private:
        for text in TEXTS:
            assert connection.call("Explain", text=text, context=CONTEXT).get("error") == NEEDS_CALLER, text
            assert not bait.was_touched(), text
            private.call("Explain", text=text, context=CONTEXT)
            assert bait.was_touched(), text


def test_service_answers_a_short_text_and_leaves_long_work_to_the_caller(host, service):
    standins.driver(host, directory="/usr/lib/nvidia")
    connection = connect(host, USER.id)
    reply = connection.call("Explain", text=f"libcuda.so.1: {NF}")["parameters"]
    assert (reply["answered_by"], reply["findings"][0]["code"]) == ("system", "not-on-search-path")

    for text in ("word " * 10000, "".join(f"libnvidia-part{n}.so.1: {NF}\n" for n in range(5))):
        assert connection.call("Explain", text=text)["error"] == NEEDS_CALLER
    assert "error" in connection.call("io.gpulib.Private.Explain")
