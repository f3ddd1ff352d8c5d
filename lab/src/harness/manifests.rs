//! A cluster's manifests, as a user would write them.

use anyhow::Result;
use serde_json::{Value, json};

use super::Site;
use crate::{
    Metal3Version,
    json::{Json, base64, merged},
    kinds::{CONFIG_TEMPLATE, CONTROL_PLANE},
    sim::CLUSTER_LABEL,
};

const SSH_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA lab";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infrastructure {
    /// Metal3, booting a CoreOS disk image with user data.
    DiskImage,
    /// Metal3, booting the discovery ISO.
    LiveIso,
    /// The lab's provider that is not Metal3.
    Generic,
}

/// Objects are named `<name>`, except for the machine templates `<name>-control-plane` and `<name>-workers`, the
/// MachineDeployment and config template `<name>-workers`, the Secret `<name>-pull-secret`, and the hosts
/// `<name>-cp-<n>` and `<name>-worker-<n>`, from 0. Hosts are chosen by their label `pool`, the template's name.
#[derive(Clone, Debug)]
pub struct ClusterManifests {
    pub name: String,
    control_planes: usize,
    workers: usize,
    spare_workers: usize,
    version: String,
    vips: bool,
    infrastructure: Infrastructure,
    rest: bool,
    patches: Vec<(String, Value)>,
}

impl ClusterManifests {
    /// OpenShift 4.20.0 from a disk image, with VIPs unless it is a single node. Two nodes get an arbiter, whose
    /// template is `<name>-arbiter` and whose host is `<name>-arbiter-0`.
    pub fn new(name: &str, control_planes: usize, workers: usize) -> Self {
        Self {
            name: name.into(),
            control_planes,
            workers,
            spare_workers: 0,
            version: "4.20.0".into(),
            vips: control_planes > 1,
            infrastructure: Infrastructure::DiskImage,
            rest: false,
            patches: Vec::new(),
        }
    }

    pub fn version(self, version: &str) -> Self {
        Self { version: version.into(), ..self }
    }

    pub fn vips(self, vips: bool) -> Self {
        Self { vips, ..self }
    }

    pub fn on(self, infrastructure: Infrastructure) -> Self {
        Self { infrastructure, ..self }
    }

    /// Whether it uses the installer's REST API even without `LAB_INSTALLER=rest`.
    pub fn rest(self, rest: bool) -> Self {
        Self { rest, ..self }
    }

    /// More worker hosts than workers.
    pub fn spare_workers(self, spare_workers: usize) -> Self {
        Self { spare_workers, ..self }
    }

    /// A merge patch for each document of a `Kind`, or for one `Kind/name`. A null patch leaves the document out.
    pub fn patch(mut self, target: &str, patch: Value) -> Self {
        self.patches.push((target.into(), patch));
        self
    }

    /// A merge patch for the config spec of both the control plane and the workers.
    pub fn config(self, patch: Value) -> Self {
        self.patch(CONTROL_PLANE, json!({"spec": {"openshiftAssistedConfigSpec": patch}}))
            .patch(CONFIG_TEMPLATE, json!({"spec": {"template": {"spec": patch}}}))
    }

    fn patched(&self, document: Value) -> Value {
        let targets = [document.kind().to_owned(), format!("{}/{}", document.kind(), document.name())];
        let patches = self.patches.iter().filter(|(target, _)| targets.contains(target));
        patches.fold(document, |document, (_, patch)| merged(document, patch))
    }

