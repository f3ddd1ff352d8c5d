//! All that must hold of a Machine's host before the Machine gets bootstrap data. After that nothing can stop the boot.

use openshift_agent_api::check::host::HostSettings;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;

use crate::observed::metal3::is_paused_by_us;
use crate::plan::context::JoinContext;
use crate::plan::host::consent::{self, Refusal};
use crate::plan::host::disks::DiskRules;
use crate::plan::host::{choose, marks};
use crate::plan::step::Step;

/// For a Machine that had its bootstrap data before it had a host.
pub fn resume(join: &JoinContext, settings: &HostSettings, steps: &mut Vec<Step>) -> Result<(), Refusal> {
    let Some(metal3) = join.joining.metal3.as_ref().filter(|metal3| is_paused_by_us(&metal3.machine)) else {
        return Ok(());
    };
    open(join, settings, steps)?;
    let write = Write::edit(&metal3.machine, |machine| annotate(&mut machine.metadata, keys::PAUSED, None));
    steps.extend(write.map(|write| Step::Metal3Machine(metal3.resource.clone(), write)));
    Err(Wait::new(Reason::WaitingForHost, format!("letting Metal3Machine {} take its host", metal3.machine.name()))
        .into())
}

pub fn open(join: &JoinContext, settings: &HostSettings, steps: &mut Vec<Step>) -> Result<(), Refusal> {
    if let Some((reason, message)) = join.joining.record.why_machines_are_frozen() {
        return Err(Wait::new(reason, message).into());
    }
    spare_paused_pool(join, settings)?;
    let Some(metal3) = &join.joining.metal3 else { return consent::before_boot(join, None) };
    let spec = &metal3.machine.spec;
    if metal3.machine.is_deleting() {
        let message = format!("Metal3Machine {} is being deleted. Delete its Machine too", metal3.machine.name());
        return Err(Wait::new(Reason::WaitingForInfrastructureMachine, message).into());
    }
    if settings.install_disk.is_some() {
        let advice = "is for hosts without a BareMetalHost. Remove it, and set spec.rootDeviceHints there";
        return Err(Wait::new(Reason::InvalidSpec, format!("the annotation {} {advice}", keys::INSTALL_DISK)).into());
    }
    if let Some(wait) = choose::iso_wait(spec, &metal3.supply) {
        return Err(wait.into());
    }
    let architecture = settings.discovery.architecture;
    let host = choose::reserve(join, metal3, architecture, steps)?;
    if let Some(other) = host.architecture().filter(|other| *other != architecture && join.is_discovering()) {
        let message = format!("BareMetalHost {} is {other}, but spec.cpuArchitecture is {architecture}", host.name());
        return Err(Wait::new(Reason::ArchitectureMismatch, message).into());
    }
    crate::plan::host::own_settings::of(host, spec, &settings.node)?;
    DiskRules::of(join).before_boot(host, spec)?;
    consent::before_boot(join, Some(host))?;
    match spec.automated_cleaning_mode {
        Some(_) => Ok(()),
        None => {
            Err(Wait::new(Reason::WaitingForHost, format!("disabling the cleaning of BareMetalHost {}", host.name()))
                .into())
        }
    }
}

/// For a Secret that is written again, to a Machine that Cluster API already counts as having its bootstrap data.
pub fn no_host_is_taken_unjudged(join: &JoinContext) -> Result<(), Wait> {
    match &join.joining.metal3 {
        Some(metal3) if marks::needs_pause(join.seen, &metal3.machine) => {
            Err(Wait::new(Reason::WaitingForHost, format!("pausing Metal3Machine {}", metal3.machine.name())))
        }
        _ => Ok(()),
    }
}

/// Through its Kubernetes API, the installer unpauses the pool `worker` for a day-2 host with a pool of its own.
fn spare_paused_pool(join: &JoinContext, settings: &HostSettings) -> Result<(), Wait> {
    let control_plane = &join.joining.control_plane;
    if join.is_discovering() || !join.installer().unpauses_worker_pool || settings.node.pool.is_none() {
        return Ok(());
    }
    let paused = |until: &str| {
        let cause = "the installer would release the pool worker for a host with a pool of its own";
        Wait::new(Reason::PoolPaused, format!("{cause}. It boots once {until}"))
    };
    match &join.joining.cluster_snapshot {
        _ if control_plane.spec.upgrade.as_ref().is_some_and(|upgrade| upgrade.pause_worker_pools == Some(true)) => {
            Err(paused(&format!("{} has no pauseWorkerPools", control_plane.name())))
        }
        Some(Ok(snapshot)) if snapshot.is_worker_pool_paused => Err(paused("that MachineConfigPool is not paused")),
        Some(Ok(_)) => Ok(()),
        Some(Err(error)) => Err(Wait::new(Reason::ConnectionDown, format!("the pool worker cannot be read: {error}"))),
        None => Err(Wait::new(Reason::WaitingForHost, "reading the pool worker")),
    }
}
