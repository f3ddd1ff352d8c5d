"""`check` and the real installer get the same settings, and must give the same verdict."""

import json
import re
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

import requests
import yaml

from ..errors import Failure, LabError, expect
from ..files import in_lab, log, write
from ..lab import Lab
from . import variations
from .variations import Settings

SEED, COUNT = 17, 400
# The installer's validations of a cluster that need no host.
WITHOUT_HOSTS = ("no-cidrs-overlapping", "network-prefix-valid", "networks-same-address-families", "network-type-valid")


@dataclass(frozen=True)
class Difference:
    words: str
    reason: str
    # What check must then warn of.
    warning: str = ""
    only_for_one_node: bool = False


# The installer takes these at first.
WE_REFUSE = [
    Difference("is an address within a network", "openshift-install refuses it, after the hosts have booted"),
    Difference("subnet of OVN-Kubernetes", "the network operator refuses it, after the disks are written"),
    Difference("overlaps .* of the Cluster's", "the installer compares each list's first, and openshift-install all"),
    Difference("every cluster needs Ingress", "openshift-install refuses it"),
    Difference("the mode tang needs JSON", "without a Tang server no disk could be unlocked"),
]
IT_REFUSES = [
    Difference("unsupported config version", "the provider sends Ignition 3.0.0 as 3.1.0"),
    Difference("NO Proxy is a comma-separated list", "the provider takes the spaces out"),
    Difference("unknown field", "a newer installer may know the field", warning="does not know"),
    Difference("the same number of apiVIPs", "the provider sends half a pair as none", warning="only one is set"),
    Difference("addresses for 0 hosts", "it counts four nodes until the one has registered", only_for_one_node=True),
]


@dataclass
class Findings:
    errors: list[str] = field(default_factory=list)
    warnings: str = ""


def findings_of_check(sites: list[Settings]) -> dict[int, Findings]:
    for index, site in enumerate(sites):
        write(f"variations/{index}.yaml", yaml.safe_dump_all(variations.manifests(site, f"site-{index}")))
    command = ["clusterctl-openshift", "check", "-o", "json", "-f", str(in_lab("variations"))]
    found = defaultdict[int, Findings](Findings)
    for finding in json.loads(subprocess.run(command, capture_output=True).stdout)["findings"]:
        own = found[int(finding["file"].rpartition("/")[2].removesuffix(".yaml"))]
        if finding["severity"] == "error":
            own.errors.append(finding["problem"])
        else:
            own.warnings += finding["problem"]
    return found


def objections_of_installer(url: str, calls: list[variations.Call]) -> list[str]:
    cluster, objections = "", list[str]()
    for method, path, body in calls:
        reply = requests.request(method, f"{url}/{path.format(id=cluster)}", json=body, timeout=60)
        if reply.status_code >= 500:
            raise LabError(f"the installer gives no verdict on {body}: {reply.text}")
        if not reply.ok:
            objections.append(reply.json().get("reason") or reply.json()["message"])
            break
        cluster = cluster or reply.json()["id"]
    if cluster:
        results = json.loads(requests.get(f"{url}/clusters/{cluster}", timeout=60).json().get("validations_info", "{}"))
        failures = [it for it in results.get("network", []) if it["status"] == "failure"]
        objections += [it["message"] for it in failures if it["id"] in WITHOUT_HOSTS]
        # Or the installer would spend its time on watching hundreds of clusters.
        requests.delete(f"{url}/clusters/{cluster}", timeout=60)
    return objections


def explanation(message: str, site: Settings, own: Findings) -> Difference | None:
    known = [it for it in (WE_REFUSE if own.errors else IT_REFUSES) if site.replicas == 1 or not it.only_for_one_node]
    return next((it for it in known if re.search(it.words, message) and it.warning in own.warnings), None)


def compare_as_an_edit(url: str, site: Settings, own: Findings) -> None:
    """The installer looks at a network's size only when that network changes."""
    before = replace(site, services=["172.31.0.0/16", *site.services[1:]])
    is_refused = bool(objections_of_installer(url, [variations.requests(before)[0], variations.requests(site)[1]]))
    expect(f"an edit to the services {site.services} is refused", is_refused, "too small for an edit" in own.warnings)


def compare(lab: Lab) -> str:
    url, sites = f"{lab.stand_alone_installer}/api/assisted-install/v2", variations.variations(SEED, COUNT)
    ours, counts, disagreements = findings_of_check([site for site, _ in sites]), Counter[str](), list[str]()
    unused, known = {*WE_REFUSE, *IT_REFUSES}, len(WE_REFUSE + IT_REFUSES)
    for index, (site, title) in enumerate(sites):
        own, its = ours[index], objections_of_installer(url, variations.requests(site))
        if site in variations.SHAPES and (own.errors or its):
            raise LabError(f"{title} is refused as it is: {own.errors + its}")
        explanations = [explanation(message, site, own) for message in own.errors or its]
        if bool(own.errors) == bool(its):
            counts["refused" if its else "accepted"] += 1
            if not its and ", services " in title:
                compare_as_an_edit(url, site, own)
        elif all(explanations):
            unused.difference_update(explanations)
        else:
            disagreements.append(f"{title}: only {'the installer' if its else 'check'} says {own.errors or its}")
            log("differential", disagreements[-1])
    if disagreements:
        raise Failure(f"{len(disagreements)} disagreements, first {disagreements[0]}")
    expect("differences that are listed and never seen", [it.words for it in unused], [])
    return (
        f"of {COUNT} variations, check and the installer both accept {counts['accepted']} "
        f"and refuse {counts['refused']}, and {COUNT - counts.total()} fall under {known} known differences"
    )
