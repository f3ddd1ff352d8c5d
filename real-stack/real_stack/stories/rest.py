"""Through the REST API of a stand-alone installer, on a hub that has none of the installer's kinds."""

from functools import cache

import requests

from ..errors import expect
from ..lab import Lab
from ..objects import condition, conditions, dig, holds, of_kind, put
from ..programs import kubelet
from ..simulated import workload
from ..simulated.servers import Traits
from ..site import CONTROL_PLANE, Site

TEMPLATE = "OpenshiftAssistedConfigTemplate"
TAINT = {"key": "example.com/radio", "value": "du", "effect": "NoSchedule"}
REGISTRATION = {
    "name": "$METADATA_NAME",
    "providerID": "metal3://$METADATA_UUID",
    "kubeletExtraLabels": ["example.com/host=$METADATA_NAME", "node-role.kubernetes.io/radio="],
    "taints": [TAINT],
}


@cache
def installed(lab: Lab) -> Site:
    site = Site(lab, lab.hub_for_rest, "rest", masters=3)
    site.prepare(site.hosts("control-plane", [1, 2, 3]) + site.hosts("workers", [4, 5]))
    objects = site.template("-live-iso")
    put(of_kind(objects, CONTROL_PLANE), "spec.installer.url", lab.stand_alone_installer)
    site.install(objects)
    return site


def install_and_add_worker(lab: Lab) -> str:
    site = installed(lab)
    site.scale_workers(1)
    records = requests.get(f"{lab.stand_alone_installer}/api/assisted-install/v2/clusters", timeout=60).json()
    expect("the installer's clusters", [(it["name"], it["kind"]) for it in records], [("rest", "AddHostsCluster")])
    expect("boots", sum(site.boots()), 4)
    return "three nodes install, and a day-2 worker joins on certificates that the provider approves"


def real_kubelet(lab: Lab) -> str:
    site = installed(lab)
    cluster, before = workload.running[site.name], set(site.nodes())
    lab.servers.traits |= {number: Traits(join=kubelet.join) for number in (4, 5)}
    template = of_kind(site.template("-live-iso"), TEMPLATE)
    put(template, "spec.template.spec.nodeRegistration", REGISTRATION)
    site.apply([template])
    site.scale_workers(site.workers + 1)
    (name,) = set(site.nodes()) - before

    def signed() -> set[str]:
        requests = [it for it in cluster.items(workload.CSRS) if dig(it, "status.certificate")]
        return {dig(it, "spec.signerName").partition("/")[2] for it in requests}

    site.until("both certificates", lambda: signed() == {"kube-apiserver-client-kubelet", "kubelet-serving"})
    site.until("the role label", lambda: f"{workload.ROLE}radio" in site.nodes()[name]["metadata"]["labels"])
    site.until("the Node to be ready", lambda: holds(site.nodes()[name], "Ready"))
    node = cluster.get(f"/api/v1/nodes/{name}")
    own = str([it["fieldsV1"] for it in node["metadata"]["managedFields"] if it["manager"] == "kubelet"])
    # The provider would make up for each of these, so the Node's having them proves nothing.
    expect(
        "what the kubelet has not set",
        [it for it in ("example.com/host", "providerID", "taints") if f"f:{it}" not in own],
        [],
    )
    expect("its label", node["metadata"]["labels"]["example.com/host"], name)
    expect("it has its taint", TAINT in node["spec"]["taints"], True)
    return "the real kubelet starts with the labels, taint and provider ID of our scripts, and both its CSRs pass"


def wake_up(lab: Lab) -> str:
    if not kubelet.joined:
        real_kubelet(lab)
    site, name = installed(lab), kubelet.joined[-1][0].hostname
    cluster = workload.running[site.name]
    kubelet.restart_with_expired_certificates(name)
    # No node controller runs here.
    lost = {"status": {"conditions": conditions(Ready=False)}}
    cluster.call("PATCH", f"/api/v1/nodes/{name}/status", lost).raise_for_status()

    def renewed() -> list[str]:
        own = [
            it
            for it in cluster.items(workload.CSRS)
            if condition(it, "Approved").get("reason") == "KubeletCertificateRenewal"
        ]
        return sorted(dig(it, "spec.signerName").partition("/")[2] for it in own if dig(it, "status.certificate"))

    site.until(
        "the condition",
        lambda: name in condition(site.one(CONTROL_PLANE), "KubeletCertificatesValid").get("message", ""),
    )
    expect("renewals that nobody asked for", renewed(), [])
    site.edit({"day2": {"renewKubeletCertificates": True}})
    site.until("both certificates", lambda: renewed() == ["kube-apiserver-client-kubelet", "kubelet-serving"])
    site.until("the Node to be ready", lambda: holds(site.nodes()[name], "Ready"))
    return "a real kubelet whose certificates have expired is named, and gets new ones once that is allowed"
