"""Changes to the nodes of an installed cluster."""

from ..errors import expect
from ..lab import Lab
from ..objects import dig, name_of
from ..simulated import workload
from .installs import add_spare_host, readme_sample


def day2(lab: Lab) -> str:
    site = readme_sample(lab)
    machines = site.names("Machine")

    def leftovers() -> bool | str:
        return ", ".join(site.names("InfraEnv") - infra_envs | site.names("Agent") - agents) or True

    infra_envs, agents = site.names("InfraEnv"), site.names("Agent")
    add_spare_host(site, 6, "worker")
    site.scale_workers(3)
    site.kubectl("annotate", "machine", *(site.names("Machine") - machines), "cluster.x-k8s.io/delete-machine=")
    site.scale_workers(2)
    site.until("the worker's InfraEnv and Agent to go", leftovers)
    expect("Machines", site.names("Machine"), machines)
    return "a third worker joins and leaves with its Node, Agent and InfraEnv, and no other Machine is replaced"


def replace(lab: Lab) -> str:
    site = readme_sample(lab)
    etcd = workload.running[site.name].etcd
    old = next(it for it in site.all("Machine") if dig(it, "status.nodeRef.name") == "control-0")

    removals: list[tuple[str, bool]] = []

    def note(member: str) -> None:
        host = next(it for it in site.all("BareMetalHost") if name_of(it) == member)
        removals.append((member, bool(dig(host, "spec.image") and dig(host, "spec.online"))))

    etcd.before_removal = note
    add_spare_host(site, 7, "control")
    site.kubectl("delete", "machine", name_of(old), "--wait=false")
    site.until("the old Machine to go", lambda: name_of(old) not in site.names("Machine"))
    expect("removed members, and whether their hosts still ran", removals, [("control-0", True)])
    site.settle()
    expect("etcd's members", sorted(etcd.addresses), ["control-1", "control-2", "host-7"])
    pool = workload.running[site.name].get
    path = "/apis/machineconfiguration.openshift.io/v1/machineconfigpools/master"
    site.until("the pool master to be released", lambda: not dig(pool(path), "spec.paused"))
    return "a deleted control-plane Machine loses its etcd member before its host, and a spare host takes its place"
