//! Makes `clusterctl move` take along what a cluster needs and does not own alone.

use k8s_openapi::api::core::v1::Secret;
use kube::Resource;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::password_copy_name;
use openshift_agent_installer::cluster::Presence;
use openshift_agent_runtime::secrets;
use openshift_agent_runtime::write::Write;

use crate::context::Context;
use crate::context::ownership::is_ours;
use crate::plan::effects::Effects;
use crate::plan::machines::hooks::share_with_cluster;
use crate::plan::step::Step;

fn mark(object: &mut impl Resource) {
    // What we made has an owner, which is enough.
    if object.label(keys::MANAGED).is_none() {
        object.meta_mut().labels.get_or_insert_default().entry(keys::MOVE.to_owned()).or_default();
    }
}

/// An object moves only if all of its owners do, and the installer's Secret is also the ClusterDeployment's.
/// So a copy travels, and the original is made from it when the cluster is imported.
pub fn plan_password(cx: Context, out: &mut Effects) {
    let seen = cx.seen;
    let (name, copy_name) = (&seen.admin_password_name, &password_copy_name(seen.control_plane.name()));
    let (from, to) = match (&seen.installer, seen.secrets.get(name)) {
        (Presence::Present(_), Some(_)) => (name, copy_name),
        (Presence::Absent | Presence::Partial, None) => (copy_name, name),
        _ => return,
    };
    let Some(source) = seen.secrets.get(from).filter(|source| is_ours(seen, source)) else { return };
    let stored = seen.secrets.get(to);
    if stored.is_none_or(|stored| is_ours(seen, stored)) {
        let mut metadata = secrets::managed(to, cx.cluster.name(), &*seen.control_plane);
        if to == copy_name {
            share_with_cluster(cx, &mut metadata);
        }
        let wanted = Secret { metadata, data: source.data.clone(), ..Default::default() };
        out.steps.extend(secrets::ensure(stored, wanted).map(Step::Secret));
    }
}

/// After a move. The original is made again only until the cluster is imported, so the import waits for this.
pub fn has_unrestored_password(cx: Context) -> bool {
    let copy = cx.seen.secrets.get(&password_copy_name(cx.control_plane.name()));
    copy.is_some_and(|copy| is_ours(cx.seen, copy)) && !cx.seen.secrets.contains_key(&cx.seen.admin_password_name)
}

pub fn has_uncopied_password(cx: Context) -> bool {
    let seen = cx.seen;
    seen.installer.view().is_some()
        && seen.secrets.get(&seen.admin_password_name).is_some_and(|password| is_ours(seen, password))
        && !seen.secrets.contains_key(&password_copy_name(seen.control_plane.name()))
}

pub fn plan(cx: Context, out: &mut Effects) {
    // clusterctl moves a cluster as soon as it is reported as initialized, so the labels come earlier.
    if cx.cluster.is_deleting() || !(cx.is_installed() || cx.seen.has_a_node()) {
        return;
    }
    let seen = cx.seen;
    let secrets = seen.named_secrets().into_iter().filter_map(|name| seen.secrets.get(name));
    out.steps.extend(secrets.filter_map(|secret| Write::edit(secret, mark)).map(Step::Secret));
    out.steps.extend(seen.config_maps.values().filter_map(|map| Write::edit(map, mark)).map(Step::ConfigMap));
    out.steps.extend(seen.manifests.values().filter_map(|map| Write::edit(map, mark)).map(Step::Manifests));
    for template in seen.template.iter().chain(&seen.arbiter_template).flatten() {
        out.steps.extend(
            Write::edit(&template.object, mark).map(|edit| Step::Infrastructure(template.resource.clone(), edit)),
        );
    }
}
