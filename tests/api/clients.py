"""Clients of the socket: other users, watchers, and ones that do not read."""

import contextlib
import json
import os
import select
import socket

from harness.service import INTERFACE, SOCKET, Connection, request
from harness.shell import PATIENCE_SECONDS

MIB = 1 << 20
NEEDS_CALLER = f"{INTERFACE}.NeedsCaller"
LIMIT_EXCEEDED = f"{INTERFACE}.LimitExceeded"
WATCH = json.dumps({"method": f"{INTERFACE}.Watch", "more": True}).encode() + b"\0"
ECHO_BYTES = 32 << 10


@contextlib.contextmanager
def acting_as(user):
    """A socket that is connected meanwhile is that user's."""
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


def connect(host, user):
    """A connection of that user id, which ends with the host at the latest."""
    connection = host.enter_context(Connection(socket.socket(socket.AF_UNIX)))
    # The way into the fake host is open to root alone.
    entry = os.open(host.entry(SOCKET), os.O_PATH)
    try:
        with acting_as(user):
            connection.socket.connect(f"/proc/self/fd/{entry}")
    finally:
        os.close(entry)
    return connection


def served(connection):
    return connection.call("Status").get("parameters", {}).get("answered_by") == "system"


def watch(connection):
    assert connection.exchange(WATCH) == {"parameters": {"events": []}, "continues": True}
    return connection


def was_dropped(connection):
    poll = select.poll()
    poll.register(connection.socket, select.POLLHUP)
    return bool(poll.poll(0))


def echo_method(number):
    return f"{INTERFACE}.M{number:08}".ljust(ECHO_BYTES, "x")


def send_unread(connection, size, witness):
    """Asks for `size` bytes of replies without reading any. Returns how many whole requests were taken.

    The error for an unknown method repeats its name, so each reply is numbered and as long as its request.
    It stops early if the service has answered the witness many times without taking another byte.
    """
    connection.socket.setblocking(False)
    try:
        for number in range(size // ECHO_BYTES):
            rest, stalls = request(echo_method(number)), 0
            while rest:
                try:
                    rest, stalls = rest[connection.socket.send(rest):], 0
                except BlockingIOError:
                    stalls += 1
                    assert served(witness)
                    if stalls == 50:
                        return number
                except ConnectionError:
                    return number
        return size // ECHO_BYTES
    finally:
        connection.socket.settimeout(PATIENCE_SECONDS)


def receives_echoes_in_order(connection, count):
    return all(connection.receive()["parameters"]["method"] == echo_method(number) for number in range(count))
