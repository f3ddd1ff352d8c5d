//! The next thing to write. Each run finds it from what is stored, so `adopt` may be killed at any point.
//!
//! The Cluster is paused by the first write and unpaused by the last, so no controller acts on a half.

use k8s_openapi::ByteString;
use openshift_agent_api::common::filled;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::admin_kubeconfig_name;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::owner_mark::OwnerMark;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_api::stored::record::{Identity, Owner};
use serde::Deserialize;
use serde::Serialize;
use serde_json::Value;
use serde_json::json;

use super::hosts::{self, Progress, annotation, label};
use super::layout::Layout;
use super::machines;
use super::running::{Change, RunningCluster};
use super::stored::{HOST, is_stored};
use crate::hub::change::Edit;
use crate::hub::manifest::Manifest;
use crate::site::Role;

/// The value of the Cluster's annotation `adopting`.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Adoption {
    pub owner_token: String,
    /// The Cluster did not exist before.
    pub is_new: bool,
    /// The user had paused it, so it stays paused.
    pub was_paused: bool,
}

impl Adoption {
    pub fn of(cluster: &Manifest) -> Option<Self> {
        serde_json::from_str(cluster.annotation(keys::ADOPTING)?).ok()
    }
}

pub fn is_being_made(cluster: &Manifest) -> bool {
    Adoption::of(cluster).is_some_and(|adoption| adoption.is_new)
}

pub enum Stage {
    Hub(Vec<Edit>),
    Cluster(Vec<Change>),
    Waiting(String),
    /// The last write.
    Unpause(Edit),
}

fn on_hub(edits: impl IntoIterator<Item = Edit>) -> Option<Stage> {
    Some(Vec::from_iter(edits)).filter(|edits| !edits.is_empty()).map(Stage::Hub)
}

pub struct Adopter<'a> {
    pub running: &'a RunningCluster,
    pub layout: &'a Layout,
    pub kubeconfig: &'a str,
}

