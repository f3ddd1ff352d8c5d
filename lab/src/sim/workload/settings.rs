//! The objects in which a cluster shows what it was installed as.

use serde_json::Value;
use serde_json::json;

use super::Workload;
use crate::json::Json;
use crate::json::base64;
use crate::json::merged;

impl Workload {
    pub(super) fn describe_itself(&mut self, deployment: &Value, install: &Value) {
        let config = |kind: &str, rest: Value| {
            merged(
                json!({"apiVersion": "config.openshift.io/v1", "kind": kind, "metadata": {"name": "cluster"}}),
                &rest,
            )
        };
        let is_single = install.number("spec.provisionRequirements.controlPlaneAgents") == 1;
        let arbiter = (install.number("spec.provisionRequirements.arbiterAgents") > 0).then_some("arbiter");
        arbiter.inspect(|pool| _ = self.create(super::machine_config::built_in(pool)));
        let platform = match install.items("spec.apiVIPs") {
            [] => json!({"type": "None"}),
            api => {
                json!({"type": "BareMetal", "baremetal": {"apiServerInternalIPs": api, "ingressIPs": install.at("spec.ingressVIPs")}})
            }
        };
        let status = json!({
            "apiServerURL": format!("https://api.{}.{}:6443", deployment.text("spec.clusterName"), deployment.text("spec.baseDomain")),
            "controlPlaneTopology": if is_single { "SingleReplica" } else if arbiter.is_some() { "HighlyAvailableArbiter" } else { "HighlyAvailable" },
            "platformStatus": platform,
        });
        self.create(config("Infrastructure", json!({"status": status})));
        self.create(config("Network", json!({"spec": install.at("spec.networking")})));
        for role in
            ["master", "worker"].into_iter().chain(arbiter).filter(|_| !install.text("spec.sshPublicKey").is_empty())
        {
            let core = json!({"name": "core", "sshAuthorizedKeys": [install.text("spec.sshPublicKey")]});
            self.create(json!({
                "apiVersion": "machineconfiguration.openshift.io/v1",
                "kind": "MachineConfig",
                "metadata": {"name": format!("99-{role}-ssh"), "labels": {"machineconfiguration.openshift.io/role": role}},
                "spec": {"config": {"ignition": {"version": "3.2.0"}, "passwd": {"users": [core]}}},
            }));
        }
    }

    pub(in crate::sim) fn set_pull_secret(&mut self, content: &str) {
        let metadata = json!({"name": "pull-secret", "namespace": "openshift-config"});
        self.create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {".dockerconfigjson": base64(content)}}));
    }
}
