//! Whether a control plane may act at all: its record, its cluster and the names that it needs must be its own.

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::control_plane::{GROUP, KIND, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::{
    control_plane_secrets, installer_object_name, kubeconfig_secret_name, kubeconfig_secrets,
};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::{InstallRecord, Owner, Phase};
use openshift_agent_installer::capabilities::InstallerCapabilities;
use openshift_agent_installer::cluster::Stage;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::secrets;

use crate::context::kubeconfigs;
use crate::observed::Observed;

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

/// What shows that the record, or the Secrets that stand in for a missing one, came from another control plane.
fn sign_of_a_copy(seen: &Observed, stored: Option<&InstallRecord>) -> Option<String> {
    let (control_plane, own) = (&seen.control_plane, Owner::of(&seen.control_plane));
    let Some(record) = stored else {
        let view = seen.installer.view();
        if view.is_some() && !InstallerCapabilities::of(control_plane).has_state_in_secret {
            return None;
        }
        let has_secrets = kubeconfigs::own(seen).next().is_some() || view.is_some_and(|view| view.stage.has_started());
        return has_secrets.then(|| "its Secrets tell of an install".to_owned());
    };
    let has_started = !matches!(record.phase, Phase::Discovering | Phase::Restarting);
    let is_made_here = record.mirrors.as_ref().is_some_and(|mirrors| mirrors.origin.as_ref() == Some(&own.uid));
    match &record.owner {
        Some(owner) if *owner == own => None,
        Some(Owner { namespace, name, .. }) if (namespace, name) != (&own.namespace, &own.name) => {
            Some(format!("the install record is that of control plane {namespace}/{name}"))
        }
        _ => (has_started && !is_made_here).then(|| "the install record tells of an install".to_owned()),
    }
}

/// A copy differs from a restore only in that no Machines come with it. They may still be on their way, so a copy is
/// never reset: it waits for them, or for the user.
fn copy(seen: &Observed, stored: Option<&InstallRecord>) -> Option<Wait> {
    let sign = sign_of_a_copy(seen, stored).filter(|_| !seen.has_a_host())?;
    let (namespace, name, key) = (seen.control_plane.namespace(), seen.control_plane.name(), keys::INSTALL_RECORD);
    let secrets = [vec![kubeconfig_secret_name(&seen.cluster_name)], control_plane_secrets(name)].concat().join(" ");
    let message = format!(
        "{sign}, and no Machine of {name} has a host. If this is a restore, restore the Machines too. To make it a new \
         site, give it a spec.config.clusterName, a controlPlaneEndpoint and hosts of its own, and run: kubectl -n \
         {namespace} delete secret --ignore-not-found {secrets}; kubectl -n {namespace} annotate oacp {name} {key}-"
    );
    Some(Wait::new(Reason::RecordCopied, message))
}

/// True for another cluster's record, as when that one's exported manifest was applied over this control plane.
pub fn is_contradicted(seen: &Observed, record: &InstallRecord) -> bool {
    let Some(recorded) = record.cluster_id().filter(|_| !record.is_bound_to(&seen.control_plane)) else { return false };
    let of_installer =
        seen.installer.view().filter(|view| view.stage == Stage::Installed).and_then(|it| it.cluster_id.clone());
    let own = of_installer.or_else(|| Some(kubeconfigs::saved_install(seen)?.cluster_id));
    record.phase == Phase::Installed && own.is_some_and(|own| own != recorded)
}

fn duplicate(seen: &Observed, record: &InstallRecord) -> Option<Wait> {
    let older = seen.older_claim.as_ref()?;
    if is_contradicted(seen, record) {
        return None;
    }
    let message = format!(
        "cluster {} belongs to the older control plane {}/{}, so this one does nothing. Delete none of its Machines, \
         or Cluster API drains the Nodes that both describe. Before you delete either Cluster, detach and delete its \
         BareMetalHosts, or Metal3 deprovisions the servers",
        record.cluster_id()?,
        older.namespace(),
        older.name()
    );
    Some(Wait::new(Reason::DuplicateCluster, message))
}

/// Why the cluster that the record tells of is another control plane's.
pub fn foreign_record(seen: &Observed, stored: Option<&InstallRecord>) -> Option<Wait> {
    copy(seen, stored).or_else(|| duplicate(seen, stored?))
}

/// Of two that need one name, the one whose install has started keeps it, or else the older.
pub fn name_collision(seen: &Observed) -> Option<Wait> {
    let has_started = |other: &ControlPlane| {
        InstallRecord::of(other)
            .ok()
            .flatten()
            .is_some_and(|it| it.is_bound_to(other) && it.phase != Phase::Discovering)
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
    Some(Wait::new(Reason::NameTaken, message))
}

/// Makes a record that is not [foreign](foreign_record) this control plane's.
pub fn bind(record: &mut InstallRecord, control_plane: &ControlPlane) {
    if !record.is_bound_to(control_plane) {
        // A record from before owners were noted does not say who started its install either.
        let origin = record.mirrors.as_ref().and_then(|mirrors| mirrors.origin.as_deref());
        let is_made_here = record.owner.is_none() && origin.is_none_or(|origin| origin == control_plane.uid());
        if is_made_here && (record.attempt > 1 || record.start.is_some()) && record.phase != Phase::Installed {
            record.started_by = Some(control_plane.uid().to_owned());
        }
        record.owner = Some(Owner::of(control_plane));
        record
            .pending_machines
            .retain(|name| openshift_agent_api::control_plane_machines::role_by_name(name, control_plane).is_some());
    }
}
