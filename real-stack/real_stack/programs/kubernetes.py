"""etcd, an API server, and a client of it."""

import json
import uuid
from pathlib import Path

import requests

from .. import pki, processes
from ..errors import LabError
from ..files import in_lab, write
from ..objects import Json
from ..processes import Blame

ETCD = "http://127.0.0.1:2379"


def start_etcd() -> None:
    urls = [f"--listen-client-urls={ETCD}", f"--advertise-client-urls={ETCD}"]
    processes.start("etcd", ["etcd", f"--data-dir={in_lab('etcd')}", "--unsafe-no-fsync", *urls])
    processes.wait_until_ready("etcd", f"{ETCD}/health")


class ApiServer:
    def __init__(self, name: str, port: int, *flags: str) -> None:
        self.name, self.port = name, port
        self.kubeconfig = write(f"{name}.kubeconfig", pki.kubeconfig(port, name))
        settings = {
            "etcd-servers": ETCD,
            "etcd-prefix": f"/{uuid.uuid4()}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "tls-cert-file": pki.path("tls.crt"),
            "tls-private-key-file": pki.path("tls.key"),
            "client-ca-file": pki.path("ca.crt"),
            "authorization-mode": "Node,RBAC",
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": pki.path("accounts.key"),
            "service-account-signing-key-file": pki.path("accounts.key"),
            "service-cluster-ip-range": "10.96.0.0/16",
        }
        processes.start(name, ["kube-apiserver", *(f"--{key}={value}" for key, value in settings.items()), *flags])
        processes.wait_until_ready(name, f"https://127.0.0.1:{port}/readyz")

    def start_controllers(self, controllers: str, *flags: str) -> None:
        # Admission knows it by this name.
        own = write(f"{self.name}-controllers.kubeconfig", pki.kubeconfig(self.port, self.name, user="controllers"))
        common = [f"--kubeconfig={own}", "--secure-port=0", "--leader-elect=false"]
        name = f"{self.name}-{controllers.partition(',')[0]}"
        processes.start(name, ["kube-controller-manager", *common, f"--controllers={controllers}", *flags])

    def call(self, method: str, path: str, body: object = None, **headers: str) -> requests.Response:
        form = "application/merge-patch+json" if method == "PATCH" else "application/json"
        return requests.request(
            method,
            f"https://127.0.0.1:{self.port}{path}",
            json=body,
            headers={"Content-Type": form} | {name.replace("_", "-"): value for name, value in headers.items()},
            timeout=60,
            verify=str(pki.path("ca.crt")),
            cert=(str(pki.path("admin.crt")), str(pki.path("admin.key"))),
        )

    def get(self, path: str) -> Json:
        """Empty if there is no such object."""
        reply = self.call("GET", path)
        if reply.status_code == 404:
            return {}
        reply.raise_for_status()
        return dict(reply.json())

    def items(self, path: str) -> list[Json]:
        return list(self.get(path)["items"])

    def kubectl(self, *arguments: str | Path, objects: list[Json] | None = None, blame: Blame = LabError) -> str:
        given = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}, default=str) if objects else ""
        return processes.run(["kubectl", *arguments], {"KUBECONFIG": self.kubeconfig}, given, blame)

    def apply(self, objects: list[Json], *flags: str, blame: Blame = LabError) -> None:
        ordered = sorted(objects, key=lambda item: item["kind"] != "Namespace")
        self.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", *flags, objects=ordered, blame=blame)

    def kubeconfig_of(self, namespace: str, account: str) -> Path:
        token = self.kubectl("create", "token", "-n", namespace, account, "--duration=24h").strip()
        return write(f"{self.name}-{namespace}-{account}.kubeconfig", pki.kubeconfig(self.port, self.name, token))
