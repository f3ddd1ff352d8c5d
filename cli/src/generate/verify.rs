//! Makes each site's files and puts them through `check`, whose errors are told in the terms of the input.

use anyhow::Result;

use super::files::{self, Folder, Options};
use crate::check::Verifier;
use crate::check::findings::Finding;
use crate::check::input::InputFile;
use crate::site::Site;

/// Checked together, so that the class is parsed once for them all and little is in memory.
const SITES_AT_ONCE: usize = 100;

/// A part of an object's field, and the column that it comes from. The first that fits counts.
const COLUMNS: [(&str, &str); 14] = [
    ("apiVIPs", "api_vip"),
    ("ingressVIPs", "ingress_vip"),
    ("baseDomain", "base_domain"),
    ("distributionVersion", "version"),
    ("clusterName", "site"),
    ("replicas", "role"),
    ("arbiter", "role"),
    ("spec.bmc", "bmc"),
    ("MACAddress", "mac"),
    ("macAddress", "mac"),
    ("rootDeviceHints", "disk"),
    ("routes", "gateway"),
    ("dns-resolver", "dns"),
    ("interfaces", "address"),
];

/// `None` if it follows from a mistake that has been told.
fn told(site: &Site, file: &str, Finding { object, field, problem, fix, .. }: &Finding) -> Option<String> {
    let column = COLUMNS.into_iter().find(|(part, _)| field.contains(part)).map(|(_, column)| column);
    let faulty = &site.origin.faulty;
    let is_about_one_host = |column: &&str| !["role", "site"].contains(column) && !faulty.contains(column);
    if !faulty.is_empty()
        && (column.filter(is_about_one_host).is_none() || ["site", "host", "role"].iter().any(|it| faulty.contains(it)))
    {
        return None;
    }
    let row = site.hosts.iter().find(|host| files::host_file(&host.name) == file).and_then(|host| host.row);
    Some(match column.and_then(|column| site.origin.place(column, row)) {
        Some(place) => format!("{place}: {problem}. {fix}"),
        None => format!("{}: site {}: in its {object}, {field}: {problem}. {fix}", site.origin.file, site.name),
    })
}

fn sources(folder: &Folder) -> impl Iterator<Item = InputFile> {
    let files = folder
        .files
        .iter()
        .map(|file| (file.name.as_str(), &file.text))
        .chain(folder.secrets.iter().map(|text| ("secrets", text)));
    files.map(|(name, text)| InputFile {
        name: format!("{}/{name}", folder.name),
        bytes: text.clone().into(),
        surprise: None,
    })
}

fn share(sites: &[Site], options: Options, class: Option<&Folder>) -> Result<(Vec<Folder>, Vec<String>)> {
    let (verifier, mut all, mut mistakes) = (Verifier::new()?, Vec::new(), Vec::new());
    for sites in sites.chunks(SITES_AT_ONCE) {
        let folders = sites.iter().map(|site| files::of(site, options)).collect::<Result<Vec<_>>>()?;
        for finding in verifier.errors(&Vec::from_iter(class.into_iter().chain(&folders).flat_map(sources))) {
            let (folder, file) = finding.file.split_once('/').unwrap_or_default();
            match sites.iter().find(|site| site.name == folder) {
                Some(site) => mistakes.extend(told(site, file, &finding)),
                None => mistakes.push(format!("{}: {}: {}", finding.object, finding.field, finding.problem)),
            }
        }
        for site in sites.iter().filter(|_| options.has_class) {
            let lacks = |field| {
                format!(
                    "{}: site {}: the class has no variable for {field}. Leave out --class",
                    site.origin.file, site.name
                )
            };
            mistakes.extend(super::class::cluster(site).1.into_iter().map(lacks));
        }
        all.extend(folders);
    }
    Ok((all, mistakes))
}

/// The folders in the order of the sites, and the mistakes.
pub fn folders(sites: &[Site], options: Options, class: Option<&Folder>) -> Result<(Vec<Folder>, Vec<String>)> {
    let shares = super::parallel::shares(sites, |sites| share(sites, options, class))?;
    let (folders, mistakes): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
    Ok((folders.into_iter().flatten().collect(), mistakes.concat()))
}
