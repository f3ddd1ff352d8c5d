"""Each story returns what it has seen, or raises Failure. Those of one lab run in a row, and labs beside each other."""

from collections.abc import Callable

from ..lab import Lab
from . import clusterctl, differential, installs, ironic, nodes, rest, takeover, topology

Story = Callable[[Lab], str]

LABS: dict[str, dict[str, Story]] = {
    "samples": {
        "ha": installs.ha,
        "day2": nodes.day2,
        "replace": nodes.replace,
        "sno": installs.sno,
        "failed": installs.failed,
        "delete": installs.delete,
    },
    "rest": {"rest": rest.install_and_add_worker, "kubelet": rest.real_kubelet, "differential": differential.compare},
    "class": {
        "clusterclass": topology.install_and_upgrade,
        "late-binding": installs.late_binding,
        "agent": installs.agent,
    },
    "clusterctl": {"init": clusterctl.init, "move": clusterctl.move},
    "ironic": {"ironic": ironic.live_iso},
    "takeover": {"takeover": takeover.from_the_go_provider},
}
