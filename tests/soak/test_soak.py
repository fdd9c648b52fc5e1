"""Many clients, constant changes, reloads and kills: no wrong answer, and no growth.

GPULIB_SOAK_SECONDS is its length, and GPULIB_SEED chooses the changes.
"""

import contextlib
import functools
import os
import random
import re
import selectors
import signal
import subprocess
import time
from collections import Counter, namedtuple
from pathlib import Path

import pytest

from api.clients import MIB
from harness.image import SERVICE, is_sanitized
from harness.service import private_instance, request, wait_for
from harness.shell import PATIENCE_SECONDS
from live.support import SEED
from soak.crowd import Asker, Watcher, check_answer
from soak.world import World

SECONDS = int(os.environ.get("GPULIB_SOAK_SECONDS", 30))
N_ROUNDS = 6
N_CLIENTS = 200
N_WATCHERS = 10
# Not by the clock: on a slow machine, so much would change during one question that any answer would fit.
ANSWERS_PER_CHANGE = 8
USERS = range(2000, 2005)  # each may have 64 connections
# Freed memory in ASan's quarantine would look like growth.
SANITIZERS = {"ASAN_OPTIONS": "quarantine_size_mb=4:hard_rss_limit_mb=1024",
              "UBSAN_OPTIONS": "halt_on_error=1", "TSAN_OPTIONS": "halt_on_error=1"}

Holdings = namedtuple("Holdings", "memory descriptors watches")


class Soak:
    def __init__(self, host):
        self.tally = Counter()
        self._host = host
        self._dice = random.Random(SEED)
        self._world = World(host, self._dice)
        self._world.come_to_rest()
        shell = host.shell(SERVICE, **SANITIZERS)
        self._service = host.start_service(functools.partial(shell.start, "gpulibd"))
        self._selector = host.enter_context(selectors.DefaultSelector())
        self._doomed = None
        # What happens, and every how many seconds.
        self._disturbances = {
            self._world.change_directories: 0.5, self._world.change_cache: 2, self.drop_client: 0.1,
            self.kill_process: 0.5, self.reload: 1, self.ask_private_instance: 1}

    def _clients(self):
        return [key.data for key in self._selector.get_map().values()]

    def _join(self, kind, user):
        client = kind(self._host, user, self.tally)
        self._selector.register(client.socket, selectors.EVENT_READ, client)
        client.ask(self._world, self._dice)

    def _leave(self, client):
        self._selector.unregister(client.socket)
        client.socket.close()

    def drop_client(self):
        """It leaves its answer unread, and perhaps half a request behind."""
        client = self._dice.choice(self._clients())
        client.socket.sendall(self._dice.choice([b"", request("Doctor")[:20], request("Doctor")]))
        self._leave(client)
        self._join(type(client), client.user)

    def _kill_doomed(self):
        if self._doomed:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._doomed.pid, signal.SIGKILL)
            self._doomed.wait()
        self._doomed = None

    def kill_process(self):
        self._kill_doomed()
        self._doomed = self._host.user.start("gpulibctl", self._dice.choice(["watch", "doctor", "history"]),
                                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                             start_new_session=True)

    def reload(self):
        self._world.change_configuration()
        os.kill(self._service.pid, signal.SIGHUP)

    def ask_private_instance(self):
        """Unlike the service, it has a second thread."""
        library = self._dice.choice(self._world.libraries)
        with private_instance(self._host.user) as instance:
            check_answer(instance.call("Why", name=library.name), library.states[-1:])

    def _read(self, timeout):
        ready = [key.data for key, _ in self._selector.select(timeout)]
        for client in ready:
            client.read()
        return ready

    def _disturb(self, due):
        while self.tally["change_library"] < self.tally["answers"] / ANSWERS_PER_CHANGE:
            self._world.change_library()
            self.tally["change_library"] += 1
        for disturbance, interval in self._disturbances.items():
            if time.monotonic() >= due.get(disturbance, 0):
                disturbance()
                due[disturbance] = time.monotonic() + interval
                self.tally[disturbance.__name__] += 1

    def run(self, seconds):
        for number in range(N_CLIENTS):
            self._join(Watcher if number < N_WATCHERS else Asker, USERS[number % len(USERS)])
        end, due = time.monotonic() + seconds, {}
        while time.monotonic() < end:
            self._disturb(due)
            for client in self._read(0.01):
                if not client.is_waiting:
                    client.ask(self._world, self._dice)

        self._kill_doomed()
        while any(client.is_waiting for client in self._clients()):
            assert self._read(PATIENCE_SECONDS), "a client was never answered"
        for client in self._clients():
            self._leave(client)

    def holdings_at_rest(self):
        self._world.come_to_rest()
        self._service.reload()
        self._service.settle()
        for library in self._world.libraries:
            check_answer(self._service.call("Why", name=library.name), library.states[-1:])
        return self.holdings()

    def holdings(self):
        process = Path(f"/proc/{self._service.pid}")
        # The service frees memory, and closes what its clients have left, a moment later.
        time.sleep(0.5)
        descriptors = [path.read_text() for path in (process / "fdinfo").iterdir()]
        memory = int(re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1]) << 10
        return Holdings(memory, len(descriptors), "".join(descriptors).count("inotify wd:"))


@pytest.mark.slow
def test_soak(host, build):
    soak = Soak(host)
    fresh = soak.holdings_at_rest()
    rounds = []
    for _ in range(N_ROUNDS):
        soak.run(SECONDS / N_ROUNDS)
        rounds.append(soak.holdings_at_rest())
    print(dict(soak.tally), fresh, *rounds, sep="\n")

    assert soak.tally["checked"] > soak.tally["answers"] / 2 and soak.tally["events"] > 0
    assert soak.tally["out of time"] <= N_ROUNDS
    wait_for(lambda: soak.holdings()[1:] == fresh[1:], lambda: (fresh, soak.holdings()))
    # TSan's own record of the past grows without end.
    if b"__tsan_init" in (build / "gpulibd").read_bytes():
        return
    # The first rounds fill the caches. ASan keeps much of what is freed, and reports a leak at the exit.
    warm, last = (min(held.memory for held in rounds[at:at + 2]) for at in (2, N_ROUNDS - 2))
    assert last < (2 * warm if is_sanitized(build) else warm + 2 * MIB)
