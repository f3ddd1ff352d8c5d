"""Installs from the samples and the templates, through the installer's Kubernetes API."""

from functools import cache

from ..errors import expect
from ..files import PROJECT
from ..lab import Lab
from ..objects import dig, holds, of_kind, put
from ..programs import agent as real_agent
from ..programs.assisted import OS_VERSION
from ..simulated.installer import DISK_FAILURE
from ..simulated.servers import Traits
from ..site import CONTROL_PLANE, Site, bare_metal_host

made: list[Site] = []


@cache
def readme_sample(lab: Lab) -> Site:
    site = Site(lab, lab.hub, "demo", masters=3, workers=2)
    made.append(site)
    site.kubectl("apply", "-k", f"{PROJECT}/config/samples")
    site.consent()
    site.settle()
    return site


def add_spare_host(site: Site, number: int, role: str) -> None:
    free = site.free_hosts()
    site.apply([bare_metal_host(number, {"example.com/role": role})])
    site.until("the spare host", lambda: site.free_hosts() == free + 1)


def single_node(lab: Lab, name: str, number: int, traits: Traits) -> Site:
    lab.servers.traits[number] = traits
    made.append(site := Site(lab, lab.hub, name))
    site.prepare(site.hosts("control-plane", [number]))
    return site


def ha(lab: Lab) -> str:
    site = readme_sample(lab)
    expect("boots of each host", site.boots(), [1] * 5)
    expect("Nodes", set(site.nodes()), site.names("BareMetalHost"))
    return "config/samples, unchanged: no host boots before consent, then 3+2 Machines run from a live ISO"


def sno(lab: Lab) -> str:
    site = single_node(lab, "sno", 11, Traits())
    site.install(site.template("-single-node"))
    expect("boots", site.boots(), [1])
    return "the single-node template installs from a disk image"


def failed(lab: Lab) -> str:
    def explanations() -> list[str]:
        said = dig(site.one(CONTROL_PLANE), "status.conditions", [])
        return [it["type"] for it in said if DISK_FAILURE in it.get("message", "")]

    site = single_node(lab, "failed", 12, Traits(has_bad_disk=True))
    site.apply(site.template("-single-node"))
    site.consent()
    site.until("the install to fail", lambda: holds(site.one("AgentClusterInstall"), "Failed"))
    site.until("a condition with the host's own words", lambda: bool(explanations()))
    expect("Available", holds(site.one(CONTROL_PLANE), "Available"), False)
    return f"the host's disk failure is named in {', '.join(explanations())}"


def delete(lab: Lab) -> str:
    if not made:
        sno(lab)
    for site in made:
        site.delete()
    return f"{', '.join(site.name for site in made)} are gone, only the user's objects remain, and the hosts are free"


def late_binding(lab: Lab) -> str:
    site = single_node(lab, "late", 13, Traits(hostname="Srv_13"))
    objects = site.template("-single-node-live-iso")
    put(of_kind(objects, CONTROL_PLANE), "spec.openshiftAssistedConfigSpec.osImageVersion", OS_VERSION)
    site.apply(objects)
    site.consent()
    site.until("an InfraEnv", lambda: bool(site.one("InfraEnv")))
    expect("the InfraEnv's cluster", dig(site.one("InfraEnv"), "spec.clusterRef"), None)
    site.settle()
    expect("Nodes", list(site.nodes()), ["host-13"])
    return "a host that boots unbound, with a name that the installer refuses, is named, bound and installed"


def agent(lab: Lab) -> str:
    site = single_node(lab, "agent", 14, Traits(discover=real_agent.discover))
    site.install(site.template("-single-node-live-iso"))
    expect("the install disk", lab.servers.orders[14].disk, "/dev/sda")
    return "the real agent registers, is matched to its Machine by its own inventory, and starts the installer"
