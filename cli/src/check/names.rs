//! The names of objects, as the API server and Cluster API's webhooks judge them.

use openshift_agent_api::check::text::{is_dns_label, is_object_name};
use openshift_agent_api::meta::LABEL_LIMIT;

use super::document::Document;
use super::findings::Findings;

pub fn check_name(document: &Document, findings: &mut Findings) {
    let name = &document.name;
    if !is_object_name(name) && document.text("metadata.generateName").is_empty() {
        let fix = "Use at most 253 lower-case letters, digits, hyphens and dots";
        findings.error(document, "metadata.name", &format!("{name:?} is no valid name"), fix);
    } else if name.len() > LABEL_LIMIT && matches!(document.kind.as_str(), "Cluster" | "MachineDeployment") {
        let fix = format!("Use at most {LABEL_LIMIT} characters");
        findings.error(document, "metadata.name", "is too long for the labels that Cluster API puts it in", &fix);
    }
}

pub fn check_namespace(document: &Document, findings: &mut Findings) {
    let field = if document.kind == "Namespace" { "metadata.name" } else { "metadata.namespace" };
    let name = document.text(field);
    if !name.is_empty() && !is_dns_label(name) {
        let fix = "Use at most 63 lower-case letters, digits and inner hyphens";
        findings.error(document, field, &format!("{name:?} is no valid name of a namespace"), fix);
    }
}
