"""What the stories of one lab share. Each part starts when a story first needs it."""

import time
from collections.abc import Callable
from functools import cached_property

from . import inputs, pki, processes
from .errors import Failure
from .processes import Variables
from .programs import assisted, kubernetes
from .programs.hub import Hub
from .simulated import registry
from .simulated.servers import Servers


class Lab:
    def __init__(self) -> None:
        self.servers, self.hubs = Servers(), list[Hub]()
        pki.create()
        registry.start()
        kubernetes.start_etcd()
        assisted.start_postgres()

    def empty_hub(self, name: str = "hub") -> Hub:
        self.hubs.append(Hub(name))
        return self.hubs[-1]

    def hub_without_installer(self, ironic: Variables | None = None) -> Hub:
        hub = self.empty_hub()
        hub.start_metal3(ironic)
        hub.start_cluster_api(hub.apply_cluster_api())
        if not ironic:
            self.servers.follow(hub)
        return hub

    def hub_with_installer(self, ironic: Variables | None = None) -> Hub:
        """Through its Kubernetes API."""
        hub = self.hub_without_installer(ironic)
        assisted.apply_definitions(hub)
        assisted.start_on(hub)
        return hub

    def hub_with_providers(self, ironic: Variables | None = None) -> Hub:
        hub = self.hub_with_installer(ironic)
        hub.start_providers(hub.apply_providers())
        hub.start_garbage_collector()
        return hub

    @cached_property
    def hub(self) -> Hub:
        return self.hub_with_providers()

    @cached_property
    def stand_alone_installer(self) -> str:
        return assisted.start_stand_alone()

    @cached_property
    def hub_for_rest(self) -> Hub:
        hub = self.hub_without_installer()
        hub.start_providers(hub.apply_providers(), {"ALLOWED_INSTALLER_URLS": self.stand_alone_installer})
        hub.start_garbage_collector()
        return hub

    def raise_trouble(self) -> None:
        processes.raise_trouble()
        for hub in self.hubs:
            hub.raise_refusal()

    def until(self, what: str, test: Callable[[], bool | str], otherwise: Callable[[], str] = str) -> None:
        """`test` returns True, or else what is still wrong."""
        timeout = inputs.setting("STACK_TIMEOUT")
        end = time.monotonic() + timeout
        while True:
            self.raise_trouble()
            if (result := test()) is True:
                return
            if time.monotonic() > end:
                raise Failure(f"waited {timeout} s for {what}: {result or ''} {otherwise()}")
            time.sleep(2)
