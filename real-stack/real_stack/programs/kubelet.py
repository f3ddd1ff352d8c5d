"""A real kubelet, started as OpenShift's unit would start it after the units of the host's Ignition config."""

import graphlib
import json
import re
import shlex

from .. import pki, processes
from ..errors import Failure
from ..simulated.host import Host
from ..simulated.ignition import Ignition
from ..simulated.workload import BOOTSTRAPPER, ROLE, Workload
from .sandbox import Sandbox

# As on platform baremetal. Only OpenShift's kubelet may set the role label, so `join` adds that afterwards.
UNIT = """[Service]
EnvironmentFile=-/etc/kubernetes/kubelet-env
ExecStart=/opt/bin/kubelet \\
  --config=/etc/kubernetes/kubelet.conf \\
  --bootstrap-kubeconfig=/etc/kubernetes/kubeconfig \\
  --kubeconfig=/var/lib/kubelet/kubeconfig \\
  --node-labels=node.openshift.io/os_id=rhcos,${CUSTOM_KUBELET_LABELS} \\
  --node-ip=${KUBELET_NODE_IP}
"""
SHOW_UNIT = "shopt -s nullglob; cat /etc/systemd/system/kubelet.service /{etc,run}/systemd/system/kubelet.service.d/*"
CONFIGURATION = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "rotateCertificates": True,
    "serverTLSBootstrap": True,
    # The rest keeps it from changing this machine.
    "featureGates": {"KubeletInUserNamespace": True},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "localStorageCapacityIsolation": False,
    "evictionHard": {"memory.available": "1Mi"},
    "imageGCHighThresholdPercent": 100,
}
# It would set these if it found other values.
KERNEL_SETTINGS = {"vm/overcommit_memory": 1, "kernel/panic": 10, "kernel/panic_on_oops": 1}
NETWORK = {"cniVersion": "0.3.1", "name": "lab", "plugins": [{"type": "loopback"}]}
RUNTIME = 'version = 2\n[plugins."io.containerd.grpc.v1.cri".containerd]\nsnapshotter = "native"\n'

joined: list[tuple[Sandbox, Host]] = []


def settings(unit: str, key: str) -> list[str]:
    return re.findall(rf"^{key}=(.*)$", unit.replace("\\\n", " "), re.MULTILINE)


def run_units_before_the_kubelet(server: Sandbox, units: dict[str, str]) -> None:
    earlier = {name: " ".join(settings(unit, "After")).split() for name, unit in units.items()}
    first = {name: earlier[name] for name, unit in units.items() if "kubelet.service" in settings(unit, "Before")}
    for name in graphlib.TopologicalSorter(first).static_order():
        for line in settings(units.get(name, ""), "ExecStart"):
            processes.run(server.command(*shlex.split(line)), blame=Failure)


def kubelets_command(server: Sandbox, address: str) -> list[str]:
    lines = shlex.split(server.path("/etc/kubernetes/kubelet-env").read_text())
    variables = {"KUBELET_NODE_IP": address} | dict(line.split("=", 1) for line in lines)
    words = shlex.split(settings(processes.run(server.command("systemctl", "cat")), "ExecStart")[-1])
    return [re.sub(r"\$\{(\w+)\}", lambda found: variables.get(found[1], ""), word) for word in words]


def join(host: Host, cluster: Workload, ignition: Ignition) -> None:
    server = Sandbox(host.name, ignition.hostname)
    for program in ("kubelet", "containerd"):
        server.add_program(program)
    server.path("/sys").mkdir()
    server.add_stub("systemctl", f"[[ $1 == cat ]] || exit 0\n{SHOW_UNIT}")
    files = {
        "/etc/systemd/system/kubelet.service": UNIT,
        "/dev/kmsg": "",
        "/etc/kubernetes/kubelet-env": "",
        "/etc/kubernetes/kubelet.conf": json.dumps(CONFIGURATION),
        "/etc/kubernetes/kubeconfig": cluster.kubeconfig_of(*BOOTSTRAPPER).read_text(),
        "/etc/cni/net.d/lab.conflist": json.dumps(NETWORK),
        "/etc/containerd/config.toml": RUNTIME,
    }
    files |= {f"/proc/sys/{name}": f"{value}\n" for name, value in KERNEL_SETTINGS.items()}
    for path, text in (files | ignition.files).items():
        server.write(path, text, 0o755)
    run_units_before_the_kubelet(server, ignition.units)
    processes.run(["ip", "address", "add", f"{host.address}/32", "dev", "lo"])
    authority = [
        f"--cluster-signing-cert-file={pki.path('ca.crt')}",
        f"--cluster-signing-key-file={pki.path('ca.key')}",
    ]
    cluster.start_controllers("certificatesigningrequest-signing-controller", *authority)
    processes.start("containerd", server.command("containerd"))
    host.until(server.path("/run/containerd/containerd.sock").exists)
    processes.start("kubelet", server.command(*kubelets_command(server, host.address)), blame=Failure)
    joined.append((server, host))
    role = {"metadata": {"labels": {f"{ROLE}worker": ""}}}
    host.until(lambda: cluster.call("PATCH", f"/api/v1/nodes/{server.hostname}", role).ok)


def restart_with_expired_certificates(node: str) -> None:
    """As when its site has been off for a month."""
    server, host = joined[-1]
    processes.stop("kubelet")
    for purpose in ("client", "server"):
        for file in server.path("/var/lib/kubelet/pki").glob(f"kubelet-{purpose}-2*.pem"):
            file.write_text(pki.expired_certificate(node))
    processes.start("kubelet", server.command(*kubelets_command(server, host.address)), blame=Failure)
