"""Sites that already run, with the baremetal-operator driving a real Ironic. No BMC may be asked to change anything."""

import json
import re
import uuid
from dataclasses import dataclass
from functools import cache

from ..errors import Failure, expect
from ..files import log_of, write
from ..lab import Lab
from ..objects import Json, condition, dig, holds, name_of, new, of_kind, parse
from ..programs import ironic
from ..simulated import hardware, workload
from ..simulated.bmc import Bmcs
from ..site import CONTROL_PLANE, Site, sample
from .ironic import CLEANING_AGENT

SITES = {"lone": {1: "master"}, "plant": {2: "master", 3: "master", 4: "master", 5: "worker", 6: "worker"}}
PROTECT = "openshift-agent.cluster.x-k8s.io/protect"
HARMFUL_STATES = "inspecting|provisioning|deprovisioning|powering off before delete"


@dataclass
class RunningSite:
    site: Site
    bmcs: Bmcs
    arguments: list[str]
    in_git: list[Json]
    nodes: set[str]

    def node_uids(self) -> set[str]:
        nodes = workload.running[self.site.name].nodes().values()
        return {it["metadata"]["uid"] for it in nodes if not dig(it, "spec.unschedulable")}

    def assert_untouched(self) -> None:
        expect("requests to change a server", [it for system in self.bmcs.systems.values() for it in system.writes], [])
        states = re.findall(f'"new":"({HARMFUL_STATES})"', log_of("hub-bmo").read_text())
        expect("the baremetal-operator's states that touch a server", states, [])
        expect("its log shows states", '"new":"provisioned"' in log_of("hub-bmo").read_text(), True)
        expect("Nodes that are neither drained nor replaced", self.node_uids(), self.nodes)

    def adopt(self, *flags: str) -> None:
        self.site.hub.command_line(*self.arguments, "--yes", *flags)
        self.site.settle()
        self.site.until("the import", lambda: holds(self.site.one(CONTROL_PLANE), "AcceptingHosts"))
        self.site.until("Ready", lambda: holds(self.site.one(CONTROL_PLANE), "Ready"))
        expect(
            "errors of hosts",
            [dig(it, "status.errorMessage") for it in self.site.all("BareMetalHost")],
            [""] * len(self.nodes),
        )
        self.assert_untouched()

    def prepare_to_orphan(self) -> None:
        self.site.kubectl("label", "cluster", self.site.name, f"{PROTECT}-")
        self.site.edit({"deletionPolicy": "Orphan"})
        self.site.until("ReadyToOrphan", lambda: holds(self.site.one(CONTROL_PLANE), "ReadyToOrphan"))
        kinds = (CONTROL_PLANE, "Metal3Machine", "BareMetalHost")
        self.site.until(
            "the protection to end",
            lambda: not any(PROTECT in it["metadata"]["labels"] for kind in kinds for it in self.site.all(kind)),
        )

    def wait_until_gone(self, *more: str) -> None:
        kinds = ("Cluster", CONTROL_PLANE, "Machine", "Metal3Machine", "OpenshiftAssistedConfig", *more)
        self.site.until("the objects to go", lambda: ", ".join(kind for kind in kinds if self.site.all(kind)) or True)
        self.assert_untouched()


@cache
def hub_and_bmcs(lab: Lab) -> Bmcs:
    bmcs = Bmcs(ironic.start_emulator([number for hosts in SITES.values() for number in hosts], "On"), lambda *_: None)
    ironic.start_conductor("first")
    lab.hub_with_providers({"IRONIC_ENDPOINT": f"{ironic.URL}/v1/", "DEPLOY_ISO_URL": CLEANING_AGENT})
    return bmcs


def start_cluster(name: str) -> workload.Workload:
    """As another installer leaves it: no Node has a provider ID."""
    write(f"cluster-ids/{name}", str(uuid.uuid4()))
    cluster, is_single = workload.start(name), len(SITES[name]) == 1
    for number, role in SITES[name].items():
        cluster.add_node(f"host-{number}", hardware.address(number), role, {})
    cluster.complete_install()
    vips = {"apiServerInternalIPs": [hardware.API_VIP], "ingressIPs": [hardware.INGRESS_VIP]}
    status = {
        "apiServerURL": f"https://api.{name}.example.com:6443",
        "controlPlaneTopology": "SingleReplica" if is_single else "HighlyAvailable",
        "platformStatus": {"type": "None"} if is_single else {"type": "BareMetal", "baremetal": vips},
    }
    cluster.report("Infrastructure", "cluster", status)
    cluster.apply(
        [new("v1", "Namespace", "openshift-config"), of_kind(sample("namespace"), "Secret")], "-n", "openshift-config"
    )
    return cluster


