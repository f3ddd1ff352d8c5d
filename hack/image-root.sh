#!/usr/bin/env bash
# Fills the directory $2 with the image's files: the providers from $1, the libraries they load, and the public CAs.
set -euo pipefail

binaries=$1 root=$2
for provider in bootstrap controlplane; do
  binary=$binaries/openshift-agent-$provider
  install -D "$binary" "$root/openshift-agent-$provider"
  ldd "$binary" | awk '{ path = $2 == "=>" ? $3 : $1 } path ~ /^\// { print path }' | while read -r library; do
    install -D "$library" "$root$library"
  done
done
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
