//! An installed cluster: the installer knows it as one, so that hosts can be added, and never installs it again.

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_installer::cluster::{ClusterChange, ClusterRequest, Presence, Stage};
use openshift_agent_runtime::conditions::Wait;

use super::{refusal, remove_from_installer, restore_what_the_installer_needs, unanswered};
use crate::context::Context;
use crate::plan::effects::Effects;
use crate::plan::secrets::clusterctl_move::{has_uncopied_password, has_unrestored_password};
use crate::plan::secrets::{ensure_pull_secret, name_taken};
use crate::plan::step::Step;

/// Fails with the reason why no host can be added at present.
pub fn plan(cx: Context, out: &mut Effects) -> Result<(), Wait> {
    let view = match &cx.seen.installer {
        Presence::Present(view) => view,
        Presence::Conflict(object) => return Err(name_taken(object)),
        Presence::Deleting(object) => return Err(remove_from_installer(object, out)),
        Presence::Absent | Presence::Partial => {
            import(cx, out)?;
            return Err(Wait::new(Reason::WaitingToImport, "importing the cluster into the installer"));
        }
    };
    match view.stage {
        // The credentials cannot be made again, so our copies must exist before the installer's go.
        Stage::Failed | Stage::Discovering
            if cx.seen.published_kubeconfig().is_some() && !has_uncopied_password(cx) =>
        {
            return Err(remove_from_installer(&view.title, out));
        }
        Stage::Installed if !view.marked_installed => out.steps.push(Step::Installer(ClusterChange::MarkInstalled)),
        _ => {}
    }
    // Until it accepts hosts, the installer is still finishing the install, and its pull secret stays frozen.
    if view.stage != Stage::Installed || !view.accepts_hosts || view.stored.release_image.is_empty() {
        restore_what_the_installer_needs(cx, view, out);
        return Err(unanswered(view));
    }
    let pull_secret = ensure_pull_secret(cx, out)?;
    if !cx.seen.secrets.contains_key(&pull_secret) {
        return Err(Wait::new(Reason::WaitingForAssistedInstaller, format!("Secret {pull_secret} is not written yet")));
    }
    refusal(view).map_or(Ok(()), Err)
}

fn import(cx: Context, out: &mut Effects) -> Result<(), Wait> {
    let lacks = |what: &str| {
        Wait::new(
            Reason::WaitingToImport,
            format!("the installer does not know this cluster, and importing it needs {what}"),
        )
    };
    let settings = cx.spec.settings.clone().ok_or_else(|| lacks(&format!("a valid spec: {}", cx.spec.problems)))?;
    let record = cx.record.clone();
    let (Some(start), Some(release), Some(identity)) = (record.start, record.release, record.identity) else {
        return Err(lacks("an answer from its API"));
    };
    if cx.seen.published_kubeconfig().is_none() {
        return Err(lacks(&format!("its kubeconfig. Set spec.kubeconfigSecretRef of {}", cx.control_plane.name())));
    }
    if has_unrestored_password(cx) {
        return Err(lacks(&format!("Secret {}, which is not written yet", cx.seen.admin_password_name)));
    }
    // While the cluster is known to it, the installer may delete the Node of each Agent that it removes.
    if let Some(host) = cx.seen.hosts.iter().find(|host| host.is_deleting) {
        return Err(lacks(&format!("the removal of {} to end", host.title())));
    }
    let pull_secret = ensure_pull_secret(cx, out)?;
    let settings = ClusterSettings { name: start.cluster_name, base_domain: start.base_domain, workers: 0, ..settings };
    let request = ClusterRequest { settings, release_image: release.image, pull_secret, manifests: Vec::new() };
    out.steps.push(Step::Installer(ClusterChange::Import(request, identity)));
    Ok(())
}
