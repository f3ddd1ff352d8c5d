//! Whether a control plane may act at all: its record, its cluster and the names that it needs must be its own.

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::control_plane::{GROUP, KIND, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::{installer_object_name, kubeconfig_secrets};
use openshift_agent_api::record::{InstallRecord, Owner, Phase};
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::secrets;

use super::machines;
use crate::observe::Observed;

fn cluster_deployment(secret: &Secret) -> Option<&str> {
    secret.owner("hive.openshift.io", "ClusterDeployment").map(|owner| owner.name.as_str())
}

/// True if the providers or the installer made the Secret for this control plane.
pub fn is_ours(seen: &Observed, secret: &Secret) -> bool {
    match cluster_deployment(secret) {
        Some(deployment) => deployment == installer_object_name(seen.control_plane.name()),
        None => secrets::is_ours(secret, &*seen.control_plane),
    }
}

pub fn is_another_clusters(seen: &Observed, secret: &Secret) -> bool {
    let is_some_clusters = cluster_deployment(secret).is_some()
        || secret.owner(GROUP, KIND).is_some()
        || secrets::is_of_another_cluster(secret, &*seen.control_plane);
    is_some_clusters && !is_ours(seen, secret)
}

/// A copy differs from a restore into another namespace only in that no Machines come with it. They may still be on
/// their way, so a copy is never reset: it waits for them, or for the user.
fn copy(seen: &Observed) -> Option<Wait> {
    let (control_plane, name) = (&seen.control_plane, seen.control_plane.name());
    let record = InstallRecord::of(control_plane).ok()?.filter(|record| !record.is_bound_to(control_plane))?;
    if seen.members.iter().any(|member| member.machine.has_boot_data() || member.machine.has_joined()) {
        return None;
    }
    let is_made_here = record.mirrors.is_some_and(|mirrors| mirrors.origin.as_deref() == Some(control_plane.uid()));
    let whose = match record.owner {
        Some(Owner { namespace, name }) => format!("is that of control plane {namespace}/{name}"),
        None if is_made_here || matches!(record.phase, Phase::Gathering | Phase::Restarting) => return None,
        None => "tells of an install".to_owned(),
    };
    let (namespace, key) = (control_plane.namespace(), keys::INSTALL_RECORD);
    let message = format!(
        "the install record {whose}, and no Machine of {name} has a host. If this is a restore, restore the Machines \
         too. To make it a new site, give it a name in DNS and hosts of its own, delete any of the original's \
         kubeconfig and installer Secrets that were copied with it, and run: kubectl -n {namespace} annotate oacp {name} {key}-"
    );
    Some(Wait::new("RecordCopied", message))
}

fn duplicate(seen: &Observed) -> Option<Wait> {
    let (older, record) = (seen.older_claim.as_ref()?, InstallRecord::of(&seen.control_plane).ok()??);
    let message = format!(
        "cluster {} belongs to the older control plane {}/{}, so this one does nothing. Before you delete either \
         Cluster, detach its BareMetalHosts, or Metal3 deprovisions the servers that both describe",
        record.cluster_id()?,
        older.namespace(),
        older.name()
    );
    Some(Wait::new("DuplicateCluster", message))
}

/// Why the cluster that the record tells of is another control plane's.
pub fn foreign_record(seen: &Observed) -> Option<Wait> {
    copy(seen).or_else(|| duplicate(seen))
}

/// Of two that need one name, the one whose install has started keeps it, or else the older.
pub fn name_collision(seen: &Observed) -> Option<Wait> {
    let has_started = |other: &ControlPlane| {
        InstallRecord::of(other).ok().flatten().is_some_and(|it| it.is_bound_to(other) && it.phase != Phase::Gathering)
    };
    let [published, admin] = kubeconfig_secrets(&seen.cluster_name, seen.control_plane.name());
    let rival = seen.namesakes.iter().find(|(_, other)| has_started(other) || other.is_older_than(&seen.control_plane));
    let (secret, other) = match (rival, &seen.foreign_cluster, seen.foreign_secrets.first()) {
        _ if published == admin => (&admin, format!("both its Cluster {} and the installer", seen.cluster_name)),
        (Some((secret, other)), ..) => (secret, format!("control plane {} too", other.name())),
        (_, Some(cluster), _) => (&admin, format!("Cluster {} too", cluster.name())),
        (.., Some(secret)) => (secret, "another cluster too".to_owned()),
        _ => return None,
    };
    let message = format!(
        "this control plane needs a Secret named {secret}, which is the name of the kubeconfig for {other}. \
         Make this cluster again under another name, or in another namespace"
    );
    Some(Wait::new("NameTaken", message))
}

/// Makes a record that is not [foreign](foreign_record) this control plane's.
pub fn bind(record: &mut InstallRecord, control_plane: &ControlPlane) {
    if !record.is_bound_to(control_plane) {
        record.owner = Some(Owner::of(control_plane));
        record.pending_machines.retain(|name| machines::is_named_for(name, control_plane));
    }
}
