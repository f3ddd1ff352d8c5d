apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
spec:
  # The alerts know the providers by this job name.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: openshift-agent-bootstrap
  podMetricsEndpoints:
    - port: metrics
