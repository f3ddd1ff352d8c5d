# A control plane joins with spec.upgrade.policyRef.name: edge. See docs/fleet.md.
apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
kind: OpenshiftAssistedUpgradePolicy
metadata:
  name: edge
spec:
  namespaceSelector: {}
  maxFailures: 0
  waves:
    - name: canary
      selector:
        matchLabels: {ring: canary}
      soakSeconds: 86400
    - name: rest
      maxConcurrent: "10%"
