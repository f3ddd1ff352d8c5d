"""A management cluster: Cluster API, CAPM3, the baremetal-operator and the two providers."""

import json
import re
import shutil

from .. import pki, processes
from ..errors import Failure
from ..files import PROJECT, in_lab, log_of, source, write
from ..objects import Json, binding, dig, load, loose_crd, new, of_kind, parse
from ..processes import Variables
from . import components
from .components import CLUSTERCTL, Manager
from .kubernetes import ApiServer

PROVIDERS = ("bootstrap", "controlplane")
CHECKOUTS = {"capi-core": "cluster-api", "capm3": "cluster-api-provider-metal3"}
GO_FLAGS = "--webhook-port={port} --webhook-cert-dir={certificates} --health-addr={health} --diagnostics-address=0"
OWN_FLAGS = "--webhook-port={port} --webhook-cert-dir={certificates} --health-probe-bind-address={health}"
BOOTS_ONCE = {"LIVE_ISO_FORCE_PERSISTENT_BOOT_DEVICE": "Never"}
REFUSALS = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


def upstream_components(program: str) -> str:
    return processes.run(["kubectl", "kustomize", source(f"{CHECKOUTS[program]}/config/default")])


class Hub(ApiServer):
    def __init__(self, name: str) -> None:
        self.audit, self.accounts = log_of(f"{name}-audit"), set[str]()
        super().__init__(
            name,
            next(processes.ports),
            # As on OpenShift.
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            f"--audit-policy-file={write('audit.json', json.dumps(REFUSALS))}",
            f"--audit-log-path={self.audit}",
        )
        self.audit_lines = self.audit.open()
        self.start_controllers("clusterrole-aggregation-controller")
        addresses = {"IPClaim": "ipclaims", "IPAddress": "ipaddresses", "IPPool": "ippools"}
        self.apply([loose_crd("ipam.metal3.io/v1alpha1", kind, plural=plural) for kind, plural in addresses.items()])

    def start_metal3(self, ironic: Variables | None = None) -> None:
        """Without Ironic the operator runs in its test mode, where a host changes state without a BMC."""
        base, namespace = source("baremetal-operator/config/base"), "baremetal-operator-system"
        objects = load([*base.glob("crds/bases/*.yaml"), base / "webhook/manifests.yaml"])
        of_hosts = next(it for it in objects if dig(it, "spec.names.kind") == "BareMetalHost")
        moves = {"clusterctl.cluster.x-k8s.io": "", "clusterctl.cluster.x-k8s.io/move-hierarchy": ""}
        of_hosts["metadata"].setdefault("labels", {}).update(moves)
        deployment = of_kind(load([base / "manager.yaml"]), "Deployment")
        deployment["metadata"]["namespace"] = namespace
        pod = deployment["spec"]["template"]["spec"]
        pod["containers"][0]["env"] += [{"name": name, "value": value} for name, value in BOOTS_ONCE.items()]
        account = {"kind": "ServiceAccount", "name": pod["serviceAccountName"], "namespace": namespace}
        objects += [new("v1", "Namespace", namespace), new("v1", "ServiceAccount", account["name"], namespace)]
        manager = Manager.apply(self, [*objects, deployment, binding(namespace, "cluster-admin", account)])
        for file in ("tls.crt", "tls.key"):
            shutil.copy(pki.path(file), in_lab("bmo/k8s-webhook-server/serving-certs", file))
        flags = "--metrics-addr=0 --webhook-port={port} --health-addr={health}" + ("" if ironic else " --test-mode")
        processes.wait_until_ready("bmo", manager.start("bmo", flags, {"TMPDIR": in_lab("bmo"), **(ironic or {})}))

    def apply_cluster_api(self) -> dict[str, Manager]:
        files = {program: write(f"{program}.yaml", upstream_components(program)) for program in CHECKOUTS}
        return {program: Manager.apply(self, components.read(file)) for program, file in files.items()}

    def start_cluster_api(self, managers: dict[str, Manager]) -> None:
        gates = {"capi-core": " --feature-gates=ClusterTopology=true"}
        urls = {name: managers[name].start(name, GO_FLAGS + gates.get(name, "")) for name in CHECKOUTS}
        for name, url in urls.items():
            processes.wait_until_ready(name, url)

    def apply_providers(self) -> dict[str, Manager]:
        files = {name: PROJECT / f"dist/{name}-components.yaml" for name in PROVIDERS}
        return {name: Manager.apply(self, components.read(file), Failure) for name, file in files.items()}

    def start_providers(self, managers: dict[str, Manager], variables: Variables | None = None) -> None:
        for name in PROVIDERS:
            manager, metrics = managers[name], f"--metrics-bind-address=127.0.0.1:{next(processes.ports)}"
            self.accounts.add(":".join(("system:serviceaccount", *manager.account)))
            flags = " ".join([*manager.container["args"], OWN_FLAGS, metrics, "--installer-poll-interval=2s"])
            # The managers of two hubs share one network.
            flags = flags.replace("=:8443", f"=127.0.0.1:{next(processes.ports)}")
            processes.wait_until_ready(name, manager.start(f"openshift-agent-{name}", flags, variables, Failure))

    def start_garbage_collector(self) -> None:
        """Last, because it looks for new kinds only every 30 s."""
        self.start_controllers("garbage-collector-controller,namespace-controller")

    def clusterctl(self, *arguments: str) -> str:
        return processes.run(["clusterctl", *arguments], {**CLUSTERCTL, "KUBECONFIG": self.kubeconfig}, blame=Failure)

    def command_line(self, *arguments: str) -> str:
        return processes.run(["clusterctl-openshift", *arguments], {"KUBECONFIG": self.kubeconfig}, blame=Failure)

    def raise_refusal(self) -> None:
        """The providers must never need more than their roles give."""
        for line in self.audit_lines.readlines():
            if re.search(r'decision":"forbid"|cannot set blockOwnerDeletion|cannot set an ownerRef', line):
                event: Json = parse(line)[0]
                if (user := dig(event, "user.username")) in self.accounts:
                    raise Failure(f"{user} may not {event['verb']} {event['requestURI']}")
