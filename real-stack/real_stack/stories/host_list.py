"""The README's way: a host list, `generate`, `apply`."""

import json

from .. import processes
from ..errors import Failure, expect
from ..files import in_lab, write
from ..lab import Lab
from ..objects import dig, holds, of_kind
from ..simulated import hardware
from ..simulated.registry import VERSION
from ..site import CONTROL_PLANE, Site, sample

HEADINGS = "site,host,role,bmc,mac,api_vip,ingress_vip,disk,bmc_username,bmc_password\n"


def row(site: str, number: int, role: str) -> str:
    bmc = f"redfish-virtualmedia+{processes.NOWHERE}/redfish/v1/Systems/{number}"
    vips = f"{hardware.API_VIP},{hardware.INGRESS_VIP}" if role == "worker" else ","
    return f"{site},host-{number},{role},{bmc},{hardware.mac(number)},{vips},sda,admin,lab\n"


def wait_until_ready(site: Site) -> None:
    site.settle()
    site.until("Ready", lambda: holds(site.one(CONTROL_PLANE), "Ready"))
    expect("boots", site.boots(), [1] * site.machines)


def generate(lab: Lab, sites: list[Site], rows: list[str], *flags: str) -> None:
    name = sites[0].name
    secret = of_kind(sample("namespace"), "Secret")["stringData"][".dockerconfigjson"]
    hosts, directory = write(f"{name}.csv", HEADINGS + "".join(rows)), in_lab(name, "sites")
    settings = {"base-domain": "example.com", "openshift-version": VERSION}
    defaults = write(f"{name}.yaml", json.dumps(settings | {"pull-secret": str(write(f"{name}.json", secret))}))
    lab.hub.command_line("generate", f"-f={hosts}", f"--defaults={defaults}", f"--to-directory={directory}", *flags)
    lab.hub.kubectl("apply", "-k", str(directory), blame=Failure)
    lab.hub.kubectl("apply", "-f", f"{directory}/.secrets", blame=Failure)
    for site in sites:
        wait_until_ready(site)


def two_sites(lab: Lab) -> str:
    rows = [row("north", 21, ""), *(row("south", it, "master") for it in (22, 23, 24)), row("south", 25, "worker")]
    generate(lab, [Site(lab, lab.hub, "north"), Site(lab, lab.hub, "south", 3, 1)], rows, "--erase-for=1h")
    return "a single node and 3+1 go from a host list to Ready"


def of_a_class(lab: Lab) -> str:
    rows = [row("west", 26, ""), row("west", 27, ""), row("west", 28, "arbiter"), row("west", 29, "worker")]
    site = Site(lab, lab.hub, "west", 2, 1)
    generate(lab, [site], rows, "--erase-for=1h", "--class", "--ntp-sources=192.0.2.1")
    config = dig(site.one(CONTROL_PLANE), "spec.openshiftAssistedConfigSpec")
    expect("time servers", config["additionalNTPSources"], ["192.0.2.1"])
    return "two nodes, an arbiter and a worker install from the class, which is in a namespace of its own"
