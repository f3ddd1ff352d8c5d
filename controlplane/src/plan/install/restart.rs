//! Clears an install away: for another try, for an edit that the installer cannot take, or for a reinstall.

use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::password_copy_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_installer::cluster::{ClusterChange, Presence};
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;

use crate::context::lifecycle::InstallFindings;
use crate::context::{Context, kubeconfigs};
use crate::observed::Observed;
use crate::plan::effects::Effects;
use crate::plan::machines::delete_unprotected;
use crate::plan::step::Step;
use crate::probe::serving_ca;

pub fn plan(cx: Context, out: &mut Effects) -> (Wait, InstallFindings) {
    let seen = cx.seen;
    // Nothing would replace a worker that the user made by hand. Its config asks the user to.
    let booted =
        seen.workers.iter().filter(|worker| worker.machine.has_bootstrap_data() && worker.machine.has_controller());
    let mut remaining = Vec::new();
    for objects in seen.machines.iter().chain(booted) {
        out.steps.extend(delete_unprotected(objects));
        remaining.push(format!("Machine {}", objects.machine.name()));
    }
    if seen.installer.has_our_objects() {
        out.steps.push(Step::Installer(ClusterChange::Remove));
        remaining.push(removal_title(&seen.installer));
    } else {
        // The installer would reuse the old credentials, until the end of the next install.
        let passwords = [seen.admin_password_name.clone(), password_copy_name(cx.control_plane.name())];
        let passwords = passwords
            .iter()
            .filter_map(|name| seen.secrets.get(name))
            .filter(|it| crate::context::ownership::is_ours(seen, it));
        for secret in kubeconfigs::own(seen).chain(passwords) {
            out.steps.extend(Write::delete(secret).map(Step::Secret));
            remaining.push(format!("Secret {}", secret.name()));
        }
    }
    let asked = if cx.record.is_reinstall { "spec.reinstall asks for it" } else { "an edit needs it" };
    let cause = cx.record.failure.as_ref().map_or(asked, |failure| &failure.cause);
    let message = format!("starting again ({cause}). Waiting for the removal of {}", remaining.join(", "));
    (Wait::new(Reason::Restarting, message), InstallFindings { is_cleared: remaining.is_empty(), ..Default::default() })
}

/// Notes the Machines of the attempt that is given up, and its cluster, whose hosts may go on answering for a while.
pub fn record_discarded(seen: &Observed, record: &mut InstallRecord) {
    if record.phase != Phase::Restarting {
        record.discarded_machines = None;
        return;
    }
    let present = seen.machines.iter().map(|objects| objects.machine.name().to_owned());
    record.discarded_machines.get_or_insert_with(|| present.chain(record.pending_machines.clone()).collect());
    if let Some(id) = record.cluster_id().map(str::to_owned) {
        let admin = kubeconfigs::own(seen).filter(|secret| secret.name() == seen.admin_kubeconfig_name);
        record.discarded_cluster_ids.extend(admin.flat_map(|secret| serving_ca::ids_in(secret)).chain([id]));
    }
}

pub fn removal_title(installer: &Presence) -> String {
    match installer {
        Presence::Deleting(object) => format!("{object} by the installer"),
        _ => "the installer's objects".to_owned(),
    }
}
