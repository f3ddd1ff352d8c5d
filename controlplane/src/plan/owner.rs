//! What says who may do what to a cluster: its owner's mark, and the label `protect`.

use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::meta::set_flag;
use openshift_agent_api::stored::owner_mark::OwnerMark;
use openshift_agent_runtime::write::Write;

use crate::Step;
use crate::context::{Context, own_cluster};
use crate::plan::Effects;
use crate::plan::Observed;
use crate::plan::step::WorkloadChange;

pub fn plan_mark(cx: Context, out: &mut Effects) {
    if cx.seen.snapshot().is_some_and(|snapshot| OwnerMark::of(&snapshot.version).is_none()) {
        let mark = OwnerMark::new(&**cx.control_plane, cx.record.owner_token.clone());
        out.steps.push(Step::Workload(WorkloadChange::MarkOwner(mark)));
    }
}

/// Admission sees only the object itself, so the control plane needs a copy of its Cluster's label.
pub fn copy_protect_label(seen: &Observed) -> Option<Step> {
    let is_protected =
        own_cluster(seen).is_some_and(|cluster| cluster.has_flag(keys::PROTECT) && !cluster.is_deleting());
    let write = Write::edit(&seen.control_plane, |it| set_flag(&mut it.metadata, keys::PROTECT, is_protected));
    write.filter(|_| !seen.is_paused()).map(Step::ControlPlane)
}
