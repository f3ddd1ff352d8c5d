//! Pull secrets. No error here quotes the input.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use k8s_openapi::api::core::v1::Secret;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::check::text;

pub const KEY: &str = ".dockerconfigjson";
pub const SECRET_TYPE: &str = "kubernetes.io/dockerconfigjson";

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct PullSecret {
    #[serde(default)]
    auths: BTreeMap<String, Entry>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
struct Entry {
    #[serde(default)]
    auth: String,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// A registry login.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Login {
    pub user: String,
    pub password: String,
}

impl PullSecret {
    /// The installer insists on a pull secret, even for a release that needs none.
    pub fn placeholder() -> Self {
        let entry = Entry { auth: BASE64_STANDARD.encode("placeholder:secret"), ..Entry::default() };
        Self { auths: [("fake-pull-secret".to_owned(), entry)].into() }
    }

    /// Reads the Secret called `name`, which is `None` if it does not exist.
    pub fn from_secret(name: &str, secret: Option<&Secret>) -> Result<Self, String> {
        let secret = secret.ok_or_else(|| format!("Secret {name} does not exist. Create it, with the key {KEY}"))?;
        let data = secret.data.as_ref().and_then(|data| data.get(KEY));
        let data = data.ok_or_else(|| format!("Secret {name} has no key {KEY}"))?;
        Self::parse(&data.0).map_err(|cause| format!("key {KEY} of Secret {name} {cause}"))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mut secret: Self = serde_json::from_str(&text::decode(bytes)?).map_err(|error| {
            format!("is not a pull secret in JSON: see line {}, column {}", error.line(), error.column())
        })?;
        // The program base64 breaks its lines, and Go passes over the breaks.
        secret.auths.values_mut().for_each(|entry| entry.auth.retain(|c| c != '\n' && c != '\r'));
        for entry in secret.auths.values_mut().filter(|entry| entry.auth.is_empty()) {
            // Kubernetes takes the two fields in place of `auth`; the installer does not.
            let field = |name| entry.rest.get(name).and_then(Value::as_str);
            if let (Some(user), Some(password)) = (field("username"), field("password")) {
                entry.auth = BASE64_STANDARD.encode(format!("{user}:{password}"));
            }
        }
        if secret.auths.is_empty() {
            return Err("has no login under \"auths\"".to_owned());
        }
        match secret.auths.iter().find(|(_, entry)| !entry.auth.is_empty() && entry.login().is_none()) {
            Some((registry, _)) => Err(format!("has an \"auth\" for {registry} that is not user:password in base64")),
            None => Ok(secret),
        }
    }

    /// Without the entries that have none. The installer needs such an entry for a registry that asks for no login.
    pub fn logins(&self) -> Self {
        let mut logins = self.clone();
        logins.auths.retain(|_, entry| !entry.auth.is_empty());
        logins
    }

    /// A file that has no login at all comes from a tool that keeps them elsewhere, so its entries do not count.
    pub fn covers(&self, repository: &str) -> bool {
        self.entry(repository).is_some() && !self.logins().auths.is_empty()
    }

    pub fn registries(&self) -> impl Iterator<Item = &String> {
        self.auths.keys()
    }

    /// A cluster's own pull secret with these logins in place of ours for the `earlier` registries. What an
    /// administrator has added there stays, and so does the removal of one of ours.
    pub fn merged_into(&self, stored: &[u8], earlier: &BTreeSet<String>) -> Option<String> {
        let mut file: Map<String, Value> = serde_json::from_slice(stored).ok()?;
        let auths = file.get_mut("auths")?.as_object_mut()?;
        auths.retain(|registry, _| !earlier.contains(registry) || self.auths.contains_key(registry));
        for (registry, entry) in &self.auths {
            if auths.contains_key(registry) || !earlier.contains(registry) {
                auths.insert(registry.clone(), serde_json::json!(entry));
            }
        }
        Some(Value::Object(file).to_string())
    }

    /// The form that the installer reads.
    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// The login for a repository such as `host:5000/a/b`. The longest matching key wins.
    pub fn login(&self, repository: &str) -> Option<Login> {
        self.logins().entry(repository)?.login()
    }

    fn entry(&self, repository: &str) -> Option<&Entry> {
        let mut prefixes = std::iter::successors(Some(repository), |name| Some(name.rsplit_once('/')?.0));
        let by_prefix = prefixes.find_map(|prefix| self.auths.get(prefix));
        let by_url = || {
            let host = canonical_host(repository);
            let same_host = |key: &str| match key.split_once("://") {
                Some((_, rest)) => canonical_host(rest) == host,
                None => !key.contains('/') && canonical_host(key) == host,
            };
            self.auths.iter().find(|(key, _)| same_host(key)).map(|(_, entry)| entry)
        };
        by_prefix.or_else(by_url)
    }
}

impl Entry {
    fn login(&self) -> Option<Login> {
        let decoded = String::from_utf8(BASE64_STANDARD.decode(&self.auth).ok()?).ok()?;
        let (user, password) = decoded.split_once(':')?;
        Some(Login { user: user.to_owned(), password: password.to_owned() })
    }
}

fn canonical_host(name: &str) -> &str {
    match name.split('/').next().unwrap_or(name) {
        "docker.io" | "registry-1.docker.io" => "index.docker.io",
        host => host,
    }
}

impl fmt::Debug for PullSecret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("PullSecret").field(&self.auths.keys()).finish()
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Login")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_as_people_save_it_equals_the_clean_one() {
        let clean = PullSecret::parse(br#"{"auths":{"r.example":{"auth":"YTpi"}}}"#).unwrap();
        let saved =
            "\u{feff}{\r\n \"credsStore\": \"x\",\r\n \"auths\": {\"r.example\": {\"auth\": \"YT\\npi\\n\"}}\r\n}\r\n";
        assert_eq!(PullSecret::parse(saved.as_bytes()).unwrap().to_json(), clean.to_json());
    }

    #[test]
    fn a_registry_without_a_login_keeps_its_entry() {
        let secret = PullSecret::parse(br#"{"auths":{"a":{"auth":"YTpi"},"open":{"auth":"","email":"e"}}}"#).unwrap();
        assert_eq!(secret.to_json(), r#"{"auths":{"a":{"auth":"YTpi"},"open":{"auth":"","email":"e"}}}"#);
        assert_eq!(secret.logins().to_json(), r#"{"auths":{"a":{"auth":"YTpi"}}}"#);
        assert_eq!((secret.covers("open/x"), secret.login("open/x"), secret.covers("b/x")), (true, None, false));
        assert!(!PullSecret::parse(br#"{"auths":{"a":{}},"credsStore":"desktop"}"#).unwrap().covers("a/x"));
    }

    #[test]
    fn a_user_and_password_become_the_auth_that_the_installer_needs() {
        let secret = PullSecret::parse(br#"{"auths":{"r":{"username":"a","password":"b"}}}"#).unwrap();
        assert!(secret.to_json().contains(r#""auth":"YTpi""#));
    }

    #[test]
    fn the_longest_key_wins_and_ports_must_match() {
        let auth = |user: &str| serde_json::json!({"auth": BASE64_STANDARD.encode(format!("{user}:p:q"))});
        let auths =
            serde_json::json!({"auths": {"r": auth("host"), "r/a": auth("path"), "https://u:5000/v1/": auth("url")}});
        let secret = PullSecret::parse(auths.to_string().as_bytes()).unwrap();
        let user = |repository| secret.login(repository).map(|login| login.user);
        assert_eq!(user("r/a/b").as_deref(), Some("path"));
        assert_eq!(user("r/ab").as_deref(), Some("host"));
        assert_eq!(user("u:5000/x").as_deref(), Some("url"));
        assert_eq!(user("u/x"), None);
        assert_eq!(secret.login("r/x").unwrap().password, "p:q");
    }

    #[test]
    fn errors_name_the_cause_and_never_the_content() {
        for (input, cause) in [
            (r#"{"auths":"SECRET"}"#, "line 1, column"),
            (r#"{"auths":{}}"#, "no login"),
            (r#"{"auths":{"r":{"auth":"SECRET"}}}"#, "\"auth\" for r"),
        ] {
            let error = PullSecret::parse(input.as_bytes()).unwrap_err();
            assert!(error.contains(cause) && !error.contains("SECRET"), "{error}");
        }
    }
}
