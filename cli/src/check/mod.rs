//! `check`: finds the mistakes in manifests, without a cluster.

mod addresses;
mod annotations;
mod bmc;
mod clusters;
mod copies;
mod derived_names;
mod document;
mod erasing;
pub mod findings;
mod gitops;
mod go_template;
mod hosts;
pub mod input;
mod inventory;
mod known_kinds;
mod kubectl;
mod kustomize;
mod names;
mod openapi;
mod provider_checks;
mod references;
mod suitability;
mod topology;
pub mod yaml;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use crate::Outcome;
use crate::arguments::Global;
use crate::output::screen::{self, Screen};
use crate::output::text::{Line, Tone, counted, paragraph};
use findings::{Finding, Findings, Severity};
use inventory::InputObjects;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, a directory of .yaml, .yml and .json files, or - for standard input. May be repeated
    #[arg(short, long = "filename", value_name = "FILE|DIR|-", required = true, num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    files: Vec<PathBuf>,
    /// Read directories within directories too
    #[arg(short = 'R', long)]
    recursive: bool,
}

#[derive(Serialize)]
struct Report {
    objects: usize,
    errors: usize,
    warnings: usize,
    /// Findings beyond the limit.
    #[serde(rename = "leftOut")]
    left_out: usize,
    findings: Vec<Finding>,
    notes: Vec<Finding>,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let sources = input::read(&arguments.files, arguments.recursive)?;
    let report = examine(&sources, global.namespace.as_deref().unwrap_or_default(), &known_kinds::KnownKinds::new()?);
    ensure!(report.objects + report.errors > 0, "the input holds no Kubernetes object");
    for path in arguments.files.iter().filter(|path| !arguments.recursive && input::has_directories(path)) {
        screen::warn(format!("the directories in {} were not read. Add -R to check them too", path.display()))?;
    }
    let mut screen = Screen::stdout();
    let width = screen.width();
    screen.either(global.output, &report, || lines(&report, width))?;
    Ok(Outcome::fine_if(report.errors == 0))
}

/// Finds the errors in manifests that another command has made.
pub struct Verifier(known_kinds::KnownKinds);

impl Verifier {
    pub fn new() -> Result<Self> {
        known_kinds::KnownKinds::new().map(Self)
    }

    pub fn errors(&self, sources: &[input::InputFile]) -> Vec<Finding> {
        examine(sources, "", &self.0).findings.into_iter().filter(|it| it.severity == Severity::Error).collect()
    }
}

fn examine(sources: &[input::InputFile], namespace: &str, known_kinds: &known_kinds::KnownKinds) -> Report {
    let mut findings = Findings::default();
    let mut inventory = InputObjects::read(sources, namespace, known_kinds, &mut findings);
    let objects = inventory.count();
    topology::expand(&mut inventory, known_kinds, &mut findings);
    let (demands, sites) = clusters::check(&inventory, known_kinds, &mut findings);
    copies::check_references(&inventory, &mut findings);
    addresses::check(&inventory, &demands, &sites, &mut findings);
    derived_names::check(&inventory, &mut findings);
    hosts::check(&inventory, &demands, &mut findings);
    erasing::check(&inventory, &demands, Timestamp::now(), &mut findings);
    let left_out = findings.left_out();
    let (notes, findings): (Vec<_>, Vec<_>) =
        findings.finish().into_iter().partition(|it| it.severity == Severity::Note);
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    Report { objects, errors, warnings: findings.len() - errors, left_out, findings, notes }
}

fn lines(report: &Report, width: Option<usize>) -> Vec<Line> {
    let mut lines = Vec::new();
    for Finding { file, line, severity, object, field, problem, fix } in report.findings.iter().chain(&report.notes) {
        let (tone, word) = match severity {
            Severity::Error => (Tone::Bad, "error"),
            Severity::Warning => (Tone::Warning, "warning"),
            Severity::Note => (Tone::Plain, "note"),
        };
        // The form that editors and CI systems turn into a link.
        let start = Line::new(Tone::Strong, format!("{file}:{line}: ")).with(tone, format!("{word}: "));
        if field.is_empty() {
            lines.push(start.with(Tone::Plain, problem));
        } else if width.is_none() {
            lines.push(start.with(Tone::Plain, format!("{object}: {field}: {problem}")));
        } else {
            lines.push(start.with(Tone::Plain, object));
            lines.extend(paragraph(Line::plain("  "), &format!("{field}: {problem}"), width));
        }
        if !fix.is_empty() {
            lines.extend(paragraph(Line::new(Tone::Faint, "  fix: "), fix, width));
        }
    }
    let counts = [(report.objects, "object"), (report.errors, "error"), (report.warnings, "warning")];
    let [objects, errors, warnings] = counts.map(|(count, noun)| counted(count, noun));
    let tone = if report.errors == 0 { Tone::Good } else { Tone::Bad };
    let more =
        if report.left_out == 0 { String::new() } else { format!(", and {} more that are left out", report.left_out) };
    lines.push(Line::new(tone, format!("Checked {objects}: {errors}, {warnings}{more}")));
    lines
}
