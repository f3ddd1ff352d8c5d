//! The discovery environment of a Machine, and the bootstrap data made from it.

mod addresses;
mod gate;
pub mod iso;

use std::collections::BTreeMap;

use openshift_agent_api::check::host::HostSettings;
use openshift_agent_api::check::template::Template;
use openshift_agent_api::check::text;
use openshift_agent_api::formats::pull_secret::PullSecret;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_installer::cluster::{ClusterView, Stage};
use openshift_agent_installer::host::{Discovery, DiscoveryRequest, HostChange, Medium};
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::secrets;
use openshift_agent_runtime::write::Write;

use crate::observed::metal3::Metal3;
use crate::on_host;
use crate::plan::context::JoinContext;
use crate::plan::host::consent::Refusal;
use crate::plan::step::Step;

// These are keys of stored fingerprints. A key that is renamed counts as an edit, which boots hosts again.
const CLUSTER: &str = "the installer's cluster";
const MIRRORS: &str = "the mirrors";
const ADDRESSES: &str = "the NMStateConfigs";
/// Every stored fingerprint has this key, and leaving it out would count as an edit.
const COVERS_SITE: &str = "site";
const PULL_SECRET: &str = "the pull secret";
const CONF: &str = "registries.conf";
const TRUST: &str = "ca-bundle.crt";
/// A live ISO takes no user data, but Metal3 waits for the Secret all the same.
const NO_USER_DATA: &str = r#"{"ignition":{"version":"3.1.0"}}"#;

pub enum Booted {
    /// The bootstrap data is out, and a host that runs it can register. It lacks the edits that are named.
    Current { late_edits: Vec<String> },
    /// The bootstrap data is out, but the installer no longer knows it. The host may well have joined.
    Forgotten,
}

pub fn plan(join: &JoinContext, settings: &HostSettings, steps: &mut Vec<Step>) -> Result<Booted, Refusal> {
    let discovery = join.discovery.filter(|discovery| !discovery.is_deleting);
    let is_installed = join.joining.record.phase == Phase::Installed;
    if join.is_handed_out() && is_installed && discovery.is_none() {
        return Ok(Booted::Forgotten);
    }
    let cluster = match open_cluster(join, settings) {
        // The install is starting, with this host.
        Err(_) if join.is_handed_out() && join.joining.record.phase == Phase::Installing && discovery.is_some() => {
            let made_from = discovery.and_then(|discovery| discovery.made_from.as_ref());
            return Ok(Booted::Current { late_edits: late_edits(&fingerprints(join, settings), made_from) });
        }
        other => other?,
    };
    let mut request = request(join, settings, cluster, steps)?;
    let mut address_set = None;
    if !join.is_handed_out() {
        addresses::check(join, settings, &cluster.stored.settings.networks)?;
        gate::open(join, settings, steps)?;
        address_set = addresses::copy(join, settings.discovery.static_network.as_ref(), steps);
        request.settings.static_network =
            address_set.as_deref().map(addresses::selector).or(request.settings.static_network);
    }
    let made_from = discovery.and_then(|discovery| discovery.made_from.as_ref());
    let edited = made_from.map(|made_from| request.made_from.edited_since(made_from)).unwrap_or_default();
    match (join.is_handed_out(), discovery) {
        (true, Some(_)) if is_installed && edited.contains(&CLUSTER) => Ok(Booted::Forgotten),
        (true, Some(discovery)) if is_installed || edited.is_empty() => {
            if join.joining.bootstrap_secret.is_none() {
                hand_out(join, discovery, steps)?;
            } else if let (Some(metal3), Some(url)) = (join.joining.unclaimed_iso(), &join.joining.bootstrap_data) {
                let url = url.as_ref().map_err(|error| Wait::new(Reason::WaitingForLiveISOURL, error.to_string()))?;
                // The write fails if Metal3 has claimed a host meanwhile.
                steps.extend(point_at_iso(metal3, url));
            }
            if steps.is_empty() {
                gate::resume(join, settings, steps)?;
            }
            Ok(Booted::Current { late_edits: late_edits(&request.made_from, made_from) })
        }
        (true, _) => Err(replace_machine(join, &edited, steps).into()),
        (false, Some(discovery)) if edited.is_empty() && discovery.address_set == address_set => {
            hand_out(join, discovery, steps)?;
            Err(Wait::new(Reason::CreatingSecret, format!("writing Secret {}", join.config.name())).into())
        }
        (false, _) => {
            let change = match join.discovery {
                None => Some(HostChange::CreateDiscovery(Box::new(request))),
                // The installer keeps some settings that are taken out of an InfraEnv, so it is not updated.
                Some(old) => (!old.is_deleting).then(|| HostChange::RemoveDiscovery { name: old.name.clone() }),
            };
            steps.extend(change.map(Step::Installer));
            let message = format!("making the InfraEnv of Machine {}", join.machine.name());
            Err(Wait::new(Reason::WaitingForInfraEnvToBeReady, message).into())
        }
    }
}

