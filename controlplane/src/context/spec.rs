//! Everything that the user gave, checked once.

use openshift_agent_api::check::cluster::{self, ClusterSettings};
use openshift_agent_api::check::{self, Problems, host};
use openshift_agent_api::common::referenced;
use openshift_agent_api::config::ConfigSpec;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::control_plane_machines::config_contents;
use openshift_agent_api::foreign::capi::Cluster;
use openshift_agent_api::formats::pull_secret::PullSecret;
use openshift_agent_api::formats::version::{Architecture, Version};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_api::stored::record::{InstallRecord, Phase, RecordedRelease};
use openshift_agent_release::image::ImageName;
use openshift_agent_release::mirrors::Mirrors;
use openshift_agent_release::{Release, Request};
use openshift_agent_runtime::conditions::Wait;

use super::{installable, mirrors};
use crate::context::{Context, count};
use crate::observed::Observed;

pub const MANIFESTS: &str = "spec.config.manifestsConfigMapRefs";
pub const CLUSTER_NETWORK: &str = "the Cluster's spec.clusterNetwork";

/// Each part is `None` if it has a problem, so that an installed cluster can go on with the parts that it needs.
pub struct CheckedSpec {
    pub settings: Option<ClusterSettings>,
    pub pull_secret: Option<PullSecret>,
    pub mirrors: Option<Mirrors>,
    pub target: Option<WantedRelease>,
    pub problems: Problems,
}

/// The release that the spec asks for.
pub struct WantedRelease {
    pub version: Version,
    pub architecture: Architecture,
    pub image: ImageName,
}

impl WantedRelease {
    pub fn is_pinned_as(&self, release: &RecordedRelease) -> bool {
        release.reference == self.image.to_string() && release.version == self.version.to_string()
    }
}

impl CheckedSpec {
    pub fn check(seen: &Observed, cluster: &Cluster, record: &InstallRecord) -> Self {
        let (control_plane, spec) = (&seen.control_plane, &seen.control_plane.spec);
        let (settings, mut problems) = match cluster::check(control_plane, cluster, expected_workers(seen)) {
            Ok(settings) => (Some(settings), Problems::default()),
            Err(problems) => (None, problems),
        };
        for (field, config, ignition) in own_configs(control_plane) {
            problems.0.extend(host::check(&field, &config, &ignition).err().unwrap_or_default().0);
        }
        let pull_secret = match spec.pull_secret() {
            Some(name) => PullSecret::from_secret(name, seen.secrets.get(name).map(AsRef::as_ref)),
            None => Ok(PullSecret::placeholder()),
        };
        for role in spec.roles() {
            if let Some(Err(cause)) = seen.template_of(role) {
                problems.add(format!("{}.machineTemplate", role.field()), cause);
            }
        }
        if record.phase != Phase::Installed {
            for name in manifest_names(seen).filter(|name| !seen.manifests.contains_key(*name)) {
                problems.add(MANIFESTS, format!("ConfigMap {name} does not exist"));
            }
        }
        let mut checked = Self {
            settings,
            pull_secret: problems.keep("spec.config.pullSecretRef", pull_secret),
            mirrors: problems.keep("spec.config.imageRegistryRef", mirrors::own(seen)),
            target: target(seen, record, &mut problems),
            problems,
        };
        if record.phase == Phase::Discovering {
            checked.problems.0.extend(installable::refusals(seen, &checked).0);
        }
        checked
    }

    pub fn release_request(&self, seen: &Observed, record: &InstallRecord) -> Option<Request> {
        let mirrors = mirrors::for_lookup(seen, record, self.mirrors.as_ref()?);
        Some(Request::new(self.target.as_ref()?.image.clone(), &mirrors, self.pull_secret.as_ref()?))
    }
}

/// The control plane's config, and the arbiter's unless that is the same. Each has its field, and its Ignition overrides.
pub fn own_configs(control_plane: &ControlPlane) -> Vec<(String, ConfigSpec, host::Annotations)> {
    let of_role = |role: NodeRole| {
        let (config, overrides) = config_contents(control_plane, role);
        (format!("{}.openshiftAssistedConfigSpec", role.field()), config, overrides)
    };
    let mut all = Vec::from_iter(control_plane.spec.roles().map(of_role));
    all.dedup_by(|one, other| (&one.1, &one.2) == (&other.1, &other.2));
    all
}

/// A deployment that is rolling has more Machines than replicas, and keeps them until the install is over.
pub fn expected_workers(seen: &Observed) -> i32 {
    let asked =
        seen.groups.iter().map(|group| group.deployment.spec.replicas.unwrap_or(1)).fold(0, i32::saturating_add);
    let live = seen.workers.iter().filter(|worker| !worker.machine.is_deleting());
    let (grouped, single): (Vec<_>, Vec<_>) =
        live.partition(|worker| worker.machine.label(keys::DEPLOYMENT_NAME).is_some());
    asked.max(count(grouped.len())).saturating_add(count(single.len()))
}

pub fn manifest_names(seen: &Observed) -> impl Iterator<Item = &str> {
    seen.control_plane
        .spec
        .config
        .iter()
        .flat_map(|config| &config.manifests_config_map_refs)
        .map(|map| map.name.as_str())
}

pub fn mirror_config_name(seen: &Observed) -> Option<&str> {
    referenced(&seen.control_plane.spec.config.as_ref()?.image_registry_ref)
}

fn target(seen: &Observed, record: &InstallRecord, problems: &mut Problems) -> Option<WantedRelease> {
    // A bad version has been reported with the cluster's settings.
    let version = cluster::version(&seen.control_plane.spec.distribution_version).ok()?;
    let architecture = problems.keep("spec.releaseArchitecture", architecture(seen, record))?;
    let image = ImageName::wanted(&seen.control_plane, architecture, problems)?;
    Some(WantedRelease { version, architecture, image })
}

