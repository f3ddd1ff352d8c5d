//! The `METADATA_` variables of a Metal3 host, as its config drive would have them. A live ISO has no such drive.

use std::collections::BTreeMap;

use openshift_agent_api::check::host::NodeSettings;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::Wait;
use serde_json::Value;

use crate::observed::Joining;

pub type Variables = BTreeMap<String, String>;

const KEY: &str = "metaData";

/// `None` where only the host itself can know them.
pub fn variables(joining: &Joining, node: &NodeSettings) -> Result<Option<Variables>, Wait> {
    let Some((metal3, host)) = joining.metal3.as_ref().and_then(|metal3| Some((metal3, metal3.host.as_ref()?))) else {
        return Ok(None);
    };
    let mut variables = host.default_metadata();
    let reference = host.spec.meta_data.as_ref().filter(|secret| !secret.name.is_empty());
    if let Some(reference) = reference.filter(|_| node.templates().next().is_some()) {
        let data = metal3.metadata.as_ref().and_then(|secret| secret.data.as_ref()?.get(KEY));
        let fields = data.and_then(|yaml| parse(&yaml.0)).ok_or_else(|| {
            let (secret, host) = (&reference.name, host.name());
            Wait::new(
                Reason::WaitingForMetadata,
                format!("Secret {secret}, the metadata of BareMetalHost {host}, has no YAML map in its key {KEY}"),
            )
        })?;
        variables.extend(fields);
    }
    Ok(Some(variables))
}

fn parse(yaml: &[u8]) -> Option<Variables> {
    let fields: Option<BTreeMap<String, Value>> = serde_saphyr::from_slice(yaml).ok()?;
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Some(fields.into_iter().flatten().map(|(key, value)| (variable(&key), text(value))).collect())
}

fn variable(key: &str) -> String {
    format!("METADATA_{}", key.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_become_variables_as_on_the_host() {
        let variables = parse("\u{feff}rack-id: 7\r\nsite.name: \"no\"\r\n".as_bytes()).unwrap();
        assert_eq!(
            serde_json::json!(variables),
            serde_json::json!({"METADATA_RACK_ID": "7", "METADATA_SITE_NAME": "no"})
        );
        assert_eq!(parse(b"- a"), None);
    }
}
