"""Powers the servers on and off."""

import base64
import contextlib
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import requests

from ..files import log
from ..objects import Json, dig
from ..processes import in_background
from ..programs.kubernetes import ApiServer
from . import agent, installer
from .hardware import number_of
from .host import Discovery, Host, InstallOrder, PoweredOff
from .ignition import Ignition


@dataclass
class Traits:
    """How a server differs from the rest."""

    has_bad_disk: bool = False
    hostname: str = ""
    discover: Callable[[Host, Discovery], InstallOrder] | None = None
    join: installer.Join | None = None


class Servers:
    def __init__(self) -> None:
        self.traits: dict[int, Traits] = {}
        self.running: dict[int, Host] = {}
        self.provisioned: dict[int, str] = {}
        self.boots = Counter[int]()
        self.orders: dict[int, InstallOrder] = {}

    def boot(self, number: int, ignition: str, uid: str) -> None:
        self.power_off(number)
        host, traits = Host(number, Discovery(Ignition(ignition)), uid), self.traits.get(number, Traits())
        self.running[number] = host
        self.boots[number] += 1
        log("hosts", host.name, "boots into discovery")

        def live() -> None:
            with contextlib.suppress(PoweredOff):
                if traits.discover:
                    self.orders[number] = traits.discover(host, host.discovery)
                else:
                    self.orders[number] = agent.discover(host, traits.hostname or host.name)
                installer.install(host, self.orders[number], traits.has_bad_disk, traits.join)

        in_background(host.name, live)

    def power_off(self, number: int) -> None:
        if host := self.running.pop(number, None):
            host.off.set()

    def follow(self, hub: ApiServer) -> None:
        """In the baremetal-operator's test mode no BMC is called, so a BareMetalHost's state has to stand for it."""

        def boot_data(host: Json) -> str:
            if dig(host, "spec.image.format") == "live-iso":
                reply = requests.get(dig(host, "spec.image.url"), timeout=60)
                reply.raise_for_status()
                return reply.text
            secrets = f"/api/v1/namespaces/{dig(host, 'metadata.namespace')}/secrets"
            return base64.b64decode(dig(hub.get(f"{secrets}/{dig(host, 'spec.userData.name')}"), "data.value")).decode()

        def watch() -> None:
            while True:
                for host in hub.items("/apis/metal3.io/v1alpha1/baremetalhosts"):
                    number, state = number_of(host["spec"]["bootMACAddress"]), dig(host, "status.provisioning.state")
                    # This tells of a provisioning that was too quick to be seen.
                    time_of_boot = dig(host, "status.operationHistory.provision.start")
                    if (
                        state == "provisioned"
                        and dig(host, "spec.image")
                        and self.provisioned.get(number) != time_of_boot
                    ):
                        self.provisioned[number] = time_of_boot
                        self.boot(number, boot_data(host), host["metadata"]["uid"])
                    elif state in ("deprovisioning", "available", "inspecting"):
                        self.power_off(number)
                time.sleep(1)

        in_background(f"the power of {hub.name}", watch)
