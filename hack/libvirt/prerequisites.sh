#!/usr/bin/env bash
# Names all that `make test-e2e` needs and does not find. It changes nothing.
set -euo pipefail
# shellcheck source=hack/common.sh
source "$(dirname "$0")/../common.sh"

missing=()
has() { command -v "$1" >/dev/null; }

for variable in REMOTE_HOSTNAME REMOTE_USERNAME REMOTE_HOST_NETWORK_INTERFACE SSH_AUTHORIZED_KEY PULLSECRET KUBECONFIG; do
  [[ -n ${!variable:-} ]] || missing+=("the variable $variable")
done
[[ ${IMG:-$placeholder:} != "$placeholder":* ]] || missing+=("IMG, an image that the management cluster can pull")
for program in ssh jq clusterctl "$KUBECTL"; do
  has "$program" || missing+=("the program $program")
done

if [[ -n ${SSH_AUTHORIZED_KEY:-} && ! $SSH_AUTHORIZED_KEY =~ ^(ssh|ecdsa|sk)-[^\ ]+\ AAAA ]]; then
  missing+=("a public key in SSH_AUTHORIZED_KEY")
fi
if [[ -n ${PULLSECRET:-} ]] && has jq; then
  base64 --decode <<<"$PULLSECRET" 2>/dev/null | jq --exit-status '.auths | length > 0' &>/dev/null ||
    missing+=("a base64-encoded pull secret in PULLSECRET")
fi

if [[ -n ${KUBECONFIG:-} ]] && has "$KUBECTL"; then
  if crds=$("$KUBECTL" get crds --output name --request-timeout 30s); then
    while read -r crd project; do
      grep -q "/$crd\$" <<<"$crds" || missing+=("$project on the management cluster (CRD $crd)")
    done <<'END'
clusters.cluster.x-k8s.io Cluster API
metal3machines.infrastructure.cluster.x-k8s.io CAPM3
baremetalhosts.metal3.io the baremetal-operator
infraenvs.agent-install.openshift.io the Assisted Installer
clusterdeployments.hive.openshift.io Hive's API
END
    if [[ ${OVERLAY:-config/default} == config/default ]] && ! grep -q '/certificates.cert-manager.io$' <<<"$crds"; then
      missing+=("cert-manager on the management cluster, or OVERLAY=config/openshift")
    fi
  else
    missing+=("a management cluster that answers to KUBECONFIG")
  fi
fi

if [[ -n ${REMOTE_HOSTNAME:-} && -n ${REMOTE_USERNAME:-} && -n ${REMOTE_HOST_NETWORK_INTERFACE:-} ]] && has ssh; then
  if report=$(hack/libvirt/remote.sh check); then
    [[ -z $report ]] || mapfile -t -O "${#missing[@]}" missing <<<"$report"
  else
    missing+=("SSH and sudo without a password for $REMOTE_USERNAME@$REMOTE_HOSTNAME")
  fi
fi

((${#missing[@]} == 0)) || fail "test-e2e needs:$(printf '\n  %s' "${missing[@]}")"
