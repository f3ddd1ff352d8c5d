apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: edge}
spec:
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: OpenshiftAssistedControlPlane, name: edge}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: edge}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3Cluster
metadata: {name: edge}
spec:
  controlPlaneEndpoint: {host: api.edge.example.com, port: 6443}
  noCloudProvider: true
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
kind: OpenshiftAssistedControlPlane
metadata: {name: edge}
spec:
  distributionVersion: 4.20.0
  replicas: 1
  config:
    baseDomain: example.com
    pullSecretRef: {name: pull-secret}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3MachineTemplate, name: edge}
  openshiftAssistedConfigSpec:
    nodeRegistration: {name: $METADATA_NAME}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: edge-workers}
spec:
  clusterName: edge
  replicas: 1
  # A commit that changes the template replaces no installed host.
  rollout:
    strategy: {type: OnDelete}
  selector:
    matchLabels: {example.com/group: edge-workers}
  template:
    metadata:
      labels: {example.com/group: edge-workers}
    spec:
      clusterName: edge
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: OpenshiftAssistedConfigTemplate, name: edge}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3MachineTemplate, name: edge}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
kind: OpenshiftAssistedConfigTemplate
metadata: {name: edge}
spec:
  template:
    spec:
      nodeRegistration: {name: $METADATA_NAME}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3MachineTemplate
metadata: {name: edge}
spec:
  template:
    spec:
      hostSelector:
        matchLabels: {pool: edge}
      # The provider puts each discovery ISO's URL in the machine, and leaves this template alone.
      image: {url: "https://example.invalid/placeholder.iso", format: live-iso, checksum: ""}
