"""The real clusterctl: installing the providers, and moving a cluster to a second hub."""

import shutil
from functools import cache
from pathlib import Path

import yaml

from .. import processes
from ..errors import expect
from ..files import PROJECT, in_lab, source, write
from ..lab import Lab
from ..objects import Json, holds, load, loose_crd, name_of
from ..programs import assisted
from ..programs.components import Manager
from ..programs.hub import CHECKOUTS, Hub, upstream_components
from ..site import CONTROL_PLANE, Site

LABELS = {
    "capi-core": "cluster-api",
    "capm3": "infrastructure-metal3",
    "bootstrap": "bootstrap-openshift-agent",
    "controlplane": "control-plane-openshift-agent",
}


def local_repository(program: str, name: str, kind: str) -> Json:
    metadata = source(f"{CHECKOUTS[program]}/metadata.yaml")
    newest = max((series["major"], series["minor"]) for series in load([metadata])[0]["releaseSeries"])
    file = write(
        f"repository/{LABELS[program]}/v{newest[0]}.{newest[1]}.0/components.yaml", upstream_components(program)
    )
    shutil.copy(metadata, file.parent)
    return {"name": name, "type": kind, "url": str(file)}


@cache
def configuration() -> Path:
    processes.run([PROJECT / "hack/release.sh", in_lab("release")])
    providers = load([in_lab("release/clusterctl.yaml")])[0]["providers"]
    providers.append(local_repository("capi-core", "cluster-api", "CoreProvider"))
    providers.append(local_repository("capm3", "metal3", "InfrastructureProvider"))
    return write("clusterctl.yaml", yaml.safe_dump({"providers": providers}))


@cache
def initialized(lab: Lab, name: str) -> Hub:
    hub = lab.empty_hub(name)
    # clusterctl takes these for cert-manager, which would need Pods.
    hub.apply([loose_crd("cert-manager.io/v1", kind) for kind in ("Issuer", "Certificate")])
    hub.start_metal3()
    assisted.apply_definitions(hub)
    ours = ["--bootstrap=openshift-agent", "--control-plane=openshift-agent"]
    hub.clusterctl("init", f"--config={configuration()}", *ours, "--infrastructure=metal3")
    managers = {program: Manager.installed_by_clusterctl(hub, label) for program, label in LABELS.items()}
    hub.start_cluster_api(managers)
    hub.start_providers(managers)
    hub.start_garbage_collector()
    lab.servers.follow(hub)
    return hub


def init(lab: Lab) -> str:
    inventory = initialized(lab, "source").items("/apis/clusterctl.cluster.x-k8s.io/v1alpha3/providers")
    expect("clusterctl's inventory", sorted(map(name_of, inventory)), sorted(LABELS.values()))
    return "clusterctl installs both providers from make release, and they start under the roles that it made"


def move(lab: Lab) -> str:
    before = Site(lab, initialized(lab, "source"), "moved", masters=3)
    assisted.start_on(before.hub)
    before.prepare(before.hosts("control-plane", [1, 2, 3]) + before.hosts("workers", [4]))
    before.install(before.template(""))
    machines = before.names("Machine")

    after = Site(lab, initialized(lab, "target"), before.name, masters=3)
    before.hub.clusterctl("move", "-n", before.name, f"--to-kubeconfig={after.hub.kubeconfig}")
    kinds = ("Cluster", "Machine", "BareMetalHost", CONTROL_PLANE, "ClusterDeployment", "AgentClusterInstall", "Agent")
    before.until("the source to be empty", lambda: ", ".join(kind for kind in kinds if before.all(kind)) or True)
    processes.stop("source-assisted")
    assisted.start_on(after.hub)
    after.settle()
    after.until("the import", lambda: holds(after.one(CONTROL_PLANE), "AcceptingHosts"))
    expect("Machines and boots", (after.names("Machine"), after.boots()), (machines, [1, 1, 1, 0]))
    after.scale_workers(1)
    return "three nodes move to a second hub with no host booted, and a worker joins them there"