/// The architectures of all hosts that the user has asked for, the control plane's first.
pub fn host_architectures(seen: &Observed) -> Vec<Architecture> {
    let spec = &seen.control_plane.spec;
    let own = spec.roles().map(|role| spec.config_of(role).cloned().unwrap_or_default());
    let templates = seen.groups.iter().filter_map(|group| group.template.as_ref());
    let templates = templates.map(|template| template.spec.template.spec.clone().unwrap_or_default());
    let single = seen.workers.iter().filter(|worker| worker.machine.label(keys::DEPLOYMENT_NAME).is_none());
    let single = single.filter_map(|worker| Some(worker.config.as_ref()?.spec.clone()));
    own.chain(templates).chain(single).filter_map(|spec| host::architecture(&spec).ok()).collect()
}

fn architecture(seen: &Observed, record: &InstallRecord) -> Result<Architecture, String> {
    match record.release.as_ref().map(|release| release.architecture) {
        Some(recorded) if record.phase == Phase::Installed => Ok(recorded),
        recorded => check::groups::architecture(&seen.control_plane.spec, recorded, &host_architectures(seen)),
    }
}

/// The settings that only an install can apply.
pub fn install_fingerprints(seen: &Observed, cluster: &Cluster) -> Fingerprints {
    let config = seen.control_plane.spec.config.clone().unwrap_or_default();
    let mirrors = mirror_config_name(seen).and_then(|name| seen.config_maps.get(name)?.data.as_ref());
    seen.manifests_fingerprint
        .clone()
        .with("spec.config.baseDomain", &config.base_domain)
        .with("spec.config.clusterName", &config.cluster_name)
        .with("spec.config.apiVIPs", &config.api_vips)
        .with("spec.config.ingressVIPs", &config.ingress_vips)
        .with("spec.config.sshAuthorizedKey", &config.ssh_authorized_key)
        .with("spec.config.proxy", &config.proxy)
        .with("spec.config.diskEncryption", &config.disk_encryption)
        .with("spec.config.mastersSchedulable", &config.masters_schedulable)
        .with("spec.config.imageRegistryRef", &mirrors)
        .with("spec.config.capabilities", &config.capabilities)
        .with("spec.config.networking", &config.networking)
        .with("spec.config.fips", &config.fips)
        .with("spec.config.featureSet", &config.feature_set)
        .with("spec.config.featureGates", &config.feature_gates)
        .with("spec.config.externalPlatform", &config.external_platform)
        .with("spec.config.cpuPartitioningMode", &config.cpu_partitioning_mode)
        .with(CLUSTER_NETWORK, &cluster.spec.cluster_network)
        .with(keys::INSTALL_CONFIG_OVERRIDE, &seen.control_plane.annotation(keys::INSTALL_CONFIG_OVERRIDE))
}

/// The install-time settings that differ from those at the start.
pub fn late_edits(cx: Context) -> Vec<String> {
    let Some(start) = &cx.record.start else { return Vec::new() };
    let now = install_fingerprints(cx.seen, cx.cluster);
    now.edited_since(&start.settings)
        .into_iter()
        .filter(|name| !start.unknown.contains(*name))
        .map(str::to_owned)
        .collect()
}

pub fn has_new_pull_secret(cx: Context) -> bool {
    let name = pull_secret_copy_name(cx.control_plane.name());
    let copy = PullSecret::from_secret(&name, cx.seen.secrets.get(&name).map(AsRef::as_ref)).ok();
    copy.zip(cx.spec.pull_secret.as_ref()).is_some_and(|(copy, given)| copy.logins() != given.logins())
}

/// Cluster API takes such a control plane for one that is upgrading, and makes no worker.
pub fn version_ahead(cx: Context) -> Option<String> {
    let asked = cx.control_plane.spec.version.as_ref()?;
    let running = &cx.record.release.as_ref()?.kubernetes_version;
    let parse = |text: &str| Version::parse(text.trim_start_matches('v')).ok();
    let message =
        format!("spec.version is {asked}, above the release's Kubernetes {running}, so Cluster API adds no worker");
    parse(running)?.is_older_than(&parse(asked)?).then_some(message)
}

/// Cluster API makes no Machine for a MachineDeployment whose template is missing.
pub fn missing_templates(seen: &Observed) -> impl Iterator<Item = String> {
    let lacking = seen.groups.iter().filter(|group| group.template.is_none()).map(|group| &group.deployment);
    lacking.filter(|deployment| deployment.spec.replicas != Some(0)).filter_map(|deployment| {
        let (template, kind) = (deployment.config_template()?, openshift_agent_api::config::TEMPLATE_KIND);
        Some(format!(
            "{kind} {template} does not exist, so MachineDeployment {} gets no new Machine",
            deployment.name()
        ))
    })
}

/// The answer of the registry, if it holds the version that is asked for.
pub fn looked_up<'a>(seen: &'a Observed, target: &WantedRelease) -> Result<&'a Release, Wait> {
    match &seen.release {
        Some(Ok(release)) if release.version == target.version.to_string() => Ok(release),
        Some(Ok(release)) => Err(Wait::new(
            Reason::ReleaseUnavailable,
            format!("{} holds version {}, not {}", target.image, release.version, target.version),
        )),
        Some(Err(error)) => Err(Wait::new(Reason::ReleaseUnavailable, error.to_string())),
        None => Err(Wait::new(Reason::ReadingRelease, format!("reading the release image {}", target.image))),
    }
}
