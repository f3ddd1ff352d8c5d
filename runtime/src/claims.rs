//! One cluster has one control plane. Of several whose records have one cluster ID, the oldest keeps the cluster.

use std::sync::Arc;

use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::stored::record::InstallRecord;

use crate::cache::{Cache, across_namespaces};
use crate::{Result, Trigger};

/// For the index of a cache of control planes. A record that names another control plane claims nothing.
pub fn by_cluster_id(control_plane: &ControlPlane) -> Vec<String> {
    let record = InstallRecord::of(control_plane).ok().flatten();
    let record = record.filter(|record| record.owner.is_none() || record.is_bound_to(control_plane));
    record.iter().filter_map(InstallRecord::cluster_id).map(across_namespaces).collect()
}

/// The control plane that has the first right to this one's cluster, if that is another.
pub fn older_claim(
    all: &Cache<ControlPlane>,
    own: &ControlPlane,
    trigger: &Trigger,
) -> Result<Option<Arc<ControlPlane>>> {
    let record = InstallRecord::of(own).ok().flatten();
    let Some(id) = record.as_ref().and_then(InstallRecord::cluster_id) else { return Ok(None) };
    Ok(all.group("", &across_namespaces(id), trigger)?.into_iter().find(|other| other.is_older_than(own)))
}
