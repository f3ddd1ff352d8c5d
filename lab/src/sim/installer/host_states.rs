//! The host state machine, up to the point where the host itself starts to install.

use super::{HostRow, validations};
use crate::{
    json::Json,
    sim::{State, plan::Plan},
};

pub fn step(state: &mut State, plan: &mut Plan) {
    for index in 0..state.installer.hosts.len() {
        let before = state.installer.hosts[index].state;
        refresh(state, index, plan);
        if state.installer.hosts[index].state != before {
            plan.again();
        }
    }
}

fn refresh(state: &mut State, index: usize, plan: &mut Plan) {
    let ignition_failure = ignition_failure(state, &state.installer.hosts[index]);
    let rows = &mut state.installer.hosts;
    let row = &mut rows[index];
    let Some(host) = state.hosts.get(&row.host).filter(|host| host.still_runs(row.boot)) else {
        if row.before_install() || row.state.starts_with("preparing") {
            enter_discovery_state(row, ["disconnected", "disconnected-unbound"], "Host has stopped communicating");
        } else if row.is_installing() {
            row.enter("error", "Host failed to install due to timeout while connecting to host");
        }
        return;
    };
    if !row.before_install() {
        return;
    }
    if (row.state.starts_with("discovering") || row.state == "binding") && !plan.waited(row.since, 1) {
        return;
    }
    if row.state == "binding" {
        row.enter("discovering", "Waiting for host to send hardware details");
        return;
    }
    if row.state == "known" && row.day2 && row.approved && row.sync_error.is_none() && ignition_failure.is_none() {
        row.enter("installing", "Installation is in progress");
        return;
    }
    row.inventory = host.hardware.inventory(host.boots_from_disk());
    if row.disk.is_none() {
        let mut disks = row.inventory.items("disks").iter();
        row.disk = disks.find(|disk| disk.flag("installationEligibility.eligible")).map(|disk| disk.text("id").into());
    }
    let results = validations::of_host(&rows[index], rows, &host.hardware, ignition_failure);
    let row = &mut rows[index];
    match validations::failures(&results) {
        None => enter_discovery_state(row, ["known", "known-unbound"], "Host is ready to be installed"),
        Some(failures) => {
            let info = format!("Host cannot be installed due to following failing validation(s): {failures}");
            enter_discovery_state(row, ["insufficient", "insufficient-unbound"], &info);
        }
    }
    row.validations = results;
}

fn ignition_failure(state: &State, row: &HostRow) -> Option<String> {
    let cluster = state.installer.clusters.get(row.cluster.as_ref().filter(|_| row.day2 && row.before_install())?)?;
    state.workloads.iter().filter(|it| it.cluster == cluster.capi_name).last()?.endpoint.ignition_failure(&row.ignition)
}

fn enter_discovery_state(row: &mut HostRow, [bound, unbound]: [&'static str; 2], info: &str) {
    row.enter(if row.cluster.is_some() { bound } else { unbound }, info);
}
