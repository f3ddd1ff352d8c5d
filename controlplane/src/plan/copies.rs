//! The Secrets and ConfigMaps that we make from the user's, for the installer and the hosts.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::secrets;
use openshift_agent_runtime::write::Write;

use super::{Planner, Step};

impl Planner<'_> {
    /// The installer gets a copy, because a change to its pull secret during the install wedges it for good.
    pub fn keep_pull_secret(&mut self) -> Result<String, Wait> {
        let name = pull_secret_copy_name(self.control_plane().name());
        let stored = self.seen.secrets.get(&name);
        if stored.is_some_and(|stored| !secrets::is_ours(&**stored, &**self.control_plane())) {
            return Err(name_taken(&format!("Secret {name}")));
        }
        match &self.inputs.pull_secret {
            Some(content) => {
                let metadata = secrets::managed(&name, self.cluster.name(), &**self.control_plane());
                self.steps
                    .extend(secrets::keep(stored, secrets::pull_secret_copy(metadata, content)).map(Step::Secret));
            }
            None if stored.is_none() => return Err(Wait::new(Reason::InvalidSpec, self.inputs.problems.to_string())),
            None => {}
        }
        Ok(name)
    }

    /// Returns the name, unless there is no file.
    pub fn keep_manifests(&mut self, name: String, files: BTreeMap<String, String>) -> Result<Option<String>, Wait> {
        if files.is_empty() { Ok(None) } else { self.keep_config_map(&name, files).map(|()| Some(name)) }
    }

    pub fn keep_config_map(&mut self, name: &str, data: BTreeMap<String, String>) -> Result<(), Wait> {
        let write = match self.seen.config_maps.get(name) {
            Some(stored) if !secrets::is_ours(&**stored, &**self.control_plane()) => {
                return Err(name_taken(&format!("ConfigMap {name}")));
            }
            Some(stored) => Write::edit(stored, |map| map.data = Some(data)),
            None => {
                let metadata = secrets::managed(name, self.cluster.name(), &**self.control_plane());
                Some(Write::Create(ConfigMap { metadata, data: Some(data), ..Default::default() }))
            }
        };
        self.steps.extend(write.map(Step::ConfigMap));
        Ok(())
    }
}

pub fn name_taken(object: &str) -> Wait {
    Wait::new(
        Reason::NameTaken,
        format!("{object} exists and does not belong to this control plane. Rename one of the two"),
    )
}
