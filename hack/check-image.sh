#!/usr/bin/env bash
# Checks that the image $1 is small, and that both providers start in it as confined as in their Pods.
set -euo pipefail

image=$1 tool=${CONTAINER_TOOL:-docker}
size=$("$tool" image inspect --format '{{.Size}}' "$image")
if ((size >= 64000000)); then
  echo "$image has $size bytes, and the limit is 64 MB." >&2
  exit 1
fi
for provider in bootstrap controlplane; do
  "$tool" run --rm --read-only --cap-drop ALL --network none "$image" "/openshift-agent-$provider" --help >/dev/null
done
