"""`openshift-install create WHAT --dir DIRECTORY`, with the least output that assisted-service accepts."""

import json
import sys
import uuid
from pathlib import Path

import yaml

from .. import pki
from ..files import in_lab
from ..objects import Json, b64, new
from .workload import port_of


def inline(text: str) -> Json:
    return {"source": f"data:text/plain;charset=utf-8;base64,{b64(text)}"}


def manifests() -> dict[str, str]:
    return {
        "manifests/cluster-infrastructure-02-config.yml": "status: {infrastructureTopology: SingleReplica}\n",
        "manifests/cluster-scheduler-02-config.yml": "kind: Scheduler\nspec:\n  mastersSchedulable: false\n",
    }


def ignition_configs(name: str, domain: str, is_single_node: bool) -> dict[str, str]:
    in_lab("cluster-ids", name).write_text(cluster_id := str(uuid.uuid4()))
    version = new("config.openshift.io/v1", "ClusterVersion", "version", spec={"clusterID": cluster_id})
    overrides = {"path": "/opt/openshift/manifests/cvo-overrides.yaml", "contents": inline(yaml.safe_dump(version))}
    bootstrap = {"ignition": {"version": "3.2.0"}, "storage": {"files": [overrides]}}
    files = {
        "bootstrap-in-place-for-live-iso.ign" if is_single_node else "bootstrap.ign": json.dumps(bootstrap),
        "metadata.json": json.dumps({"clusterName": name, "infraID": f"{name}-lab"}),
        "auth/kubeadmin-password": "lab-password",
        "auth/kubeconfig": pki.kubeconfig(port_of(name), name),
    }
    for role in ("master", "worker", "arbiter"):
        pointer = {
            "version": "3.2.0",
            "config": {"merge": [{"source": f"https://api-int.{name}.{domain}:22623/config/{role}"}]},
            "security": {"tls": {"certificateAuthorities": [inline(pki.path("ca.crt").read_text())]}},
        }
        files[f"{role}.ign"] = json.dumps({"ignition": pointer})
    return files


def main(what: str, directory: Path) -> None:
    config = yaml.safe_load((directory / "install-config.yaml").read_text())
    name, domain = config["metadata"]["name"], config["baseDomain"]
    in_lab("install-configs", name).write_text(yaml.safe_dump(config))
    in_lab("install-manifests", name).write_text(" ".join(file.name for file in directory.glob("openshift/*")))
    files = manifests() if what == "manifests" else ignition_configs(name, domain, what.startswith("single"))
    for folder in ("manifests", "openshift", "auth"):
        (directory / folder).mkdir(exist_ok=True)
    for path, text in files.items():
        (directory / path).write_text(text)


if __name__ == "__main__":
    main(sys.argv[2], Path(sys.argv[4]))
