apiVersion: v1
metadata: {name: depot}
baseDomain: example.com
controlPlane: {name: master, replicas: 2, architecture: amd64, hyperthreading: Enabled}
arbiter: {name: arbiter, replicas: 1}
compute: [{name: worker, replicas: 0, hyperthreading: Disabled}]
networking:
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 24}]
  serviceNetwork: [172.30.0.0/16]
  machineNetwork: [{cidr: 192.0.2.0/24}]
platform:
  baremetal: {apiVIP: 192.0.2.10, ingressVIPs: [192.0.2.11]}
imageDigestSources: [{source: quay.io/openshift-release-dev, mirrors: [mirror.example.com/ocp]}]
pullSecret: '{"auths": {"mirror.example.com": {"auth": "dXNlcjpwYXNzd29yZA=="}}}'
