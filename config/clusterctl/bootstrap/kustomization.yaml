# The bootstrap provider with its settings as clusterctl variables. The control plane has none.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../bootstrap
patches:
  - path: variables.yaml
