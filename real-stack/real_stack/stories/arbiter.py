"""Two nodes and an arbiter, through each of the installer's APIs."""

from ..errors import expect
from ..lab import Lab
from ..objects import dig, holds, name_of, of_kind, put
from ..programs.hub import Hub
from ..simulated import workload
from ..site import ARBITER, CONTROL_PLANE, Site


def install_and_replace(lab: Lab, hub: Hub, name: str, first: int, installer: str | None = None) -> str:
    site = Site(lab, hub, name, masters=2)
    site.prepare(site.hosts("control-plane", [first, first + 1]) + site.hosts("arbiter", [first + 2]))
    objects = site.template("-arbiter-live-iso")
    put(of_kind(objects, CONTROL_PLANE), "spec.config.diskEncryption", {"enableOn": "masters", "mode": "tpmv2"})
    if installer:
        put(of_kind(objects, CONTROL_PLANE), "spec.installer.url", installer)
    site.install(objects)
    found = [dig(site.install_config(), field) for field in ("controlPlane.replicas", "arbiter.replicas", "featureSet")]
    expect("the install-config's control plane, arbiter and feature set", found, [2, 1, None])
    expect("the roles whose disks are encrypted", site.encrypted_roles(), ["arbiter", "master"])

    old = next(it for it in site.all("Machine") if ARBITER in it["metadata"]["labels"])
    site.apply(site.hosts("arbiter", [first + 3]))
    site.until("the spare host", lambda: site.free_hosts() == 1)
    site.kubectl("delete", "machine", name_of(old), "--wait=false")
    site.until("the old Machine to go", lambda: name_of(old) not in site.names("Machine"))
    site.settle()
    site.until("Ready", lambda: holds(site.one(CONTROL_PLANE), "Ready"))
    members = sorted(workload.running[name].etcd.addresses)
    expect("etcd's members", members, sorted(f"host-{first + it}" for it in (0, 1, 3)))
    expect("boots", site.boots(), [1] * 4)
    return "they install with all three disks encrypted, and a spare host takes the arbiter's place"


def through_kubernetes_api(lab: Lab) -> str:
    return install_and_replace(lab, lab.hub, "pair", 1)


def through_rest_api(lab: Lab) -> str:
    return install_and_replace(lab, lab.hub_for_rest, "rest-pair", 11, lab.stand_alone_installer)
