//! `generate`: the manifests of whole sites, from a host list or from another installer's files.

mod class;
mod directory;
mod files;
mod foreign;
mod input;
mod parallel;
mod rerun;
mod settings;
mod shape;
mod verify;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use crate::Outcome;
use crate::arguments::{self, Global};
use crate::output::screen::{self, Format, Screen};
use crate::site::Site;
use files::Folder;
use settings::{Common, Settings};

const UNCHANGED: &str = "nothing was written";

#[derive(clap::Args)]
pub struct Arguments {
    /// A host list as .csv or .xlsx, a ClusterInstance, or install-config.yaml and agent-config.yaml. May be repeated
    #[arg(short, long = "filename", value_name = "FILE", required = true, num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    files: Vec<PathBuf>,
    /// Write a folder for each site here [default: print them]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    to_directory: Option<PathBuf>,
    /// Only these sites
    #[arg(long = "site", value_name = "NAME", value_delimiter = ',', value_parser = arguments::name)]
    sites: Vec<String>,
    /// Consent to boot and erase the hosts for this long, up to 720h. A site that has its folder gets it only with --site
    #[arg(long, value_name = "TIME", value_parser = crate::allow_erase::period)]
    erase_for: Option<Duration>,
    /// Let sites that have a folder lose a setting or a label that is no longer given, or go back to an earlier version
    #[arg(long, requires = "to_directory")]
    allow_revert: bool,
    /// Print the Secrets too
    #[arg(long, conflicts_with = "to_directory")]
    show_secrets: bool,
    /// A YAML file with settings for all sites, named as the flags are. A flag wins over it
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    defaults: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<Outcome> {
    ensure!(global.namespace.is_none(), "each site has the namespace of its name. Leave out -n");
    let common = Common::load(&arguments.settings, arguments.defaults.as_deref())?;
    let mut read = input::read(&arguments.files, common.settings.bond.as_deref())?;
    let unknown = arguments.sites.iter().filter(|name| !read.sites.contains_key(*name));
    read.mistakes.extend(unknown.map(|name| format!("--site: the input has no site {name}")));
    read.sites.retain(|name, _| arguments.sites.is_empty() || arguments.sites.contains(name));

    let mut sites = Vec::from_iter(read.sites.into_values().map(|site| *site));
    let complete = |site: &mut Site| {
        common.fill_in(site);
        shape::complete(site);
        (shape::mistakes(site, &common, arguments.show_secrets), shape::warning(site))
    };
    for (mistakes, warning) in parallel::each_mut(&mut sites, complete)? {
        read.mistakes.extend(mistakes);
        read.warnings.extend(warning);
    }
    let erase_until = arguments.erase_for.map(|period| Timestamp::now().checked_add(period)).transpose()?;
    let erase_until = erase_until.map(|time| Timestamp::from_second(time.as_second())).transpose()?;
    let options = files::Options {
        api: common.settings.metal3_api.unwrap_or_default(),
        has_class: common.settings.class,
        erase_until,
    };
    let class = options.has_class.then(|| class::folder(options.api)).transpose()?;
    let (folders, mistakes) = verify::folders(&sites, options, class.as_ref())?;
    read.mistakes.extend(mistakes);
    read.warnings.iter().try_for_each(screen::warn)?;
    screen::refuse(&read.mistakes, UNCHANGED)?;
    ensure!(!folders.is_empty(), "the input has no site");

    let folders = Vec::from_iter(class.into_iter().chain(folders));
    let outcome = match &arguments.to_directory {
        Some(path) => {
            let (renews_consent, may_revert) = (!arguments.sites.is_empty(), arguments.allow_revert);
            directory::write(path, &folders, directory::Options { renews_consent, may_revert })?
        }
        None => print(&folders, arguments.show_secrets, global.output)?,
    };
    missing_secrets(&sites).map(screen::warn).transpose()?;
    Ok(outcome)
}

fn print(folders: &[Folder], with_secrets: bool, format: Option<Format>) -> Result<Outcome> {
    if !with_secrets && folders.iter().any(|folder| folder.secrets.is_some()) {
        screen::warn("the Secrets are not printed. Use --to-directory, or --show-secrets")?;
    }
    let texts = folders.iter().flat_map(|folder| {
        folder.files.iter().map(|file| &file.text).chain(folder.secrets.iter().filter(|_| with_secrets))
    });
    if format == Some(Format::Json) {
        let objects =
            texts.map(|text| crate::check::yaml::objects("the output", text.as_bytes())).collect::<Result<Vec<_>>>()?;
        Screen::stdout().data(Format::Json, &json!({"apiVersion": "v1", "kind": "List", "items": objects.concat()}))?;
    } else {
        let mut out = std::io::BufWriter::new(std::io::stdout().lock());
        texts.into_iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
        out.flush()?;
    }
    Ok(Outcome::Fine)
}

fn missing_secrets(sites: &[Site]) -> Option<String> {
    let mut missing = sites.iter().flat_map(|site| {
        let logins = site.hosts.iter().filter(|host| host.login.is_none()).map(|host| host.secret_name());
        let named = site.control_plane.pull_secret().map(str::to_owned).into_iter().chain(logins);
        named.filter(|name| !files::has_data(site, "Secret", name)).map(|name| format!("{}/{name}", site.namespace))
    });
    let first = missing.next()?;
    Some(match missing.count() {
        0 => format!("the content of Secret {first} was not given. Create it on the management cluster"),
        more => format!(
            "the contents of Secret {first} and {more} more were not given. Create them on the management cluster"
        ),
    })
}
