"""assisted-service with its database and its admission server."""

import json
import os
import subprocess
import sys

from .. import pki, processes
from ..errors import wait
from ..files import PACKAGE, in_lab, source
from ..objects import RBAC, Json, binding, load, new
from ..processes import NOWHERE, Variables
from ..simulated import image_service
from ..simulated.registry import RELEASES, VERSION
from .kubernetes import ApiServer

NAMESPACE = "assisted-installer"
OS_VERSION = VERSION.rpartition(".")[0]
DATABASE = ["-h", "127.0.0.1", "-p", "5432", "-U", "admin"]
ADMISSION = "admission.agentinstall.openshift.io"


def start_postgres() -> None:
    # It refuses to run as root.
    as_user, data = ["unshare", "--user", "--map-user=1000", "--map-group=1000"], in_lab("postgres")
    processes.run([*as_user, "initdb", "-D", data, "-U", "admin", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"])
    flags = ["-h", "127.0.0.1", "-k", "", "-F", "-N", "200", "--dynamic_shared_memory_type=mmap"]
    processes.start("postgres", [*as_user, "postgres", "-D", data, *flags])
    wait("PostgreSQL", lambda: subprocess.call(["pg_isready", "-q", *DATABASE]) == 0)


def start_service(name: str, mode: Variables) -> str:
    """Returns its URL."""
    port, database = next(processes.ports), name.replace("-", "_")
    processes.run(["createdb", *DATABASE, database])
    minimums = {"master": (4, 16), "arbiter": (2, 8), "worker": (2, 8), "sno": (8, 16)}
    disk = {"disk_size_gb": 100, "installation_disk_speed_threshold_ms": 10}
    hardware = {role: {"cpu_cores": cpus, "ram_mib": ram << 10, **disk} for role, (cpus, ram) in minimums.items()}
    image = {"openshift_version": OS_VERSION, "cpu_architecture": "x86_64", "url": NOWHERE, "version": "9.6.20250101-0"}
    url = f"http://127.0.0.1:{port}"
    variables = {
        "PATH": f"{PACKAGE}/simulated/stubs:{os.environ['PATH']}",
        "LAB_PYTHON": sys.executable,
        "TMPDIR": str(in_lab(name, "tmp", "x").parent),
        "WORK_DIR": f"{in_lab(name, 'data', 'x').parent}/",
        "DEPLOY_TARGET": "onprem",
        "STORAGE": "filesystem",
        "FILESYSTEM_USAGE_THRESHOLD": "99",
        "S3_BUCKET": "",
        "DB_HOST": "127.0.0.1",
        "DB_PORT": "5432",
        "DB_USER": "admin",
        "DB_PASS": "admin",
        "DB_NAME": database,
        "SERVICE_BASE_URL": url,
        "ENABLE_IMAGE_SERVICE": "true",
        "IMAGE_SERVICE_BASE_URL": image_service.start(url),
        "OS_IMAGES": json.dumps([image]),
        "ENABLE_DATA_COLLECTION": "false",
        "DATA_UPLOAD_ENDPOINT": NOWHERE,
        "S3_ENDPOINT_URL": NOWHERE,
        "JWKS_URL": NOWHERE,
        "RED_HAT_PRODUCT_LIFE_CYCLE_DATA_API_BASE_URL": NOWHERE,
        "AGENT_DOCKER_IMAGE": "quay.io/lab/agent:latest",
        "INSTALLER_IMAGE": "quay.io/lab/installer:latest",
        "CONTROLLER_IMAGE": "quay.io/lab/controller:latest",
        "CLUSTER_MONITOR_INTERVAL": "2s",
        "HOST_MONITOR_INTERVAL": "2s",
        "APPROVE_CSRS_REQUEUE_DURATION": "2s",
        "ENABLE_SINGLE_NODE_DNSMASQ": "true",
        "HW_VALIDATOR_REQUIREMENTS": json.dumps([{"version": "default", **hardware}]),
        **mode,
    }
    processes.start(name, ["assisted-service", "--port", str(port)], variables)
    processes.wait_until_ready(name, f"{url}/ready")
    return url


def start_stand_alone() -> str:
    release = {"openshift_version": OS_VERSION, "version": VERSION, "url": f"{RELEASES}:{VERSION}-x86_64"}
    architecture = {"cpu_architecture": "x86_64", "cpu_architectures": ["x86_64"], "default": True}
    return start_service("assisted-rest", {"AUTH_TYPE": "none", "RELEASE_IMAGES": json.dumps([release | architecture])})


def apply_definitions(hub: ApiServer) -> None:
    root = source("assisted-service")
    objects = load([*root.glob("hack/crds/hive/*.yaml"), *root.glob("config/crd/bases/*.yaml")])
    hub.apply([{key: value for key, value in item.items() if key != "status"} for item in objects])


def start_on(hub: ApiServer) -> None:
    """One lab has room for one such service at a time, since the port of its metrics is fixed."""
    account = {"kind": "ServiceAccount", "name": "assisted-service", "namespace": NAMESPACE}
    hub.apply(
        [
            new("v1", "Namespace", NAMESPACE),
            new("v1", "ServiceAccount", account["name"], NAMESPACE),
            new("v1", "Secret", "assisted-installer-ca", NAMESPACE, data={"ca.crt": pki.encoded("ca.crt")}),
            binding(NAMESPACE, "cluster-admin", account),
        ]
    )
    start_admission(hub)
    key = pki.new_key()
    mode: Variables = {
        "ENABLE_KUBE_API": "true",
        "KUBECONFIG": hub.kubeconfig_of(NAMESPACE, account["name"]),
        "AUTH_TYPE": "local",
        "EC_PRIVATE_KEY_PEM": pki.private_pem(key),
        "EC_PUBLIC_KEY_PEM": pki.public_pem(key),
        "ALLOW_CONVERGED_FLOW": "false",
        # As its operator sets it.
        "CHECK_CLUSTER_VERSION": "true",
    }
    start_service(f"{hub.name}-assisted", mode)


def admission_webhook(url: str, kind: str, resource: str, group: str, *operations: str) -> Json:
    name = resource + ("mutators" if kind == "Mutating" else "validators")
    rule = {"apiGroups": [group], "apiVersions": ["v1beta1"], "operations": operations, "resources": [f"{resource}s"]}
    hook = {
        "name": f"{name}.{ADMISSION}",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": f"{url}/apis/{ADMISSION}/v1/{name}", "caBundle": pki.encoded("ca.crt")},
        "rules": [rule],
    }
    return new("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", f"{name}.{ADMISSION}", webhooks=[hook])


def start_admission(hub: ApiServer) -> None:
    """It is meant to be an aggregated API. Here the API server calls it by URL, and so without a login."""
    port, name = next(processes.ports), f"{hub.name}-admission"
    rules = [{"apiGroups": [ADMISSION], "resources": ["*"], "verbs": ["create"]}]
    anonymous = {"kind": "User", "name": "system:anonymous"}
    hub.apply([new(f"{RBAC}/v1", "ClusterRole", name, rules=rules), binding(name, name, anonymous)])
    flags = ["--bind-address=127.0.0.1", f"--secure-port={port}", "--authentication-skip-lookup"]
    flags += [f"--tls-cert-file={pki.path('tls.crt')}", f"--tls-private-key-file={pki.path('tls.key')}"]
    flags += [f"--{purpose}kubeconfig={hub.kubeconfig}" for purpose in ("", "authentication-", "authorization-")]
    processes.start(name, ["assisted-admission", *flags])
    url, hive, own = f"https://127.0.0.1:{port}", "extensions.hive.openshift.io", "agent-install.openshift.io"
    processes.wait_until_ready(name, f"{url}/healthz")
    hub.apply(
        [
            admission_webhook(url, "Mutating", "agentclusterinstall", hive, "CREATE", "UPDATE"),
            admission_webhook(url, "Validating", "agentclusterinstall", hive, "CREATE", "UPDATE"),
            admission_webhook(url, "Validating", "infraenv", own, "CREATE", "UPDATE"),
            admission_webhook(url, "Validating", "agent", own, "UPDATE"),
        ]
    )
