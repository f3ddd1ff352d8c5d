//! `clusterctl-openshift`, a clusterctl plugin that also runs alone.

mod adopt;
mod allow_erase;
mod arguments;
mod check;
mod credentials;
mod doctor;
mod field;
mod gather;
mod generate;
mod hub;
mod nodegroup;
mod output;
mod reinstall;
mod release;
mod site;
mod status;
mod upgrade;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use arguments::{Arguments, Command};
use hub::Hub;
use output::screen::Screen;
use output::text::{Line, Tone};

/// `generate` and `check` spend much of their time on small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Fine,
    /// A problem was found, or a wait failed. It has been shown.
    Problem,
}

impl Outcome {
    pub fn fine_if(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::Problem }
    }
}

fn main() -> ExitCode {
    match run(Arguments::parse_or_exit()) {
        Ok(Outcome::Fine) => ExitCode::SUCCESS,
        Ok(Outcome::Problem) => ExitCode::FAILURE,
        Err(error) => {
            // As with `| head`, whoever was reading has seen enough.
            if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) {
                Screen::stderr().print(&[Line::new(Tone::Bad, "error: ").with(Tone::Plain, hub::explain(&error))]).ok();
            }
            ExitCode::FAILURE
        }
    }
}

#[tokio::main]
async fn run(Arguments { command, global }: Arguments) -> Result<Outcome> {
    rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
    let hub = || Hub::connect(&global);
    match &command {
        Command::Check(arguments) => check::run(arguments, &global),
        Command::Generate(arguments) => generate::run(arguments, &global),
        Command::Doctor(arguments) => doctor::run(&hub().await?, arguments, &global).await,
        Command::Status(arguments) => status::run(&hub().await?, arguments, &global).await,
        Command::AllowErase(arguments) => allow_erase::run(&hub().await?, arguments, &global).await,
        Command::Adopt(arguments) => adopt::run(&hub().await?, arguments, &global).await,
        Command::Reinstall(arguments) => reinstall::run(&hub().await?, arguments, &global).await,
        Command::Credentials(arguments) => credentials::run(&hub().await?, arguments, &global).await,
        Command::Nodegroup(command) => nodegroup::run(&hub().await?, command, &global).await,
        Command::Upgrade(arguments) => upgrade::run(&hub().await?, arguments, &global).await,
        Command::Gather(arguments) => gather::run(&hub().await?, arguments, &global).await,
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), arguments::NAME, &mut script);
            // For bash, clap_complete spells the hyphen of our name in two ways, and then matches no subcommand.
            let script = String::from_utf8(script)?.replace("clusterctl__subcmd__openshift", "clusterctl__openshift");
            std::io::stdout().write_all(script.as_bytes())?;
            Ok(Outcome::Fine)
        }
    }
}
