# OpenShift on Metal3. Apply it to the namespace of its Clusters.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3ClusterTemplate
metadata:
  name: openshift-metal3
spec:
  template:
    spec:
      # Metal3 refuses a template without one. A patch puts in each cluster's own.
      controlPlaneEndpoint:
        host: example.invalid
        port: 6443
      noCloudProvider: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3MachineTemplate
metadata:
  name: openshift-metal3
spec:
  template:
    spec:
      # An empty selector would match every host. Patches put in the pool.
      hostSelector:
        matchLabels:
          pool: unset
      image:
        # The provider replaces this URL on each machine with that machine's own discovery ISO.
        url: https://example.invalid/placeholder.iso
        format: live-iso
        checksum: ""
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
kind: OpenshiftAssistedControlPlaneTemplate
metadata:
  name: openshift-metal3
spec:
  template:
    # It has no rollout, so no change replaces a control-plane host.
    spec:
      config: {}
      openshiftAssistedConfigSpec:
        nodeRegistration:
          name: $METADATA_NAME
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
kind: OpenshiftAssistedConfigTemplate
metadata:
  name: openshift-metal3
spec:
  template:
    spec:
      nodeRegistration:
        name: $METADATA_NAME
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: openshift-metal3
spec:
  # The only topology.version allowed. No supported release is below it, so Cluster API never waits for an upgrade.
  kubernetesVersions: [v1.27.0]
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: Metal3ClusterTemplate
      name: openshift-metal3
    naming:
      template: "{{ .cluster.name }}"
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
      kind: OpenshiftAssistedControlPlaneTemplate
      name: openshift-metal3
    # A name that health checks can know in advance.
    naming:
      template: "{{ .cluster.name }}"
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: Metal3MachineTemplate
        name: openshift-metal3
  workers:
    machineDeployments:
      - class: worker
        # A changed template reaches new Machines only.
        rollout:
          strategy:
            type: OnDelete
        bootstrap:
          templateRef:
            apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
            kind: OpenshiftAssistedConfigTemplate
            name: openshift-metal3
        infrastructure:
          templateRef:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
            kind: Metal3MachineTemplate
            name: openshift-metal3
  # None has a default, which Cluster API would write into the Cluster, where it shows as drift.
  variables:
    - name: openshiftVersion
      required: true
      schema:
        openAPIV3Schema:
          description: The OpenShift or OKD version. Raising it upgrades the cluster in place.
          type: string
          maxLength: 128
          pattern: '^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z_.-]+)?(\+[0-9A-Za-z.-]+)?$'
          x-kubernetes-validations:
            - rule: "!self.matches('^([0-3][.]|4[.]([0-9]|1[0-3])[.])')"
              message: the lowest supported version is 4.14.0
    - name: baseDomain
      required: true
      schema:
        openAPIV3Schema:
          description: The cluster's API is api.CLUSTER.BASEDOMAIN.
          type: string
          maxLength: 255
          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
    - name: apiVIPs
      required: false
      schema:
        openAPIV3Schema:
          description: The API's virtual address. A single node has none.
          type: array
          maxItems: 2
          items: {type: string, anyOf: [{format: ipv4}, {format: ipv6}]}
    - name: ingressVIPs
      required: false
      schema:
        openAPIV3Schema:
          description: The ingress's virtual address. A single node has none.
          type: array
          maxItems: 2
          items: {type: string, anyOf: [{format: ipv4}, {format: ipv6}]}
    - name: pullSecret
      required: false
      schema:
        openAPIV3Schema:
          description: The name of a Secret with the key .dockerconfigjson. OKD needs none.
          type: string
    - name: sshAuthorizedKey
      required: false
      schema:
        openAPIV3Schema:
          description: Public keys for the user core, one on each line.
          type: string
    - name: imageRegistry
      required: false
      schema:
        openAPIV3Schema:
          description: The name of a ConfigMap with mirrors in the key registries.conf.
          type: string
    - name: image
      required: false
      schema:
        openAPIV3Schema:
          description: A CoreOS disk image that reads a config drive. Without it, hosts boot the discovery ISO.
          type: object
          required: [url, checksum, checksumType, format]
          properties:
            url: {type: string, minLength: 1}
            checksum: {type: string, minLength: 1}
            checksumType: {type: string, enum: [md5, sha256, sha512]}
            format: {type: string, enum: [raw, qcow2]}
    - name: upgradePolicy
      required: false
      schema:
        openAPIV3Schema:
          description: The name of the OpenshiftAssistedUpgradePolicy that admits the cluster's upgrades.
          type: string
    - name: updateChannel
      required: false
      schema:
        openAPIV3Schema:
          description: A channel of the update graph, such as stable-4.20.
          type: string
    - name: updateServiceURL
      required: false
      schema:
        openAPIV3Schema:
          description: Where the update graph is read.
          type: string
    - name: acceptRisks
      required: false
      schema:
        openAPIV3Schema:
          description: The names of the risks that a conditional update may have.
          type: array
          items: {type: string}
    - name: maintenanceWindows
      required: false
      schema:
        openAPIV3Schema:
          description: When upgrades, rollouts and edits of the mirrors may start.
          type: array
          items:
            type: object
            required: [start, durationMinutes]
            properties:
              days: {type: array, items: {type: string}}
              start: {type: string}
              durationMinutes: {type: integer}
              timeZone: {type: string}
    - name: arbiterTemplate
      required: false
      schema:
        openAPIV3Schema:
          description: With two control-plane replicas, the name of the arbiter's Metal3MachineTemplate, in the Cluster's namespace.
          type: string
          minLength: 1
    - name: staticAddresses
      required: false
      schema:
        openAPIV3Schema:
          description: The labels of the hosts' NMStateConfigs.
          type: object
          additionalProperties: {type: string}
    - name: machineNetworks
      required: false
      schema:
        openAPIV3Schema:
          description: The hosts' networks, one for each IP family.
          type: array
          maxItems: 16
          items:
            type: object
            required: [cidr]
            properties:
              cidr: {type: string}
    - name: ntpSources
      required: false
      schema:
        openAPIV3Schema:
          description: Further time servers.
          type: array
          items: {type: string}
    - name: proxy
      required: false
      schema:
        openAPIV3Schema:
          description: The proxy of the cluster, and of its hosts during discovery.
          type: object
          properties:
            httpProxy: {type: string}
            httpsProxy: {type: string}
            noProxy: {type: string}
    - name: extraManifests
      required: false
      schema:
        openAPIV3Schema:
          description: ConfigMaps whose keys become install manifests.
          type: array
          items:
            type: object
            required: [name]
            properties:
              name: {type: string}
    - name: kernelArguments
      required: false
      schema:
        openAPIV3Schema:
          description: Changes to the installed system's kernel arguments.
          type: array
          items:
            type: object
            required: [value]
            properties:
              operation: {type: string, enum: [append, replace, delete]}
              value: {type: string}
    - name: machineConfigPool
      required: false
      schema:
        openAPIV3Schema:
          description: The workers' MachineConfigPool.
          type: string
          maxLength: 63
          pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
    - name: nodeLabels
      required: false
      schema:
        openAPIV3Schema:
          description: The workers' labels, each as key=value.
          type: array
          items: {type: string}
    - name: nodeTaints
      required: false
      schema:
        openAPIV3Schema:
          description: The workers' taints.
          type: array
          maxItems: 64
          items:
            type: object
            required: [key, effect]
            properties:
              key: {type: string, minLength: 1}
              value: {type: string}
              effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
  patches:
    - name: site
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
            kind: Metal3ClusterTemplate
            matchResources: {infrastructureCluster: true}
          jsonPatches:
            - op: add
              path: /spec/template/spec/controlPlaneEndpoint/host
              valueFrom: {template: '"api.{{ .builtin.cluster.name }}.{{ .baseDomain }}"'}
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/distributionVersion, valueFrom: {variable: openshiftVersion}}
            - {op: add, path: /spec/template/spec/config/baseDomain, valueFrom: {variable: baseDomain}}
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
            kind: Metal3MachineTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - op: add
              path: /spec/template/spec/hostSelector/matchLabels/pool
              valueFrom: {template: '"{{ .builtin.cluster.name }}-control-plane"'}
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
            kind: Metal3MachineTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - op: add
              path: /spec/template/spec/hostSelector/matchLabels/pool
              valueFrom: {template: '"{{ .builtin.cluster.name }}-{{ .builtin.machineDeployment.topologyName }}"'}
    - name: apiVIPs
      enabledIf: "{{ if .apiVIPs }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/config/apiVIPs, valueFrom: {variable: apiVIPs}}
    - name: ingressVIPs
      enabledIf: "{{ if .ingressVIPs }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/config/ingressVIPs, valueFrom: {variable: ingressVIPs}}
    - name: pullSecret
      enabledIf: "{{ if .pullSecret }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/config/pullSecretRef, value: {}}
            - {op: add, path: /spec/template/spec/config/pullSecretRef/name, valueFrom: {variable: pullSecret}}
    - name: sshAuthorizedKey
      enabledIf: "{{ if .sshAuthorizedKey }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/config/sshAuthorizedKey, valueFrom: {variable: sshAuthorizedKey}}
            - op: add
              path: /spec/template/spec/openshiftAssistedConfigSpec/sshAuthorizedKey
              valueFrom: {variable: sshAuthorizedKey}
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
            kind: OpenshiftAssistedConfigTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/sshAuthorizedKey, valueFrom: {variable: sshAuthorizedKey}}
    - name: imageRegistry
      enabledIf: "{{ if .imageRegistry }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/config/imageRegistryRef, value: {}}
            - {op: add, path: /spec/template/spec/config/imageRegistryRef/name, valueFrom: {variable: imageRegistry}}
    - name: image
      enabledIf: "{{ if .image }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
            kind: Metal3MachineTemplate
            matchResources: {controlPlane: true, machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/image/url, valueFrom: {variable: image.url}}
            - {op: add, path: /spec/template/spec/image/checksum, valueFrom: {variable: image.checksum}}
            - {op: add, path: /spec/template/spec/image/checksumType, valueFrom: {variable: image.checksumType}}
            - {op: add, path: /spec/template/spec/image/format, valueFrom: {variable: image.format}}
    # The next four add to it.
    - name: upgrade
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/upgrade, value: {}}
    - name: updateChannel
      enabledIf: "{{ if .updateChannel }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/upgrade/channel, valueFrom: {variable: updateChannel}}
    - name: updateServiceURL
      enabledIf: "{{ if .updateServiceURL }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/upgrade/updateServiceURL, valueFrom: {variable: updateServiceURL}}
    - name: acceptRisks
      enabledIf: "{{ if .acceptRisks }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/upgrade/acceptRisks, valueFrom: {variable: acceptRisks}}
    - name: upgradePolicy
      enabledIf: "{{ if .upgradePolicy }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/upgrade/policyRef, value: {}}
            - {op: add, path: /spec/template/spec/upgrade/policyRef/name, valueFrom: {variable: upgradePolicy}}
    - name: maintenanceWindows
      enabledIf: "{{ if .maintenanceWindows }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/maintenanceWindows, valueFrom: {variable: maintenanceWindows}}
    # Cluster API copies only one machine template for a control plane, so the arbiter's is the user's own.
    - name: arbiterTemplate
      enabledIf: "{{ if .arbiterTemplate }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - op: add
              path: /spec/template/spec/arbiter
              value:
                machineTemplate:
                  spec:
                    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3MachineTemplate}
            - op: add
              path: /spec/template/spec/arbiter/machineTemplate/spec/infrastructureRef/name
              valueFrom: {variable: arbiterTemplate}
    - name: staticAddresses
      enabledIf: "{{ if .staticAddresses }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/openshiftAssistedConfigSpec/nmStateConfigLabelSelector, value: {}}
            - op: add
              path: /spec/template/spec/openshiftAssistedConfigSpec/nmStateConfigLabelSelector/matchLabels
              valueFrom: {variable: staticAddresses}
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
            kind: OpenshiftAssistedConfigTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/nmStateConfigLabelSelector, value: {}}
            - op: add
              path: /spec/template/spec/nmStateConfigLabelSelector/matchLabels
              valueFrom: {variable: staticAddresses}
    - name: machineNetworks
      enabledIf: "{{ if .machineNetworks }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/config/networking, value: {}}
            - op: add
              path: /spec/template/spec/config/networking/machineNetwork
              valueFrom: {variable: machineNetworks}
    - name: ntpSources
      enabledIf: "{{ if .ntpSources }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - op: add
              path: /spec/template/spec/openshiftAssistedConfigSpec/additionalNTPSources
              valueFrom: {variable: ntpSources}
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
            kind: OpenshiftAssistedConfigTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/additionalNTPSources, valueFrom: {variable: ntpSources}}
    - name: proxy
      enabledIf: "{{ if .proxy }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/config/proxy, valueFrom: {variable: proxy}}
            - {op: add, path: /spec/template/spec/openshiftAssistedConfigSpec/proxy, valueFrom: {variable: proxy}}
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
            kind: OpenshiftAssistedConfigTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/proxy, valueFrom: {variable: proxy}}
    - name: extraManifests
      enabledIf: "{{ if .extraManifests }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/config/manifestsConfigMapRefs, valueFrom: {variable: extraManifests}}
    - name: kernelArguments
      enabledIf: "{{ if .kernelArguments }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
            kind: OpenshiftAssistedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - op: add
              path: /spec/template/spec/openshiftAssistedConfigSpec/kernelArguments
              valueFrom: {variable: kernelArguments}
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
            kind: OpenshiftAssistedConfigTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/kernelArguments, valueFrom: {variable: kernelArguments}}
    - name: machineConfigPool
      enabledIf: "{{ if .machineConfigPool }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
            kind: OpenshiftAssistedConfigTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/machineConfigPool, valueFrom: {variable: machineConfigPool}}
    - name: nodeLabels
      enabledIf: "{{ if .nodeLabels }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
            kind: OpenshiftAssistedConfigTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - op: add
              path: /spec/template/spec/nodeRegistration/kubeletExtraLabels
              valueFrom: {variable: nodeLabels}
    - name: nodeTaints
      enabledIf: "{{ if .nodeTaints }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1alpha2
            kind: OpenshiftAssistedConfigTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/nodeRegistration/taints, valueFrom: {variable: nodeTaints}}
