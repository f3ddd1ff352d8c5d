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
        url: "${IMAGE_URL}"
        checksum: "${IMAGE_CHECKSUM}"
        checksumType: "${IMAGE_CHECKSUM_TYPE:=sha256}"
        format: "${IMAGE_FORMAT:=qcow2}"
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
kind: OpenshiftAssistedControlPlane
metadata:
  name: "${CLUSTER_NAME}"
spec:
  distributionVersion: "${OPENSHIFT_VERSION}"
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  config:
    baseDomain: "${BASE_DOMAIN}"
    apiVIPs: ["${API_VIP}"]
    ingressVIPs: ["${INGRESS_VIP}"]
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
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3MachineTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
      hostSelector:
        matchLabels:
          "${HOST_POOL_LABEL:=pool}": "${CLUSTER_NAME}-workers"
      image:
        url: "${IMAGE_URL}"
        checksum: "${IMAGE_CHECKSUM}"
        checksumType: "${IMAGE_CHECKSUM_TYPE:=sha256}"
        format: "${IMAGE_FORMAT:=qcow2}"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${WORKER_MACHINE_COUNT}
  # A changed template replaces no installed host.
  rollout:
    strategy:
      type: OnDelete
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: "${CLUSTER_NAME}-workers"
  template:
    metadata:
      labels:
        cluster.x-k8s.io/deployment-name: "${CLUSTER_NAME}-workers"
    spec:
      clusterName: "${CLUSTER_NAME}"
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: OpenshiftAssistedConfigTemplate
          name: "${CLUSTER_NAME}-workers"
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: "${CLUSTER_NAME}-workers"
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
kind: OpenshiftAssistedConfigTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
      nmStateConfigLabelSelector: ${NMSTATE_SELECTOR:=null}
      sshAuthorizedKey: "${SSH_AUTHORIZED_KEY}"
      nodeRegistration:
        name: $METADATA_NAME
