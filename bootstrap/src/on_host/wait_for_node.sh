#!/bin/bash
# Waits up to ten minutes for the API to answer and for this host's Node to exist. $1 is the kubeconfig.
set -euo pipefail

node=$(hostname | tr '[:upper:]' '[:lower:]')
ask() { kubectl --kubeconfig="$1" --request-timeout=10s get "${@:2}" >/dev/null 2>&1; }

until ask "$1" --raw /readyz && ask "$1" node "$node"; do
  if ((SECONDS >= 600)); then
    echo "Node $node did not appear through $1 within 600 s" >&2
    exit 1
  fi
  sleep 10
done
