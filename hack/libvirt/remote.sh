#!/usr/bin/env bash
# Runs one action of hypervisor.sh as root on the hypervisor.
set -euo pipefail

# The arguments travel with the script, so that no password shows in a command line.
{
  printf 'set --'
  printf ' %q' "$REMOTE_HOST_NETWORK_INTERFACE" "$@"
  echo
  cat "$(dirname "$0")/hypervisor.sh"
} | ssh -o BatchMode=yes -o ConnectTimeout=15 -l "$REMOTE_USERNAME" -- "$REMOTE_HOSTNAME" sudo -n bash -s
