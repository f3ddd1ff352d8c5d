#!/usr/bin/env bash
# Puts the providers on the current cluster, or takes them off. OVERLAY is the kustomization to use.
set -euo pipefail
# shellcheck source=hack/common.sh
source "$(dirname "$0")/common.sh"

manifests=$(render "${OVERLAY:-config/default}")

# The documents that are CRDs (1), or the others (0).
documents() {
  awk -v wanted="$1" '
    function flush() { if (crd == wanted) printf "---\n%s", text; text = ""; crd = 0 }
    BEGIN { crd = 0 }
    $0 == "---" { flush(); next }
    $0 == "kind: CustomResourceDefinition" { crd = 1 }
    { text = text $0 "\n" }
    END { flush() }' <<<"$manifests"
}

# Deleting a CRD deletes its objects, and with them the clusters. A list that fails stops the script too.
refuse_while_in_use() {
  local crds crd objects
  crds=$(documents 1 | "$KUBECTL" get --ignore-not-found --output name --filename -)
  for crd in $crds; do
    objects=$("$KUBECTL" get "${crd#*/}" --all-namespaces \
      --output 'jsonpath={range .items[*]}  {.kind} {.metadata.namespace}/{.metadata.name}{"\n"}{end}')
    [[ -z $objects ]] || fail "The CRDs stay, because these objects would be deleted with them:"$'\n'"$objects"
  done
}

case ${1:-} in
  install-all) documents 1 | "$KUBECTL" apply --filename - ;;
  deploy) "$KUBECTL" apply --filename - <<<"$manifests" ;;
  undeploy) documents 0 | "$KUBECTL" delete --ignore-not-found --filename - ;;
  uninstall)
    refuse_while_in_use
    documents 1 | "$KUBECTL" delete --ignore-not-found --filename -
    ;;
  *) fail "usage: $0 install-all|deploy|undeploy|uninstall" ;;
esac
