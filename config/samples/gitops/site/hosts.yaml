apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: edge-0
  labels: {pool: edge}
  # Without this, Metal3 on a new management cluster would reboot the running node to inspect it.
  annotations: {inspect.metal3.io: disabled}
spec:
  # Metal3 sets this when it takes the host. With false here, each sync would switch a running node off.
  online: true
  bootMACAddress: "52:54:00:00:01:00"
  bmc: {address: "redfish-virtualmedia://bmc-edge-0.example.com/redfish/v1/Systems/1", credentialsName: bmc-login}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: edge-1
  labels: {pool: edge}
  annotations: {inspect.metal3.io: disabled}
spec:
  online: true
  bootMACAddress: "52:54:00:00:01:01"
  bmc: {address: "redfish-virtualmedia://bmc-edge-1.example.com/redfish/v1/Systems/1", credentialsName: bmc-login}
