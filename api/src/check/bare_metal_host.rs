//! The settings that a BareMetalHost has for itself alone.

use super::{Location, Problems, text};
use crate::formats::ignition::Override;
use crate::keys;
use crate::meta::Meta;

/// The flags of `coreos-installer` that the installer passes on, and whether each takes a value.
const FLAGS: [(&str, bool); 9] = [
    ("--append-karg", true),
    ("--delete-karg", true),
    ("-n", false),
    ("--copy-network", false),
    ("--network-dir", true),
    ("--save-partlabel", true),
    ("--save-partindex", true),
    ("--image-url", true),
    ("--image-file", true),
];

#[derive(Debug, Default, PartialEq)]
pub struct OwnSettings {
    pub ignition: Option<Override>,
    pub installer_arguments: Vec<String>,
}

/// `is_kept_until_install` is false if Metal3 writes to the install disk before the installer does.
pub fn check(host: &impl Meta, is_kept_until_install: bool) -> Result<OwnSettings, Problems> {
    let mut problems = Problems::default();
    let given = |key| host.annotation(key).map(text::clean).filter(|text| !text.is_empty());
    let ignition = given(keys::BARE_METAL_HOST_IGNITION)
        .map(|json| Override::parse(json).and_then(|it| it.validate().map(|()| it)));
    let arguments = given(keys::BARE_METAL_HOST_INSTALLER_ARGS).map(|json| arguments(json, is_kept_until_install));
    let settings = OwnSettings {
        ignition: problems.keep(Location::Annotation(keys::BARE_METAL_HOST_IGNITION), ignition.transpose()).flatten(),
        installer_arguments: arguments
            .and_then(|arguments| problems.keep(Location::Annotation(keys::BARE_METAL_HOST_INSTALLER_ARGS), arguments))
            .unwrap_or_default(),
    };
    problems.or(settings)
}

pub(super) fn is_installer_value(value: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || r#"@!#$%*()_+,-./:;<="'{}[]"#.contains(c);
    !value.is_empty() && !value.starts_with('-') && value.chars().all(allowed)
}

fn arguments(json: &str, is_kept_until_install: bool) -> Result<Vec<String>, String> {
    let all: Vec<String> = serde_json::from_str(json)
        .map_err(|_| r#"is no JSON list of strings, such as ["--save-partlabel", "data"]"#)?;
    let mut words = all.iter();
    while let Some(flag) = words.next() {
        let Some((_, takes_value)) = FLAGS.iter().find(|(known, _)| known == flag) else {
            return Err(format!("has {flag:?}. The installer takes only {}", FLAGS.map(|(flag, _)| flag).join(", ")));
        };
        if *takes_value && !words.next().is_some_and(|value| is_installer_value(value)) {
            return Err(format!("needs a value after {flag}, without a space or one of >?&|^~`\\"));
        }
        if flag.starts_with("--save-part") && !is_kept_until_install {
            return Err(format!(
                "has {flag}, but Metal3 would erase that partition first. Boot a live ISO, with cleaning disabled"
            ));
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_arguments_that_would_work_are_taken() {
        assert_eq!(arguments(r#"["-n", "--save-partlabel", "data*"]"#, true).unwrap().len(), 3);
        for (json, is_kept, cause) in [
            ("--save-partlabel data", true, "no JSON list"),
            (r#"["--save-partlabel=data"]"#, true, "takes only"),
            (r#"["--save-partlabel", "-n"]"#, true, "needs a value"),
            (r#"["--append-karg"]"#, true, "needs a value"),
            (r#"["--save-partindex", "5"]"#, false, "would erase"),
        ] {
            assert!(arguments(json, is_kept).unwrap_err().contains(cause), "{json}");
        }
    }

    #[test]
    fn a_hosts_override_adds_to_the_configs_and_wins_where_both_speak() {
        let parse = |version: &str, files: Value| {
            Override::parse(&json!({"ignition": {"version": version}, "storage": {"files": files}}).to_string())
                .unwrap()
        };
        let shared = parse("3.2.0", json!([{"path": "/a", "mode": 1}, {"path": "/b", "mode": 1}]));
        let own = parse("3.1.0", json!([{"path": "/b", "mode": 2}, {"path": "/c"}]));
        let both = parse("3.2.0", json!([{"path": "/a", "mode": 1}, {"path": "/b", "mode": 2}, {"path": "/c"}]));
        assert_eq!(own.above(&shared), Ok(both));
    }
}
