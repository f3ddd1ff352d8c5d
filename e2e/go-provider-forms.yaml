# A site as users of the Go provider write one: a disk image, names and labels from Metal3's metadata, the pull secret
# and the SSH key in both places, and no field that only we have.
apiVersion: v1
kind: Secret
metadata: {name: registry-logins}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"auth": "b3BlcmF0b3I6bm90LWEtcmVhbC1vbmU="}}}'
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: depot}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [172.20.0.0/18]}
    services: {cidrBlocks: [10.100.0.0/16]}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: OpenshiftAssistedControlPlane, name: depot}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: depot}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3Cluster
metadata: {name: depot}
spec:
  controlPlaneEndpoint: {host: depot.example.com, port: 6443}
  noCloudProvider: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3DataTemplate
metadata: {name: depot}
spec: {clusterName: depot}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3MachineTemplate
metadata: {name: depot}
spec:
  nodeReuse: false
  template:
    spec:
      automatedCleaningMode: disabled
      dataTemplate: {name: depot}
      image:
        url: https://files.example.com/rhcos.qcow2
        checksum: https://files.example.com/rhcos.qcow2.sha256
        checksumType: sha256
        format: qcow2
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
kind: OpenshiftAssistedControlPlane
metadata: {name: depot}
spec:
  distributionVersion: 4.20.0
  replicas: 3
  machineTemplate:
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3MachineTemplate, name: depot}
  config:
    baseDomain: example.com
    apiVIPs: [192.168.222.40]
    ingressVIPs: [192.168.222.41]
    pullSecretRef: {name: registry-logins}
    sshAuthorizedKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA operator@example.com
  openshiftAssistedConfigSpec:
    pullSecretRef: {name: registry-logins}
    sshAuthorizedKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA operator@example.com
    nodeRegistration:
      name: $METADATA_NAME
      kubeletExtraLabels: [metal3.io/uuid=$METADATA_UUID]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
kind: OpenshiftAssistedConfigTemplate
metadata: {name: depot-workers}
spec:
  template:
    spec:
      pullSecretRef: {name: registry-logins}
      sshAuthorizedKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA operator@example.com
      nodeRegistration:
        name: $METADATA_NAME
        kubeletExtraLabels: [metal3.io/uuid=$METADATA_UUID]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: depot-workers}
spec:
  clusterName: depot
  replicas: 1
  selector:
    matchLabels: {cluster.x-k8s.io/cluster-name: depot}
  template:
    metadata:
      labels: {cluster.x-k8s.io/cluster-name: depot}
    spec:
      clusterName: depot
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: OpenshiftAssistedConfigTemplate, name: depot-workers}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3MachineTemplate, name: depot}
