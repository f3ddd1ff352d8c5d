---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=10.128.0.0/14}"]
    services:
      cidrBlocks: ["${SERVICE_CIDR:=172.30.0.0/16}"]
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: OpenshiftAssistedControlPlane
    name: "${CLUSTER_NAME}"
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: Metal3Cluster
    name: "${CLUSTER_NAME}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  controlPlaneEndpoint:
    host: "api.${CLUSTER_NAME}.${BASE_DOMAIN}"
    port: 6443
  noCloudProvider: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3MachineTemplate
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  template:
    spec:
      hostSelector:
        matchLabels:
          "${HOST_POOL_LABEL:=pool}": "${CLUSTER_NAME}-control-plane"
      image:
        # The provider replaces this URL on each machine with that machine's own discovery ISO.
        url: https://example.invalid/placeholder.iso
        format: live-iso
        # Some releases of Metal3 require the field, even for an ISO.
        checksum: ""
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
kind: OpenshiftAssistedControlPlane
metadata:
  name: "${CLUSTER_NAME}"
spec:
  distributionVersion: "${OPENSHIFT_VERSION}"
  replicas: 1
  config:
    baseDomain: "${BASE_DOMAIN}"
    pullSecretRef:
      name: "${PULL_SECRET_NAME:=pull-secret}"
    sshAuthorizedKey: "${SSH_AUTHORIZED_KEY}"
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: "${CLUSTER_NAME}-control-plane"
  openshiftAssistedConfigSpec:
    nmStateConfigLabelSelector: ${NMSTATE_SELECTOR:=null}
    sshAuthorizedKey: "${SSH_AUTHORIZED_KEY}"
    nodeRegistration:
      # Without braces, clusterctl leaves this for the provider, which puts in the host's name.
      name: $METADATA_NAME