impl Adopter<'_> {
    /// The control plane's record, if it is about this cluster.
    pub fn own_record(&self) -> Option<InstallRecord> {
        let record = InstallRecord::of(&self.layout.spec).ok()??;
        (record.phase == Phase::Installed && record.cluster_id() == Some(self.running.id())).then_some(record)
    }

    /// `None` once all is done. `new_token` is used if the adoption has yet to begin.
    pub fn next(&self, new_token: &str) -> Option<Stage> {
        let cluster = &self.layout.cluster;
        let Some(adoption) = Adoption::of(cluster).filter(|_| *cluster.at("spec.paused") == true) else {
            let is_done = self.own_record().is_some_and(|record| self.while_paused(record.owner_token).is_none());
            return (!is_done || Adoption::of(cluster).is_some()).then(|| self.pause(new_token));
        };
        let unpause = || {
            Some(Stage::Unpause(Edit::Set(
                cluster.clone(),
                vec![
                    ("spec.paused".into(), adoption.was_paused.then_some(json!(true))),
                    (annotation(keys::ADOPTING), None),
                ],
            )))
        };
        self.wait_for_pause().or_else(|| self.while_paused(Some(adoption.owner_token.clone()))).or_else(unpause)
    }

    fn pause(&self, token: &str) -> Stage {
        let cluster = &self.layout.cluster;
        let adoption = Adoption::of(cluster).unwrap_or(Adoption {
            owner_token: token.to_owned(),
            is_new: !is_stored(cluster),
            was_paused: *cluster.at("spec.paused") == true,
        });
        let fields = vec![
            ("spec.paused".into(), Some(json!(true))),
            (annotation(keys::ADOPTING), Some(json!(json!(adoption).to_string()))),
        ];
        let edit = Edit::Set(cluster.clone(), fields);
        Stage::Hub(vec![if is_stored(cluster) { edit } else { Edit::Create(edit.result()) }])
    }

    fn wait_for_pause(&self) -> Option<Stage> {
        // One that Cluster API has not linked to its Cluster does nothing anyway.
        let is_linked = self.layout.spec.owner(openshift_agent_api::foreign::capi::GROUP, "Cluster").is_some();
        let is_paused = self.layout.spec.condition("Paused").is_some_and(|paused| paused.status == "True");
        (is_linked && !is_paused).then(|| {
            Stage::Waiting(format!("the control-plane provider to pause {}", self.layout.control_plane.title()))
        })
    }

    fn while_paused(&self, token: Option<String>) -> Option<Stage> {
        let layout = self.layout;
        self.mark(&token)
            .or_else(|| on_hub(self.new_objects().filter(|object| object.kind() != HOST).cloned().map(Edit::Create)))
            .or_else(|| on_hub(machines::removal(layout)))
            .or_else(|| self.hosts())
            .or_else(|| on_hub(machines::give_back_reservations(layout)))
            .or_else(|| on_hub(machines::unpause_hosts_left_behind(layout)))
            .or_else(|| self.provider_ids())
            .or_else(|| on_hub(machines::missing_sets(layout)))
            .or_else(|| on_hub(machines::missing(layout)))
            .or_else(|| on_hub(machines::replicas(layout)))
            .or_else(|| on_hub(self.kubeconfig_secret().into_iter().chain(self.control_plane(token))))
    }

    pub fn new_objects(&self) -> impl Iterator<Item = &Manifest> {
        self.layout.objects.0.iter().filter(|object| !is_stored(object))
    }

    /// It comes first, so that another management cluster stops before we start.
    fn mark(&self, token: &Option<String>) -> Option<Stage> {
        let mark = OwnerMark::new(&self.layout.spec, token.clone());
        let is_marked = OwnerMark::of(&self.running.version).is_some_and(|stored| stored.token == mark.token);
        (!is_marked).then(|| Stage::Cluster(vec![Change::Mark(OwnerMark::patch(Some(&mark), &self.running.version))]))
    }

    fn hosts(&self) -> Option<Stage> {
        let (layout, api_version) = (self.layout, self.layout.template_of(NodeRole::Master)?.text("apiVersion"));
        let spares = self
            .new_objects()
            .filter(|it| it.kind() == HOST && layout.members.iter().all(|member| member.host != it.name()));
        let (mut edits, mut wait) = (Vec::from_iter(spares.cloned().map(Edit::Create)), None);
        for member in &layout.members {
            match hosts::progress(layout, member, api_version) {
                Progress::Edit(edit) => edits.push(edit),
                Progress::Waiting(what) => wait = wait.or(Some(Stage::Waiting(what))),
                Progress::Done => {}
            }
        }
        on_hub(edits).or(wait)
    }

    fn provider_ids(&self) -> Option<Stage> {
        let lacking = self.layout.members.iter().filter(|member| !member.has_provider_id);
        let changes = lacking.map(|member| Change::ProviderId {
            node: member.node.clone(),
            id: member.provider_id(self.layout.spec.namespace()),
        });
        Some(Vec::from_iter(changes)).filter(|changes| !changes.is_empty()).map(Stage::Cluster)
    }

    /// The provider publishes it from here. One that it has for this cluster stays.
    fn kubeconfig_secret(&self) -> Option<Edit> {
        let name = admin_kubeconfig_name(self.layout.spec.name());
        let data = json!({"kubeconfig": ByteString(self.kubeconfig.into())});
        let labels = json!({keys::CLUSTER_NAME: self.layout.cluster.name(), keys::MANAGED: ""});
        match self.layout.objects.get("Secret", &name) {
            Some(_) if self.own_record().is_some() => None,
            Some(stored) => {
                Edit::changing(stored, vec![("data".into(), Some(data)), ("metadata.labels".into(), Some(labels))])
            }
            None => {
                let metadata = json!({"name": name, "namespace": self.layout.spec.namespace(), "labels": labels});
                Some(Edit::Create(Manifest::of(
                    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}),
                )))
            }
        }
    }

    /// The fields of the control plane's spec that differ from the cluster. Left as they are, they would start an
    /// upgrade or change the control plane's size.
    pub fn corrections(&self) -> Vec<(&'static str, Option<Value>)> {
        let (spec, mut fields) = (&self.layout.spec.spec, Vec::new());
        if spec.distribution_version != self.running.release() {
            fields.push(("spec.distributionVersion", Some(json!(self.running.release()))));
            fields.extend(spec.release_image.as_ref().map(|_| ("spec.releaseImage", None)));
        }
        let nodes = self.layout.members.iter().filter(|member| member.role == Role::ControlPlane).count();
        if json!(spec.replicas) != json!(nodes) {
            fields.push(("spec.replicas", Some(json!(nodes))));
        }
        fields
    }

    fn control_plane(&self, token: Option<String>) -> Option<Edit> {
        let layout = self.layout;
        let mut record = self.own_record().unwrap_or_else(|| {
            let mut record = InstallRecord::new(Phase::Installed);
            record.identity = Some(Identity { cluster_id: self.running.id().to_owned(), installer_id: None });
            record.release_image = filled(&layout.spec.spec.release_image).map(str::to_owned);
            record.is_spec_from_cluster = is_being_made(&layout.cluster);
            record
        });
        (record.owner, record.owner_token) = (Some(Owner::of(&layout.spec)), token);
        (record.is_owned_elsewhere, record.nodes_of_lost_machines, record.pending_machines) = Default::default();
        (record.membership.leaving_nodes, record.membership.joining_machines) = Default::default();
        let mut fields = Vec::from_iter(self.corrections().into_iter().map(|(field, value)| (field.into(), value)));
        if InstallRecord::of(&layout.spec).ok().flatten().as_ref() != Some(&record) {
            fields.push((annotation(keys::INSTALL_RECORD), Some(json!(record.to_annotation()))));
        }
        fields.push((label(keys::CLUSTER_NAME), Some(json!(layout.cluster.name()))));
        Edit::changing(&layout.control_plane, fields)
    }
}
