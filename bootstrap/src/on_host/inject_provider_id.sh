#!/bin/bash
# On platform baremetal the kubelet's unit has no --provider-id. This adds it through a drop-in.
set -euo pipefail

dropin=/etc/systemd/system/kubelet.service.d/20-provider-id.conf
# The drop-in repeats the kubelet's command, which an upgrade may have changed since the last boot.
rm -f "$dropin"
systemctl daemon-reload
[ -s /run/kubelet-provider-id ] || exit 0

command=$(systemctl cat kubelet.service | sed -e ':join' -e '/\\$/{N;s/\\\n/ /;b join}' | grep '^ExecStart=.' | tail -n 1)
[[ $command != *--provider-id* ]] || exit 0

mkdir -p "${dropin%/*}"
# systemd, not the shell, expands the variable, so its value stays one argument.
printf '[Service]\nExecStart=\n%s %s\n' "$command" "--provider-id=\${KUBELET_PROVIDERID}" >"$dropin"
systemctl daemon-reload
