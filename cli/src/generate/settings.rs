//! What all sites have in common, from flags and from the defaults file. A site's own value wins over both.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use openshift_agent_api::check::text;
use openshift_agent_api::common::{LocalRef, Proxy};
use openshift_agent_api::formats::pull_secret::{self, PullSecret};
use openshift_agent_api::formats::version::Version;
use openshift_agent_release::mirrors::{CERTIFICATES_KEY, CONF_KEY, Mirrors};
use serde::Deserialize;
use serde_json::json;

use crate::check::{input, yaml};
use crate::site::host_list::values;
use crate::site::manifests::Metal3Api;
use crate::site::{DiskImage, Site};

/// Each file becomes part of a Secret or a ConfigMap, which holds no more.
const FILE_LIMIT: usize = 1 << 20;
const PULL_SECRET: &str = "pull-secret";
const BOND_MODES: [&str; 7] =
    ["active-backup", "802.3ad", "balance-rr", "balance-xor", "broadcast", "balance-tlb", "balance-alb"];

#[derive(Clone, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "Settings for all sites")]
pub struct Settings {
    /// Write Clusters of the ClusterClass openshift-metal3, and that class
    #[arg(long)]
    pub class: bool,
    /// For sites that have none
    #[arg(long, value_name = "DOMAIN")]
    base_domain: Option<String>,
    /// For sites that have none
    #[arg(long, value_name = "VERSION")]
    openshift_version: Option<String>,
    /// A file with public keys for the user core
    #[arg(long, value_name = "FILE")]
    ssh_key: Option<PathBuf>,
    /// A file with the pull secret [default: refer to a Secret pull-secret]
    #[arg(long, value_name = "FILE")]
    pull_secret: Option<PathBuf>,
    /// A registries.conf, or oc-mirror's YAML files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    mirrors: Vec<PathBuf>,
    /// The CA certificates of the mirrors
    #[arg(long, value_name = "FILE")]
    mirror_ca: Option<PathBuf>,
    /// The proxy for HTTP
    #[arg(long, value_name = "URL")]
    http_proxy: Option<String>,
    /// The proxy for HTTPS
    #[arg(long, value_name = "URL")]
    https_proxy: Option<String>,
    /// What is reached without the proxy, separated by commas
    #[arg(long, value_name = "LIST")]
    no_proxy: Option<String>,
    /// Time servers
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    ntp_sources: Vec<String>,
    /// Bond the cards of each host that has several MAC addresses, in a mode such as active-backup or 802.3ad
    #[arg(long, value_name = "MODE")]
    pub bond: Option<String>,
    /// A CoreOS disk image [default: boot the discovery ISO]
    #[arg(long, value_name = "URL")]
    image_url: Option<String>,
    /// Its SHA-256 checksum, or the URL of that
    #[arg(long, value_name = "SUM")]
    image_checksum: Option<String>,
    /// qcow2 or raw [default: qcow2]
    #[arg(long, value_name = "FORMAT")]
    image_format: Option<String>,
    /// The OpenshiftAssistedUpgradePolicy that admits the sites' upgrades
    #[arg(long, value_name = "NAME")]
    upgrade_policy: Option<String>,
    /// Accept any certificate of a BMC
    #[arg(long)]
    disable_bmc_certificate_verification: bool,
    /// The version of Metal3's kinds. Every Metal3 serves v1beta1, and the newest warn about it [default: v1beta1]
    #[arg(long, value_name = "VERSION")]
    pub metal3_api: Option<Metal3Api>,
}

