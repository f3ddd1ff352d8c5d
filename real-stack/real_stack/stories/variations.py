"""Seeded variations of a site's settings, each as our manifests and as the installer's own requests."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ..objects import Json, b64, new, of_kind, put
from ..simulated.registry import VERSION
from ..site import CONTROL_PLANE, SSH_KEY, sample

# A method, a path and a body.
Call = tuple[str, str, object]


@dataclass
class Settings:
    name: str = "site"
    domain: str = "example.com"
    replicas: int = 3
    api_vips: list[str] = field(default_factory=lambda: ["192.0.2.10"])
    ingress_vips: list[str] = field(default_factory=lambda: ["192.0.2.11"])
    pods: list[str] = field(default_factory=lambda: ["10.128.0.0/14"])
    services: list[str] = field(default_factory=lambda: ["172.30.0.0/16"])
    machines: list[str] = field(default_factory=lambda: ["192.0.2.0/24"])
    host_prefix: int = 23
    network_type: str = "OVNKubernetes"
    http_proxy: str = ""
    https_proxy: str = ""
    no_proxy: str = ""
    ssh_key: str = ""
    time_server: str = ""
    tang_servers: str = ""
    install_config: str = ""
    ignition: str = ""
    manifest: tuple[str, str] | None = None


SHAPES = [
    Settings(),
    Settings(replicas=1, api_vips=[], ingress_vips=[]),
    Settings(api_vips=[], ingress_vips=[], machines=[]),
    Settings(
        api_vips=["192.0.2.10", "2001:db8::10"],
        ingress_vips=["192.0.2.11", "2001:db8::11"],
        pods=["10.128.0.0/14", "fd01::/48"],
        services=["172.30.0.0/16", "fd02::/112"],
        machines=["192.0.2.0/24", "2001:db8::/64"],
    ),
]


def ignition(version: str = "3.1.0", **sections: object) -> str:
    return json.dumps({"ignition": {"version": version}, **sections})


def with_file(**file: object) -> str:
    return ignition(storage={"files": [{"path": "/etc/a", "contents": {"source": "data:,a"}} | file]})


# Values as people write them, right and wrong.
CHOICES: dict[str, list[Any]] = {
    "name": ["a", "site-1", "1site", "site.north", "Site", "site_1", "-site", "site-", "s" * 54, "s" * 55],
    "domain": [
        *("lab", "a.b", "a.bc", "Example.com", "example.com.", "ex_ample.com", "-a.com", "a..com", "*.example.com"),
        *(
            "192.0.2.1.nip.io",
            "192.0.2.1",
            "a.123",
            f"{'d' * 63}.com",
            f"{'d' * 64}.com",
            ".".join(["d" * 60] * 3) + ".com",
        ),
    ],
    "network_type": ["OpenShiftSDN", "Calico", "Cilium", "None", "ovnkubernetes"],
    "http_proxy": [
        "http://p.example.com:3128",
        "http://u:p@p:3128",
        "https://p:3128",
        "p:3128",
        "http://",
        "http://p:x",
    ],
    "https_proxy": ["http://p.example.com:3128", "https://p.example.com", "socks5://p", "http://[2001:db8::1]:3128"],
    "no_proxy": [
        "*",
        ".example.com,192.0.2.0/24",
        "*.example.com",
        "a.example:5000",
        "a.example, b.example",
        "a..b",
        "10.0.0.0/33",
    ],
    "ssh_key": [SSH_KEY, f"{SSH_KEY}\n{SSH_KEY}", f" {SSH_KEY}\n", SSH_KEY[12:], "ssh-rsa AAAA", "ssh-ed25519 KEY me"],
    "time_server": [
        "ntp.example.com",
        "192.0.2.1,2001:db8::1",
        "a",
        "ntp://a.example",
        "a.example:123",
        "n_t.example",
        "a b",
    ],
    "tang_servers": [
        *('[{"url": "http://tang:7500", "thumbprint": "t"}]', '[{"url": "tang", "thumbprint": "t"}]'),
        *('[{"url": "http://tang"}]', '{"url": "http://tang", "thumbprint": "t"}', "[]", "tang"),
    ],
    "install_config": [
        *(
            '{"fips": true}',
            '{"fips": "true"}',
            '{"FIPS": false}',
            '{"cpuPartitioningMode": "AllNodes"}',
            "fips: true",
            "[]",
        ),
        *(
            '{"controlPlane": {"replicas": "3"}}',
            '{"additionalTrustBundle": "none"}',
            '{"networking": {"networkType": 1}}',
        ),
        *(
            '{"publish": "Internal"}',
            '{"capabilities": {"baselineCapabilitySet": "None"}}',
            '{"featureGates": "A=true"}',
        ),
    ],
    "ignition": [
        *(ignition(version) for version in ("3.0.0", "3.1.0", "3.2.0", "3.3.0", "2.2.0")),
        *(with_file(), with_file(path="a"), with_file(path="/etc/../a"), with_file(mode=99999), with_file(mode="0644")),
        *(with_file(contents={"source": source}) for source in ("ftp://a/b", "data:;base64,!", "https://a.example/b")),
        with_file(contents={"source": "data:,a", "verification": {"hash": "md5-00"}}),
        *(ignition(systemd={"units": [unit]}) for unit in ({"name": "a"}, {"name": "a.service", "contents": "[Unit"})),
        ignition(passwd={"users": [{"name": "core"}, {"name": "core"}]}),
    ],
    "manifest": [
        *(
            (name, "a: 1\n")
            for name in ("a.yaml", "a.yml", "a.json", "a.txt", "a.YAML", ".a.yaml", "a", "a.yaml.patch")
        ),
        *(
            ("a.yaml", text)
            for text in ("", "a: 1\n b: 2\n", "a: 'b'# c\n", "a: 1\n---\nb: 2\n", "a: 'b'\n\t\n", "a: [")
        ),
        *(("a.json", "{}"), ("a.yaml.patch", "- {op: add, path: /a, value: 1}\n")),
    ],
}


def network(dice: random.Random, *starts: str) -> str:
    return f"{dice.choice(starts)}/{dice.choice([8, 12, 14, 16, 16, 20, 23, 24, 24, 25, 26, 28, 29, 30])}"


def vip(dice: random.Random) -> str:
    return dice.choice(
        ["192.0.2.0", "192.0.2.1", "192.0.2.11", "192.0.2.255", "192.0.3.9", "192.0.2.300", "2001:db8::9"]
    )


def first(change: Callable[[random.Random], str]) -> Callable[[random.Random, Any], Any]:
    return lambda dice, old: dice.choice([[change(dice), *old[1:]]] * 5 + [[*old, change(dice)], old[::-1]])


CHANGES: dict[str, Callable[[random.Random, Any], Any]] = {
    "pods": first(lambda dice: network(dice, "10.0.0.0", "10.128.0.0", "172.16.0.0", "192.0.0.0", "100.64.0.0")),
    "services": first(lambda dice: network(dice, "172.30.0.0", "172.16.0.0", "10.128.0.0", "10.0.0.0")),
    "machines": first(lambda dice: network(dice, "192.0.2.0", "192.0.0.0", "10.0.0.0")),
    "api_vips": first(vip),
    "ingress_vips": first(vip),
    "host_prefix": lambda dice, _: dice.choice([12, 14, 15, 16, 22, 24, 25, 26, 32]),
}


def variations(seed: int, count: int) -> list[tuple[Settings, str]]:
    """Every choice once, and then seeded changes to the networks. Each has a title that says what was changed."""
    dice, found = random.Random(seed), {f"shape {index}": shape for index, shape in enumerate(SHAPES)}
    planned = [(key, value) for key, values in CHOICES.items() for value in values]
    while len(found) < count:
        shape = SHAPES[index := dice.randrange(len(SHAPES))]
        key, value = (
            planned.pop() if planned else (key := dice.choice([*CHANGES]), CHANGES[key](dice, getattr(shape, key)))
        )
        found[f"shape {index}, {key} {value!r}"] = replace(shape, **{key: value})
    return [(settings, title) for title, settings in found.items()]


def without_blanks(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value not in ("", [], {}, None)}


def manifests(site: Settings, namespace: str) -> list[Json]:
    objects = sample("cluster")
    cluster, control_plane = of_kind(objects, "Cluster"), of_kind(objects, CONTROL_PLANE)
    put(cluster, "spec.clusterNetwork", {"pods": {"cidrBlocks": site.pods}, "services": {"cidrBlocks": site.services}})
    networking = {"hostPrefixIPv4": site.host_prefix, "networkType": site.network_type}
    config = {
        "clusterName": site.name,
        "baseDomain": site.domain,
        "apiVIPs": site.api_vips,
        "ingressVIPs": site.ingress_vips,
        "networking": without_blanks(networking | {"machineNetwork": [{"cidr": it} for it in site.machines]}),
        "proxy": without_blanks(
            {"httpProxy": site.http_proxy, "httpsProxy": site.https_proxy, "noProxy": site.no_proxy}
        ),
        "sshAuthorizedKey": site.ssh_key,
        "diskEncryption": site.tang_servers and {"enableOn": "all", "mode": "tang", "tangServers": site.tang_servers},
        "manifestsConfigMapRefs": site.manifest and [{"name": "manifests"}],
    }
    annotations = {
        "controlplane.cluster.x-k8s.io/install-config-override": site.install_config,
        "openshiftassistedconfig.cluster.x-k8s.io/discovery-ignition-override": site.ignition,
    }
    control_plane["spec"] |= {"replicas": site.replicas, "config": without_blanks(config)}
    put(control_plane, "metadata.annotations", without_blanks(annotations))
    if site.time_server:
        put(control_plane, "spec.openshiftAssistedConfigSpec.additionalNTPSources", [site.time_server])
    if site.manifest:
        objects.append(new("v1", "ConfigMap", "manifests", data=dict([site.manifest])))
    for item in objects:
        put(item, "metadata.namespace", namespace)
    return objects


def requests(site: Settings) -> list[Call]:
    """The first makes the cluster whose id the others need."""
    login = of_kind(sample("namespace"), "Secret")["stringData"][".dockerconfigjson"]
    cluster = {
        "name": site.name,
        "base_dns_domain": site.domain,
        "openshift_version": VERSION,
        "pull_secret": login,
        "control_plane_count": site.replicas,
        "user_managed_networking": not (site.api_vips or site.ingress_vips),
        "api_vips": [{"ip": it} for it in site.api_vips],
        "ingress_vips": [{"ip": it} for it in site.ingress_vips],
        "cluster_networks": [{"cidr": it, "host_prefix": 64 if ":" in it else site.host_prefix} for it in site.pods],
        "service_networks": [{"cidr": it} for it in site.services],
        "machine_networks": [{"cidr": it} for it in site.machines],
        "network_type": site.network_type,
        "http_proxy": site.http_proxy,
        "https_proxy": site.https_proxy,
        "no_proxy": site.no_proxy,
        "ssh_public_key": site.ssh_key,
        "disk_encryption": site.tang_servers
        and {"enable_on": "all", "mode": "tang", "tang_servers": site.tang_servers},
    }
    calls: list[Call] = [("POST", "clusters", without_blanks(cluster))]
    # An update makes it compare the networks at once, and not only when hosts have come.
    networks = ["cluster_networks", "service_networks"]
    # With VIPs of one IP family it takes the machine network only from the start.
    networks += ["machine_networks"] * (len(site.api_vips) != 1)
    calls.append(("PATCH", "clusters/{id}", without_blanks({key: cluster[key] for key in networks})))
    if site.install_config:
        calls.append(("PATCH", "clusters/{id}/install-config", site.install_config))
    if site.manifest:
        manifest = {"folder": "openshift", "file_name": site.manifest[0], "content": b64(site.manifest[1])}
        calls.append(("POST", "clusters/{id}/manifests", manifest))
    if host := without_blanks({"additional_ntp_sources": site.time_server, "ignition_config_override": site.ignition}):
        calls.append(("POST", "infra-envs", host | {"name": "host", "pull_secret": login}))
    return calls
