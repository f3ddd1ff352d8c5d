//! What a fleet's providers cost over a stretch of time.

use std::{collections::BTreeMap, time::Instant};

use anyhow::Result;

use super::{
    fleet::{Fleet, REGISTRY_USER},
    usage::Usage,
};
use crate::providers::ApiRequest;

pub struct Meter<'a> {
    fleet: &'a Fleet<'a>,
    began: Instant,
    before: Usage,
    lookups: usize,
}

fn lookups(fleet: &Fleet) -> usize {
    // The first request of each lookup is anonymous.
    [REGISTRY_USER, ""].iter().map(|user| fleet.lab.registry.requests_by(user)).sum()
}

/// With Events, and with those that were refused.
pub fn writes(requests: &[ApiRequest]) -> usize {
    requests.iter().filter(|it| !["GET", "WATCH"].contains(&it.verb.as_str())).count()
}

/// As in `machines/status`.
fn resource(request: &ApiRequest) -> String {
    let parts: Vec<_> = request.path.split('/').skip(if request.path.starts_with("/apis/") { 4 } else { 3 }).collect();
    match parts.strip_prefix(&["namespaces"]).and_then(|rest| rest.get(1..)).unwrap_or(&parts) {
        [resource, _, part] => format!("{resource}/{part}"),
        [resource, ..] => (*resource).to_owned(),
        [] => "discovery".to_owned(),
    }
}

impl<'a> Meter<'a> {
    pub fn start(fleet: &'a Fleet<'a>) -> Result<Self> {
        Ok(Self { before: fleet.usage()?, ..Self::across_start(fleet) })
    }

    /// For processes that are yet to start.
    pub fn across_start(fleet: &'a Fleet<'a>) -> Self {
        fleet.take_requests();
        Self { fleet, began: Instant::now(), before: Usage::default(), lookups: lookups(fleet) }
    }

    /// Counts are printed per `clusters`.
    pub fn print(self, title: &str, clusters: usize) -> Result<()> {
        let (usage, requests, seconds) =
            (self.fleet.usage()?, self.fleet.take_requests(), self.began.elapsed().as_secs_f64());
        let (cpu, each) = ((usage.cpu - self.before.cpu).as_secs_f64(), |count: usize| count as f64 / clusters as f64);
        let writes = writes(&requests);
        println!("{title}: {seconds:.0} s");
        println!(
            "  CPU       {cpu:.2} s, {:.1} ms a cluster, {:.2}% of a core",
            cpu * 1000.0 * each(1),
            cpu * 100.0 / seconds
        );
        println!("  memory    {:.1} MiB, at most {:.1} MiB", usage.resident_mib, usage.peak_mib);
        println!("  registry  {} requests", lookups(self.fleet) - self.lookups);
        println!("  API       {} requests, {writes} writes, {:.1} writes a cluster", requests.len(), each(writes));
        let mut counts = BTreeMap::<_, usize>::new();
        for request in &requests {
            let refusal = if request.status >= 400 { format!(" ({})", request.status) } else { String::new() };
            *counts.entry(format!("{:<6} {}{refusal}", request.verb, resource(request))).or_default() += 1;
        }
        for (what, count) in counts.into_iter().filter(|(_, count)| each(*count) >= 0.05) {
            println!("    {:>6.1}  {what}", each(count));
        }
        Ok(())
    }
}
