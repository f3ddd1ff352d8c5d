//! What the installer, Ignition or `openshift-install` would refuse, some of it only after the hosts are wiped.
//!
//! These rules hold only until an install starts, so a rule that is added here never stops the care of a cluster.

mod install_config;
pub mod manifests;
mod networks;
mod proxy;
#[cfg(test)]
mod tests;

use std::net::IpAddr;

use serde::Deserialize;

use super::cluster::ClusterSettings;
use super::host::{Annotations, HostSettings, NodeSettings};
use super::template::Part;
use super::{Location, Problem, Problems, text};
use crate::control_plane::DiskEncryption;
use crate::formats::version::Version;
use crate::keys;

/// Kubernetes allows an object 256 KiB, and the providers keep their records there too.
pub const ANNOTATIONS_LIMIT: usize = 240 << 10;
const LONGEST_CLUSTER_NAME: usize = 54;
/// Of `apps.NAME.DOMAIN`, which leaves room for a route's name.
const LONGEST_INGRESS_DOMAIN: usize = 191;

#[derive(Debug, Default)]
pub struct Verdict {
    pub refusals: Problems,
    /// Of rules that a newer installer may lift. Its own answer decides, and comes before a host boots.
    pub warnings: Problems,
}

/// `manifests` are the texts of the user's install manifests.
pub fn cluster(settings: &ClusterSettings, version: &Version, manifests: &[&str]) -> Verdict {
    let mut verdict = Verdict::default();
    check_names(settings, &mut verdict.refusals);
    check_ssh_keys("spec.config.sshAuthorizedKey", settings.ssh_keys.as_deref(), &mut verdict);
    if let Some(encryption) = &settings.disk_encryption {
        verdict.refusals.keep("spec.config.diskEncryption.tangServers", tang_servers(encryption));
    }
    if let Some(proxy) = &settings.proxy {
        verdict.refusals.keep("spec.config.proxy.noProxy", proxy::exceptions_of_cluster(proxy));
        verdict.refusals.keep("spec.config.proxy", proxy::outside_of_cluster(proxy, &settings.networks));
    }
    let install = networks::Install { settings, version, manifests };
    install.check_own(&mut verdict);
    install_config::check(&install, &mut verdict);
    verdict
}

/// `at` is the path of the config's spec in its object.
pub fn host(at: &str, settings: &HostSettings, is_on_metal3: bool) -> Verdict {
    let (mut verdict, discovery) = (Verdict::default(), &settings.discovery);
    check_ssh_keys(format!("{at}.sshAuthorizedKey"), discovery.ssh_keys.as_deref(), &mut verdict);
    let refusals = &mut verdict.refusals;
    if let Some(proxy) = &discovery.proxy {
        refusals.keep(format!("{at}.proxy.noProxy"), proxy::exceptions_of_installer(proxy));
    }
    for source in discovery.ntp_sources.iter().flat_map(|sources| sources.split(',')) {
        if source.parse::<IpAddr>().is_err() && !(2..=63).contains(&source.len()) {
            let message = format!("the installer takes a name of 2 to 63 characters, which {source} is not");
            refusals.add(format!("{at}.additionalNTPSources"), message);
        }
    }
    if let Some(cause) = discovery.trust_bundle.as_deref().and_then(text::other_than_certificates) {
        refusals.add(format!("{at}.additionalTrustBundle"), cause);
    }
    for (key, config) in
        keys::IGNITION_OVERRIDES.into_iter().zip([&settings.discovery_ignition, &settings.node.ignition])
    {
        let Some(config) = config else { continue };
        refusals.keep(Location::Annotation(key), config.validate());
        for unused in config.unused_fields() {
            verdict.warnings.add(Location::Annotation(key), format!("has a field that Ignition ignores: {unused}"));
        }
    }
    if is_on_metal3 && !has_metal3s_provider_id(&settings.node) {
        let message = "does not start with metal3://, so Metal3 would never link the Node to its Machine";
        refusals.push(
            Problem::new(format!("{at}.nodeRegistration.providerID"), message).with_fix("Remove it: Metal3 sets it"),
        );
    }
    verdict
}

