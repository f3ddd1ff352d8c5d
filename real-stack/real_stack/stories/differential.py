"""`check` and the real installer get the same settings, and must give the same verdict."""

import json
import re
import subprocess
from collections import Counter, defaultdict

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
# What check refuses and the installer takes at first, by the words of our message.
WE_REFUSE = {
    "is an address within a network": "openshift-install refuses it, after the hosts have booted",
    "subnet of OVN-Kubernetes": "the network operator refuses it, after the disks are written",
    "overlaps .* of the Cluster's": "the installer compares each list's first network, and openshift-install all",
    "every cluster needs Ingress": "openshift-install refuses it",
    "the mode tang needs JSON": "without a Tang server no disk could be unlocked",
}
# What the installer refuses and check passes, by the words of its message.
IT_REFUSES = {
    "unsupported config version": "the provider sends Ignition 3.0.0 as 3.1.0",
    "NO Proxy is a comma-separated list": "the provider takes the spaces out",
    "unknown field": "check warns, because a newer installer may know the field",
    "the same number of apiVIPs": "check warns, and the provider sends half a pair of VIPs as none",
    "enough addresses for 0 hosts": "it counts four nodes until the single one has registered",
}


def verdicts_of_check(sites: list[Settings]) -> dict[int, str]:
    for index, site in enumerate(sites):
        write(f"variations/{index}.yaml", yaml.safe_dump_all(variations.manifests(site, f"site-{index}")))
    command = ["clusterctl-openshift", "check", "-o", "json", "-f", str(in_lab("variations"))]
    errors = defaultdict[int, str](str)
    for finding in json.loads(subprocess.run(command, capture_output=True).stdout)["findings"]:
        if finding["severity"] == "error":
            errors[int(finding["file"].rpartition("/")[2].removesuffix(".yaml"))] += f"{finding['problem']}. "
    return errors


def verdict_of_installer(url: str, site: Settings) -> str:
    cluster, objections = "", list[str]()
    for method, path, body in variations.requests(site):
        reply = requests.request(method, f"{url}/{path.format(id=cluster)}", json=body, timeout=60)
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
    return " ".join(" ".join(objections).split())


def compare(lab: Lab) -> str:
    sites = variations.variations(SEED, COUNT)
    ours, counts, disagreements = verdicts_of_check([site for site, _ in sites]), Counter[str](), list[str]()
    for index, (site, title) in enumerate(sites):
        own, its = ours[index], verdict_of_installer(f"{lab.stand_alone_installer}/api/assisted-install/v2", site)
        if site in variations.SHAPES and (own or its):
            raise LabError(f"{title} is refused as it is: {own}{its}")
        known = [words for words in (WE_REFUSE if own else IT_REFUSES) if re.search(words, own or its)]
        if bool(own) == bool(its):
            counts["refused" if own else "accepted"] += 1
        elif known:
            counts[known[0]] += 1
        else:
            disagreements.append(f"{title}: {f'only check says {own}' if own else f'only the installer says {its}'}")
            log("differential", disagreements[-1])
    if disagreements:
        raise Failure(f"{len(disagreements)} disagreements, first {disagreements[0]}")
    expect("exceptions that are not needed", [words for words in WE_REFUSE | IT_REFUSES if not counts[words]], [])
    excepted = COUNT - counts["accepted"] - counts["refused"]
    return (
        f"of {COUNT} variations both accept {counts['accepted']} and refuse {counts['refused']}, "
        f"and {excepted} fall under {len(WE_REFUSE | IT_REFUSES)} exceptions"
    )
