//! Registry mirrors, as a `registries.conf` describes them.

use std::collections::BTreeMap;

use openshift_agent_api::check::text;
use serde::{Deserialize, Serialize};

use crate::image::ImageName;

pub const CONF_KEY: &str = "registries.conf";
pub const CERTIFICATES_KEY: &str = "ca-bundle.crt";
/// Registries and mirrors together. Merging them takes quadratic time. An install takes far fewer: see `installable`.
const NAME_LIMIT: usize = 20_000;

type OtherKeys = BTreeMap<String, toml::Value>;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Mirrors {
    #[serde(rename = "unqualified-search-registries", skip_serializing_if = "Vec::is_empty")]
    pub search: Vec<String>,
    #[serde(rename = "registry", skip_serializing_if = "Vec::is_empty")]
    pub registries: Vec<Registry>,
    /// The mirrors' CAs, as PEM.
    #[serde(skip)]
    pub certificates: Option<String>,
    /// Keys that no container runtime knows. It passes over them too, so they are no error.
    #[serde(skip)]
    pub unknown_keys: Vec<String>,
    /// Keys of the ConfigMap that hold certificates, and are not read.
    #[serde(skip)]
    pub unread_certificates: Vec<String>,
}

/// The file's first format, which only lists registries.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FirstFormat {
    registries: BTreeMap<String, BTreeMap<String, Vec<String>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Registry {
    prefix: String,
    pub location: String,
    pub insecure: bool,
    pub blocked: bool,
    /// Parsing moves this to each mirror.
    #[serde(skip_serializing)]
    mirror_by_digest_only: bool,
    #[serde(rename = "mirror", skip_serializing_if = "Vec::is_empty")]
    pub mirrors: Vec<Mirror>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Mirror {
    pub location: String,
    #[serde(default)]
    pub insecure: bool,
    #[serde(default)]
    pub pull_from_mirror: Pulls,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pulls {
    #[default]
    #[serde(alias = "")]
    All,
    DigestOnly,
    TagOnly,
}

fn unknown_keys(file: &OtherKeys) -> Vec<String> {
    const TOP: &str = "registry registries unqualified-search-registries credential-helpers short-name-mode aliases \
                       additional-layer-store-auth-helper";
    const REGISTRY: &str = "prefix location insecure blocked mirror mirror-by-digest-only pull-from-mirror";
    fn tables(list: Option<&toml::Value>) -> impl Iterator<Item = &toml::Table> {
        list.and_then(toml::Value::as_array).into_iter().flatten().filter_map(toml::Value::as_table)
    }
    let registries = || tables(file.get("registry"));
    let of_mirrors = registries().flat_map(|registry| tables(registry.get("mirror"))).flat_map(toml::Table::keys);
    let keys = (file.keys().map(|key| (key, TOP)))
        .chain(registries().flat_map(toml::Table::keys).map(|key| (key, REGISTRY)))
        .chain(of_mirrors.map(|key| (key, "location insecure pull-from-mirror")));
    keys.filter(|(key, known)| known.split(' ').all(|known| known != *key)).map(|(key, _)| key.clone()).collect()
}

/// One place to look for an image.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub image: ImageName,
    pub insecure: bool,
}

impl Registry {
    pub(crate) fn for_source(source: &str) -> Self {
        let (prefix, location) = if source.starts_with('*') { (source, "") } else { ("", source) };
        Self { prefix: prefix.to_owned(), location: location.to_owned(), ..Default::default() }
    }

    /// True if the registry itself is at another place than its name says.
    pub fn is_moved(&self) -> bool {
        !self.location.is_empty() && self.location != self.scope()
    }

    /// The names that this entry is for.
    pub fn scope(&self) -> &str {
        if self.prefix.is_empty() { &self.location } else { &self.prefix }
    }

    /// What follows the entry's scope in a repository that it is for.
    fn rest<'a>(&self, repository: &'a str) -> Option<&'a str> {
        match self.scope().strip_prefix('*') {
            Some(domain) => {
                let (host, rest) = repository.split_at(repository.find(['/', ':'])?);
                host.ends_with(domain).then_some(rest)
            }
            None => repository.strip_prefix(self.scope()).filter(|rest| rest.is_empty() || rest.starts_with('/')),
        }
    }
}

