//! Whether an installed cluster is wiped. The consent names its ID, which the next cluster does not have, so no Git
//! revert and no restore can repeat it.

use openshift_agent_api::erase::missing_consent;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_runtime::conditions::Wait;

use crate::context::spec::CheckedSpec;
use crate::context::{Context, kubeconfigs, spec};
use crate::probe::serving_ca;

fn blocked(cause: impl std::fmt::Display) -> Wait {
    Wait::new(
        Reason::ReinstallBlocked,
        format!(
            "spec.reinstall names this cluster, which is wiped unless you remove that field. It is not wiped yet: {cause}"
        ),
    )
}

/// For a spec that [asks for it](Context::is_reinstall_asked).
pub fn check(cx: Context) -> Result<(), Wait> {
    if cx.cluster.has_flag(keys::PROTECT) {
        return Err(blocked(format!(
            "Cluster {} has the label {}. Remove one of the two",
            cx.cluster.name(),
            keys::PROTECT
        )));
    }
    if let Some((_, cause)) = cx.record.why_machines_are_frozen() {
        return Err(blocked(cause));
    }
    if cx.control_plane.is_deleting() {
        return Err(blocked("the control plane is being deleted"));
    }
    check_that_it_would_install(cx)?;
    match kubeconfigs::mismatch(cx.seen) {
        Some(error) => Err(blocked(error)),
        // A snapshot is of no cluster but the record's.
        None if cx.seen.snapshot().is_some() => Ok(()),
        None if cx.seen.awaits_snapshot() => Err(blocked("asking the cluster for its ID")),
        None => check_silent_site(cx),
    }
}

/// A site is not wiped for a spec that could not be installed.
fn check_that_it_would_install(cx: Context) -> Result<(), Wait> {
    let fresh = CheckedSpec::check(cx.seen, cx.cluster, &InstallRecord::new(Phase::Discovering));
    let target = fresh.target.as_ref().filter(|_| fresh.problems.is_empty()).ok_or_else(|| blocked(&fresh.problems))?;
    if cx.record.release.as_ref().is_some_and(|release| target.is_pinned_as(release)) {
        return Ok(());
    }
    spec::looked_up(cx.seen, target).map(drop).map_err(|wait| blocked(wait.message))
}

/// An old backup has the old ID too. So no other cluster may answer there, and the consent must be recent.
fn check_silent_site(cx: Context) -> Result<(), Wait> {
    let found = cx.seen.running_clusters.as_ref().ok_or_else(|| blocked("checking what runs at the site"))?;
    let own =
        kubeconfigs::own(cx.seen).chain(cx.seen.published_kubeconfig()).flat_map(|secret| serving_ca::ids_in(secret));
    let own = Vec::from_iter(own.chain(cx.record.cluster_id().map(str::to_owned)));
    if let Some(other) = found.iter().find(|found| !own.contains(&found.id)) {
        return Err(blocked(format!(
            "another cluster, {}, answers at its site. If this is an outdated backup, run clusterctl-openshift adopt",
            other.id
        )));
    }
    missing_consent(cx.cluster, cx.seen.now)
        .map_or(Ok(()), |missing| Err(blocked(format!("it does not answer, and {missing}"))))
}
