//! A one-time read of the installer's events, for the command line.

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::meta::Meta;
use openshift_agent_runtime::error::{call, optional};
use openshift_agent_runtime::{Error, Result};

use super::saved::{Saved, SavedCluster};
use super::{Access, Allowed, Event, Session};
use crate::http::DEADLINE;

/// The installer's newest events about a control plane with `spec.installer`, oldest first.
///
/// It reads the Secrets that the spec names, and the one with the cluster's id, with the caller's own rights.
pub async fn events(client: &kube::Client, control_plane: &ControlPlane, limit: u16) -> Result<Vec<Event>> {
    let name = control_plane.name();
    let spec =
        control_plane.spec.installer.as_ref().ok_or_else(|| Error::new(format!("{name} has no spec.installer")))?;
    let api = kube::Api::<Secret>::namespaced(client.clone(), control_plane.namespace());
    let read = async |name: &str| call(&format!("read Secret {name}"), DEADLINE, optional(api.get(name))).await;
    let saved = read(&SavedCluster::secret_name(control_plane)).await?.as_ref().map(SavedCluster::parse).transpose()?;
    let id = saved.and_then(|saved| saved.id);
    let id = id.ok_or_else(|| Error::new(format!("{name} is not registered with its installer yet")))?;
    let mut secrets = Vec::new();
    for name in spec.secret_names() {
        secrets.extend(read(name).await?);
    }
    Session::new(&Access::new(spec, &secrets, &Allowed::Any).map_err(|problem| Error::new(problem.to_string()))?)?
        .events(&id, limit)
        .await
}
