"""The real discovery agent in its dry-run mode, on a server that consists of a few files."""

import itertools
import json
import shlex

from .. import processes
from ..simulated.hardware import DISK_BYTES, GATEWAY
from ..simulated.host import Discovery, Host, InstallOrder
from .sandbox import Sandbox

ORDER = "/run/installer-arguments"
REBOOTED = "/run/rebooted"
# The agent runs its own parts as containers, and at last the installer, which stays simulated.
PODMAN = f"""
[[ $1 == run ]] || {{ [[ $1 != images ]] || echo present; exit 0; }}
while [[ $1 != quay.io/* ]]; do shift; done
[[ $1 == */installer:* ]] || exec "${{@:2}}"
printf '%s\\n' "$@" >{ORDER}.new && mv {ORDER}.new {ORDER}
until [[ -e {REBOOTED} ]]; do sleep 1; done
"""
CPUS = {"lscpu": [{"field": "Architecture:", "data": "x86_64"}, {"field": "CPU(s):", "data": "16"}]}
DISK = {"size": DISK_BYTES // 512, "dev": "8:0", "removable": 0, "hidden": 0, "queue/rotational": 0}


def furnish(server: Sandbox) -> None:
    server.add_program("assisted-agent", "agent", "next_step_runner", "inventory", "free_addresses", "disk_speed_check")
    for name, script in {
        "podman": PODMAN,
        "nsenter": 'while [[ $1 != -- ]]; do shift; done; exec "${@:2}"',
        "lscpu": f"echo {shlex.quote(json.dumps(CPUS))}",
        "chronyc": "echo '^* 192.0.2.1 2 6 377 1 +1us[+1us] +/- 1ms'",
        "nmap": "echo '<nmaprun/>'",
    }.items():
        server.add_stub(name, script)
    for name, value in DISK.items():
        server.write(f"/host/sys/block/sda/{name}", f"{value}\n")
    for name in ("/dev/sda", "/etc/mtab"):
        server.write(name, "")
    server.write("/proc/meminfo", f"MemTotal: {32 << 20} kB\n")


def discover(host: Host, discovery: Discovery) -> InstallOrder:
    server, name = Sandbox(host.name, host.name), f"agent-{host.name}"
    furnish(server)
    # The agent reports the first interface as a physical one, since it has no /sys. This one gives it a default route.
    for step in (
        "link add eth0 type veth peer name switch",
        f"address add {host.address}/24 dev eth0",
        "link set switch up",
        "link set eth0 up",
        f"route add default via {GATEWAY} dev eth0 onlink",
    ):
        processes.run(["ip", *step.split()])
    variables = {
        "PULL_SECRET_TOKEN": discovery.token,
        "DRY_ENABLE": "true",
        "DRY_HOST_ID": host.id,
        "DRY_FORCED_HOSTNAME": host.name,
        "DRY_FORCED_HOST_IPV4": f"{host.address}/24",
        "DRY_FORCED_MAC_ADDRESS": host.mac,
        "DRY_FAKE_REBOOT_MARKER_PATH": REBOOTED,
    }
    processes.start(name, server.command("agent", *discovery.arguments), variables)
    host.until(server.path(ORDER).exists)
    words = server.path(ORDER).read_text().splitlines()
    processes.stop(name)
    value = dict(itertools.pairwise(words))
    return InstallOrder(value["--cluster-id"], value["--role"], value["--boot-device"])
