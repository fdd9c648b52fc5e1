"""The files that every host starts with. They are copied one by one, so no GPU library comes along."""

import os
import re
import shutil
import stat
import subprocess
import sysconfig
from collections import namedtuple
from pathlib import Path

Account = namedtuple("Account", "name id home")
ROOT = Account("root", 0, "/root")
SERVICE = Account("gpulib", 990, "/")
USER = Account("ada", 1500, "/home/ada")
OTHER_USER = Account("bob", 1501, "/home/bob")

MULTIARCH = sysconfig.get_config_var("MULTIARCH")
LIBDIR = f"/usr/lib/{MULTIARCH}"
PRODUCT = ("gpulibctl", "gpulibd", "gpulib-probe")
# The product opens these at run time, so ldd does not list them.
LAZY_LIBRARIES = (f"{LIBDIR}/libkmod.so.2", f"{LIBDIR}/libyaml-0.so.2")
TOOLS = ("sh", "cat", "chmod", "cp", "env", "ln", "mkdir", "mount", "mv", "printf", "tee")
GLIBC = re.compile(r"ld-linux.*|lib[cm]\.so\.6")

DIRECTORIES = ("dev", "etc/ld.so.conf.d", "opt", "proc", "run", "srv", "sys/bus/pci/devices", "tmp",
               "usr/bin", "usr/lib64", "usr/local/bin", "usr/local/lib", "usr/sbin", LIBDIR[1:],
               "var/proc-driver")
SETTINGS = {
    "etc/ld.so.conf": "include /etc/ld.so.conf.d/*.conf\n",
    "etc/ld.so.conf.d/libc.conf": "/usr/local/lib\n",
    "etc/ld.so.conf.d/multiarch.conf": f"/lib/{MULTIARCH}\n{LIBDIR}\n",
    "etc/os-release": 'ID=debian\nVERSION_ID="12"\n',
    "etc/passwd": "".join(f"{who.name}:x:{who.id}:{who.id}::{who.home}:/bin/sh\n"
                          for who in (ROOT, SERVICE, USER, OTHER_USER)),
}


def needed_names(path):
    dynamic = subprocess.run(["readelf", "-dW", path], capture_output=True, text=True, check=True).stdout
    return re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)


def is_static(program):
    """gpulibctl is, unless it is sanitized or there is no static libc. No loader then reads LD_* for it."""
    return not needed_names(program)


def is_sanitized(build):
    return b"__asan_init" in (build / "gpulibctl").read_bytes()


def libraries_of(programs):
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True, env={}).stdout
    return set(map(Path, re.findall(r"(/\S+) \(0x", listing)))


def _copy_libraries(top, programs, glibc):
    for path in libraries_of(programs):
        origin = glibc / LIBDIR[1:] / path.name if GLIBC.fullmatch(path.name) else path
        copy = top / LIBDIR[1:] / path.name
        shutil.copy(origin, copy)
        if path.name.startswith("ld-linux"):
            interpreter = top / path.relative_to("/")
            interpreter.symlink_to(os.path.relpath(copy, interpreter.parent.resolve()))


def make_image(top, build, compiler, glibc=Path("/")):
    """Fills the directory `top`. `glibc` is the top of the tree that gives the loader, libc and ldconfig."""
    top.chmod(0o755)
    for directory in DIRECTORIES:
        (top / directory).mkdir(parents=True)
    for directory in ("bin", "lib", "lib64", "sbin"):
        (top / directory).symlink_to(f"usr/{directory}")
    (top / "tmp").chmod(0o1777)
    for who in (ROOT, USER, OTHER_USER):
        (top / who.home[1:]).mkdir(parents=True)
        os.chown(top / who.home[1:], who.id, who.id)
    (top / "root").chmod(0o700)
    for path, text in SETTINGS.items():
        (top / path).write_text(text)
    os.mknod(top / "dev/null", stat.S_IFCHR, os.stat("/dev/null").st_rdev)
    (top / "dev/null").chmod(0o666)

    programs = {name: shutil.which(name, path=os.defpath) for name in TOOLS}
    programs |= {name: build / name for name in PRODUCT}
    programs["try-load"] = compiler.program()
    for name, origin in programs.items():
        shutil.copyfile(origin, top / "usr/bin" / name)
        (top / "usr/bin" / name).chmod(0o755)
    for library in LAZY_LIBRARIES:
        shutil.copy(library, top / LIBDIR[1:])
    _copy_libraries(top, [*programs.values(), *LAZY_LIBRARIES], glibc)
    # Every test copies the image, and half of it would be debugging information. Functions keep their names.
    subprocess.run(["strip", "--strip-debug", *(top / "usr/bin" / name for name in PRODUCT)], check=True)

    # Ubuntu's ldconfig is a script around the real one.
    real = shutil.which("ldconfig.real", path=glibc / "usr/sbin")
    shutil.copy(real or glibc / "usr/sbin/ldconfig", top / "usr/sbin/ldconfig")
    subprocess.run([top / "usr/sbin/ldconfig", "-r", top], check=True)
    return top
