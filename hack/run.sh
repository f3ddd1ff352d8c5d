#!/usr/bin/env bash
# Runs both providers from the directory $1 against the current cluster, until either ends. Other arguments go to both.
set -euo pipefail
# shellcheck source=hack/common.sh
source "$(dirname "$0")/common.sh"

directory=$1
shift
# These processes take no Lease, so they would act alongside deployed ones.
deployed=$("$KUBECTL" get deployments --all-namespaces \
  --selector 'cluster.x-k8s.io/provider in (bootstrap-openshift-agent,control-plane-openshift-agent)' \
  --output 'jsonpath={.items[?(@.spec.replicas>0)].metadata.name}')
[[ -z $deployed ]] || fail "Scale these Deployments to 0 first: $deployed"

pids=()
trap 'kill "${pids[@]}" 2>/dev/null || true; wait' EXIT
for provider in bootstrap controlplane; do
  # The two would ask for the same ports.
  "$directory/openshift-agent-$provider" \
    --webhook-port=0 --health-probe-bind-address=0 --metrics-bind-address=0 "$@" &
  pids+=($!)
done
wait -n
