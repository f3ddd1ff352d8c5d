//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use openshift_agent_api::check::text::is_dns_name;

use crate::generate;
use crate::output::screen::Format;
use crate::{adopt, credentials, reinstall};
use crate::{allow_erase, check, doctor, gather, nodegroup, status, upgrade};

pub const NAME: &str = "clusterctl-openshift";

/// Checks the manifests of OpenShift clusters on Cluster API, and shows and changes the clusters
#[derive(Parser)]
#[command(name = NAME, version)]
#[command(after_help = "Exit status: 0 if all is fine, 1 if a problem was found or a wait failed, 2 for wrong usage.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// The management cluster's kubeconfig [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, global = true, alias = "kubeconfig-context")]
    pub context: Option<String>,
    /// The namespace [default: the context's]
    #[arg(short, long, global = true, value_parser = name)]
    pub namespace: Option<String>,
    /// All namespaces, for doctor, upgrade and lists
    #[arg(short = 'A', long, global = true)]
    pub all_namespaces: bool,
    /// Print data in place of text
    #[arg(short, long, global = true, value_name = "FORMAT")]
    pub output: Option<Format>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the manifests of sites from a host list or another installer's files, without a cluster
    Generate(Box<generate::Arguments>),
    /// Find the mistakes in manifests, without a cluster
    Check(check::Arguments),
    /// Check that a management cluster can install OpenShift
    Doctor(doctor::Arguments),
    /// Show a cluster and what it is waiting for, or all clusters
    Status(status::Arguments),
    /// Show the disks that a cluster would erase, and allow that for a while
    AllowErase(allow_erase::Arguments),
    /// Take over a cluster that already runs, without touching its hosts
    Adopt(adopt::Arguments),
    /// Wipe an installed cluster's hosts, and install it again from its spec
    Reinstall(reinstall::Arguments),
    /// Show a cluster's URLs and kubeadmin password, or write its kubeconfig
    Credentials(credentials::Arguments),
    /// List, add, scale and delete groups of workers
    #[command(subcommand, visible_alias = "ng", alias = "nodegroups")]
    Nodegroup(Box<nodegroup::Command>),
    /// Upgrade clusters in place, or list their available updates
    Upgrade(upgrade::Arguments),
    /// Write an archive for a bug report, with no secret in it
    Gather(gather::Arguments),
    /// Print a shell's completion script
    Completion { shell: clap_complete::Shell },
}

impl Arguments {
    pub fn parse_or_exit() -> Self {
        let arguments = Self::parse();
        let names_a_cluster = match &arguments.command {
            Command::Status(status) => status.cluster.is_some(),
            Command::Upgrade(upgrade) => upgrade.cluster.is_some(),
            Command::Nodegroup(command) => !matches!(**command, nodegroup::Command::List { cluster: None }),
            Command::AllowErase(_)
            | Command::Adopt(_)
            | Command::Reinstall(_)
            | Command::Credentials(_)
            | Command::Gather(_) => true,
            Command::Generate(_) | Command::Check(_) | Command::Doctor(_) | Command::Completion { .. } => false,
        };
        if let Command::Upgrade(upgrade) = &arguments.command
            && !names_a_cluster
        {
            if upgrade.selector.is_none() && !arguments.global.all_namespaces {
                Self::command()
                    .error(ErrorKind::MissingRequiredArgument, "name a cluster, or select some with -l or -A")
                    .exit();
            }
            if upgrade.options.wait {
                Self::command()
                    .error(ErrorKind::ArgumentConflict, "--wait is for one cluster. Use status --policy NAME --watch")
                    .exit();
            }
        }
        if names_a_cluster && arguments.global.all_namespaces {
            let message = "a cluster cannot be looked up by name in all namespaces. Use -n in place of -A";
            Self::command().error(ErrorKind::ArgumentConflict, message).exit();
        }
        arguments
    }
}

/// Names become parts of URLs and selectors.
pub fn name(text: &str) -> Result<String, &'static str> {
    is_dns_name(text).then(|| text.to_owned()).ok_or("a name has lower-case letters, digits, hyphens and dots")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|duration| !duration.is_negative());
    parsed.map(Duration::from).ok_or("write a time with the unit s, m or h, such as 90s, 45m or 1h30m. A day is 24h")
}
