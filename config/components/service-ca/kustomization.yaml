# Takes the webhook certificates from OpenShift's service CA, so that cert-manager is not needed.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      group: cert-manager.io
      labelSelector: cluster.x-k8s.io/provider in (bootstrap-openshift-agent, control-plane-openshift-agent)
    patch: |
      $patch: delete
      apiVersion: cert-manager.io/v1
      kind: Certificate
      metadata:
        name: every-one
  - target: {kind: Service, name: openshift-agent-bootstrap}
    patch: |
      apiVersion: v1
      kind: Service
      metadata:
        name: openshift-agent-bootstrap
        annotations:
          service.beta.openshift.io/serving-cert-secret-name: openshift-agent-bootstrap-webhook-cert
  - target: {kind: Service, name: openshift-agent-controlplane}
    patch: |
      apiVersion: v1
      kind: Service
      metadata:
        name: openshift-agent-controlplane
        annotations:
          service.beta.openshift.io/serving-cert-secret-name: openshift-agent-controlplane-webhook-cert
  - target:
      kind: CustomResourceDefinition
      name: openshiftassisted.*
      annotationSelector: cert-manager.io/inject-ca-from
    patch: |
      - {op: remove, path: /metadata/annotations/cert-manager.io~1inject-ca-from}
      - {op: add, path: /metadata/annotations/service.beta.openshift.io~1inject-cabundle, value: "true"}
