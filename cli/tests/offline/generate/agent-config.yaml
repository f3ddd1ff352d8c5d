apiVersion: v1beta1
kind: AgentConfig
metadata: {name: depot}
rendezvousIP: 192.0.2.21
additionalNTPSources: [ntp.example.com]
hosts:
  - hostname: left
    interfaces: [{name: eno1, macAddress: "52:54:00:ab:00:01"}]
    rootDeviceHints: {deviceName: /dev/sdb}
    networkConfig:
      interfaces:
        - {name: eno1, type: ethernet, state: up, ipv4: {enabled: true, address: [{ip: 192.0.2.21, prefix-length: 24}]}}
  - hostname: small
    role: arbiter
    interfaces: [{name: eno1, macAddress: "52:54:00:ab:00:02"}]
  - hostname: right
    interfaces: [{name: eno1, macAddress: "52:54:00:ab:00:03"}]
