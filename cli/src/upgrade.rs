//! `upgrade`: asks for another OpenShift version.

use anyhow::{Context, Result, bail, ensure};
use openshift_agent_api::check::cluster;
use openshift_agent_api::common::filled;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::control_plane::condition::{AVAILABLE, UPGRADE_COMPLETED, WORKERS_UPDATED};
use openshift_agent_api::control_plane_template;
use openshift_agent_api::formats::version::Version;
use openshift_agent_api::reason::Reason;
use serde_json::json;

use crate::Outcome;
use crate::arguments::{self, Global};
use crate::field::{Field, items_at};
use crate::hub::Hub;
use crate::hub::change::{ChangeOptions, Edit};
use crate::hub::class::{self, ClassPart, ClusterClass};
use crate::hub::kinds::{Cluster, Reference};
use crate::release::ImageName;
use crate::status::{Goal, Report, Snapshot};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = arguments::name)]
    cluster: String,
    /// The OpenShift or OKD version, such as 4.21.0
    #[arg(long, value_name = "VERSION", value_parser = |text: &str| cluster::version(text.trim_start_matches('v')))]
    to: Version,
    /// The release image that holds this version, for a custom or nightly payload
    #[arg(long, value_name = "IMAGE", value_parser = ImageName::parse)]
    release_image: Option<ImageName>,
    /// Skip OpenShift's signature check and all of its safety checks, for this version only
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    options: ChangeOptions,
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let cluster = hub.cluster(&arguments.cluster).await?;
    let name =
        cluster.control_plane().with_context(|| format!("Cluster {} has no control plane yet", arguments.cluster))?;
    let control_plane = hub.manifest(&Reference::to::<ControlPlane>(name)).await?;
    let settings = settings(&control_plane.parse()?, &arguments.to, arguments.release_image.as_ref(), arguments.force)?;
    let edit = match &cluster.spec.topology {
        None => {
            let fields = settings
                .into_iter()
                .map(|(field, value)| (format!("spec.{field}").as_str().into(), Some(json!(value))));
            Edit::Set(control_plane, fields.collect())
        }
        Some(topology) => {
            let (class, part) = (
                ClusterClass::of(hub, topology).await?,
                ClassPart { kind: control_plane_template::KIND, worker_class: None },
            );
            let (object, mut fields) = (hub.manifest(&Reference::to::<Cluster>(&arguments.cluster)).await?, Vec::new());
            let mut lists = ["spec.topology.variables", "spec.topology.controlPlane.variables.overrides"]
                .map(|list| (list, items_at(&object.value, list).to_vec()));
            for (field, value) in settings {
                let variable = class.variable_for(part, field)?;
                let is_overridden = topology
                    .control_plane
                    .variables
                    .overrides
                    .iter()
                    .any(|it| variable.split('.').next() == Some(&it.name));
                let [(_, common), (_, overrides)] = &mut lists;
                class::set_variable(if is_overridden { overrides } else { common }, variable, json!(value));
            }
            fields.extend(
                lists
                    .into_iter()
                    .filter(|(_, all)| !all.is_empty())
                    .map(|(list, all)| (Field::from(list), Some(all.into()))),
            );
            Edit::Set(object, fields)
        }
    };
    arguments.options.carry_out(hub, global, &arguments.cluster, &[edit], &Upgraded(arguments.to.to_string())).await
}

/// The fields of the control plane's spec to set, unless the provider would refuse them.
fn settings(
    control_plane: &ControlPlane,
    to: &Version,
    image: Option<&ImageName>,
    force: bool,
) -> Result<Vec<(&'static str, String)>> {
    let status = control_plane.status.clone().unwrap_or_default();
    // An upgrade that the cluster has accepted cannot be taken back, so the next one starts from it.
    let Some(running) = status.upgrade.and_then(|upgrade| upgrade.version).or(status.distribution_version) else {
        bail!("the cluster is not installed yet. To install another version, edit its manifests");
    };
    let running = Version::parse(&running).map_err(anyhow::Error::msg)?;
    if let Some(cause) = to.upgrade_refusal(&running, force) {
        bail!(cause);
    }
    let is_pinned = filled(&control_plane.spec.release_image).is_some()
        && control_plane.spec.distribution_version != to.to_string();
    ensure!(
        !is_pinned || image.is_some(),
        "the cluster names its release image. Give the one for {to} with --release-image"
    );
    let mut settings = vec![("distributionVersion", to.to_string())];
    settings.extend(image.map(|image| ("releaseImage", image.to_string())));
    settings.extend(force.then(|| ("upgrade.forceVersion", to.to_string())));
    Ok(settings)
}

