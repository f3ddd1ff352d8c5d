//! Ignition overrides. A user's config passes through as JSON, so that no key of it is lost.

mod resources;
mod storage;
mod units;

use std::collections::BTreeSet;

use base64::Engine;
use ignition_config::v3_1;
use serde_json::{Value, json};

use crate::check::text;

/// The installer reads only this version and the next.
const OLDEST: &str = "3.1.0";

/// A user's config that ours can be merged with.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Override(Value);

impl Override {
    pub fn parse(input: &str) -> Result<Self, String> {
        let input = text::clean(input);
        let mut config: Value = serde_json::from_str(input).map_err(|error| format!("is not JSON: {error}"))?;
        match config.pointer_mut("/ignition/version") {
            Some(version) if version == "3.0.0" => *version = OLDEST.into(),
            Some(version) if version == OLDEST || version == "3.2.0" => {}
            Some(version) => return Err(format!("has version {version}; the installer takes 3.1.0 and 3.2.0")),
            None => return Err("has no ignition.version; use 3.1.0 or 3.2.0".to_owned()),
        }
        // The parser's own message can quote a value, and the files of a config often hold keys.
        if let Err(error) = ignition_config::Config::parse_str(input) {
            return Err(format!("is not a valid Ignition config: {}", text::without_quotes(&text::causes(&error))));
        }
        check_paths(&config)?;
        units::check_names(&config)?;
        Ok(Self(config))
    }

    /// Both in one config. Where they name the same path, unit, disk or user, this one's fields win.
    pub fn above(&self, other: &Self) -> Result<Self, String> {
        let mut config = other.0.clone();
        overlay(&mut config, &self.0);
        let newest =
            [self, other].map(|it| it.0.pointer("/ignition/version").and_then(Value::as_str)).into_iter().max();
        overlay(&mut config, &json!({"ignition": {"version": newest}}));
        Self::parse(&config.to_string())
    }

    /// What Ignition would pass over, such as a misspelt field or one of Butane's.
    pub fn unused_fields(&self) -> Vec<String> {
        let warnings = ignition_config::Config::parse_str(&self.0.to_string()).map(|(_, warnings)| warnings);
        warnings.unwrap_or_default().iter().map(ToString::to_string).collect()
    }

    /// The rest of Ignition's own validation, which the installer runs.
    pub fn validate(&self) -> Result<(), String> {
        resources::check(&self.0)?;
        storage::check(&self.0)?;
        units::check_contents(&self.0)?;
        for list in ["/passwd/users", "/passwd/groups"] {
            unique(entries(&self.0, list).iter().map(|entry| field(entry, "name")), "user or group")?;
        }
        entries(&self.0, "/passwd/users").iter().try_for_each(|user| {
            let twice =
                ["/sshAuthorizedKeys", "/groups"].into_iter().find(|list| unique(texts(user, list), "").is_err());
            twice
                .map_or(Ok(()), |list| Err(format!("repeats an entry in {list} of the user {:?}", field(user, "name"))))
        })
    }
}

/// Merges as Ignition does: the entries of a list are matched by what identifies them.
fn overlay(base: &mut Value, above: &Value) {
    const IDENTIFIERS: [&str; 6] = ["device", "path", "name", "number", "label", "source"];
    let identity = |entry: &Value| {
        IDENTIFIERS.iter().find_map(|key| entry.get(key).filter(|id| **id != 0)).unwrap_or(entry).clone()
    };
    match (base, above) {
        (Value::Object(base), Value::Object(above)) => {
            above.iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(base), Value::Array(above)) => {
            let own = base.len();
            for entry in above {
                match base.iter_mut().take(own).find(|known| identity(known) == identity(entry)) {
                    Some(known) => overlay(known, entry),
                    None => base.push(entry.clone()),
                }
            }
        }
        (_, Value::Null) => {}
        (base, above) => *base = above.clone(),
    }
}

fn entries<'a>(config: &'a Value, pointer: &str) -> &'a [Value] {
    config.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn field<'a>(entry: &'a Value, key: &str) -> &'a str {
    entry.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn texts<'a>(entry: &'a Value, pointer: &str) -> impl Iterator<Item = &'a str> {
    entries(entry, pointer).iter().filter_map(Value::as_str)
}

fn is_set(entry: &Value, pointer: &str) -> bool {
    entry.pointer(pointer).is_some_and(|value| !value.is_null())
}

fn unique<T: Ord + std::fmt::Debug>(keys: impl IntoIterator<Item = T>, what: &str) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    keys.into_iter()
        .find_map(|key| seen.replace(key))
        .map_or(Ok(()), |key| Err(format!("has the {what} {key:?} twice")))
}

