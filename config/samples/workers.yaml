apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: demo-workers
spec:
  clusterName: demo
  replicas: 2
  # A changed template replaces no installed host.
  rollout:
    strategy:
      type: OnDelete
  selector:
    matchLabels:
      example.com/group: demo-workers
  template:
    metadata:
      labels:
        example.com/group: demo-workers
    spec:
      clusterName: demo
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: OpenshiftAssistedConfigTemplate
          name: demo-workers
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: demo-workers
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
kind: OpenshiftAssistedConfigTemplate
metadata:
  name: demo-workers
spec:
  template:
    spec:
      nodeRegistration:
        name: $METADATA_NAME
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3MachineTemplate
metadata:
  name: demo-workers
spec:
  template:
    spec:
      hostSelector:
        matchLabels:
          example.com/role: worker
      image:
        # The provider replaces this URL on each machine with that machine's own discovery ISO.
        url: https://example.invalid/placeholder.iso
        format: live-iso
        checksum: ""
