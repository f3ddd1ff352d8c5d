"""The swap of docs/migration.md, on a cluster that the Go provider has installed."""

from .. import pki, processes
from ..errors import expect
from ..files import PROJECT, source
from ..lab import Lab
from ..objects import dig, holds, name_of, of_kind, parse, put
from ..programs import components
from ..programs.components import Manager
from ..programs.hub import PROVIDERS
from ..simulated.hardware import API_VIP, INGRESS_VIP
from ..site import CONTROL_PLANE, Site

CHECKOUT = "cluster-api-provider-openshift-assisted"


def from_the_go_provider(lab: Lab) -> str:
    hub = lab.hub_with_installer()
    files = {name: source(f"{CHECKOUT}/{name}-components.yaml") for name in PROVIDERS}
    theirs = {name: Manager.apply(hub, components.read(file)) for name, file in files.items()}
    for name, manager in theirs.items():
        webhook = {"WEBHOOK_PORT": str(manager.webhook_port), "WEBHOOK_CERT_DIR": str(pki.path(""))}
        flags = "--health-probe-bind-address={health} --metrics-bind-address=0"
        processes.wait_until_ready(name, manager.start(f"capoa-{name}", flags, webhook))
    hub.start_garbage_collector()

    site = Site(lab, hub, "depot", masters=3, workers=1)
    site.prepare(site.hosts("any", [1, 2, 3, 4, 5]))
    text = (PROJECT / "e2e/go-provider-forms.yaml").read_text().replace("registry.example.com", "quay.io")
    objects = parse(text.replace("192.168.222.40", API_VIP).replace("192.168.222.41", INGRESS_VIP))
    put(of_kind(objects, "Metal3MachineTemplate"), "spec.template.spec.image.url", f"{processes.NOWHERE}/rhcos.qcow2")
    site.apply(objects)
    site.settle()
    machines, boots = site.names("Machine"), site.boots()

    for name, manager in theirs.items():
        processes.stop(f"{hub.name}-capoa-{name}")
        hub.kubectl("delete", "deployment", "-n", manager.account[0], name_of(manager.deployment))
    hub.kubectl("delete", "validatingwebhookconfiguration", "capoa-bootstrap-validating-webhook-configuration")
    hub.start_providers(hub.apply_providers())
    record = "openshift-agent.cluster.x-k8s.io/install"
    site.until("an install record", lambda: record in dig(site.one(CONTROL_PLANE), "metadata.annotations", {}))
    site.until("our own conditions", lambda: holds(site.one(CONTROL_PLANE), "AcceptingHosts"))
    site.settle()
    expect("Machines and boots", (site.names("Machine"), site.boots()), (machines, boots))
    site.scale_workers(2)
    site.delete(own_secrets=["pull-secret", "bmc-login", "registry-logins"])
    return "3+1 Machines of the Go provider carry on with no host booted, a worker joins, and the cluster is deleted"
