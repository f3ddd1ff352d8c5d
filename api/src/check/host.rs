//! The checks of a bootstrap config.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::template::{Part, Template};
use super::{Location, Problems, labels, text};
use crate::common::{Proxy, filled, referenced};
use crate::config::{ConfigSpec, KernelArgument, NodeTaint};
use crate::formats::ignition::Override;
use crate::formats::version::Architecture;
use crate::keys;
use crate::stored::fingerprint::Fingerprints;

pub type Annotations = BTreeMap<String, String>;

/// What a host needs in order to boot into discovery.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DiscoverySettings {
    pub architecture: Architecture,
    pub os_image_version: Option<String>,
    pub proxy: Option<Proxy>,
    pub ntp_sources: Vec<String>,
    pub ssh_keys: Option<String>,
    pub trust_bundle: Option<String>,
    pub static_network: Option<LabelSelector>,
}

/// What a host's installed system gets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeSettings {
    pub name: Option<Template>,
    pub labels: BTreeMap<String, Template>,
    pub provider_id: Option<Template>,
    pub taints: Vec<NodeTaint>,
    /// Its role is among the labels.
    pub pool: Option<String>,
    /// Arguments for `coreos-installer`.
    pub installer_arguments: Vec<String>,
    pub pre_commands: Vec<String>,
    pub post_commands: Vec<String>,
    pub sentinel_directory: String,
    pub post_kubeconfig: String,
    pub ignition: Option<Override>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostSettings {
    pub discovery: DiscoverySettings,
    pub discovery_ignition: Option<Override>,
    pub node: NodeSettings,
    /// The annotation `install-disk`.
    pub install_disk: Option<String>,
}

impl NodeSettings {
    /// The name, the labels and the provider ID.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.name.iter().chain(self.labels.values()).chain(&self.provider_id)
    }
}

pub fn architecture(spec: &ConfigSpec) -> Result<Architecture, String> {
    let Some(name) = filled(&spec.cpu_architecture) else { return Ok(Architecture::default()) };
    Architecture::parse(name)
        .filter(|architecture| *architecture != Architecture::Multi)
        .ok_or_else(|| format!("{name:?} is none of x86_64, aarch64, arm64, ppc64le and s390x"))
}

/// `None` for the pool that every worker has anyway.
pub fn pool(spec: &ConfigSpec) -> Result<Option<&str>, String> {
    match filled(&spec.machine_config_pool) {
        None | Some("worker") => Ok(None),
        Some(name @ ("master" | "control-plane" | "arbiter")) => Err(format!("{name} is a role of the control plane")),
        Some(name) if text::is_dns_label(name) => Ok(Some(name)),
        Some(name) => Err(format!("{name:?} must be lower-case letters, digits and inner hyphens")),
    }
}

pub fn role_label(pool: &str) -> String {
    format!("node-role.kubernetes.io/{pool}")
}

/// The settings that only a worker can have.
pub fn check_for_control_plane(at: &str, spec: &ConfigSpec, problems: &mut Problems) {
    if filled(&spec.machine_config_pool).is_some() {
        problems.add(format!("{at}.machineConfigPool"), "a control-plane node is always in the pool of its role");
    }
    if spec.node_registration.as_ref().is_some_and(|registration| !registration.taints.is_empty()) {
        problems.add(format!("{at}.nodeRegistration.taints"), "is for workers. Use spec.machineTemplate.spec.taints");
    }
}

/// `at` is the path of `spec` in its object.
pub fn check(at: &str, spec: &ConfigSpec, annotations: &Annotations) -> Result<HostSettings, Problems> {
    let (settings, problems) = as_far_as_valid(at, spec, annotations);
    problems.or(settings)
}

