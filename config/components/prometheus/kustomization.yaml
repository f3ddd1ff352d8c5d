# Scraping and alerts for both providers. Needs the Prometheus operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - bootstrap-monitor.yaml
  - controlplane-monitor.yaml
  - alerts.yaml
  - metrics-reader.yaml
# Grafana's sidecar finds a dashboard by this label.
configMapGenerator:
  - name: openshift-agent-dashboard
    namespace: capi-agent-controlplane-system
    files: [dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
