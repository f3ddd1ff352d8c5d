"""The lab's processes and threads. One that ends by itself ends the story."""

import itertools
import os
import subprocess
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import requests

from . import pki
from .errors import Failure, LabError, wait
from .files import LAB_VARIABLE, PACKAGE, in_lab, log, log_of

Command = Sequence[str | os.PathLike[str]]
Variables = Mapping[str, str | os.PathLike[str]]
Blame = type[Failure] | type[LabError]
# A closed port, for each default that names another machine.
NOWHERE = "http://127.0.0.1:1"


@dataclass
class Process:
    child: subprocess.Popen[bytes]
    blame: Blame


running: dict[str, Process] = {}
trouble: list[Failure | LabError] = []
# The lab has a network of its own, so every port is free.
ports = itertools.count(12000)


def environment(own: Variables | None) -> Variables:
    inherited = {name: os.environ[name] for name in ("PATH", "PYTHONDONTWRITEBYTECODE", LAB_VARIABLE)}
    return {**inherited, "HOME": in_lab(), "PYTHONPATH": PACKAGE.parent, **(own or {})}


def run(command: Command, variables: Variables | None = None, given: str = "", blame: Blame = LabError) -> str:
    done = subprocess.run(command, env=environment(variables), input=given, text=True, capture_output=True)
    if done.returncode:
        raise blame(f"{' '.join(map(str, command[:4]))}: {(done.stderr or done.stdout).strip()[-800:]}")
    return done.stdout


def start(name: str, command: Command, variables: Variables | None = None, blame: Blame = LabError) -> None:
    with log_of(name).open("a") as output:
        child = subprocess.Popen(command, env=environment(variables), stdout=output, stderr=output, cwd=in_lab())
    running[name] = Process(child, blame)


def wait_until_ready(name: str, url: str) -> None:
    def answers() -> bool:
        raise_trouble()
        admin = (str(pki.path("admin.crt")), str(pki.path("admin.key")))
        return requests.get(url, timeout=10, verify=str(pki.path("ca.crt")), cert=admin).ok

    wait(f"an answer from {name}", answers)


def stop(name: str) -> None:
    if process := running.pop(name, None):
        process.child.kill()
        process.child.wait()


def in_background(name: str, work: Callable[[], object]) -> None:
    def guarded() -> None:
        try:
            work()
        except (Failure, LabError) as error:
            trouble.append(error)
        except Exception as error:
            log("threads", name, traceback.format_exc())
            trouble.append(LabError(f"{name}: {error!r}"))

    threading.Thread(target=guarded, name=name, daemon=True).start()


def raise_trouble() -> None:
    for name, process in list(running.items()):
        if (status := process.child.poll()) is not None and name in running:
            last = log_of(name).read_text(errors="replace").strip().rpartition("\n")[2]
            raise process.blame(f"{name} ended with status {status}, after: {last[:400]}")
    if trouble:
        raise trouble.pop(0)
