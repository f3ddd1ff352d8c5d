#!/usr/bin/env bash
# Puts the lab's pinned Kubernetes programs in .tools/bin, and jq, which the tests of the hosts' scripts run.
#
# TOOLS_DIR             where they go, in place of .tools
# TOOLS_SOURCE          "conda" or "download"; by default conda-forge if micromamba is installed
# KUBERNETES_BASE_URL   a mirror of https://dl.k8s.io/release
# ETCD_BASE_URL         a mirror of https://github.com/etcd-io/etcd/releases/download
# JQ_BASE_URL           a mirror of https://github.com/jqlang/jq/releases/download
set -euo pipefail

etcd_version=3.4.16
kubernetes_version=1.34.3
jq_version=1.8.1
etcd_programs=(etcd etcdctl)
kubernetes_programs=(kube-apiserver kube-controller-manager kubectl)
programs=("${etcd_programs[@]}" "${kubernetes_programs[@]}" jq)

tools=${TOOLS_DIR:-$(dirname "${BASH_SOURCE[0]}")/../.tools}
mkdir -p "$tools/bin"
tools=$(cd "$tools" && pwd)
pins="etcd $etcd_version, Kubernetes $kubernetes_version, jq $jq_version"

fail() {
  echo "fetch-tools: $*" >&2
  exit 1
}

up_to_date() {
  [[ -f $tools/versions && $(<"$tools/versions") == "$pins" ]] || return 1
  for program in "${programs[@]}"; do
    [[ -x $tools/bin/$program ]] || return 1
  done
}

from_conda() {
  rm -rf "$tools/conda"
  micromamba create --yes --quiet --prefix "$tools/conda" --channel conda-forge \
    "etcd=$etcd_version" "jq=$jq_version" \
    "kubernetes-server=$kubernetes_version" "kubernetes-client=$kubernetes_version" ||
    fail "micromamba failed; TOOLS_SOURCE=download uses the projects' own downloads"
  for program in "${programs[@]}"; do
    ln -sf "../conda/bin/$program" "$tools/bin/$program"
  done
}

download() {
  curl --fail --silent --show-error --location --retry 3 --output "$2" "$1" || fail "cannot download $1"
}

verify() {
  local actual
  actual=$(sha256sum <"$1" | cut -d' ' -f1)
  [[ $actual == "$2" ]] || fail "$(basename "$1") has checksum $actual, but its publisher says ${2:-nothing}"
}

from_downloads() {
  local arch
  case "$(uname -sm)" in
    "Linux x86_64") arch=amd64 ;;
    "Linux aarch64") arch=arm64 ;;
    *) fail "kube-apiserver is published only for Linux on x86_64 and aarch64" ;;
  esac
  staging=$(mktemp -d "$tools/staging.XXXXXX")
  trap 'rm -rf "$staging"' EXIT

  local base=${KUBERNETES_BASE_URL:-https://dl.k8s.io/release}/v$kubernetes_version/bin/linux/$arch
  for program in "${kubernetes_programs[@]}"; do
    download "$base/$program" "$staging/$program"
    download "$base/$program.sha256" "$staging/sum"
    verify "$staging/$program" "$(cut -d' ' -f1 "$staging/sum")"
  done

  local release=etcd-v$etcd_version-linux-$arch
  base=${ETCD_BASE_URL:-https://github.com/etcd-io/etcd/releases/download}/v$etcd_version
  download "$base/$release.tar.gz" "$staging/$release.tar.gz"
  download "$base/SHA256SUMS" "$staging/sum"
  verify "$staging/$release.tar.gz" "$(grep -F "$release.tar.gz" "$staging/sum" | cut -d' ' -f1)"
  tar -xzf "$staging/$release.tar.gz" -C "$staging" --no-same-owner --strip-components=1 \
    "${etcd_programs[@]/#/$release/}"

  base=${JQ_BASE_URL:-https://github.com/jqlang/jq/releases/download}/jq-$jq_version
  download "$base/jq-linux-$arch" "$staging/jq"
  download "$base/sha256sum.txt" "$staging/sum"
  verify "$staging/jq" "$(grep " jq-linux-$arch\$" "$staging/sum" | cut -d' ' -f1)"

  # Nothing is installed until everything has passed its check.
  for program in "${programs[@]}"; do
    chmod +x "$staging/$program"
    mv -f "$staging/$program" "$tools/bin/$program"
  done
}

up_to_date && exit 0
rm -f "$tools/versions"
echo "Fetching $pins into $tools/bin"
case ${TOOLS_SOURCE:-$(command -v micromamba >/dev/null && echo conda || echo download)} in
  conda) from_conda ;;
  download) from_downloads ;;
  *) fail "TOOLS_SOURCE must be conda or download" ;;
esac
echo "$pins" >"$tools/versions"
