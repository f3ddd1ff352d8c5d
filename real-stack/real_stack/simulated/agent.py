"""The discovery agent: it registers a host, and answers the installer's steps until the order to install comes."""

import json
import time
from typing import Any

from ..errors import Failure
from ..objects import Json, dig
from . import hardware
from .hardware import API_VIP, INGRESS_VIP
from .host import Host, InstallOrder


def reach(host: Host, other: Json) -> Json:
    card = other["nics"][0]
    link = {"outgoing_nic": "eth0", "remote_ip_address": card["ip_addresses"][0].partition("/")[0]}
    return {
        "host_id": other["host_id"],
        "l2_connectivity": [
            link | {"outgoing_ip_address": host.address, "remote_mac": card["mac"], "successful": True}
        ],
        "l3_connectivity": [link | {"successful": True, "average_rtt_ms": 0.2}],
        "mtu_report": [link | {"mtu_successful": True}],
    }


def resolve(name: str) -> Json:
    found = [] if "validatenowildcarddns" in name.lower() else [API_VIP]
    return {"domain_name": name, "ipv4_addresses": found, "ipv6_addresses": []}


def answer(host: Host, hostname: str, step: str, arguments: list[str]) -> object:
    question: Any = next((json.loads(it) for it in arguments if it.startswith(("[", "{"))), {})
    match step:
        case "inventory":
            return hardware.inventory(host.number, hostname)
        case "connectivity-check":
            return {"remote_hosts": [reach(host, other) for other in question if other.get("nics")]}
        case "domain-resolution":
            return {"resolutions": [resolve(domain["domain_name"]) for domain in question["domains"]]}
        case "free-network-addresses":
            return [{"network": network, "free_addresses": [API_VIP, INGRESS_VIP]} for network in question]
        case "ntp-synchronizer":
            return {"ntp_sources": [{"source_name": "clock.example.com", "source_state": "synced"}]}
        case "verify-vips":
            return [vip | {"verification": "succeeded"} for vip in question]
        case "container-image-availability":
            pulled = {"result": "success", "size_bytes": 4e8, "time": 4, "download_rate": 100}
            return {"images": [{"name": name, **pulled} for name in question["images"]]}
        case "installation-disk-speed-check":
            return {"path": question["path"], "io_sync_duration": 2}
        case "api-vip-connectivity-check":
            return {"is_success": True, "url": question["url"], "ignition": '{"ignition":{"version":"3.2.0"}}'}
    return None


def register(host: Host) -> bool:
    body = {"host_id": host.id, "discovery_agent_version": host.discovery.flag("--agent-version")}
    reply = host.call("POST", f"/infra-envs/{host.infra_env}/hosts", body)
    if reply.status_code in (403, 409):
        raise Failure(f"{host.name} booted at the wrong time, and its agent gives up: {reply.text}")
    return reply.ok


def discover(host: Host, hostname: str) -> InstallOrder:
    def take_steps() -> InstallOrder | None:
        steps = host.call("GET", f"{host.path}/instructions?timestamp={int(time.time())}").json()
        for step in dig(steps, "instructions", []):
            output = answer(host, hostname, step["step_type"], dig(step, "args", []))
            reply = {"step_type": step["step_type"], "step_id": step["step_id"], "exit_code": 0}
            host.call("POST", f"{host.path}/instructions", reply | {"output": json.dumps(output) if output else ""})
            if step["step_type"] == "install":
                order = json.loads(step["args"][0])
                return InstallOrder(order["cluster_id"], order["role"], order["boot_device"])
        # As after a host was bound to its cluster.
        if steps.get("post_step_action") == "exit":
            host.until(lambda: register(host))
        return None

    host.until(lambda: register(host))
    return host.until(take_steps)
