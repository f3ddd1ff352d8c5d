# The class, and one site made from it. The namespace must exist, with the Secret pull-secret and the BareMetalHosts:
# three labelled pool=site-1-control-plane, and two labelled pool=site-1-workers. ../hosts.yaml shows the rest.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sites
resources:
  - ../../templates/clusterclass
  - cluster.yaml
