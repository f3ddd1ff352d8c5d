#!/usr/bin/env bash
# Turns a libvirt host into one bare-metal server: a VM behind NAT, a Redfish BMC for it, and a way in to its API.
# Arguments: the interface at which the management cluster reaches this host, an action, and the action's own.
set -euo pipefail
export LIBVIRT_DEFAULT_URI=qemu:///system PATH=$PATH:/usr/local/bin

interface=$1
name=openshift-agent-e2e
state=/run/$name
subnet=192.168.231
node=$subnet.10

address() {
  ip -4 -oneline address show dev "$interface" | awk 'NR == 1 { sub("/.*", "", $4); print $4 }'
}

# Prints one line for each thing that is missing.
check() {
  for program in virsh virt-install sushy-emulator htpasswd socat systemd-run; do
    command -v "$program" >/dev/null || echo "the program $program on the hypervisor"
  done
  [[ -e /dev/kvm ]] || echo "KVM on the hypervisor"
  [[ -n $(address 2>/dev/null) ]] || echo "an IPv4 address on the hypervisor's interface $interface"
  awk '/^MemAvailable:/ && $2 < 21 * 2^20 { print "21 GiB of free memory on the hypervisor" }' /proc/meminfo
  if command -v virsh >/dev/null; then
    virsh pool-info default &>/dev/null || echo "libvirt's storage pool 'default' on the hypervisor"
    [[ ! -e $state ]] || echo "a hypervisor without an earlier run: 'hack/libvirt/remote.sh down' removes it"
  fi
}

up() {
  local domain=$1 uuid=$2 mac=$3 password=$4
  mkdir -m 700 "$state"
  # localOnly, because the installer refuses a domain in which every name resolves.
  cat >"$state/network.xml" <<END
<network xmlns:dnsmasq="http://libvirt.org/schemas/network/dnsmasq/1.0">
  <name>$name</name>
  <forward mode="nat"/>
  <domain name="$domain" localOnly="yes"/>
  <dns><host ip="$node"><hostname>api.$domain</hostname><hostname>api-int.$domain</hostname></host></dns>
  <ip address="$subnet.1" prefix="24"><dhcp><host mac="$mac" name="node" ip="$node"/></dhcp></ip>
  <dnsmasq:options><dnsmasq:option value="address=/apps.$domain/$node"/></dnsmasq:options>
</network>
END
  virsh net-create "$state/network.xml"
  # The disk comes first, so the ISO boots only until the installer has written it.
  virt-install --name "$name" --uuid "$uuid" --vcpus 8 --memory 20480 --cpu host-passthrough --osinfo rhel9.0 \
    --disk pool=default,size=120 --network "network=$name,mac=$mac" --boot hd,cdrom --events on_reboot=restart \
    --graphics none --import --noautoconsole --noreboot

  htpasswd -ciB "$state/users" admin <<<"$password"
  cat >"$state/bmc.conf" <<END
SUSHY_EMULATOR_LISTEN_IP = "$(address)"
SUSHY_EMULATOR_LISTEN_PORT = 8000
SUSHY_EMULATOR_AUTH_FILE = "$state/users"
SUSHY_EMULATOR_LIBVIRT_URI = "$LIBVIRT_DEFAULT_URI"
SUSHY_EMULATOR_ALLOWED_INSTANCES = ["$uuid"]
SUSHY_EMULATOR_IGNORE_BOOT_DEVICE = True
SUSHY_EMULATOR_VMEDIA_VERIFY_SSL = False
END
  systemd-run --collect --unit "$name-bmc" "$(command -v sushy-emulator)" --config "$state/bmc.conf"
  systemd-run --collect --unit "$name-api" socat "TCP-LISTEN:6443,bind=$(address),fork,reuseaddr" "TCP:$node:6443"
}

# Any part may be missing, after a run that failed half way.
down() {
  systemctl stop "$name-bmc" "$name-api" || true
  virsh destroy "$name" || true
  virsh undefine "$name" --remove-all-storage || true
  virsh net-destroy "$name" || true
  rm -rf "$state"
}

# This script is the standard input, which nothing else may read.
"${@:2}" </dev/null
