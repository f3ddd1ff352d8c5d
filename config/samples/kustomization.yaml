# Three control-plane nodes and two workers. For real hardware, replace the values that the comments point at.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: demo
resources:
  - namespace.yaml
  - hosts.yaml
  - cluster.yaml
  - workers.yaml
