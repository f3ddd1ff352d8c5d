"""Each story returns what it has seen, or raises Failure. Those of one lab run in a row, and labs beside each other."""

from collections.abc import Callable

from ..lab import Lab
from . import (
    adoption,
    arbiter,
    clusterctl,
    differential,
    host_list,
    installs,
    ironic,
    nodes,
    reinstall,
    rest,
    takeover,
    topology,
)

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
    "rest": {
        "rest": rest.install_and_add_worker,
        "arbiter-rest": arbiter.through_rest_api,
        "kubelet": rest.real_kubelet,
        "wake-up": rest.wake_up,
        "differential": differential.compare,
    },
    "class": {
        "clusterclass": topology.install_and_upgrade,
        "late-binding": installs.late_binding,
        "agent": installs.agent,
        "hold": reinstall.hold,
        "reinstall": reinstall.reinstall,
    },
    "shapes": {
        "arbiter": arbiter.through_kubernetes_api,
        "generate": host_list.two_sites,
        "generate-class": host_list.of_a_class,
    },
    "clusterctl": {"init": clusterctl.init, "move": clusterctl.move},
    "ironic": {"ironic": ironic.live_iso},
    "adoption": {
        "adopt-sno": adoption.single_node,
        "adopt": adoption.three_and_workers,
        "protect": adoption.protect,
        "orphan": adoption.orphan,
        "from-git": adoption.recover_from_git,
    },
    "takeover": {"takeover": takeover.from_the_go_provider},
}
