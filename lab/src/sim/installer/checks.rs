//! The backend's checks of input. Each error is the text that it reports.

use std::{collections::BTreeMap, net::IpAddr};

use base64::{Engine, engine::general_purpose::STANDARD};
use ipnet::IpNet;
use serde_json::Value;

use parking_lot::Mutex;

use crate::{
    json::{Json, sha256},
    lab::tool,
    programs,
    sim::hosts::Ignition,
};

pub type Checked<T = ()> = Result<T, String>;

pub const NETWORKS: [&str; 3] = ["clusterNetwork", "serviceNetwork", "machineNetwork"];
pub const OVERRIDES: &str = "agent-install.openshift.io/install-config-overrides";
const INSTALL_CONFIG_KEYS: &str = "apiVersion baseDomain proxy networking metadata compute controlPlane arbiter \
    platform bootstrapInPlace fips cpuPartitioningMode pullSecret sshKey additionalTrustBundle \
    additionalTrustBundlePolicy imageContentSources imageDigestSources capabilities featureSet featureGates \
    osImageStream";
const INSTALLER_FLAGS: &str = "--append-karg --delete-karg -n --copy-network --network-dir --save-partlabel \
    --save-partindex --image-url --image-file";

pub fn require(holds: bool, message: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(message.into()) }
}

fn is_dns_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    name.split('.').all(|label| !label.is_empty() && !label.starts_with('-') && label.bytes().all(allowed))
}

pub fn hostname(name: &str) -> Checked {
    let stem = name.split_once(".localdomain").map_or(name, |(stem, _)| stem);
    let forbidden = ["localhost", "localhost4", "localhost6"].contains(&stem);
    require(!forbidden, format!("The host name {name} is forbidden"))?;
    require(name.len() <= 63, format!("hostname is too long, must be 63 characters or less. Hostname: {name}"))?;
    require(is_dns_name(name), format!("Hostname does not pass required regex validation. Hostname: {name}"))
}

pub fn installer_args(text: &str) -> Checked<Vec<String>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let arguments: Vec<String> = serde_json::from_str(text).map_err(|error| format!("Fail to unmarshal: {error}"))?;
    for argument in &arguments {
        if argument.starts_with('-') {
            let known = INSTALLER_FLAGS.split(' ').any(|flag| flag == argument);
            require(known, format!("found unexpected flag {argument} for installer"))?;
        } else {
            let allowed = |it: char| it.is_ascii_alphanumeric() || r#"@!#$%*()_+,-./:;<="'{}[]"#.contains(it);
            let valid = !argument.is_empty() && argument.chars().all(allowed);
            require(valid, format!("found unexpected chars in value {argument} for installer"))?;
        }
    }
    Ok(arguments)
}

pub fn ignition(text: &str) -> Checked {
    if text.is_empty() {
        return Ok(());
    }
    Ignition::parse(text).map_err(|error| format!("error parsing ignition: {error}"))?;
    let config: Value = serde_json::from_str(text).unwrap_or_default();
    let supported = ["3.1.0", "3.2.0"].contains(&config.text("ignition.version"));
    require(supported, "error parsing ignition: unsupported config version, error report: ")?;
    // The installer validates with Ignition's own code.
    static VERDICTS: Mutex<BTreeMap<String, Checked>> = Mutex::new(BTreeMap::new());
    let Ok(program) = tool("ignition-validate") else { return Ok(()) };
    let judge =
        || programs::validate_ignition(&program, text).map_err(|error| format!("error parsing ignition: {error}"));
    VERDICTS.lock().entry(sha256(text)).or_insert_with(judge).clone()
}

/// The time servers and the CAs of an InfraEnv's spec.
pub fn site_settings(infra_env: &Value) -> Checked {
    for source in infra_env.texts("spec.additionalNTPSources").iter().flat_map(|list| list.split(',')) {
        let is_valid = source.parse::<IpAddr>().is_ok() || (is_dns_name(source) && (2..=63).contains(&source.len()));
        require(is_valid, format!("Invalid NTP source: {source}"))?;
    }
    let bundle = infra_env.text("spec.additionalTrustBundle");
    let ends_well = bundle.strip_suffix('\n').unwrap_or(bundle).ends_with("-----END CERTIFICATE-----");
    require(bundle.is_empty() || ends_well, "invalid block")
}

pub fn ssh_keys(keys: &str) -> Checked {
    keys.lines().map(str::trim).filter(|key| !key.is_empty()).try_for_each(|key| {
        let known = ["ssh-rsa ", "ssh-ed25519 ", "ecdsa-"].iter().any(|kind| key.starts_with(kind));
        require(
            known,
            format!("SSH key: {key} does not match any supported type: ssh-rsa, ssh-ed25519, ecdsa-[VARIANT]"),
        )
    })
}

pub fn proxy(object: &Value) -> Checked {
    let url = object.text("spec.proxy.httpProxy");
    let message =
        format!("Failed to validate HTTP Proxy: The URL scheme must be http and specified in the URL: '{url}'");
    require(url.is_empty() || url.starts_with("http://"), message)
}

