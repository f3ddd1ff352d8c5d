//! What `adopt` tells the user before it writes.

use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::foreign::metal3::Metal3MachineTemplate;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::meta::annotate;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::owner_mark::OwnerMark;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_api::untrusted::redact::redact;
use serde_json::Value;
use serde_json::json;

use super::machines;
use super::stages::{Adopter, Adoption};
use super::stored::{BMC, HOST, is_stored};
use crate::output::text::{Line, paragraph, table};

impl Adopter<'_> {
    /// What the management cluster's objects say, and the cluster does not have.
    pub fn differences(&self) -> Vec<String> {
        let title = self.layout.control_plane.title();
        let tell = |(field, value): (&str, Option<Value>)| match value {
            Some(value) => format!("{field} of {title} becomes {value}"),
            None => format!("{field} of {title} is removed"),
        };
        let mut all = Vec::from_iter(self.corrections().into_iter().map(tell));
        for group in self.layout.deployments() {
            let workers = machines::workers_of(self.layout, group);
            if *group.at("spec.replicas") != json!(workers) {
                all.push(format!("spec.replicas of {} becomes {workers}", group.title()));
            } else if !is_stored(group)
                && is_stored(&self.layout.cluster)
                && !super::stages::is_being_made(&self.layout.cluster)
            {
                all.push(format!("{} is added", group.title()));
            }
        }
        all
    }

    /// Why the cluster may be someone else's.
    pub fn doubt_about_owner(&self) -> Option<String> {
        // A run that was killed has asked already.
        if Adoption::of(&self.layout.cluster).is_some() {
            return None;
        }
        let recorded = InstallRecord::of(&self.layout.spec).ok().flatten();
        if let Some(other) = recorded.as_ref().and_then(InstallRecord::cluster_id).filter(|id| *id != self.running.id())
        {
            return Some(format!(
                "{} is that of cluster {other}, and the kubeconfig opens {}.",
                self.layout.control_plane.title(),
                self.running.id()
            ));
        }
        let mark = OwnerMark::of(&self.running.version)
            .filter(|mark| self.own_record().is_none_or(|own| own.owner_token != mark.token))?;
        Some(format!(
            "The cluster has the mark of control plane {}, of another management cluster or of an earlier Cluster. If that still exists, it changes nothing in the cluster from now on. Do not delete its Cluster until its control plane is ReadyToOrphan, or it powers the hosts off.",
            mark.control_plane
        ))
    }

    pub fn summary(&self, width: Option<usize>) -> Vec<Line> {
        let (running, layout) = (self.running, self.layout);
        let found = format!(
            "Cluster {} at {} runs {}, on platform {}.",
            running.id(),
            running.server,
            running.release(),
            running.infrastructure.platform_status.type_
        );
        let rows = layout.members.iter().map(|member| {
            let state =
                if layout.machine_of(member).is_some_and(|machine| !machine.is_deleting()) { "exists" } else { "new" };
            let group = member.deployment.as_deref().unwrap_or(member.role.name());
            let bmc = layout.objects.get(HOST, &member.host).map(|host| redact(host.text(BMC))).unwrap_or_default();
            [member.node.as_str(), group, &member.host, &format!("{} ({state})", member.name), &bmc]
                .map(Line::plain)
                .into()
        });
        let mut lines = paragraph(Line::default(), &found, width);
        lines.extend(table(&["NODE", "GROUP", "HOST", "MACHINE", "BMC"], &[], rows.collect(), width));
        lines
    }

    pub fn warnings(&self) -> Vec<String> {
        let layout = self.layout;
        let mut all = super::judge::warnings(self.running, &layout.spec.spec);
        all.extend(
            self.differences().into_iter().map(|change| format!("{change}. Put that in Git before it syncs again")),
        );
        let cluster = layout.cluster.parse::<openshift_agent_api::foreign::capi::Cluster>().unwrap_or_default();
        let workers =
            layout.members.iter().filter(|member| member.deployment.is_some()).count().try_into().unwrap_or(i32::MAX);
        let mut installed = layout.spec.clone();
        annotate(
            &mut installed.metadata,
            keys::INSTALL_RECORD,
            Some(&InstallRecord::new(Phase::Installed).to_annotation()),
        );
        let problems =
            openshift_agent_api::check::cluster::check(&installed, &cluster, workers).err().unwrap_or_default().0;
        all.extend(problems.iter().map(|problem| format!("no host can be added until this is corrected: {problem}")));
        let given = layout
            .spec
            .spec
            .config
            .as_ref()
            .and_then(|config| config.ssh_authorized_key.as_deref())
            .unwrap_or_default();
        let unknown = self
            .running
            .ssh_keys
            .iter()
            .filter(|key| key.split_whitespace().nth(1).is_some_and(|blob| !given.contains(blob)));
        all.extend(unknown.map(|key| {
            format!("the cluster has an SSH key that the spec lacks, and no edit of the spec revokes it: {key}")
        }));
        if super::stages::Adoption::of(&layout.cluster)
            .map_or(*layout.cluster.at("spec.paused") == true, |it| it.was_paused)
        {
            all.push(format!("{} is paused, and stays so", layout.cluster.title()));
        }
        for host in layout.objects.all(HOST).filter_map(|host| host.parse::<BareMetalHost>().ok()) {
            let is_member = layout.members.iter().any(|member| member.host == host.name());
            let boots_iso = layout
                .template_of(NodeRole::Master)
                .and_then(|it| it.parse::<Metal3MachineTemplate>().ok())
                .is_some_and(|it| it.spec.template.spec.boots_live_iso());
            if let Some(fault) = host.live_iso_fault().filter(|_| is_member && boots_iso) {
                all.push(format!(
                    "host {} cannot be installed again until its template has a disk image: {fault}",
                    host.name()
                ));
            }
            let is_left = machines::outdated(layout).iter().any(|it| Some(it.name()) == host.consumer());
            if !is_member && is_left && host.spec.image.is_some() {
                all.push(format!("BareMetalHost {} stays as it is. To power it off and free it, remove its spec.image and spec.consumerRef", host.name()));
            }
        }
        all
    }
}
