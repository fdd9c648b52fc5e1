"""Made-up records of the system's package managers. A package is a pair of a name and a version, or for dpkg
and apt a triple with further fields. tests/managers has the real tools."""

import sqlite3
import struct
from contextlib import closing

RPM_TAGS = (1000, 1001, 1002, 1022)
RPM_STRING = 6


def _stanzas(packages, status=""):
    def stanza(name, version, more=""):
        name, _, architecture = name.partition(":")
        return (f"Package: {name}\n{status}Architecture: {architecture or 'amd64'}\nVersion: {version}\n"
                + (more and f"{more}\n"))
    return "\n".join(stanza(*package) for package in packages)


def dpkg(host, packages):
    host.write("/var/lib/dpkg/status", _stanzas(packages, "Status: install ok installed\n"))


def apt_list(host, packages):
    host.write("/var/lib/apt/lists/mirror_dists_stable_non-free_binary-amd64_Packages", _stanzas(packages))


def pacman(host, packages):
    for name, version in packages:
        host.write(f"/var/lib/pacman/local/{name}-{version}/desc",
                   f"%NAME%\n{name}\n\n%VERSION%\n{version}\n\n%ARCH%\nx86_64\n\n")


def _rpm_header(name, version):
    name, _, architecture = name.partition(":")
    entries = data = b""
    for tag, text in zip(RPM_TAGS, (name, *version.split("-"), architecture or "x86_64")):
        entries += struct.pack(">4I", tag, RPM_STRING, len(data), 1)
        data += text.encode() + b"\0"
    return struct.pack(">2I", len(RPM_TAGS), len(data)) + entries + data


def rpm(host, packages):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE Packages (hnum INTEGER PRIMARY KEY, blob BLOB)")
        database.executemany("INSERT INTO Packages (blob) VALUES (?)",
                             [(_rpm_header(*package),) for package in packages])
        database.execute("CREATE TABLE Name AS SELECT hnum FROM Packages")
        database.execute("CREATE TABLE Basenames (key TEXT, hnum INTEGER)")
        database.commit()
        host.write("/var/lib/rpm/rpmdb.sqlite", database.serialize())
