"""The ClusterClass."""

import json

from ..errors import expect
from ..files import PROJECT
from ..lab import Lab
from ..objects import dig, holds, load
from ..simulated import workload
from ..simulated.registry import NEXT_VERSION, VERSION
from ..site import CONTROL_PLANE, Site, sample


def install_and_upgrade(lab: Lab) -> str:
    site = Site(lab, lab.hub, "site-1", masters=3, workers=2)
    site.prepare(site.hosts("control-plane", [1, 2, 3]) + site.hosts("workers", [4, 5]))
    site.apply(load([PROJECT / "dist/clusterclass-openshift-metal3.yaml"]))
    site.install(sample("clusterclass/cluster"))
    machines, cluster = site.names("Machine"), workload.running[site.name]

    variables = [variable["name"] for variable in dig(site.one("Cluster"), "spec.topology.variables")]
    path = f"/spec/topology/variables/{variables.index('openshiftVersion')}/value"
    change = [{"op": "replace", "path": path, "value": NEXT_VERSION}]
    site.kubectl("patch", "cluster", site.name, "--type=json", "-p", json.dumps(change))
    site.until("the upgrade to show", lambda: dig(site.one(CONTROL_PLANE), "status.upgrade") is not None)
    expect("the version meanwhile", dig(site.one(CONTROL_PLANE), "status.distributionVersion"), VERSION)
    cluster.complete_install()
    site.settle(NEXT_VERSION)
    site.until("the topology to be reconciled", lambda: holds(site.one("Cluster"), "TopologyReconciled"))
    expect("Machines and boots", (site.names("Machine"), site.boots()), (machines, [1] * 5))
    return f"the class installs 3+2, and its variable upgrades them to {NEXT_VERSION} with no Machine replaced"
