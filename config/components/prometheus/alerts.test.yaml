# Run by hack/test-alerts.sh, which writes rules.yaml from alerts.yaml.
rule_files: [rules.yaml]
tests:
  - name: one provider goes away
    interval: 1m
    input_series:
      - series: 'openshift_agent_leader{job="openshift-agent-bootstrap"}'
        values: 1x30
      - series: 'openshift_agent_leader{job="openshift-agent-controlplane"}'
        values: 1x5 stale
    alert_rule_test:
      - {alertname: OpenshiftAgentDown, eval_time: 10m, exp_alerts: []}
      - alertname: OpenshiftAgentDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: openshift-agent-controlplane}
            exp_annotations:
              summary: "No replica of openshift-agent-controlplane answers. Look at its Pods."
  - name: a standby is fine, but no leader is not
    interval: 1m
    input_series:
      - series: 'openshift_agent_leader{job="openshift-agent-bootstrap", pod="a"}'
        values: 1x30
      - series: 'openshift_agent_leader{job="openshift-agent-bootstrap", pod="b"}'
        values: 0x30
      - series: 'openshift_agent_leader{job="openshift-agent-controlplane"}'
        values: 0x30
      - series: 'openshift_agent_waiting_for_go_provider{job="openshift-agent-controlplane"}'
        values: 0x30
    alert_rule_test:
      - {alertname: OpenshiftAgentNoLeader, eval_time: 5m, exp_alerts: []}
      - {alertname: OpenshiftAgentWaitingForGoProvider, eval_time: 20m, exp_alerts: []}
      - alertname: OpenshiftAgentNoLeader
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: openshift-agent-controlplane}
            exp_annotations:
              summary: "No replica of openshift-agent-controlplane acts. Its log says what it waits for."
  - name: waiting for the Go provider raises only its own alert
    interval: 1m
    input_series:
      - series: 'openshift_agent_leader{job="openshift-agent-bootstrap"}'
        values: 0x30
      - series: 'openshift_agent_waiting_for_go_provider{job="openshift-agent-bootstrap"}'
        values: 1x30
    alert_rule_test:
      - {alertname: OpenshiftAgentNoLeader, eval_time: 20m, exp_alerts: []}
      - alertname: OpenshiftAgentWaitingForGoProvider
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: openshift-agent-bootstrap}
            exp_annotations:
              summary: "openshift-agent-bootstrap waits while the Go provider runs. Remove one of the two."
  - name: a few errors are fine, but many are not
    interval: 1m
    input_series:
      - series: 'openshift_agent_reconciles_total{job="openshift-agent-bootstrap"}'
        values: 0+10x60
      - series: 'openshift_agent_reconcile_errors_total{job="openshift-agent-bootstrap"}'
        values: 0+1x60
      - series: 'openshift_agent_reconciles_total{job="openshift-agent-controlplane"}'
        values: 0+10x60
      - series: 'openshift_agent_reconcile_errors_total{job="openshift-agent-controlplane"}'
        values: 0+5x60
    alert_rule_test:
      - {alertname: OpenshiftAgentReconcileErrors, eval_time: 20m, exp_alerts: []}
      - alertname: OpenshiftAgentReconcileErrors
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, job: openshift-agent-controlplane}
            exp_annotations:
              summary: "Over a quarter of the reconciles of openshift-agent-controlplane fail. Its log has the errors."
  - name: slow reconciles
    interval: 1m
    input_series:
      - series: 'openshift_agent_reconcile_duration_seconds_count{job="openshift-agent-bootstrap"}'
        values: 0+10x60
      - series: 'openshift_agent_reconcile_duration_seconds_sum{job="openshift-agent-bootstrap"}'
        values: 0+20x60
      - series: 'openshift_agent_reconcile_duration_seconds_count{job="openshift-agent-controlplane"}'
        values: 0+1x60
      - series: 'openshift_agent_reconcile_duration_seconds_sum{job="openshift-agent-controlplane"}'
        values: 0+20x60
    alert_rule_test:
      - alertname: OpenshiftAgentSlowReconciles
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, job: openshift-agent-controlplane}
            exp_annotations:
              summary: "Reconciles of openshift-agent-controlplane take over 10 s on average. Something that it calls is slow."
  - name: two replicas do not count a failure twice
    interval: 1m
    input_series:
      - series: 'openshift_agent_clusters{phase="Failed", pod="a"}'
        values: 0x10 2x20
      - series: 'openshift_agent_clusters{phase="Failed", pod="b"}'
        values: 0x10 2x20
    alert_rule_test:
      - {alertname: OpenshiftAgentInstallFailed, eval_time: 10m, exp_alerts: []}
      - alertname: OpenshiftAgentInstallFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Failed installs: 2. The control planes' conditions give the cause."
  - name: nothing finishes
    interval: 1m
    input_series:
      - series: 'openshift_agent_clusters{phase="Installing", pod="a"}'
        values: 1x400
      - series: 'openshift_agent_clusters{phase="Installing", pod="b"}'
        values: 1x400
      - series: 'openshift_agent_clusters{phase="Discovering", pod="a"}'
        values: 2x400
      - series: 'openshift_agent_clusters{phase="Installed", pod="a"}'
        values: 9x400
      - series: 'openshift_agent_clusters{phase="Upgrading", pod="a"}'
        values: 1x400
      - series: 'openshift_agent_install_duration_seconds_count'
        values: 9x400
      - series: 'openshift_agent_upgrade_duration_seconds_count'
        values: 0x400
    alert_rule_test:
      - {alertname: OpenshiftAgentInstallStalled, eval_time: 2h, exp_alerts: []}
      - alertname: OpenshiftAgentInstallStalled
        eval_time: 4h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Installs under way: 3, and none has finished in 3 hours."
      - {alertname: OpenshiftAgentUpgradeStalled, eval_time: 5h, exp_alerts: []}
      - alertname: OpenshiftAgentUpgradeStalled
        eval_time: 6h30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Upgrades under way: 1, and none has finished in 6 hours."
  - name: a busy fleet is not stalled
    interval: 1m
    input_series:
      - series: 'openshift_agent_clusters{phase="Installing", pod="a"}'
        values: 1x400
      - series: 'openshift_agent_clusters{phase="Upgrading", pod="a"}'
        values: 1x400
      - series: 'openshift_agent_install_duration_seconds_count'
        values: 0x120 1x280
      - series: 'openshift_agent_upgrade_duration_seconds_count'
        values: 0x120 1x280
    alert_rule_test:
      - {alertname: OpenshiftAgentInstallStalled, eval_time: 4h, exp_alerts: []}
      - {alertname: OpenshiftAgentUpgradeStalled, eval_time: 6h30m, exp_alerts: []}
  - name: a kubeconfig is about to expire
    interval: 1m
    input_series:
      - series: 'openshift_agent_kubeconfigs_expiring{pod="a"}'
        values: 0x60 2x120
    alert_rule_test:
      - {alertname: OpenshiftAgentKubeconfigExpiring, eval_time: 90m, exp_alerts: []}
      - alertname: OpenshiftAgentKubeconfigExpiring
        eval_time: 150m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Admin kubeconfigs with under 30 days left: 2. See the condition KubeconfigValid."
  - name: one site reboots, and another stays down
    interval: 1m
    input_series:
      - series: 'openshift_agent_cluster_available{namespace="a", name="a", pod="a"}'
        values: 1x10 0x20 1x60
      - series: 'openshift_agent_cluster_available{namespace="b", name="b", pod="a"}'
        values: 1x10 0x80
    alert_rule_test:
      - {alertname: OpenshiftAgentClusterDown, eval_time: 30m, exp_alerts: []}
      - alertname: OpenshiftAgentClusterDown
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: b, name: b}
            exp_annotations:
              summary: "b/b is not available. Run clusterctl-openshift status."
  - name: a policy halts, and goes on
    interval: 1m
    input_series:
      - series: 'openshift_agent_upgrade_policy_halted{policy="edge", pod="a"}'
        values: 0x10 1x20 0x20
    alert_rule_test:
      - alertname: OpenshiftAgentUpgradePolicyHalted
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, policy: edge}
            exp_annotations:
              summary: "Upgrade policy edge has halted. Its status names the failures."
      - {alertname: OpenshiftAgentUpgradePolicyHalted, eval_time: 40m, exp_alerts: []}