/// The settings lack each part that has a problem. They serve to find further problems, and for nothing else.
pub fn as_far_as_valid(at: &str, spec: &ConfigSpec, annotations: &Annotations) -> (HostSettings, Problems) {
    let mut problems = Problems::default();
    let [discovery_ignition, ignition] = keys::IGNITION_OVERRIDES.map(|key| {
        let config = annotations.get(key).filter(|config| !text::clean(config).is_empty())?;
        problems.keep(Location::Annotation(key), Override::parse(config))
    });
    let discovery = discovery(at, spec, &mut problems);
    let node = NodeSettings { ignition, ..node(at, spec, &mut problems) };
    let install_disk = annotations.get(keys::INSTALL_DISK).map(|disk| text::clean(disk).to_owned());
    let install_disk = install_disk.filter(|disk| !disk.is_empty());
    (HostSettings { discovery, discovery_ignition, node, install_disk }, problems)
}

fn discovery(at: &str, spec: &ConfigSpec, problems: &mut Problems) -> DiscoverySettings {
    let ntp_sources = (spec.additional_ntp_sources.iter())
        .filter_map(|entry| problems.keep(format!("{at}.additionalNTPSources"), ntp_sources(entry)))
        .collect();
    let trust_bundle = filled(&spec.additional_trust_bundle).map(text::certificates).transpose();
    if let Some(Err(error)) = spec.nm_state_config_label_selector.clone().map(kube::core::Selector::try_from) {
        problems.add(format!("{at}.nmStateConfigLabelSelector"), error.to_string());
    }
    DiscoverySettings {
        architecture: problems.keep(format!("{at}.cpuArchitecture"), architecture(spec)).unwrap_or_default(),
        os_image_version: filled(&spec.os_image_version).map(str::to_owned),
        proxy: problems.keep(format!("{at}.proxy"), text::proxy(&spec.proxy)).flatten(),
        ntp_sources,
        ssh_keys: problems.keep(format!("{at}.sshAuthorizedKey"), text::ssh_keys(&spec.ssh_authorized_key)).flatten(),
        trust_bundle: problems.keep(format!("{at}.additionalTrustBundle"), trust_bundle).flatten(),
        static_network: spec.nm_state_config_label_selector.clone().filter(|selector| *selector != Default::default()),
    }
}

/// An entry may list several. The installer refuses the dot that ends an absolute name.
fn ntp_sources(entry: &str) -> Result<String, String> {
    let entry = entry.to_lowercase();
    let sources = Vec::from_iter(entry.split(',').map(|source| source.trim().trim_end_matches('.')));
    match sources.iter().find(|source| source.parse::<IpAddr>().is_err() && !text::is_dns_name(source)) {
        Some(source) => Err(format!("{source:?} is no host name or address")),
        None => Ok(sources.join(",")),
    }
}

fn node(at: &str, spec: &ConfigSpec, problems: &mut Problems) -> NodeSettings {
    let registration = spec.node_registration.clone().unwrap_or_default();
    let name = filled(&registration.name).map(Template::parse_name).transpose();
    let provider_id = filled(&registration.provider_id).map(provider_id).transpose();
    let labels = registration.kubelet_extra_labels.iter().filter(|entry| !entry.trim().is_empty());
    let mut labels: BTreeMap<_, _> = labels
        .filter_map(|entry| problems.keep(format!("{at}.nodeRegistration.kubeletExtraLabels"), label(entry)))
        .collect();
    let pool = problems.keep(format!("{at}.machineConfigPool"), pool(spec)).flatten();
    labels.extend(pool.map(|pool| (role_label(pool), Template(Vec::new()))));
    for NodeTaint { key, value, .. } in &registration.taints {
        if !labels::is_key(key) || !labels::is_value(value.as_deref().unwrap_or_default()) {
            problems.add(
                format!("{at}.nodeRegistration.taints"),
                format!("{key:?} and its value must be valid as a label"),
            );
        }
    }
    let installer_arguments = (spec.kernel_arguments.iter())
        .filter_map(|argument| problems.keep(format!("{at}.kernelArguments"), installer_arguments(argument)))
        .flatten()
        .collect();
    // A carriage return would become part of each command's last word.
    let commands = |commands: &[String]| commands.iter().map(|command| command.replace("\r\n", "\n")).collect();
    let sentinels = path(&spec.bootstrap_command_sentinel_dir, "/var/lib/capoa");
    let kubeconfig = path(&spec.post_bootstrap_kubeconfig_path, "/var/lib/kubelet/kubeconfig");
    NodeSettings {
        name: problems.keep(format!("{at}.nodeRegistration.name"), name).flatten(),
        labels,
        taints: registration.taints.clone(),
        pool: pool.map(str::to_owned),
        provider_id: problems.keep(format!("{at}.nodeRegistration.providerID"), provider_id).flatten(),
        installer_arguments,
        pre_commands: commands(&spec.pre_bootstrap_commands),
        post_commands: commands(&spec.post_bootstrap_commands),
        sentinel_directory: problems.keep(format!("{at}.bootstrapCommandSentinelDir"), sentinels).unwrap_or_default(),
        post_kubeconfig: problems.keep(format!("{at}.postBootstrapKubeconfigPath"), kubeconfig).unwrap_or_default(),
        ignition: None,
    }
}