/// OpenShift keeps each registry's CA under its host, with two dots for the colon before the port.
pub fn certificate_key(location: &str) -> Option<String> {
    location.split('/').next().filter(|host| !host.starts_with(['[', '*'])).map(|host| host.replace(':', ".."))
}

impl Mirrors {
    pub fn parse(conf: &str, certificates: Option<&str>) -> Result<Self, String> {
        let located = |error: toml::de::Error| {
            let before = conf.get(..error.span().unwrap_or_default().start).unwrap_or_default();
            format!("{CONF_KEY}, line {}: {}", before.matches('\n').count() + 1, error.message())
        };
        let mut mirrors: Self = toml::from_str(conf).map_err(located)?;
        mirrors.unknown_keys = unknown_keys(&toml::from_str(conf).map_err(located)?);
        let first: FirstFormat = toml::from_str(conf).map_err(located)?;
        let listed = first.registries.values().flat_map(BTreeMap::values).map(Vec::len).sum();
        mirrors.check_room(listed).map_err(|cause| format!("{CONF_KEY}: {cause}"))?;
        mirrors.add_first_format(first);
        for registry in &mut mirrors.registries {
            if registry.scope().is_empty() {
                return Err(format!("{CONF_KEY} has a [[registry]] with neither location nor prefix"));
            }
            if registry.mirrors.iter().any(|mirror| mirror.location.trim_matches('/').is_empty()) {
                return Err(format!("{CONF_KEY} has a mirror of {} with an empty location", registry.scope()));
            }
            // A container runtime refuses the whole file for an entry like that.
            if registry.location.is_empty() && !registry.prefix.starts_with('*') {
                registry.location = std::mem::take(&mut registry.prefix);
            }
            if std::mem::take(&mut registry.mirror_by_digest_only) {
                registry.mirrors.iter_mut().for_each(|mirror| mirror.pull_from_mirror = Pulls::DigestOnly);
            }
            let locations = registry.mirrors.iter_mut().map(|mirror| &mut mirror.location);
            for name in locations.chain([&mut registry.location, &mut registry.prefix]) {
                if name.contains("://") {
                    return Err(format!("{CONF_KEY} has {name:?}. Leave out the part up to ://"));
                }
                name.truncate(name.trim_end_matches('/').len());
            }
        }
        let certificates = certificates.filter(|pem| !text::clean(pem).is_empty()).map(text::certificates);
        mirrors.certificates = certificates.transpose().map_err(|cause| format!("{CERTIFICATES_KEY} {cause}"))?;
        Ok(mirrors)
    }

    /// Reads a ConfigMap's data: `registries.conf`, and the YAML files of `oc-mirror`.
    pub fn from_files(files: &BTreeMap<String, String>) -> Result<Self, String> {
        let conf = files.get(CONF_KEY);
        let mut mirrors =
            Self::parse(conf.map_or("", String::as_str), files.get(CERTIFICATES_KEY).map(String::as_str))?;
        let is_yaml = |name: &str| name.ends_with(".yaml") || name.ends_with(".yml");
        for (name, yaml) in files.iter().filter(|(name, yaml)| is_yaml(name) && yaml.contains("Mirrors")) {
            let mut alone = Self::default();
            for target in [&mut mirrors, &mut alone] {
                target.add_manifests(yaml).map_err(|cause| format!("{name}: {cause}"))?;
            }
            // Hosts get the result as a registries.conf.
            Self::parse(&alone.to_conf(), None).map_err(|cause| cause.replacen(CONF_KEY, name, 1))?;
        }
        let is_trusted = |pem: &str| {
            let trusted = mirrors.certificates.as_deref().unwrap_or_default();
            text::certificates(pem).is_ok_and(|pem| trusted.contains(&text::only_certificates(&pem)))
        };
        let others = files.iter().filter(|(name, _)| *name != CERTIFICATES_KEY);
        let unread = others.filter(|(_, file)| file.contains("-----BEGIN CERTIFICATE-----") && !is_trusted(file));
        mirrors.unread_certificates = unread.map(|(name, _)| name.clone()).collect();
        // A failed export leaves an empty file, which would take a running cluster's mirrors away.
        if conf.is_none_or(|conf| text::clean(conf).is_empty()) && mirrors.registries.is_empty() {
            return Err(format!("it has nothing under the key {CONF_KEY}, and no YAML file with a mirror set"));
        }
        Ok(mirrors)
    }

