"""One boot of a server into discovery."""

import re
import shlex
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import requests

from ..errors import Failure
from ..files import log
from . import hardware
from .ignition import Ignition

T = TypeVar("T")


class PoweredOff(Exception):
    """The host has nothing more to do."""


@dataclass
class InstallOrder:
    cluster_id: str
    role: str
    disk: str


class Discovery:
    """What the discovery Ignition config tells the agent."""

    def __init__(self, ignition: Ignition) -> None:
        unit = ignition.units.get("agent.service", "")
        if not (command := re.search(r"^ExecStart=(.*--infra-env-id.*)$", unit, re.MULTILINE)):
            raise Failure("a host has booted a config without the installer's agent")
        self.arguments = shlex.split(command[1])[1:]
        token = re.search(r"PULL_SECRET_TOKEN=(\S+)", unit)
        self.token = token[1] if token else ""

    def flag(self, name: str) -> str:
        return self.arguments[self.arguments.index(name) + 1]


class Host:
    def __init__(self, number: int, discovery: Discovery, uid: str) -> None:
        """`uid` is that of its BareMetalHost."""
        self.number, self.discovery, self.uid = number, discovery, uid
        self.name, self.mac, self.address = f"server-{number}", hardware.mac(number), hardware.address(number)
        # Like that of a real server, it never changes.
        self.id = str(uuid.uuid5(uuid.NAMESPACE_DNS, self.name))
        self.infra_env = discovery.flag("--infra-env-id")
        self.path = f"/infra-envs/{self.infra_env}/hosts/{self.id}"
        self.off = threading.Event()

    def call(self, method: str, path: str, body: object = None) -> requests.Response:
        self.pause(0)
        url = f"{self.discovery.flag('--url')}/api/assisted-install/v2{path}"
        reply = requests.request(method, url, json=body, headers={"X-Secret-Key": self.discovery.token}, timeout=60)
        if not reply.ok:
            log("hosts", self.name, method, path, reply.status_code, reply.text[:300].strip())
        # The installer has forgotten it.
        if reply.status_code in (401, 404):
            raise PoweredOff
        return reply

    def pause(self, seconds: float) -> None:
        if self.off.wait(seconds):
            raise PoweredOff

    def until(self, test: Callable[[], T | None]) -> T:
        while not (result := test()):
            self.pause(2)
        return result
