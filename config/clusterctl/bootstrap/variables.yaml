apiVersion: apps/v1
kind: Deployment
metadata:
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
spec:
  template:
    spec:
      containers:
        - name: manager
          # clusterctl takes an empty default for none at all, hence the "".
          env:
            - name: USE_INTERNAL_IMAGE_URL
              value: ${USE_INTERNAL_IMAGE_URL:=false}
            - name: LIVE_ISO_BOOTS_ONCE
              value: ${LIVE_ISO_BOOTS_ONCE:=false}
            - name: ASSISTED_SERVICE_NAME
              value: ${ASSISTED_SERVICE_NAME:=assisted-service}
            - name: ASSISTED_INSTALLER_NAMESPACE
              value: ${ASSISTED_INSTALLER_NAMESPACE:=""}
            - name: IMAGE_SERVICE_NAME
              value: ${IMAGE_SERVICE_NAME:=assisted-image-service}
            - name: IMAGE_SERVICE_NAMESPACE
              value: ${IMAGE_SERVICE_NAMESPACE:=""}
            - name: ASSISTED_CA_BUNDLE_NAME
              value: ${ASSISTED_CA_BUNDLE_NAME:=assisted-installer-ca}
            - name: ASSISTED_CA_BUNDLE_NAMESPACE
              value: ${ASSISTED_CA_BUNDLE_NAMESPACE:=assisted-installer}
            - name: ASSISTED_CA_BUNDLE_RESOURCE
              value: ${ASSISTED_CA_BUNDLE_RESOURCE:=secret}
            - name: ASSISTED_CA_BUNDLE_KEY
              value: ${ASSISTED_CA_BUNDLE_KEY:=ca.crt}
