"""A root file system for a program that expects a server of its own. It has none of this machine's devices."""

import shutil
from pathlib import Path

from ..errors import LabError
from ..files import PACKAGE, in_lab
from ..processes import Command


class Sandbox:
    def __init__(self, name: str, hostname: str) -> None:
        self.root, self.hostname = in_lab("sandboxes", name), hostname
        for directory in (
            "dev",
            "proc",
            "own-proc",
            "usr",
            "tmp",
            "run",
            "root",
            "var/log",
            "etc/alternatives",
            "opt/bin",
        ):
            (self.root / directory).mkdir(parents=True)
        for link in ("bin", "sbin", "lib", "lib64"):
            (self.root / link).symlink_to(f"usr/{link}")
        for name in ("hosts", "resolv.conf", "passwd"):
            shutil.copy(f"/etc/{name}", self.root / "etc")
        (self.root / "usr-local/bin").mkdir(parents=True)

    def path(self, inside: str) -> Path:
        path = self.root / inside.replace("/usr/local/", "/usr-local/").replace("/proc/", "/own-proc/").lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, inside: str, text: str, mode: int = 0o644) -> None:
        self.path(inside).write_text(text)
        self.path(inside).chmod(mode)

    def add_program(self, program: str, *names: str) -> None:
        if not (found := shutil.which(program)):
            raise LabError(f"no program {program}")
        shutil.copy(found, self.path(f"/opt/bin/{program}"))
        for name in names:
            self.path(f"/opt/bin/{name}").symlink_to(program)

    def add_stub(self, name: str, script: str) -> None:
        self.write(f"/opt/bin/{name}", f"#!/bin/bash\n{script}\n", 0o755)

    def command(self, *words: str) -> Command:
        namespaces = ["--mount", "--pid", "--uts", "--ipc", "--kill-child"]
        return ["unshare", *namespaces, PACKAGE / "programs/enter_sandbox.sh", self.root, self.hostname, *words]
