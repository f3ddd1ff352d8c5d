#!/bin/bash
# Names the host before the installer's agent reports its name.
set -euo pipefail

node_name=
# shellcheck source=/dev/null
. /etc/openshift-agent/node.env
[ -z "$node_name" ] || hostnamectl set-hostname -- "$node_name"