@cache
def adopted(lab: Lab, name: str) -> RunningSite:
    bmcs, cluster, roles = hub_and_bmcs(lab), start_cluster(name), list(SITES[name].values())
    bmc = f"redfish-virtualmedia+http://127.0.0.1:{bmcs.port}/redfish/v1/Systems/"
    rows = [f"{name},host-{it},{bmc}{ironic.system_id(it)},{hardware.mac(it)},admin,lab\n" for it in SITES[name]]
    hosts = write(f"{name}.csv", "site,host,bmc,mac,bmc_username,bmc_password\n" + "".join(rows))
    site = Site(lab, lab.hubs[-1], name, roles.count("master"), roles.count("worker"))
    arguments = ["adopt", name, "-n", name, f"--workload-kubeconfig={cluster.kubeconfig}", f"--filename={hosts}"]
    in_git = parse(site.hub.command_line(*arguments, "--dry-run", "-o", "yaml", "--show-secrets"))
    running = RunningSite(site, bmcs, arguments, in_git, set())
    running.nodes = running.node_uids()
    running.adopt()
    return running


def single_node(lab: Lab) -> str:
    adopted(lab, "lone")
    return "a single node that runs is adopted, and its BMC is only read"


def three_and_workers(lab: Lab) -> str:
    site = adopted(lab, "plant").site
    expect("ready workers", dig(site.one("MachineDeployment"), "spec.replicas"), 2)
    return "3+2 nodes that run are adopted, and their BMCs are only read"


def protect(lab: Lab) -> str:
    running = adopted(lab, "plant")
    site, host = running.site, of_kind(running.in_git, "BareMetalHost")
    site.until(
        "the label's copies",
        lambda: all(
            PROTECT in it["metadata"]["labels"] for it in site.all("BareMetalHost") + site.all("Metal3Machine")
        ),
    )
    objects = [f"{kind}/{site.name}" for kind in ("cluster", "oacp", "namespace", "metal3cluster")]
    objects += [f"bmh/{name_of(host)}", f"metal3machine/{name_of(site.one('Metal3Machine'))}"]
    attempts = [["delete", it, f"--cascade={how}"] for it in objects for how in ("background", "foreground")]
    for words in [*attempts, ["replace", "-f", "-"]]:
        try:
            site.hub.kubectl("-n", site.name, *words, objects=[host], blame=Failure)
        except Failure as refusal:
            if "is protected" in str(refusal):
                continue
        raise Failure(f"protect does not refuse kubectl {' '.join(words)}")
    running.assert_untouched()
    return f"{len(attempts)} deletions and a kubectl replace are refused, each with the way to lift that"


def orphan(lab: Lab) -> str:
    running = adopted(lab, "plant")
    site = running.site
    running.prepare_to_orphan()
    site.kubectl("delete", "cluster", site.name, "--cascade=foreground", "--wait=false")
    running.wait_until_gone()
    expect("free hosts", site.free_hosts(), 0)
    # Garbage collection has taken the kubeconfig, so the cluster still has its mark.
    running.adopt("--take-over")

    running.prepare_to_orphan()
    folder = write("git/site.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": running.in_git})).parent
    write("git/kustomization.yaml", "resources: [site.json]")
    site.kubectl("delete", "-k", str(folder), "--wait=false")
    running.wait_until_gone("BareMetalHost")
    running.adopt("--take-over")
    return "a deletion in the foreground and kubectl delete -k leave the site running, and it is adopted again"


def recover_from_git(lab: Lab) -> str:
    running = adopted(lab, "lone")
    site = running.site
    running.prepare_to_orphan()
    site.hub.kubectl("delete", "namespace", site.name, "--wait=false")
    running.wait_until_gone("BareMetalHost")
    site.until("the namespace to go", lambda: not site.hub.get(f"/api/v1/namespaces/{site.name}"))

    site.hub.kubectl("create", "namespace", site.name)
    site.apply(running.in_git)
    site.until(
        "the advice to adopt", lambda: "adopt" in condition(site.one(CONTROL_PLANE), "Installed").get("message", "")
    )
    running.arguments.pop()
    running.adopt("--take-over")
    return "an orphaned site outlives its namespace, and comes back from its manifests and a kubeconfig"
