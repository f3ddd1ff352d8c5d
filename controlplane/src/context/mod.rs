//! What follows from the management cluster's objects alone. It is resolved once in a pass. `observe` decides by it
//! what else to read, and every feature in `plan` starts from it.

pub mod credentials;
mod installable;
pub mod kubeconfigs;
pub mod lifecycle;
mod machines;
pub mod mirrors;
pub mod ownership;
pub mod pools;
pub mod site;
pub mod spec;
pub mod turn;
pub mod upgrade_path;
pub mod user_manifests;

use std::sync::Arc;

use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::foreign::capi::{Cluster, Machine};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::{InstallRecord, Phase, Topology};
use openshift_agent_runtime::conditions::Wait;

use crate::context::spec::CheckedSpec;
use crate::observed::Observed;
use lifecycle::Evidence;

/// A control plane that has a Cluster, and a record of its own.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub seen: &'a Observed,
    pub control_plane: &'a Arc<ControlPlane>,
    pub cluster: &'a Cluster,
    pub record: &'a InstallRecord,
    pub spec: &'a CheckedSpec,
}

pub struct PlanInput {
    pub seen: Observed,
    resolved: Result<Resolved, Unmanaged>,
}

struct Resolved {
    cluster: Arc<Cluster>,
    record: InstallRecord,
    spec: CheckedSpec,
}

/// Why nothing is done for a control plane.
pub enum Unmanaged {
    Paused,
    NoCluster,
    UnreadableRecord(Wait),
    /// Its record, its cluster or a name that it needs is another control plane's.
    NotTheOwner(Wait),
}

impl PlanInput {
    pub fn resolve(seen: Observed) -> Self {
        Self { resolved: resolve(&seen), seen }
    }

    pub fn context(&self) -> Result<Context<'_>, &Unmanaged> {
        let Resolved { cluster, record, spec } = self.resolved.as_ref()?;
        Ok(Context { seen: &self.seen, control_plane: &self.seen.control_plane, cluster, record, spec })
    }
}

impl Context<'_> {
    /// True if the spec names this very cluster as the one to wipe.
    pub fn is_reinstall_asked(self) -> bool {
        self.is_installed()
            && self.control_plane.spec.cluster_to_wipe().is_some_and(|id| Some(id) == self.record.cluster_id())
    }

    /// A record that does not tell counts as that of a single node, whose Machines are never changed.
    pub fn is_single_node(self) -> bool {
        !self.record.has_several_nodes()
    }

    /// What the spec says holds only until the install starts.
    pub fn has_arbiter(self) -> bool {
        let asked = self.control_plane.spec.arbiter.is_some();
        self.record.topology().map_or(asked, |topology| topology == Topology::TwoNodesWithArbiter)
    }

    /// How many Machines of a role an installed control plane of several nodes is to have.
    pub fn wanted(self, role: NodeRole) -> usize {
        if role == NodeRole::Arbiter { self.has_arbiter().into() } else { self.replicas() }
    }

    pub fn is_installed(self) -> bool {
        self.record.phase == Phase::Installed
    }

    /// The size of an installed control plane of several nodes, without its arbiter. A `spec.replicas` that it cannot have changes nothing.
    pub fn replicas(self) -> usize {
        if self.has_arbiter() {
            return 2;
        }

        let asked = self.control_plane.spec.replicas.and_then(|replicas| usize::try_from(replicas).ok());
        let present = || self.seen.live_machines().count().clamp(3, 5);
        asked.filter(|asked| (3..=5).contains(asked)).or(self.record.membership.replicas).unwrap_or_else(present)
    }
}

pub fn count(length: usize) -> i32 {
    length.try_into().unwrap_or(i32::MAX)
}

pub fn own_cluster(seen: &Observed) -> Option<&Arc<Cluster>> {
    seen.cluster.as_ref().filter(|cluster| cluster.control_plane() == Some(seen.control_plane.name()))
}

fn resolve(seen: &Observed) -> Result<Resolved, Unmanaged> {
    if seen.is_paused() {
        return Err(Unmanaged::Paused);
    }
    let cluster = own_cluster(seen).ok_or(Unmanaged::NoCluster)?.clone();
    let stored = InstallRecord::of(&seen.control_plane)
        .map_err(|cause| Unmanaged::UnreadableRecord(Wait::new(Reason::RecordUnreadable, cause)))?;
    if let Some(wait) = ownership::foreign_record(seen, stored.as_ref()) {
        return Err(Unmanaged::NotTheOwner(wait));
    }
    let record = record_by_evidence(seen, stored);
    // A name that collides stops an install that has not started, and never the care of a cluster.
    if let Some(wait) = ownership::name_collision(seen).filter(|_| record.phase == Phase::Discovering) {
        return Err(Unmanaged::NotTheOwner(wait));
    }
    Ok(Resolved { spec: CheckedSpec::check(seen, &cluster, &record), cluster, record })
}

/// Evidence stands in for a missing record, as for a cluster of the Go provider. It also overrules one that an old copy
/// of the manifest has put back.
fn record_by_evidence(seen: &Observed, stored: Option<InstallRecord>) -> InstallRecord {
    let stored = stored.filter(|record| !ownership::is_contradicted(seen, record));
    let has_lost_its_record = stored.is_none() && may_run_without_a_record(seen);
    let mut record = stored.unwrap_or_else(|| InstallRecord::new(Phase::Discovering));
    let mut evidence = evidence(seen, &record);
    evidence.has_started |= has_lost_its_record;
    lifecycle::advance(&mut record, &evidence);
    record
}

fn may_run_without_a_record(seen: &Observed) -> bool {
    let has_booted = seen.machines.iter().any(|objects| objects.machine.has_bootstrap_data());
    // Without a host, the user's own kubeconfig is a reason to look for a running cluster, and no sign of ours.
    (seen.installer.view().is_none() && has_booted) || (seen.published_kubeconfig().is_some() && seen.has_a_host())
}

pub fn evidence(seen: &Observed, record: &InstallRecord) -> Evidence {
    let view = seen.installer.view();
    let is_new =
        |machine: &Machine| record.discarded_machines.as_ref().is_some_and(|old| !old.contains(machine.name()));
    Evidence {
        installer: seen.installer_stage(),
        has_started: view.is_some_and(|view| view.stage.has_started() || view.kubeconfig_secret.is_some())
            || seen.published_kubeconfig().is_some_and(|secret| ownership::is_ours(seen, secret))
            || seen.has_a_node(),
        has_later_attempt: seen.machines.iter().any(|it| it.machine.has_bootstrap_data() && is_new(&it.machine)),
        is_restored: seen.has_a_host() && record.started_by.as_deref() != Some(seen.control_plane.uid()),
        findings: None,
    }
}

/// Only the Cluster's deletion may end a cluster that runs, or may be running.
pub fn is_deletion_blocked(seen: &Observed) -> bool {
    let may_run = |record: InstallRecord| match record.phase {
        Phase::Installing | Phase::Installed => true,
        Phase::Failed => record.failure.is_some_and(|failure| failure.in_doubt_up_to.is_some()),
        Phase::Discovering | Phase::Restarting => false,
    };
    seen.control_plane.is_deleting()
        && seen.cluster.as_ref().is_some_and(|cluster| !cluster.is_deleting())
        && seen.has_a_host()
        && InstallRecord::of(&seen.control_plane).ok().is_none_or(|stored| may_run(record_by_evidence(seen, stored)))
}
