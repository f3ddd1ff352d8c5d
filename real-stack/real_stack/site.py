"""One cluster with its hosts, in a namespace of its own, as a user sees it on the hub."""

import base64
import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from . import processes
from .errors import Failure, expect
from .files import PROJECT, in_lab, write
from .lab import Lab
from .objects import Json, dig, holds, load, name_of, of_kind, parse, put
from .programs.components import CLUSTERCTL
from .programs.hub import Hub
from .simulated import hardware, workload
from .simulated.registry import VERSION

CONTROL_PLANE = "OpenshiftAssistedControlPlane"
ARBITER = "openshift-agent.cluster.x-k8s.io/arbiter"
API_VERSIONS = {
    "Cluster": "cluster.x-k8s.io/v1beta2",
    "Machine": "cluster.x-k8s.io/v1beta2",
    "MachineDeployment": "cluster.x-k8s.io/v1beta2",
    "Metal3Machine": "infrastructure.cluster.x-k8s.io/v1beta1",
    "BareMetalHost": "metal3.io/v1alpha1",
    CONTROL_PLANE: "controlplane.cluster.x-k8s.io/v1alpha3",
    "OpenshiftAssistedConfig": "bootstrap.cluster.x-k8s.io/v1alpha2",
    "ClusterDeployment": "hive.openshift.io/v1",
    "AgentClusterInstall": "extensions.hive.openshift.io/v1beta1",
    "InfraEnv": "agent-install.openshift.io/v1beta1",
    "Agent": "agent-install.openshift.io/v1beta1",
    "Secret": "v1",
}
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f lab"
TEMPLATE_VARIABLES = {
    "BASE_DOMAIN": "example.com",
    "OPENSHIFT_VERSION": VERSION,
    "API_VIP": hardware.API_VIP,
    "INGRESS_VIP": hardware.INGRESS_VIP,
    "SSH_AUTHORIZED_KEY": SSH_KEY,
    "IMAGE_URL": f"{processes.NOWHERE}/rhcos.qcow2",
    "IMAGE_CHECKSUM": "0" * 64,
}


def sample(name: str) -> list[Json]:
    return load([PROJECT / f"config/samples/{name}.yaml"])


def bare_metal_host(number: int, labels: dict[str, str]) -> Json:
    host = of_kind(sample("hosts"), "BareMetalHost")
    host["metadata"] |= {"name": f"host-{number}", "labels": labels}
    host["spec"] |= {"bootMACAddress": hardware.mac(number), "rootDeviceHints": {"deviceName": "/dev/sda"}}
    put(host, "spec.bmc.address", f"redfish-virtualmedia+{processes.NOWHERE}/redfish/v1/Systems/{number}")
    return host