struct Upgraded(String);

impl Goal for Upgraded {
    fn outcome(&self, seen: &Snapshot, _: &Report) -> Option<Result<String>> {
        let control_plane =
            seen.control_plane.as_ref().filter(|it| it.spec.distribution_version == self.0 && seen.is_current())?;
        if let Some(wrong) = seen.condition(AVAILABLE).filter(|available| available.reason == Reason::WrongCluster) {
            return Some(Err(anyhow::anyhow!("{} is still asked for, and cannot go on: {}", self.0, wrong.message)));
        }
        let completed = seen.condition(UPGRADE_COMPLETED)?;
        let pools = seen.condition(WORKERS_UPDATED).filter(|pools| pools.status != "True");
        if let Some(failed) = [Some(completed), pools]
            .into_iter()
            .flatten()
            // What was said of an earlier request stays until the cluster has answered again.
            .filter(|it| it.observed_generation >= control_plane.metadata.generation)
            .find(|it| {
                [Reason::UpgradeFailed, Reason::UpgradeImageUnavailable, Reason::PoolDegraded]
                    .iter()
                    .any(|reason| it.reason == *reason)
            })
        {
            return Some(Err(anyhow::anyhow!("{} is still asked for, and cannot go on: {}", self.0, failed.message)));
        }
        let is_reached =
            completed.status == "True" && control_plane.status.as_ref()?.distribution_version.as_ref() == Some(&self.0);
        match pools {
            _ if !is_reached => None,
            None => Some(Ok(format!("The cluster runs {}.", self.0))),
            Some(pools) => (pools.reason == Reason::PoolPaused)
                .then(|| Ok(format!("The control plane runs {}. The workers are paused.", self.0))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    fn asked(status: Value, release_image: Option<&str>, to: &str) -> Result<Vec<(&'static str, String)>> {
        let spec = json!({"distributionVersion": "4.20.0", "machineTemplate": {}, "releaseImage": release_image});
        let control_plane = serde_json::from_value(json!({"metadata": {}, "spec": spec, "status": status})).unwrap();
        settings(&control_plane, &Version::parse(to).unwrap(), None, false)
    }

    #[test]
    fn what_the_provider_would_refuse_is_refused_at_once() {
        let installed = || json!({"distributionVersion": "4.20.0"});
        let upgrading = || json!({"distributionVersion": "4.20.0", "upgrade": {"version": "4.21.0"}});
        for (result, cause) in [
            (asked(json!({}), None, "4.21.0"), "not installed yet"),
            (asked(installed(), None, "4.19.5"), "is not taken back"),
            (asked(upgrading(), None, "4.20.0"), "runs 4.21.0, and is not taken back"),
            (asked(installed(), None, "4.22.0"), "skips a minor"),
            (asked(installed(), None, "4.21.0-okd-scos.0"), "is OKD"),
            (asked(installed(), Some("r/a:1"), "4.21.0"), "--release-image"),
        ] {
            let error = result.unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        assert_eq!(asked(upgrading(), None, "4.22.0").unwrap(), [("distributionVersion", "4.22.0".to_owned())]);
    }

    #[test]
    fn force_takes_a_cluster_back_as_the_provider_would() {
        let (spec, status) =
            (json!({"distributionVersion": "4.20.1", "machineTemplate": {}}), json!({"distributionVersion": "4.20.1"}));
        let control_plane = serde_json::from_value(json!({"metadata": {}, "spec": spec, "status": status})).unwrap();
        let forced = |to| settings(&control_plane, &Version::parse(to).unwrap(), None, true);
        assert_eq!(forced("4.20.0").unwrap()[1], ("upgrade.forceVersion", "4.20.0".to_owned()));
        assert!(forced("4.21.0-okd-scos.0").is_err());
    }
}
