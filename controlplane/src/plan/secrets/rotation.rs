//! Carries an edited pull secret or SSH key to the running cluster. Its machine-config operator reboots no node for them.

use std::collections::BTreeSet;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::foreign::openshift::{MachineConfig, MachineConfigSpec, PULL_SECRET, PasswdUser};
use openshift_agent_api::formats::pull_secret;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::SentCredentials;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;

use crate::Arc;
use crate::context::Context;
use crate::context::credentials::{self, SSH_FIELD, key_hash};
use crate::observed::workload::ClusterCredentials;
use crate::plan::effects::{Effects, RecordChange};
use crate::plan::step::{Step, WorkloadChange};

fn pending(what: &str, cause: &str) -> Wait {
    Wait::new(Reason::CredentialsPending, format!("the cluster does not have the edited {what} yet: {cause}"))
}

fn stored<'a>(cx: Context<'a>, what: &str) -> Result<&'a ClusterCredentials, Wait> {
    let stored = cx.seen.snapshot().and_then(|snapshot| snapshot.credentials.as_ref());
    stored.ok_or_else(|| pending(what, "waiting for its API to answer"))
}

/// It waits for no node, since the one that replaces a dead node may need the new login.
pub fn plan_pull_secret(cx: Context, out: &mut Effects) -> Result<(), Wait> {
    const WHAT: &str = "pull secret";
    let Some((logins, sent)) = credentials::edited_pull_secret(cx) else { return Ok(()) };
    let unreadable =
        || pending(WHAT, &format!("its Secret {}/{} is missing or damaged. Repair that", PULL_SECRET.0, PULL_SECRET.1));
    let secret = stored(cx, WHAT)?.pull_secret.as_ref().ok_or_else(unreadable)?;
    let old = &secret.data.as_ref().and_then(|data| data.get(pull_secret::KEY)).ok_or_else(unreadable)?.0;
    let new = logins.merged_into(old, &sent.entries).ok_or_else(unreadable)?;
    let edit = |secret: &mut Secret| {
        secret.data.get_or_insert_default().insert(pull_secret::KEY.to_owned(), ByteString(new.into()));
    };
    match Write::edit(secret, edit) {
        Some(write) => {
            out.steps.push(Step::Workload(WorkloadChange::Secret(write)));
            Err(pending(WHAT, "writing it"))
        }
        None => {
            out.record.push(RecordChange::PullSecret(credentials::sent_pull_secret(&logins)));
            Ok(())
        }
    }
}

pub fn plan_ssh_keys(cx: Context, out: &mut Effects) -> Result<(), Wait> {
    const WHAT: &str = "SSH keys";
    let Some((keys, sent)) = credentials::edited_ssh_keys(cx) else { return Ok(()) };
    let configs = &stored(cx, WHAT)?.ssh_configs;
    // With a node down its pool could never finish, and no health check is believed until it has.
    if let Some(node) = cx.seen.snapshot().iter().flat_map(|it| &it.nodes).find(|node| node.ready_since.is_none()) {
        return Err(pending(WHAT, &format!("waiting until Node {} is ready, or has been replaced", node.name)));
    }
    // A key is noted as ours before it is written, or a second edit could leave it behind.
    let wanted = credentials::sent_ssh_keys(&keys);
    let ours = BTreeSet::from_iter(sent.entries.union(&wanted.entries).cloned());
    let write = |(role, stored): &(String, Option<Arc<MachineConfig>>)| match stored {
        Some(stored) => Write::edit(stored, |config| replace_keys(config, &ours, &keys)),
        None => {
            let mut config = new_config(role);
            replace_keys(&mut config, &ours, &keys);
            Some(Write::Create(config))
        }
    };
    out.steps.extend(configs.iter().filter_map(write).map(WorkloadChange::MachineConfig).map(Step::Workload));
    if !out.steps.is_empty() {
        out.record.push(RecordChange::SshKeys(SentCredentials { entries: ours, ..sent.clone() }));
        return Err(pending(WHAT, "writing them"));
    }
    out.record.push(RecordChange::SshKeys(wanted));
    let given = cx.control_plane.spec.config.as_ref().and_then(|config| config.ssh_authorized_key.clone());
    out.record.push(RecordChange::SettingApplied(SSH_FIELD, given));
    Ok(())
}

/// A cluster that was installed without a key has none.
fn new_config(role: &str) -> MachineConfig {
    let mut config = MachineConfig::new(&MachineConfig::name_for_ssh(role), MachineConfigSpec::default());
    config.metadata.labels = Some([("machineconfiguration.openshift.io/role".to_owned(), role.to_owned())].into());
    config.spec.config.ignition.version = "3.2.0".to_owned();
    config
}

fn replace_keys(config: &mut MachineConfig, ours: &BTreeSet<String>, keys: &str) {
    let others = config.ssh_keys().filter(|key| !ours.contains(&key_hash(key)));
    let all = Vec::from_iter(others.chain(keys.lines()).map(str::to_owned));
    let users = &mut config.spec.config.passwd.users;
    match users.iter_mut().find(|user| user.name == "core") {
        Some(core) => core.ssh_authorized_keys = all,
        None => users.push(PasswdUser { name: "core".to_owned(), ssh_authorized_keys: all, ..Default::default() }),
    }
}