@dataclass
class Site:
    lab: Lab
    hub: Hub
    name: str
    masters: int = 1
    workers: int = 0

    @property
    def machines(self) -> int:
        """Two nodes have an arbiter."""
        return self.masters + (self.masters == 2) + self.workers

    def all(self, kind: str) -> list[Json]:
        """Empty if the hub has no such kind."""
        root = "api" if kind == "Secret" else "apis"
        return list(
            self.hub.get(f"/{root}/{API_VERSIONS[kind]}/namespaces/{self.name}/{kind.lower()}s").get("items", [])
        )

    def one(self, kind: str) -> Json:
        return next(iter(self.all(kind)), {})

    def names(self, kind: str) -> set[str]:
        return set(map(name_of, self.all(kind)))

    def kubectl(self, *arguments: str) -> str:
        return self.hub.kubectl("-n", self.name, *arguments, blame=Failure)

    def apply(self, objects: list[Json]) -> None:
        self.hub.apply(objects, "-n", self.name, blame=Failure)

    def edit(self, spec: Json) -> None:
        self.kubectl("patch", "oacp", self.name, "--type=merge", "-p", json.dumps({"spec": spec}))

    def hosts(self, pool: str, numbers: Iterable[int]) -> list[Json]:
        return [bare_metal_host(number, {"pool": f"{self.name}-{pool}"}) for number in numbers]

    def prepare(self, hosts: list[Json]) -> None:
        """The namespace, the Secrets of the samples, and hosts that are ready to be used."""
        self.hub.kubectl("create", "namespace", self.name)
        self.apply([of_kind(sample("namespace"), "Secret"), of_kind(sample("hosts"), "Secret"), *hosts])
        self.until("available hosts", lambda: self.free_hosts() == len(hosts))

    def template(self, flavor: str) -> list[Json]:
        command = ["clusterctl", "generate", "cluster", self.name, "-n", self.name]
        command += [f"--control-plane-machine-count={self.masters}", f"--worker-machine-count={self.workers}"]
        command += [f"--from={PROJECT}/dist/cluster-template{flavor}.yaml", f"--kubeconfig={self.hub.kubeconfig}"]
        return parse(processes.run(command, CLUSTERCTL | TEMPLATE_VARIABLES, blame=Failure))

    def consent(self) -> None:
        def waits_for_it(item: Json) -> bool:
            return any(it["reason"] == "WaitingForEraseConsent" for it in dig(item, "status.conditions", []))

        def is_asked_for() -> bool:
            configs = self.all("OpenshiftAssistedConfig")
            waiting = sum(map(waits_for_it, configs))
            return waits_for_it(self.one(CONTROL_PLANE)) and waiting == self.machines

        self.until("the control plane and each config to ask for consent", is_asked_for)
        with_image = [name_of(it) for it in self.all("BareMetalHost") if dig(it, "spec.image")]
        expect("hosts with an image, and boots, before consent", (with_image, sum(self.boots())), ([], 0))
        self.hub.command_line("allow-erase", self.name, "-n", self.name, "--yes")

    def install(self, objects: list[Json]) -> None:
        self.apply(objects)
        self.consent()
        self.settle()

    def install_config(self) -> Json:
        """As the installer gave it to openshift-install."""
        return load([in_lab("install-configs", self.name)])[0]

    def encrypted_roles(self) -> list[str]:
        """By the manifests that the installer gave to openshift-install."""
        files = in_lab("install-manifests", self.name).read_text().split()
        return sorted(file.split("-")[2] for file in files if file.endswith("-encryption.yaml"))

    def free_hosts(self) -> int:
        hosts = [host for host in self.all("BareMetalHost") if not dig(host, "spec.consumerRef")]
        return sum(dig(host, "status.provisioning.state") == "available" for host in hosts)

    def boots(self) -> list[int]:
        numbers = sorted(hardware.number_of(host["spec"]["bootMACAddress"]) for host in self.all("BareMetalHost"))
        return [self.lab.servers.boots[number] for number in numbers]

    def nodes(self) -> dict[str, Json]:
        """Read with the kubeconfig that the provider has published."""
        secret = self.hub.get(f"/api/v1/namespaces/{self.name}/secrets/{self.name}-kubeconfig")
        file = write(f"published-{self.name}.kubeconfig", base64.b64decode(dig(secret, "data.value", "")).decode())
        listed = processes.run(["kubectl", "get", "--raw=/api/v1/nodes"], {"KUBECONFIG": file}, blame=Failure)
        return {name_of(node): node for node in parse(listed)[0]["items"]}

    def is_settled(self, version: str) -> bool | str:
        machines, control_plane = self.all("Machine"), self.one(CONTROL_PLANE)
        if [dig(machine, "status.phase") for machine in machines] != ["Running"] * self.machines:
            return False
        nodes = self.nodes()
        for machine in machines:
            node = nodes.get(dig(machine, "status.nodeRef.name"))
            labels = machine["metadata"]["labels"]
            role = "master" if "cluster.x-k8s.io/control-plane" in labels else "worker"
            if not node or workload.ROLE + ("arbiter" if ARBITER in labels else role) not in node["metadata"]["labels"]:
                return f"Machine {name_of(machine)} has no Node of its own role."
        for what, found, wanted in (
            ("Nodes", len(nodes), len(machines)),
            ("Agents that are not installed", sum(not holds(it, "Installed") for it in self.all("Agent")), 0),
            ("hosts in use", len(self.all("BareMetalHost")) - self.free_hosts(), len(machines)),
            ("readyReplicas", dig(control_plane, "status.readyReplicas"), self.masters),
            ("distributionVersion", dig(control_plane, "status.distributionVersion"), version),
            ("the Cluster is Available", holds(self.one("Cluster"), "Available"), True),
        ):
            if found != wanted:
                return f"{what}: {found}, not {wanted}."
        return True

    def settle(self, version: str = VERSION) -> None:
        self.until(f"{self.masters}+{self.workers} Machines on Nodes of {version}", lambda: self.is_settled(version))

    def scale_workers(self, count: int) -> None:
        self.workers = count
        self.kubectl("scale", "machinedeployment", name_of(self.one("MachineDeployment")), f"--replicas={count}")
        self.settle()

    def delete(self, own_secrets: Iterable[str] = ("pull-secret", "bmc-login")) -> None:
        def leftovers() -> bool | str:
            kinds = [kind for kind in API_VERSIONS if kind != "BareMetalHost"]
            left = [f"{kind} {name}" for kind in kinds for name in sorted(self.names(kind) - set(own_secrets))]
            return ", ".join(left) or self.free_hosts() == len(self.all("BareMetalHost"))

        self.kubectl("delete", "cluster", self.name, "--wait=false")
        self.until(f"{self.name} to go, and its hosts to be free", leftovers)

    def describe(self) -> str:
        states = {"Machine": "phase", "BareMetalHost": "provisioning.state", "Agent": "debugInfo.state"}
        parts = [
            f"{kind}s: {dict(Counter(dig(it, f'status.{at}') for it in self.all(kind)))}" for kind, at in states.items()
        ]
        for kind in (CONTROL_PLANE, "OpenshiftAssistedConfig"):
            said = {
                it["message"]
                for item in self.all(kind)
                for it in dig(item, "status.conditions", [])
                if it.get("message")
            }
            parts += sorted(said)
        return "; ".join(parts)

    def until(self, what: str, test: Callable[[], bool | str]) -> None:
        self.lab.until(what, test, self.describe)
