# Scraping and alerts for both providers. Needs the Prometheus operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - bootstrap-monitor.yaml
  - controlplane-monitor.yaml
  - alerts.yaml
