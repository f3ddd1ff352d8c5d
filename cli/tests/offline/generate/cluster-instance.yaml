apiVersion: siteconfig.open-cluster-management.io/v1alpha1
kind: ClusterInstance
metadata: {name: mast, namespace: mast}
spec:
  clusterName: mast
  baseDomain: example.com
  clusterImageSetNameRef: fleet-release
  pullSecretRef: {name: fleet-pull-secret}
  clusterType: SNO
  cpuPartitioningMode: AllNodes
  holdInstallation: true
  networkType: OVNKubernetes
  clusterNetwork: [{cidr: "fd11::/48", hostPrefix: 64}]
  serviceNetwork: [{cidr: "fd12::/112"}]
  machineNetwork: [{cidr: "2001:db8::/64"}]
  additionalNTPSources: ["2001:db8::123"]
  diskEncryption: {type: tang, tang: [{url: "http://tang.example.com:7500", thumbprint: abc}]}
  proxy: {httpProxy: "http://proxy.example.com:3128", socksProxy: unknown}
  installConfigOverrides: |
    {"fips": false, "capabilities": {"baselineCapabilitySet": "None", "additionalEnabledCapabilities": ["Ingress"]}}
  extraLabels:
    ManagedCluster: {ring: canary, common: true}
    BareMetalHost: {rack: r1}
  templateRefs: [{name: own-templates, namespace: hub}]
  nodes:
    - hostName: mast-1.example.com
      bmcAddress: redfish-virtualmedia://[2001:db8:1::1]/redfish/v1/Systems/1
      bmcCredentialsName: {name: mast-login}
      bootMACAddress: 52:54:00:AB:00:01
      bootMode: UEFISecureBoot
      automatedCleaningMode: metadata
      installerArgs: '["--save-partlabel", "data"]'
      nodeLabels: {example.com/radio: du}
      rootDeviceHints: {hctl: "0:1:0:0"}
      nodeNetwork:
        interfaces: [{name: eno1, macAddress: "52:54:00:AB:00:01"}]
        config:
          interfaces:
            - {name: eno1, type: ethernet, state: up, ipv6: {enabled: true, address: [{ip: "2001:db8::5", prefix-length: 64}]}}
---
apiVersion: hive.openshift.io/v1
kind: ClusterImageSet
metadata: {name: fleet-release}
spec: {releaseImage: "quay.io/openshift-release-dev/ocp-release:4.20.1-x86_64"}
