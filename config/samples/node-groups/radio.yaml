apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: edge-radio}
spec:
  clusterName: edge
  replicas: 1
  rollout:
    strategy: {type: OnDelete}
  selector:
    matchLabels: {example.com/group: edge-radio}
  template:
    metadata:
      labels: {example.com/group: edge-radio}
    spec:
      clusterName: edge
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: OpenshiftAssistedConfigTemplate, name: edge-radio}
      # The hosts of the other workers. A template of its own could select others.
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3MachineTemplate, name: edge}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
kind: OpenshiftAssistedConfigTemplate
metadata: {name: edge-radio}
spec:
  template:
    spec:
      machineConfigPool: radio
      kernelArguments:
        - {value: intel_iommu=on}
      nodeRegistration:
        name: $METADATA_NAME
        kubeletExtraLabels: [example.com/radio=5g, node-role.kubernetes.io/ran]
        taints:
          - {key: example.com/radio, value: 5g, effect: NoSchedule}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: edge-2
  labels: {pool: edge}
  annotations: {inspect.metal3.io: disabled}
spec:
  online: true
  bootMACAddress: "52:54:00:00:01:02"
  bmc: {address: "redfish-virtualmedia://bmc-edge-2.example.com/redfish/v1/Systems/1", credentialsName: bmc-login}