/// What the user's annotations of one object take.
pub fn size_of(annotations: &Annotations) -> usize {
    let users = annotations.iter().filter(|(key, _)| !key.starts_with(keys::PREFIX));
    users.map(|(key, value)| key.len() + value.len()).sum()
}

pub fn annotations(annotations: &Annotations) -> Result<(), String> {
    match size_of(annotations) {
        size if size <= ANNOTATIONS_LIMIT => Ok(()),
        size => Err(format!(
            "take {} KiB, and the limit is {} KiB, which leaves room for the providers' records. Put large files in an \
             install manifest, or give Ignition their URL",
            size.div_ceil(1 << 10),
            ANNOTATIONS_LIMIT >> 10
        )),
    }
}

/// One that starts with a variable may be anything.
fn has_metal3s_provider_id(node: &NodeSettings) -> bool {
    match node.provider_id.as_ref().and_then(|template| template.0.first()) {
        Some(Part::Text(start)) => start.starts_with("metal3://"),
        _ => true,
    }
}

fn check_names(ClusterSettings { name, base_domain, .. }: &ClusterSettings, refusals: &mut Problems) {
    const DOMAIN: &str = "spec.config.baseDomain";
    if name.len() > LONGEST_CLUSTER_NAME {
        let message = format!("{name} has {} characters, and the installer takes {LONGEST_CLUSTER_NAME}", name.len());
        refusals.push(Problem::new("spec.config.clusterName", message).with_fix("Set a shorter name in this field"));
    }
    if !text::is_dns_name(base_domain) {
        return;
    }
    let labels = Vec::from_iter(base_domain.split('.'));
    let is_digit = |c: char| c.is_ascii_digit();
    let is_like_an_address = labels.array_windows().any(|[first, second, third, fourth]| {
        first.ends_with(is_digit) && second.chars().chain(third.chars()).all(is_digit) && fourth.starts_with(is_digit)
    });
    let ingress = format!("apps.{name}.{base_domain}");
    if labels.last().is_some_and(|last| last.len() < 2) || (labels.len() == 1 && base_domain.len() > 62) {
        refusals.add(DOMAIN, format!("the installer refuses {base_domain}: its last part needs 2 to 62 characters"));
    } else if is_like_an_address {
        refusals.add(DOMAIN, format!("the installer refuses {base_domain}, which looks like an IP address"));
    } else if ingress.len() > LONGEST_INGRESS_DOMAIN {
        refusals
            .add(DOMAIN, format!("{ingress} is over the {LONGEST_INGRESS_DOMAIN} characters that the installer takes"));
    }
}

fn check_ssh_keys(field: impl Into<Location>, keys: Option<&str>, verdict: &mut Verdict) {
    let mut kinds = keys.into_iter().flat_map(str::lines).filter_map(|key| key.split(' ').next());
    let is_known = |kind: &str| {
        let curve = kind.strip_prefix("ecdsa-sha2-nistp");
        matches!(kind, "ssh-rsa" | "ssh-ed25519" | "ssh-dss") || matches!(curve, Some("256" | "384" | "521"))
    };
    if let Some(kind) = kinds.find(|kind| !is_known(kind)) {
        let problem = Problem::new(field, format!("the installer refuses a key of the type {kind}"));
        verdict.warnings.push(problem.with_fix("Use an RSA, ECDSA or Ed25519 key, unless your installer is newer"));
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TangServer {
    #[serde(alias = "URL", alias = "Url")]
    url: String,
    #[serde(alias = "Thumbprint")]
    thumbprint: String,
}

fn tang_servers(encryption: &DiskEncryption) -> Result<(), String> {
    if encryption.mode.as_deref() != Some("tang") {
        return Ok(());
    }
    let servers = serde_json::from_str::<Vec<TangServer>>(encryption.tang_servers.as_deref().unwrap_or_default());
    let servers = servers.ok().filter(|servers| !servers.is_empty());
    let servers =
        servers.ok_or(r#"the mode tang needs JSON such as [{"url": "http://tang:7500", "thumbprint": "..."}]"#)?;
    let is_web = |url: &str| url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    match servers.iter().position(|server| !is_web(&server.url) || server.thumbprint.is_empty()) {
        Some(index) => Err(format!("server {} needs a url with http:// or https://, and a thumbprint", index + 1)),
        None => Ok(()),
    }
}
