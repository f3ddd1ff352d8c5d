//! Turns what the providers' checks say into findings: each gets a line and a fix.

use std::cmp::Reverse;

use openshift_agent_api::check::installable::Verdict;
use openshift_agent_api::check::{Location, Problem, Problems};
use openshift_agent_api::keys;

use super::document::Document;
use super::findings::{Findings, Severity};
use super::known_kinds::KnownKinds;
use super::openapi;
use crate::field::Field;

/// Of one check of one object. Finding the line of each takes a look at all of a list's entries.
const MOST_PROBLEMS: usize = 100;

/// For a problem that has no fix of its own. Where this has none either, the field's description serves.
fn usual_fix(location: &Location) -> Option<&'static str> {
    match location {
        Location::ClusterField(_) => Some(
            "Correct it. Usual ranges are 10.128.0.0/14 or fd01::/48 for pods, and 172.30.0.0/16 or fd02::/112 for services",
        ),
        Location::Field(field) if field.ends_with(".sshAuthorizedKey") => {
            Some("Paste the whole line from a file such as ~/.ssh/id_ecdsa.pub")
        }
        Location::Field(field) if field.ends_with(".proxy") => {
            Some("Write http://HOST:PORT, with USER:PASSWORD@ before the host if need be")
        }
        Location::Annotation(keys::DISCOVERY_IGNITION | keys::HOST_IGNITION) => {
            Some("Write an Ignition config of version 3.1.0 or 3.2.0, as JSON. Butane can make one")
        }
        Location::Annotation(keys::INSTALL_CONFIG_OVERRIDE) => {
            Some("Write one JSON object with fields of OpenShift's install-config")
        }
        _ => None,
    }
}

/// What a check of the providers was run on.
pub struct Subject<'a> {
    pub document: &'a Document,
    /// The field that holds the annotations which the check read.
    pub annotations: &'a str,
    pub cluster: Option<&'a Document>,
}

impl Subject<'_> {
    pub fn report_verdict(&self, verdict: Verdict, known_kinds: &KnownKinds, findings: &mut Findings) {
        self.report(Severity::Error, verdict.refusals, known_kinds, findings);
        self.report(Severity::Warning, verdict.warnings, known_kinds, findings);
    }

    pub fn report(&self, severity: Severity, problems: Problems, known_kinds: &KnownKinds, findings: &mut Findings) {
        for Problem { location, message, fix, depends_on_cluster } in problems.0.into_iter().take(MOST_PROBLEMS) {
            // Without the Cluster, its networks were taken to be the defaults, which they may not be.
            if depends_on_cluster && self.cluster.is_none() {
                continue;
            }
            let (document, fields) = self.fields(&location);
            if fields.iter().any(|field| document.set_aside.iter().any(|aside| aside.touches(field))) {
                continue;
            }
            let at = most_exact(document, fields, &message);
            let described = || openapi::description(known_kinds.stored(&document.kind)?.1, &at);
            let fix = match fix.or(usual_fix(&location)) {
                Some(fix) => fix.to_owned(),
                None => format!("Correct it. {}", described().unwrap_or_default()),
            };
            findings.add(severity, document, &at, &message, &fix);
        }
    }

    fn fields(&self, location: &Location) -> (&Document, Vec<Field>) {
        match location {
            Location::Field(field) => (self.document, vec![field.as_str().into()]),
            Location::Fields(fields) => (self.document, fields.map(Field::from).into()),
            Location::Annotation(key) => (self.document, vec![Field::from(self.annotations).child(key)]),
            Location::ClusterField(field) => (self.cluster.unwrap_or(self.document), vec![(*field).into()]),
        }
    }
}

/// The entry whose value the message quotes first, or else the first field that is set.
pub fn most_exact(document: &Document, fields: Vec<Field>, message: &str) -> Field {
    let values = fields.iter().flat_map(|field| field.texts(&document.value)).filter(|(_, text)| text.len() > 2);
    let quoted =
        values.filter_map(|(field, text)| Some((message.find(text.trim())?, Reverse(text.len()), field))).min();
    let set = || fields.iter().find(|field| field.of(&document.value).is_some()).or(fields.first()).cloned();
    quoted.map(|(.., field)| field).or_else(set).unwrap_or_default()
}
