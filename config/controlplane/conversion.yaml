apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: every-one
  annotations:
    cert-manager.io/inject-ca-from: capi-agent-controlplane-system/openshift-agent-controlplane
spec:
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {name: openshift-agent-controlplane, namespace: capi-agent-controlplane-system, path: /convert, port: 443}