pub fn pull_secret(text: &str, registries: &[&str]) -> Checked {
    let secret: Value = serde_json::from_str(text).map_err(|_| "pull secret must be a well-formed JSON")?;
    require(secret.entries("auths").next().is_some(), "pull secret must contain 'auths' JSON-object field")?;
    for (registry, entry) in secret.entries("auths") {
        let login = STANDARD.decode(entry.text("auth").replace(['\r', '\n'], ""));
        let valid = login.is_ok_and(|login| login.is_empty() || login.contains(&b':'));
        require(valid, format!("invalid pull secret: 'auth' field of {registry:?} is not in 'user:password' format"))?;
    }
    registries.iter().try_for_each(|registry| {
        let public = ["quay.io", "registry.ci.openshift.org"].contains(registry);
        let covered = secret.entries("auths").any(|(key, _)| key.split('/').next() == Some(registry));
        require(public || covered, format!("pull secret must contain auth for {registry:?}"))
    })
}

pub fn manifest(name: &str, content: &str) -> Checked {
    let valid = match name.rsplit('.').next().unwrap_or_default() {
        "json" => serde_json::from_str::<Value>(content).is_ok(),
        "yaml" | "yml" => crate::json::parse_yaml(content).is_ok(),
        extension => {
            let is_operations = |all: Vec<Value>| {
                all.iter().all(|list| list.as_array().is_some_and(|it| it.iter().all(Value::is_object)))
            };
            extension.starts_with("patch") && crate::json::parse_yaml(content).is_ok_and(is_operations)
        }
    };
    require(valid, format!("Manifest {name} has an unsupported extension or invalid content"))
}

pub fn cidrs<'a>(install: &'a Value, list: &str) -> Vec<&'a str> {
    let entries = install.at("spec.networking").items(list).iter();
    entries.map(|entry| entry.as_str().unwrap_or(entry.text("cidr"))).collect()
}

/// `purpose` is `api` or `ingress`.
pub fn vips<'a>(install: &'a Value, purpose: &str) -> Vec<&'a str> {
    let listed = install.texts(&format!("spec.{purpose}VIPs"));
    if listed.is_empty() { install.at(&format!("spec.{purpose}VIP")).as_str().into_iter().collect() } else { listed }
}

/// `single_node` is fixed when the cluster's row is made.
pub fn cluster(deployment: &Value, install: &Value, version: &str, single_node: bool) -> Checked {
    let (name, domain) = (deployment.text("spec.clusterName"), deployment.text("spec.baseDomain"));
    let dots_allowed = install.flag("spec.networking.userManagedNetworking");
    let valid_name = is_dns_name(name) && name.len() <= 54 && (dots_allowed || !name.contains('.'));
    require(valid_name, format!("Cluster name format is not valid: '{name}'."))?;
    require(is_dns_name(domain), format!("DNS format mismatch: {domain} domain name is not valid."))?;

    let (allowed, wording) = match version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(0) {
        _ if single_node => (1..=1, "1 dedicated control plane node for high availability mode None"),
        ..=17 => (3..=3, "exactly 3 dedicated control plane nodes for high availability mode Full"),
        18 => (3..=5, "3-5 dedicated control plane nodes for high availability mode Full"),
        _ => (2..=5, "2-5 dedicated control plane nodes for high availability mode Full"),
    };
    let count = install.number("spec.provisionRequirements.controlPlaneAgents");
    require(allowed.contains(&count), format!("there should be {wording} in openshift version {version}"))?;

    networking(install)?;
    ssh_keys(install.text("spec.sshPublicKey"))?;
    proxy(install)?;
    install.annotation(OVERRIDES).map_or(Ok(()), |overrides| {
        let failure = |cause: String| format!("Failed to parse '{OVERRIDES}' annotation: {cause}");
        let overrides: serde_json::Map<_, _> =
            serde_json::from_str(overrides).map_err(|error| failure(error.to_string()))?;
        let unknown = overrides.keys().find(|key| !INSTALL_CONFIG_KEYS.split(' ').any(|known| known == *key));
        unknown.map_or(Ok(()), |key| Err(failure(format!("json: unknown field {key:?}"))))
    })
}

fn networking(install: &Value) -> Checked {
    let parse =
        |cidr: &str| cidr.parse::<IpNet>().map_err(|_| format!("Could not parse CIDR {cidr}: invalid CIDR address"));
    let [pods, services, machines] =
        NETWORKS.map(|list| cidrs(install, list).into_iter().map(parse).collect::<Checked<Vec<_>>>());
    let (inner, machines) = ([pods?, services?].concat(), machines?);
    let families = inner.iter().filter(|network| network.addr().is_ipv4()).count();
    let dual_stack = families > 0 && families < inner.len();
    require(!dual_stack || !machines.is_empty(), "Dual-stack cluster cannot be created with empty Machine Networks")?;
    let found = machines.len();
    require(!dual_stack || found == 2, format!("Expected 2 machine networks, found {found}"))?;

    let (api, ingress) = (vips(install, "api"), vips(install, "ingress"));
    let managed_by_user = install.flag("spec.networking.userManagedNetworking");
    require(api.is_empty() || !managed_by_user, "API VIPs cannot be set with User Managed Networking")?;
    let counts = format!("apiVIPs (got {}) and ingressVIPs (got {})", api.len(), ingress.len());
    require(api.len() == ingress.len(), format!("configuration must include the same number of {counts}"))?;
    if let Some(shared) = api.iter().find(|vip| ingress.contains(vip)) {
        return Err(format!("The IP address {shared:?} appears both in apiVIPs and ingressVIPs"));
    }
    api.iter().chain(&ingress).try_for_each(|vip| {
        let address: IpAddr = vip.parse().map_err(|_| format!("Could not parse VIP ip {vip}"))?;
        let inside = machines.is_empty() || machines.iter().any(|network| network.contains(&address));
        require(inside, format!("vip <{vip}> does not belong to machine-network-cidr <{machines:?}>"))
    })
}
