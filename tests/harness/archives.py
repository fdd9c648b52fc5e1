"""Image archives that are put together by hand: those that podman cannot write, and bad ones."""

import gzip
import hashlib
import json
import subprocess
import tarfile

from harness.shell import PATIENCE_SECONDS, assert_no_sanitizer_report

MEDIA = "application/vnd.oci.image"
NAME = "org.opencontainers.image.ref.name"


def entry(path, kind, content=b"", **attributes):
    header = tarfile.TarInfo(path)
    header.type, header.size, header.mode = kind, len(content), 0o755
    for name, value in attributes.items():
        setattr(header, name, value)
    return header, content


def file(path, content=b"", **attributes):
    return entry(path, tarfile.REGTYPE, content, **attributes)


def directory(path, **attributes):
    return entry(path, tarfile.DIRTYPE, **attributes)


def link(path, target):
    return entry(path, tarfile.SYMTYPE, linkname=target, mode=0o777)


def hard_link(path, target, **attributes):
    return entry(path, tarfile.LNKTYPE, linkname=target, **attributes)


def sparse_file(size):
    return file("GNUSparseFile.0/hole", b"1\n0\n1\n".ljust(512, b"\0") + b"x", pax_headers={
        "GNU.sparse.major": "1", "GNU.sparse.minor": "0", "GNU.sparse.name": "hole",
        "GNU.sparse.realsize": str(size)})


def tar(*entries, format=tarfile.PAX_FORMAT):
    """As Go writes it: two records of zeros at the end, and no more."""
    return b"".join(header.tobuf(format, "utf-8", "surrogateescape") + content + bytes(-len(content) % 512)
                    for header, content in entries) + bytes(1024)


def zstd(content, *options):
    return subprocess.run(["zstd", "-c", *options], input=content, stdout=subprocess.PIPE, check=True).stdout


COMPRESSORS = {"plain": bytes, "gzip": lambda content: gzip.compress(content, 1, mtime=0), "zstd": zstd}


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def path_of(descriptor):
    return "blobs/" + descriptor["digest"].replace(":", "/")


class Layout:
    """The files of an OCI layout."""

    def __init__(self):
        self.files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(self, kind, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode() + b"\n"
        descriptor = {"mediaType": f"{MEDIA}.{kind}", "digest": digest(content), "size": len(content)}
        self.files[path_of(descriptor)] = content
        return descriptor

    def read(self, descriptor):
        return json.loads(self.files[path_of(descriptor)])

    def image(self, layers, compression="plain", architecture="amd64", system="linux", **settings):
        kind = "layer.v1.tar" + ("" if compression == "plain" else f"+{compression}")
        configuration = {"architecture": architecture, "os": system, "config": settings,
                         "rootfs": {"type": "layers", "diff_ids": [digest(layer) for layer in layers]}}
        return self.blob("manifest.v1+json", {
            "schemaVersion": 2, "mediaType": f"{MEDIA}.manifest.v1+json",
            "config": self.blob("config.v1+json", configuration),
            "layers": [self.blob(kind, COMPRESSORS[compression](layer)) for layer in layers]})

    def index(self, *descriptors):
        return self.blob("index.v1+json", {"schemaVersion": 2, "manifests": descriptors})

    def publish(self, *descriptors):
        self.files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": descriptors}).encode()
        return self

    def add_docker_manifest(self, descriptor, tag):
        """`docker save` has written both since version 25."""
        manifest = self.read(descriptor)
        self.files["manifest.json"] = json.dumps([{
            "Config": path_of(manifest["config"]), "RepoTags": [tag],
            "Layers": [path_of(layer) for layer in manifest["layers"]]}]).encode()
        return self

    def archive(self):
        return tar(*(file(path, content) for path, content in sorted(self.files.items())))

    def write(self, top):
        for path, content in self.files.items():
            (top / path).parent.mkdir(parents=True, exist_ok=True)
            (top / path).write_bytes(content)
        return top


def layout_of(*layers, compression="plain"):
    layout = Layout()
    return layout.publish(layout.image(layers, compression))


def list_image(build, path, *architecture, **options):
    """What tests/tools/list-image prints, with the files by their paths."""
    result = subprocess.run([build / "tests/tools/list-image", path, *architecture], capture_output=True,
                            text=True, timeout=4 * PATIENCE_SECONDS, **options)
    assert_no_sanitizer_report(result.stderr)
    assert result.returncode == 0, result.stderr
    listing = json.loads(result.stdout)
    listing["files"] = {described.pop("path"): described for described in listing.get("files", [])}
    return listing
