"""Clients that each check what they are told."""

import json

from api.clients import WATCH, connect
from harness.service import request
from soak.world import FAILS, N_VERSIONS, State

OTHER_REQUESTS = [request("Status"), request("History", limit=20), request("GpuFaults"),
                  request("List", pattern="libcufft*"), request("org.varlink.service.GetInfo"),
                  request("Explain", text="Failed to initialize NVML: Driver/library version mismatch")]
# The service's deadline goes by the clock, so a machine that stalls can miss it.
OUT_OF_TIME = {"what": "more time than the service can spare"}


def check_answer(reply, states):
    """`states` has all that were true between the question and its answer."""
    answer = reply["parameters"]
    assert "error" not in reply, reply
    # With more changes than that, a file may have been replaced under its link.
    if len(states) > N_VERSIONS:
        return False
    told = State("loads", answer["real_path"]) if answer["real_path"] else FAILS
    if "verdict" in answer:
        told = told if answer["verdict"] == "loads" else State(answer["verdict"], None)
    assert told in states, (reply, states)
    return True


class Client:
    def __init__(self, host, user, tally):
        self.connection = connect(host, user)
        self.socket = self.connection.socket
        self.user = user
        self.is_waiting = False
        self._tally = tally
        self._received = b""

    def read(self):
        chunk = self.socket.recv(1 << 20)
        assert chunk, "the service has hung up"
        *messages, self._received = (self._received + chunk).split(b"\0")
        for message in messages:
            self.take(json.loads(message))


class Asker(Client):
    def ask(self, world, dice):
        self.is_waiting = True
        self._library = dice.choice(world.libraries) if dice.random() < 0.95 else None
        if self._library:
            self._first_state = len(self._library.states) - 1
            self._request = request(dice.choice(["Why", "Resolve"]), name=self._library.name)
        else:
            self._request = dice.choice(OTHER_REQUESTS)
        self.socket.sendall(self._request)

    def take(self, reply):
        assert self.is_waiting, reply
        self.is_waiting = False
        if reply.get("parameters") == OUT_OF_TIME:
            self._tally["out of time"] += 1
            return
        assert "error" not in reply, (self._request, reply)
        self._tally["answers"] += 1
        if self._library:
            self._tally["checked"] += check_answer(reply, self._library.states[self._first_state:])


class Watcher(Client):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.socket.sendall(WATCH)
        self._last = None

    def ask(self, world, dice):
        pass

    def take(self, message):
        for event in message["parameters"]["events"]:
            assert self._last is None or event["id"] == self._last + 1, "an event was lost or repeated"
            self._last = event["id"]
            self._tally["events"] += 1
