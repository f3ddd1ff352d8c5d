#!/usr/bin/env bash
# Puts those of shellcheck, actionlint, cargo-deny, ruff, mypy and promtool that are not on the PATH in .tools/lint/bin.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$PWD/.tools/lint
PATH=$PATH:$prefix/bin

if ! hash shellcheck actionlint cargo-deny 2>/dev/null; then
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge shellcheck actionlint cargo-deny
fi

# mypy has to see the libraries that the code imports.
if [[ ! -x $prefix/bin/mypy ]]; then
  micromamba create --yes --quiet --prefix "$prefix-python" --channel conda-forge \
    python=3.11 ruff mypy cryptography types-pyyaml types-requests
  mkdir -p "$prefix/bin" && ln -sf "$prefix-python"/bin/{ruff,mypy} "$prefix/bin/"
fi

# conda-forge's prometheus lacks promtool. Debian's package is only unpacked, because installing it starts a server.
if ! hash promtool 2>/dev/null; then
  staging=$(mktemp -d)
  trap 'rm -rf "$staging"' EXIT
  cd "$staging"
  ((EUID != 0)) || apt-get update -qq
  # Older releases have no package of its own for it.
  apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus
  dpkg-deb --extract ./*.deb .
  install -D usr/bin/promtool "$prefix/bin/promtool"
fi