fn check_path(path: &str) -> Result<(), String> {
    let is_plain = |rest: &str| rest.is_empty() || rest.split('/').all(|part| !matches!(part, "" | "." | ".."));
    match path.strip_prefix('/').is_some_and(is_plain) {
        true => Ok(()),
        false => Err(format!("has the path {path:?}, which is not absolute and in its simplest form")),
    }
}

const NODE_LISTS: [&str; 3] = ["/storage/files", "/storage/directories", "/storage/links"];

/// These mistakes pass the schema, and then halt the boot.
fn check_paths(config: &Value) -> Result<(), String> {
    let nodes = || NODE_LISTS.iter().flat_map(|list| entries(config, list));
    let links = BTreeSet::from_iter(entries(config, "/storage/links").iter().map(|link| field(link, "path")));
    unique(nodes().map(|node| field(node, "path")), "path")?;
    for node in nodes() {
        let path = field(node, "path");
        check_path(path)?;
        let mut parents = path.match_indices('/').filter_map(|(at, _)| path.get(..at));
        if let Some(link) = parents.find(|parent| links.contains(parent)) {
            return Err(format!("has the path {path:?} beneath the link {link:?}"));
        }
        let mut owners = ["user", "group"].into_iter().filter_map(|who| node.get(who));
        if owners.any(|owner| is_set(owner, "/id") && !field(owner, "name").is_empty()) {
            return Err(format!("gives the owner of {path:?} by both id and name"));
        }
    }
    let lacks_source =
        |file: &&Value| file.get("overwrite") == Some(&Value::Bool(true)) && !is_set(file, "/contents/source");
    match entries(config, "/storage/files").iter().find(lacks_source) {
        Some(file) => Err(format!("overwrites {:?} without contents.source", field(file, "path"))),
        None => Ok(()),
    }
}

/// The files and units that the provider puts on a host.
#[derive(Debug, Default)]
pub struct Additions {
    files: Vec<v3_1::File>,
    units: Vec<v3_1::Unit>,
    authority: Option<String>,
}

fn data_url(contents: &str) -> String {
    format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(contents))
}

impl Additions {
    pub fn file(&mut self, path: &str, mode: i64, contents: &str) {
        self.files.push(v3_1::File {
            mode: Some(mode),
            overwrite: Some(true),
            contents: Some(v3_1::Resource { source: Some(data_url(contents)), ..Default::default() }),
            ..v3_1::File::new(path.to_owned())
        });
    }

    pub fn unit(&mut self, name: &str, contents: String) {
        self.units.push(v3_1::Unit {
            enabled: Some(true),
            contents: Some(contents),
            ..v3_1::Unit::new(name.to_owned())
        });
    }

    /// The CA of the server that the host fetches the rest of its Ignition from, in PEM.
    pub fn trust(&mut self, authority: &str) {
        self.authority = Some(data_url(authority));
    }

    /// One config with these additions and the user's override, or none if both are empty.
    /// Where both name a path or a unit, the fields that the user set win.
    pub fn beneath(self, user: Option<&Override>) -> Option<String> {
        if user.is_none() && self.files.is_empty() && self.units.is_empty() && self.authority.is_none() {
            return None;
        }
        let mut config = user.map_or_else(|| json!({"ignition": {"version": OLDEST}}), |user| user.0.clone());
        let replaced = |path: &str| {
            let lists = ["/storage/directories", "/storage/links"];
            lists.iter().flat_map(|list| entries(&config, list)).any(|node| field(node, "path") == path)
        };
        let files = self.files.iter().filter(|file| !replaced(&file.path)).map(|file| json!(file)).collect();
        merge(&mut config, ["storage", "files"], "path", files);
        merge(&mut config, ["systemd", "units"], "name", self.units.iter().map(|unit| json!(unit)).collect());
        if let Some(source) = &self.authority {
            // The installer checks the server against the first one alone.
            let theirs = entries(&config, "/ignition/security/tls/certificateAuthorities").iter();
            let theirs = theirs.filter(|entry| field(entry, "source") != source).cloned();
            let all: Vec<_> = std::iter::once(json!({"source": source})).chain(theirs).collect();
            json_patch::merge(
                &mut config,
                &json!({"ignition": {"security": {"tls": {"certificateAuthorities": all}}}}),
            );
        }
        Some(config.to_string())
    }
}

