  arbiter:
    machineTemplate:
      spec:
        infrastructureRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: Metal3MachineTemplate
          name: "${CLUSTER_NAME}-arbiter"
