apiVersion: v1
kind: Service
metadata:
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
spec:
  # A manager is ready once its caches are full, and filling them can itself need conversion.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: openshift-agent-bootstrap
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
spec:
  issuerRef: {kind: Issuer, name: openshift-agent-bootstrap}
  secretName: openshift-agent-bootstrap-webhook-cert
  # A certificate with an empty issuer name is not valid X.509.
  commonName: openshift-agent-bootstrap
  dnsNames:
    - openshift-agent-bootstrap.capi-agent-bootstrap-system.svc
