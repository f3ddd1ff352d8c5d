"""A workload cluster: a real API server, which holds what OpenShift's operators would report."""

import threading
import time
import zlib
from collections.abc import Callable

from .. import pki
from ..errors import Failure, wait
from ..files import in_lab
from ..objects import Json, b64, binding, conditions, dig, loose_crd, name_of, new, now
from ..processes import in_background
from ..programs.kubernetes import ApiServer
from .etcd import Etcd
from .registry import KUBERNETES, NEXT_VERSION, VERSION, image_of

KINDS = {
    "ClusterVersion": "config.openshift.io/v1",
    "ClusterOperator": "config.openshift.io/v1",
    "Infrastructure": "config.openshift.io/v1",
    "Etcd": "operator.openshift.io/v1",
    "MachineConfigPool": "machineconfiguration.openshift.io/v1",
}
# By namespace: the start of a Pod's name, and its label.
STATIC_PODS = {
    "openshift-etcd": ("etcd", "etcd"),
    "openshift-kube-apiserver": ("kube-apiserver", "openshift-kube-apiserver"),
    "openshift-kube-controller-manager": ("kube-controller-manager", "kube-controller-manager"),
    "openshift-kube-scheduler": ("openshift-kube-scheduler", "openshift-kube-scheduler"),
}
ROLE = "node-role.kubernetes.io/"
CSRS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
BOOTSTRAPPER = ("openshift-machine-config-operator", "node-bootstrapper")

starting = threading.Lock()
running: dict[str, "Workload"] = {}


def port_of(cluster: str) -> int:
    return 20000 + zlib.crc32(cluster.encode()) % 10000


def start(cluster: str) -> "Workload":
    with starting:
        if cluster not in running:
            running[cluster] = Workload(cluster)
        running[cluster].become(in_lab("cluster-ids", cluster).read_text())
        return running[cluster]


def history_entry(version: str) -> Json:
    return {"version": version, "image": image_of(version), "state": "Partial", "startedTime": now(), "verified": False}


