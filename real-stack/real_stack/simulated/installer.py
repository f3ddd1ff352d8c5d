"""What follows discovery: the installer on the host, its controller in the cluster, and the kubelet."""

import json
from collections.abc import Callable

from .. import pki
from ..objects import Json, dig
from . import workload
from .host import Host, InstallOrder, PoweredOff
from .ignition import Ignition
from .registry import VERSION
from .workload import Workload

DISK_FAILURE = "simulated disk failure"
UUID_LABEL = "metal3.io/uuid"
Join = Callable[[Host, Workload, Ignition], None]


def report(host: Host, *stages: str) -> None:
    for stage in stages:
        host.call("PUT", f"{host.path}/progress", {"current_stage": stage})
        host.pause(1)


def labels_from_scripts(host: Host, ignition: Ignition, role: str) -> dict[str, str]:
    """No script runs here. One that mentions Metal3's label is taken to set it, but not on an arbiter."""
    return {UUID_LABEL: host.uid} if ignition.mentions(UUID_LABEL) and role != "arbiter" else {}


def join_later(host: Host, cluster: Workload, ignition: Ignition, role: str) -> None:
    host.until(cluster.request_certificate(ignition.hostname, None))
    cluster.add_node(ignition.hostname, host.address, role, labels_from_scripts(host, ignition, role))
    host.until(cluster.request_certificate(ignition.hostname, host.address))


def finalize(host: Host, path: str, cluster: Workload) -> None:
    host.until(lambda: host.call("GET", path).json()["status"] == "finalizing")
    host.call("PUT", f"{path}/progress", {"finalizing_stage": "Waiting for cluster operators"})
    cluster.complete_install()
    for operator in host.call("GET", f"{path}/monitored-operators").json():
        status = {"name": operator["name"], "status": "available", "status_info": "All is well", "version": VERSION}
        host.call("PUT", f"{path}/monitored-operators", status)
    host.call("PUT", f"{path}/progress", {"finalizing_stage": "Adding router ca"})
    host.call("POST", f"{path}/uploads/ingress-cert", pki.path("tls.crt").read_text())
    host.call("PUT", f"{path}/progress", {"finalizing_stage": "Done"})
    host.call("POST", f"{path}/actions/complete-installation", {"is_success": True})


def install(host: Host, order: InstallOrder, has_bad_disk: bool, join: Join | None) -> None:
    path = f"/clusters/{order.cluster_id}"

    def hosts() -> list[Json]:
        return list(host.call("GET", f"{path}/hosts").json())

    def others_have_joined() -> bool:
        others = [it for it in hosts() if it["role"] != "worker" and not it.get("bootstrap")]
        return all(dig(it, "progress.current_stage") in ("Joined", "Done") for it in others)

    record = host.call("GET", path).json()
    report(host, "Starting installation", "Installing")
    # The service may order the install before it has written this file.
    download = host.until(lambda: host.call("GET", f"/infra-env/{host.infra_env}/hosts/{host.id}/downloads/ignition"))
    ignition = Ignition(download.text)
    if has_bad_disk:
        host.call("PUT", f"{host.path}/progress", {"current_stage": "Failed", "progress_info": DISK_FAILURE})
        raise PoweredOff
    if record["kind"] == "AddHostsCluster":
        report(host, "Writing image to disk", "Rebooting")
        cluster = workload.running[record["name"]]
        return join(host, cluster, ignition) if join else join_later(host, cluster, ignition, order.role)
    # On day 1 the installer's controller applies the Agent's labels.
    labels = json.loads(next(it for it in hosts() if it["id"] == host.id).get("node_labels") or "{}")
    if record["control_plane_count"] == 1 and order.role != "worker":
        report(host, "Waiting for bootkube", "Writing image to disk", "Rebooting")
    else:
        report(host, "Writing image to disk")
        if order.role not in ("master", "arbiter"):
            report(host, "Waiting for control plane")
            host.until(others_have_joined)
        if order.role == "bootstrap":
            report(host, "Waiting for bootkube", "Waiting for controller")
        report(host, "Rebooting", "Configuring")
    cluster = workload.start(record["name"])
    cluster.add_node(
        ignition.hostname, host.address, order.role, labels_from_scripts(host, ignition, order.role) | labels
    )
    report(host, "Joined", "Done")
    if order.role == "bootstrap":
        finalize(host, path, cluster)
