//! Where an installer's REST API is and how to log in there, from `spec.installer` and its Secrets.

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::check::Problem;
use openshift_agent_api::check::installer::address;
use openshift_agent_api::check::text;
use openshift_agent_api::common::referenced;
use openshift_agent_api::control_plane::InstallerApi;
use openshift_agent_api::meta::Meta;
use url::Url;

use super::options::Allowed;

const RED_HAT_TOKEN_URL: &str = "https://sso.redhat.com/auth/realms/redhat-external/protocol/openid-connect/token";
const NOT_ALLOWED: &str = "is not among the URLs that the providers may call. An administrator can add it to \
                           ALLOWED_INSTALLER_URLS, or --allowed-installer-urls, of both managers";

/// It has no `Debug`, since it holds credentials.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Access {
    pub(super) url: Url,
    pub(super) login: Option<InstallerLogin>,
    /// PEM, to trust besides the system's CAs.
    pub(super) authorities: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct InstallerLogin {
    /// The name of the Secret that it came from.
    pub secret: String,
    pub token_url: Url,
    pub grant: Grant,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Grant {
    OfflineToken(String),
    ServiceAccount { id: String, secret: String },
}

/// `None` if it is missing or blank.
fn key(secret: &Secret, key: &str) -> Result<Option<String>, String> {
    let value = secret.data.as_ref().and_then(|data| data.get(key)).map(|bytes| text::decode(&bytes.0)).transpose();
    let value = value.map_err(|cause| format!("key {key} of Secret {} {cause}", secret.name()))?;
    Ok(value.filter(|value| !value.is_empty()))
}

impl Access {
    /// `secrets` holds those that exist of the ones that the spec names.
    pub fn new<'a>(
        spec: &InstallerApi,
        secrets: impl IntoIterator<Item = &'a Secret>,
        allowed: &Allowed,
    ) -> Result<Self, Problem> {
        let secrets: Vec<_> = secrets.into_iter().collect();
        let wrong = |field: &'static str| move |cause: String| Problem::new(format!("spec.installer.{field}"), cause);
        let find = |name: &str| {
            let found = secrets.iter().find(|secret| secret.metadata.name.as_deref() == Some(name));
            found.copied().ok_or_else(|| format!("Secret {name} does not exist"))
        };
        let url = address(&spec.url).map_err(wrong("url"))?;
        if !allowed.permits(&url) {
            return Err(wrong("url")(format!("{url} {NOT_ALLOWED}")));
        }
        let login = referenced(&spec.credentials_secret_ref).map(|name| match url.scheme() {
            "https" => InstallerLogin::read(name, find(name)?, allowed),
            _ => Err("credentials are never sent over plain HTTP. Use an https:// URL".to_owned()),
        });
        let authorities = referenced(&spec.ca_bundle_secret_ref).map(|name| {
            let pem = key(find(name)?, "ca.crt")?.ok_or_else(|| format!("Secret {name} has no key ca.crt"))?;
            text::certificates(&pem).map_err(|cause| format!("key ca.crt of Secret {name} {cause}"))
        });
        Ok(Self {
            url,
            login: login.transpose().map_err(wrong("credentialsSecretRef"))?,
            authorities: authorities.transpose().map_err(wrong("caBundleSecretRef"))?.unwrap_or_default(),
        })
    }

    /// Every URL that is called.
    pub(super) fn urls(&self) -> Vec<String> {
        std::iter::once(&self.url)
            .chain(self.login.as_ref().map(|login| &login.token_url))
            .map(Url::to_string)
            .collect()
    }
}

impl InstallerLogin {
    fn read(name: &str, secret: &Secret, allowed: &Allowed) -> Result<Self, String> {
        let grant = match (key(secret, "offlineToken")?, key(secret, "clientID")?, key(secret, "clientSecret")?) {
            (Some(token), None, None) => Grant::OfflineToken(token),
            (None, Some(id), Some(secret)) => Grant::ServiceAccount { id, secret },
            _ => return Err(format!("Secret {name} needs either the key offlineToken, or clientID and clientSecret")),
        };
        let wrong = |cause: &str| format!("key tokenURL of Secret {name} {cause}");
        let token_url = address(key(secret, "tokenURL")?.as_deref().unwrap_or(RED_HAT_TOKEN_URL));
        match token_url.map_err(|cause| wrong(&cause))? {
            url if url.scheme() != "https" => Err(wrong("must start with https://")),
            url if url.as_str() != RED_HAT_TOKEN_URL && !allowed.permits(&url) => Err(wrong(NOT_ALLOWED)),
            token_url => Ok(Self { secret: name.to_owned(), token_url, grant }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use k8s_openapi::ByteString;
    use serde_json::json;

    fn access(url: &str, data: &[(&str, &str)]) -> Result<Access, Problem> {
        let spec = serde_json::from_value(json!({"url": url, "credentialsSecretRef": {"name": "login"}})).unwrap();
        let mut secret: Secret = serde_json::from_value(json!({"metadata": {"name": "login"}})).unwrap();
        secret.data = Some(data.iter().map(|(key, value)| (key.to_string(), ByteString((*value).into()))).collect());
        let allowed = Allowed::parse("https://a.example,http://a.example").unwrap();
        Access::new(&spec, Some(&secret).filter(|_| !data.is_empty()), &allowed)
    }

    #[test]
    fn a_token_saved_with_a_line_end_is_exchanged_at_red_hat() {
        let login = access("https://a.example", &[("offlineToken", "t\r\n")]).unwrap().login.unwrap();
        assert!(login.grant == Grant::OfflineToken("t".to_owned()));
        assert_eq!(login.token_url.as_str(), RED_HAT_TOKEN_URL);
    }

    #[test]
    fn what_cannot_or_must_not_be_used_is_named() {
        let token = ("offlineToken", "t");
        for (url, data, cause) in [
            ("https://b.example", &[token][..], "url: https://b.example/ is not among"),
            ("http://a.example", &[token], "never sent over plain HTTP"),
            ("https://a.example", &[], "Secret login does not exist"),
            ("https://a.example", &[("clientID", "i")], "needs either"),
            ("https://a.example", &[token, ("clientID", "i"), ("clientSecret", "s")], "needs either"),
            ("https://a.example", &[token, ("tokenURL", "http://a.example/t")], "must start with https://"),
            (
                "https://a.example",
                &[token, ("tokenURL", "https://b.example/t")],
                "tokenURL of Secret login is not among",
            ),
        ] {
            let error = access(url, data).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
