//! The Secrets and ConfigMaps that we make from the user's, for the installer and the hosts.

pub mod clusterctl_move;
pub mod kubeconfig;
pub mod rotation;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::secrets;
use openshift_agent_runtime::write::Write;

use crate::context::Context;
use crate::plan::effects::Effects;
use crate::plan::step::Step;

/// The installer gets a copy, because a change to its pull secret during the install wedges it for good.
pub fn ensure_pull_secret(cx: Context, out: &mut Effects) -> Result<String, Wait> {
    let name = pull_secret_copy_name(cx.control_plane.name());
    let stored = cx.seen.secrets.get(&name);
    if stored.is_some_and(|stored| !secrets::is_ours(&**stored, &**cx.control_plane)) {
        return Err(name_taken(&format!("Secret {name}")));
    }
    match &cx.spec.pull_secret {
        Some(content) => {
            let metadata = secrets::managed(&name, cx.cluster.name(), &**cx.control_plane);
            out.steps.extend(secrets::ensure(stored, secrets::pull_secret_copy(metadata, content)).map(Step::Secret));
        }
        None if stored.is_none() => return Err(Wait::new(Reason::InvalidSpec, cx.spec.problems.to_string())),
        None => {}
    }
    Ok(name)
}

/// Returns the name, unless there is no file.
pub fn ensure_manifests(
    cx: Context,
    name: String,
    files: BTreeMap<String, String>,
    out: &mut Effects,
) -> Result<Option<String>, Wait> {
    if files.is_empty() { Ok(None) } else { ensure_config_map(cx, &name, files, out).map(|()| Some(name)) }
}

pub fn ensure_config_map(
    cx: Context,
    name: &str,
    data: BTreeMap<String, String>,
    out: &mut Effects,
) -> Result<(), Wait> {
    let write = match cx.seen.config_maps.get(name) {
        Some(stored) if !secrets::is_ours(&**stored, &**cx.control_plane) => {
            return Err(name_taken(&format!("ConfigMap {name}")));
        }
        Some(stored) => Write::edit(stored, |map| map.data = Some(data)),
        None => {
            let metadata = secrets::managed(name, cx.cluster.name(), &**cx.control_plane);
            Some(Write::Create(ConfigMap { metadata, data: Some(data), ..Default::default() }))
        }
    };
    out.steps.extend(write.map(Step::ConfigMap));
    Ok(())
}

pub fn name_taken(object: &str) -> Wait {
    Wait::new(
        Reason::NameTaken,
        format!("{object} exists and does not belong to this control plane. Rename one of the two"),
    )
}
