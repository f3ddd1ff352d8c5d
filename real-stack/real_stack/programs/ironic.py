"""Ironic, and a Redfish emulator for it to talk to."""

import configparser
import uuid

from .. import processes
from ..files import in_lab, write
from ..processes import NOWHERE
from ..simulated.hardware import mac

URL = "http://127.0.0.1:6385"
INTERFACES = {
    "boot": "redfish-virtual-media",
    "deploy": "direct,ramdisk,custom-agent",
    "management": "redfish",
    "power": "redfish",
    "inspect": "no-inspect,agent",
    "bios": "no-bios,redfish",
    "firmware": "no-firmware,redfish",
    "raid": "no-raid,agent,redfish",
    "vendor": "no-vendor,redfish",
    "network": "noop",
}


def system_id(number: int) -> str:
    return str(uuid.UUID(int=number, version=4))


def start_emulator(numbers: list[int], power: str = "Off") -> str:
    port = next(processes.ports)
    systems = [
        {"uuid": system_id(it), "name": f"host-{it}", "power_state": power, "nics": [{"mac": mac(it), "ip": ""}]}
        for it in numbers
    ]
    settings = {"FAKE_DRIVER": True, "FAKE_SYSTEMS": systems, "STATE_DIR": str(in_lab("sushy"))}
    file = write("sushy.conf", "".join(f"SUSHY_EMULATOR_{key} = {value!r}\n" for key, value in settings.items()))
    command = ["sushy-emulator", f"--config={file}", "--interface=127.0.0.1", f"--port={port}"]
    processes.start("sushy", command, {"TMPDIR": in_lab("tmp", "x").parent})
    processes.wait_until_ready("sushy", f"http://127.0.0.1:{port}/redfish/v1/")
    return f"http://127.0.0.1:{port}"


def start_conductor(host: str) -> None:
    """One with another name takes over the hosts of the last, as when Metal3's Pod moves to another node."""
    processes.stop("ironic")
    database, directory = in_lab("ironic", "ironic.db"), str(in_lab("ironic"))
    settings = configparser.ConfigParser()
    settings.read_dict(
        {
            "DEFAULT": {
                "host": host,
                "auth_strategy": "noauth",
                "rpc_transport": "none",
                "state_path": directory,
                "tempdir": directory,
                "my_ip": "127.0.0.1",
                "enabled_hardware_types": "redfish",
                **{f"enabled_{kind}_interfaces": names for kind, names in INTERFACES.items()},
            },
            "api": {"host_ip": "127.0.0.1", "api_workers": "1"},
            "database": {"connection": f"sqlite:///{database}"},
            "dhcp": {"dhcp_provider": "none"},
            "conductor": {
                "automated_clean": "true",
                "heartbeat_interval": "3",
                "heartbeat_timeout": "20",
                "sync_local_state_interval": "3",
            },
            "deploy": {"http_root": directory, "http_url": NOWHERE, "ramdisk_image_download_source": "http"},
            "redfish": {"use_swift": "false"},
            "service_catalog": {"auth_type": "none", "endpoint_override": URL},
            "oslo_concurrency": {"lock_path": directory},
        }
    )
    with (file := in_lab("ironic", "ironic.conf")).open("w") as output:
        settings.write(output)
    if not database.exists():
        processes.run(["ironic-dbsync", f"--config-file={file}", "create_schema"])
    processes.start("ironic", ["unshare", "--pid", "--kill-child", "ironic", f"--config-file={file}"])
    processes.wait_until_ready("ironic", f"{URL}/v1/drivers/redfish")