/// A path that is safe in a systemd unit without quoting.
fn path(field: &Option<String>, default: &str) -> Result<String, String> {
    let path = filled(field).unwrap_or(default);
    if path.starts_with('/') && path.chars().all(|c| c.is_ascii_alphanumeric() || "_./-".contains(c)) {
        Ok(path.to_owned())
    } else {
        Err(format!("{path:?} is no absolute path of letters, digits and _.-"))
    }
}

/// Manifests for the Go provider may quote a value, because there it went through a shell.
fn unquoted(value: &str) -> &str {
    value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value)
}

fn provider_id(text: &str) -> Result<Template, String> {
    if text.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err("must not hold a space or a control character".to_owned());
    }
    Template::parse(unquoted(text))
}

fn label(entry: &str) -> Result<(String, Template), String> {
    let (key, value) = entry.split_once('=').unwrap_or((entry, ""));
    let (key, value) = (key.trim(), unquoted(value.trim()));
    let value = Template::parse(value).map_err(|cause| format!("{entry:?} {cause}"))?;
    let any_value = value.0.iter().filter_map(|part| match part {
        Part::Variable(name) => Some((name.clone(), "x".to_owned())),
        Part::Text(_) => None,
    });
    if !labels::is_key(key) || !labels::is_value(&value.resolve(&any_value.collect())) {
        return Err(format!("{entry:?} is no valid label, such as example.com/site=north"));
    }
    Ok((key.to_owned(), value))
}

fn installer_arguments(argument: &KernelArgument) -> Result<Vec<String>, String> {
    let value = argument.value.as_deref().unwrap_or_default();
    if !super::bare_metal_host::is_installer_value(value) {
        return Err(format!(
            "the installer refuses {value:?}: it is empty, starts with -, or has a space or one of >?&|^~`\\"
        ));
    }
    let flag = |operation: &str, value: &str| vec![format!("--{operation}-karg"), value.to_owned()];
    let parts: Vec<_> = value.splitn(3, '=').collect();
    Ok(match (argument.operation.as_deref(), parts.as_slice()) {
        (Some("delete"), _) => flag("delete", value),
        // The installer has no --replace-karg.
        (Some("replace"), [key, old, new]) => {
            [flag("delete", &format!("{key}={old}")), flag("append", &format!("{key}={new}"))].concat()
        }
        _ => flag("append", value),
    })
}

/// The settings that end up on the installed system.
pub fn node_fingerprints(spec: &ConfigSpec, annotations: &Annotations) -> Fingerprints {
    Fingerprints::default()
        .with("cpuArchitecture", &architecture(spec).ok())
        .with("nmStateConfigLabelSelector", &spec.nm_state_config_label_selector)
        .with("kernelArguments", &spec.kernel_arguments)
        .with("machineConfigPool", &spec.machine_config_pool)
        .with("nodeRegistration", &spec.node_registration)
        .with("preBootstrapCommands", &spec.pre_bootstrap_commands)
        .with("postBootstrapCommands", &spec.post_bootstrap_commands)
        .with("bootstrapCommandSentinelDir", &spec.bootstrap_command_sentinel_dir)
        .with("postBootstrapKubeconfigPath", &spec.post_bootstrap_kubeconfig_path)
        .with(keys::HOST_IGNITION, &annotations.get(keys::HOST_IGNITION))
}

