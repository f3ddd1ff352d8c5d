"""Holding an install, and installing a site a second time."""

import json
from functools import cache

from ..errors import expect
from ..lab import Lab
from ..objects import condition, dig, of_kind, put
from ..simulated.servers import Traits
from ..site import CONTROL_PLANE, Site
from .installs import single_node

ARGUMENTS = ["--save-partlabel", "data"]


@cache
def held(lab: Lab) -> Site:
    site = single_node(lab, "again", 15, Traits())
    site.kubectl("annotate", "bmh", "--all", f"bmac.agent-install.openshift.io/installer-args={json.dumps(ARGUMENTS)}")
    objects = site.template("-single-node-live-iso")
    put(of_kind(objects, CONTROL_PLANE), "spec.holdInstallation", True)
    put(of_kind(objects, CONTROL_PLANE), "spec.config.cpuPartitioningMode", "AllNodes")
    site.apply(objects)
    site.consent()
    site.until(
        "the hold", lambda: condition(site.one(CONTROL_PLANE), "Installed").get("reason") == "InstallationOnHold"
    )
    return site


def hold(lab: Lab) -> str:
    site = held(lab)
    expect("the installer's state", dig(site.one("AgentClusterInstall"), "status.debugInfo.state"), "ready")
    expect("the host's own arguments", json.loads(dig(site.one("Agent"), "spec.installerArgs")), ARGUMENTS)
    site.edit({"holdInstallation": None})
    site.settle()
    expect("cpuPartitioningMode in the install-config", site.install_config().get("cpuPartitioningMode"), "AllNodes")
    return "a host with its own installer arguments is validated and waits, and is installed once the hold is lifted"


def reinstall(lab: Lab) -> str:
    site = held(lab)
    site.edit({"holdInstallation": None})
    site.settle()
    old = dig(site.one(CONTROL_PLANE), "status.clusterID")
    site.hub.command_line("reinstall", site.name, "-n", site.name, "--yes")
    site.until("a new cluster", lambda: dig(site.one(CONTROL_PLANE), "status.clusterID") not in (None, old))
    site.settle()
    expect("boots", site.boots(), [2])
    return "the same host is installed once more, as a new cluster, and the consent in the spec does nothing further"
