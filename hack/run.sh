#!/usr/bin/env bash
# Runs both providers from the directory $1 against the current cluster, until either ends. Other arguments go to both.
set -euo pipefail

directory=$1
shift
pids=()
trap 'kill "${pids[@]}" 2>/dev/null || true; wait' EXIT
for provider in bootstrap controlplane; do
  # The two would ask for the same ports.
  "$directory/openshift-agent-$provider" \
    --webhook-port=0 --health-probe-bind-address=0 --metrics-bind-address=0 "$@" &
  pids+=($!)
done
wait -n
