use std::process::ExitCode;

use clap::Parser;
use openshift_agent_controlplane::ControlPlanes;
use openshift_agent_installer::rest;
use openshift_agent_runtime::process::{self, flags};

/// The Cluster API control plane provider for OpenShift on bare metal.
#[derive(Parser)]
#[command(version)]
struct Command {
    #[command(flatten)]
    flags: flags::Flags,
    #[command(flatten)]
    options: rest::Options,
}

fn main() -> ExitCode {
    let Command { flags, options } = Command::parse_from(flags::arguments());
    process::run(env!("CARGO_BIN_NAME"), &flags, |hub, registry| {
        Ok(ControlPlanes::with_options(hub, registry, options))
    })
}
