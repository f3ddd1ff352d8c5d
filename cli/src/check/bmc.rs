//! A BareMetalHost's BMC. With a wrong address or login the host never registers, and Metal3 passes it over.

use openshift_agent_api::formats::bmc::Bmc;

use super::document::Document;
use super::findings::Findings;
use super::inventory::InputObjects;
use super::references::stored_secret;
use crate::field::Field;

pub const ADDRESS: &str = "spec.bmc.address";

/// Returns the system that the address leads to.
pub fn check(inventory: &InputObjects, host: &Document, findings: &mut Findings) -> Option<String> {
    if let Some(secret) = inventory.follow(host, "spec.bmc.credentialsName", "Secret", findings) {
        check_login(secret, findings);
    }
    let address = Field::from(ADDRESS).of(&host.value)?.as_str()?;
    if address.contains('@') {
        let fix = "Take it out, and keep it out of Git. Metal3 reads the login from the Secret in credentialsName";
        findings.warning(host, ADDRESS, "has a login in it", fix);
    }
    let fix = || format!("Write SCHEME://HOST/PATH, with one of {}", Vec::from_iter(Bmc::drivers()).join(", "));
    let bmc = Bmc::parse(address).inspect_err(|cause| findings.error(host, ADDRESS, cause, &fix())).ok()?;
    if bmc.is_dropped() {
        findings.warning(
            host,
            ADDRESS,
            &format!("only some builds of Metal3 still have the scheme {}", bmc.driver),
            &fix(),
        );
    }
    Some(bmc.system)
}

fn check_login(document: &Document, findings: &mut Findings) {
    let Some(data) = stored_secret(document, findings).and_then(|secret| secret.data) else { return };
    let list = if document.value.get("stringData").is_some() { "stringData" } else { "data" };
    for key in ["username", "password"] {
        // A value that is there and did not decode has been reported.
        let is_written = |list: &str| Field::from(list).child(key).of(&document.value).is_some_and(|it| !it.is_null());
        let is_undecoded = !data.contains_key(key) && (is_written("data") || is_written("stringData"));
        if !is_undecoded && data.get(key).is_none_or(|value| value.0.trim_ascii().is_empty()) {
            let problem = format!("has no {key}, so Metal3 cannot register the hosts that use it");
            findings.error(document, list, &problem, "Set the keys username and password, each in quotes");
        }
    }
}
