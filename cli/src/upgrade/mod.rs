//! `upgrade`: asks for another OpenShift version.

mod releases;
mod schedule;

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use kube::api::ListParams;
use openshift_agent_api::check::cluster;
use openshift_agent_api::common::filled;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::control_plane::condition::{AVAILABLE, UPGRADE_COMPLETED, WORKERS_UPDATED};
use openshift_agent_api::control_plane_template;
use openshift_agent_api::formats::version::Version;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use serde_json::json;

use crate::Outcome;
use crate::arguments::{self, Global};
use crate::field::{Field, items_at};
use crate::hub;
use crate::hub::Hub;
use crate::hub::change::{ChangeOptions, Edit};
use crate::hub::class::{self, ClassPart, ClusterClass};
use crate::hub::kinds::{Cluster, Reference};
use crate::output::screen::{self, Screen};
use crate::release::ImageName;
use crate::status::{Goal, Report, Snapshot};
use releases::Releases;

#[derive(clap::Args)]
pub struct Arguments {
    /// Without one, name the clusters with -l or -A
    #[arg(value_parser = arguments::name)]
    pub cluster: Option<String>,
    /// Select Clusters by their labels, such as ring=canary
    #[arg(short = 'l', long, conflicts_with_all = ["cluster", "wait"])]
    pub selector: Option<String>,
    /// The OpenShift or OKD version, such as 4.21.0 [default: list the available updates]
    #[arg(long, value_name = "VERSION", value_parser = |text: &str| cluster::version(text.trim_start_matches('v')))]
    to: Option<Version>,
    /// The channel whose updates are listed [default: the cluster's, or else the stable one of its version]
    #[arg(long, conflicts_with = "to")]
    channel: Option<String>,
    /// The release image that holds this version, for a custom or nightly payload
    #[arg(long, requires = "to", value_name = "IMAGE", value_parser = ImageName::parse)]
    release_image: Option<ImageName>,
    /// Skip OpenShift's signature check and all of its safety checks, for this version only
    #[arg(long, requires = "to")]
    force: bool,
    #[command(flatten)]
    git: crate::hub::gitops::GitOptions,
    #[command(flatten)]
    pub options: ChangeOptions,
}

/// A cluster to upgrade.
struct Target {
    cluster: Cluster,
    control_plane: ControlPlane,
}

impl Target {
    fn title(&self) -> String {
        format!("{}/{}", self.cluster.namespace(), self.cluster.name())
    }
}

async fn targets(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Vec<Target>> {
    if let Some(name) = &arguments.cluster {
        let cluster = hub.cluster(name).await?;
        let missing = || format!("Cluster {name} has no control plane yet");
        let control_plane =
            hub.get(&hub.namespace, cluster.control_plane().with_context(missing)?).await?.with_context(missing)?;
        return Ok(vec![Target { cluster, control_plane }]);
    }
    let selector = ListParams::default().labels(arguments.selector.as_deref().unwrap_or_default());
    let clusters = hub.api::<Cluster>(hub.scope(global)).list(&selector).await.context("cannot list the Clusters")?;
    let all = hub.list::<ControlPlane>(hub.scope(global)).await?;
    let mut all =
        HashMap::<_, _>::from_iter(all.into_iter().map(|it| ((it.namespace().to_owned(), it.name().to_owned()), it)));
    let target = |cluster: Cluster| {
        let control_plane = all.remove(&(cluster.namespace().to_owned(), cluster.control_plane()?.to_owned()))?;
        Some(Target { cluster, control_plane })
    };
    let targets = Vec::from_iter(clusters.into_iter().filter_map(target));
    ensure!(!targets.is_empty(), "no cluster matches. -A looks in all namespaces");
    Ok(targets)
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let targets = targets(hub, arguments, global).await?;
    let mut releases = Releases::new(hub, arguments.channel.clone());
    let Some(to) = &arguments.to else { return releases.list(&targets, global).await };
    let (mut edits, mut mistakes) = (Vec::new(), Vec::new());
    for target in &targets {
        match edit(hub, arguments, to, target, &mut releases).await {
            Ok(edit) => edits.push(edit),
            Err(error) if arguments.cluster.is_some() => return Err(error),
            Err(error) => mistakes.push(format!("{}: {}", target.title(), hub::explain(&error))),
        }
    }
    screen::refuse(&mistakes, "nothing was changed. Leave these clusters out with -l")?;
    if arguments.options.dry_run.is_some() {
        let mut screen = if global.output.is_some() { Screen::stderr() } else { Screen::stdout() };
        screen.print(&schedule::table(hub, &targets, &to.to_string(), screen.width()).await?)?;
    }
    arguments.git.leave_to_git(&edits, &arguments.options, global)?;
    let cluster = arguments.cluster.as_deref().unwrap_or_default();
    arguments.options.carry_out(hub, global, cluster, &edits, &Upgraded(to.to_string())).await
}

async fn edit(
    hub: &Hub,
    arguments: &Arguments,
    to: &Version,
    target: &Target,
    releases: &mut Releases<'_>,
) -> Result<Edit> {
    let Target { cluster, control_plane } = target;
    let mut asked = control_plane.clone();
    asked.spec.distribution_version = to.to_string();
    asked.spec.release_image = arguments.release_image.as_ref().map(ToString::to_string).or(asked.spec.release_image);
    let settings = match settings(control_plane, to, arguments.release_image.as_ref(), arguments.force) {
        Ok(settings) => settings,
        Err(error) => bail!("{error}{}", releases.path_advice(&asked).await),
    };
    releases.check(&asked, arguments.force).await?;
    let namespace = Some(cluster.namespace().to_owned());
    let Some(topology) = &cluster.spec.topology else {
        let object =
            hub.manifest(&Reference { namespace, ..Reference::to::<ControlPlane>(control_plane.name()) }).await?;
        let fields =
            settings.into_iter().map(|(field, value)| (format!("spec.{field}").as_str().into(), Some(json!(value))));
        return Ok(Edit::Set(object, fields.collect()));
    };
    let mut located = topology.clone();
    located.class_ref.namespace = located.class_ref.namespace.or(namespace.clone());
    let class = ClusterClass::of(hub, &located).await?;
    let object = hub.manifest(&Reference { namespace, ..Reference::to::<Cluster>(cluster.name()) }).await?;
    let mut lists = ["spec.topology.variables", "spec.topology.controlPlane.variables.overrides"]
        .map(|list| (list, items_at(&object.value, list).to_vec()));
    for (field, value) in settings {
        let variable =
            class.variable_for(ClassPart { kind: control_plane_template::KIND, worker_class: None }, field)?;
        let is_overridden =
            topology.control_plane.variables.overrides.iter().any(|it| variable.split('.').next() == Some(&it.name));
        let [(_, common), (_, overrides)] = &mut lists;
        class::set_variable(if is_overridden { overrides } else { common }, variable, json!(value));
    }
    let fields =
        lists.into_iter().filter(|(_, all)| !all.is_empty()).map(|(list, all)| (Field::from(list), Some(all.into())));
    Ok(Edit::Set(object, fields.collect()))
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
                [
                    Reason::UpgradeFailed,
                    Reason::UpgradeImageUnavailable,
                    Reason::PoolDegraded,
                    Reason::UpdateNotRecommended,
                ]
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