    pub(crate) fn check_room(&self, more_names: usize) -> Result<(), String> {
        let names: usize = self.registries.iter().map(|registry| 1 + registry.mirrors.len()).sum();
        match names + more_names <= NAME_LIMIT {
            true => Ok(()),
            false => Err(format!("there are more than {NAME_LIMIT} registries and mirrors in all")),
        }
    }

    fn add_first_format(&mut self, FirstFormat { mut registries }: FirstFormat) {
        let mut list = |name| registries.get_mut(name).and_then(|table| table.remove("registries")).unwrap_or_default();
        self.search.extend(list("search"));
        let (insecure, blocked) = (list("insecure"), list("block"));
        for name in insecure.iter().chain(blocked.iter().filter(|name| !insecure.contains(name))) {
            let (insecure, blocked) = (insecure.contains(name), blocked.contains(name));
            self.registries.push(Registry { insecure, blocked, ..Registry::for_source(name) });
        }
    }

    /// True if something that has a mirror, or a mirror itself, lies within this entry.
    pub fn has_use_for(&self, entry: &Registry) -> bool {
        let mirrored = self.registries.iter().filter(|other| !other.mirrors.is_empty());
        let mut names = mirrored.flat_map(|it| it.mirrors.iter().map(|it| it.location.as_str()).chain([it.scope()]));
        names.any(|name| entry.rest(name).is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.registries.is_empty() && self.search.is_empty() && self.certificates.is_none()
    }

    pub fn to_conf(&self) -> String {
        // Texts, switches and lists of them can always be written as TOML.
        toml::to_string(self).unwrap_or_default()
    }

    pub fn trust(&mut self, pem: &str) {
        let bundle = self.certificates.get_or_insert_default();
        if !bundle.contains(pem) {
            bundle.push_str(pem);
        }
    }

    /// These, and those of `others` for the names that these say nothing about.
    pub fn above(&self, others: &Self) -> Self {
        let is_covered = |other: &Registry| {
            self.registries.iter().any(|own| own.scope() == other.scope() || own.rest(other.scope()).is_some())
        };
        let mut all = self.clone();
        all.registries.extend(others.registries.iter().filter(|other| !is_covered(other)).cloned());
        if let Some(pem) = others.certificates.as_ref().filter(|_| all.registries.len() > self.registries.len()) {
            all.trust(pem);
        }
        all
    }

    /// Where to look for an image, in order. Unlike a container runtime, this also asks a digest-only mirror for a
    /// tag: at a disconnected site nothing else can resolve it, and mirroring a release does copy its tag.
    pub fn sources(&self, image: &ImageName) -> Vec<Source> {
        let matching =
            self.registries.iter().filter_map(|registry| Some((registry, registry.rest(&image.repository)?)));
        let Some((registry, rest)) = matching.rev().max_by_key(|(registry, _)| registry.scope().len()) else {
            return vec![Source { image: image.clone(), insecure: false }];
        };
        let at = |location: &str, insecure| {
            let repository = if location.is_empty() { image.repository.clone() } else { format!("{location}{rest}") };
            Some(Source { image: ImageName::new(&repository, &image.reference).ok()?, insecure })
        };
        let mirrors =
            registry.mirrors.iter().filter(|mirror| !(image.is_digest() && mirror.pull_from_mirror == Pulls::TagOnly));
        let origin = at(&registry.location, registry.insecure).filter(|_| !registry.blocked);
        mirrors.filter_map(|mirror| at(&mirror.location, mirror.insecure)).chain(origin).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONF: &str = r#"
unqualified-search-registries = ["a.example"]
[[registry]]
location = "quay.io"
[[registry.mirror]]
location = "wide.example/quay/"
[[registry]]
prefix = ""
location = "quay.io/ocp"
blocked = true
[[registry.mirror]]
location = "tags.example/ocp"
pull-from-mirror = "tag-only"
[[registry.mirror]]
location = "digests.example:5000/ocp"
pull-from-mirror = "digest-only"
[[registry]]
prefix = "*.corp.example"
[[registry.mirror]]
location = "corp.example/all"
"#;

    fn sources(conf: &str, repository: &str, reference: &str) -> Vec<String> {
        let sources = Mirrors::parse(conf, None).unwrap().sources(&ImageName::new(repository, reference).unwrap());
        sources.into_iter().map(|source| source.image.repository).collect()
    }

    #[test]
    fn the_longest_whole_prefix_picks_the_mirrors() {
        assert_eq!(sources(CONF, "quay.io/ocp/r", "1"), ["tags.example/ocp/r", "digests.example:5000/ocp/r"]);
        assert_eq!(sources(CONF, "quay.io/ocp/r", "sha256:1"), ["digests.example:5000/ocp/r"]);
        assert_eq!(sources(CONF, "quay.io/ocpx/r", "1"), ["wide.example/quay/ocpx/r", "quay.io/ocpx/r"]);
        assert_eq!(sources(CONF, "a.corp.example/r", "1"), ["corp.example/all/r", "a.corp.example/r"]);
        assert_eq!(sources(CONF, "other.example/r", "1"), ["other.example/r"]);
        let blocked = "registry = [{prefix = '*.corp.example', blocked = true}]";
        assert_eq!(sources(blocked, "a.corp.example:5000/r", "1"), [""; 0]);
    }

    #[test]
    fn a_file_saved_on_windows_equals_the_clean_one() {
        let saved = format!("\u{feff}{}", CONF.replace('\n', "\r\n"));
        assert_eq!(Mirrors::parse(&saved, Some("\n")), Mirrors::parse(CONF, None));
    }

    #[test]
    fn what_is_written_for_a_host_reads_the_same() {
        let mirrors = Mirrors::parse(CONF, None).unwrap();
        assert_eq!(Mirrors::parse(&mirrors.to_conf(), None).unwrap(), mirrors);
    }

    #[test]
    fn the_first_format_equals_the_second() {
        let first = "[registries.search]\nregistries = ['s']\n[registries.insecure]\nregistries = ['i']\n\
                     [registries.block]\nregistries = ['b']";
        let second = "unqualified-search-registries = ['s']\n\
                      registry = [{location = 'i', insecure = true}, {location = 'b', blocked = true}]";
        assert_eq!(Mirrors::parse(first, None), Mirrors::parse(second, None));
    }

    #[test]
    fn a_prefix_alone_is_a_location_and_mirror_sets_add_to_the_file() {
        let set = "spec: {imageTagMirrors: [{source: b, mirrors: [m]}]}";
        let files = [(CONF_KEY, "[[registry]]\nprefix = 'a'"), ("itms.yaml", set), ("other.yaml", "[")];
        let whole = "registry = [{location = 'a'}, {location = 'b', mirror = [{location = 'm', pull-from-mirror = 'tag-only'}]}]";
        let files = files.map(|(name, file)| (name.to_owned(), file.to_owned())).into();
        assert_eq!(Mirrors::from_files(&files), Mirrors::parse(whole, None));
    }

    #[test]
    fn an_empty_file_or_location_is_refused() {
        for (conf, cause) in
            [(" \n", "nothing under"), ("registry = [{location = 'a', mirror = [{location = ''}]}]", "empty")]
        {
            let error = Mirrors::from_files(&[(CONF_KEY.to_owned(), conf.to_owned())].into()).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_misspelt_key_is_noted() {
        let conf = "short-name-mode = ''\n[[registry]]\nlocation = 'a'\n[[registry.mirrors]]\nlocation = 'b'";
        assert_eq!(Mirrors::parse(conf, None).unwrap().unknown_keys, ["mirrors"]);
    }

    #[test]
    fn ones_own_entry_wins_over_anothers_even_if_that_is_narrower() {
        let own = Mirrors::parse("[[registry]]\nlocation = 'quay.io/ocp'", None).unwrap();
        let others =
            "registry = [{location = 'quay.io/ocp/release'}, {location = 'quay.io'}, {location = 'quay.io/ocp'}]";
        let all = own.above(&Mirrors::parse(others, None).unwrap());
        assert_eq!(Vec::from_iter(all.registries.iter().map(Registry::scope)), ["quay.io/ocp", "quay.io"]);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let error = Mirrors::parse("[[registry]]\nlocation = \"a\"\n[[registry.mirror]]\n", None).unwrap_err();
        assert_eq!(error, "registries.conf, line 3: missing field `location`");
    }
}
