"""A Debian mirror in a directory, so that the real apt needs no network."""

import hashlib
import os
import shutil

from installed import output_of


def checksum_line(file, name):
    return f" {hashlib.sha256(file.read_bytes()).hexdigest()} {file.stat().st_size} {name}\n"


class Mirror:
    def __init__(self, top):
        self.top, self.packages, self.sources = top, [], []
        (top / "pool").mkdir(parents=True)

    def add_source(self, name):
        file = self.top / f"pool/{name}_1.dsc"
        file.write_text(f"Source: {name}\n")
        self.sources.append(f"Package: {name}\nBinary: {name}\nVersion: 1\nDirectory: pool\n"
                            f"Checksums-Sha256:\n{checksum_line(file, file.name)}")

    def add_package(self, name, depends=None, files=()):
        """`files` are this machine's."""
        tree, file = self.top / "trees" / name, self.top / f"pool/{name}_1_all.deb"
        for path in files:
            (tree / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, tree / path[1:], follow_symlinks=False)
        control = f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n"
        control += f"Depends: {depends}\n" if depends else ""
        (tree / "DEBIAN").mkdir(parents=True)
        (tree / "DEBIAN/control").write_text(control)
        output_of("dpkg-deb", "--build", "--nocheck", "-Znone", tree, file)
        digest, size, _ = checksum_line(file, file.name).split()
        self.packages.append(f"{control}Filename: pool/{file.name}\nSize: {size}\nSHA256: {digest}\n")

    def add_installed(self, name, depends=None):
        paths = output_of("dpkg-query", "--listfiles", name).splitlines()
        self.add_package(name, depends, [path for path in paths if os.path.isfile(path)])

    def publish(self, status=""):
        """The environment in which apt knows only this mirror, and takes `status` for dpkg's database."""
        suite = self.top / "dists/stable"
        architecture = output_of("dpkg", "--print-architecture").strip()
        release = "Origin: Debian\nSuite: stable\nDate: Thu, 01 Jan 2015 00:00:00 UTC\nSHA256:\n"
        for name, entries in ((f"main/binary-{architecture}/Packages", self.packages),
                              ("main/source/Sources", self.sources)):
            (suite / name).parent.mkdir(parents=True)
            (suite / name).write_text("\n".join(entries))
            release += checksum_line(suite / name, name)
        (suite / "Release").write_text(release)

        for directory in ("etc/apt.conf.d", "etc/preferences.d", "lists/partial", "cache"):
            (self.top / directory).mkdir(parents=True)
        (self.top / "etc/sources.list").write_text(f"deb copy:{self.top} stable main\n")
        (self.top / "status").write_text(status)
        settings = {"Dir::Etc": self.top / "etc", "Dir::State::Lists": self.top / "lists",
                    "Dir::Cache": self.top / "cache", "Dir::State::status": self.top / "status",
                    "APT::Architectures": architecture, "APT::Sandbox::User": "root",
                    "Acquire::AllowInsecureRepositories": "true", "APT::Get::AllowUnauthenticated": "true"}
        (self.top / "apt.conf").write_text("".join(f'{key} "{value}";\n' for key, value in settings.items()))
        return {**os.environ, "APT_CONFIG": str(self.top / "apt.conf")}
