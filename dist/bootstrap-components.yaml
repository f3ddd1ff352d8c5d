apiVersion: v1
kind: Namespace
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
    pod-security.kubernetes.io/enforce: restricted
  name: capi-agent-bootstrap-system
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
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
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
        - name: USE_INTERNAL_IMAGE_URL
          value: "${USE_INTERNAL_IMAGE_URL:=false}"
        - name: LIVE_ISO_BOOTS_ONCE
          value: "${LIVE_ISO_BOOTS_ONCE:=false}"
        - name: ASSISTED_SERVICE_NAME
          value: "${ASSISTED_SERVICE_NAME:=assisted-service}"
        - name: ASSISTED_INSTALLER_NAMESPACE
          value: ${ASSISTED_INSTALLER_NAMESPACE:=""}
        - name: IMAGE_SERVICE_NAME
          value: "${IMAGE_SERVICE_NAME:=assisted-image-service}"
        - name: IMAGE_SERVICE_NAMESPACE
          value: ${IMAGE_SERVICE_NAMESPACE:=""}
        - name: ASSISTED_CA_BUNDLE_NAME
          value: "${ASSISTED_CA_BUNDLE_NAME:=assisted-installer-ca}"
        - name: ASSISTED_CA_BUNDLE_NAMESPACE
          value: "${ASSISTED_CA_BUNDLE_NAMESPACE:=assisted-installer}"
        - name: ASSISTED_CA_BUNDLE_RESOURCE
          value: "${ASSISTED_CA_BUNDLE_RESOURCE:=secret}"
        - name: ASSISTED_CA_BUNDLE_KEY
          value: "${ASSISTED_CA_BUNDLE_KEY:=ca.crt}"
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
kind: Issuer
metadata:
  labels:
    cluster.x-k8s.io/provider: bootstrap-openshift-agent
  name: openshift-agent-bootstrap
  namespace: capi-agent-bootstrap-system
spec:
  selfSigned: {}
