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
    # The metrics that name clusters. Their label namespace is the cluster's, and the certificate is self-signed.
    - port: diagnostics
      scheme: https
      honorLabels: true
      tlsConfig: {insecureSkipVerify: true}
      authorization:
        credentials: {name: openshift-agent-metrics-reader, key: token}
