#!/bin/bash
# Turns the config drive's metadata into METADATA_ variables, in a file that is safe to source.
set -euo pipefail

# On Metal3 the provider has written the file, since a live ISO has no config drive.
[ ! -e /etc/metadata_env ] || exit 0

drive=$(mktemp -d)
mount -o ro -L config-2 "$drive"
trap 'umount "$drive"' EXIT
jq -r 'to_entries[]
  | (.key | ascii_upcase | gsub("[^A-Z0-9]"; "_")) as $name
  | (.value | tostring | if test("\\A[A-Za-z0-9_./:@,+-]*\\z") then . else @sh end) as $value
  | "METADATA_\($name)=\($value)"' "$drive/openstack/latest/meta_data.json" >/etc/metadata_env.new
mv /etc/metadata_env.new /etc/metadata_env
