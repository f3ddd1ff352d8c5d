//! One host's way through the stages of an install.

use std::time::Instant;

use serde_json::json;

use super::{Ignition, Install, Medium, SYSTEM};
use crate::{
    json::merged,
    sim::{
        State, View,
        installer::{HostRow, admin_kubeconfig},
        plan::Plan,
    },
};

const LONG_STAGES: [&str; 3] = ["Writing image to disk", "Rebooting", "Joined"];

pub fn advance(view: &View, state: &mut State, index: usize, plan: &mut Plan) {
    let is_under_way = |row: &HostRow| ["installing", "installing-in-progress"].contains(&row.state);
    let row = &state.installer.hosts[index];
    if !is_under_way(row) || !plan.waited(row.since, 1) {
        return;
    }
    loop {
        let before = state.installer.hosts[index].stage;
        enter_next_stage(view, state, index, plan);
        let row = &state.installer.hosts[index];
        let stays = state.knobs.shows_every_stage || row.current_stage().is_some_and(|it| LONG_STAGES.contains(&it));
        if stays || row.stage == before || !is_under_way(row) {
            return;
        }
    }
}

fn enter_next_stage(view: &View, state: &mut State, index: usize, plan: &mut Plan) {
    let row = state.installer.hosts[index].clone();
    let Some(cluster) = row.cluster.as_ref().and_then(|name| state.installer.clusters.get(name)) else { return };
    let knobs = state.knobs_of(&cluster.capi_name);
    let Some(host) = state.hosts.get(&row.host).filter(|host| host.still_runs(row.boot)) else { return };
    let stage = row.current_stage();
    if stage.is_some() && stage == knobs.hold_at {
        return;
    }
    if stage.is_some() && stage == host.hardware.fail_at && row.boot <= host.hardware.failing_boots as usize {
        let info = format!("Failed - the lab made {} fail at {}", row.host, stage.unwrap_or_default());
        state.installer.hosts[index].enter("error", &info);
        return plan.again();
    }
    if stage == Some("Rebooting")
        && knobs.iso_boots_again
        && matches!(host.record.boots.last(), Some(Medium::LiveIso(_)))
    {
        let info = "Expected the host to boot from disk, but it booted the installation image";
        state.installer.hosts[index].enter("installing-pending-user-action", info);
        return plan.again();
    }
    if stage == Some("Waiting for control plane") && !control_plane_is_up(state, &row) {
        return;
    }

    // The host asks the cluster for its pool's Ignition until there is one.
    if !row.pool.is_empty()
        && state.workloads.iter().any(|it| it.id == cluster.openshift_id && it.pool(&row.pool).is_none())
    {
        return;
    }

    let position = row.stage.map_or(0, |position| position + 1);
    let next = row.stages()[position];
    // Over REST, the installer hears no more of a day-2 host once it reboots.
    if row.day2 && next == "Rebooting" && state.installer.rest.infra_envs.contains_key(&row.infra_env) {
        if let Some(workload) = state.workloads.get_mut(&cluster.openshift_id) {
            workload.certificates.start_kubelet(row.hostname(), row.role != "worker", (&row.host, host), false);
        }
        let row = &mut state.installer.hosts[index];
        row.stage = Some(row.stages().len() - 1);
        return row.enter("added-to-existing-cluster", "Host has rebooted and no further updates will be posted");
    }
    // On day 2 the installer sees the Node only through its admin kubeconfig.
    let workload_id = match (row.day2, next) {
        (true, "Joined" | "Done") => {
            let kubeconfig = admin_kubeconfig(view, row.cluster.as_deref().unwrap_or_default());
            let Some(workload) = kubeconfig.and_then(|kubeconfig| state.connect(&kubeconfig)) else { return };
            workload.id.clone()
        }
        _ => cluster.openshift_id.clone(),
    };
    let system = format!("{SYSTEM}{workload_id}");
    match (next, state.workloads.get_mut(&workload_id), state.hosts.get_mut(&row.host)) {
        ("Writing image to disk", _, Some(host)) => {
            // A host booted from a disk image is installed in place, whichever disk was chosen.
            let chosen = host.hardware.disks.iter().find(|disk| Some(disk.id()) == row.disk).map(|disk| &disk.name);
            let target = host.image_disk.as_ref().or(chosen).cloned().unwrap_or_default();
            for disk in &mut host.hardware.disks {
                if disk.name == target {
                    disk.write(&system);
                } else if disk.bootable && disk.drive_type != "ODD" && !row.skipped_disks.contains(&disk.id()) {
                    disk.erase();
                }
            }
            host.record.installs.push(Install {
                disk: target,
                role: row.role.clone(),
                hostname: row.hostname().into(),
                installer_args: row.installer_args.clone(),
                pool: row.pool.clone(),
                ignition: Ignition::parse(&row.ignition).unwrap_or_default(),
            });
        }
        ("Joined", Some(workload), Some(host)) if row.day2 => {
            let (control_plane, is_vouched_for) = (row.role != "worker", !knobs.ignore_certificate_requests);
            if !workload.certificates.start_kubelet(row.hostname(), control_plane, (&row.host, host), is_vouched_for) {
                return;
            }
        }
        ("Joined", Some(workload), Some(host)) => workload.join(row.hostname(), row.role != "worker", &row.host, host),
        ("Done", Some(workload), _) if !knobs.ignore_node_labels && row.node_labels.is_object() => {
            if let Some(node) = workload.nodes.get_mut(row.hostname()) {
                *node = merged(node.take(), &json!({"metadata": {"labels": row.node_labels}}));
            }
        }
        _ => {}
    }

    let row = &mut state.installer.hosts[index];
    row.stage = Some(position);
    match (next, row.day2) {
        ("Done", true) => row.enter("added-to-existing-cluster", next),
        ("Done", false) => row.enter("installed", next),
        _ => row.enter("installing-in-progress", next),
    }
    row.since = Instant::now();
    plan.again();
}

/// The bootstrap host waits for the other control-plane hosts, and so do the workers.
fn control_plane_is_up(state: &State, row: &HostRow) -> bool {
    let mut others = state.installer.hosts.iter().filter(|other| other.cluster == row.cluster && !other.bootstrap);
    row.day2 || others.all(|other| other.role != "master" || matches!(other.current_stage(), Some("Joined" | "Done")))
}
