# kubectl -n argocd patch configmap argocd-cm --patch-file argocd-health.yaml
data:
  resource.customizations.health.controlplane.cluster.x-k8s.io_OpenshiftAssistedControlPlane: |
    local status, found = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      found[condition.type] = condition
    end
    local ready = found.Ready
    if found.Paused and found.Paused.status == "True" then
      return {status = "Suspended", message = "paused"}
    elseif not ready or ready.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "waiting for the provider"}
    elseif ready.status == "True" then
      return {status = "Healthy", message = ""}
    end
    local needsUser = {InvalidSpec = true, UpgradeFailed = true, UpgradeImageUnavailable = true,
      UpdateNotRecommended = true, NotInUpgradePolicy = true}
    local failed = needsUser[ready.reason] or (status.install or {}).stage == "Failed"
    return {status = failed and "Degraded" or "Progressing", message = ready.message}
  # Argo CD's own check calls a Cluster healthy as soon as it has an endpoint.
  resource.customizations.health.cluster.x-k8s.io_Cluster: |
    if obj.spec.paused then
      return {status = "Suspended", message = "paused"}
    end
    for _, condition in ipairs((obj.status or {}).conditions or {}) do
      if condition.type == "Available" and condition.observedGeneration == obj.metadata.generation then
        return {status = condition.status == "True" and "Healthy" or "Progressing", message = condition.message}
      end
    end
    return {status = "Progressing", message = "waiting for Cluster API"}
