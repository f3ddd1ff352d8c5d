"""A provider's components, made to work where no Pod runs: its manager is a plain process."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import pki, processes
from ..errors import LabError
from ..objects import Json, dig, of_kind, parse
from ..processes import Blame, Variables
from .kubernetes import ApiServer


def read(path: Path) -> list[Json]:
    """With clusterctl's defaults for the variables."""
    return parse(processes.run(["clusterctl", "generate", "yaml", "--from", path], CLUSTERCTL))


CLUSTERCTL = {"CLUSTERCTL_DISABLE_VERSIONCHECK": "true", "GOPROXY": "off"}


def webhooks(objects: list[Json]) -> Iterator[Json]:
    for item in objects:
        yield from item.get("webhooks") or []
        if conversion := dig(item, "spec.conversion.webhook"):
            yield conversion


def point_webhooks(objects: list[Json], port: int) -> None:
    for hook in webhooks(objects):
        url = f"https://127.0.0.1:{port}{dig(hook, 'clientConfig.service.path', '')}"
        hook["clientConfig"] = {"url": url, "caBundle": pki.encoded("ca.crt")}


@dataclass
class Manager:
    """What a Deployment says of its process."""

    server: ApiServer
    deployment: Json
    webhook_port: int

    @classmethod
    def apply(cls, server: ApiServer, objects: list[Json], blame: Blame = LabError) -> "Manager":
        objects = [item for item in objects if not re.match("cert-manager.io/|monitoring", item["apiVersion"])]
        point_webhooks(objects, port := next(processes.ports))
        server.apply([{key: value for key, value in it.items() if key != "status"} for it in objects], blame=blame)
        return cls(server, of_kind(objects, "Deployment"), port)

    @classmethod
    def installed_by_clusterctl(cls, server: ApiServer, provider: str) -> "Manager":
        kinds = "crd,validatingwebhookconfigurations,mutatingwebhookconfigurations,deployments"
        found = server.kubectl("get", kinds, "-A", "-l", f"cluster.x-k8s.io/provider={provider}", "-o", "json")
        objects = parse(found)[0]["items"]
        point_webhooks(objects, port := next(processes.ports))
        server.kubectl("replace", "-f", "-", objects=objects)
        return cls(server, of_kind(objects, "Deployment"), port)

    @property
    def account(self) -> tuple[str, str]:
        return dig(self.deployment, "metadata.namespace"), dig(self.deployment, "spec.template.spec.serviceAccountName")

    @property
    def container(self) -> Json:
        return dict(dig(self.deployment, "spec.template.spec.containers")[0])

    def start(self, program: str, flags: str, variables: Variables | None = None, blame: Blame = LabError) -> str:
        """Under the Deployment's ServiceAccount, and with its variables. Returns the URL that tells if it is ready."""
        health = f"127.0.0.1:{next(processes.ports)}"
        flags = flags.format(port=self.webhook_port, certificates=pki.path("").absolute(), health=health)
        own = {it["name"]: it["value"] for it in self.container.get("env", []) if it.get("value") is not None}
        own |= {"KUBECONFIG": self.server.kubeconfig_of(*self.account), "NAMESPACE": self.account[0]}
        own |= {"SSL_CERT_FILE": pki.path("ca.crt"), **(variables or {})}
        processes.start(f"{self.server.name}-{program}", [program, *flags.split()], own, blame)
        return f"http://{health}/readyz"
