apiVersion: v1
kind: Service
metadata:
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
spec:
  # A manager is ready once its caches are full, and filling them can itself need conversion.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: openshift-agent-controlplane
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
spec:
  issuerRef: {kind: Issuer, name: openshift-agent-controlplane}
  secretName: openshift-agent-controlplane-webhook-cert
  # A certificate with an empty issuer name is not valid X.509.
  commonName: openshift-agent-controlplane
  dnsNames:
    - openshift-agent-controlplane.capi-agent-controlplane-system.svc
