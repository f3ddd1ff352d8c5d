# What the API server refuses by itself, so that it holds while the providers are down.
---
# The providers copy the label from a Cluster to its control plane, its Metal3Machines and its BareMetalHosts.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: capi-agent-controlplane-system-protect
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: openshift-agent.cluster.x-k8s.io/protect, operator: Exists}
        - {key: openshift-agent.cluster.x-k8s.io/protect, operator: NotIn, values: ["false", "False", "FALSE"]}
    resourceRules:
      - {apiGroups: [cluster.x-k8s.io], apiVersions: ["*"], operations: [DELETE], resources: [clusters]}
      - {apiGroups: [controlplane.cluster.x-k8s.io], apiVersions: ["*"], operations: [UPDATE, DELETE], resources: [openshiftassistedcontrolplanes]}
      - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: ["*"], operations: [DELETE], resources: [metal3machines]}
      - {apiGroups: [metal3.io], apiVersions: ["*"], operations: [UPDATE, DELETE], resources: [baremetalhosts]}
  matchConditions:
    - name: was-protected
      expression: "oldObject.metadata.?labels[?'openshift-agent.cluster.x-k8s.io/protect'].orValue('false').lowerAscii() != 'false'"
    - name: not-a-move
      expression: "!('clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.?annotations.orValue({}))"
  variables:
    - name: lift
      expression: >-
        ' To lift that, run: kubectl -n ' + request.namespace + ' label cluster ' +
        (request.kind.kind == 'Cluster' ? oldObject.metadata.name : oldObject.metadata.labels[?'cluster.x-k8s.io/cluster-name'].orValue('NAME')) +
        ' openshift-agent.cluster.x-k8s.io/protect-' +
        (request.kind.kind == 'Cluster' ? '' : ' (while the providers are down, remove the label from this object too)')
  validations:
    - expression: request.operation != 'DELETE'
      reason: Forbidden
      messageExpression: "'deleting it would stop a site that is protected.' + variables.lift"
    - expression: >-
        request.operation != 'UPDATE' || request.kind.kind != 'BareMetalHost' || !has(oldObject.spec.image) ||
        (object.spec.?image.?url.orValue('') == oldObject.spec.image.url &&
        (object.spec.?online.orValue(false) || !oldObject.spec.?online.orValue(false)))
      reason: Forbidden
      messageExpression: "'changing its image or powering it off would stop a site that is protected.' + variables.lift"
    - expression: >-
        request.operation != 'UPDATE' || request.kind.kind != 'OpenshiftAssistedControlPlane' ||
        !has(object.spec.reinstall) || object.spec.?reinstall == oldObject.spec.?reinstall ||
        object.spec.reinstall.clusterID.trim() != oldObject.?status.?clusterID.orValue('')
      reason: Forbidden
      messageExpression: "'spec.reinstall would wipe a site that is protected.' + variables.lift"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: capi-agent-controlplane-system-protect
spec:
  policyName: capi-agent-controlplane-system-protect
  validationActions: [Deny]
---
# These need no copy, since the API server looks for protected Clusters in their namespace. A management cluster
# that has lost Cluster API must still be able to delete namespaces.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: capi-agent-controlplane-system-protect-namespace
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], operations: [DELETE], resources: [namespaces]}
      - {apiGroups: [cluster.x-k8s.io], apiVersions: ["*"], operations: [DELETE], resources: [machinedeployments]}
      - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: ["*"], operations: [DELETE], resources: [metal3clusters]}
  matchConditions:
    - name: not-a-move
      expression: "!('clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.?annotations.orValue({}))"
  validations:
    - expression: >-
        request.kind.kind == 'MachineDeployment' ? oldObject.spec.clusterName != params.metadata.name || oldObject.spec.?replicas.orValue(1) == 0 :
        request.kind.kind == 'Metal3Cluster' && oldObject.metadata.name != params.spec.?infrastructureRef.?name.orValue('')
      reason: Forbidden
      messageExpression: >-
        'deleting it would stop nodes of a site that is protected.' +
        (request.kind.kind == 'MachineDeployment' ? ' To remove its workers, scale it to 0 first.' : '') +
        ' To lift that, run: kubectl -n ' + params.metadata.namespace + ' label cluster ' + params.metadata.name +
        ' openshift-agent.cluster.x-k8s.io/protect-'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: capi-agent-controlplane-system-protect-namespace
spec:
  policyName: capi-agent-controlplane-system-protect-namespace
  validationActions: [Deny]
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
        - {key: openshift-agent.cluster.x-k8s.io/protect, operator: Exists}
        - {key: openshift-agent.cluster.x-k8s.io/protect, operator: NotIn, values: ["false", "False", "FALSE"]}
---
# Deleting a namespace, or a Cluster in the foreground, gets round hooks. CAPM3 and the garbage collector then wait
# until the bootstrap provider has parted the host from its Metal3Machine.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: capi-agent-controlplane-system-orphan
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {openshift-agent.cluster.x-k8s.io/orphan: "true"}
    resourceRules:
      - {apiGroups: [metal3.io], apiVersions: ["*"], operations: [UPDATE, DELETE], resources: [baremetalhosts]}
  matchConditions:
    - name: was-labelled
      expression: "'openshift-agent.cluster.x-k8s.io/orphan' in oldObject.metadata.?labels.orValue({})"
  validations:
    - expression: >-
        request.operation != 'UPDATE' || !has(oldObject.spec.image) ||
        object.spec.?image.?url.orValue('') == oldObject.spec.image.url
      reason: Forbidden
      message: >-
        the host is to outlive its Cluster, so it keeps its image. To lift that, set spec.deletionPolicy of the control
        plane to Delete. If the Cluster is gone, remove the host's label openshift-agent.cluster.x-k8s.io/orphan
    - expression: >-
        request.operation != 'DELETE' ||
        !oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Metal3Machine') ||
        !(request.userInfo.username in ['system:kube-controller-manager', 'system:serviceaccount:kube-system:generic-garbage-collector'])
      reason: Forbidden
      message: the host is to outlive its Cluster, so it is not garbage-collected
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: capi-agent-controlplane-system-orphan
spec:
  policyName: capi-agent-controlplane-system-orphan
  validationActions: [Deny]
