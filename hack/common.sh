# shellcheck shell=bash
# What the scripts share. Sourcing it changes to the repository's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

version=v$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
placeholder=localhost/openshift-agent

fail() {
  echo "$*" >&2
  exit 1
}

# The pinned kubectl is preferred, because the order of kustomize's output depends on its version.
if [[ -z ${KUBECTL:-} ]]; then
  KUBECTL=${TOOLS_DIR:-.tools}/bin/kubectl
  [[ -x $KUBECTL ]] || KUBECTL=kubectl
fi

# Builds a kustomization, with IMG as the image.
render() {
  local image=${IMG:-$placeholder:$version}
  [[ $image =~ ^[a-zA-Z0-9][a-zA-Z0-9._:/@-]*$ ]] || fail "IMG=$image is not the name of an image"
  "$KUBECTL" kustomize "$1" | sed "s|image: $placeholder:.*|image: $image|"
}
