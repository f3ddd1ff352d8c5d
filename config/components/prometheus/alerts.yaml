apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: openshift-agent
  namespace: capi-agent-controlplane-system
spec:
  groups:
    - name: openshift-agent-managers
      rules:
        - alert: OpenshiftAgentDown
          expr: |
            absent(openshift_agent_leader{job="openshift-agent-bootstrap"})
            or absent(openshift_agent_leader{job="openshift-agent-controlplane"})
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: "No replica of {{ $labels.job }} answers. Look at its Pods."
        - alert: OpenshiftAgentNoLeader
          expr: |
            max by (job) (openshift_agent_leader) == 0
            unless max by (job) (openshift_agent_waiting_for_go_provider) == 1
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: "No replica of {{ $labels.job }} acts. Its log says what it waits for."
        - alert: OpenshiftAgentWaitingForGoProvider
          expr: max by (job) (openshift_agent_waiting_for_go_provider) == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.job }} waits while the Go provider runs. Remove one of the two."
        - alert: OpenshiftAgentReconcileErrors
          expr: |
            sum by (job) (rate(openshift_agent_reconcile_errors_total[15m]))
            / sum by (job) (rate(openshift_agent_reconciles_total[15m])) > 0.25
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "Over a quarter of the reconciles of {{ $labels.job }} fail. Its log has the errors."
        - alert: OpenshiftAgentSlowReconciles
          expr: |
            sum by (job) (rate(openshift_agent_reconcile_duration_seconds_sum[15m]))
            / sum by (job) (rate(openshift_agent_reconcile_duration_seconds_count[15m])) > 10
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "Reconciles of {{ $labels.job }} take over 10 s on average. Something that it calls is slow."
    # Every replica reports the same counts of clusters, hence max.
    - name: openshift-agent-clusters
      rules:
        - alert: OpenshiftAgentInstallFailed
          expr: max(openshift_agent_clusters{phase="Failed"}) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "Failed installs: {{ $value }}. The control planes' conditions give the cause."
        # A single node is away for up to twenty minutes when it reboots.
        - alert: OpenshiftAgentClusterDown
          expr: max by (namespace, name) (openshift_agent_cluster_available) == 0
          for: 30m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.name }} is not available. Run clusterctl-openshift status."
        - alert: OpenshiftAgentUpgradePolicyHalted
          expr: max by (policy) (openshift_agent_upgrade_policy_halted) == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "Upgrade policy {{ $labels.policy }} has halted. Its status names the failures."
        - alert: OpenshiftAgentKubeconfigExpiring
          expr: max(openshift_agent_kubeconfigs_expiring) > 0
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "Admin kubeconfigs with under 30 days left: {{ $value }}. See the condition KubeconfigValid."
        # A busy fleet always has an install under way, so it counts as stalled only while none finishes.
        - alert: OpenshiftAgentInstallStalled
          expr: |
            sum(max by (phase) (
              openshift_agent_clusters{phase=~"Pending|Discovering|Preparing|Installing|Finalizing|Restarting"}
            )) > 0
            unless sum(increase(openshift_agent_install_duration_seconds_count[15m])) > 0
          for: 3h
          labels: {severity: warning}
          annotations:
            summary: "Installs under way: {{ $value }}, and none has finished in 3 hours."
        - alert: OpenshiftAgentUpgradeStalled
          expr: |
            max(openshift_agent_clusters{phase="Upgrading"}) > 0
            unless sum(increase(openshift_agent_upgrade_duration_seconds_count[15m])) > 0
          for: 6h
          labels: {severity: warning}
          annotations:
            summary: "Upgrades under way: {{ $value }}, and none has finished in 6 hours."
