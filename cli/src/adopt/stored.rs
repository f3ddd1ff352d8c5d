//! What the management cluster has in the namespace.

use anyhow::{Context, Result};
use openshift_agent_api::foreign::{capi, metal3};
use openshift_agent_api::{config, control_plane};

use crate::Hub;
use crate::field::text_at;
use crate::hub::manifest::Manifest;
use crate::site::manifests::Metal3Api;

pub const HOST: &str = "BareMetalHost";
pub const BMC: &str = "spec.bmc.address";
const KINDS: [(&str, &[&str]); 7] = [
    ("", &["Secret"]),
    (capi::GROUP, &["Cluster", "MachineDeployment", "MachineSet", "Machine"]),
    (control_plane::GROUP, &[control_plane::KIND]),
    (config::GROUP, &[config::KIND, config::TEMPLATE_KIND]),
    (metal3::INFRASTRUCTURE_GROUP, &["Metal3Cluster", metal3::MACHINE_KIND, metal3::TEMPLATE_KIND]),
    ("metal3.io", &[HOST]),
    ("agent-install.openshift.io", &["NMStateConfig"]),
];

#[derive(Clone, Default)]
pub struct Objects(pub Vec<Manifest>);

impl Objects {
    pub async fn read(hub: &Hub) -> Result<Self> {
        let mut all = Vec::new();
        for (group, kinds) in KINDS {
            for kind in kinds {
                match hub.resource(group, kind).await? {
                    Some(resource) => all.extend(hub.manifests(&resource, Some(&hub.namespace)).await?),
                    // An installer that is used over REST brings no kinds.
                    None => anyhow::ensure!(
                        *kind == "NMStateConfig",
                        "the management cluster has no kind {kind}. Run doctor"
                    ),
                }
            }
        }
        Ok(Self(all))
    }

    pub fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Manifest> {
        self.0.iter().filter(move |object| object.kind() == kind)
    }

    pub fn get(&self, kind: &str, name: &str) -> Option<&Manifest> {
        self.0.iter().find(|object| (object.kind(), object.name()) == (kind, name))
    }

    /// What the reference at a field of an object names.
    pub fn follow(&self, object: &Manifest, field: &str) -> Option<&Manifest> {
        self.get(text_at(object.at(field), "kind"), text_at(object.at(field), "name"))
    }

    pub fn of_cluster<'a>(&'a self, kind: &'a str, cluster: &'a str) -> impl Iterator<Item = &'a Manifest> {
        self.all(kind).filter(move |object| object.text("spec.clusterName") == cluster)
    }

    /// Adds those that it does not have.
    pub fn complete_with(&mut self, objects: impl IntoIterator<Item = Manifest>) {
        for object in objects {
            if self.get(object.kind(), object.name()).is_none() {
                self.0.push(object);
            }
        }
    }
}

/// False for an object that is yet to be created.
pub fn is_stored(object: &Manifest) -> bool {
    !object.text("metadata.uid").is_empty()
}

pub async fn metal3_api(hub: &Hub) -> Result<Metal3Api> {
    let resource = hub.resource(metal3::INFRASTRUCTURE_GROUP, metal3::MACHINE_KIND).await?;
    let resource = resource.context("the management cluster has no Metal3. Run doctor")?;
    // It has the same fields in every release that serves it, which v1beta2 has not.
    let older = kube::api::GroupVersionKind::gvk(&resource.group, "v1beta1", &resource.kind);
    Ok(kube::discovery::pinned_kind(&hub.client, &older).await.map_or(Metal3Api::V1beta2, |_| Metal3Api::V1beta1))
}
