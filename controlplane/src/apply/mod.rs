//! Carries out the planner's steps.

mod hub;
mod workload;

use openshift_agent_runtime::{Result, manifests};

use crate::ControlPlanes;
use crate::observed::Observed;
use crate::plan::step::Step;

pub async fn apply(provider: &ControlPlanes, seen: &Observed, step: &Step) -> Result<()> {
    match step {
        Step::ControlPlane(write) => provider.control_planes.write(write).await,
        Step::Machine(write) => provider.machines.write(write).await,
        Step::Config(write) => provider.configs.write(write).await,
        Step::Infrastructure(resource, write) => provider.hub.lazy_cache_at(resource).write(write).await,
        Step::Secret(write) => provider.secrets.write(write).await,
        Step::ConfigMap(write) => {
            let written = provider.config_maps.write(write).await;
            // The REST back end reads our own manifests as it reads the user's.
            manifests::outdate(&provider.hub, write.object());
            written
        }
        Step::Manifests(write) => manifests::config_maps(&provider.hub).write(write).await,
        Step::Installer(change) => provider.installer.change(&seen.control_plane, change).await,
        Step::MachineConditions(machine, conditions) => {
            hub::set_conditions(provider, machine, conditions.clone()).await
        }
        Step::AnswerHealthCheck(machine, answer) => hub::answer_health_check(provider, machine, answer.as_ref()).await,
        Step::ConfirmMachines(expected) => hub::confirm_machines(provider, seen, expected).await,
        Step::ConfirmSiteStays { deployment } => hub::confirm_site_stays(provider, seen, deployment.as_deref()).await,
        Step::RemoveOwnerMark => workload::remove_owner_mark(seen).await.or_else(|error| {
            tracing::warn!("the cluster keeps its owner's mark, so adopt will ask before it takes it: {error}");
            Ok(())
        }),
        Step::Workload(change) => workload::apply(provider, seen, change).await,
    }
}