/// The installer's cluster, if it would accept this host. A host that is turned away never asks again.
fn open_cluster<'a>(join: &'a JoinContext, settings: &HostSettings) -> Result<&'a ClusterView, Wait> {
    let (record, control_plane) = (&join.joining.record, join.joining.control_plane.name());
    let until_installed = |why: &str| {
        Wait::new(
            Reason::WaitingForInstallComplete,
            format!("{why}. This host boots once {control_plane} is installed"),
        )
    };
    let not_set_up = || {
        Wait::new(
            Reason::WaitingForAssistedInstaller,
            format!("the installer is not ready for hosts of {control_plane}. See that control plane's conditions"),
        )
    };
    let expected = match record.phase {
        Phase::Discovering if !record.has_checked_site(&join.joining.control_plane) => return Err(not_set_up()),
        Phase::Discovering => Stage::Discovering,
        Phase::Installed => Stage::Installed,
        Phase::Installing => return Err(until_installed("the installer takes no new host during an install")),
        Phase::Failed => return Err(until_installed("the install has failed")),
        Phase::Restarting => return Err(not_set_up()),
    };
    let is_open = |view: &&ClusterView| {
        view.stage == expected && view.accepts_hosts && view.refusal.is_none() && (view.held || !join.is_discovering())
    };
    let cluster = join.joining.installer.view().filter(is_open).ok_or_else(not_set_up)?;
    if join.is_discovering() && cluster.stored.settings.control_plane_nodes == 1 && !join.machine.is_control_plane() {
        return Err(until_installed("a single node is installed without workers"));
    }
    let host = settings.discovery.architecture;
    match record.release.as_ref().map(|release| release.architecture) {
        Some(release) if !release.serves(host) => {
            let message =
                format!("spec.cpuArchitecture is {host}, but the release of {control_plane} is for {release} only");
            Err(Wait::new(Reason::ArchitectureMismatch, message))
        }
        _ => Ok(cluster),
    }
}

fn request(
    join: &JoinContext,
    settings: &HostSettings,
    cluster: &ClusterView,
    steps: &mut Vec<Step>,
) -> Result<DiscoveryRequest, Wait> {
    let source = &join.joining.pull_secret;
    // The control plane's copy has the name that this config's would have.
    if source.own_copy.is_some() && join.config.name() == join.joining.control_plane.name() {
        return Err(name_taken(&pull_secret_copy_name(join.config.name())));
    }
    let content =
        PullSecret::from_secret(&source.name, source.secret.as_deref()).map_err(|cause| match source.own_copy {
            Some(_) => Wait::new(Reason::InvalidSpec, format!("spec.pullSecretRef: {cause}")),
            None => Wait::new(
                Reason::WaitingForAssistedInstaller,
                format!("waiting for the control plane to write Secret {}", source.name),
            ),
        })?;
    let mut pull_secret = source.name.clone();
    if let Some(stored) = &source.own_copy {
        pull_secret = pull_secret_copy_name(join.config.name());
        if stored.as_ref().is_some_and(|stored| !join.owns(stored)) {
            return Err(name_taken(&pull_secret));
        }
        let metadata = secrets::managed(&pull_secret, &join.machine.spec.cluster_name, &**join.config);
        steps.extend(secrets::ensure(stored.as_ref(), secrets::pull_secret_copy(metadata, &content)).map(Step::Secret));
    }
    let mirrors = site_mirrors(join)?;
    let (mut additions, mut discovery) = (on_host::discovery(name_to_find(join, settings)), settings.discovery.clone());
    if let Some(conf) = mirrors.get(CONF) {
        on_host::mirrors(&mut additions, conf);
    }
    if let Some(pem) = mirrors.get(TRUST) {
        discovery.trust_bundle.get_or_insert_default().push_str(pem);
    }
    discovery.trust_bundle = discovery.trust_bundle.as_deref().map(text::only_certificates);
    let ignition = additions.beneath(settings.discovery_ignition.as_ref());
    let made_from = fingerprints(join, settings)
        .with(CLUSTER, &cluster.incarnation)
        .with(PULL_SECRET, &content.logins())
        .with(MIRRORS, &mirrors);
    Ok(DiscoveryRequest {
        machine: join.machine.name().to_owned(),
        cluster: join.machine.spec.cluster_name.clone(),
        control_plane: join.joining.control_plane.name().to_owned(),
        settings: discovery,
        ignition,
        pull_secret,
        made_from,
    })
}

/// The files of the mirrors.
fn site_mirrors(join: &JoinContext) -> Result<BTreeMap<String, String>, Wait> {
    match &join.joining.site.mirrors {
        None => Ok(BTreeMap::new()),
        Some(Some(map)) => Ok(map
            .data
            .clone()
            .into_iter()
            .flatten()
            .filter(|(key, _)| [CONF, TRUST].contains(&key.as_str()))
            .collect()),
        Some(None) => {
            Err(Wait::new(Reason::WaitingForAssistedInstaller, "waiting for the control plane to publish its mirrors"))
        }
    }
}

