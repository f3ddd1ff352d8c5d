apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3MachineTemplate
metadata:
  name: "${CLUSTER_NAME}-@POOL@"
spec:
  template:
    spec:
      hostSelector:
        matchLabels:
          "${HOST_POOL_LABEL:=pool}": "${CLUSTER_NAME}-@POOL@"
      image:
        url: "${IMAGE_URL}"
        checksum: "${IMAGE_CHECKSUM}"
        checksumType: "${IMAGE_CHECKSUM_TYPE:=sha256}"
        format: "${IMAGE_FORMAT:=qcow2}"