fn merge(config: &mut Value, [section, list]: [&str; 2], key: &str, ours: Vec<Value>) {
    if ours.is_empty() {
        return;
    }
    let mut merged = ours;
    for theirs in entries(config, &format!("/{section}/{list}")) {
        let same = merged.iter_mut().find(|entry| field(entry, key) == field(theirs, key));
        match (same.and_then(Value::as_object_mut), theirs.as_object()) {
            (Some(entry), Some(theirs)) => entry.extend(theirs.clone().into_iter().filter(|(_, set)| !set.is_null())),
            _ => merged.push(theirs.clone()),
        }
    }
    let Some(config) = config.as_object_mut() else { return };
    let mut fields = config.get(section).and_then(Value::as_object).cloned().unwrap_or_default();
    fields.insert(list.to_owned(), merged.into());
    config.insert(section.to_owned(), fields.into());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(body: Value) -> Result<Override, String> {
        let mut config = json!({"ignition": {"version": "3.2.0"}});
        config.as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
        Override::parse(&config.to_string())
    }

    #[test]
    fn our_authority_comes_before_the_users_and_only_once() {
        let authorities =
            |list: Value| json!({"version": "3.2.0", "security": {"tls": {"certificateAuthorities": list}}});
        let (ours, theirs) = (json!({"source": data_url("ours")}), json!({"source": data_url("theirs")}));
        let user = with(json!({"ignition": authorities(json!([theirs, ours]))})).unwrap();
        let mut additions = Additions::default();
        additions.trust("ours");
        let merged: Value = serde_json::from_str(&additions.beneath(Some(&user)).unwrap()).unwrap();
        assert_eq!(merged["ignition"], authorities(json!([ours, theirs])));
    }

    #[test]
    fn what_would_halt_the_boot_is_refused() {
        for (body, cause) in [
            (json!({"ignition": {"version": "3.4.0"}}), "takes 3.1.0 and 3.2.0"),
            (json!({"storage": {"files": [{"path": "etc/a"}]}}), "not absolute"),
            (json!({"storage": {"files": [{"path": "/etc/../a"}]}}), "simplest form"),
            (json!({"storage": {"files": [{"path": "/a"}], "directories": [{"path": "/a"}]}}), "twice"),
            (json!({"storage": {"files": [{"path": "/a/b"}], "links": [{"path": "/a", "target": "/c"}]}}), "beneath"),
            (json!({"storage": {"files": [{"path": "/a", "overwrite": true}]}}), "without contents.source"),
            (json!({"storage": {"files": [{"path": "/a", "user": {"id": 0, "name": "root"}}]}}), "both id and name"),
            (json!({"storage": {"files": [{"path": "/a", "mode": "SECRET"}]}}), "expected i64"),
            (json!({"systemd": {"units": [{"name": "a"}]}}), "lacks a suffix"),
            (json!({"systemd": {"units": [{"name": "a.service", "dropins": [{"name": "b"}]}]}}), "end in .conf"),
        ] {
            let error = with(body).unwrap_err();
            assert!(error.contains(cause) && !error.contains("SECRET"), "{error}");
        }
    }

    #[test]
    fn the_users_fields_win_and_unknown_keys_survive() {
        let user = with(json!({
            "future": {"key": 1},
            "storage": {"files": [{"path": "/a", "mode": 384}], "links": [{"path": "/b", "target": "/a"}]},
            "systemd": {"units": [{"name": "a.service", "enabled": false}, {"name": "own.service"}]},
        }));
        let mut ours = Additions::default();
        ours.file("/a", 0o644, "a");
        ours.file("/b", 0o644, "b");
        ours.unit("a.service", "[Unit]".to_owned());
        let merged: Value = serde_json::from_str(&ours.beneath(Some(&user.unwrap())).unwrap()).unwrap();
        let file = json!({"path": "/a", "mode": 384, "overwrite": true, "contents": {"compression": null, "source": "data:;base64,YQ=="}});
        assert_eq!(merged["future"], json!({"key": 1}));
        assert_eq!(merged["storage"]["files"], json!([file]));
        assert_eq!(
            merged["systemd"]["units"],
            json!([{"name": "a.service", "enabled": false, "mask": null, "contents": "[Unit]"}, {"name": "own.service"}])
        );
    }

    #[test]
    fn version_3_0_is_raised_to_one_that_the_installer_reads() {
        let user = Override::parse("\u{feff}{\"ignition\": {\"version\": \"3.0.0\"}}\r\n").unwrap();
        assert_eq!(Additions::default().beneath(Some(&user)).unwrap(), r#"{"ignition":{"version":"3.1.0"}}"#);
    }
}
