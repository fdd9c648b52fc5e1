"""Libraries that keep changing, and a record of what was true when."""

import os
from collections import namedtuple

from harness.image import LIBDIR

N_LIBRARIES = 32
N_VERSIONS = 4

State = namedtuple("State", "verdict real_path")
FAILS = State("fails", None)


class Library:
    """Each change shows in one step, so every answer must fit one of the `states`."""

    def __init__(self, host, number):
        self.name = f"libcublas.so.{100 + number}"
        self.states = [FAILS]
        self._directory = host.file(LIBDIR)
        self._content = host.compiler.library("libcublas.so.NNN").read_bytes().replace(
            b"libcublas.so.NNN", self.name.encode())

    def _install(self, content):
        file = f"{self.name}.{len(self.states) % N_VERSIONS}"
        new = self._directory / "new"
        new.write_bytes(content)
        new.rename(self._directory / file)
        new.symlink_to(file)
        new.rename(self._directory / self.name)
        return f"{LIBDIR}/{file}"

    def upgrade(self):
        return State("loads", self._install(self._content))

    def damage(self):
        self._install(self._content[:1000])
        return FAILS

    def remove(self):
        (self._directory / self.name).unlink(missing_ok=True)
        return FAILS

    def change(self, dice):
        self.states.append(dice.choice([self.upgrade, self.upgrade, self.damage, self.remove])())


class World:
    def __init__(self, host, dice):
        self.libraries = [Library(host, number) for number in range(N_LIBRARIES)]
        self._host = host
        self._dice = dice

    def change_library(self):
        self._dice.choice(self.libraries).change(self._dice)

    def change_directories(self):
        """The service has to add and drop watches for these."""
        top = f"/opt/cuda-{self._dice.randrange(4)}"
        if os.path.exists(self._host.entry(top)):
            self._host.remove(top)
        else:
            self._host.library(f"{top}/lib64/libcufft.so.11.0")

    def change_cache(self):
        self._host.root.check("ldconfig", "-X")

    def change_configuration(self):
        line = self._dice.choice(["ExtraDirectory=/srv", "Silence=invalid-file", "", "a bad line"])
        self._host.write("/etc/gpulib/gpulibd.conf", f"HistorySize=256K\n{line}\n")

    def come_to_rest(self):
        """The same directories and settings each time, so that what the service holds can be compared.

        It drops the watches that it no longer needs at a check.
        """
        for top in self._host.file("/opt").iterdir():
            self._host.remove(f"/opt/{top.name}")
        self._host.write("/etc/gpulib/gpulibd.conf", "HistorySize=256K\nCheckInterval=1s\n")
