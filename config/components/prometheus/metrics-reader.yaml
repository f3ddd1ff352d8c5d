apiVersion: v1
kind: ServiceAccount
metadata:
  name: openshift-agent-metrics-reader
  namespace: capi-agent-controlplane-system
---
apiVersion: v1
kind: Secret
metadata:
  name: openshift-agent-metrics-reader
  namespace: capi-agent-controlplane-system
  annotations:
    kubernetes.io/service-account.name: openshift-agent-metrics-reader
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capi-agent-controlplane-system-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capi-agent-controlplane-system-metrics-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capi-agent-controlplane-system-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: openshift-agent-metrics-reader, namespace: capi-agent-controlplane-system}
