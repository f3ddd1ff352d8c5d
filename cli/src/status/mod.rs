//! `status`: one cluster and what it is waiting for, or the fleet.

mod advice;
mod fleet;
mod policy;
mod report;
mod snapshot;
#[cfg(test)]
mod tests;
mod verdict;
pub mod view;
mod watch;

use std::time::Duration;

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use crate::Outcome;
use crate::arguments::{self, Global};
use crate::hub::Hub;
use crate::hub::watches::Watches;
use crate::output::screen::Screen;

pub use report::Report;
pub use snapshot::Snapshot;
use view::Room;
pub use watch::{Goal, Watch};

#[derive(clap::Args)]
pub struct Arguments {
    /// Without one, all clusters are listed, problems first
    #[arg(value_parser = arguments::name)]
    pub cluster: Option<String>,
    /// Show the waves of this upgrade policy. A watch ends when nothing is left to do, or when the policy halts
    #[arg(long, value_name = "NAME", value_parser = arguments::name, conflicts_with = "cluster")]
    policy: Option<String>,
    /// Keep showing it: one cluster until it is ready, and a list until Ctrl-C
    #[arg(short, long)]
    watch: bool,
    /// Stop watching after this long, such as 90m [default: never]
    #[arg(long, requires = "watch", value_parser = arguments::duration)]
    timeout: Option<Duration>,
}

/// A list, where `jq` users look for one.
#[derive(Serialize)]
pub struct Items<'a, T> {
    pub items: &'a [T],
}

struct Ready;

impl Goal for Ready {
    fn outcome(&self, _: &Snapshot, report: &Report) -> Option<Result<String>> {
        report.waiting_for.is_none().then(|| Ok(format!("{} is ready.", report.name)))
    }
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let (mut screen, scope) = (Screen::stdout(), hub.scope(global));
    let room = Room { width: screen.width(), height: None };
    if let Some(name) = &arguments.policy {
        let watch = Watch { screen, format: global.output, timeout: arguments.timeout.unwrap_or_default() };
        return watch.policy(hub, name, arguments.watch).await;
    }
    if arguments.watch {
        let watch = Watch { screen, format: global.output, timeout: arguments.timeout.unwrap_or_default() };
        return match &arguments.cluster {
            Some(name) => watch.cluster(hub, name, &Ready).await,
            None => watch.fleet(hub, scope).await,
        };
    }
    if let Some(name) = &arguments.cluster {
        let report = Report::new(&Snapshot::read(hub, name).await?, Timestamp::now());
        screen.either(global.output, &report, || view::cluster(&report, room))?;
        return Ok(Outcome::fine_if(!report.has_problem()));
    }
    let reports = fleet::Fleet::open(hub, scope, &mut Watches::new(false)).await?.reports().await?;
    if reports.is_empty() && global.output.is_none() {
        return nothing_found("cluster", scope);
    }
    screen.either(global.output, &Items { items: &reports }, || view::fleet(&reports, scope.is_none(), room))?;
    Ok(Outcome::fine_if(!reports.iter().any(Report::has_problem)))
}

pub fn nothing_found(what: &str, scope: Option<&str>) -> Result<Outcome> {
    let place =
        scope.map(|namespace| format!(" in the namespace {namespace}. -A looks in all namespaces")).unwrap_or_default();
    Screen::stderr().say(format!("There is no {what}{place}."))?;
    Ok(Outcome::Fine)
}
