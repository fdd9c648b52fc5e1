"""What the tests of the live index and the history share."""

import os
from pathlib import Path

from harness import standins
from harness.image import LIBDIR
from harness.service import STATE_DIRECTORY, wait_for

CONFIGURATION = "/etc/gpulib/gpulibd.conf"
HISTORY_FILE = f"{STATE_DIRECTORY}/history.db"
CUDA = "libcuda.so.1"
BLAS = "libcublas.so.12"
FFT = "libcufft.so.11"
SEED = int(os.environ.get("GPULIB_SEED", 1))


def configure(host, *lines):
    host.write(CONFIGURATION, "".join(f"{line}\n" for line in lines))


def install_driver(host):
    path = standins.driver(host)
    host.ldconfig()
    return path


def blas(host, directory=LIBDIR, version="12.1.0", **recipe):
    """A GPU library that needs no driver. Returns the file's path."""
    path = f"{directory}/libcublas.so.{version}"
    host.library(path, **recipe)
    return path


def manifests(host, names, directory="/etc/OpenCL/vendors"):
    """The cheapest way to many events."""
    for name in names:
        host.write(f"{directory}/{name}.icd", "libvendor.so\n")


def kinds(events):
    return sorted((event["kind"], event["name"]) for event in events)


def only(events, kind):
    [event] = [event for event in events if event["kind"] == kind]
    return event


def open_findings(service):
    return sorted((finding["code"], finding["library"]) for finding in service.settle()["findings"])


def flood(host):
    """More events than an inotify queue holds. They alternate, since equal neighbours are merged."""
    # /etc is watched and never listed, so these files cause no scan themselves.
    names = [f"/etc/flood-{n}" for n in range(2)]
    for name in names:
        host.write(name, "")
    entries = [host.entry(name) for name in names]
    for n in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 100):
        os.utime(entries[n % 2])
    for name in names:
        host.remove(name)


class Observer:
    """Follows a service's history, and holds what Watch announces against it."""

    def __init__(self, service):
        self.service = service
        service.settle()
        self._n_seen = len(service.history())
        self._watch = service.watch()

    def news(self):
        """The events since the last call, once the service has caught up with what it has noticed."""
        self.service.settle()
        events = self.service.history()[self._n_seen:]
        self._n_seen += len(events)
        announced = []
        while len(announced) < len(events):
            announced += self._watch.receive()["parameters"]["events"]
        assert announced == events
        return events

    def later_news(self):
        """The same for a change that only a check can find."""
        return wait_for(self.news, self.service.status)


def observe(host, *settings):
    """Without other settings no check comes within a test, so all news has come by notification."""
    configure(host, "CheckInterval=1d", *settings)
    return Observer(host.start_service())