    /// All but the hosts.
    pub fn documents(&self, site: &Site) -> Vec<Value> {
        let name = self.name.as_str();
        let [control_plane, workers, secret] =
            ["control-plane", "workers", "pull-secret"].map(|it| format!("{name}-{it}"));
        let (cluster_kind, template_kind) = match self.infrastructure {
            Infrastructure::Generic => ("LabCluster", "LabMachineTemplate"),
            _ => ("Metal3Cluster", "Metal3MachineTemplate"),
        };
        let document =
            |kind: &str, name: &str, spec: Value| json!({"kind": kind, "metadata": {"name": name}, "spec": spec});
        let reference = |group: &str, kind: &str, name: &str| {
            let group = format!("{group}.cluster.x-k8s.io");
            json!({"apiGroup": group, "kind": kind, "name": name})
        };
        let config = json!({"pullSecretRef": {"name": secret}, "sshAuthorizedKey": SSH_KEY});
        let mut cluster_config = merged(config.clone(), &json!({"baseDomain": "lab.example"}));
        if self.vips {
            cluster_config["apiVIPs"] = json!(["192.168.222.40"]);
            cluster_config["ingressVIPs"] = json!(["192.168.222.41"]);
        }
        let mut infrastructure =
            json!({"controlPlaneEndpoint": {"host": format!("api.{name}.lab.example"), "port": 6443}});
        if cluster_kind == "Metal3Cluster" && site.api.metal3 == Metal3Version::V1beta1 {
            infrastructure["noCloudProvider"] = json!(true);
        }
        let selector = json!({CLUSTER_LABEL: name});
        let mut documents = vec![
            json!({
                "kind": "Secret",
                "metadata": {"name": secret},
                "type": "kubernetes.io/dockerconfigjson",
                "data": {".dockerconfigjson": base64(site.pull_secret("first-password"))},
            }),
            document(template_kind, &control_plane, self.machine_template(site, &control_plane)),
            document(template_kind, &workers, self.machine_template(site, &workers)),
            document(CONFIG_TEMPLATE, &workers, json!({"template": {"spec": config}})),
            document(cluster_kind, name, infrastructure),
            document(
                "MachineDeployment",
                &workers,
                json!({
                    "clusterName": name,
                    "replicas": self.workers,
                    "selector": {"matchLabels": selector},
                    "template": {
                        "metadata": {"labels": selector},
                        "spec": {
                            "clusterName": name,
                            "bootstrap": {"configRef": reference("bootstrap", CONFIG_TEMPLATE, &workers)},
                            "infrastructureRef": reference("infrastructure", template_kind, &workers),
                        },
                    },
                }),
            ),
            document(
                CONTROL_PLANE,
                name,
                json!({
                    "replicas": self.control_planes,
                    "distributionVersion": self.version,
                    "config": cluster_config,
                    "openshiftAssistedConfigSpec": config,
                    "machineTemplate": {
                        "infrastructureRef": reference("infrastructure", template_kind, &control_plane),
                    },
                }),
            ),
            document(
                "Cluster",
                name,
                json!({
                    "clusterNetwork": {
                        "pods": {"cidrBlocks": ["10.128.0.0/14"]},
                        "services": {"cidrBlocks": ["172.30.0.0/16"]},
                    },
                    "controlPlaneRef": reference("controlplane", CONTROL_PLANE, name),
                    "infrastructureRef": reference("infrastructure", cluster_kind, name),
                }),
            ),
        ];
        if self.control_planes == 2 {
            let arbiter = format!("{name}-arbiter");
            let template = json!({"spec": {"infrastructureRef": reference("infrastructure", template_kind, &arbiter)}});
            for control_plane in documents.iter_mut().filter(|it| it.kind() == CONTROL_PLANE) {
                control_plane["spec"]["arbiter"] = json!({"machineTemplate": template});
            }
            documents.insert(0, document(template_kind, &arbiter, self.machine_template(site, &arbiter)));
        }
        let installer = json!({"spec": {"installer": {"url": site.installer_url()}}});
        let placed = |it: Value| if self.rest && it.kind() == CONTROL_PLANE { merged(it, &installer) } else { it };
        documents
            .into_iter()
            .map(|document| self.patched(placed(document)))
            .filter(|document| document.has("kind"))
            .collect()
    }

    fn machine_template(&self, site: &Site, pool: &str) -> Value {
        let format = site.api.metal3.format_key();
        let image = match self.infrastructure {
            Infrastructure::Generic => return json!({"template": {"spec": {}}}),
            Infrastructure::LiveIso => json!({"url": "https://example.invalid/placeholder.iso", format: "live-iso"}),
            Infrastructure::DiskImage => json!({
                "url": "https://example.invalid/coreos.qcow2",
                "checksum": "https://example.invalid/sha256sum.txt",
                "checksumType": "sha256",
                format: "qcow2",
            }),
        };
        json!({"template": {"spec": {"image": image, "hostSelector": {"matchLabels": {"pool": pool}}}}})
    }
}

impl Site {
    /// The REST API of this site's installer.
    pub fn installer_url(&self) -> String {
        format!("{}/sites/{}", self.lab.world.view(&self.namespace).environment.installer_url, self.namespace)
    }

    /// A pull secret for the lab's registries, whose user is this site's namespace.
    pub fn pull_secret(&self, password: &str) -> String {
        self.keep_secret(password);
        let entry = json!({"auth": base64(format!("{}:{password}", self.namespace))});
        json!({"auths": {"quay.io": entry, "mirror.lab.example:5000": entry}}).to_string()
    }

    /// Adds the hosts that are missing and applies the manifests. To edit by calling it again, or to look at
    /// `managedFields`, call [`Site::keep_field_managers`] before the first call.
    pub async fn apply_cluster(&self, cluster: &ClusterManifests) -> Result<()> {
        let workers = cluster.workers + cluster.spare_workers;
        let pools = [
            ("cp", "control-plane", cluster.control_planes),
            ("arbiter", "arbiter", usize::from(cluster.control_planes == 2)),
            ("worker", "workers", workers),
        ];
        for (role, pool, count) in pools.into_iter().filter(|_| cluster.infrastructure != Infrastructure::Generic) {
            for name in (0..count).map(|index| format!("{}-{role}-{index}", cluster.name)) {
                let labels = json!({"pool": format!("{}-{pool}", cluster.name)});
                let host =
                    cluster.patched(json!({"kind": "BareMetalHost", "metadata": {"name": name, "labels": labels}}));
                if host.has("kind") && self.find("BareMetalHost", &name).await?.is_none() {
                    self.simulators(|state| state.field_managers.give_up(&host));
                    self.add_host(&name, host).await?;
                }
            }
        }
        for document in cluster.documents(self) {
            self.simulators(|state| state.field_managers.give_up(&document));
            self.apply(document).await?;
        }
        Ok(())
    }
}
