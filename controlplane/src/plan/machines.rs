//! How many control-plane Machines there are, and keeping those that exist in step with the spec.

use std::collections::BTreeMap;

use openshift_agent_api::fingerprint::short_hash;
use openshift_agent_api::foreign;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{LABEL_LIMIT, Meta, bounded_name};
use openshift_agent_api::record::Phase;
use openshift_agent_runtime::conditions::{self, Wait};
use openshift_agent_runtime::write::Write;

use super::inputs::count;
use super::{Planner, Step, parts, protection};
use crate::observe::Member;

const UP_TO_DATE: &str = "UpToDate";

impl<'a> Planner<'a> {
    pub fn keep_machines(&mut self) {
        let seen = self.seen;
        self.record.pending_machines.retain(|name| seen.members.iter().all(|member| member.machine.name() != name));
        for member in &seen.members {
            self.keep_member(member);
        }
        for worker in &seen.workers {
            let protected = self.needs_protection(worker);
            self.steps
                .extend(Write::edit(&worker.machine, |machine| protection::set(machine, protected)).map(Step::Machine));
        }
    }

    fn keep_member(&mut self, member: &Member) {
        let (control_plane, cluster, protected) =
            (self.control_plane(), self.cluster.name(), self.needs_protection(member));
        let edit = Write::edit(&member.machine, |machine| {
            parts::fit_machine(machine, control_plane, cluster);
            protection::set(machine, protected);
        });
        self.steps.extend(edit.map(Step::Machine));
        if member.machine.is_deleting() {
            return;
        }
        if let Some((resource, stored)) = &member.infrastructure {
            let given = parts::machine_metadata(control_plane);
            let edit = Write::edit(stored, |own| parts::propagate(&mut own.metadata, given, control_plane, cluster));
            self.steps.extend(edit.map(|edit| Step::Infrastructure(resource.clone(), edit)));
        }
        let can_change = self.record.phase == Phase::Gathering || !member.machine.has_boot_data();
        let edit = member.config.as_ref().and_then(|stored| {
            Write::edit(stored, |config| {
                parts::propagate(&mut config.metadata, parts::config_metadata(control_plane), control_plane, cluster);
                // A mistake in the spec must not cost a host that has already booted.
                if can_change && self.inputs.problems.is_empty() {
                    parts::fit_config_contents(config, control_plane);
                }
            })
        });
        self.steps.extend(edit.map(Step::Config));
        let condition = match member.outdated_by(control_plane).join(", ").as_str() {
            "" => conditions::yes(UP_TO_DATE, UP_TO_DATE, ""),
            edits => conditions::no(UP_TO_DATE, "NotUpToDate", &format!("{edits} changed since this Machine was made")),
        };
        let stored = foreign::condition(member.machine.conditions(), UP_TO_DATE);
        if stored.is_none_or(|stored| (&stored.status, &stored.message) != (&condition.status, &condition.message)) {
            self.steps.push(Step::MachineCondition(member.machine.clone(), condition));
        }
    }

    /// Before the install no Machine holds anything, and the installer needs all of them at once.
    pub fn fit_machines_to_spec(&mut self, replicas: i32) {
        let Some(Ok(template)) = &self.seen.template else { return };
        let is_outdated =
            |member: &&Member| member.has_other_template(self.control_plane()) || member.has_older_template(template);
        let (mut doomed, mut kept): (Vec<_>, Vec<_>) = self.live_members().partition(is_outdated);
        while count(kept.len()) > replicas
            && let Some(victim) = victim(&kept)
        {
            doomed.push(kept.swap_remove(victim));
        }
        if self.steps.iter().all(|step| !matches!(step, Step::Machine(_) | Step::MachineCondition(..))) {
            self.steps.extend(doomed.iter().filter_map(|member| Write::delete(&member.machine)).map(Step::Machine));
        }
        if doomed.is_empty() {
            self.add_machines(replicas - count(kept.len()));
        }
    }

