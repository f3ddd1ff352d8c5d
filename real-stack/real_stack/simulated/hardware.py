"""The servers: all alike, on one subnet, and told apart by a number."""

from ..objects import Json

ADDRESSES = "192.0.2.96/27"
GATEWAY, API_VIP, INGRESS_VIP = "192.0.2.1", "192.0.2.10", "192.0.2.11"
DISK_BYTES = 200 * 10**9


def mac(number: int) -> str:
    return f"52:54:00:00:00:{number:02x}"


def number_of(mac_address: str) -> int:
    return int(mac_address[-2:], 16)


def address(number: int) -> str:
    return f"192.0.2.{100 + number}"


def inventory(number: int, hostname: str) -> Json:
    disk_id = f"/dev/disk/by-id/wwn-0x{number}"
    disk = {"id": disk_id, "by_id": disk_id, "name": "sda", "path": "/dev/sda", "drive_type": "SSD"}
    card = {"name": "eth0", "type": "physical", "mac_address": mac(number), "mtu": 1500, "speed_mbps": 1000}
    link = {"has_carrier": True, "flags": ["up"], "ipv4_addresses": [f"{address(number)}/24"], "ipv6_addresses": []}
    return {
        "hostname": hostname,
        "bmc_address": "0.0.0.0",
        "bmc_v6address": "::/0",
        "tpm_version": "2.0",
        "boot": {"current_boot_mode": "uefi", "device_type": "persistent"},
        "cpu": {"architecture": "x86_64", "count": 16, "flags": ["vmx"]},
        "memory": {"physical_bytes": 32 << 30, "usable_bytes": 31 << 30},
        "system_vendor": {"manufacturer": "Lab", "product_name": "Lab Server"},
        "disks": [disk | {"size_bytes": DISK_BYTES, "installation_eligibility": {"eligible": True}}],
        "interfaces": [card | link],
        "routes": [{"interface": "eth0", "gateway": GATEWAY, "destination": "0.0.0.0", "family": 2}],
    }
