//! Carries out the planner's steps.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use kube::api::{Patch, PatchParams};
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::foreign::openshift::ClusterVersion;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_runtime::workload::Workload;
use openshift_agent_runtime::write::FIELD_MANAGER;
use openshift_agent_runtime::{Error, Result, conditions};
use serde_json::json;

use crate::ControlPlanes;
use crate::observe::Observed;
use crate::plan::Step;
use crate::visit::CLUSTER_VERSION;

pub async fn apply(provider: &ControlPlanes, seen: &Observed, step: &Step) -> Result<()> {
    match step {
        Step::ControlPlane(write) => provider.control_planes.write(write).await,
        Step::Machine(write) => provider.machines.write(write).await,
        Step::Config(write) => provider.configs.write(write).await,
        Step::Infrastructure(resource, write) => provider.hub.references_at(resource).write(write).await,
        Step::Secret(write) => provider.secrets.write(write).await,
        Step::ConfigMap(write) => provider.config_maps.write(write).await,
        Step::Installer(change) => provider.installer.change(&seen.control_plane, change).await,
        Step::MachineCondition(machine, condition) => {
            let mut conditions = [condition.clone()];
            conditions::stamp(&mut conditions, &[], machine.metadata.generation, Timestamp::now());
            // Applying owns this one entry of the list, and leaves those of core alone.
            let status = json!({
                "apiVersion": Machine::api_version(&()), "kind": Machine::kind(&()), "status": {"conditions": conditions},
            });
            provider
                .machines
                .patch_status(machine, &PatchParams::apply(FIELD_MANAGER).force(), &Patch::Apply(status))
                .await
        }
        Step::ConfirmMachines(expected) => {
            let live = provider
                .machines
                .list_live(seen.control_plane.namespace(), keys::CLUSTER_NAME, &seen.cluster_name)
                .await?;
            let live = live.iter().filter(|machine| machine.config_name().is_some() && !machine.is_deleting());
            match live.map(|machine| machine.uid().to_owned()).collect::<BTreeSet<_>>() == *expected {
                true => Ok(()),
                false => Err(Error::stale("the cluster's Machines changed as the install was about to start")),
            }
        }
        Step::RequestUpgrade(update) => {
            let kubeconfig = seen.published_kubeconfig().ok_or_else(|| Error::stale("the kubeconfig is gone"))?;
            // A field that is left out keeps its old value, and the Go provider leaves `force` on.
            let update = (update.as_ref()).map(
                |update| json!({"version": update.version, "image": update.image, "architecture": "", "force": false}),
            );
            let patch = json!({"spec": {"desiredUpdate": update}});
            Workload::connect(kubeconfig).await?.merge::<ClusterVersion>(CLUSTER_VERSION, &patch).await?;
            seen.occasion.iter().for_each(|occasion| provider.visits.forget(occasion));
            Ok(())
        }
    }
}