class Workload(ApiServer):
    def __init__(self, cluster: str) -> None:
        super().__init__(
            f"workload-{cluster}",
            port_of(cluster),
            "--enable-admission-plugins=NodeRestriction",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            "--kubelet-preferred-address-types=InternalIP",
            # So that an exec reaches the simulated kubelet as a WebSocket.
            "--feature-gates=TranslateStreamCloseWebsocketRequests=false",
        )
        self.etcd, self.history = Etcd(), [history_entry(VERSION)]
        self.reported: dict[str, list[str]] = {}
        kubelets = [
            {"kind": "Group", "name": it} for it in ("system:nodes", f"system:serviceaccounts:{BOOTSTRAPPER[0]}")
        ]
        self.apply(
            [
                *(loose_crd(version, kind, "Cluster") for kind, version in KINDS.items()),
                *(new("v1", "Namespace", name) for name in (*STATIC_PODS, BOOTSTRAPPER[0])),
                new("v1", "ServiceAccount", BOOTSTRAPPER[1], BOOTSTRAPPER[0]),
                binding("kubelets", "system:node-bootstrapper", *kubelets),
            ]
        )
        self.id = in_lab("cluster-ids", cluster).read_text()
        self.report_version({"clusterID": self.id})
        healthy = {"conditions": conditions(Available=True, Progressing=False, Degraded=False)}
        for operator in ("etcd", "kube-apiserver"):
            self.report("ClusterOperator", operator, healthy)
        in_background(f"the operators of {cluster}", self.operate)

    def become(self, cluster_id: str) -> None:
        """After a reinstall, a new cluster answers at the same address."""
        if cluster_id != self.id:
            self.id, self.history, self.etcd.addresses = cluster_id, [history_entry(VERSION)], {}
            self.call("DELETE", "/api/v1/nodes").raise_for_status()
            self.call("DELETE", "/apis/config.openshift.io/v1/clusterversions/version").raise_for_status()
            self.report_version({"clusterID": cluster_id})

    def report(self, kind: str, name: str, status: Json, spec: Json | None = None) -> None:
        path, whole = (
            f"/apis/{KINDS[kind]}/{kind.lower()}s",
            new(KINDS[kind], kind, name, spec=spec or {}, status=status),
        )
        wait(
            kind,
            lambda: self.call("PATCH", f"{path}/{name}", {"status": status}).ok or self.call("POST", path, whole).ok,
        )

    def report_version(self, spec: Json | None = None) -> None:
        is_done, is_available = (entry["state"] == "Completed" for entry in (self.history[0], self.history[-1]))
        facts = conditions(Available=is_available, Progressing=not is_done, Failing=False)
        self.report(
            "ClusterVersion",
            "version",
            {"desired": self.history[0], "history": self.history, "conditions": facts},
            spec,
        )

    def complete_install(self) -> None:
        self.history[0] |= {"state": "Completed", "completionTime": now()}
        self.report_version()

    def operate(self) -> None:
        while True:
            asked = dig(self.get("/apis/config.openshift.io/v1/clusterversions/version"), "spec.desiredUpdate.image")
            if asked == image_of(NEXT_VERSION) and len(self.history) == 1:
                self.history.insert(0, history_entry(NEXT_VERSION))
                self.report_version()
            self.report_nodes()
            time.sleep(1)

    def nodes(self) -> dict[str, Json]:
        return {name_of(node): node for node in self.items("/api/v1/nodes")}

    def report_nodes(self) -> None:
        nodes = self.nodes().items()
        roles = {
            role: [name for name, it in nodes if ROLE + role in it["metadata"]["labels"]]
            for role in ("master", "arbiter", "worker")
        }
        if roles == self.reported:
            return
        self.reported = roles
        for role, names in roles.items():
            if role == "arbiter" and not names:
                continue
            counts = dict.fromkeys(("machineCount", "readyMachineCount", "updatedMachineCount"), len(names))
            self.report("MachineConfigPool", role, {**counts, "conditions": conditions(Updated=True, Degraded=False)})
        status = {
            "conditions": conditions(
                EtcdMembersAvailable=True, EtcdMembersDegraded=False, EtcdMembersProgressing=False
            ),
            "latestAvailableRevision": 1,
            "nodeStatuses": [{"nodeName": name, "currentRevision": 1} for name in roles["master"] + roles["arbiter"]],
        }
        self.report("Etcd", "cluster", status)

    def add_node(self, name: str, address: str, role: str, labels: dict[str, str]) -> None:
        roles = [role] if role in ("worker", "arbiter") else ["master", "control-plane"]
        labels = {"kubernetes.io/hostname": name, **{ROLE + it: "" for it in roles}, **labels}
        status = {
            "addresses": [{"type": "InternalIP", "address": address}, {"type": "Hostname", "address": name}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.etcd.kubelet_port}},
            "nodeInfo": {"kubeletVersion": f"v{KUBERNETES}"},
            "conditions": conditions(Ready=True, MemoryPressure=False, DiskPressure=False, PIDPressure=False),
        }
        reply = self.call("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "status": status})
        if not reply.ok:
            raise Failure(f"Node {name} cannot register: {reply.json()['message']}")
        if role != "worker":
            self.etcd.addresses[name] = address
            self.add_static_pods(name, ["openshift-etcd"] if role == "arbiter" else list(STATIC_PODS))

    def add_static_pods(self, node: str, namespaces: list[str]) -> None:
        for namespace in namespaces:
            start, app = STATIC_PODS[namespace]
            pods, name = f"/api/v1/namespaces/{namespace}/pods", f"{start}-{node}"
            metadata = {"name": name, "labels": {"app": app}, "annotations": {"kubernetes.io/config.mirror": "lab"}}
            spec = {"nodeName": node, "containers": [{"name": "etcdctl", "image": "lab"}]}
            self.call("POST", pods, {"metadata": metadata, "spec": spec})
            status = {"phase": "Running", "conditions": conditions(Ready=True)}
            self.call("PATCH", f"{pods}/{name}/status", {"status": status}).raise_for_status()

    def request_certificate(self, node: str, serving_at: str | None) -> Callable[[], bool]:
        """As the user that a kubelet is at that point. Returns a test of whether the request is approved."""
        user = {"Impersonate_User": ":".join(("system:serviceaccount", *BOOTSTRAPPER))}
        if serving_at:
            user = {"Impersonate_User": f"system:node:{node}", "Impersonate_Group": "system:nodes"}
        spec = {
            "request": b64(pki.signing_request(node, serving_at)),
            "signerName": f"kubernetes.io/{'kubelet-serving' if serving_at else 'kube-apiserver-client-kubelet'}",
            "usages": ["digital signature", "server auth" if serving_at else "client auth"],
        }
        made = self.call("POST", CSRS, {"metadata": {"generateName": "csr-"}, "spec": spec}, **user).json()
        return lambda: bool(dig(self.get(f"{CSRS}/{name_of(made)}"), "status.conditions"))
