//! Whether the pull secret or the SSH keys have been edited since the cluster was given them.

use openshift_agent_api::check::text;
use openshift_agent_api::formats::pull_secret::PullSecret;
use openshift_agent_api::stored::fingerprint::short_hash;
use openshift_agent_api::stored::record::CredentialsRecord;
use openshift_agent_api::stored::record::SentCredentials;

use super::Context;

pub const SSH_FIELD: &str = "spec.config.sshAuthorizedKey";

/// `None` if it is invalid, or has no login.
pub fn pull_secret(cx: Context) -> Option<PullSecret> {
    let logins = cx.control_plane.spec.pull_secret().and(cx.spec.pull_secret.as_ref())?.logins();
    let is_empty = logins.registries().next().is_none();
    (!is_empty).then_some(logins)
}

/// `None` if they are invalid.
pub fn ssh_keys(cx: Context) -> Option<String> {
    text::ssh_keys(&cx.control_plane.spec.config.as_ref()?.ssh_authorized_key).ok().map(Option::unwrap_or_default)
}

/// The same for a key with another comment.
pub fn key_hash(line: &str) -> String {
    short_hash(line.split_whitespace().take(2).collect::<String>().as_bytes())
}

pub fn sent_pull_secret(logins: &PullSecret) -> SentCredentials {
    SentCredentials { hash: short_hash(logins.to_json().as_bytes()), entries: logins.registries().cloned().collect() }
}

pub fn sent_ssh_keys(keys: &str) -> SentCredentials {
    SentCredentials { hash: short_hash(keys.as_bytes()), entries: keys.lines().map(key_hash).collect() }
}

/// Takes the spec for what the cluster has, where the record does not say. So a provider's upgrade is no edit.
pub fn fill_in(cx: Context, record: &mut CredentialsRecord) {
    if record.pull_secret.is_none() && cx.spec.pull_secret.is_some() {
        record.pull_secret = Some(pull_secret(cx).as_ref().map(sent_pull_secret).unwrap_or_default());
    }
    if record.ssh_keys.is_none() {
        let view = cx.seen.installer.view().filter(|view| !view.is_import);
        let installed = view.and_then(|view| view.stored.settings.ssh_keys.as_deref()).unwrap_or_default();
        record.ssh_keys = ssh_keys(cx).as_deref().map(sent_ssh_keys);
        record.ssh_keys.iter_mut().for_each(|sent| sent.entries.extend(installed.lines().map(key_hash)));
    }
}

/// The new value, and what the cluster has from the old one.
pub fn edited_pull_secret(cx: Context<'_>) -> Option<(PullSecret, &SentCredentials)> {
    let is_on = cx.control_plane.spec.day2.as_ref().and_then(|day2| day2.sync_pull_secret) != Some(false);
    let (logins, sent) = pull_secret(cx).zip(cx.record.credentials.pull_secret.as_ref().filter(|_| is_on))?;
    (sent_pull_secret(&logins).hash != sent.hash).then_some((logins, sent))
}

/// An empty value would lock everybody out, so it is no edit to carry over.
pub fn edited_ssh_keys(cx: Context<'_>) -> Option<(String, &SentCredentials)> {
    let is_on = cx.control_plane.spec.day2.as_ref().and_then(|day2| day2.sync_ssh_keys) != Some(false);
    let (keys, sent) = ssh_keys(cx).zip(cx.record.credentials.ssh_keys.as_ref().filter(|_| is_on))?;
    (!keys.is_empty() && sent_ssh_keys(&keys).hash != sent.hash).then_some((keys, sent))
}

pub fn are_edited(cx: Context) -> bool {
    edited_pull_secret(cx).is_some() || edited_ssh_keys(cx).is_some()
}
