#!/bin/bash
# Hands the Node's labels and provider ID to the kubelet. It runs at each boot, and replaces its own lines.
set -euo pipefail

node_labels=()
provider_id=
# shellcheck source=/dev/null
. /etc/openshift-agent/node.env

labels=
for label in "${node_labels[@]}"; do
  # One invalid label would stop the kubelet.
  if [[ ${label#*=} =~ ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$ ]]; then
    labels+=${labels:+,}$label
  else
    echo "leaving out the label ${label%%=*}, whose value is invalid" >&2
  fi
done

mkdir -p /etc/kubernetes
touch /etc/kubernetes/kubelet-env
sed -i -e '/^CUSTOM_KUBELET_LABELS=/d' /etc/kubernetes/kubelet-env
echo "CUSTOM_KUBELET_LABELS=$labels" >>/etc/kubernetes/kubelet-env

if [[ $provider_id =~ ^[[:graph:]]+$ ]]; then
  sed -i -e '/^KUBELET_PROVIDERID=/d' /etc/kubernetes/kubelet-env
  printf '%s\n' "$provider_id" >/run/kubelet-provider-id
  # systemd reads a backslash as an escape, and quotes as quotes.
  sed -e "s/[\\\\\"']/\\\\&/g" -e 's/^/KUBELET_PROVIDERID=/' /run/kubelet-provider-id >>/etc/kubernetes/kubelet-env
fi
