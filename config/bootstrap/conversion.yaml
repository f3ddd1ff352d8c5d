apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: every-one
  annotations:
    cert-manager.io/inject-ca-from: capi-agent-bootstrap-system/openshift-agent-bootstrap
spec:
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {name: openshift-agent-bootstrap, namespace: capi-agent-bootstrap-system, path: /convert, port: 443}
