//! `gather`: one archive for a bug report.

mod installer_events;
mod objects;
mod scrub;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use flate2::{Compression, write::GzEncoder};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use crate::Outcome;
use crate::arguments::{self, Global, NAME};
use crate::hub::{self, Hub};
use crate::output::screen::{self, Format, Screen};
use crate::output::text::{Line, counted};
use crate::status::{Report, Snapshot, view};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = arguments::name)]
    cluster: String,
    /// The archive to write, which must not exist [default: CLUSTER-TIME.tar.gz]
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Further CA certificates, as PEM, for reading the events of an installer on the management cluster
    #[arg(long, value_name = "FILE")]
    installer_ca: Option<PathBuf>,
}

#[derive(Serialize)]
struct Summary {
    file: PathBuf,
    objects: usize,
    /// What could not be read, and why.
    missing: Vec<String>,
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let (name, now) = (&arguments.cluster, Timestamp::now());
    let cluster = hub.cluster(name).await?;
    let extra_ca = arguments
        .installer_ca
        .as_ref()
        .map(|path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display())));
    let extra_ca = extra_ca.transpose()?.unwrap_or_default();
    // A broken management cluster is what the archive is for, so what cannot be read is only noted.
    let (mut files, mut missing) = (BTreeMap::new(), Vec::new());
    let (objects, events) = objects::collect(hub, &cluster, &mut missing).await;
    for object in &objects {
        files.insert(format!("objects/{}/{}.yaml", object.resource.kind, object.name()), scrubbed(&object.value)?);
    }
    files.insert("events.yaml".to_owned(), scrubbed(&events)?);
    match installer_events::read(hub, &objects, &extra_ca).await.context("the installer's events") {
        Ok(events) => drop(files.insert("installer-events.yaml".to_owned(), scrubbed(&events)?)),
        Err(error) => missing.push(error),
    }
    match Snapshot::read(hub, name).await.context("the status") {
        Ok(seen) => {
            let lines = view::cluster(&Report::new(&seen, now), Default::default());
            files.insert("status.txt".to_owned(), lines.iter().map(|line| scrub::text(&line.text()) + "\n").collect());
        }
        Err(error) => missing.push(error),
    }
    let missing: Vec<_> = missing.iter().map(|error| Line::plain(scrub::text(&hub::explain(error))).text()).collect();
    let about = format!("{NAME} {} gathered {}/{name} at {now:.0}.\n", env!("CARGO_PKG_VERSION"), hub.namespace);
    files.insert(
        "about.txt".to_owned(),
        missing.iter().fold(about, |about, cause| format!("{about}Missing: {cause}\n")),
    );

    let stem = format!("{name}-{}", now.strftime("%Y%m%d-%H%M%S"));
    let file = arguments.file.clone().unwrap_or_else(|| format!("{stem}.tar.gz").into());
    let bytes = archive(&stem, &files, now)?;
    File::create_new(&file)
        .and_then(|mut it| it.write_all(&bytes))
        .with_context(|| format!("cannot write {}", file.display()))?;
    missing.iter().try_for_each(|cause| screen::warn(format!("left out: {cause}")))?;
    let said = format!(
        "Wrote {}: {} and {}",
        file.display(),
        counted(objects.len(), "object"),
        counted(events.len(), "Event")
    );
    Screen::stdout()
        .either(global.output, &Summary { file, objects: objects.len(), missing }, || vec![Line::plain(said)])?;
    Ok(Outcome::Fine)
}

fn scrubbed(content: &impl Serialize) -> Result<String> {
    screen::serialized(Format::Yaml, &scrub::value(serde_json::to_value(content)?))
}

fn archive(directory: &str, files: &BTreeMap<String, String>, now: Timestamp) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(now.as_second().unsigned_abs());
        archive.append_data(&mut header, format!("{directory}/{path}"), content.as_bytes())?;
    }
    Ok(archive.into_inner()?.finish()?)
}
