"""quay.io, with two tiny releases. The lab's /etc/hosts leads here, so the samples need no change."""

import gzip
import hashlib
import io
import json
import tarfile

from ..files import in_lab
from ..objects import Json
from ..serving import Handler, serve

VERSION, NEXT_VERSION, KUBERNETES = "4.20.0", "4.20.1", "1.33.5"
RELEASES = "quay.io/openshift-release-dev/ocp-release"
DOCKER = "application/vnd.docker"
MANIFEST = f"{DOCKER}.distribution.manifest.v2+json"
# By digest or tag.
contents: dict[str, bytes] = {}


def digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def store(data: bytes, media_type: str) -> Json:
    contents[digest(data)] = data
    return {"mediaType": media_type, "size": len(data), "digest": digest(data)}


def release(version: str) -> bytes:
    hyperkube = {"name": "hyperkube", "annotations": {"io.openshift.build.versions": f"kubernetes={KUBERNETES}"}}
    stream = {"kind": "ImageStream", "apiVersion": "image.openshift.io/v1", "metadata": {"name": version}}
    files = {
        "image-references": stream | {"spec": {"tags": [hyperkube]}},
        "release-metadata": {"kind": "cincinnati-metadata-v0", "version": version, "previous": []},
    }
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        for name, content in files.items():
            data, entry = json.dumps(content).encode(), tarfile.TarInfo(f"release-manifests/{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Labels": {"io.openshift.release": version}},
        "rootfs": {"type": "layers", "diff_ids": [digest(layer.getvalue())]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": store(json.dumps(config).encode(), f"{DOCKER}.container.image.v1+json"),
        "layers": [store(gzip.compress(layer.getvalue(), mtime=0), f"{DOCKER}.image.rootfs.diff.tar.gzip")],
    }
    return json.dumps(manifest).encode()


def image_of(version: str) -> str:
    return f"{RELEASES}@{digest(contents[f'{version}-x86_64'])}"


class Registry(Handler):
    def do_GET(self) -> None:
        found = b"{}" if self.path == "/v2/" else contents.get(self.path.rpartition("/")[2], b"")
        self.reply(200 if found else 404, found, {"Content-Type": MANIFEST, "Docker-Content-Digest": digest(found)})

    do_HEAD = do_GET


def start() -> None:
    for version in (VERSION, NEXT_VERSION):
        manifest = release(version)
        for reference in (digest(manifest), f"{version}-x86_64", f"{version}-multi"):
            contents[reference] = manifest
            # For the stub of oc.
            in_lab("releases", reference).write_text(version)
    serve(443, Registry, tls=True)
