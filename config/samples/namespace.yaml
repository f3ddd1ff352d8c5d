apiVersion: v1
kind: Namespace
metadata:
  name: demo
---
apiVersion: v1
kind: Secret
metadata:
  name: pull-secret
type: kubernetes.io/dockerconfigjson
stringData:
  # Yours is at https://console.redhat.com/openshift/install/pull-secret
  .dockerconfigjson: '{"auths": {"quay.io": {"auth": "ZGVtbzpyZXBsYWNlLW1l"}}}'
