use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Parser};
use openshift_agent_bootstrap::Bootstrap;
use openshift_agent_installer::kube_api::Addresses;
use openshift_agent_installer::rest;
use openshift_agent_runtime::process::{self, flags};

/// The Cluster API bootstrap provider for OpenShift on bare metal.
#[derive(Parser)]
#[command(version)]
struct Command {
    #[command(flatten)]
    flags: flags::Flags,
    #[command(flatten)]
    addresses: Addresses,
    #[command(flatten)]
    options: rest::Options,
    /// Your word that Metal3 makes a live ISO a one-time boot, where its baremetal-operator does not show that.
    #[arg(long, env = "LIVE_ISO_BOOTS_ONCE", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "false", default_missing_value = "true", value_parser = BoolishValueParser::new())]
    live_iso_boots_once: bool,
}

fn main() -> ExitCode {
    let Command { flags, addresses, options, live_iso_boots_once } = Command::parse_from(flags::arguments());
    process::run(env!("CARGO_BIN_NAME"), &flags, |hub, _| {
        Ok(Bootstrap::new(hub, addresses.complete(flags.own_namespace.as_deref())?, options, live_iso_boots_once))
    })
}
