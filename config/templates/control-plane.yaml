apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
kind: OpenshiftAssistedControlPlane
metadata:
  name: "${CLUSTER_NAME}"
spec:
  distributionVersion: "${OPENSHIFT_VERSION}"
  replicas: @REPLICAS@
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