fn read_text(path: &Path) -> Result<String> {
    let read = || {
        let bytes = input::at_most(path, FILE_LIMIT + 1)?;
        ensure!(bytes.len() <= FILE_LIMIT, "it is over the limit of {} MiB", FILE_LIMIT >> 20);
        Ok(text::decode(&bytes).map_err(|cause| anyhow!("it {cause}"))?.replace("\r\n", "\n"))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

impl Settings {
    /// Its paths start at its own directory.
    fn from_file(path: &Path) -> Result<Self> {
        let mut documents = yaml::objects(&path.display().to_string(), read_text(path)?.as_bytes())?;
        ensure!(documents.len() <= 1, "{} has several YAML documents. Join them", path.display());
        ensure!(
            !documents.iter().any(|document| document.get("openshift-version").is_some_and(|it| it.is_number())),
            "{}: openshift-version is a number. Give a whole version, such as 4.20.0",
            path.display()
        );
        let mut settings: Self =
            serde_path_to_error::deserialize(documents.pop().unwrap_or(json!({}))).map_err(|error| {
                anyhow!("{}: {}: {}", path.display(), error.path(), text::without_quotes(&error.inner().to_string()))
            })?;
        let files = settings
            .ssh_key
            .iter_mut()
            .chain(&mut settings.pull_secret)
            .chain(&mut settings.mirrors)
            .chain(&mut settings.mirror_ca);
        files.for_each(|file| *file = path.parent().unwrap_or(path).join(&*file));
        Ok(settings)
    }

    fn or(self, other: Self) -> Self {
        Self {
            class: self.class || other.class,
            base_domain: self.base_domain.or(other.base_domain),
            openshift_version: self.openshift_version.or(other.openshift_version),
            ssh_key: self.ssh_key.or(other.ssh_key),
            pull_secret: self.pull_secret.or(other.pull_secret),
            mirrors: if self.mirrors.is_empty() { other.mirrors } else { self.mirrors },
            mirror_ca: self.mirror_ca.or(other.mirror_ca),
            http_proxy: self.http_proxy.or(other.http_proxy),
            https_proxy: self.https_proxy.or(other.https_proxy),
            no_proxy: self.no_proxy.or(other.no_proxy),
            ntp_sources: if self.ntp_sources.is_empty() { other.ntp_sources } else { self.ntp_sources },
            bond: self.bond.or(other.bond),
            image_url: self.image_url.or(other.image_url),
            image_checksum: self.image_checksum.or(other.image_checksum),
            image_format: self.image_format.or(other.image_format),
            upgrade_policy: self.upgrade_policy.or(other.upgrade_policy),
            disable_bmc_certificate_verification: self.disable_bmc_certificate_verification
                || other.disable_bmc_certificate_verification,
            metal3_api: self.metal3_api.or(other.metal3_api),
        }
    }

    fn image(&self) -> Result<Option<DiskImage>> {
        if self.image_url.is_none() && self.image_checksum.is_none() && self.image_format.is_none() {
            return Ok(None);
        }
        let given = self.image_url.clone().zip(self.image_checksum.clone());
        let (url, checksum) = given.context("a disk image needs both --image-url and --image-checksum")?;
        let format = self.image_format.clone().unwrap_or_else(|| "qcow2".to_owned());
        ensure!(["qcow2", "raw"].contains(&format.as_str()), "--image-format: {format:?} is neither qcow2 nor raw");
        Ok(Some(DiskImage { url, checksum, checksum_type: "sha256".to_owned(), format }))
    }

    fn mirror_files(&self) -> Result<BTreeMap<String, String>> {
        let mut files = BTreeMap::new();
        for (index, path) in self.mirrors.iter().enumerate() {
            let is_yaml = path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
            let key = if is_yaml { format!("mirrors-{index}.yaml") } else { CONF_KEY.to_owned() };
            ensure!(files.insert(key, read_text(path)?).is_none(), "--mirrors takes only one registries.conf");
        }
        if let Some(path) = &self.mirror_ca {
            ensure!(!files.is_empty(), "--mirror-ca needs --mirrors");
            files.insert(CERTIFICATES_KEY.to_owned(), read_text(path)?);
        }
        if !files.is_empty() {
            Mirrors::from_files(&files).map_err(|cause| anyhow!("--mirrors: {cause}"))?;
        }
        Ok(files)
    }
}

/// The settings, checked and with their files read.
pub struct Common {
    pub settings: Settings,
    ssh_keys: Option<String>,
    pull_secret: Option<String>,
    mirrors: BTreeMap<String, String>,
    proxy: Option<Proxy>,
    image: Option<DiskImage>,
}

impl Common {
    pub fn load(flags: &Settings, file: Option<&Path>) -> Result<Self> {
        let mut settings = flags.clone().or(file.map(Settings::from_file).transpose()?.unwrap_or_default());
        let of = |flag: &'static str| move |cause: String| anyhow!("{flag}: {cause}");
        settings.base_domain =
            settings.base_domain.as_deref().map(values::domain).transpose().map_err(of("--base-domain"))?;
        if let Some(version) = &mut settings.openshift_version {
            *version = openshift_agent_api::check::cluster::version(version.trim_start_matches('v'))
                .map_err(of("--openshift-version"))?
                .to_string();
        }
        if let Some(mode) = &settings.bond {
            ensure!(BOND_MODES.contains(&mode.as_str()), "--bond: {mode:?} is none of {}", BOND_MODES.join(", "));
        }
        let ssh_keys =
            text::ssh_keys(&settings.ssh_key.as_deref().map(read_text).transpose()?).map_err(of("--ssh-key"))?;
        ensure!(ssh_keys.is_some() == settings.ssh_key.is_some(), "--ssh-key: the file has no key");
        let pull_secret = settings.pull_secret.as_deref().map(read_text).transpose()?;
        pull_secret.as_ref().map(|text| PullSecret::parse(text.as_bytes())).transpose().map_err(of("--pull-secret"))?;
        let Settings { http_proxy, https_proxy, no_proxy, .. } = settings.clone();
        let proxy = text::proxy(&Some(Proxy { http_proxy, https_proxy, no_proxy })).map_err(of("the proxy"))?;
        Ok(Self { ssh_keys, pull_secret, mirrors: settings.mirror_files()?, proxy, image: settings.image()?, settings })
    }

    pub fn fill_in(&self, site: &mut Site) {
        let settings = &self.settings;
        if site.control_plane.distribution_version.is_empty() {
            site.control_plane.distribution_version = settings.openshift_version.clone().unwrap_or_default();
        }
        if let Some(policy) = &settings.upgrade_policy {
            site.control_plane.upgrade.get_or_insert_default().policy_ref = Some(LocalRef::to(policy));
        }
        let config = site.config();
        if config.base_domain.is_empty() {
            config.base_domain = settings.base_domain.clone().unwrap_or_default();
        }
        let ssh_keys = config.ssh_authorized_key.take().or(self.ssh_keys.clone());
        let proxy = config.proxy.take().or(self.proxy.clone());
        (config.ssh_authorized_key, config.proxy) = (ssh_keys.clone(), proxy.clone());
        for host in site.role_configs.values_mut().chain([&mut site.host_config]) {
            (host.ssh_authorized_key, host.proxy) = (ssh_keys.clone(), proxy.clone());
            if host.additional_ntp_sources.is_empty() {
                host.additional_ntp_sources.clone_from(&settings.ntp_sources);
            }
        }
        for host in site.hosts.iter_mut().filter(|_| settings.disable_bmc_certificate_verification) {
            host.merge_into_manifest(&json!({"spec": {"bmc": {"disableCertificateVerification": true}}}));
        }
        site.image.clone_from(&self.image);
        if !self.mirrors.is_empty() && site.config().image_registry_ref.is_none() {
            set_mirrors(site, &self.mirrors);
        }
        let is_okd = Version::parse(&site.control_plane.distribution_version).is_ok_and(|version| version.is_okd());
        match &self.pull_secret {
            Some(content) => set_pull_secret(site, content),
            None if is_okd => {}
            None => _ = site.config().pull_secret_ref.get_or_insert_with(|| LocalRef::to(PULL_SECRET)),
        }
    }
}

/// Unless the site has the content of its own.
pub fn set_pull_secret(site: &mut Site, content: &str) {
    let name = site.config().pull_secret_ref.get_or_insert_with(|| LocalRef::to(PULL_SECRET)).name.clone();
    if !super::files::has_data(site, "Secret", &name) {
        let secret = json!({"type": pull_secret::SECRET_TYPE, "stringData": {pull_secret::KEY: text::clean(content)}});
        site.data.push(site.object("v1", "Secret", &name, secret).value);
    }
}

pub fn set_mirrors(site: &mut Site, files: &BTreeMap<String, String>) {
    let name = format!("{}-mirrors", site.name);
    site.data.push(site.object("v1", "ConfigMap", &name, json!({"data": files})).value);
    site.config().image_registry_ref = Some(LocalRef::to(name));
}
