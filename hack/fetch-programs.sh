#!/usr/bin/env bash
# Puts the real programs that some tests check us against in .tools/bin. A test whose program cannot be had here says
# that it was skipped.
#
# TOOLS_DIR          where they go, in place of .tools
# REQUIRE_PROGRAMS   set it to fail instead, here and in those tests
set -euo pipefail

tools=${TOOLS_DIR:-$(dirname "${BASH_SOURCE[0]}")/../.tools}
mkdir -p "$tools/bin"
tools=$(cd "$tools" && pwd)

from_conda() {
  rm -rf "$tools/clients"
  micromamba create --yes --quiet --prefix "$tools/clients" --channel conda-forge openshift-cli=4.20.2 skopeo=1.22.0 &&
    ln -sf ../clients/bin/{oc,skopeo} "$tools/bin/"
}

# The packages are only unpacked: installing them takes root, and starts a registry.
from_debian() (
  staging=$(mktemp -d)
  trap 'rm -rf "$staging"' EXIT
  apt=(apt-get -qq -o "Dir::State::Lists=$staging" -o "Dir::Cache=$staging" -o "APT::Sandbox::User=$(id -un)")
  cd "$staging" && mkdir partial && "${apt[@]}" update && "${apt[@]}" download docker-registry ignition || exit
  for package in ./*.deb; do
    dpkg-deb --extract "$package" root
  done
  install root/usr/bin/{docker-registry,ignition-validate} "$tools/bin/"
)

# It needs the rest of systemd beside it.
from_system() {
  ln -sf "$(command -v systemd-analyze)" "$tools/bin/systemd-analyze"
}

fetch() {
  local source=$1 needs=$2 program
  shift 2
  for program in "$@"; do
    [[ -x $tools/bin/$program ]] && continue
    command -v "$needs" >/dev/null && "$source" && return
    echo "fetch-programs: cannot get $* (it takes $needs), so their tests are skipped" >&2
    [[ -z ${REQUIRE_PROGRAMS:-} ]]
    return
  done
}

fetch from_conda micromamba oc skopeo
fetch from_debian apt-get docker-registry ignition-validate
fetch from_system systemd-analyze systemd-analyze