/// Every setting of a config.
pub fn fingerprints(spec: &ConfigSpec, annotations: &Annotations) -> Fingerprints {
    node_fingerprints(spec, annotations)
        .with("proxy", &spec.proxy)
        .with("pullSecretRef", &referenced(&spec.pull_secret_ref))
        .with("additionalNTPSources", &spec.additional_ntp_sources)
        .with("sshAuthorizedKey", &spec.ssh_authorized_key)
        .with("additionalTrustBundle", &spec.additional_trust_bundle)
        .with("osImageVersion", &spec.os_image_version)
        .with(keys::DISCOVERY_IGNITION, &annotations.get(keys::DISCOVERY_IGNITION))
        .with(keys::INSTALL_DISK, &annotations.get(keys::INSTALL_DISK))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn checked(spec: Value) -> Result<HostSettings, Problems> {
        check("spec", &serde_json::from_value(spec).unwrap(), &Annotations::new())
    }

    #[test]
    fn kernel_arguments_become_flags_that_the_installer_allows() {
        let settings = checked(json!({"kernelArguments": [
            {"value": "quiet"},
            {"operation": "delete", "value": "rhgb"},
            {"operation": "replace", "value": "console=tty0=ttyS0,115200"},
            {"operation": "replace", "value": "audit=1"},
        ]}));
        assert_eq!(
            settings.unwrap().node.installer_arguments.join(" "),
            "--append-karg quiet --delete-karg rhgb --delete-karg console=tty0 --append-karg console=ttyS0,115200 \
             --append-karg audit=1"
        );
    }

    #[test]
    fn a_time_servers_name_reaches_the_installer_without_its_final_dot() {
        let settings = checked(json!({"additionalNTPSources": ["NTP.example.com.", "a.example., 192.0.2.1"]})).unwrap();
        assert_eq!(settings.discovery.ntp_sources, ["ntp.example.com", "a.example,192.0.2.1"]);
    }

    #[test]
    fn labels_take_the_go_providers_spellings() {
        let labels = ["a=$U", "b=\"${U}\"", "c=rack-$U", "d", " e = f "];
        let settings = checked(json!({"nodeRegistration": {"kubeletExtraLabels": labels}})).unwrap();
        let variables = [("U".to_owned(), "7".to_owned())].into();
        let values: Vec<_> = settings.node.labels.values().map(|value| value.resolve(&variables)).collect();
        assert_eq!(values, ["7", "7", "rack-7", "", "f"]);
    }

    #[test]
    fn all_problems_are_named_at_once() {
        let problems = checked(json!({
            "cpuArchitecture": "multi", "sshAuthorizedKey": "nope", "additionalTrustBundle": "x",
            "additionalNTPSources": ["a b"], "proxy": {"httpProxy": "ftp://x"},
            "kernelArguments": [{"value": "--image-url"}],
            "nodeRegistration": {"name": "$(id)", "providerID": "a b", "kubeletExtraLabels": ["a=`id`"], "taints": [{"key": "a b", "effect": "NoSchedule"}]},
            "machineConfigPool": "master",
            "nmStateConfigLabelSelector": {"matchExpressions": [{"key": "a", "operator": "Is"}]},
        }));
        let mut fields: Vec<_> =
            problems.unwrap_err().0.into_iter().map(|problem| problem.location.to_string()).collect();
        fields.sort();
        assert_eq!(
            fields.join(" ").replace("spec.", ""),
            "additionalNTPSources additionalTrustBundle cpuArchitecture kernelArguments machineConfigPool \
             nmStateConfigLabelSelector nodeRegistration.kubeletExtraLabels nodeRegistration.name \
             nodeRegistration.providerID nodeRegistration.taints proxy sshAuthorizedKey"
        );
    }

    #[test]
    fn fuzzed_labels_and_provider_ids_hold_no_control_character() {
        let is_plain = |it: Template| assert!(!it.resolve(&BTreeMap::new()).contains(char::is_control));
        openshift_agent_fuzz::fuzz("a.example/b=\"rack-${U}\"", |entry| Ok(label(entry)?.1), is_plain);
        openshift_agent_fuzz::fuzz("'metal3://$A/${B}'", provider_id, is_plain);
    }
}
