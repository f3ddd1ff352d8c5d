#!/bin/bash
# Runs a command in the root $1 under the host name $2. It sees /usr of this machine, and can write to none of it.
set -euo pipefail
(($$ == 1)) || { echo "This changes the host name and the mounts, so it needs namespaces of its own." >&2 && exit 2; }
root=$1
hostname "$2"
shift 2

mount --bind "$root" "$root"
for directory in /usr /etc/alternatives; do
  mount --bind -o ro "$directory" "$root$directory"
done
mount --bind "$root/usr-local" "$root/usr/local"
mount -t proc proc "$root/proc"
for setting in "$root"/proc/{sys,irq,sysrq-trigger}; do
  [[ ! -e $setting ]] || mount --bind -o ro "$setting" "$setting"
done
if [[ -d $root/sys ]]; then
  mount -t sysfs -o ro sysfs "$root/sys"
  mount --rbind /sys/fs/cgroup "$root/sys/fs/cgroup"
  findmnt --raw --noheadings --output TARGET --submounts --mountpoint "$root/sys/fs/cgroup" |
    xargs -n 1 mount -o remount,bind,ro
fi
for device in null zero urandom; do
  touch "$root/dev/$device"
  mount --bind "/dev/$device" "$root/dev/$device"
done
find "$root/own-proc" -type f -printf '%P\n' | while read -r file; do
  mount --bind "$root/own-proc/$file" "$root/proc/$file"
done

exec chroot "$root" env PATH=/opt/bin:/usr/local/bin:/usr/bin:/usr/sbin HOME=/root "$@"
