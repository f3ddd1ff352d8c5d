apiVersion: v1
kind: Namespace
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
    pod-security.kubernetes.io/enforce: restricted
  name: capi-agent-bootstrap-system
---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
    pod-security.kubernetes.io/enforce: restricted
  name: capi-agent-controlplane-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    cert-manager.io/inject-ca-from: capi-agent-bootstrap-system/openshift-agent-bootstrap
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
    cluster.x-k8s.io/v1beta1: v1alpha1
    cluster.x-k8s.io/v1beta2: v1alpha2
    clusterctl.cluster.x-k8s.io: ""
  name: openshiftassistedconfigs.bootstrap.cluster.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: openshift-agent-bootstrap
          namespace: capi-agent-bootstrap-system
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1
  group: bootstrap.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: OpenshiftAssistedConfig
    plural: openshiftassistedconfigs
    shortNames:
    - oac
    - oacs
    singular: openshiftassistedconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: v1alpha1 is deprecated, use v1alpha2
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: OpenshiftAssistedConfig boots one Machine's host into the Assisted
          Installer and joins it to its cluster.
        properties:
          spec:
            description: How a host boots into discovery, and what its installed system
              gets.
            properties:
              additionalNTPSources:
                description: Further time servers, by name or address.
                items:
                  type: string
                type: array
              additionalTrustBundle:
                description: Further CA certificates, as PEM, for the host to trust.
                nullable: true
                type: string
              cpuArchitecture:
                default: x86_64
                description: 'The host''s architecture: x86_64, aarch64 (or arm64),
                  ppc64le or s390x.'
                nullable: true
                type: string
              kernelArguments:
                description: Changes to the kernel arguments of the installed system.
                items:
                  description: One change to the kernel's command line.
                  properties:
                    operation:
                      description: append (the default), delete, or replace, whose
                        value is key=old=new.
                      enum:
                      - append
                      - replace
                      - delete
                      nullable: true
                      type: string
                    value:
                      description: The argument, as key or key=value.
                      nullable: true
                      pattern: ^(?:(?:[^ \t\n\r"]+)|(?:"[^"]*"))+$
                      type: string
                  type: object
                type: array
              nmStateConfigLabelSelector:
                description: Selects the NMStateConfigs that give the host static
                  addresses.
                nullable: true
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: A label selector requirement is a selector that
                        contains values, a key, and an operator that relates the key
                        and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: operator represents a key's relationship to
                            a set of values. Valid operators are In, NotIn, Exists
                            and DoesNotExist.
                          type: string
                        values:
                          description: values is an array of string values. If the
                            operator is In or NotIn, the values array must be non-empty.
                            If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: matchLabels is a map of {key,value} pairs. A single
                      {key,value} in the matchLabels map is equivalent to an element
                      of matchExpressions, whose key field is "key", the operator
                      is "In", and the values array contains only "value". The requirements
                      are ANDed.
                    type: object
                type: object
              nodeRegistration:
                description: The name, labels, taints and provider ID of the Node.
                nullable: true
                properties:
                  kubeletExtraLabels:
                    description: Labels for the Node, each as key=value.
                    items:
                      type: string
                    type: array
                  name:
                    description: 'The variable that holds the Node''s name, such as
                      $METADATA_NAME. Default: the host keeps its own name.'
                    nullable: true
                    type: string
                type: object
              osImageVersion:
                description: 'The version of the discovery image. Default: the cluster''s.'
                nullable: true
                type: string
              proxy:
                description: The proxy that the host uses during discovery.
                nullable: true
                properties:
                  httpProxy:
                    description: The proxy for HTTP requests, as an http:// URL.
                    nullable: true
                    type: string
                  httpsProxy:
                    description: The proxy for HTTPS requests, as an http:// or https://
                      URL.
                    nullable: true
                    type: string
                  noProxy:
                    description: Domains, addresses and CIDRs to reach directly, separated
                      by commas.
                    nullable: true
                    type: string
                type: object
              pullSecretRef:
                description: 'The pull secret that the host uses during discovery.
                  Default: the control plane''s.'
                nullable: true
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              sshAuthorizedKey:
                description: Public keys, one on each line, for logging in as core
                  during discovery.
                nullable: true
                type: string
            type: object
          status:
            description: What is known of the config's bootstrap data.
            nullable: true
            properties:
              agentRef:
                description: No longer set.
                nullable: true
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              conditions:
                description: Ready and DataSecretAvailable.
                items:
                  description: A condition in the form of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      description: The cause, in full.
                      nullable: true
                      type: string
                    reason:
                      description: The cause, in one word.
                      nullable: true
                      type: string
                    severity:
                      description: How serious a False status is.
                      nullable: true
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              dataSecretName:
                description: The Secret that holds the bootstrap data.
                nullable: true
                type: string
              failureMessage:
                description: No longer set.
                nullable: true
                type: string
              failureReason:
                description: No longer set.
                nullable: true
                type: string
              infraEnvRef:
                description: No longer set.
                nullable: true
                properties:
                  apiVersion:
                    description: API version of the referent.
                    type: string
                  fieldPath:
                    description: 'If referring to a piece of an object instead of
                      an entire object, this string should contain a valid JSON/Go
                      field access statement, such as desiredState.manifest.containers[2].
                      For example, if the object reference is to a container within
                      a pod, this would take on a value like: "spec.containers{name}"
                      (where "name" refers to the name of the container that triggered
                      the event) or if no container name is specified "spec.containers[2]"
                      (container with index 2 in this pod). This syntax is chosen
                      only to have some well-defined way of referencing a part of
                      an object.'
                    type: string
                  kind:
                    description: 'Kind of the referent. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds'
                    type: string
                  name:
                    description: 'Name of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names'
                    type: string
                  namespace:
                    description: 'Namespace of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/'
                    type: string
                  resourceVersion:
                    description: 'Specific resourceVersion to which this reference
                      is made, if any. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency'
                    type: string
                  uid:
                    description: 'UID of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids'
                    type: string
                type: object
              observedGeneration:
                description: The last generation that was handled without error.
                format: int64
                nullable: true
                type: integer
              ready:
                description: True once the bootstrap data is complete.
                nullable: true
                type: boolean
            type: object
        required:
        - spec
        title: OpenshiftAssistedConfig
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.host.name
      name: Host
      type: string
    - jsonPath: .status.host.stage
      name: Stage
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="HostInstalled")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: OpenshiftAssistedConfig boots one Machine's host into the Assisted
          Installer and joins it to its cluster.
        properties:
          spec:
            description: How a host boots into discovery, and what its installed system
              gets.
            properties:
              additionalNTPSources:
                description: Further time servers, by name or address.
                items:
                  type: string
                type: array
              additionalTrustBundle:
                description: Further CA certificates, as PEM, for the host to trust.
                nullable: true
                type: string
              bootstrapCommandSentinelDir:
                description: 'The directory of the files that mark those commands
                  as done. Default: /var/lib/capoa.'
                nullable: true
                pattern: ^/[a-zA-Z0-9_./-]+$
                type: string
              cpuArchitecture:
                default: x86_64
                description: 'The host''s architecture: x86_64, aarch64 (or arm64),
                  ppc64le or s390x.'
                nullable: true
                type: string
              kernelArguments:
                description: Changes to the kernel arguments of the installed system.
                items:
                  description: One change to the kernel's command line.
                  properties:
                    operation:
                      description: append (the default), delete, or replace, whose
                        value is key=old=new.
                      enum:
                      - append
                      - replace
                      - delete
                      nullable: true
                      type: string
                    value:
                      description: The argument, as key or key=value.
                      nullable: true
                      pattern: ^(?:(?:[^ \t\n\r"]+)|(?:"[^"]*"))+$
                      type: string
                  type: object
                type: array
              machineConfigPool:
                description: A worker's MachineConfigPool. It is made if it is missing,
                  and the Node gets the role of that name.
                maxLength: 63
                nullable: true
                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                type: string
              nmStateConfigLabelSelector:
                description: Selects the NMStateConfigs that give the host static
                  addresses.
                nullable: true
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: A label selector requirement is a selector that
                        contains values, a key, and an operator that relates the key
                        and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: operator represents a key's relationship to
                            a set of values. Valid operators are In, NotIn, Exists
                            and DoesNotExist.
                          type: string
                        values:
                          description: values is an array of string values. If the
                            operator is In or NotIn, the values array must be non-empty.
                            If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: matchLabels is a map of {key,value} pairs. A single
                      {key,value} in the matchLabels map is equivalent to an element
                      of matchExpressions, whose key field is "key", the operator
                      is "In", and the values array contains only "value". The requirements
                      are ANDed.
                    type: object
                type: object
              nodeRegistration:
                description: The name, labels, taints and provider ID of the Node.
                nullable: true
                properties:
                  kubeletExtraLabels:
                    description: Labels for the Node, each as key=value.
                    items:
                      type: string
                    type: array
                  name:
                    description: 'The variable that holds the Node''s name, such as
                      $METADATA_NAME. Default: the host keeps its own name.'
                    nullable: true
                    type: string
                  providerID:
                    description: The Node's provider ID. Metal3 needs none.
                    nullable: true
                    type: string
                  taints:
                    description: Taints that a worker's Node has from the moment that
                      it registers.
                    items:
                      description: A taint of a Node.
                      properties:
                        effect:
                          description: The taint's effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                        key:
                          description: The taint's key.
                          maxLength: 317
                          minLength: 1
                          type: string
                        value:
                          description: The taint's value.
                          maxLength: 63
                          nullable: true
                          type: string
                      required:
                      - effect
                      - key
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    - effect
                    x-kubernetes-list-type: map
                type: object
              osImageVersion:
                description: 'The version of the discovery image. Default: the cluster''s.'
                nullable: true
                type: string
              postBootstrapCommands:
                description: Shell commands that run once, as one script, after the
                  Node has registered.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              postBootstrapKubeconfigPath:
                description: 'The kubeconfig used to wait for the Node before postBootstrapCommands.
                  Default: /var/lib/kubelet/kubeconfig.'
                nullable: true
                pattern: ^/[a-zA-Z0-9_./-]+$
                type: string
              preBootstrapCommands:
                description: Shell commands that run once, as one script, before the
                  kubelet starts.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              proxy:
                description: The proxy that the host uses during discovery.
                nullable: true
                properties:
                  httpProxy:
                    description: The proxy for HTTP requests, as an http:// URL.
                    nullable: true
                    type: string
                  httpsProxy:
                    description: The proxy for HTTPS requests, as an http:// or https://
                      URL.
                    nullable: true
                    type: string
                  noProxy:
                    description: Domains, addresses and CIDRs to reach directly, separated
                      by commas.
                    nullable: true
                    type: string
                type: object
              pullSecretRef:
                description: 'The pull secret that the host uses during discovery.
                  Default: the control plane''s.'
                nullable: true
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              sshAuthorizedKey:
                description: Public keys, one on each line, for logging in as core
                  during discovery.
                nullable: true
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: What is known of the config's bootstrap data and host.
            nullable: true
            properties:
              cause:
                description: Narrows the reason WaitingForHost to NoMatchingHost or
                  BareMetalHostError, HostNotReady to HostInspecting, and WaitingForInfraEnvToBeReady
                  to InfraEnvRefused.
                nullable: true
                type: string
              conditions:
                description: |-
                  Ready, DataSecretAvailable, HostApproved, HostInstalled, SpecApplied and Paused. At times also
                  CertificatesApproved, KubeletCertificateValid, Replaceable, ReadyToOrphan, CleaningEnabled, Deleting and Reconciled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dataSecretName:
                description: The Secret that holds the bootstrap data.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              host:
                description: The host that was approved for the Machine.
                nullable: true
                properties:
                  id:
                    description: The installer's id for the host, which is the name
                      of its Agent.
                    type: string
                  name:
                    description: The name of the host's Node.
                    type: string
                  stage:
                    description: The stage that the host's installation has reached.
                    nullable: true
                    type: string
                required:
                - id
                - name
                type: object
              initialization:
                description: What Cluster API waits for.
                nullable: true
                properties:
                  dataSecretCreated:
                    description: True once the bootstrap data is complete.
                    nullable: true
                    type: boolean
                type: object
              observedGeneration:
                description: The last generation that was handled without error.
                format: int64
                nullable: true
                type: integer
              replacementTemplate:
                description: The name of the machine template by which the condition
                  Replaceable was judged.
                nullable: true
                type: string
              v1beta1Conditions:
                description: Ready and DataSecretAvailable in the form of Cluster
                  API v1beta1.
                items:
                  description: A condition in the form of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      description: The cause, in full.
                      nullable: true
                      type: string
                    reason:
                      description: The cause, in one word.
                      nullable: true
                      type: string
                    severity:
                      description: How serious a False status is.
                      nullable: true
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              wouldErase:
                description: 'While the Machine waits for the Cluster''s annotation
                  erase-until: its host, and the disk that would be erased.'
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: OpenshiftAssistedConfig
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    cert-manager.io/inject-ca-from: capi-agent-bootstrap-system/openshift-agent-bootstrap
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
    cluster.x-k8s.io/v1beta1: v1alpha1
    cluster.x-k8s.io/v1beta2: v1alpha2
    clusterctl.cluster.x-k8s.io: ""
  name: openshiftassistedconfigtemplates.bootstrap.cluster.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: openshift-agent-bootstrap
          namespace: capi-agent-bootstrap-system
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1
  group: bootstrap.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: OpenshiftAssistedConfigTemplate
    plural: openshiftassistedconfigtemplates
    singular: openshiftassistedconfigtemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.cpuArchitecture
      name: Architecture
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: v1alpha1 is deprecated, use v1alpha2
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: OpenshiftAssistedConfigTemplate is copied into an OpenshiftAssistedConfig
          for each worker.
        properties:
          spec:
            description: The config that each Machine of a MachineDeployment gets.
            properties:
              template:
                description: What each config is made from.
                properties:
                  metadata:
                    description: Labels and annotations of each config.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  spec:
                    description: The spec of each config.
                    nullable: true
                    properties:
                      additionalNTPSources:
                        description: Further time servers, by name or address.
                        items:
                          type: string
                        type: array
                      additionalTrustBundle:
                        description: Further CA certificates, as PEM, for the host
                          to trust.
                        nullable: true
                        type: string
                      cpuArchitecture:
                        default: x86_64
                        description: 'The host''s architecture: x86_64, aarch64 (or
                          arm64), ppc64le or s390x.'
                        nullable: true
                        type: string
                      kernelArguments:
                        description: Changes to the kernel arguments of the installed
                          system.
                        items:
                          description: One change to the kernel's command line.
                          properties:
                            operation:
                              description: append (the default), delete, or replace,
                                whose value is key=old=new.
                              enum:
                              - append
                              - replace
                              - delete
                              nullable: true
                              type: string
                            value:
                              description: The argument, as key or key=value.
                              nullable: true
                              pattern: ^(?:(?:[^ \t\n\r"]+)|(?:"[^"]*"))+$
                              type: string
                          type: object
                        type: array
                      nmStateConfigLabelSelector:
                        description: Selects the NMStateConfigs that give the host
                          static addresses.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: A label selector requirement is a selector
                                that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: operator represents a key's relationship
                                    to a set of values. Valid operators are In, NotIn,
                                    Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: values is an array of string values.
                                    If the operator is In or NotIn, the values array
                                    must be non-empty. If the operator is Exists or
                                    DoesNotExist, the values array must be empty.
                                    This array is replaced during a strategic merge
                                    patch.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: matchLabels is a map of {key,value} pairs.
                              A single {key,value} in the matchLabels map is equivalent
                              to an element of matchExpressions, whose key field is
                              "key", the operator is "In", and the values array contains
                              only "value". The requirements are ANDed.
                            type: object
                        type: object
                      nodeRegistration:
                        description: The name, labels, taints and provider ID of the
                          Node.
                        nullable: true
                        properties:
                          kubeletExtraLabels:
                            description: Labels for the Node, each as key=value.
                            items:
                              type: string
                            type: array
                          name:
                            description: 'The variable that holds the Node''s name,
                              such as $METADATA_NAME. Default: the host keeps its
                              own name.'
                            nullable: true
                            type: string
                        type: object
                      osImageVersion:
                        description: 'The version of the discovery image. Default:
                          the cluster''s.'
                        nullable: true
                        type: string
                      proxy:
                        description: The proxy that the host uses during discovery.
                        nullable: true
                        properties:
                          httpProxy:
                            description: The proxy for HTTP requests, as an http://
                              URL.
                            nullable: true
                            type: string
                          httpsProxy:
                            description: The proxy for HTTPS requests, as an http://
                              or https:// URL.
                            nullable: true
                            type: string
                          noProxy:
                            description: Domains, addresses and CIDRs to reach directly,
                              separated by commas.
                            nullable: true
                            type: string
                        type: object
                      pullSecretRef:
                        description: 'The pull secret that the host uses during discovery.
                          Default: the control plane''s.'
                        nullable: true
                        properties:
                          name:
                            default: ""
                            description: The object's name.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      sshAuthorizedKey:
                        description: Public keys, one on each line, for logging in
                          as core during discovery.
                        nullable: true
                        type: string
                    type: object
                type: object
            required:
            - template
            type: object
          status:
            description: A template reports nothing.
            nullable: true
            type: object
        required:
        - spec
        title: OpenshiftAssistedConfigTemplate
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.cpuArchitecture
      name: Architecture
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: OpenshiftAssistedConfigTemplate is copied into an OpenshiftAssistedConfig
          for each worker.
        properties:
          spec:
            description: The config that each Machine of a MachineDeployment gets.
            properties:
              template:
                description: What each config is made from.
                properties:
                  metadata:
                    description: Labels and annotations of each config.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  spec:
                    description: The spec of each config.
                    nullable: true
                    properties:
                      additionalNTPSources:
                        description: Further time servers, by name or address.
                        items:
                          type: string
                        type: array
                      additionalTrustBundle:
                        description: Further CA certificates, as PEM, for the host
                          to trust.
                        nullable: true
                        type: string
                      bootstrapCommandSentinelDir:
                        description: 'The directory of the files that mark those commands
                          as done. Default: /var/lib/capoa.'
                        nullable: true
                        pattern: ^/[a-zA-Z0-9_./-]+$
                        type: string
                      cpuArchitecture:
                        default: x86_64
                        description: 'The host''s architecture: x86_64, aarch64 (or
                          arm64), ppc64le or s390x.'
                        nullable: true
                        type: string
                      kernelArguments:
                        description: Changes to the kernel arguments of the installed
                          system.
                        items:
                          description: One change to the kernel's command line.
                          properties:
                            operation:
                              description: append (the default), delete, or replace,
                                whose value is key=old=new.
                              enum:
                              - append
                              - replace
                              - delete
                              nullable: true
                              type: string
                            value:
                              description: The argument, as key or key=value.
                              nullable: true
                              pattern: ^(?:(?:[^ \t\n\r"]+)|(?:"[^"]*"))+$
                              type: string
                          type: object
                        type: array
                      machineConfigPool:
                        description: A worker's MachineConfigPool. It is made if it
                          is missing, and the Node gets the role of that name.
                        maxLength: 63
                        nullable: true
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                        type: string
                      nmStateConfigLabelSelector:
                        description: Selects the NMStateConfigs that give the host
                          static addresses.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: A label selector requirement is a selector
                                that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: operator represents a key's relationship
                                    to a set of values. Valid operators are In, NotIn,
                                    Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: values is an array of string values.
                                    If the operator is In or NotIn, the values array
                                    must be non-empty. If the operator is Exists or
                                    DoesNotExist, the values array must be empty.
                                    This array is replaced during a strategic merge
                                    patch.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: matchLabels is a map of {key,value} pairs.
                              A single {key,value} in the matchLabels map is equivalent
                              to an element of matchExpressions, whose key field is
                              "key", the operator is "In", and the values array contains
                              only "value". The requirements are ANDed.
                            type: object
                        type: object
                      nodeRegistration:
                        description: The name, labels, taints and provider ID of the
                          Node.
                        nullable: true
                        properties:
                          kubeletExtraLabels:
                            description: Labels for the Node, each as key=value.
                            items:
                              type: string
                            type: array
                          name:
                            description: 'The variable that holds the Node''s name,
                              such as $METADATA_NAME. Default: the host keeps its
                              own name.'
                            nullable: true
                            type: string
                          providerID:
                            description: The Node's provider ID. Metal3 needs none.
                            nullable: true
                            type: string
                          taints:
                            description: Taints that a worker's Node has from the
                              moment that it registers.
                            items:
                              description: A taint of a Node.
                              properties:
                                effect:
                                  description: The taint's effect.
                                  enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                                  type: string
                                key:
                                  description: The taint's key.
                                  maxLength: 317
                                  minLength: 1
                                  type: string
                                value:
                                  description: The taint's value.
                                  maxLength: 63
                                  nullable: true
                                  type: string
                              required:
                              - effect
                              - key
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - key
                            - effect
                            x-kubernetes-list-type: map
                        type: object
                      osImageVersion:
                        description: 'The version of the discovery image. Default:
                          the cluster''s.'
                        nullable: true
                        type: string
                      postBootstrapCommands:
                        description: Shell commands that run once, as one script,
                          after the Node has registered.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      postBootstrapKubeconfigPath:
                        description: 'The kubeconfig used to wait for the Node before
                          postBootstrapCommands. Default: /var/lib/kubelet/kubeconfig.'
                        nullable: true
                        pattern: ^/[a-zA-Z0-9_./-]+$
                        type: string
                      preBootstrapCommands:
                        description: Shell commands that run once, as one script,
                          before the kubelet starts.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      proxy:
                        description: The proxy that the host uses during discovery.
                        nullable: true
                        properties:
                          httpProxy:
                            description: The proxy for HTTP requests, as an http://
                              URL.
                            nullable: true
                            type: string
                          httpsProxy:
                            description: The proxy for HTTPS requests, as an http://
                              or https:// URL.
                            nullable: true
                            type: string
                          noProxy:
                            description: Domains, addresses and CIDRs to reach directly,
                              separated by commas.
                            nullable: true
                            type: string
                        type: object
                      pullSecretRef:
                        description: 'The pull secret that the host uses during discovery.
                          Default: the control plane''s.'
                        nullable: true
                        properties:
                          name:
                            default: ""
                            description: The object's name.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      sshAuthorizedKey:
                        description: Public keys, one on each line, for logging in
                          as core during discovery.
                        nullable: true
                        type: string
                    type: object
                type: object
            required:
            - template
            type: object
          status:
            description: A template reports nothing.
            nullable: true
            type: object
        required:
        - spec
        title: OpenshiftAssistedConfigTemplate
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    cert-manager.io/inject-ca-from: capi-agent-controlplane-system/openshift-agent-controlplane
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
    cluster.x-k8s.io/v1beta1: v1alpha2
    cluster.x-k8s.io/v1beta2: v1alpha3
    clusterctl.cluster.x-k8s.io: ""
  name: openshiftassistedcontrolplanes.controlplane.cluster.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: openshift-agent-controlplane
          namespace: capi-agent-controlplane-system
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1
  group: controlplane.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: OpenshiftAssistedControlPlane
    plural: openshiftassistedcontrolplanes
    shortNames:
    - oacp
    - oacps
    singular: openshiftassistedcontrolplane
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.initialized
      name: Initialized
      type: boolean
    - jsonPath: .spec.replicas
      name: Desired
      priority: 1
      type: integer
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Up-To-Date
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.distributionVersion
      name: Distribution Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    deprecated: true
    deprecationWarning: v1alpha2 is deprecated, use v1alpha3
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: OpenshiftAssistedControlPlane in its older form.
        properties:
          spec:
            description: The cluster to install and keep.
            properties:
              config:
                description: The choices made at install time.
                nullable: true
                properties:
                  apiVIPs:
                    description: The API's virtual addresses, one for each IP family.
                      Together with ingressVIPs they select platform baremetal.
                    items:
                      anyOf:
                      - format: ipv4
                      - format: ipv6
                      type: string
                    maxItems: 2
                    type: array
                  baseDomain:
                    description: The cluster's API is api.CLUSTERNAME.BASEDOMAIN.
                    maxLength: 255
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  capabilities:
                    description: The optional parts of OpenShift to install.
                    nullable: true
                    properties:
                      additionalEnabledCapabilities:
                        description: Capabilities to add to the baseline.
                        items:
                          type: string
                        type: array
                      baselineCapability:
                        description: 'None, vCurrent, or v4.11 to v4.18. Default:
                          None with VIPs, otherwise vCurrent.'
                        nullable: true
                        type: string
                    type: object
                  clusterName:
                    description: 'The cluster''s name in DNS. Default: the Cluster''s
                      name.'
                    nullable: true
                    type: string
                  diskEncryption:
                    description: Encryption of the installation disks.
                    nullable: true
                    properties:
                      enableOn:
                        default: none
                        description: The roles whose disks are encrypted.
                        enum:
                        - none
                        - all
                        - masters
                        - arbiters
                        - workers
                        - masters,arbiters
                        - masters,workers
                        - arbiters,workers
                        - masters,arbiters,workers
                        nullable: true
                        type: string
                      mode:
                        description: Where the key is kept.
                        enum:
                        - tpmv2
                        - tang
                        nullable: true
                        type: string
                      tangServers:
                        description: The Tang servers, as a JSON list of objects with
                          url and thumbprint.
                        nullable: true
                        type: string
                    type: object
                  imageRegistryRef:
                    description: A ConfigMap with mirrors in the key registries.conf
                      or in oc-mirror's YAML files, and optionally their CA in ca-bundle.crt.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  ingressVIPs:
                    description: The ingress's virtual addresses, one for each IP
                      family.
                    items:
                      anyOf:
                      - format: ipv4
                      - format: ipv6
                      type: string
                    maxItems: 2
                    type: array
                  manifestsConfigMapRefs:
                    description: ConfigMaps whose keys become install manifests.
                    items:
                      description: Names an object in the same namespace.
                      properties:
                        name:
                          default: ""
                          description: The object's name.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                  mastersSchedulable:
                    description: Lets ordinary pods run on the control plane. Always
                      on with fewer than two workers at install time.
                    nullable: true
                    type: boolean
                  proxy:
                    description: The installed cluster's proxy.
                    nullable: true
                    properties:
                      httpProxy:
                        description: The proxy for HTTP requests, as an http:// URL.
                        nullable: true
                        type: string
                      httpsProxy:
                        description: The proxy for HTTPS requests, as an http:// or
                          https:// URL.
                        nullable: true
                        type: string
                      noProxy:
                        description: Domains, addresses and CIDRs to reach directly,
                          separated by commas.
                        nullable: true
                        type: string
                    type: object
                  pullSecretRef:
                    description: A Secret with the key .dockerconfigjson. OKD needs
                      none.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  sshAuthorizedKey:
                    description: Public keys, one on each line, for logging in to
                      the installed nodes as core.
                    nullable: true
                    type: string
                required:
                - baseDomain
                type: object
              distributionVersion:
                description: The OpenShift or OKD version.
                type: string
              machineTemplate:
                description: What the control-plane Machines are made from.
                properties:
                  infrastructureRef:
                    description: The infrastructure template that is copied for each
                      Machine.
                    properties:
                      apiVersion:
                        description: API version of the referent.
                        type: string
                      fieldPath:
                        description: 'If referring to a piece of an object instead
                          of an entire object, this string should contain a valid
                          JSON/Go field access statement, such as desiredState.manifest.containers[2].
                          For example, if the object reference is to a container within
                          a pod, this would take on a value like: "spec.containers{name}"
                          (where "name" refers to the name of the container that triggered
                          the event) or if no container name is specified "spec.containers[2]"
                          (container with index 2 in this pod). This syntax is chosen
                          only to have some well-defined way of referencing a part
                          of an object.'
                        type: string
                      kind:
                        description: 'Kind of the referent. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds'
                        type: string
                      name:
                        description: 'Name of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names'
                        type: string
                      namespace:
                        description: 'Namespace of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/'
                        type: string
                      resourceVersion:
                        description: 'Specific resourceVersion to which this reference
                          is made, if any. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency'
                        type: string
                      uid:
                        description: 'UID of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids'
                        type: string
                    type: object
                  metadata:
                    description: Labels and annotations for each Machine.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  nodeDeletionTimeout:
                    description: The time allowed for deleting a Node.
                    nullable: true
                    type: string
                  nodeDrainTimeout:
                    description: The time allowed for draining a Node, such as 5m.
                    nullable: true
                    type: string
                  nodeVolumeDetachTimeout:
                    description: The time allowed for volumes to detach.
                    nullable: true
                    type: string
                required:
                - infrastructureRef
                type: object
              openshiftAssistedConfigSpec:
                description: The spec of each control-plane Machine's OpenshiftAssistedConfig.
                nullable: true
                properties:
                  additionalNTPSources:
                    description: Further time servers, by name or address.
                    items:
                      type: string
                    type: array
                  additionalTrustBundle:
                    description: Further CA certificates, as PEM, for the host to
                      trust.
                    nullable: true
                    type: string
                  cpuArchitecture:
                    default: x86_64
                    description: 'The host''s architecture: x86_64, aarch64 (or arm64),
                      ppc64le or s390x.'
                    nullable: true
                    type: string
                  kernelArguments:
                    description: Changes to the kernel arguments of the installed
                      system.
                    items:
                      description: One change to the kernel's command line.
                      properties:
                        operation:
                          description: append (the default), delete, or replace, whose
                            value is key=old=new.
                          enum:
                          - append
                          - replace
                          - delete
                          nullable: true
                          type: string
                        value:
                          description: The argument, as key or key=value.
                          nullable: true
                          pattern: ^(?:(?:[^ \t\n\r"]+)|(?:"[^"]*"))+$
                          type: string
                      type: object
                    type: array
                  nmStateConfigLabelSelector:
                    description: Selects the NMStateConfigs that give the host static
                      addresses.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: A label selector requirement is a selector
                            that contains values, a key, and an operator that relates
                            the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: operator represents a key's relationship
                                to a set of values. Valid operators are In, NotIn,
                                Exists and DoesNotExist.
                              type: string
                            values:
                              description: values is an array of string values. If
                                the operator is In or NotIn, the values array must
                                be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced
                                during a strategic merge patch.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: matchLabels is a map of {key,value} pairs. A
                          single {key,value} in the matchLabels map is equivalent
                          to an element of matchExpressions, whose key field is "key",
                          the operator is "In", and the values array contains only
                          "value". The requirements are ANDed.
                        type: object
                    type: object
                  nodeRegistration:
                    description: The name, labels, taints and provider ID of the Node.
                    nullable: true
                    properties:
                      kubeletExtraLabels:
                        description: Labels for the Node, each as key=value.
                        items:
                          type: string
                        type: array
                      name:
                        description: 'The variable that holds the Node''s name, such
                          as $METADATA_NAME. Default: the host keeps its own name.'
                        nullable: true
                        type: string
                    type: object
                  osImageVersion:
                    description: 'The version of the discovery image. Default: the
                      cluster''s.'
                    nullable: true
                    type: string
                  proxy:
                    description: The proxy that the host uses during discovery.
                    nullable: true
                    properties:
                      httpProxy:
                        description: The proxy for HTTP requests, as an http:// URL.
                        nullable: true
                        type: string
                      httpsProxy:
                        description: The proxy for HTTPS requests, as an http:// or
                          https:// URL.
                        nullable: true
                        type: string
                      noProxy:
                        description: Domains, addresses and CIDRs to reach directly,
                          separated by commas.
                        nullable: true
                        type: string
                    type: object
                  pullSecretRef:
                    description: 'The pull secret that the host uses during discovery.
                      Default: the control plane''s.'
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  sshAuthorizedKey:
                    description: Public keys, one on each line, for logging in as
                      core during discovery.
                    nullable: true
                    type: string
                type: object
              replicas:
                description: The number of control-plane nodes.
                format: int32
                nullable: true
                type: integer
                x-kubernetes-validations:
                - message: 2 nodes need spec.arbiter, which only v1alpha3 has
                  rule: self != 2
                - message: this control plane has an arbiter. Edit it as v1alpha3
                  rule: oldSelf != 2 || self == 2
            required:
            - distributionVersion
            - machineTemplate
            type: object
          status:
            description: What is known of the cluster.
            nullable: true
            properties:
              clusterDeploymentRef:
                description: No longer set.
                nullable: true
                properties:
                  apiVersion:
                    description: API version of the referent.
                    type: string
                  fieldPath:
                    description: 'If referring to a piece of an object instead of
                      an entire object, this string should contain a valid JSON/Go
                      field access statement, such as desiredState.manifest.containers[2].
                      For example, if the object reference is to a container within
                      a pod, this would take on a value like: "spec.containers{name}"
                      (where "name" refers to the name of the container that triggered
                      the event) or if no container name is specified "spec.containers[2]"
                      (container with index 2 in this pod). This syntax is chosen
                      only to have some well-defined way of referencing a part of
                      an object.'
                    type: string
                  kind:
                    description: 'Kind of the referent. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds'
                    type: string
                  name:
                    description: 'Name of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names'
                    type: string
                  namespace:
                    description: 'Namespace of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/'
                    type: string
                  resourceVersion:
                    description: 'Specific resourceVersion to which this reference
                      is made, if any. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency'
                    type: string
                  uid:
                    description: 'UID of the referent. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids'
                    type: string
                type: object
              conditions:
                description: The current version's conditions, in the form of Cluster
                  API v1beta1.
                items:
                  description: A condition in the form of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      description: The cause, in full.
                      nullable: true
                      type: string
                    reason:
                      description: The cause, in one word.
                      nullable: true
                      type: string
                    severity:
                      description: How serious a False status is.
                      nullable: true
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              distributionVersion:
                description: The OpenShift version that the cluster runs.
                nullable: true
                type: string
              failureMessage:
                description: No longer set.
                nullable: true
                type: string
              failureReason:
                description: No longer set.
                nullable: true
                type: string
              initialized:
                description: True once the cluster's API has answered.
                nullable: true
                type: boolean
              ready:
                description: True while the cluster is Available.
                nullable: true
                type: boolean
              readyReplicas:
                description: The number of them that are Ready.
                format: int32
                nullable: true
                type: integer
              replicas:
                description: The number of control-plane Machines.
                format: int32
                nullable: true
                type: integer
              selector:
                description: The label selector of the control-plane Machines.
                nullable: true
                type: string
              unavailableReplicas:
                description: The number of available Machines that are lacking.
                format: int32
                nullable: true
                type: integer
              updatedReplicas:
                description: The number of them that are UpToDate.
                format: int32
                nullable: true
                type: integer
              version:
                description: Its Kubernetes version.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: OpenshiftAssistedControlPlane
        type: object
    served: true
    storage: false
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.initialization.controlPlaneInitialized
      name: Initialized
      type: boolean
    - jsonPath: .spec.replicas
      name: Desired
      priority: 1
      type: integer
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.upToDateReplicas
      name: Up-To-Date
      type: integer
    - jsonPath: .status.availableReplicas
      name: Available
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.distributionVersion
      name: Distribution Version
      type: string
    - jsonPath: .status.install.stage
      name: Stage
      type: string
    - jsonPath: .status.install.percent
      name: Percent
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha3
    schema:
      openAPIV3Schema:
        description: OpenshiftAssistedControlPlane installs an OpenShift or OKD cluster
          through the Assisted Installer, and owns its control-plane Machines.
        properties:
          spec:
            description: The cluster to install and keep.
            properties:
              arbiter:
                description: 'With replicas 2: a third etcd member, on a small host
                  that runs no API server. It needs OpenShift 4.20.'
                nullable: true
                properties:
                  machineTemplate:
                    description: What its Machine is made from.
                    properties:
                      deletion:
                        description: Another place for spec.deletion, which wins if
                          both are set.
                        nullable: true
                        properties:
                          nodeDeletionTimeoutSeconds:
                            description: The time allowed for deleting the Node. Cluster
                              API's default is 10.
                            format: int32
                            minimum: 0
                            nullable: true
                            type: integer
                          nodeDrainTimeoutSeconds:
                            description: The time allowed for draining the Node.
                            format: int32
                            minimum: 0
                            nullable: true
                            type: integer
                          nodeVolumeDetachTimeoutSeconds:
                            description: The time allowed for volumes to detach.
                            format: int32
                            minimum: 0
                            nullable: true
                            type: integer
                        type: object
                      infrastructureRef:
                        description: Another place for spec.infrastructureRef. ClusterClass
                          and Metal3's node reuse do not read it.
                        nullable: true
                        properties:
                          apiGroup:
                            description: The object's API group.
                            maxLength: 253
                            minLength: 1
                            type: string
                          kind:
                            description: The object's kind.
                            maxLength: 63
                            minLength: 1
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - apiGroup
                        - kind
                        - name
                        type: object
                      metadata:
                        description: Labels and annotations, kept up to date on each
                          Machine, its infrastructure machine and its config.
                        nullable: true
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations to set.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels to set.
                            type: object
                        type: object
                      spec:
                        description: The Machines' settings, where Cluster API and
                          Metal3 look for them.
                        nullable: true
                        properties:
                          deletion:
                            description: Time limits for deleting a Machine.
                            nullable: true
                            properties:
                              nodeDeletionTimeoutSeconds:
                                description: The time allowed for deleting the Node.
                                  Cluster API's default is 10.
                                format: int32
                                minimum: 0
                                nullable: true
                                type: integer
                              nodeDrainTimeoutSeconds:
                                description: The time allowed for draining the Node.
                                format: int32
                                minimum: 0
                                nullable: true
                                type: integer
                              nodeVolumeDetachTimeoutSeconds:
                                description: The time allowed for volumes to detach.
                                format: int32
                                minimum: 0
                                nullable: true
                                type: integer
                            type: object
                          infrastructureRef:
                            description: The infrastructure template that is copied
                              for each Machine, such as a Metal3MachineTemplate.
                            nullable: true
                            properties:
                              apiGroup:
                                description: The object's API group.
                                maxLength: 253
                                minLength: 1
                                type: string
                              kind:
                                description: The object's kind.
                                maxLength: 63
                                minLength: 1
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - apiGroup
                            - kind
                            - name
                            type: object
                          readinessGates:
                            description: Further conditions that each Machine needs
                              in order to be ready.
                            items:
                              description: A further condition that a Machine needs
                                in order to be ready.
                              properties:
                                conditionType:
                                  description: The type of the Machine's condition.
                                  maxLength: 316
                                  minLength: 1
                                  type: string
                                polarity:
                                  description: Positive (the default) if True is the
                                    good status, otherwise Negative.
                                  enum:
                                  - Positive
                                  - Negative
                                  nullable: true
                                  type: string
                              required:
                              - conditionType
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-map-keys:
                            - conditionType
                            x-kubernetes-list-type: map
                          taints:
                            description: Taints for each Node. They need Cluster API's
                              feature gate MachineTaintPropagation.
                            items:
                              description: A taint that Cluster API puts on a Machine's
                                Node.
                              properties:
                                effect:
                                  description: The taint's effect.
                                  enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                                  type: string
                                key:
                                  description: The taint's key.
                                  maxLength: 317
                                  minLength: 1
                                  type: string
                                propagation:
                                  description: Whether the taint is kept in place,
                                    or set only once.
                                  enum:
                                  - Always
                                  - OnInitialization
                                  type: string
                                value:
                                  description: The taint's value.
                                  nullable: true
                                  type: string
                              required:
                              - effect
                              - key
                              - propagation
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - key
                            - effect
                            x-kubernetes-list-type: map
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of spec.infrastructureRef and infrastructureRef
                      rule: has(self.infrastructureRef) != (has(self.spec) && has(self.spec.infrastructureRef))
                  openshiftAssistedConfigSpec:
                    description: 'The spec of its OpenshiftAssistedConfig. Default:
                      the control plane''s.'
                    nullable: true
                    properties:
                      additionalNTPSources:
                        description: Further time servers, by name or address.
                        items:
                          type: string
                        type: array
                      additionalTrustBundle:
                        description: Further CA certificates, as PEM, for the host
                          to trust.
                        nullable: true
                        type: string
                      bootstrapCommandSentinelDir:
                        description: 'The directory of the files that mark those commands
                          as done. Default: /var/lib/capoa.'
                        nullable: true
                        pattern: ^/[a-zA-Z0-9_./-]+$
                        type: string
                      cpuArchitecture:
                        default: x86_64
                        description: 'The host''s architecture: x86_64, aarch64 (or
                          arm64), ppc64le or s390x.'
                        nullable: true
                        type: string
                      kernelArguments:
                        description: Changes to the kernel arguments of the installed
                          system.
                        items:
                          description: One change to the kernel's command line.
                          properties:
                            operation:
                              description: append (the default), delete, or replace,
                                whose value is key=old=new.
                              enum:
                              - append
                              - replace
                              - delete
                              nullable: true
                              type: string
                            value:
                              description: The argument, as key or key=value.
                              nullable: true
                              pattern: ^(?:(?:[^ \t\n\r"]+)|(?:"[^"]*"))+$
                              type: string
                          type: object
                        type: array
                      machineConfigPool:
                        description: A worker's MachineConfigPool. It is made if it
                          is missing, and the Node gets the role of that name.
                        maxLength: 63
                        nullable: true
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                        type: string
                      nmStateConfigLabelSelector:
                        description: Selects the NMStateConfigs that give the host
                          static addresses.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: A label selector requirement is a selector
                                that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: operator represents a key's relationship
                                    to a set of values. Valid operators are In, NotIn,
                                    Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: values is an array of string values.
                                    If the operator is In or NotIn, the values array
                                    must be non-empty. If the operator is Exists or
                                    DoesNotExist, the values array must be empty.
                                    This array is replaced during a strategic merge
                                    patch.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: matchLabels is a map of {key,value} pairs.
                              A single {key,value} in the matchLabels map is equivalent
                              to an element of matchExpressions, whose key field is
                              "key", the operator is "In", and the values array contains
                              only "value". The requirements are ANDed.
                            type: object
                        type: object
                      nodeRegistration:
                        description: The name, labels, taints and provider ID of the
                          Node.
                        nullable: true
                        properties:
                          kubeletExtraLabels:
                            description: Labels for the Node, each as key=value.
                            items:
                              type: string
                            type: array
                          name:
                            description: 'The variable that holds the Node''s name,
                              such as $METADATA_NAME. Default: the host keeps its
                              own name.'
                            nullable: true
                            type: string
                          providerID:
                            description: The Node's provider ID. Metal3 needs none.
                            nullable: true
                            type: string
                          taints:
                            description: Taints that a worker's Node has from the
                              moment that it registers.
                            items:
                              description: A taint of a Node.
                              properties:
                                effect:
                                  description: The taint's effect.
                                  enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                                  type: string
                                key:
                                  description: The taint's key.
                                  maxLength: 317
                                  minLength: 1
                                  type: string
                                value:
                                  description: The taint's value.
                                  maxLength: 63
                                  nullable: true
                                  type: string
                              required:
                              - effect
                              - key
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - key
                            - effect
                            x-kubernetes-list-type: map
                        type: object
                      osImageVersion:
                        description: 'The version of the discovery image. Default:
                          the cluster''s.'
                        nullable: true
                        type: string
                      postBootstrapCommands:
                        description: Shell commands that run once, as one script,
                          after the Node has registered.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      postBootstrapKubeconfigPath:
                        description: 'The kubeconfig used to wait for the Node before
                          postBootstrapCommands. Default: /var/lib/kubelet/kubeconfig.'
                        nullable: true
                        pattern: ^/[a-zA-Z0-9_./-]+$
                        type: string
                      preBootstrapCommands:
                        description: Shell commands that run once, as one script,
                          before the kubelet starts.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      proxy:
                        description: The proxy that the host uses during discovery.
                        nullable: true
                        properties:
                          httpProxy:
                            description: The proxy for HTTP requests, as an http://
                              URL.
                            nullable: true
                            type: string
                          httpsProxy:
                            description: The proxy for HTTPS requests, as an http://
                              or https:// URL.
                            nullable: true
                            type: string
                          noProxy:
                            description: Domains, addresses and CIDRs to reach directly,
                              separated by commas.
                            nullable: true
                            type: string
                        type: object
                      pullSecretRef:
                        description: 'The pull secret that the host uses during discovery.
                          Default: the control plane''s.'
                        nullable: true
                        properties:
                          name:
                            default: ""
                            description: The object's name.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      sshAuthorizedKey:
                        description: Public keys, one on each line, for logging in
                          as core during discovery.
                        nullable: true
                        type: string
                    type: object
                required:
                - machineTemplate
                type: object
              config:
                description: The choices made at install time. Nothing is installed
                  without this.
                nullable: true
                properties:
                  apiVIPs:
                    description: The API's virtual addresses, one for each IP family.
                      Together with ingressVIPs they select platform baremetal.
                    items:
                      anyOf:
                      - format: ipv4
                      - format: ipv6
                      type: string
                    maxItems: 2
                    type: array
                  baseDomain:
                    description: The cluster's API is api.CLUSTERNAME.BASEDOMAIN.
                    maxLength: 255
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  capabilities:
                    description: The optional parts of OpenShift to install.
                    nullable: true
                    properties:
                      additionalEnabledCapabilities:
                        description: Capabilities to add to the baseline.
                        items:
                          type: string
                        type: array
                      baselineCapability:
                        description: 'None, vCurrent, or v4.11 to v4.18. Default:
                          None with VIPs, otherwise vCurrent.'
                        nullable: true
                        type: string
                    type: object
                  clusterName:
                    description: 'The cluster''s name in DNS. Default: the Cluster''s
                      name.'
                    nullable: true
                    type: string
                  cpuPartitioningMode:
                    description: 'AllNodes lets a PerformanceProfile keep OpenShift''s
                      own pods on reserved CPUs. It can never be changed. Default:
                      None.'
                    enum:
                    - None
                    - AllNodes
                    nullable: true
                    type: string
                  diskEncryption:
                    description: Encryption of the installation disks.
                    nullable: true
                    properties:
                      enableOn:
                        default: none
                        description: The roles whose disks are encrypted.
                        enum:
                        - none
                        - all
                        - masters
                        - arbiters
                        - workers
                        - masters,arbiters
                        - masters,workers
                        - arbiters,workers
                        - masters,arbiters,workers
                        nullable: true
                        type: string
                      mode:
                        description: Where the key is kept.
                        enum:
                        - tpmv2
                        - tang
                        nullable: true
                        type: string
                      tangServers:
                        description: The Tang servers, as a JSON list of objects with
                          url and thumbprint.
                        nullable: true
                        type: string
                    type: object
                  externalPlatform:
                    description: Selects platform external, which has no VIPs.
                    nullable: true
                    properties:
                      cloudControllerManager:
                        description: External if your own cloud controller manager,
                          which must be among the install manifests, initialises the
                          Nodes.
                        enum:
                        - ""
                        - External
                        nullable: true
                        type: string
                      name:
                        description: The platform's name, such as oci.
                        maxLength: 63
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  featureGates:
                    description: Feature gates, each as Name=true or Name=false. They
                      need the feature set CustomNoUpgrade.
                    items:
                      maxLength: 128
                      pattern: ^[A-Za-z0-9-]+=(true|false)$
                      type: string
                    maxItems: 256
                    type: array
                  featureSet:
                    description: OpenShift's feature set. It can never be changed,
                      and one that ends in NoUpgrade ends all upgrades.
                    enum:
                    - ""
                    - TechPreviewNoUpgrade
                    - DevPreviewNoUpgrade
                    - CustomNoUpgrade
                    - OKD
                    nullable: true
                    type: string
                  fips:
                    description: Installs the cluster in FIPS mode. The installer
                      must run in that mode itself.
                    nullable: true
                    type: boolean
                  imageRegistryRef:
                    description: A ConfigMap with mirrors in the key registries.conf
                      or in oc-mirror's YAML files, and optionally their CA in ca-bundle.crt.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  ingressVIPs:
                    description: The ingress's virtual addresses, one for each IP
                      family.
                    items:
                      anyOf:
                      - format: ipv4
                      - format: ipv6
                      type: string
                    maxItems: 2
                    type: array
                  manifestsConfigMapRefs:
                    description: ConfigMaps whose keys become install manifests.
                    items:
                      description: Names an object in the same namespace.
                      properties:
                        name:
                          default: ""
                          description: The object's name.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                  mastersSchedulable:
                    description: Lets ordinary pods run on the control plane. Always
                      on with fewer than two workers at install time.
                    nullable: true
                    type: boolean
                  networking:
                    description: The network plug-in, the hosts' networks, and each
                      node's share of the pod network.
                    nullable: true
                    properties:
                      hostPrefixIPv4:
                        description: 'The prefix length of each node''s share of an
                          IPv4 pod network. Default: 23.'
                        format: int32
                        maximum: 25
                        minimum: 1
                        nullable: true
                        type: integer
                      hostPrefixIPv6:
                        description: 'The prefix length of each node''s share of an
                          IPv6 pod network. Default: 64.'
                        format: int32
                        maximum: 121
                        minimum: 1
                        nullable: true
                        type: integer
                      machineNetwork:
                        description: The hosts' networks, one for each IP family.
                          Dual stack needs them; otherwise the installer finds them.
                        items:
                          description: A network that the hosts are on.
                          properties:
                            cidr:
                              description: The network, such as 192.0.2.0/24.
                              format: cidr
                              type: string
                          required:
                          - cidr
                          type: object
                        maxItems: 16
                        type: array
                      networkType:
                        description: 'The network plug-in. Default: OVNKubernetes.'
                        nullable: true
                        type: string
                    type: object
                  proxy:
                    description: The installed cluster's proxy.
                    nullable: true
                    properties:
                      httpProxy:
                        description: The proxy for HTTP requests, as an http:// URL.
                        nullable: true
                        type: string
                      httpsProxy:
                        description: The proxy for HTTPS requests, as an http:// or
                          https:// URL.
                        nullable: true
                        type: string
                      noProxy:
                        description: Domains, addresses and CIDRs to reach directly,
                          separated by commas.
                        nullable: true
                        type: string
                    type: object
                  pullSecretRef:
                    description: A Secret with the key .dockerconfigjson. OKD needs
                      none.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  sshAuthorizedKey:
                    description: Public keys, one on each line, for logging in to
                      the installed nodes as core.
                    nullable: true
                    type: string
                required:
                - baseDomain
                type: object
              day2:
                description: What is kept up to date on the installed cluster.
                nullable: true
                properties:
                  renewKubeletCertificates:
                    description: 'Approves the CSRs of a Machine''s Node that is not
                      ready because its certificate has expired. Default: false.'
                    nullable: true
                    type: boolean
                  syncPullSecret:
                    description: 'Carries an edit of the pull secret to the cluster.
                      Default: true.'
                    nullable: true
                    type: boolean
                  syncSSHKeys:
                    description: 'Carries an edit of spec.config.sshAuthorizedKey
                      to the cluster. Default: true.'
                    nullable: true
                    type: boolean
                type: object
              deletionPolicy:
                description: What deleting the Cluster does. Delete, the default,
                  powers the hosts off. Orphan leaves the site running.
                enum:
                - Delete
                - Orphan
                nullable: true
                type: string
              distributionVersion:
                description: The OpenShift or OKD version, 4.14.0 or later, such as
                  4.20.0 or 4.20.0-okd-scos.0. Raising it upgrades the cluster in
                  place.
                maxLength: 128
                pattern: ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z_.-]+)?(\+[0-9A-Za-z.-]+)?$
                type: string
                x-kubernetes-validations:
                - message: the lowest supported version is 4.14.0
                  rule: '!self.matches(''^([0-3][.]|4[.]([0-9]|1[0-3])[.])'')'
              holdInstallation:
                description: Boots and validates the hosts, but does not start the
                  install.
                nullable: true
                type: boolean
              installRetries:
                description: 'How often a failed first install may start again, on
                  new Machines. Default: 0. Raise it after a failure for another try.'
                format: int32
                minimum: 0
                nullable: true
                type: integer
              installer:
                description: 'Use the Assisted Installer''s REST API. Default: its
                  Kubernetes API. The choice between the two cannot change.'
                nullable: true
                properties:
                  caBundleSecretRef:
                    description: A Secret whose key ca.crt has further CA certificates
                      for the installer and its token endpoint.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  credentialsSecretRef:
                    description: 'A Secret with the key offlineToken, or with clientID
                      and clientSecret. Its key tokenURL replaces Red Hat''s token
                      endpoint. Default: no login.'
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  url:
                    description: Its address, such as http://assisted.example.com:8090
                      or https://api.openshift.com.
                    maxLength: 2048
                    pattern: ^https?://[^\s@?#]+$
                    type: string
                required:
                - url
                type: object
                x-kubernetes-validations:
                - message: 'credentials are never sent over plain HTTP: use an https://
                    URL'
                  rule: '!has(self.credentialsSecretRef) || self.url.startsWith(''https://'')'
              kubeconfigSecretRef:
                description: A Secret whose key value or kubeconfig is used and published
                  in place of the installer's kubeconfig, once it has opened this
                  very cluster.
                nullable: true
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              machineTemplate:
                description: What the control-plane Machines are made from.
                properties:
                  deletion:
                    description: Another place for spec.deletion, which wins if both
                      are set.
                    nullable: true
                    properties:
                      nodeDeletionTimeoutSeconds:
                        description: The time allowed for deleting the Node. Cluster
                          API's default is 10.
                        format: int32
                        minimum: 0
                        nullable: true
                        type: integer
                      nodeDrainTimeoutSeconds:
                        description: The time allowed for draining the Node.
                        format: int32
                        minimum: 0
                        nullable: true
                        type: integer
                      nodeVolumeDetachTimeoutSeconds:
                        description: The time allowed for volumes to detach.
                        format: int32
                        minimum: 0
                        nullable: true
                        type: integer
                    type: object
                  infrastructureRef:
                    description: Another place for spec.infrastructureRef. ClusterClass
                      and Metal3's node reuse do not read it.
                    nullable: true
                    properties:
                      apiGroup:
                        description: The object's API group.
                        maxLength: 253
                        minLength: 1
                        type: string
                      kind:
                        description: The object's kind.
                        maxLength: 63
                        minLength: 1
                        type: string
                      name:
                        description: The object's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - apiGroup
                    - kind
                    - name
                    type: object
                  metadata:
                    description: Labels and annotations, kept up to date on each Machine,
                      its infrastructure machine and its config.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  spec:
                    description: The Machines' settings, where Cluster API and Metal3
                      look for them.
                    nullable: true
                    properties:
                      deletion:
                        description: Time limits for deleting a Machine.
                        nullable: true
                        properties:
                          nodeDeletionTimeoutSeconds:
                            description: The time allowed for deleting the Node. Cluster
                              API's default is 10.
                            format: int32
                            minimum: 0
                            nullable: true
                            type: integer
                          nodeDrainTimeoutSeconds:
                            description: The time allowed for draining the Node.
                            format: int32
                            minimum: 0
                            nullable: true
                            type: integer
                          nodeVolumeDetachTimeoutSeconds:
                            description: The time allowed for volumes to detach.
                            format: int32
                            minimum: 0
                            nullable: true
                            type: integer
                        type: object
                      infrastructureRef:
                        description: The infrastructure template that is copied for
                          each Machine, such as a Metal3MachineTemplate.
                        nullable: true
                        properties:
                          apiGroup:
                            description: The object's API group.
                            maxLength: 253
                            minLength: 1
                            type: string
                          kind:
                            description: The object's kind.
                            maxLength: 63
                            minLength: 1
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - apiGroup
                        - kind
                        - name
                        type: object
                      readinessGates:
                        description: Further conditions that each Machine needs in
                          order to be ready.
                        items:
                          description: A further condition that a Machine needs in
                            order to be ready.
                          properties:
                            conditionType:
                              description: The type of the Machine's condition.
                              maxLength: 316
                              minLength: 1
                              type: string
                            polarity:
                              description: Positive (the default) if True is the good
                                status, otherwise Negative.
                              enum:
                              - Positive
                              - Negative
                              nullable: true
                              type: string
                          required:
                          - conditionType
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - conditionType
                        x-kubernetes-list-type: map
                      taints:
                        description: Taints for each Node. They need Cluster API's
                          feature gate MachineTaintPropagation.
                        items:
                          description: A taint that Cluster API puts on a Machine's
                            Node.
                          properties:
                            effect:
                              description: The taint's effect.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key.
                              maxLength: 317
                              minLength: 1
                              type: string
                            propagation:
                              description: Whether the taint is kept in place, or
                                set only once.
                              enum:
                              - Always
                              - OnInitialization
                              type: string
                            value:
                              description: The taint's value.
                              nullable: true
                              type: string
                          required:
                          - effect
                          - key
                          - propagation
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        - effect
                        x-kubernetes-list-type: map
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of spec.infrastructureRef and infrastructureRef
                  rule: has(self.infrastructureRef) != (has(self.spec) && has(self.spec.infrastructureRef))
              maintenanceWindows:
                description: 'When upgrades, rollouts and edits of the mirrors may
                  start. Default: at any time.'
                items:
                  description: A time in which a change may start. It may end later.
                  properties:
                    days:
                      description: 'The days on which it opens. Default: every day.'
                      items:
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        type: string
                      maxItems: 7
                      type: array
                    durationMinutes:
                      description: How long it stays open, whatever the clocks do
                        meanwhile.
                      format: int32
                      maximum: 10080
                      minimum: 1
                      type: integer
                    start:
                      description: The local time at which it opens, such as "01:00".
                      pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                      type: string
                    timeZone:
                      description: 'A name of the IANA database, such as Europe/Berlin.
                        Default: UTC.'
                      maxLength: 64
                      nullable: true
                      type: string
                  required:
                  - durationMinutes
                  - start
                  type: object
                maxItems: 32
                type: array
              openshiftAssistedConfigSpec:
                description: The spec of each control-plane Machine's OpenshiftAssistedConfig.
                nullable: true
                properties:
                  additionalNTPSources:
                    description: Further time servers, by name or address.
                    items:
                      type: string
                    type: array
                  additionalTrustBundle:
                    description: Further CA certificates, as PEM, for the host to
                      trust.
                    nullable: true
                    type: string
                  bootstrapCommandSentinelDir:
                    description: 'The directory of the files that mark those commands
                      as done. Default: /var/lib/capoa.'
                    nullable: true
                    pattern: ^/[a-zA-Z0-9_./-]+$
                    type: string
                  cpuArchitecture:
                    default: x86_64
                    description: 'The host''s architecture: x86_64, aarch64 (or arm64),
                      ppc64le or s390x.'
                    nullable: true
                    type: string
                  kernelArguments:
                    description: Changes to the kernel arguments of the installed
                      system.
                    items:
                      description: One change to the kernel's command line.
                      properties:
                        operation:
                          description: append (the default), delete, or replace, whose
                            value is key=old=new.
                          enum:
                          - append
                          - replace
                          - delete
                          nullable: true
                          type: string
                        value:
                          description: The argument, as key or key=value.
                          nullable: true
                          pattern: ^(?:(?:[^ \t\n\r"]+)|(?:"[^"]*"))+$
                          type: string
                      type: object
                    type: array
                  machineConfigPool:
                    description: A worker's MachineConfigPool. It is made if it is
                      missing, and the Node gets the role of that name.
                    maxLength: 63
                    nullable: true
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                    type: string
                  nmStateConfigLabelSelector:
                    description: Selects the NMStateConfigs that give the host static
                      addresses.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: A label selector requirement is a selector
                            that contains values, a key, and an operator that relates
                            the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: operator represents a key's relationship
                                to a set of values. Valid operators are In, NotIn,
                                Exists and DoesNotExist.
                              type: string
                            values:
                              description: values is an array of string values. If
                                the operator is In or NotIn, the values array must
                                be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced
                                during a strategic merge patch.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: matchLabels is a map of {key,value} pairs. A
                          single {key,value} in the matchLabels map is equivalent
                          to an element of matchExpressions, whose key field is "key",
                          the operator is "In", and the values array contains only
                          "value". The requirements are ANDed.
                        type: object
                    type: object
                  nodeRegistration:
                    description: The name, labels, taints and provider ID of the Node.
                    nullable: true
                    properties:
                      kubeletExtraLabels:
                        description: Labels for the Node, each as key=value.
                        items:
                          type: string
                        type: array
                      name:
                        description: 'The variable that holds the Node''s name, such
                          as $METADATA_NAME. Default: the host keeps its own name.'
                        nullable: true
                        type: string
                      providerID:
                        description: The Node's provider ID. Metal3 needs none.
                        nullable: true
                        type: string
                      taints:
                        description: Taints that a worker's Node has from the moment
                          that it registers.
                        items:
                          description: A taint of a Node.
                          properties:
                            effect:
                              description: The taint's effect.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key.
                              maxLength: 317
                              minLength: 1
                              type: string
                            value:
                              description: The taint's value.
                              maxLength: 63
                              nullable: true
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        - effect
                        x-kubernetes-list-type: map
                    type: object
                  osImageVersion:
                    description: 'The version of the discovery image. Default: the
                      cluster''s.'
                    nullable: true
                    type: string
                  postBootstrapCommands:
                    description: Shell commands that run once, as one script, after
                      the Node has registered.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  postBootstrapKubeconfigPath:
                    description: 'The kubeconfig used to wait for the Node before
                      postBootstrapCommands. Default: /var/lib/kubelet/kubeconfig.'
                    nullable: true
                    pattern: ^/[a-zA-Z0-9_./-]+$
                    type: string
                  preBootstrapCommands:
                    description: Shell commands that run once, as one script, before
                      the kubelet starts.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  proxy:
                    description: The proxy that the host uses during discovery.
                    nullable: true
                    properties:
                      httpProxy:
                        description: The proxy for HTTP requests, as an http:// URL.
                        nullable: true
                        type: string
                      httpsProxy:
                        description: The proxy for HTTPS requests, as an http:// or
                          https:// URL.
                        nullable: true
                        type: string
                      noProxy:
                        description: Domains, addresses and CIDRs to reach directly,
                          separated by commas.
                        nullable: true
                        type: string
                    type: object
                  pullSecretRef:
                    description: 'The pull secret that the host uses during discovery.
                      Default: the control plane''s.'
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  sshAuthorizedKey:
                    description: Public keys, one on each line, for logging in as
                      core during discovery.
                    nullable: true
                    type: string
                type: object
              reinstall:
                description: Consent to wipe the cluster that runs at the site, and
                  to install a new one from this spec.
                nullable: true
                properties:
                  clusterID:
                    description: 'The cluster that may be wiped: status.clusterID,
                      or the value that the condition Installed prints.'
                    maxLength: 128
                    minLength: 1
                    type: string
                required:
                - clusterID
                type: object
              releaseArchitecture:
                description: 'The release''s architecture. Default: the one that all
                  hosts share when the install is set up, otherwise multi.'
                enum:
                - x86_64
                - amd64
                - aarch64
                - arm64
                - ppc64le
                - s390x
                - multi
                nullable: true
                type: string
              releaseImage:
                description: The release image, by tag or digest, for a custom or
                  nightly payload. It must hold distributionVersion.
                maxLength: 512
                nullable: true
                type: string
              remediation:
                description: The limits on remediating the Machines that a MachineHealthCheck
                  marks.
                nullable: true
                properties:
                  maxRetry:
                    description: 'The most retries in a row. Default: no limit.'
                    format: int32
                    minimum: 0
                    nullable: true
                    type: integer
                  minHealthyPeriodSeconds:
                    description: 'A replacement that fails later than this after its
                      remediation starts a new count. Default: 3600.'
                    format: int32
                    minimum: 0
                    nullable: true
                    type: integer
                  retryPeriodSeconds:
                    description: 'The least time from a remediation to its retry.
                      Default: 0.'
                    format: int32
                    minimum: 0
                    nullable: true
                    type: integer
                type: object
              replicas:
                description: 'The number of control-plane nodes: 1, 3, 4 or 5, or
                  2 with an arbiter. Four and five need OpenShift 4.18. Nothing is
                  installed without this.'
                format: int32
                nullable: true
                type: integer
                x-kubernetes-validations:
                - message: a control plane has 1, 3, 4 or 5 nodes, or 2 with an arbiter
                  rule: self >= 1 && self <= 5
              rollout:
                description: 'When outdated control-plane Machines are replaced. Default:
                  never.'
                nullable: true
                properties:
                  after:
                    description: Once this time has passed, Machines made before it
                      are replaced.
                    format: date-time
                    nullable: true
                    type: string
                  strategy:
                    description: If set, Machines are also replaced when their template
                      or config has changed.
                    nullable: true
                    properties:
                      rollingUpdate:
                        description: The settings of RollingUpdate.
                        nullable: true
                        properties:
                          maxSurge:
                            description: 1 (the default) adds a Machine first, and
                              needs a spare host. 0 removes one first.
                            format: int32
                            maximum: 1
                            minimum: 0
                            nullable: true
                            type: integer
                        type: object
                      type:
                        description: One Machine at a time, which is the only way.
                        enum:
                        - RollingUpdate
                        nullable: true
                        type: string
                    type: object
                type: object
              upgrade:
                description: How the cluster is upgraded.
                nullable: true
                properties:
                  acceptRisks:
                    description: The names of the risks that a conditional update
                      may have.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 256
                    type: array
                  channel:
                    description: A channel of the update graph, such as stable-4.20.
                      Only an update that it recommends starts.
                    maxLength: 63
                    nullable: true
                    pattern: ^[a-z0-9.-]*$
                    type: string
                  forceVersion:
                    description: Skips the signature check and every safety check,
                      for the upgrade to this one version.
                    maxLength: 128
                    nullable: true
                    type: string
                  pauseWorkerPools:
                    description: Pauses the workers' MachineConfigPools, so that they
                      reboot once for two upgrades.
                    nullable: true
                    type: boolean
                  policyRef:
                    description: The OpenshiftAssistedUpgradePolicy that admits this
                      cluster's upgrades, and edits of the management cluster's mirrors.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  signatureConfigMapRef:
                    description: A ConfigMap of release signatures, as oc-mirror writes
                      it. They are copied to the cluster before an upgrade.
                    nullable: true
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  updateServiceURL:
                    description: 'Where the update graph is read, as upstream in a
                      ClusterVersion. Default: Red Hat''s update service.'
                    maxLength: 2048
                    nullable: true
                    pattern: ^(https?://[^\s@?#]+)?$
                    type: string
                type: object
              version:
                description: The Kubernetes version, as Cluster API knows it. It starts
                  no install and no upgrade; distributionVersion does.
                maxLength: 256
                minLength: 1
                nullable: true
                pattern: ^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$
                type: string
            required:
            - distributionVersion
            - machineTemplate
            type: object
            x-kubernetes-validations:
            - message: 'installer can be neither added nor removed: a cluster stays
                with the API that it was created with'
              rule: has(self.installer) == has(oldSelf.installer)
            - message: a control plane has 1, 3, 4 or 5 nodes and no spec.arbiter,
                or 2 nodes and spec.arbiter
              rule: has(self.arbiter) == (has(self.replicas) && self.replicas == 2)
          status:
            default:
              observedGeneration: -1
            description: What is known of the cluster. All of it can be rebuilt.
            nullable: true
            properties:
              arbiter:
                description: The arbiter's Machines, which the other counts leave
                  out. Present if the cluster has an arbiter, or is to get one.
                nullable: true
                properties:
                  availableReplicas:
                    description: The number of them that are Available.
                    format: int32
                    type: integer
                  readyReplicas:
                    description: The number of them that are Ready.
                    format: int32
                    type: integer
                  replicas:
                    description: Their number, those being deleted included.
                    format: int32
                    type: integer
                  upToDateReplicas:
                    description: The number of them that are UpToDate.
                    format: int32
                    type: integer
                required:
                - availableReplicas
                - readyReplicas
                - replicas
                - upToDateReplicas
                type: object
              availableReplicas:
                description: The number of them that are Available.
                format: int32
                nullable: true
                type: integer
              changes:
                description: Present if spec.upgrade.policyRef is set.
                nullable: true
                properties:
                  healthySeconds:
                    description: The longest that it had been healthy before that,
                      since its last change.
                    format: int64
                    nullable: true
                    type: integer
                  healthySince:
                    description: Since when the cluster has been healthy, with no
                      change running.
                    format: date-time
                    nullable: true
                    type: string
                  pending:
                    description: The changes that it asks for, and does not have.
                    items:
                      type: string
                    type: array
                  ready:
                    description: The one that would start if it were admitted.
                    nullable: true
                    type: string
                  running:
                    description: The one that has started, until the cluster has been
                      seen healthy with it.
                    nullable: true
                    properties:
                      applied:
                        description: True if it has reached every node, and the cluster
                          is not healthy.
                        type: boolean
                      failing:
                        description: True if OpenShift refuses it, or reports that
                          it fails.
                        type: boolean
                      name:
                        description: The change.
                        type: string
                      since:
                        description: When it started.
                        format: date-time
                        nullable: true
                        type: string
                    required:
                    - applied
                    - failing
                    - name
                    type: object
                  taken:
                    description: The changes that the cluster has, and the last releases
                      that it had.
                    items:
                      type: string
                    type: array
                  unsoaked:
                    description: Releases that it left before they had soaked. They
                      admit no later wave.
                    items:
                      type: string
                    type: array
                type: object
              clusterID:
                description: The installed cluster's ID, which is spec.clusterID of
                  its ClusterVersion.
                nullable: true
                type: string
              conditions:
                description: Ready sums up the others. Installed has the install's
                  progress, or what holds it up.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              consoleURL:
                description: The default address of the web console, if the cluster
                  has one.
                nullable: true
                type: string
              distributionVersion:
                description: The OpenShift version that the cluster runs.
                nullable: true
                type: string
              initialization:
                description: What Cluster API waits for.
                nullable: true
                properties:
                  controlPlaneInitialized:
                    description: True once the cluster's API has answered.
                    nullable: true
                    type: boolean
                type: object
              install:
                description: The progress of the first install.
                nullable: true
                properties:
                  attempt:
                    description: The number of this try, from 1.
                    format: int32
                    type: integer
                  percent:
                    description: The installer's estimate of how much is done.
                    format: int32
                    type: integer
                  stage:
                    description: Pending, Discovering, Preparing, Installing, Finalizing,
                      Installed, Failed or Restarting.
                    type: string
                required:
                - attempt
                - percent
                - stage
                type: object
              lastRemediation:
                description: The latest remediation of a control-plane Machine.
                nullable: true
                properties:
                  machine:
                    description: The Machine that was deleted.
                    type: string
                  retryCount:
                    description: How many remediations had failed in a row before
                      it.
                    format: int32
                    type: integer
                  time:
                    description: When that was.
                    format: date-time
                    nullable: true
                    type: string
                required:
                - machine
                - retryCount
                type: object
              observedGeneration:
                description: The last generation that was handled without error.
                format: int64
                nullable: true
                type: integer
              readyReplicas:
                description: The number of them that are Ready.
                format: int32
                nullable: true
                type: integer
              replicas:
                description: The number of control-plane Machines, those being deleted
                  included.
                format: int32
                nullable: true
                type: integer
              selector:
                description: The label selector of the control-plane Machines.
                nullable: true
                type: string
              upToDateReplicas:
                description: The number of them that are UpToDate.
                format: int32
                nullable: true
                type: integer
              upgrade:
                description: The upgrade under way, and the worker pools. Absent while
                  all of them run one release.
                nullable: true
                properties:
                  failing:
                    description: True while ClusterVersion is Failing, or a pool is
                      degraded. It may still recover by itself.
                    nullable: true
                    type: boolean
                  percent:
                    description: The share of the release's manifests that is applied.
                      It can fall back.
                    format: int32
                    nullable: true
                    type: integer
                  version:
                    description: The version that the cluster is applying. Absent
                      once the control plane has it.
                    nullable: true
                    type: string
                  waitingFor:
                    description: The cluster operators that the upgrade is waiting
                      for.
                    items:
                      type: string
                    type: array
                  workerPools:
                    description: Every MachineConfigPool but the control plane's.
                    items:
                      description: A MachineConfigPool.
                      properties:
                        machines:
                          description: The number of its nodes.
                          format: int32
                          type: integer
                        name:
                          description: The pool's name.
                          type: string
                        state:
                          description: Updated, Updating, Paused or Degraded.
                          type: string
                        updatedMachines:
                          description: The number of them that have its newest configuration.
                          format: int32
                          type: integer
                      required:
                      - machines
                      - name
                      - state
                      - updatedMachines
                      type: object
                    type: array
                type: object
              version:
                description: The Kubernetes version that the cluster runs, or is being
                  installed with.
                nullable: true
                type: string
              versions:
                description: The same version, with the number of Machines.
                items:
                  description: A Kubernetes version in use.
                  properties:
                    replicas:
                      description: The number of Machines with it.
                      format: int32
                      nullable: true
                      type: integer
                    version:
                      description: The version.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - version
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - version
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        title: OpenshiftAssistedControlPlane
        type: object
        x-kubernetes-validations:
        - message: spec.arbiter can be neither added nor removed once the install
            has started, unless spec.reinstall names the cluster
          rule: has(self.spec.arbiter) == has(oldSelf.spec.arbiter) || !has(oldSelf.status)
            || !has(oldSelf.status.install) || oldSelf.status.install.stage in ['Pending',
            'Discovering', 'Failed', 'Restarting'] || has(self.spec.arbiter) == has(oldSelf.status.arbiter)
            || (has(self.spec.reinstall) && has(oldSelf.status.clusterID) && self.spec.reinstall.clusterID
            == oldSelf.status.clusterID)
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
    cluster.x-k8s.io/v1beta2: v1alpha3
    clusterctl.cluster.x-k8s.io: ""
  name: openshiftassistedcontrolplanetemplates.controlplane.cluster.x-k8s.io
spec:
  group: controlplane.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: OpenshiftAssistedControlPlaneTemplate
    plural: openshiftassistedcontrolplanetemplates
    shortNames:
    - oacpt
    singular: openshiftassistedcontrolplanetemplate
  scope: Namespaced
  versions:
  - name: v1alpha3
    schema:
      openAPIV3Schema:
        description: OpenshiftAssistedControlPlaneTemplate is what a ClusterClass
          makes each OpenshiftAssistedControlPlane from.
        properties:
          spec:
            description: The control plane that each Cluster of a class gets.
            properties:
              template:
                description: What each control plane is made from.
                properties:
                  metadata:
                    description: Labels and annotations of each control plane.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  spec:
                    description: The spec of each, less version, replicas and the
                      machines' infrastructureRef, which Cluster API sets. No field
                      is required, because the class's patches may supply it.
                    properties:
                      arbiter:
                        description: 'With replicas 2: a third etcd member, on a small
                          host that runs no API server. It needs OpenShift 4.20.'
                        nullable: true
                        properties:
                          machineTemplate:
                            description: What its Machine is made from.
                            properties:
                              deletion:
                                description: Another place for spec.deletion, which
                                  wins if both are set.
                                nullable: true
                                properties:
                                  nodeDeletionTimeoutSeconds:
                                    description: The time allowed for deleting the
                                      Node. Cluster API's default is 10.
                                    format: int32
                                    minimum: 0
                                    nullable: true
                                    type: integer
                                  nodeDrainTimeoutSeconds:
                                    description: The time allowed for draining the
                                      Node.
                                    format: int32
                                    minimum: 0
                                    nullable: true
                                    type: integer
                                  nodeVolumeDetachTimeoutSeconds:
                                    description: The time allowed for volumes to detach.
                                    format: int32
                                    minimum: 0
                                    nullable: true
                                    type: integer
                                type: object
                              infrastructureRef:
                                description: Another place for spec.infrastructureRef.
                                  ClusterClass and Metal3's node reuse do not read
                                  it.
                                nullable: true
                                properties:
                                  apiGroup:
                                    description: The object's API group.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  kind:
                                    description: The object's kind.
                                    maxLength: 63
                                    minLength: 1
                                    type: string
                                  name:
                                    description: The object's name.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                type: object
                              metadata:
                                description: Labels and annotations, kept up to date
                                  on each Machine, its infrastructure machine and
                                  its config.
                                nullable: true
                                properties:
                                  annotations:
                                    additionalProperties:
                                      type: string
                                    description: Annotations to set.
                                    type: object
                                  labels:
                                    additionalProperties:
                                      type: string
                                    description: Labels to set.
                                    type: object
                                type: object
                              spec:
                                description: The Machines' settings, where Cluster
                                  API and Metal3 look for them.
                                nullable: true
                                properties:
                                  deletion:
                                    description: Time limits for deleting a Machine.
                                    nullable: true
                                    properties:
                                      nodeDeletionTimeoutSeconds:
                                        description: The time allowed for deleting
                                          the Node. Cluster API's default is 10.
                                        format: int32
                                        minimum: 0
                                        nullable: true
                                        type: integer
                                      nodeDrainTimeoutSeconds:
                                        description: The time allowed for draining
                                          the Node.
                                        format: int32
                                        minimum: 0
                                        nullable: true
                                        type: integer
                                      nodeVolumeDetachTimeoutSeconds:
                                        description: The time allowed for volumes
                                          to detach.
                                        format: int32
                                        minimum: 0
                                        nullable: true
                                        type: integer
                                    type: object
                                  infrastructureRef:
                                    description: The infrastructure template that
                                      is copied for each Machine, such as a Metal3MachineTemplate.
                                    nullable: true
                                    properties:
                                      apiGroup:
                                        description: The object's API group.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                      kind:
                                        description: The object's kind.
                                        maxLength: 63
                                        minLength: 1
                                        type: string
                                      name:
                                        description: The object's name.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                    type: object
                                  readinessGates:
                                    description: Further conditions that each Machine
                                      needs in order to be ready.
                                    items:
                                      description: A further condition that a Machine
                                        needs in order to be ready.
                                      properties:
                                        conditionType:
                                          description: The type of the Machine's condition.
                                          maxLength: 316
                                          minLength: 1
                                          type: string
                                        polarity:
                                          description: Positive (the default) if True
                                            is the good status, otherwise Negative.
                                          enum:
                                          - Positive
                                          - Negative
                                          nullable: true
                                          type: string
                                      required:
                                      - conditionType
                                      type: object
                                    maxItems: 32
                                    type: array
                                    x-kubernetes-list-map-keys:
                                    - conditionType
                                    x-kubernetes-list-type: map
                                  taints:
                                    description: Taints for each Node. They need Cluster
                                      API's feature gate MachineTaintPropagation.
                                    items:
                                      description: A taint that Cluster API puts on
                                        a Machine's Node.
                                      properties:
                                        effect:
                                          description: The taint's effect.
                                          enum:
                                          - NoSchedule
                                          - PreferNoSchedule
                                          - NoExecute
                                          type: string
                                        key:
                                          description: The taint's key.
                                          maxLength: 317
                                          minLength: 1
                                          type: string
                                        propagation:
                                          description: Whether the taint is kept in
                                            place, or set only once.
                                          enum:
                                          - Always
                                          - OnInitialization
                                          type: string
                                        value:
                                          description: The taint's value.
                                          nullable: true
                                          type: string
                                      required:
                                      - effect
                                      - key
                                      - propagation
                                      type: object
                                    maxItems: 64
                                    type: array
                                    x-kubernetes-list-map-keys:
                                    - key
                                    - effect
                                    x-kubernetes-list-type: map
                                type: object
                            type: object
                          openshiftAssistedConfigSpec:
                            description: 'The spec of its OpenshiftAssistedConfig.
                              Default: the control plane''s.'
                            nullable: true
                            properties:
                              additionalNTPSources:
                                description: Further time servers, by name or address.
                                items:
                                  type: string
                                type: array
                              additionalTrustBundle:
                                description: Further CA certificates, as PEM, for
                                  the host to trust.
                                nullable: true
                                type: string
                              bootstrapCommandSentinelDir:
                                description: 'The directory of the files that mark
                                  those commands as done. Default: /var/lib/capoa.'
                                nullable: true
                                pattern: ^/[a-zA-Z0-9_./-]+$
                                type: string
                              cpuArchitecture:
                                default: x86_64
                                description: 'The host''s architecture: x86_64, aarch64
                                  (or arm64), ppc64le or s390x.'
                                nullable: true
                                type: string
                              kernelArguments:
                                description: Changes to the kernel arguments of the
                                  installed system.
                                items:
                                  description: One change to the kernel's command
                                    line.
                                  properties:
                                    operation:
                                      description: append (the default), delete, or
                                        replace, whose value is key=old=new.
                                      enum:
                                      - append
                                      - replace
                                      - delete
                                      nullable: true
                                      type: string
                                    value:
                                      description: The argument, as key or key=value.
                                      nullable: true
                                      pattern: ^(?:(?:[^ \t\n\r"]+)|(?:"[^"]*"))+$
                                      type: string
                                  type: object
                                type: array
                              machineConfigPool:
                                description: A worker's MachineConfigPool. It is made
                                  if it is missing, and the Node gets the role of
                                  that name.
                                maxLength: 63
                                nullable: true
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                                type: string
                              nmStateConfigLabelSelector:
                                description: Selects the NMStateConfigs that give
                                  the host static addresses.
                                nullable: true
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: A label selector requirement is
                                        a selector that contains values, a key, and
                                        an operator that relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
                                          type: string
                                        operator:
                                          description: operator represents a key's
                                            relationship to a set of values. Valid
                                            operators are In, NotIn, Exists and DoesNotExist.
                                          type: string
                                        values:
                                          description: values is an array of string
                                            values. If the operator is In or NotIn,
                                            the values array must be non-empty. If
                                            the operator is Exists or DoesNotExist,
                                            the values array must be empty. This array
                                            is replaced during a strategic merge patch.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: matchLabels is a map of {key,value}
                                      pairs. A single {key,value} in the matchLabels
                                      map is equivalent to an element of matchExpressions,
                                      whose key field is "key", the operator is "In",
                                      and the values array contains only "value".
                                      The requirements are ANDed.
                                    type: object
                                type: object
                              nodeRegistration:
                                description: The name, labels, taints and provider
                                  ID of the Node.
                                nullable: true
                                properties:
                                  kubeletExtraLabels:
                                    description: Labels for the Node, each as key=value.
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: 'The variable that holds the Node''s
                                      name, such as $METADATA_NAME. Default: the host
                                      keeps its own name.'
                                    nullable: true
                                    type: string
                                  providerID:
                                    description: The Node's provider ID. Metal3 needs
                                      none.
                                    nullable: true
                                    type: string
                                  taints:
                                    description: Taints that a worker's Node has from
                                      the moment that it registers.
                                    items:
                                      description: A taint of a Node.
                                      properties:
                                        effect:
                                          description: The taint's effect.
                                          enum:
                                          - NoSchedule
                                          - PreferNoSchedule
                                          - NoExecute
                                          type: string
                                        key:
                                          description: The taint's key.
                                          maxLength: 317
                                          minLength: 1
                                          type: string
                                        value:
                                          description: The taint's value.
                                          maxLength: 63
                                          nullable: true
                                          type: string
                                      required:
                                      - effect
                                      - key
                                      type: object
                                    maxItems: 64
                                    type: array
                                    x-kubernetes-list-map-keys:
                                    - key
                                    - effect
                                    x-kubernetes-list-type: map
                                type: object
                              osImageVersion:
                                description: 'The version of the discovery image.
                                  Default: the cluster''s.'
                                nullable: true
                                type: string
                              postBootstrapCommands:
                                description: Shell commands that run once, as one
                                  script, after the Node has registered.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                              postBootstrapKubeconfigPath:
                                description: 'The kubeconfig used to wait for the
                                  Node before postBootstrapCommands. Default: /var/lib/kubelet/kubeconfig.'
                                nullable: true
                                pattern: ^/[a-zA-Z0-9_./-]+$
                                type: string
                              preBootstrapCommands:
                                description: Shell commands that run once, as one
                                  script, before the kubelet starts.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                              proxy:
                                description: The proxy that the host uses during discovery.
                                nullable: true
                                properties:
                                  httpProxy:
                                    description: The proxy for HTTP requests, as an
                                      http:// URL.
                                    nullable: true
                                    type: string
                                  httpsProxy:
                                    description: The proxy for HTTPS requests, as
                                      an http:// or https:// URL.
                                    nullable: true
                                    type: string
                                  noProxy:
                                    description: Domains, addresses and CIDRs to reach
                                      directly, separated by commas.
                                    nullable: true
                                    type: string
                                type: object
                              pullSecretRef:
                                description: 'The pull secret that the host uses during
                                  discovery. Default: the control plane''s.'
                                nullable: true
                                properties:
                                  name:
                                    default: ""
                                    description: The object's name.
                                    type: string
                                type: object
                                x-kubernetes-map-type: atomic
                              sshAuthorizedKey:
                                description: Public keys, one on each line, for logging
                                  in as core during discovery.
                                nullable: true
                                type: string
                            type: object
                        type: object
                      config:
                        description: The choices made at install time. Nothing is
                          installed without this.
                        nullable: true
                        properties:
                          apiVIPs:
                            description: The API's virtual addresses, one for each
                              IP family. Together with ingressVIPs they select platform
                              baremetal.
                            items:
                              anyOf:
                              - format: ipv4
                              - format: ipv6
                              type: string
                            maxItems: 2
                            type: array
                          baseDomain:
                            description: The cluster's API is api.CLUSTERNAME.BASEDOMAIN.
                            maxLength: 255
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          capabilities:
                            description: The optional parts of OpenShift to install.
                            nullable: true
                            properties:
                              additionalEnabledCapabilities:
                                description: Capabilities to add to the baseline.
                                items:
                                  type: string
                                type: array
                              baselineCapability:
                                description: 'None, vCurrent, or v4.11 to v4.18. Default:
                                  None with VIPs, otherwise vCurrent.'
                                nullable: true
                                type: string
                            type: object
                          clusterName:
                            description: 'The cluster''s name in DNS. Default: the
                              Cluster''s name.'
                            nullable: true
                            type: string
                          cpuPartitioningMode:
                            description: 'AllNodes lets a PerformanceProfile keep
                              OpenShift''s own pods on reserved CPUs. It can never
                              be changed. Default: None.'
                            enum:
                            - None
                            - AllNodes
                            nullable: true
                            type: string
                          diskEncryption:
                            description: Encryption of the installation disks.
                            nullable: true
                            properties:
                              enableOn:
                                default: none
                                description: The roles whose disks are encrypted.
                                enum:
                                - none
                                - all
                                - masters
                                - arbiters
                                - workers
                                - masters,arbiters
                                - masters,workers
                                - arbiters,workers
                                - masters,arbiters,workers
                                nullable: true
                                type: string
                              mode:
                                description: Where the key is kept.
                                enum:
                                - tpmv2
                                - tang
                                nullable: true
                                type: string
                              tangServers:
                                description: The Tang servers, as a JSON list of objects
                                  with url and thumbprint.
                                nullable: true
                                type: string
                            type: object
                          externalPlatform:
                            description: Selects platform external, which has no VIPs.
                            nullable: true
                            properties:
                              cloudControllerManager:
                                description: External if your own cloud controller
                                  manager, which must be among the install manifests,
                                  initialises the Nodes.
                                enum:
                                - ""
                                - External
                                nullable: true
                                type: string
                              name:
                                description: The platform's name, such as oci.
                                maxLength: 63
                                minLength: 1
                                type: string
                            type: object
                          featureGates:
                            description: Feature gates, each as Name=true or Name=false.
                              They need the feature set CustomNoUpgrade.
                            items:
                              maxLength: 128
                              pattern: ^[A-Za-z0-9-]+=(true|false)$
                              type: string
                            maxItems: 256
                            type: array
                          featureSet:
                            description: OpenShift's feature set. It can never be
                              changed, and one that ends in NoUpgrade ends all upgrades.
                            enum:
                            - ""
                            - TechPreviewNoUpgrade
                            - DevPreviewNoUpgrade
                            - CustomNoUpgrade
                            - OKD
                            nullable: true
                            type: string
                          fips:
                            description: Installs the cluster in FIPS mode. The installer
                              must run in that mode itself.
                            nullable: true
                            type: boolean
                          imageRegistryRef:
                            description: A ConfigMap with mirrors in the key registries.conf
                              or in oc-mirror's YAML files, and optionally their CA
                              in ca-bundle.crt.
                            nullable: true
                            properties:
                              name:
                                default: ""
                                description: The object's name.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          ingressVIPs:
                            description: The ingress's virtual addresses, one for
                              each IP family.
                            items:
                              anyOf:
                              - format: ipv4
                              - format: ipv6
                              type: string
                            maxItems: 2
                            type: array
                          manifestsConfigMapRefs:
                            description: ConfigMaps whose keys become install manifests.
                            items:
                              description: Names an object in the same namespace.
                              properties:
                                name:
                                  default: ""
                                  description: The object's name.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            type: array
                          mastersSchedulable:
                            description: Lets ordinary pods run on the control plane.
                              Always on with fewer than two workers at install time.
                            nullable: true
                            type: boolean
                          networking:
                            description: The network plug-in, the hosts' networks,
                              and each node's share of the pod network.
                            nullable: true
                            properties:
                              hostPrefixIPv4:
                                description: 'The prefix length of each node''s share
                                  of an IPv4 pod network. Default: 23.'
                                format: int32
                                maximum: 25
                                minimum: 1
                                nullable: true
                                type: integer
                              hostPrefixIPv6:
                                description: 'The prefix length of each node''s share
                                  of an IPv6 pod network. Default: 64.'
                                format: int32
                                maximum: 121
                                minimum: 1
                                nullable: true
                                type: integer
                              machineNetwork:
                                description: The hosts' networks, one for each IP
                                  family. Dual stack needs them; otherwise the installer
                                  finds them.
                                items:
                                  description: A network that the hosts are on.
                                  properties:
                                    cidr:
                                      description: The network, such as 192.0.2.0/24.
                                      format: cidr
                                      type: string
                                  required:
                                  - cidr
                                  type: object
                                maxItems: 16
                                type: array
                              networkType:
                                description: 'The network plug-in. Default: OVNKubernetes.'
                                nullable: true
                                type: string
                            type: object
                          proxy:
                            description: The installed cluster's proxy.
                            nullable: true
                            properties:
                              httpProxy:
                                description: The proxy for HTTP requests, as an http://
                                  URL.
                                nullable: true
                                type: string
                              httpsProxy:
                                description: The proxy for HTTPS requests, as an http://
                                  or https:// URL.
                                nullable: true
                                type: string
                              noProxy:
                                description: Domains, addresses and CIDRs to reach
                                  directly, separated by commas.
                                nullable: true
                                type: string
                            type: object
                          pullSecretRef:
                            description: A Secret with the key .dockerconfigjson.
                              OKD needs none.
                            nullable: true
                            properties:
                              name:
                                default: ""
                                description: The object's name.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          sshAuthorizedKey:
                            description: Public keys, one on each line, for logging
                              in to the installed nodes as core.
                            nullable: true
                            type: string
                        type: object
                      day2:
                        description: What is kept up to date on the installed cluster.
                        nullable: true
                        properties:
                          renewKubeletCertificates:
                            description: 'Approves the CSRs of a Machine''s Node that
                              is not ready because its certificate has expired. Default:
                              false.'
                            nullable: true
                            type: boolean
                          syncPullSecret:
                            description: 'Carries an edit of the pull secret to the
                              cluster. Default: true.'
                            nullable: true
                            type: boolean
                          syncSSHKeys:
                            description: 'Carries an edit of spec.config.sshAuthorizedKey
                              to the cluster. Default: true.'
                            nullable: true
                            type: boolean
                        type: object
                      deletionPolicy:
                        description: What deleting the Cluster does. Delete, the default,
                          powers the hosts off. Orphan leaves the site running.
                        enum:
                        - Delete
                        - Orphan
                        nullable: true
                        type: string
                      distributionVersion:
                        description: The OpenShift or OKD version, 4.14.0 or later,
                          such as 4.20.0 or 4.20.0-okd-scos.0. Raising it upgrades
                          the cluster in place.
                        maxLength: 128
                        pattern: ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z_.-]+)?(\+[0-9A-Za-z.-]+)?$
                        type: string
                        x-kubernetes-validations:
                        - message: the lowest supported version is 4.14.0
                          rule: '!self.matches(''^([0-3][.]|4[.]([0-9]|1[0-3])[.])'')'
                      holdInstallation:
                        description: Boots and validates the hosts, but does not start
                          the install.
                        nullable: true
                        type: boolean
                      installRetries:
                        description: 'How often a failed first install may start again,
                          on new Machines. Default: 0. Raise it after a failure for
                          another try.'
                        format: int32
                        minimum: 0
                        nullable: true
                        type: integer
                      installer:
                        description: 'Use the Assisted Installer''s REST API. Default:
                          its Kubernetes API. The choice between the two cannot change.'
                        nullable: true
                        properties:
                          caBundleSecretRef:
                            description: A Secret whose key ca.crt has further CA
                              certificates for the installer and its token endpoint.
                            nullable: true
                            properties:
                              name:
                                default: ""
                                description: The object's name.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          credentialsSecretRef:
                            description: 'A Secret with the key offlineToken, or with
                              clientID and clientSecret. Its key tokenURL replaces
                              Red Hat''s token endpoint. Default: no login.'
                            nullable: true
                            properties:
                              name:
                                default: ""
                                description: The object's name.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          url:
                            description: Its address, such as http://assisted.example.com:8090
                              or https://api.openshift.com.
                            maxLength: 2048
                            pattern: ^https?://[^\s@?#]+$
                            type: string
                        type: object
                      kubeconfigSecretRef:
                        description: A Secret whose key value or kubeconfig is used
                          and published in place of the installer's kubeconfig, once
                          it has opened this very cluster.
                        nullable: true
                        properties:
                          name:
                            default: ""
                            description: The object's name.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      machineTemplate:
                        description: What the control-plane Machines are made from.
                        properties:
                          metadata:
                            description: Labels and annotations, kept up to date on
                              each Machine, its infrastructure machine and its config.
                            nullable: true
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations to set.
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels to set.
                                type: object
                            type: object
                          spec:
                            description: The Machines' settings, where Cluster API
                              and Metal3 look for them.
                            nullable: true
                            properties:
                              deletion:
                                description: Time limits for deleting a Machine.
                                nullable: true
                                properties:
                                  nodeDeletionTimeoutSeconds:
                                    description: The time allowed for deleting the
                                      Node. Cluster API's default is 10.
                                    format: int32
                                    minimum: 0
                                    nullable: true
                                    type: integer
                                  nodeDrainTimeoutSeconds:
                                    description: The time allowed for draining the
                                      Node.
                                    format: int32
                                    minimum: 0
                                    nullable: true
                                    type: integer
                                  nodeVolumeDetachTimeoutSeconds:
                                    description: The time allowed for volumes to detach.
                                    format: int32
                                    minimum: 0
                                    nullable: true
                                    type: integer
                                type: object
                              readinessGates:
                                description: Further conditions that each Machine
                                  needs in order to be ready.
                                items:
                                  description: A further condition that a Machine
                                    needs in order to be ready.
                                  properties:
                                    conditionType:
                                      description: The type of the Machine's condition.
                                      maxLength: 316
                                      minLength: 1
                                      type: string
                                    polarity:
                                      description: Positive (the default) if True
                                        is the good status, otherwise Negative.
                                      enum:
                                      - Positive
                                      - Negative
                                      nullable: true
                                      type: string
                                  required:
                                  - conditionType
                                  type: object
                                maxItems: 32
                                type: array
                                x-kubernetes-list-map-keys:
                                - conditionType
                                x-kubernetes-list-type: map
                              taints:
                                description: Taints for each Node. They need Cluster
                                  API's feature gate MachineTaintPropagation.
                                items:
                                  description: A taint that Cluster API puts on a
                                    Machine's Node.
                                  properties:
                                    effect:
                                      description: The taint's effect.
                                      enum:
                                      - NoSchedule
                                      - PreferNoSchedule
                                      - NoExecute
                                      type: string
                                    key:
                                      description: The taint's key.
                                      maxLength: 317
                                      minLength: 1
                                      type: string
                                    propagation:
                                      description: Whether the taint is kept in place,
                                        or set only once.
                                      enum:
                                      - Always
                                      - OnInitialization
                                      type: string
                                    value:
                                      description: The taint's value.
                                      nullable: true
                                      type: string
                                  required:
                                  - effect
                                  - key
                                  - propagation
                                  type: object
                                maxItems: 64
                                type: array
                                x-kubernetes-list-map-keys:
                                - key
                                - effect
                                x-kubernetes-list-type: map
                            type: object
                        type: object
                      maintenanceWindows:
                        description: 'When upgrades, rollouts and edits of the mirrors
                          may start. Default: at any time.'
                        items:
                          description: A time in which a change may start. It may
                            end later.
                          properties:
                            days:
                              description: 'The days on which it opens. Default: every
                                day.'
                              items:
                                enum:
                                - Mon
                                - Tue
                                - Wed
                                - Thu
                                - Fri
                                - Sat
                                - Sun
                                type: string
                              maxItems: 7
                              type: array
                            durationMinutes:
                              description: How long it stays open, whatever the clocks
                                do meanwhile.
                              format: int32
                              maximum: 10080
                              minimum: 1
                              type: integer
                            start:
                              description: The local time at which it opens, such
                                as "01:00".
                              pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                              type: string
                            timeZone:
                              description: 'A name of the IANA database, such as Europe/Berlin.
                                Default: UTC.'
                              maxLength: 64
                              nullable: true
                              type: string
                          required:
                          - durationMinutes
                          - start
                          type: object
                        maxItems: 32
                        type: array
                      openshiftAssistedConfigSpec:
                        description: The spec of each control-plane Machine's OpenshiftAssistedConfig.
                        nullable: true
                        properties:
                          additionalNTPSources:
                            description: Further time servers, by name or address.
                            items:
                              type: string
                            type: array
                          additionalTrustBundle:
                            description: Further CA certificates, as PEM, for the
                              host to trust.
                            nullable: true
                            type: string
                          bootstrapCommandSentinelDir:
                            description: 'The directory of the files that mark those
                              commands as done. Default: /var/lib/capoa.'
                            nullable: true
                            pattern: ^/[a-zA-Z0-9_./-]+$
                            type: string
                          cpuArchitecture:
                            default: x86_64
                            description: 'The host''s architecture: x86_64, aarch64
                              (or arm64), ppc64le or s390x.'
                            nullable: true
                            type: string
                          kernelArguments:
                            description: Changes to the kernel arguments of the installed
                              system.
                            items:
                              description: One change to the kernel's command line.
                              properties:
                                operation:
                                  description: append (the default), delete, or replace,
                                    whose value is key=old=new.
                                  enum:
                                  - append
                                  - replace
                                  - delete
                                  nullable: true
                                  type: string
                                value:
                                  description: The argument, as key or key=value.
                                  nullable: true
                                  pattern: ^(?:(?:[^ \t\n\r"]+)|(?:"[^"]*"))+$
                                  type: string
                              type: object
                            type: array
                          machineConfigPool:
                            description: A worker's MachineConfigPool. It is made
                              if it is missing, and the Node gets the role of that
                              name.
                            maxLength: 63
                            nullable: true
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                            type: string
                          nmStateConfigLabelSelector:
                            description: Selects the NMStateConfigs that give the
                              host static addresses.
                            nullable: true
                            properties:
                              matchExpressions:
                                description: matchExpressions is a list of label selector
                                  requirements. The requirements are ANDed.
                                items:
                                  description: A label selector requirement is a selector
                                    that contains values, a key, and an operator that
                                    relates the key and values.
                                  properties:
                                    key:
                                      description: key is the label key that the selector
                                        applies to.
                                      type: string
                                    operator:
                                      description: operator represents a key's relationship
                                        to a set of values. Valid operators are In,
                                        NotIn, Exists and DoesNotExist.
                                      type: string
                                    values:
                                      description: values is an array of string values.
                                        If the operator is In or NotIn, the values
                                        array must be non-empty. If the operator is
                                        Exists or DoesNotExist, the values array must
                                        be empty. This array is replaced during a
                                        strategic merge patch.
                                      items:
                                        type: string
                                      type: array
                                  required:
                                  - key
                                  - operator
                                  type: object
                                type: array
                              matchLabels:
                                additionalProperties:
                                  type: string
                                description: matchLabels is a map of {key,value} pairs.
                                  A single {key,value} in the matchLabels map is equivalent
                                  to an element of matchExpressions, whose key field
                                  is "key", the operator is "In", and the values array
                                  contains only "value". The requirements are ANDed.
                                type: object
                            type: object
                          nodeRegistration:
                            description: The name, labels, taints and provider ID
                              of the Node.
                            nullable: true
                            properties:
                              kubeletExtraLabels:
                                description: Labels for the Node, each as key=value.
                                items:
                                  type: string
                                type: array
                              name:
                                description: 'The variable that holds the Node''s
                                  name, such as $METADATA_NAME. Default: the host
                                  keeps its own name.'
                                nullable: true
                                type: string
                              providerID:
                                description: The Node's provider ID. Metal3 needs
                                  none.
                                nullable: true
                                type: string
                              taints:
                                description: Taints that a worker's Node has from
                                  the moment that it registers.
                                items:
                                  description: A taint of a Node.
                                  properties:
                                    effect:
                                      description: The taint's effect.
                                      enum:
                                      - NoSchedule
                                      - PreferNoSchedule
                                      - NoExecute
                                      type: string
                                    key:
                                      description: The taint's key.
                                      maxLength: 317
                                      minLength: 1
                                      type: string
                                    value:
                                      description: The taint's value.
                                      maxLength: 63
                                      nullable: true
                                      type: string
                                  required:
                                  - effect
                                  - key
                                  type: object
                                maxItems: 64
                                type: array
                                x-kubernetes-list-map-keys:
                                - key
                                - effect
                                x-kubernetes-list-type: map
                            type: object
                          osImageVersion:
                            description: 'The version of the discovery image. Default:
                              the cluster''s.'
                            nullable: true
                            type: string
                          postBootstrapCommands:
                            description: Shell commands that run once, as one script,
                              after the Node has registered.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          postBootstrapKubeconfigPath:
                            description: 'The kubeconfig used to wait for the Node
                              before postBootstrapCommands. Default: /var/lib/kubelet/kubeconfig.'
                            nullable: true
                            pattern: ^/[a-zA-Z0-9_./-]+$
                            type: string
                          preBootstrapCommands:
                            description: Shell commands that run once, as one script,
                              before the kubelet starts.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          proxy:
                            description: The proxy that the host uses during discovery.
                            nullable: true
                            properties:
                              httpProxy:
                                description: The proxy for HTTP requests, as an http://
                                  URL.
                                nullable: true
                                type: string
                              httpsProxy:
                                description: The proxy for HTTPS requests, as an http://
                                  or https:// URL.
                                nullable: true
                                type: string
                              noProxy:
                                description: Domains, addresses and CIDRs to reach
                                  directly, separated by commas.
                                nullable: true
                                type: string
                            type: object
                          pullSecretRef:
                            description: 'The pull secret that the host uses during
                              discovery. Default: the control plane''s.'
                            nullable: true
                            properties:
                              name:
                                default: ""
                                description: The object's name.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          sshAuthorizedKey:
                            description: Public keys, one on each line, for logging
                              in as core during discovery.
                            nullable: true
                            type: string
                        type: object
                      reinstall:
                        description: Consent to wipe the cluster that runs at the
                          site, and to install a new one from this spec.
                        nullable: true
                        properties:
                          clusterID:
                            description: 'The cluster that may be wiped: status.clusterID,
                              or the value that the condition Installed prints.'
                            maxLength: 128
                            minLength: 1
                            type: string
                        type: object
                      releaseArchitecture:
                        description: 'The release''s architecture. Default: the one
                          that all hosts share when the install is set up, otherwise
                          multi.'
                        enum:
                        - x86_64
                        - amd64
                        - aarch64
                        - arm64
                        - ppc64le
                        - s390x
                        - multi
                        nullable: true
                        type: string
                      releaseImage:
                        description: The release image, by tag or digest, for a custom
                          or nightly payload. It must hold distributionVersion.
                        maxLength: 512
                        nullable: true
                        type: string
                      remediation:
                        description: The limits on remediating the Machines that a
                          MachineHealthCheck marks.
                        nullable: true
                        properties:
                          maxRetry:
                            description: 'The most retries in a row. Default: no limit.'
                            format: int32
                            minimum: 0
                            nullable: true
                            type: integer
                          minHealthyPeriodSeconds:
                            description: 'A replacement that fails later than this
                              after its remediation starts a new count. Default: 3600.'
                            format: int32
                            minimum: 0
                            nullable: true
                            type: integer
                          retryPeriodSeconds:
                            description: 'The least time from a remediation to its
                              retry. Default: 0.'
                            format: int32
                            minimum: 0
                            nullable: true
                            type: integer
                        type: object
                      rollout:
                        description: 'When outdated control-plane Machines are replaced.
                          Default: never.'
                        nullable: true
                        properties:
                          after:
                            description: Once this time has passed, Machines made
                              before it are replaced.
                            format: date-time
                            nullable: true
                            type: string
                          strategy:
                            description: If set, Machines are also replaced when their
                              template or config has changed.
                            nullable: true
                            properties:
                              rollingUpdate:
                                description: The settings of RollingUpdate.
                                nullable: true
                                properties:
                                  maxSurge:
                                    description: 1 (the default) adds a Machine first,
                                      and needs a spare host. 0 removes one first.
                                    format: int32
                                    maximum: 1
                                    minimum: 0
                                    nullable: true
                                    type: integer
                                type: object
                              type:
                                description: One Machine at a time, which is the only
                                  way.
                                enum:
                                - RollingUpdate
                                nullable: true
                                type: string
                            type: object
                        type: object
                      upgrade:
                        description: How the cluster is upgraded.
                        nullable: true
                        properties:
                          acceptRisks:
                            description: The names of the risks that a conditional
                              update may have.
                            items:
                              maxLength: 256
                              type: string
                            maxItems: 256
                            type: array
                          channel:
                            description: A channel of the update graph, such as stable-4.20.
                              Only an update that it recommends starts.
                            maxLength: 63
                            nullable: true
                            pattern: ^[a-z0-9.-]*$
                            type: string
                          forceVersion:
                            description: Skips the signature check and every safety
                              check, for the upgrade to this one version.
                            maxLength: 128
                            nullable: true
                            type: string
                          pauseWorkerPools:
                            description: Pauses the workers' MachineConfigPools, so
                              that they reboot once for two upgrades.
                            nullable: true
                            type: boolean
                          policyRef:
                            description: The OpenshiftAssistedUpgradePolicy that admits
                              this cluster's upgrades, and edits of the management
                              cluster's mirrors.
                            nullable: true
                            properties:
                              name:
                                default: ""
                                description: The object's name.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          signatureConfigMapRef:
                            description: A ConfigMap of release signatures, as oc-mirror
                              writes it. They are copied to the cluster before an
                              upgrade.
                            nullable: true
                            properties:
                              name:
                                default: ""
                                description: The object's name.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          updateServiceURL:
                            description: 'Where the update graph is read, as upstream
                              in a ClusterVersion. Default: Red Hat''s update service.'
                            maxLength: 2048
                            nullable: true
                            pattern: ^(https?://[^\s@?#]+)?$
                            type: string
                        type: object
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        required:
        - spec
        title: OpenshiftAssistedControlPlaneTemplate
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
    cluster.x-k8s.io/v1beta2: v1alpha3
    clusterctl.cluster.x-k8s.io: ""
  name: openshiftassistedupgradepolicies.controlplane.cluster.x-k8s.io
spec:
  group: controlplane.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: OpenshiftAssistedUpgradePolicy
    plural: openshiftassistedupgradepolicies
    shortNames:
    - oaup
    singular: openshiftassistedupgradepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.summary
      name: Waves
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha3
    schema:
      openAPIV3Schema:
        description: OpenshiftAssistedUpgradePolicy admits the upgrades of the control
          planes that name it, wave by wave. It never writes a version.
        properties:
          spec:
            description: The waves, and when to stop.
            properties:
              maxFailures:
                description: 'With more failed clusters than this, nothing starts.
                  A number, or a percentage of all, rounded down. Default: 0.'
                nullable: true
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: write a number from 0, or a percentage such as 10%
                  rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              namespaceSelector:
                description: The namespaces whose clusters may join. {} selects all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: A label selector requirement is a selector that
                        contains values, a key, and an operator that relates the key
                        and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: operator represents a key's relationship to
                            a set of values. Valid operators are In, NotIn, Exists
                            and DoesNotExist.
                          type: string
                        values:
                          description: values is an array of string values. If the
                            operator is In or NotIn, the values array must be non-empty.
                            If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: matchLabels is a map of {key,value} pairs. A single
                      {key,value} in the matchLabels map is equivalent to an element
                      of matchExpressions, whose key field is "key", the operator
                      is "In", and the values array contains only "value". The requirements
                      are ANDed.
                    type: object
                type: object
              paused:
                description: While true, only an upgrade with skip-queue starts. What
                  has started goes on.
                nullable: true
                type: boolean
              timeoutSeconds:
                description: 'After this long a change counts as failed. It is never
                  stopped. Default: 14400.'
                format: int32
                minimum: 1
                nullable: true
                type: integer
              waves:
                description: A cluster is in the first whose selector matches its
                  Cluster's labels.
                items:
                  description: Clusters that take a change after those of the waves
                    before.
                  properties:
                    maxConcurrent:
                      description: 'How many may change at once. A number, or a percentage
                        of the wave, rounded down but at least 1. Default: 1.'
                      nullable: true
                      pattern: ^(100|[1-9][0-9]?)%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: write a number from 1, or a percentage such as 10%
                        rule: type(self) != int || self >= 1
                    name:
                      description: The wave's name.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                    selector:
                      description: 'Selects Clusters by their labels. Default: all
                        that are left.'
                      nullable: true
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: A label selector requirement is a selector
                              that contains values, a key, and an operator that relates
                              the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: operator represents a key's relationship
                                  to a set of values. Valid operators are In, NotIn,
                                  Exists and DoesNotExist.
                                type: string
                              values:
                                description: values is an array of string values.
                                  If the operator is In or NotIn, the values array
                                  must be non-empty. If the operator is Exists or
                                  DoesNotExist, the values array must be empty. This
                                  array is replaced during a strategic merge patch.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: matchLabels is a map of {key,value} pairs.
                            A single {key,value} in the matchLabels map is equivalent
                            to an element of matchExpressions, whose key field is
                            "key", the operator is "In", and the values array contains
                            only "value". The requirements are ANDed.
                          type: object
                      type: object
                    soakSeconds:
                      description: 'How long its clusters must be healthy with a change
                        before the next wave takes it. Default: 0.'
                      format: int32
                      minimum: 0
                      nullable: true
                      type: integer
                  required:
                  - name
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: two waves have the same name
                  rule: self.all(wave, self.exists_one(other, other.name == wave.name))
            required:
            - namespaceSelector
            - waves
            type: object
          status:
            default:
              observedGeneration: -1
            description: How far the clusters are. All of it can be rebuilt.
            nullable: true
            properties:
              blockedChanges:
                description: The first 20 changes that a wave may not take yet.
                items:
                  description: A change that a wave may not take yet.
                  properties:
                    change:
                      description: The change.
                      type: string
                    message:
                      description: What it waits for.
                      type: string
                    wave:
                      description: The wave.
                      type: string
                  required:
                  - change
                  - message
                  - wave
                  type: object
                type: array
              conditions:
                description: Ready is False while the policy needs its user.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failures:
                description: The first 20 clusters that have failed.
                items:
                  description: A cluster whose change has failed.
                  properties:
                    change:
                      description: The change.
                      type: string
                    controlPlane:
                      description: Its control plane, as NAMESPACE/NAME.
                      type: string
                    reason:
                      description: Failing, or TimedOut.
                      type: string
                  required:
                  - change
                  - controlPlane
                  - reason
                  type: object
                type: array
              observedGeneration:
                description: The last generation that was handled without error.
                format: int64
                nullable: true
                type: integer
              summary:
                description: The counts of all waves, on one line.
                nullable: true
                type: string
              waves:
                description: The counts of each wave.
                items:
                  description: The clusters of a wave. Those that are installing or
                    paused do not count.
                  properties:
                    done:
                      description: They have all that they ask for, and have soaked.
                      format: int32
                      type: integer
                    failed:
                      description: Their change fails, or has timed out.
                      format: int32
                      type: integer
                    name:
                      description: The wave's name.
                      type: string
                    running:
                      description: A change has been admitted, or runs.
                      format: int32
                      type: integer
                    soaking:
                      description: They have all that they ask for, and have not been
                        healthy for soakSeconds, or are not now.
                      format: int32
                      type: integer
                    waiting:
                      description: They ask for a change that has not started.
                      format: int32
                      type: integer
                  required:
                  - done
                  - failed
                  - name
                  - running
                  - soaking
                  - waiting
                  type: object
                type: array
            type: object
        required:
        - spec
        title: OpenshiftAssistedUpgradePolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: openshift-agent-bootstrap-leader-election
  namespace: capi-agent-bootstrap-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: openshift-agent-controlplane-leader-election
  namespace: capi-agent-controlplane-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: capi-agent-bootstrap-system-manager
rules:
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - openshiftassistedconfigs
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - openshiftassistedconfigs/status
  verbs:
  - patch
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - openshiftassistedconfigs/finalizers
  verbs:
  - update
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - openshiftassistedconfigtemplates
  verbs:
  - list
  - watch
- apiGroups:
  - controlplane.cluster.x-k8s.io
  resources:
  - openshiftassistedcontrolplanes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines
  verbs:
  - list
  - watch
  - delete
- apiGroups:
  - infrastructure.cluster.x-k8s.io
  resources:
  - metal3machines
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - infrastructure.cluster.x-k8s.io
  resources:
  - metal3machines/status
  verbs:
  - patch
- apiGroups:
  - infrastructure.cluster.x-k8s.io
  resources:
  - metal3machinetemplates
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - metal3.io
  resources:
  - baremetalhosts
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
- apiGroups:
  - hive.openshift.io
  resources:
  - clusterdeployments
  verbs:
  - list
  - watch
- apiGroups:
  - extensions.hive.openshift.io
  resources:
  - agentclusterinstalls
  verbs:
  - list
  - watch
- apiGroups:
  - agent-install.openshift.io
  resources:
  - infraenvs
  verbs:
  - list
  - watch
  - create
  - delete
- apiGroups:
  - agent-install.openshift.io
  resources:
  - agents
  verbs:
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - configmaps
  - services
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - agent-install.openshift.io
  resources:
  - nmstateconfigs
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - list
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - config.openshift.io
  resources:
  - apiservers
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resourceNames:
  - capoa-bootstrap-controller-manager
  - capoa-controlplane-controller-manager
  resources:
  - deployments
  verbs:
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - 08dff33b.cluster.x-k8s.io
  - 09dff44b.cluster.x-k8s.io
  resources:
  - leases
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: capi-agent-controlplane-system-manager
rules:
- apiGroups:
  - controlplane.cluster.x-k8s.io
  resources:
  - openshiftassistedcontrolplanes
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - controlplane.cluster.x-k8s.io
  resources:
  - openshiftassistedupgradepolicies
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - controlplane.cluster.x-k8s.io
  resources:
  - openshiftassistedcontrolplanes/status
  - openshiftassistedupgradepolicies/status
  verbs:
  - patch
- apiGroups:
  - controlplane.cluster.x-k8s.io
  resources:
  - openshiftassistedcontrolplanes/finalizers
  verbs:
  - update
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - openshiftassistedconfigs
  verbs:
  - list
  - watch
  - create
  - patch
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - openshiftassistedconfigtemplates
  verbs:
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  - machinedeployments
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines/status
  verbs:
  - patch
- apiGroups:
  - infrastructure.cluster.x-k8s.io
  resources:
  - '*'
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - hive.openshift.io
  resources:
  - clusterdeployments
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - hive.openshift.io
  resources:
  - clusterimagesets
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - extensions.hive.openshift.io
  resources:
  - agentclusterinstalls
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - agent-install.openshift.io
  resources:
  - agents
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - list
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - config.openshift.io
  resources:
  - imagedigestmirrorsets
  - imagetagmirrorsets
  - images
  verbs:
  - list
  - watch
- apiGroups:
  - operator.openshift.io
  resources:
  - imagecontentsourcepolicies
  verbs:
  - list
  - watch
- apiGroups:
  - config.openshift.io
  resources:
  - apiservers
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resourceNames:
  - capoa-bootstrap-controller-manager
  - capoa-controlplane-controller-manager
  resources:
  - deployments
  verbs:
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - 08dff33b.cluster.x-k8s.io
  - 09dff44b.cluster.x-k8s.io
  resources:
  - leases
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: openshift-agent-bootstrap-leader-election
  namespace: capi-agent-bootstrap-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: openshift-agent-bootstrap-leader-election
subjects:
- kind: ServiceAccount
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: openshift-agent-controlplane-leader-election
  namespace: capi-agent-controlplane-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: openshift-agent-controlplane-leader-election
subjects:
- kind: ServiceAccount
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: capi-agent-bootstrap-system-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: capi-agent-bootstrap-system-manager
subjects:
- kind: ServiceAccount
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: capi-agent-controlplane-system-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: capi-agent-controlplane-system-manager
subjects:
- kind: ServiceAccount
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
spec:
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: openshift-agent-bootstrap
---
apiVersion: v1
kind: Service
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
spec:
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: openshift-agent-controlplane
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: openshift-agent-bootstrap
  template:
    metadata:
      labels:
        app.kubernetes.io/name: openshift-agent-bootstrap
    spec:
      containers:
      - args:
        - --leader-elect
        command:
        - /openshift-agent-bootstrap
        env:
        - name: NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        image: localhost/openshift-agent:v0.1.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
        name: manager
        ports:
        - containerPort: 8080
          name: metrics
        - containerPort: 8081
          name: health
        - containerPort: 9443
          name: webhook
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /tmp/k8s-webhook-server/serving-certs
          name: webhook-cert
          readOnly: true
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: openshift-agent-bootstrap
      terminationGracePeriodSeconds: 15
      volumes:
      - name: webhook-cert
        secret:
          optional: true
          secretName: openshift-agent-bootstrap-webhook-cert
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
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
      containers:
      - args:
        - --leader-elect
        - --diagnostics-address=:8443
        command:
        - /openshift-agent-controlplane
        env:
        - name: NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        image: localhost/openshift-agent:v0.1.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
        name: manager
        ports:
        - containerPort: 8080
          name: metrics
        - containerPort: 8443
          name: diagnostics
        - containerPort: 8081
          name: health
        - containerPort: 9443
          name: webhook
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /tmp/k8s-webhook-server/serving-certs
          name: webhook-cert
          readOnly: true
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: openshift-agent-controlplane
      terminationGracePeriodSeconds: 15
      volumes:
      - name: webhook-cert
        secret:
          optional: true
          secretName: openshift-agent-controlplane-webhook-cert
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: capi-agent-controlplane-system-orphan
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: '''openshift-agent.cluster.x-k8s.io/orphan'' in oldObject.metadata.?labels.orValue({})'
    name: was-labelled
  matchConstraints:
    objectSelector:
      matchLabels:
        openshift-agent.cluster.x-k8s.io/orphan: "true"
    resourceRules:
    - apiGroups:
      - metal3.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - baremetalhosts
  validations:
  - expression: request.operation != 'UPDATE' || !has(oldObject.spec.image) || object.spec.?image.?url.orValue('')
      == oldObject.spec.image.url
    message: the host is to outlive its Cluster, so it keeps its image. To lift that,
      set spec.deletionPolicy of the control plane to Delete. If the Cluster is gone,
      remove the host's label openshift-agent.cluster.x-k8s.io/orphan
    reason: Forbidden
  - expression: request.operation != 'DELETE' || !oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.kind == 'Metal3Machine') || !(request.userInfo.username in ['system:kube-controller-manager',
      'system:serviceaccount:kube-system:generic-garbage-collector'])
    message: the host is to outlive its Cluster, so it is not garbage-collected
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: capi-agent-controlplane-system-protect
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject.metadata.?labels[?'openshift-agent.cluster.x-k8s.io/protect'].orValue('false').lowerAscii()
      != 'false'
    name: was-protected
  - expression: '!(''clusterctl.cluster.x-k8s.io/delete-for-move'' in oldObject.metadata.?annotations.orValue({}))'
    name: not-a-move
  matchConstraints:
    objectSelector:
      matchExpressions:
      - key: openshift-agent.cluster.x-k8s.io/protect
        operator: Exists
      - key: openshift-agent.cluster.x-k8s.io/protect
        operator: NotIn
        values:
        - "false"
        - "False"
        - "FALSE"
    resourceRules:
    - apiGroups:
      - cluster.x-k8s.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - clusters
    - apiGroups:
      - controlplane.cluster.x-k8s.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - openshiftassistedcontrolplanes
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - metal3machines
    - apiGroups:
      - metal3.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - baremetalhosts
  validations:
  - expression: request.operation != 'DELETE'
    messageExpression: '''deleting it would stop a site that is protected.'' + variables.lift'
    reason: Forbidden
  - expression: request.operation != 'UPDATE' || request.kind.kind != 'BareMetalHost'
      || !has(oldObject.spec.image) || (object.spec.?image.?url.orValue('') == oldObject.spec.image.url
      && (object.spec.?online.orValue(false) || !oldObject.spec.?online.orValue(false)))
    messageExpression: '''changing its image or powering it off would stop a site
      that is protected.'' + variables.lift'
    reason: Forbidden
  - expression: request.operation != 'UPDATE' || request.kind.kind != 'OpenshiftAssistedControlPlane'
      || !has(object.spec.reinstall) || object.spec.?reinstall == oldObject.spec.?reinstall
      || object.spec.reinstall.clusterID.trim() != oldObject.?status.?clusterID.orValue('')
    messageExpression: '''spec.reinstall would wipe a site that is protected.'' +
      variables.lift'
    reason: Forbidden
  variables:
  - expression: ''' To lift that, run: kubectl -n '' + request.namespace + '' label
      cluster '' + (request.kind.kind == ''Cluster'' ? oldObject.metadata.name : oldObject.metadata.labels[?''cluster.x-k8s.io/cluster-name''].orValue(''NAME''))
      + '' openshift-agent.cluster.x-k8s.io/protect-'' + (request.kind.kind == ''Cluster''
      ? '''' : '' (while the providers are down, remove the label from this object
      too)'')'
    name: lift
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: capi-agent-controlplane-system-protect-namespace
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: '!(''clusterctl.cluster.x-k8s.io/delete-for-move'' in oldObject.metadata.?annotations.orValue({}))'
    name: not-a-move
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - namespaces
    - apiGroups:
      - cluster.x-k8s.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - machinedeployments
    - apiGroups:
      - infrastructure.cluster.x-k8s.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - metal3clusters
  paramKind:
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
  validations:
  - expression: 'request.kind.kind == ''MachineDeployment'' ? oldObject.spec.clusterName
      != params.metadata.name || oldObject.spec.?replicas.orValue(1) == 0 : request.kind.kind
      == ''Metal3Cluster'' && oldObject.metadata.name != params.spec.?infrastructureRef.?name.orValue('''')'
    messageExpression: '''deleting it would stop nodes of a site that is protected.''
      + (request.kind.kind == ''MachineDeployment'' ? '' To remove its workers, scale
      it to 0 first.'' : '''') + '' To lift that, run: kubectl -n '' + params.metadata.namespace
      + '' label cluster '' + params.metadata.name + '' openshift-agent.cluster.x-k8s.io/protect-'''
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: capi-agent-controlplane-system-orphan
spec:
  policyName: capi-agent-controlplane-system-orphan
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: capi-agent-controlplane-system-protect
spec:
  policyName: capi-agent-controlplane-system-protect
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: capi-agent-controlplane-system-protect-namespace
spec:
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
      - key: openshift-agent.cluster.x-k8s.io/protect
        operator: Exists
      - key: openshift-agent.cluster.x-k8s.io/protect
        operator: NotIn
        values:
        - "false"
        - "False"
        - "FALSE"
  policyName: capi-agent-controlplane-system-protect-namespace
  validationActions:
  - Deny
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
spec:
  commonName: openshift-agent-bootstrap
  dnsNames:
  - openshift-agent-bootstrap.capi-agent-bootstrap-system.svc
  issuerRef:
    kind: Issuer
    name: openshift-agent-bootstrap
  secretName: openshift-agent-bootstrap-webhook-cert
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
spec:
  commonName: openshift-agent-controlplane
  dnsNames:
  - openshift-agent-controlplane.capi-agent-controlplane-system.svc
  issuerRef:
    kind: Issuer
    name: openshift-agent-controlplane
  secretName: openshift-agent-controlplane-webhook-cert
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  labels:
    cluster.x-k8s.io/provider: control-plane-openshift-agent
  name: openshift-agent-controlplane
  namespace: capi-agent-controlplane-system
spec:
  selfSigned: {}
