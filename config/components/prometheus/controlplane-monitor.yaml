apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
spec:
  # The alerts know the providers by this job name.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: openshift-agent-controlplane
  podMetricsEndpoints:
    - port: metrics
