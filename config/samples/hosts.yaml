# Each host's BMC address, boot MAC address and login. One with several disks also needs rootDeviceHints.
# Inspection is disabled, or Metal3 on a new management cluster would reboot these hosts while they run.
apiVersion: v1
kind: Secret
metadata:
  name: bmc-login
stringData:
  username: admin
  password: replace-me
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: control-0
  labels:
    example.com/role: control
  annotations:
    inspect.metal3.io: disabled
spec:
  online: true
  bootMACAddress: "52:54:00:00:00:01"
  bmc:
    address: redfish-virtualmedia://bmc-1.example.com/redfish/v1/Systems/1
    credentialsName: bmc-login
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: control-1
  labels:
    example.com/role: control
  annotations:
    inspect.metal3.io: disabled
spec:
  online: true
  bootMACAddress: "52:54:00:00:00:02"
  bmc:
    address: redfish-virtualmedia://bmc-2.example.com/redfish/v1/Systems/1
    credentialsName: bmc-login
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: control-2
  labels:
    example.com/role: control
  annotations:
    inspect.metal3.io: disabled
spec:
  online: true
  bootMACAddress: "52:54:00:00:00:03"
  bmc:
    address: redfish-virtualmedia://bmc-3.example.com/redfish/v1/Systems/1
    credentialsName: bmc-login
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: worker-0
  labels:
    example.com/role: worker
  annotations:
    inspect.metal3.io: disabled
spec:
  online: true
  bootMACAddress: "52:54:00:00:00:04"
  bmc:
    address: redfish-virtualmedia://bmc-4.example.com/redfish/v1/Systems/1
    credentialsName: bmc-login
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: worker-1
  labels:
    example.com/role: worker
  annotations:
    inspect.metal3.io: disabled
spec:
  online: true
  bootMACAddress: "52:54:00:00:00:05"
  bmc:
    address: redfish-virtualmedia://bmc-5.example.com/redfish/v1/Systems/1
    credentialsName: bmc-login
