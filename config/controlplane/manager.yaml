apiVersion: v1
kind: Namespace
metadata:
  name: capi-agent-controlplane-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
---
# clusterctl removes cluster-wide objects only if their names start with the provider's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capi-agent-controlplane-system-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capi-agent-controlplane-system-manager}
subjects:
  - {kind: ServiceAccount, name: openshift-agent-controlplane, namespace: capi-agent-controlplane-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: openshift-agent-controlplane-leader-election
  namespace: capi-agent-controlplane-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: openshift-agent-controlplane-leader-election
  namespace: capi-agent-controlplane-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: openshift-agent-controlplane-leader-election}
subjects:
  - {kind: ServiceAccount, name: openshift-agent-controlplane, namespace: capi-agent-controlplane-system}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: openshift-agent-controlplane
  template:
    metadata:
      labels:
        app.kubernetes.io/name: openshift-agent-controlplane
    spec:
      serviceAccountName: openshift-agent-controlplane
      terminationGracePeriodSeconds: 15
      # No user is named, so that OpenShift can pick one. Elsewhere the image's own applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: localhost/openshift-agent:v0.1.0
          command: [/openshift-agent-controlplane]
          args: [--leader-elect, "--diagnostics-address=:8443"]
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: diagnostics, containerPort: 8443}
            - {name: health, containerPort: 8081}
            - {name: webhook, containerPort: 9443}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: webhook-cert, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
      volumes:
        # Optional, because only conversion needs it. The manager picks it up when it appears.
        - name: webhook-cert
          secret: {secretName: openshift-agent-controlplane-webhook-cert, optional: true}
