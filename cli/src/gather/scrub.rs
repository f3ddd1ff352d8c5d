//! Takes out whatever may be a secret. In doubt it goes: the archive ends up in public bug trackers.

use openshift_agent_api::keys;
use openshift_agent_api::untrusted::redact::{hide_suspects, redact};
use serde_json::Value;

const HIDDEN: &str = "[hidden]";

/// The annotations whose values are kept. Others hold Ignition, install-configs and whole earlier specs.
const PLAIN_ANNOTATIONS: [&str; 12] = [
    keys::ERASE_UNTIL,
    keys::OTHER_DISKS,
    keys::INSTALL_DISK,
    keys::RESERVED_FOR,
    keys::USED_BY,
    keys::DISKS,
    keys::RELEASE_REPOSITORY,
    keys::CLONED_FROM_NAME,
    keys::CLONED_FROM_GROUP_KIND,
    keys::PAUSED,
    keys::DELETE_MACHINE,
    "metal3.io/BareMetalHost",
];

/// Parts of the names of fields that hold code, files or credentials.
const FREE_FORM: [&str; 10] = [
    "bootstrapcommands",
    "ignition",
    "userdata",
    "password",
    "passphrase",
    "token",
    "secret",
    "credential",
    "privatekey",
    "httpheaders",
];

pub fn text(text: &str) -> String {
    let masked = hide_suspects(text);
    // The providers' redaction also makes one line of the text, which is not worth it where nothing is hidden.
    Some(redact(&masked)).filter(|redacted| !redacted.split(' ').eq(masked.split_whitespace())).unwrap_or(masked)
}

pub fn value(mut value: Value) -> Value {
    scrub(&mut value, false);
    value
}

/// `in_class` is true within a topology's variables and a class's patches, where any value can become any field.
fn scrub(value: &mut Value, in_class: bool) {
    match value {
        Value::String(content) => *content = text(content),
        Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, in_class)),
        Value::Object(fields) => {
            fields.remove("managedFields");
            for (key, inner) in fields {
                let name = key.to_lowercase();
                let is_reference = ["ref", "refs", "name", "created"].iter().any(|end| name.ends_with(end))
                    || inner.get("name").is_some();
                match inner {
                    Value::Object(annotations) if key == "annotations" => {
                        for (key, content) in annotations {
                            match key.as_str() {
                                keys::INSTALL_RECORD => scrub_record(content),
                                key if PLAIN_ANNOTATIONS.contains(&key) => scrub(content, false),
                                _ => hide(content),
                            }
                        }
                    }
                    // One without a scheme is refused, and so is just what gets reported.
                    Value::String(address) if name.ends_with("proxy") || name == "address" => {
                        *address = text(
                            &address.rsplit_once('@').map_or(address.clone(), |(_, host)| format!("{HIDDEN}@{host}")),
                        );
                    }
                    _ if in_class && ["value", "template", "default", "example"].contains(&key.as_str()) => hide(inner),
                    _ if !is_reference && FREE_FORM.iter().any(|part| name.contains(part)) => hide(inner),
                    _ => scrub(inner, in_class || key == "variables" || key == "patches"),
                }
            }
        }
        _ => {}
    }
}

/// A short setting, such as a proxy's password, can be guessed from its hash.
fn scrub_record(annotation: &mut Value) {
    let record = annotation.as_str().and_then(|json| serde_json::from_str::<Value>(json).ok());
    let Some(mut record) = record.filter(|record| record.get("format").is_some_and(|format| format == 1)) else {
        return hide(annotation);
    };
    for hashes in ["/start/settings", "/mirrors/applied"] {
        record.pointer_mut(hashes).into_iter().for_each(hide);
    }
    *annotation = Value::String(text(&record.to_string()));
}

/// Keeps the shape, which shows what was set.
fn hide(value: &mut Value) {
    match value {
        Value::String(content) if !content.is_empty() => HIDDEN.clone_into(content),
        Value::Array(items) => items.iter_mut().for_each(hide),
        Value::Object(fields) => fields.values_mut().for_each(hide),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn the_install_record_keeps_no_hash_of_a_setting() {
        let start = json!({"clusterName": "edge", "settings": {"spec.config.proxy": "MARKER"}});
        let record = json!({"format": 1, "start": start, "mirrors": {"applied": "MARKER"}}).to_string();
        let scrubbed = |record: &str| value(json!({"annotations": {keys::INSTALL_RECORD: record}})).to_string();
        assert!(scrubbed(&record).contains("edge") && scrubbed(&record).contains("spec.config.proxy"));
        for record in [&record, &record.replace(":1,", ":2,"), record.trim_end_matches('}')] {
            assert!(!scrubbed(record).contains("MARKER"), "{record}");
        }
    }

    #[test]
    fn secrets_go_and_what_explains_a_failure_stays() {
        let secret = json!({
            "image": "https://store.example/os.qcow2?sv=1&sig=MARKER",
            "installerArgs": r#"["--append-karg","rd.iscsi.password=MARKER","netroot=iscsi:user:MARKER@host::::iqn"]"#,
            "message": "sent Authorization: Bearer MARKER",
            "note": "-----BEGIN EC PRIVATE KEY-----\nMARKER",
            "topology": {"variables": [{"name": "anything", "value": {"deep": ["MARKER"]}}]},
            "patches": [{"valueFrom": {"template": "MARKER"}}],
            "rootPassword": "MARKER",
            "proxy": {"httpProxy": "user:MARKER@proxy:3128", "httpsProxy": "http://user:MARKER/x@proxy"},
        });
        assert!(!value(secret.clone()).to_string().contains("MARKER"), "{}", value(secret));
        let plain = json!({"pullSecretRef": {"name": "a"}, "userData": {"name": "b"}, "dataSecretName": "c", "message": "two\n  lines"});
        assert_eq!(value(plain.clone()), plain);
    }
}
