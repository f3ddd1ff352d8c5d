# The field names of the other kinds that make up a cluster, as of Cluster API 1.14, CAPM3 1.14 and
# baremetal-operator 0.14. A list is written as its entry, and `any` is not looked into.
metadata:
  {annotations: any, creationTimestamp: any, deletionGracePeriodSeconds: any, deletionTimestamp: any, finalizers: any,
   generateName: any, generation: any, labels: any, managedFields: any, name: any, namespace: any, ownerReferences: any,
   resourceVersion: any, selfLink: any, uid: any}

shared:
  - &meta {annotations: any, labels: any}
  - &ref {apiGroup: any, kind: any, name: any}
  - &oldRef {apiVersion: any, fieldPath: any, kind: any, name: any, namespace: any, resourceVersion: any, uid: any}
  - &named {name: any, namespace: any}
  - &endpoint {host: any, port: any}
  - &requirement {key: any, operator: any, values: any}
  - &selector {matchLabels: any, matchExpressions: *requirement}
  - &deletion {nodeDeletionTimeoutSeconds: any, nodeDrainTimeoutSeconds: any, nodeVolumeDetachTimeoutSeconds: any}
  - &timeouts {nodeDeletionTimeout: any, nodeDrainTimeout: any, nodeVolumeDetachTimeout: any}
  - &cluster
    availabilityGates: any
    clusterNetwork: {apiServerPort: any, serviceDomain: any, pods: {cidrBlocks: any}, services: {cidrBlocks: any}}
    controlPlaneEndpoint: *endpoint
    paused: any
  - &members {metadata: *meta, readinessGates: any, replicas: any, rollout: any, taints: any, variables: {overrides: any}}
  - &group {<<: *members, class: any, failureDomain: any, minReadySeconds: any, name: any}
  - &deployment {clusterName: any, paused: any, replicas: any, selector: *selector}
  - &machine {clusterName: any, failureDomain: any, providerID: any, readinessGates: any, taints: any, version: any}
  - &image {checksum: any, checksumType: any, url: any}
  - &metal3Machine
    {automatedCleaningMode: any, customDeploy: {method: any}, failureDomain: any, hostSelector: *selector,
     metaData: *named, networkData: *named, providerID: any, userData: *named}
  - &metal3Cluster {cloudProviderEnabled: any, controlPlaneEndpoint: *endpoint, failureDomains: any}

kinds:
  Secret:
    v1: {data: any, immutable: any, stringData: any, type: any}
  ConfigMap:
    v1: {binaryData: any, data: any, immutable: any}
  ClusterClass:
    cluster.x-k8s.io/v1beta1: {spec: any}
    cluster.x-k8s.io/v1beta2: {spec: any}
  Cluster:
    cluster.x-k8s.io/v1beta1:
      spec:
        <<: *cluster
        controlPlaneRef: *oldRef
        infrastructureRef: *oldRef
        topology:
          class: any
          classNamespace: any
          controlPlane: {<<: [*members, *timeouts], machineHealthCheck: any}
          rolloutAfter: any
          variables: {definitionFrom: any, name: any, value: any}
          version: any
          workers:
            machineDeployments: {<<: [*group, *timeouts], machineHealthCheck: any, strategy: any}
            machinePools: any
    cluster.x-k8s.io/v1beta2:
      spec:
        <<: *cluster
        controlPlaneRef: *ref
        infrastructureRef: *ref
        topology:
          classRef: *named
          controlPlane: {<<: *members, deletion: *deletion, healthCheck: any}
          variables: {name: any, value: any}
          version: any
          workers:
            machineDeployments: {<<: *group, deletion: any, healthCheck: any}
            machinePools: any
  MachineDeployment:
    cluster.x-k8s.io/v1beta1:
      spec:
        <<: *deployment
        machineNamingStrategy: any
        minReadySeconds: any
        progressDeadlineSeconds: any
        revisionHistoryLimit: any
        rolloutAfter: any
        strategy: any
        template:
          metadata: *meta
          spec:
            <<: [*machine, *timeouts]
            bootstrap: {configRef: *oldRef, dataSecretName: any}
            infrastructureRef: *oldRef
    cluster.x-k8s.io/v1beta2:
      spec:
        <<: *deployment
        deletion: {order: any}
        machineNaming: {template: any}
        remediation: {maxInFlight: any}
        rollout: {after: any, strategy: {type: any, rollingUpdate: {maxSurge: any, maxUnavailable: any}}}
        template:
          metadata: *meta
          spec:
            <<: *machine
            bootstrap: {configRef: *ref, dataSecretName: any}
            deletion: *deletion
            infrastructureRef: *ref
            minReadySeconds: any
  Metal3Cluster:
    infrastructure.cluster.x-k8s.io/v1beta1:
      spec: {<<: *metal3Cluster, noCloudProvider: any}
    infrastructure.cluster.x-k8s.io/v1beta2:
      # OpenShift's CAPM3 has kept this field of v1beta1, and an image's format too.
      spec: {<<: *metal3Cluster, noCloudProvider: any}
  Metal3MachineTemplate:
    infrastructure.cluster.x-k8s.io/v1beta1:
      spec:
        nodeReuse: any
        template:
          spec: {<<: *metal3Machine, dataTemplate: *oldRef, image: {<<: *image, format: any}}
    infrastructure.cluster.x-k8s.io/v1beta2:
      spec:
        nodeReuse: any
        template:
          metadata: *meta
          spec: {<<: *metal3Machine, dataTemplate: *named, image: {<<: *image, diskFormat: any, format: any}}
  BareMetalHost:
    metal3.io/v1alpha1:
      spec:
        architecture: any
        automatedCleaningMode: any
        bmc: {address: any, credentialsName: any, disableCertificateVerification: any}
        bootMACAddress: any
        bootMode: any
        consumerRef: any
        customDeploy: {method: any}
        description: any
        disablePowerOff: any
        externallyProvisioned: any
        firmware: any
        hardwareProfile: any
        image: any
        inspectionMode: any
        metaData: *named
        networkData: *named
        networkInterfaces: any
        online: any
        preprovisioningNetworkDataName: any
        raid: any
        rootDeviceHints:
          {deviceName: any, hctl: any, minSizeGigabytes: any, model: any, rotational: any, serialNumber: any, vendor: any,
           wwn: any, wwnVendorExtension: any, wwnWithExtension: any}
        taints: any
        userData: *named
