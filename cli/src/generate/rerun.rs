//! What a later run must not do to a site that may be running by now.

use openshift_agent_api::formats::version::Version;
use serde_json::{Value, json};

use crate::check::yaml;
use crate::field::{Field, items_at, text_at};
use crate::site::manifests::POOL_LABEL;

/// What one file says.
struct Objects(Vec<Value>);

impl Objects {
    fn of(text: &str) -> Self {
        Self(yaml::objects("", text.as_bytes()).unwrap_or_default())
    }

    fn first(&self, kind: &str) -> Option<&Value> {
        self.0.iter().find(|object| text_at(object, "kind") == kind)
    }

    fn at(&self, kind: &str, field: impl Into<Field>) -> Option<Value> {
        field.into().of(self.first(kind)?).cloned()
    }

    /// Of the control plane, or of the class's variable for it.
    fn setting(&self, field: &str) -> Option<Value> {
        let by_class = || {
            let (name, _) = super::class::VARIABLES.into_iter().find(|(_, own)| *own == field)?;
            let mut variables = items_at(self.first("Cluster")?, "spec.topology.variables").iter();
            variables.find(|variable| text_at(variable, "name") == name)?.get("value").cloned()
        };
        self.at(openshift_agent_api::control_plane::KIND, format!("spec.{field}").as_str()).or_else(by_class)
    }

    fn lasting(&self) -> [(Option<Value>, &'static str); 5] {
        let replicas = self.setting("replicas").or_else(|| self.at("Cluster", "spec.topology.controlPlane.replicas"));
        [
            (self.at("BareMetalHost", Field::from("metadata.labels").child(POOL_LABEL)), "the host's role"),
            (self.at("BareMetalHost", "spec.bootMACAddress"), "the host's MAC address"),
            (self.at("Cluster", "spec.topology.classRef"), "whether the site uses the class"),
            (self.setting("config.baseDomain"), "the base domain"),
            // Only a control plane of three or more can grow.
            (replicas.and_then(|it| it.as_u64()).map(|it| json!(it.min(3))), "the control plane's topology"),
        ]
    }
}

/// Each flag whose loss would reach a running cluster, and the field that it sets.
const FLAGS: [(&str, &str); 5] = [
    ("--upgrade-policy", "upgrade.policyRef.name"),
    ("--ssh-key", "config.sshAuthorizedKey"),
    ("--http-proxy or --https-proxy", "config.proxy"),
    ("--mirrors", "config.imageRegistryRef.name"),
    ("--ntp-sources", "openshiftAssistedConfigSpec.additionalNTPSources"),
];

/// Why a file's `old` text must not become the `new` one.
pub fn objection(old: &str, new: &str, may_revert: bool) -> Option<String> {
    let (old, new) = (Objects::of(old), Objects::of(new));
    // An edit that has broken the file is reported as an edit.
    old.0.first()?;
    if let Some(((_, what), _)) = old.lasting().into_iter().zip(new.lasting()).find(|(old, new)| old != new) {
        return Some(format!(
            "{what} would change, which a running site cannot take. If nothing runs yet, delete the file"
        ));
    }
    let lost = what_is_lost(&old, &new).filter(|_| !may_revert)?;
    Some(format!("the site would lose {lost}. Give it again, or pass --allow-revert"))
}

fn what_is_lost(old: &Objects, new: &Objects) -> Option<String> {
    let is_lost = |(_, field): &(&str, &str)| old.setting(field).is_some() && new.setting(field).is_none();
    let setting = FLAGS.into_iter().find(is_lost).map(|(flag, _)| format!("the setting of {flag}"));
    let version = |objects: &Objects| Version::parse(objects.setting("distributionVersion")?.as_str()?).ok();
    let version = version(old).zip(version(new)).filter(|(old, new)| new.is_older_than(old));
    let label = || {
        let [old, new] = [old, new].map(|objects| objects.at("Cluster", "metadata.labels"));
        old?.as_object()?.keys().find(|key| new.as_ref().is_none_or(|new| new.get(key).is_none())).cloned()
    };
    setting.or(version.map(|(old, _)| format!("its version {old}"))).or_else(|| Some(format!("its label {}", label()?)))
}

/// The `old` file may be the only copy of a Secret whose content is no longer given.
pub fn with_earlier_secrets(old: &str, new: &str) -> anyhow::Result<String> {
    let (mut all, given) = (Objects::of(old).0, Objects::of(new).0);
    for secret in given {
        match all.iter_mut().find(|own| text_at(own, "metadata.name") == text_at(&secret, "metadata.name")) {
            Some(own) => *own = secret,
            None => all.push(secret),
        }
    }
    super::files::yaml(all)
}

/// The BMC and the boot MAC of the BareMetalHost in a host's file. Parsing thousands of those would take seconds.
pub fn addresses(text: &str) -> impl Iterator<Item = &str> {
    let value = |key| text.lines().find_map(|line| line.strip_prefix(key)).map(|it| it.trim_matches([' ', '"', '\'']));
    ["    address:", "  bootMACAddress:"].into_iter().filter_map(value)
}
