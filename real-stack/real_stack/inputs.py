"""What the user gives: the settings, and the real programs with their versions."""

import hashlib
import importlib.metadata
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .errors import LabError
from .files import source

# By checkout: the programs that are built from it.
BUILT = {
    "cluster-api": ["capi-core", "clusterctl"],
    "cluster-api-provider-metal3": ["capm3"],
    "baremetal-operator": ["bmo"],
    "assisted-service": ["assisted-service", "assisted-admission"],
    "assisted-installer-agent": ["assisted-agent"],
    "cluster-api-provider-openshift-assisted": ["capoa-bootstrap", "capoa-controlplane"],
}
PACKAGED = ["etcd", "kube-apiserver", "kube-controller-manager", "kubelet", "containerd", "postgres"]
HELPERS = ["kubectl", "initdb", "createdb", "pg_isready", "unshare", "setpriv", "nsenter", "ip", "chroot", "git"]
DEFAULTS = {"STACK_JOBS": 3, "STACK_TIMEOUT": 400}
PYTHON = ["ironic", "sushy-tools"]


def missing() -> Iterator[str]:
    if os.getuid() != 0:
        yield "root, to make namespaces"
    for checkout, programs in BUILT.items():
        if not source(f"{checkout}/go.mod").is_file():
            yield f"the checkout {source(checkout)}"
        yield from (f"an executable {os.environ['STACK']}/bin/{it}" for it in programs if not shutil.which(it))
    yield from (f"the program {program}" for program in PACKAGED + HELPERS if not shutil.which(program))


def setting(name: str) -> int:
    text = os.environ.get(name) or str(DEFAULTS[name])
    if not text.isdecimal() or int(text) == 0:
        raise LabError(f"{name} is {text}, and must be a whole number above 0")
    return int(text)


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def checksum(program: str) -> str:
    with Path(shutil.which(program) or program).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def versions() -> Iterator[tuple[str, str]]:
    """The Go programs do not know their versions, so each has its checkout's commit and its own checksum."""
    for checkout, programs in BUILT.items():
        commit = output("git", f"--git-dir={source(checkout)}/.git", "rev-parse", "--short=8", "HEAD") or "unknown"
        yield from ((program, f"{checkout} {commit}, sha256 {checksum(program)}") for program in programs)
    for program in PACKAGED:
        found = re.search(r"\d+\.\d+[.\d]*", output(program, "--version"))
        yield program, found[0] if found else "unknown"
    yield from ((package, importlib.metadata.version(package)) for package in PYTHON)
