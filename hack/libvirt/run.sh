#!/usr/bin/env bash
# Installs a real single-node cluster from the live ISO on a libvirt VM, and deletes it. A failure leaves all in place.
set -euo pipefail
# shellcheck source=hack/common.sh
source "$(dirname "$0")/../common.sh"

hack/libvirt/prerequisites.sh

namespace=openshift-agent-e2e cluster=e2e
uuid=0e2e0000-0000-4000-8000-000000000001 mac=52:54:00:0e:2e:01
password=$(head -c 18 /dev/urandom | base64)
address=$(hack/libvirt/remote.sh address)
# The management cluster must find the API at the hypervisor's address.
export BASE_DOMAIN=${BASE_DOMAIN:-${address//./-}.nip.io} OPENSHIFT_VERSION=${OPENSHIFT_VERSION:-4.20.0}

hub() { "$KUBECTL" --namespace "$namespace" "$@"; }

scratch=$(mktemp -d)
finish() {
  local status=$?
  rm -rf "$scratch"
  ((status != 0)) || return 0
  hub describe openshiftassistedcontrolplanes,openshiftassistedconfigs,baremetalhosts || true
  echo "Failed. To clean up, delete the Cluster, then the namespace $namespace, and run 'hack/libvirt/remote.sh down'." >&2
}
trap finish EXIT

hack/deploy.sh deploy
for provider in bootstrap controlplane; do
  "$KUBECTL" --namespace "capi-agent-$provider-system" rollout status "deployment/openshift-agent-$provider" --timeout 5m
done
hack/libvirt/remote.sh up "$cluster.$BASE_DOMAIN" "$uuid" "$mac" "$password"

"$KUBECTL" create namespace "$namespace"
hub create --filename - <<END
apiVersion: v1
kind: Secret
metadata: {name: pull-secret}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: "${PULLSECRET//[[:space:]]/}"}
---
apiVersion: v1
kind: Secret
metadata: {name: bmc-login}
stringData: {username: admin, password: "$password"}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: node
  labels: {pool: $cluster-control-plane}
  annotations: {inspect.metal3.io: disabled}
spec:
  online: true
  automatedCleaningMode: disabled
  bootMode: legacy
  bootMACAddress: "$mac"
  bmc:
    address: redfish-virtualmedia+http://$address:8000/redfish/v1/Systems/$uuid
    credentialsName: bmc-login
END
clusterctl generate cluster "$cluster" --target-namespace "$namespace" \
  --from dist/cluster-template-single-node-live-iso.yaml | hub create --filename -
hub annotate "clusters.cluster.x-k8s.io/$cluster" \
  "openshift-agent.cluster.x-k8s.io/erase-until=$(date --utc --date '+2 hours' +%FT%TZ)"
hub wait "clusters.cluster.x-k8s.io/$cluster" --for condition=Available --timeout 120m

hub get secret "$cluster-kubeconfig" --output 'jsonpath={.data.value}' | base64 --decode >"$scratch/kubeconfig"
workload() { "$KUBECTL" --kubeconfig "$scratch/kubeconfig" "$@"; }
workload wait nodes --all --for condition=Ready --timeout 10m
workload wait clusterversion/version --for condition=Available --timeout 30m
workload wait clusterversion/version --for "jsonpath={.status.desired.version}=$OPENSHIFT_VERSION" --timeout 1m

hub delete "clusters.cluster.x-k8s.io/$cluster" --timeout 30m
# Releasing the host needs its BMC login, so it goes before the namespace.
hub delete baremetalhost node --timeout 30m
"$KUBECTL" delete namespace "$namespace" --timeout 10m
hack/libvirt/remote.sh down
echo "Passed: OpenShift $OPENSHIFT_VERSION was installed and deleted."