    /// Adds one node at a time to a running cluster. OpenShift's etcd operator makes it a member when that is safe.
    pub fn grow(&mut self, installer: Option<&Wait>) -> Result<(), String> {
        let (members, replicas) = (&self.seen.members, self.control_plane().spec.replicas.unwrap_or_default());
        let is_ready = |member: &Member| foreign::holds(member.machine.conditions(), "Ready");
        if !self.record.pending_machines.is_empty() {
            self.add_machines(0);
            return Ok(());
        }
        if count(members.len()) >= replicas {
            return Ok(());
        }
        if self.record.start.as_ref().is_none_or(|start| start.single_node) {
            return Err("a single node can be neither replaced nor joined by others".to_owned());
        }
        if members.len() < 2 {
            return Err(
                "too few Machines are left for etcd to have a quorum. Restore them, or the cluster, from a backup"
                    .to_owned(),
            );
        }
        if !self.is_membership_settled() || !members.iter().all(is_ready) {
            return Err("waiting until every control-plane Machine is ready".to_owned());
        }
        if self.record.requested_upgrade.is_some()
            || self.seen.facts().is_none_or(|facts| facts.version.applying().is_some())
        {
            return Err("waiting until the cluster answers and is not upgrading".to_owned());
        }
        if let Some(wait) = installer {
            return Err(wait.message.clone());
        }
        if !self.inputs.problems.is_empty() {
            return Err(self.inputs.problems.to_string());
        }
        self.add_machines(1);
        Ok(())
    }

    pub fn is_membership_settled(&self) -> bool {
        let is_settled = |member: &Member| member.machine.has_joined() && !member.machine.is_deleting();
        self.record.pending_machines.is_empty() && self.seen.members.iter().all(is_settled)
    }

    /// Names Machines in the record until `wanted` are pending, and makes those that were named in an earlier pass.
    fn add_machines(&mut self, wanted: i32) {
        let (control_plane, cluster) = (self.control_plane(), self.cluster.name());
        for number in count(self.record.pending_machines.len())..wanted {
            // Each version of the control plane is planned from once at most, so no name comes twice.
            let seed = format!("{}/{:?}/{number}", control_plane.uid(), control_plane.metadata.resource_version);
            let suffix: String = std::iter::once('-').chain(short_hash(seed.as_bytes()).chars().take(5)).collect();
            self.record.pending_machines.push(bounded_name(control_plane.name(), &suffix, LABEL_LIMIT));
        }
        let Some(Ok(template)) = &self.seen.template else { return };
        let mut domains: Vec<_> =
            self.live_members().map(|member| member.machine.spec.failure_domain.clone()).collect();
        for pending in &self.seen.pending {
            let name = &pending.name;
            if !pending.has_infrastructure {
                let create = Write::Create(parts::new_infrastructure(name, template, control_plane, cluster));
                self.steps.push(Step::Infrastructure(template.machines.clone(), create));
            }
            if !pending.has_config {
                self.steps.push(Step::Config(Write::Create(parts::new_config(name, control_plane, cluster))));
            }
            let mut machine = parts::new_machine(name, template, control_plane, cluster);
            machine.spec.failure_domain = self.emptiest_domain(&domains);
            domains.push(machine.spec.failure_domain.clone());
            protection::set(&mut machine, self.record.phase == Phase::Installed);
            self.steps.push(Step::Machine(Write::Create(machine)));
        }
    }

    fn emptiest_domain(&self, used: &[Option<String>]) -> Option<String> {
        let domains = self.cluster.status.iter().flat_map(|status| &status.failure_domains);
        let names = domains.filter(|domain| domain.control_plane == Some(true)).map(|domain| &domain.name);
        names.min_by_key(|name| (used.iter().flatten().filter(|used| used == name).count(), *name)).cloned()
    }
}

/// The position of the Machine to give up: one that the user marked, else the newest of the fullest failure domain.
fn victim(members: &[&Member]) -> Option<usize> {
    let mut crowding = BTreeMap::new();
    members.iter().for_each(|member| *crowding.entry(&member.machine.spec.failure_domain).or_insert(0) += 1);
    let ranked = members.iter().map(|member| &member.machine).enumerate().max_by_key(|(_, machine)| {
        let is_marked = machine.annotation(keys::DELETE_MACHINE).is_some();
        (is_marked, crowding.get(&machine.spec.failure_domain), machine.metadata.creation_timestamp.clone())
    });
    ranked.map(|(position, _)| position)
}