/// The name that the host must find for itself. On Metal3 it comes through the installer instead.
fn name_to_find<'a>(join: &JoinContext, settings: &'a HostSettings) -> Option<&'a Template> {
    settings.node.name.as_ref().filter(|_| join.joining.metal3.is_none())
}

/// The config's settings that go into the bootstrap data.
fn fingerprints(join: &JoinContext, settings: &HostSettings) -> Fingerprints {
    let discovery = &settings.discovery;
    let addresses = Vec::from_iter(join.joining.site.addresses.iter().map(|it| (it.name(), it.metadata.generation)));
    Fingerprints::default()
        .with("cpuArchitecture", &discovery.architecture)
        .with("osImageVersion", &discovery.os_image_version)
        .with("proxy", &discovery.proxy)
        .with("additionalNTPSources", &discovery.ntp_sources)
        .with("sshAuthorizedKey", &discovery.ssh_keys)
        .with("additionalTrustBundle", &discovery.trust_bundle)
        .with("nmStateConfigLabelSelector", &discovery.static_network)
        .with(COVERS_SITE, &true)
        .with(ADDRESSES, &addresses)
        .with("nodeRegistration.name", &name_to_find(join, settings).map(on_host::shell_word))
        .with(keys::DISCOVERY_IGNITION, &settings.discovery_ignition)
}

fn late_edits(now: &Fingerprints, made_from: Option<&Fingerprints>) -> Vec<String> {
    let edited = made_from.into_iter().flat_map(|made_from| now.edited_since(made_from));
    edited.filter(|name| ![CLUSTER, PULL_SECRET, MIRRORS].contains(name)).map(str::to_owned).collect()
}

fn name_taken(secret: &str) -> Wait {
    Wait::new(Reason::CreatingSecretFailed, format!("Secret {secret} exists and is not ours. Rename or delete it"))
}

fn hand_out(join: &JoinContext, discovery: &Discovery, steps: &mut Vec<Step>) -> Result<(), Wait> {
    if join.joining.bootstrap_secret.is_some() {
        return Err(name_taken(join.config.name()));
    }
    gate::no_host_is_taken_unjudged(join)?;
    if let Some(obstacle) = &discovery.obstacle {
        return Err(obstacle.clone());
    }
    let is_iso = join.joining.medium() == Medium::LiveIso;
    let data = match &join.joining.bootstrap_data {
        Some(Ok(data)) => data,
        Some(Err(error)) => {
            return Err(Wait::new(
                if is_iso { Reason::WaitingForLiveISOURL } else { Reason::InfraEnvFailed },
                error.to_string(),
            ));
        }
        None => {
            return Err(Wait::new(
                Reason::WaitingForInfraEnvToBeReady,
                format!("fetching the bootstrap data of InfraEnv {}", discovery.name),
            ));
        }
    };
    steps.extend(join.confirm_discovering());
    // Metal3 copies the image once, as soon as the bootstrap data is ready, so the URL goes first.
    if let Some(metal3) = join.joining.metal3.as_ref().filter(|_| is_iso && !join.machine.has_bootstrap_data()) {
        steps.extend(point_at_iso(metal3, data));
    }
    let value = if is_iso { NO_USER_DATA } else { data };
    let metadata = secrets::managed(join.config.name(), &join.machine.spec.cluster_name, &**join.config);
    let secret = secrets::secret(metadata, keys::SECRET_TYPE, [("value", value.as_bytes()), ("format", b"ignition")]);
    steps.push(Step::Secret(Write::Create(secret)));
    Ok(())
}

fn point_at_iso(metal3: &Metal3, url: &str) -> Option<Step> {
    let write = Write::edit(&metal3.machine, |machine| machine.spec.image.get_or_insert_default().url = url.to_owned());
    write.map(|write| Step::Metal3Machine(metal3.resource.clone(), write))
}

/// A booted host cannot take new bootstrap data. This is reached only before the cluster's install has started.
fn replace_machine(join: &JoinContext, edited: &[&str], steps: &mut Vec<Step>) -> Wait {
    let cause =
        if edited.is_empty() { "its InfraEnv is gone".to_owned() } else { format!("{} changed", edited.join(", ")) };
    let outdated = format!("the bootstrap data of Machine {} is outdated, because {cause}", join.machine.name());
    if !join.machine.has_controller() {
        return Wait::new(
            Reason::BootDataOutdated,
            format!("{outdated}. Nothing would replace the Machine, so delete it and create it again"),
        );
    }
    if let Some(confirm) = join.confirm_discovering().filter(|_| !join.machine.is_protected() && join.is_host_marked) {
        steps.extend([confirm, Step::Machine(Write::Delete(join.machine.clone()))]);
    }
    Wait::new(Reason::BootDataOutdated, format!("{outdated}. Replacing the Machine"))
}
