"""Real ways to keep a process from reading a sound file."""

import contextlib
import ctypes
import fcntl
import os
import resource
import select
import signal
import struct
import threading
import time
from pathlib import Path

import pytest

FAN_CLOEXEC, FAN_CLASS_CONTENT, FAN_MARK_ADD, FAN_OPEN_PERM, FAN_ALLOW = 0x1, 0x4, 0x1, 0x10000, 0x1
AT_FDCWD = -100
FANOTIFY_EVENT = struct.Struct("IBBHQii")


@contextlib.contextmanager
def leased(file):
    """Opening it without waiting gives EAGAIN meanwhile. No notification tells when that ends."""
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)
    try:
        with open(file, "rb") as holder:
            try:
                fcntl.fcntl(holder, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            except OSError as error:
                pytest.skip(f"needs file leases: {error.strerror}")
            yield
    finally:
        signal.signal(signal.SIGIO, before)


@contextlib.contextmanager
def short_of_descriptors(pid, spare):
    """The process can open just so many more. Connect to it first."""
    taken = {int(entry.name) for entry in Path(f"/proc/{pid}/fd").iterdir()}
    free = [number for number in range(len(taken) + spare + 1) if number not in taken]
    owner = os.stat(f"/proc/{pid}")

    # Without CAP_SYS_RESOURCE, not even root may change the limits of another user's process.
    def set_limit(number):
        child = os.fork()
        if child == 0:
            try:
                os.setgid(owner.st_gid)
                os.setuid(owner.st_uid)
                hard = resource.prlimit(pid, resource.RLIMIT_NOFILE)[1]
                resource.prlimit(pid, resource.RLIMIT_NOFILE, (number or hard, hard))
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0

    set_limit(free[spare])
    try:
        yield
    finally:
        set_limit(None)


@contextlib.contextmanager
def slow_to_open(file, pid, seconds):
    """That one process waits so long each time it opens the file, as it may for a virus scanner."""
    libc = ctypes.CDLL(None, use_errno=True)
    group = libc.fanotify_init(FAN_CLOEXEC | FAN_CLASS_CONTENT, os.O_RDONLY)
    if group < 0:
        pytest.skip(f"needs fanotify: {os.strerror(ctypes.get_errno())}")
    done = threading.Event()

    def answer():
        while not done.is_set():
            if select.select([group], [], [], 0.05)[0]:
                *_, opened, opener = FANOTIFY_EVENT.unpack(os.read(group, FANOTIFY_EVENT.size))
                time.sleep(seconds if opener == pid else 0)
                os.write(group, struct.pack("iI", opened, FAN_ALLOW))
                os.close(opened)

    with contextlib.ExitStack() as stack:
        stack.callback(os.close, group)
        if libc.fanotify_mark(group, FAN_MARK_ADD, ctypes.c_uint64(FAN_OPEN_PERM), AT_FDCWD, bytes(file)) < 0:
            pytest.skip(f"needs fanotify's permission events: {os.strerror(ctypes.get_errno())}")
        thread = threading.Thread(target=answer)
        thread.start()
        stack.callback(thread.join)
        stack.callback(done.set)
        yield
