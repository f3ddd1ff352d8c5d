//! `reinstall`: names an installed cluster as the one to wipe.

use anyhow::{Context, Result, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::control_plane::condition::{READY, SPEC_APPLIED};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use serde_json::json;

use crate::Hub;
use crate::Outcome;
use crate::arguments::{self, Global};
use crate::hub::change::{ChangeOptions, Edit};
use crate::hub::kinds::Reference;
use crate::output::screen::{self, Screen};
use crate::output::text::{Line, paragraph};
use crate::status::{Goal, Report, Snapshot};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = arguments::name)]
    cluster: String,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    options: ChangeOptions,
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let (name, namespace) = (&arguments.cluster, &hub.namespace);
    let seen = Snapshot::read(hub, name).await?;
    let installed = seen.control_plane.as_ref().zip(seen.status().and_then(|status| status.cluster_id.clone()));
    let (control_plane, id) = installed.with_context(|| format!("Cluster {name} is not installed. Run status"))?;
    ensure!(
        !seen.cluster.has_flag(keys::PROTECT),
        "Cluster {name} is protected. To lift that, run: kubectl -n {namespace} label cluster {name} {}-",
        keys::PROTECT
    );
    // The request would stay, and wipe the site when the spec is corrected.
    let is_invalid = |it: &&Condition| it.reason == Reason::InvalidSpec;
    if let Some(invalid) = [READY, SPEC_APPLIED].into_iter().filter_map(|type_| seen.condition(type_)).find(is_invalid)
    {
        anyhow::bail!("nothing was changed, because the spec could not be installed: {}", invalid.message);
    }
    let hosts = Vec::from_iter(seen.machines.iter().map(|machine| seen.host_of(machine).unwrap_or(machine.name())));
    let text = format!(
        "This ends cluster {id} of {namespace}/{name}, with its etcd and all that runs on it. It erases the install disks of {}, and installs {} there. The new cluster has a new kubeconfig and a new password.",
        hosts.join(", "),
        control_plane.spec.distribution_version
    );
    let mut screen = Screen::stderr();
    screen.print(&paragraph(Line::default(), &text, screen.width()))?;
    if !arguments.yes && arguments.options.dry_run.is_none() {
        ensure!(screen::confirm("Wipe it?")?, "nothing was changed. Answer y, or pass --yes");
    }
    let object = hub.manifest(&Reference::to::<OpenshiftAssistedControlPlane>(control_plane.name())).await?;
    let edit = Edit::Set(object, vec![("spec.reinstall.clusterID".into(), Some(json!(id)))]);
    arguments.options.carry_out(hub, global, name, &[edit], &Replaced(id)).await
}

/// Another cluster than the one with this ID is ready.
struct Replaced(String);

impl Goal for Replaced {
    fn outcome(&self, seen: &Snapshot, report: &Report) -> Option<Result<String>> {
        let id = seen.status()?.cluster_id.as_ref().filter(|id| **id != self.0 && report.waiting_for.is_none())?;
        Some(Ok(format!("The new cluster, {id}, is ready.")))
    }
}
