//! The REST records in the shape of the Kubernetes API's objects, so that one test can look at either installer.
//! They exist only in what the harness shows a test.

use serde_json::{Value, json};

use super::proxy;
use crate::{
    json::{Json, merged},
    sim::installer::{Database, HostRow, checks, cluster_status},
};

impl Database {
    pub fn rest_objects(&self) -> Vec<Value> {
        let clusters = self.rest.clusters.keys().flat_map(|key| self.cluster_likenesses(key));
        let infra_envs = self.rest.infra_envs.iter().map(|(id, fields)| infra_env(id, fields));
        let hosts = self.hosts.iter().filter(|host| self.rest.infra_envs.contains_key(&host.infra_env));
        clusters.chain(infra_envs).chain(hosts.map(|host| self.agent(host))).collect()
    }

    fn cluster_likenesses(&self, key: &str) -> [Value; 3] {
        let (row, registered) = (&self.clusters[key], &self.rest.clusters[key]);
        let (deployment, install) = registered.as_objects(key);
        let fields = &registered.fields;
        let platform = match fields.text("platform.type") {
            "baremetal" => "BareMetal",
            "external" => "External",
            _ => "None",
        };
        let (metadata, services) = (json!({"name": key, "uid": row.id}), checks::cidrs(&install, "serviceNetwork"));
        let external = fields.at("platform.external");
        let spec = json!({
            "imageSetRef": {"name": key},
            "platformType": platform,
            "external": {"platformName": external["platform_name"], "cloudControllerManager": external["cloud_controller_manager"]},
            "networking": {"networkType": fields["network_type"], "serviceNetwork": services},
            "diskEncryption": {"enableOn": fields.at("disk_encryption.enable_on"), "mode": fields.at("disk_encryption.mode")},
            "mastersSchedulable": fields["schedulable_masters"],
        });
        let progress = json!({"totalPercentage": cluster_status::percentage(self, row, key)});
        let status = json!({"debugInfo": {"state": row.state}, "progress": progress});
        let more = json!({"kind": "AgentClusterInstall", "metadata": metadata, "spec": spec, "status": status});
        let release = json!({"kind": "ClusterImageSet", "metadata": metadata, "spec": {"releaseImage": row.image}});
        let installed = json!({"installed": row.state == "adding-hosts"});
        let kind = json!({"kind": "ClusterDeployment", "metadata": metadata, "spec": installed});
        [merged(deployment, &kind), merged(install, &more), release]
    }

    fn agent(&self, host: &HostRow) -> Value {
        let spec = json!({
            "approved": host.ignition.starts_with(r#"{"openshiftAgentApproval":"#),
            "clusterDeploymentName": {"name": host.cluster},
            "role": host.role,
            "hostname": host.requested_hostname,
            "machineConfigPool": host.pool,
            "installation_disk_id": host.disk,
            "installerArgs": json!(host.installer_args).to_string(),
            "ignitionConfigOverrides": host.ignition,
            "nodeLabels": host.node_labels,
        });
        let progress = json!({"currentStage": host.current_stage()});
        let status = json!({"debugInfo": {"state": host.state}, "progress": progress, "inventory": host.inventory});
        json!({"kind": "Agent", "metadata": {"name": host.id}, "spec": spec, "status": status})
    }
}

fn infra_env(id: &str, fields: &Value) -> Value {
    let machine = fields.text("name").rsplit_once('-').map_or("", |(machine, _)| machine);
    let spec = json!({
        "cpuArchitecture": fields["cpu_architecture"],
        "additionalNTPSources": fields.text("additional_ntp_sources").split_terminator(',').collect::<Value>(),
        "osImageVersion": fields["openshift_version"],
        "proxy": proxy(&fields["proxy"]),
        "staticNetworkConfig": fields["static_network_config"],
        "sshAuthorizedKey": fields["ssh_authorized_key"],
        "additionalTrustBundle": fields["additional_trust_bundle"],
        "ignitionConfigOverride": fields["ignition_config_override"],
    });
    let status = json!({"isoDownloadURL": fields["download_url"]});
    json!({"kind": "InfraEnv", "metadata": {"name": machine, "uid": id}, "spec": spec, "status": status})
}
