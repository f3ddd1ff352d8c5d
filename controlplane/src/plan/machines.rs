//! How many control-plane Machines there are, and keeping those that exist in step with the spec.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::fingerprint::short_hash;
use openshift_agent_api::foreign;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{LABEL_LIMIT, Meta, bounded_name};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::Phase;
use openshift_agent_runtime::conditions::{self, Wait};
use openshift_agent_runtime::write::Write;

use super::inputs::count;
use super::{Planner, Step, parts, protection};
use crate::observe::MachineObjects;

const UP_TO_DATE: &str = "UpToDate";

pub fn names<'a>(members: impl IntoIterator<Item = &'a MachineObjects>) -> String {
    members.into_iter().map(|member| member.machine.name()).collect::<Vec<_>>().join(", ")
}

fn machine_name(control_plane: &ControlPlane, ending: &str) -> String {
    bounded_name(control_plane.name(), &format!("-{ending}"), LABEL_LIMIT)
}

pub fn is_named_for(machine: &str, control_plane: &ControlPlane) -> bool {
    machine.rsplit_once('-').is_some_and(|(_, ending)| machine == machine_name(control_plane, ending))
}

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

    fn keep_member(&mut self, member: &MachineObjects) {
        let (control_plane, cluster, protected) =
            (self.control_plane(), self.cluster.name(), self.needs_protection(member));
        let edit = Write::edit(&member.machine, |machine| {
            parts::fit_machine(machine, control_plane, cluster);
            protection::set(machine, protected);
            self.share_with_cluster(&mut machine.metadata);
        });
        self.steps.extend(edit.map(Step::Machine));
        self.keep_conditions(member);
        if member.machine.is_deleting() {
            return;
        }
        if let Some((resource, stored)) = &member.infrastructure {
            let given = parts::machine_metadata(control_plane);
            let edit = Write::edit(stored, |own| parts::propagate(&mut own.metadata, given, control_plane, cluster));
            self.steps.extend(edit.map(|edit| Step::Infrastructure(resource.clone(), edit)));
        }
        let can_change = self.record.phase == Phase::Discovering || !member.machine.has_bootstrap_data();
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
    }

    fn keep_conditions(&mut self, member: &MachineObjects) {
        let (machine, is_installed) = (&member.machine, self.record.phase == Phase::Installed);
        if machine.is_deleting() && !(is_installed && machine.is_protected()) {
            return;
        }
        if !is_installed && !self.writes_a_machine() {
            let wait =
                Wait::new(Reason::RemediationDeferred, "health checks are ignored until the cluster is installed");
            self.answer_health_check(member, &wait);
        }
        let mut wanted = vec![match member.staleness(self.seen) {
            Some(cause) => conditions::false_(UP_TO_DATE, Reason::NotUpToDate, &cause),
            None => conditions::true_(UP_TO_DATE, Reason::UpToDate, ""),
        }];
        if is_installed {
            wanted.extend(self.machine_health(member));
        }
        let is_stored = |wanted: &Condition| {
            let stored = foreign::condition(machine.conditions(), &wanted.type_);
            stored.is_some_and(|it| {
                (&it.status, &it.reason, &it.message) == (&wanted.status, &wanted.reason, &wanted.message)
            })
        };
        if !wanted.iter().all(is_stored) {
            self.steps.push(Step::MachineConditions(machine.clone(), wanted));
        }
    }

    /// Before the install no Machine holds anything, and the installer needs all of them at once.
    pub fn fit_machines_to_spec(&mut self, replicas: i32) {
        let Some(Ok(template)) = &self.seen.template else { return };
        let is_outdated = |member: &&MachineObjects| {
            member.has_other_template(self.control_plane()) || member.has_older_template(template)
        };
        let (mut doomed, mut kept): (Vec<_>, Vec<_>) = self.live_members().partition(is_outdated);
        while count(kept.len()) > replicas
            && let Some(victim) = victim(&kept)
        {
            doomed.push(kept.swap_remove(victim));
        }
        if !self.writes_a_machine() {
            self.steps.extend(doomed.iter().filter_map(|member| Write::delete(&member.machine)).map(Step::Machine));
        }
        if doomed.is_empty() {
            self.add_machines(replicas - count(kept.len()));
        }
    }

    /// `OnDelete` protects workers that run. Before the install none does, so an edit still replaces them.
    pub fn replace_outdated_workers(&mut self) {
        let seen = self.seen;
        let is_left_to_us = |worker: &&MachineObjects| {
            let mut groups =
                seen.groups.iter().map(|group| &group.deployment).filter(|it| it.replaces_on_delete() && !it.is_held());
            worker.is_outdated_worker()
                && groups.any(|it| worker.machine.label(keys::DEPLOYMENT_NAME) == Some(it.name()))
        };
        if self.record.phase == Phase::Discovering && !self.writes_a_machine() {
            let outdated = seen.workers.iter().filter(is_left_to_us);
            self.steps.extend(outdated.filter_map(|worker| Write::delete(&worker.machine)).map(Step::Machine));
        }
    }

    /// Names Machines in the record until `wanted` are pending, and makes those that were named in an earlier pass.
    pub fn add_machines(&mut self, wanted: i32) {
        let (control_plane, cluster) = (self.control_plane(), self.cluster.name());
        for number in count(self.record.pending_machines.len())..wanted {
            // Each version of the control plane is planned from once at most, so no name comes twice.
            let seed = format!("{}/{:?}/{number}", control_plane.uid(), control_plane.metadata.resource_version);
            let ending: String = short_hash(seed.as_bytes()).chars().take(5).collect();
            self.record.pending_machines.push(machine_name(control_plane, &ending));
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
            self.share_with_cluster(&mut machine.metadata);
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
fn victim(members: &[&MachineObjects]) -> Option<usize> {
    let mut crowding = BTreeMap::new();
    members.iter().for_each(|member| *crowding.entry(&member.machine.spec.failure_domain).or_insert(0) += 1);
    let ranked = members.iter().map(|member| &member.machine).enumerate().max_by_key(|(_, machine)| {
        let is_marked = machine.annotation(keys::DELETE_MACHINE).is_some();
        (is_marked, crowding.get(&machine.spec.failure_domain), machine.metadata.creation_timestamp.clone())
    });
    ranked.map(|(position, _)| position)
}
